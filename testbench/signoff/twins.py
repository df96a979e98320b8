"""Proves that a mutant is no fault: that some module around it does the same with it as without, on any inputs."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired

from decima8.hdl.protocol import CORE_MODULE, TOP_MODULE
from decima8.host import process, tools
from decima8.testbench.signoff.mutants import Mutant

#: These take minutes, or have three-state pins.
_TOO_LARGE = (TOP_MODULE, CORE_MODULE, f"{CORE_MODULE}_array")
#: ABC's own limit covers only some of its steps, and others can take many minutes.
_PATIENCE_SECONDS = 60
# Registers start at zero, and reset is an input like any other.
_TO_AIGER = """
design -reset; read_verilog {side}.v; hierarchy -top {top}; proc; flatten -noscopeinfo; memory_collect; memory_map
techmap; dffunmap; aigmap; setundef -zero -undriven -init; opt_clean; write_aiger -symbols {side}.aig
"""


def _valid_payloads(verilog: str, top: str) -> str:
    """A payload means nothing unless it is valid. So have `top` give zero then."""
    head, body = re.findall(rf"(?ms)^(module {top}\(.*?;)(.*?)^endmodule", verilog)[0]
    source = head + body
    for port in re.findall(r"output \S+ (\w+)__payload;", body):
        if f"output {port}__valid;" in body:
            head = re.sub(rf"\b{port}__payload\b", f"{port}__shown", head)
            body = re.sub(rf"(output \S+ {port})__payload;", r"\1__shown;", body)
            body += f"  assign {port}__shown = {port}__valid ? {port}__payload : 0;\n"
    return verilog.replace(source, head + body)


def _proven(folder: Path) -> bool:
    command: process.Arguments = [tools.provers() / "yosys-abc", "-c", "miter plain.aig mutant.aig; dprove -T 30"]
    with process.Process("ABC", command, cwd=folder) as abc, suppress(TimeoutExpired):
        return "Networks are equivalent" in abc.wait(_PATIENCE_SECONDS)
    return False


def unchanged_module(verilog: str, mutant: Mutant) -> str | None:
    """The innermost such module, if ABC finds one."""
    modules = re.findall(r"(?ms)^module (\w+)\((.*?)^endmodule", verilog)
    parents = {child: name for name, body in modules for child in re.findall(r"(?m)^  (decima8\w+) ", body)}
    lines, top = verilog.splitlines(), mutant.module
    lines[mutant.line - 1] = mutant.before + mutant.new + mutant.after
    with tempfile.TemporaryDirectory(prefix="decima8-") as scratch:
        folder = Path(scratch)
        while top not in _TOO_LARGE:
            (folder / "plain.v").write_text(_valid_payloads(verilog, top))
            (folder / "mutant.v").write_text(_valid_payloads("\n".join(lines), top))
            (folder / "script.ys").write_text(
                "".join(_TO_AIGER.format(side=side, top=top) for side in ("plain", "mutant"))
            )
            process.run("Yosys", [tools.provers() / "yosys", "-q", "script.ys"], cwd=folder)
            if _proven(folder):
                return top
            top = parents[top]
    return None
