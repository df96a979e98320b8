"""Stored runs of the fabric, read back with every reference followed and every rule checked."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.activity import ActorTransitions, Coverage, ImplementationSignals
from decima8.artifacts.context import Launch
from decima8.artifacts.execution import EXECUTION, Case, Retired, SpatialExecution, execution_layout
from decima8.artifacts.owners import Graph, Implementation, Request
from decima8.artifacts.progress import Window
from decima8.artifacts.references import IDENTITY, ROOT_REF, RootRef, Schema
from decima8.artifacts.runtime_input import RUNTIME_INPUT, SpatialInput, input_layout
from decima8.artifacts.signals import SignalCounts
from decima8.artifacts.store import Store
from decima8.artifacts.tokens import levels_of
from decima8.artifacts.wire import U32, ArtifactError, Reader, require, within
from decima8.artifacts.workload import WORKLOAD, SpatialWorkload, workload_layout
from decima8.contract.bake import Bake
from decima8.contract.blob import decode_bake
from decima8.contract.errors import BakeError
from decima8.contract.resets import ResetPolicy


@dataclass(frozen=True, eq=False)
class Plan:
    """A request, with all that it names. Construction checks that they belong together."""

    identity: str
    request: Request
    graph: Graph
    runtime_input: SpatialInput
    implementation: Implementation | None

    def __post_init__(self) -> None:
        bake, core, chords = self.bake, self.request.simulator.core, self.runtime_input.streams[0]
        require(self.runtime_input.workload == self.request.workload, "the runtime input belongs to another workload")
        require((bake.width, bake.height) == (self.graph.width, self.graph.height), "the bake has another grid")
        require(chords.closed and not chords.values.states.any(), "the chords must be defined, and their stream closed")
        require(not core or (bake.width <= core.width and bake.height <= core.height), "the bake does not fit the core")
        require(not self.implementation or self.implementation.core == core, "the implementation is of another core")

    @cached_property
    def blob(self) -> bytes:
        (binding,) = self.runtime_input.bindings.values()
        return self.runtime_input.objects[binding.object].data()[binding.offset :]

    @cached_property
    def bake(self) -> Bake:
        try:
            return decode_bake(self.blob)
        except BakeError as error:
            raise ArtifactError(f"the bake is refused: {error}") from None

    @property
    def frames(self) -> int:
        return self.runtime_input.streams[0].values.tokens

    @property
    def case(self) -> Case:
        owner, size = self.request.graph, len(self.implementation.catalogue) if self.implementation else None
        parts = self.graph.launch(owner), self.graph.workload(owner), self.runtime_input
        return Case(RootRef(Request.SCHEMA, self.identity), *parts, catalogue_size=size)


@dataclass(frozen=True, eq=False)
class Run:
    """An execution, with its request's `plan`. Construction checks that one follows from the other."""

    store: Store
    identity: str
    plan: Plan
    execution: SpatialExecution

    def __post_init__(self) -> None:
        limit, frames, results = self.request.cycle_limit, self.plan.frames, self.execution.stream_outputs[0]
        require(not results.values.states.any(), "a result is not defined")
        if self.stopped:
            require(limit and self.cycles >= limit, "the run stopped, but not at a cycle limit")
            require(self.flashes < frames and not results.closed, "the run stopped, but it had finished")
        else:
            require(self.flashes == frames, f"the run retired with {self.flashes} results for {frames} chords")
        if not self.request.simulator.core:
            require(self.cycles == self.flashes, f"{self.flashes} flashes cannot take {self.cycles} abstract cycles")
            require(self.flashes <= (limit or frames), "a flash started after the cycle limit")
        if actors := self._complete(ActorTransitions):
            counts = actors.committed
            require(counts[-1] == counts.max() == self.flashes, "the readout fires once a flash, and no tile more")
        if (signals := self._complete(ImplementationSignals)) and self.request.simulator.states == 2:
            unknown = signals.residency[:, 2:, 0], signals.transitions[:, 2:], signals.transitions[:, :, 2:]
            require(not any(map(np.any, unknown)), "a two-state simulator cannot report X or Z")

    def _complete[P: (ActorTransitions, ImplementationSignals)](self, kind: type[P]) -> P | None:
        whole = Window.LAUNCH_TO_TERMINAL, Coverage.COMPLETE
        payloads = (it.payload for it in self.execution.activity if (it.window, it.coverage) == whole)
        return next((payload for payload in payloads if isinstance(payload, kind)), None)

    @property
    def request(self) -> Request:
        return self.plan.request

    @property
    def implementation(self) -> Implementation | None:
        return self.plan.implementation

    @property
    def bake(self) -> Bake:
        return self.plan.bake

    @property
    def policy(self) -> ResetPolicy:
        return self.request.resets.policy

    @property
    def stopped(self) -> bool:
        return self.execution.terminal != Retired()

    @property
    def flashes(self) -> int:
        """The number that were played."""
        return self.execution.stream_outputs[0].values.tokens

    @property
    def cycles(self) -> Fraction:
        return self.execution.progress.cycles(Window.LAUNCH_TO_TERMINAL)

    @property
    def chords(self) -> NDArray[np.uint8]:
        """The whole tape, (n, 8). The first `flashes` were played."""
        return levels_of(self.plan.runtime_input.streams[0].values.words())

    @property
    def readout(self) -> NDArray[np.uint8]:
        return levels_of(self.execution.stream_outputs[0].values.words())

    @property
    def flags32(self) -> NDArray[np.uint32]:
        return (self.execution.stream_outputs[0].values.words() >> 32).astype(np.uint32)

    @property
    def firings(self) -> NDArray[np.int64]:
        """How often each tile fired, by id."""
        if not (actors := self._complete(ActorTransitions)):
            raise ArtifactError(f"execution {self.identity} does not count every tile's firings")
        return actors.committed[:-1].astype(np.int64)

    def gate_level(self) -> tuple[Implementation, SignalCounts]:
        """The netlist that ran, and what its signals did. Any other run is refused."""
        signals, engine = self._complete(ImplementationSignals), self.request.simulator.engine
        if not (signals and self.implementation):
            raise ArtifactError(f"execution {self.identity} has no signal activity: its engine was {engine}")
        return self.implementation, signals.counts(self.implementation.catalogue)

    def netlist_json(self) -> bytes:
        if not self.implementation:
            raise ArtifactError(f"execution {self.identity} did not run a netlist")
        return self.store.get_blob(self.implementation.yosys_json)


