import numpy as np

from decima8 import Bake, CoreShape, Status, encode_bake
from decima8.contract import tlv
from decima8.hdl.loader import Loader
from decima8.hdl.sequencer import Sequencer
from decima8.testbench.stimulus import random_bake
from tests.hdl.harness import pulse, simulate

SHAPE = CoreShape(3, 2, 1)
PORTS = ("weights", "column_sums", "fuse", "identity", "reset_mask", "routing")


def load(*blobs):
    """Return the verdict on each blob, and everything that was written."""
    dut, verdicts, written = Loader(SHAPE), [], {name: [] for name in PORTS}

    async def bench(ctx):
        for blob in blobs:
            await pulse(ctx, dut.staging.restart)
            for byte in [*blob, *[None] * Sequencer.VERDICT_LATENCY]:
                ctx.set(dut.staging.byte.valid, byte is not None)
                ctx.set(dut.staging.byte.payload, byte or 0)
                await ctx.tick()
                for name in PORTS:
                    if ctx.get(getattr(dut.writes, name).valid):
                        written[name].append(ctx.get(getattr(dut.writes, name).payload))
            verdicts.append(Status(ctx.get(dut.verdict)))

    simulate(dut, bench)
    return verdicts, written


def test_every_field_reaches_the_store():
    bake = random_bake(np.random.default_rng(3), 3, 2)
    verdicts, written = load(encode_bake(bake))
    assert verdicts == [Status.OK]
    assert [list(row) for row in written["weights"]] == bake.weights.reshape(-1, 8).tolist()
    assert [list(sums) for sums in written["column_sums"]] == bake.weights.sum(axis=1).tolist()
    assert written["reset_mask"] == bake.reset_mask.tolist()
    for port, names in (("fuse", ("lo", "hi", "decay", "domain")), ("identity", ("domain", "priority", "pattern"))):
        for name in names:
            assert [word[name] for word in written[port]] == getattr(bake, name).tolist()
    assert written["routing"] == bake.routing.tolist()


def test_a_grid_beyond_the_core_is_refused():
    assert load(encode_bake(Bake.build(4, 1)), encode_bake(Bake.build(1, 3)))[0] == [Status.TopologyMismatch] * 2


def test_any_order_will_do_if_topology_is_first():
    header, (topology, *middle, crc) = tlv.split(encode_bake(Bake.build(1, 1)))
    blobs = tlv.join(header, [topology, *middle[::-1], crc]), tlv.join(header, [*middle, topology, crc])
    assert load(*blobs)[0] == [Status.OK, Status.BakeMissingTLV]
