"""The stages, windows, queue and statistics that our cores share."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from decima8.contract.errors import InputError
from decima8.emulator.compute.protocol import ComputeCore, Context, FireEvent, NeuronState, SpikeEvent, SynapticEvent

_COUNTERS = ("cycles", "busy_cycles", "windows", "spikes_delivered", "synaptic_inputs", "fires")


class WindowedCore(ComputeCore):
    """A subclass adds the neurons. It is asked only about indices that are in range."""

    def configure(self, context: Context, params: Mapping[str, Any]) -> None:
        own = dict(params)
        self._gated = all([own.pop("apply_acc_enable", False), own.pop("gas_window_mode", False)])
        self._neurons, self._scattering, self._busy = range(context.num_neurons), False, False
        self._queue: list[FireEvent] = []
        self._fired_in_window: set[int] = set()
        self._last_spike: dict[int, int] = {}
        self._counts = Counter(dict.fromkeys(_COUNTERS, 0))
        self._configure(context.num_neurons, **own)

    def on_clock_tick(self, now_cycle: int) -> None:
        self._counts["cycles"] += 1
        self._busy = False

    def on_stage_begin_gather(self, seq: int) -> None:
        self._scattering = False

    def on_stage_begin_scatter(self, seq: int) -> None:
        self._scattering = True
        self._counts["windows"] += 1
        self.clear_fired_window()

    def on_stage_end_scatter(self, seq: int, spikes_emitted_hint: int) -> None:
        self._scattering = False

    def clear_fired_window(self) -> None:
        self._fired_in_window.clear()

    def on_spike_delivered(self, spike: SpikeEvent) -> None:
        self._work("spikes_delivered")

    def should_accept_synaptic_input(self, post_local: int, now_cycle: int) -> bool:
        return self._has(post_local) and not self._read(post_local)[1]

    def apply_synaptic_delta(self, post_local: int, dv: float) -> None:
        if self._has(post_local):
            self._add(post_local, finite("dv", dv))
            self._work("synaptic_inputs")

    def on_synaptic_event(self, event: SynapticEvent) -> None:
        if self.should_accept_synaptic_input(event.post_local, event.now_cycle):
            self.apply_synaptic_delta(event.post_local, event.weight)

    def end_cycle(self, now_cycle: int) -> None:
        self.update_neuron_states()
        for idx in self._ready():
            self.fire(idx, now_cycle)

    def end_cycle_candidates(self, now_cycle: int, candidates: Sequence[int]) -> None:
        """A neuron with no input may fire too, so the hint is of no use."""
        self.end_cycle(now_cycle)

    def fire(self, idx: int, now_cycle: int) -> FireEvent | None:
        closed = self._gated and (not self._scattering or idx in self._fired_in_window)
        if closed or not self._has(idx) or not (event := self._fire(idx)):
            return None
        self._fired_in_window.add(idx)
        self._last_spike[idx] = now_cycle
        self._queue.append(event)
        self._work("fires")
        return event

    def drain_outputs(self, clear: bool = True) -> list[FireEvent]:
        events = self._queue
        self._queue = [] if clear else events.copy()
        return events

    def get_fired_events(self, clear: bool = True) -> list[FireEvent]:
        return self.drain_outputs(clear)

    def read_neuron_state(self, idx: int) -> NeuronState | None:
        return NeuronState(*self._read(idx), self._last_spike.get(idx, 0)) if self._has(idx) else None

    def write_neuron_state(self, idx: int, state: NeuronState) -> None:
        if self._has(idx):
            self._write(idx, finite("v_mem", state.v_mem), state.refractory)
            self._last_spike[idx] = state.last_spike

    def reset_membrane_state(self, v_rest: float) -> None:
        for idx in self._neurons:
            self._write(idx, finite("v_rest", v_rest), 0)

    def has_work(self) -> bool:
        return bool(self._queue) or self._is_unsettled()

    def get_utilization(self) -> float:
        """The share of clock cycles with an input or a fire."""
        return min(1, self._counts["busy_cycles"] / max(1, self._counts["cycles"]))

    def get_statistics(self) -> dict[str, int]:
        return dict(self._counts)

    def _has(self, idx: int) -> bool:
        return 0 <= idx < len(self._neurons)

    def _work(self, counter: str) -> None:
        self._counts[counter] += 1
        self._counts["busy_cycles"] += not self._busy
        self._busy = True

    @abstractmethod
    def _configure(self, neurons: int, **params: Any) -> None: ...

    @abstractmethod
    def _add(self, idx: int, dv: float) -> None: ...

    @abstractmethod
    def _ready(self) -> Iterable[int]:
        """The neurons that would fire now."""

    @abstractmethod
    def _fire(self, idx: int) -> FireEvent | None: ...

    @abstractmethod
    def _read(self, idx: int) -> tuple[float, int]:
        """`v_mem` and `refractory`."""

    @abstractmethod
    def _write(self, idx: int, v_mem: float, refractory: int) -> None: ...

    @abstractmethod
    def _is_unsettled(self) -> bool:
        """Whether a cycle with no more input could change a neuron."""


def finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value}")
    return value


def refuse_unknown(params: Mapping[str, Any]) -> None:
    for name in params:
        raise InputError(f"this core has no parameter {name!r}")
