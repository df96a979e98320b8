from dataclasses import replace

import numpy as np
import pytest

import decima8
from decima8 import Bake, Route
from decima8.emulator.compute import CHECKS, Candidate, Decima8Core, Host, LifCore, NeuronState, check_core
from decima8.testbench.stimulus import random_bake, random_tape

#: A tile that fires holds its lock for one more flash.
TILES = Bake.build(7, 5, lo=50, hi=32767, decay=30, routing=Route.BUS_R)
LIF = Candidate(LifCore, 9, 2.0)
CANDIDATES = {"lif": LIF, "decima8": Candidate(Decima8Core, 35, 110, {"bake": TILES})}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", CANDIDATES)
def test_our_cores_conform(name, check):
    assert check(CANDIDATES[name]) is None


def eager(self, post, dv):
    LifCore.apply_synaptic_delta(self, post, dv)
    self.end_cycle(0)


def forgetful(self, now):
    self.clear_fired_window()
    LifCore.end_cycle(self, now)


def hinted(self, now, candidates):
    if candidates:
        self.end_cycle(now)


FAULTS = {
    "life_cycle": {"get_utilization": lambda self: 2},
    "indices_out_of_range_are_ignored": {"_has": lambda self, idx: idx < 9},
    "only_the_end_of_a_cycle_fires": {"apply_synaptic_delta": eager},
    "only_scatter_fires": {"on_stage_end_scatter": lambda *_: None},
    "once_in_a_window": {"end_cycle": forgetful},
    "each_event_is_drained_once": {"drain_outputs": lambda self, clear=True: LifCore.drain_outputs(self)},
    "candidates_change_no_result": {"end_cycle_candidates": hinted},
    "the_gate_agrees_with_events": {"on_synaptic_event": lambda *_: None},
    "snapshots_come_back": {
        "write_neuron_state": lambda self, i, s: LifCore.write_neuron_state(self, i, s._replace(last_spike=0))
    },
}


@pytest.mark.parametrize("name", [check.__name__ for check in CHECKS])
def test_each_check_catches_a_core_that_breaks_its_rule(name):
    assert name in check_core(replace(LIF, make=type("Broken", (LifCore,), FAULTS[name])))


@pytest.mark.parametrize("by_deltas", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_window_is_goldens_flash_whether_the_input_is_a_chord_or_its_deltas(seed, by_deltas):
    rng = np.random.default_rng(seed)
    bake, core = random_bake(rng, 9, 5), Decima8Core()
    while not decima8.Emulator(bake).run(random_tape(rng, 30)).fired.size > 9:
        bake = random_bake(rng, 9, 5)
    golden, fires = decima8.Golden(bake), 0
    with Host() as host:
        host.add(core, 45, {"bake": bake})
        for chord in random_tape(rng, 30):
            for target, weight in enumerate(bake.weights.sum(axis=1) @ chord if by_deltas else chord):
                # The gate would refuse a tile that unlocks in a double strait's first tick, and listens in its second.
                core.apply_synaptic_delta(target, weight) if by_deltas else host.inject((core, target), weight)
            fired = golden.flash(chord).fired
            assert host.step() == fired
            assert [core.read_neuron_state(tile).v_mem for tile in range(45)] == golden.state().thr_cur.tolist()
            fires += len(fired)
    assert core.get_statistics()["fires"] == fires > 0


def test_fires_cross_from_core_to_core_in_one_window_each():
    listener = Bake.build(2, 1, lo=5, hi=99, routing=Route.BUS_R, weights=np.eye(2, 64, 2, int).reshape(2, 8, 8))
    with Host() as host:
        lif = host.add(LifCore(), 2)
        tiles = host.add(fabric := Decima8Core(), 2, {"bake": listener})
        host.connect(lif[0], (fabric, 3), 5)
        host.connect(tiles[1], tiles[0], 7)
        host.connect(tiles[0], lif[1], 1)
        host.inject(lif[0], 1)
        assert [host.step() for _ in range(5)] == [[0], [3], [2], [1], []]
        assert fabric.read_neuron_state(0) == NeuronState(7, 1, 2)


def test_the_host_drops_what_the_gate_refuses():
    with Host() as host:
        host.add(core := LifCore(), 1, {"refractory": 2})
        for _ in range(4):
            host.inject(0, 1)
            host.step()
    assert [core.get_statistics()[name] for name in ("spikes_delivered", "synaptic_inputs", "fires")] == [4, 2, 2]


def test_wrong_wiring_is_refused():
    host = Host()
    with pytest.raises(decima8.InputError, match="a tile for each of the 3 neurons"):
        host.add(Decima8Core(), 3, {"bake": TILES})
    with pytest.raises(decima8.InputError, match="no parameter 'treshold'"):
        host.add(LifCore(), 3, {"treshold": 2})
    with pytest.raises(decima8.InputError, match="there is no neuron 0"):
        host.inject(0, 1)


@pytest.mark.parametrize(("core", "params"), [(LifCore, {"leak": 1}), (Decima8Core, {"bake": TILES})])
def test_a_core_has_work_until_its_input_has_died_away(core, params):
    with Host() as host:
        host.add(core := core(), 35, params)
        assert not core.has_work()
        host.inject(3, 110)
        assert (host.step(), core.has_work()) == ([3], True)
        assert [host.step() for _ in range(9)] == [[]] * 9
        assert (core.has_work(), core.get_utilization()) == (False, 0.1)
