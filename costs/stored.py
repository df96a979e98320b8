"""The energy of a stored run."""

import os
from dataclasses import replace

from decima8.artifacts.runs import Run
from decima8.costs import accounting
from decima8.costs.liberty import read_library
from decima8.costs.library import Library
from decima8.costs.macros import HOROWITZ, RamTable
from decima8.costs.netlist import PowerError, read_netlist
from decima8.costs.power import Surroundings, gate_energy
from decima8.costs.power_report import GateEnergy
from decima8.costs.pricing import Energy, Pricing, Stage
from decima8.costs.report import EnergyReport, assemble
from decima8.host.cells import default_liberty


def library_of(run: Run, liberty: str | os.PathLike[str] | None = None) -> Library:
    """Read the library that a run's netlist was mapped onto. A store has only its digest."""
    implementation, _ = run.gate_level()
    library = read_library(liberty or default_liberty())
    if library.sha256 != implementation.liberty_sha256:
        wanted = f"{implementation.library} (SHA-256 {implementation.liberty_sha256[:12]})"
        raise PowerError(f"the run used {wanted}, not {library.name} ({library.sha256[:12]}): name it with --liberty")
    return library


def price_gates(
    run: Run,
    library: Library,
    clock_mhz: float,
    surroundings: Surroundings | None = None,
    ram_table: RamTable = HOROWITZ,
) -> GateEnergy:
    netlist, (_, counts) = read_netlist(run.netlist_json()), run.gate_level()
    settings = {"flashes": run.flashes, "surroundings": surroundings, "ram_table": ram_table}
    return gate_energy(netlist, library, counts, period=1e-6 / clock_mhz, **settings)  # type: ignore[arg-type]


def gate_report(run: Run, gates: GateEnergy) -> EnergyReport:
    """The operation counts come from playing the run again on the emulator."""
    counts = accounting.count(run.bake, run.chords[: run.flashes], run.policy).counts()
    simulator, core = run.request.simulator, run.gate_level()[0].core
    pricing = Pricing(
        target=gates.library,
        basis="gate-level activity",
        source=f"execution {run.identity}",
        energy=Energy(total_pj=gates.total.total_j * 1e12),
        stages={path or "top": Stage(pj=energy.total_j * 1e12) for path, energy in gates.modules.items()},
        step_ns=gates.seconds * 1e9 / counts.timesteps,
        unpriced=tuple(gates.unpriced),
        notes=(
            f"core {core.width}x{core.height}, P={core.engines}, on {simulator.program} with {simulator.states} states",
            f"the clock of {1e-6 / gates.period_s:g} MHz is assumed: the netlist's timing was not checked",
            *gates.notes,
        ),
    )
    return replace(assemble(counts, pricing, sample=run.policy.every), gates=gates.to_json())
