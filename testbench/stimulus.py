"""Seeded random bakes, tapes and event sequences, weighted toward the contract's corners."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import encode_bake
from decima8.contract.constants import ALL_DOMAINS, DOMAINS, LANES, MAX_LEVEL, MAX_WEIGHT, WINDOWED_GRID, WINDOWS
from decima8.contract.errors import BakeError
from decima8.contract.fabric import Fabric


def _one_of(rng: Generator, *options: Any) -> int:
    return int(rng.choice(options))


def random_bake(rng: Generator, width: int, height: int) -> Bake:
    """A lively fabric. Its densities are random too, so bakes range from sparse relays to dense meshes."""
    count = width * height

    def some(*densities: float) -> NDArray[np.bool_]:
        return rng.random(count) < rng.choice(densities)

    def either(*options: Any) -> NDArray[np.int64]:
        """For each tile, one of the options, in proportions that differ from bake to bake."""
        shares = rng.dirichlet(np.full(len(options), 0.7))
        return np.asarray(np.choose(rng.choice(len(options), count, p=shares), options))

    def between(least: int, greatest: int) -> NDArray[np.int64]:
        return rng.integers(least, greatest + 1, count)

    edges = float(rng.choice([0.1, 0.25, 0.5, 0.9]))
    flags = [some(edges) for _ in range(8)] + [some(0.02, 0.1, 0.4, 1), some(0, 2 / count, 8 / count, 0.3)]
    flags[8][rng.integers(count)] = True
    noise = rng.integers(-MAX_WEIGHT, MAX_WEIGHT + 1, (count, LANES, LANES))
    noise *= rng.random(noise.shape) < either(0.03, 0.2, 1)[:, None, None]
    weights = np.clip(noise + either(0, 0, 0, 1, -1, 14, -14)[:, None, None], -MAX_WEIGHT, MAX_WEIGHT)
    lo = either(between(-400, 400), between(-8, 8), between(-3000, 3000), -32768, between(32700, 32767))
    span = either(between(1, 60), between(1, 900), between(1, 900), 65535, between(0, 1))
    return Bake.build(
        width,
        height,
        lo=lo,
        hi=np.minimum(lo + span, 32767),
        decay=either(0, between(0, 6), between(0, 90), between(0, 900), rng.choice([1, 32767], count)),
        domain=rng.permutation(DOMAINS)[between(0, _one_of(rng, 0, 2, DOMAINS - 1))],
        priority=either(between(0, 2), between(0, 255), 255),
        pattern=either(0, between(1, 9), between(0, 32767)),
        routing=sum(flag << bit for bit, flag in enumerate(flags)),
        reset_mask=some(0, 0, 0.05, 0.5) * either(between(0, ALL_DOMAINS), 1 << between(0, 15), ALL_DOMAINS),
        weights=weights,
        field_limit=_one_of(rng, 0, count, *([*WINDOWS, *[0] * 8] if (width, height) == WINDOWED_GRID else ())),
        double_strait=bool(rng.random() < 0.2),
        readout_mode=int(rng.random() < 0.25),
        winner_domain_mask=_one_of(rng, 0, *rng.integers(1 << 16, size=5), *(1 << rng.integers(DOMAINS, size=4))),
        settle_ns=int(rng.integers(1 << 16)),
        bake_id=_one_of(rng, 0, rng.integers(1 << 32)),
        profile_id=int(rng.integers(1 << 32)),
    )


def random_tape(rng: Generator, frames: int) -> NDArray[np.uint8]:
    """Chords that are quiet, sparse, dense or at full scale, with silences and repeats."""
    levels = rng.integers(0, rng.choice([2, 4, MAX_LEVEL + 1, MAX_LEVEL + 1]), (frames, LANES), np.uint8)
    levels *= rng.random(levels.shape) < rng.choice([0.15, 0.5, 1])
    levels[rng.random(frames) < rng.choice([0, 0.05, 0.6])] = MAX_LEVEL
    levels[rng.random(frames) < rng.choice([0.02, 0.3])] = 0
    return levels


def random_grid(rng: Generator, width: int, height: int) -> tuple[int, int]:
    """A grid that fits a core, and often fills it."""
    if rng.random() < 0.4:
        return width, height
    return int(rng.integers(1, width + 1)), int(rng.integers(1, height + 1))


def play_session(
    fabric: Fabric,
    rng: Generator,
    grid: tuple[int, int],
    flashes: int,
    between: Callable[[], None] = lambda: None,
    longest_run: int = 39,
    draw: Callable[[Generator, int, int], Bake] = random_bake,
) -> None:
    """Bake a fabric of this size, and play `flashes` on it among resets, blobs that never take effect and `between`."""
    fabric.bake(draw(rng, *grid))
    while flashes:
        count = min(flashes, int(rng.integers(1, longest_run + 1)))
        flashes -= count
        fabric.run(
            random_tape(rng, count),
            reset_every=_one_of(rng, 0, 0, 0, 3, 11),
            reset_mask=_one_of(rng, 0, 0, 0, 0, 1 << rng.integers(DOMAINS)),
            reset_on_winner=rng.random() < 0.1,
            first_frame=int(rng.integers((1 << 32) - count)),
        )
        between()
        if rng.random() < 0.4:
            fabric.reset_domain(_one_of(rng, 0, ALL_DOMAINS, *rng.integers(1 << 16, size=4)))
        if rng.random() < 0.2:
            blob = bytearray(encode_bake(random_bake(rng, *grid)))
            if rng.random() < 0.5:
                fabric.stage(bytes(blob[: rng.integers(len(blob) + 1)]))
            else:
                blob[rng.integers(len(blob))] ^= 1 << rng.integers(8)
                with suppress(BakeError):
                    fabric.bake(bytes(blob))
