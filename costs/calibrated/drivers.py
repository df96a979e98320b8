"""A kernel part that follows hdl/drivers.py cycle by cycle.

Whether a writer is multiplied or skipped depends on the very cycle in which the bus saturates.
"""

from typing import Any

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.costs.calibrated.datapath import multiply_row
from decima8.costs.calibrated.memory import BUS_DELAYS
from decima8.emulator.simd import inline

#: Cycles from a swept row to the count of its locked writers, and from reading a row of weights to its sum.
_COUNTING, _MULTIPLYING = 5, 5
#: Cycles from a sum or a copy of the chord to the bus's levels.
_DRIVING = 2
_ENOUGH_COPIES = MAX_LEVEL + 1


@inline
def _land(core: Any, cycle: int) -> bool:
    """Add what reaches the bus in this cycle. Return whether every lane has clipped."""
    saturated = True
    for lane in range(LANES):
        core.bus[lane] += core.on_its_way[cycle % BUS_DELAYS, lane]
        core.on_its_way[cycle % BUS_DELAYS, lane] = 0
        saturated &= core.bus[lane] > MAX_LEVEL
    return saturated


@inline
def _stored_at(core: Any, y: int) -> int:
    """A row's unlocked writers are stored once the row below has come."""
    return core.row_done[y + 1] + 1 if y + 1 < core.height else core.row_done[y] + 2


@inline
def drive(core: Any) -> int:
    """Work off `row_copies`, and `drivers` as counted in `row_drivers`. Return the last busy cycle of the sweep."""
    n, cycle, last = core.counts, core.row_done[0], core.row_done[core.height - 1] + _COUNTING
    counted = copies = copied = stored = scanned = left = taken = row = multiplying = 0
    fetched = offered = False
    for delay in range(BUS_DELAYS):
        _land(core, delay)
    for lane in range(LANES):
        core.bus[lane] = 0
    while cycle <= last:
        if counted < core.height and core.row_done[counted] + _COUNTING == cycle:
            copies, counted = min(_ENOUGH_COPIES, copies + core.row_copies[counted]), counted + 1
        if stored < core.height and _stored_at(core, stored) < cycle:
            stored += 1

        skip = _land(core, cycle) and row == 0
        multiplying = multiplying >> 1 | (offered and not skip) << _MULTIPLYING
        if offered and skip:
            n.skipped_drivers += 1
        elif offered:
            n.drivers += row == 0
            level = multiply_row(core, core.drivers[taken], row)
            core.on_its_way[(cycle + _MULTIPLYING + _DRIVING) % BUS_DELAYS, row] += level
            row = (row + 1) % LANES
        if copied < copies and not multiplying & 1:
            copied, last = copied + 1, max(last, cycle + 1)
            for lane in range(LANES):
                core.on_its_way[(cycle + _DRIVING) % BUS_DELAYS, lane] += core.chord[lane]

        # The scanner
        more = left > 0
        if row == 0:
            taken, offered, left = taken + offered, more, left - more
        if fetched and not more:
            left = core.row_drivers[scanned - 1]
        if not (fetched and more):
            fetched = scanned < stored
            scanned += fetched
        if scanned < stored or fetched or left or offered or multiplying:
            last = max(last, cycle + 1)
        cycle += 1
    n.copies += copies
    return last
