import pytest
from tqdm import tqdm

import decima8
from decima8 import CoreShape
from decima8.testbench.bench import Bench
from decima8.testbench.check import check
from tests.support import DIGITS, answers, digits


@pytest.mark.parametrize(
    ("shape", "tiles", "expected"),
    [
        pytest.param(CoreShape(32, 8, 1, compact=True), 256, 402, marks=pytest.mark.long),
        (CoreShape(128, 32, 16), 4096, 556),
    ],
    ids=["compact", "full"],
)
def test_handwritten_digits(shape, tiles, expected, reported, record_property):
    images, labels = digits()

    def scenario(fabric):
        fabric.bake(decima8.load_bake(DIGITS / f"digits-{tiles}.d8p"))
        right = 0
        with tqdm(desc="The RTL reads digits", total=len(images), unit=" digits", mininterval=0.5) as bar:
            for start in range(0, len(images), 20):
                some = slice(start, start + 20)
                read = answers(fabric.run(images[some].reshape(-1, 8), reset_every=8, first_frame=8 * start))
                right += int((read == labels[some]).sum())
                bar.set_postfix_str(f"{right} right, last: {''.join(str(d) if d >= 0 else '?' for d in read)}", False)
                bar.update(len(read))
        return right, fabric.flashes

    with reported() as waveform:
        right, flashes = check(Bench(shape), scenario, waveform)
    record_property("flashes", flashes)
    record_property("note", f"{right} of {len(labels)} right on {shape}")
    assert (right, flashes) == (expected, 599 * 8)
