import subprocess
import sys

import numpy as np
import pytest

import decima8
from decima8.contract import tlv
from decima8.testbench.stimulus import random_bake, random_tape
from tests.support import ROOT, case_arguments, cli


@pytest.fixture(scope="module")
def core():
    with decima8.Rtl(core=decima8.CoreShape.choose(8, 8)) as rtl:
        yield rtl


def test_a_bake_too_large_is_refused_and_the_old_one_goes_on(core):
    rng, fabric = np.random.default_rng(1), decima8.Lockstep(core)
    fabric.bake(random_bake(rng, 8, 8))
    with pytest.raises(decima8.BakeError, match="TopologyMismatch: a 9x2 grid does not fit a core of 8x8"):
        fabric.bake(random_bake(rng, 9, 2))
    assert len(fabric.run(random_tape(rng, 20))) == 20


def test_the_driver_moves_topology_to_the_front(core):
    bake = random_bake(np.random.default_rng(2), 3, 3)
    header, (*tlvs, crc) = tlv.split(decima8.encode_bake(bake))
    core.bake(tlv.join(header, [*tlvs[::-1], crc]))
    assert core.baked == bake


def test_a_hardware_reset_leads_to_not_baked(core):
    core.bake(decima8.Bake.build(2, 2))
    core.restart()
    with pytest.raises(decima8.NotBaked):
        core.flash([0] * 8)


def test_check_at_the_pins():
    done = cli("check", *case_arguments("ring-3x2"), "--top", "decima8")
    assert (done.returncode, done.stdout[:26]) == (0, "OK: 24 frames, no mismatch")


def test_make_sim_fails_if_a_suite_does_not_run():
    command = [sys.executable, "-m", "pytest", "--sim-table", "tests/sim/test_conformance.py", "-k", "ring"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert "1 passed" in done.stdout
    assert (done.returncode, done.stdout.count("NOT RUN")) == (1, 3)
