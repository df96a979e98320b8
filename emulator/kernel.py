"""The compiled entry points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from decima8.contract.constants import ALL_DOMAINS
from decima8.emulator.memory import BLOCK_WORDS, THR, WORD_CELLS
from decima8.emulator.planes import clear
from decima8.emulator.simd import inline, load_at, lowest, store_at, without_lowest
from decima8.emulator.tick import CHORD, tick
from decima8.host.cache import source_digest
from decima8.host.compiling import Announcer, compiled


@inline
def _copy_state(f: Any, thr_cur: Any, locked: Any) -> None:
    """Into arrays of zeros, by tile id."""
    for at in range(f.live_count):
        for word in range(f.live_blocks[at] * BLOCK_WORDS, (f.live_blocks[at] + 1) * BLOCK_WORDS):
            cells = np.int64(f.warm[word])
            while cells:
                lane = np.uint64(lowest(cells))
                cells = without_lowest(cells)
                tile = f.tile[word * WORD_CELLS + np.int64(lane)]
                thr_cur[tile], locked[tile] = f.words[word, THR, lane], f.locked[word] >> lane & 1


def _entry_points(version: str) -> tuple[Callable[..., Any], ...]:
    """Numba sees changes to this file alone, but it also keys its cache on what a function closes over."""

    @compiled
    def play(
        memory: Any,
        chords: Any,
        resets: Any,
        on_winner: bool,
        tag: int,
        records: Any,
        fired: Any,
        thr: Any,
        locked: Any,
    ) -> tuple[int, int]:
        """Play frames for as long as `fired` is sure to have room. Return how many, and how much of it is used.

        Unless `thr` and `locked` are empty, they get the state after each frame.
        """
        _ = version
        f, used = memory[0], 0
        for frame in range(len(chords)):
            if len(fired) - used < f.cells:
                return frame, used
            chord, record, pattern_fired = chords[frame], records[frame], False
            if resets[frame]:
                clear(f, np.int64(resets[frame]))
            for _strait in range(f.ticks_per_flash):  # R4: the second tick overwrites the first one's results.
                pattern_fired = tick(f, chord, record, fired[used:])
            record.tag, record.in_clip = tag + frame, 0
            store_at(record.ingress, 0, load_at(CHORD, chord, 0))
            used += record.fired_count
            if len(thr):
                _copy_state(f, thr[frame], locked[frame])
            if on_winner and pattern_fired:
                clear(f, np.int64(ALL_DOMAINS))
        return len(chords), used

    @compiled
    def reset(memory: Any, mask: int) -> None:
        _ = version
        clear(memory[0], mask)

    @compiled
    def copy_state(memory: Any, thr_cur: Any, locked: Any) -> None:
        _ = version
        _copy_state(memory[0], thr_cur, locked)

    return play, reset, copy_state


play, reset, copy_state = _entry_points(source_digest("decima8.emulator", "decima8.contract"))
Announcer(play, "Compiling the emulator (once; about ten seconds)")
