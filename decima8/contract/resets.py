"""When a Conductor clears the fabric while it plays a tape."""

import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decima8.contract.constants import ALL_DOMAINS
from decima8.contract.errors import InputError

MAX_TAG = 0xFFFF_FFFF


def whole_number(name: str, value: int, limit: int) -> int:
    """Return `value` if it is an integer in 0..limit."""
    try:
        if 0 <= operator.index(value) <= limit:
            return int(value)
    except TypeError:
        pass
    raise InputError(f"{name} must be a whole number from 0 to {limit}, not {value!r}")


@dataclass(frozen=True)
class ResetPolicy:
    """The EV_RESET_DOMAIN events around each flash of a tape."""

    #: Clear all domains before frames 0, `every`, 2 * `every` and so on; 0 for never.
    every: int = 0
    #: Clear these domains before every frame.
    mask: int = 0
    #: Clear all domains after a frame in which a tile with a non-zero pattern fired.
    on_winner: bool = False

    def __post_init__(self) -> None:
        whole_number("reset_every", self.every, MAX_TAG)
        whole_number("reset_mask", self.mask, ALL_DOMAINS)

    def masks(self, first_frame: int, count: int) -> NDArray[np.uint16]:
        """Return the domains to clear before each of `count` frames.

        >>> ResetPolicy(every=3, mask=1).masks(2, 5).tolist()
        [1, 65535, 1, 1, 65535]
        """
        masks = np.full(count, self.mask, np.uint16)
        if self.every:
            masks[-first_frame % self.every :: self.every] = ALL_DOMAINS
        return masks
