"""The emulator's memory: one record with room for the largest grid, of which a bake touches only its share.

The tiles that exist are numbered row by row, as cells. A plane has a bit for each cell. 32 cells
are a word, which is updated at once, and 256 are a block, the unit of work on planes. A set of
blocks is 64 bits, one for each band of `blocks_per_band` blocks.
"""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import DIRECTIONS, DOMAINS, LANES, MAX_TILES, Route

WORD_CELLS, BLOCK_CELLS, BANDS = 32, 256, 64
BLOCK_WORDS, BLOCK_BYTES = BLOCK_CELLS // WORD_CELLS, BLOCK_CELLS // 8
_CELLS = MAX_TILES + 1
_WORDS, _BLOCKS = _CELLS // WORD_CELLS, _CELLS // BLOCK_CELLS

#: The rows of a word in `words`. Two column sums share each of the first four, as `256 * odd + even + BIAS`.
LO, SPAN, DECAY, THR = range(LANES // 2, LANES)
BIAS = 64

# Lengths that are no power of two keep the planes out of each other's cache sets.
_PLANE = ("<u4", _WORDS + 144)
_LIST = ("<u2", _WORDS + 160)


def _record(**fields: Any) -> np.dtype[np.void]:
    """A record whose fields start on cache lines."""
    formats = [np.dtype(kind) for kind in fields.values()]
    offsets = np.cumsum([0] + [-(-kind.itemsize // 64) * 64 for kind in formats]).tolist()
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets[:-1], "itemsize": offsets[-1]})


#: Edges, as seen from the cells that they lead to. `planes.neighbours` reads up to 4 KiB around a
#: plane and masks the excess away, so no plane may lie that close to either end of `FABRIC`.
GRAPH = _record(
    # For each block and direction in use, the cells that are entered from there.
    entered=("u1", (_BLOCKS, len(DIRECTIONS), BLOCK_BYTES)),
    directions="i8",
    # Where the other end of such an edge is, in cells.
    offsets=("i8", len(DIRECTIONS)),
    # For each band, the bands that a search must look at after it.
    onward=("i8", BANDS),
    frontier=_PLANE,
    next_frontier=_PLANE,
    reached=_PLANE,
)
COUNTS = _record(
    enabled="?",
    ticks="i8",
    # For each lane, the ticks in which it was not zero.
    lane_ticks=("i8", LANES),
    was_active=_PLANE,
    was_listening=_PLANE,
    # The clocks above, over the spells in which a cell was active, and active but unlocked. A spell
    # that is still going on has only had its start subtracted.
    active_ticks=("i8", _CELLS),
    listening_ticks=("i8", (_CELLS, LANES)),
    fires=("i8", _CELLS),
    collapses=("i8", _CELLS),
    bus_drives=("i8", _CELLS),
)
FABRIC = _record(
    # Fixed by the bake
    forward=GRAPH,
    backward=GRAPH,
    cells="i8",
    blocks="i8",
    blocks_per_band="i8",
    band=("u1", _BLOCKS),
    root_bands="i8",
    ticks_per_flash="i8",
    readout_mode="i8",
    readout_domain="i8",
    roots=_PLANE,
    writers=_PLANE,
    fusable=_PLANE,
    lasting=_PLANE,  # Once locked, these never change by themselves.
    gates=_PLANE,  # These have a child that is no root.
    everything=_PLANE,
    domains=("u1", (_BLOCKS, DOMAINS, BLOCK_BYTES)),
    tile=("<u2", _CELLS),
    rank=("<u4", _CELLS),  # Domain, priority and the cell's complement, from the top: the greater wins.
    pattern=("<u2", _CELLS),
    reset_mask=("<u2", _CELLS),
    columns=("i1", (_CELLS, LANES, LANES)),
    # State. The active cells are `forward.reached`.
    words=("<i2", (_WORDS, LANES, WORD_CELLS)),
    locked=_PLANE,
    warm=_PLANE,  # Any other cell's accumulator is 0, whatever `words` holds.
    live_bands="i8",  # No other band has state.
    live_blocks=_LIST,
    live_count="i8",
    stale="?",  # A gate has closed, so the active cells must be found afresh.
    opened_bands="i8",  # Or else: where the last tick's fires may have added some.
    adding="?",  # Whether `added` joins each cell's delta.
    added=("<i2", _CELLS),
    # Scratch
    listening=_PLANE,
    driving=_PLANE,
    busy_words=_LIST,
    fired_words=_LIST,
    driving_words=_LIST,
    best=("<u4", DOMAINS),
    counts=COUNTS,
)


def _pack(cells: NDArray[Any]) -> NDArray[np.uint8]:
    """Booleans, one for each cell on the last axis, as whole blocks of bits."""
    padding = [(0, 0)] * (cells.ndim - 1) + [(0, -cells.shape[-1] % BLOCK_CELLS)]
    return np.packbits(np.pad(cells.astype(bool), padding), axis=-1, bitorder="little")


def _set_plane(plane: NDArray[np.uint32], cells: NDArray[Any]) -> None:
    packed = _pack(cells).view("<u4")
    plane[: len(packed)] = packed


def get_plane(plane: NDArray[np.uint32], count: int) -> NDArray[np.bool_]:
    return np.unpackbits(plane.view(np.uint8), count=count, bitorder="little").view(np.bool_)


def _set_word_row(fabric: np.void, row: int, values: NDArray[Any]) -> None:
    words = np.pad(values, (0, -len(values) % WORD_CELLS)).reshape(-1, WORD_CELLS)
    fabric["words"][: len(words), row] = words.astype(np.int16)


def cell_tiles(bake: Bake) -> NDArray[np.int64]:
    """Each cell's tile id."""
    width, height = bake.window
    return (np.arange(height)[:, None] * bake.width + np.arange(width)).ravel()


def _bands(fabric: np.void, cells: NDArray[np.int64]) -> int:
    return int(np.bitwise_or.reduce(1 << cells // (BLOCK_CELLS * fabric["blocks_per_band"])))


def set_state(fabric: np.void, thr_cur: NDArray[Any], locked: NDArray[np.bool_]) -> None:
    """Set every cell's state. The next tick finds out which of them are active."""
    _set_word_row(fabric, THR, thr_cur)
    _set_plane(fabric["locked"], locked)
    _set_plane(fabric["warm"], np.ones_like(locked))
    blocks = np.arange(fabric["blocks"])
    fabric["live_blocks"][: len(blocks)], fabric["live_count"] = blocks, len(blocks)
    fabric["live_bands"], fabric["stale"] = _bands(fabric, blocks * BLOCK_CELLS), True


def lay_out(bake: Bake) -> NDArray[np.void]:
    """Return an array of one `FABRIC`, baked and with no state."""
    memory = np.frombuffer(mmap.mmap(-1, FABRIC.itemsize, mmap.MAP_PRIVATE), FABRIC)  # Aligned, and zero until used.
    fabric, tiles = memory[0], cell_tiles(bake)
    count, cells = len(tiles), np.arange(len(tiles))
    routing, domain, weights = bake.routing[tiles], bake.domain[tiles].astype(np.int64), bake.weights[tiles]
    lo, hi, decay = (values[tiles].astype(np.int32) for values in (bake.lo, bake.hi, bake.decay))
    roots = routing & Route.BUS_R.value != 0

    fabric["cells"], fabric["blocks"] = count, -(-count // BLOCK_CELLS)
    fabric["blocks_per_band"] = -(-fabric["blocks"] // BANDS)
    fabric["band"] = np.arange(_BLOCKS) // fabric["blocks_per_band"]
    fabric["root_bands"] = _bands(fabric, cells[roots])
    fabric["ticks_per_flash"] = 1 + bool(bake.double_strait)
    fabric["readout_mode"] = bake.readout_mode
    fabric["readout_domain"] = int(bake.winner_domain_mask) & -int(bake.winner_domain_mask)
    planes = {"roots": roots, "writers": routing & Route.BUS_W.value, "fusable": lo < hi, "lasting": decay == 0}
    for name, plane in (planes | {"everything": np.ones(count)}).items():
        _set_plane(fabric[name], plane)
    _set_blocks(fabric["domains"], domain == np.arange(DOMAINS)[:, None])
    _lay_out_edges(fabric, bake.window, routing, roots)

    fabric["tile"][:count] = tiles
    fabric["rank"][:count] = domain << 24 | bake.priority[tiles].astype(np.int64) << 16 | MAX_TILES - cells
    fabric["pattern"][:count] = bake.pattern[tiles]
    fabric["reset_mask"][:count] = bake.reset_mask[tiles]
    fabric["columns"][:count] = weights.transpose(0, 2, 1)
    sums = weights.sum(axis=1, dtype=np.int32)
    for row, values in enumerate([*(256 * sums[:, 1::2] + sums[:, 0::2] + BIAS).T, lo, hi - lo, decay]):
        _set_word_row(fabric, row, values)
    set_state(fabric, np.zeros(count), np.zeros(count, bool))
    return memory


def _set_blocks(blocks: NDArray[np.uint8], planes: NDArray[np.bool_]) -> None:
    """Interleave planes, block by block."""
    packed = _pack(planes).reshape(len(planes), -1, BLOCK_BYTES).transpose(1, 0, 2)
    blocks[: len(packed), : len(planes)] = packed


def _lay_out_edges(fabric: np.void, window: tuple[int, int], routing: NDArray[np.uint16], roots: NDArray[Any]) -> None:
    width, height = window
    y, x = np.divmod(np.arange(len(routing)), width)
    band_cells, gates = BLOCK_CELLS * fabric["blocks_per_band"], np.zeros(len(routing), bool)
    for flag, (dx, dy) in DIRECTIONS.items():
        on_grid = (x + dx >= 0) & (x + dx < width) & (y + dy >= 0) & (y + dy < height)
        parents = np.flatnonzero((routing & flag.value != 0) & on_grid)
        if not len(parents):
            continue
        children = parents + dy * width + dx
        gates[parents[~roots[children]]] = True
        # Roots are active in any case, so the forward search need not follow an edge to one.
        searches = (("forward", parents, children, ~roots[children]), ("backward", children, parents, slice(None)))
        for name, tails, heads, followed in searches:
            graph, entered = fabric[name], np.zeros((1, len(routing)), bool)
            entered[0, heads] = True
            _set_blocks(graph["entered"][:, graph["directions"] :], entered)
            graph["offsets"][graph["directions"]] = tails[0] - heads[0]
            graph["directions"] += 1
            np.bitwise_or.at(graph["onward"], tails[followed] // band_cells, 1 << heads[followed] // band_cells)
    _set_plane(fabric["gates"], gates)
