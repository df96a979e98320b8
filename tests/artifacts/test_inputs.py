"""The rules of workloads and runtime inputs."""

from dataclasses import replace

import numpy as np
import pytest

import decima8
from decima8.artifacts.context import Launch
from decima8.artifacts.execution import Case, Retired, SpatialExecution, execution_layout
from decima8.artifacts.memory import POISON, Binding, Diff, Form, MemoryObject, StoredPointer
from decima8.artifacts.progress import Progress
from decima8.artifacts.references import Entity, Exposure, LaunchRef, View
from decima8.artifacts.runtime_input import SpatialInput, canonical, input_layout
from decima8.artifacts.values import Pointee, Stream, Values, ValueType
from decima8.artifacts.wire import ArtifactError
from decima8.artifacts.workload import Runtime, RuntimeMemory, SpatialWorkload, workload_layout
from tests.artifacts import cases as c
from tests.artifacts.cases import I8, I12, A, B, C, cells, refused, refuses, rejects

BOUND, OBJECTS = c.SPATIAL_INPUT.bindings, c.SPATIAL_INPUT.objects
ARGUMENTS = c.STRUCTURED_WORKLOAD.arguments


def pointers(*stored, data=(0, 0xFF, 0x1F)):
    memory = MemoryObject(cells(*data), tuple(StoredPointer(*it[:2], Pointee(*it[2:])) for it in stored))
    return {"objects": (memory, c.STRUCTURED_INPUT.objects[1])}


FAULTS = {
    "spatial workload": [
        ("launch: it is", {"launch": LaunchRef(Entity(c.OTHER, 1), Entity(c.ID, 2))}),
        ("coordinates: there are 1 entries, but there must be 2", {"coordinates": (0,)}),
        ("4 is not below the bound of 4", {"coordinates": (4, 0)}),
        ("value_inputs: 1 is missing", {"value_inputs": {0: Runtime()}}),
        ("2 does not belong", {"value_inputs": dict.fromkeys(range(3), Runtime())}),
        ("2 tokens are not one", {"value_inputs": {0: Values.of(I12, 1, 2), 1: Runtime()}}),
        (r"bits has shape \(1, 1\)", {"value_inputs": {0: Values.of(I8, 1), 1: Runtime()}}),
        ("value_results: 2 does not belong", {"value_results": frozenset([2])}),
        ("stream_outputs: 1 does not belong", {"stream_outputs": frozenset([1])}),
        ("does not belong", {"memories": {View(B, 0): Form.DIFF}}),
        ("does not belong", {"memories": {Entity(c.OTHER, 3): Form.DIFF}}),
        ("a diff needs a baseline", {"memories": {c.FRESH: Form.DIFF}}),
        ("a diff needs a baseline", {"memories": {Exposure(0): Form.DIFF}}),
    ],
    "spatial input": [
        ("workload: it is", {"workload": c.OTHER}),
        ("values: 1 is missing", {"values": {}}),
        ("values: 0 does not belong", {"values": {0: Values.of(I12, 1), 1: Values.of(I8, 1)}}),
        ("0 tokens are not one", {"values": {1: Values.of(I8)}}),
        ("streams: 0 is missing", {"streams": {}}),
        ("1 tokens of 2 lanes are not 1", {"streams": {0: Stream(Values.of(I8, 1))}}),
        ("is missing", {"bindings": {A: Binding(0), C: Binding(1)}}),
        ("does not belong", {"bindings": {**BOUND, c.FRESH: Binding(0)}}),
        ("object 2, which does not exist", {"bindings": {**BOUND, B: Binding(2)}}),
        ("past its object's end", {"bindings": {**BOUND, B: Binding(0, 5)}}),
        ("not bound to anything", {"bindings": {**BOUND, C: Binding(0)}}),
        ("not in the order of their bindings", {"bindings": {A: Binding(1), B: Binding(0), C: Binding(0)}}),
        ("cannot be empty", {"objects": (OBJECTS[0], MemoryObject.of(b""))}),
        ("neither a byte, POISON nor UNDEF", {"objects": (OBJECTS[0], MemoryObject(cells(POISON + 1)))}),
    ],
    "system workload": [
        ("entry: it is", {"entry": replace(c.PROGRAM.ref, owner=c.OTHER)}),
        ("is missing", {"external_values": {}}),
        ("does not belong", {"external_values": {c.GAIN: Runtime(), c.STATUS: Runtime()}}),
        ("does not belong", {"external_value_outputs": frozenset([c.GAIN])}),
        ("does not belong", {"stream_outputs": frozenset([c.STATUS])}),
        ("does not belong", {"memories": {c.PIPE: Form.DIFF}}),
        ("'argv' does not fit", {"arguments": {"argv": Runtime()}}),
    ],
    "system input": [
        ("values: 0 does not belong", {"values": {0: Values.of(I8, 1)}}),
        ("bits has shape", {"external_values": {c.GAIN: Values.of(I8, 1)}}),
        ("streams: .* is missing", {"streams": {}}),
        ("ordinal=3. is missing", {"bindings": {c.SCRATCH: Binding(0)}}),
        ("ordinal=4. is missing", {"bindings": {c.HEAP: Binding(0)}}),
    ],
    "structured workload": [
        ("a pointer argument must be RuntimeMemory", {"arguments": {**ARGUMENTS, 1: Runtime()}}),
        ("only a pointer can be RuntimeMemory", {"arguments": {**ARGUMENTS, 0: RuntimeMemory()}}),
        ("memories: 2 does not belong", {"memories": {2: Form.DIFF}}),
        ("does not belong", {"memories": {c.FUNCTION.ref: Form.FULL_STATE}}),
    ],
    "structured input": [
        ("bindings: 3 is missing", {"bindings": {1: Binding(0)}}),
        ("overlaps another", pointers((1, 0, 1, -1), (1, 0, 1, -1))),
        ("runs past the end", pointers((2, 0, 1, -1))),
        ("not defined", pointers((1, 0, 1, -1), data=(0, POISON, 0x1F))),
        ("address space 1 is unknown", pointers((1, 1, 1, -1))),
        ("0x1fff is not the address", pointers((1, 0, 1, 0))),
        ("names memory object 2", pointers((1, 0, 2, -1), data=(0, 0xFF, 0x2F))),
        ("2048 does not fit in 12 signed bits", pointers((1, 0, 1, 2048))),
    ],
}


