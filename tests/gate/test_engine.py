"""Gate-level runs on OSU018."""

import dataclasses
import gzip
import json
import re
import shutil

import numpy as np
import pytest

import decima8
from decima8 import Bake, CoreShape, Gate, Route
from decima8.artifacts.runs import load_run
from decima8.artifacts.store import Store
from decima8.host.cells import default_liberty
from decima8.testbench.gate.bench import GateBench
from decima8.testbench.gate.mapping import map_onto
from decima8.testbench.stimulus import play_session, random_bake, random_tape
from tests.support import case_arguments, cli

pytestmark = pytest.mark.full
FLIP_FLOPS, MACROS = CoreShape(2, 1, 1), CoreShape(4, 4, 2)
ON_MACROS = ("--engine", "gate", "--rams", "macros", "--engines", 2)
X, Z = 2, 3


def capture(bake, frames, shape=MACROS, **settings):
    with Gate(bake, shape, macros=shape == MACROS, **settings) as gate:
        gate.start_capture()
        return gate.run(frames, reset_every=5), gate.finish()


def test_from_all_x_with_bakes_smaller_than_the_core():
    rng = np.random.default_rng(1)
    with Gate(random_bake(rng, 1, 1), MACROS, macros=True) as gate:
        gate.run(random_tape(rng, 3))
        for grid in ((3, 2), (1, 4), (4, 4)):
            play_session(gate, rng, grid, 12)
        assert gate.finish() is None
    assert gate.flashes == 39


def test_the_window_has_real_x_and_z_and_sums():
    rng = np.random.default_rng(2)
    trace, counts = capture(random_bake(rng, 2, 1), random_tape(rng, 4), FLIP_FLOPS)
    cycles, time = trace.cycles.sum(), dict(zip(counts.names, counts.residency / counts.ticks_per_cycle, strict=True))
    assert (counts.residency.sum(axis=1) == cycles * counts.ticks_per_cycle).all()
    assert counts.transitions[counts.names.index("clk")].tolist()[:2] == [[0, cycles, 0, 0], [cycles, 0, 0, 0]]
    assert time["cfg_miso"][Z] == cycles
    assert 0 < time["vsb_0"][Z] < cycles
    assert time["vsb_0"][X] == 0
    # The first bake goes into bank 1, and bank 0 has never been written.
    assert [time[f"core__array__store__fuse_ram_{word}_0"][X] for word in range(4)] == [cycles, cycles, 0, 0]
    assert all(re.fullmatch(r"[A-Za-z]\w*", name) for name in counts.names)


def test_an_x_on_a_result_fails_the_run(tmp_path):
    mapping = map_onto(MACROS, macros=True)
    broken = dataclasses.replace(mapping, folder=shutil.copytree(mapping.folder, tmp_path / "netlist"))
    # One bit of an accumulator's next value floats.
    netlist, found = re.subn(r"\.Q\(\w*accumulator_0__decayed_3\)", ".Q()", mapping.read("netlist.v").decode())
    assert found == 1
    (broken.folder / "netlist.v").write_text(netlist)
    gate = Gate(Bake.build(1, 1, routing=Route.BUS_R), GateBench(broken))
    with gate, pytest.raises(decima8.Mismatch, match="frame 0, a result is X"):
        gate.flash([1] * 8)


@pytest.mark.long
def test_two_states_count_what_four_do_on_every_net_that_is_never_x_or_z():
    rng = np.random.default_rng(3)
    bake, frames = random_bake(rng, 4, 4), random_tape(rng, 8)
    (_, four), (_, two) = (capture(bake, frames, two_state=choice) for choice in (False, True))
    known = ~four.residency[:, X:].any(axis=1)
    assert known.mean() > 0.5
    assert np.array_equal(four.residency[known], two.residency[known])
    assert np.array_equal(four.transitions[known], two.transitions[known])
    assert not two.residency[:, X:].any()


