"""Publishing a run: its request before the first flash, and its execution after the last."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decima8.artifacts.activity import Activity, ActorTransitions, Coverage, ImplementationSignals, Payload
from decima8.artifacts.execution import EXECUTION, Retired, SpatialExecution, StoppedByLimit, execution_layout
from decima8.artifacts.memory import Binding, MemoryObject
from decima8.artifacts.owners import Graph, Implementation, Request, Resets, Simulator
from decima8.artifacts.progress import Coordinate, Progress, Window
from decima8.artifacts.references import Entity, identify
from decima8.artifacts.runs import Plan, Run
from decima8.artifacts.runtime_input import RUNTIME_INPUT, SpatialInput, input_layout
from decima8.artifacts.signals import SignalCounts
from decima8.artifacts.store import Store
from decima8.artifacts.tokens import chord_words, durations, result_words
from decima8.artifacts.values import Stream, Values
from decima8.artifacts.wire import require
from decima8.artifacts.workload import WORKLOAD, workload_layout
from decima8.contract.blob import decode_bake
from decima8.contract.fabric import as_levels
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import Trace
from decima8.contract.tape import Tape

#: At 12 bytes a result, this leaves a quarter of an execution's size limit for its activity.
MAX_FRAMES = 1 << 26
_FRAMES_AT_ONCE = 1 << 18


def require_frames(frames: int) -> None:
    require(frames <= MAX_FRAMES, f"a stored run has at most {MAX_FRAMES} frames, not {frames}")


def _tape_words(tape: Tape | ArrayLike) -> NDArray[np.uint32]:
    source = tape if isinstance(tape, Tape) else as_levels(tape)
    require_frames(len(source))
    if isinstance(source, Tape):
        return np.concatenate([chord_words(chunk) for chunk in source.chunks(_FRAMES_AT_ONCE)])
    return chord_words(source)


class Recording:
    """Making one publishes the request and all that it names. `add` each trace in order, and then `finish`."""

    def __init__(
        self,
        store: Store,
        blob: bytes,
        tape: Tape | ArrayLike,
        policy: ResetPolicy,
        simulator: Simulator,
        *,
        cycle_limit: int | None = None,
        implementation: Implementation | None = None,
    ) -> None:
        bake, self._chords = decode_bake(blob), _tape_words(tape)
        graph = Graph(width=bake.width, height=bake.height)
        owner = graph.publish(store).identity
        launch, workload = graph.launch(owner), graph.workload(owner)
        given = SpatialInput(
            store.put(WORKLOAD, workload_layout(launch).encode(workload)).identity,
            streams={0: Stream(Values.from_words(self._chords))},
            objects=(MemoryObject.of(blob),),
            bindings={Entity(owner, graph.bake_memory): Binding(0)},
        )
        for name in (implementation.verilog, implementation.yosys_json) if implementation else ():
            store.get_blob(name)
        request = Request(
            graph=owner,
            workload=given.workload,
            runtime_input=store.put(RUNTIME_INPUT, input_layout(launch, workload).encode(given)).identity,
            implementation=implementation.publish(store).identity if implementation else None,
            simulator=simulator,
            resets=Resets.of(policy),
            pacing=simulator.pacing,
            cycle_limit=cycle_limit,
        )
        self.plan = Plan(identify(Request.SCHEMA, request.encode()).identity, request, graph, given, implementation)
        request.publish(store)
        self._store, self._flashes, self._cycles = store, 0, 0
        self._results = np.empty(len(self._chords), np.uint64)
        self._firings = np.zeros(bake.tile_count, np.int64)

    def add(self, trace: Trace) -> None:
        request, part, took = self.plan.request, slice(self._flashes, self._flashes + len(trace)), durations(trace)
        if not len(trace):
            return
        require(np.array_equal(chord_words(trace.ingress), self._chords[part]), "the trace is not the tape's next part")
        require(len(self._firings) == trace.bake.tile_count, "the trace is of another bake")
        require((trace.cycles is None) == (request.simulator.core is None), "only an engine with a core counts cycles")
        last_start = self._cycles + int(took[:-1].sum())
        require(not request.cycle_limit or last_start < request.cycle_limit, "a flash started after the cycle limit")
        self._results[part] = result_words(trace)
        self._firings += np.bincount(trace.fired, minlength=len(self._firings))
        self._flashes, self._cycles = part.stop, last_start + int(took[-1])

    def finish(self, signals: SignalCounts | None = None) -> Run:
        """Publish the execution: Retired if the whole tape was added, and otherwise StoppedByLimit.

        `signals` must cover the implementation's catalogue, over exactly the cycles that the traces took.
        """
        plan, retired, end = self.plan, self._flashes == self.plan.frames, Coordinate(Fraction(self._cycles))
        firings = np.append(self._firings, self._flashes)
        payloads: list[Payload] = [ActorTransitions(plan.graph.first_actor + np.arange(len(firings)), firings, firings)]
        if signals:
            catalogue = plan.implementation.catalogue if plan.implementation else ()
            require(tuple(signals.names) == catalogue, "the signals are not those of the request's implementation")
            payloads.append(ImplementationSignals.from_counts(signals))
        execution = SpatialExecution(
            plan.case.request,
            Retired() if retired else StoppedByLimit(),
            value_results=(),
            stream_outputs=(Stream(Values.from_words(self._results[: self._flashes]), closed=retired),),
            memories=(),
            progress=Progress(Coordinate(Fraction(0)), end if retired else None, end),
            activity=tuple(Activity(Window.LAUNCH_TO_TERMINAL, Coverage.COMPLETE, each) for each in payloads),
        )
        payload = execution_layout(plan.case).encode(execution)
        run = Run(self._store, identify(EXECUTION, payload).identity, plan, execution)
        self._store.put(EXECUTION, payload)
        return run
