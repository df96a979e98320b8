"""The host's side of `hdl.packets`: scripts into payloads, and payloads into packets and back."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from decima8.hdl.packets import CRC_BYTES, FILLER, MAX_PAYLOAD, SEQUENCE_BITS, SYNC
from decima8.testbench.script import parse

_HEAD_BYTES = 3
MAX_PACKET = _HEAD_BYTES + MAX_PAYLOAD + CRC_BYTES
#: It ends any packet that the bridge is in the middle of.
FLUSH = bytes([FILLER]) * MAX_PACKET


class Packet(NamedTuple):
    kind: int
    sequence: int
    payload: bytes = b""

    def encode(self) -> bytes:
        """
        >>> Packet(1, 5, b"hi").encode().hex(" ", -1)[:14]
        'd8 45 02 68 69'
        """
        body = bytes([self.kind << SEQUENCE_BITS | self.sequence, len(self.payload)]) + self.payload
        return bytes([SYNC]) + body + zlib.crc32(body).to_bytes(CRC_BYTES, "little")


def packets_in(heard: bytes) -> Iterator[Packet]:
    """Every whole and intact packet, wherever it starts."""
    start = -1
    while 0 <= (start := heard.find(SYNC, start + 1)) <= len(heard) - _HEAD_BYTES:
        header, length = heard[start + 1 : start + _HEAD_BYTES]
        packet = Packet(*divmod(header, 1 << SEQUENCE_BITS), heard[start + _HEAD_BYTES :][:length])
        if heard.startswith(packet.encode(), start):
            yield packet


def payloads(script: bytes) -> Iterator[tuple[bytes, int]]:
    """Cut a script into payloads, each with the length of its reply.

    A step whose reply overflows must end its payload. The rest of that reply starts the next ones.

    >>> from decima8.testbench.script import frame
    >>> [(len(payload), due) for payload, due in payloads(frame(bytes(300), 600) + frame(b"", 1))]
    [(255, 0), (51, 255), (0, 255), (6, 91)]
    """
    start = end = due = 0
    for step in parse(script):
        end += step.size
        while end - start > MAX_PAYLOAD:
            yield script[start : start + MAX_PAYLOAD], due
            start, due = start + MAX_PAYLOAD, 0
        due += step.reply_size
        while due > MAX_PAYLOAD:
            yield script[start:end], MAX_PAYLOAD
            start, due = end, due - MAX_PAYLOAD
    if start < end or due:
        yield script[start:end], due
