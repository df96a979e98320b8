"""The diagnostic trace's algebra and rules."""

import json
from dataclasses import replace

import pytest

import decima8
from decima8.artifacts import events as ev
from decima8.artifacts.context import Plane
from decima8.artifacts.event_rules import Access, Actor, TraceChecker
from decima8.artifacts.execution import StoppedByLimit
from decima8.artifacts.owners import Simulator
from decima8.artifacts.recording import Recording
from decima8.artifacts.store import Store
from decima8.artifacts.tracing import Tracer, actors_of
from decima8.artifacts.values import Lane, Values
from decima8.artifacts.wire import ArtifactError
from tests.artifacts import cases as c
from tests.artifacts.cases import at
from tests.support import CONFORMANCE

ADDER = Actor([c.I12], outputs=[0])
ATOMIC = Actor(access=Access.COMPARE_EXCHANGE, lanes=2, sequentially_consistent=True)
ADD, SWAP = ev.Transition(0, 7, 0), ev.Transition(0, 9, 0)
FIRST, SECOND = ev.MemoryAction(SWAP, 0), ev.MemoryAction(SWAP, 1)
STEP, FIFO, USE = ev.Step(ADD, 7), ev.FabricUse(0, b"\x02", 0), ev.Use(b"\x02")
SUM = ev.TokenPublished(ev.Result(ADD, 0, 0), Values.of(c.I12, 1))
WRITE = ev.MemoryLinearized(FIRST, ev.Initial(), ev.Initial())
COMMITS, RETIREMENTS = ([kind(ADD), kind(SWAP)] for kind in (ev.ActorCommitted, ev.ActorRetired))
UNCOUNTED = replace(c.SPATIAL_EXECUTION, activity=())


def chord(sequence, lanes, port=0):
    return ev.TokenPublished(ev.Ingress(0, Plane.STREAM, port, sequence), Values.of(c.PAIR, lanes))


def check(*frames, level=ev.Level.MICROARCHITECTURE, execution=UNCOUNTED):
    checker = TraceChecker(level, c.SPATIAL, execution, {7: ADDER, 9: ATOMIC})
    for delta, events in enumerate(frames):
        checker.add(events if isinstance(events, ev.Frame) else ev.Frame(at(1, delta), tuple(events)))
    checker.finish()


def test_all_seven_events_in_their_order():
    move = ev.Step(SUM.subject, 0)
    ordered = [
        *COMMITS,
        *RETIREMENTS,
        chord(0, [1, Lane.UNDEF]),
        chord(1, [15, 0]),
        SUM,
        WRITE,
        ev.MemoryLinearized(SECOND, reads_from=FIRST, follows=FIRST),
        ev.PhysicalRequested(STEP, USE),
        ev.PhysicalRequested(move, ev.Transfer(frozenset([b"t"]))),
        ev.PhysicalRequested(FIFO, USE),
        *(kind(it) for kind in (ev.PhysicalGranted, ev.PhysicalRetired) for it in (STEP, move, FIFO)),
    ]
    assert sorted(ordered, key=ev.event_key, reverse=True) == ordered[::-1]
    assert {type(event) for event in ordered} == set(ev.LEVELS)
    check(ordered)
    check(*([event] for event in ordered))
    check()


