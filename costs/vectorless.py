"""Activity that is assumed, for a netlist that has not been simulated."""

import numpy as np

from decima8.artifacts.signals import SignalCounts
from decima8.costs.circuit import Circuit

#: Of every net but the clock's: its toggles in a thousand cycles, and the cycles in which it is high.
TOGGLES, HIGH = 20, 100
_CYCLES = 1000


def assumed_activity(circuit: Circuit) -> SignalCounts:
    on_clock = circuit.on_clock[:-4]
    residency, transitions = np.zeros((len(on_clock), 4), np.int64), np.zeros((len(on_clock), 4, 4), np.int64)
    residency[:, 1] = np.where(on_clock, _CYCLES, 2 * HIGH)
    residency[:, 0] = 2 * _CYCLES - residency[:, 1]
    transitions[:, 0, 1] = transitions[:, 1, 0] = np.where(on_clock, _CYCLES, TOGGLES // 2)
    return SignalCounts(circuit.netlist.nets, residency, transitions, ticks_per_cycle=2)
