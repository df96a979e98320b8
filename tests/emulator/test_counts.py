import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decima8
from decima8 import Bake, Route
from decima8.golden.graph import Graph
from decima8.testbench.stimulus import random_bake, random_tape
from tests.support import WORKLOADS


def test_a_relay_counted_by_hand():
    weights = np.zeros((8, 8), int)
    weights[:3, 0] = 1
    relay = Bake.build(3, 1, routing=[Route.BUS_R | Route.E, Route.BUS_W, 0], weights=weights, lo=1, hi=99)
    swarm = decima8.Emulator(relay, count=True)
    swarm.run([[1, 2, 0, 0, 0, 0, 0, 0]] * 4, reset_every=3)
    assert {name: values.tolist() for name, values in swarm.counts().per_tile.items()} == {
        "sop": [32, 16, 0],
        "mac": [256, 256, 256],
        "ac": [4, 2, 0],
        "effective_macs": [6, 3, 0],
        "fires": [2, 1, 0],
        "collapses": [0, 1, 0],
        "bus_drives": [0, 2, 0],
    }
    assert (swarm.counts().timesteps, swarm.counts().sop_over_mac) == (4, 48 / 768)


@settings(max_examples=40)
@given(st.integers(0, 1 << 32), st.integers(1, 50), st.integers(1, 50))
def test_counts_follow_their_definitions(seed, width, height):
    rng = np.random.default_rng(seed)
    bake = dataclasses.replace(random_bake(rng, width, height), double_strait=False, reset_mask=0)
    swarm, golden, graph = decima8.Emulator(bake, count=True), decima8.Golden(bake), Graph(bake)
    expected, was_active = dict.fromkeys(swarm.counts().per_tile, 0), np.zeros(bake.tile_count, bool)
    for chord in random_tape(rng, 30):
        before = golden.state().locked
        for engine in (golden, swarm):
            engine.flash(chord)
        active, locked = graph.active(before), golden.state().locked
        listening, writers = active & ~before, active & (bake.routing & Route.BUS_W.value != 0)
        in_this_tick = {
            "sop": listening * 8 * np.count_nonzero(chord),
            "mac": np.full(bake.tile_count, 64),
            "ac": active,
            "effective_macs": listening * np.count_nonzero(bake.weights * chord, axis=(1, 2)),
            "fires": locked & ~before,
            "collapses": was_active & ~active,
            "bus_drives": writers & (locked | graph.children_of(locked)),
        }
        expected, was_active = {name: expected[name] + in_this_tick[name] for name in expected}, active
        mask = int(rng.choice([0, 0, 0, rng.integers(1 << 16)]))
        for engine in (golden, swarm):
            engine.reset_domain(mask)
    for name, values in swarm.counts().per_tile.items():
        assert np.array_equal(values, expected[name]), name


def test_one_runs_counts_with_double_strait_and_a_field_limit():
    bake = dataclasses.replace(decima8.load_bake(WORKLOADS / "mesh-256.d8p"), double_strait=True)
    swarm = decima8.Emulator(bake, count=True)
    swarm.run([[1] * 8] * 3)
    earlier = swarm.counts()
    swarm.run([[1] * 8] * 5)
    counts = swarm.counts() - earlier
    assert (counts.flashes, counts.timesteps, counts.mac) == (5, 10, 10 * 256 * 64)
    assert not counts.per_tile["ac"].reshape(32, 128)[:, 32:].any()


def test_counts_that_were_not_kept_are_an_error():
    with pytest.raises(decima8.Unsupported, match="count=True"):
        decima8.Emulator(Bake.build(1, 1)).counts()
