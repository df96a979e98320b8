"""A `Link` over a serial port, to a board's `hdl.bridge.Bridge`."""

import errno
import logging
import random
import time
from contextlib import suppress

import numpy as np
import serial

from decima8.contract.errors import Decima8Error, InputError
from decima8.hdl.packets import BAUD, GREETING, SEQUENCE_BITS, VERSION, Kind
from decima8.testbench.framing import FLUSH, MAX_PACKET, Packet, packets_in, payloads
from decima8.testbench.readback import record_dtype
from decima8.testbench.script import Answer

log = logging.getLogger("decima8")

#: Seconds to wait for each try's reply, beyond the bytes' own time on the line.
TIME_OUTS = tuple(min(0.05 * 1.3**attempt, 0.5) for attempt in range(20))
MIN_BAUD, MAX_BAUD = 1200, 12_000_000
_POLL_SECONDS, _WRITE_SECONDS = 0.01, 5
_GREETING = record_dtype(GREETING)
_REFUSALS = {
    errno.ENOENT: "there is no such port",
    errno.EACCES: "permission denied; on Linux, join the group that owns it, usually dialout",
    errno.EISDIR: "it is not a serial port",
    **dict.fromkeys((errno.EBUSY, errno.EAGAIN), "another program is using it"),
}


class BoardError(Decima8Error):
    """A board cannot be reached, or has stopped answering."""


def _open(port: str, baud: int) -> serial.Serial:
    if not (isinstance(baud, int) and MIN_BAUD <= baud <= MAX_BAUD):
        raise InputError(f"a baud rate is a whole number from {MIN_BAUD} to {MAX_BAUD}, not {baud!r}")
    try:
        line = serial.Serial(port, baud, timeout=_POLL_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True)
    except (OSError, ValueError) as error:
        cause = _REFUSALS.get(getattr(error, "errno", 0), f"it is no serial port that can run at {baud} baud ({error})")
        raise BoardError(f"cannot open {port}: {cause}") from None
    # Or an FTDI chip holds each reply for 16 ms. Only some ports, and only on Linux, have the setting.
    with suppress(ValueError, AttributeError, NotImplementedError):
        line.set_low_latency_mode(True)
    return line


class SerialLink:
    """A session with a bridge, which starts by resetting the core. One packet at a time is on the line."""

    def __init__(self, port: str, baud: int = BAUD) -> None:
        self.port, self._line = port, _open(port, baud)
        #: How many packets were sent again.
        self.retries = 0
        # A reply that is left from an earlier session is unlikely to have this number.
        self._sequence = random.SystemRandom().getrandbits(SEQUENCE_BITS)
        self._in_step = True
        try:
            greeting = self._ask(Kind.OPEN).payload
            if greeting[:1] != bytes([VERSION]) or len(greeting) != _GREETING.itemsize:
                found = f"version {greeting[0]}" if greeting else "an echo"
                raise BoardError(f"{port} answers with {found}, not with version {VERSION} of the bridge's protocol")
        except BaseException:
            self._line.close()
            raise
        self.clock_hz = int(np.frombuffer(greeting, _GREETING)["clock_hz"][0])

    def exchange(self, script: bytes) -> Answer:
        if not self._in_step:
            raise BoardError(f"the session on {self.port} is closed, or broke off in mid-script; open a new one")
        self._in_step, replies = False, bytearray()
        for payload, due in payloads(script):
            reply = self._ask(Kind.PLAY, payload)
            if reply.kind == Kind.CLOSE:
                return Answer(bytes(replies), "the board ended the session: its core hung, or it was reset")
            if len(reply.payload) != due:
                return Answer(bytes(replies), f"the board replied with {len(reply.payload)} bytes, not {due}")
            replies += reply.payload
        self._in_step = True
        return Answer(bytes(replies))

    def close(self) -> None:
        """Leave the core to the board's pins, with its bake and its state."""
        if not self._line.is_open:
            return
        healthy, self._in_step = self._in_step, False
        with self._line:
            try:
                self._ask(Kind.CLOSE, tries=None if healthy else 2)
            except BoardError as error:
                if healthy:
                    log.warning("The session may still be open: %s", error)

    def _ask(self, kind: Kind, payload: bytes = b"", tries: int | None = None) -> Packet:
        """Send a new packet until it is answered."""
        self._sequence = (self._sequence + 1) % (1 << SEQUENCE_BITS)
        request, time_outs = Packet(kind, self._sequence, payload).encode(), TIME_OUTS[:tries]
        kinds = (kind, Kind.CLOSE) if kind == Kind.PLAY else (kind,)
        heard, line = b"", self._line
        try:
            for attempt, seconds in enumerate(time_outs):
                self.retries += attempt > 0
                sent = FLUSH + request if attempt or kind == Kind.OPEN else request
                line.write(sent)
                deadline = time.monotonic() + seconds + (len(sent) + MAX_PACKET) * 10 / line.baudrate
                while time.monotonic() < deadline:
                    heard = heard[-MAX_PACKET:] + line.read(1) + line.read(line.in_waiting)
                    for reply in packets_in(heard):
                        if reply.sequence == self._sequence and reply.kind in kinds:
                            return reply
        except OSError as error:
            raise BoardError(f"lost {self.port}: {error}") from None
        raise BoardError(
            f"no {'intact ' * bool(heard)}reply from {self.port} in {len(time_outs)} tries at {line.baudrate} baud: "
            + ("check the baud rate and the cable" if heard else "check the port, the cable and the board's bitstream")
        )
