"""One example of each root, with its bytes worked out by hand from the specification."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from decima8.artifacts import activity as act
from decima8.artifacts import progress as pro
from decima8.artifacts import references as ref
from decima8.artifacts.context import Direction, FabricInventory, Function, Interface, Launch, Plane, Program
from decima8.artifacts.execution import Case, Retired, SpatialExecution, SystemExecution, execution_layout
from decima8.artifacts.memory import POISON, UNDEF, Binding, Diff, Form, FullState, MemoryObject, StoredPointer
from decima8.artifacts.runtime_input import SpatialInput, StructuredInput, SystemInput, input_layout
from decima8.artifacts.values import AddressSpace, Lane, Pointee, Stream, Values, ValueType
from decima8.artifacts.wire import U32, ArtifactError
from decima8.artifacts.workload import (
    WORKLOAD,
    Runtime,
    RuntimeMemory,
    SpatialWorkload,
    StructuredWorkload,
    SystemWorkload,
    workload_layout,
)


def wire(text, **names):
    """Bytes from words: `w1` is a u32, `q1` a u64, `x01ff` raw bytes, and anything else a name."""
    forms = {"w": lambda it: int(it).to_bytes(4), "q": lambda it: int(it).to_bytes(8), "x": bytes.fromhex}
    words = " ".join(line.partition("#")[0] for line in text.splitlines()).split()
    names |= {"ID": bytes.fromhex(ID), "REQUEST": b"\0\0\0\x12evaluation.request\0\0\0\1\0\0\0\0" + b"\xee" * 32}
    return b"".join(names[word] if word in names else forms[word[0]](word[1:]) for word in words)


def refused(layout, value, fault, **changes):
    with pytest.raises(ArtifactError, match=fault):
        layout.encode(replace(value, **changes))


def cells(*values):
    return np.array(values, np.uint16)


def at(cycle, delta=0):
    return pro.Coordinate(Fraction(cycle), delta)


def identity(owner, workload):
    return ref.identify(WORKLOAD, workload_layout(owner).encode(workload)).identity


ID, OTHER = "ab" * 32, "cd" * 32
REQUEST = ref.RootRef(ref.Schema("evaluation.request", 1, 0), "ee" * 32)
I8, I12, PAIR, NONE = ValueType(8), ValueType(12), ValueType(4, lanes=2), ValueType(1, lanes=0)
SPACE = AddressSpace(16, 12, address=lambda it: 0x1000 * (it.object + 1) + it.offset)
POINTER = ValueType(16, pointer=SPACE)

A, B, C, FRESH = (ref.Entity(ID, number) for number in (3, 4, 5, 6))
LAUNCH = Launch(
    ref.LaunchRef(ref.Entity(ID, 1), ref.Entity(ID, 2)),
    bounds=[4, None],
    value_inputs=[I12, I8],
    stream_inputs=[PAIR],
    value_results=[I8, NONE],
    stream_outputs=[I12],
    memories={A: A, B: B, C: C, ref.View(A, 0): A, FRESH: None, ref.Exposure(0): None},
    actors=[7, 9],
)
SPATIAL_WORKLOAD = SpatialWorkload(
    LAUNCH.ref,
    (3, 99),
    {1: Runtime(), 0: Values.of(I12, 0xABC)},
    frozenset([0, 1]),
    frozenset([0]),
    {ref.Exposure(0): Form.FULL_STATE, ref.View(A, 0): Form.FULL_STATE, B: Form.DIFF},
)
SPATIAL_WORKLOAD_BYTES = wire("""
    w0  ID q1 ID q2  q2 q3 q99
    q2  q0 w0 q1 q1 w0 x0abc  q1 w1                   # A fixed value, and a runtime one
    q2 q0 q1  q1 q0
    q3  w0 w0 ID q4 w1  w0 w1 ID q3 q0 w0  w1 q0 w0   # A root, a view and an exposure
