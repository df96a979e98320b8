"""How a device reports what it measured."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.errors import InputError
from decima8.contract.resets import ResetPolicy


@dataclass(frozen=True)
class Measurement:
    """A device's own figures for a whole run: its time, its energy, or both."""

    device: str
    total_ns: float | None = None
    total_pj: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.device, str) or not self.device.strip():
            raise InputError(f"a measurement must name its device, not {self.device!r}")
        figures = {name: value for name in ("total_ns", "total_pj") if (value := getattr(self, name)) is not None}
        if not figures:
            raise InputError("a measurement needs total_ns, total_pj or both")
        for name, value in figures.items():
            if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise InputError(f"{name} must be a finite number that is not negative, not {value!r}")
            object.__setattr__(self, name, float(value))  # JSON has no place for NumPy's numbers.


class Probe(Protocol):
    def measure(self, bake: Bake, frames: NDArray[np.integer], resets: ResetPolicy) -> Measurement | None:
        """Play the frames on the device, from a fresh bake. Return None if there is no device."""
