import pytest

from decima8.hdl.protocol import MIN_CS_TIME, MIN_SCLK_PERIOD
from decima8.hdl.spi import SpiPort
from tests.hdl.harness import simulate

CYCLE = 1e-8


@pytest.mark.parametrize("period", [MIN_SCLK_PERIOD, 6.13, 7.5, 23.7])
@pytest.mark.parametrize("phase", [0.01, 0.49, 0.51, 0.99])
def test_bytes_cross_both_ways_at_any_ratio_and_phase(period, phase):
    dut, received, heard = SpiPort(), [], []

    async def core(ctx):
        """Answers each byte with its complement, once it has one."""
        async for _, _, valid, byte in ctx.tick().sample(
            dut.cfg.request.valid & dut.cfg.select, dut.cfg.request.payload
        ):
            if valid:
                received.append(byte)
                ctx.set(dut.cfg.reply.valid, 1)
                ctx.set(dut.cfg.reply.payload, byte ^ 0xFF)

    async def controller(ctx):
        await ctx.delay((MIN_CS_TIME + phase) * CYCLE)
        for frame in ("101", "10100101" + "00111100" + "10000001" + "11111110" + "1"):
            assert not ctx.get(dut.miso_oe)
            ctx.set(dut.cs_n, 0)
            heard.clear()
            for bit in frame:
                ctx.set(dut.mosi, int(bit))
                await ctx.delay(period / 2 * CYCLE)
                heard.append(str(ctx.get(dut.miso)))
                ctx.set(dut.sclk, 1)
                await ctx.delay(period / 2 * CYCLE)
                ctx.set(dut.sclk, 0)
            await ctx.delay(MIN_CS_TIME * CYCLE)
            ctx.set(dut.cs_n, 1)
            await ctx.delay(MIN_CS_TIME * CYCLE)

    simulate(dut, controller, processes=[core])
    assert received == [0xA5, 0x3C, 0x81, 0xFE]
    assert int("".join(heard[:32]), 2) == 0x00005AC3
