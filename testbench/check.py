"""Runs a scenario in lockstep. A mismatch is run again, to leave a waveform of the moment and a minimal case."""

import logging
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from decima8.contract.errors import Decima8Error
from decima8.host.files import atomic_write
from decima8.testbench.bench import Bench
from decima8.testbench.driver import CoreDriver, CoreFault
from decima8.testbench.events import Event, Flashes, Restart
from decima8.testbench.rtl import Simulation
from decima8.testbench.scoreboard import Lockstep, Mismatch
from decima8.testbench.shrink import Shrinker

log = logging.getLogger("decima8")
#: After this long, the least case so far is kept.
SHRINK_SECONDS = 120


def check[T](bench: Bench, scenario: Callable[[Lockstep], T], waveform: Path, minimal: Path | None = None) -> T:
    """Return what `scenario` returns, or raise `Mismatch`. The minimal case goes into the folder `minimal`."""
    history: list[Event] = []
    try:
        with ExitStack() as resources:
            return scenario(lockstep(bench, Simulation(bench, resources), history=history))
    except Mismatch as mismatch:
        log.info("Mismatch: %s", mismatch)
        try:
            with ExitStack() as resources:
                simulation = Simulation(bench.with_waves(), resources)
                with suppress(Mismatch):
                    replay(lockstep(bench, simulation, waves_from=mismatch.event - 1), history)
                keep_waveform(simulation.waves(), waveform)
            mismatch.waveform = waveform
        except (Decima8Error, OSError) as error:
            log.warning("No waveform: %s", error)
        try:
            mismatch.minimal = _save_minimal(bench, history, mismatch, minimal) if minimal else None
        except (Decima8Error, OSError) as error:
            log.warning("No minimal case: %s", error)
        raise


def lockstep(
    bench: Bench, simulation: Simulation, *, waves_from: int | None = None, history: list[Event] | None = None
) -> Lockstep:
    if waves_from == -1:
        simulation.start_waves()
    try:
        core = CoreDriver(simulation, back_door=bench.back_door)
    except CoreFault as fault:
        raise Mismatch(f"after reset, {fault}", 0) from None
    return Lockstep(core, {} if waves_from is None else {waves_from: simulation.start_waves}, history)


def replay(fabric: Lockstep, events: Sequence[Event]) -> None:
    for event in events:
        fabric.do(event)


class _Trials(ExitStack):
    """Plays histories, and keeps the last mismatch. Unless each gets a `fresh` simulator, a reset comes between."""

    def __init__(self, bench: Bench, mismatch: Mismatch, *, fresh: bool, deadline: float = float("inf")) -> None:
        super().__init__()
        self.mismatch = mismatch
        self._bench, self._fresh, self._deadline = bench, fresh, deadline
        self._fabric: Lockstep | None = None

    def fails(self, events: list[Event]) -> bool:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        try:
            if self._fabric and not self._fresh:
                with suppress(Mismatch):  # A core that hangs needs a new simulator.
                    self._fabric.do(Restart())
                    return self._play(events)
            self.close()
            self._fabric = None
            self._fabric = lockstep(self._bench, Simulation(self._bench, self))
        except Mismatch as mismatch:
            self.mismatch = mismatch
            return True
        return self._play(events)

    def _play(self, events: list[Event]) -> bool:
        try:
            replay(self._fabric, events)  # type: ignore[arg-type]
        except Mismatch as mismatch:
            self.mismatch = mismatch
            return True
        return False


def _save_minimal(bench: Bench, history: list[Event], mismatch: Mismatch, folder: Path) -> str:
    from decima8.testbench.cases import save_case

    log.info("Shrinking it (up to %d s)", SHRINK_SECONDS)
    deadline = time.monotonic() + SHRINK_SECONDS
    # A reset leaves memories as they are, so what fails after earlier trials may not fail alone.
    for fresh in (False, True):
        unfinished = ""
        with _Trials(bench, mismatch, fresh=fresh, deadline=deadline) as trials:
            shrinker = Shrinker(history, trials.fails)
            try:
                shrinker.run()
            except TimeoutError:
                unfinished = ", when time ran out"
        with _Trials(bench, mismatch, fresh=True) as alone:
            if alone.fails(shrinker.events):
                command = save_case(folder, bench, shrinker.events, str(alone.mismatch))
                flashes = sum(len(event.batch()) for event in shrinker.events if isinstance(event, Flashes))
                return f"{command}  # {flashes} flash{'es' * (flashes != 1)}{unfinished}: {alone.mismatch}"
    raise Decima8Error("the same events do not fail again")


def keep_waveform(recorded: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with recorded.open("rb") as source, atomic_write(destination) as file:
        shutil.copyfileobj(source, file)
