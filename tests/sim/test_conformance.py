import numpy as np
import pytest

import decima8
from decima8.testbench.bench import Bench
from decima8.testbench.check import check
from tests.support import BAD_BLOBS, CASES, CONFORMANCE, assert_conforms, bad_blob, case_arguments, cli


@pytest.mark.parametrize("name", CASES)
def test_case(name, reported, record_property):
    with reported() as waveform:
        done = cli("check", *case_arguments(name), "--waveform", waveform)
    if done.returncode:
        pytest.fail(done.stdout or done.stderr, pytrace=False)
    record_property("flashes", assert_conforms(name, "rtl"))


def test_faulty_blobs_are_refused_and_the_running_bake_goes_on(reported, record_property):
    good = (CONFORMANCE / "mesh-8x8.d8p").read_bytes()
    tape = np.array_split(decima8.load_tape(CONFORMANCE / "mesh-8x8.vsb"), len(BAD_BLOBS))
    undisturbed = decima8.Golden(good)
    undisturbed.run(np.concatenate(tape))

    def scenario(fabric):
        fabric.bake(good)
        for (name, error), frames in zip(BAD_BLOBS.items(), tape, strict=True):
            with pytest.raises(decima8.BakeError) as refusal:
                fabric.bake(bad_blob(name))
            assert refusal.value.status.name == error, name
            fabric.run(frames[:2])
            fabric.stage(bad_blob(name)[: len(bad_blob(name)) // 2])
            fabric.run(frames[2:])
        assert fabric.core.state() == undisturbed.state()
        return fabric.flashes

    with reported() as waveform:
        record_property("flashes", check(Bench(decima8.CoreShape.choose(8, 8)), scenario, waveform))
    record_property("tests", len(BAD_BLOBS))
    record_property("note", f"{len(CASES)} cases, {len(BAD_BLOBS)} faulty blobs")
