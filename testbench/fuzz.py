"""Mutated bake blobs, on which golden and a core's loader must give the same verdict."""

import zlib
from collections import Counter

from numpy.random import Generator

from decima8.contract.blob import encode_bake
from decima8.contract.errors import BakeError, Status
from decima8.contract.tlv import TLV_HEADER, Tag, Tlv, join, split
from decima8.testbench.scoreboard import Lockstep
from decima8.testbench.stimulus import random_bake, random_grid, random_tape

_CRC_TLV_BYTES = TLV_HEADER.size + 4


def _damaged(rng: Generator, data: bytes) -> bytes:
    """Change, drop or add a few bytes. Half of the changes are near the start, where headers are."""
    at = int(rng.integers(max(1, min(len(data), 48) if rng.random() < 0.5 else len(data))))
    old = data[at] if data else 0
    flipped, anything = old ^ 1 << int(rng.integers(8)), int(rng.integers(256))
    new = rng.choice([flipped, old + 1 & 255, old - 1 & 255, 0, 255, anything])
    size = int(rng.integers(1, 9))
    match rng.integers(10):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + size :]
        case 2:
            return data + rng.choice([0, 0, 7], size).astype("u1").tobytes()
    return data[:at] + bytes([new]) + data[at + 1 :]


def _restructure(rng: Generator, tlvs: list[Tlv]) -> None:
    """Drop, repeat, move or alter one TLV."""
    at = int(rng.integers(len(tlvs)))
    tlv = tlvs[at]
    match rng.integers(12):
        case 0:
            del tlvs[at]
        case 1:
            tlvs.insert(rng.integers(len(tlvs)), tlv)
        case 2:
            tlvs.insert(rng.integers(len(tlvs)), tlvs.pop(at))
        case 3:
            tlvs[at] = tlv._replace(tag=int(rng.choice([*Tag, tlv.tag ^ 1 << rng.integers(16)])))
        case 4:
            tlvs[at] = tlv._replace(reserved=1 << int(rng.integers(16)))
        case 5:
            tlvs[at] = tlv._replace(padding=rng.bytes(-len(tlv.value) % 4))
        case _:
            tlvs[at] = tlv._replace(value=_damaged(rng, tlv.value), padding=b"")


def mutated_blob(rng: Generator, width: int, height: int) -> bytes:
    """A random bake's blob, with a few faults or harmless changes. More often than not, its CRC is repaired."""
    header, tlvs = split(encode_bake(random_bake(rng, width, height)))
    changes = rng.choice([0, 1, 1, 1, 2, 3])
    for _ in range(changes):
        _restructure(rng, tlvs)
    blob = join(header, tlvs)
    if not changes or rng.random() < 0.2:
        blob = _damaged(rng, blob)
        if rng.random() < 0.5:
            blob = blob[:-4] + zlib.crc32(blob[:-_CRC_TLV_BYTES]).to_bytes(4, "little")
    return blob


def fuzz(fabric: Lockstep, rng: Generator, blobs: int, grid: tuple[int, int]) -> Counter[Status]:
    """Return how often each verdict was given. After each, a flash shows that the right bake runs.

    Blobs are of up to `grid` tiles, but for a few that are too wide or too high for the core.
    """
    shape, verdicts = fabric.core.shape, Counter[Status]()
    too_large = ((shape.width + 1, 1), (1, shape.height + 1))
    fabric.bake(random_bake(rng, *grid))
    for _ in range(blobs):
        size = too_large[rng.integers(2)] if rng.random() < 0.03 else random_grid(rng, *grid)
        try:
            fabric.bake(mutated_blob(rng, *size))
            verdicts[Status.OK] += 1
        except BakeError as refusal:
            verdicts[refusal.status] += 1
        fabric.run(random_tape(rng, 1))
    return verdicts
