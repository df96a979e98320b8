"""What `run` keeps besides its lines: artifacts in a store, and a diagnostic trace. Neither changes a result."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from decima8.artifacts.tokens import durations
from decima8.contract.bake import Bake
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import Trace
from decima8.contract.tape import Tape

if TYPE_CHECKING:
    from decima8.artifacts.owners import Implementation, Simulator
    from decima8.artifacts.recording import Recording
    from decima8.artifacts.signals import SignalCounts


class Keeping(NamedTuple):
    store: Path | None
    cycle_limit: int | None
    trace: Path | None
    trace_level: str | None

    def check(self) -> None:
        if self.trace_level and not self.trace:
            raise click.UsageError("--trace-level needs --trace")


class Capture:
    """Making one refuses what cannot be kept, before an engine is built. Then `start`, `add` each trace, `finish`."""

    def __init__(self, keeping: Keeping, bake: Bake, tape: Tape, open_output: Callable[[Path], BinaryIO]) -> None:
        self._keeping, self._tape = keeping, tape
        self._recording: Recording | None = None
        self._tracer = self.store = None
        self.flashes = self._cycles = 0
        if keeping.trace:
            from decima8.artifacts.events import Level
            from decima8.artifacts.tracing import Tracer

            self._tracer = Tracer(bake, Level[(keeping.trace_level or "firing").upper()])
            self._trace_file = open_output(keeping.trace)
            self._trace_file.write(self._tracer.header())
        if keeping.store:
            from decima8.artifacts.recording import require_frames
            from decima8.artifacts.store import Store

            require_frames(len(tape))
            self.store = Store(keeping.store, create=True)

    def start(
        self, blob: bytes, policy: ResetPolicy, simulator: Simulator, implementation: Implementation | None = None
    ) -> None:
        """Publish the request, if there is a store."""
        if self.store:
            from decima8.artifacts.recording import Recording

            limit = self._keeping.cycle_limit
            self._recording = Recording(
                self.store, blob, self._tape, policy, simulator, cycle_limit=limit, implementation=implementation
            )

    def add(self, trace: Trace) -> None:
        self.flashes += len(trace)
        self._cycles += int(durations(trace).sum())
        if self._tracer:
            self._trace_file.writelines(self._tracer.lines(trace))
        if self._recording:
            self._recording.add(trace)

    def finish(self, signals: SignalCounts | None = None) -> dict[str, Any]:
        """Publish the execution. Return what the summary line gains."""
        summary: dict[str, Any] = {}
        if self._recording or self._keeping.cycle_limit:
            terminal = "Retired" if self.flashes == len(self._tape) else "StoppedByLimit"
            summary |= {"terminal": terminal, "cycles": self._cycles}
        if self._recording:
            summary["execution"] = self._recording.finish(signals).identity
        return summary
