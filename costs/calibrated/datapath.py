"""Kernel parts: the bits that toggle as tiles pass through the datapaths and the arbiter."""

from typing import Any

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.costs.calibrated.memory import IDENTITY, WEIGHT
from decima8.emulator.simd import inline, popcount

_PRODUCT, _SUM, _THR, _RAW = ((1 << bits) - 1 for bits in (11, 14, 16, 17))


@inline
def seek(core: Any, ram: int, word: int) -> None:
    """Give a RAM's tree of multiplexers a new address. The lowest bit selects at the leaves."""
    tree = core.trees[ram]
    before, after = tree.address, tree.bank + word
    for level in range(1, 1 + tree.levels):
        span = 1 << level
        core.counts.select_toggles += ((before ^ after) >> level - 1 & 1) * (tree.bits << tree.levels - level)
        if (before ^ after) % span:
            toggles = 0
            for first in range(0, 1 << tree.levels, span):
                old, new = (first + before % span) * tree.lanes, (first + after % span) * tree.lanes
                for lane in range(tree.lanes):
                    toggles += popcount(tree.entries[old + lane] ^ tree.entries[new + lane])
            core.counts.tree_toggles += toggles
    tree.address = after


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
    n.update_spells += unit.updated_at != core.cycle - 1
    unit.updated_at = core.cycle
    if not tile.was_locked:
        n.sums += 1
        n.sum_spells += unit.summed_at != core.cycle - 1
        unit.summed_at = core.cycle
        for lane in range(LANES):
            n.operand_toggles += popcount((unit.operands[lane] ^ tile.sums[lane]) & 0x7F)
            n.operand_toggles += popcount(unit.chord[lane] ^ core.chord[lane])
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
    # A comparator's carries follow the difference.
    moved, above, below = abs(raw) - tile.decay, raw - tile.lo, tile.hi - raw
    n.decay_toggles += popcount((unit.moved ^ moved) & _RAW) + popcount((unit.above ^ above) & _RAW)
    n.decay_toggles += popcount((unit.below ^ below) & _RAW)
    unit.moved, unit.above, unit.below = moved, above, below


@inline
def pass_by(core: Any, unit: Any, tile: Any) -> None:
    """Any tile of an issued word, after `update` if it is active."""
    n, state = core.counts, tile.reached + 2 * tile.was_warm + 4 * tile.was_locked
    augend, addend = unit.stored * tile.was_warm, unit.adders[1] * (not tile.was_locked)
    n.word_toggles += popcount(unit.state ^ state)
    n.adder_toggles += popcount((unit.augend ^ augend) & _RAW) + popcount((unit.addend ^ addend) & _RAW)
    n.adder_toggles += popcount((unit.augend + unit.addend ^ augend + addend) & _RAW)
    unit.state, unit.augend, unit.addend = state, augend, addend


@inline
def fire(core: Any, tile: Any, at: int) -> None:
    n = core.counts
    n.fires += 1
    n.identity_toggles += popcount(core.identity ^ tile.identity)
    core.identity = tile.identity
    seek(core, IDENTITY, at)


@inline
def multiply_row(core: Any, at: int, row: int) -> int:
    """A row of the matrix of an unlocked writer under a locked parent. Return the level that it drives."""
    n, tile = core.counts, core.tiles[1 + at // core.core_width, 1 + at % core.core_width]
    seek(core, WEIGHT, at * LANES + row)
    n.weight_toggles += popcount(core.weight ^ tile.weight[row])
    core.weight = tile.weight[row]
    n.row_product_toggles += multiply(core.row_sum, tile.weights[row], core.chord) + sum(_add(core.row_sum))
    return min(MAX_LEVEL, max(0, core.row_sum.adders[1] + 7) >> 3)
