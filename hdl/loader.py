"""The bake loader: it parses and validates a raw blob as it streams into the spare bank (§15)."""

from typing import Any

from amaranth import Const, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DOMAINS, LANES, WINDOWED_GRID, WINDOWS
from decima8.contract.errors import Status
from decima8.hdl import layouts
from decima8.hdl.framer import KINDS, VALUE_BYTE, Framer
from decima8.hdl.gadgets import flag, register, taps
from decima8.hdl.layouts import STAGING, STATUS, index
from decima8.hdl.shape import CoreShape
from decima8.hdl.unpacker import Unpacker


class Loader(wiring.Component):
    """Takes a byte in any cycle. `verdict` is what EV_BAKE would answer, four cycles after the last one.

    Faults rank as in `contract.blob.decode_bake`. A grid larger than the core is a TopologyMismatch,
    and a blob that does not begin with TOPOLOGY a BakeMissingTLV (R11).
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "staging": In(STAGING),
                "empty": In(1),
                "writes": Out(layouts.tile_writes(shape)),
                "settings": Out(layouts.settings(shape)),
                "verdict": Out(STATUS, init=Status.BakeNoBlob),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        restart = taps(m, self.staging.restart | self.empty, 1, "restart", reset=True)[1]
        m.submodules.framer = framer = ResetInserter(restart)(Framer())
        m.submodules.unpacker = unpacker = ResetInserter(restart)(Unpacker(self._shape))
        m.submodules.globals = grid = ResetInserter(restart)(_GlobalTlvs(self._shape))
        m.d.sync += framer.byte.valid.eq(self.staging.byte.valid)
        with m.If(self.staging.byte.valid):
            m.d.sync += framer.byte.payload.eq(self.staging.byte.payload)
        for follower in (unpacker, grid):
            m.d.comb += follower.kind.eq(framer.kind)
            m.d.comb += follower.value.valid.eq(framer.value.valid), follower.value.payload.eq(framer.value.payload)
        m.d.comb += unpacker.tlv_starts.eq(framer.tlv_starts), unpacker.corner.eq(grid.corner)
        wiring.connect(m, unpacker.writes, wiring.flipped(self.writes))
        m.d.comb += self.settings.eq(grid.settings)
        m.d.comb += [self.settings[name].eq(framer.header[name]) for name in framer.header.shape().members]

        faults = framer.faults
        ranking = [
            (faults.empty, Status.BakeNoBlob),
            (faults.short, Status.BakeBadLen),
            (faults.magic, Status.BakeBadMagic),
            (faults.version, Status.BakeBadVersion),
            (faults.total_length, Status.BakeBadLen),
            (faults.bad_tlv, Status.BakeBadTLVLen),
            (faults.trailing, Status.BakeBadLen),
            (faults.crc, Status.BakeCRCFail),
            (faults.unknown, Status.BakeUnknownTLV),
            (faults.missing, Status.BakeMissingTLV),
            (faults.fixed_length, Status.BakeBadTLVLen),
            (grid.mismatch, Status.TopologyMismatch),
            (unpacker.wrong_length, Status.BakeBadTLVLen),
            (faults.reserved | grid.reserved | unpacker.reserved, Status.BakeReservedNonZero),
        ]
        m.d.sync += self.verdict.eq(Status.OK)
        for fault, status in reversed(ranking):
            with m.If(fault):
                m.d.sync += self.verdict.eq(status)
        return m


class _GlobalTlvs(wiring.Component):
    """TOPOLOGY, TILE_FIELD_LIMIT and READOUT_POLICY. Whatever the blob says, `corner` is inside the core."""

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        super().__init__(
            {
                "kind": In(KINDS),
                "value": In(layouts.pulse(VALUE_BYTE)),
                "corner": Out(layouts.position(shape)),
                "settings": Out(layouts.settings(shape)),
                "mismatch": Out(1),
                "reserved": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, settings, word = self._shape, self.settings, self.value.payload.word
        tile_count = Signal(index(shape.width * shape.height + 1))
        height = Signal(index(shape.height + 1))
        area = register(tile_count.shape(), "area")
        m.d.sync += area.eq(settings.stride * height)

        def at(kind: Any, last_byte: int) -> Any:
            return m.If(self.value.valid & kind & (self.value.payload.offset == last_byte))

        with at(self.kind.TOPOLOGY, 3):
            m.d.sync += tile_count.eq(word)
            flag(m, self.mismatch, word[len(tile_count) :].any())
        with at(self.kind.TOPOLOGY, 7):
            w, h = word[:16], word[16:]
            with m.If(w.any() & h.any() & (w <= shape.width) & (h <= shape.height)):
                m.d.sync += settings.stride.eq(w), height.eq(h), self.corner.x.eq(w - 1), self.corner.y.eq(h - 1)
            with m.Else():
                m.d.sync += self.mismatch.eq(1)
        with at(self.kind.TOPOLOGY, 11):
            columns = ~(Const(-1, shape.width) << settings.stride)[: shape.width]
            m.d.sync += settings.window.columns.eq(columns), settings.window.last_row.eq(self.corner.y)
            flag(m, self.mismatch, (word[:16] != LANES | DOMAINS << 8) | (tile_count != area))
            flag(m, self.reserved, word[16:].any())
        with at(self.kind.TOPOLOGY, 15):
            flag(m, self.reserved, word.any())

        with at(self.kind.TILE_FIELD_LIMIT, 3), m.If(word.any() & (word != tile_count)):  # R8
            windows = WINDOWS if (shape.width, shape.height) == WINDOWED_GRID else {}
            with m.Switch(word):
                for limit, (w, h) in windows.items():
                    with m.Case(limit):
                        m.d.sync += settings.window.columns.eq((1 << w) - 1), settings.window.last_row.eq(h - 1)
                        flag(m, self.mismatch, tile_count != shape.width * shape.height)
                with m.Default():
                    m.d.sync += self.mismatch.eq(1)

        with at(self.kind.READOUT_POLICY, 3):
            m.d.sync += settings.readout_mode.eq(word[0]), settings.winner_domain_mask.eq(word[16:])
            flag(m, self.reserved, word[1:16].any())
        with at(self.kind.READOUT_POLICY, 7):
            m.d.sync += settings.settle_ns.eq(word[:16])
            flag(m, self.reserved, word[16:].any())
        with at(self.kind.READOUT_POLICY, 11):
            flag(m, self.reserved, word.any())
        return m
