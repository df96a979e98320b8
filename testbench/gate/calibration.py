"""Calibration: random runs on the gates and on the emulator, and a cost table that ties one to the other."""

import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import Route
from decima8.contract.resets import ResetPolicy
from decima8.costs.calibrated.events import EventCounter
from decima8.costs.calibrated.fit import Sample, fit
from decima8.costs.calibrated.table import CalibratedTable, CellLibrary, Core
from decima8.costs.netlist import read_netlist
from decima8.costs.power import gate_energy
from decima8.costs.power_report import GateEnergy
from decima8.costs.table import VERSION
from decima8.hdl.shape import CoreShape
from decima8.host.progress import progress
from decima8.testbench.gate.bench import GateBench
from decima8.testbench.gate.engine import Gate
from decima8.testbench.gate.mapping import map_onto
from decima8.testbench.stimulus import random_bake, random_grid, random_tape

_FLASHES = 48


class Scenario(NamedTuple):
    bake: Bake
    frames: NDArray[np.uint8]
    resets: ResetPolicy


def random_scenario(rng: Generator, shape: CoreShape) -> Scenario:
    bake, frames = random_bake(rng, *random_grid(rng, shape.width, shape.height)), random_tape(rng, _FLASHES)
    if rng.random() < 0.3:  # A small random bake seldom has enough writers to saturate the bus.
        more = rng.integers(1 << 8, size=bake.tile_count) | Route.BUS_W.value * (rng.random(bake.tile_count) < 0.8)
        bake = replace(bake, routing=bake.routing | more.astype(np.uint16))
    every, mask = rng.choice([0, 0, 3, 8]), rng.integers(1 << 16) * (rng.random() < 0.25)
    return Scenario(bake, frames, ResetPolicy(int(every), int(mask), bool(rng.random() < 0.2)))


class Meter:
    """Measures scenarios on one netlist. `idle` is a window in which the core is baked, and only its clock runs."""

    def __init__(self, bench: GateBench, clock_mhz: float) -> None:
        self._bench, self._period = bench, 1e-6 / clock_mhz
        self._netlist = read_netlist(bench.mapping.read("netlist.json"))
        with Gate(Bake.build(1, 1), bench) as gate:
            gate.start_capture()
            gate.core.state()  # The probe takes a few cycles, and touches no pin.
            self.idle = self._price(gate)

    def _price(self, gate: Gate) -> GateEnergy:
        counts = gate.finish()
        assert counts is not None
        return gate_energy(self._netlist, self._bench.mapping.library, counts, period=self._period)

    def sample(self, scenario: Scenario) -> Sample:
        counter = EventCounter(scenario.bake, self._bench.mapping.shape, macros=self._bench.mapping.macros)
        with Gate(scenario.bake, self._bench) as gate:
            gate.start_capture()
            for engine in (counter, gate):
                list(engine.stream([scenario.frames], scenario.resets))
            energy = self._price(gate)
        stages: dict[str, float] = defaultdict(float)
        for path, idle in sorted(self.idle.modules.items()):
            joules = energy.modules[path].total_j - idle.total_j * energy.cycles / self.idle.cycles
            stages[_stage(path)] += joules * 1e12
        return Sample(counter.events(), energy.cycles, stages)


def _stage(module: str) -> str:
    """A unit of the array, one kind of datapath, or all that is around the array.

    >>> [_stage(path) for path in ("core.array.drivers.row_sum", "core.array.sweep.delta_3", "core.array", "spi")]
    ['drivers', 'delta', 'array', 'interface']
    """
    found = re.match(r"core\.array\.(?:sweep\.)?([a-z]+)|core\.(array)$", module)
    return found[1] or found[2] if found else "interface"


def calibrate(
    shape: CoreShape,
    *,
    liberty: str | os.PathLike[str] | None = None,
    macros: bool | None = None,
    clock_mhz: float = 50,
    runs: int = 128,
    seed: int = 1,
) -> CalibratedTable:
    """Fit a table to three quarters of `runs` two-state runs, and measure its error on the others."""
    mapping, rng = map_onto(shape, liberty, macros=macros), np.random.default_rng(seed)
    meter = Meter(GateBench(mapping, two_state=True), clock_mhz)
    pool = ThreadPoolExecutor(min(8, os.process_cpu_count() or 1))
    try:
        measured = pool.map(meter.sample, [random_scenario(rng, shape) for _ in range(runs)])
        samples = list(progress(measured, total=runs, unit="runs", leave=False))
    finally:
        pool.shutdown(cancel_futures=True)
    fitted, library = runs - runs // 4, mapping.library
    rams: Any = "macros" if mapping.macros else "flip-flops"
    costs = fit(samples[:fitted])
    return CalibratedTable(
        version=VERSION,
        name=f"{library.name}-{shape.width}x{shape.height}-p{shape.engines}",
        source=f"Fitted to two-state gate-level runs of random bakes and tapes, seed {seed}",
        core=Core(width=shape.width, height=shape.height, engines=shape.engines, rams=rams),
        library=CellLibrary(name=library.name, sha256=library.sha256),
        clock_mhz=clock_mhz,
        fitted_runs=fitted,
        held_out=costs.errors(samples[fitted:]),
        idle_pj_per_cycle=meter.idle.total.total_j / meter.idle.cycles * 1e12,
        cycles=costs.cycles,
        stages=costs.stages,
        unpriced=list(meter.idle.unpriced),
    )
