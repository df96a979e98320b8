"""Fits a decision list of relays. Link t of a relay passes if a weighted sum of frame t reaches its threshold, and the
first relay whose links all pass gives the answer.

For the fit, each link passes with a probability, a sigmoid of its margin. The sigmoids grow steeper as it goes.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.host.progress import progress
from decima8.personality.builder import MAX_COLUMN_SUM
from decima8.personality.practice import Classes, Floats, Samples

_BATCH, _RATE, _WARM_UP, _STEEPENING = 128, 0.03, 50, 4.0
_TRIAL_TESTS = 1 << 27
_MOST_DELTA = MAX_COLUMN_SUM * LANES * MAX_LEVEL


class Relays(NamedTuple):
    """By relay, in order of precedence, and then by link."""

    column_sums: NDArray[np.int64]
    thresholds: NDArray[np.int64]
    classes: Classes


def fit(samples: Samples, classes: Classes, count: int, steps: int, rng: Generator) -> Relays:
    """Fit at most `count` relays. A silent frame passes every link; such frames must come last in their sample."""
    first = samples[:10_000]
    centre, scale = first.mean(axis=0, dtype=np.float32), np.float32(max(first.std(axis=0).mean(), 0.1))

    def inputs(chosen: NDArray[np.int64]) -> Floats:
        """By frame, sample and lane. A ninth lane holds 1, for the bias."""
        lanes = np.ones((samples.shape[1], len(chosen), LANES + 1), np.float32)
        lanes[..., :LANES] = ((samples[chosen] - centre) / scale).transpose(1, 0, 2)
        return lanes

    kinds = classes.max() + 1
    answers = np.arange(count) % kinds
    weights = np.zeros((samples.shape[1], LANES + 1, count), np.float32)
    for kind in range(kinds):
        members = np.flatnonzero(classes == kind)
        weights[..., kind::kinds] = _start(inputs(rng.choice(members, 256)), len(answers[kind::kinds]), rng)

    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step in progress(range(steps), unit="steps", delay=1, leave=False):
        chosen, done = rng.integers(len(samples), size=_BATCH), step / steps
        heard, right = samples[chosen].max(axis=2).T > 0, classes[chosen, None] == answers
        slope = _slope(inputs(chosen), weights * np.float32(_STEEPENING**done), heard, right)
        # Adam
        mean += 0.1 * (slope - mean)
        square += 0.01 * (slope * slope - square)
        rate = _RATE * min(1, 2 * (1 - done), (step + 1) / _WARM_UP)
        weights += rate * mean / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-4)
    return _pruned(Relays(*_whole_numbers(weights, centre, scale), answers), samples)


def _start(members: Floats, count: int, rng: Generator) -> Floats:
    """Each relay leans toward a few members of its class, and lets many of the others through."""
    frames = len(members)
    leaning = 0.3 * members[:, rng.integers(members.shape[1], size=(count, 3)), :LANES].mean(axis=2).transpose(0, 2, 1)
    sums = members[..., :LANES] @ leaning
    bias = np.log(frames) + 0.5 - sums.mean(axis=1, keepdims=True) + sums.var(axis=1, keepdims=True) / 2
    return np.concatenate([leaning, bias], axis=1)


def _slope(inputs: Floats, weights: Floats, heard: NDArray[np.bool_], right: NDArray[np.bool_]) -> Floats:
    """The gradient of the log probability that the first relay to finish is a `right` one."""
    links = inputs @ -weights
    np.exp(links.clip(-20, 20, out=links), out=links)
    links[~heard] = 0
    links += 1
    passes = np.reciprocal(links, out=links)
    finishes = passes.prod(axis=0) * 0.9999 + 1e-12
    odds = finishes / (1 - finishes)
    wins = right * odds * np.cumprod(1 - finishes, axis=1)
    from_here = np.cumsum(wins[:, ::-1], axis=1)[:, ::-1]
    # By the log of `finishes`. The floor keeps a wrong label from pulling hard.
    pull = (wins - (from_here - wins) * odds) / (from_here[:, :1] + 1e-3)
    pull[abs(pull) < 1e-10] = 0  # Subnormal numbers are slow.
    fails = np.subtract(1, passes, out=passes)
    fails *= pull
    return inputs.transpose(0, 2, 1) @ fails


def _whole_numbers(weights: Floats, centre: Floats, scale: np.float32) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    sums, bias = weights[:, :LANES].transpose(2, 0, 1) / scale, weights[:, LANES].T
    gain = MAX_COLUMN_SUM / (abs(sums).max(axis=2) + 1e-9)
    sums *= gain[..., None]
    whole = np.where(abs(sums) < 1, np.copysign(1, sums), np.rint(sums))  # A tile cannot fire on a sum of zero.
    thresholds = np.ceil((whole * centre).sum(axis=2) - bias * gain).clip(-_MOST_DELTA, _MOST_DELTA + 1)
    return whole.astype(np.int64), thresholds.astype(np.int64)


def _pruned(relays: Relays, samples: Samples) -> Relays:
    """Drop the relays that decide no sample. Let a link that changes no answer pass every chord that is not silent."""
    waiting = samples[: max(1000, _TRIAL_TESTS // relays.thresholds.size)].transpose(1, 0, 2).astype(np.float32)
    heard, kept = waiting.any(axis=2), []
    undecided = np.ones(waiting.shape[1], bool)
    for number, (sums, thresholds) in enumerate(zip(relays.column_sums, relays.thresholds, strict=True)):
        fails = heard & ((waiting @ sums[..., None].astype(np.float32))[..., 0] < thresholds[:, None])
        failures = fails.sum(axis=0)
        if (undecided & (failures == 0)).any():
            kept.append(number)
            for link, failed in enumerate(fails):
                if not (undecided & failed & (failures == 1)).any():
                    sums[link], thresholds[link] = 1, 1
                    failures -= failed
            undecided &= failures > 0
    return Relays(*(each[kept] for each in relays))