def test_a_stored_run_from_the_command_line(tmp_path):
    def run(*arguments):
        done = cli("run", *case_arguments("ring-3x2"), "--digest", *arguments)
        assert done.returncode == 0, done.stderr
        *frames, last = map(json.loads, done.stdout.splitlines())
        return frames, last["summary"]

    zipped = tmp_path / "cells.lib.gz"
    zipped.write_bytes(gzip.compress(default_liberty().read_bytes()))
    frames, summary = run(*ON_MACROS, "--store", tmp_path / "a")
    assert run(*ON_MACROS, "--store", tmp_path / "b", "--liberty", zipped) == (frames, summary)
    assert frames == run(*ON_MACROS)[0] == run("--engine", "golden")[0]
    assert load_run(Store(tmp_path / "a")).request.simulator.states == 4
    assert cli("artifact", "verify", "--store", tmp_path / "a").returncode == 0
    assert cli("artifact", "saif", "--store", tmp_path / "a", "--out", tmp_path / "a.saif").returncode == 0
    assert re.search(
        rf"\(clk\s[^A-Z]*(\(?T[01XZ] \d+\)\s*)+\(TC {2 * summary['cycles']}\)", (tmp_path / "a.saif").read_text()
    )

    stopped, summary = run(*ON_MACROS, "--store", tmp_path / "c", "--cycle-limit", 200, "--two-state")
    assert (summary["terminal"], stopped) == ("StoppedByLimit", frames[: summary["frames"]])
    stored = load_run(Store(tmp_path / "c"))
    assert stored.gate_level()[1].cycles == summary["cycles"] >= 200
    assert stored.request.simulator.states == 2


def test_energy_from_a_stored_run(tmp_path):
    def energy(store, *arguments):
        done = cli("energy", "--store", tmp_path / store, *arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    rng = np.random.default_rng(4)
    weights = rng.integers(-7, 8, (16, 8, 8))
    decima8.save_bake(Bake.build(4, 4, routing=Route.BUS_R, weights=weights), tmp_path / "b.d8p")
    for name, top in (("quiet", 1), ("lively", 16)):
        decima8.save_tape(rng.integers(0, top, (8, 8)), tmp_path / "t.vsb")
        playing = ("--bake", tmp_path / "b.d8p", "--tape", tmp_path / "t.vsb", "--reset-every-frames", 4)
        assert cli("run", *playing, *ON_MACROS, "--store", tmp_path / name).returncode == 0

    quiet, lively = energy("quiet"), energy("lively", "--nets", tmp_path / "nets.csv")
    assert (lively["estimate"], lively["basis"], lively["ops"]["ac"]) == (True, "gate-level activity", 8 * 16)
    assert lively["latency"] == quiet["latency"]
    assert lively["energy"]["total_pj"] > 1.05 * quiet["energy"]["total_pj"]
    assert sum(stage["pj"] for stage in lively["stages"].values()) == pytest.approx(lively["energy"]["total_pj"])
    assert lively["per_sample"]["total_j"] == pytest.approx(lively["energy"]["total_pj"] / 2 * 1e-12)
    reads = {ram["name"]: ram["reads"] for ram in lively["gates"]["per_window"]["rams"]}
    assert reads["core__array__store__column_sum_ram"] == 8 * 16 / 2
    assert "\nclk," in (tmp_path / "nets.csv").read_text()

    wired = energy("lively", "--wire-ff", 2)
    assert set(lively["unpriced"]) - set(wired["unpriced"]) == {"wires"}
    assert wired["energy"]["total_pj"] > lively["energy"]["total_pj"]
    assert energy("lively", "--target", "odin")["ops"] == lively["ops"]
    (tmp_path / "other.lib").write_bytes(default_liberty().read_bytes() + b"\n")
    assert (
        "the run used osu018"
        in cli("energy", "--store", tmp_path / "lively", "--liberty", tmp_path / "other.lib").stderr
    )


def test_a_library_without_the_cells_that_a_chip_needs(tmp_path):
    (tmp_path / "few.lib").write_text(default_liberty().read_text().replace("three_state", "comment"))
    done = cli("run", *case_arguments("ring-3x2"), "--engine", "gate", "--liberty", tmp_path / "few.lib")
    assert (done.returncode, "has no three-state buffer" in done.stderr) == (1, True)
