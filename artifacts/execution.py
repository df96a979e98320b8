"""loom.simulation_execution 3.1: how a requested run ended, and what was observed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from decima8.artifacts.activity import Activity, summaries
from decima8.artifacts.composites import Array, Record, Union, optional
from decima8.artifacts.context import Direction, FabricInventory, Launch, Owner, Plane, Program
from decima8.artifacts.memory import Binding, Diff, Form, FullState, check_aliases, observation
from decima8.artifacts.progress import PROGRESS, Progress, SystemProgress, system_progress, unfinished
from decima8.artifacts.references import MEMORY_TARGET, ROOT_REF, RootRef, Schema, identify
from decima8.artifacts.runtime_input import RuntimeInput, SpatialInput, SystemInput
from decima8.artifacts.values import Stream, Values, ValueType, stream, token
from decima8.artifacts.wire import NOTHING, U32, U64, Layout, framed, require
from decima8.artifacts.workload import WORKLOAD, SpatialWorkload, SystemWorkload, Workload, workload_layout
from decima8.contract.errors import Unsupported

EXECUTION = Schema("loom.simulation_execution", 3, 1)


@dataclass(frozen=True)
class Retired:
    """The workload finished."""


@dataclass(frozen=True)
class Halted:
    """The workload cannot finish, and the witness proves it."""

    finding: int
    witness: Any


@dataclass(frozen=True)
class StoppedByLimit:
    """A limit ended the observation."""


Terminal = Retired | Halted | StoppedByLimit


@dataclass(frozen=True)
class SpatialExecution:
    """Observations follow the order of the workload's selections. A value that was not published is None."""

    request: RootRef
    terminal: Terminal
    value_results: tuple[Values | None, ...]
    stream_outputs: tuple[Stream, ...]
    memories: tuple[FullState | Diff, ...]
    progress: Progress
    activity: tuple[Activity, ...] = ()


@dataclass(frozen=True)
class SystemExecution:
    request: RootRef
    terminal: Terminal
    value_results: tuple[Values | None, ...]
    external_value_outputs: tuple[Values | None, ...]
    stream_outputs: tuple[Stream, ...]
    memories: tuple[FullState | Diff, ...]
    progress: SystemProgress
    #: The ticks for which shared memory was busy between entry and exit, if that was observed.
    memory_ticks: int | None = None


Execution = SpatialExecution | SystemExecution


@dataclass(frozen=True)
class Case:
    """A request, and all that it leads to. An execution names nothing else, so it cannot be read without this."""

    request: RootRef
    owner: Owner
    workload: Workload
    runtime_input: RuntimeInput
    #: The layout of the witness of each finding that can halt a run.
    findings: Mapping[int, Layout[Any]] = field(default_factory=dict)
    fabric: FabricInventory | None = None
    #: The number of signals in the implementation's catalogue.
    catalogue_size: int | None = None


def _terminal(findings: Mapping[int, Layout[Any]]) -> Layout[Terminal]:
    finding = U32.where(lambda kind: require(kind in findings, f"finding {kind} has no witness layout"))
    halted = Record(Halted, finding, lambda it: framed(findings[it["finding"]]))
    return Union({Retired: Record(Retired), Halted: halted, StoppedByLimit: Record(StoppedByLimit)})


def _results(case: Case, kinds: Mapping[Any, ValueType] | Sequence[ValueType], chosen: Iterable[Any]) -> Layout[Any]:
    objects = len(case.runtime_input.objects)
    return Array([Union({Values: token(kinds[key], objects), type(None): NOTHING}) for key in sorted(chosen)])


def _streams(case: Case, kinds: Mapping[Any, ValueType] | Sequence[ValueType], chosen: Iterable[Any]) -> Layout[Any]:
    return Array([stream(kinds[key], len(case.runtime_input.objects)) for key in sorted(chosen)])


def _memories(case: Case, chosen: Sequence[tuple[Binding | None, Form]]) -> Layout[Any]:
    def check(states: tuple[FullState | Diff, ...]) -> None:
        check_aliases(objects, [(at, state) for (at, _), state in zip(chosen, states, strict=True) if at])

    objects = case.runtime_input.objects
    layouts: list[Layout[Any]] = [
        observation(form, objects[at.object].cells[at.offset :] if at else None) for at, form in chosen
    ]
    return Array(layouts).where(check)


def _check_retired(execution: Execution) -> None:
    if execution.terminal == Retired():
        values = (*execution.value_results, *getattr(execution, "external_value_outputs", ()))
        require(None not in values, "the run retired, but a value was not published")
        require(all(each.closed for each in execution.stream_outputs), "the run retired, but a stream is open")
        require(execution.progress.retirement, "the run retired, but its progress has no retirement")


def _check_system(execution: SystemExecution) -> None:
    progress, retired, busy = execution.progress, execution.terminal == Retired(), execution.memory_ticks
    require(not unfinished(progress) or not retired, "the run retired, but a root that started did not complete")
    if busy is not None:
        window = progress.retirement.tick - progress.launch.tick if retired and progress.retirement else 0
        require(window, "memory activity needs a retired run of at least one tick")
        require(busy <= window, f"memory was busy for {busy} ticks of {window}")
        require(all(it.memory_ticks <= busy for it in progress.lifecycle), "a sample is above the run's memory ticks")


def _spatial(case: Case, launch: Launch, workload: SpatialWorkload, given: SpatialInput) -> Layout[Any]:
    def activity(earlier: Mapping[str, Any]) -> Layout[Any]:
        retired = earlier["terminal"] == Retired()
        return summaries(launch, case.fabric, case.catalogue_size, earlier["progress"], retired=retired)

    roots = [(launch.memories[it], workload.memories[it]) for it in sorted(workload.memories, key=MEMORY_TARGET.key)]
    return Record(
        SpatialExecution,
        ROOT_REF.exactly(case.request),
        _terminal(case.findings),
        _results(case, launch.value_results, workload.value_results),
        _streams(case, launch.stream_outputs, workload.stream_outputs),
        _memories(case, [(given.bindings[root] if root else None, form) for root, form in roots]),
        PROGRESS,
        activity,
    )


def _system(case: Case, program: Program, workload: SystemWorkload, given: SystemInput) -> Layout[Any]:
    return Record(
        SystemExecution,
        ROOT_REF.exactly(case.request),
        _terminal(case.findings),
        _results(case, program.results, workload.value_results),
        _results(case, program.ports(Plane.VALUE, Direction.OUTPUT), workload.external_value_outputs),
        _streams(case, program.ports(Plane.STREAM, Direction.OUTPUT), workload.stream_outputs),
        _memories(case, [(given.bindings[it], workload.memories[it]) for it in sorted(workload.memories)]),
        system_progress(program.roots),
        optional(U64),
    ).where(_check_system)


def execution_layout(case: Case) -> Layout[Execution]:
    """The case's runtime input must be one that `input_layout` has written or read."""
    identity = identify(WORKLOAD, workload_layout(case.owner).encode(case.workload)).identity
    require(case.runtime_input.workload == identity, "the runtime input belongs to another workload")
    match case.owner, case.workload, case.runtime_input:
        case Launch() as launch, SpatialWorkload() as workload, SpatialInput() as given:
            return _spatial(case, launch, workload, given).where(_check_retired)
        case Program() as program, SystemWorkload() as system, SystemInput() as supplied:
            return _system(case, program, system, supplied).where(_check_retired)
    raise Unsupported("only Spatial and System workloads have executions")
