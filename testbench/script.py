"""Scripts for a Conductor: the bytes of `protocol.Step`s, to be joined and sent down a `Link`."""

import io
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from decima8.hdl.protocol import COMMANDS, Opcode, Step

PROBE = bytes([Step.PROBE])
RESTART = bytes([Step.RESTART])
_FRAMES = (Step.FRAME, Step.FRAME_IF_FIRED)
#: Steps of one byte that only benches understand. A Conductor in hardware skips them.
STRAY_BITS, FUSE = range(0x08, 0x10), range(0x80, 0x100)


class Answer(NamedTuple):
    #: What the steps returned, joined.
    replies: bytes
    #: Why the script was given up, if it was.
    complaint: str | None = None


class Link(Protocol):
    """A way to a core."""

    def exchange(self, script: bytes) -> Answer:
        """Play a script."""


def request(opcode: Opcode, *arguments: int) -> bytes:
    """The bytes of a CFG command.

    >>> request(Opcode.RESET_DOMAIN, 0x8001).hex()
    '040180'
    """
    fields = zip(COMMANDS[opcode].arguments, arguments, strict=True)
    return bytes([opcode]) + b"".join(value.to_bytes(field.size, "little") for field, value in fields)


def frame(send: bytes, receive: int = 0, step: Step = Step.FRAME) -> bytes:
    return bytes([step]) + len(send).to_bytes(3, "little") + receive.to_bytes(2, "little") + send


def flash(packed_chord: bytes) -> bytes:
    return bytes([Step.FLASH]) + packed_chord


def stray_bits(count: int) -> bytes:
    """Over SPI, the next frame ends this many bits into a further byte."""
    return bytes([STRAY_BITS[count]])


def interrupted_flash(packed_chord: bytes, cycles: int) -> bytes:
    """A flash, and a hardware reset 1 or more cycles after it is requested. It must end its script.

    Each byte of `FUSE` adds to the wait.
    """
    longest = len(FUSE) - 1
    return bytes([FUSE[longest]] * (cycles // longest) + [FUSE[cycles % longest]]) + flash(packed_chord)


class Parsed(NamedTuple):
    step: int
    send: bytes = b""
    receive: int = 0

    @property
    def size(self) -> int:
        """Its bytes in the script."""
        return len(frame(b"") if self.step in _FRAMES else PROBE) + len(self.send)

    @property
    def reply_size(self) -> int:
        return len(self.send) if self.step == Step.FLASH else self.receive


def parse(script: bytes) -> Iterator[Parsed]:
    """Take a script apart, for a Conductor that is not in hardware."""
    source = io.BytesIO(script)
    while code := source.read(1):
        step = code[0]
        if step in _FRAMES:
            send, receive = (int.from_bytes(source.read(size), "little") for size in (3, 2))
            yield Parsed(step, source.read(send), receive)
        else:
            yield Parsed(step, source.read(4 if step == Step.FLASH else 0))
