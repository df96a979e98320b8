"""The baked parameters, in two banks: the array reads the live one while the loader fills the other."""

from types import SimpleNamespace
from typing import Any

from amaranth import Module, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from decima8.contract.constants import DOMAINS, LANES, Route
from decima8.hdl import layouts
from decima8.hdl.gadgets import decode, flat_address, gated, ram, register, wire
from decima8.hdl.layouts import COLUMN_SUMS, FUSE, IDENTITY, ROUTING, WEIGHT_ROW, index, read_port
from decima8.hdl.shape import CoreShape

BANKS = 2
#: Routing is very wide and very shallow. Beyond this many columns it would waste block RAMs that the weights need.
_WIDEST_ROUTING_IN_BLOCK_RAM = 32


class BakeStore(wiring.Component):
    """`swap` makes the other bank live, and `staged` the live `settings`, in one cycle (§4.4).

    No write can reach the live bank. The weights have a single port, on which a write comes first.
    A compact core has no column sums, and reads routing by tile.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        tile, word = layouts.position(shape), layouts.word_position(shape)
        by_rows = {
            "routing": In(read_port(index(shape.height), layouts.routing_row(shape))),
            "column_sums": In(read_port(word, data.ArrayLayout(COLUMN_SUMS, shape.engines))),
        }
        super().__init__(
            {
                "swap": In(1),
                "staged": In(layouts.settings(shape)),
                "writes": In(layouts.tile_writes(shape)),
                "settings": Out(layouts.settings(shape)),
                **({"routing": In(read_port(tile, ROUTING))} if shape.compact else by_rows),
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

        def banked(name: str, reader: Any, source: Any, per_row: int, read_x: Value, at: Any = writes.at) -> Memory:
            """Add a RAM with `per_row` words for each grid row. A word holds one payload, or one for each engine."""
            entry, width = Shape.cast(source.payload.shape()).width, Shape.cast(reader.data.shape()).width
            lanes = width // entry
            memory = ram(m, name, width, BANKS * shape.height * per_row)
            read = memory.read_port()
            write = memory.write_port(granularity=entry)
            read_y = reader.at.y if isinstance(reader.at, data.View) else reader.at
            lane, word = at.x[: exact_log2(lanes)], at.x.shift_right(exact_log2(lanes))
            m.d.comb += [
                read.en.eq(reader.en),
                read.addr.eq(flat_address((live, BANKS), (read_y, shape.height), (read_x, per_row))),
                reader.data.eq(read.data),
                write.en.eq(gated(source.valid, decode(lane, lanes))),
                write.addr.eq(flat_address((~live, BANKS), (at.y, shape.height), (word, per_row))),
                write.data.eq(Value.cast(source.payload).replicate(lanes)),
            ]
            return memory

        if shape.compact:
            banked("routing_ram", self.routing, writes.routing, shape.width, self.routing.at.x)
        else:
            rows, at = self._gather_routing(m)
            routing = banked("routing_ram", self.routing, rows, 1, at.x, at)
            if shape.width > _WIDEST_ROUTING_IN_BLOCK_RAM:
                routing.attrs["ram_style"] = "distributed"
            banked("column_sum_ram", self.column_sums, writes.column_sums, shape.words, self.column_sums.at.word)
        banked("fuse_ram", self.fuses, writes.fuse, shape.words, self.fuses.at.word)
        banked("identity_ram", self.identities, writes.identity, shape.width, self.identities.at.x)
        banked("reset_mask_ram", self.reset_masks, writes.reset_mask, shape.width, self.reset_masks.at.x)
        self._weights(m, live)
        return m

    def _gather_routing(self, m: Module) -> tuple[Any, Any]:
        """Return whole rows of routing, and where each belongs."""
        shape, writes = self._shape, self.writes
        row, at = register(layouts.routing_row(shape), "routing_row"), register(writes.at.shape(), "routing_at")
        complete = Signal()
        column = wire(m, "column", decode(writes.at.x, shape.width))
        m.d.sync += complete.eq(writes.routing.valid & writes.row_ends)
        with m.If(writes.routing.valid):
            m.d.sync += at.eq(writes.at)
            for bit, name in enumerate(Route.__members__):
                m.d.sync += row[name].eq(row[name] & ~column | gated(writes.routing.payload[bit], column))
        return SimpleNamespace(valid=complete, payload=row), at

    def _weights(self, m: Module, live: Signal) -> None:
        """This RAM covers most of an FPGA, so all its inputs come straight from registers."""
        shape, writes, port = self._shape, self.writes, self.weights
        depth = BANKS * shape.height * shape.width * LANES

        def row_address(bank: Value, at: Any, row: Value) -> Value:
            return flat_address((bank, BANKS), (at.y, shape.height), (at.x, shape.width), (row, LANES))

        weights = ram(m, "weight_ram", WEIGHT_ROW.size, depth)
        read = weights.read_port()
        write = weights.write_port()
        writing = Signal()
        reading = Signal()
        address, row = register(range(depth), "weight_address"), register(WEIGHT_ROW, "weight_row")
        m.d.sync += writing.eq(writes.weights.valid), reading.eq(port.en)
        with m.If(writes.weights.valid):
            m.d.sync += address.eq(row_address(~live, writes.at, writes.row)), row.eq(writes.weights.payload)
        with m.Elif(port.en):
            m.d.sync += address.eq(row_address(live, port.at, port.row))
        m.d.comb += write.en.eq(writing), write.addr.eq(address), write.data.eq(row)
        m.d.comb += read.en.eq(reading & ~writing), read.addr.eq(address)
        m.d.comb += port.granted.eq(~writes.weights.valid), port.data.eq(read.data)
