"""The event counter, against the RTL's own cycle counts and against counts by hand."""

import numpy as np
import pytest

import decima8
from decima8 import Bake, CoreShape, Route
from decima8.costs.calibrated.events import EventCounter
from decima8.costs.calibrated.fit import Sample, fit
from decima8.costs.calibrated.memory import EVENTS
from decima8.testbench.stimulus import random_bake, random_grid, random_tape

SHAPE = CoreShape.choose(8, 8)


def events(bake, *pieces, **resets):
    counter, played = EventCounter(bake, SHAPE, macros=True), 0
    for frames in pieces:
        played += len(counter.run(frames, first_frame=played, **resets))
    return counter.events()


def test_a_relay_that_climbs_counted_by_hand():
    bake = Bake.build(1, 2, routing=[Route.BUS_W, Route.BUS_R | Route.N], weights=1, lo=[999, 1], hi=999)
    counted = events(bake, [[3, 0, 0, 0, 0, 0, 0, 0]] * 2)
    # The second tick needs a second pass, upward. In it the root is locked, and the writer above it is multiplied.
    expected = {"ticks": 2, "passes": 3, "closure_rows": 6, "words": 4, "updated_words": 3, "updates": 3, "sums": 2}
    expected |= {"fires": 1, "drivers": 1, "chord_toggles": 2, "chord_ones": 4}
    assert {name: counted[name] for name in expected} == expected


def test_events_give_the_cycles_of_the_rtl():
    rng, samples = np.random.default_rng(1), []
    with decima8.Rtl(core=SHAPE) as rtl:
        for _ in range(120):
            bake, frames = random_bake(rng, *random_grid(rng, 8, 8)), random_tape(rng, 20)
            resets = {"reset_mask": int(rng.choice([0, 0, 5])), "reset_on_winner": rng.random() < 0.3}
            rtl.bake(bake)
            cycles, counted = rtl.run(frames, **resets).cycles.sum(), events(bake, frames, **resets)
            assert events(bake, frames[:7], frames[7:], **resets) == counted
            samples.append(Sample(counted, cycles, {"all": cycles}))
    assert fit(samples[:90]).errors(samples[90:]).cycles_worst < 0.01


def test_the_fit_finds_known_costs():
    rng = np.random.default_rng(2)
    counts = [dict(zip(EVENTS, rng.integers(1, 999, len(EVENTS)), strict=True)) for _ in range(80)]
    costs = fit(
        [Sample(each, 2.0 * each["words"], {"bus": 0.5 * each["copies"] + 3 * each["ticks"]}) for each in counts]
    )
    found = {event: cost for event, cost in costs.stages["bus"].items() if cost > 1e-9}
    assert (found, costs.cycles["words"]) == ({"copies": pytest.approx(0.5), "ticks": pytest.approx(3)}, 2)
