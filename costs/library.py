"""A cell library, as far as mapping, power and timing need it. Units are SI."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Table:
    """A value by input slew and output load. It is linear between its points, and beyond them."""

    #: For each axis, "slew" or "load", and its points.
    axes: tuple[tuple[str, Floats], ...]
    values: Floats

    def at(self, slew: Floats, load: Floats) -> Floats:
        ends = []
        for variable, points in self.axes:
            where = slew if variable == "slew" else load
            low = np.clip(np.searchsorted(points, where) - 1, 0, len(points) - 2)
            share = (where - points[low]) / (points[low + 1] - points[low])
            ends.append(((low, 1 - share), (low + 1, share)))
        total = np.zeros(len(slew))
        for corner in product(*ends):
            term = self.values[tuple(index for index, _ in corner)]
            for _, weight in corner:
                term = term * weight
            total += term
        return total

    def exceeded(self, slew: Floats, load: Floats) -> NDArray[np.bool_]:
        """Where the slew or the load is above the last point."""
        beyond = np.zeros(len(slew), bool)
        for variable, points in self.axes:
            beyond |= (slew if variable == "slew" else load) > points[-1]
        return beyond


#: A table for a rising pin and one for a falling pin.
RiseFall = tuple[Table | None, Table | None]


@dataclass(frozen=True)
class Arc:
    """How the slew and the delay of an output follow from the slew of `related_pin`."""

    related_pin: str
    #: Liberty's `timing_sense` and `timing_type`.
    sense: str
    kind: str
    slew: RiseFall
    delay: RiseFall


@dataclass(frozen=True)
class InternalPower:
    """The energy spent inside a cell on one transition of a pin, drawn through the supply pin `rail`."""

    related_pin: str | None
    when: str | None
    rail: str | None
    energy: RiseFall


@dataclass(frozen=True)
class Leakage:
    when: str | None
    rail: str | None
    watts: float


@dataclass(frozen=True)
class Pin:
    name: str
    direction: str | None
    function: str | None
    three_state: str | None
    #: Whether the pin clocks a flip-flop or opens a latch.
    clock: bool
    capacitance: float
    rise_capacitance: float
    fall_capacitance: float
    #: The pin's supply, if the library names one.
    voltage: float | None
    arcs: tuple[Arc, ...]
    internal_power: tuple[InternalPower, ...]
    #: The set-up time before a rising clock. In these tables, the clock's slew stands in for the load.
    setup: RiseFall

    @property
    def drives(self) -> bool:
        return self.direction in ("output", "inout")


@dataclass(frozen=True)
class Cell:
    name: str
    #: In the library's own unit, which is usually the square micrometre.
    area: float
    dont_use: bool
    pins: Mapping[str, Pin]
    #: For each flip-flop or latch, the names that functions give its state and the inverse.
    states: tuple[tuple[str, str], ...]
    #: The leakage in any state that `leakage_states` leaves out.
    leakage: float | None
    leakage_states: tuple[Leakage, ...]


@dataclass(frozen=True)
class WireLoad:
    """The capacitance of a net's wire by its fanout: linear between the points, then `slope` for each further pin."""

    points: tuple[tuple[float, float], ...]
    slope: float

    def at(self, fanout: Floats) -> Floats:
        fanouts, farads = zip((0.0, 0.0), *self.points, strict=True)
        return np.interp(fanout, fanouts, farads) + np.maximum(fanout - fanouts[-1], 0) * self.slope


@dataclass(frozen=True, eq=False)
class Library:
    name: str
    #: The file's bytes, decompressed.
    text: bytes = field(repr=False)
    #: That of the default operating conditions, or else the nominal one.
    voltage: float | None
    cells: Mapping[str, Cell] = field(repr=False)
    wire_loads: Mapping[str, WireLoad] = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.text).hexdigest()
