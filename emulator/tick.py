"""One tick (§5), from the kernel's parts."""

from typing import Any

import numpy as np

from decima8.contract.constants import (
    COLLIDE_SHIFT,
    DOMAINS,
    FLAG_CLIPPED,
    FLAG_COLLIDED,
    FLAG_READY,
    LANES,
    MAX_LEVEL,
    MAX_TILES,
    NO_TILE,
)
from decima8.emulator import tiles
from decima8.emulator.counting import count_tick
from decima8.emulator.memory import BLOCK_CELLS, WORD_CELLS
from decima8.emulator.planes import BLOCK, activate, clear, get, list_words, neighbours, onward, put, search, some
from decima8.emulator.simd import (
    Vector,
    bits,
    convert,
    full,
    inline,
    load_at,
    lowest,
    minimum,
    popcount,
    store_at,
    total,
    without_lowest,
)
from decima8.emulator.tiles import LEVELS

CHORD = Vector(LANES, 8)
_RANKS, _WINNER_WORDS, _WINNER_BYTES = Vector(DOMAINS, 32), Vector(DOMAINS, 16), Vector(DOMAINS, 8)
_ALL_LANES = (1 << LANES) - 1


@inline
def tick(f: Any, chord: Any, record: Any, fired: Any) -> bool:
    """Fill in `record` and the start of `fired`. Return whether a tile with a pattern fired."""
    live_bands = activate(f)
    tiles.update(f, chord, _prepare(f))
    fired_words, driving_words, copies = _survey(f)
    if f.counts.enabled:
        count_tick(f, chord)
    f.live_bands = live_bands

    clip = _bus(f, chord, driving_words, copies, record)
    won, collided, patterns = _arbitrate(f, fired_words, record, fired)
    record.flags32 = (
        FLAG_READY | (clip != 0) * FLAG_CLIPPED | (collided != 0) * FLAG_COLLIDED | collided << COLLIDE_SHIFT
    )
    if f.readout_mode:  # R5
        shown = np.int64(record.winner_tile[lowest(f.readout_domain)]) if won & f.readout_domain else 0
        for lane in range(LANES):
            record.readout[lane] = shown >> 4 * lane & 15
    if record.auto_reset_mask16:
        _auto_reset(f, won, np.int64(record.auto_reset_mask16))
    return patterns != 0


@inline
def _prepare(f: Any) -> int:
    """Clear the cells that are not active. List the words that can change, and return how many there are."""
    count = 0
    for at in range(f.live_count):
        block = np.int64(f.live_blocks[at])
        active = get(f.forward.reached, block)
        locked = get(f.locked, block) & active
        put(f.locked, block, locked)
        put(f.warm, block, get(f.warm, block) & active)
        put(f.listening, block, active & ~locked)
        count = list_words(f.busy_words, count, block, active & ~(locked & get(f.lasting, block)))
    return count


@inline
def _survey(f: Any) -> tuple[int, int, int]:
    """See what the update did. Return the lengths of `fired_words` and `driving_words`, and the locked writers."""
    graph, fired_words, driving_words, opened = f.forward, 0, 0, 0
    closed, copies = full(BLOCK, 0), full(BLOCK, 0)
    for at in range(f.live_count):
        block = np.int64(f.live_blocks[at])
        active, locked, listening = get(graph.reached, block), get(f.locked, block), get(f.listening, block)
        fired, writers = locked & listening, get(f.writers, block) & active
        put(f.warm, block, active)
        put(graph.frontier, block, fired)
        fired_words = list_words(f.fired_words, fired_words, block, fired)
        opened |= onward(f, graph, block) & -np.int64(some(fired))
        closed |= active & ~(listening | locked) & get(f.gates, block)
        driving = writers & ~locked
        if some(get(f.writers, block)):
            copies += popcount(writers & locked)
            driving &= neighbours(graph, f.locked, block)  # R2
            driving_words = list_words(f.driving_words, driving_words, block, driving)
            put(f.driving, block, driving)
    f.stale, f.opened_bands = some(closed), opened
    return fired_words, driving_words, total(copies)


@inline
def _bus(f: Any, chord: Any, driving_words: int, copies: int, record: Any) -> int:
    """§9. No drive is negative, so a lane can stop counting once it has clipped. Return the clipped lanes."""
    levels = convert(LEVELS, load_at(CHORD, chord, 0)) * min(copies, MAX_LEVEL + 1)
    for at in range(driving_words):
        word = f.driving_words[at]
        cells = np.int64(f.driving[word])
        while cells:
            levels = minimum(levels + tiles.row_levels(f, chord, word * WORD_CELLS + lowest(cells)), MAX_LEVEL + 1)
            cells = without_lowest(cells)
        if bits(levels > MAX_LEVEL) == _ALL_LANES:
            break
    store_at(record.readout, 0, convert(CHORD, minimum(levels, MAX_LEVEL)))
    record.bus_clip = bits(levels > MAX_LEVEL)
    return bits(levels > MAX_LEVEL)


@inline
def _best_cell(f: Any, domain: int) -> int:
    return np.uint64(~np.int64(f.best[domain]) & MAX_TILES)


@inline
def _arbitrate(f: Any, fired_words: int, record: Any, fired: Any) -> tuple[int, int, int]:
    """§10. Return the domains that were won, those that collided, and all fired patterns in one."""
    count = won = collided = patterns = mask = 0
    store_at(f.best, 0, full(_RANKS, 0))
    for at in range(fired_words):
        word = f.fired_words[at]
        cells = np.int64(f.forward.frontier[word])
        while cells:
            cell = np.uint64(word * WORD_CELLS + lowest(cells))
            cells = without_lowest(cells)
            fired[np.uint64(count)] = f.tile[cell]
            count += 1
            rank = f.rank[cell]
            domain = np.uint8(rank >> 24)
            f.best[domain] = max(f.best[domain], rank)
            collided |= won & 1 << np.int64(domain)
            won |= 1 << np.int64(domain)
            patterns |= np.int64(f.pattern[cell])

    store_at(record.winner_tile, 0, full(_WINNER_WORDS, NO_TILE))
    store_at(record.winner_pattern, 0, full(_WINNER_WORDS, 0))
    store_at(record.winner_priority, 0, full(_WINNER_BYTES, 0))
    domains = won
    while domains:
        domain = np.uint8(lowest(domains))
        domains = without_lowest(domains)
        cell = _best_cell(f, domain)
        record.winner_tile[domain], record.winner_pattern[domain] = f.tile[cell], f.pattern[cell]
        record.winner_priority[domain] = f.best[domain] >> 16
        mask |= np.int64(f.reset_mask[cell])
    record.fired_count, record.winner_domain_mask16, record.auto_reset_mask16 = count, won, mask
    return won, collided, patterns


@inline
def _auto_reset(f: Any, won: int, mask: int) -> None:
    """§11, R3."""
    graph, waiting = f.backward, 0
    while won:
        cell = np.int64(_best_cell(f, lowest(won)))
        won = without_lowest(won)
        if f.reset_mask[cell]:
            graph.reached[cell // WORD_CELLS] |= 1 << cell % WORD_CELLS
            graph.frontier[cell // WORD_CELLS] |= 1 << cell % WORD_CELLS
            waiting |= onward(f, graph, cell // BLOCK_CELLS)
    search(graph, f.everything, waiting, f.blocks_per_band)
    clear(f, mask)
    for block in range(f.blocks):
        put(graph.reached, block, full(BLOCK, 0))
        put(graph.frontier, block, full(BLOCK, 0))
        put(graph.next_frontier, block, full(BLOCK, 0))
