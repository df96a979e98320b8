"""Verilator builds, cached by content, and the processes that run cocotb on them."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from decima8.host import tools
from decima8.host.cache import cached
from decima8.host.process import Process

RESULTS, COVERAGE = "results.xml", "coverage.dat"
_FLAGS = (
    *("--timing", "--timescale", "1ns/1ps", "--no-public-flat-rw", "-O3", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--converge-limit", str(2**31 - 1)),  # The batch shell's clock can run within one time step.
    # Registers and memories start as noise, so that a missing reset shows.
    *("--x-initial", "unique", "--x-assign", "unique"),
)
_MAKE = ("CXX=g++", "LINK=g++", "AR=ar", "OPT_FAST=-O2", "OPT_GLOBAL=-O2")
#: A cycle of a small design is one long function with no loops, which is fastest as compact code with few live values.
_SMALL_BYTES, _SMALL_MAKE = 300_000, ("OPT_FAST=-Os -fno-tree-pre -fno-code-hoisting -fno-gcse",)
_HUGE_FLAGS, _HUGE_MAKE = ("--output-split-cfuncs", "500"), ("OPT_FAST=-O1",)
#: Else cocotb loads every pytest plugin, and rewrites the assertions of every module, NumPy's too.
_QUICK_START = {"COCOTB_REWRITE_ASSERTION_FILES": "*_tests.py", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
#: A design that needs every part of Verilator's run-time library that the shells need.
_SEED_DESIGN = b"module seed; reg clk /*verilator public_flat_rw*/ = 0; always #1 clk = ~clk; endmodule"


def launch(
    top: str, build: Path, folder: Path, stdin: int = subprocess.DEVNULL, simulator: str = "Verilator", **settings: Any
) -> Process:
    """Start cocotb-test in `folder`. `settings` are its own."""
    settings |= {"toplevel": top, "sim_build": str(build), "work_dir": str(folder)}
    command = [sys.executable, "-P", "-m", f"{__package__}.launcher", simulator, json.dumps(settings)]
    environment = tools.environment() | _QUICK_START
    environment |= {"COCOTB_RESULTS_FILE": str(folder / RESULTS), "TMPDIR": str(folder)}
    return Process(simulator, command, cwd=folder, env=environment, stdin=stdin)


def compiled(
    top: str,
    sources: dict[str, bytes],
    defines: list[str],
    *,
    waves: str | None,
    doing: str,
    huge: bool = False,
    coverage: Sequence[str] = (),
) -> Path:
    """Return a folder with the simulator of `top`, which can record `waves` as "fst" or "vcd", and `coverage`.

    The run-time library, half of each build, is compiled once. A `huge` design is optimised less.
    """
    flags, note = ([*_FLAGS, f"--trace-{waves}"], ", for waveforms") if waves else ([*_FLAGS], "")
    if coverage:
        flags, note = [*flags, "--coverage-line"], ", for coverage"
    runtime = _built("seed", {"seed.v": _SEED_DESIGN}, flags, [], f"Compiling Verilator's library{note} (once)")
    linking = ["VM_GLOBAL_FAST=", "VM_GLOBAL_SLOW=", "USER_LDLIBS=" + " ".join(sorted(map(str, runtime.glob("*.o"))))]
    flags += [f"-D{define}" for define in defines] + [*_HUGE_FLAGS] * huge
    flags += [f"--coverage-{kind}" for kind in coverage]
    small = sum(map(len, sources.values())) < _SMALL_BYTES
    return _built(top, sources, flags, [*linking, *_SMALL_MAKE * small, *_HUGE_MAKE * huge], doing + note)


def _built(top: str, sources: dict[str, bytes], flags: list[str], make: list[str], doing: str) -> Path:
    prefix = tools.simulators()
    flags = [*flags, "-CFLAGS", f"-I{prefix}/include", "-LDFLAGS", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"]

    def build(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_bytes(text)
        objects = folder / "objects"
        make_args = [*_MAKE, *make, f"PYTHON3='{sys.executable}'", f"-j{os.process_cpu_count()}"]
        modules = [name for name in sources if name.endswith(".v")]
        settings: dict[str, Any] = {"verilog_sources": modules, "compile_args": flags, "make_args": make_args}
        with launch(top, objects, folder, subprocess.DEVNULL, module="", compile_only=True, **settings) as compiler:
            compiler.wait()
        for kept in (objects / top, *objects.glob("verilated*.o")):
            kept.rename(folder / kept.name)
        shutil.rmtree(objects)

    return cached("benches", [top, metadata.version("cocotb"), *flags, *_MAKE, *make, *sources.values()], build, doing)
