"""Turns the files of upstream's C writers into contract bakes."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.blob import PARAMS, TOPOLOGY, by_tag, check_lengths, decode_bake
from decima8.contract.constants import C_GRIDS, WINDOWED_GRID
from decima8.contract.errors import BakeError, Status
from decima8.contract.tlv import FIXED_LENGTH, LENGTH_PER_TILE, Header, Tag, Tlv, join, split
from decima8.personality.lint import Finding, lint


class Imported(NamedTuple):
    bake: Bake
    repairs: list[str]
    #: Where the C core's results may differ from ours.
    differences: list[Finding]


def import_bake(blob: bytes) -> Imported:
    """Repair what the C writers do, and raise `BakeError` for any other fault. A valid blob keeps its meaning."""
    repairs: list[str] = []
    try:
        bake = decode_bake(blob)
    except BakeError:
        bake = decode_bake(_repaired(blob, repairs))
    return Imported(bake, repairs, [each for each in lint(bake) if each.kind in ("C core", "both cores")])


def _split(blob: bytes, repairs: list[str]) -> tuple[Header, list[Tlv]]:
    with suppress(BakeError):
        header, tlvs = split(blob, padded=False)
        if tlvs and tlvs[-1].tag == Tag.CRC32 and any(len(tlv.value) % 4 for tlv in tlvs):
            repairs.append("padded the TLVs to a multiple of four bytes")
            return header, tlvs
    return split(blob)


def _repaired(blob: bytes, repairs: list[str]) -> bytes:
    header, tlvs = _split(blob, repairs)
    values = by_tag(tlvs)
    check_lengths(values, FIXED_LENGTH)
    stored, width, height, lanes, domains, reserved = TOPOLOGY.unpack(values[Tag.TOPOLOGY])
    check_lengths(values, {tag: size * stored for tag, size in LENGTH_PER_TILE.items()})

    # The C core runs this many tiles from the first, in rows as wide as that number suggests.
    noted, limit = (int.from_bytes(each, "little") for each in (reserved[2:], values.get(Tag.TILE_FIELD_LIMIT, b"")))
    count = limit or noted or stored
    if noted:
        repairs.append(f"cleared the tile count, {noted}, from TOPOLOGY's reserved word")
    if (width, height) == WINDOWED_GRID and 0 < count <= min(stored, width * height):
        grid = C_GRIDS.get(count, (min(count, width), -(-count // width)))
        size = grid[0] * grid[1]
        if grid != (width, height):
            repairs.append(f"declared the grid as {grid[0]}x{grid[1]}, for its {count} tiles, instead of 128x32")
        if count < stored:
            repairs.append(f"dropped {stored - count} stored tiles that the C core does not run")
        if count < size:
            repairs.append(f"filled the last row with {size - count} blank tiles")
        for tag, each in LENGTH_PER_TILE.items():
            values[tag] = values[tag][: each * count].ljust(each * size, b"\0")
        (width, height), stored, values[Tag.TILE_FIELD_LIMIT] = grid, size, bytes(4)
    elif count != stored:
        detail = f"{count} tiles are to run, but {stored} are stored, on a grid of {width}x{height}"
        raise BakeError(Status.TopologyMismatch, detail)
    values[Tag.TOPOLOGY] = TOPOLOGY.pack(stored, width, height, lanes, domains, reserved[:2])

    params = np.frombuffer(values[Tag.TILE_PARAMS_V2], PARAMS).copy()
    copies = params["reserved"][:, :2].copy().view("<u2").ravel()
    if copies.any():
        stale = np.count_nonzero((copies != 0) & (copies != np.frombuffer(values[Tag.RESET_ON_FIRE_MASK16], "<u2")))
        repairs.append(
            f"cleared the copy of the reset mask from the parameters of {np.count_nonzero(copies)} tiles"
            + f"; {stale} differed from RESET_ON_FIRE_MASK16, which is what the C core reads" * bool(stale)
        )
        params["reserved"][:, :2] = 0
        values[Tag.TILE_PARAMS_V2] = params.tobytes()
    return join(header, (tlv._replace(value=values[Tag(tlv.tag)], padding=_padding(tlv, values)) for tlv in tlvs))


def _padding(tlv: Tlv, values: dict[Tag, bytes]) -> bytes:
    return tlv.padding if len(tlv.value) == len(values[Tag(tlv.tag)]) else b""
