"""The Island: the contract's pins (§3) around a core."""

from typing import Any

from amaranth import ClockSignal, Elaboratable, Instance, IOPort, Module, ResetSignal, Signal, Value
from amaranth.lib import io, wiring
from amaranth.lib.cdc import FFSynchronizer

from decima8.hdl.core import CORE
from decima8.hdl.layouts import CFG, CHORD
from decima8.hdl.protocol import CORE_MODULE, PINS
from decima8.hdl.spi import SpiPort
from decima8.hdl.verilog import flat_ports


def core_instance(m: Module, reset: Value) -> Any:
    """Add an instance of `CORE_MODULE`. Return its ports."""
    core = CORE.flip().create(path=("core",))
    ports = [(direction, name, value) for name, (value, direction) in flat_ports(core).items()]
    m.submodules.core = Instance(CORE_MODULE, ("i", "clk", ClockSignal()), ("i", "rst", reset), *ports)
    return core


def connect_pins(m: Module, pins: Any, core: Any) -> SpiPort:
    """Connect the attributes of `pins` that `PINS` names, but for the three-state `vsb` and `cfg_miso`."""
    m.submodules.spi = spi = SpiPort()
    wiring.connect(m, spi.cfg, core.cfg)
    m.d.comb += spi.cs_n.eq(pins.cfg_cs_n), spi.sclk.eq(pins.cfg_sclk), spi.mosi.eq(pins.cfg_mosi)
    # The chord needs no synchroniser: it has been steady since before `req`, which does pass through one.
    m.submodules.req_sync = FFSynchronizer(pins.vsb_req, core.vsb.req, reset_less=False)
    m.submodules.ack_sync = FFSynchronizer(pins.vsb_ack, core.vsb.ack, reset_less=False)
    m.d.comb += pins.vsb_phase.eq(core.vsb.phase), pins.pattern_fired.eq(core.pattern_fired)
    m.d.sync += pins.ready.eq(core.ready)
    return spi


class Island(Elaboratable):
    """A bidirectional VSB with its handshake, and CFG as SPI. No input but reset need be synchronous.

    The core is an instance of the Verilog module `CORE_MODULE`, so that its ports keep their names.
    With `byte_port`, the core's synchronous CFG port comes out too, and takes over while it is selected.
    """

    def __init__(self, *, byte_port: bool = False) -> None:
        self.cfg = CFG.flip().create(path=("cfg",)) if byte_port else None
        self.vsb = IOPort(CHORD.size, name="vsb")
        self.cfg_miso = IOPort(1, name="cfg_miso")
        self.vsb_req = Signal()
        self.vsb_ack = Signal()
        self.vsb_phase = Signal(2)
        self.cfg_cs_n = Signal()
        self.cfg_sclk = Signal()
        self.cfg_mosi = Signal()
        self.ready = Signal()
        self.pattern_fired = Signal()

    def ports(self) -> list[Any]:
        """The pins, but for the clock and the reset, which Amaranth adds."""
        pins = [(pin.name, getattr(self, pin.name), None) for pin in PINS if pin.name not in ("clk", "rst")]
        port = flat_ports(self.cfg) if self.cfg else {}
        return pins + [(f"cfg_{name}", value, None) for name, (value, _) in port.items()]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core = core_instance(m, ResetSignal())
        spi = connect_pins(m, self, core)
        if self.cfg:
            with m.If(self.cfg.select):
                wiring.connect(m, wiring.flipped(self.cfg), core.cfg)
        m.submodules.miso_pad = miso = io.Buffer("o", io.SingleEndedPort(self.cfg_miso, direction="o"))
        m.submodules.vsb_pads = pads = io.Buffer("io", io.SingleEndedPort(self.vsb))
        m.d.comb += miso.o.eq(spi.miso), miso.oe.eq(spi.miso_oe)
        m.d.comb += core.vsb.i.eq(pads.i), pads.o.eq(core.vsb.o), pads.oe.eq(core.vsb.oe)
        return m
