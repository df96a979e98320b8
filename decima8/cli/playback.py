"""Streams a tape through a fabric, for the commands."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.tokens import durations
from decima8.cli.options import Playback
from decima8.contract.fabric import Fabric
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import Trace
from decima8.contract.tape import Tape
from decima8.host.progress import progress

Chords = NDArray[np.uint8]
#: Frames times tiles in one piece of a tape. It bounds memory, since every tile may fire or have its state kept.
_TILE_FRAMES_AT_ONCE = 1 << 22
_FRAMES_AT_ONCE = 4096


def open_tape(playback: Playback) -> Tape:
    return Tape(playback.tape, playback.tape_format, playback.limit)


def reset_policy(playback: Playback) -> ResetPolicy:
    return ResetPolicy(playback.reset_every_frames, playback.reset, playback.reset_on_winner)


def _until(
    limit: int, fabric: Fabric, chunks: Iterable[Chords], policy: ResetPolicy, states_until: int
) -> Iterator[Trace]:
    """Start no flash once `limit` reference cycles have passed. A clock's flashes are played one at a time."""
    left, at_once = limit, 1

    def pieces() -> Iterator[Chords]:
        for chunk in chunks:
            while len(chunk):
                if left <= 0:
                    return
                piece, chunk = chunk[:at_once], chunk[at_once:]
                yield piece

    for trace in fabric.stream(pieces(), policy, states_until=states_until):
        left -= int(durations(trace).sum())
        at_once = left if trace.cycles is None else 1
        yield trace


def play(
    fabric: Fabric,
    tape: Tape,
    playback: Playback,
    *,
    states_until: int = 0,
    quiet: bool = False,
    cycle_limit: int | None = None,
) -> Iterator[Trace]:
    """Yield the tape's results piece by piece. On a terminal, a long run shows a progress bar."""
    policy = reset_policy(playback)
    tiles = fabric.baked.tile_count if fabric.baked else 1
    chunks = tape.chunks(min(_FRAMES_AT_ONCE, _TILE_FRAMES_AT_ONCE // tiles))
    if cycle_limit is None:
        traces = fabric.stream(chunks, policy, states_until=states_until)
    else:
        traces = _until(cycle_limit, fabric, chunks, policy, states_until)
    with progress(range(len(tape)), unit="frames", unit_scale=True, delay=1, leave=False, hidden=quiet) as bar:
        for trace in traces:
            yield trace
            bar.update(len(trace))
