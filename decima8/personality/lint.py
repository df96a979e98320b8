"""What is likely a mistake in a valid bake, and where upstream's cores would play it differently."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.constants import C_GRIDS, DOMAINS, WINDOWED_GRID
from decima8.personality.reach import Reach, Tiles

_NAMED_TILES = 3


class Finding(NamedTuple):
    #: A likely mistake, or the upstream cores that differ.
    kind: Literal["warning", "C++ core", "C core", "both cores"]
    rule: str
    message: str
    #: By id. Empty if it is about the whole bake.
    tiles: list[int]

    def describe(self, bake: Bake) -> str:
        more = len(self.tiles) - _NAMED_TILES
        names = ", ".join(map(bake.tile_name, self.tiles[:_NAMED_TILES])) + f" and {more} more" * (more > 0)
        return f"{self.kind}: {self.rule}: {self.message}" + f"\n    {names}" * bool(names)


_Check = tuple[str, str, str, Tiles | bool]


def _mistakes(bake: Bake, reach: Reach) -> Iterator[_Check]:
    edges = np.isin(np.arange(bake.tile_count), reach.tails)
    yield "warning", "no-root", "no tile has BUS_R, so nothing ever happens", not reach.roots.any()
    yield "warning", "never-active", "these are beyond the field limit", bake.in_use & ~reach.exists
    has_a_job = reach.exists & ((bake.lo < bake.hi) | reach.writers | edges | bake.weights.any(axis=(1, 2)))
    message = "no path of tiles that can lock leads here from a BUS_R tile"
    yield "warning", "never-active", message, has_a_job & ~reach.active
    should_lock = reach.exists & ((bake.lo < bake.hi) | edges | (bake.pattern != 0) | (bake.reset_mask != 0))
    for reason in sorted(set(reach.unreachable) - {""}):
        yield "warning", "unreachable-corridor", reason, should_lock & (reach.unreachable == reason)
    yield "warning", "edge-off-grid", "an edge leaves the grid, and does nothing", reach.off_grid


def _differences(bake: Bake, reach: Reach) -> Iterator[_Check]:
    """The rows of the table in docs/contract.md. A valid bake has no magnitude above 7."""
    fires, silent = reach.fires, reach.fires & (bake.pattern == 0)
    resetters = fires & (bake.reset_mask != 0)
    cleared = int(np.bitwise_or.reduce(bake.reset_mask[resetters])) >> bake.domain.astype(int) & 1 == 1
    lineage = reach.with_ancestors(resetters)
    ancestors = np.isin(np.arange(bake.tile_count), reach.tails[lineage[reach.heads]])
    joins = np.bincount(reach.heads, minlength=bake.tile_count) > 1

    def in_its_domain(tiles: Tiles) -> np.ndarray:
        return np.bincount(bake.domain[tiles], minlength=DOMAINS)[bake.domain]

    yield "both cores", "pattern-0", "a tile with pattern 0 never wins or collides there", silent
    message = "the mask of a fired tile counts even when it loses"
    yield "C++ core", "auto-reset-mask", message, resetters & (in_its_domain(fires) > 1)
    message = "masks come from winners with a pattern, and a tile without one fires in this domain"
    yield "C core", "auto-reset-mask", message, resetters & (in_its_domain(silent) > 0)
    message = "auto-reset spares one chain of parents, and these have several"
    yield "C++ core", "spared-tiles", message, lineage & joins
    message = "auto-reset never ends on a cycle of parents"
    yield "C++ core", "spared-tiles", message, lineage & reach.on_cycles()
    yield "C core", "spared-tiles", "auto-reset spares no ancestors", ancestors & cleared & reach.active
    yield "C core", "spared-tiles", "auto-reset spares every winner", fires & ~silent & ~resetters & cleared
    yield "C core", "drive", "BUS_W tiles drive other levels, even while inactive", reach.writers
    yield "C core", "priority-7", "a tile with priority 7 locks only through decay", fires & (bake.priority == 7)
    yield "both cores", "bake-id-0", "with bake_id 0 nothing locks", bool(bake.bake_id == 0 and fires.any())
    message = "a second bake keeps the tiles' state; in the C++ core only if its bake_id is the same"
    yield "both cores", "baking-again", message, bool(bake.weights[reach.active].sum(axis=1).any())
    yield "C core", "double-strait", "the flag is ignored, so a flash is one tick", bake.double_strait
    yield "C core", "readout-mode-1", "the readout is all zeros", bake.readout_mode == 1
    yield "C++ core", "pattern-above-255", "the bake is refused", bake.pattern > 255
    grid = bake.width, bake.height
    yield "C++ core", "grid", f"it runs only 128x32, not {grid[0]}x{grid[1]}", grid != WINDOWED_GRID
    message = f"the tile count picks one of {', '.join(f'{w}x{h}' for w, h in C_GRIDS.values())}, with dense ids"
    yield "C core", "grid", message, grid not in C_GRIDS.values() or bake.window != grid


def lint(bake: Bake) -> list[Finding]:
    """A warning holds for every tape. A difference is listed if some tape may show it."""
    reach = Reach(bake)
    return [
        Finding(kind, rule, message, [] if where is True else np.flatnonzero(where).tolist())  # type: ignore[arg-type]
        for kind, rule, message, where in (*_mistakes(bake, reach), *_differences(bake, reach))
        if np.any(where)
    ]
