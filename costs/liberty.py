"""Reading a Liberty file into a `Library`."""

import math
import os
import re
from collections.abc import Iterator

import numpy as np

from decima8.costs.inputs import MAX_BYTES, read_unzipped
from decima8.costs.liberty_syntax import Group, parse
from decima8.costs.liberty_syntax import LibertyError as LibertyError
from decima8.costs.library import Arc, Cell, Floats, InternalPower, Leakage, Pin, RiseFall, Table, WireLoad
from decima8.costs.library import Library as Library

_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_TIME, _VOLTAGE, _CAPACITANCE, _POWER = "time_unit", "voltage_unit", "capacitive_load_unit", "leakage_power_unit"
_SYMBOLS = {_TIME: "s", _VOLTAGE: "v", _CAPACITANCE: "f", _POWER: "w"}


def read_library(path: str | os.PathLike[str], *, limit: int = MAX_BYTES) -> Library:
    """Read a Liberty file, plain or gzipped, of at most `limit` bytes when decompressed."""
    text = read_unzipped(path, LibertyError, limit)
    try:
        return _Reader(parse(text.decode("utf-8-sig", errors="replace"))).library(text)
    except LibertyError as error:
        raise LibertyError(f"{path}: {error}") from None


def _numbers(group: Group, what: str, texts: list[str]) -> Floats:
    words = " ".join(texts).replace(",", " ").split()
    try:
        numbers = np.array(words, dtype=np.float64)
    except ValueError as error:
        raise group.error(f"{what}: {error}") from None
    if not np.isfinite(numbers).all():
        raise group.error(f"{what} is not finite")
    return numbers


def _number(group: Group, what: str, text: str) -> float:
    numbers = _numbers(group, what, [text])
    if len(numbers) != 1:
        raise group.error(f"{what} must be one number, not {text!r}")
    return float(numbers[0])


