"""Layouts made of layouts: records, unions, arrays and tables."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from decima8.artifacts.wire import NOTHING, U64, ArtifactError, Choice, Layout, Mapped, Reader, require, within


class Record[T](Layout[T]):
    """A dataclass's fields, in order. A layout may be a function of the earlier fields, by name."""

    def __init__(self, kind: type[T], *layouts: Layout[Any] | Callable[[dict[str, Any]], Layout[Any]]) -> None:
        self._kind = kind
        self._fields = list(zip([field.name for field in fields(kind)], layouts, strict=True))  # type: ignore[arg-type]

    def write(self, value: T, out: list[bytes]) -> None:
        require(isinstance(value, self._kind), f"expected {self._kind.__name__}, not {type(value).__name__}")
        for name, layout in self._fields:
            with within(name):
                (layout(vars(value)) if callable(layout) else layout).write(getattr(value, name), out)

    def read(self, reader: Reader) -> T:
        values: dict[str, Any] = {}
        for name, layout in self._fields:
            with within(name):
                values[name] = (layout(values) if callable(layout) else layout).read(reader)
        return self._kind(**values)


class Union(Layout[Any]):
    """A u32 tag, then that arm. Arms are keyed by type; one whose layout is a string is refused with those words."""

    def __init__(self, arms: Mapping[Any, Layout[Any] | str]) -> None:
        self._arms, self._tag = arms, Choice(arms)

    def _arm(self, kind: Any) -> Layout[Any]:
        if isinstance(arm := self._arms[kind], str):
            raise ArtifactError(arm)
        return arm

    def write(self, value: Any, out: list[bytes]) -> None:
        kind = next((kind for kind in self._arms if isinstance(value, kind)), None)
        require(kind, f"{type(value).__name__} is not allowed here")
        self._tag.write(kind, out)
        self._arm(kind).write(value, out)

    def read(self, reader: Reader) -> Any:
        return self._arm(self._tag.read(reader)).read(reader)


def optional[T](inner: Layout[T]) -> Layout[T | None]:
    return Union({type(None): NOTHING, object: inner})


class Array[T](Layout[tuple[T, ...]]):
    """A count, then any number of items of one layout, or one item for each of a list of layouts."""

    def __init__(self, items: Layout[T] | Sequence[Layout[T]]) -> None:
        self._items = items

    def _layouts(self, count: int) -> Iterator[tuple[int, Layout[T]]]:
        if isinstance(self._items, Layout):
            return ((index, self._items) for index in range(count))
        require(count == len(self._items), f"there are {count} entries, but there must be {len(self._items)}")
        return enumerate(self._items)

    def write(self, value: tuple[T, ...], out: list[bytes]) -> None:
        U64.write(len(value), out)
        for index, layout in self._layouts(len(value)):
            with within(f"entry {index}"):
                layout.write(value[index], out)

    def read(self, reader: Reader) -> tuple[T, ...]:
        values = []
        for index, layout in self._layouts(reader.count()):
            with within(f"entry {index}"):
                values.append(layout.read(reader))
        return tuple(values)


class Table[T](Layout[Mapping[Any, T]]):
    """A count, then keys in ascending order, each with its value. `rows` has the layout for every legal key."""

    def __init__(self, keys: Layout[Any], rows: Mapping[Any, Layout[T]], *, total: bool = True) -> None:
        self._keys, self._rows, self._total = keys, rows, total

    def _row(self, key: Any) -> Layout[T]:
        require(key in self._rows, f"{key} does not belong here")
        return self._rows[key]

    def _check_total(self, table: Mapping[Any, T]) -> None:
        for key in self._rows if self._total else ():
            require(key in table, f"{key} is missing")

    def write(self, value: Mapping[Any, T], out: list[bytes]) -> None:
        U64.write(len(value), out)
        for key in sorted(value, key=self._keys.key):
            row = self._row(key)
            self._keys.write(key, out)
            with within(key):
                row.write(value[key], out)
        self._check_total(value)

    def read(self, reader: Reader) -> Mapping[Any, T]:
        table: dict[Any, T] = {}
        last = None
        for _ in range(reader.count()):
            key = self._keys.read(reader)
            row, order = self._row(key), self._keys.key(key)
            require(last is None or last < order, f"{key} is repeated or out of order")
            with within(key):
                table[key], last = row.read(reader), order
        self._check_total(table)
        return table


def subset[T](keys: Layout[T], allowed: Collection[T]) -> Layout[frozenset[T]]:
    return Mapped(Table(keys, dict.fromkeys(allowed, NOTHING), total=False), dict.fromkeys, frozenset)
