import json

import numpy as np
import pytest

import decima8
from decima8 import CoreShape, ResetPolicy
from decima8.testbench.gate.bench import GateBench
from decima8.testbench.gate.calibration import Meter, Scenario
from decima8.testbench.gate.mapping import map_onto
from tests.support import CONFORMANCE, DIGITS, cli

pytestmark = pytest.mark.long


def test_a_calibrated_table_predicts_a_four_state_run_outside_its_fit(tmp_path):
    path, core = tmp_path / "table.json", ("--width", 4, "--height", 4, "--engines", 2, "--rams", "macros")
    done = cli("calibrate", *core, "--runs", 64, "--out", path)
    assert done.returncode == 0, done.stderr
    table = decima8.load_table(path)
    assert (table.core.shape, table.library.name, table.held_out.runs) == (CoreShape(4, 4, 2), "osu018_stdcells", 16)
    assert table.held_out.energy_above_idle_mean < 0.03

    files = CONFORMANCE / "bake-id-zero-4x4.d8p", CONFORMANCE / "bake-id-zero-4x4.vsb"
    meter = Meter(GateBench(map_onto(table.core.shape, macros=True)), table.clock_mhz)
    gates = meter.sample(Scenario(decima8.load_bake(files[0]), decima8.load_tape(files[1])[:24], ResetPolicy(5)))
    playing = ("--bake", files[0], "--tape", files[1], "--limit", 24, "--reset-every-frames", 5)
    report = json.loads(cli("energy", *playing, "--costs", path).stdout)
    idle = report["stages"].pop("idle")
    assert (report["basis"], report["estimate"]) == ("calibrated cost table", True)
    assert np.sum([stage["pj"] for stage in report["stages"].values()]) == pytest.approx(gates.above_idle, rel=0.05)
    assert idle["count"] == pytest.approx(gates.cycles, rel=0.03)
    assert "does not fit" in cli("energy", *playing, "--bake", DIGITS / "digits-256.d8p", "--costs", path).stderr
