"""All that can happen to a core, as data. A `Lockstep` can keep a history of these, and play one again."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from decima8.contract.constants import LANES
from decima8.contract.fabric import Batch


@dataclass(frozen=True)
class Stage:
    data: bytes
    append: bool = False
    event: Literal["stage"] = "stage"


@dataclass(frozen=True)
class Apply:
    """EV_BAKE, of what was staged."""

    event: Literal["bake"] = "bake"


@dataclass(frozen=True)
class Flashes:
    #: A byte for each lane of each frame.
    chords: bytes
    #: For each frame a u16, the domains to clear before it.
    resets: bytes
    reset_on_winner: bool = False
    first_tag: int = 0
    event: Literal["flashes"] = "flashes"

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls(batch.chords.tobytes(), batch.resets.tobytes(), batch.reset_on_winner, batch.first_tag)

    def batch(self) -> Batch:
        chords = np.frombuffer(self.chords, np.uint8).reshape(-1, LANES)
        return Batch(chords, np.frombuffer(self.resets, "<u2"), self.reset_on_winner, self.first_tag, False)


@dataclass(frozen=True)
class ResetDomain:
    mask: int
    event: Literal["reset_domain"] = "reset_domain"


@dataclass(frozen=True)
class Restart:
    """A hardware reset: between events, or this many `cycles` into a flash of `chord`."""

    chord: bytes = b""
    cycles: int = 0
    event: Literal["restart"] = "restart"


@dataclass(frozen=True)
class Noise:
    """A CFG frame that must change nothing: a command cut short, an unknown one, or a read that nobody takes."""

    frame: bytes
    #: Over SPI, it ends this many bits into a further byte.
    stray_bits: int = 0
    event: Literal["noise"] = "noise"


Event = Stage | Apply | Flashes | ResetDomain | Restart | Noise
