"""The test plan names only what exists, and leaves nothing out."""

import re
from collections import Counter

import pytest

import decima8
from decima8.hdl.export import fabric_verilog
from decima8.testbench import pin_tests
from decima8.testbench.events import Apply, Flashes, ResetDomain, Stage
from decima8.testbench.formal.prover import PROOFS
from decima8.testbench.signoff import code_coverage
from decima8.testbench.signoff.code_coverage import Point, Waiver
from decima8.testbench.signoff.coverpoints import POINTS, hits
from decima8.testbench.signoff.report import load_plan
from tests.support import ROOT, cli

PLAN = load_plan()


def test_every_section_and_ruling_is_planned():
    clauses = {clause.partition(".")[0] for item in PLAN for clause in item.clauses.split(", ")}
    assert clauses == {f"§{number}" for number in range(2, 19)} - {"§17"} | {f"R{number}" for number in range(1, 13)}


def test_every_proof_and_coverpoint_is_planned():
    assert {proof for item in PLAN for proof in item.proofs} == set(PROOFS)
    assert {point for item in PLAN for point in item.coverpoints} == set(POINTS)


def test_every_planned_test_exists():
    for file, _, name in (test.partition("::") for item in PLAN for test in item.tests):
        assert name in pin_tests.NAMES if file == "pins" else f"def {name}(" in (ROOT / "tests" / file).read_text()


def test_a_coverpoint_is_hit_only_when_it_comes_up():
    bake = decima8.Bake.build(1, 1, lo=8, hi=16, routing=decima8.Route.BUS_R, weights=1)
    flash = Flashes(bytes([1, 0, 0, 0, 0, 0, 0, 0]), bytes(2))
    assert hits([flash, Stage(decima8.encode_bake(bake)), Apply(), flash, ResetDomain(0xFFFF)]) == Counter(
        ["not_baked.flash", "active.root", "grid.one_tile", "fuse.fires_at_lo", "winner.alone", "reset_domain.all"]
    )


def test_a_waiver_excuses_only_its_own_arm():
    counts = Counter({Point("line", "top", 1, 0, "if"): 0, Point("line", "top", 1, 1, "else"): 0})
    holes = code_coverage.holes(counts, "if (a)", [waiver := Waiver("top", r"\(a\)", "else", "a is tied high")])
    assert [hole.waiver for hole in holes] == [None, waiver]


@pytest.mark.full
def test_a_coverage_run_reports_what_it_reached_and_what_it_missed(tmp_path):
    done = cli("coverage", "--verilog", fabric_verilog(decima8.CoreShape(2, 1, 1)), "--effort", 5, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    reached, lines, toggled, toggles = map(
        int, re.search(r"branches (\d+) of (\d+).*toggles (\d+) of (\d+)", done.stdout).groups()
    )
    assert 0.8 * lines < reached < lines
    assert 0 < toggled < toggles
    page = (tmp_path / "index.html").read_text()
    assert '<li class="hit"><code>active.root' in page
    assert '<li class="missed"><code>grid.4096_tiles' in page
    assert f"{reached:,} of {lines:,}" in page
