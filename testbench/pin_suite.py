"""Runs the cocotb tests of `pin_tests` on a design."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from decima8.host.errors import ToolError
from decima8.testbench import pin_tests
from decima8.testbench.bench import WAVES, Bench, outcomes
from decima8.testbench.check import keep_waveform
from decima8.testbench.scoreboard import Mismatch
from decima8.testbench.verilator import COVERAGE, RESULTS


class Tally(NamedTuple):
    tests: int
    flashes: int
    #: Verilator's counts, if the bench keeps them.
    coverage: str


def run_pin_suite(bench: Bench, seed: int, waveform: Path | None) -> Tally:
    """Raise `Mismatch` unless every test runs and passes. The first that fails is run again, for its `waveform`."""
    with tempfile.TemporaryDirectory(prefix="decima8-") as scratch:
        folder = Path(scratch)
        results = _run(bench, folder, seed)
        for name in pin_tests.NAMES:
            if name not in results:
                raise ToolError(f"the pin test {name} did not run")
            if results[name] is not None:
                if waveform:
                    _run(bench.with_waves(), folder, seed, testcase=f"{name}$", plus_args=["+waves"])
                    keep_waveform(folder / WAVES, waveform)
                mismatch = Mismatch(f"pin test {name}: {results[name]}", 0)
                mismatch.waveform = waveform
                raise mismatch
        flashes = sum(map(int, (folder / pin_tests.TALLY).read_text().split()))
        return Tally(len(results), flashes, (folder / COVERAGE).read_text() if bench.coverage else "")


def _run(bench: Bench, folder: Path, seed: int, **settings: object) -> dict[str, str | None]:
    with bench.start(pin_tests.__name__, folder, seed=seed, **settings) as simulator:  # type: ignore[arg-type]
        with suppress(ToolError):
            simulator.wait()
        if not (folder / RESULTS).exists():
            raise simulator.failure()
    return outcomes(folder)
