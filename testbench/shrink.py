"""Cuts a history that ends in a mismatch down to one from which nothing more can be taken."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import TILE_FIELDS, Bake
from decima8.contract.blob import decode_bake, encode_bake
from decima8.contract.constants import Route
from decima8.contract.errors import BakeError
from decima8.testbench.events import Apply, Event, Flashes, Stage

_SETTINGS = "field_limit double_strait readout_mode winner_domain_mask settle_ns bake_id profile_id"


def needed[T](items: Sequence[T], suffice: Callable[[list[T]], bool]) -> list[T]:
    """Delta debugging: drop ever shorter runs of `items` while the rest `suffice`, from the end.

    >>> needed(range(100), lambda kept: {3, 71} <= set(kept))
    [3, 71]
    """
    kept, size = list(items), len(items)
    while size:
        for start in reversed(range(0, len(kept), size)):
            if suffice(fewer := kept[:start] + kept[start + size :]):
                kept = fewer
        size = min(len(kept), (size + 1) // 2) if size > 1 else 0
    return kept


def _sparsest(values: NDArray[Any], suffice: Callable[[NDArray[Any]], bool]) -> None:
    """Set entries to zero."""

    def only(places: list[int]) -> bool:
        sparser = np.zeros_like(values)
        sparser.flat[places] = values.flat[places]
        return suffice(sparser)

    needed(np.flatnonzero(values).tolist(), only)


def _cut(bake: Bake, rows: Sequence[int], columns: Sequence[int]) -> Bake:
    tiles = (np.array(rows)[:, None] * bake.width + columns).ravel()
    fields = {name: getattr(bake, name)[tiles] for name in TILE_FIELDS}
    return replace(bake, width=len(columns), height=len(rows), field_limit=0, **fields)


class Shrinker:
    """`events` always fail, by `fails`. So `fails` may end the search at any time, with an exception."""

    def __init__(self, events: Sequence[Event], fails: Callable[[list[Event]], bool]) -> None:
        self.events, self._fails = list(events), fails

    def _attempt(self, events: list[Event]) -> bool:
        if events != self.events and not self._fails(events):
            return False
        self.events = events
        return True

    def _swap(self, at: int, event: Event) -> bool:
        return self._attempt([*self.events[:at], event, *self.events[at + 1 :]])

    def run(self) -> None:
        for start in list(self._bakes())[-2:][::-1]:  # Earlier bakes seldom matter.
            if self._attempt(self.events[start:]):
                break
        before = None
        while before != self.events:
            before = self.events
            needed(self.events, self._attempt)
            self._join()
            for at, event in enumerate(self.events):
                if isinstance(event, Flashes):
                    self._fewer_frames(at)
            for at in list(self._bakes()):
                self._plainer_bake(at)
            for at, event in enumerate(self.events):
                if isinstance(event, Flashes):
                    self._plainer_frames(at)

    def _bakes(self) -> Iterator[int]:
        """Where a blob begins."""
        return (at for at, event in enumerate(self.events) if isinstance(event, Stage) and not event.append)

    def _join(self) -> None:
        for at in reversed(range(len(self.events) - 1)):
            match self.events[at : at + 2]:
                case [Flashes() as first, Flashes() as second]:
                    chords, resets = first.chords + second.chords, first.resets + second.resets
                    joined: Event = Flashes(chords, resets, first.reset_on_winner)
                case [Stage() as start, Stage(append=True) as rest]:
                    joined = replace(start, data=start.data + rest.data)
                case _:
                    continue
            self._attempt([*self.events[:at], joined, *self.events[at + 2 :]])

    def _flashes(self, at: int) -> Any:
        return self.events[at]

    def _fewer_frames(self, at: int) -> None:
        batch = self._flashes(at).batch()

        def only(frames: list[int]) -> bool:
            fewer = replace(batch, chords=batch.chords[frames], resets=batch.resets[frames])
            return bool(frames) and self._swap(at, Flashes.of(fewer))

        needed(range(len(batch)), only)

    def _plainer_frames(self, at: int) -> None:
        def change(**fields: Any) -> bool:
            return self._swap(at, replace(self._flashes(at), **fields))

        change(first_tag=0)
        change(reset_on_winner=False)
        batch = self._flashes(at).batch()
        _sparsest(batch.resets, lambda resets: change(resets=resets.tobytes()))
        _sparsest(batch.chords, lambda chords: change(chords=chords.tobytes()))

    def _plainer_bake(self, at: int) -> None:
        try:
            bake = decode_bake(self.events[at].data)  # type: ignore[union-attr]
        except BakeError:
            return  # Its fault may be the point.

        def take(make: Callable[[], Bake]) -> bool:
            nonlocal bake
            with suppress(BakeError):
                if self._swap(at, Stage(encode_bake(plainer := make()))):
                    bake = plainer
                    return True
            return False

        def change(**fields: Any) -> bool:
            return take(lambda: replace(bake, **fields))

        # Rows and columns go first, since each try is then quicker. Where they cannot, it is for a tile's position.
        whole = bake
        rows = needed(range(bake.height), lambda ys: bool(ys) and take(lambda: _cut(whole, ys, range(whole.width))))
        needed(range(bake.width), lambda xs: bool(xs) and take(lambda: _cut(whole, rows, xs)))
        for name in _SETTINGS.split():
            change(**{name: 0})

        full = {name: getattr(bake, name) for name in TILE_FIELDS}

        def only(tiles: list[int]) -> bool:
            kept = np.isin(np.arange(bake.tile_count), tiles)
            return change(**{name: (values.T * kept).T for name, values in full.items()})

        needed(range(bake.tile_count), only)
        corridors, flags = np.stack([bake.lo, bake.hi], axis=1), np.array([flag.value for flag in Route])
        _sparsest(bake.routing[:, None] & flags, lambda kept: change(routing=kept.sum(axis=1)))
        _sparsest(corridors, lambda kept: change(lo=kept[:, 0], hi=kept[:, 1]))
        for name in ("reset_mask", "decay", "domain", "priority", "pattern", "weights"):
            _sparsest(getattr(bake, name), lambda kept, name=name: change(**{name: kept}))  # type: ignore[misc]


def bake_and_tape(events: Sequence[Event]) -> tuple[Bake, NDArray[np.uint8]] | None:
    """The bake and the frames, if the events are no more than those."""
    match events:
        case [Stage(blob, False), Apply(), Flashes(_, resets, False, 0) as flashes] if not any(resets):
            with suppress(BakeError):
                return decode_bake(blob), flashes.batch().chords
    return None
