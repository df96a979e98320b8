"""The host's driver: the contract's events as Conductor scripts, and the replies as results."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import declared_grid, decode_bake
from decima8.contract.constants import ALL_DOMAINS
from decima8.contract.errors import BakeError, Decima8Error, NotBaked, Status
from decima8.contract.fabric import Batch, Fabric
from decima8.contract.nibbles import pack_nibbles, unpack_nibbles
from decima8.contract.results import RECORD, State, Trace
from decima8.contract.tlv import topology_first
from decima8.hdl.protocol import REGISTERS, WINNER_RECORD, Opcode, Step
from decima8.hdl.shape import CoreShape
from decima8.testbench.readback import READ_CLOCK, RESULT, BackDoor, FrontDoor, record_dtype
from decima8.testbench.script import RESTART, Link, flash, frame, interrupted_flash, request, stray_bits

_REGISTERS = record_dtype(REGISTERS)
_READ_REGISTERS = frame(request(Opcode.REGISTERS, 0), _REGISTERS.itemsize)
_READ_RESULT = frame(request(Opcode.REGISTERS, 0), RESULT.itemsize)
_RESET_ON_WINNER = frame(request(Opcode.RESET_DOMAIN, ALL_DOMAINS), step=Step.FRAME_IF_FIRED)
#: Faults that a grid beyond the core can hide, since the loader judges the size first.
_FOUND_AFTER_SIZE = (Status.BakeBadTLVLen, Status.BakeReservedNonZero)
_OF_A_FLASH = ("readout", "bus_clip", "pattern_fired", "auto_reset_mask16", "winner_domain_mask16", "fired_count")
_REPLY_BYTES_AT_ONCE = 1 << 22
_SHORT = "the core gave too few bytes"


class CoreFault(Decima8Error):
    """The core hung, or contradicted itself or the protocol. `good` holds the flashes before that."""

    def __init__(self, message: str, good: Trace | None = None) -> None:
        super().__init__(message)
        self.good = good


class CoreDriver(Fabric):
    """The core at the far end of a link, as a `Fabric`. Every verdict and result is the core's own."""

    def __init__(self, link: Link, *, back_door: bool = False) -> None:
        super().__init__()
        self._link, self._back_door = link, back_door
        registers = self.registers()
        try:
            self.shape = CoreShape(registers["core_width"], registers["core_height"], registers["core_engines"])
        except Decima8Error as error:
            raise CoreFault(f"the core's registers give no valid shape: {error}") from None

    def _send(self, script: bytes, reply_bytes: int = 0) -> bytes:
        data, complaint = self._link.exchange(script)
        if complaint or len(data) != reply_bytes:
            raise CoreFault(complaint or _SHORT)
        return data

    def _ask(self, script: bytes, reply: np.dtype[np.void]) -> NDArray[np.void]:
        return np.frombuffer(self._send(script, reply.itemsize), reply)

    def registers(self, after: bytes = b"") -> dict[str, int]:
        """Read all CFG registers, `after` a script that has no reply."""
        values = self._ask(after + _READ_REGISTERS, _REGISTERS)[0].tolist()
        return {field.name: value for field, value in zip(REGISTERS, values, strict=True)}

    def restart(self, chord: bytes = b"", cycles: int = 0) -> None:
        """Pulse the hardware reset, which leads back to NotBaked (R12). A bench can do so `cycles` into a flash."""
        if cycles:
            packed = pack_nibbles(np.frombuffer(chord, np.uint8)).tobytes()
            if complaint := self._link.exchange(interrupted_flash(packed, cycles)).complaint:
                raise CoreFault(complaint)
        registers = self.registers(after=b"" if cycles else RESTART)
        for name in ("flags32", "busy", *_OF_A_FLASH):
            _expect(f"{name} after reset", 0, registers[name])
        self.baked = None
        self._staging.clear()

    def noise(self, data: bytes, stray: int = 0) -> None:
        """Send a frame that must change nothing."""
        before, after = self.registers(), self.registers(after=stray_bits(stray) + frame(data))
        for name, value in before.items():
            _expect(f"{name} after a frame that means nothing", value, after[name])

    def stage(self, data: bytes, *, append: bool = False) -> None:
        sent = len(self._staging) if append else 0
        super().stage(data, append=append)
        self._send(frame(request(Opcode.STAGE_MORE if append else Opcode.STAGE) + self._staging[sent:]))

    def _apply(self, blob: bytes) -> Bake:
        ordered = topology_first(blob)
        again = frame(request(Opcode.STAGE) + ordered) if ordered != blob else b""
        registers = self.registers(after=again + frame(request(Opcode.BAKE)))
        if registers["status"] not in list(Status):
            raise CoreFault(f"status is {registers['status']}, which is no status code")
        status = Status(registers["status"])
        try:
            bake = decode_bake(blob)  # For the results' patterns, or for the words of a refusal.
            self.shape.require(bake)
        except BakeError as error:
            if status == Status.OK:
                raise CoreFault(f"the core accepted a blob that it must refuse with {error}") from None
            if status == error.status:
                raise
            if status == Status.TopologyMismatch and error.status in _FOUND_AFTER_SIZE:
                self.shape.require_grid(*declared_grid(blob))
        if status != Status.OK:
            raise BakeError(status, "the core refused the blob")
        for name in ("bake_id", "profile_id", "settle_ns"):
            _expect(name, getattr(bake, name), registers[name])
        for name in _OF_A_FLASH:
            _expect(f"{name} after a bake", 0, registers[name])
        return bake

    def _reset(self, mask: int) -> None:
        self._check_baked(self.registers(after=frame(request(Opcode.RESET_DOMAIN, mask)))["status"])

    def _check_baked(self, status: int) -> None:
        _expect("status", Status.NotBaked if self.baked is None else Status.OK, status)
        self._running()

    def _door(self, bake: Bake, *, states: bool) -> FrontDoor:
        return BackDoor(bake, self.shape) if self._back_door else FrontDoor(bake, states=states)

    def state(self) -> State:
        door = self._door(self._running(), states=True)
        replies = self._ask(door.script, door.dtype)
        _expect("fired_count", int(door.fired(replies).sum()), replies["result"]["fired_count"][0])
        return door.states(replies)[0]

    def play(self, batch: Batch) -> Trace:
        if self.baked is None:
            reply = self._ask(flash(bytes(4)) + _READ_RESULT, np.dtype([("vsb", "<u4"), ("result", RESULT)]))
            self._check_baked(int(reply["result"]["status"][0]))
            raise NotBaked
        door = self._door(self.baked, states=batch.keep_states)
        layout = np.dtype([("vsb", "<u4"), ("read", door.dtype)])
        ending = door.script + (_RESET_ON_WINNER if batch.reset_on_winner else b"")
        traces: list[Trace] = []
        start = self._clock()
        for piece in batch.pieces(_REPLY_BYTES_AT_ONCE // layout.itemsize):
            data, complaint = self._link.exchange(self._script(piece, ending))
            replies = np.frombuffer(data, layout, len(data) // layout.itemsize)
            trace, fault = _decode(self.baked, piece, replies["vsb"], replies["read"], door)
            if len(trace) < len(piece) or complaint:
                raise CoreFault(fault or complaint or _SHORT, Trace.concatenate([*traces, trace]))
            ends = np.array([*replies["read"]["clock"][:-1], self._clock()], np.int64)
            traces.append(replace(trace, cycles=np.diff(ends, prepend=start)[: len(trace)] % (1 << 32)))
            start = int(ends[-1])
        return Trace.concatenate(traces)

    def _clock(self) -> int:
        """The count of cycles that the door reports."""
        return int.from_bytes(self._send(READ_CLOCK, 4), "little")

    def _tagging(self, tag: int) -> bytes:
        return frame(request(Opcode.SET_TAG, tag))

    def _script(self, batch: Batch, ending: bytes) -> bytes:
        steps = []
        for number, (mask, chord) in enumerate(zip(batch.resets.tolist(), pack_nibbles(batch.chords), strict=True)):
            if mask:
                steps.append(frame(request(Opcode.RESET_DOMAIN, mask)))
            steps += self._tagging(batch.first_tag + number), flash(chord.tobytes()), ending
        return b"".join(steps)


def _expect(name: str, expected: int, found: int) -> None:
    if found != expected:
        raise CoreFault(f"{name} is {found}, but must be {int(expected)}")


def _decode(
    bake: Bake, batch: Batch, vsb: NDArray[np.uint32], replies: NDArray[np.void], door: FrontDoor
) -> tuple[Trace, str | None]:
    """Return the flashes up to the first in which the core contradicts itself, and what it did there."""
    fired, fault = door.fired(replies), None
    implied: dict[str, Any] = {
        "status": Status.OK,
        "busy": 0,
        "readout": vsb,
        "fired_count": fired.sum(axis=1),
        "pattern_fired": (fired & (bake.pattern != 0)).any(axis=1),
    }
    good = len(replies)
    for name, values in implied.items():
        expected, found = np.broadcast_to(values, len(replies)), replies["result"][name]
        for first in np.flatnonzero(expected[:good] != found[:good])[:1]:
            good = int(first)
            fault = f"register {name} is {found[first]}, but the core's other outputs imply {int(expected[first])}"

    replies, records = replies[:good], np.zeros(good, RECORD)
    for name in ("tag", "flags32", "bus_clip", "auto_reset_mask16", "winner_domain_mask16", "fired_count"):
        records[name] = replies["result"][name]
    for field in WINNER_RECORD:
        records[f"winner_{field.name}"] = replies["winners"][field.name]
    records["ingress"] = batch.chords[:good]
    records["readout"] = unpack_nibbles(vsb[:good].copy().view(np.uint8).reshape(good, 4))
    tiles = (np.flatnonzero(fired[:good]) % bake.tile_count).astype(np.uint16)
    return Trace(bake, records, tiles, door.states(replies) if batch.keep_states else None), fault
