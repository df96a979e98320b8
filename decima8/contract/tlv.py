"""The framing of a bake blob (§13): its header, its TLVs and its CRC."""

import struct
import zlib
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from decima8.contract.errors import BakeError, Status

MAGIC = b"D8BK"
VERSION = (2, 0)
#: The largest grid needs 3.6 MiB.
MAX_BLOB_BYTES = 1 << 22

HEADER = struct.Struct("<4sHHIIIII")
TLV_HEADER = struct.Struct("<HHI")


class Tag(IntEnum):
    """TLV types, in the order that we write them."""

    TOPOLOGY = 0x0100
    TILE_FIELD_LIMIT = 0x0170
    TILE_PARAMS_V2 = 0x0121
    TILE_ROUTING_FLAGS16 = 0x0131
    READOUT_POLICY = 0x0140
    RESET_ON_FIRE_MASK16 = 0x0150
    TILE_WEIGHTS_PACKED = 0x0160
    CRC32 = 0xFFFE


FIXED_LENGTH = {Tag.TOPOLOGY: 16, Tag.TILE_FIELD_LIMIT: 4, Tag.READOUT_POLICY: 12, Tag.CRC32: 4}
LENGTH_PER_TILE = {
    Tag.TILE_PARAMS_V2: 13,
    Tag.TILE_ROUTING_FLAGS16: 2,
    Tag.RESET_ON_FIRE_MASK16: 2,
    Tag.TILE_WEIGHTS_PACKED: 40,
}
REQUIRED = tuple(tag for tag in Tag if tag != Tag.TILE_FIELD_LIMIT)


class Header(NamedTuple):
    """The header's fields, but for magic, version and length, which belong to the framing."""

    flags: int = 0
    bake_id: int = 0
    profile_id: int = 0
    reserved: int = 0


class Tlv(NamedTuple):
    tag: int
    value: bytes
    reserved: int = 0
    #: Bytes left out are zero.
    padding: bytes = b""

    def __bytes__(self) -> bytes:
        padding = self.padding.ljust(-len(self.value) % 4, b"\0")
        return TLV_HEADER.pack(self.tag, self.reserved, len(self.value)) + self.value + padding


def split(blob: bytes, *, padded: bool = True) -> tuple[Header, list[Tlv]]:
    """Take a blob apart, checking its framing and, if it has one, its CRC."""
    if not blob:
        raise BakeError(Status.BakeNoBlob, "the blob is empty")
    if len(blob) < HEADER.size:
        raise BakeError(Status.BakeBadLen, f"{len(blob)} bytes are fewer than a header's {HEADER.size}")
    magic, major, minor, flags, total, *rest = HEADER.unpack_from(blob)
    if magic != MAGIC:
        raise BakeError(Status.BakeBadMagic, f"a bake starts with {MAGIC!r}, this with {magic!r}")
    if (major, minor) != VERSION:
        raise BakeError(Status.BakeBadVersion, f"version {major}.{minor} is not {VERSION[0]}.{VERSION[1]}")
    if len(blob) > MAX_BLOB_BYTES:
        raise BakeError(Status.BakeBadLen, f"the blob is beyond the limit of {MAX_BLOB_BYTES} bytes")
    if total != len(blob):
        raise BakeError(Status.BakeBadLen, f"the header declares {total} bytes, but there are {len(blob)}")

    tlvs, at = [], HEADER.size
    while at < total:
        start = at + TLV_HEADER.size
        if start > total:
            raise BakeError(Status.BakeBadTLVLen, f"the TLV header at byte {at} runs past the end")
        tag, reserved, length = TLV_HEADER.unpack_from(blob, at)
        end = start + length + -length % 4 * padded
        if end > total:
            raise BakeError(Status.BakeBadTLVLen, f"TLV {tag:#06x} at byte {at} runs past the end")
        tlvs.append(Tlv(tag, blob[start : start + length], reserved, blob[start + length : end]))
        if tag == Tag.CRC32:
            _check_crc(tlvs[-1].value, blob[:at], total - end)
        at = end
    return Header(flags, *rest), tlvs


def _check_crc(value: bytes, covered: bytes, trailing: int) -> None:
    if len(value) != FIXED_LENGTH[Tag.CRC32]:
        raise BakeError(Status.BakeBadTLVLen, f"CRC32 holds {len(value)} bytes, not 4")
    if trailing:
        raise BakeError(Status.BakeBadLen, f"{trailing} bytes follow the CRC")
    stored, actual = int.from_bytes(value, "little"), zlib.crc32(covered)
    if stored != actual:
        raise BakeError(Status.BakeCRCFail, f"the blob says {stored:#010x}, but its bytes give {actual:#010x}")


def join(header: Header, tlvs: Iterable[Tlv]) -> bytes:
    """The inverse of `split`. It computes the total length, and the value of a CRC32 TLV."""
    sized = [tlv._replace(value=bytes(4)) if tlv.tag == Tag.CRC32 else tlv for tlv in tlvs]
    total = HEADER.size + sum(len(bytes(tlv)) for tlv in sized)
    blob = bytearray(HEADER.pack(MAGIC, *VERSION, header.flags, total, *header[1:]))
    for tlv in sized:
        blob += bytes(tlv._replace(value=zlib.crc32(blob).to_bytes(4, "little")) if tlv.tag == Tag.CRC32 else tlv)
    return bytes(blob)


def topology_first(blob: bytes) -> bytes:
    """Move TOPOLOGY to the front, where the hardware loader needs it (R11).

    Every fault survives the move, so the core's verdict is the one that the original deserves.
    """
    try:
        header, tlvs = split(blob)
    except BakeError:
        return blob  # Faults of framing outrank anything that depends on order.
    return join(header, sorted(tlvs, key=lambda tlv: tlv.tag != Tag.TOPOLOGY))
