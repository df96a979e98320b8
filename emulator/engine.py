"""The emulator as a `Fabric`."""

import struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import decode_bake
from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.contract.errors import InputError, Unsupported
from decima8.contract.fabric import Batch, Fabric
from decima8.contract.resets import MAX_TAG
from decima8.contract.results import RECORD, FlashResult, State, Trace
from decima8.emulator import kernel, memory
from decima8.emulator.counts import Counts

#: The kernel returns this often, so that Ctrl-C is heard.
_FRAMES_AT_ONCE = 1 << 14
#: With the greatest delta of a chord, this still fits in 16 bits.
MOST_ADDED = 26_000
_NO_STATES = np.zeros((0, 0), np.int16), np.zeros((0, 0), np.bool_)
_NO_RESET = np.zeros(1, np.uint16)
_pack_chord: Any = struct.Struct(f"{LANES}B").pack_into


class Emulator(Fabric):
    """Bit-exact with golden, and its work follows the fabric's activity. Each emulator can have its own thread.

    With `count`, it also counts operations, which slows it down.
    """

    def __init__(self, bake: Bake | bytes | None = None, *, count: bool = False) -> None:
        self._count = count
        self._chord, self._record = np.zeros((1, LANES), np.uint8), np.zeros(1, RECORD)
        super().__init__(bake)

    def _apply(self, blob: bytes) -> Bake:
        bake = decode_bake(blob)
        self._memory = memory.lay_out(bake)
        self._memory["counts"]["enabled"] = self._count
        self._fired = np.empty(bake.tile_count, np.uint16)
        return bake

    def _reset(self, mask: int) -> None:
        self._running()
        kernel.reset(self._memory, mask)

    def flash(self, chord: ArrayLike, tag: int = 0) -> FlashResult:
        levels: Any = chord.tolist() if type(chord) is np.ndarray else chord
        if self.baked and type(levels) in (list, tuple) and type(tag) is int and 0 <= tag <= MAX_TAG:
            try:
                _pack_chord(self._chord, 0, *levels)
                plain = max(levels) <= MAX_LEVEL
            except struct.error, TypeError:
                plain = False
            if plain:
                record, fired = self._record, self._fired
                _, used = kernel.play(self._memory, self._chord, _NO_RESET, False, tag, record, fired, *_NO_STATES)
                return FlashResult(self.baked, record.tobytes(), fired[:used].tobytes())
        return super().flash(chord, tag)  # It clamps, or says what is wrong.

    def flash_adding(self, chord: ArrayLike, deltas: NDArray[Any]) -> FlashResult:
        """A flash in which each tile's delta has its entry of `deltas` added, rounded and held to `MOST_ADDED`.

        The contract has no such event. A host that treats tiles as neurons needs it.
        """
        fabric, added = self._memory[0], deltas[self._memory[0]["tile"][: self._memory[0]["cells"]]]
        fabric["added"][: len(added)], fabric["adding"] = np.rint(added).clip(-MOST_ADDED, MOST_ADDED), True
        try:
            return self.flash(chord)
        finally:
            fabric["adding"] = False

    def play(self, batch: Batch) -> Trace:
        bake, count = self._running(), len(batch)
        # Read-only arrays are another type to Numba, which would compile the kernel again.
        chords, resets = (np.require(each, requirements=["C", "W"]) for each in (batch.chords, batch.resets))
        records, fired = np.empty(count, RECORD), np.empty(bake.tile_count + 8 * count, np.uint16)
        kept = (count, bake.tile_count) if batch.keep_states else (0, 0)
        thr, locked = np.zeros(kept, np.int16), np.zeros(kept, np.bool_)
        done = used = 0
        while done < count:
            if len(fired) - used < bake.tile_count:
                # Room for the rest at the rate so far. Pages that stay unused cost nothing.
                fired.resize(min(used * count // done * 5 // 4, 64 * len(fired)) + 2 * bake.tile_count, refcheck=False)
            part = slice(done, done + _FRAMES_AT_ONCE)
            inputs = chords[part], resets[part], bool(batch.reset_on_winner), batch.first_tag + done
            frames, fires = kernel.play(self._memory, *inputs, records[part], fired[used:], thr[part], locked[part])
            done, used = done + frames, used + fires
        fired.resize(used, refcheck=False)
        return Trace(bake, records, fired, State(thr, locked) if batch.keep_states else None)

    def state(self) -> State:
        tiles = self._running().tile_count
        state = State(np.zeros(tiles, np.int16), np.zeros(tiles, np.bool_))
        kernel.copy_state(self._memory, state.thr_cur, state.locked)
        return state

    def restore(self, state: State) -> None:
        """Go on from a `state()` that any engine gave for the same bake. Counts go on as they were."""
        bake = self._running()
        tiles = memory.cell_tiles(bake)
        thr_cur, locked = _checked(state, bake)
        memory.set_state(self._memory[0], thr_cur[tiles], locked[tiles])

    def counts(self) -> Counts:
        """The operations since the bake."""
        bake = self._running()
        if not self._count:
            raise Unsupported("this emulator does not count; make it with Emulator(bake, count=True)")
        return Counts.read(self._memory[0]["counts"], bake)


def _checked(state: State, bake: Bake) -> tuple[np.ndarray, np.ndarray]:
    thr_cur, locked = np.asarray(state.thr_cur), np.asarray(state.locked)
    if not thr_cur.shape == locked.shape == (bake.tile_count,):
        raise InputError(
            f"the state has shapes {thr_cur.shape} and {locked.shape}, but the bake {bake.tile_count} tiles"
        )
    if thr_cur.dtype.kind not in "iu" or locked.dtype.kind not in "biu":
        raise InputError(f"a state holds integers and booleans, not {thr_cur.dtype} and {locked.dtype}")
    exists, locked = np.isin(np.arange(bake.tile_count), memory.cell_tiles(bake)), locked != 0
    faults = {
        "thr_cur does not fit in 16 bits": thr_cur != thr_cur.astype(np.int16),
        "it is locked outside its corridor": locked
        & ((bake.lo == bake.hi) | (thr_cur < bake.lo) | (thr_cur > bake.hi)),
        "it has state, but is beyond the field limit": ~exists & (locked | (thr_cur != 0)),
    }
    for fault, at in faults.items():
        if at.any():
            raise InputError(f"this bake cannot have that state: tile {at.argmax()}: {fault}")
    return thr_cur, locked
