"""Claims about the activation graph on a small grid, for all edges and locks: the closures, and who drives."""

from collections.abc import Iterator
from typing import Any

from amaranth import Array, Cat, Const, Mux, Signal, Value
from amaranth.lib import data

from decima8.contract.constants import DIRECTIONS, LANES
from decima8.hdl import layouts
from decima8.hdl.closure import Closure
from decima8.hdl.drivers import Drivers
from decima8.hdl.gadgets import wire
from decima8.hdl.shape import CoreShape
from decima8.testbench.formal.harness import Bug, Harness, Proof

Tile = tuple[int, int]
_CLOSURE, _CLOSURE_CYCLES = CoreShape(4, 3, 1), 112
_DRIVERS, _DRIVERS_CYCLES = CoreShape(3, 2, 1), 60


class _Grid:
    """Any routing and any state, in memories that answer the design's reads."""

    def __init__(self, h: Harness, shape: CoreShape) -> None:
        self._h = h
        self.tiles = [(x, y) for y in range(shape.height) for x in range(shape.width)]
        self.routing = [h.constant(layouts.routing_row(shape), f"routing_{y}") for y in range(shape.height)]
        self.state = [h.constant(layouts.state_row(shape), f"state_{y}") for y in range(shape.height)]
        self.serve(h.dut.routing, self.routing)

    def serve(self, port: Any, rows: list[Any]) -> None:
        m, held = self._h.m, Signal(port.data.shape())
        with m.If(port.en):
            m.d.sync += held.eq(Array(row.as_value() for row in rows)[port.at])
        m.d.comb += port.data.eq(held)

    def flag(self, name: str, tile: Tile) -> Value:
        row = self.state if name in ("locked", "warm") else self.routing
        return row[tile[1]][name][tile[0]]

    def edges(self) -> Iterator[tuple[Tile, Tile, Value]]:
        """§8: each parent, each neighbour, and whether there is an edge between them."""
        for x, y in self.tiles:
            for flag, (dx, dy) in DIRECTIONS.items():
                if (x + dx, y + dy) in self.tiles:
                    yield (x, y), (x + dx, y + dy), self.flag(str(flag.name), (x, y))


def closure(h: Harness) -> None:
    """§6.1, R3, R8: a search ends, and gives the least fixed point: the active tiles, or two tiles' ancestors."""
    dut, m, shape, grid = h.dut, h.m, _CLOSURE, _Grid(h, _CLOSURE)
    grid.serve(dut.state, grid.state)
    reverse, corner = h.constant(1, "backward"), h.constant(layouts.position(shape), "corner")
    seeds = h.constant(data.ArrayLayout(layouts.position(shape), 2), "seeds")
    exists = {(x, y): (x <= corner.x) & (y <= corner.y) for x, y in grid.tiles}
    h.assume(corner.y < shape.height)
    for tile in grid.tiles:
        h.assume(exists[tile] | ~grid.flag("locked", tile))
    for seed in seeds:
        h.assume((seed.x <= corner.x) & (seed.y <= corner.y))

    cycle, start = h.cycle(_CLOSURE_CYCLES - 2), 5
    m.d.comb += [
        dut.window.columns.eq(Cat(exists[x, 0] for x in range(shape.width))),
        dut.window.last_row.eq(corner.y),
        dut.forget.eq(0),
        dut.seed.valid.eq(reverse & cycle.matches(1, 3)),
        dut.seed.payload.eq(seeds[cycle[1]]),
        dut.start.eq(cycle == start),
        dut.reverse.eq(reverse),
        dut.reached.en.eq((cycle > start) & ~dut.busy),
    ]
    h.assume(dut.reached.at < shape.height)

    def is_closed(tiles: dict[Tile, Value]) -> Value:
        """Whether a set holds the tiles that the search starts from, and all that their edges lead on to."""
        missing = []
        for x, y in grid.tiles:
            seeded = Cat((seed.x == x) & (seed.y == y) for seed in seeds).any()
            missing.append(Mux(reverse, seeded, grid.flag("BUS_R", (x, y))) & exists[x, y] & ~tiles[x, y])
        for parent, child, edge in grid.edges():
            onward = grid.flag("locked", parent) & tiles[parent] & ~tiles[child]
            missing.append(edge & exists[parent] & exists[child] & Mux(reverse, tiles[child] & ~tiles[parent], onward))
        return ~Cat(missing).any()

    written = h.probe("reach.written", shape.height)
    rows = [wire(m, "row", Mux(written[y], h.probe(f"reach.rows[{y}]", shape.width), 0)) for y in range(shape.height)]
    found = {(x, y): rows[y][x] for x, y in grid.tiles}
    # The least closed set is the one that lies within every other.
    other = h.constant(len(grid.tiles), "any_closed_set")
    h.assume(is_closed(dict(zip(grid.tiles, other, strict=True))))
    done = dut.reached.en
    h.claim("closed", is_closed(found), when=done)
    h.claim("least", (Cat(rows) & ~other) == 0)
    h.claim("is_read", dut.reached.data == Array(rows)[h.past(dut.reached.at)], when=h.past(done))
    h.claim("ends", done, when=cycle == _CLOSURE_CYCLES - 2)
    third_pass = start + 2 * (shape.height + 4) + 2
    h.cover("a_third_pass", done & h.past(dut.busy) & (cycle > third_pass))
    ring = grid.flag("E", (0, 0)) & grid.flag("W", (1, 0)) & grid.flag("locked", (0, 0)) & grid.flag("locked", (1, 0))
    h.cover("a_locked_ring_that_no_root_reaches", done & ~reverse & ring & ~found[0, 0] & found[2, 0])


