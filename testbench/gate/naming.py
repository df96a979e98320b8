"""Gives each net of a flattened Yosys module one plain name, which no tool needs to escape."""

import re
from collections.abc import Iterator
from typing import Any

MACRO = "$mem_v2"
#: A module in Yosys's JSON.
Module = dict[str, Any]
#: The RTL's own names, as against those that Yosys made up.
_GIVEN = re.compile(r"(?:[A-Za-z]\w*\.)*[A-Za-z]\w*(?:\[\d+\])?")


def plain(name: str) -> str:
    """
    >>> plain("core.array.state.rows[3]"), plain("vsb[31]")
    ('core__array__state__rows_3', 'vsb_31')
    """
    return re.sub(r"\W", "_", name.replace(".", "__").replace("]", ""))


def _owner(name: str) -> str:
    return name.rpartition(".")[0]


def _bits(name: str, bits: list[Any]) -> Iterator[tuple[int, str]]:
    """Yosys numbers nets, and writes constants as strings."""
    return ((bit, f"{name}[{at}]" if len(bits) > 1 else name) for at, bit in enumerate(bits) if isinstance(bit, int))


def rename(module: Module) -> tuple[Module, dict[int, str]]:
    """Return the module with scalar nets, and each net's name in Verilog.

    A net takes the name of its port, or else an RTL name from the module that drives it, or else a number.
    """
    names = {bit: name for port, about in module["ports"].items() for bit, name in _bits(port, about["bits"])}
    cells: dict[str, Any] = {}
    drivers: dict[int, str] = {}
    for path, cell in module["cells"].items():
        name, parameters = f"{_owner(path)}.g{len(cells)}".lstrip("."), cell["parameters"]
        if cell["type"] == MACRO:
            name, path = (parameters["MEMID"].lstrip("\\"),) * 2
            parameters = parameters | {"MEMID": "\\" + plain(name)}
        cells[plain(name)] = cell | {"parameters": parameters, "attributes": {"module": _owner(path)}}
        for pin, bits in cell["connections"].items():
            if cell["port_directions"][pin] == "output":
                drivers |= dict.fromkeys(bits, _owner(path))

    given: dict[int, list[str]] = {}
    for wire, about in module["netnames"].items():
        if _GIVEN.fullmatch(wire):
            for bit, name in _bits(wire, about["bits"]):
                given.setdefault(bit, []).append(name)
    taken = {*map(plain, names.values()), *cells}
    netnames = {port: {"bits": about["bits"]} for port, about in module["ports"].items()}
    for bit, owner in drivers.items():
        if bit not in names:
            choices = sorted(given.get(bit, ()), key=lambda name: (_owner(name) != owner, len(name), name))
            name = next(name for name in map(plain, [*choices, f"{owner}.n{bit}".lstrip(".")]) if name not in taken)
            names[bit], netnames[name] = name, {"bits": [bit]}
            taken.add(name)
    return {"ports": module["ports"], "cells": cells, "netnames": netnames}, names


def aliases(module: Module, names: dict[int, str]) -> dict[str, list[str]]:
    """For each wire of the RTL that survives, what each bit has become: a net's name in Verilog, or 0, 1 or x."""
    wires = module["netnames"].items()
    return {
        wire: [names.get(bit, str(bit)) for bit in about["bits"]] for wire, about in wires if not about["hide_name"]
    }


def catalogue(names: dict[int, str]) -> dict[str, str]:
    return dict(sorted((plain(name), name) for name in names.values()))
