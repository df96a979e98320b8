"""The loader's per-tile TLVs (§14.2 to §14.5): from bytes to the words of the bake store."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import LANES, Route
from decima8.contract.tlv import LENGTH_PER_TILE
from decima8.hdl import layouts
from decima8.hdl.framer import KINDS, VALUE_BYTE
from decima8.hdl.gadgets import flag, ram
from decima8.hdl.layouts import WEIGHT, pulse
from decima8.hdl.shape import CoreShape

_MAGNITUDE_BYTES = LANES * LANES // 2


class Unpacker(wiring.Component):
    """Follows a `Framer` across the grid that ends at `corner`. Writes come a cycle after their last byte.

    It never writes beyond `corner`. `wrong_length` and `reserved` are set until reset; the first
    is known for a TLV once the next one starts.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "corner": In(layouts.position(shape)),
                "tlv_starts": In(1),
                "kind": In(KINDS),
                "value": In(pulse(VALUE_BYTE)),
                "writes": Out(layouts.tile_writes(shape)),
                "wrong_length": Out(1),
                "reserved": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        kind, writes, word = self.kind, self.writes, self.value.payload.word
        at = Signal(layouts.position(self._shape))
        offset = Signal(range(40))
        expecting = Signal()
        per_tile = Cat(kind[tag.name] for tag in LENGTH_PER_TILE).any()
        tile_ends = Cat(kind[tag.name] & (offset == size - 1) for tag, size in LENGTH_PER_TILE.items()).any()
        row_ends = at.x == self.corner.x
        flag(m, self.wrong_length, self.tlv_starts & expecting | self.value.valid & per_tile & ~expecting)

        ports = (writes.weights, writes.column_sums, writes.fuse, writes.identity, writes.reset_mask, writes.routing)
        m.d.sync += [port.valid.eq(0) for port in ports]
        with m.If(self.tlv_starts):
            m.d.sync += at.eq(0), offset.eq(0), expecting.eq(per_tile)
        with m.Elif(self.value.valid & expecting):
            m.d.sync += offset.eq(offset + 1), writes.at.eq(at), writes.row_ends.eq(row_ends)
            with m.If(tile_ends):
                m.d.sync += offset.eq(0), at.x.eq(at.x + 1)
                with m.If(row_ends):
                    m.d.sync += at.x.eq(0), at.y.eq(at.y + 1), expecting.eq(at.y != self.corner.y)

            with m.If(kind.TILE_PARAMS_V2):
                self._parameters(m, offset, word)
            with m.If(kind.RESET_ON_FIRE_MASK16 & tile_ends):
                m.d.sync += writes.reset_mask.valid.eq(1), writes.reset_mask.payload.eq(word[16:])
            with m.If(kind.TILE_ROUTING_FLAGS16 & tile_ends):
                m.d.sync += writes.routing.valid.eq(1), writes.routing.payload.eq(word[16:])
                flag(m, self.reserved, word[16 + len(Route) :].any())
        self._weights(m, offset, word, ~self.tlv_starts & self.value.valid & expecting & kind.TILE_WEIGHTS_PACKED)
        return m

    def _parameters(self, m: Module, offset: Signal, word: Any) -> None:
        fuse, identity = self.writes.fuse.payload, self.writes.identity.payload
        with m.Switch(offset):
            with m.Case(3):
                m.d.sync += fuse.lo.eq(word[:16]), fuse.hi.eq(word[16:])
            with m.Case(7):
                m.d.sync += fuse.decay.eq(word[:15]), fuse.domain.eq(word[16:20])
                m.d.sync += identity.domain.eq(word[16:20]), identity.priority.eq(word[24:])
                flag(m, self.reserved, word[15] | word[20:24].any() | (fuse.lo > fuse.hi))
            with m.Case(9):
                m.d.sync += identity.pattern.eq(word[16:31])
            with m.Case(12):
                m.d.sync += self.writes.fuse.valid.eq(1), self.writes.identity.valid.eq(1)
                flag(m, self.reserved, word[7:].any())

    def _weights(self, m: Module, offset: Signal, word: Any, taken: Any) -> None:
        """The magnitudes of all rows come first, so they queue until their signs arrive."""
        row, sums, byte = self.writes.weights, self.writes.column_sums, word[24:]
        queue = ram(m, "magnitudes", 3 * LANES, LANES)
        read = queue.read_port()
        write = queue.write_port()
        is_signs = offset >= _MAGNITUDE_BYTES
        # Each byte fetches the row whose signs would come next.
        m.d.comb += read.en.eq(taken), read.addr.eq(offset + 1)
        m.d.comb += write.en.eq(taken & ~is_signs & offset[:2].all()), write.addr.eq(offset[2:])
        m.d.comb += write.data.eq(Cat(word[4 * lane : 4 * lane + 3] for lane in range(LANES)))
        with m.If(taken & is_signs):
            m.d.sync += row.valid.eq(1), self.writes.row.eq(offset), sums.valid.eq(offset[:3].all())
            for lane in range(LANES):
                magnitude = read.data.word_select(lane, 3)
                weight = Mux(byte[lane], magnitude, -magnitude)[: WEIGHT.width].as_signed()
                m.d.sync += row.payload[lane].eq(weight), sums.payload[lane].eq(sums.payload[lane] + weight)
        with m.Elif(taken):
            m.d.sync += sums.payload.eq(0)
            flag(m, self.reserved, byte[3] | byte[7])
