import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

import decima8
from decima8.contract.tlv import Tag, split
from decima8.testbench.stimulus import random_bake
from tests.support import CONFORMANCE, bad_blob, cli

FOREIGN = CONFORMANCE / "foreign/c-core-mesh-32x8.d8p"


def as_c_writes(bake, running, **changes):
    """With no padding, 128x32 declared, and the count of running tiles in TOPOLOGY."""
    values = {Tag(tlv.tag).name: tlv.value for tlv in split(decima8.encode_bake(bake))[1][:-1]}
    values |= {"TOPOLOGY": struct.pack("<IHHBBHI", bake.tile_count, 128, 32, 8, 16, 0, running), **changes}
    body = b"".join(struct.pack("<HHI", Tag[name], 0, len(value)) + value for name, value in values.items())
    blob = struct.pack("<4sHHIIIII", b"D8BK", 2, 0, 0, len(body) + 40, 1, 0, 0) + body
    return blob + struct.pack("<HHII", Tag.CRC32, 0, 4, zlib.crc32(blob))


def drawn(width, height):
    bake = random_bake(np.random.default_rng(1), width, height)
    return replace(bake, field_limit=0, double_strait=False, bake_id=1, profile_id=0)


def test_the_c_cores_mesh_is_refused_with_a_hint_and_once_imported_is_the_mesh(tmp_path):
    assert "`decima8 import`" in cli("validate", FOREIGN).stderr
    done = cli("import", FOREIGN, "--out", tmp_path / "mesh.d8p")
    assert done.returncode == 0
    assert done.stdout.count("repaired: ") == 3
    assert "C core: drive: " in done.stdout
    assert (tmp_path / "mesh.d8p").read_bytes() == (CONFORMANCE / "mesh-32x8.d8p").read_bytes()


@pytest.mark.parametrize("grid", [(32, 16), (64, 16), (64, 32), (128, 32), (128, 3), (5, 1)])
def test_the_tile_count_picks_the_grid(grid):
    bake = drawn(*grid)
    with pytest.raises(decima8.BakeError, match="decima8 import"):
        decima8.decode_bake(blob := as_c_writes(bake, bake.tile_count))
    imported = decima8.import_bake(blob)
    assert imported.bake == bake
    assert ("padded the TLVs to a multiple of four bytes" in imported.repairs) == (grid == (5, 1))


@pytest.mark.parametrize(("running", "grid"), [(256, (32, 8)), (130, (128, 2))])
def test_only_the_first_tiles_run(running, grid):
    bake = drawn(128, 32)
    imported = decima8.import_bake(as_c_writes(bake, running)).bake
    assert (imported.width, imported.height, imported.in_use.sum()) == (*grid, running)
    assert (imported.weights[:running] == bake.weights[:running]).all()


def test_a_magnitude_above_7_is_refused_by_name(tmp_path):
    weights = bytearray(40 * 256)
    weights[40 * 3 + 9] = 0xC0
    (tmp_path / "in.d8p").write_bytes(as_c_writes(drawn(32, 8), 256, TILE_WEIGHTS_PACKED=weights))
    done = cli("import", "in.d8p", "--out", "out.d8p", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "out.d8p").exists()) == (1, False)
    assert "tile 3: weights[2][3] has magnitude 12" in done.stderr


@pytest.mark.parametrize("name", ["crc", "truncated", "lo-above-hi", "unknown-tlv", "padding", "missing-0160"])
def test_other_faults_are_not_repaired(name):
    with pytest.raises(decima8.BakeError):
        decima8.import_bake(bad_blob(name))


def test_a_contract_bake_keeps_its_meaning():
    blob = (CONFORMANCE / "window-128x32.d8p").read_bytes()
    assert decima8.import_bake(blob)[:2] == (decima8.decode_bake(blob), [])