""")
SPATIAL_INPUT = SpatialInput(
    identity(LAUNCH, SPATIAL_WORKLOAD),
    {1: Values.of(I8, Lane.POISON)},
    {0: Stream(Values.of(PAIR, [1, Lane.UNDEF], [15, 0]), closed=False)},
    (MemoryObject(cells(1, 2, POISON, 4, 5)), MemoryObject(cells(UNDEF))),
    {A: Binding(0), B: Binding(0, 1), C: Binding(1)},
)
SPATIAL_INPUT_BYTES = wire(
    """
    w0 WORKLOAD  q1 q1 q1 q1 w1
    q1 q0  q2 q4 w0 x01 w2 w0 x0f w0 x00  w1
    q2  q5 q5 w0 x01 w0 x02 w1 w0 x04 w0 x05 q0  q1 q1 w2 q0
    q3  ID q3 q0 q0  ID q4 q0 q1  ID q5 q1 q0
    """,
    WORKLOAD=bytes.fromhex(SPATIAL_INPUT.workload),
)
FABRIC = FabricInventory([b"\x02", b"\x01\xff"], {b"\x07": {0: 4, 3: 1}}, traversals=[b"t"])
SPATIAL = Case(REQUEST, LAUNCH, SPATIAL_WORKLOAD, SPATIAL_INPUT, {5: U32}, FABRIC, catalogue_size=2)
ACTORS = act.ActorTransitions(np.array([7, 9]), np.array([3, 0]), np.array([3, 0]))
RESOURCES = act.FabricResources(
    {b"\x02": 0, b"\x01\xff": 6}, {b"\x07": {3: act.Occupancy(Fraction(0), 0), 0: act.Occupancy(Fraction(7, 2), 2)}}
)
SIGNALS = act.ImplementationSignals(
    np.array([1]),
    np.array([[[1, 2], [4, 3], [2, 3], [2, 1]]]),
    np.array([[[0, 1, 0, 0], [0, 0, 0, 2], [1, 0, 0, 0], [0, 1, 0, 0]]]),
)
EARLY, LATE = pro.Window
SPATIAL_EXECUTION = SpatialExecution(
    REQUEST,
    Retired(),
    (Values.of(I8, 7), Values.of(NONE, [])),
    (Stream(Values.of(I12, 1, 2)),),
    (Diff(4, np.array([0, 1, 3]), cells(9, UNDEF, 6)), FullState(cells(1, 9, UNDEF, 4, 6)), FullState(cells(8))),
    pro.Progress(at("1/2"), at(3, 1), at(5, 2)),
    (
        act.Activity(EARLY, act.Coverage.COMPLETE, RESOURCES),
        act.Activity(LATE, act.Coverage.COMPLETE, ACTORS),
        act.Activity(LATE, act.Coverage.PARTIAL, SIGNALS),
    ),
)
SPATIAL_EXECUTION_BYTES = wire("""
    REQUEST w0
    q2  w0 q1 q1 w0 x07  w0 q1 q0
    q1  q2 q2 w0 x0001 w0 x0002 w0
    q3  q4 q2  q0 q2 w0 x09 w2  q3 q1 w0 x06          # Two runs
        q5 q5 w0 x01 w0 x09 w2 w0 x04 w0 x06  q1 q1 w0 x08
    q1 q2 q0  w1 q3 q1 q1  q5 q1 q2
    q3  w0 w0 w1  q2 q2 x01ff q6 q1 x02 q0            # Fabric keys sort without their lengths
                  q1 q1 x07 q2 w0 q7 q2 q2 w3 q0 q1 q0
        w1 w0 w0  q2 ID q7 q3 q3 ID q9 q0 q0
        w1 w1 w2  q1 q1  q1 q2 q4 q3 q2 q3 q2 q1  q0 q1 q0 q0 q0 q0 q0 q2 q1 q0 q0 q0 q0 q1 q0 q0
""")

GAIN, STATUS, PIPE, HEAP, SCRATCH = (ref.CatalogRef(ID, ordinal) for ordinal in range(5))
PROGRAM = Program(
    ref.CatalogRef(ID, 9),
    arguments=[I8],
    results=[I8],
    interfaces={
        GAIN: Interface(Plane.VALUE, Direction.INPUT, I12),
        STATUS: Interface(Plane.VALUE, Direction.OUTPUT, I8),
        PIPE: Interface(Plane.STREAM, Direction.INOUT, I8),
        HEAP: Interface(Plane.MEMORY, Direction.INPUT),
        SCRATCH: Interface(Plane.MEMORY, Direction.OUTPUT),
    },
    roots=[1, 2, 3],
)
SYSTEM_WORKLOAD = SystemWorkload(
    PROGRAM.ref,
    {0: Values.of(I8, 5)},
    {GAIN: Runtime()},
    *(frozenset([it]) for it in (0, STATUS, PIPE)),
    {SCRATCH: Form.DIFF},
)
SYSTEM_WORKLOAD_BYTES = wire("w1 ID q9  q1 q0 w0 q1 q1 w0 x05  q1 ID q0 w1  q1 q0  q1 ID q1  q1 ID q2  q1 ID q4 w1")
SYSTEM_INPUT = SystemInput(
    identity(PROGRAM, SYSTEM_WORKLOAD),
    external_values={GAIN: Values.of(I12, 256)},
    streams={PIPE: Stream(Values.of(I8))},
    objects=(MemoryObject.of(b"\1\2"),),
    bindings={HEAP: Binding(0), SCRATCH: Binding(0, 1)},
)
SYSTEM_INPUT_BYTES = wire(
    """w1 WORKLOAD  q0  q1 ID q0 q1 q1 w0 x0100  q1 ID q2 q0 q0 w0
    q1 q2 q2 w0 x01 w0 x02 q0  q2 ID q3 q0 q0 ID q4 q0 q1""",
    WORKLOAD=bytes.fromhex(SYSTEM_INPUT.workload),
)
SYSTEM = Case(REQUEST, PROGRAM, SYSTEM_WORKLOAD, SYSTEM_INPUT)
START, COMPLETION = pro.Boundary


def life(boundary, occurrence, tick, root=1, delta=0, busy=0):
    return pro.Lifecycle(pro.RootEvent(boundary, root), occurrence, pro.Tick(tick, delta), busy)


SYSTEM_EXECUTION = SystemExecution(
    REQUEST,
    Retired(),
    (Values.of(I8, 0),),
    (Values.of(I8, 1),),
    (Stream(Values.of(I8, 3)),),
    (Diff.between(cells(2), cells(2)),),
    pro.SystemProgress(
        pro.Tick(10), pro.Tick(50), pro.Tick(60), (life(START, 1, 20, busy=2), life(COMPLETION, 1, 20, delta=1, busy=5))
    ),
    memory_ticks=8,
)
SYSTEM_EXECUTION_BYTES = wire("""
    REQUEST w0  q1 w0 q1 q1 w0 x00  q1 w0 q1 q1 w0 x01  q1 q1 q1 w0 x03 w0  q1 q1 q0
    q10 q0  w1 q50 q0  q60 q0
    q2  q24 w0 w1 w0 w0 q1  q1 q20 q0 q2
        q24 w0 w0 w0 w2 q1  q1 q20 q1 q5
    w1 q8