def _load[T](store: Store, identity: str, schema: Schema, parse: Callable[[memoryview], T]) -> T:
    payload = store.get(identity, schema)
    with within(f"{schema.name} {identity}"):
        return parse(payload)


def _first_identity(payload: memoryview) -> str:
    """A workload begins with its owner's identity, and an input with its workload's."""
    reader = Reader(payload)
    require(U32.read(reader) == 0, "it is not Spatial, so it is not of a decima8.graph")
    return IDENTITY.read(reader)


def load_graph(store: Store, identity: str) -> Graph:
    return _load(store, identity, Graph.SCHEMA, Graph.decode)


def load_implementation(store: Store, identity: str) -> Implementation:
    def parse(payload: memoryview) -> Implementation:
        implementation = Implementation.decode(payload)
        for blob in (implementation.verilog, implementation.yosys_json):
            store.get_blob(blob)
        return implementation

    return _load(store, identity, Implementation.SCHEMA, parse)


def load_workload(store: Store, identity: str) -> tuple[Launch, SpatialWorkload]:
    def parse(payload: memoryview) -> Any:
        owner = _first_identity(payload)
        launch = load_graph(store, owner).launch(owner)
        return launch, workload_layout(launch).decode(payload)

    return _load(store, identity, WORKLOAD, parse)


def load_input(store: Store, identity: str) -> SpatialInput:
    def parse(payload: memoryview) -> Any:
        return input_layout(*load_workload(store, _first_identity(payload))).decode(payload)

    return _load(store, identity, RUNTIME_INPUT, parse)


def load_plan(store: Store, identity: str) -> Plan:
    def parse(payload: memoryview) -> Plan:
        request = Request.decode(payload)
        graph, (_, workload) = load_graph(store, request.graph), load_workload(store, request.workload)
        require(workload == graph.workload(request.graph), "the workload is not that of a run of the graph")
        implementation = load_implementation(store, request.implementation) if request.implementation else None
        return Plan(identity, request, graph, load_input(store, request.runtime_input), implementation)

    return _load(store, identity, Request.SCHEMA, parse)


def only_execution(store: Store) -> str:
    found = [each for each in store.identities() if store.header(each).schema == EXECUTION]
    require(found, f"{store.path} holds no execution")
    require(len(found) == 1, "\n  ".join([f"{store.path} holds {len(found)} executions; name one:", *found]))
    return found[0]


def load_run(store: Store, prefix: str | None = None) -> Run:
    """The execution whose identity begins with `prefix`, or with none the store's only one."""

    def parse(payload: memoryview) -> Run:
        plan = load_plan(store, ROOT_REF.read(Reader(payload)).identity)
        execution: Any = execution_layout(plan.case).decode(payload)
        return Run(store, identity, plan, execution)

    identity = only_execution(store) if prefix is None else store.resolve(prefix)
    return _load(store, identity, EXECUTION, parse)
