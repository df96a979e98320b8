import io

import numpy as np
import pytest

from decima8.artifacts.saif import write_saif
from decima8.artifacts.signals import SignalCounts
from decima8.host.errors import Decima8Error


def saif(top="tb.chip", period_ns=10.0, ticks_per_cycle=2):
    transitions = np.zeros((2, 4, 4), np.int64)
    transitions[0] = [[0, 1, 2, 4], [8, 0, 16, 32], [64, 128, 0, 256], [512, 1024, 2048, 0]]
    residency = np.array([[1, 1, 1, 3], [0, 6, 0, 0]])
    file = io.BytesIO()
    write_saif(file, SignalCounts(("tb.chip.a.b$c[3]", "n1"), residency, transitions, ticks_per_cycle), top, period_ns)
    return file.getvalue().decode()


def test_the_whole_file():
    assert saif().splitlines() == [
        "(SAIFILE",
        '(SAIFVERSION "2.0")',
        '(DIRECTION "backward")',
        '(DESIGN "chip")',
        '(PROGRAM_NAME "decima8")',
        "(DIVIDER / )",
        "(TIMESCALE 1 ps)",
        "(DURATION 30000)",
        "(INSTANCE tb",
        "(INSTANCE chip",
        "  (NET",
        r"    (a\.b\$c\[3\] (T0 5000) (T1 5000) (TX 5000) (TZ 15000) (TC 9) (IG 4086))",
        "    (n1 (T0 0) (T1 30000) (TX 0) (TZ 0) (TC 0) (IG 0))",
        "  )",
        *")))",
    ]


def test_rounded_times_still_sum_to_the_duration():
    text = saif(period_ns=1.0, ticks_per_cycle=3)
    assert "(TIMESCALE 1 fs)\n(DURATION 2000000)" in text
    assert "(T0 333333) (T1 333334) (TX 333333) (TZ 1000000)" in text


@pytest.mark.parametrize("period_ns", [0, -1, float("nan"), float("inf")])
def test_a_bad_period_is_refused(period_ns):
    with pytest.raises(Decima8Error, match="clock period"):
        saif(period_ns=period_ns)


def test_a_bad_instance_is_refused():
    with pytest.raises(Decima8Error, match="not the path of an instance"):
        saif(top="tb.")
