"""The board tops: a PLL, a reset, LEDs and pads around the Verilog module `BOARD_MODULE`."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from amaranth import ClockDomain, ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal, Value
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from decima8.hdl.board_export import board_verilog
from decima8.hdl.export import fabric_verilog
from decima8.hdl.fpga.boards import ICEBREAKER, ULX3S, Board
from decima8.hdl.fpga.pll import Pll, uart_rate
from decima8.hdl.packets import BOARD_MODULE
from decima8.hdl.protocol import PINS, TOP_MODULE
from decima8.hdl.shape import CoreShape


class Pad(NamedTuple):
    #: On the connector, least significant bit first.
    pins: str
    #: The level at which nothing happens, for when no wire is there.
    pull: str = "DOWN"


class Top(Elaboratable, ABC):
    """Reset lasts until the PLL has been locked, and the button released, for 16 cycles.

    The clock needs no constraint: nextpnr derives it from the oscillator's and the PLL's settings.
    """

    platform: ClassVar[type]
    button: ClassVar[str]
    #: What each LED shows: `running`, or an output of `BOARD_MODULE`.
    leds: ClassVar[tuple[str, ...]]
    #: The contract's pins, if the board has enough.
    pads: ClassVar[dict[str, Pad]] = {}
    #: Whether the bridge's buffer goes into LUTs, which leaves every block RAM to the core.
    distributed: ClassVar[bool]

    def __init__(self, pll: Pll) -> None:
        self._settings = {f"p_{name}": value for name, value in pll.parameters.items()}

    @abstractmethod
    def pll(self, m: Module, oscillator: Any, locked: Signal) -> Instance:
        """The primitive that drives the clock."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def buffer(name: str, direction: str, port: Any = None) -> io.Buffer:
            port = platform.request(name, dir="-") if port is None else port
            m.submodules[f"{name}_pad"] = pad = io.Buffer(direction, port)
            return pad

        m.domains.sync = ClockDomain()
        m.domains.start = ClockDomain(reset_less=True)
        locked = Signal()
        allowed = Signal()
        waited = Signal(5)
        m.submodules.pll = self.pll(m, platform.request(platform.default_clk, dir="-"), locked)
        m.submodules.reset_sync = FFSynchronizer(locked & ~buffer(self.button, "i").i, allowed, o_domain="start")
        with m.If(~allowed):
            m.d.start += waited.eq(0)
        with m.Elif(~waited[-1]):
            m.d.start += waited.eq(waited + 1)
        m.d.comb += ClockSignal("start").eq(ClockSignal()), ResetSignal().eq(~waited[-1])

        uart = platform.request("uart", dir="-")
        inputs: dict[str, Value] = {"clk": ClockSignal(), "rst": ResetSignal(), "rx": buffer("rx", "i", uart.rx).i}
        outputs = {"tx": buffer("tx", "o", uart.tx).o, "active": Signal(name="active")}
        for name, direction, _, _ in (pin for pin in PINS if pin.name in self.pads):
            pins, pull = self.pads[name]
            attributes = Attrs(IO_TYPE="LVCMOS33", PULLMODE=pull)
            platform.add_resources([Resource(name, 0, Pins(pins, conn=("gpio", 0)), attributes)])
            if direction == "input":
                inputs[name] = buffer(name, "i").i
            elif direction == "inout":
                pad = buffer(name, "io")
                inputs[f"{name}_i"], outputs[f"{name}_o"], outputs[f"{name}_oe"] = pad.i, pad.o, pad.oe
            else:
                pad = buffer(name, "o")
                outputs |= {name: pad.o} | ({"cfg_miso_oe": pad.oe} if name == "cfg_miso" else {})
        ports = [(way, *port) for way, named in (("i", inputs), ("o", outputs)) for port in named.items()]
        m.submodules.board = Instance(BOARD_MODULE, *ports)

        shown = outputs | {"running": ~ResetSignal()}
        for number, name in enumerate(self.leds):
            m.d.comb += buffer(f"led_{number}", "o", platform.request("led", number, dir="-")).o.eq(shown[name])
        return m


class Ulx3sTop(Top):
    platform = ULX3S_85F_Platform
    button = "button_pwr"
    leds = ("running", "active", "ready", "pattern_fired")
    pads: ClassVar[dict[str, Pad]] = {
        "vsb": Pad(" ".join(f"{pair}+ {pair}-" for pair in (*range(8), *range(18, 26)))),
        "vsb_req": Pad("8+"),
        "vsb_ack": Pad("8-"),
        "vsb_phase": Pad("9+ 9-"),
        "ready": Pad("10+"),
        "pattern_fired": Pad("10-"),
        "cfg_cs_n": Pad("26+", "UP"),
        "cfg_sclk": Pad("26-"),
        "cfg_mosi": Pad("27+"),
        "cfg_miso": Pad("27-"),
    }
    distributed = True

    def pll(self, m: Module, oscillator: Any, locked: Signal) -> Instance:
        """The loop filter's attributes and the fixed settings are those that `ecppll` writes."""
        m.submodules.oscillator = pad = io.Buffer("i", oscillator)
        feedback = Signal()
        return Instance(
            "EHXPLLL",
            *(("p", f"OUTDIVIDER_MUX{each}", f"DIV{each}") for each in "ABCD"),
            *(("p", each, "DISABLED") for each in ("PLLRST_ENA", "INTFB_WAKE", "STDBY_ENABLE", "DPHASE_SOURCE")),
            *(("i", each, 0) for each in ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")),
            *(("i", each, 1) for each in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")),
            **self._settings,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOS_ENABLE="ENABLED",
            p_CLKOP_CPHASE=9,
            p_FEEDBK_PATH="CLKOP",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            i_CLKI=pad.i,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=ClockSignal(),
            o_LOCK=locked,
        )


class IcebreakerTop(Top):
    platform = ICEBreakerPlatform
    button = "button"
    leds = ("active", "running")
    distributed = False

    def pll(self, m: Module, oscillator: Any, locked: Signal) -> Instance:
        return Instance(
            "SB_PLL40_PAD",
            **self._settings,
            p_FEEDBACK_PATH="SIMPLE",
            i_PACKAGEPIN=oscillator.io,
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=ClockSignal(),
            o_LOCK=locked,
        )


TOPS = {ULX3S.name: Ulx3sTop, ICEBREAKER.name: IcebreakerTop}


def sources(board: Board, shape: CoreShape, pll: Pll) -> dict[str, str]:
    """The design, by file name: two files of Verilog, the module `top` in `top.il`, and its pin constraints."""
    top = TOPS[board.name](pll)
    divisor = uart_rate(pll.mhz).divisor
    logic = board_verilog(divisor, pins=bool(top.pads), distributed=top.distributed, clock_hz=round(pll.mhz * 1e6))
    plan = top.platform().prepare(top, "top", emit_src=False)
    return {
        f"{TOP_MODULE}.v": fabric_verilog(shape).read_text(),
        f"{BOARD_MODULE}.v": logic.read_text(),
        **{name: text for name, text in plan.files.items() if name.endswith((".il", ".lpf", ".pcf"))},
    }
