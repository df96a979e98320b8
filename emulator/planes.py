"""Kernel parts that work on sets of cells, a block at a time: neighbours, closures and resets."""

from typing import Any

import numpy as np

from decima8.contract.constants import DOMAINS
from decima8.emulator.memory import BLOCK_BYTES, BLOCK_CELLS, BLOCK_WORDS
from decima8.emulator.simd import Vector, bits, full, inline, load_at, lowest, popcount, store_at, view, without_lowest

BLOCK = Vector(BLOCK_CELLS // 64, 64)
_WORDS, _WORD_NUMBERS = Vector(BLOCK_WORDS, 32), Vector(BLOCK_WORDS, 16)
#: For each byte, the numbers of its set bits, followed by those of the others.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint16, order="C")


@inline
def get(plane: Any, block: int) -> Any:
    return load_at(BLOCK, plane, block * BLOCK_BYTES)


@inline
def put(plane: Any, block: int, cells: Any) -> None:
    store_at(plane, block * BLOCK_BYTES, cells)


@inline
def some(cells: Any) -> bool:
    return bits(cells != 0) != 0


@inline
def list_words(words: Any, count: int, block: int, cells: Any) -> int:
    """Append the words of a block that have any of `cells`, without a branch. Return the list's new length."""
    occupied = bits(view(_WORDS, cells) != 0)
    store_at(words, 2 * count, load_at(_WORD_NUMBERS, _SET_BITS, 2 * BLOCK_WORDS * occupied) + block * BLOCK_WORDS)
    return count + popcount(occupied)


@inline
def list_blocks(f: Any, bands: int) -> None:
    """Make `live_blocks` the blocks of these bands."""
    count = 0
    while bands:
        for block in range(lowest(bands) * f.blocks_per_band, (lowest(bands) + 1) * f.blocks_per_band):
            f.live_blocks[np.uint64(count)] = block
            count += 1
        bands = without_lowest(bands)
    f.live_count = count


@inline
def neighbours(graph: Any, plane: Any, block: int) -> Any:
    """The cells of a block that an edge leads to from `plane`."""
    found = full(BLOCK, 0)
    for direction in range(graph.directions):
        offset = graph.offsets[direction]
        byte, bit = block * BLOCK_BYTES + (offset >> 3), offset & 7
        tails = load_at(BLOCK, plane, byte) >> bit | load_at(BLOCK, plane, byte + 1) << (8 - bit)
        found |= tails & get(graph.entered, 8 * block + direction)
    return found


@inline
def search(graph: Any, through: Any, waiting: int, blocks_per_band: int) -> int:
    """Grow `reached` from `frontier`, whose edges end in the bands `waiting`, until it is closed.

    It goes on from the cells in `through` alone. Return the bands that it added to. Old cells may
    stay in the two frontiers, as long as their edges lead only to cells that are reached.
    """
    frontier, next_frontier, grown = graph.frontier, graph.next_frontier, 0
    while waiting:
        bands, waiting = waiting, 0
        while bands:
            band = lowest(bands)
            bands = without_lowest(bands)
            for block in range(band * blocks_per_band, (band + 1) * blocks_per_band):
                reached = get(graph.reached, block)
                added = neighbours(graph, frontier, block) & ~reached
                onward = added & get(through, block)
                put(graph.reached, block, reached | added)
                put(next_frontier, block, onward)
                grown |= np.int64(some(added)) << band
                waiting |= graph.onward[np.uint64(band)] & -np.int64(some(onward))
        frontier, next_frontier = next_frontier, frontier
    return grown


@inline
def activate(f: Any) -> int:
    """§6.1: bring the active cells up to date. Return their bands. `live_blocks` has those that were live too."""
    graph, bands, waiting = f.forward, f.live_bands, f.opened_bands
    if f.stale:
        bands, waiting = f.root_bands, 0
        list_blocks(f, f.live_bands)
        for at in range(f.live_count):
            block = np.int64(f.live_blocks[at])
            roots = get(f.roots, block)
            opened = roots & get(f.locked, block)
            put(graph.reached, block, roots)
            put(graph.frontier, block, opened)
            put(graph.next_frontier, block, full(BLOCK, 0))
            waiting |= onward(f, graph, block) & -np.int64(some(opened))
    bands |= search(graph, f.locked, waiting, f.blocks_per_band)
    if bands & ~f.live_bands:
        list_blocks(f, bands | f.live_bands)
    return bands


@inline
def onward(f: Any, graph: Any, block: int) -> int:
    """The bands that a search must look at after this block."""
    return graph.onward[f.band[block]]


@inline
def clear(f: Any, mask: int) -> None:
    """§6.3: clear the domains in `mask`, but for the cells in `backward.reached`."""
    closed = full(BLOCK, 0)
    for at in range(f.live_count):
        block, cleared = np.int64(f.live_blocks[at]), full(BLOCK, 0)
        for domain in range(DOMAINS):
            cleared |= get(f.domains, DOMAINS * block + domain) & -(mask >> domain & 1)
        cleared &= ~get(f.backward.reached, block)
        locked = get(f.locked, block)
        closed |= cleared & locked & get(f.gates, block)
        put(f.locked, block, locked & ~cleared)
        put(f.warm, block, get(f.warm, block) & ~cleared)
    f.stale |= some(closed)
