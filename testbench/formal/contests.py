"""Claims about what tiles decide together: the bus (§9) and the winners (§10)."""

from amaranth import Mux, Signal

from decima8.contract.constants import DOMAINS, LANES, MAX_LEVEL, MAX_TILES
from decima8.hdl.bus import Bus16
from decima8.hdl.layouts import candidate, position
from decima8.hdl.shape import CoreShape
from decima8.hdl.winners import Arbiter
from decima8.testbench.formal.harness import Bug, Harness, Proof

_LARGEST = CoreShape(128, 32, 16)


def bus(h: Harness) -> None:
    """§9: each lane is the whole sum of its drives, clamped to 15, and clips if that sum is above 15."""
    dut = h.dut
    for lane in range(LANES):
        raw = Signal(range(MAX_LEVEL * MAX_TILES + 1), name=f"raw_{lane}")
        more = raw + Mux(dut.drive.valid, dut.drive.payload[lane], 0)
        h.assume(more <= MAX_LEVEL * MAX_TILES)
        h.m.d.sync += raw.eq(Mux(h.rst | dut.clear, 0, more))
        h.claim(f"level_{lane}", dut.levels[lane] == Mux(raw > MAX_LEVEL, MAX_LEVEL, raw))
        h.claim(f"clip_{lane}", dut.clip[lane] == (raw > MAX_LEVEL))
    h.cover("one_lane_full_and_one_clipped", (dut.levels[0] == MAX_LEVEL) & (dut.clip == 0b10))


def arbiter(h: Harness) -> None:
    """§10: a domain's winner is one of its fired tiles, and none has a higher priority, or the same and a lower id."""
    dut, m, tile = h.dut, h.m, h.dut.fired.payload
    domain, watched_at = h.constant(4, "domain"), h.constant(position(_LARGEST), "watched_at")
    # What has fired since `clear`: the next id that may, how many in the domain, and the watched tile if it has.
    next_id = Signal(range(_LARGEST.width * _LARGEST.height + 1))
    count = Signal(2)
    seen = Signal()
    watched = Signal(candidate(_LARGEST))
    h.assume(~dut.fired.valid | (tile.at.as_value() >= next_id))
    with m.If(h.rst | dut.clear):
        m.d.sync += next_id.eq(0), count.eq(0), seen.eq(0)
    with m.Elif(dut.fired.valid):
        m.d.sync += next_id.eq(tile.at.as_value() + 1)
        with m.If(tile.identity.domain == domain):
            m.d.sync += count.eq(count + (count < 2))
            with m.If(tile.at == watched_at):
                m.d.sync += seen.eq(1), watched.eq(tile)

    best, priority = Signal(candidate(_LARGEST)), Signal(8)
    for each in range(DOMAINS):
        row = h.probe(f"winners[{each}]", candidate(_LARGEST)), h.probe(f"priorities[{each}]", 8)
        with m.If(domain == each):
            m.d.comb += best.eq(row[0]), priority.eq(row[1])
    won, ahead = count != 0, best.identity.priority - watched.identity.priority
    h.claim("has_a_winner", dut.won.bit_select(domain, 1) == won)
    h.claim("collision", dut.collided.bit_select(domain, 1) == (count >= 2))
    h.claim("resetting", dut.resetting.bit_select(domain, 1) == (won & best.reset_mask.any()))
    h.claim("the_winner_fired", seen & (best == watched), when=won & (best.at == watched_at))
    h.claim(
        "none_is_better", won & ((ahead > 0) | (ahead == 0) & (best.at.as_value() <= watched_at.as_value())), when=seen
    )
    asked = h.past(dut.winner.en & (dut.winner.at == domain) & won & ~h.rst)
    h.claim("the_winner_is_read", dut.winner.data == h.past(best), when=asked)
    h.claim("lemma_table", (priority == best.identity.priority) & (best.at.as_value() < next_id), when=won)
    h.cover("the_lower_id_wins_a_tie", seen & (ahead == 0) & (best.at != watched_at) & asked)
    h.cover("a_later_tile_wins", seen & (best.at.as_value() > watched_at.as_value()))


PROOFS = (
    Proof(bus, Bus16, "k-induction", 5, Bug("a full lane clips", r"(?s)\A(.*?) > 4'hf;", r"\1 >= 4'hf;")),
    Proof(
        arbiter,
        lambda: Arbiter(_LARGEST),
        "k-induction",
        5,
        Bug("the higher id wins a tie", "> best__data;", ">= best__data;"),
    ),
)
