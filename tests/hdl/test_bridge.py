# amaranth: UnusedElaboratable=no
"""The bridge at its serial pins, before a stand-in for the core; and a board's logic, around a real one."""

import pytest
from amaranth import ResetInserter

from decima8.contract.errors import InputError, Status
from decima8.hdl import board
from decima8.hdl.bridge import Bridge
from decima8.hdl.core import Core
from decima8.hdl.packets import Kind
from decima8.hdl.protocol import Opcode, Phase
from decima8.hdl.shape import CoreShape
from decima8.testbench.framing import FLUSH, Packet, packets_in, payloads
from decima8.testbench.script import frame, request
from tests.hdl.harness import simulate, until

CYCLE = 1e-8
OPEN = Packet(Kind.OPEN, 0)


class Host:
    """A UART whose bits last `bit` cycles."""

    def __init__(self, ctx, dut, bit):
        self.ctx, self.dut, self.bit = ctx, dut, bit * CYCLE

    async def send(self, data):
        for byte in data:
            for level in f"1{byte:08b}0"[::-1]:
                self.ctx.set(self.dut.rx, int(level))
                await self.ctx.delay(self.bit)

    async def listen(self, patience):
        heard = []
        while True:
            _, quiet = await self.ctx.negedge(self.dut.tx).delay((40 * self.bit) if heard else patience * CYCLE)
            if quiet:
                return bytes(heard)
            levels = []
            for bits in (1.5, *[1] * 8):
                await self.ctx.delay(bits * self.bit)
                levels.append(self.ctx.get(self.dut.tx))
            assert levels.pop() == 1
            heard.append(sum(level << at for at, level in enumerate(levels)))

    async def ask(self, packet, patience=2000):
        await self.send(packet.encode())
        heard = await self.listen(patience)
        (reply,) = packets_in(heard)
        assert reply.encode() == heard
        return reply


def converse(talk, divisor=4, skew=1.0, **settings):
    """Run `talk` before a core that replies 0, 1, 2 and so on. Return the bytes that the core got."""
    dut, received = Bridge(divisor, **settings), []
    cfg = dut.core.cfg

    async def core(ctx):
        ctx.set(dut.core.ready, 1)
        ctx.set(cfg.reply.valid, 1)
        ports = cfg.select & cfg.request.valid, cfg.request.payload, cfg.reply.ready, cfg.reply.payload
        async for _, _, valid, byte, taken, reply in ctx.tick().sample(*ports):
            received.extend([byte] * valid)
            ctx.set(cfg.reply.payload, (reply + taken) % 256)

    async def bench(ctx):
        await ctx.delay(3.3 * CYCLE)
        await talk(Host(ctx, dut, divisor * skew))

    simulate(dut, bench, processes=[core])
    return bytes(received)


@pytest.mark.parametrize(("divisor", "skew"), [(4, 0.98), (4, 1.02), (5, 1), (20, 0.97), (20, 1.03)])
def test_the_greeting_is_the_manuals(divisor, skew):
    async def talk(host):
        await host.send(bytes.fromhex("d8 45 00 bfa9d7cc"))
        assert await host.listen(500) == bytes.fromhex("d8 45 05 01 00879303 c5b8edc1")
        assert host.ctx.get(host.dut.active)

    converse(talk, divisor, skew, clock_hz=60_000_000)


def test_a_repeat_gets_the_kept_reply_and_is_not_played():
    async def talk(host):
        await host.ask(OPEN)
        first, second = (Packet(Kind.PLAY, number, frame(b"ab", 2)) for number in (1, 2))
        assert await host.ask(first) == await host.ask(first) == Packet(Kind.PLAY, 1, b"\0\1")
        assert await host.ask(second) == Packet(Kind.PLAY, 2, b"\2\3")

    assert converse(talk) == b"abab"


def test_no_damaged_packet_is_played_or_spoils_the_kept_reply():
    first, second = Packet(Kind.PLAY, 1, frame(b"a", 1)), Packet(Kind.PLAY, 2, frame(b"b", 1)).encode()

    async def talk(host):
        await host.ask(OPEN)
        kept = await host.ask(first)
        for at in (0, 1, *range(3, len(second))):
            await host.send(second[:at] + bytes([second[at] ^ 1 << at % 8]) + second[at + 1 :])
            assert await host.listen(100) == b""
        await host.send(second[:2] + FLUSH)  # The length is now the longest there is.
        assert await host.ask(first) == kept

    assert converse(talk) == b"a"


