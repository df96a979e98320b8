"""Bakes to and from `.d8p` blobs (§14, §15). docs/formats.md gives the order of the checks."""

import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake, live_window
from decima8.contract.constants import DOMAINS, LANES, MAX_WEIGHT, WINDOWED_GRID
from decima8.contract.errors import BakeError, Status
from decima8.contract.nibbles import pack_nibbles, unpack_nibbles
from decima8.contract.tlv import (
    FIXED_LENGTH,
    HEADER,
    LENGTH_PER_TILE,
    MAX_BLOB_BYTES,
    REQUIRED,
    TLV_HEADER,
    Header,
    Tag,
    Tlv,
    join,
    split,
)
from decima8.host.files import atomic_write

DOUBLE_STRAIT = 1

TOPOLOGY = struct.Struct("<IHHBB6s")
_READOUT = struct.Struct("<BBHH6s")
_PARAM_FIELDS = {"lo": "<i2", "hi": "<i2", "decay": "<u2", "domain": "u1", "priority": "u1", "pattern": "<u2"}
PARAMS = np.dtype([*_PARAM_FIELDS.items(), ("reserved", "u1", 3)])
_WEIGHTS = np.dtype([("magnitudes", "u1", 32), ("signs", "u1", 8)])
_C_WRITERS_FAULTS = (Status.BakeBadTLVLen, Status.BakeUnknownTLV, Status.TopologyMismatch, Status.BakeReservedNonZero)


def encode_bake(bake: Bake) -> bytes:
    """Return the blob of a bake."""
    params = np.zeros(bake.tile_count, PARAMS)
    for name in _PARAM_FIELDS:
        params[name] = getattr(bake, name)
    flat = bake.weights.reshape(bake.tile_count, -1)
    weights = np.zeros(bake.tile_count, _WEIGHTS)
    weights["magnitudes"] = pack_nibbles(np.abs(flat).astype(np.uint8))
    weights["signs"] = np.packbits(flat >= 0, axis=1, bitorder="little")
    values = {
        Tag.TOPOLOGY: TOPOLOGY.pack(bake.tile_count, bake.width, bake.height, LANES, DOMAINS, b""),
        Tag.TILE_FIELD_LIMIT: struct.pack("<I", bake.field_limit),
        Tag.TILE_PARAMS_V2: params.tobytes(),
        Tag.TILE_ROUTING_FLAGS16: bake.routing.astype("<u2").tobytes(),
        Tag.READOUT_POLICY: _READOUT.pack(bake.readout_mode, 0, bake.winner_domain_mask, bake.settle_ns, b""),
        Tag.RESET_ON_FIRE_MASK16: bake.reset_mask.astype("<u2").tobytes(),
        Tag.TILE_WEIGHTS_PACKED: weights.tobytes(),
        Tag.CRC32: b"",
    }
    header = Header(DOUBLE_STRAIT if bake.double_strait else 0, bake.bake_id, bake.profile_id)
    return join(header, (Tlv(tag, value) for tag, value in values.items()))


def decode_bake(blob: bytes) -> Bake:
    """Return the bake in a blob, or raise the `BakeError` that EV_BAKE gives for it."""
    try:
        return _decode(blob)
    except BakeError as error:
        if error.status in _C_WRITERS_FAULTS and _from_c_writer(blob):
            hint = "this looks like a file from upstream's C writers, which `decima8 import` converts"
            raise BakeError(error.status, f"{error.detail}; {hint}") from None
        raise


def _from_c_writer(blob: bytes) -> bool:
    """They begin with TOPOLOGY, declare 128x32 whatever they hold, and use a reserved word."""
    with suppress(struct.error):
        count, width, height, _, _, reserved = TOPOLOGY.unpack_from(blob, HEADER.size + TLV_HEADER.size)
        if TLV_HEADER.unpack_from(blob, HEADER.size)[0] == Tag.TOPOLOGY and (width, height) == WINDOWED_GRID:
            return count != width * height or any(reserved[2:])
    return False


