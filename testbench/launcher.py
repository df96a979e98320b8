"""Builds or runs a bench through cocotb-test, in a process of its own: `python -m` this, with a simulator's
name and JSON settings.

cocotb-test takes over the signal handlers and the logging of the process that calls it.
"""

import json
import os
import sys
from pathlib import Path

import cocotb
from cocotb_test.simulator import Icarus, Verilator

_COCOTB = str(Path(cocotb.__file__).parent)


class _Verilator(Verilator):
    def build_command(self) -> list[list[str]]:
        if not self.compile_only:
            self.env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [self.lib_dir, self.env.get("LD_LIBRARY_PATH")]))
            return [[str(Path(self.sim_dir, self.toplevel_module)), *self.plus_args]]
        # Verilator's makefiles cannot take a space in a path, and cocotb may be installed under one.
        link = Path(self.sim_dir, "cocotb")
        link.symlink_to(_COCOTB)
        return [[word.replace(_COCOTB, str(link)) for word in command] for command in super().build_command()]


class _Icarus(Icarus):
    def build_command(self) -> list[list[str]]:
        return [self.run_command()]


if __name__ == "__main__":
    {"Verilator": _Verilator, "Icarus": _Icarus}[sys.argv[1]](**json.loads(sys.argv[2])).run()
