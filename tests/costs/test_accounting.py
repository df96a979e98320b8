import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import decima8
from decima8.costs.accounting import account, estimate_energy
from decima8.costs.pricing import Energy
from decima8.costs.probe import Measurement
from decima8.costs.report import Latency
from decima8.costs.table import CostTable
from tests.support import DIGITS

TABLE = CostTable(version=1, name="mine", source="made up", sop_pj=2, mac_pj=3, ac_pj=5, step_ns=7, notes=["a note"])
#: Five flashes under the double strait.
TOTALS = {"sop": 160, "mac": 640, "ac": 10, "effective_macs": 120, "fires": 3, "collapses": 2, "bus_drives": 1}
COUNTS = decima8.Counts(5, 10, {name: np.array([total]) for name, total in TOTALS.items()})
BAKE = decima8.load_bake(DIGITS / "digits-256.d8p")
FRAMES = decima8.load_tape(DIGITS / "digits.vsb")[:2500]


def test_the_whole_report():
    per_flash = {"sop": 32, "mac": 128, "ac": 2, "effective_macs": 24, "total_pj": 74, "dense_pj": 394, "total_ns": 14}
    assert json.loads(account(COUNTS, TABLE).to_json()) == {
        "target": "mine",
        "estimate": True,
        "basis": "declared cost table",
        "source": "made up",
        "flashes": 5,
        "timesteps": 10,
        "ops": {"sop": 160, "mac": 640, "ac": 10, "effective_macs": 120},
        "efficiency": {"sop_over_mac": 0.25},
        "energy": {"sop_pj": 320, "mac_pj": 1920, "ac_pj": 50, "total_pj": 370, "dense_pj": 1970},
        "latency": {"step_ns": 7, "total_ns": 70},
        "per_flash": per_flash,
        "per_tick": {name: value / 2 for name, value in per_flash.items()},
        "per_sample": None,
        "stages": {
            "synapses": {"event": "sop", "count": 160, "pj": 320},
            "accumulators": {"event": "ac", "count": 10, "pj": 50},
            "fuses": {"event": "fires", "count": 3, "pj": None},
            "collapse": {"event": "collapses", "count": 2, "pj": None},
            "bus": {"event": "bus_drives", "count": 1, "pj": None},
        },
        "unpriced": ["fuses", "collapse", "bus"],
        "measured": None,
        "notes": ["estimate only; no device measured", "a note"],
        "gates": None,
    }


@pytest.mark.parametrize("target", ["norse", "lava_loihi2", "speck", "xylo", "ecp5"])
def test_a_target_without_figures_gives_counts_and_no_number(target):
    report = account(COUNTS, target)
    assert (report.basis, report.estimate, report.energy, report.latency) == ("unavailable", True, None, None)
    assert {report.per_flash["total_pj"], *(stage.pj for stage in report.stages.values())} == {None}
    assert report.ops["sop"] == 160


def test_a_whole_chip_figure_gets_no_ac_term():
    report = account(COUNTS, "truenorth")
    assert (report.energy, report.latency) == (Energy(sop_pj=4160, total_pj=4160), None)
    assert "accumulators" not in report.unpriced
    assert any("4-bit levels" in note for note in report.notes)


def test_a_missing_ac_figure_is_listed():
    assert "accumulators" in account(COUNTS, "reckon").unpriced


def test_a_table_of_measured_costs_still_gives_an_estimate():
    report = account(COUNTS, TABLE.model_copy(update={"measured": True}))
    assert (report.estimate, report.measured) == (True, None)


def test_measured_latency_leaves_the_energy_an_estimate():
    report = account(COUNTS, TABLE, Measurement("board", total_ns=np.float32(30)))
    assert (report.estimate, report.energy.total_pj, report.latency) == (True, 370, Latency(3, 30))
    assert json.loads(report.to_json())["measured"] == {"device": "board", "total_ns": 30, "total_pj": None}
    assert report.notes[0] == "board measured the latency only; any energy is an estimate"


@pytest.mark.parametrize("target", [TABLE, "xylo"])
def test_measured_energy_leaves_no_estimate_in_the_report(target):
    report = account(COUNTS, target, Measurement("board", total_pj=1000))
    assert (report.estimate, report.basis, report.source) == (False, "device measurement", "board")
    assert (report.energy, report.latency, report.per_flash["total_pj"]) == (Energy(total_pj=1000), None, 200)
    assert {stage.pj for stage in report.stages.values()} == {None}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (("board",), "needs total_ns, total_pj or both"),
        (("", 1), "name its device"),
        (("board", -1), "total_ns must be"),
        (("board", "1"), "total_ns must be"),
        (("board", 1, float("nan")), "total_pj must be"),
    ],
)
def test_a_bad_measurement_is_refused(fields, message):
    with pytest.raises(decima8.InputError, match=message):
        Measurement(*fields)


@pytest.mark.parametrize("resets", [{}, {"reset_every": 7}, {"reset_mask": 1}, {"reset_on_winner": True}])
def test_frames_are_counted_as_one_run_counts_them(resets):
    emulator = decima8.Emulator(BAKE, count=True)
    emulator.run(FRAMES, **resets)
    report = estimate_energy(BAKE, FRAMES, **resets)
    assert replace(report, per_sample=None) == account(emulator.counts(), "reference")
    assert report.ops["mac"] == 64 * 256 * 2500


def test_a_sample_is_the_frames_between_two_resets():
    assert estimate_energy(BAKE, FRAMES).per_sample is None
    report = estimate_energy(BAKE, FRAMES, reset_every=5)
    assert (report.per_sample["flashes"], report.per_sample["mac"]) == (5, 5 * 64 * 256)
    assert report.per_sample["total_j"] == pytest.approx(report.energy.total_pj / 500 * 1e-12, abs=0)


def test_a_livelier_tape_costs_more():
    silent, lively = (estimate_energy(BAKE, tape, reset_every=8).energy for tape in (0 * FRAMES, FRAMES))
    assert 0 == silent.sop_pj < silent.total_pj < lively.total_pj < lively.dense_pj


def test_no_frames_have_no_average():
    report = estimate_energy(decima8.encode_bake(BAKE), [])
    assert (report.energy.total_pj, set(report.per_flash.values())) == (0, {None})


def test_a_probe_is_given_the_run():
    board = SimpleNamespace(measure=lambda bake, frames, resets: Measurement("board", len(frames), resets.every))
    assert estimate_energy(BAKE, FRAMES[:9], reset_every=8, probe=board).measured == Measurement("board", 9, 8)
    absent = SimpleNamespace(measure=lambda *run: None)
    assert estimate_energy(BAKE, FRAMES[:9], probe=absent) == estimate_energy(BAKE, FRAMES[:9])
