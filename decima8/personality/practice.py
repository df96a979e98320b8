"""More samples to fit on. Relays learn few samples by heart, so they get many near them, labelled by a smooth model."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from decima8.contract.constants import MAX_LEVEL

Samples = NDArray[np.uint8]
Classes = NDArray[np.int64]
Floats = NDArray[np.float32]
#: The teacher's time is cubic in its samples.
_TEACHER_SAMPLES = 3000
_NEIGHBOURS, _RIDGE, _SHARPNESS = 20, 0.02, 1.5
#: How far a new sample strays: toward any other, along a difference between neighbours, and at random.
_BLEND, _LOCAL, _NOISE = 0.3, 0.6, 0.7
#: With this many real samples, half of the practice is real.
_HALF_REAL = 10_000
_MOST, _MOST_PRODUCTS, _AT_ONCE = 200_000, 10**11, 1 << 22


def _distances(a: Floats, b: Floats) -> Floats:
    return (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T


def practice(samples: Samples, classes: Classes, rng: Generator) -> tuple[Samples, Classes]:
    """Return real and made-up samples, shuffled. The teacher is kernel ridge regression, and is not kept."""
    order = rng.permutation(len(samples))
    taught = np.union1d(order[:_TEACHER_SAMPLES], np.unique(classes, return_index=True)[1])
    known, their = samples[taught].reshape(len(taught), -1).astype(np.float32), classes[taught]
    distances = _distances(known, known)
    width = np.float32(-_SHARPNESS / max(float(distances.mean()), 1))
    wanted = their[:, None] == np.arange(classes.max() + 1)
    teacher = np.linalg.solve(np.exp(width * distances) + _RIDGE * np.eye(len(known)), wanted).astype(np.float32)
    alike = their[:, None] == their
    neighbours = np.where(alike, distances, np.inf).argsort(axis=1)[:, :_NEIGHBOURS]
    choices = np.minimum(alike.sum(axis=1), _NEIGHBOURS)
    spread = np.sqrt(np.mean([known[members].var(axis=0) for members in wanted.T], axis=0))

    def made_up(count: int) -> tuple[Samples, Classes]:
        at = rng.integers(len(known), size=count)
        one, other = known[neighbours[at, rng.integers(choices[at], size=(2, count))]]
        new = known[at] + _BLEND * rng.random((count, 1), np.float32) * (rng.choice(known, count) - known[at])
        new += _LOCAL * rng.standard_normal((count, 1), np.float32) * (one - other)
        new += _NOISE * spread * rng.standard_normal(new.shape, np.float32)
        frames = np.rint(new).clip(0, MAX_LEVEL).reshape(count, *samples.shape[1:])
        frames *= samples[taught[at]].any(axis=2, keepdims=True)  # Silence stays silent.
        scores = np.exp(width * _distances(frames.reshape(count, -1), known)) @ teacher
        return frames.astype(np.uint8), scores.argmax(axis=1)

    total = min(_MOST, _MOST_PRODUCTS // known.size, (1 << 26) // known.shape[1])
    real = np.resize(order, max(len(order), total * len(order) // (len(order) + _HALF_REAL)))
    count, step = len(real) * _HALF_REAL // len(order), max(1, _AT_ONCE // max(known.shape))
    parts = [(samples[real], classes[real]), *(made_up(step) for _ in range(0, count, step))]
    every, labels = map(np.concatenate, zip(*parts, strict=True))
    shuffled = rng.permutation(len(every))
    return every[shuffled], labels[shuffled]
