"""The events of §4, as every engine offers them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import encode_bake
from decima8.contract.constants import ALL_DOMAINS, LANES, MAX_LEVEL
from decima8.contract.errors import InputError, NotBaked
from decima8.contract.resets import MAX_TAG, ResetPolicy, whole_number
from decima8.contract.results import FlashResult, State, Trace
from decima8.contract.tlv import MAX_BLOB_BYTES


@dataclass(frozen=True)
class Batch:
    """Consecutive flashes, and the resets between them."""

    #: (n, 8) levels, none above 15.
    chords: NDArray[np.uint8]
    #: The domains to clear before each flash.
    resets: NDArray[np.uint16]
    reset_on_winner: bool
    #: Tags count up from this one.
    first_tag: int
    keep_states: bool

    def __len__(self) -> int:
        return len(self.chords)

    def pieces(self, size: int) -> Iterator[Batch]:
        """Cut the batch into consecutive ones of at most `size` flashes. An empty batch stays one."""
        for start in range(0, max(1, len(self)), size):
            part = slice(start, start + size)
            yield replace(self, chords=self.chords[part], resets=self.resets[part], first_tag=self.first_tag + start)


def as_levels(frames: ArrayLike) -> NDArray[np.integer]:
    """Return `frames` as an (n, 8) array of integers, none negative."""
    try:
        levels = np.asarray(frames)
    except ValueError:
        raise InputError(f"every chord must have {LANES} levels") from None
    if levels.shape in ((0,), (0, LANES)):
        return np.zeros((0, LANES), np.uint8)
    if levels.ndim != 2 or levels.shape[1] != LANES:
        raise InputError(f"a chord has {LANES} levels, so frames have shape (n, {LANES}), not {levels.shape}")
    if levels.dtype.kind not in "iu":
        raise InputError(f"levels must be integers, not {levels.dtype}")
    if levels.dtype.kind == "i" and levels.min() < 0:
        frame, lane = np.argwhere(levels < 0)[0]
        raise InputError(f"frame {frame}, lane {lane}: level {levels[frame, lane]} is negative")
    return levels


def in_pieces(frames: ArrayLike, size: int = 1024) -> Iterator[ArrayLike]:
    """Cut frames up for `Fabric.stream`, so that results which are not kept take little memory."""
    levels = as_levels(frames)
    return (levels[at : at + size] for at in range(0, len(levels), size))


class Fabric(ABC):
    """A DECIMA-8 swarm. An event that is refused raises `EventError` and changes nothing."""

    def __init__(self, bake: Bake | bytes | None = None) -> None:
        #: The bake that is running.
        self.baked: Bake | None = None
        self._staging = bytearray()
        if bake is not None:
            self.bake(bake)

    def stage(self, data: bytes, *, append: bool = False) -> None:
        """Put a blob into staging, or with `append` its next piece. The running bake is untouched."""
        if not append:
            self._staging.clear()
        self._staging += data[: MAX_BLOB_BYTES + 1 - len(self._staging)]

    def bake(self, bake: Bake | bytes | None = None) -> None:
        """EV_BAKE: apply `bake`, or else what was staged, and clear all state. Staging is emptied."""
        if bake is not None:
            self.stage(encode_bake(bake) if isinstance(bake, Bake) else bake)
        blob, self._staging = bytes(self._staging), bytearray()
        self.baked = self._apply(blob)

    def flash(self, chord: ArrayLike, tag: int = 0) -> FlashResult:
        """EV_FLASH. A level above 15 is clamped, and reported in `in_clip` (R7)."""
        return self.run([chord], first_frame=whole_number("tag", tag, MAX_TAG))[0]  # type: ignore[arg-type]

    def reset_domain(self, mask: int) -> None:
        """EV_RESET_DOMAIN: clear the tiles of every domain whose bit is set."""
        self._reset(whole_number("mask", mask, ALL_DOMAINS))

    @abstractmethod
    def state(self) -> State:
        """Return a copy of every tile's state."""

    def run(
        self,
        frames: ArrayLike,
        *,
        reset_every: int = 0,
        reset_mask: int = 0,
        reset_on_winner: bool = False,
        first_frame: int = 0,
        states: bool = False,
    ) -> Trace:
        """Flash each row of an (n, 8) array, with the resets that `ResetPolicy` describes.

        Frames are numbered and tagged from `first_frame`. With `states`, the trace keeps every
        tile's state after every flash.
        """
        return self._run(frames, ResetPolicy(reset_every, reset_mask, reset_on_winner), first_frame, states)

    def stream(
        self, chunks: Iterable[ArrayLike], policy: ResetPolicy, *, states: bool = False, states_until: int = 0
    ) -> Iterator[Trace]:
        """Play a tape piece by piece, from frame 0. Pieces that start before `states_until` keep their states."""
        played = 0
        for chunk in chunks:
            trace = self._run(chunk, policy, played, states or played < states_until)
            played += len(trace)
            yield trace

    def _run(self, frames: ArrayLike, policy: ResetPolicy, first_frame: int, states: bool) -> Trace:
        levels = as_levels(frames)
        first_frame = whole_number("first_frame", first_frame, MAX_TAG + 1 - len(levels))
        clipped = levels.max(initial=0) > MAX_LEVEL
        chords = np.ascontiguousarray(np.minimum(levels, MAX_LEVEL) if clipped else levels, np.uint8)
        trace = self.play(Batch(chords, policy.masks(first_frame, len(chords)), policy.on_winner, first_frame, states))
        if clipped:
            trace.records["in_clip"] = np.packbits(levels > MAX_LEVEL, axis=1, bitorder="little")[:, 0]
        return trace

    @abstractmethod
    def play(self, batch: Batch) -> Trace:
        """Play flashes whose arguments are already checked."""

    @abstractmethod
    def _reset(self, mask: int) -> None: ...

    @abstractmethod
    def _apply(self, blob: bytes) -> Bake:
        """Validate a blob, and if it is good, take it on with cleared state."""

    def _running(self) -> Bake:
        if self.baked is None:
            raise NotBaked
        return self.baked

    def close(self) -> None:  # noqa: B027
        """Release what the engine holds, such as a simulator."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
