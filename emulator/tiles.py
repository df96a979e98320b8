"""Kernel parts for the tiles' arithmetic (§6.5, §6.6), in 16-bit lanes."""

from typing import Any

import numpy as np

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.emulator.memory import BIAS, DECAY, LO, SPAN, THR, WORD_CELLS
from decima8.emulator.simd import (
    Vector,
    bits,
    convert,
    full,
    inline,
    load_at,
    maximum,
    minimum,
    saturating_add,
    saturating_sub,
    store_at,
    view,
    where,
)

_SIGNED, _UNSIGNED, _FLAGS = Vector(WORD_CELLS, 16, signed=True), Vector(WORD_CELLS, 16), Vector(WORD_CELLS, 1)
_ROW_BYTES = 2 * WORD_CELLS
LEVELS, _WEIGHTS = Vector(LANES, 16, signed=True), Vector(LANES, 8, signed=True)


@inline
def _row(f: Any, word: int, row: int) -> Any:
    return load_at(_SIGNED, f.words, (word * LANES + row) * _ROW_BYTES)


@inline
def _flags(plane: Any, word: int) -> Any:
    return load_at(_FLAGS, plane, word * WORD_CELLS // 8)


@inline
def _factors(chord: Any, pair: int) -> tuple[Any, Any]:
    """What a packed pair of column sums, and its upper half, are multiplied by. The excess cancels modulo 2^16."""
    even, odd = np.int64(chord[2 * pair]), np.int64(chord[2 * pair + 1])
    return full(_SIGNED, even), full(_SIGNED, odd - 256 * even)


@inline
def _product(packed: Any, factors: Any) -> Any:
    return packed * factors[0] + (packed >> 8) * factors[1]


@inline
def update(f: Any, chord: Any, count: int) -> None:
    """Give the first `count` of `busy_words` their next accumulators and locks."""
    a, b, c, d = _factors(chord, 0), _factors(chord, 1), _factors(chord, 2), _factors(chord, 3)
    bias = full(_SIGNED, BIAS * (np.int64(chord[0]) + chord[2] + chord[4] + chord[6]))
    for at in range(count):
        index = f.busy_words[at]
        word = np.int64(index)
        thr = where(_flags(f.warm, word), _row(f, word, THR))
        halves = _product(_row(f, word, 0), a) + _product(_row(f, word, 1), b) - bias
        delta = halves + (_product(_row(f, word, 2), c) + _product(_row(f, word, 3), d))
        if f.adding:
            delta += load_at(_SIGNED, f.added, word * _ROW_BYTES)
        delta = where(_flags(f.listening, word), delta)

        # `thr + delta` may need 17 bits, but its magnitude fits in 16, and a saturating sum has its sign.
        sign = saturating_add(thr, delta) >> 15
        magnitude = view(_UNSIGNED, ((thr + delta) ^ sign) - sign)
        magnitude = saturating_sub(magnitude, view(_UNSIGNED, _row(f, word, DECAY)))
        magnitude = minimum(magnitude, view(_UNSIGNED, sign ^ 0x7FFF))  # 32767, or 32768 below zero
        thr_next = (view(_SIGNED, magnitude) ^ sign) - sign
        store_at(f.words, (word * LANES + THR) * _ROW_BYTES, thr_next)

        # Only a tile that rests inside its corridor, unlocked and with no input, fails to lock there.
        lo, span = _row(f, word, LO), view(_UNSIGNED, _row(f, word, SPAN))
        calm = bits((view(_UNSIGNED, delta) | saturating_sub(view(_UNSIGNED, thr - lo), span)) == 0)
        inside = bits(view(_UNSIGNED, thr_next - lo) <= span)
        f.locked[index] = inside & ~(calm & f.listening[index]) & f.fusable[index] & f.forward.reached[index]


@inline
def row_levels(f: Any, chord: Any, cell: int) -> Any:
    """What an unlocked tile drives."""
    rows = full(LEVELS, 0)
    for lane in range(LANES):
        rows += convert(LEVELS, load_at(_WEIGHTS, f.columns, (cell * LANES + lane) * LANES)) * chord[lane]
    return minimum((maximum(rows, 0) + 7) >> 3, MAX_LEVEL)
