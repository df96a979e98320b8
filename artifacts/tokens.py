"""A fabric's chords, results and time, as a `decima8.graph` sees them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.constants import MAX_LEVEL
from decima8.contract.nibbles import pack_nibbles, unpack_nibbles
from decima8.contract.results import Trace


def chord_words(levels: NDArray[Any]) -> NDArray[np.uint32]:
    """Chords as the graph's tokens. Levels are clamped, as the fabric clamps them.

    >>> hex(chord_words(np.array([[1, 2, 3, 4, 5, 6, 7, 99]]))[0])
    '0xf7654321'
    """
    return pack_nibbles(np.ascontiguousarray(np.minimum(levels, MAX_LEVEL), np.uint8)).view("<u4")[:, 0]


def result_words(trace: Trace) -> NDArray[np.uint64]:
    return trace.flags32.astype(np.uint64) << np.uint64(32) | chord_words(trace.readout)


def levels_of(words: NDArray[Any]) -> NDArray[np.uint8]:
    """The levels in chords, or the readout in results."""
    return unpack_nibbles(words.astype("<u4").view(np.uint8).reshape(-1, 4))


def durations(trace: Trace) -> NDArray[np.int64]:
    """The reference cycles that each flash took."""
    return np.ones(len(trace), np.int64) if trace.cycles is None else trace.cycles
