"""Semantic values: tokens whose lanes are defined, poison or undef. The wire leaves their type to the owner."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.bulk import Bulk, Octets, octets, read_lanes, unsigned, write_lanes
from decima8.artifacts.composites import Record
from decima8.artifacts.wire import U64, Choice, Integer, Layout, Reader, require


class Lane(Enum):
    DEFINED, POISON, UNDEF = range(3)


@dataclass(frozen=True)
class Pointee:
    """A signed byte offset from one of the runtime input's memory objects."""

    object: int
    offset: int


@dataclass(frozen=True)
class AddressSpace:
    pointer_bits: int
    offset_bits: int
    little_endian: bool = True
    #: The bits that stand for a pointee, if the owner's object registry is at hand.
    address: Callable[[Pointee], int] | None = None

    @property
    def pointee(self) -> Layout[Pointee]:
        return Record(Pointee, U64, Integer(self.offset_bits, signed=True))

    def check(self, bits: bytes, pointee: Pointee, *, stored: bool = False) -> None:
        found = int.from_bytes(bits, "little" if stored and self.little_endian else "big")
        require(not self.address or self.address(pointee) == found, f"{found:#x} is not the address of {pointee}")


@dataclass(frozen=True)
class ValueType:
    """A scalar has one lane, a vector several, and `none` no lanes."""

    width: int
    lanes: int = 1
    pointer: AddressSpace | None = None

    def __post_init__(self) -> None:
        require(self.width > 0 and self.lanes >= 0, f"{self.lanes} lanes of {self.width} bits are not a type")
        require(not self.pointer or self.pointer.pointer_bits == self.width, "a pointer is as wide as its space says")


@dataclass(frozen=True, eq=False)
class Values(Bulk):
    """A sequence of tokens."""

    tokens: int
    #: The `Lane` value of every lane, token after token.
    states: Octets
    #: A row of big-endian bytes for each defined lane.
    bits: Octets
    #: One for each defined lane of a pointer type.
    pointees: tuple[Pointee, ...] = ()

    @classmethod
    def of(cls, kind: ValueType, *tokens: int | Lane | Iterable[int | Lane], pointees: Iterable[Pointee] = ()) -> Self:
        """Make a few tokens.

        >>> Values.of(ValueType(12, lanes=2), [0xABC, Lane.UNDEF]).bits.tobytes().hex()
        '0abc'
        """
        lanes = [lane for token in tokens for lane in (token if isinstance(token, Iterable) else [token])]
        states = bytes(lane.value if isinstance(lane, Lane) else 0 for lane in lanes)
        number = Integer(kind.width)
        bits = b"".join(number.encode(lane) for lane in lanes if not isinstance(lane, Lane))
        return cls(len(tokens), octets(states), octets(bits).reshape(-1, number.size), tuple(pointees))

    @classmethod
    def from_words(cls, words: NDArray[np.unsignedinteger[Any]]) -> Self:
        """Defined scalars, as wide as the array's type."""
        bits = words.astype(words.dtype.newbyteorder(">")).view(np.uint8).reshape(-1, words.itemsize)
        return cls(len(words), np.zeros(len(words), np.uint8), bits)

    def words(self) -> NDArray[np.unsignedinteger[Any]]:
        """The reverse of `from_words`."""
        require(len(self.bits) == len(self.states), "a lane is poison or undef")
        size = self.bits.shape[1]
        require(size in (1, 2, 4, 8), f"no NumPy integer has {size} bytes")
        return np.ascontiguousarray(self.bits).view(f">u{size}").ravel().astype(f"u{size}")


@dataclass(frozen=True)
class Stream:
    values: Values
    #: Whether a close follows the last token.
    closed: bool = True


class Tokens(Layout[Values]):
    """Values of one type. Pointers may name the first `objects` memory objects."""

    def __init__(self, kind: ValueType, objects: int = 0) -> None:
        self._kind, self._objects, self._size = kind, objects, Integer(kind.width).size
        self._pointee_size = U64.size + Integer(kind.pointer.offset_bits).size if kind.pointer else 0

    def _check(self, values: Values) -> None:
        kind, lanes = self._kind, len(values.states)
        require(lanes == values.tokens * kind.lanes, f"{values.tokens} tokens of {kind.lanes} lanes are not {lanes}")
        defined = lanes - int(np.count_nonzero(values.states))
        unsigned("bits", values.bits, (defined, self._size), 255)
        require(values.bits[:, 0].max(initial=0) < 2 << (kind.width - 1) % 8, f"a bit is set above {kind.width} bits")
        require(
            len(values.pointees) == (defined if kind.pointer else 0), "only defined pointers have pointees, one each"
        )
        check_pointees(values.pointees, self._objects)
        if kind.pointer:
            for bits, pointee in zip(values.bits, values.pointees, strict=True):
                kind.pointer.check(bits.tobytes(), pointee)

    def write(self, value: Values, out: list[bytes]) -> None:
        self._check(value)
        U64.write(value.tokens, out)
        U64.write(len(value.states), out)
        rows = value.bits
        if space := self._kind.pointer:
            pointees = octets(b"".join(map(space.pointee.encode, value.pointees)))
            rows = np.hstack([rows, pointees.reshape(-1, self._pointee_size)])
        write_lanes(value.states, rows, out)

    def read(self, reader: Reader) -> Values:
        tokens = U64.read(reader)
        states, rows = read_lanes(reader, U64.read(reader), self._size + self._pointee_size)
        pointees: tuple[Pointee, ...] = ()
        if space := self._kind.pointer:
            pointees = tuple(map(space.pointee.decode, map(bytes, rows[:, self._size :])))
        self._check(values := Values(tokens, states, rows[:, : self._size], pointees))
        return values


def check_pointees(pointees: Iterable[Pointee], objects: int) -> None:
    for pointee in pointees:
        require(pointee.object < objects, f"a pointer names memory object {pointee.object}, but there are {objects}")


def token(kind: ValueType, objects: int = 0) -> Layout[Values]:
    return Tokens(kind, objects).where(lambda found: require(found.tokens == 1, f"{found.tokens} tokens are not one"))


def stream(kind: ValueType, objects: int = 0) -> Layout[Stream]:
    return Record(Stream, Tokens(kind, objects), Choice([True, False]))
