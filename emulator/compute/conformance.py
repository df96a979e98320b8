"""The invariants of ISnnComputeCore's §3, as checks that any core can take."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from decima8.emulator.compute.host import WINDOW_GATING
from decima8.emulator.compute.protocol import ComputeCore, Context, FireEvent, NeuronState, SpikeEvent, SynapticEvent

#: Enough for a refractory period to pass.
_CYCLES = 20


class Violation(AssertionError):
    """A core has broken the contract."""


@dataclass(frozen=True)
class Candidate:
    """A core to check. From rest, one delta of `strong` must make any of its neurons fire.

    The checks see most if a neuron soon recovers, so that it could fire twice in a window.
    """

    make: Callable[[], ComputeCore]
    neurons: int
    strong: float
    params: Mapping[str, Any] = field(default_factory=dict)

    def start(self, *, gated: bool = True) -> ComputeCore:
        core = self.make()
        _expect(isinstance(core, ComputeCore), "the core lacks a method of ComputeCore")
        core.configure(Context(num_neurons=self.neurons), {**self.params, **dict.fromkeys(WINDOW_GATING, gated)})
        for phase in range(3):
            core.on_init(phase)
        core.on_setup()
        return core

    def states(self, core: ComputeCore) -> list[NeuronState | None]:
        return [core.read_neuron_state(idx) for idx in range(self.neurons)]

    def excite(self, core: ComputeCore) -> None:
        for idx in range(self.neurons):
            core.apply_synaptic_delta(idx, self.strong)


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Violation(otherwise)


@contextmanager
def _scatter(core: ComputeCore, seq: int) -> Iterator[None]:
    core.on_clock_tick(seq)
    core.on_stage_begin_gather(seq)
    core.on_stage_begin_apply(seq)
    core.on_stage_end_apply(seq)
    core.on_stage_begin_scatter(seq)
    yield
    core.on_stage_end_scatter(seq, 0)


def _who(events: list[FireEvent]) -> list[int]:
    return sorted(event.neuron_idx for event in events)


def life_cycle(candidate: Candidate) -> None:
    """§3.2: a configured core has its neurons, no events, and statistics."""
    core = candidate.start()
    _expect(None not in candidate.states(core), "a neuron in range has no state")
    _expect(not core.drain_outputs(), "a new core has events")
    with _scatter(core, 0):
        candidate.excite(core)
        core.end_cycle(0)
    _expect(0 <= core.get_utilization() <= 1, "utilization is not from 0 to 1")
    _expect(all(isinstance(n, int) and n >= 0 for n in core.get_statistics().values()), "a statistic is not a count")
    core.on_finish()


def indices_out_of_range_are_ignored(candidate: Candidate) -> None:
    """§3.1."""
    core, twin = candidate.start(), candidate.start()
    with _scatter(core, 0), _scatter(twin, 0):
        wrong = [-1, candidate.neurons, candidate.neurons + 1, 0xFFFF_FFFF]
        for idx in wrong:
            core.write_neuron_state(idx, NeuronState(candidate.strong, 0, 1))
            core.apply_synaptic_delta(idx, candidate.strong)
            core.on_synaptic_event(SynapticEvent(idx, 0, candidate.strong, 0))
            core.on_spike_delivered(SpikeEvent(0, candidate.strong, idx))
            core.should_accept_synaptic_input(idx, 0)
            _expect(core.read_neuron_state(idx) is None, f"neuron {idx} has a state")
            _expect(core.fire(idx, 0) is None, f"neuron {idx} fired")
        core.end_cycle_candidates(0, wrong)
        twin.end_cycle(0)
    _expect(core.drain_outputs() == twin.drain_outputs(), "an index out of range made a neuron fire")
    _expect(candidate.states(core) == candidate.states(twin), "an index out of range changed a neuron")


def only_the_end_of_a_cycle_fires(candidate: Candidate) -> None:
    """§3.3, §3.4: neither an input nor the clock does. With no gating, no stage is needed."""
    core = candidate.start(gated=False)
    candidate.excite(core)
    core.on_clock_tick(0)
    _expect(not core.drain_outputs(), "an event came before the end of the cycle")
    core.end_cycle(0)
    _expect(_who(core.drain_outputs()) == [*range(candidate.neurons)], "a strong delta did not fire each neuron once")


def only_scatter_fires(candidate: Candidate) -> None:
    """§3.5."""
    core = candidate.start()
    stages: dict[str, Callable[[int], None]] = {
        "before any stage": core.on_clock_tick,
        "in Gather": core.on_stage_begin_gather,
        "in Apply": core.on_stage_begin_apply,
        "after Apply": core.on_stage_end_apply,
        "after Scatter": lambda seq: core.on_stage_end_scatter(seq, 0),
    }
    for name, enter in stages.items():
        if name == "after Scatter":
            core.on_stage_begin_scatter(0)
        enter(0)
        candidate.excite(core)
        core.end_cycle(0)
        core.end_cycle_candidates(0, range(candidate.neurons))
        core.update_neuron_states()
        _expect(core.fire(0, 0) is None and not core.drain_outputs(), f"a neuron fired {name}")


def once_in_a_window(candidate: Candidate) -> None:
    """§3.5: and again in the next."""
    core = candidate.start()
    rested = candidate.states(core)
    for seq in range(2):
        with _scatter(core, seq):
            for cycle in range(_CYCLES):
                for idx, state in enumerate(rested):
                    core.write_neuron_state(idx, state or NeuronState(0, 0, 0))
                candidate.excite(core)
                core.end_cycle(seq * _CYCLES + cycle)
        fires = Counter(_who(core.drain_outputs()))
        _expect(max(fires.values(), default=0) < 2, "a neuron fired twice in one window")
        _expect(len(fires) == candidate.neurons, f"a strong delta did not fire each neuron in window {seq}")


def _random_windows(candidate: Candidate, core: ComputeCore, *, hints: bool = False) -> Iterator[int]:
    rng = random.Random(1)
    for seq in range(3 * _CYCLES):
        with _scatter(core, seq):
            touched = rng.sample(range(candidate.neurons), rng.randint(0, min(candidate.neurons, 8)))
            for idx in touched:
                core.apply_synaptic_delta(idx, candidate.strong * rng.choice([-0.5, 0.4, 0.7, 1, 1]))
            core.end_cycle_candidates(seq, touched) if hints else core.end_cycle(seq)
        yield seq


def each_event_is_drained_once(candidate: Candidate) -> None:
    """§3.5: however late, and however often it was looked at."""
    prompt, late = candidate.start(), candidate.start()
    events: list[FireEvent] = []
    for _ in zip(_random_windows(candidate, prompt), _random_windows(candidate, late), strict=True):
        events += prompt.drain_outputs()
        _expect(not prompt.drain_outputs(), "an event was drained twice")
        _expect(late.drain_outputs(clear=False) == events, "events that were not drained were lost or changed")
    _expect(events, "no neuron ever fired")
    _expect(all(0 <= event.neuron_idx < candidate.neurons for event in events), "an event has no local index")
    _expect(late.get_fired_events() == events and not late.drain_outputs(), "get_fired_events does not drain")

    core = candidate.start()
    with _scatter(core, 0):
        candidate.excite(core)
        core.update_neuron_states()
        event = core.fire(0, 0)
    _expect(event and core.drain_outputs().count(event) == 1, "the event of `fire` was not queued once")


def candidates_change_no_result(candidate: Candidate) -> None:
    """§2.3, §3.4: and the same inputs have the same effect."""
    plain, hinted = candidate.start(), candidate.start()
    for seq, _ in zip(_random_windows(candidate, plain), _random_windows(candidate, hinted, hints=True), strict=True):
        _expect(sorted(plain.drain_outputs()) == sorted(hinted.drain_outputs()), f"the events of window {seq} differ")
        _expect(candidate.states(plain) == candidate.states(hinted), f"the states after window {seq} differ")


def the_gate_agrees_with_events(candidate: Candidate) -> None:
    """§3.4.1: a synaptic event does what its delta does if the gate accepts it, and otherwise nothing."""
    by_event, by_delta = candidate.start(), candidate.start()
    for seq in range(_CYCLES):
        with _scatter(by_event, seq), _scatter(by_delta, seq):
            by_event.on_synaptic_event(SynapticEvent(0, 0, candidate.strong, seq))
            accepted = by_delta.should_accept_synaptic_input(0, seq)
            _expect(accepted or seq, "a neuron at rest refuses input")
            if accepted:
                by_delta.apply_synaptic_delta(0, candidate.strong)
            by_event.end_cycle(seq)
            by_delta.end_cycle(seq)
        outcomes = [(core.drain_outputs(), core.read_neuron_state(0)) for core in (by_event, by_delta)]
        _expect(outcomes[0] == outcomes[1], f"an event and the gate disagree in window {seq}")


def snapshots_come_back(candidate: Candidate) -> None:
    """§3.6: as written, and with the same future."""
    core, copy = candidate.start(), candidate.start()
    states = [NeuronState(idx % 7 - 2.5, idx % 3, (1 << 40) + idx) for idx in range(candidate.neurons)]
    for idx, state in enumerate(states):
        core.write_neuron_state(idx, state)
    _expect(candidate.states(core) == states, "a state that was written reads back otherwise")
    core.reset_membrane_state(0.25)
    _expect({state and state.v_mem for state in candidate.states(core)} == {0.25}, "a reset missed a potential")

    for _ in _random_windows(candidate, core):
        core.drain_outputs()
    for idx, state in enumerate(candidate.states(core)):  # type: ignore[assignment]
        copy.write_neuron_state(idx, state)
    futures = []
    for each in (core, copy):
        with _scatter(each, 99):
            each.apply_synaptic_delta(0, candidate.strong)
            each.end_cycle(99)
        futures.append((sorted(each.drain_outputs()), candidate.states(each)))
    _expect(futures[0] == futures[1], "a core made from snapshots goes on otherwise")


CHECKS = (
    life_cycle,
    indices_out_of_range_are_ignored,
    only_the_end_of_a_cycle_fires,
    only_scatter_fires,
    once_in_a_window,
    each_event_is_drained_once,
    candidates_change_no_result,
    the_gate_agrees_with_events,
    snapshots_come_back,
)


def check_core(candidate: Candidate) -> dict[str, str]:
    """Run every check. Return those that failed, each with its cause."""
    failures = {}
    for check in CHECKS:
        try:
            check(candidate)
        except Exception as error:  # To crash is a violation too.
            failures[check.__name__] = str(error) if isinstance(error, Violation) else repr(error)
    return failures
