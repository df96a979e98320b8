"""The activation graph (§8), and the two closures over it."""

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.constants import DIRECTIONS, Route
from decima8.golden.tile import Bools


class Graph:
    """The edges of a bake. A set of tiles is an array of booleans, by tile id."""

    def __init__(self, bake: Bake) -> None:
        width, height = bake.window
        self.children: list[list[int]] = [[] for _ in range(bake.tile_count)]
        self.parents: list[list[int]] = [[] for _ in range(bake.tile_count)]
        self.roots = np.zeros(bake.tile_count, bool)
        for y, x in np.ndindex(height, width):  # R8: no other tile exists.
            tile = y * bake.width + x
            routing = Route(int(bake.routing[tile]))
            self.roots[tile] = Route.BUS_R in routing
            for flag, (dx, dy) in DIRECTIONS.items():
                if flag in routing and 0 <= x + dx < width and 0 <= y + dy < height:
                    neighbour = (y + dy) * bake.width + x + dx
                    self.children[tile].append(neighbour)
                    self.parents[neighbour].append(tile)
        edges = [(tile, child) for tile, children in enumerate(self.children) for child in children]
        self._from, self._to = np.array(edges, int).reshape(-1, 2).T.copy()

    def children_of(self, tiles: Bools) -> Bools:
        found = np.zeros_like(tiles)
        found[self._to[tiles[self._from]]] = True
        return found

    def active(self, locked: Bools) -> Bools:
        """§6.1: the least set that holds the roots, and the children of each locked member."""
        return _closure(self.roots, self.children, through=locked)

    def with_ancestors(self, tiles: Bools) -> Bools:
        """R3: `tiles`, and every tile with a path of edges to one of them, locked or not."""
        return _closure(tiles, self.parents, through=np.ones_like(tiles))


def _closure(start: Bools, neighbours: list[list[int]], through: Bools) -> Bools:
    # One at a time, bytes are quicker to reach than an array's items.
    reached, passes = bytearray(start), bytes(through)
    waiting = np.flatnonzero(start & through).tolist()
    while waiting:
        for tile in neighbours[waiting.pop()]:
            if not reached[tile]:
                reached[tile] = True
                if passes[tile]:
                    waiting.append(tile)
    return np.frombuffer(reached, bool)
