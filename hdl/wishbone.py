"""A Wishbone B4 slave around the core, through which a soft CPU sends CFG frames and flashes."""

from enum import IntEnum

from amaranth import Cat, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.hdl.gadgets import register
from decima8.hdl.island import core_instance
from decima8.hdl.layouts import CHORD
from decima8.hdl.protocol import Phase, Port

WISHBONE_MODULE = "decima8_wishbone"
PORTS = (
    Port("wb_cyc_i", "input", 1, "CYC_I"),
    Port("wb_stb_i", "input", 1, "STB_I"),
    Port("wb_we_i", "input", 1, "WE_I"),
    Port("wb_adr_i", "input", 3, "ADR_I: bits 4..2 of the byte offset"),
    Port("wb_dat_i", "input", 32, "DAT_I"),
    Port("wb_dat_o", "output", 32, "DAT_O"),
    Port("wb_ack_o", "output", 1, "ACK_O"),
)


class Register(IntEnum):
    """Byte offsets."""

    STATE = 0x00
    CFG = 0x04
    CFG_END = 0x08
    FLASH = 0x0C
    WAIT = 0x10


#: What a read gives, and what a write does.
ACCESSES = {
    Register.STATE: ("The bits READY, PATTERN_FIRED and IN_FRAME", ""),
    Register.CFG: (
        "The reply's next byte; or NO_REPLY, and then read again",
        "Send the low byte, in a new frame if none is open",
    ),
    Register.CFG_END: ("", "End the frame"),
    Register.FLASH: (
        "Wait for READY; the last readout",
        "Wait for READY, and flash this chord; lane n is bits 4n+3..4n",
    ),
    Register.WAIT: ("Wait for READY; the same as STATE", ""),
}
BITS = {"READY": 1 << 0, "PATTERN_FIRED": 1 << 1, "IN_FRAME": 1 << 2, "NO_REPLY": 1 << 8}


class WishboneCore(wiring.Component):
    """Classic cycles, 32 bits wide and without byte lanes, around an instance of `CORE_MODULE`.

    An access takes two cycles, and those that wait for READY last until the core's events are over, and they
    always end. Accesses that `ACCESSES` does not list read zero and change nothing.
    """

    def __init__(self) -> None:
        super().__init__({port.name: (In if port.direction == "input" else Out)(port.width) for port in PORTS})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core = core_instance(m, ResetSignal())
        cfg, vsb = core.cfg, core.vsb
        chord = register(CHORD, "chord")
        readout = Signal(CHORD)
        done = Signal()
        ready = Signal()
        state = Cat(ready, core.pattern_fired, cfg.select)
        asked, writing, offset = self.wb_cyc_i & self.wb_stb_i, self.wb_we_i, self.wb_adr_i.shift_left(2)
        waits = (offset == Register.FLASH) | (offset == Register.WAIT) & ~writing
        m.d.comb += ready.eq(core.ready & ~vsb.req), self.wb_ack_o.eq(done & asked)
        m.d.comb += vsb.i.eq(chord), vsb.ack.eq(vsb.oe)
        m.d.sync += done.eq(0), cfg.request.valid.eq(0), cfg.reply.ready.eq(0)
        with m.If(vsb.phase == Phase.TURNAROUND):
            m.d.sync += vsb.req.eq(0)
        with m.If(vsb.oe):
            m.d.sync += readout.eq(vsb.o)

        with m.If(asked & ~done & (ready | ~waits)):
            m.d.sync += done.eq(1), self.wb_dat_o.eq(0)
            with m.If(writing), m.Switch(offset):
                with m.Case(Register.CFG):
                    m.d.sync += cfg.select.eq(1), cfg.request.valid.eq(1), cfg.request.payload.eq(self.wb_dat_i)
                with m.Case(Register.CFG_END):
                    m.d.sync += cfg.select.eq(0)
                with m.Case(Register.FLASH):
                    m.d.sync += chord.eq(self.wb_dat_i), vsb.req.eq(1)
            with m.Else(), m.Switch(offset):
                with m.Case(Register.STATE, Register.WAIT):
                    m.d.sync += self.wb_dat_o.eq(state)
                with m.Case(Register.CFG):
                    m.d.sync += self.wb_dat_o.eq(BITS["NO_REPLY"])
                    with m.If(cfg.select & cfg.reply.valid):
                        m.d.sync += self.wb_dat_o.eq(cfg.reply.payload), cfg.reply.ready.eq(1)
                with m.Case(Register.FLASH):
                    m.d.sync += self.wb_dat_o.eq(readout)
        return m
