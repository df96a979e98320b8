"""BUS16 (§9)."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.hdl.layouts import CHORD, pulse


class Bus16(wiring.Component):
    """The saturating sum of one drive a cycle. Latency: one cycle; `clear` beats `drive`."""

    clear: In(1)
    drive: In(pulse(CHORD))
    levels: Out(CHORD)
    clip: Out(LANES)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        with m.If(self.clear):
            m.d.sync += self.levels.eq(0), self.clip.eq(0)
        with m.Elif(self.drive.valid):
            for lane in range(LANES):
                # Drives are never negative, so clamping early equals clamping last.
                total = self.levels[lane] + self.drive.payload[lane]
                with m.If(total > MAX_LEVEL):
                    m.d.sync += self.levels[lane].eq(MAX_LEVEL), self.clip[lane].eq(1)
                with m.Else():
                    m.d.sync += self.levels[lane].eq(total)
        return m
