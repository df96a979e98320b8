"""A leaky integrate-and-fire core."""

from typing import Any

import numpy as np

from decima8.contract.errors import InputError
from decima8.emulator.compute.protocol import FireEvent
from decima8.emulator.compute.windowed import WindowedCore, refuse_unknown


class LifCore(WindowedCore):
    """In each cycle a potential loses the share `leak`, and gains its input. At `threshold` the neuron fires.

    It then rests at 0 for `refractory` cycles, and ignores its input.
    """

    def _configure(
        self, neurons: int, threshold: float = 1.0, leak: float = 0.1, refractory: int = 1, **params: Any
    ) -> None:
        refuse_unknown(params)
        if not (threshold > 0 and 0 <= leak <= 1 and refractory >= 0):
            raise InputError("threshold must be above 0, leak from 0 to 1, and refractory 0 or more")
        self._threshold, self._leak, self._rest = threshold, leak, refractory
        self._v, self._input, self._resting = np.zeros(neurons), np.zeros(neurons), np.zeros(neurons, np.int64)

    def update_neuron_states(self) -> None:
        self._v = self._v * (1 - self._leak) + self._input * (self._resting == 0)
        self._resting -= self._resting > 0
        self._input[:] = 0

    def _add(self, idx: int, dv: float) -> None:
        self._input[idx] += dv

    def _ready(self) -> list[int]:
        return np.flatnonzero(self._v >= self._threshold).tolist()

    def _fire(self, idx: int) -> FireEvent | None:
        if self._resting[idx] or (v_before := float(self._v[idx])) < self._threshold:
            return None
        self._v[idx], self._resting[idx] = 0, self._rest
        return FireEvent(idx, v_before, 0.0)

    def _read(self, idx: int) -> tuple[float, int]:
        return float(self._v[idx]), int(self._resting[idx])

    def _write(self, idx: int, v_mem: float, refractory: int) -> None:
        self._v[idx], self._resting[idx], self._input[idx] = v_mem, refractory, 0

    def _is_unsettled(self) -> bool:
        return bool(self._input.any() or self._resting.any() or (self._leak and self._v.any()) or self._ready())
