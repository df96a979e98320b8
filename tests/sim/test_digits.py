from tqdm import tqdm

import decima8
from decima8.testbench.bench import Bench
from decima8.testbench.check import check
from tests.support import DIGITS, answers, digits


def test_handwritten_digits_on_the_full_core(reported, record_property):
    images, labels = digits()

    def scenario(fabric):
        fabric.bake(decima8.load_bake(DIGITS / "digits-4096.d8p"))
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
        right, flashes = check(Bench(decima8.CoreShape(128, 32, 16)), scenario, waveform)
    record_property("flashes", flashes)
    record_property("note", f"{right} of {len(labels)} right on 128x32")
    assert (right, flashes) == (556, 599 * 8)
