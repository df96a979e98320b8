"""A simulated board on a pseudo-terminal: the board's Verilog on Verilator, driven bit by bit at its serial pins."""

import os
import random
import select
import tty
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Self

from decima8.contract.errors import InputError
from decima8.hdl.board_export import board_verilog
from decima8.hdl.packets import MIN_DIVISOR
from decima8.hdl.shape import CoreShape
from decima8.testbench.bench import Bench
from decima8.testbench.rtl import Simulation

FAULTS = ("dropped", "doubled", "flipped", "burst", "gap")
_BURST_BYTES, _GAP_BYTES = 16, 300


class Noise:
    """One direction of a line, on which each byte starts a fault with probability `rate`."""

    def __init__(self, rate: float, seed: int | str) -> None:
        if not 0 <= rate <= 1:
            raise InputError(f"a fault rate is from 0 to 1, not {rate}")
        self._rate, self._random = rate, random.Random(seed)
        #: How many of each of `FAULTS` there have been.
        self.faults: Counter[str] = Counter()

    def __call__(self, data: bytes) -> bytes:
        draw, heard, at = self._random, bytearray(), 0
        while at < len(data):
            byte, lost = data[at : at + 1], 1
            if draw.random() < self._rate:
                fault, burst = draw.choice(FAULTS), draw.randint(2, _BURST_BYTES)
                self.faults[fault] += 1
                byte, lost = {
                    "dropped": (b"", 1),
                    "doubled": (2 * byte, 1),
                    "flipped": (bytes([byte[0] ^ 1 << draw.randrange(8)]), 1),
                    "burst": (draw.randbytes(burst), burst),
                    "gap": (b"", _GAP_BYTES),
                }[fault]
            heard += byte
            at += lost
        return bytes(heard)


@dataclass(frozen=True)
class _LineBench(Bench):
    divisor: int = MIN_DIVISOR

    @property
    def shell(self) -> str:
        return "line_shell"

    def _sources(self) -> dict[str, bytes]:
        board = board_verilog(self.divisor, pins=True, distributed=True)
        return {"board.v": board.read_bytes()} | super()._sources()

    def _defines(self) -> list[str]:
        return [f"DIVISOR={self.divisor}"]


class SimulatedBoard:
    """A board at `port`, which answers while `serve` runs. Its time stands still while its line is quiet.

    Its clock is `divisor` times the default baud rate. Use it in a `with` block.
    """

    def __init__(self, shape: CoreShape, *, divisor: int = MIN_DIVISOR, fault_rate: float = 0, seed: int = 1) -> None:
        self.to_board, self.from_board = (Noise(fault_rate, f"{way} {seed}") for way in ("to", "from"))
        self._stopped = False
        with ExitStack() as resources:
            self._simulation = Simulation(_LineBench(shape, divisor=divisor), resources)
            self._simulation.exchange(b"")  # It is up before a host's time-outs start.
            # Keeping the host's end open lets hosts come and go.
            self._line, hosts_end = os.openpty()
            for descriptor in (self._line, hosts_end):
                resources.callback(os.close, descriptor)
            tty.setraw(hosts_end)
            os.set_blocking(self._line, False)
            self.port = os.ttyname(hosts_end)
            self._resources = resources.pop_all()

    def serve(self) -> None:
        """Carry bytes both ways, until another thread calls `stop`."""
        while not self._stopped:
            if select.select([self._line], [], [], 0.1)[0]:
                answer = self._simulation.exchange(self.to_board(os.read(self._line, 4096)))
                with suppress(BlockingIOError):  # What nobody reads is lost, as on a wire.
                    os.write(self._line, self.from_board(answer.replies))

    def stop(self) -> None:
        self._stopped = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()
