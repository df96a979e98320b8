"""A Conductor in hardware: it plays a script of `protocol.Step`s on a core, so that no host need count cycles."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from decima8.hdl.core import CORE
from decima8.hdl.gadgets import wire
from decima8.hdl.protocol import Phase, Step


class Conductor(wiring.Component):
    """Reads steps from `script` and writes what they return to `replies`. `idle` is high between steps."""

    script: In(stream.Signature(8))
    replies: Out(stream.Signature(8))
    core: Out(CORE)
    probe: Out(1)
    restart: Out(1)
    idle: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        script, replies, cfg, vsb = self.script, self.replies, self.core.cfg, self.core.vsb
        # `lengths` is a frame's two counts, shifted in a byte at a time.
        chord = Signal(32)
        lengths = Signal(40)
        count = Signal(3)
        skipping = Signal()
        counting = Signal()
        to_send, to_receive = lengths[:24], lengths[24:]
        m.d.comb += vsb.i.eq(chord), cfg.request.payload.eq(script.payload)

        def moved(target: Signal) -> Value:
            return Cat(target[8:], script.payload)

        # Adding `counting` in every bit subtracts one, and lets an iCE40 shift or count a bit in one cell.
        less = Cat((part + counting.replicate(len(part)))[: len(part)] for part in (to_send, to_receive))
        updated = wire(m, "updated", Mux(counting, less, moved(lengths)))

        def shift_in(target: Signal, shifted: Value, then: str) -> None:
            m.d.comb += script.ready.eq(1)
            with m.If(script.valid):
                m.d.sync += target.eq(shifted), count.eq(count + 1)
                with m.If(count == len(target) // 8 - 1):
                    m.d.sync += count.eq(0), counting.eq(1)
                    m.next = then

        with m.FSM():
            with m.State("STEP"), m.If(self.core.ready):
                m.d.comb += script.ready.eq(1), self.idle.eq(1)
                with m.If(script.valid), m.Switch(script.payload):
                    with m.Case(Step.FRAME, Step.FRAME_IF_FIRED):
                        m.d.sync += skipping.eq((script.payload == Step.FRAME_IF_FIRED) & ~self.core.pattern_fired)
                        m.d.sync += counting.eq(0)
                        m.next = "LENGTHS"
                    with m.Case(Step.FLASH):
                        m.next = "CHORD"
                    with m.Case(Step.PROBE):
                        m.d.comb += self.probe.eq(1)
                    with m.Case(Step.RESTART):
                        m.d.comb += self.restart.eq(1)

            with m.State("LENGTHS"):
                shift_in(lengths, updated, "SEND")
            with m.State("SEND"):
                m.d.comb += cfg.select.eq(~skipping)
                with m.If(to_send == 0):
                    m.next = "RECEIVE"
                with m.Else():
                    m.d.comb += script.ready.eq(1), cfg.request.valid.eq(script.valid)
                    with m.If(script.valid):
                        m.d.sync += to_send.eq(updated[: len(to_send)])
            with m.State("RECEIVE"):
                with m.If(to_receive == 0):
                    m.next = "STEP"
                with m.Else():
                    m.d.comb += cfg.select.eq(1), cfg.reply.ready.eq(replies.ready)
                    m.d.comb += replies.valid.eq(cfg.reply.valid), replies.payload.eq(cfg.reply.payload)
                    with m.If(replies.valid & replies.ready):
                        m.d.sync += to_receive.eq(updated[len(to_send) :])

            with m.State("CHORD"):
                shift_in(chord, moved(chord), "READ")
            with m.State("READ"):
                m.d.comb += vsb.req.eq(1)
                with m.If(vsb.phase == Phase.TURNAROUND):
                    m.next = "WRITE"
            with m.State("WRITE"), m.If((vsb.phase == Phase.WRITE) & vsb.oe):
                m.d.comb += vsb.ack.eq(1)
                m.d.sync += chord.eq(vsb.o)
                m.next = "READOUT"
            with m.State("READOUT"):
                m.d.comb += replies.valid.eq(1), replies.payload.eq(chord)
                with m.If(replies.ready):
                    m.d.sync += chord.eq(moved(chord)), count.eq(count + 1)
                    with m.If(count == 3):
                        m.d.sync += count.eq(0)
                        m.next = "STEP"
        return m
