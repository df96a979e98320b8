"""The capacitance of wires: from a SPEF file, or guessed from fanout."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from decima8.costs.inputs import read_unzipped
from decima8.costs.library import Library, WireLoad
from decima8.costs.netlist import PowerError

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|(?<!\S)//[^\n]*", re.DOTALL)
_STATEMENT = re.compile(r"^[ \t]*\*(SPEF|C_UNIT|BUS_DELIMITER|NAME_MAP|PORTS|[DR]_NET|END|\d+)(?!\S)(.*)", re.MULTILINE)
_FARADS = {"PF": 1e-12, "FF": 1e-15}


@dataclass(frozen=True, eq=False)
class Spef:
    #: The total capacitance of each net.
    farads: Mapping[str, float] = field(repr=False)
    #: Whether the file says that those totals hold the pins too.
    includes_pins: bool


def named_wire_load(library: Library, name: str) -> WireLoad:
    """One of the library's `wire_load` groups."""
    if name not in library.wire_loads:
        raise PowerError(f"{library.name} has no wire load {name!r}: it has {', '.join(library.wire_loads) or 'none'}")
    return library.wire_loads[name]


def per_fanout(farads: float) -> WireLoad:
    """The same capacitance for each pin that a net drives."""
    if not 0 <= farads < math.inf:
        raise PowerError(f"the capacitance per fanout must be zero or more, not {farads}")
    return WireLoad((), farads)


def read_spef(path: str | os.PathLike[str]) -> Spef:
    """Read the total capacitances of a SPEF file, plain or gzipped. Of min:typ:max, take typ."""
    text = read_unzipped(path, PowerError).decode("utf-8-sig", errors="replace")
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    names, farads = {}, {}
    unit, section, brackets = None, "", "[]"
    for match in _STATEMENT.finditer(text):
        keyword, words = match[1], match[2].split()
        try:
            if not section and keyword != "SPEF":
                raise ValueError("a SPEF file starts with *SPEF")
            if keyword.isdigit():
                if section == "NAME_MAP":
                    [names[f"*{keyword}"]] = words
                continue
            section = keyword
            if keyword == "C_UNIT":
                if len(words) != 2 or words[1].upper() not in _FARADS:
                    raise ValueError("the unit must be a number, then PF or FF")
                unit = _amount(words[0]) * _FARADS[words[1].upper()]
            elif keyword == "BUS_DELIMITER":
                brackets = "".join(words)
            elif keyword.endswith("_NET"):
                if unit is None or len(words) < 2:
                    raise ValueError("a net needs a name and a capacitance, and *C_UNIT before it")
                if words[0].startswith("*") and words[0] not in names:
                    raise ValueError(f"{words[0]} is not in the name map")
                name = re.sub(_bus_bit(brackets), r"[\1]", names.get(words[0], words[0]))
                corners = words[1].split(":")
                farads[name] = _amount(corners[len(corners) // 2]) * unit
        except ValueError as error:
            line = text.count("\n", 0, match.start()) + 1
            raise PowerError(f"{path}: line {line}: {match[0].strip()[:60]}: {error}") from None
    if not farads:
        raise PowerError(f"{path}: not a SPEF file, or one with no *D_NET or *R_NET")
    return Spef(farads, re.search(r'"PIN_CAP\s+INPUT_', text) is not None)


def _bus_bit(brackets: str) -> str:
    return rf"(?<!\\){re.escape(brackets[:1] or '[')}(\d+){re.escape(brackets[1:])}$"


def _amount(text: str) -> float:
    if not 0 <= (number := float(text)) < math.inf:
        raise ValueError(f"{text} is not a capacitance")
    return number
