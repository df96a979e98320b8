"""Kernel parts: the bits that toggle as tiles pass through the datapaths, the bus and the arbiter."""

from typing import Any

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.emulator.simd import inline, lowest, popcount

_PRODUCT, _SUM, _THR, _RAW = ((1 << bits) - 1 for bits in (11, 14, 16, 17))
_ENOUGH_COPIES = MAX_LEVEL + 1


@inline
def tree_share(before: int, after: int) -> float:
    """See `memory.TREES`."""
    return 1.0 / (1 << lowest(before ^ after)) if before != after else 0.0


@inline
def multiply(unit: Any, operands: Any, chord: Any) -> int:
    """Give a unit's multipliers new inputs. Return the toggles of their partial products."""
    toggles = 0
    for lane in range(LANES):
        for bit in range(4):
            before, after = (
                unit.operands[lane] * (unit.chord[lane] >> bit & 1),
                operands[lane] * (chord[lane] >> bit & 1),
            )
            toggles += popcount((before ^ after) & _PRODUCT >> bit)
        toggles += popcount((unit.operands[lane] * unit.chord[lane] ^ operands[lane] * chord[lane]) & _PRODUCT)
        unit.operands[lane], unit.chord[lane] = operands[lane], chord[lane]
    return toggles


@inline
def _add(unit: Any) -> tuple[int, int]:
    """Clock the products into the adder tree, whose root is `adders[1]`. Return the toggles of each."""
    products = adders = 0
    for lane in range(LANES):
        product = unit.operands[lane] * unit.chord[lane]
        products += popcount((product ^ unit.products[lane]) & _PRODUCT)
        unit.products[lane] = product
    for node in range(LANES - 1, 0, -1):
        below, first = (unit.products, 2 * node - LANES) if 2 * node >= LANES else (unit.adders, 2 * node)
        total = below[first] + below[first + 1]
        adders += popcount((total ^ unit.adders[node]) & _SUM)
        unit.adders[node] = total
    return products, adders


@inline
def update(core: Any, unit: Any, tile: Any, thr_after: int) -> None:
    """An active tile. `thr_after` is its accumulator after the tick, unless auto-reset has cleared that."""
    n, raw = core.counts, tile.stored * tile.was_warm
    if not tile.was_locked:
        n.sums += 1
        for lane in range(LANES):
            n.operand_toggles += popcount((unit.operands[lane] ^ tile.sums[lane]) & 0x7F)
        n.partial_product_toggles += multiply(unit, tile.sums, core.chord)
        products, adders = _add(unit)
        n.product_toggles += products
        n.sum_toggles += adders
        raw += unit.adders[1]
    thr = thr_after if tile.warm else raw
    n.updates += 1
    n.held_fuse_toggles += popcount((unit.held_fuse ^ tile.fuse) >> 4)
    n.raw_toggles += popcount((unit.raw ^ raw) & _RAW)
    n.thr_toggles += popcount((unit.thr ^ thr) & _THR)
    unit.held_fuse, unit.raw, unit.thr = tile.fuse, raw, thr


@inline
def fire(core: Any, tile: Any, at: int) -> None:
    n = core.counts
    n.fires += 1
    n.identity_toggles += popcount(core.identity ^ tile.identity)
    n.identity_tree_toggles += tree_share(core.fired_at, at)
    core.identity, core.fired_at = tile.identity, at


@inline
def copy(core: Any, copies: int) -> int:
    """A locked writer, after `copies` others. Return how many count now."""
    if copies == _ENOUGH_COPIES:
        return copies
    core.counts.copies += 1
    for lane in range(LANES):
        core.bus[lane] += core.chord[lane]
    return copies + 1


@inline
def drive(core: Any, tile: Any, at: int) -> int:
    """An unlocked writer under a locked parent. Return the cycles that it takes."""
    n, saturated = core.counts, True
    for lane in range(LANES):
        saturated &= core.bus[lane] > MAX_LEVEL
    for row in range(1 if saturated else LANES):
        n.weight_tree_toggles += tree_share(core.weight_at, at * LANES + row)
        core.weight_at = at * LANES + row
    if saturated:
        n.skipped_drivers += 1
        return 1
    n.drivers += 1
    for row in range(LANES):
        n.weight_toggles += popcount(core.weight ^ tile.weight[row])
        core.weight = tile.weight[row]
        n.row_product_toggles += multiply(core.row_sum, tile.weights[row], core.chord) + sum(_add(core.row_sum))
        core.bus[row] += max(0, core.row_sum.adders[1] + 7) >> 3
    return LANES