@pytest.mark.parametrize(("name", "fault", "changes"), [(name, *it) for name, rows in FAULTS.items() for it in rows])
def test_the_writer_refuses(name, fault, changes):
    refuses(name, fault, **changes)


@pytest.mark.parametrize(
    ("name", "fault", "old", "new"),
    [
        ("spatial workload", "0 is repeated or out of order", "q2 q0 q1 q1 q0", "q2 q1 q0 q1 q0"),
        ("spatial workload", "0 is repeated or out of order", "q2 q0 q1 q1 q0", "q2 q0 q0 q1 q0"),
        ("spatial workload", "expected SpatialWorkload, not SystemWorkload", "w0 ID q1", "w1 ID q1"),
        ("spatial workload", "tag 0x00000003 is unknown", "w0 ID q1", "w3 ID q1"),
        ("spatial input", "the size is 6, but 5 bytes", "q5 q5", "q6 q5"),
        ("spatial input", "tag 0x00000002 is unknown", "x00 w1 q2", "x00 w2 q2"),
        ("structured input", "a bit is set above 12 signed bits", "x0fff", "xffff"),
    ],
)
def test_the_reader_refuses(name, fault, old, new):
    rejects(name, fault, old, new)


def test_owners_that_cannot_have_a_workload():
    with pytest.raises(decima8.Unsupported, match="dynamic work"):
        workload_layout(replace(c.LAUNCH, dynamic_work=True))
    with pytest.raises(decima8.Unsupported, match="scalar, a vector or a pointer"):
        workload_layout(replace(c.FUNCTION, arguments=[None]))
    with pytest.raises(ArtifactError, match="two owners"):
        workload_layout(Launch(LaunchRef(Entity(c.ID, 1), Entity(c.OTHER, 2))))
    refused(workload_layout(replace(c.FUNCTION, result=None)), c.STRUCTURED_WORKLOAD, "returns no value")


def test_an_unobserved_output_memory_is_not_bound():
    workload = replace(c.SYSTEM_WORKLOAD, memories={})
    layout, given = input_layout(c.PROGRAM, workload), replace(c.SYSTEM_INPUT, workload=c.identity(c.PROGRAM, workload))
    refused(layout, given, "ordinal=4. does not belong")


def test_a_draft_is_renumbered_with_its_pointers():
    first, second = c.STRUCTURED_INPUT.objects
    first = replace(first, pointers=(StoredPointer(1, 0, Pointee(0, -1)),))
    draft = replace(c.STRUCTURED_INPUT, objects=(second, first), bindings={3: Binding(0), 1: Binding(1)})
    assert canonical(draft) == c.STRUCTURED_INPUT


def test_pointer_values_follow_their_objects():
    launch = Launch(c.LAUNCH.ref, value_inputs=[c.POINTER], memories={A: A, B: B})
    workload = SpatialWorkload(launch.ref, value_inputs={0: Runtime()})
    pointer = Values.of(c.POINTER, 0x1000, pointees=[Pointee(1, 0)])
    given = canonical(
        SpatialInput(c.identity(launch, workload), {0: pointer}, {}, OBJECTS, {A: Binding(1), B: Binding(0)})
    )
    layout = input_layout(launch, workload)
    assert layout.decode(layout.encode(given)).values[0].pointees == (Pointee(0, 0),)
    refused(workload_layout(launch), workload, "but there are 0", value_inputs=given.values)


def test_vecadd():
    index, (a, b) = ValueType(64), np.arange(2048, dtype="<f4").reshape(2, -1)
    launch = Launch(c.LAUNCH.ref, value_inputs=[index], memories={A: A, B: B, C: C})
    workload = SpatialWorkload(launch.ref, value_inputs={0: Values.of(index, 1024)}, memories={C: Form.DIFF})
    objects = tuple(MemoryObject.of(each.tobytes()) for each in (0 * a, b, a))
    bindings = {C: Binding(0), B: Binding(1), A: Binding(2)}
    given = canonical(SpatialInput(c.identity(launch, workload), objects=objects, bindings=bindings))
    layout = input_layout(launch, workload)
    given = layout.decode(layout.encode(given))
    assert [each.data() for each in given.objects] == [a.tobytes(), b.tobytes(), bytes(4096)]

    before, after = given.objects[2].cells, MemoryObject.of((a + b).tobytes()).cells
    progress = Progress(c.at(0), c.at(1024), c.at(1024))
    execution = SpatialExecution(c.REQUEST, Retired(), (), (), (Diff.between(before, after),), progress)
    layout = execution_layout(Case(c.REQUEST, launch, workload, given))
    data = layout.encode(execution)
    # A run for each sum, from 1024.0 and 1026.0 on. The seven from 2050.0 to 2062.0 are split by a zero byte.
    assert c.wire("q4096 q1031  q2 q2 w0 x80 w0 x44  q5 q3 w0 x40 w0 x80 w0 x44") in data
    assert MemoryObject(layout.decode(data).memories[0].apply(before)).data() == (a + b).tobytes()
