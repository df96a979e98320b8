"""The packets on a board's serial line. The bridge and the host's driver are both made from this.

A packet is `SYNC`, a header, the payload's length, the payload, and the CRC-32 of all but `SYNC`.
"""

from enum import IntEnum

from decima8.hdl.protocol import Field

BOARD_MODULE = "decima8_board"
VERSION = 1
#: 8N1. FTDI's chips make it exactly, and so does any clock that is a multiple of 3 MHz, from 12 MHz up.
BAUD = 3_000_000
#: The fewest clock cycles in a bit.
MIN_DIVISOR = 4

SYNC = 0xD8
#: Its only low bit is the start bit, so a run of these also finds the bytes' boundaries again.
FILLER = 0xFF
MAX_PAYLOAD = 255
CRC_BYTES = 4
#: The header's low bits count packets. The two above them are the `Kind`.
SEQUENCE_BITS = 6
#: The bridge gives up on a core that takes no byte of a script for 2 ** this many cycles.
PATIENCE_BITS = 22


class Kind(IntEnum):
    """What a packet asks for. Its reply has the same header, but says CLOSE if no session is open."""

    #: The payload continues the Conductor's script. The reply's is what that returned.
    PLAY = 0
    #: Take the core, and reset it and the Conductor. The reply's payload is the `GREETING`.
    OPEN = 1
    #: Leave the core, as it is, to the pins.
    CLOSE = 3


GREETING = (Field("version", 1, "`VERSION`"), Field("clock_hz", 4, "The core's clock"))
