"""Constrained-random sessions for a core: `stimulus.play_session`, and the mishaps that only hardware can have."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import encode_bake
from decima8.contract.constants import ALL_DOMAINS, DIRECTIONS, LANES, Route
from decima8.contract.tlv import Tag, join, split
from decima8.hdl.protocol import COMMANDS, Opcode
from decima8.testbench.events import Apply, Event, Flashes, Noise, ResetDomain, Restart, Stage
from decima8.testbench.fuzz import mutated_blob
from decima8.testbench.scoreboard import Lockstep
from decima8.testbench.script import request
from decima8.testbench.stimulus import play_session, random_bake, random_tape

_READS = (Opcode.REGISTERS, Opcode.WINNERS, Opcode.TILES, Opcode.FIRED)
_UNKNOWN = sorted(set(range(256)) - set(Opcode))


def _drawn(rng: Generator, width: int, height: int) -> Bake:
    bake, kind = random_bake(rng, width, height), rng.random()
    return bake if kind < 0.7 else _faint(rng, bake) if kind < 0.85 else _eager(rng, bake)


def _top_rows_and_last(rng: Generator, bake: Bake) -> NDArray[np.bool_]:
    """Work in these tiles queues up, with a gap before its end."""
    chosen = np.ones((bake.height, bake.width), bool)
    chosen[rng.integers(bake.height) : -1] = False
    return chosen.ravel()


def _faint(rng: Generator, bake: Bake) -> Bake:
    """Many open tiles drive, each so little that the bus seldom clips. So a driver that is left out shows."""
    count = bake.tile_count
    writers = rng.random(count) < rng.choice([0.2, 0.5, 0.8]) * min(1, 100 / count)
    if rng.random() < 0.5:
        writers &= _top_rows_and_last(rng, bake)
    weights = np.zeros_like(bake.weights)
    weights[np.arange(count), *rng.integers(LANES, size=(2, count))] = 1
    routing = np.where(writers, Route.BUS_W | Route.BUS_R, sum(DIRECTIONS) | Route.BUS_R).astype(np.uint16)
    return replace(bake, lo=-32768 * ~writers, hi=32767 * ~writers, routing=routing, weights=weights, readout_mode=0)


def _eager(rng: Generator, bake: Bake) -> Bake:
    """Many tiles fire all at once."""
    eager = _top_rows_and_last(rng, bake)
    routing = (bake.routing * rng.integers(2) | Route.BUS_R.value) * eager
    fields: dict[str, Any] = {"lo": -32768, "hi": 32767, "routing": routing, "priority": np.sort(bake.priority)}
    return replace(bake, **fields, readout_mode=int(rng.integers(2)), winner_domain_mask=1 << int(bake.domain[-1]))


def _noise(rng: Generator) -> Noise:
    match rng.integers(3):
        case 0:
            opcode = Opcode(int(rng.choice(list(Opcode))))
            whole = request(opcode, *((1 << 8 * field.size) - 1 for field in COMMANDS[opcode].arguments))
            frame = whole[: rng.integers(len(whole))]
        case 1:
            frame = bytes([rng.choice(_UNKNOWN)]) + request(Opcode.RESET_DOMAIN, ALL_DOMAINS)
        case _:
            frame = bytes([rng.choice(_READS)]) + rng.bytes(int(rng.integers(6)))
    return Noise(frame, int(rng.integers(8)))


def _in_pieces(rng: Generator, bake: Bake) -> Iterator[Event]:
    """Bake it again: with its TLVs in another order, maybe without the optional one, and with events between pieces."""
    header, (*tlvs, crc) = split(encode_bake(bake))
    optional = Tag.TILE_FIELD_LIMIT if bake.field_limit == 0 and rng.random() < 0.5 else None
    blob = join(header, [tlvs[at] for at in rng.permutation(len(tlvs)) if tlvs[at].tag != optional] + [crc])
    cuts = [0, *sorted(rng.integers(len(blob), size=rng.integers(3)).tolist()), len(blob)]
    for number in range(len(cuts) - 1):
        yield Stage(blob[cuts[number] : cuts[number + 1]], append=number > 0)
        yield _noise(rng) if rng.random() < 0.5 else Flashes(random_tape(rng, 1).tobytes(), bytes(2))
    yield Apply()


def mishaps(rng: Generator, bake: Bake) -> Iterator[Event]:
    """A few events, or none. After them a bake of the same size or less is running."""
    match rng.integers(24):
        case 0 | 1 | 2:
            yield _noise(rng)
        case 3:
            yield Stage(mutated_blob(rng, bake.width, bake.height))
            yield Apply()
            if rng.random() < 0.3:
                yield Apply()
        case 4:
            # Most often within the flash, whose length grows with the grid.
            cycles = int(rng.integers(1, rng.choice([12, 40, 60 + bake.tile_count // 4])))
            yield Restart(random_tape(rng, 1).tobytes(), cycles) if rng.random() < 0.8 else Restart()
            if rng.random() < 0.3:
                yield ResetDomain(int(rng.integers(1 << 16)))
            yield from _in_pieces(rng, bake)
        case 5:
            yield from _in_pieces(rng, bake)


def play_rough_session(fabric: Lockstep, rng: Generator, grid: tuple[int, int], flashes: int) -> None:
    def between() -> None:
        for event in mishaps(rng, fabric.golden._running()):
            fabric.do(event)

    # A blob takes as long as a flash for every few tiles, so a large grid has longer runs between them.
    play_session(fabric, rng, grid, flashes, between, max(2, flashes // 5, grid[0] * grid[1] // 4), _drawn)
