"""What `run` and `check` share: reading the bake, and streaming the tape through a fabric."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from decima8.cli.options import Playback
from decima8.contract.errors import EventError, InputError
from decima8.contract.fabric import Fabric
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import Trace
from decima8.contract.tape import Tape

#: Frames times tiles in one piece of a tape. It bounds memory, since every tile may fire or have its state kept.
_TILE_FRAMES_AT_ONCE = 1 << 22
_FRAMES_AT_ONCE = 4096


@contextmanager
def naming(bake: Path) -> Iterator[None]:
    """Put the file's name on a refusal."""
    try:
        yield
    except EventError as error:
        raise InputError(f"{bake}: {error}") from None


def protect_inputs(output: Path, *inputs: Path | None) -> None:
    if output.exists() and any(each and each.exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is an input, so it cannot take the output")


def open_tape(playback: Playback) -> Tape:
    return Tape(playback.tape, playback.tape_format, playback.limit)


def play(
    fabric: Fabric, tape: Tape, playback: Playback, *, states: bool = False, quiet: bool = False
) -> Iterator[Trace]:
    """Yield the tape's results piece by piece. On a terminal, a long run shows a progress bar."""
    policy = ResetPolicy(playback.reset_every_frames, playback.reset, playback.reset_on_winner)
    tiles = fabric.baked.tile_count if fabric.baked else 1
    chunks = tape.chunks(min(_FRAMES_AT_ONCE, _TILE_FRAMES_AT_ONCE // tiles))
    hidden = quiet or not sys.stderr.isatty()
    with tqdm(total=len(tape), unit=" frames", unit_scale=True, delay=1, leave=False, disable=hidden) as bar:
        for trace in fabric.stream(chunks, policy, states=states):
            yield trace
            bar.update(len(trace))
