"""A coverage run: what the regression's jobs reach, of the test plan and of the Verilog."""

import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from decima8.contract.constants import WINDOWED_GRID
from decima8.hdl.protocol import TOP_MODULE
from decima8.hdl.shape import CoreShape
from decima8.host.cluster import Cluster
from decima8.host.progress import progress
from decima8.testbench.bench import Bench, Verilog
from decima8.testbench.check import lockstep
from decima8.testbench.events import Event
from decima8.testbench.pin_suite import run_pin_suite
from decima8.testbench.rtl import Simulation
from decima8.testbench.signoff import code_coverage, coverpoints
from decima8.testbench.signoff.code_coverage import Hole, Point
from decima8.testbench.signoff.jobs import Job
from decima8.testbench.verilator import COVERAGE


class Subject(NamedTuple):
    bench: Bench
    #: Jobs, their bakes, and each bake's flashes.
    sessions: tuple[int, int, int]
    fuzzed_blobs: int = 0
    top: str | None = None
    #: A regular expression for the modules that count.
    modules: str = ""

    def jobs(self, seed: int, percent: int) -> list[Job]:
        count, bakes, flashes = self.sessions
        bakes, blobs = (-(-each * percent // 100) for each in (bakes, self.fuzzed_blobs))
        jobs = [Job(self.bench, "sessions", 1000 * seed + number, bakes, flashes) for number in range(count)]
        jobs += [Job(self.bench, "fuzz", seed, blobs)] * bool(blobs)
        if isinstance(core := self.bench.design, CoreShape) and (core.width, core.height) == WINDOWED_GRID:
            jobs.append(Job(self.bench, "windows", seed, flashes=flashes))  # Chance would often miss one.
        return jobs + [Job(replace(self.bench, top=self.top), "pins", seed)] * bool(self.top)


def whole(design: CoreShape | Verilog, top: str | None) -> Subject:
    return Subject(Bench(design, coverage=("line", "toggle"), front_door=True), (4, 100, 40), 1500, top)


#: The first is measured whole. The others add the logic that it does not have: field limits, and the compact array.
OURS = (
    whole(CoreShape(8, 8, 2), TOP_MODULE),
    Subject(Bench(CoreShape(128, 32, 16), coverage=("line",)), (2, 25, 30), modules="loader_globals$"),
    Subject(Bench(CoreShape(8, 4, 1, True), coverage=("line", "toggle")), (1, 100, 40), modules="array(_walker)?$"),
)


@dataclass(frozen=True)
class Measured:
    """One design's code coverage."""

    name: str
    counts: Counter[Point]
    holes: list[Hole]

    def tally(self, kind: str, module: str | None = None) -> tuple[int, int]:
        """How many points were reached, of how many."""
        counts = [n for point, n in self.counts.items() if point.kind == kind and module in (None, point.module)]
        return sum(map(bool, counts)), len(counts)


@dataclass(frozen=True)
class Coverage:
    flashes: int
    hits: Counter[str]
    designs: list[Measured]

    @property
    def missed(self) -> list[str]:
        return [point for point in coverpoints.POINTS if not self.hits[point]]

    @property
    def unwaived(self) -> list[Hole]:
        return [hole for design in self.designs for hole in design.holes if not hole.waiver]


def _work(job: Job) -> tuple[int, Counter[str], str]:
    if job.kind == "pins":
        tally = run_pin_suite(job.bench, job.seed, None)
        return tally.flashes, Counter(), tally.coverage
    history: list[Event] = []
    with ExitStack() as resources:
        simulation = Simulation(job.bench, resources)
        job.play(fabric := lockstep(job.bench, simulation, history=history))
        simulation.finish()
        return fabric.flashes, coverpoints.hits(history), (simulation.folder / COVERAGE).read_text()


def measure(subjects: tuple[Subject, ...], seed: int, percent: int, cluster: Cluster) -> Coverage:
    """Only what was checked counts: a mismatch raises `Mismatch`. Waivers apply to our own cores."""
    jobs = {job: subject for subject in subjects for job in subject.jobs(seed, percent)}
    results = dict(progress(cluster.results(_work, list(jobs)), total=len(jobs), unit="jobs"))
    designs = []
    for subject in subjects:
        counts = code_coverage.counts(result[2] for job, result in results.items() if jobs[job] == subject)
        counts = Counter({point: n for point, n in counts.items() if re.search(subject.modules, point.module)})
        waivers = code_coverage.our_waivers() if isinstance(subject.bench.design, CoreShape) else []
        holes = code_coverage.holes(counts, subject.bench.verilog().decode(errors="replace"), waivers)
        designs.append(Measured(str(subject.bench.design), counts, holes))
    flashes, hits, _ = zip(*results.values(), strict=True)
    return Coverage(sum(flashes), sum(hits, Counter()), designs)
