"""Searches a tile at a time, for the compact core: a stack of tiles, and the neighbours of each."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DIRECTIONS
from decima8.hdl import layouts
from decima8.hdl.gadgets import gated, lowest_bit, ram, register, wire
from decima8.hdl.shape import CoreShape

EDGES = len(DIRECTIONS)


class Walker(wiring.Component):
    """While `run`, pops tiles and `visit`s their neighbours. No tile may be pushed twice in one search.

    `edges` must be those of the tile that `visit` showed a cycle ago, valid or not. Forward, they say
    which neighbours to visit. With `reverse` all are visited, and `edge` is the flag that would lead back.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        tile = layouts.position(shape)
        super().__init__(
            {
                "corner": In(tile),
                "push": In(layouts.pulse(tile)),
                "run": In(1),
                "reverse": In(1),
                "edges": In(EDGES),
                "visit": Out(stream.Signature(data.StructLayout({"at": tile, "edge": EDGES}))),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tiles, visit = self._shape.width * self._shape.height, self.visit.payload
        stack = ram(m, "stack", self.push.payload.shape(), tiles)
        top = stack.read_port()
        write = stack.write_port()
        depth = Signal(range(tiles + 1))
        left, here = register(EDGES, "left"), top.data
        m.d.comb += write.en.eq(self.push.valid), write.addr.eq(depth), write.data.eq(self.push.payload)
        m.d.comb += top.en.eq(0), top.addr.eq(depth)
        with m.If(self.push.valid):
            m.d.sync += depth.eq(depth + 1)

        def leads(axis: int, step: int) -> Value:
            """The edges whose search moves this way."""
            return Mux(self.reverse, _flags(axis, -step), _flags(axis, step))

        edge = wire(m, "edge", lowest_bit(left))
        with m.FSM():
            with m.State("POP"):
                m.d.comb += self.done.eq(depth == 0)
                with m.If(self.run & (depth != 0)):
                    m.d.sync += depth.eq(depth - 1)
                    m.next = "READ"
            with m.State("READ"):
                m.d.comb += top.en.eq(1)
                m.next = "SHOW"
            with m.State("SHOW"):
                m.d.sync += visit.at.eq(here)
                m.next = "WAIT"
            with m.State("WAIT"):
                m.next = "EDGES"
            with m.State("EDGES"):
                barred: Value = Const(0, EDGES)
                for axis, name in enumerate("xy"):
                    barred |= gated(here[name] == 0, leads(axis, -1))
                    barred |= gated(here[name] == self.corner[name], leads(axis, 1))
                m.d.sync += left.eq(Mux(self.reverse, -1, self.edges) & ~barred)
                m.next = "STEP"
            with m.State("STEP"):
                m.d.sync += left.eq(left ^ edge), visit.edge.eq(edge)
                for axis, name in enumerate("xy"):
                    back, on = ((edge & leads(axis, step)).any() for step in (-1, 1))
                    m.d.sync += visit.at[name].eq(here[name] + Cat(back | on, back).as_signed())
                m.next = "VISIT"
                with m.If(~left.any()):
                    m.next = "POP"
            with m.State("VISIT"):
                m.d.comb += self.visit.valid.eq(1)
                with m.If(self.visit.ready):
                    m.next = "STEP"
        return m


def _flags(axis: int, step: int) -> Const:
    return Const(sum(flag.value for flag, steps in DIRECTIONS.items() if steps[axis] == step), EDGES)
