"""Verilator builds of a design inside one of the two shells, cached by content, and runs of cocotb on them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from junitparser import JUnitXml

from decima8.contract.errors import InputError
from decima8.hdl.datasheet import LINT_WAIVERS
from decima8.hdl.export import conductor_verilog, fabric_verilog
from decima8.hdl.shape import CoreShape
from decima8.host import tools
from decima8.host.cache import cached
from decima8.host.process import Process

#: Clock cycles without progress after which a core counts as hung. The slowest flash takes about half as many.
PATIENCE = 1_500_000
MAX_VERILOG_BYTES = 256 << 20
WAVES = "waves.fst"
RESULTS = "results.xml"


@dataclass(frozen=True)
class Bench:
    """What to simulate, and how."""

    #: One of our cores, or a file of the user's own Verilog.
    design: CoreShape | Path
    #: The module to drive at its pins. With none, `decima8_core` is driven by transactions.
    top: str | None = None
    #: Whether waveforms can be recorded.
    traced: bool = False

    def __post_init__(self) -> None:
        if self.top is not None and not (self.top.isascii() and self.top.isidentifier()):
            raise InputError(f"{self.top!r} is not the name of a Verilog module")

    @property
    def shell(self) -> str:
        return "pin_shell" if self.top else "batch_shell"

    @property
    def back_door(self) -> bool:
        return isinstance(self.design, CoreShape) and not self.top

    def with_waves(self) -> "Bench":
        return replace(self, traced=True)

    def _sources(self) -> dict[str, bytes]:
        design = fabric_verilog(self.design) if isinstance(self.design, CoreShape) else self.design
        with design.open("rb") as file:
            sources = {"design.v": file.read(MAX_VERILOG_BYTES + 1)}
        if len(sources["design.v"]) > MAX_VERILOG_BYTES:
            raise InputError(f"{design} is beyond the limit of {MAX_VERILOG_BYTES >> 20} MiB")
        if not self.top:
            sources["conductor.v"] = conductor_verilog().read_bytes()
        return sources | {"shell.v": (resources.files(__package__) / f"{self.shell}.v").read_bytes()}

    def _flags(self) -> list[str]:
        flags = ["--timing", "--no-public-flat-rw", "--timescale", "1ns/1ps", "-O3", *LINT_WAIVERS, "-Wno-fatal"]
        # Registers and memories start as noise, so that a missing reset shows.
        flags += ["--x-initial", "unique", "--x-assign", "unique", f"-DPATIENCE={PATIENCE}"]
        if self.top:
            flags.append(f"-DTOP={self.top}")
        elif isinstance(self.design, CoreShape):
            flags += [f"-DPROBE_ROWS={self.design.height}", f"-DPROBE_WORDS={self.design.height * self.design.words}"]
        return flags + ["--trace-fst"] * self.traced

    def build(self) -> Path:
        """Return the folder that holds the simulator, compiling it if this content is new."""
        sources, flags, prefix = self._sources(), self._flags(), tools.simulators()

        def compile_into(folder: Path) -> None:
            for name, text in sources.items():
                (folder / name).write_bytes(text)
            paths = ["-CFLAGS", f"-I{prefix}/include", "-LDFLAGS", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"]
            make = ["CXX=g++", "LINK=g++", "AR=ar", "OPT_FAST=-O2", "OPT_GLOBAL=-O2", f"-j{os.cpu_count()}"]
            with self._launch(
                folder / "objects",
                folder,
                module="",
                compile_only=True,
                verilog_sources=list(sources),
                compile_args=flags + paths,
                make_args=[*make, f"PYTHON3='{sys.executable}'"],
            ) as compiler:
                compiler.wait()
            (folder / "objects" / self.shell).rename(folder / self.shell)
            shutil.rmtree(folder / "objects")

        doing = f"Compiling {self.design} with Verilator" + " for waveforms" * self.traced
        return cached(
            "benches", [str(prefix), metadata.version("cocotb"), *flags, *sources.values()], compile_into, doing
        )

    def start(
        self, module: str, folder: Path, *, seed: int = 1, stdin: int = subprocess.DEVNULL, **settings: Any
    ) -> Process:
        """Start the cocotb tests of `module`, in `folder`."""
        noise = ["+verilator+rand+reset+2", f"+verilator+seed+{seed % 0x7FFF_FFFF + 1}"]
        plus_args = noise + settings.pop("plus_args", [])
        return self._launch(self.build(), folder, stdin, module=module, seed=seed, plus_args=plus_args, **settings)

    def _launch(self, build: Path, folder: Path, stdin: int = subprocess.DEVNULL, **settings: Any) -> Process:
        settings |= {"toplevel": self.shell, "sim_build": str(build), "work_dir": str(folder)}
        command = [sys.executable, "-m", f"{__package__}.launcher", json.dumps(settings)]
        environment = tools.environment() | {"COCOTB_RESULTS_FILE": str(folder / RESULTS)}
        return Process("Verilator", command, cwd=folder, env=environment, stdin=stdin)


def outcomes(folder: Path) -> dict[str, str | None]:
    """Each cocotb test that ran in `folder`, with why it did not pass, or None."""
    return {
        case.name: None if case.is_passed else "; ".join(result.message or "" for result in case.result) or "no result"
        for suite in JUnitXml.fromfile(str(folder / RESULTS))
        for case in suite
    }
