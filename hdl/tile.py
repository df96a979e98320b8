"""The tile datapath (§6.5, §6.6). Both halves take a new tile in every cycle."""

from amaranth import Module, Mux, Shape, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.hdl.gadgets import register, taps, tree, wire
from decima8.hdl.layouts import CHORD, COLUMN_SUM, FUSE, THR


def sum_shape(weight: Shape) -> Shape:
    return signed(weight.width + 7)


class WeightedSum(wiring.Component):
    """The chord times eight weights: `delta` from column sums, or a row's sum from its weights.

    `total` comes `LATENCY` cycles after `en`, `weights` and `chord`.
    """

    LATENCY = 3

    def __init__(self, weight: Shape) -> None:
        self._weight = weight
        weights = data.ArrayLayout(weight, LANES)
        super().__init__({"en": In(1), "chord": In(CHORD), "weights": In(weights), "total": Out(sum_shape(weight))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        en = taps(m, self.en, self.LATENCY - 1, "en")
        weights = register(self.weights.shape(), "operands")
        # Each has its own copy of the chord, since on an FPGA they lie far apart.
        chord = register(CHORD, "levels")
        products = [register(signed(self._weight.width + 4), f"product_{lane}") for lane in range(LANES)]
        total = register(self.total.shape(), "sum")
        with m.If(en[0]):
            m.d.sync += weights.eq(self.weights), chord.eq(self.chord)
        with m.If(en[1]):
            m.d.sync += [product.eq(weights[lane] * chord[lane]) for lane, product in enumerate(products)]
        with m.If(en[2]):
            m.d.sync += total.eq(tree(products))
        m.d.comb += self.total.eq(total)
        return m


def row_level(row_sum: Value) -> Value:
    """§6.5: what an unlocked tile drives on the lane of a row."""
    return Mux(row_sum <= 0, 0, Mux(row_sum > 8 * MAX_LEVEL, MAX_LEVEL, (row_sum + 7)[3:7]))


class Accumulator(wiring.Component):
    """An ACTIVE tile's accumulation, decay and fuse (§6.6, R1). Outputs come `LATENCY` cycles after `en`."""

    LATENCY = 3

    en: In(1)
    thr_cur: In(THR)
    locked: In(1)
    delta: In(sum_shape(COLUMN_SUM))
    fuse: In(FUSE)
    thr_next: Out(THR)
    locked_next: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        en = taps(m, self.en, self.LATENCY - 1, "en")

        raw, fuse, stirred = register(signed(17), "raw"), register(FUSE, "held_fuse"), register(1, "stirred")
        with m.If(en[0]):
            m.d.sync += [
                raw.eq(self.thr_cur + Mux(self.locked, 0, self.delta)),
                fuse.eq(self.fuse),
                stirred.eq(self.locked | self.delta.any()),
            ]

        # A tile that gets inside with no signal can only have decayed into it, so `decay > 0` needs no test.
        decayed, may_lock = register(THR, "decayed"), register(1, "may_lock")
        lo, hi = register(THR, "lo"), register(THR, "hi")
        negative = raw[-1]
        moved = wire(m, "moved", Mux(negative, raw + fuse.decay, raw - fuse.decay)[:17])
        crossed, overflowed = moved[16] != negative, moved[16] != moved[15]
        with m.If(en[1]):
            m.d.sync += [
                decayed.eq(Mux(crossed, 0, Mux(overflowed, Mux(negative, 0x8000, 0x7FFF), moved))),
                may_lock.eq((fuse.lo != fuse.hi) & (stirred | (raw < fuse.lo) | (raw > fuse.hi))),
                lo.eq(fuse.lo),
                hi.eq(fuse.hi),
            ]

        thr_next, locked_next = register(THR, "thr_held"), register(1, "locked_held")
        with m.If(en[2]):
            m.d.sync += thr_next.eq(decayed), locked_next.eq(may_lock & (lo <= decayed) & (decayed <= hi))
        m.d.comb += self.thr_next.eq(thr_next), self.locked_next.eq(locked_next)
        return m
