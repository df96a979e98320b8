"""Layouts for long arrays, which are held in NumPy and never as an object an item."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.wire import U64, ArtifactError, Layout, Reader, require

Octets = NDArray[np.uint8]
#: A lane or a memory byte is a u32 state, and then its bits if that state is 0. The others are poison and undef.
TAG_SIZE = 4
_LAST_STATE = 2
_BLOCK_BYTES = 1 << 20


class Bulk:
    """Equality for a dataclass that holds arrays."""

    def __eq__(self, other: object) -> bool:
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))  # type: ignore[arg-type]
        return type(self) is type(other) and all(
            np.array_equal(ours, theirs) if isinstance(ours, np.ndarray) else ours == theirs for ours, theirs in pairs
        )


def octets(data: bytes | bytearray | memoryview) -> Octets:
    return np.frombuffer(data, np.uint8)


def unsigned(name: str, values: NDArray[Any], shape: tuple[int, ...], most: int) -> None:
    require(values.shape == shape, f"{name} has shape {values.shape}, not {shape}")
    fits = not values.size or (values.dtype.kind in "iu" and int(values.min()) >= 0 and int(values.max()) <= most)
    require(fits, f"{name} must hold whole numbers from 0 to {most}")


def _is_head(head_size: int, tail_sizes: NDArray[Any]) -> NDArray[np.bool_]:
    sizes = np.stack([np.full(len(tail_sizes), head_size), tail_sizes], axis=1)
    return np.repeat(np.tile([True, False], len(tail_sizes)), sizes.ravel())


def weave(heads: Octets, tails: Octets, tail_sizes: NDArray[Any]) -> bytes:
    """Each row of `heads`, followed by its share of `tails`."""
    is_head = _is_head(heads.shape[1], tail_sizes)
    woven = np.empty(len(is_head), np.uint8)
    woven[is_head], woven[~is_head] = heads.ravel(), tails.ravel()
    return woven.tobytes()


def unweave(reader: Reader, head_size: int, tail_sizes: NDArray[Any]) -> tuple[Octets, Octets]:
    woven = octets(reader.take(head_size * len(tail_sizes) + int(tail_sizes.sum())))
    is_head = _is_head(head_size, tail_sizes)
    return woven[is_head].reshape(-1, head_size), woven[~is_head]


def scan_states(data: memoryview, at: int, count: int, size: int, states: bytearray) -> int:
    """Step over `count` lanes whose bits take `size` bytes. Add their states, and return where they end."""
    try:
        for _ in range(count):
            states.append(state := data[at + TAG_SIZE - 1])
            at += TAG_SIZE if state else TAG_SIZE + size
    except IndexError:
        raise ArtifactError("the data is cut short within a lane") from None
    return at


def write_lanes(states: Octets, bits: Octets, out: list[bytes]) -> None:
    """`bits` has a row for each defined lane."""
    unsigned("states", states, (len(states),), _LAST_STATE)
    size, done = bits.shape[1], 0
    step = _BLOCK_BYTES // (TAG_SIZE + size) + 1
    for start in range(0, len(states), step):
        block = states[start : start + step]
        tags, defined = block.astype(">u4").view(np.uint8).reshape(-1, TAG_SIZE), block == 0
        rows = bits[done : (done := done + int(np.count_nonzero(defined)))].astype(np.uint8, copy=False)
        out.append(np.hstack([tags, rows]).tobytes() if defined.all() else weave(tags, rows, defined * size))


def read_lanes(reader: Reader, count: int, size: int) -> tuple[Octets, Octets]:
    require(count * TAG_SIZE <= len(reader.rest), f"{count} lanes cannot fit in {len(reader.rest)} bytes")
    states = np.zeros(count, np.uint8)
    bits: list[Octets] = [np.zeros((0, size), np.uint8)]
    row = np.dtype([("tag", ">u4"), ("bits", "u1", (size,))])
    step = _BLOCK_BYTES // row.itemsize + 1
    for start in range(0, count, step):
        block = states[start : start + step]
        whole = len(block) * row.itemsize
        if whole <= len(reader.rest) and not np.frombuffer(reader.rest[:whole], row)["tag"].any():
            bits.append(np.frombuffer(reader.take(whole), row)["bits"])
            continue
        scan_states(reader.rest, 0, len(block), size, found := bytearray())
        block[:] = octets(found)
        tags, rows = unweave(reader, TAG_SIZE, (block == 0) * size)
        require(tags.view(">u4").max() <= _LAST_STATE, "a lane is neither defined, poison nor undef")
        bits.append(rows.reshape(-1, size))
    return states, np.concatenate(bits)


class Columns[T](Layout[T]):
    """A count, then rows of u64s: each begins with `owner`, and has an entry of each of a dataclass's arrays."""

    def __init__(self, kind: type[T], *shapes: tuple[int, ...], owner: bytes = b"") -> None:
        self._kind, self._owner = kind, octets(owner)
        self._shapes = dict(zip([each.name for each in fields(kind)], shapes, strict=True))  # type: ignore[arg-type]
        columns = [(name, ">u8", shape) for name, shape in self._shapes.items()]
        self._row = np.dtype([("owner", "u1", (len(owner),)), *columns])

    def write(self, value: T, out: list[bytes]) -> None:
        rows = np.empty(len(getattr(value, next(iter(self._shapes)))), self._row)
        rows["owner"] = self._owner
        for name, shape in self._shapes.items():
            unsigned(name, getattr(value, name), (len(rows), *shape), 2**64 - 1)
            rows[name] = getattr(value, name)
        U64.write(len(rows), out)
        out.append(rows.tobytes())

    def read(self, reader: Reader) -> T:
        rows = np.frombuffer(reader.take(reader.count(self._row.itemsize) * self._row.itemsize), self._row)
        require((rows["owner"] == self._owner).all(), "an entry belongs to another owner")
        return self._kind(*(rows[name].astype(np.uint64) for name in self._shapes))
