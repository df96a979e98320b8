"""cocotb drivers for the pins of §3. Their timing is drawn from `random`, which cocotb seeds for each test."""

import random
from typing import Any, Self

import cocotb
from cocotb.triggers import ClockCycles, First, Timer

from decima8.hdl.protocol import MIN_CS_TIME, MIN_SCLK_PERIOD, Phase, Step
from decima8.testbench.bench import PATIENCE
from decima8.testbench.script import FUSE, STRAY_BITS, Answer, parse

_CLOCK_PS = 10_000
_RESET_CYCLES = 3
#: The bits of the pin shell's `broken`.
_RULES = (
    "the Island drove the VSB outside WRITE",
    "WRITE began before the Conductor had released the VSB, or the Island did not drive it",
    "MISO was driven while CS was high, or floated while it was low",
    "the phases came out of order, or did not start from IDLE",
)


def cycles(count: float) -> Timer:
    """A wait of `count` clock periods, whole or not."""
    return Timer(max(1, round(count * _CLOCK_PS)), "ps")


def _a_while(least: float = 0) -> Timer:
    """A wait that ends at any phase of the clock, and often close to the least that is allowed."""
    return cycles(least + random.random() * random.choice([0.1, 1, 1, 5]))


async def _until(signal: Any, value: int) -> None:
    while signal.value != value:
        timeout = cycles(PATIENCE)
        if await First(signal.value_change, timeout) is timeout:
            raise TimeoutError(f"the core hangs: {signal._name} never became {value}")


class SpiDriver:
    """An SPI controller in mode 0, whose clock has `period` cycles of the core's."""

    def __init__(self, shell: Any, period: float) -> None:
        self._shell = shell
        self._half = cycles(period / 2)

    async def clock_out(self, data: bytes, bits: int | None = None) -> bytes:
        """Send `data`, or only its first `bits`, and leave CS as it is. Return what MISO carried."""
        sclk, mosi, miso = self._shell.cfg_sclk, self._shell.cfg_mosi, self._shell.miso
        heard = []
        for bit in "".join(f"{byte:08b}" for byte in data)[:bits]:
            mosi.value = bit == "1"
            await self._half
            heard.append(str(miso.value))
            sclk.value = 1
            await self._half
            sclk.value = 0
        return bytes(int("".join(heard[at : at + 8]), 2) for at in range(0, len(heard) - 7, 8))

    async def transfer(self, data: bytes, bits: int | None = None) -> bytes:
        """The same as one frame."""
        self._shell.cfg_cs_n.value = 0
        await _a_while(MIN_CS_TIME - MIN_SCLK_PERIOD / 2)
        heard = await self.clock_out(data, bits)
        await _a_while(MIN_CS_TIME)
        self._shell.cfg_cs_n.value = 1
        await _a_while(MIN_CS_TIME)
        return heard

    async def frame(self, send: bytes, receive: int = 0, stray_bits: int = 0) -> bytes:
        """Send a command, and after the dummy byte take its reply. What goes out meanwhile is noise."""
        size = len(send) + (receive + 1 if receive else 0)
        padded = send + random.randbytes(size - len(send) + 1)
        return (await self.transfer(padded, 8 * size + stray_bits))[len(send) + 1 :]


class VsbDriver:
    """The Conductor's side of a flash (§5), in two halves so that a test can act between them."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell

    async def offer(self, chord: bytes) -> None:
        """Start a flash, and return in READ or later."""
        shell = self._shell
        shell.chord.value, shell.driving.value = int.from_bytes(chord, "little"), 1
        await _a_while()
        shell.vsb_req.value = 1
        await _until(shell.vsb_phase, Phase.READ)

    async def collect(self) -> bytes:
        """Finish the flash, and return the readout."""
        shell = self._shell
        await _until(shell.vsb_phase, Phase.TURNAROUND)
        await _a_while()
        shell.driving.value = 0
        await _a_while()
        shell.vsb_req.value = 0
        await _until(shell.vsb_phase, Phase.WRITE)
        await _a_while(1)
        readout: int = shell.sensed.value.to_unsigned()
        shell.vsb_ack.value = 1
        await _until(shell.vsb_phase, Phase.IDLE)
        await _a_while()
        shell.vsb_ack.value = 0
        return readout.to_bytes(4, "little")


class Pins:
    """A Conductor at the pins: it plays the same scripts as the one in hardware."""

    def __init__(self, shell: Any, sclk_period: float) -> None:
        self._shell = shell
        self.spi, self.vsb = SpiDriver(shell, sclk_period), VsbDriver(shell)

    @classmethod
    async def start(cls, shell: Any, sclk_period: float = MIN_SCLK_PERIOD + 0.1) -> Self:
        pins = cls(shell, sclk_period)
        shell.cfg_cs_n.value, shell.cfg_sclk.value = 1, 0
        await pins.reset()
        return pins

    async def reset(self) -> None:
        """Reset the Island, and give up any flash."""
        shell = self._shell
        await ClockCycles(shell.clk, 1, rising=False)
        await cycles(0.25)
        shell.rst.value, shell.driving.value, shell.vsb_req.value, shell.vsb_ack.value = 1, 0, 0, 0
        await cycles(_RESET_CYCLES)
        shell.rst.value = 0
        await _a_while(MIN_CS_TIME)

    async def _interrupt(self, chord: bytes, wait: int) -> None:
        async def flash() -> None:
            await self.vsb.offer(chord)
            await self.vsb.collect()

        flashing = cocotb.start_soon(flash())
        await cycles(wait)
        flashing.cancel()
        await self.reset()

    async def exchange(self, script: bytes) -> Answer:
        """Play a script, until the core hangs or breaks a rule of the shared wires."""
        shell, replies, stray_bits, fuse = self._shell, b"", 0, 0
        for step, send, receive in parse(script):
            try:
                await _until(shell.ready, 1)
                await _a_while()
                if step in STRAY_BITS:
                    stray_bits = STRAY_BITS.index(step)
                elif step in FUSE:
                    fuse += FUSE.index(step)
                elif step == Step.FLASH and fuse:
                    await self._interrupt(send, fuse)
                elif step == Step.FLASH:
                    await self.vsb.offer(send)
                    replies += await self.vsb.collect()
                elif step == Step.RESTART:
                    await self.reset()
                elif step == Step.FRAME or shell.pattern_fired.value:
                    replies += await self.spi.frame(send, receive, stray_bits)
                    stray_bits = 0
            except TimeoutError as error:
                return Answer(replies, str(error))
            broken = [rule for bit, rule in enumerate(_RULES) if shell.broken.value.to_unsigned() >> bit & 1]
            if broken:
                return Answer(replies, "; ".join(broken))
        return Answer(replies)