class _Reader:
    """What the library group declares, and its cells need: units, supplies, defaults and templates."""

    def __init__(self, root: Group) -> None:
        self._root = root
        declared = {_TIME: "1ns", _VOLTAGE: "1V"} | root.simple
        for arguments in root.calls(_CAPACITANCE):
            declared[_CAPACITANCE] = "".join(arguments)
        self._units = {}
        for name in _SYMBOLS.keys() & declared.keys():
            match = re.fullmatch(rf"(\d+\.?\d*)\s*([munpf]?){_SYMBOLS[name]}", declared[name].lower())
            if match is None:
                raise root.error(f"{name} {declared[name]!r} is not a unit")
            self._units[name] = float(match[1]) * _PREFIXES[match[2]]
        self._templates = {(each.kind, each.name): each for each in root.groups}
        self._supplies = {
            name: _number(root, "voltage_map", " ".join(volts)) * self._units[_VOLTAGE]
            for name, *volts in filter(None, root.calls("voltage_map"))
        }

    def library(self, text: bytes) -> Library:
        root = self._root
        conditions = self._templates.get(("operating_conditions", root.simple.get("default_operating_conditions", "")))
        voltage = self._value(conditions or root, "voltage", _VOLTAGE) or self._value(root, "nom_voltage", _VOLTAGE)
        cells = {group.name: self._cell(group) for group in root.each("cell")}
        if not cells:
            raise root.error("it has no cells")
        wire_loads = {group.name: self._wire_load(group) for group in root.each("wire_load")}
        return Library(root.name, text, voltage, cells, wire_loads)

    def _unit(self, name: str) -> float:
        if name not in self._units:
            raise self._root.error(f"{name} is missing")
        return self._units[name]

    def _value(self, group: Group, name: str, unit: str | None = None) -> float | None:
        if name not in group.simple:
            return None
        number = _number(group, name, group.simple[name])
        return number * self._unit(unit) if unit and number else number

    def _wire_load(self, group: Group) -> WireLoad:
        per_length = self._value(group, "capacitance", _CAPACITANCE) or 0.0
        rows = [_numbers(group, "fanout_length", each) for each in group.calls("fanout_length")]
        if any(len(row) < 2 for row in rows):
            raise group.error("fanout_length needs a fanout and a length")
        points = sorted((float(row[0]), float(row[1]) * per_length) for row in rows)
        return WireLoad(tuple(points), (self._value(group, "slope") or 0.0) * per_length)

    def _cell(self, group: Group) -> Cell:
        supplies = {pin.name: self._supplies.get(pin.simple.get("voltage_name", "")) for pin in group.each("pg_pin")}
        stores = list(group.each("ff", "latch"))
        clocking = " ".join(each.simple.get("clocked_on") or each.simple.get("enable", "") for each in stores)
        clocks = set(re.findall(r"\w+", clocking))
        pins = {name: self._pin(name, each, supplies, clocks) for each in _pin_groups(group) for name in each.names}
        states = tuple((each.names[0], each.names[1]) for each in stores if len(each.names) > 1)
        by_state = tuple(
            Leakage(each.simple.get("when"), each.simple.get("related_pg_pin"), self._value(each, "value", _POWER) or 0)
            for each in group.each("leakage_power")
        )
        leakage = self._value(group, "cell_leakage_power", _POWER)
        if leakage is None:
            leakage = self._value(self._root, "default_cell_leakage_power", _POWER) or None
        area = self._value(group, "area") or 0.0
        return Cell(group.name, area, group.simple.get("dont_use") == "true", pins, states, leakage, by_state)

    def _pin(self, name: str, group: Group, supplies: dict[str, float | None], clocks: set[str]) -> Pin:
        says = group.simple.get
        rise, fall, both = (self._value(group, f"{edge}capacitance", _CAPACITANCE) for edge in ("rise_", "fall_", ""))
        if both is None:
            default = self._value(self._root, f"default_{says('direction')}_pin_cap", _CAPACITANCE)
            both = max(rise or 0.0, fall or 0.0) or default or 0.0
        return Pin(
            name=name,
            direction=says("direction"),
            function=says("function"),
            three_state=says("three_state"),
            clock=says("clock") == "true" or name in clocks,
            capacitance=both,
            rise_capacitance=both if rise is None else rise,
            fall_capacitance=both if fall is None else fall,
            voltage=supplies.get(says("related_power_pin", "")),
            arcs=tuple(arc for each in group.each("timing") for arc in self._arcs(each)),
            internal_power=tuple(power for each in group.each("internal_power") for power in self._powers(each)),
            setup=self._setup(group),
        )

    def _arcs(self, group: Group) -> Iterator[Arc]:
        says = group.simple.get
        rise, fall = (self._table(group, f"{edge}_transition") for edge in ("rise", "fall"))
        for pin in says("related_pin", "").split() if rise or fall else ():
            sense, kind = says("timing_sense", "non_unate"), says("timing_type", "combinational")
            yield Arc(
                pin, sense, kind, (rise, fall), (self._table(group, "cell_rise"), self._table(group, "cell_fall"))
            )

    def _setup(self, pin: Group) -> RiseFall:
        for group in pin.each("timing"):
            if group.simple.get("timing_type") == "setup_rising":
                return self._table(group, "rise_constraint"), self._table(group, "fall_constraint")
        return None, None

    def _powers(self, group: Group) -> Iterator[InternalPower]:
        says = group.simple.get
        rise, fall, both = (self._table(group, kind) for kind in ("rise_power", "fall_power", "power"))
        related: list[str | None] = [*says("related_pin", "").split()]
        for pin in related or [None]:
            yield InternalPower(pin, says("when"), says("related_pg_pin"), (rise or both, fall or both))

    def _table(self, parent: Group, kind: str) -> Table | None:
        group = next(parent.each(kind), None)
        if group is None:
            return None
        if parent.kind == "timing":
            family, unit = "lu_table_template", self._unit(_TIME)
        else:
            family, unit = "power_lut_template", self._unit(_CAPACITANCE) * self._unit(_VOLTAGE) ** 2
        template = group if group.name == "scalar" else self._templates.get((family, group.name))
        if template is None:
            raise group.error(f"there is no {family} of that name")
        axes = []
        for number in (1, 2, 3):
            if (variable := template.simple.get(f"variable_{number}")) is None:
                break
            index = f"index_{number}"
            points = _numbers(group, index, (group.calls(index) or template.calls(index) or [[]])[0])
            if not len(points) or (points[1:] <= points[:-1]).any():
                raise group.error(f"{index} must be a list of rising numbers")
            if "transition" in variable:
                of_the_clock = variable == "related_pin_transition" and kind.endswith("_constraint")
                axes.append(("load" if of_the_clock else "slew", points * self._unit(_TIME)))
            elif "cap" in variable:
                axes.append(("load", points * self._unit(_CAPACITANCE)))
            else:
                raise group.error(f"tables by {variable} are not supported")
        values = _numbers(group, "values", (group.calls("values") or [[]])[0])
        if len(values) != (needed := math.prod(len(points) for _, points in axes)):
            raise group.error(f"it has {len(values)} values, and its indices need {needed}")
        axes = [axis for axis in axes if len(axis[1]) > 1]
        return Table(tuple(axes), values.reshape([len(points) for _, points in axes]) * unit)


def _pin_groups(cell: Group) -> Iterator[Group]:
    """A cell's pins. Those in a bus or a bundle inherit its attributes."""
    for group in cell.each("pin", "bus", "bundle"):
        yield group
        for pin in group.each("pin"):
            yield Group("pin", pin.names, pin.line, group.simple | pin.simple, pin.complex, pin.groups or group.groups)
