"""The SPI port: CFG's four pins (§3.3) to the byte-wide CFG stream."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from decima8.hdl.gadgets import taps
from decima8.hdl.layouts import CFG


class SpiPort(wiring.Component):
    """SPI mode 0, most significant bit first, within the limits in `protocol`.

    The inputs cross into `clk` through two flip-flops each, and nothing is clocked by SCLK. MISO
    moves on to its next bit three or four cycles after SCLK rises, well before it rises again.
    A reply starts one byte after its command; until then MISO sends zeros. A byte cut short by CS
    is dropped.
    """

    cs_n: In(1, init=1)
    sclk: In(1)
    mosi: In(1)
    miso: Out(1)
    miso_oe: Out(1)
    cfg: Out(CFG)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cfg = self.cfg
        cs_n, sclk, mosi = Signal(name="cs_n_safe"), Signal(name="sclk_safe"), Signal(name="mosi_safe")
        m.submodules.cs_n_sync = FFSynchronizer(self.cs_n, cs_n)
        m.submodules.sclk_sync = FFSynchronizer(self.sclk, sclk)
        m.submodules.mosi_sync = FFSynchronizer(self.mosi, mosi)
        rose = sclk & ~taps(m, sclk, 1, "sclk")[1]

        # After a reset in mid-frame, the rest of that frame must not be taken for a command.
        aligned = Signal()
        bits = Signal(3)
        outgoing = Signal(8)
        m.d.sync += cfg.select.eq(aligned & ~cs_n), cfg.request.valid.eq(0)
        with m.If(cs_n):
            m.d.sync += aligned.eq(1), bits.eq(0), outgoing.eq(0)
        with m.Elif(rose):
            m.d.sync += bits.eq(bits + 1), cfg.request.payload.eq(Cat(mosi, cfg.request.payload))
            m.d.sync += outgoing.eq(outgoing << 1)
            with m.If(bits.all()):
                m.d.comb += cfg.reply.ready.eq(1)
                m.d.sync += cfg.request.valid.eq(1), outgoing.eq(Mux(cfg.reply.valid, cfg.reply.payload, 0))

        # Straight from the pin, so that a shared MISO is free as soon as CS rises.
        m.d.comb += self.miso.eq(outgoing[-1]), self.miso_oe.eq(~self.cs_n)
        return m
