"""The kernel part that counts operations. It works only on the cells that have changed."""

from typing import Any

import numpy as np

from decima8.contract.constants import LANES
from decima8.emulator.memory import BLOCK_WORDS, WORD_CELLS
from decima8.emulator.simd import Vector, inline, load_at, lowest, store_at, without_lowest

_CLOCKS = Vector(LANES, 64)


@inline
def _add(counters: Any, word: int, cells: int, amount: int) -> None:
    while cells:
        counters[word * WORD_CELLS + lowest(cells)] += amount
        cells = without_lowest(cells)


@inline
def count_tick(f: Any, chord: Any) -> None:
    counts = f.counts
    clocks = load_at(_CLOCKS, counts.lane_ticks, 0)
    for at in range(f.live_count):
        for word in range(f.live_blocks[at] * BLOCK_WORDS, (f.live_blocks[at] + 1) * BLOCK_WORDS):
            active, was_active = np.int64(f.forward.reached[word]), np.int64(counts.was_active[word])
            listening, locked = np.int64(f.listening[word]), np.int64(f.locked[word])
            _add(counts.active_ticks, word, active & ~was_active, -counts.ticks)
            _add(counts.active_ticks, word, was_active & ~active, counts.ticks)
            _add(counts.collapses, word, was_active & ~active, 1)
            _add(counts.fires, word, listening & locked, 1)
            _add(counts.bus_drives, word, f.driving[word] | f.writers[word] & locked, 1)
            changed = listening ^ counts.was_listening[word]
            while changed:
                byte = (word * WORD_CELLS + lowest(changed)) * 8 * LANES
                starts = listening >> lowest(changed) & 1
                store_at(
                    counts.listening_ticks,
                    byte,
                    load_at(_CLOCKS, counts.listening_ticks, byte) + ((clocks ^ -starts) + starts),
                )
                changed = without_lowest(changed)
            counts.was_active[word], counts.was_listening[word] = active, listening
    counts.ticks += 1
    for lane in range(LANES):
        counts.lane_ticks[lane] += chord[lane] != 0
