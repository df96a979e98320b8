"""A board as an engine, and as the energy report's probe."""

import os
from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.fabric import in_pieces
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import Trace
from decima8.costs.probe import Measurement
from decima8.hdl.packets import BAUD
from decima8.testbench.driver import CoreDriver
from decima8.testbench.serial_link import SerialLink


class Board(CoreDriver):
    """The core of the board at a serial port. Opening it resets the core. Close it, or use it in a `with` block."""

    def __init__(self, port: str | os.PathLike[str], baud: int = BAUD, *, bake: Bake | bytes | None = None) -> None:
        self.link = SerialLink(os.fspath(port), baud)
        with ExitStack() as failing:
            failing.callback(self.close)
            super().__init__(self.link)
            if bake is not None:
                self.bake(bake)
            failing.pop_all()

    def measure(self, bake: Bake, frames: NDArray[np.integer], resets: ResetPolicy) -> Measurement:
        """As a `Probe`: bake, play the frames, and return their `timing`."""
        pieces = in_pieces(frames)
        self.bake(bake)
        return self.timing(self.stream(pieces, resets))

    def timing(self, traces: Iterable[Trace]) -> Measurement:
        """The time that the core spent on flashes and their resets, by its own count. The line's is not in it."""
        cycles, hertz = sum(int(trace.cycles.sum()) for trace in traces if trace.cycles is not None), self.link.clock_hz
        device = f"the cycle counter of the core on {self.link.port} ({self.shape}, {hertz / 1e6:g} MHz)"
        return Measurement(device, total_ns=cycles * 1e9 / hertz)

    def close(self) -> None:
        self.link.close()
