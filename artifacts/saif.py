"""Backward SAIF 2.0, which power tools read.

SAIF has two counts where we keep 16. TC is the changes between 0 and 1. IG is all the others: those to or from X or Z,
which tools weigh at a half or ignore. So TC + IG is every change, and T0 + T1 + TX + TZ is the duration.
"""

import math
import re
from fractions import Fraction
from itertools import pairwise
from typing import BinaryIO

from decima8.artifacts.signals import SignalCounts
from decima8.host.errors import Decima8Error

_SPECIAL = re.compile(r"\W", re.ASCII)


def write_saif(file: BinaryIO, counts: SignalCounts, top: str, period_ns: float) -> None:
    """Write each signal, in order, as a net of the instance `top`, which may be a dotted path.

    A name loses the prefix `top.` if it has it. What is left is one net's name, as in a flat netlist, dots and all.
    Times are in picoseconds if a tick is a whole number of them, and else are rounded to femtoseconds.
    """
    if not (math.isfinite(period_ns) and period_ns > 0):
        raise Decima8Error(f"the clock period must be a positive number of nanoseconds, not {period_ns}")
    scopes = [_escaped(scope) for scope in top.split(".")]
    if not all(scopes):
        raise Decima8Error(f"{top!r} is not the path of an instance")
    tick = Fraction(str(period_ns)) * 1000 / counts.ticks_per_cycle
    unit, tick = ("ps", tick) if tick.denominator == 1 else ("fs", tick * 1000)
    numerator, denominator = tick.as_integer_ratio()

    def time(ticks: int) -> int:
        return (2 * ticks * numerator + denominator) // (2 * denominator)

    head = [
        "(SAIFILE",
        '(SAIFVERSION "2.0")',
        '(DIRECTION "backward")',
        f'(DESIGN "{scopes[-1]}")',
        '(PROGRAM_NAME "decima8")',
        "(DIVIDER / )",
        f"(TIMESCALE 1 {unit})",
        f"(DURATION {time(int(counts.residency[0].sum()))})",
        *(f"(INSTANCE {scope}" for scope in scopes),
        "  (NET\n",
    ]
    file.write("\n".join(head).encode())
    toggles = counts.transitions[:, 0, 1] + counts.transitions[:, 1, 0]
    others = counts.transitions.sum(axis=(1, 2)) - toggles
    for name, sums, tc, ig in zip(counts.names, counts.residency.cumsum(axis=1), toggles, others, strict=True):
        # The running sums are rounded, not the times, so that these still add up to the duration.
        t0, t1, tx, tz = (end - start for start, end in pairwise([0, *map(time, sums.tolist())]))
        net = _escaped(name.removeprefix(top + "."))
        file.write(f"    ({net} (T0 {t0}) (T1 {t1}) (TX {tx}) (TZ {tz}) (TC {tc}) (IG {ig}))\n".encode())
    file.write(b"  )\n" + b")\n" * (len(scopes) + 1))


def _escaped(name: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", name)
