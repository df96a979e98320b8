from decima8 import CoreShape
from decima8.hdl.protocol import TOP_MODULE
from decima8.testbench.bench import Bench
from decima8.testbench.pin_suite import run_pin_suite


def test_spi_and_vsb(seed, reported, record_property):
    with reported() as waveform:
        tally = run_pin_suite(Bench(CoreShape.choose(8, 8), TOP_MODULE), seed, waveform)
    assert tally.flashes > 0
    record_property("tests", tally.tests)
    record_property("flashes", tally.flashes)
