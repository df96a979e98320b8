"""A half-duplex UART that works a bit at a time."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from decima8.hdl.gadgets import register

#: A byte's slots count up from its start bit. The data bits are 8 to 15, and the stop bit is 0.
_START = 7


class Uart(wiring.Component):
    """8N1 at `divisor` cycles a bit, four or more. Both directions share a shift register, so it hears itself.

    It sends bytes while `send` is high, and listens otherwise; `talking` says which the current byte is. To send,
    put bit number `index` on `bit` within two cycles. Each data bit enters `byte` from the top with a pulse of
    `shifted`, and `done` follows the eighth, a bit's time before the stop bit. Stop bits are not checked.
    """

    rx: In(1, init=1)
    tx: Out(1, init=1)
    send: In(1)
    talking: Out(1)
    index: Out(3)
    bit: In(1)
    byte: Out(8)
    shifted: Out(1)
    done: Out(1)

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rx = Signal(name="rx_safe")
        m.submodules.rx_sync = FFSynchronizer(self.rx, rx, init=1)
        busy = Signal()
        timer = register(range(self._divisor), "timer")
        slot = register(4, "slot")
        byte = register(8, "heard")
        is_data, is_start = slot[3], slot[0] & ~slot[3]
        m.d.comb += self.index.eq(slot), self.byte.eq(byte)
        m.d.sync += timer.eq(timer - 1), self.shifted.eq(0), self.done.eq(self.shifted & ~is_data)

        with m.If(~busy):
            # A whole bit finishes the last stop bit. Half of one leads to the middle of a start bit.
            m.d.sync += timer.eq(Mux(self.send, self._divisor - 1, (self._divisor - 1) // 2))
            m.d.sync += busy.eq(self.send | ~rx), self.talking.eq(self.send), slot.eq(_START)
        with m.Elif(timer == 0):
            m.d.sync += timer.eq(self._divisor - 1), slot.eq(slot + 1), self.shifted.eq(is_data)
            m.d.sync += self.tx.eq(~self.talking | Mux(is_data, self.bit, ~is_start))
            with m.If(is_data):
                m.d.sync += byte.eq(Cat(byte[1:], Mux(self.talking, self.bit, rx)))
            with m.Else():  # A start bit that is over by its middle was a glitch.
                m.d.sync += busy.eq(is_start & (self.talking | ~rx))
        return m
