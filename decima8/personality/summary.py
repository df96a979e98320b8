"""A bake in a few lines."""

import numpy as np

from decima8.contract.bake import Bake
from decima8.personality.reach import Reach


def _runs(values: np.ndarray) -> str:
    """
    >>> _runs(np.array([3, 1, 2, 2, 7])), _runs(np.array([]))
    ('1..3, 7', 'none')
    """
    unique = np.unique(values).astype(int)
    runs = [run for run in np.split(unique, np.flatnonzero(np.diff(unique) > 1) + 1) if len(run)]
    if len(runs) > 8:
        return f"{len(unique)} from {unique[0]} to {unique[-1]}"
    return ", ".join(f"{run[0]}" + f"..{run[-1]}" * (len(run) > 1) for run in runs) or "none"


def summarise(bake: Bake) -> dict[str, str]:
    reach, (width, height) = Reach(bake), bake.window
    window = f", limited to {width}x{height}" * (width * height < bake.tile_count)
    fires = reach.fires
    return {
        "grid": f"{bake.width}x{bake.height}{window}",
        "ids": f"bake {bake.bake_id}, profile {bake.profile_id}",
        "tiles": f"{bake.in_use.sum()} in use, {reach.active.sum()} can be active, {fires.sum()} can fire",
        "routing": f"{reach.roots.sum()} roots, {len(reach.tails)} edges, {reach.writers.sum()} bus writers",
        "domains": _runs(bake.domain[fires]),
        "patterns": _runs(bake.pattern[fires & (bake.pattern != 0)]),
        "auto-reset": f"{np.count_nonzero(bake.reset_mask[fires])} tiles",
        "flash": f"{'two ticks' if bake.double_strait else 'one tick'}, "
        f"reading out {'a winner id' if bake.readout_mode else 'the bus'}",
    }
