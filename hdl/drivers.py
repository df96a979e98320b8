"""Finds the tiles that drive BUS16, and what each drives (§6.8, R2)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import MAX_LEVEL
from decima8.hdl import layouts
from decima8.hdl.closure import edges, heads
from decima8.hdl.gadgets import gated, register, taps, tree
from decima8.hdl.layouts import CHORD, index, pulse, read_port
from decima8.hdl.plane import Plane, Scanner
from decima8.hdl.rows import Rows
from decima8.hdl.shape import CoreShape
from decima8.hdl.sweep import swept_row

#: This many copies of the chord clip every lane that is not zero, so further ones change nothing.
ENOUGH_COPIES = MAX_LEVEL + 1
#: Writers are counted in two steps, the first within groups of this many columns.
_GROUP = 16


class Drivers(wiring.Component):
    """Turns the rows of a sweep into drives, while the sweep goes on.

    Locked writers all drive the chord, so they are only counted. An unlocked writer under a locked
    parent needs its matrix, which takes eight cycles, or one if the bus is already `saturated`.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "start": In(1),
                "chord": In(CHORD),
                "row": In(pulse(swept_row(shape))),
                "saturated": In(1),
                "routing": Out(read_port(index(shape.height), layouts.routing_row(shape))),
                "weights": Out(layouts.weight_port(shape)),
                "drive": Out(pulse(CHORD)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        m.submodules.unlocked = plane = Plane(shape.height, shape.width)
        m.submodules.scanner = scanner = Scanner(shape)
        wiring.connect(m, scanner.plane, plane.read)
        m.d.comb += scanner.start.eq(self.start), scanner.wrote.eq(plane.write.en)

        # A row's parents are known once the row below it has come. An empty row follows the last.
        valid = Signal()
        last = Signal()
        y = register(index(shape.height + 1), "y")
        state = register(layouts.state_row(shape), "state")
        m.d.comb += self.routing.en.eq(self.row.valid), self.routing.at.eq(self.row.payload.y)
        m.d.sync += valid.eq(self.row.valid | last), last.eq(self.row.valid & self.row.payload.last)
        with m.If(self.row.valid):
            m.d.sync += state.eq(self.row.payload.state), y.eq(self.row.payload.y)
        with m.Elif(last):
            m.d.sync += state.eq(0), y.eq(y + 1)

        above, beside, below = (heads(edges(self.routing.data, dy, state.locked)) for dy in (-1, 0, 1))
        writers = self.routing.data.BUS_W & state.warm
        locked, unlocked = register(shape.width, "locked_writers"), register(shape.width, "unlocked_writers")
        opened, opened_next = register(shape.width, "opened"), register(shape.width, "opened_next")
        with m.If(valid):
            m.d.sync += locked.eq(writers & state.locked), unlocked.eq(writers & ~state.locked)
            m.d.sync += opened.eq(beside | gated(y.any(), opened_next)), opened_next.eq(below)
        m.d.comb += plane.write.en.eq(valid & y.any()), plane.write.at.eq(y - 1)
        m.d.comb += plane.write.data.eq(unlocked & (opened | above))

        counting = taps(m, valid, 3, "counting", reset=True)
        in_groups = [register(range(_GROUP + 1), f"in_group_{x}") for x in range(0, shape.width, _GROUP)]
        in_row = register(index(shape.width + 1), "in_row")
        copies = Signal(range(ENOUGH_COPIES + 1))
        driven = Signal(range(ENOUGH_COPIES + 1))
        with m.If(counting[1]):
            m.d.sync += [count.eq(tree(list(locked[at * _GROUP :][:_GROUP]))) for at, count in enumerate(in_groups)]
        with m.If(counting[2]):
            m.d.sync += in_row.eq(tree(in_groups))
        with m.If(counting[3]):
            m.d.sync += copies.eq(Mux(copies + in_row > ENOUGH_COPIES, ENOUGH_COPIES, copies + in_row))

        m.submodules.rows = rows = Rows(shape)
        wiring.connect(m, scanner.tiles, rows.tiles)
        wiring.connect(m, rows.weights, wiring.flipped(self.weights))
        m.d.comb += rows.chord.eq(self.chord), rows.skip.eq(self.saturated)
        m.d.sync += self.drive.valid.eq(rows.row.valid | (driven != copies))
        with m.If(rows.row.valid):
            m.d.sync += self.drive.payload.eq(rows.row.payload.drive)
        with m.Elif(driven != copies):
            m.d.sync += self.drive.payload.eq(self.chord), driven.eq(driven + 1)
        with m.If(self.start):
            m.d.sync += copies.eq(0), driven.eq(0)

        m.d.comb += self.busy.eq(Cat(*counting, scanner.busy, rows.busy, driven != copies, self.drive.valid).any())
        return m
