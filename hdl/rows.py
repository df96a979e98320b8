"""The rows of a tile's matrix, times the chord (§6.5)."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import LANES
from decima8.hdl import layouts
from decima8.hdl.gadgets import gated, taps, wire
from decima8.hdl.layouts import CHORD, WEIGHT, pulse
from decima8.hdl.shape import CoreShape
from decima8.hdl.tile import WeightedSum, row_level, sum_shape

ROW = data.StructLayout({"total": sum_shape(WEIGHT), "drive": CHORD})


class Rows(wiring.Component):
    """Takes eight cycles over each of `tiles`, or with `skip` drops it in one.

    Each `row` has its sum, and what that drives on the row's lane.
    """

    def __init__(self, shape: CoreShape) -> None:
        super().__init__(
            {
                "chord": In(CHORD),
                "tiles": In(stream.Signature(layouts.position(shape))),
                "skip": In(1),
                "weights": Out(layouts.weight_port(shape)),
                "row": Out(pulse(ROW)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.row_sum = row_sum = WeightedSum(WEIGHT)
        row = Signal(range(LANES))
        skip, read = self.skip & (row == 0), self.weights.en & self.weights.granted
        latency = layouts.WEIGHT_LATENCY + WeightedSum.LATENCY
        valid, lane = taps(m, read, latency, "multiplying", reset=True), taps(m, row, latency, "lane")[-1]
        with m.If(read):
            m.d.sync += row.eq(row + 1)
        level = wire(m, "level", row_level(row_sum.total))
        m.d.comb += [
            self.weights.en.eq(self.tiles.valid & ~skip),
            self.weights.at.eq(self.tiles.payload),
            self.weights.row.eq(row),
            self.tiles.ready.eq(skip | read & (row == LANES - 1)),
            row_sum.en.eq(valid[layouts.WEIGHT_LATENCY]),
            row_sum.chord.eq(self.chord),
            row_sum.weights.eq(self.weights.data),
            self.row.valid.eq(valid[-1]),
            self.row.payload.total.eq(row_sum.total),
            *(self.row.payload.drive[each].eq(gated(lane == each, level)) for each in range(LANES)),
            self.busy.eq(Cat(valid[1:]).any()),
        ]
        return m
