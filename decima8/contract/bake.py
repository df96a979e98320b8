"""A bake: everything that EV_BAKE fixes about a fabric (§6.2)."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decima8.contract.constants import LANES, MAX_TILES, MAX_WEIGHT, WINDOWED_GRID, WINDOWS
from decima8.contract.errors import BakeError, Status

#: Each per-tile field: its type, least and greatest value, and the shape of one tile's entry.
TILE_FIELDS: dict[str, tuple[type[np.integer[Any]], int, int, tuple[int, ...]]] = {
    "lo": (np.int16, -32768, 32767, ()),
    "hi": (np.int16, -32768, 32767, ()),
    "decay": (np.uint16, 0, 32767, ()),
    "domain": (np.uint8, 0, 15, ()),
    "priority": (np.uint8, 0, 255, ()),
    "pattern": (np.uint16, 0, 32767, ()),
    "routing": (np.uint16, 0, 1023, ()),
    "reset_mask": (np.uint16, 0, 0xFFFF, ()),
    "weights": (np.int8, -MAX_WEIGHT, MAX_WEIGHT, (LANES, LANES)),
}
_SCALAR_LIMITS = {
    "readout_mode": 1,
    "winner_domain_mask": 0xFFFF,
    "settle_ns": 0xFFFF,
    "bake_id": 0xFFFF_FFFF,
    "profile_id": 0xFFFF_FFFF,
}


def live_window(width: int, height: int, field_limit: int) -> tuple[int, int]:
    """Return the width and height of the tiles that exist under a field limit (R8).

    >>> live_window(128, 32, 512), live_window(5, 3, 0)
    ((32, 16), (5, 3))
    """
    if min(width, height) < 1 or width * height > MAX_TILES:
        raise BakeError(Status.TopologyMismatch, f"a grid holds 1 to {MAX_TILES} tiles, not {width}x{height}")
    if field_limit in (0, width * height):
        return width, height
    if (width, height) == WINDOWED_GRID and field_limit in WINDOWS:
        return WINDOWS[field_limit]
    raise BakeError(Status.TopologyMismatch, f"field limit {field_limit} selects no window of a {width}x{height} grid")


@dataclass(frozen=True, eq=False, kw_only=True)
class Bake:
    """A valid, immutable personality. Arrays have one entry for each tile, by id `y * width + x`.

    `weights[t, r, i]` is tile t's weight from lane i into row r. Construction raises the
    `BakeError` that EV_BAKE would give. `dataclasses.replace` makes a changed copy.
    """

    width: int
    height: int
    lo: NDArray[np.int16] = field(repr=False)
    hi: NDArray[np.int16] = field(repr=False)
    decay: NDArray[np.uint16] = field(repr=False)
    domain: NDArray[np.uint8] = field(repr=False)
    priority: NDArray[np.uint8] = field(repr=False)
    pattern: NDArray[np.uint16] = field(repr=False)
    routing: NDArray[np.uint16] = field(repr=False)
    reset_mask: NDArray[np.uint16] = field(repr=False)
    weights: NDArray[np.int8] = field(repr=False)
    field_limit: int = 0
    double_strait: bool = False
    readout_mode: int = 0
    winner_domain_mask: int = 0
    settle_ns: int = 0
    bake_id: int = 0
    profile_id: int = 0

    def __post_init__(self) -> None:
        live_window(self.width, self.height, self.field_limit)
        for name, limit in _SCALAR_LIMITS.items():
            if not 0 <= getattr(self, name) <= limit:
                raise BakeError(Status.BakeReservedNonZero, f"{name} is {getattr(self, name)}, outside 0..{limit}")
        for name in TILE_FIELDS:
            object.__setattr__(self, name, self._checked(name, getattr(self, name)))
        for tile in np.flatnonzero(self.lo > self.hi)[:1]:
            raise BakeError(
                Status.BakeReservedNonZero, f"{self.tile_name(tile)}: lo {self.lo[tile]} is above hi {self.hi[tile]}"
            )

    def _checked(self, name: str, given: ArrayLike) -> NDArray[Any]:
        dtype, least, greatest, entry = TILE_FIELDS[name]
        values, shape = np.asarray(given), (self.tile_count, *entry)
        if values.dtype.kind not in "iu":
            raise BakeError(Status.BakeReservedNonZero, f"{name} must hold integers, not {values.dtype}")
        if values.shape not in ((), entry, shape):
            raise BakeError(Status.BakeBadTLVLen, f"{name} has shape {values.shape}, not {shape}")
        values = np.broadcast_to(values, shape)
        for at in np.argwhere((values < least) | (values > greatest))[:1]:
            detail = f"{self.tile_name(at[0])}: {name} is {values[tuple(at)]}, outside {least}..{greatest}"
            raise BakeError(Status.BakeReservedNonZero, detail)
        checked = values.astype(dtype, order="C")
        checked.flags.writeable = False
        return checked

    @classmethod
    def build(cls, width: int, height: int, **settings: Any) -> Self:
        """Make a bake whose unnamed fields are zero. A single value stands for every tile.

        >>> Bake.build(2, 1, hi=[5, 9], lo=1).lo.tolist()
        [1, 1]
        """
        settings = dict.fromkeys(TILE_FIELDS, 0) | settings
        return cls(width=width, height=height, **settings)

    @property
    def tile_count(self) -> int:
        return self.width * self.height

    @property
    def window(self) -> tuple[int, int]:
        """The width and height of the top-left part of the grid that exists (R8)."""
        return live_window(self.width, self.height, self.field_limit)

    @property
    def in_use(self) -> NDArray[np.bool_]:
        """The tiles with a field that is not zero."""
        return np.any([getattr(self, name).reshape(self.tile_count, -1).any(axis=1) for name in TILE_FIELDS], axis=0)

    def tile_name(self, tile: int) -> str:
        return f"tile {tile} (x={tile % self.width}, y={tile // self.width})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bake) and all(
            np.array_equal(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)
        )
