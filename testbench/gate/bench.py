"""The batch shell around a mapped netlist: on Icarus with four states, or on Verilator with two."""

from dataclasses import dataclass
from pathlib import Path

from decima8.host import process, tools
from decima8.host.cache import cached
from decima8.testbench import verilator
from decima8.testbench.bench import PATIENCE, shell_sources
from decima8.testbench.gate.mapping import Mapping

SHELL = "batch_shell"
_BUNDLE = 32
_DEFINES = ["GATES", f"PATIENCE={PATIENCE}"]


@dataclass(frozen=True)
class GateBench:
    mapping: Mapping
    two_state: bool = False

    @property
    def simulator(self) -> str:
        return "Verilator" if self.two_state else "Icarus"

    def traced_names(self) -> list[str]:
        """What the waveform calls each net of the catalogue."""
        if self.two_state:
            return [f"{SHELL}.nets_{at // _BUNDLE}[{at % _BUNDLE}]" for at in range(len(self.mapping.nets))]
        return [f"{SHELL}.core.{name}" for name in self.mapping.nets.values()]

    def _bundles(self) -> bytes:
        """Verilator's code for tracing a scalar is three times that for computing it, so nets are traced in bundles."""
        nets = [f"core.{name}" for name in self.mapping.nets.values()]
        bundles = (", ".join(reversed(nets[at : at + _BUNDLE])) for at in range(0, len(nets), _BUNDLE))
        return "".join(f"wire [{_BUNDLE - 1}:0] nets_{at} = {{{each}}};\n" for at, each in enumerate(bundles)).encode()

    def build(self) -> Path:
        read, doing = self.mapping.read, f"Compiling the netlist of {self.mapping.shape} with {self.simulator}"
        sources = shell_sources(SHELL) | {"probe.vh": read("probe.vh")}
        if self.two_state:
            sources |= {"bundles.vh": self._bundles(), "inlined.v": b"/*verilator tracing_off*/" + read("inlined.v")}
            return verilator.compiled(
                SHELL, sources, _DEFINES, waves="vcd", doing=doing + " (once; minutes)", huge=True
            )
        sources |= {name: read(name) for name in ("netlist.v", "cells.v")}

        def build(folder: Path) -> None:
            files = sources | {"options": b"+timescale+1ns/1ps\n"}
            for name, text in files.items():
                (folder / name).write_bytes(text)
            command = ["iverilog", "-g2005", "-f", "options", "-s", SHELL, "-o", f"{SHELL}.vvp"]
            command += [f"-D{define}" for define in _DEFINES] + [name for name in sources if name.endswith(".v")]
            process.run("Icarus", command, cwd=folder, env=tools.environment())
            for name in files:
                (folder / name).unlink()

        return cached("benches", [str(tools.simulators()), *_DEFINES, *sources.values()], build, doing)

    def start(self, module: str, folder: Path, *, stdin: int, plus_args: list[str]) -> process.Process:
        return verilator.launch(SHELL, self.build(), folder, stdin, self.simulator, module=module, plus_args=plus_args)
