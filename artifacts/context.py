"""What the codecs need to know of an artifact's owner: types, widths and inventories.

Loom takes these from its compiler's objects. Here the caller states them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, Flag

from decima8.artifacts.references import CatalogRef, Entity, LaunchRef, MemoryTarget, StructuredRef
from decima8.artifacts.values import AddressSpace, ValueType


@dataclass(frozen=True)
class FabricInventory:
    """The resources of a mapped fabric. References are that owner's canonical bytes."""

    use_patterns: Collection[bytes] = ()
    #: The capacity of each dimension of each resource state.
    capacities: Mapping[bytes, Mapping[int, int]] = field(default_factory=dict)
    traversals: Collection[bytes] = ()


@dataclass(frozen=True)
class Launch:
    """A rooted graph launch, which owns Spatial workloads."""

    ref: LaunchRef
    #: The size of each dimension of the thread domain, where it is known.
    bounds: Sequence[int | None] = ()
    value_inputs: Sequence[ValueType] = ()
    stream_inputs: Sequence[ValueType] = ()
    value_results: Sequence[ValueType] = ()
    stream_outputs: Sequence[ValueType] = ()
    #: Each memory that can be observed, with the imported root that holds it, or None for a fresh allocation.
    memories: Mapping[MemoryTarget, Entity | None] = field(default_factory=dict)
    #: The entity numbers of all actors.
    actors: Sequence[int] = ()
    address_spaces: Mapping[int, AddressSpace] = field(default_factory=dict)
    dynamic_work: bool = False


class Plane(Enum):
    VALUE, STREAM, MEMORY = range(3)


class Direction(Flag):
    INPUT = 1
    OUTPUT = 2
    INOUT = 3


@dataclass(frozen=True)
class Interface:
    plane: Plane
    direction: Direction
    #: A memory's is not used.
    kind: ValueType = field(default_factory=lambda: ValueType(8))


@dataclass(frozen=True)
class Program:
    """A program entry of a deployment, which owns System workloads."""

    ref: CatalogRef
    arguments: Sequence[ValueType] = ()
    results: Sequence[ValueType] = ()
    interfaces: Mapping[CatalogRef, Interface] = field(default_factory=dict)
    #: The entity numbers of the mapped root thread launches.
    roots: Collection[int] = ()
    address_spaces: Mapping[int, AddressSpace] = field(default_factory=dict)

    def ports(self, plane: Plane, direction: Direction) -> dict[CatalogRef, ValueType]:
        return {ref: it.kind for ref, it in self.interfaces.items() if it.plane is plane and it.direction & direction}


@dataclass(frozen=True)
class Function:
    """A function of a source program, which owns StructuredProgram workloads."""

    ref: StructuredRef
    #: None stands for a type with no canonical shape, such as an aggregate; and for a void result.
    arguments: Sequence[ValueType | None] = ()
    result: ValueType | None = None
    global_objects: Collection[StructuredRef] = ()
    address_spaces: Mapping[int, AddressSpace] = field(default_factory=dict)


Owner = Launch | Program | Function
