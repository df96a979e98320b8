import dataclasses
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import decima8
from decima8 import Bake, BakeError, Status
from decima8.contract import tlv
from decima8.testbench.stimulus import random_bake
from tests.support import BAD_BLOBS, bad_blob

#: One tile, written out from the byte layout and not by our writer.
BY_HAND = bytes.fromhex(
    "4438424b 0200 0000 01000000 c0000000 07000000 09000000 00000000"
    "0001 0000 10000000  01000000 0100 0100 08 10 000000000000"
    "7001 0000 04000000  00000000"
    "2101 0000 0d000000  fbff 2c01 0300 02 c8 3930 000000  000000"
    "3101 0000 02000000  0203  0000"
    "4001 0000 0c000000  01 00 0400 e803 000000000000"
    "5001 0000 02000000  0180  0000"
    "6001 0000 28000000  71" + "00" * 30 + "30 fdffffffffffff7f"
)


def test_a_blob_written_by_hand():
    blob = BY_HAND + struct.pack("<HHII", 0xFFFE, 0, 4, zlib.crc32(BY_HAND))
    weights = np.zeros((8, 8), int)
    weights[0, :2], weights[7, 7] = (1, -7), -3
    tile = {"lo": -5, "hi": 300, "decay": 3, "domain": 2, "priority": 200, "pattern": 12345, "reset_mask": 0x8001}
    policy = {"double_strait": True, "readout_mode": 1, "winner_domain_mask": 4, "settle_ns": 1000}
    bake = Bake.build(1, 1, **tile, **policy, routing=0x302, weights=weights, bake_id=7, profile_id=9)
    assert decima8.decode_bake(blob) == bake
    assert decima8.encode_bake(bake) == blob


@given(st.integers(0, 1 << 32), st.integers(1, 9), st.integers(1, 9))
def test_round_trip(seed, width, height):
    bake = random_bake(np.random.default_rng(seed), width, height)
    assert decima8.decode_bake(decima8.encode_bake(bake)) == bake


@pytest.mark.parametrize("name", BAD_BLOBS)
def test_each_faulty_blob_gets_its_error(name):
    with pytest.raises(BakeError) as refusal:
        decima8.Golden(bad_blob(name))
    assert refusal.value.status.name == BAD_BLOBS[name]


def test_no_flipped_bit_and_no_truncation_is_accepted():
    blob = decima8.encode_bake(random_bake(np.random.default_rng(1), 1, 1))
    flipped = [
        (int.from_bytes(blob, "little") ^ 1 << bit).to_bytes(len(blob), "little") for bit in range(8 * len(blob))
    ]
    for damaged in flipped + [blob[:size] for size in range(len(blob))]:
        with pytest.raises(BakeError):
            decima8.decode_bake(damaged)


def test_the_field_limit_is_optional_and_order_is_free():
    bake = Bake.build(2, 2, hi=5)
    header, (*tlvs, crc) = tlv.split(decima8.encode_bake(bake))
    kept = [each for each in tlvs[::-1] if each.tag != tlv.Tag.TILE_FIELD_LIMIT]
    assert decima8.decode_bake(tlv.join(header, [*kept, crc])) == bake


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"lo": [0, 1]}, Status.BakeReservedNonZero, r"tile 1 \(x=1, y=0\): lo 1 is above hi 0"),
        ({"weights": 8}, Status.BakeReservedNonZero, r"tile 0 \(x=0, y=0\): weights is 8"),
        ({"decay": 0.5}, Status.BakeReservedNonZero, "decay must hold integers"),
        ({"domain": [1, 2, 3]}, Status.BakeBadTLVLen, "domain has shape"),
        ({"field_limit": 1}, Status.TopologyMismatch, "field limit 1"),
        ({"width": 65536}, Status.TopologyMismatch, "1 to 65535 tiles"),
    ],
)
def test_an_invalid_bake_cannot_be_made(change, status, words):
    with pytest.raises(BakeError, match=words) as refusal:
        dataclasses.replace(Bake.build(2, 1), **change)
    assert refusal.value.status == status


def test_the_largest_grid_is_saved_and_loaded(tmp_path):
    bake = random_bake(np.random.default_rng(1), 255, 257)
    decima8.save_bake(bake, tmp_path / "b.d8p")
    assert decima8.load_bake(tmp_path / "b.d8p") == bake
