"""A DECIMA-8 fabric as a compute core. docs/connecting.md maps the terms."""

from collections import defaultdict
from typing import Any

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.contract.errors import InputError
from decima8.contract.results import FlashResult, State
from decima8.emulator import memory
from decima8.emulator.compute.protocol import FireEvent, SpikeEvent
from decima8.emulator.compute.windowed import WindowedCore, finite, refuse_unknown
from decima8.emulator.engine import Emulator


class Decima8Core(WindowedCore):
    """Its parameter is `bake`. Tiles are its neurons, and the eight lanes its ports.

    A cycle is a flash. Where windows gate firing, a window is: only the first cycle of a Scatter stage flashes.
    """

    #: The last flash, with its readout and winners.
    result: FlashResult | None = None

    def _configure(self, neurons: int, bake: Bake | None = None, **params: Any) -> None:
        refuse_unknown(params)
        if not isinstance(bake, Bake) or bake.tile_count != neurons:
            raise InputError(f"the parameter `bake` must be a Bake with a tile for each of the {neurons} neurons")
        self._bake, self._emulator = bake, Emulator(bake)
        self._exists = np.isin(np.arange(neurons), memory.cell_tiles(bake))
        self._state, self._flashed, self._moved = self._emulator.state(), False, False
        self._chord, self._deltas = np.zeros(LANES), np.zeros(neurons)
        self._written: dict[int, tuple[float, int]] = {}
        self._unreported: dict[int, list[FireEvent]] = defaultdict(list)
        self._counts["flashes"] = 0

    def on_spike_delivered(self, spike: SpikeEvent) -> None:
        super().on_spike_delivered(spike)
        if spike.port in range(LANES):
            self._chord[spike.port] += finite("a weight", spike.weight)

    def clear_fired_window(self) -> None:
        super().clear_fired_window()
        self._flashed = False

    def update_neuron_states(self) -> None:
        if self._gated and (self._flashed or not self._scattering):
            return
        before = self._take_written()
        chord = np.rint(self._chord).clip(0, MAX_LEVEL).astype(np.uint8)
        if self._deltas.any():
            self.result = self._emulator.flash_adding(chord, self._deltas)
            self._deltas[:] = 0
        else:
            self.result = self._emulator.flash(chord)
        self._state, self._flashed, self._chord[:] = self._emulator.state(), True, 0
        self._moved = self._state != before
        self._counts["flashes"] += 1
        fired = self.result.fired
        potentials = (each.thr_cur[fired].astype(float).tolist() for each in (before, self._state))
        for event in map(FireEvent, fired, *potentials, strict=True):
            self._unreported[event.neuron_idx].append(event)

    def _take_written(self) -> State:
        """Give the fabric the nearest state that it can hold."""
        if self._written:
            tiles, (v_mem, refractory) = list(self._written), np.array(list(self._written.values())).T
            lo, hi, exists = self._bake.lo[tiles], self._bake.hi[tiles], self._exists[tiles]
            self._state.thr_cur[tiles] = thr = np.rint(v_mem).clip(-32768, 32767) * exists
            self._state.locked[tiles] = exists & (refractory > 0) & (lo < hi) & (lo <= thr) & (thr <= hi)
            self._emulator.restore(self._state)
            self._written.clear()
        return self._state

    def _add(self, idx: int, dv: float) -> None:
        self._deltas[idx] += dv

    def _ready(self) -> list[int]:
        return list(self._unreported)

    def _fire(self, idx: int) -> FireEvent | None:
        if idx not in self._unreported:
            return None
        event = self._unreported[idx].pop(0)
        if not self._unreported[idx]:
            del self._unreported[idx]
        return event

    def _read(self, idx: int) -> tuple[float, int]:
        return self._written.get(idx) or (float(self._state.thr_cur[idx]), int(self._state.locked[idx]))

    def _write(self, idx: int, v_mem: float, refractory: int) -> None:
        self._written[idx], self._deltas[idx] = (v_mem, refractory), 0

    def _is_unsettled(self) -> bool:
        waiting = self._written or self._unreported or self._chord.any() or self._deltas.any()
        return bool(waiting or self._moved or self._bake.decay[self._state.thr_cur != 0].any())
