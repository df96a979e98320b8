import numpy as np
import pytest

from decima8 import Bake, CoreShape, Route
from decima8.golden.graph import Graph
from decima8.hdl.closure import Closure
from decima8.testbench.stimulus import random_bake
from tests.hdl.harness import bits, memory, pulse, simulate, until

SHAPE = CoreShape(7, 6, 1)


def close(bake, locked, seeds=None):
    """The forward closure, or from `seeds` the reverse one. What lies beyond the bake is all ones."""
    dut, found = Closure(SHAPE), []
    beyond = (-1 << bake.width) % (1 << SHAPE.width)
    grid = bake.routing.reshape(bake.height, bake.width)
    routing = [{flag.name: bits(row & flag.value != 0) | beyond for flag in Route} for row in grid]
    states = [{"locked": bits(row)} for row in locked.reshape(grid.shape)]

    async def bench(ctx):
        ctx.set(dut.window, {"columns": (1 << bake.width) - 1, "last_row": bake.height - 1})
        await pulse(ctx, dut.forget)
        for tile in [] if seeds is None else np.flatnonzero(seeds).tolist():
            ctx.set(dut.seed.payload, {"x": tile % bake.width, "y": tile // bake.width})
            await pulse(ctx, dut.seed.valid)
            await ctx.tick()
        ctx.set(dut.reverse, seeds is not None)
        await pulse(ctx, dut.start)
        await until(ctx, ~dut.busy)
        for y in range(bake.height):
            ctx.set(dut.reached.at, y)
            await pulse(ctx, dut.reached.en)
            found.append(ctx.get(dut.reached.data))

    simulate(dut, bench, processes=[memory(dut.routing, routing), memory(dut.state, states)])
    return found


@pytest.mark.parametrize("seed", range(12))
def test_both_closures_match_golden(seed):
    rng = np.random.default_rng(seed)
    bake = random_bake(rng, int(rng.integers(3, 8)), int(rng.integers(1, 7)))
    locked, seeds = rng.random(bake.tile_count) < 0.8, rng.random(bake.tile_count) < 0.08
    graph = Graph(bake)
    assert close(bake, locked) == [bits(row) for row in graph.active(locked).reshape(bake.height, -1)]
    assert close(bake, locked, seeds) == [bits(row) for row in graph.with_ancestors(seeds).reshape(bake.height, -1)]


def test_a_path_that_turns_against_every_pass_is_followed_to_its_end():
    routing = np.tile([Route.S, Route.N], (6, 3))
    routing[-1, 0::2] = routing[0, 1::2] = Route.E
    routing[0, 0] |= Route.BUS_R
    assert close(Bake.build(6, 6, routing=routing.ravel()), np.ones(36, bool)) == [0b111111] * 6


def test_a_locked_ring_with_no_root_is_not_active():
    ring = Bake.build(2, 2, routing=[Route.E, Route.S, Route.N, Route.W])
    assert close(ring, np.ones(4, bool)) == [0, 0]
