"""What a host may ask of a core. § numbers are those of the ISnnComputeCore contract."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable


@dataclass(frozen=True, kw_only=True)
class Context:
    num_neurons: int
    core_id: int = 0
    node_id: int = 0
    global_neuron_base: int = 0
    neurons_per_pe: int = 0
    log: logging.Logger | None = None
    #: For a core that reads weights itself. It takes a global source and a local target.
    weight_reader: Callable[[int, int], float] | None = None
    #: For a core that learns. It takes gradients, a rate and a decay, and says whether it wrote them back.
    writeback: Callable[[Mapping[int, float], float, float], bool] | None = None


class FireEvent(NamedTuple):
    neuron_idx: int
    v_before: float
    v_after: float


class NeuronState(NamedTuple):
    v_mem: float
    refractory: int
    last_spike: int


class SynapticEvent(NamedTuple):
    post_local: int
    pre_global: int
    weight: float
    now_cycle: int


class SpikeEvent(NamedTuple):
    """A spike for a neuron, or for a `port`: an input of the core as a whole."""

    #: None if it came from outside the network.
    pre_global: int | None
    weight: float
    post_local: int | None = None
    port: int | None = None


@runtime_checkable
class ComputeCore(Protocol):
    """An index outside `range(num_neurons)` is ignored, and never an error (§3.1)."""

    def configure(self, context: Context, params: Mapping[str, Any]) -> None:
        """Called once, first. With the parameters `apply_acc_enable` and `gas_window_mode`, windows gate firing."""

    def on_init(self, phase: int) -> None:
        """Called any number of times, before `on_setup`."""

    def on_setup(self) -> None: ...

    def on_finish(self) -> None: ...

    def on_clock_tick(self, now_cycle: int) -> None:
        """Bookkeeping only: no neuron moves or fires (§3.3)."""

    def on_stage_begin_gather(self, seq: int) -> None: ...

    def on_stage_begin_apply(self, seq: int) -> None: ...

    def on_stage_end_apply(self, seq: int) -> None: ...

    def on_stage_begin_scatter(self, seq: int) -> None:
        """Opens a window, in which each neuron may fire once (§3.5)."""

    def on_stage_end_scatter(self, seq: int, spikes_emitted_hint: int) -> None: ...

    def on_spike_delivered(self, spike: SpikeEvent) -> None:
        """A spike has arrived. If it is for a neuron, its effect comes later, through `apply_synaptic_delta`."""

    def should_accept_synaptic_input(self, post_local: int, now_cycle: int) -> bool:
        """If not, the host drops the input before it reads a weight or adds to a sum (§3.4.1)."""

    def apply_synaptic_delta(self, post_local: int, dv: float) -> None:
        """One input. It never makes an event by itself (§3.4)."""

    def on_synaptic_event(self, event: SynapticEvent) -> None:
        """One input, which the core gates itself."""

    def end_cycle(self, now_cycle: int) -> None:
        """Advance the neurons, and queue an event for each that fires."""

    def end_cycle_candidates(self, now_cycle: int, candidates: Sequence[int]) -> None:
        """As `end_cycle`, and with the same result, given a hint of the neurons that had input."""

    def drain_outputs(self, clear: bool = True) -> list[FireEvent]:
        """The queued events. Each comes from exactly one call that clears."""

    def clear_fired_window(self) -> None:
        """Let every neuron fire again."""

    def read_neuron_state(self, idx: int) -> NeuronState | None: ...

    def write_neuron_state(self, idx: int, state: NeuronState) -> None:
        """The next read gives the same values (§3.6)."""

    def reset_membrane_state(self, v_rest: float) -> None: ...

    def has_work(self) -> bool: ...

    def get_utilization(self) -> float:
        """From 0 to 1."""

    def get_statistics(self) -> dict[str, int]: ...

    def update_neuron_states(self) -> None:
        """For debugging: the first half of `end_cycle`."""

    def fire(self, idx: int, now_cycle: int) -> FireEvent | None:
        """For debugging: the second half, for one neuron. An event is queued too."""

    def get_fired_events(self, clear: bool = True) -> list[FireEvent]:
        """The contract's older name for `drain_outputs`."""
