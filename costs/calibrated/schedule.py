"""The kernel that follows the schedule of hdl/row_array.py through ticks that the emulator has played.

Tiles lie inside a border, so that tile (x, y) is `tiles[y + 1, x + 1]`.
"""

from collections.abc import Callable
from typing import Any

from decima8.contract.constants import ALL_DOMAINS, DIRECTIONS, DOMAINS, LANES, Route
from decima8.costs.calibrated import datapath
from decima8.costs.calibrated.datapath import seek
from decima8.costs.calibrated.drivers import drive
from decima8.costs.calibrated.memory import COLUMN_SUM, FUSE, ROUTING
from decima8.emulator.simd import inline, popcount
from decima8.hdl.shape import MAX_WIDTH
from decima8.host.cache import source_digest
from decima8.host.compiling import Announcer, compiled

_DX, _DY = (tuple(step[axis] for step in DIRECTIONS.values()) for axis in range(2))
_EDGES, _BUS_R, _BUS_W = len(DIRECTIONS), Route.BUS_R.value, Route.BUS_W.value
#: Cycles from a swept row to its scanning, and from a tile's turn to the end of the work on it.
_TO_ARBITER, _ARBITRATING = 2, 2


@inline
def _read_routing(core: Any, y: int) -> None:
    core.counts.routing_toggles += core.routing_distance[core.row, y - 1]
    core.row = y - 1


@inline
def _entered(core: Any, x: int, y: int, reverse: bool, barred: int) -> bool:
    """Whether the search steps onto a tile from a reached one, other than from row `barred`."""
    for edge in range(_EDGES):
        if reverse:
            found = core.tiles[y, x].routing >> edge & core.tiles[y + _DY[edge], x + _DX[edge]].reached
        else:
            parent = core.tiles[y - _DY[edge], x - _DX[edge]]
            found = parent.routing >> edge & (parent.reached & parent.was_locked)
        if found and (y + _DY[edge] if reverse else y - _DY[edge]) != barred:
            return True
    return False


@inline
def _close(core: Any, reverse: bool) -> None:
    """Grow `reached` in passes, down and up in turn."""
    n, step, missed = core.counts, -1 if reverse else 1, True
    while missed:
        n.passes += 1
        n.closure_rows += core.height
        first, missed = 1 if step > 0 else core.height, False
        for y in range(first, first + step * core.height, step):
            _read_routing(core, y)
            seek(core, ROUTING, y - 1)
            for at in range(2 * core.width):  # East, then west
                x = 1 + min(at, 2 * core.width - 1 - at)
                core.tiles[y, x].reached = core.tiles[y, x].reached or _entered(core, x, y, reverse, y + step)
            for x in range(1, 1 + core.width):
                tile = core.tiles[y, x]
                edges = tile.routing & (1 << _EDGES) - 1 if reverse or tile.was_locked else 0
                n.edge_toggles += popcount(core.edges[x - 1] ^ edges)
                n.reach_toggles += core.reach[x - 1] ^ tile.reached
                core.edges[x - 1], core.reach[x - 1] = edges, tile.reached
                if y != first and not missed and not core.tiles[y - step, x].reached:
                    missed = _entered(core, x, y - step, reverse, -1)
        seek(core, ROUTING, core.height - 1)  # Between passes, the address is that of the last swept row.
        step = -step


@inline
def _issue(core: Any, word: int) -> None:
    n = core.counts
    n.words += 1
    core.cycle += 1
    n.address_toggles += popcount(core.word ^ word)
    seek(core, COLUMN_SUM, word)
    seek(core, FUSE, word)
    core.word = word


@inline
def _sweep(core: Any, updating: bool, thr_after: Any) -> None:
    """Visit the words that have a reached tile, or if not `updating` a warm one, and one at least in each row."""
    core.cycle += 1
    n, start = core.counts, core.cycle
    n.updated_rows += core.height * updating
    n.cleared_rows += core.height * (not updating)
    for y in range(1, 1 + core.height):
        issued = 0
        for word in range(core.row_words + 1):
            first, work = 1 + word % core.row_words * core.engines, False
            end = min(first + core.engines, 1 + MAX_WIDTH)
            for x in range(first, end):
                work |= core.tiles[y, x].reached if updating else core.tiles[y, x].was_warm
            if not (work if word < core.row_words else not issued):
                continue
            issued += 1
            _issue(core, (y - 1) * core.row_words + word % core.row_words)
            n.updated_words += updating and work
            for x in range(first, end):
                tile, unit = core.tiles[y, x], core.datapaths[x - first]
                n.fuse_toggles += popcount(unit.fuse ^ tile.fuse)
                unit.fuse = tile.fuse
                if updating and work:
                    n.column_sum_toggles += popcount(unit.column_sum ^ tile.column_sum)
                    n.thr_read_toggles += popcount((unit.stored ^ tile.stored) & 0xFFFF)
                    unit.column_sum, unit.stored = tile.column_sum, tile.stored
                    if tile.reached:
                        datapath.update(core, unit, tile, thr_after[(y - 1) * core.stride + x - 1])
                    n.thr_writes += popcount((tile.stored ^ unit.thr) & 0xFFFF)
                    tile.stored = unit.thr
                datapath.pass_by(core, unit, tile)
        core.row_done[y - 1] = core.cycle - start
        seek(core, ROUTING, y - 1)
        n.slow_rows += issued > 1
        n.slow_updated_rows += issued > 1 and updating
        for x in range(1, 1 + core.width):
            tile = core.tiles[y, x]
            warm = tile.reached if updating else tile.warm
            # A tile that auto-reset is about to clear is taken to have kept its lock until then.
            locked = warm and (tile.locked or (updating and not tile.warm and (tile.was_locked or tile.fired)))
            n.state_toggles += popcount(core.state[x - 1] ^ (warm + 2 * locked))
            n.state_writes += (warm != tile.was_warm) + (locked != tile.was_locked)
            core.state[x - 1], tile.was_warm, tile.was_locked = warm + 2 * locked, warm, locked


