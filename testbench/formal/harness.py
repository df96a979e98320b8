"""What a proof is made of: a design as Verilog, and claims about it in Amaranth."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from amaranth import ClockDomain, Instance, Module, Shape, Signal, Value
from amaranth.asserts import AnyConst, AnySeq
from amaranth.back import rtlil

from decima8.hdl.core import Core
from decima8.hdl.export import fabric_verilog
from decima8.hdl.gadgets import ShapeLike, wire
from decima8.hdl.protocol import CORE_MODULE
from decima8.hdl.shape import CoreShape
from decima8.hdl.verilog import convert, flat_ports
from decima8.host.errors import ToolError

HARNESS = "harness"


class Harness:
    """Surrounds the Verilog module `top`, whose ports are those of `component`, and are found in `dut`.

    An input takes any value in every cycle, unless a claim drives it. The first cycle is a reset, and so may any
    other be. The design's registers and memories start with any contents; the harness's own start at zero.
    """

    def __init__(self, top: str, component: Any) -> None:
        self.m = Module()
        self.m.domains.sync = self._domain = ClockDomain(reset_less=True)
        self.dut = component.signature.create(path=())
        self.covers: list[str] = []
        self.probes: list[str] = []
        self.cuts: list[str] = []
        self._top = top
        self._started = Signal(name="started")
        self.m.d.sync += self._started.eq(1)
        self.rst = wire(self.m, "rst", AnySeq(1) | ~self._started)
        self._ports = [("i", "clk", self._domain.clk), ("i", "rst", self.rst)]
        for name, (value, direction) in flat_ports(self.dut).items():
            self._ports.append((direction, name, value))
            if direction == "i":
                self.m.d.comb += value.eq(AnySeq(len(value)))

    def constant(self, shape: ShapeLike, name: str) -> Any:
        """Any value, the same in every cycle. What holds for it holds for all."""
        chosen = Signal(shape, name=name)
        self.m.d.comb += chosen.eq(AnyConst(Shape.cast(shape).width))
        return chosen

    def past(self, value: Any, cycles: int = 1) -> Any:
        for _ in range(cycles):
            value, newer = Signal(value.shape(), name="past"), value
            self.m.d.sync += value.eq(newer)
        return value

    def cycle(self, last: int) -> Signal:
        """For a claim about one run: the number of the cycle, which stops at `last`. Only cycle 0 is a reset."""
        number = Signal(range(last + 1), name="cycle")
        self.m.d.sync += number.eq(number + (number != last))
        self.assume(self.rst == (number == 0))
        return number

    def probe(self, path: str, shape: ShapeLike = 1) -> Any:
        """A signal or a memory word inside the design."""
        signal = Signal(shape, name=re.sub(r"\W", "_", path))
        self.probes.append(path)
        self._ports.append(("o", path, Value.cast(signal)))
        return signal

    def cut(self, *paths: str) -> None:
        """Let signals inside the design take any value. That can only make a claim harder to meet."""
        self.cuts += paths

    def assume(self, condition: Any) -> None:
        self.m.submodules += Instance("$assume", i_A=Value.cast(condition).bool(), i_EN=1)

    def claim(self, name: str, holds: Any, *, when: Any = 1) -> None:
        enabled = self._started & Value.cast(when).bool()
        self.m.submodules[f"claim_{name}"] = Instance("$assert", i_A=holds.bool(), i_EN=enabled)

    def cover(self, name: str, happens: Any) -> None:
        """Something that must be possible, or else the claims would say too little."""
        self.covers.append(name)
        self.m.submodules[f"cover_{name}"] = Instance("$cover", i_A=happens.bool(), i_EN=self._started)

    def rtlil(self) -> str:
        self.m.submodules.dut = Instance(self._top, *self._ports)
        netlist = rtlil.convert(self.m, name=HARNESS, ports=[self._domain.clk], emit_src=False)
        # Unlike Amaranth's `Assert`, an instance has a name. But Amaranth takes Yosys's own cells for a user's.
        return netlist.replace("cell \\$", "cell $")


class Bug(NamedTuple):
    """A fault to plant: the one match of the regular expression `old` in the Verilog becomes `new`."""

    meaning: str
    old: str
    new: str

    def planted_in(self, verilog: str) -> str:
        changed, count = re.subn(self.old, self.new, verilog)
        if count != 1:
            raise ToolError(f"cannot plant the bug where {self.meaning}: its pattern matches {count} places")
        return changed


@dataclass(frozen=True)
class Proof:
    """`claims` adds to a harness around `subject`: a whole core as exported, or a component that is exported alone."""

    claims: Callable[[Harness], None]
    subject: CoreShape | Callable[[], Any]
    #: k-induction and PDR hold for all time. A bounded proof holds for `depth` cycles from reset.
    method: Literal["k-induction", "PDR", "bounded"]
    #: Also the k of k-induction.
    depth: int
    bug: Bug

    @property
    def name(self) -> str:
        return self.claims.__name__

    @property
    def statement(self) -> str:
        return (self.claims.__doc__ or "").splitlines()[0]

    def build(self) -> tuple[str, str, Harness]:
        """Return the design's top module, its Verilog and the harness."""
        if isinstance(self.subject, CoreShape):
            top, component, verilog = CORE_MODULE, Core(self.subject), fabric_verilog(self.subject).read_text()
            component._MustUse__used = True  # Only its signature is needed.
        else:
            top, component = "dut", self.subject()
            verilog = convert(component, top)
        harness = Harness(top, component)
        self.claims(harness)
        return top, verilog, harness
