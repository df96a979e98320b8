"""A bake under construction, tile by tile."""

import difflib
import itertools
import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decima8.contract.bake import TILE_FIELDS, Bake
from decima8.contract.constants import DIRECTIONS, LANES, MAX_WEIGHT, Route
from decima8.contract.errors import InputError

MAX_COLUMN_SUM = LANES * MAX_WEIGHT
_LIMITS = {name: about[1:] for name, about in TILE_FIELDS.items()}
_LIMITS["column_sums"] = (-MAX_COLUMN_SUM, MAX_COLUMN_SUM, (LANES,))
_SHAPES = {(): "a whole number", (LANES,): "8 whole numbers", (LANES, LANES): "8 rows of 8 whole numbers"}
_EDGES = {step: flag for flag, step in DIRECTIONS.items()}


class Settings(TypedDict, total=False):
    field_limit: int
    double_strait: bool
    readout_mode: int
    winner_domain_mask: int
    settle_ns: int
    bake_id: int
    profile_id: int


class Tile(TypedDict, total=False):
    lo: int
    hi: int
    decay: int
    domain: int
    priority: int
    pattern: int
    routing: Route
    reset_mask: int
    #: `weights[r][i]` leads from lane i into row r.
    weights: ArrayLike
    #: Instead of `weights`: what each lane adds to the accumulator. It is `spread` over the rows.
    column_sums: ArrayLike


def spread(column_sums: ArrayLike) -> NDArray[np.int64]:
    """The most even weights with these column sums.

    >>> spread([10, -3, 0, 0, 0, 0, 0, 56]).T[:2].tolist()
    [[2, 2, 1, 1, 1, 1, 1, 1], [-1, -1, -1, 0, 0, 0, 0, 0]]
    """
    sums = np.asarray(column_sums, np.int64)[..., None, :]
    return np.sign(sums) * ((abs(sums) + np.arange(LANES)[::-1, None]) // LANES)


def check_names(given: Collection[str], known: Collection[str], place: str) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise InputError(f"{place}: there is no {name[:40]!r}; {hint}")


def _checked(place: str, name: str, given: Any, least: int, greatest: int, shape: tuple[int, ...] = ()) -> Any:
    if not shape and _is_whole(type(given)) and least <= given <= greatest:
        return given
    values = np.array(given, object)
    if values.shape != shape or not all(map(_is_whole, set(map(type, values.flat)))):
        raise InputError(f"{place}: {name} must be {_SHAPES[shape]}, not {repr(given)[:60]}")
    if min(values.flat) < least or max(values.flat) > greatest:
        at = next(at for at, value in np.ndenumerate(values) if not least <= value <= greatest)
        index = "".join(f"[{each}]" for each in at)
        raise InputError(f"{place}: {name}{index} is {values[at]}, outside {least}..{greatest}")
    return values.astype(np.int64)


def _is_whole(kind: type) -> bool:
    return issubclass(kind, int | np.integer) and kind is not bool


class Builder:
    """Every field starts at zero. A wrong value raises `InputError`, which names the tile and the field.

    >>> builder = Builder(3, 2, bake_id=1).fill(lo=1, hi=99).tile(0, 0, routing=Route.BUS_R).link((0, 0), (1, 1))
    >>> Route(int(builder.build().routing[0]))
    <Route.SE|BUS_R: 288>
    """

    def __init__(self, width: int, height: int, **settings: Unpack[Settings]) -> None:
        check_names(settings, Settings.__annotations__, "the bake")
        numbers: dict[str, Any] = {"width": width, "height": height, **settings}
        if not isinstance(twice := numbers.pop("double_strait", False), bool):
            raise InputError(f"the bake: double_strait must be true or false, not {twice!r}")
        numbers = {name: int(_checked("the bake", name, value, 0, 0xFFFF_FFFF)) for name, value in numbers.items()}
        self._start_from(Bake.build(**numbers, double_strait=twice))

    @classmethod
    def of(cls, bake: Bake) -> Self:
        """Start from a copy of a bake."""
        builder = cls(1, 1)
        builder._start_from(bake)
        return builder

    def _start_from(self, bake: Bake) -> None:
        self._bake = bake
        self._fields = {name: getattr(bake, name).copy() for name in TILE_FIELDS}

    def fill(self, **fields: Unpack[Tile]) -> Self:
        """Set these fields of every tile."""
        return self._set(slice(None), "every tile", fields)

    def tile(self, x: int, y: int, /, **fields: Unpack[Tile]) -> Self:
        """Set these fields of one tile."""
        tile = self._id(x, y)
        return self._set(tile, self._bake.tile_name(tile), fields)

    def link(self, *path: Sequence[int]) -> Self:
        """Add an edge from each (x, y) to the next, which must be its neighbour."""
        edges = []
        for tail, head in itertools.pairwise(path):
            tile, _ = self._id(*tail), self._id(*head)
            if (step := tuple(map(operator.sub, head, tail, strict=True))) not in _EDGES:
                raise InputError(f"{self._bake.tile_name(tile)}: {tuple(head)} is not its neighbour")
            edges.append((tile, _EDGES[step]))
        for tile, flag in edges:
            self._fields["routing"][tile] |= flag.value
        return self

    def build(self) -> Bake:
        return replace(self._bake, **self._fields)

    def _id(self, x: int, y: int) -> int:
        place = f"the tile at {repr((x, y))[:60]}"
        column = _checked(place, "x", x, 0, self._bake.width - 1)
        return int(column) + self._bake.width * int(_checked(place, "y", y, 0, self._bake.height - 1))

    def _set(self, tiles: int | slice, place: str, fields: Mapping[str, Any]) -> Self:
        check_names(fields, _LIMITS, place)
        values = {name: _checked(place, name, value, *_LIMITS[name]) for name, value in fields.items()}
        if "column_sums" in values:
            if "weights" in values:
                raise InputError(f"{place}: give weights or column_sums, not both")
            values["weights"] = spread(values.pop("column_sums"))
        for name, value in values.items():
            self._fields[name][tiles] = value
        return self
