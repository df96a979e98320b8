"""Fits a personality to labelled sequences, and measures it on the emulator."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from decima8.contract.bake import Bake, live_window
from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.contract.errors import InputError
from decima8.contract.fabric import in_pieces
from decima8.contract.resets import ResetPolicy, whole_number
from decima8.emulator.engine import Emulator
from decima8.personality.labels import MAX_LABEL
from decima8.personality.layout import lay_out, slots
from decima8.personality.practice import Classes, Samples, practice
from decima8.personality.relays import fit

MAX_FRAMES, MAX_CLASSES = 1 << 25, 1000
HOLD_OUT, STEPS = 0.15, 6000
#: More relays than this, or than 16 for a class, add time and no accuracy.
_ENOUGH_RELAYS = 512


class Trained(NamedTuple):
    bake: Bake
    #: Of the samples that the fit never saw, how many the emulator got right.
    right: int
    held_out: int
    fitted_on: int

    @property
    def accuracy(self) -> float:
        return self.right / self.held_out


def classify(bake: Bake, samples: ArrayLike) -> Classes:
    """Play (n, frames, 8) samples on the emulator, each from a reset.

    The answer is the pattern of domain 0's winner on the last frame, less one. So it is -1 if there is none.
    """
    levels = _samples(samples)
    frames = levels.shape[1]
    pieces = in_pieces(levels.reshape(-1, LANES), frames * max(1, 4096 // frames))
    traces = Emulator(bake).stream(pieces, ResetPolicy(every=frames))
    return np.concatenate([trace.winner_pattern[frames - 1 :: frames, 0].astype(np.int64) for trace in traces]) - 1


def train(
    samples: ArrayLike,
    labels: ArrayLike,
    width: int,
    height: int,
    *,
    hold_out: float | tuple[ArrayLike, ArrayLike] = HOLD_OUT,
    steps: int = STEPS,
    seed: int = 1,
) -> Trained:
    """Fit a bake to (n, frames, 8) samples. `hold_out` is a share of each class, or other samples and their labels."""
    levels, names = _labelled(samples, labels)
    rng, length = np.random.default_rng(whole_number("seed", seed, 1 << 63)), levels.shape[1]
    if isinstance(hold_out, tuple):
        tests, expected = _labelled(*hold_out)
        if tests.shape[1] != length:
            raise InputError(f"the held-out samples have {tests.shape[1]} frames, but the others {length}")
    else:
        held = _held_out(names, hold_out, rng)
        tests, expected, levels, names = levels[held], names[held], levels[~held], names[~held]

    kinds, classes = np.unique(names, return_inverse=True)
    if not 2 <= len(kinds) <= MAX_CLASSES:
        raise InputError(f"training needs 2 to {MAX_CLASSES} classes, and the labels have {len(kinds)}")
    room = len(slots(*live_window(width, height, 0), length))
    if room < len(kinds):
        raise InputError(
            f"each of the {len(kinds)} classes needs a relay of {length} tiles, but {width}x{height} holds {room}"
        )
    heard = levels.max(axis=2) > 0
    if 2 * heard[:, -1].sum() < len(heard):
        raise InputError(
            f"{(~heard[:, -1]).sum()} of {len(heard)} samples end in a silent frame, on which no relay can fire; "
            "hold one lane above 0, or end each sample with a frame that is not silent"
        )

    closed_up = np.take_along_axis(levels, np.argsort(~heard, axis=1, kind="stable")[..., None], axis=1)
    count = min(room, max(_ENOUGH_RELAYS, 16 * len(kinds)))
    with threadpool_limits(1):  # The products are small, and on a busy machine threads spin on each other.
        relays = fit(*practice(closed_up, classes, rng), count, whole_number("steps", steps, 10**7), rng)
    bake = lay_out(relays, kinds, width, height, shortest=max(1, int(heard.sum(axis=1).min())))
    return Trained(bake, int((classify(bake, tests) == expected).sum()), len(tests), len(levels))


def _held_out(labels: Classes, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Every class keeps a sample to fit on."""
    if not 0 < share < 1:
        raise InputError(f"the share to hold out must be between 0 and 1, not {share}")
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    held = np.zeros(len(labels), bool)
    held[order] = np.diff(np.floor(np.arange(len(labels) + 1) * share)) > 0
    held[order[np.unique(labels[order], return_index=True)[1]]] = False
    if not held.any():
        raise InputError(f"{len(labels)} samples are too few to hold out {share:.0%} of them")
    return held


def _samples(samples: ArrayLike) -> Samples:
    try:
        levels = np.asarray(samples)
    except ValueError:
        raise InputError("all samples must have the same number of frames") from None
    if levels.ndim != 3 or levels.shape[2] != LANES or not levels.size:
        raise InputError(f"samples have shape (n, frames, {LANES}), not {levels.shape}")
    if levels.dtype.kind not in "iu" or levels.min() < 0 or levels.max() > MAX_LEVEL:
        raise InputError(f"levels are integers from 0 to {MAX_LEVEL}, not {levels.dtype} up to {max(levels.flat)}")
    return levels.astype(np.uint8, copy=False)


def check_size(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"{frames} frames are beyond training's limit of {MAX_FRAMES}")


def _labelled(samples: ArrayLike, labels: ArrayLike) -> tuple[Samples, Classes]:
    levels, names = _samples(samples), np.asarray(labels)
    check_size(levels.size // LANES)
    if names.shape != (len(levels),):
        raise InputError(f"there are {len(levels)} samples of {levels.shape[1]} frames, but {names.size} labels")
    if names.dtype.kind not in "iu" or names.min() < 0 or names.max() > MAX_LABEL:
        raise InputError(f"labels are integers from 0 to {MAX_LABEL}")
    return levels, names.astype(np.int64)
