"""What a bake's tiles can ever do, on any tape. Where that is in doubt, they can."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from decima8.contract.bake import Bake
from decima8.contract.constants import DIRECTIONS, MAX_LEVEL, Route

Tiles = NDArray[np.bool_]
_TOP, _BOTTOM = 32767, -32768


def why_unreachable(lo: int, hi: int, decay: int, sums: list[int]) -> str | None:
    """Why a tile with these column sums can never lock, if it cannot.

    >>> why_unreachable(9, 10, 0, [4, -4]), why_unreachable(8, 10, 0, [4, -4])
    ('the accumulator moves in steps that miss it', None)
    """
    rise, fall = (MAX_LEVEL * sum(max(0, sign * each) for each in sums) for sign in (1, -1))
    if lo == hi:
        return "it is empty, since lo equals hi"
    if not (rise or fall):
        return "every column of the weights sums to zero"
    if (lo > 0 and not rise) or (hi < 0 and not fall):
        return "the weights only lead away from it"
    if (lo > 0 and rise <= decay) or (hi < 0 and fall <= decay):
        return "the decay undoes the strongest chord"
    rails = [_TOP] * (rise > decay) + [_BOTTOM] * (fall > decay)
    if decay or (rise and fall):
        step = math.gcd(decay, *sums)
        hit = any((hi - start) // step * step + start >= lo for start in (0, *rails))
    else:  # It only ever moves away from zero.
        near, far = (max(lo, 1), hi) if rise else (max(-hi, 1), -lo)
        steps = frozenset(map(abs, sums)) - {0}
        hit = lo <= rails[0] <= hi or (near <= far and bool(_totals(steps, far) >> near))
    return None if hit else "the accumulator moves in steps that miss it"


@functools.lru_cache(256)
def _totals(steps: frozenset[int], most: int) -> int:
    """A bit for each number up to `most` that is a sum of steps."""
    totals, every = 1, (2 << most) - 1
    for step in steps:
        while step <= most:
            totals, step = (totals | totals << step) & every, 2 * step
    return totals


class Reach:
    """Each array has an entry for each tile."""

    def __init__(self, bake: Bake) -> None:
        self.bake = bake
        (width, height), (y, x) = bake.window, np.divmod(np.arange(bake.tile_count), bake.width)
        self.exists: Tiles = (x < width) & (y < height)
        self.off_grid = np.zeros(bake.tile_count, bool)
        tails, heads = [], []
        for flag, (dx, dy) in DIRECTIONS.items():
            leaving = self.exists & (bake.routing & flag.value != 0)
            lands = (x + dx >= 0) & (x + dx < width) & (y + dy >= 0) & (y + dy < height)
            self.off_grid |= leaving & ~lands
            tails.append(np.flatnonzero(leaving & lands))
            heads.append(tails[-1] + dy * bake.width + dx)
        #: The two ends of each edge.
        self.tails, self.heads = np.concatenate(tails), np.concatenate(heads)
        self.roots: Tiles = self.exists & (bake.routing & Route.BUS_R.value != 0)
        self.writers: Tiles = self.exists & (bake.routing & Route.BUS_W.value != 0)
        fields = (each.tolist() for each in (bake.lo, bake.hi, bake.decay, bake.weights.sum(axis=1)))
        self.unreachable = np.array([reason or "" for reason in map(why_unreachable, *fields, strict=True)], object)
        opens = self.unreachable[self.tails] == ""
        self.active = self._spread(self.roots, self.tails[opens], self.heads[opens])
        self.fires: Tiles = self.active & (self.unreachable == "")

    def with_ancestors(self, tiles: Tiles) -> Tiles:
        return self._spread(tiles, self.heads, self.tails)

    def on_cycles(self) -> Tiles:
        _, parts = csgraph.connected_components(self._graph(self.tails, self.heads), connection="strong")
        return np.bincount(parts)[parts] > 1

    def _graph(self, tails: NDArray[np.int64], heads: NDArray[np.int64]) -> csr_array:
        return csr_array((np.ones(len(tails)), (tails, heads)), (self.bake.tile_count,) * 2)

    def _spread(self, start: Tiles, tails: NDArray[np.int64], heads: NDArray[np.int64]) -> Tiles:
        if not start.any():
            return start
        return np.isfinite(csgraph.dijkstra(self._graph(tails, heads), indices=np.flatnonzero(start), min_only=True))
