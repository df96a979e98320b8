"""Functional coverage: the situations that the test plan wants to see, found by playing a history on golden."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import ALL_DOMAINS, DIRECTIONS, DOMAINS, LANES, MAX_LEVEL, WINDOWS, Route
from decima8.contract.errors import EventError, Status
from decima8.contract.results import State
from decima8.contract.tlv import Tag, split
from decima8.golden import tile
from decima8.golden.model import Golden, Tick
from decima8.hdl.protocol import COMMANDS, Opcode
from decima8.testbench.events import Apply, Event, Flashes, Noise, ResetDomain, Restart, Stage


class _Moment:
    """One tick, with what came before and after it. Arrays are by tile."""

    def __init__(self, golden: Golden, chord: NDArray[np.uint8], before: State, tick: Tick) -> None:
        self.bake, self.graph, self.chord, self.tick = golden._running(), golden._graph, chord, tick
        self.before, self.after, self.active = before, golden.state(), tick.active
        self.thr, self.locked = tick.state.thr_cur, tick.state.locked
        self.lo, self.hi = self.bake.lo.astype(int), self.bake.hi.astype(int)
        self.open, self.held = self.active & ~before.locked, self.active & before.locked
        self.fired = self.open & self.locked
        self.delta = np.where(self.open, tick.rows.sum(axis=1), 0)
        self.raw = before.thr_cur + self.delta
        self.decayed = tile.decay_toward_zero(self.raw, self.bake.decay)
        self.multiplying = tick.writes & ~self.locked
        self.writer = self.bake.routing & Route.BUS_W.value != 0
        self.warm = (self.thr != 0) | self.locked
        self.masked = (tick.auto_reset_mask >> self.bake.domain.astype(int)) & 1 == 1
        self.kept = self.masked & self.warm & ((self.after.thr_cur != 0) | self.after.locked)
        self.won = np.isin(np.arange(self.bake.tile_count), [winner.tile for winner in tick.winners])

    @cached_property
    def drives(self) -> NDArray[Any]:
        rows = tile.row_levels(self.tick.rows[self.multiplying]).sum(axis=0)
        return rows + self.chord.astype(int) * (self.tick.writes & self.locked).sum()

    @cached_property
    def losers(self) -> list[tuple[int, int]]:
        """Each fired tile that lost, with the one that beat it."""
        winners = {winner.domain: winner.tile for winner in self.tick.winners}
        return [(each, winners[self.bake.domain[each]]) for each in self.tick.fired if not self.won[each]]

    def activates_along(self, flag: Route) -> bool:
        """Whether a tile is active by an edge in this direction, and by no other."""
        (dx, dy), width = DIRECTIONS[flag], self.bake.width
        for child in np.flatnonzero(self.active & ~self.graph.roots).tolist():
            givers = [parent for parent in self.graph.parents[child] if self.held[parent]]
            if [(child % width - each % width, child // width - each // width) for each in givers] == [(dx, dy)]:
                return True
        return False

    def leaves_the_grid(self) -> Any:
        (width, height), (y, x) = self.bake.window, np.divmod(np.arange(self.bake.tile_count), self.bake.width)
        return [
            self.held
            & (self.bake.routing & flag.value != 0)
            & ~((x + dx >= 0) & (x + dx < width) & (y + dy >= 0) & (y + dy < height))
            for flag, (dx, dy) in DIRECTIONS.items()
        ]

    def readout_winner(self) -> Any:
        lowest = (self.bake.winner_domain_mask & -self.bake.winner_domain_mask).bit_length() - 1
        return next((winner for winner in self.tick.winners if winner.domain == lowest), None)


#: Each is hit in a tick where its answer is true, or is true for any tile.
IN_A_TICK: dict[str, Callable[[_Moment], Any]] = {
    "chord.silent": lambda t: not t.chord.any(),
    "chord.full": lambda t: (t.chord == MAX_LEVEL).all(),
    "active.root": lambda t: t.graph.roots,
    "active.grandchild": lambda t: t.active & ~t.graph.roots & ~t.graph.children_of(t.held & t.graph.roots),
    "active.not_yet_under_a_new_lock": lambda t: t.graph.children_of(t.fired) & ~t.active,
    "active.branch_collapses": lambda t: ~t.active & (t.before.thr_cur != 0),
    "active.locked_parent_is_cut_off": lambda t: ~t.active & t.graph.children_of(t.before.locked & ~t.active),
    "active.every_tile": lambda t: t.active.all() and not t.graph.roots.all(),
    **{f"edge.{flag.name}": lambda t, flag=flag: t.activates_along(flag) for flag in DIRECTIONS},
    "edge.off_the_grid": _Moment.leaves_the_grid,
    "row.greatest": lambda t: t.tick.rows[t.multiplying] == 840,
    "row.least": lambda t: t.tick.rows[t.multiplying] == -840,
    **{
        f"row.is_{value}": lambda t, value=value: t.tick.rows[t.multiplying] == value
        for value in (0, 1, 8, 9, 120, 121)
    },
    "delta.greatest": lambda t: t.delta == 6720,
    "delta.least": lambda t: t.delta == -6720,
    "decay.from_above": lambda t: t.active & (t.decayed > 0) & (t.decayed < t.raw),
    "decay.from_below": lambda t: t.active & (t.decayed < 0) & (t.decayed > t.raw),
    "decay.stops_at_zero": lambda t: t.active & (t.raw != 0) & (abs(t.raw) < t.bake.decay),
    "decay.back_into_i16": lambda t: t.active & (abs(t.raw) > 32768) & (abs(t.decayed) < 32767),
    "clamp.top": lambda t: t.active & (t.decayed > 32767),
    "clamp.bottom": lambda t: t.active & (t.decayed < -32768),
    "fuse.fires_at_lo": lambda t: t.fired & (t.thr == t.lo),
    "fuse.fires_at_hi": lambda t: t.fired & (t.thr == t.hi),
    "fuse.just_below": lambda t: t.open & (t.lo < t.hi) & (t.thr == t.lo - 1) & (t.delta != 0),
    "fuse.just_above": lambda t: t.open & (t.lo < t.hi) & (t.thr == t.hi + 1) & (t.delta != 0),
    "fuse.jumps_over": lambda t: t.open & (t.lo < t.hi) & (t.before.thr_cur < t.lo) & (t.thr > t.hi),
    "fuse.disabled": lambda t: t.open & (t.lo == t.hi) & (t.thr == t.lo) & (t.delta != 0),
    "fuse.by_decay_alone": lambda t: t.fired & (t.delta == 0),
    "fuse.inside_with_no_signal": lambda t: t.open & ~t.locked & (t.lo < t.hi) & (t.lo <= t.thr) & (t.thr <= t.hi),
    "locked.ignores_its_weights": lambda t: t.held & t.locked & (t.tick.rows.sum(axis=1) != 0),
    "locked.decays": lambda t: t.held & t.locked & (t.thr != t.before.thr_cur),
    "locked.unlocks": lambda t: t.held & ~t.locked,
    "locked.unlocks_and_drives_rows": lambda t: t.held & t.multiplying,
    "drive.chord": lambda t: t.tick.writes & t.locked & t.chord.any(),
    "drive.rows_under_a_new_lock": lambda t: t.multiplying & ~t.graph.children_of(t.held),
    "drive.none_without_a_locked_parent": lambda t: t.active & t.writer & ~t.tick.writes,
    "drive.none_while_inactive": lambda t: ~t.active & t.writer & t.graph.children_of(t.locked),
    "bus.both_kinds_unclipped": lambda t: (
        t.multiplying.any() and (t.tick.writes & t.locked).any() and 0 < t.drives.max() <= 15
    ),
    "bus.sum_is_15": lambda t: t.tick.writes.sum() > 1 and t.drives == 15,
    "bus.sum_is_16": lambda t: t.drives == 16,
    "bus.every_lane_clips": lambda t: t.tick.bus_clip == (1 << LANES) - 1,
    "bus.over_16_locked_writers": lambda t: (t.tick.writes & t.locked).sum() > 16,
    "winner.alone": lambda t: [not winner.collision for winner in t.tick.winners],
    "winner.by_priority": lambda t: [loser < winner for loser, winner in t.losers],
    "winner.by_id": lambda t: [t.bake.priority[loser] == t.bake.priority[winner] for loser, winner in t.losers],
    "winner.pattern_0_beats_a_pattern": lambda t: [t.bake.pattern[a] > t.bake.pattern[b] == 0 for a, b in t.losers],
    "winner.in_every_domain": lambda t: len(t.tick.winners) == DOMAINS,
    "flags.clip_and_collision": lambda t: t.tick.bus_clip and bool(t.losers),
    "auto_reset.clears": lambda t: t.masked & t.warm & ~t.kept,
    "auto_reset.spares_the_winner": lambda t: t.kept & t.won & (t.bake.reset_mask != 0),
    "auto_reset.spares_an_unlocked_ancestor": lambda t: t.kept & ~t.locked,
    "auto_reset.clears_a_winner_with_no_mask": lambda t: t.masked & t.won & ~t.kept,
    "auto_reset.two_masks": lambda t: len({*t.bake.reset_mask[t.won].tolist()} - {0}) > 1,
    "auto_reset.not_by_a_loser": lambda t: [int(t.bake.reset_mask[a]) & ~t.tick.auto_reset_mask for a, _ in t.losers],
    "double_strait.fires": lambda t: t.bake.double_strait and t.fired,
    "double_strait.auto_resets": lambda t: t.bake.double_strait and t.masked & t.warm & ~t.kept,
    "readout.winner_id": lambda t: t.bake.readout_mode and any(t.tick.readout),
    "readout.winner_id_of_three_nibbles": lambda t: t.bake.readout_mode and t.tick.readout[2],
    "readout.only_a_higher_domain_won": lambda t: (
        t.bake.readout_mode
        and not t.readout_winner()
        and [t.bake.winner_domain_mask >> winner.domain & 1 for winner in t.tick.winners]
    ),
    "readout.empty_mask": lambda t: t.bake.readout_mode and not t.bake.winner_domain_mask and t.fired,
    "grid.one_tile": lambda t: t.bake.tile_count == 1,
    "grid.4096_tiles": lambda t: t.bake.window == (128, 32) and t.fired,
}
_REFUSALS = [status for status in Status if status > Status.NotBaked]
BETWEEN_TICKS = (
    *(f"refused.{status.name}" for status in _REFUSALS),
    *(f"window.{limit}" for limit in WINDOWS),
    *(f"bake.{name}" for name in ("over_live_state", "same_id", "in_pieces", "reordered", "without_field_limit")),
    *("bake.smaller_grid", "bake.flashes_while_staged", "bake.refused_over_live_state"),
    *(f"reset_domain.{name}" for name in ("none", "all", "some_tiles_only")),
    *("not_baked.flash", "not_baked.reset_domain", "restart.between_events", "restart.within_a_flash"),
    *("tag.top_bit", "frame.cut_short", "frame.stray_bits", "frame.unknown_opcode", "frame.read"),
)
POINTS = (*IN_A_TICK, *BETWEEN_TICKS)
#: A tick's coverpoint is no longer looked for, once a job has hit it this often.
ENOUGH = 100


class _Watcher(Golden):
    def __init__(self, hits: Counter[str]) -> None:
        super().__init__()
        self._hits, self._pieces = hits, 0

    def _tick(self, bake: Bake, chord: NDArray[np.uint8]) -> Tick:
        before, tick = self.state(), super()._tick(bake, chord)
        moment = _Moment(self, chord, before, tick)
        self._hits.update(
            name for name, test in IN_A_TICK.items() if self._hits[name] < ENOUGH and np.any(test(moment))
        )
        return tick

    def _warm(self) -> int:
        return 0 if self.baked is None else int(np.count_nonzero(self.state().thr_cur))

    def see(self, event: Event) -> Iterator[tuple[str, object]]:
        """Play an event. Yield the coverpoints that it may hit, each with whether it does."""
        warm = self._warm()
        match event:
            case Stage(data, append):
                self._pieces = self._pieces * append + 1
                self.stage(data, append=append)
            case Apply():
                yield from self._bake(warm)
            case Flashes():
                yield "not_baked.flash", self.baked is None
                yield "bake.flashes_while_staged", self.baked and self._staging
                yield "tag.top_bit", self.baked and event.first_tag >> 31
                with suppress(EventError):
                    self.play(event.batch())
            case ResetDomain(mask):
                yield "not_baked.reset_domain", self.baked is None
                with suppress(EventError):
                    self.reset_domain(mask)
                yield "reset_domain.none", warm and mask == 0
                yield "reset_domain.all", warm and mask == ALL_DOMAINS
                yield "reset_domain.some_tiles_only", 0 < self._warm() < warm
            case Restart(_, cycles):
                yield "restart.between_events", not cycles
                yield "restart.within_a_flash", 0 < cycles < 12  # No flash is shorter.
                self.baked = None
                self.stage(b"")
            case Noise(frame, stray_bits):
                command = COMMANDS.get(frame[0]) if frame else None  # type: ignore[call-overload]
                yield "frame.cut_short", command and len(frame) <= sum(field.size for field in command.arguments)
                yield "frame.read", command and frame[0] >= Opcode.REGISTERS and len(frame) > 2
                yield "frame.unknown_opcode", frame and not command
                yield "frame.stray_bits", stray_bits

    def _bake(self, warm: int) -> Iterator[tuple[str, object]]:
        blob, old = bytes(self._staging), self.baked
        try:
            self.bake()
        except EventError as refusal:
            yield f"refused.{refusal.status.name}", True
            yield "bake.refused_over_live_state", warm
            return
        new, tags = self._running(), [tlv.tag for tlv in split(blob)[1]]
        yield "bake.over_live_state", warm
        yield "bake.same_id", warm and old and old.bake_id == new.bake_id
        yield "bake.smaller_grid", old and new.width < old.width and new.height < old.height
        yield "bake.in_pieces", self._pieces > 1
        yield "bake.reordered", tags != [tag for tag in Tag if tag in tags]
        yield "bake.without_field_limit", Tag.TILE_FIELD_LIMIT not in tags
        yield f"window.{new.field_limit}", new.window != (new.width, new.height)


def hits(history: Sequence[Event]) -> Counter[str]:
    """How often each of `POINTS` came up."""
    counts = Counter[str]()
    watcher = _Watcher(counts)
    for event in history:
        counts.update([name for name, hit in watcher.see(event) if hit])
    return counts
