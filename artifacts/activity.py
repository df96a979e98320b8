"""Activity summaries: exact totals over a window, for actors, fabric resources or signals."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from itertools import pairwise
from math import lcm
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.bulk import Bulk, Columns
from decima8.artifacts.composites import Array, Record, Table, Union
from decima8.artifacts.context import FabricInventory, Launch
from decima8.artifacts.progress import RATIO, Progress, Window
from decima8.artifacts.signals import SignalCounts
from decima8.artifacts.wire import U32, U64, ArtifactError, Bytes, Choice, Layout, require

_ROWS_AT_ONCE = 1 << 14
_MAX_TICKS = 2**63 - 1


class Coverage(Enum):
    """Whether every target is listed. One that is missing is unknown, not zero."""

    COMPLETE, PARTIAL = range(2)


@dataclass(frozen=True, eq=False)
class ActorTransitions(Bulk):
    #: Entity numbers in the launch's owner, ascending.
    actors: NDArray[np.integer]
    committed: NDArray[np.integer]
    retired: NDArray[np.integer]


@dataclass(frozen=True)
class Occupancy:
    #: Occupied capacity, integrated over the window's cycles.
    integral: Fraction
    peak: int


@dataclass(frozen=True)
class FabricResources:
    uses: Mapping[bytes, int] = field(default_factory=dict)
    #: By resource state, and then by capacity dimension.
    occupancy: Mapping[bytes, Mapping[int, Occupancy]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ImplementationSignals(Bulk):
    #: Ordinals in the implementation's catalogue, ascending.
    points: NDArray[np.integer]
    #: (n, 4, 2): the cycles spent at 0, 1, X and Z, as numerator and denominator.
    residency: NDArray[np.integer]
    #: (n, 4, 4): the changes from one state to another.
    transitions: NDArray[np.integer]

    @classmethod
    def from_counts(cls, counts: SignalCounts) -> Self:
        """Every point of the catalogue `counts.names`."""
        require(0 < counts.ticks_per_cycle <= _MAX_TICKS, f"a cycle cannot have {counts.ticks_per_cycle} ticks")
        common = np.gcd(counts.residency, counts.ticks_per_cycle)
        ratios = np.stack([counts.residency // common, counts.ticks_per_cycle // common], axis=-1)
        return cls(np.arange(len(counts.names)), ratios, counts.transitions)

    def counts(self, catalogue: tuple[str, ...]) -> SignalCounts:
        """Back to ticks: the longest tick that makes every residency whole."""
        fault, ticks = "the signals' counts do not fit in 63 bits", 1
        for below in np.unique(self.residency[..., 1]).tolist():
            require((ticks := lcm(ticks, below)) <= _MAX_TICKS, fault)
        window = sum(Fraction(*ratio) for ratio in self.residency[0].tolist())
        require(max(window * ticks, int(self.transitions.max())) <= _MAX_TICKS, fault)
        ratios = self.residency.astype(np.int64)
        names = tuple(catalogue[point] for point in self.points.tolist())
        return SignalCounts(names, ratios[..., 0] * (ticks // ratios[..., 1]), self.transitions.astype(np.int64), ticks)


Payload = ActorTransitions | FabricResources | ImplementationSignals
_KINDS = (ActorTransitions, FabricResources, ImplementationSignals)


@dataclass(frozen=True)
class Activity:
    window: Window
    coverage: Coverage
    payload: Payload


def _each(good: NDArray[np.bool_], keys: NDArray[Any], fault: str) -> None:
    if not good.all():
        raise ArtifactError(fault.format(keys[np.argwhere(~good)[0, 0]]))


def _check_keys(keys: NDArray[Any], name: str, known: NDArray[np.bool_], total: int | None) -> None:
    require(len(keys), "a summary cannot be empty")
    _each(keys[1:] > keys[:-1], keys[1:], f"{name} {{}} is repeated or out of order")
    _each(known, keys, f"{name} {{}} does not exist")
    require(total in (None, len(keys)), f"a complete summary lists all {total} {name}s, not {len(keys)}")


def _actors(launch: Launch, *, complete: bool, drained: bool) -> Layout[ActorTransitions]:
    def check(table: ActorTransitions) -> None:
        known = np.isin(table.actors.astype(np.uint64), np.array(launch.actors, np.uint64))
        _check_keys(table.actors, "actor", known, len(launch.actors) if complete else None)
        _each(table.committed >= table.retired, table.actors, "actor {} retired more firings than it committed")
        if drained:
            _each(table.committed == table.retired, table.actors, "the run retired, but a firing of actor {} did not")

    return Columns(ActorTransitions, (), (), (), owner=bytes.fromhex(launch.ref.graph_launch.owner)).where(check)


def _fabric(fabric: FabricInventory, cycles: Fraction, *, complete: bool) -> Layout[FabricResources]:
    def occupancy(capacity: int) -> Layout[Occupancy]:
        def check(it: Occupancy) -> None:
            require(it.peak <= capacity, f"a peak of {it.peak} is above the capacity of {capacity}")
            require(it.integral <= cycles * it.peak, f"{it.integral} is more than {cycles} cycles at the peak")

        return Record(Occupancy, RATIO, U64).where(check)

    def state(capacities: Mapping[int, int]) -> Layout[Mapping[int, Occupancy]]:
        table = Table(U32, {key: occupancy(capacity) for key, capacity in capacities.items()}, total=complete)
        return table.where(lambda it: require(it, "a state with no dimension must be left out"))

    return Record(
        FabricResources,
        Table(Bytes(), dict.fromkeys(fabric.use_patterns, U64), total=complete),
        Table(Bytes(), {key: state(each) for key, each in fabric.capacities.items() if each}, total=complete),
    ).where(lambda it: require(it.uses or it.occupancy, "a summary cannot be empty"))


def _sums_to(residency: NDArray[Any], cycles: Fraction) -> NDArray[np.bool_]:
    """In Python's integers, since products of u64s overflow."""
    ratios = residency.astype(object)
    above, below = ratios[:, 0].T
    for state in range(1, 4):
        above, below = above * ratios[:, state, 1] + ratios[:, state, 0] * below, below * ratios[:, state, 1]
    return above * cycles.denominator == below * cycles.numerator


