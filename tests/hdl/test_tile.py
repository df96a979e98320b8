import itertools

import numpy as np
import pytest
from amaranth import Module, Signal, signed
from amaranth.sim import Simulator

from decima8.golden import tile as golden
from decima8.hdl.layouts import COLUMN_SUM, WEIGHT
from decima8.hdl.tile import Accumulator, WeightedSum, row_level
from tests.hdl.harness import simulate


@pytest.mark.parametrize(("shape", "greatest"), [(WEIGHT, 7), (COLUMN_SUM, 56)])
def test_weighted_sum_takes_a_tile_in_every_cycle(shape, greatest):
    rng, dut = np.random.default_rng(1), WeightedSum(shape)
    weights = np.vstack([rng.integers(-greatest, greatest + 1, (50, 8)), [greatest] * 8, [-greatest] * 8])

    async def bench(ctx):
        ctx.set(dut.en, 1)
        for chord in ([15] * 8, rng.integers(0, 16, 8).tolist()):
            ctx.set(dut.chord, chord)
            totals = []
            for row in [*weights.tolist(), *[[0] * 8] * (dut.LATENCY - 1)]:
                ctx.set(dut.weights, row)
                await ctx.tick()
                totals.append(ctx.get(dut.total))
            assert totals[dut.LATENCY - 1 :] == (weights @ chord).tolist()

    simulate(dut, bench)


def test_row_level_for_every_row_sum():
    m, sums = Module(), np.arange(-840, 841)
    row_sum = Signal(signed(11))
    level = Signal(4)
    m.d.comb += level.eq(row_level(row_sum))

    async def bench(ctx):
        for value, expected in zip(sums.tolist(), golden.row_levels(sums).tolist(), strict=True):
            ctx.set(row_sum, value)
            assert ctx.get(level) == expected

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()


def test_accumulator_at_every_mix_of_corners():
    corridors = [(-32768, 32767), (0, 0), (-1, 0), (0, 1), (4, 6), (-6, -4), (32766, 32767), (-32768, -32767)]
    corners = itertools.product(
        [-32768, -32767, -7, -1, 0, 1, 5, 7, 32766, 32767], [0, 1], [-6720, -2, 0, 1, 6720], corridors, [0, 1, 2, 32767]
    )
    # A locked tile is always inside its corridor.
    cases = [(t, k, d, lo, hi, decay) for t, k, d, (lo, hi), decay in corners if not k or (lo <= t <= hi and lo < hi)]
    thr, locked, *rest = np.array(cases).T
    expected = list(zip(*(each.tolist() for each in golden.step(thr, locked.astype(bool), *rest)), strict=True))
    dut = Accumulator()

    async def bench(ctx):
        ctx.set(dut.en, 1)
        found = []
        for case in cases + cases[: dut.LATENCY - 1]:
            for port, value in zip(
                (dut.thr_cur, dut.locked, dut.delta, dut.fuse.lo, dut.fuse.hi, dut.fuse.decay), case, strict=True
            ):
                ctx.set(port, value)
            await ctx.tick()
            found.append((ctx.get(dut.thr_next), ctx.get(dut.locked_next)))
        assert found[dut.LATENCY - 1 :] == expected

    simulate(dut, bench)