def drivers(h: Harness) -> None:
    """§6.7, §6.8, R2: a locked writer drives the chord, and an active one under a locked parent its rows, once each."""
    dut, m, shape, grid = h.dut, h.m, _DRIVERS, _Grid(h, _DRIVERS)
    cycle, chord = h.cycle(_DRIVERS_CYCLES - 1), h.constant(layouts.CHORD, "levels")
    h.assume(chord.as_value() != 0)
    for tile in grid.tiles:
        h.assume(grid.flag("warm", tile) | ~grid.flag("locked", tile))
    y = wire(m, "y", (cycle - 2)[: len(cycle)])
    m.d.comb += [
        dut.start.eq(cycle == 1),
        dut.chord.eq(chord),
        dut.saturated.eq(0),
        dut.row.valid.eq(y < shape.height),
        dut.row.payload.y.eq(y),
        dut.row.payload.last.eq(y == shape.height - 1),
        dut.row.payload.state.eq(Array(row.as_value() for row in grid.state)[y]),
        dut.weights.granted.eq(1),
        dut.weights.data.eq(0),  # So rows drive nothing, and can be told from the chord. `rows` proves their levels.
    ]

    watched = h.constant(layouts.position(shape), "watched")
    copies = Signal(8)
    reads = Signal(8)
    owed = Signal(8)
    copied = dut.drive.valid & (dut.drive.payload == chord)
    reading = ~h.rst & dut.weights.en & (dut.weights.at == watched)
    with m.If(~h.rst):
        m.d.sync += copies.eq(copies + copied), reads.eq(reads + reading)
        m.d.sync += owed.eq(owed + dut.weights.en - (dut.drive.valid & ~copied))

    locked_writers: Any = Const(0)
    opened: Any = Const(0)
    for tile in grid.tiles:
        locked_writers += grid.flag("BUS_W", tile) & grid.flag("locked", tile)
    for parent, child, edge in grid.edges():
        unlocked_writer = grid.flag("BUS_W", child) & grid.flag("warm", child) & ~grid.flag("locked", child)
        opened |= (
            (watched.x == child[0]) & (watched.y == child[1]) & unlocked_writer & edge & grid.flag("locked", parent)
        )
    done = (cycle > shape.height + 1) & ~dut.busy
    h.claim("a_chord_for_each_locked_writer", copies == locked_writers, when=done)
    h.claim("rows_only_under_a_locked_parent", reads == Mux(opened, LANES, 0), when=done)
    h.claim("rows_in_order", dut.weights.row == reads, when=reading)
    h.claim("a_drive_for_each_row", owed == 0, when=done)
    h.claim("ends", done, when=cycle == _DRIVERS_CYCLES - 1)
    h.cover("both_kinds_of_drive", done & (copies == 2) & (reads == LANES))


PROOFS = (
    Proof(
        closure,
        lambda: Closure(_CLOSURE),
        "bounded",
        _CLOSURE_CYCLES,
        Bug("there is never a second pass", r"missed <= 1'h1;", "missed <= 1'h0;"),
    ),
    Proof(
        drivers,
        lambda: Drivers(_DRIVERS),
        "bounded",
        _DRIVERS_CYCLES,
        Bug("parents to the north do not count", r"opened_next <= \w+;", "opened_next <= 0;"),
    ),
)
