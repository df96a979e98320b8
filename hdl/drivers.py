"""Finds the tiles that drive BUS16, and what each drives (§6.8, R2)."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.hdl import layouts
from decima8.hdl.closure import edges, heads
from decima8.hdl.gadgets import gated, register, taps, tree, wire
from decima8.hdl.layouts import CHORD, WEIGHT, index, pulse, read_port
from decima8.hdl.plane import Plane, Scanner
from decima8.hdl.shape import CoreShape
from decima8.hdl.sweep import swept_row
from decima8.hdl.tile import WeightedSum, row_level

#: This many copies of the chord clip every lane that is not zero, so further ones change nothing.
ENOUGH_COPIES = MAX_LEVEL + 1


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

        counting = taps(m, valid, 2, "counting", reset=True)
        in_row = register(index(shape.width + 1), "in_row")
        copies = Signal(range(ENOUGH_COPIES + 1))
        driven = Signal(range(ENOUGH_COPIES + 1))
        with m.If(counting[1]):
            m.d.sync += in_row.eq(tree(list(locked)))
        with m.If(counting[2]):
            m.d.sync += copies.eq(Mux(copies + in_row > ENOUGH_COPIES, ENOUGH_COPIES, copies + in_row))

        multiplying, lane, level = self._multiply(m, scanner.tiles)
        m.d.sync += self.drive.valid.eq(multiplying[-1] | (driven != copies))
        with m.If(multiplying[-1]):
            m.d.sync += [self.drive.payload[each].eq(gated(lane == each, level)) for each in range(LANES)]
        with m.Elif(driven != copies):
            m.d.sync += self.drive.payload.eq(self.chord), driven.eq(driven + 1)
        with m.If(self.start):
            m.d.sync += copies.eq(0), driven.eq(0)

        m.d.comb += self.busy.eq(Cat(*counting, scanner.busy, *multiplying, driven != copies, self.drive.valid).any())
        return m

    def _multiply(self, m: Module, tiles: Any) -> tuple[list[Any], Any, Any]:
        """Take each tile through its rows. Return the stages' `valid`, and the last one's lane and level."""
        m.submodules.row_sum = row_sum = WeightedSum(WEIGHT)
        row = Signal(range(LANES))
        skip = self.saturated & (row == 0)
        read = self.weights.en & self.weights.granted
        valid = taps(m, read, 1 + WeightedSum.LATENCY, "multiplying", reset=True)
        with m.If(read):
            m.d.sync += row.eq(row + 1)
        m.d.comb += [
            self.weights.en.eq(tiles.valid & ~skip),
            self.weights.at.eq(tiles.payload),
            self.weights.row.eq(row),
            tiles.ready.eq(skip | read & (row == LANES - 1)),
            row_sum.en.eq(valid[1]),
            row_sum.chord.eq(self.chord),
            row_sum.weights.eq(self.weights.data),
        ]
        return valid, taps(m, row, 1 + WeightedSum.LATENCY, "lane")[-1], wire(m, "level", row_level(row_sum.total))
