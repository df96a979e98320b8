import pytest

from decima8 import InputError
from decima8.hdl.fpga.pll import ecp5_pll, ice40_pll, uart_rate


def test_the_settings_are_those_of_ecppll_and_icepll():
    """From `ecppll -i 25 -o 60 --highres` and `icepll -i 12 -o 18`."""
    assert ecp5_pll(25, 60) == (60, {"CLKI_DIV": 1, "CLKFB_DIV": 1, "CLKOP_DIV": 24, "CLKOS_DIV": 10})
    assert ice40_pll(12, 18) == (18, {"DIVR": 0, "DIVF": 47, "DIVQ": 5, "FILTER_RANGE": 1, "PLLOUT_SELECT": "GENCLK"})


@pytest.mark.parametrize("wanted", [3.125, 12, 33.3, 61, 66, 77.7, 100, 400])
def test_the_ecp5_s_pll_stays_within_its_limits(wanted):
    mhz, settings = ecp5_pll(25, wanted)
    detector = 25 / settings["CLKI_DIV"]
    vco = detector * settings["CLKFB_DIV"] * settings["CLKOP_DIV"]
    assert detector >= 10
    assert 400 <= vco <= 800
    assert mhz == vco / settings["CLKOS_DIV"] == pytest.approx(wanted, rel=0.01)


@pytest.mark.parametrize("wanted", [8.1, 12, 15.9, 16, 21, 24, 48.3, 270])
def test_the_ice40_s_pll_stays_within_its_limits(wanted):
    mhz, settings = ice40_pll(12, wanted)
    vco = 12 * (settings["DIVF"] + 1) / (settings["DIVR"] + 1)
    output = vco / 2 ** settings["DIVQ"]
    assert 533 <= vco <= 1066
    assert 16 <= output <= 275
    assert (
        mhz == output / {"GENCLK": 1, "GENCLK_HALF": 2}[settings["PLLOUT_SELECT"]] == pytest.approx(wanted, rel=0.012)
    )


@pytest.mark.parametrize("wanted", [0, -1, 3, 401, float("nan"), float("inf")])
def test_a_clock_beyond_the_pll_is_refused(wanted):
    with pytest.raises(InputError, match=f"gives 3.125 to 400 MHz, not {wanted}"):
        ecp5_pll(25, wanted)


@pytest.mark.parametrize(
    ("mhz", "rate"),
    [(60, (3_000_000, 20)), (12, (3_000_000, 4)), (9, (1_500_000, 6)), (50, (1_000_000, 50)), (20, (1_000_000, 20))],
)
def test_the_uart_slows_down_if_the_clock_cannot_make_its_rate(mhz, rate):
    assert uart_rate(mhz) == rate
