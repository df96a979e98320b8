import numpy as np

from decima8 import CoreShape
from decima8.golden import rules
from decima8.hdl.winners import Arbiter
from decima8.testbench.stimulus import random_bake
from tests.hdl.harness import pulse, simulate


def test_winners_and_collisions_match_golden():
    rng, dut = np.random.default_rng(1), Arbiter(CoreShape(8, 4, 1))

    async def bench(ctx):
        for _ in range(40):
            bake = random_bake(rng, 8, 4)
            fired = np.flatnonzero(rng.random(32) < rng.random()).tolist()
            await pulse(ctx, dut.clear)
            for tile in fired:
                identity = {name: int(getattr(bake, name)[tile]) for name in ("domain", "priority", "pattern")}
                at = {"x": tile % 8, "y": tile // 8}
                ctx.set(dut.fired.payload, {"at": at, "identity": identity, "reset_mask": int(bake.reset_mask[tile])})
                await pulse(ctx, dut.fired.valid)

            winners = rules.winners(bake, fired)
            assert ctx.get(dut.won) == sum(1 << each.domain for each in winners)
            assert ctx.get(dut.collided) == sum(each.collision << each.domain for each in winners)
            assert ctx.get(dut.resetting) == sum(1 << each.domain for each in winners if bake.reset_mask[each.tile])
            assert ctx.get(dut.fired_count) == len(fired)
            for winner in winners:
                ctx.set(dut.winner.at, winner.domain)
                await pulse(ctx, dut.winner.en)
                found = ctx.get(dut.winner.data)
                assert (8 * found.at.y + found.at.x, found.identity.pattern) == (winner.tile, winner.pattern)

    simulate(dut, bench)
