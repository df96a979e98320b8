import csv
import json
from xml.etree import ElementTree

import pytest

import decima8
from decima8.dashboard.sweep_files import write_sweep
from decima8.testbench.gate.sweep import Point, with_pareto
from tests.support import CONFORMANCE, cli

BASES = {"cycles": "simulated", "latency": "simulated", "area": "synthesised", "energy": "modelled", "fmax": "modelled"}


def point(latency, area, energy, *, too_fast=False, library="cells"):
    figures = {"latency_us": latency, "cell_area": area, "energy_nj": energy, "too_fast": too_fast}
    bases = {f"{name}_basis": basis for name, basis in BASES.items()}
    return Point("8x8", 2, library, 50, 1, ram_bits=0, fmax_mhz=None, **figures, **bases)


def test_the_pareto_front_leaves_out_what_is_beaten_or_too_fast():
    points = [
        point(1, 3, 3),
        point(3, 1, 3),
        point(3, 3, 1),
        point(3, 3, 2),
        point(1, 3, 3),
        point(1, 1, 1, too_fast=True),
    ]
    assert [each.pareto for each in with_pareto(points)] == [True, True, True, False, True, False]


def test_a_librarys_name_stays_text(tmp_path):
    name = "=1+1 <b>$x^$"
    write_sweep(with_pareto([point(1, 2, 3, library=name)]), "a & b", tmp_path)
    assert next(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))["library"] == f"'{name}"
    assert {name, "a & b"} <= set(ElementTree.parse(tmp_path / "pareto.svg").getroot().itertext())


@pytest.mark.full
def test_a_sweep_and_then_another_from_the_cache(tmp_path):
    bake, tape = CONFORMANCE / "single-1x1.d8p", CONFORMANCE / "single-1x1.vsb"
    inputs = "--bake", bake, "--tape", tape, "--width", 2, "--height", 1, "--engines", 1, "--out", tmp_path
    done = cli("sweep", *inputs, "--workers", 1, "--clock-mhz", 10)
    assert done.returncode == 0, done.stderr
    # It would fail on this address, if it had a job to run.
    assert cli("sweep", *inputs, "--scheduler", "none://", "--clock-mhz", "1,20,9000").returncode == 0

    slow, fine, too_fast = points = json.loads((tmp_path / "sweep.json").read_text())["points"]
    with decima8.Rtl(decima8.load_bake(bake), decima8.CoreShape(2, 1, 1)) as core:
        cycles = core.run(decima8.load_tape(tape)).cycles.mean()
    assert fine["latency_us"] == pytest.approx(cycles / 20)
    assert {name: fine[f"{name}_basis"] for name in BASES} == BASES
    assert slow["energy_nj"] > fine["energy_nj"] > 0  # It leaks for longer.
    assert slow["cell_area"] == too_fast["cell_area"] > 0
    assert [(each["pareto"], each["too_fast"]) for each in points] == [(False, False), (True, False), (False, True)]
    rows = csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines())
    assert [*rows] == [{name: str(value) for name, value in each.items()} for each in points]
