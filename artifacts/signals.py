"""What scalar signals did over a window, exactly."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

#: The order of the states on every axis below.
STATES = "01XZ"


@dataclass(frozen=True, eq=False)
class SignalCounts:
    """Row k of each array belongs to `names[k]`."""

    names: tuple[str, ...]
    #: (n, 4): the ticks spent in each state. Every row sums to the window.
    residency: NDArray[np.int64]
    #: (n, 4, 4): the changes from one state to another. The diagonal is zero.
    transitions: NDArray[np.int64]
    ticks_per_cycle: int

    @property
    def cycles(self) -> Fraction:
        """The window, in clock cycles."""
        return Fraction(int(self.residency[0].sum()), self.ticks_per_cycle)
