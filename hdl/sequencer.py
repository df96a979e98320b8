"""The phase sequencer: one event at a time (§4), and the VSB handshake (§5)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DOMAINS
from decima8.contract.errors import Status
from decima8.hdl.layouts import ARRAY_CONTROL, CFG_EVENTS, CHORD, STATUS, VSB
from decima8.hdl.protocol import Phase


class Sequencer(wiring.Component):
    """Runs EV_RESET_DOMAIN, EV_BAKE and EV_FLASH, in that order of precedence. Events that arrive meanwhile wait.

    A flash: the Conductor drives the chord and raises `req`; READ; at TURNAROUND it releases the VSB
    and lowers `req`; WRITE; it samples the VSB and pulses `ack`. `oe` is high in WRITE alone. With no
    bake, the handshake is the same, the readout is zero and the status is NotBaked.
    """

    vsb: In(VSB)
    events: In(CFG_EVENTS)
    array: Out(ARRAY_CONTROL)
    readout: In(CHORD)
    double_strait: In(1)
    #: The loader's verdict on what is staged. It settles within `VERDICT_LATENCY` cycles of the last byte.
    verdict: In(STATUS)
    empty_staging: Out(1)
    bake_waiting: Out(1)
    baked: Out(1)
    ready: Out(1)
    status: Out(STATUS)
    tag: Out(32)
    busy_cycles: Out(32)

    VERDICT_LATENCY = 4

    def elaborate(self, platform: object) -> Module:
        m = Module()
        vsb, array = self.vsb, self.array
        reset_waiting = Signal()
        first_strait = Signal()
        reset_mask = Signal(DOMAINS)
        settling = Signal(range(self.VERDICT_LATENCY))
        m.d.comb += vsb.o.eq(self.readout), array.reset_domain.payload.eq(reset_mask)

        with m.FSM() as fsm:
            with m.State("IDLE"):
                with m.If(reset_waiting):
                    m.d.comb += array.reset_domain.valid.eq(self.baked)
                    m.d.sync += reset_waiting.eq(0), reset_mask.eq(0)
                    self._report_baked(m)
                    m.next = "FINISH"
                with m.Elif(self.bake_waiting):
                    m.d.sync += settling.eq(self.VERDICT_LATENCY - 1)
                    m.next = "BAKE"
                with m.Elif(vsb.req & ~vsb.ack):
                    m.d.sync += array.chord.eq(vsb.i), vsb.phase.eq(Phase.READ), first_strait.eq(self.double_strait)
                    with m.If(self.baked):
                        m.d.sync += self.tag.eq(self.events.tag)
                    self._report_baked(m)
                    m.next = "TICK"

            with m.State("BAKE"):
                m.d.sync += settling.eq(settling - 1)
                with m.If(settling == 0):
                    m.d.comb += self.empty_staging.eq(1)
                    m.d.sync += self.status.eq(self.verdict), self.bake_waiting.eq(0)
                    with m.If(self.verdict == Status.OK):
                        m.d.comb += array.swap_bake.eq(1)
                        m.d.sync += self.baked.eq(1)
                    m.next = "FINISH"

            with m.State("TICK"), m.If(~array.busy):
                m.d.comb += array.tick.eq(self.baked)
                m.next = "READ"
            with m.State("READ"), m.If(~array.busy):
                with m.If(first_strait):  # R4: a whole tick, unseen at the pins.
                    m.d.comb += array.auto_reset.eq(1)
                    m.d.sync += first_strait.eq(0)
                    m.next = "TICK"
                with m.Else():
                    m.d.sync += vsb.phase.eq(Phase.TURNAROUND)
                    m.next = "TURNAROUND"
            with m.State("TURNAROUND"), m.If(~vsb.req):
                m.d.sync += vsb.phase.eq(Phase.WRITE), vsb.oe.eq(1)
                m.next = "WRITE"
            with m.State("WRITE"), m.If(vsb.ack):
                m.d.comb += array.auto_reset.eq(1)
                m.d.sync += vsb.phase.eq(Phase.IDLE), vsb.oe.eq(0)
                m.next = "FINISH"
            with m.State("FINISH"), m.If(~array.busy):
                m.next = "IDLE"

        with m.If(self.events.bake):
            m.d.sync += self.bake_waiting.eq(1)
        with m.If(self.events.reset_domain.valid):
            # Resets commute, so those that wait can merge.
            still_waiting = Mux(fsm.ongoing("IDLE"), 0, reset_mask)
            m.d.sync += reset_waiting.eq(1), reset_mask.eq(still_waiting | self.events.reset_domain.payload)

        m.d.comb += self.ready.eq(fsm.ongoing("IDLE") & ~self.bake_waiting & ~reset_waiting)
        with m.If(~self.ready | vsb.req):
            m.d.sync += self.busy_cycles.eq(self.busy_cycles + 1)
        return m

    def _report_baked(self, m: Module) -> None:
        m.d.sync += self.status.eq(Mux(self.baked, Status.OK.value, Status.NotBaked.value))
