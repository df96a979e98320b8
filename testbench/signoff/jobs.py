"""The units of work that regressions, coverage runs and mutation runs are made of."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from decima8.contract.constants import WINDOWED_GRID, WINDOWS
from decima8.hdl.shape import MAX_HEIGHT, MAX_WIDTH
from decima8.testbench.bench import Bench
from decima8.testbench.check import check
from decima8.testbench.fuzz import fuzz
from decima8.testbench.pin_suite import run_pin_suite
from decima8.testbench.scoreboard import Lockstep
from decima8.testbench.sessions import play_rough_session
from decima8.testbench.stimulus import random_bake, random_grid, random_tape

#: Blobs take long over SPI, and a fuzzed blob says little more for being large.
_SMALL_GRID = (5, 3)


class Tally(NamedTuple):
    flashes: int = 0
    #: Those that were drawn at random and played; baking one again does not count.
    bakes: int = 0
    fuzzed_blobs: int = 0


@dataclass(frozen=True)
class Job:
    """`count` random sessions of `flashes` each, `count` fuzzed blobs, each field limit once, or the pin suite.

    The seed decides all.
    """

    bench: Bench
    kind: Literal["sessions", "fuzz", "windows", "pins"]
    seed: int
    count: int = 0
    flashes: int = 0

    @property
    def name(self) -> str:
        door = " at the pins" if self.bench.top and self.kind != "pins" else " over CFG" * self.bench.front_door
        return f"{self.kind}{door}, seed {self.seed}"

    def __str__(self) -> str:
        return f"{self.bench.design}: {self.name}"

    def play(self, fabric: Lockstep) -> Tally:
        rng, shape = np.random.default_rng(self.seed), fabric.core.shape
        core = (shape.width, shape.height)
        small = (min(shape.width, _SMALL_GRID[0]), min(shape.height, _SMALL_GRID[1]))
        if self.kind == "fuzz":
            return Tally(fuzzed_blobs=fuzz(fabric, rng, self.count, small).total())
        if self.kind == "windows":
            for limit in WINDOWS:
                fabric.bake(replace(random_bake(rng, *WINDOWED_GRID), field_limit=limit))
                fabric.run(random_tape(rng, self.flashes))
            return Tally(fabric.flashes, len(WINDOWS))
        for _ in range(self.count):
            # Smaller cores see to smaller grids.
            grid = core if core == (MAX_WIDTH, MAX_HEIGHT) and rng.random() < 0.7 else random_grid(rng, *core)
            play_rough_session(fabric, rng, random_grid(rng, *small) if self.bench.top else grid, self.flashes)
        return Tally(fabric.flashes, self.count)

    def run(self, waveform: Path, minimal: Path) -> Tally:
        """Raise `Mismatch`, and leave its waveform and its minimal case, unless the core agrees with golden."""
        if self.kind == "pins":
            return Tally(run_pin_suite(self.bench, self.seed, waveform).flashes)
        return check(self.bench, self.play, waveform, minimal)