@pytest.mark.parametrize(
    ("fault", "frames"),
    [
        ("cannot be empty", [[]]),
        ("coordinates must increase", [COMMITS, ev.Frame(at(1), tuple(RETIREMENTS))]),
        ("outside the execution", [ev.Frame(at(5, 3), tuple(COMMITS))]),
        ("repeat or are out of order", [COMMITS[::-1]]),
        ("repeat or are out of order", [[chord(0, [1, 2]), chord(0, [3, 4])]]),
        ("actor 8 does not exist", [[ev.ActorCommitted(ev.Transition(0, 8, 0))]]),
        ("the ordinal is 1, but the next is 0", [[ev.ActorCommitted(ev.Transition(0, 7, 1))]]),
        ("has not committed", [RETIREMENTS]),
        ("has not committed", [[SUM]]),
        ("already retired", [COMMITS, RETIREMENTS, RETIREMENTS]),
        ("a firing did not", [COMMITS]),
        ("at no input", [[chord(0, [1, 2], port=1)]]),
        ("the input holds another token", [[chord(0, [1, Lane.POISON])]]),
        ("the execution holds another token", [COMMITS, [replace(SUM, value=Values.of(c.I12, 2))]]),
        ("2 tokens are not one", [COMMITS, [replace(SUM, value=Values.of(c.I12, 1, 2))]]),
        ("has no result 1", [COMMITS, [replace(SUM, subject=ev.Result(ADD, 1, 0))]]),
        ("not those of the actor's access", [COMMITS, [ev.MemoryLinearized(FIRST)]]),
        ("has no lane None", [COMMITS, [replace(WRITE, subject=ev.MemoryAction(SWAP))]]),
        ("has not happened", [COMMITS, [ev.MemoryLinearized(FIRST, SECOND)]]),
        ("no write", [COMMITS, [replace(WRITE, modifies=None), ev.MemoryLinearized(SECOND, FIRST, None, FIRST)]]),
        ("order forks", [COMMITS, [WRITE, ev.MemoryLinearized(SECOND, FIRST)]]),
        ("form a cycle", [COMMITS, [replace(WRITE, follows=SECOND), ev.MemoryLinearized(SECOND, FIRST)]]),
        ("in that order", [[ev.PhysicalGranted(STEP)]]),
        ("in that order", [[ev.PhysicalRequested(STEP, USE), ev.PhysicalRetired(STEP)]]),
        ("a physical action did not", [[ev.PhysicalRequested(STEP, USE)]]),
        ("not of the fabric", [[ev.PhysicalRequested(STEP, ev.Use(b"?"))]]),
        ("needs traversals", [[ev.PhysicalRequested(STEP, ev.Transfer(frozenset()))]]),
        ("its own pattern", [[ev.PhysicalRequested(FIFO, ev.Use(b"\x01\xff"))]]),
    ],
)
def test_refusals(fault, frames):
    with pytest.raises(ArtifactError, match=fault):
        check(*frames)


def test_levels_and_terminals():
    with pytest.raises(ArtifactError, match="not part of the firing level"):
        check(COMMITS, [SUM], level=ev.Level.FIRING)
    with pytest.raises(ArtifactError, match="not part of the semantic level"):
        check([ev.PhysicalRequested(STEP, USE)], level=ev.Level.SEMANTIC)
    with pytest.raises(ArtifactError, match="actor 9 fired 1 times, but its summary says 0"):
        check(COMMITS, RETIREMENTS, execution=c.SPATIAL_EXECUTION)
    with pytest.raises(decima8.Unsupported, match="only a Spatial execution"):
        TraceChecker(ev.Level.FIRING, c.SYSTEM, c.SYSTEM_EXECUTION, {})
    check(COMMITS, [ev.PhysicalRequested(STEP, USE)], execution=replace(UNCOUNTED, terminal=StoppedByLimit()))


def as_json(frame):
    def fields(event):
        match event.subject:
            case ev.Ingress(port=port, sequence=sequence):
                subject = {"stream_input": port, "sequence": sequence}
            case (ev.Transition() as it) | ev.Result(transition=it):
                subject = {"actor": it.actor, "firing": it.ordinal}
        value = {"value": f"0x{event.value.bits.tobytes().hex()}"} if isinstance(event, ev.TokenPublished) else {}
        return {"event": type(event).__name__, **subject, **value}

    return {"cycle": frame.at.cycle, "delta": frame.at.delta, "events": [*map(fields, frame.events)]}


def test_a_runs_trace_keeps_the_rules(tmp_path):
    blob, chords = (CONFORMANCE / "mesh-8x8.d8p").read_bytes(), decima8.load_tape(CONFORMANCE / "mesh-8x8.vsb")[:40]
    policy = decima8.ResetPolicy(every=5)
    traces = list(decima8.Golden(blob).stream([chords[:7], chords[7:]], policy))
    recording = Recording(Store(tmp_path), blob, chords, policy, Simulator(engine="golden"))
    for trace in traces:
        recording.add(trace)
    run, seen = recording.finish(), {}
    for level in (ev.Level.FIRING, ev.Level.SEMANTIC):
        tracer = Tracer(run.bake, level)
        checker = TraceChecker(level, run.plan.case, run.execution, actors_of(run.plan.graph))
        frames = [frame for trace in traces for frame in tracer.frames(trace)]
        for frame in frames:
            checker.add(frame)
        checker.finish()
        writer = Tracer(run.bake, level)
        assert [json.loads(line) for trace in traces for line in writer.lines(trace)] == [*map(as_json, frames)]
        seen[level] = [(it.at, event) for it in frames for event in it.events if ev.LEVELS[type(event)] == 0]
    assert seen[ev.Level.FIRING] == seen[ev.Level.SEMANTIC]
    assert len(seen[ev.Level.FIRING]) == 2 * (run.firings.sum() + 40) > 80
