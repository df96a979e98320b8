"""The lines that `run` prints. They hold only integers and booleans, so they are filled in from templates."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import DOMAINS, NO_TILE
from decima8.contract.nibbles import pack_nibbles
from decima8.contract.results import Trace


class _Texts(dict[int, str]):
    """Texts that recur, each made once."""

    def __init__(self, make: Callable[[int], str]) -> None:
        self._make = make

    def __missing__(self, key: int) -> str:
        self[key] = text = self._make(key)
        return text

    def of(self, keys: NDArray[Any]) -> list[str]:
        return list(map(self.__getitem__, keys.tolist()))

    def lists(self, keys: NDArray[Any], ends: NDArray[Any]) -> list[str]:
        """The texts of `keys`, joined into runs that stop at each of `ends`."""
        texts, stops = self.of(keys), ends.tolist()
        return [",".join(texts[start:stop]) for start, stop in zip([0, *stops], stops, strict=False)]


def _winner(key: int) -> str:
    tile, pattern, priority, domain = key & 0xFFFF, key >> 16 & 0xFFFF, key >> 32 & 0xFF, key >> 40 & 0xF
    collision = "true" if key >> 44 else "false"
    return f'{{"domain":{domain},"tile":{tile},"pattern":{pattern},"priority":{priority},"collision":{collision}}}'


class FrameLines:
    """Turns the traces of one bake into JSON Lines, and counts the patterns that fired."""

    def __init__(self, bake: Bake, *, events_only: bool = False, digest: bool = False) -> None:
        self._events_only, self._digest = events_only, digest
        self._has_pattern = bake.pattern != 0
        self._levels = _Texts(lambda four: ",".join(str(four >> shift & 15) for shift in (0, 4, 8, 12)))
        self._fired = _Texts(lambda t: f'{{"domain":{bake.domain[t]},"tile":{t},"pattern":{bake.pattern[t]}}}')
        self._winners = _Texts(_winner)
        self.fired_patterns = 0

    def __call__(self, trace: Trace) -> bytes:
        shown = np.flatnonzero(trace.winner_domain_mask16) if self._events_only else np.arange(len(trace))
        records, collisions = trace.records[shown], trace.collide_mask16[shown]

        # A frame that is left out has no winner, and so no fired tile.
        with_pattern = np.flatnonzero(self._has_pattern[trace.fired])
        self.fired_patterns += len(with_pattern)
        fired = self._fired.lists(
            trace.fired[with_pattern], np.searchsorted(with_pattern, trace.fired_starts[shown + 1])
        )

        won = np.flatnonzero(records["winner_tile"] != NO_TILE)
        frame, domain = np.divmod(won, DOMAINS)
        keys = domain << 40 | (collisions[frame] >> domain & 1) << 44
        for name, shift in (("tile", 0), ("pattern", 16), ("priority", 32)):
            keys |= records[f"winner_{name}"][frame, domain].astype(np.int64) << shift
        winners = self._winners.lists(keys, np.searchsorted(frame, np.arange(len(shown)), side="right"))

        halves = [self._levels.of(half) for name in ("ingress", "readout") for half in _halves(records[name])]
        numbers = ("tag", "flags32", "bus_clip", "auto_reset_mask16", "winner_domain_mask16")
        states = trace.states
        ends = ["}\n"] * len(shown)
        if self._digest and states is not None:
            ends = [f',"state_crc32":{states[index].crc32()}}}\n' for index in shown.tolist()]
        columns = (*halves, *(records[name].tolist() for name in numbers), collisions.tolist(), fired, winners, ends)
        rows = zip(*columns, strict=True)
        lines = [
            f'{{"frame":{tag},"status":0,"ingress":[{in_0},{in_4}],"readout":[{out_0},{out_4}],'
            f'"flags32":{flags},"bus_clip":{clip},"collide_mask16":{collide},"auto_reset_mask16":{reset},'
            f'"winner_domain_mask16":{domains},"fired_patterns":[{patterns}],"winners":[{best}]{end}'
            for in_0, in_4, out_0, out_4, tag, flags, clip, reset, domains, collide, patterns, best, end in rows
        ]
        return "".join(lines).encode()


def _halves(levels: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Lanes 0..3 and lanes 4..7 of each frame, as two rows of numbers."""
    return np.ascontiguousarray(pack_nibbles(levels)).view("<u2").T
