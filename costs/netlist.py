"""One flat module, read from Yosys's JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from decima8.host.errors import Decima8Error

#: Constants are negative net numbers, in the order of `signals.STATES`: arrays by net have four more rows for them.
LOW, HIGH, UNKNOWN, OPEN = range(-4, 0)
_CONSTANTS = {"0": LOW, "1": HIGH, "x": UNKNOWN, "z": OPEN}


class PowerError(Decima8Error):
    """A netlist, its activity or an assumption, that no power figure can be made from."""


@dataclass(frozen=True, slots=True)
class Instance:
    name: str
    kind: str
    #: The dotted path of the module that the cell came from. It is empty for the top.
    module: str
    #: The nets on each pin, lowest bit first.
    nets: Mapping[str, tuple[int, ...]]
    parameters: Mapping[str, str | int]


@dataclass(frozen=True, eq=False)
class Netlist:
    name: str
    #: A name for each net, by number.
    nets: tuple[str, ...] = field(repr=False)
    #: Every name of every net, as `plain` spells it. Bit 3 of `bus` is both `bus[3]` and `bus_3`.
    numbers: Mapping[str, int] = field(repr=False)
    #: The nets on output and inout ports.
    outputs: tuple[int, ...] = field(repr=False)
    cells: tuple[Instance, ...] = field(repr=False)

    def find(self, name: str) -> int | None:
        return self.numbers.get(plain(name))


def plain(name: str) -> str:
    r"""A name without the escapes and spaces that Verilog, VCD and SPEF put in it.

    >>> plain("\\a.b$c [3]"), plain(r"a\.b\$c\[3\]")
    ('a.b$c[3]', 'a.b$c[3]')
    """
    return name.replace("\\", "").replace(" ", "")


def read_netlist(data: bytes) -> Netlist:
    """Read what Yosys's `write_json` wrote. Black boxes beside the module are passed over."""
    try:
        modules = json.loads(data)["modules"]
        boxes = {"blackbox", "whitebox"}
        designs = [name for name, module in modules.items() if not boxes & module.get("attributes", {}).keys()]
        tops = [name for name in designs if "top" in modules[name].get("attributes", {})] or designs
        if len(tops) != 1:
            raise PowerError(f"the netlist has {len(tops)} top modules, and must have one")
        return _module(tops[0], modules[tops[0]])
    except KeyError as error:
        raise PowerError(f"the netlist is not Yosys JSON: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise PowerError(f"the netlist is not Yosys JSON: {error}") from None


def _module(name: str, module: dict[str, Any]) -> Netlist:
    by_bit: dict[int | str, int] = dict(_CONSTANTS.items())
    nets: list[str] = []

    def number(bit: int | str, label: str | None = None) -> int:
        if bit not in by_bit:
            by_bit[bit] = len(nets)
            nets.append(label or f"${bit}")
        return by_bit[bit]

    exact, spelt = {}, {}
    wires = sorted(module["netnames"].items(), key=lambda wire: (wire[0] not in module["ports"], wire[0][:1] == "$"))
    for label, wire in ((plain(label), wire) for label, wire in wires):
        bits = wire["bits"][::-1] if wire.get("upto") else wire["bits"]
        for index, bit in enumerate(bits, wire.get("offset", 0)):
            own = f"{label}[{index}]" if len(bits) > 1 else label
            exact[own] = number(bit, own)
            if len(bits) > 1 or label in module["ports"]:
                spelt[f"{label}[{index}]"] = spelt[f"{label}_{index}"] = exact[own]
    outputs = [number(bit) for port in module["ports"].values() if port["direction"] != "input" for bit in port["bits"]]
    cells = tuple(
        Instance(
            label,
            cell["type"],
            # Yosys adds a space to a string that could be taken for bits, as the empty one could.
            cell.get("attributes", {}).get("module", "").strip(),
            {pin: tuple(map(number, bits)) for pin, bits in cell["connections"].items()},
            cell.get("parameters", {}),
        )
        for label, cell in module["cells"].items()
        if cell["type"] != "$scopeinfo"
    )
    numbers = {label: net for label, net in (spelt | exact).items() if net >= 0}
    return Netlist(name, tuple(nets), numbers, tuple(outputs), cells)
