"""The contract's rules, each on a fabric small enough to work out by hand, on every engine."""

import numpy as np
import pytest

import decima8
from decima8 import Bake, Route
from tests.support import CASES, assert_conforms

ROOT, WRITER = Route.BUS_R, Route.BUS_W
#: `delta` is lane 0 less lane 1.
UP_DOWN = np.array([[1, -1, 0, 0, 0, 0, 0, 0]] + [[0] * 8] * 7)


@pytest.fixture(scope="module", params=["Golden", "Emulator", "Rtl"])
def engine(request):
    settings = {"core": decima8.CoreShape.choose(8, 8)} if request.param == "Rtl" else {}
    with getattr(decima8, request.param)(**settings) as fabric:
        yield fabric


def play(engine, deltas, width=1, **fields):
    engine.bake(Bake.build(width, 1, **({"routing": ROOT, "weights": UP_DOWN} | fields)))
    return engine.run([[max(delta, 0), max(-delta, 0)] + [0] * 6 for delta in deltas], states=True)


def test_decay_stops_at_zero_from_both_sides(engine):
    assert play(engine, [9, 0, 0, -9, 0, 0], decay=4).states.thr_cur.ravel().tolist() == [5, 1, 0, -5, -1, 0]


def test_decay_comes_before_the_clamp(engine):
    engine.bake(Bake.build(1, 1, routing=ROOT, weights=7, decay=20))
    assert engine.run([[15] * 8] * 6, states=True).states.thr_cur[-3:, 0].tolist() == [26800, 32767, 32767]


def test_a_locked_tile_ignores_input_decays_and_unlocks(engine):
    trace = play(engine, [12, 15, 15, 0], lo=7, hi=10, decay=2)
    assert trace.states.thr_cur.ravel().tolist() == [10, 8, 6, 4]
    assert trace.states.locked.ravel().tolist() == [True, True, False, False]
    assert trace.fired_count.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("fields", "deltas", "fires"),
    [
        ({"lo": -1, "hi": 1}, [0, 0], [0, 0]),
        ({"lo": 3, "hi": 3}, [3, 0], [0, 0]),
        ({"lo": 3, "hi": 4, "decay": 5}, [14, 0], [0, 1]),
    ],
    ids=["resting inside", "empty corridor", "decaying into it"],
)
def test_what_fires(engine, fields, deltas, fires):
    assert play(engine, deltas, **fields).fired_count.tolist() == fires


def test_a_relay_moves_a_tile_a_flash_and_collapses_behind_its_root(engine):
    trace = play(engine, [3, 3, 3, 3], 3, routing=[ROOT | Route.E, Route.E, 0], lo=1, hi=9, decay=[1, 0, 0])
    assert [result.fired for result in trace] == [[0], [1], [2], [0]]
    assert trace.states.thr_cur.tolist() == [[2, 0, 0], [1, 3, 0], [0, 3, 3], [2, 0, 0]]


def test_locked_writers_sum_the_chord_and_clip(engine):
    trace = play(engine, [7, 8], 2, routing=ROOT | WRITER, lo=1, hi=99)
    assert (trace.readout[:, 0].tolist(), trace.bus_clip.tolist()) == ([14, 15], [0, 1])
    assert trace.flags32.tolist() == [0x1_0005, 0x3]


def test_an_unlocked_writer_drives_its_rows_only_under_a_locked_parent(engine):
    trace = play(engine, [9, 9], 2, routing=[ROOT | Route.E, ROOT | WRITER], lo=[10, 0], hi=[99, 0])
    assert trace.readout[:, 0].tolist() == [0, 2]


def test_the_winner_has_the_highest_priority_then_the_lowest_id(engine):
    result = play(engine, [1], 4, hi=5, domain=[3, 3, 3, 9], priority=[1, 2, 2, 0], pattern=[7, 0, 8, 6])[0]
    assert result.winners == [(3, 1, 0, 2, True), (9, 3, 6, 0, False)]
    assert result.fired_patterns == [(3, 0, 7), (3, 2, 8), (9, 3, 6)]


def test_auto_reset_spares_the_winner_and_its_ancestors(engine):
    routing = [ROOT | Route.E, ROOT | Route.E, ROOT, ROOT]
    trace = play(engine, [2], 4, routing=routing, hi=[0, 5, 0, 0], domain=[0, 0, 0, 1], reset_mask=[2, 1, 2, 2])
    assert (trace.states.thr_cur.tolist(), trace.auto_reset_mask16.tolist()) == ([[2, 2, 0, 2]], [1])


def test_double_strait_reports_only_the_second_tick(engine):
    trace = play(engine, [2], 2, lo=[2, 4], hi=9, double_strait=True)
    assert (trace[0].fired, trace.states.thr_cur.tolist()) == ([1], [[2, 4]])


def test_readout_mode_1_shows_the_lowest_masked_domain(engine):
    trace = play(engine, [1, 1], 3, hi=5, domain=[0, 5, 2], readout_mode=1, winner_domain_mask=0b100100)
    assert trace.readout.tolist() == [[2] + [0] * 7, [0] * 8]


def test_in_clip_and_the_tag(engine):
    play(engine, [])
    result = engine.flash([300, 0, 16, 15, 0, 0, 0, 0], tag=0xFFFF_FFFF)
    assert (result.ingress, result.in_clip) == ([15, 0, 15, 15, 0, 0, 0, 0], 0b101)
    assert (result.flags32, result.tag) == (1, 0xFFFF_FFFF)


def test_reset_domain_clears_only_the_named_domains(engine):
    play(engine, [4], 3, domain=[0, 1, 15])
    engine.reset_domain(0x8001)
    assert engine.state().thr_cur.tolist() == [0, 4, 0]


def test_baking_is_atomic_and_empties_staging(engine):
    blob = decima8.encode_bake(play(engine, [4]).bake)
    engine.stage(blob[:100])
    with pytest.raises(decima8.BakeError, match="BakeBadLen"):
        engine.bake()
    with pytest.raises(decima8.BakeError, match="BakeNoBlob"):
        engine.bake()
    assert engine.state().thr_cur.tolist() == [4]
    engine.stage(blob[:100])
    engine.stage(blob[100:], append=True)
    engine.bake()
    assert engine.state().thr_cur.tolist() == [0]


@pytest.mark.parametrize("chord", [[1] * 7, [-1] + [0] * 7, [0.5] * 8, "12345678", None, [[0] * 8]])
def test_a_malformed_chord_changes_nothing(engine, chord):
    play(engine, [4], decay=1)
    with pytest.raises(decima8.InputError):
        engine.flash(chord)
    assert engine.state().thr_cur.tolist() == [3]


@pytest.mark.parametrize("kind", ["Golden", "Emulator"])
def test_events_before_a_bake(kind):
    fabric = getattr(decima8, kind)()
    for event in (lambda: fabric.flash([0] * 8), lambda: fabric.reset_domain(1), fabric.state):
        with pytest.raises(decima8.NotBaked):
            event()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("engine_name", ["golden", "emulator"])
def test_conformance(name, engine_name):
    assert assert_conforms(name, engine_name) > 0
