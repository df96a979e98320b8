"""The worst case that docs/hardware.md gives as a formula, and the mean that docs/fpga.md relies on."""

import math

import numpy as np
import pytest

import decima8
from decima8 import Bake, CoreShape, Route
from tests.support import DIGITS, WORKLOADS

pytestmark = pytest.mark.full
SHAPE = CoreShape(128, 32, 16)
ONE = [1, 0, 0, 0, 0, 0, 0, 0]


def bound(bake, *, turns, fires, drivers):
    w, h = bake.window
    search, sweep = (turns + 2) * (h + 4), h * math.ceil(w / SHAPE.engines)
    tick = 32 + search + sweep + h + max(fires, 8 * drivers + 16)
    auto_reset = 48 + search + sweep if bake.reset_mask.any() else 0
    return (tick + auto_reset) * (1 + bake.double_strait)


@pytest.fixture(scope="module")
def core():
    with decima8.Rtl(core=SHAPE) as rtl:
        yield rtl


def test_the_snake_as_it_grows_through_every_tile(core):
    bake = decima8.load_bake(WORKLOADS / "snake-4096.d8p")
    core.bake(bake)
    trace = core.run(decima8.load_tape(WORKLOADS / "random.vsb")[:6000])
    assert core.state().locked.all()
    assert trace.cycles.max() <= bound(bake, turns=0, fires=1, drivers=1)


@pytest.mark.long
def test_a_snake_that_turns_in_every_column_comes_close(core):
    routing = np.zeros((32, 128), int)
    routing[:, 0::2], routing[:, 1::2] = Route.S, Route.N
    routing[-1, 0::2] = routing[0, 1::2] = Route.E
    routing[0, 0] |= Route.BUS_R
    mask = np.arange(4096) == 127  # The tail resets, and spares the whole snake.
    bake = Bake.build(128, 32, routing=routing.ravel(), weights=1, lo=1, hi=99, reset_mask=mask * 1, double_strait=True)
    core.bake(bake)
    worst = core.run([ONE] * 2048).cycles.max()
    assert 0.7 < worst / bound(bake, turns=127, fires=1, drivers=0) <= 1


def test_every_other_tile_driving_comes_close(core):
    parents = np.arange(4096) % 2 == 0
    routing = np.where(parents, Route.BUS_R | Route.E, Route.BUS_R | Route.BUS_W)
    bake = Bake.build(128, 32, routing=routing, weights=parents[:, None, None] * np.ones((8, 8), int), lo=1, hi=99)
    core.bake(bake)
    assert 0.95 < core.run([ONE]).cycles[0] / bound(bake, turns=0, fires=2048, drivers=2048) <= 1


@pytest.mark.parametrize(
    ("name", "cycles"), [("dense", 600), ("chains", 600), ("forest", 600), ("digits", 600), ("mesh", 1200)]
)
def test_a_flash_takes_10_microseconds_at_60_mhz_and_20_on_the_mesh(core, name, cycles):
    folder, tape, every = (DIGITS, "digits.vsb", 8) if name == "digits" else (WORKLOADS, "random.vsb", 0)
    core.bake(decima8.load_bake(folder / f"{name}-4096.d8p"))
    assert core.run(decima8.load_tape(folder / tape)[:1000], reset_every=every).cycles.mean() <= cycles
