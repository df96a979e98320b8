"""Memory: the objects of a runtime input, and what an execution saw in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.bulk import (
    TAG_SIZE,
    Bulk,
    octets,
    read_lanes,
    scan_states,
    unsigned,
    unweave,
    weave,
    write_lanes,
)
from decima8.artifacts.composites import Array, Record
from decima8.artifacts.values import AddressSpace, Lane, Pointee
from decima8.artifacts.wire import U32, U64, Integer, Layout, Reader, require

#: A cell is a byte's value, or one of these.
POISON, UNDEF = Lane.POISON.value << 8, Lane.UNDEF.value << 8
Cells = NDArray[np.uint16]
_RUN_HEAD = 2 * U64.size


class Form(Enum):
    """How a workload asks to see a memory."""

    FULL_STATE, DIFF = range(2)


@dataclass(frozen=True)
class StoredPointer:
    """The provenance of the pointer whose bits begin at byte `at`."""

    at: int
    address_space: int
    pointee: Pointee


@dataclass(frozen=True, eq=False)
class MemoryObject(Bulk):
    cells: Cells
    pointers: tuple[StoredPointer, ...] = ()

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(octets(data).astype(np.uint16))

    def data(self) -> bytes:
        require(self.cells.max(initial=0) < POISON, "a byte is poison or undef")
        return self.cells.astype(np.uint8).tobytes()


@dataclass(frozen=True)
class Binding:
    object: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class FullState(Bulk):
    cells: Cells


@dataclass(frozen=True, eq=False)
class Diff(Bulk):
    """The cells that differ from the runtime input, and their ascending offsets. The wire groups them into runs."""

    size: int
    offsets: NDArray[np.integer]
    cells: Cells

    @classmethod
    def between(cls, before: Cells, after: Cells) -> Self:
        changed = np.flatnonzero(before != after)
        return cls(len(before), changed, after[changed])

    def apply(self, before: Cells) -> Cells:
        after = before.astype(np.uint16)
        after[self.offsets] = self.cells
        return after


def _write_cells(cells: Cells, out: list[bytes]) -> None:
    unsigned("cells", cells, (len(cells),), UNDEF)
    require(((cells <= POISON) | (cells == UNDEF)).all(), "a cell is neither a byte, POISON nor UNDEF")
    states = (cells >> 8).astype(np.uint8)
    write_lanes(states, cells[states == 0].astype(np.uint8)[:, None], out)


def _read_cells(reader: Reader, count: int) -> Cells:
    states, bits = read_lanes(reader, count, 1)
    cells = states.astype(np.uint16) << np.uint16(8)
    cells[states == 0] = bits[:, 0]
    return cells


class _SizedCells(Layout[Cells]):
    """The size, and then the same number as the array's count."""

    def write(self, value: Cells, out: list[bytes]) -> None:
        out.append(2 * U64.encode(len(value)))
        _write_cells(value, out)

    def read(self, reader: Reader) -> Cells:
        size, count = U64.read(reader), U64.read(reader)
        require(size == count, f"the size is {size}, but {count} bytes are given")
        return _read_cells(reader, count)


class _Runs(Layout[Diff]):
    """The size, then each run's offset and counted cells."""

    def __init__(self, baseline: Cells) -> None:
        self._baseline, self._size = baseline, U64.exactly(len(baseline))

    def _check(self, diff: Diff) -> None:
        unsigned("offsets", diff.offsets, (len(diff.cells),), diff.size - 1)
        require((diff.offsets[1:] > diff.offsets[:-1]).all(), "the offsets must ascend")
        require((diff.cells != self._baseline[diff.offsets]).all(), "a run holds a byte that has not changed")

    def write(self, value: Diff, out: list[bytes]) -> None:
        require(isinstance(value, Diff), f"expected Diff, not {type(value).__name__}")
        self._size.write(value.size, out)
        self._check(value)
        body: list[bytes] = []
        _write_cells(value.cells, body)
        offsets = value.offsets.astype(np.int64)
        firsts = np.flatnonzero(np.diff(offsets, prepend=-2) > 1)
        heads = np.stack([offsets[firsts], np.diff(firsts, append=len(offsets))], axis=1).astype(">u8")
        sizes = np.add.reduceat(TAG_SIZE + (value.cells < POISON), firsts)
        out += U64.encode(len(firsts)), weave(heads.view(np.uint8), octets(b"".join(body)), sizes)

    def read(self, reader: Reader) -> Diff:
        size, sizes = self._size.read(reader), np.empty(reader.count(_RUN_HEAD), np.int64)
        data, at, states = reader.rest, 0, bytearray()
        for run in range(len(sizes)):
            start = at + _RUN_HEAD
            at = scan_states(data, start, int.from_bytes(data[start - U64.size : start]), 1, states)
            sizes[run] = at - start
        heads, body = unweave(reader, _RUN_HEAD, sizes)
        require(heads.view(">u8").max(initial=0) <= size, "a run is out of range")
        starts, counts = heads.view(">u8").astype(np.int64).T
        require(counts.all(), "a run is empty")
        require((starts[1:] > (starts + counts)[:-1]).all(), "runs must ascend, with a gap between them")
        offsets = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(len(states))
        self._check(diff := Diff(size, offsets, _read_cells(Reader(body.data), len(states))))
        return diff


def observation(form: Form, baseline: Cells | None) -> Layout[FullState] | Layout[Diff]:
    """A memory as an execution holds it. Only one that the input binds has a baseline, and so a known size."""
    whole = Record(FullState, _SizedCells())
    if baseline is None:
        return whole
    fault = f"the memory has {len(baseline)} bytes, and all must be given"
    return (
        _Runs(baseline) if form is Form.DIFF else whole.where(lambda it: require(len(it.cells) == len(baseline), fault))
    )


def memory_objects(spaces: Mapping[int, AddressSpace]) -> Layout[tuple[MemoryObject, ...]]:
    def check(memory: MemoryObject) -> None:
        require(len(memory.cells), "a memory object cannot be empty")
        end = 0
        for pointer in memory.pointers:
            space, place = spaces[pointer.address_space], f"the pointer at byte {pointer.at}"
            require(pointer.at >= end, f"{place} overlaps another or is out of order")
            end = pointer.at + Integer(space.pointer_bits).size
            require(end <= len(memory.cells), f"{place} runs past the end")
            cells = memory.cells[pointer.at : end]
            require(cells.max() < POISON, f"{place} has bytes that are not defined")
            space.check(cells.astype(np.uint8).tobytes(), pointer.pointee, stored=True)

    known = U32.where(lambda space: require(space in spaces, f"address space {space} is unknown"))
    stored = Record(StoredPointer, U64, known, lambda it: spaces[it["address_space"]].pointee)
    return Array(Record(MemoryObject, _SizedCells(), Array(stored)).where(check))


BINDING = Record(Binding, U64, U64)


def check_aliases(objects: Sequence[MemoryObject], seen: Sequence[tuple[Binding, FullState | Diff]]) -> None:
    """Memories that share an object must agree where they overlap. Each runs to the object's end."""
    longest: dict[int, Cells] = {}
    for binding, state in sorted(seen, key=lambda pair: pair[0].offset):
        cells = state.apply(objects[binding.object].cells[binding.offset :]) if isinstance(state, Diff) else state.cells
        agree = np.array_equal(longest.setdefault(binding.object, cells)[-len(cells) :], cells)
        require(agree, f"two memories disagree about the bytes of object {binding.object}")
