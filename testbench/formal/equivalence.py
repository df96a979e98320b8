"""Proves a mapped netlist equal to the exported Verilog, register by register.

Both designs are cut at their flip-flops and three-state drivers. If paired flip-flops hold the same values, ABC shows
that the outputs, the drivers and the flip-flops' next values and clocks are the same too. By induction they stay so.
The pairs come from the mapping's names, and are only a guess: a wrong one makes the proof fail.
"""

import json
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from decima8.contract.errors import Decima8Error, Unsupported
from decima8.hdl.export import chip_verilog, fabric_verilog
from decima8.hdl.protocol import CHIP_MODULE
from decima8.host import process, tools
from decima8.testbench.gate.mapping import Mapping

#: Yosys numbers nets, and writes constants as strings.
Bit = int | str
MOST_TILES = 64
_FLIP_FLOP, _DRIVER = "$_DFF_P_", "$_TBUF_"
# Optimisation is under test, so none is run. But sums are gathered as synthesis does it, by `wreduce` and `alumacc`:
# no SAT solver can match two different trees of eight adders.
_READ = """
design -reset
read_verilog {files}
hierarchy -top {top}
proc
tribuf
wreduce
alumacc
flatten -noscopeinfo
memory_collect
memory_map
techmap
dffunmap
opt_clean
json -o {side}.json {top}
"""
_WRITE = """
design -reset
read_json {side}.json
setundef -undriven -zero
aigmap
opt_clean
write_aiger -symbols {side}.aig
"""


class NotEquivalent(Decima8Error):
    """The netlist and the Verilog differ."""


class Equivalence(NamedTuple):
    cells: int
    flip_flops: int
    #: The signals that were proven equal.
    points: int


class _Side:
    """A design, without its flip-flops and drivers. Their signals become ports."""

    def __init__(self, module: dict[str, Any]) -> None:
        self._module = module
        self.inputs: dict[str, list[int]] = {}
        self.outputs: dict[str, Bit] = {}
        self.flip_flops = {cell["Q"][0]: cell for cell in self._take(_FLIP_FLOP)}
        drivers = {cell["Y"][0]: cell for cell in self._take(_DRIVER)}
        self.wires: dict[str, list[Bit]] = {wire: about["bits"] for wire, about in module["netnames"].items()}
        for port, about in module["ports"].items():
            for at, bit in enumerate(about["bits"]):
                name = _bit_name(port, at, about["bits"])
                if about["direction"] == "output" and bit not in drivers:
                    self.outputs[name] = bit
                    continue
                self.inputs[name] = [bit]
                if bit in drivers:
                    self.outputs |= {f"{name}.data": drivers[bit]["A"][0], f"{name}.enable": drivers[bit]["E"][0]}

    def _take(self, kind: str) -> list[dict[str, list[Any]]]:
        cells = self._module["cells"]
        return [cells.pop(name)["connections"] for name in list(cells) if cells[name]["type"] == kind]

    def write(self, path: Path, tied: dict[Bit, Bit]) -> None:
        """`tied` replaces nets."""
        tied = tied | {bit: bits[0] for bits in self.inputs.values() for bit in bits}
        for cell in self._module["cells"].values():
            cell["connections"] = {pin: [tied.get(b, b) for b in bits] for pin, bits in cell["connections"].items()}
        ports = {f"in.{name}": {"direction": "input", "bits": bits[:1]} for name, bits in self.inputs.items()}
        for name, bit in self.outputs.items():
            ports[f"out.{name}"] = {"direction": "output", "bits": [tied.get(bit, bit)]}
        path.write_text(json.dumps({"modules": {"cut": {"ports": ports, "cells": self._module["cells"]}}}))


def _bit_name(wire: str, at: int, bits: list[Any]) -> str:
    return f"{wire}[{at}]" if len(bits) > 1 else wire


