"""The rules of executions: terminals, observations, progress and activity."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import decima8
from decima8.artifacts.activity import Activity, Coverage, FabricResources, ImplementationSignals, Occupancy
from decima8.artifacts.evidence import WITNESS_REF, Model, Outcome, WitnessRef, check_evidence
from decima8.artifacts.execution import Case, Halted, StoppedByLimit, execution_layout
from decima8.artifacts.memory import FullState
from decima8.artifacts.progress import Progress, Tick
from decima8.artifacts.signals import SignalCounts
from decima8.artifacts.values import Stream, Values
from decima8.artifacts.wire import ArtifactError
from tests.artifacts import cases as c
from tests.artifacts.cases import COMPLETION, EARLY, LATE, START, at, cells, life, refused, refuses, rejects, wire

SPATIAL, RUN, _ = c.EXAMPLES["spatial execution"]
SYSTEM, HOSTED, _ = c.EXAMPLES["system execution"]
COMPLETE, PARTIAL = Coverage
OPEN = Stream(Values.of(c.I12), closed=False)


def only(payload, coverage=PARTIAL, window=LATE, **changes):
    changes = {name: np.array(it) if isinstance(it, list) else it for name, it in changes.items()}
    return {"activity": (Activity(window, coverage, replace(payload, **changes)),)}


def occupied(integral, peak):
    return only(FabricResources(occupancy={b"\x07": {0: Occupancy(Fraction(integral), peak)}}))


def lifecycle(*entries):
    return {"progress": replace(HOSTED.progress, lifecycle=entries)}


@pytest.mark.parametrize(
    ("fault", "changes"),
    [
        ("request: it is", {"request": replace(c.REQUEST, identity=c.OTHER)}),
        ("finding 0 has no witness layout", {"terminal": Halted(0, 1)}),
        ("value_results: there are 1 entries, but there must be 2", {"value_results": RUN.value_results[:1]}),
        ("a value was not published", {"value_results": (None, RUN.value_results[1])}),
        ("a stream is open", {"stream_outputs": (OPEN,)}),
        ("expected Diff, not FullState", {"memories": (RUN.memories[1], *RUN.memories[1:])}),
        ("has 5 bytes, and all must be given", {"memories": (RUN.memories[0], RUN.memories[2], RUN.memories[2])}),
        ("disagree", {"memories": (RUN.memories[0], FullState(cells(1, 9, c.POISON, 4, 6)), RUN.memories[2])}),
        ("out of order", {"progress": Progress(at(3, 2), at(3, 1), at(5))}),
        ("out of order", {"progress": Progress(at(0), at("11/2"), at(5))}),
        ("has no retirement", {"progress": Progress(at(0), None, at(5)), "activity": ()}),
        ("a retirement that did not happen", {"progress": Progress(at(0), None, at(5)), "terminal": StoppedByLimit()}),
        ("must ascend by window and kind", {"activity": RUN.activity[::-1]}),
        ("must ascend by window and kind", {"activity": 2 * RUN.activity[:1]}),
        ("cannot be empty", only(c.ACTORS, actors=[], committed=[], retired=[])),
        ("cannot be empty", only(FabricResources())),
        ("all 2 actors, not 1", only(c.ACTORS, COMPLETE, actors=[7], committed=[1], retired=[1])),
        ("actor 8 does not exist", only(c.ACTORS, actors=[7, 8])),
        ("actor 7 is repeated or out of order", only(c.ACTORS, actors=[9, 7])),
        ("actor 9 retired more firings than it committed", only(c.ACTORS, retired=[3, 1])),
        ("a firing of actor 7 did not", only(c.ACTORS, retired=[2, 0])),
        ("whole numbers from 0", only(c.ACTORS, committed=[3, -1], retired=[3, -1])),
        ("is missing", only(c.RESOURCES, COMPLETE, uses={b"\x02": 0})),
        ("3 is missing", only(c.RESOURCES, COMPLETE, occupancy={b"\x07": {0: Occupancy(Fraction(0), 0)}})),
        ("does not belong", only(c.RESOURCES, uses={b"\x03": 0})),
        ("no dimension must be left out", only(c.RESOURCES, occupancy={b"\x07": {}})),
        ("a peak of 5 is above the capacity of 4", occupied(0, 5)),
        ("more than 9/2 cycles at the peak", occupied("91/10", 2)),
        ("all 2 signals, not 1", only(c.SIGNALS, COMPLETE)),
        ("signal 2 does not exist", only(c.SIGNALS, points=[2])),
        ("signal 1 do not sum to the window of 5/2", only(c.SIGNALS, window=EARLY)),
        ("from a state to itself", only(c.SIGNALS, transitions=np.eye(4, dtype=int)[None])),
    ],
)
def test_the_writer_refuses_a_spatial_execution(fault, changes):
    refuses("spatial execution", fault, **changes)


@pytest.mark.parametrize(
    ("fault", "old", "new"),
    [
        ("tag 0x00000003 is unknown", "REQUEST w0", "REQUEST w3"),
        ("witness: 1 bytes follow", "REQUEST w0", "REQUEST w1 w5 q5 w1 x00"),
        ("with a gap between them", "w2 q3 q1 w0 x06", "w2 q2 q1 w0 x06"),
        ("with a gap between them", "w2 q3 q1 w0 x06", "w2 q1 q1 w0 x06"),
        ("a run is empty", "w2 q3 q1 w0 x06", "w2 q3 q0"),
        ("whole numbers from 0 to 3", "w2 q3 q1 w0 x06", "w2 q4 q1 w0 x06"),
        ("has not changed", "w2 q3 q1 w0 x06", "w2 q3 q1 w0 x05"),
        ("has not changed", "x09 w2 q3", "x09 w1 q3"),
        ("it is 5, but must be 4", "q3 q4 q2", "q3 q5 q2"),
        ("2/4 is not a ratio in lowest terms", "x08 q1 q2", "x08 q2 q4"),
        ("0/2 is not a ratio in lowest terms", "x08 q1 q2", "x08 q0 q2"),
        ("1/0 is not a ratio in lowest terms", "x08 q1 q2", "x08 q1 q0"),
        ("signal 1 has a ratio that is not in lowest terms", "q4 q3 q2 q3", "q8 q6 q2 q3"),
        ("another owner", "ID q9", f"x{c.OTHER} q9"),
        ("out of order", "q2 x01ff q6 q1 x02 q0", "q1 x02 q0 q2 x01ff q6"),
    ],
)
def test_the_reader_refuses_a_spatial_execution(fault, old, new):
    rejects("spatial execution", fault, old, new)


@pytest.mark.parametrize(("terminal", "words"), [(Halted(5, 77), "w1 w5 q4 w77"), (StoppedByLimit(), "w2")])
@pytest.mark.parametrize("retirement", [None, at(1)])
def test_an_unfinished_run_may_be_partial(terminal, words, retirement):
    partial = {"value_results": (None, None), "stream_outputs": (OPEN,), **only(c.ACTORS, retired=[2, 0])}
    run = replace(RUN, terminal=terminal, progress=Progress(at(0), retirement, at(2)), **partial)
    data = SPATIAL.encode(run)
    assert data.startswith(wire(f"REQUEST {words}  q2 w1 w1  q1 q0 q0 w1"))
    assert SPATIAL.decode(data) == run


@pytest.mark.parametrize(
    "changes",
    [
        only(c.ACTORS, window=EARLY, retired=[2, 0]),
        only(c.ACTORS, actors=[9], committed=[0], retired=[0]),
        occupied(18, 4),
        only(c.SIGNALS, residency=np.array([[[1, 2**62], [2**62 - 1, 2**62], [7, 2], [0, 1]]])),
        {"activity": ()},
    ],
)
def test_activity_at_the_edge_of_its_rules(changes):
    run = replace(RUN, **changes)
    assert SPATIAL.decode(SPATIAL.encode(run)) == run


def test_durations_leave_out_delta():
    assert (RUN.progress.cycles(EARLY), RUN.progress.cycles(LATE)) == (Fraction(5, 2), Fraction(9, 2))


def test_activity_needs_its_lineage():
    refused(execution_layout(replace(c.SPATIAL, fabric=None)), RUN, "names no mapped fabric")
    refused(execution_layout(replace(c.SPATIAL, catalogue_size=None)), RUN, "names no signals")


def test_a_case_must_hang_together():
    with pytest.raises(ArtifactError, match="belongs to another workload"):
        execution_layout(replace(c.SPATIAL, runtime_input=c.SYSTEM_INPUT))
    with pytest.raises(decima8.Unsupported, match="only Spatial and System"):
        execution_layout(Case(c.REQUEST, c.FUNCTION, c.STRUCTURED_WORKLOAD, c.STRUCTURED_INPUT))


def test_ticks_become_reduced_ratios_and_come_back():
    counts = SignalCounts(("a", "b"), np.array([[10, 30, 0, 0], [0, 0, 15, 25]]), np.zeros((2, 4, 4), int), 20)
    signals = ImplementationSignals.from_counts(counts)
    assert signals.residency.tolist() == [[[1, 2], [3, 2], [0, 1], [0, 1]], [[0, 1], [0, 1], [3, 4], [5, 4]]]
    back = signals.counts(counts.names)
    assert (back.residency.tolist(), back.ticks_per_cycle) == ([[2, 6, 0, 0], [0, 0, 3, 5]], 4)
    with pytest.raises(ArtifactError, match="63 bits"):
        replace(c.SIGNALS, residency=np.array([[[1, 2**62], [2**62 - 1, 2**62], [7, 2], [0, 1]]])).counts(("a", "b"))


@pytest.mark.parametrize(
    ("fault", "changes"),
    [
        ("a value was not published", {"external_value_outputs": (None,)}),
        ("stream_outputs: there are 0 entries", {"stream_outputs": ()}),
        ("out of order", {"progress": replace(HOSTED.progress, launch=Tick(50, 1))}),
        ("has no retirement", {"progress": replace(HOSTED.progress, retirement=None), "memory_ticks": None}),
        ("root 4 is not mapped", lifecycle(life(START, 1, 20, root=4))),
        ("occurrence 0 is zero", lifecycle(life(START, 0, 20))),
        ("was used before", lifecycle(life(START, 1, 20), life(COMPLETION, 1, 21), life(START, 1, 22, root=2))),
        ("not running", lifecycle(life(COMPLETION, 1, 20), life(START, 1, 21))),
        ("not running", lifecycle(life(START, 1, 20), life(COMPLETION, 1, 21, root=2))),
        ("not running", lifecycle(life(START, 1, 20), life(COMPLETION, 1, 21), life(COMPLETION, 1, 22))),
        ("must increase", lifecycle(life(START, 1, 20), life(COMPLETION, 1, 20))),
        ("outside the run", lifecycle(life(START, 1, 9))),
        ("outside the run", lifecycle(life(START, 1, 20), life(COMPLETION, 1, 50, delta=1))),
        ("cannot decrease", lifecycle(life(START, 1, 20, busy=2), life(COMPLETION, 1, 21, busy=1))),
        ("did not complete", lifecycle(life(START, 1, 20))),
        ("a sample is above", {"memory_ticks": 4}),
        ("busy for 41 ticks of 40", {"memory_ticks": 41}),
        ("needs a retired run", {"terminal": StoppedByLimit()}),
    ],
)
def test_the_writer_refuses_a_system_execution(fault, changes):
    refuses("system execution", fault, **changes)


def test_only_root_boundaries_are_lifecycle_events():
    rejects("system execution", "boundary: tag .* is unknown", "w0 w0 w0 w2 q1", "w0 w0 w0 w1 q1")


@pytest.mark.parametrize(
    "changes",
    [
        lifecycle(),
        lifecycle(life(START, 7, 10), life(START, 2, 11), life(COMPLETION, 7, 12), life(COMPLETION, 2, 50)),
        {"terminal": StoppedByLimit(), "memory_ticks": None, "value_results": (None,), **lifecycle(life(START, 1, 20))},
    ],
)
def test_legal_lifecycles(changes):
    run = replace(HOSTED, **changes)
    assert SYSTEM.decode(SYSTEM.encode(run)) == run


MODEL, WITNESS, ABSENT = Model(2, [5, 6]), WitnessRef(2, 0), {5: None, 6: None}
HALTED, STOPPED = replace(RUN, terminal=Halted(5, 0)), replace(RUN, terminal=StoppedByLimit())


def test_evidence_follows_the_terminal():
    assert WITNESS_REF.encode(WitnessRef(2, 1)) == wire("w2 q1")
    check_evidence(MODEL, c.REQUEST, Outcome.COMPLETED, [RUN], ABSENT)
    check_evidence(MODEL, c.REQUEST, Outcome.COMPLETED, [HALTED], {5: WITNESS, 6: None})
    check_evidence(MODEL, c.REQUEST, Outcome.CANCELLED_OR_TIMEOUT, [STOPPED], {})
    check_evidence(MODEL, c.REQUEST, Outcome.UNSUPPORTED, [], {})
    with pytest.raises(ArtifactError, match="cannot bind 1"):
        check_evidence(replace(MODEL, keeps_stopped=False), c.REQUEST, Outcome.CANCELLED_OR_TIMEOUT, [STOPPED], {})


@pytest.mark.parametrize(
    ("fault", "outcome", "executions", "findings"),
    [
        ("cannot bind 0", Outcome.COMPLETED, [], ABSENT),
        ("cannot bind 1", Outcome.UNSUPPORTED, [HALTED], {}),
        ("cannot bind 1", Outcome.EXECUTION_FAILED, [RUN], {}),
        ("StoppedByLimit is not COMPLETED", Outcome.COMPLETED, [STOPPED], ABSENT),
        ("another request", Outcome.COMPLETED, [replace(RUN, request=replace(c.REQUEST, identity=c.ID))], ABSENT),
        ("findings must be", Outcome.COMPLETED, [RUN], {5: None}),
        ("findings must be", Outcome.COMPLETED, [HALTED], {5: None, 6: WITNESS}),
        ("findings must be", Outcome.COMPLETED, [HALTED], {5: WitnessRef(2, 1), 6: None}),
        ("findings must be", Outcome.COMPLETED, [HALTED], {5: WitnessRef(1, 0), 6: None}),
    ],
)
def test_evidence_that_does_not(fault, outcome, executions, findings):
    with pytest.raises(ArtifactError, match=fault):
        check_evidence(MODEL, c.REQUEST, outcome, executions, findings)
