"""Layouts. Each describes a piece of wire once, with its rules, and both writes and reads it.

Integers are big-endian. A value has one encoding, and a reader refuses every other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from decima8.contract.errors import InputError

#: The most that one object or blob may hold.
MAX_BYTES = 1 << 30


class ArtifactError(InputError):
    """An artifact or a store that breaks a rule."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ArtifactError(fault)


def require_size(size: int) -> None:
    require(size <= MAX_BYTES, f"{size} bytes are beyond the limit of {MAX_BYTES >> 30} GiB")


@contextmanager
def within(place: object) -> Iterator[None]:
    """Say where a fault lies."""
    try:
        yield
    except ArtifactError as error:
        raise ArtifactError(f"{place}: {error}") from None


class Reader:
    """A position in some bytes. Nothing is allocated for data that is not there."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.rest = memoryview(data)

    def take(self, size: int) -> memoryview:
        if size > len(self.rest):
            raise ArtifactError(f"the data is cut short: {size} bytes are needed, and {len(self.rest)} are left")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def count(self, least_item_size: int = 1) -> int:
        count = U64.read(self)
        require(count * least_item_size <= len(self.rest), f"{count} items cannot fit in {len(self.rest)} bytes")
        return count


class Layout[T](ABC):
    @abstractmethod
    def write(self, value: T, out: list[bytes]) -> None: ...

    @abstractmethod
    def read(self, reader: Reader) -> T: ...

    def encode(self, value: T) -> bytes:
        out: list[bytes] = []
        self.write(value, out)
        require_size(sum(map(len, out)))
        return b"".join(out)

    def decode(self, data: bytes | memoryview) -> T:
        require_size(len(data))
        reader = Reader(data)
        value = self.read(reader)
        require(not reader.rest, f"{len(reader.rest)} bytes follow the last field")
        return value

    def key(self, value: T) -> bytes:
        """What a table sorts by."""
        return self.encode(value)

    def where(self, rule: Callable[[T], None]) -> Layout[T]:
        """Add a rule, which sees only values that are otherwise well formed."""
        return _Ruled(self, rule)

    def exactly(self, wanted: T) -> Layout[T]:
        return self.where(lambda found: require(found == wanted, f"it is {found}, but must be {wanted}"))


class _Ruled[T](Layout[T]):
    def __init__(self, inner: Layout[T], rule: Callable[[T], None]) -> None:
        self._inner, self._rule = inner, rule

    def write(self, value: T, out: list[bytes]) -> None:
        self._inner.write(value, out)
        self._rule(value)

    def read(self, reader: Reader) -> T:
        value = self._inner.read(reader)
        self._rule(value)
        return value


class Integer(Layout[int]):
    """Right-aligned in whole bytes, with the spare bits zero."""

    def __init__(self, bits: int, *, signed: bool = False) -> None:
        self.size, self._span = -(-bits // 8), 1 << bits
        self._least = -self._span // 2 if signed else 0
        self._name = f"{bits} {'signed' if signed else 'unsigned'} bits"

    def write(self, value: int, out: list[bytes]) -> None:
        fits = isinstance(value, Integral) and 0 <= int(value) - self._least < self._span
        require(fits, f"{value!r} does not fit in {self._name}")
        out.append((int(value) % self._span).to_bytes(self.size))

    def read(self, reader: Reader) -> int:
        value = int.from_bytes(reader.take(self.size))
        require(value < self._span, f"a bit is set above {self._name}")
        return (value - self._least) % self._span + self._least


U32, U64 = Integer(32), Integer(64)


class Choice[T](Layout[T]):
    """One of a few values. Their codes are u32 ordinals, unless others of one length are given."""

    def __init__(self, options: Iterable[T], codes: Sequence[bytes] = ()) -> None:
        self._options = list(options)
        self._codes = list(codes or map(U32.encode, range(len(self._options))))

    def write(self, value: T, out: list[bytes]) -> None:
        require(value in self._options, f"{value!r} is not one of {self._options}")
        out.append(self._codes[self._options.index(value)])

    def read(self, reader: Reader) -> T:
        code = bytes(reader.take(len(self._codes[0])))
        require(code in self._codes, f"tag 0x{code.hex()} is unknown here")
        return self._options[self._codes.index(code)]


NOTHING = Choice([None], [b""])


class Mapped[T](Layout[T]):
    """A value that is written as another."""

    def __init__(self, inner: Layout[Any], lower: Callable[[T], Any], lift: Callable[[Any], T]) -> None:
        self._inner, self._lower, self._lift = inner, lower, lift

    def write(self, value: T, out: list[bytes]) -> None:
        self._inner.write(self._lower(value), out)

    def read(self, reader: Reader) -> T:
        return self._lift(self._inner.read(reader))


class Bytes(Layout[bytes]):
    """Bytes after their length, which takes no part in their order; or a fixed number of bytes."""

    def __init__(self, length: Integer | int = U64) -> None:
        self._length = Choice([length], [b""]) if isinstance(length, int) else length

    def write(self, value: bytes, out: list[bytes]) -> None:
        self._length.write(len(value), out)
        out.append(value)

    def read(self, reader: Reader) -> bytes:
        return bytes(reader.take(self._length.read(reader)))

    def key(self, value: bytes) -> bytes:
        return value


def framed[T](inner: Layout[T]) -> Layout[T]:
    return Mapped(Bytes(), inner.encode, inner.decode)
