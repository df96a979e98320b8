"""What a fabric reports: one record a flash, the same for every engine."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import COLLIDE_SHIFT, DOMAINS, LANES, NO_TILE

#: A domain with no winner has tile `NO_TILE`, pattern 0 and priority 0.
RECORD = np.dtype(
    [
        ("tag", "<u4"),
        ("flags32", "<u4"),
        ("ingress", "u1", LANES),
        ("readout", "u1", LANES),
        ("in_clip", "u1"),
        ("bus_clip", "u1"),
        ("auto_reset_mask16", "<u2"),
        ("winner_domain_mask16", "<u2"),
        ("fired_count", "<u2"),
        ("winner_tile", "<u2", DOMAINS),
        ("winner_pattern", "<u2", DOMAINS),
        ("winner_priority", "u1", DOMAINS),
    ]
)


class Winner(NamedTuple):
    """The fired tile that took a domain (§10)."""

    domain: int
    tile: int
    pattern: int
    priority: int
    collision: bool


class FiredPattern(NamedTuple):
    """A fired tile whose pattern is not zero."""

    domain: int
    tile: int
    pattern: int


@dataclass(frozen=True, eq=False)
class State:
    """Every tile's run-time state, by id. In a `Trace`, both arrays have a leading axis of frames."""

    thr_cur: NDArray[np.int16]
    locked: NDArray[np.bool_]

    def __getitem__(self, frame: int) -> State:
        return State(self.thr_cur[frame], self.locked[frame])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, State)
            and np.array_equal(self.thr_cur, other.thr_cur)
            and np.array_equal(self.locked, other.locked)
        )

    def crc32(self) -> int:
        """The zlib CRC-32 of every `thr_cur` (i16, little-endian), then every `locked` (one byte)."""
        return zlib.crc32(self.locked.tobytes(), zlib.crc32(self.thr_cur.astype("<i2", copy=False).tobytes()))


class FlashResult:
    """The outcome of one EV_FLASH. Fields are decoded when they are read."""

    __slots__ = ("_bake", "_fired", "_record")

    def __init__(self, bake: Bake, record: bytes, fired: bytes) -> None:
        self._bake = bake
        self._record = record
        self._fired = fired

    def _field(self, name: str) -> Any:
        return np.frombuffer(self._record, RECORD)[name][0].tolist()

    @property
    def tag(self) -> int:
        """The tag that the event carried (R12)."""
        return int(self._field("tag"))

    @property
    def ingress(self) -> list[int]:
        """The chord, after clamping."""
        return list(self._field("ingress"))

    @property
    def readout(self) -> list[int]:
        """BUS16, or in readout mode 1 a winner's tile id (R5)."""
        return list(self._field("readout"))

    @property
    def flags32(self) -> int:
        return int(self._field("flags32"))

    @property
    def in_clip(self) -> int:
        """A bit for each lane whose level was above 15 (R7)."""
        return int(self._field("in_clip"))

    @property
    def bus_clip(self) -> int:
        """A bit for each lane whose sum was above 15 (§9)."""
        return int(self._field("bus_clip"))

    @property
    def collide_mask16(self) -> int:
        return self.flags32 >> COLLIDE_SHIFT

    @property
    def auto_reset_mask16(self) -> int:
        return int(self._field("auto_reset_mask16"))

    @property
    def winner_domain_mask16(self) -> int:
        return int(self._field("winner_domain_mask16"))

    @property
    def winners(self) -> list[Winner]:
        """The winners, by domain."""
        collisions = self.collide_mask16
        columns = (self._field(f"winner_{name}") for name in ("tile", "pattern", "priority"))
        return [
            Winner(domain, tile, pattern, priority, bool(collisions >> domain & 1))
            for domain, (tile, pattern, priority) in enumerate(zip(*columns, strict=True))
            if tile != NO_TILE
        ]

    @property
    def fired(self) -> list[int]:
        """The tiles that locked in this flash, by id."""
        return list(np.frombuffer(self._fired, np.uint16).tolist())

    @property
    def fired_patterns(self) -> list[FiredPattern]:
        domain, pattern = self._bake.domain, self._bake.pattern
        return [FiredPattern(int(domain[tile]), tile, int(pattern[tile])) for tile in self.fired if pattern[tile]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FlashResult) and (self._record, self._fired) == (other._record, other._fired)

    def __hash__(self) -> int:
        return hash((self._record, self._fired))

    def __repr__(self) -> str:
        return f"FlashResult(readout={self.readout}, flags32={self.flags32:#x}, winners={self.winners})"


@dataclass(frozen=True, eq=False)
class Trace:
    """The outcome of many flashes.

    Each field of `RECORD` is an attribute with a leading axis of frames: `trace.readout` is (n, 8)
    and `trace.winner_pattern` (n, 16). Indexing gives a `FlashResult`.
    """

    bake: Bake
    records: NDArray[np.void]
    #: The ids of the tiles that fired, frame after frame; `fired_count` says how many each frame has.
    fired: NDArray[np.uint16]
    #: The state after each flash's auto-reset, if it was asked for.
    states: State | None = None
    #: The clock cycles that each flash took with its resets, on an engine that has a clock.
    cycles: NDArray[np.int64] | None = None

    @classmethod
    def concatenate(cls, traces: Sequence[Trace]) -> Self:
        """Join consecutive traces of one bake."""
        kept = [trace.states for trace in traces if trace.states is not None]
        states = None
        if kept:
            states = State(np.concatenate([s.thr_cur for s in kept]), np.concatenate([s.locked for s in kept]))
        records = np.concatenate([trace.records for trace in traces])
        timed = [trace.cycles for trace in traces if trace.cycles is not None]
        cycles = np.concatenate(timed) if timed else None
        return cls(traces[0].bake, records, np.concatenate([trace.fired for trace in traces]), states, cycles)

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in (RECORD.names or ()):
            raise AttributeError(f"a Trace has no {name!r}")
        return self.records[name]

    @property
    def collide_mask16(self) -> NDArray[np.uint16]:
        return (self.records["flags32"] >> COLLIDE_SHIFT).astype(np.uint16)

    @cached_property
    def fired_starts(self) -> NDArray[np.int64]:
        """Frame k's fired tiles are `fired[fired_starts[k] : fired_starts[k + 1]]`."""
        return np.concatenate([[0], np.cumsum(self.records["fired_count"], dtype=np.int64)])

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, frame: int) -> FlashResult:
        frame = range(len(self))[frame]
        start, end = self.fired_starts[frame : frame + 2]
        return FlashResult(self.bake, self.records[frame].tobytes(), self.fired[start:end].tobytes())

    def __iter__(self) -> Iterator[FlashResult]:
        return (self[frame] for frame in range(len(self)))
