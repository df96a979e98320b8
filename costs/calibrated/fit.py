"""Fits the cost of each event to gate-level runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from decima8.costs.calibrated.memory import EVENTS
from decima8.costs.calibrated.table import Errors, total


class Sample(NamedTuple):
    """One run: the emulator's events, and the gates' cycles and picojoules above idle by stage."""

    events: Mapping[str, float]
    cycles: float
    stages: Mapping[str, float]

    @property
    def above_idle(self) -> float:
        return sum(self.stages.values())


class Fit(NamedTuple):
    cycles: dict[str, float]
    stages: dict[str, dict[str, float]]

    def errors(self, samples: Sequence[Sample]) -> Errors:
        predicted = [sum(total(costs, each.events) for costs in self.stages.values()) for each in samples]
        energy = np.abs(np.array(predicted) / [each.above_idle for each in samples] - 1)
        return Errors(
            runs=len(samples),
            energy_above_idle_mean=float(energy.mean()),
            energy_above_idle_worst=float(energy.max()),
            cycles_worst=max(abs(total(self.cycles, each.events) / each.cycles - 1) for each in samples),
        )


def _costs(samples: Sequence[Sample], outcomes: Sequence[float], scales: Sequence[float]) -> dict[str, float]:
    """Least squares on the errors relative to `scales`, with no cost below zero."""
    counts = np.array([[each.events[event] for event in EVENTS] for each in samples]) / np.array(scales)[:, None]
    norms = np.linalg.norm(counts, axis=0).clip(1e-30)
    costs, _ = nnls(counts / norms, np.divide(outcomes, scales), maxiter=100 * len(EVENTS))
    return {event: float(f"{cost:.5g}") for event, cost in zip(EVENTS, costs / norms, strict=True) if cost}


def fit(samples: Sequence[Sample]) -> Fit:
    """Each stage is fitted by itself, since it depends on few of the events."""
    cycles, scales = [each.cycles for each in samples], [each.above_idle for each in samples]
    stages = {name: _costs(samples, [each.stages[name] for each in samples], scales) for name in samples[0].stages}
    return Fit(_costs(samples, cycles, cycles), stages)
