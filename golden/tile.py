"""One tile's arithmetic (§6.4 to §6.8). Every function also takes arrays with an entry for each tile."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def rows(weights: Ints, chord: Ints) -> Ints:
    """§6.5: row r is the sum over lanes i of `chord[i] * weights[r][i]`."""
    return np.asarray(weights @ chord.astype(np.int32))


def row_levels(row: Ints) -> Ints:
    """§6.5: what an unlocked tile drives.

    >>> row_levels(np.array([-5, 0, 1, 8, 9, 840])).tolist()
    [0, 0, 1, 1, 2, 15]
    """
    return np.asarray(np.minimum((np.maximum(row, 0) + 7) // 8, 15))


def decay_toward_zero(raw: Ints, decay: Ints) -> Ints:
    """§6.6: decay never crosses zero.

    >>> decay_toward_zero(np.array([9, 2, -2, -9]), np.array(3)).tolist()
    [6, 0, 0, -6]
    """
    return np.where(raw > 0, np.maximum(raw - decay, 0), np.minimum(raw + decay, 0))


def step(thr_cur: Ints, locked: Bools, row_sum: Ints, lo: Ints, hi: Ints, decay: Ints) -> tuple[Ints, Bools]:
    """§6.6 and R1: an ACTIVE tile's next `thr_cur` and `locked`."""
    delta = np.where(locked, 0, row_sum)
    raw = thr_cur.astype(np.int32) + delta
    thr_next = np.maximum(np.minimum(decay_toward_zero(raw, decay), 32767), -32768)

    inside = (lo < hi) & (lo <= thr_next) & (thr_next <= hi)
    entered_by_decay = (decay > 0) & ((raw < lo) | (raw > hi))
    return thr_next, inside & (locked | (delta != 0) | entered_by_decay)
