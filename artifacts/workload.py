"""loom.simulation_workload 1.1: what is launched, with which fixed values, and what is to be observed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from decima8.artifacts.composites import Array, Record, Table, Union, subset
from decima8.artifacts.context import Direction, Function, Launch, Owner, Plane, Program
from decima8.artifacts.memory import Form
from decima8.artifacts.references import (
    CATALOG_REF,
    LAUNCH_REF,
    MEMORY_TARGET,
    STRUCTURED_REF,
    CatalogRef,
    LaunchRef,
    MemoryTarget,
    Schema,
    StructuredRef,
)
from decima8.artifacts.values import Values, ValueType, token
from decima8.artifacts.wire import U64, Choice, Layout, require
from decima8.contract.errors import Unsupported

WORKLOAD = Schema("loom.simulation_workload", 1, 1)


@dataclass(frozen=True)
class Runtime:
    """A value that is left to the runtime input."""


@dataclass(frozen=True)
class RuntimeMemory:
    """A pointer argument whose memory is left to the runtime input."""


@dataclass(frozen=True)
class SpatialWorkload:
    launch: LaunchRef
    coordinates: tuple[int, ...] = ()
    value_inputs: Mapping[int, Values | Runtime] = field(default_factory=dict)
    value_results: frozenset[int] = frozenset()
    stream_outputs: frozenset[int] = frozenset()
    memories: Mapping[MemoryTarget, Form] = field(default_factory=dict)


@dataclass(frozen=True)
class SystemWorkload:
    entry: CatalogRef
    arguments: Mapping[int, Values | Runtime] = field(default_factory=dict)
    external_values: Mapping[CatalogRef, Values | Runtime] = field(default_factory=dict)
    value_results: frozenset[int] = frozenset()
    external_value_outputs: frozenset[CatalogRef] = frozenset()
    stream_outputs: frozenset[CatalogRef] = frozenset()
    memories: Mapping[CatalogRef, Form] = field(default_factory=dict)


@dataclass(frozen=True)
class StructuredWorkload:
    entry: StructuredRef
    arguments: Mapping[int, Values | Runtime | RuntimeMemory] = field(default_factory=dict)
    return_value: bool = False
    #: Keyed by a pointer argument's ordinal, or by a global object.
    memories: Mapping[int | StructuredRef, Form] = field(default_factory=dict)


Workload = SpatialWorkload | SystemWorkload | StructuredWorkload
_FORM = Choice(Form)
_FRESH = _FORM.where(lambda form: require(form is Form.FULL_STATE, "a diff needs a baseline in the runtime input"))


def _plan(keys: Layout[Any], kinds: Mapping[Any, ValueType]) -> Layout[Any]:
    return Table(keys, {key: Union({Values: token(kind), Runtime: Record(Runtime)}) for key, kind in kinds.items()})


def _spatial(launch: Launch) -> Layout[Any]:
    def coordinate(bound: int | None) -> Layout[int]:
        return U64.where(lambda at: require(bound is None or at < bound, f"{at} is not below the bound of {bound}"))

    if launch.dynamic_work:
        raise Unsupported("a workload can name only a dense launch, not dynamic work")
    require(launch.ref.thread_launch.owner == launch.ref.graph_launch.owner, "a launch cannot have two owners")
    return Record(
        SpatialWorkload,
        LAUNCH_REF.exactly(launch.ref),
        Array([coordinate(bound) for bound in launch.bounds]),
        _plan(U64, dict(enumerate(launch.value_inputs))),
        subset(U64, range(len(launch.value_results))),
        subset(U64, range(len(launch.stream_outputs))),
        Table(MEMORY_TARGET, {it: _FORM if root else _FRESH for it, root in launch.memories.items()}, total=False),
    )


def _system(program: Program) -> Layout[Any]:
    require(all(it.owner == program.ref.owner for it in program.interfaces), "an interface has another owner")
    return Record(
        SystemWorkload,
        CATALOG_REF.exactly(program.ref),
        _plan(U64, dict(enumerate(program.arguments))),
        _plan(CATALOG_REF, program.ports(Plane.VALUE, Direction.INPUT)),
        subset(U64, range(len(program.results))),
        subset(CATALOG_REF, program.ports(Plane.VALUE, Direction.OUTPUT)),
        subset(CATALOG_REF, program.ports(Plane.STREAM, Direction.OUTPUT)),
        Table(CATALOG_REF, dict.fromkeys(program.ports(Plane.MEMORY, Direction.INOUT), _FORM), total=False),
    )


def _argument(kind: ValueType | None) -> Layout[Any]:
    if kind is None:
        raise Unsupported("an argument must be a scalar, a vector or a pointer to data")
    if kind.pointer:
        fault = "a pointer argument must be RuntimeMemory"
        return Union({Values: fault, Runtime: fault, RuntimeMemory: Record(RuntimeMemory)})
    return Union({Values: token(kind), Runtime: Record(Runtime), RuntimeMemory: "only a pointer can be RuntimeMemory"})


def _structured(function: Function) -> Layout[Any]:
    require(all(it.owner == function.ref.owner for it in function.global_objects), "a global has another owner")
    pointers = [ordinal for ordinal, kind in enumerate(function.arguments) if kind and kind.pointer]
    targets = dict.fromkeys([*pointers, *function.global_objects], _FORM)
    return Record(
        StructuredWorkload,
        STRUCTURED_REF.exactly(function.ref),
        Table(U64, dict(enumerate(map(_argument, function.arguments)))),
        Choice([False, True]).where(lambda it: require(function.result or not it, "the function returns no value")),
        Table(Union({int: U64, StructuredRef: STRUCTURED_REF}), targets, total=False),
    )


def root_union(kinds: tuple[type, type, type], owner: Owner, layout: Layout[Any]) -> Layout[Any]:
    """The three roots in the order of their tags. Only the owner's is allowed."""
    ours = kinds[(Launch, Program, Function).index(type(owner))]
    return Union({it: layout if it is ours else f"expected {ours.__name__}, not {it.__name__}" for it in kinds})


def workload_layout(owner: Owner) -> Layout[Workload]:
    match owner:
        case Launch():
            layout = _spatial(owner)
        case Program():
            layout = _system(owner)
        case Function():
            layout = _structured(owner)
    return root_union((SpatialWorkload, SystemWorkload, StructuredWorkload), owner, layout)
