import numpy as np

from decima8.golden import rules
from decima8.hdl.bus import Bus16
from tests.hdl.harness import pulse, simulate


def test_the_bus_is_the_clamped_sum_of_the_valid_drives():
    rng, dut = np.random.default_rng(1), Bus16()

    async def bench(ctx):
        for count in [0, *rng.integers(1, 9, 100)]:
            drives, valid = rng.integers(0, rng.choice([3, 9, 16]), (count, 8)), rng.random(count) < 0.8
            ctx.set(dut.drive.valid, 1)
            await pulse(ctx, dut.clear)
            for drive, is_valid in zip(drives.tolist(), valid.tolist(), strict=True):
                ctx.set(dut.drive.payload, drive)
                ctx.set(dut.drive.valid, is_valid)
                await ctx.tick()
            assert (list(ctx.get(dut.levels)), ctx.get(dut.clip)) == rules.bus(drives[valid])

    simulate(dut, bench)
