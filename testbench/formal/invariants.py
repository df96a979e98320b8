"""Claims that hold in every cycle of a whole core, as it is exported, whatever its inputs do."""

from typing import Any

from amaranth import Cat, Mux, Value
from amaranth.lib import data

from decima8.contract.constants import DOMAINS, LANES
from decima8.contract.errors import Status
from decima8.hdl import layouts
from decima8.hdl.gadgets import ShapeLike, wire
from decima8.hdl.protocol import Phase
from decima8.hdl.shape import CoreShape
from decima8.hdl.store import BANKS
from decima8.testbench.formal.harness import Bug, Harness, Proof

_CORE = CoreShape(2, 2, 1)
#: For lemmas: the numbers of the CFG decoder's state BLOB, and of the sequencer's FINISH, TICK and READ.
_TAKING_A_BLOB, _WAITING_FOR_THE_ARRAY = 2, (1, 3, 4)
#: And of the array's ACTIVATE and SPARE_ANCESTORS, and its CLEAR and UPDATE.
_SEARCHING, _SWEEPING = (1, 8), (3, 4)
_TILES = _CORE.width * _CORE.height


def _live_words(h: Harness, live: Value, memory: str, word: ShapeLike, count: int) -> list[Any]:
    words = [Value.cast(h.probe(f"array.store.{memory}[{at}]", word)) for at in range(BANKS * count)]
    return [Mux(live, words[count + at], words[at]) for at in range(count)]


def corridor(h: Harness) -> None:
    """§6.6: a locked tile is inside its corridor, whenever no sweep is under way."""
    # It holds whatever the loader writes, whichever tiles are active, whatever `delta` is,
    # and however long the bus and the winners take.
    h.cut(*(f"loader.{name}" for name in ("verdict", "settings", "writes__at")))
    h.cut("loader.writes__fuse__valid", "loader.writes__fuse__payload")
    h.cut("array.store.routing__data", "array.closure.reach.read__data")
    h.cut("array.sweep.delta_0.sum", "array.drivers.busy", "array.arbiter.resetting", "array.arbiter.winner__data")
    sweeping, searching = h.probe("array.sweep.busy"), h.probe("array.closure.busy")
    fuses = _live_words(h, h.probe("array.store.live"), "fuse_ram", layouts.FUSE, _TILES)
    written, locks = h.probe("array.state.written", _CORE.height), []
    for y in range(_CORE.height):
        state = h.probe(f"array.state.rows[{y}]", layouts.state_row(_CORE))
        for x in range(_CORE.width):
            tile = y * _CORE.width + x
            fuse, thr_cur = (
                data.View(layouts.FUSE, fuses[tile]),
                h.probe(f"array.sweep.accumulators[{tile}]", layouts.THR),
            )
            inside = state.warm[x] & (fuse.lo < fuse.hi) & (fuse.lo <= thr_cur) & (thr_cur <= fuse.hi)
            locks.append(~sweeping & written[y] & state.locked[x])
            h.claim(f"tile_{tile}_is_inside", inside, when=locks[-1])

    # Induction starts from any state, so it must be told that the units take turns.
    busy, sequencer = h.probe("array.control__busy"), h.probe("sequencer.fsm_state", 3)
    array = h.probe("array.fsm_state", 4)
    h.claim("lemma_the_array_waits_for_a_search", array.matches(*_SEARCHING), when=searching)
    h.claim("lemma_the_array_waits_for_a_sweep", array.matches(*_SWEEPING), when=sweeping)
    h.claim("lemma_the_sequencer_waits", sequencer.matches(*_WAITING_FOR_THE_ARRAY), when=busy)
    h.cover("a_tile_is_locked", Cat(locks).any())


def vsb(h: Harness) -> None:
    """§3.2, §5: the Island drives the VSB in WRITE alone, which begins only once the Conductor has let go."""
    h.cut("loader.verdict", "array.control__busy")
    pins = h.dut.vsb
    before = h.past(pins.phase)
    h.claim("driven_in_write_alone", pins.oe == (pins.phase == Phase.WRITE))
    h.claim("after_release", h.past(~pins.req) & (before == Phase.TURNAROUND), when=pins.oe & ~h.past(pins.oe & ~h.rst))
    h.cover("a_whole_flash", (before == Phase.WRITE) & (pins.phase == Phase.IDLE) & h.past(~h.rst & pins.oe))


def live_bank(h: Harness) -> None:
    """§4.4: nothing but an accepted EV_BAKE changes a bit of the running bake, so a refused one never does."""
    h.cut("loader.verdict", "array.control__busy")  # So it holds whichever blobs are refused, whenever they are.
    live = h.probe("array.store.live")
    memories = {
        "weight_ram": (layouts.WEIGHT_ROW, _TILES * LANES),
        "column_sum_ram": (layouts.COLUMN_SUMS, _TILES),
        "fuse_ram": (layouts.FUSE, _TILES),
        "identity_ram": (layouts.IDENTITY, _TILES),
        "reset_mask_ram": (DOMAINS, _TILES),
        "routing_ram": (layouts.routing_row(_CORE), _CORE.height),
    }
    words = [word for name, (shape, count) in memories.items() for word in _live_words(h, live, name, shape, count)]
    running = wire(h.m, "running", Cat(*words, h.probe("array.store.settings", layouts.settings(_CORE))))

    waiting, status = h.probe("sequencer.bake_waiting"), h.probe("sequencer.status", layouts.STATUS)
    answered = h.past(h.probe("sequencer.empty_staging") & ~h.rst)
    h.claim("unchanged", running == h.past(running), when=~(answered & (status == Status.OK)) & ~h.past(h.rst))
    h.claim("lemma_no_bytes_while_a_bake_waits", h.probe("decoder.fsm_state", 3) != _TAKING_A_BLOB, when=waiting)
    h.cover("a_running_core_refuses_a_bake", answered & (status != Status.OK) & h.probe("sequencer.baked"))


PROOFS = (
    Proof(
        corridor,
        _CORE,
        "k-induction",
        20,
        Bug("a tile locks below `lo`", r"\$signed\(lo\) <= \$signed\(decayed\)", "1'h1"),
    ),
    Proof(vsb, _CORE, "PDR", 0, Bug("the VSB stays driven after WRITE", r"vsb__oe <= \w+;", "vsb__oe <= 1'h1;")),
    Proof(live_bank, _CORE, "k-induction", 7, Bug("a refused bake swaps the banks", r"verdict == 1'h0", "1'h1")),
)
