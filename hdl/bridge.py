"""The UART bridge: a Conductor whose scripts come in the packets of `packets`."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from decima8.contract.errors import InputError
from decima8.hdl.conductor import Conductor
from decima8.hdl.core import CORE
from decima8.hdl.gadgets import register, taps
from decima8.hdl.layouts import record
from decima8.hdl.packets import (
    BAUD,
    CRC_BYTES,
    GREETING,
    MIN_DIVISOR,
    PATIENCE_BITS,
    SEQUENCE_BITS,
    SYNC,
    VERSION,
    Kind,
)
from decima8.hdl.uart import Uart

#: `control` and `closing` are the bits of a `Kind`.
_HEADER = data.StructLayout({"sequence": SEQUENCE_BITS, "control": 1, "closing": 1})


class Bridge(wiring.Component):
    """Takes a packet, plays it if its CRC is right, and replies. It hears nothing while it plays or replies.

    A packet whose sequence number has the parity of the last one is a repeat: it gets the kept reply, and is not
    played. A packet is over when the Conductor asks for a byte beyond it, or has one more than a reply can hold.
    `active` lasts from OPEN until CLOSE, or until the core hangs. `restart` must reset the core within a cycle.

    `clock_hz` is only reported; the default is what gives `BAUD`. `distributed` keeps the buffer out of block RAM.
    """

    rx: In(1, init=1)
    tx: Out(1, init=1)
    core: Out(CORE)
    restart: Out(1)
    active: Out(1)

    def __init__(
        self, divisor: int, *, distributed: bool = False, clock_hz: int | None = None, patience: int = PATIENCE_BITS
    ) -> None:
        if divisor < MIN_DIVISOR:
            raise InputError(f"a bridge needs at least {MIN_DIVISOR} clock cycles a bit, not {divisor}")
        clock_hz = divisor * BAUD if clock_hz is None else clock_hz
        if not 0 < clock_hz < 1 << 32:
            raise InputError(f"a bridge cannot report a clock of {clock_hz} Hz")
        self._greeting = record(GREETING).const({"version": VERSION, "clock_hz": clock_hz}).as_value()
        self._attributes = {"no_rw_check": 1} | ({"ram_style": "distributed"} if distributed else {})
        self._divisor, self._patience = divisor, patience
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.uart = uart = Uart(self._divisor)
        m.d.comb += uart.rx.eq(self.rx), self.tx.eq(uart.tx)
        # The UART hears itself, so the same states and registers serve a request and its reply.
        header = register(_HEADER, "header")
        length = register(8, "length")
        checked = register(range(CRC_BYTES), "checked")
        parity = register(1, "parity")
        intact = register(1, "intact")
        # Byte `at` of the payload is next, unless that has `ended`. The kept reply has `filled` bytes.
        at = register(8, "at")
        ended = register(1, "ended")
        filled = register(8, "filled")
        advance = register(1, "advance")
        playing = Signal()
        finished = register(1, "finished")
        waited = register(self._patience + 1, "waited")
        m.d.sync += self.restart.eq(0)

        with m.FSM() as fsm:
            with m.State("SYNC"), m.If(uart.done & Mux(uart.send, uart.talking, uart.byte == SYNC)):
                m.next = "HEADER"
            with m.State("HEADER"), m.If(uart.done):
                m.d.sync += header.eq(uart.byte)
                m.next = "LENGTH"
            with m.State("LENGTH"), m.If(uart.done):
                m.d.sync += length.eq(uart.byte), checked.eq(0)
                m.next = "PAYLOAD"
            with m.State("PAYLOAD"), m.If(ended):
                m.next = "CRC"
            with m.State("CRC"), m.If(uart.done):
                m.d.sync += checked.eq(checked + 1)
                with m.If(checked == CRC_BYTES - 1):
                    m.next = "JUDGE"
            with m.State("JUDGE"):
                m.next = "SYNC"
                with m.If(uart.send | ~intact):
                    m.d.sync += uart.send.eq(0)
                with m.Elif(header.control):
                    m.d.sync += self.active.eq(~header.closing), self.restart.eq(~header.closing)
                    m.d.sync += parity.eq(header.sequence[0]), filled.eq(len(self._greeting) // 8), uart.send.eq(1)
                with m.Elif(self.active & (header.sequence[0] != parity)):
                    m.d.sync += parity.eq(header.sequence[0]), filled.eq(0), playing.eq(1)
                    m.next = "PLAY"
                with m.Else():
                    m.d.sync += uart.send.eq(1)
            with m.State("PLAY"), m.If(finished | waited[-1]):
                m.d.sync += playing.eq(0), uart.send.eq(1), self.active.eq(finished), self.restart.eq(~finished)
                m.next = "SYNC"

        # The lower half holds the request, and the upper the reply. One is read while the other is written.
        m.submodules.buffer = buffer = Memory(shape=8, depth=2 << len(at), init=[], attrs=self._attributes)
        write, read = buffer.write_port(), buffer.read_port()
        conductor = self._conductor(m)
        script, replies = conductor.script, conductor.replies
        in_payload, taken = fsm.ongoing("PAYLOAD"), script.valid & script.ready
        arrived = uart.done & in_payload
        m.d.comb += read.addr.eq(Cat(at, ~playing)), script.payload.eq(read.data)
        m.d.comb += write.addr.eq(Cat(Mux(playing, filled, at), playing)), write.en.eq(arrived | replies.ready)
        written = register(8, "written")
        m.d.sync += written.eq(Mux(playing, replies.payload, uart.byte))
        m.d.comb += write.data.eq(written)

        # All that the Conductor sees comes from registers: a script byte in four cycles, a reply byte in two.
        moving = taken | Cat(taps(m, advance, 1, "advance")).any()
        m.d.sync += [
            advance.eq(arrived | taken),
            at.eq(Mux(in_payload | playing, at + advance, 0)),
            ended.eq((at == length) & ~fsm.ongoing("LENGTH")),
            script.valid.eq(playing & ~ended & ~moving),
            replies.ready.eq(playing & replies.valid & ~replies.ready & ~filled.all()),
            finished.eq(playing & (ended & script.ready | filled.all() & replies.valid)),
            waited.eq(Mux(playing & ~advance, waited + 1, 0)),
        ]
        with m.If(replies.ready):
            m.d.sync += filled.eq(filled + 1)
        with m.If(~self.active & uart.send):
            m.d.sync += filled.eq(0)

        # A CRC that is fed its own lowest bit, inverted, only shifts: that is how it is sent.
        m.submodules.crc = crc = ResetInserter(fsm.ongoing("SYNC"))(CRC32_ISO_HDLC(data_width=1).create())
        m.d.comb += crc.valid.eq(uart.shifted), crc.data.eq(uart.byte[-1] ^ (uart.send & fsm.ongoing("CRC")))
        m.d.sync += intact.eq(crc.match_detected)

        def bit_of(byte: Value) -> Value:
            return byte.bit_select(uart.index, 1)

        greeting = self._greeting.bit_select(Cat(uart.index, at[:3]), 1)
        bits = {
            "SYNC": bit_of(Const(SYNC, 8)),
            "HEADER": bit_of(Cat(header.sequence, Mux(self.active, header.control, Const(Kind.CLOSE, 2)))),
            "LENGTH": bit_of(filled),
            "PAYLOAD": Mux(header.control, greeting, bit_of(read.data)),
            "CRC": crc.crc[0],
        }
        m.d.sync += uart.bit.eq(Cat(fsm.ongoing(state) & bit for state, bit in bits.items()).any())
        return m

    def _conductor(self, m: Module) -> Conductor:
        """Add the Conductor. Its requests reach the core a cycle late, which the script's slow pace allows."""
        conductor = Conductor()
        m.submodules.conductor = ResetInserter(self.restart)(conductor)
        ours, cfg = conductor.core.cfg, self.core.cfg
        select = Signal()
        requesting = Signal()
        wiring.connect(m, conductor.core, wiring.flipped(self.core))
        m.d.sync += select.eq(ours.select), requesting.eq(ours.request.valid)
        m.d.comb += cfg.select.eq(select), cfg.request.valid.eq(requesting)
        with m.If(conductor.restart):
            m.d.sync += self.restart.eq(1)
        return conductor
