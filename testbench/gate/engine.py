"""The mapped netlist as an engine."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from decima8.artifacts.signals import SignalCounts
from decima8.artifacts.waveform import read_vcd
from decima8.contract.bake import Bake
from decima8.contract.errors import InputError
from decima8.contract.fabric import Batch
from decima8.contract.results import Trace
from decima8.hdl.shape import CoreShape
from decima8.testbench.driver import CoreDriver, CoreFault
from decima8.testbench.gate.bench import SHELL, GateBench
from decima8.testbench.gate.mapping import map_onto
from decima8.testbench.readback import FrontDoor
from decima8.testbench.rtl import Simulation, shape_for
from decima8.testbench.scoreboard import Lockstep
from decima8.testbench.script import PROBE

#: The shell's clock period, in the picoseconds of its waveform.
_TICKS_PER_CYCLE = 10_000
_SMALLEST_GRID = (4, 4)


def gate_shape(
    bake: Bake | bytes, width: int | None = None, height: int | None = None, engines: int | None = None
) -> CoreShape:
    """As `shape_for`, but 4x4 is a stock core too, since gates are slow to simulate."""
    return shape_for(bake, width, height, engines, smallest=_SMALLEST_GRID)


class _Chip(CoreDriver):
    """Reads results by the probe, and sends no tags, so that the netlist does nothing but its flashes."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        super().__init__(simulation)

    def _over_cfg(self, bake: Bake) -> FrontDoor:
        return FrontDoor(bake, states=True, grid=(self.shape.width, self.shape.height))

    def _door(self, bake: Bake, *, states: bool) -> FrontDoor:
        door = self._over_cfg(bake)
        door.script = PROBE
        return door

    def _clock(self) -> int:
        return self._simulation.clock

    def _tagging(self, tag: int) -> bytes:
        return b""

    def play(self, batch: Batch) -> Trace:
        def tagged(trace: Trace) -> Trace:
            trace.records["tag"] = batch.first_tag + np.arange(len(trace))
            return trace

        try:
            return tagged(super().play(batch))
        except CoreFault as fault:
            raise CoreFault(str(fault), None if fault.good is None else tagged(fault.good)) from None

    def check_cfg(self) -> None:
        """CFG must report all that the probe does."""
        door = self._over_cfg(self._running())
        probed, read = (self._ask(script, door.dtype) for script in (PROBE, door.script))
        for name in door.dtype.names or ():
            if name != "clock" and (probed[name] != read[name]).any():
                raise CoreFault(f"after the last flash, CFG and the nets disagree on the {name}")


class Gate(Lockstep):
    """A core mapped onto a Liberty library, in lockstep with golden. Close it, or use it in a `with` block.

    It starts with every net at X, or if `two_state` at 0. `macros` overrides how RAMs are mapped.
    """

    def __init__(
        self,
        bake: Bake | bytes,
        core: CoreShape | GateBench | None = None,
        *,
        liberty: str | os.PathLike[str] | None = None,
        macros: bool | None = None,
        two_state: bool = False,
    ) -> None:
        if not isinstance(core, GateBench):
            core = GateBench(map_onto(core or gate_shape(bake), liberty, macros=macros), two_state)
        self.bench, self.mapping, self.shape = core, core.mapping, core.mapping.shape
        self._counting: Future[SignalCounts] | None = None
        with ExitStack() as resources:
            # These are left last: the reader of the waveform ends only when the simulator has.
            self._beside = resources.enter_context(ThreadPoolExecutor(1))
            self._writers = resources.enter_context(ExitStack())
            self._simulation = Simulation(self.bench, resources)
            self._chip = _Chip(self._simulation)
            super().__init__(self._chip)
            self.bake(bake)
            self._resources = resources.pop_all()

    def start_capture(self) -> None:
        """Count what every net of the catalogue does from now on. The waveform goes through a pipe, never to disk."""
        if self._counting:
            raise InputError("a gate-level run has one window of capture")
        path, nets = self._simulation.folder / "waves.vcd", self.mapping.nets
        os.mkfifo(path)
        # While we hold the pipe open, neither end waits for the other to open it.
        self._writers.callback(os.close, os.open(path, os.O_RDWR))
        waveform = path.open("rb", buffering=0)

        def count() -> SignalCounts:
            names = self.bench.traced_names()
            with waveform:
                counts = read_vcd(waveform, ticks_per_cycle=_TICKS_PER_CYCLE, names=names, window=f"{SHELL}.window")
            return replace(counts, names=tuple(nets))

        self._counting = self._beside.submit(count)
        self._counting.add_done_callback(lambda _: self._writers.close())
        self._simulation.start_waves()
        self._opened = self._simulation.clock

    def finish(self) -> SignalCounts | None:
        """Close the window, read the last results over CFG too, and end the simulation. Return what was captured."""
        if self._counting and self._opened == self._simulation.clock:
            raise InputError("nothing has been played since the capture started")
        self._simulation.stop_waves()
        self._chip.check_cfg()
        self._simulation.finish()
        self._writers.close()
        return self._counting.result() if self._counting else None

    def close(self) -> None:
        self._resources.close()
