"""How an evaluation's evidence must agree with an execution. The evidence's own wire is not ours to read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from decima8.artifacts.composites import Record
from decima8.artifacts.execution import Execution, Halted, StoppedByLimit
from decima8.artifacts.references import RootRef
from decima8.artifacts.wire import U32, U64, require


class Outcome(Enum):
    COMPLETED = auto()
    CANCELLED_OR_TIMEOUT = auto()
    UNSUPPORTED = auto()
    EXECUTION_FAILED = auto()


@dataclass(frozen=True)
class WitnessRef:
    """loom.terminal_witness_ref 1.0: where the evidence binds the execution that holds a witness."""

    slot: int
    ordinal: int


WITNESS_REF = Record(WitnessRef, U32, U64)


@dataclass(frozen=True)
class Model:
    """What a simulator's descriptor declares."""

    execution_slot: int
    terminal_findings: Collection[int]
    keeps_stopped: bool = True


def check_evidence(
    model: Model,
    request: RootRef,
    outcome: Outcome,
    executions: Sequence[Execution],
    findings: Mapping[int, WitnessRef | None],
) -> None:
    """`executions` are bound to the model's slot. A terminal finding is present with a witness, or absent as None."""
    stopped = outcome is Outcome.CANCELLED_OR_TIMEOUT
    counts = [1] if outcome is Outcome.COMPLETED else [0, 1] if stopped and model.keeps_stopped else [0]
    require(len(executions) in counts, f"the outcome {outcome.name} cannot bind {len(executions)} executions")
    due: dict[int, WitnessRef | None] = dict.fromkeys(model.terminal_findings if outcome is Outcome.COMPLETED else ())
    for execution in executions:
        terminal = execution.terminal
        require(execution.request == request, "the execution answers another request")
        require((terminal == StoppedByLimit()) == stopped, f"{type(terminal).__name__} is not {outcome.name}")
        if isinstance(terminal, Halted):
            require(terminal.finding in due, f"the model has no terminal finding {terminal.finding}")
            due[terminal.finding] = WitnessRef(model.execution_slot, 0)
    require(findings == due, f"the terminal findings must be {due}, not {dict(findings)}")
