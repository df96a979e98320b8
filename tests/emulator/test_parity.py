"""The emulator against golden."""

import copy
import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import decima8
from decima8 import Bake, Route, State
from decima8.testbench.parity import Parity
from decima8.testbench.stimulus import play_session, random_bake, random_tape
from tests.support import DIGITS, WORKLOADS, answers, digits

SEEDS = st.integers(0, 1 << 32)


def agree(seed, grids, flashes):
    """Play on each grid in turn, with resets and bad blobs, and go back to earlier states."""
    rng, both = np.random.default_rng(seed), Parity()
    for grid in grids:
        play_session(both, rng, grid, flashes)
        saved, twin = both.state(), copy.deepcopy(both.dense)
        both.run(random_tape(rng, flashes // 4))
        if rng.random() < 0.5:
            both.sparse = decima8.Emulator(both.baked)
        both.dense = twin
        both.sparse.restore(saved)
        assert both.state() == saved
        both.reset_domain(int(rng.integers(4)))
        both.run(random_tape(rng, flashes // 2))
        for chord in random_tape(rng, 3):
            assert both.sparse.flash(chord, 5) == both.dense.flash(chord, 5)
        assert both.state() == both.dense.state()
    assert both.difference is None


@settings(max_examples=150)
@given(SEEDS, st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=2))
@example(1, [(1, 1)])
def test_small_grids(seed, grids):
    agree(seed, grids, 60)


@settings(max_examples=8)
@given(SEEDS, st.integers(1, 255), st.integers(1, 255))
@example(2, 255, 255)
def test_large_grids(seed, width, height):
    agree(seed, [(width, height)], 12)


@pytest.mark.parametrize("grid", [(128, 128), (129, 128), (65535, 1), (1, 65535), (32767, 2), (2, 32767)], ids=str)
def test_extreme_grids(grid):
    agree(3, [grid], 8)


def test_field_limits():
    agree(4, [(128, 32)] * 10, 20)


@pytest.mark.parametrize("grids", [pytest.param(8, marks=pytest.mark.full), pytest.param(60, marks=pytest.mark.long)])
def test_activity_that_wanders_across_a_large_grid(grids):
    settings(max_examples=grids)(given(SEEDS, st.integers(100, 255), st.integers(100, 255))(wander))()


def wander(seed, width, height):
    rng = np.random.default_rng(seed)
    bake = random_bake(rng, width, height)
    routing = bake.routing & ~np.uint16(Route.BUS_R) | np.uint16(rng.choice([Route.S | Route.NW, Route.N | Route.SE]))
    routing[rng.integers(bake.tile_count, size=6)] |= np.uint16(Route.BUS_R)
    eager = rng.random(bake.tile_count) < 0.93
    changes = {"lo": np.where(eager, -32768, bake.lo), "hi": np.where(eager, 32767, bake.hi)}
    assert decima8.compare_dense(dataclasses.replace(bake, routing=routing, **changes), random_tape(rng, 60)).parity


@pytest.mark.parametrize("path", sorted(WORKLOADS.glob("*.d8p")), ids=lambda path: path.stem)
def test_workloads(path):
    comparison = decima8.compare_dense(decima8.load_bake(path), decima8.load_tape(WORKLOADS / "random.vsb")[:400])
    assert comparison.parity
    assert 0 < comparison.sop_over_mac < 1


def test_parity_can_fail():
    both = Parity(Bake.build(2, 1, routing=Route.BUS_R))
    both.sparse.restore(State(np.array([0, 5]), np.zeros(2, bool)))
    both.run([[0] * 8])
    assert both.difference == (0, (1, 1, 0), "thr_cur", 0, 5)


@pytest.mark.parametrize(("tiles", "right"), [(256, 402), (1024, 534), (4096, 556)])
def test_digits(tiles, right):
    images, labels = digits()
    trace = decima8.Emulator(decima8.load_bake(DIGITS / f"digits-{tiles}.d8p")).run(
        images.reshape(-1, 8), reset_every=8
    )
    assert (answers(trace) == labels).sum() == right


def test_every_tile_firing_in_every_frame_of_a_long_run():
    swarm = decima8.Emulator(Bake.build(20, 15, routing=Route.BUS_R, weights=1, hi=999))
    trace = swarm.run(np.ones((40_000, 8), np.uint8), reset_every=1)
    assert np.array_equal(trace.fired, np.tile(np.arange(300), 40_000))
    assert np.array_equal(trace.tag, np.arange(40_000))


def test_threads_and_copies_are_independent():
    frames = decima8.load_tape(WORKLOADS / "random.vsb")
    frames.flags.writeable = False
    swarm = decima8.Emulator(decima8.load_bake(WORKLOADS / "mesh-4096.d8p"))
    swarm.run(frames[:50])
    swarms = [copy.deepcopy(swarm), pickle.loads(pickle.dumps(swarm))]
    with ThreadPoolExecutor(2) as pool:
        traces = list(pool.map(lambda each: each.run(frames), swarms))
    expected = swarm.run(frames)
    assert all(trace.records.tobytes() == expected.records.tobytes() for trace in traces)


@pytest.mark.parametrize(
    ("thr_cur", "locked", "words"),
    [
        ([0], [0], "shapes"),
        ([0.0, 0.0], [0, 0], "integers"),
        ([0, 40000], [0, 0], "tile 1: thr_cur does not fit"),
        ([0, 6], [0, 1], "tile 1: it is locked outside its corridor"),
    ],
)
def test_an_impossible_state_is_refused(thr_cur, locked, words):
    with pytest.raises(decima8.InputError, match=words):
        decima8.Emulator(Bake.build(2, 1, hi=5)).restore(State(np.array(thr_cur), np.array(locked)))
