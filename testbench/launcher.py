"""Builds or runs a bench through cocotb-test, in a process of its own: `python -m` this, with JSON settings.

cocotb-test takes over the signal handlers and the logging of the process that calls it.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import cocotb
from cocotb_test.simulator import Verilator

_COCOTB = str(Path(cocotb.__file__).parent)


class _Bench(Verilator):
    def build_command(self) -> list[list[str]]:
        if not self.compile_only:
            self.env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [self.lib_dir, self.env.get("LD_LIBRARY_PATH")]))
            return [[str(Path(self.sim_dir, self.toplevel_module)), *self.plus_args]]
        # Verilator's makefiles cannot take a space in a path, and cocotb may be installed under one.
        link = Path(self.sim_dir, "cocotb")
        link.symlink_to(_COCOTB)
        return [[word.replace(_COCOTB, str(link)) for word in command] for command in super().build_command()]


def launch(settings: dict[str, Any]) -> None:
    _Bench(**settings).run()


if __name__ == "__main__":
    launch(json.loads(sys.argv[1]))
