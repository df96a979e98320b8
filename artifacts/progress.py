"""When an execution began, retired and ended: in reference cycles for Spatial runs, and in ticks for System runs."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from math import gcd
from typing import Any

from decima8.artifacts.composites import Array, Record, optional
from decima8.artifacts.wire import U32, U64, ArtifactError, Choice, Layout, Reader, framed, require


class _Ratio(Layout[Fraction]):
    def write(self, value: Fraction, out: list[bytes]) -> None:
        require(isinstance(value, Fraction | int), f"{value!r} is not an exact ratio")
        U64.write(value.numerator, out)
        U64.write(value.denominator, out)

    def read(self, reader: Reader) -> Fraction:
        above, below = U64.read(reader), U64.read(reader)
        require(below and gcd(above, below) == 1, f"{above}/{below} is not a ratio in lowest terms")
        return Fraction(above, below)


RATIO = _Ratio()


@dataclass(frozen=True, order=True)
class Coordinate:
    """`delta` orders what happens within one cycle, and takes no time."""

    cycle: Fraction
    delta: int = 0


class Window(Enum):
    LAUNCH_TO_RETIREMENT, LAUNCH_TO_TERMINAL = range(2)


@dataclass(frozen=True)
class Progress:
    launch: Coordinate
    retirement: Coordinate | None
    terminal: Coordinate

    def cycles(self, window: Window) -> Fraction:
        end = self.terminal if window is Window.LAUNCH_TO_TERMINAL else self.retirement
        if end is None:
            raise ArtifactError("the window ends at a retirement that did not happen")
        return end.cycle - self.launch.cycle


@dataclass(frozen=True, order=True)
class Tick:
    tick: int
    delta: int = 0


class Boundary(Enum):
    """Each value is the path of tags to that event family."""

    START = (0, 1, 0, 0)
    COMPLETION = (0, 0, 0, 2)


@dataclass(frozen=True)
class RootEvent:
    boundary: Boundary
    #: The entity number of a root thread launch.
    root: int


@dataclass(frozen=True)
class Lifecycle:
    event: RootEvent
    occurrence: int
    at: Tick
    #: The ticks for which shared memory has been busy so far.
    memory_ticks: int = 0


@dataclass(frozen=True)
class SystemProgress:
    """The program's entry is the launch, and its exit the retirement."""

    launch: Tick
    retirement: Tick | None
    terminal: Tick
    lifecycle: tuple[Lifecycle, ...] = ()


def _check_order(progress: Any) -> None:
    ordered = progress.launch <= (progress.retirement or progress.terminal) <= progress.terminal
    require(ordered, "launch, retirement and terminal are out of order")


_COORDINATE, _TICK = Record(Coordinate, RATIO, U64), Record(Tick, U64, U64)
_BOUNDARY = Choice(Boundary, [b"".join(map(U32.encode, each.value)) for each in Boundary])
PROGRESS = Record(Progress, _COORDINATE, optional(_COORDINATE), _COORDINATE).where(_check_order)


def unfinished(progress: SystemProgress) -> dict[int, int]:
    """Check the lifecycle. Return the root of each occurrence that started and did not complete."""
    running: dict[int, int] = {}
    used, last = {0}, None
    for entry in progress.lifecycle:
        name = f"occurrence {entry.occurrence}"
        require(progress.launch <= entry.at <= (progress.retirement or progress.terminal), f"{name} is outside the run")
        require(not last or last.at < entry.at, "the lifecycle's coordinates must increase")
        require(not last or last.memory_ticks <= entry.memory_ticks, "the lifecycle's memory ticks cannot decrease")
        if entry.event.boundary is Boundary.START:
            require(entry.occurrence not in used, f"{name} is zero or was used before")
            used.add(entry.occurrence)
            running[entry.occurrence] = entry.event.root
        else:
            require(running.pop(entry.occurrence, None) == entry.event.root, f"{name} of that root is not running")
        last = entry
    return running


def system_progress(roots: Collection[int]) -> Layout[SystemProgress]:
    """The layout. The execution applies `unfinished`, since it knows the terminal."""
    root = U64.where(lambda number: require(number in roots, f"root {number} is not mapped"))
    lifecycle = Record(Lifecycle, framed(Record(RootEvent, _BOUNDARY, root)), U64, _TICK, U64)
    return Record(SystemProgress, _TICK, optional(_TICK), _TICK, Array(lifecycle)).where(_check_order)
