"""Claims about a tile's arithmetic, in the words of §6.4 to §6.6.

`delta` is the sum of all rows. The core takes it as the chord times the column sums, which is the same number
by the distributive law, so two proofs cover it: `column_sums` and `delta`.
"""

from typing import Any

from amaranth import Cat, Mux, Signal, Value, signed
from amaranth.lib import data

from decima8.contract.constants import LANES
from decima8.contract.tlv import LENGTH_PER_TILE, Tag
from decima8.hdl.gadgets import tree, wire
from decima8.hdl.layouts import COLUMN_SUM, WEIGHT_LATENCY
from decima8.hdl.rows import Rows
from decima8.hdl.shape import CoreShape
from decima8.hdl.tile import Accumulator, WeightedSum
from decima8.hdl.unpacker import Unpacker
from decima8.testbench.formal.harness import Bug, Harness, Proof

_RECORD_BYTES = LENGTH_PER_TILE[Tag.TILE_WEIGHTS_PACKED]
#: §14.4
_RECORD = data.StructLayout({"magnitudes": data.ArrayLayout(4, LANES * LANES), "plus": LANES * LANES})


def _least(a: Any, b: Any) -> Value:
    return Mux(a < b, a, b)


def _greatest(a: Any, b: Any) -> Value:
    return Mux(a > b, a, b)


def _dot(chord: Any, weights: Any) -> Value:
    return tree([weights[lane] * chord[lane] for lane in range(LANES)])


def rows(h: Harness) -> None:
    """§6.5: a row is the chord times its weights, and drives that over 8, rounded up and held to 0..15."""
    dut, delay = h.dut, WEIGHT_LATENCY + WeightedSum.LATENCY
    for lane in range(LANES):
        h.assume(dut.weights.data[lane] >= -7)
    h.assume(h.rst == (h.cycle(1) == 0))
    asked, number = h.past(dut.weights.en & dut.weights.granted & ~h.rst, delay), h.past(dut.weights.row, delay)
    row = wire(h.m, "row", _dot(*(h.past(each, WeightedSum.LATENCY) for each in (dut.chord, dut.weights.data))))
    level = _least((_greatest(dut.row.payload.total, 0) + 7) // 8, 15)
    h.claim("one_answer_for_each_read", dut.row.valid == asked)
    h.claim("row_sum", dut.row.payload.total == row, when=asked)
    for lane in range(LANES):
        h.claim(f"drive_{lane}", dut.row.payload.drive[lane] == Mux(number == lane, level, 0), when=asked)
    h.cover("a_level_is_rounded_up", asked & (row == 9))
    h.cover("the_least_row", asked & (row == -840))


def column_sums(h: Harness) -> None:
    """§6.4, §14.4: a tile's bytes become its signed weights, and the sums of their columns."""
    dut, tiles = h.dut, 2
    records = h.constant(data.ArrayLayout(_RECORD, tiles), "records")
    cycle = h.cycle(tiles * _RECORD_BYTES + 3)
    sending = (cycle >= 2) & (cycle < tiles * _RECORD_BYTES + 2)
    h.m.d.comb += [
        dut.corner.x.eq(tiles - 1),
        dut.corner.y.eq(0),
        dut.kind.eq(dut.kind.shape().const({Tag.TILE_WEIGHTS_PACKED.name: 1})),
        dut.tlv_starts.eq(cycle == 1),
        dut.value.valid.eq(sending),
        # The latest four bytes.
        dut.value.payload.word.eq(Cat(h.constant(40, "before"), records).bit_select(8 * cycle, 32)),
    ]
    for tile in range(tiles):
        magnitudes, plus = records[tile].magnitudes, records[tile].plus
        weights = [Signal(signed(4), name=f"weight_{tile}_{at}") for at in range(LANES * LANES)]
        for at, weight in enumerate(weights):
            h.assume(magnitudes[at] <= 7)
            h.m.d.comb += weight.eq(Mux(plus[at], magnitudes[at], -magnitudes[at]))
        end, writes = (tile + 1) * _RECORD_BYTES + 2, dut.writes
        for row in range(LANES):
            right = (writes.weights.payload.as_value() == Cat(weights[LANES * row :][:LANES])) & (writes.row == row)
            h.claim(f"row_{tile}_{row}", writes.weights.valid & right, when=cycle == end - LANES + 1 + row)
        for lane in range(LANES):
            right = (writes.column_sums.payload[lane] == sum(weights[lane::LANES])) & (writes.at.x == tile)
            h.claim(f"column_{tile}_{lane}", writes.column_sums.valid & right, when=cycle == end)
    h.cover("the_least_column", dut.writes.column_sums.valid & (dut.writes.column_sums.payload[7] == -56))


def delta(h: Harness) -> None:
    """§6.6: `delta` is the chord times the column sums."""
    dut = h.dut
    asked, chord, sums = (h.past(each, WeightedSum.LATENCY) for each in (dut.en, dut.chord, dut.weights))
    h.claim("delta", dut.total == _dot(chord, sums), when=asked)
    h.cover("the_greatest_delta", asked & (dut.total == 6720))


def accumulator(h: Harness) -> None:
    """§6.6, R1: accumulation, decay toward zero, the clamp to i16 and the fuse."""
    dut, m = h.dut, h.m
    h.assume(dut.fuse.lo <= dut.fuse.hi)  # §15
    inputs = (dut.en, dut.thr_cur, dut.locked, dut.delta, dut.fuse)
    asked, thr_cur, locked_before, delta_raw, fuse = (h.past(each, Accumulator.LATENCY) for each in inputs)

    def in_range(value: Value) -> Value:
        return (fuse.lo < fuse.hi) & (fuse.lo <= value) & (value <= fuse.hi)

    raw = wire(m, "raw", thr_cur + Mux(locked_before, 0, delta_raw))
    decayed = wire(m, "decayed", Mux(raw > 0, _greatest(raw - fuse.decay, 0), _least(raw + fuse.decay, 0)))
    thr_next = wire(m, "expected", _greatest(_least(decayed, 32767), -32768))
    entered_by_decay = (fuse.decay > 0) & in_range(thr_next) & ~in_range(raw)
    fires = in_range(thr_next) & ((delta_raw != 0) | entered_by_decay)
    h.claim("thr_cur", dut.thr_next == thr_next, when=asked)
    h.claim("fuse", dut.locked_next == Mux(locked_before, in_range(thr_next), fires), when=asked)
    h.cover("fires_by_decay_alone", asked & ~locked_before & (delta_raw == 0) & dut.locked_next)
    h.cover("unlocks", asked & locked_before & in_range(thr_cur) & ~dut.locked_next)
    h.cover("clamps", asked & (decayed > 32767))


PROOFS = (
    Proof(
        rows,
        lambda: Rows(CoreShape(128, 32, 16)),
        "k-induction",
        8,
        Bug("a level rounds down", r"\(4'h7\);", "(4'h6);"),
    ),
    Proof(
        column_sums,
        lambda: Unpacker(CoreShape(2, 1, 1)),
        "bounded",
        2 * _RECORD_BYTES + 4,
        Bug("a weight loses its sign", r"= - (.*\[2:0\].*);", r"= \1;"),
    ),
    Proof(
        delta,
        lambda: WeightedSum(COLUMN_SUM),
        "k-induction",
        5,
        Bug("a lane is added twice", r"\+ \$signed\(product_7\)", "+ $signed(product_6)"),
    ),
    Proof(accumulator, Accumulator, "k-induction", 5, Bug("`hi` is outside", r"\(decayed\) <= ", "(decayed) < ")),
)
