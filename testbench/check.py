"""Runs a scenario in lockstep. After a mismatch it runs it again, to leave a waveform of the moment."""

import logging
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from decima8.contract.errors import Decima8Error
from decima8.host.files import atomic_write
from decima8.testbench.bench import Bench
from decima8.testbench.driver import CoreDriver, CoreFault
from decima8.testbench.rtl import Simulation
from decima8.testbench.scoreboard import Lockstep, Mismatch

log = logging.getLogger("decima8")
T = TypeVar("T")


def check(bench: Bench, scenario: Callable[[Lockstep], T], waveform: Path) -> T:
    """Return what `scenario` returns, or raise `Mismatch`. The scenario must do the same each time it is called."""
    try:
        with ExitStack() as resources:
            return scenario(_lockstep(bench, Simulation(bench, resources)))
    except Mismatch as mismatch:
        log.info("Mismatch: %s", mismatch)
        try:
            with ExitStack() as resources:
                simulation = Simulation(bench.with_waves(), resources)
                with suppress(Mismatch):
                    scenario(_lockstep(bench, simulation, waves_from=mismatch.event - 1))
                keep_waveform(simulation.waves(), waveform)
            mismatch.waveform = waveform
        except (Decima8Error, OSError) as error:
            log.warning("No waveform: %s", error)
        raise


def _lockstep(bench: Bench, simulation: Simulation, waves_from: int | None = None) -> Lockstep:
    if waves_from == -1:
        simulation.start_waves()
    try:
        core = CoreDriver(simulation, back_door=bench.back_door)
    except CoreFault as fault:
        raise Mismatch(f"after reset, {fault}", 0) from None
    return Lockstep(core, {} if waves_from is None else {waves_from: simulation.start_waves})


def keep_waveform(recorded: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with recorded.open("rb") as source, atomic_write(destination) as file:
        shutil.copyfileobj(source, file)
