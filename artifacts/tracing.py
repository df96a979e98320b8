"""A run of the fabric as a diagnostic trace, in typed frames or as JSON Lines."""

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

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


def actors_of(graph: Graph) -> dict[int, Actor]:
    """What `TraceChecker` needs to know of a graph."""
    tiles = dict.fromkeys(range(graph.first_actor, graph.readout_actor), Actor([ValueType(graph.pattern_bits)]))
    return tiles | {graph.readout_actor: Actor([ValueType(graph.result_bits)], outputs=[0])}


def _each_token(values: Values) -> Iterator[Values]:
    return (Values(1, values.states[:1], values.bits[row : row + 1]) for row in range(values.tokens))


class Tracer:
    """Give it a run's traces in order. A chord arrives just after its flash starts, and all else at the flash's end."""

    def __init__(self, bake: Bake, level: ev.Level) -> None:
        if level is ev.Level.MICROARCHITECTURE:
            raise Unsupported("no engine gives a microarchitecture trace; the levels are firing and semantic")
        self._graph, self._level = Graph(width=bake.width, height=bake.height), level
        self._firings, self._cycle = [0] * (self._graph.readout_actor + 1), 0
        kind, first = ValueType(self._graph.pattern_bits), self._graph.first_actor
        self._pattern = cache(lambda actor: Values.of(kind, int(bake.pattern[actor - first])))

    def frames(self, trace: Trace) -> Iterator[ev.Frame]:
        readout, semantic, starts = self._graph.readout_actor, self._level is ev.Level.SEMANTIC, trace.fired_starts
        chords, results = (
            _each_token(Values.from_words(it)) for it in (chord_words(trace.ingress), result_words(trace))
        )
        for flash, took in enumerate(durations(trace).tolist()):
            if semantic:
                chord = ev.TokenPublished(ev.Ingress(0, Plane.STREAM, 0, self._firings[readout]), next(chords))
                yield ev.Frame(Coordinate(Fraction(self._cycle), 1), (chord,))
            tiles = trace.fired[starts[flash] : starts[flash + 1]].astype(np.int64) + self._graph.first_actor
            firings = [ev.Transition(0, actor, self._firings[actor]) for actor in [*tiles.tolist(), readout]]
            events: list[ev.Event] = [*map(ev.ActorCommitted, firings), *map(ev.ActorRetired, firings)]
            for it in firings:
                self._firings[it.actor] += 1
                if semantic:
                    value = next(results) if it.actor == readout else self._pattern(it.actor)
                    events.append(ev.TokenPublished(ev.Result(it, 0, it.ordinal), value))
            self._cycle += took
            yield ev.Frame(Coordinate(Fraction(self._cycle)), tuple(events))

    def header(self) -> bytes:
        actors = {"first_actor": self._graph.first_actor, "readout_actor": self._graph.readout_actor}
        return (
            json.dumps({"trace": {"level": self._level.name.lower(), **actors}}, separators=(",", ":")).encode() + b"\n"
        )

    def lines(self, trace: Trace) -> Iterator[bytes]:
        for frame in self.frames(trace):
            events = ",".join(map(_text, frame.events))
            yield f'{{"cycle":{frame.at.cycle},"delta":{frame.at.delta},"events":[{events}]}}\n'.encode()


def _text(event: ev.Event) -> str:
    value = f',"value":"0x{event.value.bits.tobytes().hex()}"' if isinstance(event, ev.TokenPublished) else ""
    match event.subject:
        case ev.Ingress(port=port, sequence=sequence):
            subject = f'"stream_input":{port},"sequence":{sequence}'
        case (ev.Transition() as it) | ev.Result(transition=it):
            subject = f'"actor":{it.actor},"firing":{it.ordinal}'
    return f'{{"event":"{type(event).__name__}",{subject}{value}}}'
