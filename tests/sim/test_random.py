import numpy as np
import pytest

from decima8 import CoreShape
from decima8.testbench.bench import Bench
from decima8.testbench.check import check
from decima8.testbench.stimulus import play_session, random_grid

FLASHES_PER_BAKE = 100


@pytest.mark.parametrize(
    ("width", "height", "engines", "bakes"), [(5, 3, 4, 40), (8, 8, 2, 80), (32, 8, 8, 40), (128, 32, 16, 12)]
)
def test_fabrics(width, height, engines, bakes, seed, reported, record_property):
    def scenario(fabric):
        rng = np.random.default_rng([seed, width])
        for _ in range(bakes):
            play_session(fabric, rng, random_grid(rng, width, height), FLASHES_PER_BAKE)
        return fabric.flashes

    with reported() as waveform:
        flashes = check(Bench(CoreShape(width, height, engines)), scenario, waveform)
    assert flashes == bakes * FLASHES_PER_BAKE
    record_property("tests", bakes)
    record_property("flashes", flashes)
    record_property("note", f"{width}x{height}")
