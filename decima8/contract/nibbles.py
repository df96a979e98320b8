"""Two Level16 values to a byte, low nibble first: weights, packed4 tapes and the VSB all use it."""

import numpy as np
from numpy.typing import NDArray


def pack_nibbles(nibbles: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Halve the last axis.

    >>> pack_nibbles(np.array([1, 2, 3, 4], np.uint8)).tobytes().hex()
    '2143'
    """
    return np.bitwise_or(nibbles[..., 0::2], nibbles[..., 1::2] << 4)


def unpack_nibbles(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Double the last axis."""
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], 2 * packed.shape[-1])