def _pair(rtl: _Side, gates: _Side, aliases: dict[str, list[str]]) -> dict[Bit, Bit]:
    """Give both sides the same ports. Return the RTL's flip-flops that synthesis took for constants."""
    constants: dict[Bit, Bit] = {}
    unpaired, spare = dict(rtl.flip_flops), iter(range(1 << 30, 1 << 31))
    partners: dict[Bit, list[int]] = {bit: [] for bit in gates.flip_flops}
    nets = {_bit_name(wire, at, bits): bit for wire, bits in gates.wires.items() for at, bit in enumerate(bits)}
    for wire, became in aliases.items():
        # Synthesis may have cut unused bits off the top of a wire.
        for at, (ours, net) in enumerate(zip(rtl.wires.get(wire, []), became, strict=False)):
            name, theirs = _bit_name(wire, at, rtl.wires[wire]), nets.get(net, net)
            if ours in unpaired and (theirs in partners or theirs in ("0", "1")):
                cell = unpaired.pop(ours)
                rtl.outputs[f"{name}.next"] = cell["D"][0]
                if theirs in partners:
                    partners[theirs].append(ours)
                    gates.outputs[f"{name}.next"] = gates.flip_flops[theirs]["D"][0]
                    rtl.outputs[f"{name}.clock"], gates.outputs[f"{name}.clock"] = (
                        cell["C"][0],
                        gates.flip_flops[theirs]["C"][0],
                    )
                else:
                    constants[ours] = gates.outputs[f"{name}.next"] = theirs
    # A flip-flop with no partner may hold anything.
    for bit, paired in partners.items():
        rtl.inputs[f"gate{bit}"], gates.inputs[f"gate{bit}"] = paired or [next(spare)], [int(bit)]
    for bit in unpaired:
        rtl.inputs[f"rtl{bit}"], gates.inputs[f"rtl{bit}"] = [bit], [next(spare)]
    return constants


def prove_equivalent(mapping: Mapping, netlist: bytes | None = None) -> Equivalence:
    """Raise `NotEquivalent` unless the mapping's netlist, or a changed copy of it, does what the Verilog does."""
    if mapping.macros:
        raise Unsupported("equivalence is proven with RAMs as flip-flops, not as macros")
    files = {
        "chip.v": chip_verilog().read_bytes(),
        "fabric.v": fabric_verilog(mapping.shape).read_bytes(),
        "netlist.v": netlist or mapping.read("netlist.v"),
        "cells.v": mapping.read("cells.v"),
    }
    sources = {"rtl": "chip.v fabric.v", "gates": "netlist.v cells.v"}
    with tempfile.TemporaryDirectory(prefix="decima8-") as scratch:
        folder = Path(scratch)

        def yosys(script: str) -> None:
            text = "".join(script.format(side=side, files=names, top=CHIP_MODULE) for side, names in sources.items())
            (folder / "script.ys").write_text(text)
            process.run("Yosys", [tools.provers() / "yosys", "-q", "script.ys"], cwd=folder)

        for name, contents in files.items():
            (folder / name).write_bytes(contents)
        yosys(_READ)
        rtl, gates = (
            _Side(json.loads((folder / f"{side}.json").read_bytes())["modules"][CHIP_MODULE]) for side in sources
        )
        rtl.write(folder / "rtl.json", _pair(rtl, gates, json.loads(mapping.read("aliases.json"))))
        gates.write(folder / "gates.json", {})
        yosys(_WRITE)
        log = process.run("ABC", [tools.provers() / "yosys-abc", "-c", "cec -T 600 rtl.aig gates.aig"], cwd=folder)
    if "Networks are equivalent" not in log:
        differing = re.search(r"Output out\.(\S+): Value", log)
        raise NotEquivalent(
            f"the netlist and the Verilog differ in {differing[1]}" if differing else f"ABC says: {log}"
        )
    cells = json.loads(mapping.read("netlist.json"))["modules"][CHIP_MODULE]["cells"]
    return Equivalence(len(cells), len(gates.flip_flops), len(gates.outputs))
