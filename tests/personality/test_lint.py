import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decima8
from decima8 import Builder, Route
from decima8.personality.reach import Reach, why_unreachable
from decima8.testbench.stimulus import random_bake, random_tape
from tests.support import cli


def clean(width=128, height=32, **settings):
    """A root and its child, which no core plays differently unless it is baked again."""
    builder = Builder(width, height, **{"bake_id": 1} | settings)
    for x in range(2):
        builder.tile(x, 0, lo=5, hi=50, pattern=1, domain=x, column_sums=[3] * 8)
    return builder.tile(0, 0, routing=Route.BUS_R | Route.E)


def found(builder):
    return {(each.kind, each.rule, *each.tiles) for each in decima8.lint(builder.build())} - {
        ("both cores", "baking-again")
    }


def test_a_clean_bake():
    assert [each.rule for each in decima8.lint(clean().build())] == ["baking-again"]


@pytest.mark.parametrize(
    ("builder", "expected"),
    [
        (clean().tile(0, 0, routing=Route.BUS_R), {("warning", "never-active", 1)}),
        (clean().tile(0, 0, routing=Route.E), {("warning", "no-root"), ("warning", "never-active", 0, 1)}),
        (clean().tile(0, 0, decay=360), {("warning", "unreachable-corridor", 0), ("warning", "never-active", 1)}),
        (clean().tile(1, 0, lo=-9, hi=-1), {("warning", "unreachable-corridor", 1)}),
        (clean().tile(1, 0, routing=Route.NE), {("warning", "edge-off-grid", 1)}),
        (clean(field_limit=256).tile(32, 0, hi=1), {("warning", "never-active", 32), ("C core", "grid")}),
        (clean().tile(1, 0, pattern=0), {("both cores", "pattern-0", 1)}),
        (clean().tile(1, 0, reset_mask=4, domain=0), {("C++ core", "auto-reset-mask", 1)}),
        (
            clean().tile(1, 0, reset_mask=4, pattern=0),
            {("C core", "auto-reset-mask", 1), ("both cores", "pattern-0", 1)},
        ),
        (clean().tile(1, 0, reset_mask=1), {("C core", "spared-tiles", 0)}),
        (clean().tile(1, 0, reset_mask=4, routing=Route.W), {("C++ core", "spared-tiles", 0, 1)}),
        (clean().tile(1, 0, routing=Route.BUS_W), {("C core", "drive", 1)}),
        (clean().tile(1, 0, priority=7), {("C core", "priority-7", 1)}),
        (clean(bake_id=0), {("both cores", "bake-id-0")}),
        (clean(double_strait=True), {("C core", "double-strait")}),
        (clean(readout_mode=1), {("C core", "readout-mode-1")}),
        (clean().tile(1, 0, pattern=256), {("C++ core", "pattern-above-255", 1)}),
        (clean(32, 8), {("C++ core", "grid")}),
        (clean(16, 16), {("C++ core", "grid"), ("C core", "grid")}),
    ],
)
def test_each_rule_finds_its_case_alone(builder, expected):
    assert found(builder) == expected


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_what_lint_rules_out_never_happens(seed):
    rng = np.random.default_rng(seed)
    bake = random_bake(rng, 8, 6)
    bake = replace(bake, weights=bake.weights // 2 * 2 % 8 if seed % 2 else bake.weights)
    trace, reach = decima8.Emulator(bake).run(random_tape(rng, 400), reset_every=25, states=True), Reach(bake)
    assert reach.fires[trace.fired].all()
    assert not trace.states.thr_cur[:, ~reach.active].any()


@settings(max_examples=40)
@given(
    st.integers(-40, 40),
    st.integers(1, 3),
    st.sampled_from([0, 0, 4, 6, 200]),
    st.lists(st.sampled_from([-12, 7, 8, 12]), max_size=2),
)
def test_a_corridor_is_called_unreachable_just_if_no_walk_finds_it(lo, span, decay, sums):
    deltas = np.array([0])
    for each in sums:
        deltas = np.unique(deltas[:, None] + each * np.arange(16))
    seen, frontier, locks = np.zeros(65536, bool), np.array([0]), False
    while len(frontier) and not locks:
        raw = frontier[:, None] + deltas
        after = (np.sign(raw) * np.maximum(abs(raw) - decay, 0)).clip(-32768, 32767)
        locks = ((lo <= after) & (after <= lo + span) & ((deltas != 0) | (raw < lo) | (raw > lo + span))).any()
        frontier = np.unique(after[~seen[after]])
        seen[frontier] = True
    assert locks == (why_unreachable(lo, lo + span, decay, sums) is None)


def test_the_command_fails_on_a_mistake_alone(tmp_path):
    decima8.save_bake(clean(4, 4).build(), tmp_path / "good.d8p")
    decima8.save_bake(clean(4, 4).tile(1, 0, routing=Route.N).build(), tmp_path / "bad.d8p")
    good, bad = cli("lint", tmp_path / "good.d8p"), cli("lint", tmp_path / "bad.d8p", "--json")
    assert (good.returncode, good.stdout.splitlines()[-1]) == (0, "Warnings: 0. Differences from upstream's cores: 3.")
    assert (bad.returncode, json.loads(bad.stdout.splitlines()[0])["tiles"]) == (1, [1])
