"""Explores datapath counts, clocks and cell libraries, for one bake and one tape."""

import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from decima8.artifacts.tokens import durations
from decima8.contract.constants import LANES
from decima8.contract.fabric import Fabric, in_pieces
from decima8.contract.resets import ResetPolicy
from decima8.costs.circuit import Circuit, Surroundings
from decima8.costs.netlist import read_netlist
from decima8.costs.power import gate_energy
from decima8.costs.timing import least_period
from decima8.costs.vectorless import assumed_activity
from decima8.hdl.shape import CoreShape
from decima8.host.cache import cache_dir, product_digest
from decima8.host.cluster import Cluster
from decima8.host.files import write_text
from decima8.host.progress import progress
from decima8.testbench.gate.bench import GateBench
from decima8.testbench.gate.engine import Gate
from decima8.testbench.gate.mapping import Mapping, map_onto
from decima8.testbench.rtl import Rtl
from decima8.testbench.scoreboard import Lockstep

MAX_FRAMES = 1 << 20
Basis = Literal["simulated", "synthesised", "modelled"]


@dataclass(frozen=True)
class Workload:
    blob: bytes = field(repr=False)
    #: A byte for each lane of each frame.
    chords: bytes = field(repr=False)
    resets: ResetPolicy

    def cycles_a_flash(self, fabric: Fabric) -> float:
        frames = np.frombuffer(self.chords, np.uint8).reshape(-1, LANES)
        return sum(int(durations(trace).sum()) for trace in fabric.stream(in_pieces(frames), self.resets)) / len(frames)


@dataclass(frozen=True)
class _Job:
    """Either alone gives figures of its own: a workload its cycles, and a library a netlist. Both give a gate run."""

    shape: CoreShape
    workload: Workload | None = None
    liberty: bytes | None = field(default=None, repr=False)

    @property
    def file(self) -> Path:
        parts = (self.workload.blob, self.workload.chords) if self.workload else ()
        digests = [hashlib.sha256(part).digest() for part in (*parts, self.liberty or b"")]
        return cache_dir() / "sweeps" / hashlib.sha256(f"{product_digest()} {self} {digests}".encode()).hexdigest()


class _Figures(BaseModel):
    cycles: float = 0
    library: str = ""
    area: float = 0
    ram_bits: int = 0
    fmax_mhz: float | None = None
    joules_a_cycle: float = 0
    leakage_watts: float = 0


class Point(NamedTuple):
    """One core at one clock. docs/sweep.md defines each figure."""

    core: str
    engines: int
    library: str
    clock_mhz: float
    cycles_per_flash: float
    cycles_basis: Basis
    latency_us: float
    latency_basis: Basis
    cell_area: float
    ram_bits: int
    area_basis: Basis
    energy_nj: float
    energy_basis: Basis
    fmax_mhz: float | None
    fmax_basis: Basis
    too_fast: bool
    pareto: bool = False


def _work(job: _Job) -> _Figures:
    if job.liberty is None:
        assert job.workload
        with Rtl(core=job.shape) as core:
            (fabric := Lockstep(core)).bake(job.workload.blob)
            return _Figures(cycles=job.workload.cycles_a_flash(fabric))
    with tempfile.NamedTemporaryFile(prefix="decima8-", suffix=".lib") as file:
        Path(file.name).write_bytes(job.liberty)
        return _of_netlist(map_onto(job.shape, file.name), job.workload)


def _of_netlist(mapping: Mapping, workload: Workload | None) -> _Figures:
    netlist, library = read_netlist(mapping.read("netlist.json")), mapping.library
    circuit = Circuit(netlist, library, Surroundings())
    counts = assumed_activity(circuit)
    if workload:
        with Gate(workload.blob, GateBench(mapping, two_state=True)) as gate:
            gate.start_capture()
            workload.cycles_a_flash(gate)
            counts = gate.finish()  # type: ignore[assignment]
    energy, period = gate_energy(netlist, library, counts, period=1e-8), least_period(circuit)
    return _Figures(
        library=library.name,
        area=sum(batch.cell.area * len(batch.rows) for batch in circuit.batches),
        ram_bits=sum(ram.words * ram.width for ram in energy.rams),
        fmax_mhz=period and 1e-6 / period,
        joules_a_cycle=(energy.total.total_j - energy.total.leakage_j) / energy.cycles,
        leakage_watts=energy.total.leakage_j / energy.seconds,
    )


def _figures(jobs: Sequence[_Job], cluster: Cluster) -> dict[_Job, _Figures]:
    known = {}
    for job in jobs:
        with suppress(FileNotFoundError):
            known[job] = _Figures.model_validate_json(job.file.read_bytes())
    fresh = [job for job in jobs if job not in known]
    for job, found in progress(cluster.results(_work, fresh), total=len(fresh), unit="jobs", hidden=not fresh):
        job.file.parent.mkdir(parents=True, exist_ok=True)
        write_text(job.file, found.model_dump_json())
        known[job] = found
    return known


def sweep(
    workload: Workload,
    shapes: Sequence[CoreShape],
    libraries: Sequence[bytes],
    clocks_mhz: Sequence[float],
    cluster: Cluster,
    *,
    on_gates: bool = False,
) -> list[Point]:
    """`libraries` are the texts of Liberty files. With `on_gates`, the tape gives the netlists their activity."""
    netlists = [_Job(shape, workload if on_gates else None, text) for text in libraries for shape in shapes]
    figures = _figures([*netlists, *(_Job(shape, workload) for shape in shapes)], cluster)
    points = []
    for job in netlists:
        mapped, cycles = figures[job], figures[_Job(job.shape, workload)].cycles
        points += [
            Point(
                core=f"{job.shape.width}x{job.shape.height}",
                engines=job.shape.engines,
                library=mapped.library,
                clock_mhz=clock,
                cycles_per_flash=cycles,
                cycles_basis="simulated",
                latency_us=cycles / clock,
                latency_basis="simulated",
                cell_area=mapped.area,
                ram_bits=mapped.ram_bits,
                area_basis="synthesised",
                energy_nj=cycles * (mapped.joules_a_cycle + mapped.leakage_watts * 1e-6 / clock) * 1e9,
                energy_basis="simulated" if on_gates else "modelled",
                fmax_mhz=mapped.fmax_mhz,
                fmax_basis="modelled",
                too_fast=clock > (mapped.fmax_mhz or clock),
            )
            for clock in clocks_mhz
        ]
    return with_pareto(points)


def with_pareto(points: Sequence[Point]) -> list[Point]:
    """Mark the points that no other beats in one figure and equals in the rest. A clock that is too fast is out."""
    costs = np.array([(each.latency_us, each.cell_area, each.energy_nj) for each in points])
    rivals = costs[[not each.too_fast for each in points]]
    beaten = (((rivals <= cost).all(axis=1) & (rivals < cost).any(axis=1)).any() for cost in costs)
    return [each._replace(pareto=not (each.too_fast or lost)) for each, lost in zip(points, beaten, strict=True)]