def _decode(blob: bytes) -> Bake:
    header, tlvs = split(blob)
    values = by_tag(tlvs)
    check_lengths(values, FIXED_LENGTH)

    count, width, height, lanes, domains, topology_reserved = TOPOLOGY.unpack(values[Tag.TOPOLOGY])
    field_limit = int.from_bytes(values.get(Tag.TILE_FIELD_LIMIT, b""), "little")
    if count != width * height:
        raise BakeError(Status.TopologyMismatch, f"tile_count is {count}, but the grid is {width}x{height}")
    if (lanes, domains) != (LANES, DOMAINS):
        raise BakeError(Status.TopologyMismatch, f"{lanes} lanes and {domains} domains are not {LANES} and {DOMAINS}")
    live_window(width, height, field_limit)
    check_lengths(values, {tag: size * count for tag, size in LENGTH_PER_TILE.items()})

    params = np.frombuffer(values[Tag.TILE_PARAMS_V2], PARAMS)
    mode, gap, winner_domain_mask, settle_ns, readout_reserved = _READOUT.unpack(values[Tag.READOUT_POLICY])
    must_be_zero = {
        "the header's flags": header.flags & ~DOUBLE_STRAIT,
        "the header's last word": header.reserved,
        "TOPOLOGY": any(topology_reserved),
        "READOUT_POLICY": gap or any(readout_reserved),
        **{f"the header or padding of {Tag(tlv.tag).name}": tlv.reserved or any(tlv.padding) for tlv in tlvs},
        **{f"the parameters of tile {tile}": True for tile in np.flatnonzero(params["reserved"].any(axis=1))[:1]},
    }
    for place, is_set in must_be_zero.items():
        if is_set:
            raise BakeError(Status.BakeReservedNonZero, f"a reserved bit is set in {place}")

    return Bake.build(
        width,
        height,
        **{name: params[name] for name in _PARAM_FIELDS},
        routing=np.frombuffer(values[Tag.TILE_ROUTING_FLAGS16], "<u2"),
        reset_mask=np.frombuffer(values[Tag.RESET_ON_FIRE_MASK16], "<u2"),
        weights=_decode_weights(values[Tag.TILE_WEIGHTS_PACKED]),
        field_limit=field_limit,
        double_strait=bool(header.flags & DOUBLE_STRAIT),
        readout_mode=mode,
        winner_domain_mask=winner_domain_mask,
        settle_ns=settle_ns,
        bake_id=header.bake_id,
        profile_id=header.profile_id,
    )


def declared_grid(blob: bytes) -> tuple[int, int]:
    """The width and height that a blob names, whatever else is wrong with it; 1x1 if it names none."""
    with suppress(BakeError, struct.error):
        for tlv in split(blob)[1]:
            if tlv.tag == Tag.TOPOLOGY:
                _, width, height, *_ = TOPOLOGY.unpack(tlv.value)
                return width, height
    return 1, 1


def by_tag(tlvs: list[Tlv]) -> dict[Tag, bytes]:
    values: dict[Tag, bytes] = {}
    for tlv in tlvs:
        if tlv.tag not in list(Tag):
            raise BakeError(Status.BakeUnknownTLV, f"TLV type {tlv.tag:#06x} is not part of v0.2")
        if tlv.tag in values:
            raise BakeError(Status.BakeUnknownTLV, f"{Tag(tlv.tag).name} appears twice")
        values[Tag(tlv.tag)] = tlv.value
    for tag in REQUIRED:
        if tag not in values:
            raise BakeError(Status.BakeMissingTLV, f"{tag.name} is missing")
    return values


def check_lengths(values: dict[Tag, bytes], lengths: dict[Tag, int]) -> None:
    for tag, length in lengths.items():
        if tag in values and len(values[tag]) != length:
            raise BakeError(Status.BakeBadTLVLen, f"{tag.name} holds {len(values[tag])} bytes, not {length}")


def _decode_weights(value: bytes) -> NDArray[np.int8]:
    packed = np.frombuffer(value, _WEIGHTS)
    magnitudes = unpack_nibbles(packed["magnitudes"]).astype(np.int8)
    for tile, at in np.argwhere(magnitudes > MAX_WEIGHT)[:1]:
        detail = f"tile {tile}: weights[{at // LANES}][{at % LANES}] has magnitude {magnitudes[tile, at]}"
        raise BakeError(Status.BakeReservedNonZero, f"{detail}; upstream's cores use those above 7, but v0.2 has none")
    plus = np.unpackbits(packed["signs"], axis=1, bitorder="little")
    return np.where(plus, magnitudes, -magnitudes).reshape(-1, LANES, LANES)


def read_blob(path: str | os.PathLike[str]) -> bytes:
    """Return a file's bytes; of an oversized file, just enough for EV_BAKE to refuse it."""
    with Path(path).open("rb") as file:
        return file.read(MAX_BLOB_BYTES + 1)


def load_bake(path: str | os.PathLike[str]) -> Bake:
    """Read and validate a `.d8p` file."""
    return decode_bake(read_blob(path))


def save_bake(bake: Bake, path: str | os.PathLike[str]) -> None:
    """Write a `.d8p` file, atomically."""
    with atomic_write(path) as file:
        file.write(encode_bake(bake))
