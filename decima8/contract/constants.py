"""The sizes and flag bits that v0.2 freezes (§2, §7, §16)."""

from enum import IntFlag

LANES = 8
DOMAINS = 16
MAX_LEVEL = 15
MAX_WEIGHT = 7
ALL_DOMAINS = 0xFFFF
NO_TILE = 0xFFFF
MAX_TILES = 0xFFFF

#: R8: on the 128x32 grid, these field limits select a top-left window of (width, height).
WINDOWED_GRID = (128, 32)
WINDOWS = {128: (32, 8), 256: (32, 8), 512: (32, 16), 1024: (64, 16), 2048: (64, 32)}
#: Upstream's C core picks its grid by the number of tiles.
C_GRIDS = {width * height: (width, height) for width, height in (*WINDOWS.values(), WINDOWED_GRID)}


class Route(IntFlag):
    """RoutingFlags16 (§7)."""

    N = 1 << 0
    E = 1 << 1
    S = 1 << 2
    W = 1 << 3
    NE = 1 << 4
    SE = 1 << 5
    SW = 1 << 6
    NW = 1 << 7
    BUS_R = 1 << 8
    BUS_W = 1 << 9


#: The (dx, dy) that each edge flag points along (§8.1).
DIRECTIONS = {
    Route.N: (0, -1),
    Route.E: (1, 0),
    Route.S: (0, 1),
    Route.W: (-1, 0),
    Route.NE: (1, -1),
    Route.SE: (1, 1),
    Route.SW: (-1, 1),
    Route.NW: (-1, -1),
}

#: FLAGS32 (R6). Bits 16..31 hold the collision mask.
FLAG_READY = 1 << 0
FLAG_CLIPPED = 1 << 1
FLAG_COLLIDED = 1 << 2
COLLIDE_SHIFT = 16
