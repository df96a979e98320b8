"""The regression: random sessions, fuzzed blobs and the pin suite, over many seeds and core shapes."""

import hashlib
import logging
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite
from pydantic import BaseModel

from decima8.hdl.protocol import TOP_MODULE
from decima8.hdl.shape import CoreShape
from decima8.host.cache import product_digest
from decima8.host.cluster import Cluster
from decima8.host.files import atomic_write, sole_use, write_text
from decima8.host.progress import progress
from decima8.testbench.bench import Bench, Verilog
from decima8.testbench.scoreboard import Mismatch
from decima8.testbench.signoff.jobs import Job, Tally

log = logging.getLogger("decima8")
#: Our cores, with their share of the flashes in percent, and the flashes of one bake. Slow ones come first.
CORES = {
    CoreShape(128, 32, 16): (10, 1000),
    CoreShape(32, 8, 1, compact=True): (5, 500),
    CoreShape(32, 8, 8): (20, 500),
    CoreShape(33, 4, 32): (5, 500),
    CoreShape(5, 3, 4): (25, 500),
    CoreShape(8, 8, 2): (35, 500),
}
#: This one also gets the fuzzed blobs, and the tests at the pins.
_SMALL = CoreShape(8, 8, 2)
_BAKES_IN_A_JOB, _BLOBS_IN_A_JOB = 20, 1000
#: So many times fewer flashes go through the pins.
_PINS_ARE_SLOWER = 2000
JUNIT = "junit.xml"
_UNFINISHED = "unfinished"
_HERE = "{folder}"


class Result(BaseModel):
    tally: Tally = Tally()
    seconds: float
    #: The report of a mismatch. It names files in the folder `_HERE`.
    failure: str | None = None


def _split(total: int, size: int) -> Iterator[int]:
    return (min(size, total - done) for done in range(0, total, size))


def plan(
    flashes: int, blobs: int, seed: int, design: CoreShape | Verilog | None = None, top: str | None = None
) -> list[Job]:
    """The jobs for one design, or with none for all of `CORES`. `top` is the module with a user's design's pins."""
    shares: dict[CoreShape | Verilog, tuple[int, int]] = {design: (100, 500)} if design else {**CORES}  # type: ignore[dict-item]
    jobs: list[Job] = []

    def add(bench: Bench, kind: str, count: int = 0, each: int = 0) -> None:
        jobs.append(Job(bench, kind, seed * 1_000_000 + len(jobs), count, each))  # type: ignore[arg-type]

    for core, (percent, each) in shares.items():
        wanted = -(-flashes * percent // 100)
        each = max(1, min(each, wanted))
        for number, bakes in enumerate(_split(-(-wanted // each), _BAKES_IN_A_JOB * 500 // max(500, each))):
            add(Bench(core, front_door=core == _SMALL and number % 4 == 3), "sessions", bakes, each)
    for count in _split(blobs, _BLOBS_IN_A_JOB):
        add(Bench(design or _SMALL), "fuzz", count)
    if top or not isinstance(design, Verilog):
        pins = Bench(design or _SMALL, top or TOP_MODULE)
        add(pins, "pins")
        for bakes in _split(flashes // _PINS_ARE_SLOWER // 25, 5):
            add(pins, "sessions", bakes, 25)
    return jobs


def _work(job: Job) -> tuple[Result, dict[str, bytes]]:
    """A worker may be on another machine, so the files of a mismatch go back with the result."""
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="decima8-") as scratch:
        folder = Path(scratch)
        try:
            return Result(tally=job.run(folder / "mismatch.fst", folder), seconds=time.monotonic() - started), {}
        except Mismatch as mismatch:
            result = Result(seconds=time.monotonic() - started, failure=mismatch.report("").replace(scratch, _HERE))
            return result, {file.name: file.read_bytes() for file in folder.iterdir()}


def _key(job: Job) -> str:
    """A result is kept only for the same job on the same code."""
    design = job.bench.design.text if isinstance(job.bench.design, Verilog) else b""
    return hashlib.sha256(f"{product_digest()} {job!r}".encode() + design).hexdigest()[:16]


def regress(jobs: Sequence[Job], out: Path, cluster: Cluster, most_failures: int = 3) -> dict[Job, Result]:
    """Run the jobs that an interrupted run in `out` has not done, and write `JUNIT` there."""
    kept = out / _UNFINISHED
    kept.mkdir(parents=True, exist_ok=True)
    with sole_use(out, "regression"):
        (out / JUNIT).unlink(missing_ok=True)
        files = {job: kept / f"{_key(job)}.json" for job in jobs}
        results = {job: Result.model_validate_json(file.read_bytes()) for job, file in files.items() if file.exists()}
        if results:
            log.info("Resuming: %d of %d jobs are done", len(results), len(jobs))
        finishing = cluster.results(_work, [job for job in jobs if job not in results])
        with closing(finishing), progress(jobs, initial=len(results), unit="jobs") as bar:
            for job, (result, evidence) in finishing:
                if result.failure:
                    result.failure = result.failure.replace(_HERE, str(_keep(job, evidence, out)))
                write_text(files[job], result.model_dump_json())
                results[job] = result
                bar.update()
                if sum(bool(each.failure) for each in results.values()) >= most_failures:
                    break
        _write_junit(jobs, results, out / JUNIT)
        shutil.rmtree(kept)
    return {job: results[job] for job in jobs if job in results}


def _keep(job: Job, evidence: dict[str, bytes], out: Path) -> Path:
    folder = out / "failures" / re.sub(r"\W+", "-", job.name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, contents in evidence.items():
        with atomic_write(folder / name) as file:
            file.write(contents)
    return folder


def _write_junit(jobs: Sequence[Job], results: dict[Job, Result], path: Path) -> None:
    suites: dict[str, TestSuite] = {}
    for job in jobs:
        design, result = str(job.bench.design), results.get(job)
        case = TestCase(job.name, design, result.seconds if result else 0)
        if result is None:
            case.result = [Skipped("the run stopped after its first failures")]
        elif result.failure:
            case.result = [failure := Failure(result.failure.splitlines()[0])]
            failure.text = result.failure
        else:
            case.system_out = ", ".join(f"{count} {name}" for name, count in result.tally._asdict().items())
        suites.setdefault(design, TestSuite(design)).add_testcase(case)
    report = JUnitXml("decima8 regress")
    for suite in suites.values():
        report.add_testsuite(suite)
    report.update_statistics()
    with atomic_write(path) as file:
        report.write(file, pretty=True)
