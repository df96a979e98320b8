"""The compiled scan of a VCD's value changes.

Each bit has a 4x4 tally: changes from one state to another, with the ticks spent in each state on the diagonal.
A change is counted, and taken back if the bit is written again at the same time stamp. Changes wait in a short queue
while their tallies are fetched, since those of a large netlist do not fit in the processor's cache.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, uint64
from numba.core import cgutils, types

from decima8.host.compiling import Announcer, compiled

_QUEUE = 128
#: Where the scan stands. `window` is the window's bit, or -1; `now` is -1 before the first stamp.
CURSOR = np.dtype(
    [*((name, np.int64) for name in ("now", "window", "phase", "section", "fault")), ("queue", np.int64, _QUEUE)]
)
#: A row of the table of id codes. `first` is the leftmost bit's number, or -1 if the code is not counted.
CODE = np.dtype([("key", np.int64), ("first", np.int32), ("width", np.int32)])
BEFORE, OPEN, CLOSED = range(3)
NO_SECTION, DUMP, COMMENT = range(3)
X = 2

_STATE = np.full(256, 4, np.uint8)
_STATE[list(b"01xXzZ")] = 0, 1, 2, 2, 3, 3
_SPACE, _HASH, _DOLLAR, _ZERO, _LOWER, _B, _R, _S = b" #$0 brs"
_END, _DUMP = (np.frombuffer(word, np.uint8) for word in (b"$end", b"$dump"))
_MAX_TIME = (1 << 63) - 1
_inline = njit(forceinline=True, error_model="numpy")
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Fault(IntEnum):
    NONE = 0
    SYNTAX = 1
    CODE = 2
    WIDTH = 3
    TIME = 4
    BACKWARDS = 5


@_intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> tuple[Any, Any]:
    """Start to fetch the byte at `offset` in an array, for writing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = context.make_array(array)(context, builder, values[0]).data
        arguments = [
            builder.gep(builder.bitcast(start, cgutils.voidptr_t), [values[1]]),
            *map(cgutils.int32_t, (1, 3, 1)),
        ]
        prototype = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0"), arguments)

    return types.void(array, offset), emit


@_inline
def _word_end(text: Any, at: int) -> int:
    while text[uint64(at)] > _SPACE:
        at += 1
    return at


@_inline
def _find(codes: Any, text: Any, at: int) -> tuple[int, int, int]:
    """Return the key of the code at `at`, the row that has it or else an empty one, and the code's end."""
    # Simulators count in base 94 from the first character, so neighbours get neighbouring rows.
    key, weight, start = 0, 1, at
    while text[uint64(at)] > _SPACE:
        byte = text[uint64(at)]
        key += (byte - _SPACE) * weight
        weight *= 94
        start -= 9 * (byte > 126)
        at += 1
    if at == start or at - start > 9:
        key = -1
    mask = len(codes) - 1
    row = key & mask
    while codes[uint64(row)].key != key and codes[uint64(row)].key != 0:
        row = (row + ((key * 0x9E3779B1 >> 20) | 1)) & mask
    return key, row, at


@_inline
def _starts(text: Any, at: int, word: Any) -> bool:
    matched = 0
    while matched < len(word) and text[at + matched] == word[matched]:
        matched += 1
    return matched == len(word)


@_inline
def _write(bit: Any, new: int, now: int, states: Any, since: Any, tally: Any) -> None:
    """`states` holds the present state, and above it the state before the stamp `since`."""
    old = states[bit] & 3
    if new != old:
        if since[bit] == now:
            before = states[bit] >> 2
            tally[bit, uint64(before), uint64(old)] -= before != old
            tally[bit, uint64(before), uint64(new)] += before != new
            states[bit] = before << 2 | new
        else:
            tally[bit, uint64(old), uint64(old)] += now - since[bit]
            tally[bit, uint64(old), uint64(new)] += 1
            since[bit] = now
            states[bit] = old << 2 | new


@_inline
def _drain(queue: Any, queued: int, now: int, states: Any, since: Any, tally: Any) -> int:
    for index in range(queued):
        _write(uint64(queue[index] >> 2), queue[index] & 3, now, states, since, tally)
    return 0


