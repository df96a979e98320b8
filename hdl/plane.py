"""Bit planes: a bit or two for each tile, read and written a whole grid row at a time."""

from amaranth import Module, Shape, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from decima8.hdl.gadgets import ShapeLike, decode, gated, ram, register, survey
from decima8.hdl.layouts import index, position, read_port, write_port
from decima8.hdl.shape import CoreShape


class Plane(wiring.Component):
    """A RAM of rows that reset or `clear` empties in one cycle, by forgetting which rows were written.

    Nothing may read a row in the cycle that writes it.
    """

    def __init__(self, height: int, row: ShapeLike) -> None:
        self._height, self._row_bits = height, Shape.cast(row).width
        address = index(height)
        super().__init__({"clear": In(1), "read": In(read_port(address, row)), "write": In(write_port(address, row))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rows = ram(m, "rows", self._row_bits, self._height)
        read = rows.read_port()
        write = rows.write_port()
        written = Signal(self._height)
        known = Signal()
        m.d.comb += [
            write.en.eq(self.write.en),
            write.addr.eq(self.write.at),
            write.data.eq(self.write.data),
            read.en.eq(self.read.en),
            read.addr.eq(self.read.at),
            self.read.data.eq(gated(known, read.data)),
        ]
        with m.If(self.read.en):
            m.d.sync += known.eq(written.bit_select(self.read.at, 1))
        with m.If(self.clear):
            m.d.sync += written.eq(0)
        with m.Elif(self.write.en):
            m.d.sync += written.eq(written | decode(self.write.at, self._height))
        return m


class Scanner(wiring.Component):
    """Lists the set bits of a plane in order of tile id, trailing whatever writes it.

    `start` goes back to row 0, and `wrote` says that the next row can be read from the next cycle
    on. A row takes one cycle, and one more for each set bit.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "start": In(1),
                "wrote": In(1),
                "plane": Out(read_port(index(shape.height), shape.width)),
                "tiles": Out(stream.Signature(position(shape))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        rows_written = Signal(index(shape.height + 1))
        rows_read = Signal(index(shape.height + 1))
        fetched = Signal()
        left = register(shape.width, "left")
        y = register(index(shape.height), "y")
        more = Signal()
        behind = rows_read != rows_written
        m.d.comb += [
            self.plane.en.eq(behind & ~(fetched & more)),
            self.plane.at.eq(rows_read),
            self.busy.eq(behind | fetched | more | self.tiles.valid),
        ]
        with m.If(self.start):
            m.d.sync += rows_written.eq(0), rows_read.eq(0)
        with m.Else():
            m.d.sync += rows_written.eq(rows_written + self.wrote), rows_read.eq(rows_read + self.plane.en)
        m.d.sync += fetched.eq(self.plane.en | fetched & more)

        _, several, lowest = survey(m, "left", left)
        with m.If(~self.tiles.valid | self.tiles.ready):
            m.d.sync += self.tiles.valid.eq(more)
            with m.If(more):
                m.d.sync += left.eq(left & (left - 1)), more.eq(several)
                m.d.sync += self.tiles.payload.x.eq(lowest), self.tiles.payload.y.eq(y)
        with m.If(fetched & ~more):
            m.d.sync += left.eq(self.plane.data), more.eq(self.plane.data.any()), y.eq(rows_read - 1)
        return m
