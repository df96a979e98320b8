"""loom.simulation_runtime_input 2.0: the values, streams and memory that one workload leaves open."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from decima8.artifacts.composites import Record, Table
from decima8.artifacts.context import Direction, Function, Launch, Owner, Plane, Program
from decima8.artifacts.memory import BINDING, Binding, MemoryObject, memory_objects
from decima8.artifacts.references import CATALOG_REF, ENTITY, IDENTITY, CatalogRef, Entity, Schema, identify
from decima8.artifacts.values import Pointee, Stream, Values, ValueType, check_pointees, stream, token
from decima8.artifacts.wire import U64, ArtifactError, Layout, require
from decima8.artifacts.workload import (
    WORKLOAD,
    Runtime,
    RuntimeMemory,
    SpatialWorkload,
    StructuredWorkload,
    SystemWorkload,
    Workload,
    root_union,
    workload_layout,
)

RUNTIME_INPUT = Schema("loom.simulation_runtime_input", 2, 0)
#: Values come before the objects that they point to, so their pointers are checked afterwards.
_ANY_OBJECT = 1 << 64


@dataclass(frozen=True)
class SpatialInput:
    workload: str
    values: Mapping[int, Values] = field(default_factory=dict)
    streams: Mapping[int, Stream] = field(default_factory=dict)
    objects: tuple[MemoryObject, ...] = ()
    bindings: Mapping[Entity, Binding] = field(default_factory=dict)


@dataclass(frozen=True)
class SystemInput:
    workload: str
    values: Mapping[int, Values] = field(default_factory=dict)
    external_values: Mapping[CatalogRef, Values] = field(default_factory=dict)
    streams: Mapping[CatalogRef, Stream] = field(default_factory=dict)
    objects: tuple[MemoryObject, ...] = ()
    bindings: Mapping[CatalogRef, Binding] = field(default_factory=dict)


@dataclass(frozen=True)
class StructuredInput:
    workload: str
    values: Mapping[int, Values] = field(default_factory=dict)
    objects: tuple[MemoryObject, ...] = ()
    bindings: Mapping[int, Binding] = field(default_factory=dict)


RuntimeInput = SpatialInput | SystemInput | StructuredInput
_BINDING_KEYS: dict[type, Layout[Any]] = {SpatialInput: ENTITY, SystemInput: CATALOG_REF, StructuredInput: U64}


def _object_order(given: RuntimeInput) -> list[int]:
    """Objects sort by their lists of bindings. No key is bound twice, so the first of each list decides."""
    bindings: Mapping[Any, Binding] = given.bindings
    for key, binding in bindings.items():
        require(binding.object < len(given.objects), f"{key} is bound to object {binding.object}, which does not exist")
        require(binding.offset < len(given.objects[binding.object].cells), f"{key} is bound past its object's end")
    keys = sorted(bindings, key=_BINDING_KEYS[type(given)].key)
    order = list(dict.fromkeys(bindings[key].object for key in keys))
    require(len(order) == len(given.objects), "a memory object is not bound to anything")
    return order


def _value_tables(given: RuntimeInput) -> dict[str, Mapping[Any, Values | Stream]]:
    return {name: getattr(given, name) for name in ("values", "external_values", "streams") if hasattr(given, name)}


def _pointees(given: RuntimeInput) -> Iterator[Pointee]:
    for table in _value_tables(given).values():
        for entry in table.values():
            yield from (entry.values if isinstance(entry, Stream) else entry).pointees
    yield from (pointer.pointee for memory in given.objects for pointer in memory.pointers)


def _check_objects(given: RuntimeInput) -> None:
    order = _object_order(given)
    require(order == sorted(order), "the memory objects are not in the order of their bindings")
    check_pointees(_pointees(given), len(order))


def canonical[Input: (SpatialInput, SystemInput, StructuredInput)](draft: Input) -> Input:
    """Put a draft's objects in their one legal order, and renumber every binding and pointee."""
    order = _object_order(draft)
    check_pointees(_pointees(draft), len(order))
    ordinals = {old: new for new, old in enumerate(order)}

    def moved(it: Any) -> Any:
        match it:
            case Binding() | Pointee():
                return replace(it, object=ordinals[it.object])
            case Stream():
                return replace(it, values=moved(it.values))
            case Values():
                return replace(it, pointees=tuple(map(moved, it.pointees)))
        return replace(it, pointers=tuple(replace(each, pointee=moved(each.pointee)) for each in it.pointers))

    tables: dict[str, Any] = {**_value_tables(draft), "bindings": draft.bindings}
    tables = {name: {key: moved(entry) for key, entry in table.items()} for name, table in tables.items()}
    return replace(draft, objects=tuple(moved(draft.objects[old]) for old in order), **tables)


def _values(keys: Layout[Any], plan: Mapping[Any, object], kinds: Mapping[Any, Any] | Sequence[Any]) -> Layout[Any]:
    return Table(keys, {key: token(kinds[key], _ANY_OBJECT) for key, it in plan.items() if isinstance(it, Runtime)})


def _streams(keys: Layout[Any], kinds: Mapping[Any, ValueType]) -> Layout[Any]:
    return Table(keys, {key: stream(kind, _ANY_OBJECT) for key, kind in kinds.items()})


def input_layout(owner: Owner, workload: Workload) -> Layout[RuntimeInput]:
    identity = identify(WORKLOAD, workload_layout(owner).encode(workload)).identity
    kind: type[Any]
    bound: list[Any]
    match owner, workload:
        case Launch(), SpatialWorkload():
            kind, bound = SpatialInput, [root for root in owner.memories.values() if root]
            tables = [
                _values(U64, workload.value_inputs, owner.value_inputs),
                _streams(U64, dict(enumerate(owner.stream_inputs))),
            ]
        case Program(), SystemWorkload():
            kind, bound = SystemInput, [*owner.ports(Plane.MEMORY, Direction.INPUT), *workload.memories]
            tables = [
                _values(U64, workload.arguments, owner.arguments),
                _values(CATALOG_REF, workload.external_values, owner.ports(Plane.VALUE, Direction.INPUT)),
                _streams(CATALOG_REF, owner.ports(Plane.STREAM, Direction.INPUT)),
            ]
        case Function(), StructuredWorkload():
            kind, bound = StructuredInput, [key for key, it in workload.arguments.items() if it == RuntimeMemory()]
            tables = [_values(U64, workload.arguments, owner.arguments)]
        case _:
            raise ArtifactError("the workload is not its owner's")
    bindings = Table(_BINDING_KEYS[kind], dict.fromkeys(bound, BINDING))
    record = Record(kind, IDENTITY.exactly(identity), *tables, memory_objects(owner.address_spaces), bindings)
    return root_union((SpatialInput, SystemInput, StructuredInput), owner, record.where(_check_objects))