@inline
def _arbitrate(core: Any) -> int:
    """Return the cycle of the sweep in which the arbiter is done."""
    scanned = done = 0
    for y in range(1, 1 + core.height):
        scanned = max(scanned + 1, core.row_done[y - 1] + _TO_ARBITER)
        for x in range(1, 1 + core.width):
            if core.tiles[y, x].fired:
                datapath.fire(core, core.tiles[y, x], (y - 1) * core.core_width + x - 1)
                scanned += 1
                done = scanned + 1 + _ARBITRATING
    return max(scanned, done)


@inline
def _list_writers(core: Any) -> None:
    """Count each row's locked writers, and list the unlocked ones that have a locked parent."""
    listed = 0
    for y in range(1, 1 + core.height):
        _read_routing(core, y)
        core.row_copies[y - 1] = core.row_drivers[y - 1] = 0
        for x in range(1, 1 + core.width):
            tile = core.tiles[y, x]
            if tile.routing & _BUS_W and tile.was_locked:
                core.row_copies[y - 1] += 1
            elif tile.routing & _BUS_W and tile.was_warm and _entered(core, x, y, False, -1):
                core.row_drivers[y - 1] += 1
                core.drivers[listed] = (y - 1) * core.core_width + x - 1
                listed += 1


@inline
def _reset(core: Any, mask: int, nothing: Any) -> None:
    n = core.counts
    n.reset_ones += popcount(mask)
    for y in range(1, 1 + core.height):
        for x in range(1, 1 + core.width):
            tile = core.tiles[y, x]
            if mask >> tile.domain & 1:
                tile.warm = tile.locked = False
            if mask == ALL_DOMAINS:
                tile.was_warm = tile.was_locked = False
    if mask != ALL_DOMAINS:
        n.partial_resets += 1
        _sweep(core, False, nothing)


@inline
def _auto_reset(core: Any, record: Any, nothing: Any) -> None:
    """Find the spared tiles, and clear the others."""
    for y in range(1, 1 + core.height):
        for x in range(1, 1 + core.width):
            core.tiles[y, x].reached = False
    for domain in range(DOMAINS):
        if record.winner_domain_mask16 >> domain & 1:
            tile = core.tiles[
                1 + record.winner_tile[domain] // core.stride, 1 + record.winner_tile[domain] % core.stride
            ]
            tile.reached = tile.identity & ALL_DOMAINS != 0
            core.counts.resetters += tile.reached
    _close(core, True)
    for y in range(1, 1 + core.height):
        for x in range(1, 1 + core.width):
            tile = core.tiles[y, x]
            tile.warm = tile.was_warm and (tile.reached or not record.auto_reset_mask16 >> tile.domain & 1)
    core.counts.auto_resets += 1
    _sweep(core, False, nothing)


@inline
def _take_chord(core: Any, chord: Any) -> None:
    n = core.counts
    for lane in range(LANES):
        n.chord_toggles += popcount(core.chord[lane] ^ chord[lane])
        core.chord[lane] = chord[lane]


def _entry_point(version: str) -> Callable[..., None]:
    @compiled
    def follow(memory: Any, records: Any, fired: Any, thr: Any, locked: Any, before: Any, after: Any) -> None:
        """Count the events of a trace of ticks, each with the masks of the resets `before` and `after` it."""
        _ = version
        core, used = memory[0], 0
        for tick in range(len(records)):
            record, mask = records[tick], records[tick].auto_reset_mask16
            if before[tick]:
                _reset(core, before[tick], thr[tick])
            _take_chord(core, record.ingress)
            for y in range(1, 1 + core.height):
                for x in range(1, 1 + core.width):
                    tile, number = core.tiles[y, x], (y - 1) * core.stride + x - 1
                    tile.reached, tile.fired = tile.routing & _BUS_R != 0, False
                    tile.locked = locked[tick, number]
                    tile.warm = not mask >> tile.domain & 1 or tile.locked or thr[tick, number] != 0
            for number in fired[used : used + record.fired_count]:
                core.tiles[1 + number // core.stride, 1 + number % core.stride].fired = True
            used += record.fired_count
            _close(core, False)
            _sweep(core, True, thr[tick])
            _list_writers(core)
            busy = max(_arbitrate(core), drive(core))
            core.counts.backlog += busy - core.row_done[core.height - 1]
            if mask:
                _auto_reset(core, record, thr[tick])
            for y in range(1, 1 + core.height):
                for x in range(1, 1 + core.width):
                    core.tiles[y, x].warm = core.tiles[y, x].was_warm
            if after[tick]:
                _reset(core, after[tick], thr[tick])

    return follow


follow = _entry_point(source_digest(__package__, "decima8.emulator", "decima8.contract"))
Announcer(follow, "Compiling the event counter (once; about ten seconds)")
