"""What the tiles decide together: the bus, the winners, the readout and the flags."""

from decima8.contract.bake import Bake
from decima8.contract.constants import COLLIDE_SHIFT, DOMAINS, FLAG_CLIPPED, FLAG_COLLIDED, FLAG_READY, LANES
from decima8.contract.results import Winner
from decima8.golden.tile import Ints


def bus(drives: Ints) -> tuple[list[int], int]:
    """§9: BUS16 and the BUS_CLIP mask, from one row of levels for each driving tile.

    >>> import numpy as np
    >>> bus(np.array([[7, 8], [8, 8]]))
    ([15, 15], 2)
    """
    raw = drives.sum(axis=0).tolist()
    return [min(level, 15) for level in raw], sum(1 << lane for lane, level in enumerate(raw) if level > 15)


def winners(bake: Bake, fired: list[int]) -> list[Winner]:
    """§10: in each domain, the fired tile of highest priority, and then of lowest id."""
    rivals: dict[int, list[int]] = {}
    for tile in fired:
        rivals.setdefault(int(bake.domain[tile]), []).append(tile)
    found = []
    for domain, tiles in sorted(rivals.items()):
        best = max(tiles, key=lambda tile: (bake.priority[tile], -tile))
        found.append(Winner(domain, best, int(bake.pattern[best]), int(bake.priority[best]), len(tiles) > 1))
    return found


def winner_id_readout(domain_mask: int, won: list[Winner]) -> list[int]:
    """R5: the id of the winner in the mask's lowest domain, a nibble to a lane.

    >>> winner_id_readout(0b110, [Winner(1, 0xA3, 0, 0, False)])
    [3, 10, 0, 0, 0, 0, 0, 0]
    """
    lowest = [domain for domain in range(DOMAINS) if domain_mask >> domain & 1][:1]
    tile = next((winner.tile for winner in won if winner.domain in lowest), 0)
    return [tile >> 4 * lane & 15 for lane in range(LANES)]


def flags32(bus_clip: int, won: list[Winner]) -> int:
    """R6."""
    collisions = sum(1 << winner.domain for winner in won if winner.collision)
    clipped = FLAG_CLIPPED if bus_clip else 0
    collided = FLAG_COLLIDED if collisions else 0
    return FLAG_READY | clipped | collided | collisions << COLLIDE_SHIFT
