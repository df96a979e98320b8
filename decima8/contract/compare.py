"""Where two engines' results first differ."""

from typing import NamedTuple

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.results import RECORD, State, Trace


class Difference(NamedTuple):
    frame: int
    #: The tile's id, x and y, if the field belongs to a tile.
    tile: tuple[int, int, int] | None
    field: str
    expected: object
    found: object

    def describe(self, reference: str, other: str) -> str:
        where = "tile {} (x={}, y={}), ".format(*self.tile) if self.tile else ""
        return f"{where}{self.field}: {reference} has {self.expected}, {other} has {self.found}"


def frames_at_once(bake: Bake) -> int:
    """How many frames to compare at a time, so that their states take little memory."""
    return (1 << 20) // max(1024, bake.tile_count)


def _tile(bake: Bake, tile: int) -> tuple[int, int, int]:
    return tile, tile % bake.width, tile // bake.width


def state_difference(expected: State, found: State, bake: Bake, frame: int = 0) -> Difference | None:
    """The difference in the lowest tile that has one."""
    for tile in np.flatnonzero((expected.thr_cur != found.thr_cur) | (expected.locked != found.locked))[:1].tolist():
        field = "thr_cur" if expected.thr_cur[tile] != found.thr_cur[tile] else "locked"
        values = (int(getattr(state, field)[tile]) for state in (expected, found))
        return Difference(frame, _tile(bake, tile), field, *values)
    return None


def first_difference(expected: Trace, found: Trace) -> Difference | None:
    """Compare the frames that `found` has. In a frame, tiles come before the outputs that follow from them."""
    count = len(found)
    records = [trace.records[:count].view(np.uint8).reshape(count, RECORD.itemsize) for trace in (expected, found)]
    differs = (records[0] != records[1]).any(axis=1)
    shared = min(len(expected.fired), len(found.fired))
    for position in np.flatnonzero(expected.fired[:shared] != found.fired[:shared])[:1]:
        differs[np.searchsorted(found.fired_starts, position, side="right") - 1] = True
    if expected.states is not None and found.states is not None:
        differs |= (expected.states.thr_cur[:count] != found.states.thr_cur).any(axis=1)
        differs |= (expected.states.locked[:count] != found.states.locked).any(axis=1)
    return _in_frame(expected, found, int(differs.argmax())) if differs.any() else None


def _in_frame(expected: Trace, found: Trace, index: int) -> Difference:
    bake, frame = expected.bake, int(expected.tag[index])
    if expected.states is not None and found.states is not None:
        difference = state_difference(expected.states[index], found.states[index], bake, frame)
        if difference:
            return difference
    fired = set(expected[index].fired)
    for tile in sorted(fired ^ set(found[index].fired))[:1]:
        return Difference(frame, _tile(bake, tile), "fired", int(tile in fired), int(tile not in fired))
    for field in RECORD.names or ():
        ours, theirs = (np.atleast_1d(trace.records[field][index]).tolist() for trace in (expected, found))
        for at in (at for at in range(len(ours)) if ours[at] != theirs[at]):
            winner = int(expected.winner_tile[index, at]) if field.startswith("winner") and len(ours) > 1 else None
            tile_at = _tile(bake, winner) if winner is not None and winner < bake.tile_count else None
            return Difference(frame, tile_at, f"{field}[{at}]" if len(ours) > 1 else field, ours[at], theirs[at])
    return Difference(frame, None, "fired", expected[index].fired, found[index].fired)
