"""Calibrated tables against the gates: their error on runs outside the fit, and how much faster they are."""

import numpy as np

import decima8
from benchmarks.suite import EXAMPLES, seconds, show
from decima8.costs.calibrated.table import CalibratedTable
from decima8.testbench.gate.bench import GateBench
from decima8.testbench.gate.calibration import Meter, Scenario
from decima8.testbench.gate.mapping import map_onto

#: Each core, with an example's bake and tape, and the frames between its resets.
_CASES = {
    decima8.CoreShape.choose(4, 4): ("mesh/mesh-4x4.d8p", "mesh/mesh.vsb", 0),
    decima8.CoreShape.choose(32, 8): ("digits/digits-256.d8p", "digits/digits.vsb", 8),
}
_FOUR_STATE_FRAMES, _TWO_STATE_FRAMES, _EMULATOR_FRAMES = 32, 800, 200_000


def _error(table: CalibratedTable, bench: GateBench, scenario: Scenario) -> float:
    gates = Meter(bench, table.clock_mhz).sample(scenario).above_idle
    stages = decima8.estimate_energy(scenario.bake, scenario.frames, table, reset_every=scenario.resets.every).stages
    return sum(stage.pj or 0 for name, stage in stages.items() if name != "idle") / gates - 1


def _gate_rate(bench: GateBench, scenario: Scenario, flashes: int) -> float:
    """Flashes a second with activity captured, not counting the start, the bake or the pricing."""
    with decima8.Gate(scenario.bake, bench) as gate:
        gate.start_capture()
        return flashes / seconds(gate.run, np.resize(scenario.frames, (flashes, 8)), reset_every=scenario.resets.every)


def report() -> None:
    errors, speeds = [], []
    for shape, (bake_name, tape_name, every) in _CASES.items():
        bake, frames = decima8.load_bake(EXAMPLES / bake_name), decima8.load_tape(EXAMPLES / tape_name)
        scenario = Scenario(bake, frames[:_TWO_STATE_FRAMES], decima8.ResetPolicy(every))
        table, mapping = decima8.calibrate(shape), map_onto(shape)
        four_state, two_state = GateBench(mapping), GateBench(mapping, two_state=True)
        held_out = table.held_out.energy_above_idle_mean, table.held_out.energy_above_idle_worst
        errors.append([shape, *(100 * each for each in (*held_out, _error(table, two_state, scenario)))])

        long = np.resize(frames, (_EMULATOR_FRAMES, 8))
        ours = len(long) / seconds(decima8.estimate_energy, bake, long, table, reset_every=every)
        gates = _gate_rate(four_state, scenario, _FOUR_STATE_FRAMES), _gate_rate(two_state, scenario, _TWO_STATE_FRAMES)
        speeds.append([shape, ours, *gates, *(ours / each for each in gates)])
    show("Error of the energy above idle, in percent", ("core", "held out, mean", "held out, worst", "example"), errors)
    headers = "core", "calibrated", "four-state", "two-state", "calibrated / four-state", "calibrated / two-state"
    show("Flashes a second", headers, speeds)
