"""Our owners, and runs from recording to reading."""

import json
from dataclasses import replace

import numpy as np
import pytest

from decima8.artifacts import inspection
from decima8.artifacts.execution import EXECUTION, StoppedByLimit, execution_layout
from decima8.artifacts.owners import Core, Graph, Request, Simulator
from decima8.artifacts.recording import MAX_FRAMES, Recording
from decima8.artifacts.references import Schema
from decima8.artifacts.runs import load_run
from decima8.artifacts.store import Store
from decima8.artifacts.wire import ArtifactError
from tests.artifacts.cases import wire
from tests.artifacts.small_run import BAKE, BLOB, CHORDS, GATE, POLICY, SIGNALS, implementation, play, record
from tests.support import ROOT

RELEASED = ROOT / "tests/data/store-1.0"
GOLDEN = Simulator(engine="golden")
GRAPH = (
    b'{"bake_memory":3,"chord_bits":32,"firing":"lock_in_reported_tick","first_actor":4,"graph_launch":2,"height":1,'
    b'"pattern_bits":16,"result_bits":64,"thread_launch":1,"width":2}'
)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def test_the_bytes_of_a_run(store):
    recording = Recording(store, BLOB, CHORDS, POLICY, GOLDEN)
    assert len(store.identities()) == 4  # The request and all that it names come before the run.
    recording.add(play())
    run = recording.finish()
    assert store.get(run.request.graph, Graph.SCHEMA) == GRAPH
    given = (store.path / run.request.runtime_input).read_bytes()
    assert wire("q1 q0 q3 q3 w0 xf0000021 w0 x00000000 w0 x00000001 w0") in given
    names = {"NAME": b"decima8.run_request", "G": bytes.fromhex(run.request.graph)}
    expected = f"""
        w19 NAME w1 w0 x{run.plan.identity}  w0  q0
        q1 q3 q3  w0 w1 xf0000021  w0 w1 x00000000  w0 w1 x00000001  w0  q0
        q0 q1 q0  w1 q3 q1 q0  q3 q1 q0
        q1 w1 w0 w0  q3  G q4 q2 q2  G q5 q0 q0  G q6 q3 q3
    """
    assert store.get(run.identity, EXECUTION) == wire(expected, **names)


def test_a_released_store_still_opens_and_verifies():
    store = Store(RELEASED)
    assert inspection.verify(store) == {"ok": True, "artifacts": 6, "blobs": 2, "faults": []}
    run = load_run(store)
    assert (run.bake, run.policy, run.flashes, run.cycles, run.stopped) == (BAKE, POLICY, 3, 9, False)
    assert run.chords.tolist() == run.readout.tolist() == CHORDS.tolist()
    assert (run.flags32.tolist(), run.firings.tolist()) == ([1, 1, 1], [2, 0])
    assert (run.request.simulator, run.netlist_json()) == (GATE, b'{"modules":{}}')
    mapped, counts = run.gate_level()
    assert (mapped.top, counts.names, counts.ticks_per_cycle) == ("top", SIGNALS.names, 2)
    assert np.array_equal(counts.residency, SIGNALS.residency)
    assert np.array_equal(counts.transitions, SIGNALS.transitions)


def test_the_same_run_still_has_the_same_identities(store):
    record(store)
    assert store.identities() == Store(RELEASED).identities()


def test_choosing_an_execution(store):
    with pytest.raises(ArtifactError, match="holds no execution"):
        load_run(store)
    first, second = record(store), record(store, signals=None)
    with pytest.raises(ArtifactError, match="holds 2 executions") as refusal:
        load_run(store)
    assert sorted(str(refusal.value).split()[-2:]) == sorted([first.identity, second.identity])
    assert load_run(store, first.identity[:8]).execution == first.execution
    with pytest.raises(ArtifactError, match="has no signal activity"):
        second.gate_level()
    with pytest.raises(ArtifactError, match=r"not a loom\.simulation_execution"):
        load_run(store, first.request.workload)


@pytest.mark.parametrize(
    ("fault", "settings"),
    [
        ("two-state simulator cannot report X or Z", {"simulator": GATE.model_copy(update={"states": 2})}),
        ("not those of the request's implementation", {"signals": replace(SIGNALS, names=("clk", "other"))}),
        ("do not sum to the window of 9 cycles", {"signals": replace(SIGNALS, ticks_per_cycle=3)}),
        ("started after the cycle limit", {"cycle_limit": 6}),
        ("cycle_limit: Input should be greater", {"cycle_limit": 0}),
        ("of another core", {"simulator": GOLDEN}),
        ("does not fit the core", {"simulator": Simulator(engine="rtl", core=Core(width=1, height=1, engines=1))}),
    ],
)
def test_a_run_that_contradicts_its_request_is_not_published(store, fault, settings):
    with pytest.raises(ArtifactError, match=fault):
        record(store, **settings)
    assert EXECUTION not in [store.header(each).schema for each in store.identities()]


