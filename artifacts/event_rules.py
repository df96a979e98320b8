"""The rules of a diagnostic trace, checked frame by frame."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from decima8.artifacts import events as ev
from decima8.artifacts.activity import ActorTransitions
from decima8.artifacts.context import Launch, Plane
from decima8.artifacts.execution import Case, Retired, SpatialExecution
from decima8.artifacts.progress import Coordinate, Window
from decima8.artifacts.runtime_input import SpatialInput
from decima8.artifacts.values import Values, ValueType, token
from decima8.artifacts.wire import ArtifactError, require, within
from decima8.artifacts.workload import SpatialWorkload
from decima8.contract.errors import Unsupported


class Access(Enum):
    """Each value lists the legal pairs of (has `reads_from`, has `modifies`)."""

    PLAIN_OR_FENCE = ((False, False),)
    LOAD = ((True, False),)
    STORE = ((False, True),)
    READ_MODIFY_WRITE = ((True, True),)
    COMPARE_EXCHANGE = ((True, True), (True, False))


@dataclass(frozen=True)
class Actor:
    """What the rules need to know of an actor."""

    results: Sequence[ValueType] = ()
    #: The graph's stream output that each result feeds, if it feeds one.
    outputs: Sequence[int | None] = ()
    access: Access | None = None
    #: The number of lanes, if it acts on memory lane by lane.
    lanes: int | None = None
    sequentially_consistent: bool = False


def _same_token(value: Values, sequence: Values, index: int) -> bool:
    lanes = len(value.states)
    row = start = index * lanes
    if len(sequence.bits) < len(sequence.states):  # Only defined lanes have bits.
        row -= int(np.count_nonzero(sequence.states[:start]))
    rows = slice(row, row + len(value.bits))
    found = Values(1, sequence.states[start : start + lanes], sequence.bits[rows], sequence.pointees[rows])
    return index < sequence.tokens and found == value


class TraceChecker:
    """Checks a whole trace against the execution that it came from: `add` each frame, and then `finish`."""

    def __init__(self, level: ev.Level, case: Case, execution: SpatialExecution, actors: Mapping[int, Actor]) -> None:
        launch, workload, given = case.owner, case.workload, case.runtime_input
        if not (
            isinstance(launch, Launch) and isinstance(workload, SpatialWorkload) and isinstance(given, SpatialInput)
        ):
            raise Unsupported("only a Spatial execution has a diagnostic trace")
        if level is ev.Level.MICROARCHITECTURE and not case.fabric:
            raise Unsupported("a microarchitecture trace needs a mapped fabric")
        self._level, self._fabric, self._execution, self._objects = level, case.fabric, execution, len(given.objects)
        self._actors = {number: actors.get(number, Actor()) for number in launch.actors}
        self._outputs = dict(zip(sorted(workload.stream_outputs), execution.stream_outputs, strict=True))
        fixed = {port: it for port, it in workload.value_inputs.items() if isinstance(it, Values)}
        self._inputs = {(Plane.VALUE, port): it for port, it in {**fixed, **given.values}.items()}
        self._inputs |= {(Plane.STREAM, port): it.values for port, it in given.streams.items()}
        self._last: Coordinate | None = None
        self._counts: Counter[Hashable] = Counter()
        self._unretired: set[ev.Transition] = set()
        self._phases: dict[ev.Step | ev.FabricUse, type] = {}
        self._linearized: dict[ev.MemoryAction, ev.MemoryLinearized] = {}
        self._succeeded: set[tuple[str, ev.MemoryAction | None]] = set()

    def add(self, frame: ev.Frame) -> None:
        with within(f"cycle {frame.at.cycle}, delta {frame.at.delta}"):
            progress = self._execution.progress
            require(self._last is None or self._last < frame.at, "coordinates must increase")
            require(progress.launch <= frame.at <= progress.terminal, "it is outside the execution")
            require(frame.events, "a frame cannot be empty")
            require(
                all(a < b for a, b in pairwise(map(ev.event_key, frame.events))), "events repeat or are out of order"
            )
            self._last = frame.at
            for event in frame.events:
                with within(type(event).__name__):
                    self._event(event)
            self._orders([event for event in frame.events if isinstance(event, ev.MemoryLinearized)])

    def finish(self) -> None:
        if self._execution.terminal == Retired():
            require(not self._unretired, "the run retired, but a firing did not")
            retired = all(phase is ev.PhysicalRetired for phase in self._phases.values())
            require(retired, "the run retired, but a physical action did not")
        for summary in self._execution.activity:
            if summary.window is Window.LAUNCH_TO_TERMINAL and isinstance(table := summary.payload, ActorTransitions):
                for actor, committed in zip(table.actors.tolist(), table.committed.tolist(), strict=True):
                    seen = self._counts["firings", actor]
                    require(seen <= committed, f"actor {actor} fired {seen} times, but its summary says {committed}")

    def _next(self, counter: Hashable, ordinal: int) -> None:
        require(ordinal == self._counts[counter], f"the ordinal is {ordinal}, but the next is {self._counts[counter]}")
        self._counts[counter] += 1

    def _actor(self, it: ev.Transition, *, committed: bool = True) -> Actor:
        require(it.actor in self._actors, f"actor {it.actor} does not exist")
        require(not committed or 0 <= it.ordinal < self._counts[it.invocation, it.actor], f"{it} has not committed")
        return self._actors[it.actor]

    def _event(self, event: ev.Event) -> None:
        require(ev.LEVELS[type(event)] <= self._level, f"it is not part of the {self._level.name.lower()} level")
        match event:
            case ev.ActorCommitted(it):
                self._actor(it, committed=False)
                self._next((it.invocation, it.actor), it.ordinal)
                self._counts["firings", it.actor] += 1
                self._unretired.add(it)
            case ev.ActorRetired(it):
                require(it in self._unretired, f"{it} has not committed, or has already retired")
                self._unretired.remove(it)
            case ev.TokenPublished():
                self._token(event.subject, event.value)
            case ev.MemoryLinearized():
                self._memory(event)
            case _:
                self._physical(event)

    def _token(self, it: ev.Ingress | ev.Result, value: Values) -> None:
        if isinstance(it, ev.Ingress):
            require((it.plane, it.port) in self._inputs, f"{it} is at no input of the graph")
            self._next((it.invocation, it.plane, it.port), it.sequence)
            require(_same_token(value, self._inputs[it.plane, it.port], it.sequence), "the input holds another token")
            return
        actor = self._actor(it.transition)
        require(0 <= it.result < len(actor.results), f"the actor has no result {it.result}")
        token(actor.results[it.result], self._objects).encode(value)
        self._next((it.transition.invocation, it.transition.actor, it.result), it.sequence)
        if actor.outputs and (port := actor.outputs[it.result]) in self._outputs:
            require(_same_token(value, self._outputs[port].values, it.sequence), "the execution holds another token")

    def _memory(self, event: ev.MemoryLinearized) -> None:
        actor, lane = self._actor(event.subject.transition), event.subject.lane
        relations = event.reads_from is not None, event.modifies is not None
        require(actor.access and relations in actor.access.value, "the relations are not those of the actor's access")
        require(lane in (range(actor.lanes) if actor.lanes else [None]), f"the actor has no lane {lane}")
        require(actor.sequentially_consistent or not event.follows, "the actor is not sequentially consistent")
        require(not all(relations) or event.reads_from == event.modifies, "an update must read what it replaces")
        require(event.subject not in self._linearized, "the action was linearized before")
        self._linearized[event.subject] = event

    def _orders(self, events: list[ev.MemoryLinearized]) -> None:
        """Relations may point within a frame, so they are checked once all of it is known."""
        before: dict[ev.MemoryAction, list[ev.MemoryAction]] = {}
        for event in events:
            writes = [it for it in (event.reads_from, event.modifies) if isinstance(it, ev.MemoryAction)]
            before[event.subject] = earlier = [*writes, *filter(None, [event.follows])]
            require(all(it in self._linearized for it in earlier), "a relation names an action that has not happened")
            require(all(self._linearized[it].modifies for it in writes), "a version names an action that is no write")
            if isinstance(event.modifies, ev.MemoryAction):
                self._succeed("modification", event.modifies)
            if self._actors[event.subject.transition.actor].sequentially_consistent:
                ordered = not event.follows or self._actors[event.follows.transition.actor].sequentially_consistent
                require(ordered, "the action that it follows is not sequentially consistent")
                self._succeed("sequentially consistent", event.follows)
        try:
            TopologicalSorter(before).prepare()
        except CycleError:
            raise ArtifactError("the memory relations form a cycle") from None

    def _succeed(self, order: str, action: ev.MemoryAction | None) -> None:
        require((order, action) not in self._succeeded, f"the {order} order forks")
        self._succeeded.add((order, action))

    def _physical(self, event: ev.PhysicalEvent) -> None:
        it, phases = event.subject, [None, ev.PhysicalRequested, ev.PhysicalGranted, ev.PhysicalRetired]
        due = phases[phases.index(type(event)) - 1]
        require(self._phases.get(it) is due, "an action is requested, granted and retired once each, in that order")
        self._phases[it] = type(event)
        if not (isinstance(event, ev.PhysicalRequested) and self._fabric):
            return
        if isinstance(target := event.target, ev.Transfer):
            known = all(each in self._fabric.traversals for each in target.traversals)
            require(target.traversals and known, "a transfer needs traversals, all of the fabric")
        patterns = target.patterns if isinstance(target, ev.Transfer) else [target.pattern]
        require(all(each in self._fabric.use_patterns for each in patterns), "a use pattern is not of the fabric")
        if isinstance(it, ev.FabricUse):
            require(target == ev.Use(it.pattern), "a fabric use's target is its own pattern")
            self._next((it.invocation, it.pattern), it.ordinal)
        elif isinstance(it.owner, ev.Ingress):
            require((it.owner.plane, it.owner.port) in self._inputs, f"{it.owner} is at no input of the graph")
        else:
            self._actor(it.owner.transition if isinstance(it.owner, ev.Result) else it.owner, committed=False)
