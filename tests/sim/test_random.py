import numpy as np
import pytest

from decima8 import CoreShape
from decima8.testbench.bench import Bench
from decima8.testbench.check import check
from decima8.testbench.sessions import play_rough_session
from decima8.testbench.stimulus import random_grid

FLASHES_PER_BAKE = 100
BAKES = {
    CoreShape(5, 3, 4): 40,
    CoreShape(8, 8, 2): 80,
    CoreShape(32, 8, 8): 40,
    CoreShape(32, 8, 1, compact=True): 30,
    CoreShape(128, 32, 16): 12,
}


@pytest.mark.parametrize(("shape", "bakes"), BAKES.items(), ids=str)
def test_fabrics(shape, bakes, seed, reported, record_property):
    width, height = shape.width, shape.height

    def scenario(fabric):
        rng = np.random.default_rng([seed, width])
        for _ in range(bakes):
            play_rough_session(fabric, rng, random_grid(rng, width, height), FLASHES_PER_BAKE)
        return fabric.flashes

    with reported() as waveform:
        flashes = check(Bench(shape), scenario, waveform, waveform.with_suffix(""))
    assert flashes >= bakes * FLASHES_PER_BAKE
    record_property("tests", bakes)
    record_property("flashes", flashes)
    record_property("note", f"{width}x{height}" + " compact" * shape.compact)
