"""The batch shell around a mapped netlist: on Icarus with four states, or on Verilator with two."""

from dataclasses import dataclass
from pathlib import Path

from decima8.host import process, tools
from decima8.host.cache import cached
from decima8.testbench import verilator
from decima8.testbench.bench import PATIENCE, shell_sources
from decima8.testbench.gate.mapping import Mapping

SHELL = "batch_shell"
_DEFINES = ["GATES", f"PATIENCE={PATIENCE}"]


@dataclass(frozen=True)
class GateBench:
    mapping: Mapping
    two_state: bool = False

    @property
    def simulator(self) -> str:
        return "Verilator" if self.two_state else "Icarus"

    def build(self) -> Path:
        names = ["probe.vh", *(["inlined.v"] if self.two_state else ["netlist.v", "cells.v"])]
        sources = shell_sources(SHELL) | {name: self.mapping.read(name) for name in names}
        doing = f"Compiling the netlist of {self.mapping.shape} with {self.simulator}"
        if self.two_state:
            return verilator.compiled(SHELL, sources, _DEFINES, waves="vcd", doing=doing, huge=True)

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