@_inline
def _push(queue: Any, queued: int, bit: int, new: int, now: int, states: Any, since: Any, tally: Any) -> int:
    """Queue a write, and return the queue's length."""
    _prefetch(states, bit)
    _prefetch(since, bit * 8)
    _prefetch(tally, bit * 128)
    _prefetch(tally, bit * 128 + 40)
    queue[uint64(queued)] = bit << 2 | new
    return queued + 1 if queued + 1 < _QUEUE else _drain(queue, _QUEUE, now, states, since, tally)


@compiled
def enter(codes: Any, text: Any, firsts: Any, widths: Any) -> None:
    """Fill the table from id codes that each end with a space."""
    at = 0
    for index in range(len(firsts)):
        key, row, at = _find(codes, text, at)
        codes[row].key, codes[row].first, codes[row].width = key, firsts[index], widths[index]
        at += 1


@compiled
def scan(text: Any, cursors: Any, codes: Any, states: Any, since: Any, tally: Any) -> int:
    """Count the changes in `text`, which ends with white space, and return how much of it was used.

    It stops early at a fault, at a vector whose code is yet to come, and at a time stamp that follows an edge of the
    window: the caller changes the phase, and calls again.
    """
    cursor = cursors[0]
    now, closed, comment = cursor.now, cursor.phase == CLOSED, cursor.section == COMMENT
    at, size, fault, queue, queued = 0, len(text), Fault.NONE, cursor.queue, 0
    while at < size:
        byte = text[uint64(at)]
        if byte <= _SPACE:
            at += 1
            continue
        if comment or byte == _DOLLAR:
            end = _word_end(text, at)
            if end == at + len(_END) and _starts(text, at, _END):
                cursor.section = NO_SECTION
            elif not comment:
                cursor.section = DUMP if _starts(text, at, _DUMP) else COMMENT
            comment = cursor.section == COMMENT
        elif byte == _HASH:
            time, end = 0, at + 1
            while _ZERO <= text[end] <= _ZERO + 9 and time <= (_MAX_TIME - (text[end] - _ZERO)) // 10:
                time = time * 10 + (text[end] - _ZERO)
                end += 1
            if end == at + 1 or text[uint64(end)] > _SPACE or time < now:
                fault = Fault.TIME if end == at + 1 or text[uint64(end)] > _SPACE else Fault.BACKWARDS
                break
            queued = _drain(queue, queued, now, states, since, tally)
            high = cursor.window < 0 or states[cursor.window] & 3 == 1
            if time > now >= 0 and high != (cursor.phase == OPEN):
                break
            now = time
        else:
            digits, digits_end, code = at, at + 1, at + 1
            state, kind = _STATE[byte], byte | _LOWER
            if state > 3:
                if kind != _B and kind != _R and kind != _S:
                    fault = Fault.SYNTAX
                    break
                digits, digits_end = at + 1, _word_end(text, at)
                code = digits_end
                while code < size and text[uint64(code)] <= _SPACE:
                    code += 1
                if code == size:
                    break
            key, row, end = _find(codes, text, code)
            entry = codes[uint64(row)]
            if entry.key != key:
                fault = Fault.CODE
                break
            now = max(now, 0)
            first, width = entry.first, entry.width
            if first < 0:
                pass
            elif closed:  # Only the window's bit is still watched, in case it rises again.
                if first == cursor.window:
                    states[first] = _STATE[text[digits]]
            elif state <= 3 and width == 1:
                queued = _push(queue, queued, first, state, now, states, since, tally)
            else:
                padding = width - (digits_end - digits)
                if not 0 <= padding < width or (state > 3 and kind != _B):
                    fault = Fault.WIDTH if padding < 0 and kind == _B else Fault.SYNTAX
                    break
                leftmost = _STATE[text[digits]]
                for place in range(width):
                    new = leftmost * (leftmost != 1) if place < padding else _STATE[text[digits + place - padding]]
                    if new > 3:
                        fault = Fault.SYNTAX
                        break
                    queued = _push(queue, queued, first + place, new, now, states, since, tally)
                if fault != Fault.NONE:
                    break
        at = end + 1
    _drain(queue, queued, now, states, since, tally)
    cursor.now, cursor.fault = now, fault.value
    return at


Announcer(scan, "Compiling the waveform reader (once; a few seconds)")
