"""Four-state activity from a VCD, which is read once, front to back, in bounded memory."""

from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

import numpy as np

from decima8.artifacts import vcd_kernel as kernel
from decima8.artifacts.signals import STATES, SignalCounts
from decima8.artifacts.vcd_header import MAX_ITEM_BYTES, Header, WaveformError, quoted, read_header
from decima8.artifacts.vcd_kernel import BEFORE, CLOSED, OPEN, Fault

__all__ = ["WaveformError", "read_vcd"]

_CHUNK_BYTES = 1 << 20
_WORD_BYTES = bytes(range(33, 256))
_DIAGONAL = np.arange(len(STATES))
_FAULTS = {
    Fault.SYNTAX: "a malformed value change",
    Fault.CODE: "a change to an undeclared id code",
    Fault.WIDTH: "a value wider than its variable",
    Fault.TIME: "a time stamp that is not a whole number below 2**63",
    Fault.BACKWARDS: "a time stamp that goes backwards",
}


def read_vcd(
    stream: BinaryIO, *, ticks_per_cycle: int, names: Sequence[str] | None = None, window: str | None = None
) -> SignalCounts:
    """Count what the named bits did, or all bits. A tick is the VCD's unit of time. `stream` may be a pipe.

    A name is a dotted scope path, with `[i]` for a bit of a vector. An escaped name loses its backslash, unless it
    would then be another signal's. Reals and events have no names. A bit is X until it is written, and only its last
    value at each time stamp counts.

    `window` names a bit that rises once and falls once. The values at the stamp of its rise are the starting state,
    and changes at the stamp of its fall are counted. Without it the file's first and last stamps serve, and a file
    that was cut between two lines cannot be told from a shorter run.
    """
    if ticks_per_cycle < 1:
        raise WaveformError(f"ticks_per_cycle must be at least 1, not {ticks_per_cycle}")
    read = partial(stream.read, _CHUNK_BYTES)
    extra = [] if window is None else [window]
    header = read_header(read, None if names is None else [*names, *extra])
    names = tuple(header.bits if names is None else names)
    if absent := [name for name in (*names, *extra) if name not in header.bits]:
        more = f" and {len(absent) - 5:,} more" if len(absent) > 5 else ""
        raise WaveformError(f"the waveform has no signal named {', '.join(absent[:5])}{more}")
    if not names:
        raise WaveformError("there is no signal to count in the waveform")
    scanner = _Scanner(header, window)
    rest = scanner.feed(header.rest)
    while chunk := read():
        rest = scanner.feed(rest + chunk)
    scanner.finish(rest)
    transitions = scanner.tally[[scanner.number(name) for name in names]]
    residency = np.ascontiguousarray(transitions[:, _DIAGONAL, _DIAGONAL])
    transitions[:, _DIAGONAL, _DIAGONAL] = 0
    return SignalCounts(names, residency, transitions, ticks_per_cycle)


class _Scanner:
    """The kernel's memory, and the edges of the window."""

    def __init__(self, header: Header, window: str | None) -> None:
        self._bits, self._window = header.bits, window
        self._firsts, count = dict.fromkeys(header.widths, -1), 0
        for code, place in header.bits.values():
            if place == 0 and self._firsts[code] < 0:
                self._firsts[code] = count
                count += header.widths[code]
        self._codes = np.zeros(2 << len(header.widths).bit_length(), kernel.CODE)
        columns = (np.fromiter(column.values(), np.int32) for column in (self._firsts, header.widths))
        kernel.enter(self._codes, np.frombuffer(b" ".join([*header.widths, b""]), np.uint8), *columns)
        self._states, self._since = np.full(count, kernel.X * 0b101, np.uint8), np.zeros(count, np.int64)
        self.tally = np.zeros((count, 4, 4), np.int64)
        self._cursors = np.zeros(1, kernel.CURSOR)
        self._cursor = self._cursors[0]
        self._cursor["now"], self._cursor["window"] = -1, -1 if window is None else self.number(window)
        if window is not None and header.widths[header.bits[window][0]] != 1:
            raise WaveformError(f"the window {window} must be a scalar, not a bit of a vector")

    def number(self, name: str) -> int:
        code, place = self._bits[name]
        return self._firsts[code] + place

    def feed(self, text: bytes) -> bytes:
        """Scan all whole changes, and return what is left."""
        whole, at = np.frombuffer(text, np.uint8, len(text.rstrip(_WORD_BYTES))), 0
        while True:
            at += kernel.scan(whole[at:], self._cursors, self._codes, self._states, self._since, self.tally)
            if fault := Fault(self._cursor["fault"]):
                raise WaveformError(f"the waveform has {_FAULTS[fault]} {self._when()}: {quoted(text[at:])}")
            if at == len(whole) or whole[at] != ord("#"):
                break
            self._end_stamp()
        if len(text) - at > MAX_ITEM_BYTES:
            raise WaveformError(f"the waveform has a value change without end {self._when()}: {quoted(text[at:])}")
        return text[at:]

    def finish(self, rest: bytes) -> None:
        if rest or self._cursor["section"] != kernel.NO_SECTION:
            inside = quoted(rest) if rest else "a command that has no $end"
            raise WaveformError(f"the waveform is cut short {self._when()}, in {inside}")
        if self._window is None:
            if self._cursor["phase"] == BEFORE:
                raise WaveformError("the waveform spans no time: it has fewer than two time stamps")
            self._close()
            return
        self._end_stamp()
        if self._cursor["phase"] != CLOSED:
            edge = "rises" if self._cursor["phase"] == BEFORE else "falls"
            raise WaveformError(f"the waveform ends {self._when()}, before the window {self._window} {edge}")

    def _when(self) -> str:
        return f"at time {max(0, self._cursor['now'])}"

    def _end_stamp(self) -> None:
        """Follow the window's bit, now that it has its last value at this stamp."""
        level = "1" if self._window is None else STATES[self._states[self._cursor["window"]] & 3]
        phase = self._cursor["phase"]
        if phase == BEFORE and level == "1":
            self.tally[:], self._since[:], self._cursor["phase"] = 0, self._cursor["now"], OPEN
        elif phase == OPEN and level == "0":
            self._close()
        elif phase == OPEN and level != "1":
            raise WaveformError(f"the window {self._window} goes to {level} {self._when()}")
        elif phase == CLOSED and level == "1":
            raise WaveformError(f"the window {self._window} rises a second time {self._when()}")

    def _close(self) -> None:
        states = self._states & 3
        self.tally[np.arange(len(states)), states, states] += self._cursor["now"] - self._since
        self._cursor["phase"] = CLOSED
