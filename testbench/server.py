"""The cocotb test that plays the scripts that `rtl.Simulation` sends to the simulator's standard input."""

from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, RisingEdge

from decima8.testbench.pins import Pins
from decima8.testbench.script import Answer

_COMPLAINTS = (None, "the core hangs", "a result is X", "a handshake is X")


class Transactions:
    """Hands whole scripts to the Conductor in the batch shell.

    With the plusarg `+every_cycle` it awaits each clock edge meanwhile, which is the benchmark's baseline.
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell

    async def exchange(self, script: bytes) -> Answer:
        shell = self._shell
        if shell.done.value:
            shell.go.value = 0
            await FallingEdge(shell.done)
        for name in ("script.bin", "replies.bin"):  # To write over a file makes ext4 flush it.
            Path(name).unlink(missing_ok=True)
        Path("script.bin").write_bytes(script)
        shell.go.value = 1
        if "every_cycle" in cocotb.plusargs:
            shell.every_cycle.value = 1
            edge = RisingEdge(shell.clk)
            while not shell.done.value:
                await edge
        else:
            await RisingEdge(shell.done)
        return Answer(Path("replies.bin").read_bytes(), _COMPLAINTS[int(shell.complaint.value)])


@cocotb.test()
async def serve(shell: Any) -> None:
    link = await Pins.start(shell) if shell._name == "pin_shell" else Transactions(shell)
    await RisingEdge(shell.clk)  # By now the shell has its initial values.
    with Connection(0) as host, suppress(EOFError):
        while True:
            script, waves = host.recv()
            shell.waves.value = waves
            host.send((await link.exchange(script), int(get_sim_time("ns")) // 10))
