import numpy as np
import pytest

import decima8
from decima8 import Bake, CoreShape, Status
from decima8.contract import tlv
from decima8.contract.tlv import HEADER, MAGIC, MAX_BLOB_BYTES, VERSION
from decima8.testbench.fuzz import fuzz


@pytest.fixture
def fabric():
    with decima8.Rtl(core=CoreShape(5, 3, 4)) as core:
        yield decima8.Lockstep(core)


def test_the_loader_gives_goldens_verdict_on_mutated_blobs(fabric):
    verdicts = fuzz(fabric, np.random.default_rng(1), 600, (5, 3))
    assert set(verdicts) >= set(Status) - {Status.NotBaked, Status.BakeNoBlob}


def test_a_grid_beyond_the_core_outranks_a_reserved_bit(fabric):
    for width, status in ((5, Status.BakeReservedNonZero), (6, Status.TopologyMismatch)):
        header, tlvs = tlv.split(decima8.encode_bake(Bake.build(width, 1)))
        with pytest.raises(decima8.BakeError) as refusal:
            fabric.bake(tlv.join(header._replace(reserved=1), tlvs))
        assert refusal.value.status == status


@pytest.mark.full
def test_a_blob_beyond_the_limit():
    """Its header gives its true length, so only the count of its bytes can refuse it."""
    blob = HEADER.pack(MAGIC, *VERSION, 0, MAX_BLOB_BYTES + 1, 0, 0, 0).ljust(MAX_BLOB_BYTES + 1, b"\0")
    with decima8.Rtl(core=decima8.CoreShape.choose(8, 8)) as core, pytest.raises(decima8.BakeError, match="BakeBadLen"):
        decima8.Lockstep(core).bake(blob)
