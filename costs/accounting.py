"""The entry points: a report from counts, or from a bake and frames."""

import os

from numpy.typing import ArrayLike

from decima8.contract.bake import Bake
from decima8.contract.blob import decode_bake
from decima8.contract.fabric import as_levels, in_pieces
from decima8.contract.resets import ResetPolicy
from decima8.costs.calibrated import table as calibrated
from decima8.costs.calibrated.events import EventCounter
from decima8.costs.calibrated.table import CalibratedTable
from decima8.costs.pricing import price
from decima8.costs.probe import Measurement, Probe
from decima8.costs.report import EnergyReport, assemble
from decima8.costs.table import CostTable, bundled_table, read_fields, validated
from decima8.emulator.counts import Counts
from decima8.emulator.engine import Emulator

AnyTable = CostTable | CalibratedTable


def load_table(path: str | os.PathLike[str]) -> AnyTable:
    """Read a table of declared costs, or one that is calibrated to a core."""
    fields = read_fields(path)
    return validated(CalibratedTable, fields, path) if "core" in fields else validated(CostTable, fields, path)


def counter(bake: Bake, table: AnyTable | None = None) -> Emulator:
    """An emulator that counts what `table` has costs for."""
    if isinstance(table, CalibratedTable):
        return EventCounter(bake, table.core.shape, macros=table.core.rams == "macros")
    return Emulator(bake, count=True)


def count(bake: Bake, frames: ArrayLike, resets: ResetPolicy, table: AnyTable | None = None) -> Emulator:
    """Return a `counter` that has played these frames."""
    emulator = counter(bake, table)
    for _ in emulator.stream(in_pieces(frames), resets):
        pass
    return emulator


def report(played: Emulator, table: AnyTable, sample: int = 0, measured: Measurement | None = None) -> EnergyReport:
    """Price what the table's `counter` has played, in samples of `sample` frames."""
    counts = played.counts()
    if isinstance(table, CalibratedTable):
        assert isinstance(played, EventCounter)
        return assemble(counts, calibrated.price(played.events(), table), measured, sample)
    return assemble(counts, price(counts, table), measured, sample)


def account(counts: Counts, target: str | CostTable = "reference", measured: Measurement | None = None) -> EnergyReport:
    """Price an emulator's counts with a table of declared costs, or with the bundled one of that name."""
    return assemble(counts, price(counts, bundled_table(target) if isinstance(target, str) else target), measured)


def estimate_energy(
    bake: Bake | bytes,
    frames: ArrayLike,
    target: str | AnyTable = "reference",
    *,
    reset_every: int = 0,
    reset_mask: int = 0,
    reset_on_winner: bool = False,
    probe: Probe | None = None,
) -> EnergyReport:
    """Play frames on the emulator, as `Fabric.run` would, and price what it counted."""
    table = bundled_table(target) if isinstance(target, str) else target
    levels, resets = as_levels(frames), ResetPolicy(reset_every, reset_mask, reset_on_winner)
    bake = bake if isinstance(bake, Bake) else decode_bake(bake)
    played = count(bake, levels, resets, table)
    return report(played, table, reset_every, None if probe is None else probe.measure(bake, levels, resets))