def test_frames_and_replies_span_packets():
    sent = bytes(range(252))

    async def talk(host):
        await host.ask(OPEN)
        replies = b""
        for number, (payload, due) in enumerate(payloads(frame(sent, 257)), 1):
            reply = await host.ask(Packet(Kind.PLAY, number, payload))
            assert len(reply.payload) == due
            replies += reply.payload
        assert replies == bytes(range(256)) + b"\0"

    assert converse(talk) == sent


def test_only_a_session_plays_and_opening_one_ends_a_script():
    async def talk(host):
        assert await host.ask(Packet(Kind.PLAY, 1, frame(b"x"))) == Packet(Kind.CLOSE, 1)
        for payload in (frame(b"abc")[:-2], frame(b"d")):
            await host.ask(OPEN)
            assert await host.ask(Packet(Kind.PLAY, 1, payload)) == Packet(Kind.PLAY, 1)
        assert await host.ask(Packet(Kind.CLOSE, 2)) == Packet(Kind.CLOSE, 2)
        assert await host.ask(Packet(Kind.PLAY, 3, frame(b"y"))) == Packet(Kind.CLOSE, 3)

    assert converse(talk) == b"ad"


def test_a_core_that_hangs_ends_the_session():
    async def talk(host):
        await host.ask(OPEN)
        # The stand-in never answers a flash.
        assert await host.ask(Packet(Kind.PLAY, 1, bytes([2, 0, 0, 0, 0]))) == Packet(Kind.CLOSE, 1)
        assert not host.ctx.get(host.dut.active | host.dut.core.vsb.req)
        await host.ask(OPEN)
        assert await host.ask(Packet(Kind.PLAY, 1, frame(b"a", 1))) == Packet(Kind.PLAY, 1, b"\0")

    assert converse(talk, patience=8) == b"a"


def test_bad_parameters():
    with pytest.raises(InputError, match="at least 4 clock cycles a bit, not 3"):
        Bridge(3)
    with pytest.raises(InputError, match="a clock of 0 Hz"):
        Bridge(4, clock_hz=0)


def test_the_bridge_takes_the_core_from_the_pins_and_gives_it_back(monkeypatch):
    def real_core(m, reset):
        core = Core(CoreShape(2, 2, 1))
        m.submodules.core = ResetInserter(reset)(core)
        return core

    monkeypatch.setattr(board, "core_instance", real_core)
    dut = board.BoardLogic(4, pins=True, distributed=False)
    read_status = frame(request(Opcode.REGISTERS, 0), 1)

    async def spi(ctx, data):
        heard = 0
        ctx.set(dut.cfg_cs_n, 0)
        for bit in "".join(f"{byte:08b}" for byte in data):
            ctx.set(dut.cfg_mosi, int(bit))
            await ctx.tick().repeat(4)
            heard = heard << 1 | ctx.get(dut.cfg_miso)
            ctx.set(dut.cfg_sclk, 1)
            await ctx.tick().repeat(4)
            ctx.set(dut.cfg_sclk, 0)
        ctx.set(dut.cfg_cs_n, 1)
        await ctx.tick().repeat(8)
        return heard & 0xFF

    async def bench(ctx):
        host = Host(ctx, dut, 4)
        ctx.set(dut.cfg_cs_n, 1)
        ctx.set(dut.vsb_req, 1)
        await until(ctx, dut.vsb_phase == Phase.TURNAROUND)

        await host.ask(OPEN)
        await spi(ctx, request(Opcode.BAKE))
        # Neither the flash that the pins still ask for nor their bake has reached the core.
        assert (await host.ask(Packet(Kind.PLAY, 1, read_status))).payload == bytes([Status.OK])
        await host.send(Packet(Kind.PLAY, 2, bytes([2, 0, 0, 0, 0]) + frame(request(Opcode.BAKE))).encode())
        while ctx.get(dut.tx):
            assert not ctx.get(dut.ready | dut.vsb_oe | dut.vsb_phase)
            await ctx.tick()
        await ctx.tick().repeat(500)
        ctx.set(dut.vsb_req, 0)

        await host.ask(Packet(Kind.CLOSE, 3))
        assert ctx.get(dut.ready & ~dut.active)
        assert await spi(ctx, request(Opcode.REGISTERS, 0) + bytes(2)) == Status.BakeNoBlob
        ctx.set(dut.vsb_req, 1)
        await until(ctx, dut.vsb_phase == Phase.TURNAROUND)
        ctx.set(dut.vsb_req, 0)
        await until(ctx, dut.vsb_oe)

    simulate(dut, bench)
