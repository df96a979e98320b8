"""A run of the fabric as a diagnostic trace, in typed frames or as JSON Lines."""

import json
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from decima8.artifacts import events as ev
from decima8.artifacts.context import Plane
from decima8.artifacts.event_rules import Actor
from decima8.artifacts.owners import Graph
from decima8.artifacts.progress import Coordinate
from decima8.artifacts.tokens import chord_words, durations, result_words
from decima8.artifacts.values import Values, ValueType
from decima8.contract.bake import Bake
from decima8.contract.errors import Unsupported
from decima8.contract.results import Trace

_CHORD = ValueType(32)


def actors_of(graph: Graph) -> dict[int, Actor]:
    """What `TraceChecker` needs to know of a graph."""
    tiles = dict.fromkeys(range(graph.first_actor, graph.readout_actor), Actor([ValueType(graph.pattern_bits)]))
    return tiles | {graph.readout_actor: Actor([ValueType(graph.result_bits)], outputs=[0])}


class _Flash(NamedTuple):
    start: int
    end: int
    chord: int
    #: Each actor that fires, with how often it has before. The readout is last.
    firings: list[tuple[int, int]]
    #: What each of them publishes.
    values: list[int]


class Tracer:
    """Give it a run's traces in order. A chord arrives just after its flash starts, and all else at the flash's end."""

    def __init__(self, bake: Bake, level: ev.Level) -> None:
        if level is ev.Level.MICROARCHITECTURE:
            raise Unsupported("no engine gives a microarchitecture trace; the levels are firing and semantic")
        self._graph, self._level = Graph(width=bake.width, height=bake.height), level
        self._firings, self._cycle = np.zeros(self._graph.readout_actor + 1, np.int64), 0
        self._patterns = bake.pattern

    def _flashes(self, trace: Trace) -> Iterator[_Flash]:
        graph, starts = self._graph, trace.fired_starts
        chords, results = chord_words(trace.ingress).tolist(), result_words(trace).tolist()
        for flash, took in enumerate(durations(trace).tolist()):
            tiles = trace.fired[starts[flash] : starts[flash + 1]].astype(np.int64)
            actors = np.append(tiles + graph.first_actor, graph.readout_actor)
            firings = [*zip(actors.tolist(), self._firings[actors].tolist(), strict=True)]
            self._firings[actors] += 1
            self._cycle += took
            values = [*self._patterns[tiles].tolist(), results[flash]]
            yield _Flash(self._cycle - took, self._cycle, chords[flash], firings, values)

    def frames(self, trace: Trace) -> Iterator[ev.Frame]:
        for start, end, chord, firings, values in self._flashes(trace):
            transitions = [ev.Transition(0, *firing) for firing in firings]
            events: list[ev.Event] = [*map(ev.ActorCommitted, transitions), *map(ev.ActorRetired, transitions)]
            if self._level is ev.Level.SEMANTIC:
                ingress = ev.Ingress(0, Plane.STREAM, 0, firings[-1][1])
                yield ev.Frame(Coordinate(Fraction(start), 1), (ev.TokenPublished(ingress, Values.of(_CHORD, chord)),))
                for it, kind, value in zip(transitions, self._kinds(len(values)), values, strict=True):
                    events.append(ev.TokenPublished(ev.Result(it, 0, it.ordinal), Values.of(kind, value)))
            yield ev.Frame(Coordinate(Fraction(end)), tuple(events))

    def _kinds(self, count: int) -> list[ValueType]:
        return [ValueType(self._graph.pattern_bits)] * (count - 1) + [ValueType(self._graph.result_bits)]

    def header(self) -> bytes:
        actors = {"first_actor": self._graph.first_actor, "readout_actor": self._graph.readout_actor}
        return (
            json.dumps({"trace": {"level": self._level.name.lower(), **actors}}, separators=(",", ":")).encode() + b"\n"
        )

    def lines(self, trace: Trace) -> Iterator[bytes]:
        """The same frames. A flash can have thousands of events, so no object is made for one."""
        for start, end, chord, firings, values in self._flashes(trace):
            subjects = [f'"actor":{actor},"firing":{ordinal}' for actor, ordinal in firings]
            events = [_events("ActorCommitted", subjects), _events("ActorRetired", subjects)]
            if self._level is ev.Level.SEMANTIC:
                ingress = f'"stream_input":0,"sequence":{firings[-1][1]},"value":"0x{chord:08x}"'
                yield _line(start, 1, [_events("TokenPublished", [ingress])])
                tokens = zip(subjects, self._kinds(len(values)), values, strict=True)
                published = [f'{it},"value":"0x{value:0{-(-kind.width // 8) * 2}x}"' for it, kind, value in tokens]
                events.append(_events("TokenPublished", published))
            yield _line(end, 0, events)


def _events(name: str, subjects: list[str]) -> str:
    return f'{{"event":"{name}",' + f'}},{{"event":"{name}",'.join(subjects) + "}"


def _line(cycle: int, delta: int, events: list[str]) -> bytes:
    return f'{{"cycle":{cycle},"delta":{delta},"events":[{",".join(events)}]}}\n'.encode()
