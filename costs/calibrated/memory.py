"""The event counter's memory: the counts, and what the core's registers and RAMs last held."""

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import LANES
from decima8.hdl.shape import ENGINE_COUNTS, MAX_HEIGHT, MAX_WIDTH, CoreShape

#: What the core does. A name in `_toggles` counts bits that change, and one in `_ones` bits that are set.
EVENTS = {
    "flashes": "EV_FLASH events",
    "ticks": "ticks",
    "chord_ones": "in the chords, on the VSB",
    "chord_toggles": "from one chord to the next",
    "readout_ones": "in the readouts",
    "passes": "passes of the closure",
    "closure_rows": "rows in those passes",
    "routing_toggles": "at the output of the routing RAM",
    "edge_toggles": "in the closure's open edges",
    "reach_toggles": "in its rows of reached tiles",
    "state_toggles": "in the rows of state that pass through the sweep",
    "state_writes": "bits of state that change",
    "words": "words issued by sweeps, with or without work",
    "updated_words": "words with an active tile",
    "updated_rows": "rows of the sweeps that update",
    "cleared_rows": "rows of the sweeps that clear",
    "slow_rows": "rows that take a sweep more than one cycle, so that the row registers' enables fall",
    "slow_updated_rows": "those in sweeps that update",
    "word_toggles": "in the words' bits of state",
    "address_toggles": "in the words' addresses",
    "column_sum_toggles": "at the output of the column sums' RAM",
    "fuse_toggles": "at the output of the fuses' RAM",
    "thr_read_toggles": "at the output of the accumulators' RAM",
    "thr_writes": "bits of that RAM that change",
    "updates": "active tiles",
    "sums": "active tiles that were unlocked",
    "update_spells": "times that a datapath's accumulator is enabled after a pause",
    "sum_spells": "the same for its multipliers",
    "adder_toggles": "at its first adder, which switches whether it is enabled or not",
    "operand_toggles": "in the datapaths' column sums and chords",
    "partial_product_toggles": "inside their multipliers",
    "product_toggles": "in their products",
    "sum_toggles": "in their adder trees",
    "held_fuse_toggles": "in their corridors and decays",
    "raw_toggles": "in their accumulators before decay",
    "decay_toggles": "in the adders of decay and the comparators",
    "thr_toggles": "in their accumulators after it",
    "fires": "fired tiles",
    "identity_toggles": "in their domains, priorities, patterns and reset masks",
    "winners": "domains that were won",
    "drivers": "unlocked writers whose matrices are multiplied",
    "skipped_drivers": "those that find the bus saturated",
    "weight_toggles": "in those matrices' rows",
    "row_product_toggles": "in their multipliers and adder tree",
    "copies": "locked writers, up to 16 a tick",
    "backlog": "cycles in which the sweep has ended, but not the work on fires and drivers",
    "resetters": "winners with a reset mask",
    "auto_resets": "ticks that have one",
    "partial_resets": "resets of some domains",
    "full_resets": "resets of all domains before a flash",
    "reset_ones": "in the resets' masks",
    "winner_resets": "those after a flash that had a winner",
    "winner_checks": "flashes after which the Conductor looks for a winner to reset on",
    "select_toggles": "in the selects of the multiplexers through which RAMs of flip-flops are read",
    "tree_toggles": "at those multiplexers' outputs",
}
#: The RAMs of parameters, with the bits of each entry.
_RAMS = {"routing": 10, "column_sum": 56, "fuse": 51, "identity": 43, "weight": 32}
ROUTING, COLUMN_SUM, FUSE, IDENTITY, WEIGHT = range(len(_RAMS))

