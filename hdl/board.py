"""All of a board's top but its PLL, its reset synchroniser and its pads. The ports of `decima8_board`:

    clk, rst        in    Hold `rst`, which is synchronous, for at least three cycles.
    rx, tx          in, out   The UART; `rx` may be asynchronous.
    active          out   A host has a session open. It suits an LED.

With `pins`, also those of `protocol.PINS`, with the two three-state ones taken apart:

    vsb_req, vsb_ack, vsb_i[32], cfg_cs_n, cfg_sclk, cfg_mosi                   in, and may be asynchronous
    ready, pattern_fired, vsb_phase[2], vsb_o[32], vsb_oe, cfg_miso, cfg_miso_oe    out

It instantiates `decima8_core`, which `export.fabric_verilog` gives.
"""

from amaranth import Module, ResetInserter, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.hdl.bridge import Bridge
from decima8.hdl.core import CORE
from decima8.hdl.gadgets import register
from decima8.hdl.island import connect_pins, core_instance
from decima8.hdl.protocol import PINS, Phase

_SERIAL = {"rx": In(1, init=1), "tx": Out(1, init=1), "active": Out(1)}
_PINS = {
    **{
        pin.name: (In if pin.direction == "input" else Out)(pin.width)
        for pin in PINS
        if pin.name not in ("clk", "rst", "vsb")
    },
    "vsb_i": In(32),
    "vsb_o": Out(32),
    "vsb_oe": Out(1),
    "cfg_miso_oe": Out(1),
}


class BoardLogic(wiring.Component):
    """A core and a `Bridge`, and with `pins` the contract's pins too.

    The bridge wins. Opening a session resets the core, whatever the pins were doing. While it is `active` they are
    ignored, and show IDLE with `ready` low and the VSB undriven. Then they get the core back, with its bake and state.
    """

    def __init__(self, divisor: int, *, pins: bool, distributed: bool, clock_hz: int | None = None) -> None:
        self._bridge = Bridge(divisor, distributed=distributed, clock_hz=clock_hz)
        self._pins = pins
        super().__init__(_SERIAL | (_PINS if pins else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.bridge = bridge = self._bridge
        m.d.comb += bridge.rx.eq(self.rx), self.tx.eq(bridge.tx), self.active.eq(bridge.active)
        core_reset = register(1, "core_reset")
        m.d.sync += core_reset.eq(ResetSignal() | bridge.restart)
        core = core_instance(m, core_reset)
        wiring.connect(m, bridge.core, core)
        if not self._pins:
            return m

        port, shared = Module(), CORE.flip().create(path=("shared",))
        spi = connect_pins(port, self, shared)
        m.submodules.pins = ResetInserter(bridge.active)(port)
        m.d.comb += self.cfg_miso.eq(spi.miso), self.cfg_miso_oe.eq(spi.miso_oe)
        m.d.comb += shared.vsb.i.eq(self.vsb_i), self.vsb_o.eq(shared.vsb.o), self.vsb_oe.eq(shared.vsb.oe)
        wiring.connect(m, wiring.flipped(shared), core)
        with m.If(bridge.active):
            wiring.connect(m, bridge.core, core)
            m.d.comb += shared.vsb.phase.eq(Phase.IDLE), shared.vsb.oe.eq(0), shared.pattern_fired.eq(0)
        return m
