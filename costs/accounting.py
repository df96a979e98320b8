"""The entry points: a report from counts, or from a bake and frames."""

from numpy.typing import ArrayLike

from decima8.contract.bake import Bake
from decima8.contract.blob import decode_bake
from decima8.contract.fabric import as_levels
from decima8.contract.resets import ResetPolicy
from decima8.costs.pricing import price
from decima8.costs.probe import Measurement, Probe
from decima8.costs.report import EnergyReport, assemble
from decima8.costs.table import CostTable, bundled_table
from decima8.emulator.counts import Counts
from decima8.emulator.engine import Emulator

#: It bounds the memory of the results, which are thrown away.
_FRAMES_AT_ONCE = 1024


def account(counts: Counts, target: str | CostTable = "reference", measured: Measurement | None = None) -> EnergyReport:
    """Price an emulator's counts with a table, or with the bundled one of that name."""
    return assemble(counts, price(counts, _table(target)), measured)


def estimate_energy(
    bake: Bake | bytes,
    frames: ArrayLike,
    target: str | CostTable = "reference",
    *,
    reset_every: int = 0,
    reset_mask: int = 0,
    reset_on_winner: bool = False,
    probe: Probe | None = None,
) -> EnergyReport:
    """Play frames on the emulator, as `Fabric.run` would, and price what it counted."""
    table, levels, resets = _table(target), as_levels(frames), ResetPolicy(reset_every, reset_mask, reset_on_winner)
    bake = bake if isinstance(bake, Bake) else decode_bake(bake)
    emulator = Emulator(bake, count=True)
    for _ in emulator.stream(
        (levels[at : at + _FRAMES_AT_ONCE] for at in range(0, len(levels), _FRAMES_AT_ONCE)), resets
    ):
        pass
    return account(emulator.counts(), table, None if probe is None else probe.measure(bake, levels, resets))


def _table(target: str | CostTable) -> CostTable:
    return target if isinstance(target, CostTable) else bundled_table(target)
