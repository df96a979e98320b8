"""The settings with which a PLL comes nearest to a clock, in MHz, and the UART's rate at that clock."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from decima8.contract.errors import InputError
from decima8.hdl.packets import BAUD, MIN_DIVISOR

#: How far the UART may be from its rate.
_TOLERANCE = 0.01


class Pll(NamedTuple):
    #: What it really gives.
    mhz: float
    parameters: dict[str, int | str]


def _nearest(choices: Iterable[Pll], wanted: float) -> Pll:
    """Of choices that are equally near, the first wins."""
    choices = list(choices)
    least, most = min(each.mhz for each in choices), max(each.mhz for each in choices)
    if not least <= wanted <= most:
        raise InputError(f"this board's PLL gives {least:g} to {most:g} MHz, not {wanted:g}")
    return min(choices, key=lambda each: round(abs(each.mhz - wanted), 9))


def ecp5_pll(reference: float, wanted: float) -> Pll:
    """An EHXPLLL whose CLKOP only closes the loop, so that CLKOS can divide the VCO freely.

    The phase detector gets at least 10 MHz, and the VCO runs at 400 to 800 MHz, near the middle if it can.
    """
    loops = [(divide, multiply) for divide in range(1, int(reference / 10) + 1) for multiply in range(1, 129)]
    loops.sort(key=lambda loop: (loop[0], abs(reference / loop[0] * loop[1] - 600)))
    choices = (
        Pll(vco / output, {"CLKI_DIV": divide, "CLKFB_DIV": 1, "CLKOP_DIV": multiply, "CLKOS_DIV": output})
        for divide, multiply in loops
        if 400 <= (vco := reference / divide * multiply) <= 800
        for output in range(2, 129)
    )
    return _nearest(choices, wanted)


def ice40_pll(reference: float, wanted: float) -> Pll:
    """An SB_PLL40 with simple feedback, for a reference of 10 to 17 MHz.

    The VCO runs at 533 to 1066 MHz and the output at 16 to 275. Slower clocks are half of such an output.
    """
    choices = (
        Pll(vco / 2**divq / halving, {"DIVR": 0, "DIVF": divf, "DIVQ": divq, "FILTER_RANGE": 1, "PLLOUT_SELECT": tap})
        for halving, tap in ((1, "GENCLK"), (2, "GENCLK_HALF"))
        for divf in range(128)
        if 533 <= (vco := reference * (divf + 1)) <= 1066
        for divq in range(1, 7)
        if 16 <= vco / 2**divq <= 275
    )
    return _nearest(choices, wanted)


class UartRate(NamedTuple):
    baud: int
    #: Clock cycles in a bit.
    divisor: int


def uart_rate(mhz: float) -> UartRate:
    """`BAUD` if the clock can make it, or else the largest whole fraction of it that the clock can."""
    rates = (UartRate(BAUD // part, round(mhz * 1e6 * part / BAUD)) for part in count(1) if BAUD % part == 0)
    return next(
        rate
        for rate in rates
        if rate.divisor >= MIN_DIVISOR and abs(mhz * 1e6 / rate.divisor / rate.baud - 1) <= _TOLERANCE
    )
