"""The energy of a gate-level run: in total, by module, and for each net and cell. Every figure is an estimate."""

import csv
import io
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from decima8.costs.library import Floats
from decima8.costs.macros import RamEnergy, RamTable
from decima8.host.files import write_text


@dataclass(frozen=True)
class Energy:
    """Joules over the window."""

    switching_j: float = 0.0
    internal_j: float = 0.0
    leakage_j: float = 0.0
    macros_j: float = 0.0

    @property
    def total_j(self) -> float:
        return self.switching_j + self.internal_j + self.leakage_j + self.macros_j

    def to_json(self, per: float = 1) -> dict[str, float]:
        return {name: joules / per for name, joules in (asdict(self) | {"total_j": self.total_j}).items()}


@dataclass(frozen=True, eq=False)
class Ledger:
    """A row for each net or each cell, as columns. `columns["total_j"]` ranks them."""

    labels: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, Floats]

    def top(self, count: int) -> list[dict[str, str | float]]:
        """The dearest rows, dearest first."""
        return [
            {name: texts[row] for name, texts in self.labels.items()}
            | {name: float(numbers[row]) for name, numbers in self.columns.items()}
            for row in np.argsort(-self.columns["total_j"], kind="stable")[: max(count, 0)]
        ]

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*self.labels, *self.columns])
        writer.writerows(zip(*self.labels.values(), *(each.tolist() for each in self.columns.values()), strict=True))
        write_text(path, text.getvalue())


@dataclass(frozen=True, eq=False)
class GateEnergy:
    library: str
    library_sha256: str
    voltage: float
    period_s: float
    cycles: float
    flashes: int | None
    total: Energy
    #: The part of `total` that is due to the clock's nets, and to the pins on them.
    clock: Energy
    #: The parts of `total`, by dotted path, dearest first. A module's line leaves out the modules inside it.
    modules: Mapping[str, Energy]
    rams: tuple[RamEnergy, ...]
    ram_table: RamTable | None
    nets_in_use: int
    nets_annotated: int
    #: What is in no figure, by topic.
    unpriced: Mapping[str, str]
    #: What is in the figures on weaker grounds.
    notes: tuple[str, ...]
    #: Switching and internal energy by the net whose transitions cost it.
    nets: Ledger = field(repr=False)
    #: Switching, internal and leakage energy by library cell.
    cells: Ledger = field(repr=False)

    @property
    def seconds(self) -> float:
        return self.cycles * self.period_s

    @property
    def watts(self) -> float:
        return self.total.total_j / self.seconds

    def to_json(self, top: int = 10) -> dict[str, Any]:
        """The report, with its `top` dearest nets. Energies stand under the name of their denominator."""

        def per(count: float) -> dict[str, Any]:
            modules = {path: energy.to_json(count) for path, energy in self.modules.items()}
            return {"total": self.total.to_json(count), "clock": self.clock.to_json(count), "modules": modules}

        return {
            "estimate": True,
            "library": {"name": self.library, "sha256": self.library_sha256, "voltage_v": self.voltage},
            "window": {
                "cycles": self.cycles,
                "period_s": self.period_s,
                "seconds": self.seconds,
                "flashes": self.flashes,
            },
            "annotation": {"nets_in_use": self.nets_in_use, "nets_annotated": self.nets_annotated},
            "mean_power_w": self.watts,
            "per_window": per(1) | {"rams": [_ram(ram) for ram in self.rams], "top_nets": self.nets.top(top)},
            "per_cycle": per(self.cycles),
            "per_flash": per(self.flashes) if self.flashes else None,
            "ram_table": self.ram_table and self.ram_table.model_dump(mode="json"),
            "unpriced": dict(self.unpriced),
            "notes": list(self.notes),
        }


def _ram(ram: RamEnergy) -> dict[str, Any]:
    return asdict(ram) | {"read_rules": list(ram.read_rules), "total_j": ram.total_j}
