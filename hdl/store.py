"""The baked parameters, in two banks: the array reads the live one while the loader fills the other."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from decima8.contract.constants import DOMAINS, LANES
from decima8.hdl import layouts
from decima8.hdl.gadgets import decode, flat_address, gated, ram
from decima8.hdl.layouts import COLUMN_SUMS, FUSE, IDENTITY, WEIGHT_ROW, index, read_port
from decima8.hdl.shape import CoreShape

BANKS = 2
#: Routing is very wide and very shallow. Beyond this many columns it would waste block RAMs that the weights need.
_WIDEST_ROUTING_IN_BLOCK_RAM = 32


class BakeStore(wiring.Component):
    """`swap` makes the other bank live, and `staged` the live `settings`, in one cycle (§4.4).

    No write can reach the live bank. The weights have a single port, on which a write comes first.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        tile, word = layouts.position(shape), layouts.word_position(shape)
        super().__init__(
            {
                "swap": In(1),
                "staged": In(layouts.settings(shape)),
                "writes": In(layouts.tile_writes(shape)),
                "settings": Out(layouts.settings(shape)),
                "routing": In(read_port(index(shape.height), layouts.routing_row(shape))),
                "column_sums": In(read_port(word, data.ArrayLayout(COLUMN_SUMS, shape.engines))),
                "fuses": In(read_port(word, data.ArrayLayout(FUSE, shape.engines))),
                "identities": In(read_port(tile, IDENTITY)),
                "reset_masks": In(read_port(tile, DOMAINS)),
                "weights": In(layouts.weight_port(shape)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, writes = self._shape, self.writes
        live = Signal()
        with m.If(self.swap):
            m.d.sync += live.eq(~live), self.settings.eq(self.staged)

        def banked(name: str, reader: Any, source: Any, per_row: int, read_x: Value, write_x: Value) -> None:
            """Add a RAM with `per_row` words for each grid row. A word holds one payload, or one for each engine."""
            entry, width = Shape.cast(source.payload.shape()).width, Shape.cast(reader.data.shape()).width
            lanes = width // entry
            memory = ram(m, name, width, BANKS * shape.height * per_row)
            if reader is self.routing and shape.width > _WIDEST_ROUTING_IN_BLOCK_RAM:
                memory.attrs["ram_style"] = "distributed"
            read = memory.read_port()
            write = memory.write_port(granularity=entry)
            read_y = reader.at.y if isinstance(reader.at, data.View) else reader.at
            lane, word = write_x[: exact_log2(lanes)], write_x.shift_right(exact_log2(lanes))
            m.d.comb += [
                read.en.eq(reader.en),
                read.addr.eq(flat_address((live, BANKS), (read_y, shape.height), (read_x, per_row))),
                reader.data.eq(read.data),
                write.en.eq(gated(source.valid, decode(lane, lanes))),
                write.addr.eq(flat_address((~live, BANKS), (writes.at.y, shape.height), (word, per_row))),
                write.data.eq(Value.cast(source.payload).replicate(lanes)),
            ]

        x = writes.at.x
        banked("routing_ram", self.routing, writes.routing, 1, x, x)
        banked("column_sum_ram", self.column_sums, writes.column_sums, shape.words, self.column_sums.at.word, x)
        banked("fuse_ram", self.fuses, writes.fuse, shape.words, self.fuses.at.word, x)
        banked("identity_ram", self.identities, writes.identity, shape.width, self.identities.at.x, x)
        banked("reset_mask_ram", self.reset_masks, writes.reset_mask, shape.width, self.reset_masks.at.x, x)

        def row_address(bank: Value, at: Any, row: Value) -> Value:
            return flat_address((bank, BANKS), (at.y, shape.height), (at.x, shape.width), (row, LANES))

        weights = ram(m, "weight_ram", WEIGHT_ROW.size, BANKS * shape.height * shape.width * LANES)
        read = weights.read_port()
        write = weights.write_port()
        writing = writes.weights.valid
        address = Mux(
            writing, row_address(~live, writes.at, writes.row), row_address(live, self.weights.at, self.weights.row)
        )
        m.d.comb += [
            write.en.eq(writing),
            write.addr.eq(address),
            write.data.eq(writes.weights.payload),
            read.en.eq(self.weights.en & ~writing),
            read.addr.eq(address),
            self.weights.granted.eq(~writing),
            self.weights.data.eq(read.data),
        ]
        return m