#: A RAM of flip-flops, or with no `levels` a macro. A word is `lanes` entries, and the live bank starts at word `bank`.
_TREE = np.dtype(
    [
        *[(name, "i8") for name in ("levels", "lanes", "bits", "bank", "address")],
        ("entries", "i8", 2 * MAX_WIDTH * MAX_HEIGHT * LANES),
    ]
)
_TILE = np.dtype(
    [
        *[(name, "i8") for name in ("routing", "column_sum", "fuse", "identity", "stored")],
        *[(name, "i8") for name in ("domain", "lo", "hi", "decay")],
        *[("sums", "i8", LANES), ("weights", "i8", (LANES, LANES)), ("weight", "i8", LANES)],
        *[(name, "?") for name in ("warm", "locked", "was_warm", "was_locked", "reached", "fired")],
    ],
    align=True,
)
_DATAPATH = np.dtype(
    [
        *[(name, "i8", LANES) for name in ("operands", "chord", "products", "adders")],
        *[(name, "i8") for name in ("column_sum", "fuse", "stored", "held_fuse", "raw", "thr", "state")],
        *[(name, "i8") for name in ("augend", "addend", "moved", "above", "below", "updated_at", "summed_at")],
    ]
)
#: A drive is on its way to the bus for fewer cycles than this.
BUS_DELAYS = 8
#: Between the last row that passed a place and the next, for each column.
_ROWS = ("edges", "reach", "state")
CORE = np.dtype(
    [
        ("counts", [(name, "f8") for name in EVENTS]),
        *[(name, "i8") for name in ("width", "height", "stride", "engines", "row_words", "core_width")],
        *[(name, "i8") for name in ("cycle", "row", "word", "identity", "weight")],
        ("chord", "i8", LANES),
        ("bus", "i8", LANES),
        ("on_its_way", "i8", (BUS_DELAYS, LANES)),
        ("trees", _TREE, len(_RAMS)),
        *[(name, "i8", MAX_WIDTH) for name in _ROWS],
        ("row_done", "i8", MAX_HEIGHT),
        ("row_copies", "i8", MAX_HEIGHT),
        ("row_drivers", "i8", MAX_HEIGHT),
        ("drivers", "i8", MAX_WIDTH * MAX_HEIGHT),
        ("routing_distance", "i8", (MAX_HEIGHT, MAX_HEIGHT)),
        ("datapaths", _DATAPATH, max(ENGINE_COUNTS)),
        ("row_sum", _DATAPATH),
        # With a border of tiles that do not exist.
        ("tiles", _TILE, (MAX_HEIGHT + 2, MAX_WIDTH + 2)),
    ],
    align=True,
)


def _packed(*fields: tuple[NDArray[np.integer], int]) -> NDArray[np.int64]:
    """Join fields of the given widths into one number."""
    word = np.zeros(fields[0][0].shape, np.int64)
    for values, width in fields:
        word = word << width | values.astype(np.int64) & (1 << width) - 1
    return word


def _contents(bake: Bake) -> dict[str, NDArray[np.int64]]:
    """What each RAM holds for each tile."""
    sums = bake.weights.sum(axis=1)
    return {
        "routing": bake.routing.astype(np.int64),
        "column_sum": _packed(*((sums[:, lane], 7) for lane in range(LANES))),
        "fuse": _packed((bake.lo, 16), (bake.hi, 16), (bake.decay, 15), (bake.domain, 4)),
        "identity": _packed((bake.domain, 4), (bake.priority, 8), (bake.pattern, 15), (bake.reset_mask, 16)),
        "weight": _packed(*((bake.weights[:, :, lane], 4) for lane in range(LANES))),
    }


def _plant(tree: np.void, name: str, entries: NDArray[np.int64], shape: CoreShape) -> None:
    """The first bake goes into the second bank. What was never written counts as zero."""
    lanes = {"routing": shape.width, "column_sum": shape.engines, "fuse": shape.engines}.get(name, 1)
    banks = np.zeros((2, shape.height, -(-shape.width // lanes) * lanes, entries.shape[2]), np.int64)
    banks[1, : entries.shape[0], : entries.shape[1]] = entries
    words = banks.size // lanes
    tree["levels"], tree["lanes"], tree["bits"] = (words - 1).bit_length(), lanes, lanes * _RAMS[name]
    tree["bank"] = tree["address"] = words // 2
    tree["entries"][: banks.size] = banks.ravel()


def lay_out(bake: Bake, shape: CoreShape, *, macros: bool) -> NDArray[np.void]:
    """Return an array of one `CORE`, just baked."""
    memory = np.zeros(1, CORE)
    core, grid, contents = memory[0], (bake.height, bake.width), _contents(bake)
    core["width"], core["height"], core["stride"] = *bake.window, bake.width
    core["engines"], core["row_words"], core["core_width"] = shape.engines, shape.words, shape.width
    fields = contents | {name: getattr(bake, name) for name in ("domain", "lo", "hi", "decay", "weights")}
    fields["sums"] = bake.weights.sum(axis=1)
    for name, values in fields.items():
        core["tiles"][name][1 : 1 + bake.height, 1 : 1 + bake.width] = values.reshape(*grid, *values.shape[1:])
    rows = bake.routing.reshape(grid)
    core["routing_distance"][: bake.height, : bake.height] = np.bitwise_count(rows[:, None] ^ rows).sum(axis=2)
    for tree, name in zip(core["trees"], () if macros else _RAMS, strict=False):
        _plant(tree, name, contents[name].reshape(*grid, -1), shape)
    return memory
