"""Runs compute cores in Gather, Apply and Scatter windows, and routes their fire events."""

import bisect
import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

from decima8.contract.errors import InputError
from decima8.emulator.compute.protocol import ComputeCore, Context, FireEvent, SpikeEvent
from decima8.emulator.compute.windowed import finite

WINDOW_GATING = {"apply_acc_enable": True, "gas_window_mode": True}


class Host:
    """Neurons have global numbers, in the order of their cores. A spike arrives in the window after its fire."""

    def __init__(self) -> None:
        self.cores: list[ComputeCore] = []
        #: The windows that have passed. Each takes one clock cycle.
        self.now = 0
        self._bases = [0]
        self._fanout: dict[int, list[tuple[int, SpikeEvent]]] = defaultdict(list)
        self._arriving: dict[int, list[SpikeEvent]] = defaultdict(list)

    def add(self, core: ComputeCore, neurons: int, params: Mapping[str, Any] | None = None) -> range:
        """Configure a core and set it up. Return the global numbers of its neurons."""
        if neurons < 1 or any(core is each for each in self.cores):
            raise InputError("a core has at least one neuron, and is added once")
        base, log = self._bases[-1], logging.getLogger("decima8")
        context = Context(num_neurons=neurons, core_id=len(self.cores), global_neuron_base=base, log=log)
        core.configure(context, {**WINDOW_GATING, **(params or {})})
        core.on_init(0)
        core.on_setup()
        self.cores.append(core)
        self._bases.append(base + neurons)
        return range(base, base + neurons)

    def connect(self, source: int, target: int | tuple[ComputeCore, int], weight: float) -> None:
        """Add a synapse from a neuron to a neuron, or to a core's port, given as (core, port)."""
        self._locate(source)
        self._fanout[source].append(self._spike(source, target, weight))

    def inject(self, target: int | tuple[ComputeCore, int], weight: float) -> None:
        """Send a spike from outside, for the next window."""
        number, spike = self._spike(None, target, weight)
        self._arriving[number].append(spike)

    def step(self) -> list[int]:
        """Run one window. Return the neurons that fired."""
        arriving, self._arriving = self._arriving, defaultdict(list)
        fired = [
            self._bases[number] + event.neuron_idx
            for number, core in enumerate(self.cores)
            for event in self._window(core, arriving[number])
        ]
        for source in fired:
            for number, spike in self._fanout.get(source, ()):
                self._arriving[number].append(spike)
        self.now += 1
        return fired

    def _window(self, core: ComputeCore, spikes: list[SpikeEvent]) -> list[FireEvent]:
        core.on_clock_tick(self.now)
        core.on_stage_begin_gather(self.now)
        accepted = []
        for spike in spikes:
            core.on_spike_delivered(spike)
            if spike.post_local is not None and core.should_accept_synaptic_input(spike.post_local, self.now):
                accepted.append((spike.post_local, spike.weight))
        core.on_stage_begin_apply(self.now)
        sums: dict[int, float] = defaultdict(float)
        for post, weight in accepted:
            sums[post] += weight
        core.on_stage_end_apply(self.now)
        core.on_stage_begin_scatter(self.now)
        for post, dv in sums.items():
            core.apply_synaptic_delta(post, dv)
        core.end_cycle(self.now)
        events = core.drain_outputs()
        core.on_stage_end_scatter(self.now, len(events))
        return events

    def _spike(
        self, source: int | None, target: int | tuple[ComputeCore, int], weight: float
    ) -> tuple[int, SpikeEvent]:
        finite("a weight", weight)
        if not isinstance(target, tuple):
            number, local = self._locate(target)
            return number, SpikeEvent(source, weight, post_local=local)
        for number, core in enumerate(self.cores):
            if core is target[0]:
                return number, SpikeEvent(source, weight, port=target[1])
        raise InputError("that core has not been added to this host")

    def _locate(self, neuron: int) -> tuple[int, int]:
        if not 0 <= neuron < self._bases[-1]:
            raise InputError(f"there is no neuron {neuron}; the cores have {self._bases[-1]}")
        number = bisect.bisect_right(self._bases, neuron) - 1
        return number, neuron - self._bases[number]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for core in self.cores:
            core.on_finish()