""")

GLOBAL = ref.StructuredRef(ID, ref.StructureKind.OPERATION, 8)
FUNCTION = Function(
    ref.StructuredRef(ID, ref.StructureKind.OPERATION, 2), [I8, POINTER, I12, POINTER], I8, [GLOBAL], {0: SPACE}
)
STRUCTURED_WORKLOAD = StructuredWorkload(
    FUNCTION.ref,
    {0: Values.of(I8, 4), 1: RuntimeMemory(), 2: Runtime(), 3: RuntimeMemory()},
    True,
    {GLOBAL: Form.FULL_STATE, 3: Form.DIFF},
)
STRUCTURED_WORKLOAD_BYTES = wire("w2 ID w0 q2  q4 q0 w0 q1 q1 w0 x04 q1 w2 q2 w1 q3 w2  w1  q2 w0 q3 w1 w1 ID w0 q8 w0")
STRUCTURED_INPUT = StructuredInput(
    identity(FUNCTION, STRUCTURED_WORKLOAD),
    {2: Values.of(I12, 1)},
    (MemoryObject(cells(0, 0xFF, 0x1F), (StoredPointer(1, 0, Pointee(1, -1)),)), MemoryObject.of(b"\7")),
    {1: Binding(0), 3: Binding(1)},
)
STRUCTURED_INPUT_BYTES = wire(
    """w2 WORKLOAD  q1 q2 q1 q1 w0 x0001
    q2  q3 q3 w0 x00 w0 xff w0 x1f  q1 q1 w0 q1 x0fff  q1 q1 w0 x07 q0
    q2 q1 q0 q0 q3 q1 q0""",
    WORKLOAD=bytes.fromhex(STRUCTURED_INPUT.workload),
)

#: A layout, a value and its bytes.
EXAMPLES = {
    "spatial workload": (workload_layout(LAUNCH), SPATIAL_WORKLOAD, SPATIAL_WORKLOAD_BYTES),
    "spatial input": (input_layout(LAUNCH, SPATIAL_WORKLOAD), SPATIAL_INPUT, SPATIAL_INPUT_BYTES),
    "spatial execution": (execution_layout(SPATIAL), SPATIAL_EXECUTION, SPATIAL_EXECUTION_BYTES),
    "system workload": (workload_layout(PROGRAM), SYSTEM_WORKLOAD, SYSTEM_WORKLOAD_BYTES),
    "system input": (input_layout(PROGRAM, SYSTEM_WORKLOAD), SYSTEM_INPUT, SYSTEM_INPUT_BYTES),
    "system execution": (execution_layout(SYSTEM), SYSTEM_EXECUTION, SYSTEM_EXECUTION_BYTES),
    "structured workload": (workload_layout(FUNCTION), STRUCTURED_WORKLOAD, STRUCTURED_WORKLOAD_BYTES),
    "structured input": (input_layout(FUNCTION, STRUCTURED_WORKLOAD), STRUCTURED_INPUT, STRUCTURED_INPUT_BYTES),
}


def refuses(name, fault, **changes):
    """The example cannot be written with these changes."""
    refused(*EXAMPLES[name][:2], fault, **changes)


def rejects(name, fault, old, new):
    """The example cannot be read with these words in place of those."""
    layout, _, data = EXAMPLES[name]
    assert data.count(wire(old)) == 1
    with pytest.raises(ArtifactError, match=fault):
        layout.decode(data.replace(wire(old), wire(new)))