def _signals(catalogue_size: int, cycles: Fraction, *, complete: bool) -> Layout[ImplementationSignals]:
    def check(table: ImplementationSignals) -> None:
        points, above, below = table.points, table.residency[..., 0], table.residency[..., 1]
        _check_keys(points, "signal", points < catalogue_size, catalogue_size if complete else None)
        _each((below != 0) & (np.gcd(above, below) == 1), points, "signal {} has a ratio that is not in lowest terms")
        _each(np.diagonal(table.transitions, 0, 1, 2) == 0, points, "signal {} changes from a state to itself")
        for start in range(0, len(points), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            fault = f"the residencies of signal {{}} do not sum to the window of {cycles} cycles"
            _each(_sums_to(table.residency[part], cycles), points[part], fault)

    # Loom has no encoder for this payload. That the key is a bare u64 ordinal is our reading, and is stated only here.
    return Columns(ImplementationSignals, (), (4, 2), (4, 4)).where(check)


def summaries(
    launch: Launch, fabric: FabricInventory | None, catalogue_size: int | None, progress: Progress, *, retired: bool
) -> Layout[tuple[Activity, ...]]:
    """A payload whose inventory is not given is refused."""

    def payload(window: Window, coverage: Coverage) -> Layout[Payload]:
        cycles, complete = progress.cycles(window), coverage is Coverage.COMPLETE
        arms: list[Layout[Any] | str] = [
            _actors(launch, complete=complete, drained=retired and window is Window.LAUNCH_TO_TERMINAL),
            _fabric(fabric, cycles, complete=complete) if fabric else "the request names no mapped fabric",
            _signals(catalogue_size, cycles, complete=complete) if catalogue_size else "the request names no signals",
        ]
        return Union(dict(zip(_KINDS, arms, strict=True)))

    def check(activity: tuple[Activity, ...]) -> None:
        keys = [(each.window.value, _KINDS.index(type(each.payload))) for each in activity]
        require(all(a < b for a, b in pairwise(keys)), "summaries must ascend by window and kind, with one of each")

    summary = Record(Activity, Choice(Window), Choice(Coverage), lambda it: payload(it["window"], it["coverage"]))
    return Array(summary).where(check)
