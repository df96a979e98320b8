import pytest

from decima8 import CoreShape
from decima8.hdl.cfg import CfgDecoder
from tests.hdl.harness import pulse, simulate, until


def play(frames, *, receive=0, bake_waiting=0):
    """Send frames, given in hex. Return what the decoder did, its tag, and the last frame's reply."""
    dut, log, seen = CfgDecoder(CoreShape(16, 4, 1)), [], {}
    reset, byte = dut.events.reset_domain, dut.staging.byte

    async def watch(ctx):
        signals = (dut.events.bake, dut.staging.restart, reset.valid, reset.payload, byte.valid, byte.payload)
        async for _, _, bake, restart, resetting, mask, staging, value in ctx.tick().sample(*signals):
            log.extend(["bake"] * bake + ["restart"] * restart + [f"reset {mask:#x}"] * resetting + [value] * staging)

    async def bench(ctx):
        ctx.set(dut.bake_waiting, bake_waiting)
        ctx.set(dut.registers, {"status": 7, "busy": 1, "flags32": 0x80010005})
        ctx.set(dut.inspect.thr_cur, -2)
        ctx.set(dut.inspect.locked, 1)
        ctx.set(dut.inspect.fired_row, 0xA55A)
        ctx.set(dut.inspect.winner, {"tile": 0x123, "pattern": 0x456, "priority": 0x78})
        for frame in frames:
            ctx.set(dut.cfg.select, 0)
            await ctx.tick()
            ctx.set(dut.cfg.select, 1)
            for value in bytes.fromhex(frame):
                ctx.set(dut.cfg.request.payload, value)
                await pulse(ctx, dut.cfg.request.valid)
        reply = []
        for _ in range(receive):
            await until(ctx, dut.cfg.reply.valid)
            reply.append(ctx.get(dut.cfg.reply.payload))
            await pulse(ctx, dut.cfg.reply.ready)
        seen.update(tag=ctx.get(dut.events.tag), reply=bytes(reply).hex())

    simulate(dut, bench, processes=[watch])
    return log, seen["tag"], seen["reply"]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (["01 aa bb", "02 cc", "03"], ["restart", 0xAA, 0xBB, 0xCC, "bake"]),
        (["04 01 80"], ["reset 0x8001"]),
        (["04 01", "04"], []),
        (["04 01", "03"], ["bake"]),
        (["03 03 04 ff ff"], ["bake"]),
        (["00 03", "ff 04 ff ff"], []),
    ],
)
def test_commands(frames, expected):
    assert play(frames)[0] == expected


def test_a_tag_takes_effect_whole_or_not_at_all():
    assert play(["05 78 56 34 12", "05 ff ff ff"])[1] == 0x12345678


def test_staging_is_closed_while_a_bake_waits():
    assert play(["01 aa", "02 bb"], bake_waiting=1)[0] == []


@pytest.mark.parametrize(
    ("frame", "reply"),
    [
        ("10 00", "070105000180"),
        ("10 04", "0180"),
        ("11 00", "2301560478" * 2),
        ("12 00 00", "feff01" * 2),
        ("13 00 00", "5aa5"),
        ("13 01 00", "a5"),
    ],
)
def test_replies(frame, reply):
    assert play([frame], receive=len(reply) // 2)[2] == reply
