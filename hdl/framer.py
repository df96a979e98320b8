"""The loader's first half: a blob's header, TLV framing and CRC (§13)."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from decima8.contract import tlv
from decima8.contract.tlv import Tag
from decima8.hdl.gadgets import flag, register
from decima8.hdl.layouts import pulse

#: A bit for each TLV type.
KINDS = data.StructLayout(dict.fromkeys(Tag.__members__, 1))
#: A byte of a TLV's value. `word` is the latest four bytes, this one on top; `offset` wraps at 32.
VALUE_BYTE = data.StructLayout({"word": 32, "offset": 5})
HEADER = data.StructLayout({"double_strait": 1, "bake_id": 32, "profile_id": 32})
_SIZE = range(tlv.MAX_BLOB_BYTES + 1)
_FAULTS = "empty short magic version total_length bad_tlv trailing crc unknown missing fixed_length reserved"


class Framer(wiring.Component):
    """Takes a byte a cycle, from the start of a blob after each reset, and passes on the TLVs' values.

    Outputs come a cycle after their byte. `faults` says what would be wrong if the blob ended here.
    `tlv_starts` pulses before each value; until then, `kind` is still that of the TLV before.
    """

    byte: In(pulse(8))
    header: Out(HEADER)
    tlv_starts: Out(1)
    kind: Out(KINDS)
    value: Out(pulse(VALUE_BYTE))
    faults: Out(wiring.Signature(dict.fromkeys(_FAULTS.split(), Out(1))))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid, faults = self.byte.valid, self.faults
        earlier = register(24, "earlier")
        word = Cat(earlier, self.byte.payload)
        size = Signal(_SIZE)
        total = Signal(_SIZE)
        remaining = Signal(_SIZE)
        offset = Signal(5)
        oversized = Signal()
        bad_length = Signal()
        kind = Signal(KINDS, name="next_kind")
        seen = Signal(KINDS)
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        m.d.comb += crc.valid.eq(valid), crc.data.eq(self.byte.payload)
        crc_before_tlv = register(32, "crc_before_tlv")

        m.d.sync += self.tlv_starts.eq(0), self.value.valid.eq(0)
        with m.If(valid):
            m.d.sync += earlier.eq(word[8:]), size.eq(size + 1), offset.eq(offset + 1)
            m.d.sync += self.value.payload.word.eq(word), self.value.payload.offset.eq(offset)
            flag(m, oversized, size == tlv.MAX_BLOB_BYTES)

        def end_tlv(is_crc: Any) -> None:
            m.d.sync += offset.eq(0)
            m.next = "TLV_HEADER"
            with m.If(is_crc):
                m.next = "END"

        with m.FSM() as fsm:
            with m.State("HEADER"), m.If(valid):
                self._check_header(m, offset, word, total, oversized)
                with m.If(offset == tlv.HEADER.size - 1):
                    end_tlv(0)

            with m.State("TLV_HEADER"), m.If(valid), m.Switch(offset):
                with m.Case(0):
                    m.d.sync += crc_before_tlv.eq(crc.crc)
                with m.Case(3):
                    m.d.sync += [kind[tag.name].eq(word[:16] == tag) for tag in Tag]
                    flag(m, faults.reserved, word[16:].any())
                with m.Case(tlv.TLV_HEADER.size - 1):
                    m.d.sync += self.tlv_starts.eq(1), self.kind.eq(kind), remaining.eq(word), offset.eq(0)
                    m.d.sync += seen.eq(seen.as_value() | kind.as_value())
                    flag(m, faults.unknown, ~(kind.as_value() & ~seen.as_value()).any())
                    flag(m, bad_length, word[len(remaining) :].any() | kind.CRC32 & (word != 4))
                    for tag, length in tlv.FIXED_LENGTH.items():
                        flag(m, faults.fixed_length, kind[tag.name] & (word != length))
                    m.next = "VALUE"
                    with m.If(word == 0):
                        end_tlv(kind.CRC32)

            with m.State("VALUE"), m.If(valid):
                m.d.sync += self.value.valid.eq(1), remaining.eq(remaining - 1)
                with m.If(remaining == 1):
                    flag(m, faults.crc, kind.CRC32 & (word != crc_before_tlv))
                    m.next = "PADDING"
                    with m.If(offset[:2].all()):
                        end_tlv(kind.CRC32)

            with m.State("PADDING"), m.If(valid):
                flag(m, faults.reserved, self.byte.payload.any())
                with m.If(offset[:2].all()):
                    end_tlv(kind.CRC32)

            with m.State("END"):
                flag(m, faults.trailing, valid)

        out_of_order = Signal()  # R11
        flag(m, out_of_order, self.tlv_starts & ~seen.TOPOLOGY)
        between_tlvs = fsm.ongoing("END") | fsm.ongoing("TLV_HEADER") & (offset == 0)
        m.d.comb += [
            faults.empty.eq(fsm.ongoing("HEADER") & (offset == 0)),
            faults.short.eq(fsm.ongoing("HEADER")),
            faults.total_length.eq(oversized | (size != total)),
            faults.bad_tlv.eq(bad_length | ~between_tlvs),
            faults.missing.eq(out_of_order | ~Cat(seen[tag.name] for tag in tlv.REQUIRED).all()),
        ]
        return m

    def _check_header(self, m: Module, offset: Signal, word: Any, total: Signal, oversized: Signal) -> None:
        with m.Switch(offset):
            with m.Case(3):
                flag(m, self.faults.magic, word != int.from_bytes(tlv.MAGIC, "little"))
            with m.Case(7):
                flag(m, self.faults.version, word != tlv.VERSION[0] | tlv.VERSION[1] << 16)
            with m.Case(11):
                m.d.sync += self.header.double_strait.eq(word[0])
                flag(m, self.faults.reserved, word[1:].any())
            with m.Case(15):
                m.d.sync += total.eq(word)
                flag(m, oversized, word[len(total) :].any())
            with m.Case(19):
                m.d.sync += self.header.bake_id.eq(word)
            with m.Case(23):
                m.d.sync += self.header.profile_id.eq(word)
            with m.Case(27):
                flag(m, self.faults.reserved, word.any())
