"""The diagnostic trace's events. A trace has no identity and no wire, and no artifact refers to one."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from decima8.artifacts.context import Plane
from decima8.artifacts.progress import Coordinate
from decima8.artifacts.values import Values


class Level(IntEnum):
    """Each level includes those before it."""

    FIRING, SEMANTIC, MICROARCHITECTURE = range(3)


@dataclass(frozen=True, slots=True)
class Transition:
    """One firing of an actor, which is named by its entity number."""

    invocation: int
    actor: int
    ordinal: int


@dataclass(frozen=True, slots=True)
class Ingress:
    """A token at one of the graph's value or stream inputs."""

    invocation: int
    plane: Plane
    port: int
    sequence: int


@dataclass(frozen=True, slots=True)
class Result:
    """A token that a firing gave."""

    transition: Transition
    result: int
    sequence: int


@dataclass(frozen=True, slots=True)
class MemoryAction:
    transition: Transition
    #: None for an action of the whole actor.
    lane: int | None = None


@dataclass(frozen=True, slots=True)
class Initial:
    """The version of a memory before any write."""


@dataclass(frozen=True, slots=True)
class Step:
    """A physical action on behalf of a firing or a token."""

    owner: Transition | Ingress | Result
    ordinal: int


@dataclass(frozen=True, slots=True)
class FabricUse:
    """A physical action of the fabric's own, such as a FIFO's."""

    invocation: int
    pattern: bytes
    ordinal: int


@dataclass(frozen=True, slots=True)
class Use:
    pattern: bytes


@dataclass(frozen=True, slots=True)
class Transfer:
    traversals: frozenset[bytes]
    patterns: frozenset[bytes] = frozenset()


@dataclass(frozen=True, slots=True)
class ActorCommitted:
    subject: Transition


@dataclass(frozen=True, slots=True)
class ActorRetired:
    subject: Transition


@dataclass(frozen=True, slots=True)
class TokenPublished:
    subject: Ingress | Result
    value: Values


@dataclass(frozen=True, slots=True)
class MemoryLinearized:
    subject: MemoryAction
    reads_from: Initial | MemoryAction | None = None
    modifies: Initial | MemoryAction | None = None
    #: The action before this one in the sequentially consistent order.
    follows: MemoryAction | None = None


@dataclass(frozen=True, slots=True)
class PhysicalRequested:
    subject: Step | FabricUse
    target: Use | Transfer


@dataclass(frozen=True, slots=True)
class PhysicalGranted:
    subject: Step | FabricUse


@dataclass(frozen=True, slots=True)
class PhysicalRetired:
    subject: Step | FabricUse


PhysicalEvent = PhysicalRequested | PhysicalGranted | PhysicalRetired
Event = ActorCommitted | ActorRetired | TokenPublished | MemoryLinearized | PhysicalEvent
#: The variants in their canonical order, each with the least level that holds it.
LEVELS: dict[type, Level] = {
    **dict.fromkeys([ActorCommitted, ActorRetired], Level.FIRING),
    **dict.fromkeys([TokenPublished, MemoryLinearized], Level.SEMANTIC),
    **dict.fromkeys([PhysicalRequested, PhysicalGranted, PhysicalRetired], Level.MICROARCHITECTURE),
}
_TAGS = {kind: tag for tag, kind in enumerate(LEVELS)}


@dataclass(frozen=True, slots=True)
class Frame:
    at: Coordinate
    events: tuple[Event, ...]


def _key(it: Transition | Ingress | Result | MemoryAction | Step | FabricUse) -> tuple[Any, ...]:
    match it:
        case Transition():
            return it.invocation, it.actor, it.ordinal
        case Ingress():
            return 0, it.invocation, it.plane.value, it.port, it.sequence
        case Result():
            return 1, *_key(it.transition), it.result, it.sequence
        case MemoryAction():
            return *_key(it.transition), it.lane is not None, it.lane or 0
        case Step():
            return not isinstance(it.owner, Transition), *_key(it.owner), it.ordinal
        case FabricUse():
            return 2, it.invocation, it.pattern, it.ordinal


def event_key(event: Event) -> tuple[Any, ...]:
    """A frame's events ascend by variant and then by subject. That order says nothing about cause."""
    return _TAGS[type(event)], *_key(event.subject)