def test_a_recording_takes_only_its_own_run(store):
    with pytest.raises(ArtifactError, match="not the tape's next part"):
        Recording(store, BLOB, CHORDS[::-1], POLICY, GOLDEN).add(play())
    with pytest.raises(ArtifactError, match="only an engine with a core counts cycles"):
        Recording(store, BLOB, CHORDS, POLICY, GOLDEN).add(play(clocked=True))
    with pytest.raises(ArtifactError, match="stopped, but not at a cycle limit"):
        Recording(store, BLOB, CHORDS, POLICY, GOLDEN).finish()
    with pytest.raises(ArtifactError, match=f"at most {MAX_FRAMES} frames"):
        Recording(store, BLOB, np.broadcast_to(np.uint8(0), (MAX_FRAMES + 1, 8)), POLICY, GOLDEN)


def test_verify_finds_faults_behind_good_sums(store):
    run = record(store, cycle_limit=9)
    forged = execution_layout(run.plan.case).encode(replace(run.execution, terminal=StoppedByLimit()))
    orphan = run.request.model_copy(update={"runtime_input": "00" * 32})
    faults = {
        store.put(EXECUTION, forged).identity: "the run stopped, but it had finished",
        store.put(replace(EXECUTION, minor=0), forged).identity: "cannot read a loom.simulation_execution 3.0",
        store.put(Schema("other", 1, 0), b"").identity: "cannot read a other 1.0",
        orphan.publish(store).identity: f"{'00' * 32}: it is missing",
    }
    found = {each["identity"]: each["fault"] for each in inspection.verify(store)["faults"]}
    assert found.keys() == faults.keys()
    assert all(found[identity].endswith(fault) for identity, fault in faults.items()), found
    (store.path / "blobs" / run.implementation.verilog).unlink()
    assert inspection.verify(store, run.identity)["faults"][0]["fault"].endswith("it is missing")


@pytest.mark.parametrize(
    ("fault", "old", "new"),
    [
        ("not in canonical form", b",", b", "),
        ("not in canonical form", b'"bake_memory":3,', b""),
        ("not in canonical form", b'"width":2', b'"width":1,"width":2'),
        ("self: Extra inputs", b"{", b'{"self":1,'),
        ("width: Input should be a valid integer", b'"width":2', b'"width":"2"'),
        ("chord_bits: Input should be 32", b"32", b"33"),
        ("at most 65535 tiles", b'"height":1', b'"height":40000'),
        ("Invalid JSON", b"}", b""),
        ("Invalid JSON", b"{", b"[" * 10_000),
        ("should be an object", GRAPH, b"[]"),
    ],
    ids=range(10),
)
def test_an_owner_has_one_spelling(fault, old, new):
    with pytest.raises(ArtifactError, match=fault):
        Graph.decode(GRAPH.replace(old, new))


def test_owners_check_their_fields(store):
    for fault, names in {"net B is repeated or out": "aB", "should match pattern": ["a[0]"], "at least 1": ""}.items():
        with pytest.raises(ArtifactError, match=fault):
            implementation(store, catalogue=names)
    with pytest.raises(ArtifactError, match="paced by a clock"):
        Request.decode(record(store).request.encode().replace(b"core_clock", b"one_cycle_a_flash"))


def test_every_artifact_can_be_shown():
    store = Store(RELEASED)
    shown = {each["schema"]: each["content"] for each in (inspection.show(store, it, 1) for it in store.identities())}
    assert json.loads(json.dumps(shown)) == shown
    assert shown["decima8.implementation"]["catalogue"] == {"count": 2, "first": ["clk"]}
    chords = shown["loom.simulation_runtime_input"]["streams"][0]["value"]["values"]
    assert chords == {"tokens": 3, "lanes": {"count": 3, "first": ["0xf0000021"]}}
    signals = shown["loom.simulation_execution"]["activity"][1]["payload"]
    assert signals["residency"]["first"] == [[[9, 2], [9, 2], [0, 1], [0, 1]]]
