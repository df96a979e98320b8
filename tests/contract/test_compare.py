from dataclasses import replace

import pytest

import decima8
from decima8.contract.compare import first_difference
from decima8.contract.results import RECORD
from tests.support import CONFORMANCE


def play():
    golden = decima8.Golden(decima8.load_bake(CONFORMANCE / "ring-3x2.d8p"))
    return golden.run(decima8.load_tape(CONFORMANCE / "ring-3x2.vsb"), first_frame=100, states=True)


def test_equal_traces_have_no_difference():
    assert first_difference(play(), play()) is None


@pytest.mark.parametrize("field", [name for name in RECORD.names if name != "fired_count"])
def test_every_output_is_compared(field):
    found = play()
    found.records[field][[3, 7]] ^= 1
    difference = first_difference(play(), found)
    assert (difference.frame, difference.field.removesuffix("[0]")) == (103, field)


@pytest.mark.parametrize("field", ["thr_cur", "locked"])
def test_a_tiles_state_comes_before_the_outputs(field):
    found = play()
    getattr(found.states, field)[2, [4, 5]] ^= True
    found.records["flags32"][2] = 0
    assert first_difference(play(), found)[:3] == (102, (4, 1, 1), field)


def test_a_fired_tile_is_compared():
    found = play()
    fired = found.fired.copy()
    fired[1] = 4
    assert first_difference(play(), replace(found, fired=fired)) == (101, (1, 1, 0), "fired", 1, 0)
