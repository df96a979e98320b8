"""What a Conductor must know to talk to a core: the phases, the CFG commands and the registers.

The RTL, the host's driver and the exported datasheet are all made from these tables.
"""

from enum import IntEnum
from typing import NamedTuple

TOP_MODULE = "decima8"
CORE_MODULE = "decima8_core"
#: The pins of `TOP_MODULE` and the byte-wide CFG port together. This is what gets mapped onto cells.
CHIP_MODULE = "decima8_chip"

#: SCLK's period, and CS's set-up, hold and rest times, in periods of `clk`.
MIN_SCLK_PERIOD = 6
MIN_CS_TIME = 3


class Port(NamedTuple):
    name: str
    direction: str
    width: int
    meaning: str


_COMMON_PORTS = (
    Port("clk", "input", 1, "The only clock; everything moves on its rising edge"),
    Port("rst", "input", 1, "Synchronous and active high; it leaves the fabric NotBaked"),
    Port("ready", "output", 1, "No event is running or waiting"),
    Port("pattern_fired", "output", 1, "A tile with a non-zero pattern fired in the last flash"),
    Port("vsb_req", "input", 1, "Raise it to start a flash; lower it at TURNAROUND"),
    Port("vsb_ack", "input", 1, "Raise it once the readout is taken; lower it at IDLE"),
    Port("vsb_phase", "output", 2, "The phase"),
)
#: The ports of `TOP_MODULE`.
PINS = (
    *_COMMON_PORTS,
    Port("vsb", "inout", 32, "Lane n is bits 4n+3..4n. The Island drives it in WRITE alone"),
    Port("cfg_cs_n", "input", 1, "SPI chip select, active low; a frame lasts while it is low"),
    Port("cfg_sclk", "input", 1, "SPI clock, mode 0"),
    Port("cfg_mosi", "input", 1, "SPI data in, most significant bit first"),
    Port("cfg_miso", "output", 1, "SPI data out; high impedance while `cfg_cs_n` is high"),
)
#: The ports of `CORE_MODULE`.
CORE_PORTS = (
    *_COMMON_PORTS,
    Port("vsb_i", "input", 32, "The chord, taken in the cycle before READ"),
    Port("vsb_o", "output", 32, "The readout"),
    Port("vsb_oe", "output", 1, "High in WRITE alone"),
    Port("cfg_select", "input", 1, "A frame lasts while it is high; keep it low for a cycle between frames"),
    Port("cfg_request_valid", "input", 1, "`cfg_request_payload` is the frame's next byte; it is never refused"),
    Port("cfg_request_payload", "input", 8, "A byte to the core"),
    Port("cfg_reply_valid", "output", 1, "`cfg_reply_payload` is the reply's next byte"),
    Port("cfg_reply_ready", "input", 1, "With `cfg_reply_valid`: the byte is taken"),
    Port("cfg_reply_payload", "output", 8, "A byte from the core"),
)


class Phase(IntEnum):
    """The rhythm plane (§3.2). One bit changes at each step, so another clock domain can follow it."""

    IDLE = 0b00
    READ = 0b01
    TURNAROUND = 0b11
    WRITE = 0b10


class Opcode(IntEnum):
    """The first byte of a CFG frame."""

    STAGE = 0x01
    STAGE_MORE = 0x02
    BAKE = 0x03
    RESET_DOMAIN = 0x04
    SET_TAG = 0x05
    REGISTERS = 0x10
    WINNERS = 0x11
    TILES = 0x12
    FIRED = 0x13


class Field(NamedTuple):
    """A little-endian number in a frame."""

    name: str
    size: int
    meaning: str = ""


class Command(NamedTuple):
    arguments: tuple[Field, ...]
    meaning: str


COMMANDS = {
    Opcode.STAGE: Command((), "Empty staging; the rest of the frame is the start of a blob"),
    Opcode.STAGE_MORE: Command((), "The rest of the frame continues the staged blob"),
    Opcode.BAKE: Command((), "EV_BAKE"),
    Opcode.RESET_DOMAIN: Command((Field("mask", 2),), "EV_RESET_DOMAIN"),
    Opcode.SET_TAG: Command((Field("tag", 4),), "Set the tag of the flashes that follow"),
    Opcode.REGISTERS: Command((Field("offset", 1),), "Read the registers, from that byte on"),
    Opcode.WINNERS: Command((Field("domain", 1),), "Read winner records, from that domain on"),
    Opcode.TILES: Command((Field("x", 1), Field("y", 1)), "Read tile records along row y, from column x on"),
    Opcode.FIRED: Command(
        (Field("byte", 1), Field("y", 1)),
        "Read which tiles of row y fired, from that byte on: column x is bit x % 8 of byte x // 8",
    ),
}

#: These describe the last event, and the last flash.
RESULT_REGISTERS = (
    Field("status", 1, "The status code of the last event"),
    Field("busy", 1, "1 while an event runs or waits; the inverse of `ready`"),
    Field("flags32", 4, "FLAGS32: bit 0 baked, bit 1 a lane clipped, bit 2 a collision, bits 16..31 where"),
    Field("tag", 4, "The tag of the last flash"),
    Field("readout", 4, "Its readout, lane 0 in the lowest nibble"),
    Field("bus_clip", 1, "Its clipped lanes"),
    Field("pattern_fired", 1, "1 if a tile with a non-zero pattern fired in it"),
    Field("auto_reset_mask16", 2, "The domains that its auto-reset cleared"),
    Field("winner_domain_mask16", 2, "The domains that had a winner"),
    Field("fired_count", 2, "How many tiles fired"),
)
REGISTERS = (
    *RESULT_REGISTERS,
    Field("busy_cycles", 4, "Clock cycles spent on events since reset, modulo 2^32"),
    Field("bake_id", 4, "Of the running bake"),
    Field("profile_id", 4, "Of the running bake"),
    Field("settle_ns", 2, "Of the running bake; it has no effect"),
    Field("core_width", 1, "W"),
    Field("core_height", 1, "H"),
    Field("core_engines", 1, "P"),
)
WINNER_RECORD = (
    Field("tile", 2, "The winner's id, or 0xFFFF for none"),
    Field("pattern", 2, "Its pattern, or 0"),
    Field("priority", 1, "Its priority, or 0"),
)
TILE_RECORD = (
    Field("thr_cur", 2, "The accumulator, signed"),
    Field("locked", 1, "0 or 1"),
)


class Step(IntEnum):
    """The first byte of a step in the script of `hdl.conductor.Conductor`. Each waits for `ready`."""

    #: Then u24 bytes to send, u16 bytes to receive, and the bytes to send.
    FRAME = 0
    #: The same, but the core sees it only if `pattern_fired` is high. It must ask for no reply.
    FRAME_IF_FIRED = 1
    #: Then the chord as four bytes. It answers with four bytes: what the VSB showed in WRITE.
    FLASH = 2
    #: Pulse `probe`.
    PROBE = 3
    #: Pulse `restart`.
    RESTART = 4
