"""Lays relays out on a grid."""

import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import encode_bake
from decima8.contract.constants import Route
from decima8.personality.builder import Builder
from decima8.personality.relays import Relays

#: Upstream's C core gives 7 a meaning of its own.
_PRIORITIES = range(8, 256)


def slots(width: int, height: int, length: int) -> NDArray[np.int64]:
    """The tile of each link of each relay that fits. At any one link, an earlier relay has the lower id.

    >>> slots(3, 2, 2).tolist(), slots(3, 3, 4).tolist()
    ([[0, 3], [1, 4], [2, 5]], [[0, 1, 2, 5], [4, 3, 6, 7]])
    """
    ids = np.arange(width * height).reshape(height, width)
    down = ids[: height // length * length].reshape(-1, length, width).transpose(0, 2, 1).reshape(-1, length)
    if length <= width:
        across = ids[:, : width // length * length]
    else:  # A snake. Its relays are longer than a row, so the same links of two are never in one row.
        across = np.where(np.arange(height)[:, None] % 2, ids[:, ::-1], ids).ravel()[: ids.size // length * length]
    return max(down, across.reshape(-1, length), key=len)


def lay_out(relays: Relays, labels: NDArray[np.int64], width: int, height: int, shortest: int) -> Bake:
    """A link locks only once its parent has, so a relay that fails a link falls behind for good.

    Silent frames move no relay. So every link from the `shortest` on answers, and a later link outranks an earlier.
    """
    length = relays.thresholds.shape[1]
    builder, first_answer = Builder(width, height), max(shortest - 1, length - len(_PRIORITIES))
    for tiles, sums, thresholds, kind in zip(slots(width, height, length), *relays, strict=False):
        path = [(tile % width, tile // width) for tile in tiles.tolist()]
        for link, (x, y) in enumerate(path):
            builder.tile(x, y, lo=thresholds[link], hi=32767, column_sums=sums[link], domain=1)
            if link >= first_answer:
                builder.tile(x, y, domain=0, pattern=labels[kind] + 1, priority=_PRIORITIES[link - first_answer])
        builder.tile(*path[0], routing=Route.BUS_R).link(*path)
    bake = builder.build()
    return replace(bake, bake_id=zlib.crc32(encode_bake(bake)[:-4]) or 1)
