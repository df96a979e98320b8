"""A bake and a tape, any frame of which can be shown at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.errors import InputError
from decima8.contract.resets import ResetPolicy, whole_number
from decima8.contract.results import State, Trace
from decima8.contract.tape import Tape
from decima8.dashboard import views
from decima8.dashboard.views import View
from decima8.emulator.engine import Emulator

MAX_FRAMES = 1 << 20
#: Checkpoints are this close, unless they would hold more tiles than the second figure.
_INTERVAL, _KEPT_TILES = 256, 1 << 25


@dataclass(frozen=True, eq=False)
class Playing:
    bake_name: str
    bake: Bake
    tape_name: str
    chords: NDArray[np.uint8]
    resets: ResetPolicy


def chords_of(tape: Tape) -> NDArray[np.uint8]:
    if len(tape) > MAX_FRAMES:
        raise InputError(f"{tape.path}: {len(tape)} frames are beyond the dashboard's limit of {MAX_FRAMES}")
    return next(tape.chunks(len(tape)))


class Session:
    """Plays the whole tape once, and keeps checkpoints from which to play a part of it again."""

    def __init__(self, playing: Playing) -> None:
        self.playing, self._emulator = playing, Emulator(playing.bake)
        frames, tiles = len(playing.chords), playing.bake.tile_count
        self._interval = max(_INTERVAL, -(-frames * tiles // _KEPT_TILES))
        self._checkpoints: list[State] = []
        self._next, strips = 0, []
        while self._next < frames:
            self._checkpoints.append(self._emulator.state())
            strips.append(views.strip(self._play(min(frames, self._next + self._interval))))
        names = playing.bake_name, playing.tape_name
        self.scene = views.scene(playing.bake, names, np.concatenate(strips), playing.resets)

    def _play(self, until: int, *, states: bool = False) -> Trace:
        resets, start, self._next = self.playing.resets, self._next, until
        policy = {"reset_every": resets.every, "reset_mask": resets.mask, "reset_on_winner": resets.on_winner}
        return self._emulator.run(self.playing.chords[start:until], **policy, first_frame=start, states=states)  # type: ignore[arg-type]

    def frame(self, number: int) -> View:
        checkpoint = whole_number("frame", number, len(self.playing.chords) - 1) // self._interval
        if not checkpoint * self._interval <= self._next <= number:
            self._emulator.restore(self._checkpoints[checkpoint])
            self._next = checkpoint * self._interval
        self._play(number)
        trace = self._play(number + 1, states=True)
        assert trace.states is not None
        return views.frame(number, {"emulator": (trace[0], trace.states[0])})
