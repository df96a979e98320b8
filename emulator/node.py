"""A fabric on the network: packets in, flashes, packets out (§18)."""

import logging
import select
import socket
import time
from collections import Counter
from contextlib import ExitStack, suppress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import ALL_DOMAINS, LANES, MAX_LEVEL
from decima8.contract.errors import InputError
from decima8.contract.fabric import Batch, Fabric
from decima8.contract.packet import PACKET, Has, Packets, result_packets, well_formed
from decima8.emulator.engine import Emulator

log = logging.getLogger("decima8")
Address = tuple[str, int]
LISTEN, SEND = ("127.0.0.1", 9901), ("127.0.0.1", 9902)
COUNTERS = "received flashes sent unsent short long malformed repeats clipped gaps missing_tags out_of_order"
#: Packets that have queued up are played together.
_AT_ONCE = 512
_BUFFER_BYTES = 8 << 20


def _resolved(address: Address) -> tuple[socket.AddressFamily, tuple[object, ...]]:
    try:
        family, *_, found = min(socket.getaddrinfo(*address, type=socket.SOCK_DGRAM))  # IPv4, if there is a choice.
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot find {address[0]}: {error}") from None
    return family, found


class Node:
    """Applies each packet's reset mask, flashes its bus if it has one, and sends a packet for each flash.

    With `upstream`, the sender is upstream's node: its mask 0xFFFF means no reset, and it repeats a flash's tag for
    each winning domain.
    """

    def __init__(self, fabric: Fabric, listen: Address = LISTEN, send: Address = SEND, *, upstream: bool = False):
        self.counts = Counter(dict.fromkeys(COUNTERS.split(), 0))
        self._fabric, self._upstream = fabric, upstream
        self._last_tag: int | None = None
        self._quiet_until = 0.0
        if isinstance(fabric, Emulator):  # Packets would be lost while it loaded its kernels.
            spare = Emulator(Bake.build(1, 1))
            spare.run([[0] * LANES])
            spare.reset_domain(1)
        (family, local), (far_family, self._far) = _resolved(listen), _resolved(send)
        with ExitStack() as sockets:
            self._in = sockets.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            self._out = sockets.enter_context(socket.socket(far_family, socket.SOCK_DGRAM))
            self._in.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
            self._in.setblocking(False)
            try:
                self._in.bind(local)
            except OSError as error:
                raise InputError(f"cannot listen on {listen[0]}:{listen[1]}: {error.strerror}") from None
            self._sockets = sockets.pop_all()

    @property
    def address(self) -> Address:
        """Where it listens. With port 0, the system chose one."""
        return self._in.getsockname()[:2]

    def poll(self, seconds: float | None = None, most: int = _AT_ONCE) -> int:
        """Wait so long for a packet, and serve those that have come. Return how many there were."""
        datagrams: list[bytes] = []
        if select.select([self._in], [], [], seconds)[0]:
            with suppress(BlockingIOError):
                for _ in range(min(most, _AT_ONCE)):
                    datagrams.append(self._in.recv(PACKET.itemsize + 1))  # noqa: PERF401
            answers = self.answer(datagrams).tobytes()
            self.counts["sent"] += len(answers) // PACKET.itemsize  # Before a neighbour can see them.
            for at in range(0, len(answers), PACKET.itemsize):
                try:
                    self._out.sendto(answers[at : at + PACKET.itemsize], self._far)
                except OSError as error:
                    self.counts.update(sent=-1, unsent=1)
                    self._warn("Cannot send: %s", error.strerror)
        return len(datagrams)

    def answer(self, datagrams: list[bytes]) -> Packets:
        """The packets to send for these."""
        packets = self._sound(datagrams)
        resets, flashing = packets["reset_mask16"], np.flatnonzero(packets["flags"] & Has.BUS.value)
        if self._upstream:
            resets = np.where(resets == ALL_DOMAINS, 0, resets)
        flashing = flashing[self._follow(packets["frame_tag"][flashing])]
        # A reset that comes with no flash joins the next flash's.
        masks = np.bitwise_or.reduceat(np.append(resets, np.uint16(0)), np.append(0, flashing + 1))
        levels = packets["bus16"][flashing]
        trace = self._fabric.play(Batch(np.minimum(levels, MAX_LEVEL), masks[:-1], False, 0, False))
        if masks[-1]:
            self._fabric.reset_domain(masks[-1])
        self.counts["flashes"] += len(trace)
        self.counts["clipped"] += int((levels > MAX_LEVEL).any(axis=1).sum())
        return result_packets(trace, packets["frame_tag"][flashing])

    def _sound(self, datagrams: list[bytes]) -> Packets:
        size = PACKET.itemsize
        whole = [each for each in datagrams if len(each) == size]
        if len(whole) < len(datagrams):
            self.counts.update("short" if len(each) < size else "long" for each in datagrams if len(each) != size)
        packets = np.frombuffer(b"".join(whole), PACKET)
        sound = packets[well_formed(packets)]
        self.counts["received"] += len(datagrams)
        self.counts["malformed"] += len(packets) - len(sound)
        return sound

    def _follow(self, tags: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Count the tags that do not follow the one before. Return which are flashes of their own."""
        if not len(tags):
            return np.zeros(0, bool)
        before = int(tags[0]) - 1 & 0xFFFF_FFFF if self._last_tag is None else self._last_tag
        steps, self._last_tag = np.diff(tags, prepend=np.uint32(before)).view(np.int32), int(tags[-1])
        if (steps != 1).any():
            gaps = np.flatnonzero(steps > 1)
            found = {"gaps": len(gaps), "missing_tags": (steps[gaps] - 1).sum(), "repeats": (steps == 0).sum()}
            self.counts.update({name: int(n) for name, n in found.items()}, out_of_order=int((steps < 0).sum()))
            if len(gaps):
                self._warn("Tags are missing before %d: %d so far", tags[gaps[0]], self.counts["missing_tags"])
        return (steps != 0) | (not self._upstream)

    def _warn(self, *message: object) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + 1
            log.warning(*message)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sockets.close()
