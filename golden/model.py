"""The golden fabric: every tile, every tick, in the order of §5."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.blob import decode_bake
from decima8.contract.constants import ALL_DOMAINS, NO_TILE, Route
from decima8.contract.fabric import Batch, Fabric
from decima8.contract.results import RECORD, State, Trace, Winner
from decima8.golden import rules, tile
from decima8.golden.graph import Graph
from decima8.golden.tile import Bools, Ints


@dataclass
class Tick:
    """What one tick latched."""

    readout: list[int]
    bus_clip: int
    fired: list[int]
    winners: list[Winner]
    auto_reset_mask: int
    #: Each tile's part in it, before auto-reset.
    active: Bools
    rows: Ints
    state: State
    writes: Bools


class Golden(Fabric):
    """The reference that the other engines are checked against."""

    def _apply(self, blob: bytes) -> Bake:
        bake = decode_bake(blob)
        self._graph = Graph(bake)
        self._thr_cur = np.zeros(bake.tile_count, np.int16)
        self._locked = np.zeros(bake.tile_count, bool)
        return bake

    def state(self) -> State:
        self._running()
        return State(self._thr_cur.copy(), self._locked.copy())

    def _reset(self, mask: int, spared: Bools | None = None) -> None:
        """§6.3."""
        cleared = (mask >> self._running().domain.astype(np.int32)) & 1 == 1
        if spared is not None:
            cleared &= ~spared
        self._thr_cur[cleared] = 0
        self._locked[cleared] = False

    def _tick(self, bake: Bake, chord: NDArray[np.uint8]) -> Tick:
        # READ (§5.2)
        locked_before = self._locked
        active = self._graph.active(locked_before)
        rows = tile.rows(bake.weights, chord)
        thr_cur, locked = tile.step(self._thr_cur, locked_before, rows.sum(axis=1), bake.lo, bake.hi, bake.decay)
        self._thr_cur = np.where(active, thr_cur, 0).astype(np.int16)
        self._locked = locked = active & locked
        state = self.state()

        # WRITE (§5.4, §6.8, R2)
        writes = active & (bake.routing & Route.BUS_W.value != 0) & (locked | self._graph.children_of(locked))
        bus, bus_clip = rules.bus(np.where(locked[writes, np.newaxis], chord, tile.row_levels(rows[writes])))

        # READOUT_SAMPLE (§5.5)
        fired = np.flatnonzero(locked & ~locked_before).tolist()
        winners = rules.winners(bake, fired)
        readout = rules.winner_id_readout(bake.winner_domain_mask, winners) if bake.readout_mode == 1 else bus

        # INTERPHASE_AUTORESET (§11, R3)
        mask, resetters = 0, np.zeros(bake.tile_count, bool)
        for winner in winners:
            mask |= int(bake.reset_mask[winner.tile])
            resetters[winner.tile] = bake.reset_mask[winner.tile] != 0
        if mask:
            self._reset(mask, spared=self._graph.with_ancestors(resetters))
        return Tick(readout, bus_clip, fired, winners, mask, active, rows, state, writes)

    def play(self, batch: Batch) -> Trace:
        bake = self._running()
        records = np.zeros(len(batch), RECORD)
        records["tag"] = batch.first_tag + np.arange(len(batch))
        records["ingress"] = batch.chords
        records["winner_tile"] = NO_TILE
        fired: list[int] = []
        kept = (len(batch) if batch.keep_states else 0, bake.tile_count)
        states = State(np.zeros(kept, np.int16), np.zeros(kept, bool))

        for frame, chord in enumerate(batch.chords):
            if batch.resets[frame]:
                self._reset(int(batch.resets[frame]))
            if bake.double_strait:
                self._tick(bake, chord)  # R4: only the second tick is reported.
            tick = self._tick(bake, chord)
            _record(tick, records[frame])
            fired += tick.fired
            if batch.keep_states:
                states.thr_cur[frame], states.locked[frame] = self._thr_cur, self._locked
            if batch.reset_on_winner and bake.pattern[tick.fired].any():
                self._reset(ALL_DOMAINS)
        return Trace(bake, records, np.array(fired, np.uint16), states if batch.keep_states else None)


def _record(tick: Tick, record: np.void) -> None:
    record["readout"] = tick.readout
    record["flags32"] = rules.flags32(tick.bus_clip, tick.winners)
    record["bus_clip"] = tick.bus_clip
    record["auto_reset_mask16"] = tick.auto_reset_mask
    record["winner_domain_mask16"] = sum(1 << winner.domain for winner in tick.winners)
    record["fired_count"] = len(tick.fired)
    for winner in tick.winners:
        record["winner_tile"][winner.domain] = winner.tile
        record["winner_pattern"][winner.domain] = winner.pattern
        record["winner_priority"][winner.domain] = winner.priority
