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
# State machines keep their encoding, because Yosys 0.72 crashes when it extracts two that steer each other.
_SCRIPT = """
read_rtlil design.il
delete t:$meminit_v2
proc -norom
setattr -unset init
pmuxtree
opt_merge -keepdc
opt_expr -keepdc
opt_clean
opt_dff -keepdc
opt_expr -mux_undef
wreduce -keepdc
techmap -max_iter 1 -map widths.v t:$logic_not t:$shr t:$shift
opt_clean -purge
setundef -zero -undriven
opt_clean -purge
memory_collect
attrmap -remove src -remove full_case -remove unused_bits -remove "amaranth.hierarchy" -remove hdlname
attrmap -modattr -remove src -remove generator -remove top -remove "amaranth.hierarchy"
setattr -set fsm_encoding "none" w:fsm_state
write_verilog design.v
"""
# The same logic, in forms that no linter takes for an accidental truncation.
_WIDTHS = r"""
(* techmap_celltype = "$logic_not" *)
module is_zero #(parameter A_SIGNED = 0, A_WIDTH = 1, Y_WIDTH = 1) (input [A_WIDTH-1:0] A, output [Y_WIDTH-1:0] Y);
  wire _TECHMAP_FAIL_ = A_WIDTH == 1;
  assign Y = A == 1'b0;
endmodule
(* techmap_celltype = "$shr $shift" *)
module field #(parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1)
    (input [A_WIDTH-1:0] A, input [B_WIDTH-1:0] B, output [Y_WIDTH-1:0] Y);
  wire _TECHMAP_FAIL_ = A_SIGNED || B_SIGNED || A_WIDTH <= Y_WIDTH;
  wire [A_WIDTH-1:0] \$moved = A >> B;
  assign Y = \$moved [Y_WIDTH-1:0];
endmodule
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
        (folder / "widths.v").write_text(_WIDTHS)
        tools.yosys(_SCRIPT, folder)
        return (folder / "design.v").read_text()
