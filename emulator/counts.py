"""Operation counts. They are the architecture's operations, whatever shortcuts the emulator takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import LANES
from decima8.emulator.memory import cell_tiles, get_plane


@dataclass(frozen=True, eq=False)
class Counts:
    """`counts.sop` is a total, and `counts.per_tile["sop"]` the same by tile id. docs/emulator.md defines each.

    Subtracting earlier counts gives those of the run between.
    """

    flashes: int
    timesteps: int
    per_tile: dict[str, NDArray[np.int64]]

    @classmethod
    def read(cls, counters: np.void, bake: Bake) -> Self:
        tiles, ticks = cell_tiles(bake), int(counters["ticks"])
        cells = len(tiles)
        active, listening = (get_plane(counters[name], cells) for name in ("was_active", "was_listening"))
        heard = counters["listening_ticks"][:cells] + listening[:, None] * counters["lane_ticks"]
        by_cell = {
            "sop": LANES * heard.sum(axis=1),
            "mac": LANES * LANES * ticks,
            "ac": counters["active_ticks"][:cells] + active * ticks,
            "effective_macs": (heard * np.count_nonzero(bake.weights[tiles], axis=1)).sum(axis=1),
            **{name: counters[name][:cells] for name in ("fires", "collapses", "bus_drives")},
        }
        per_tile = {name: np.zeros(bake.tile_count, np.int64) for name in by_cell}
        for name, values in by_cell.items():
            per_tile[name][tiles] = values
        return cls(ticks // (1 + bool(bake.double_strait)), ticks, per_tile)

    def __getattr__(self, name: str) -> int:
        if name not in vars(self).get("per_tile", ()):
            raise AttributeError(f"there is no count of {name!r}")
        return int(self.per_tile[name].sum())

    def __sub__(self, earlier: Counts) -> Counts:
        per_tile = {name: values - earlier.per_tile[name] for name, values in self.per_tile.items()}
        return Counts(self.flashes - earlier.flashes, self.timesteps - earlier.timesteps, per_tile)

    @property
    def sop_over_mac(self) -> float:
        """The share of the dense work that was needed; 0 before the first flash."""
        return self.sop / max(1, self.mac)

    def totals(self) -> dict[str, Any]:
        """All but the per-tile counts, for JSON."""
        return {name: getattr(self, name) for name in ("flashes", "timesteps", *self.per_tile, "sop_over_mac")}
