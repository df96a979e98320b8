"""From Amaranth to Verilog-2005 with no initial values."""

import re
import tempfile
from pathlib import Path
from typing import Any

from amaranth import Value
from amaranth.back import rtlil
from amaranth.lib.wiring import In

from decima8.host import tools

# An ASIC has no initial values, so none may reach a simulator either: they would hide a missing reset.
_SCRIPT = """
read_rtlil design.il
delete t:$meminit_v2
proc -norom
setattr -unset init
opt_expr -keepdc
opt_clean
opt_dff -keepdc
wreduce -keepdc
opt_clean -purge
memory_collect
write_verilog -noattr -noparallelcase design.v
"""


def flat_ports(interface: Any) -> dict[str, tuple[Value, str]]:
    """Name each port of an interface as Verilog will, with its value and its direction, `i` or `o`."""
    return {
        "_".join(path): (Value.cast(value), "i" if member.flow == In else "o")
        for path, member, value in interface.signature.flatten(interface)
    }


def convert(design: Any, name: str, ports: list[Any] | None = None) -> str:
    """Return the Verilog of a component, or of any design whose `ports` are given."""
    named = ports or [(port, value, None) for port, (value, _) in flat_ports(design).items()]
    netlist = rtlil.convert(design, name=name, ports=named, emit_src=False)
    # Submodules are named by their path, with dots. Plain identifiers travel better between tools.
    netlist = re.sub(rf"(?<=\\){name}\.\S+", lambda path: re.sub(r"\W", "_", path[0]), netlist)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "design.il").write_text(netlist)
        tools.yosys(_SCRIPT, folder)
        return (folder / "design.v").read_text()
