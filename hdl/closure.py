"""The activation closure (§6.1) and its reverse (R3), a grid row a cycle."""

import operator
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DIRECTIONS
from decima8.hdl.gadgets import decode, gated, register, serve, shifted, taps, tree, wire
from decima8.hdl.layouts import index, position, pulse, read_port, routing_row, state_row, window
from decima8.hdl.plane import Plane
from decima8.hdl.shape import CoreShape

#: Sets of edges between two rows, by how many columns east they lead. Each is a mask of the tiles that they leave.
Edges = dict[int, Any]


def edges(routing: Any, dy: int, sources: Value) -> Edges:
    """The edges that lead `dy` rows south from the tiles in `sources`."""
    return {step[0]: routing[flag.name] & sources for flag, step in DIRECTIONS.items() if step[1] == dy}


def heads(links: Edges, tiles: Any = -1) -> Any:
    """The tiles that these edges lead to, from `tiles`."""
    return tree([shifted((mask & tiles)[: len(mask)], dx) for dx, mask in links.items()], operator.or_)


def _reversed(links: Edges) -> Edges:
    return {-dx: shifted(mask, dx) for dx, mask in links.items()}


def _either(first: Value, a: Edges, b: Edges) -> Edges:
    return {dx: Mux(first, a[dx], b[dx]) for dx in a}


def _load(m: Module, name: str, links: Edges, when: Value) -> Edges:
    held = {dx: register(len(mask), f"{name}_{('west', 'straight', 'east')[dx + 1]}") for dx, mask in links.items()}
    with m.If(when):
        m.d.sync += [held[dx].eq(mask) for dx, mask in links.items()]
    return held


def _flood(tiles: Value, east: Value) -> Value:
    """Follow runs of eastward edges to their ends: a carry does just that."""
    return tiles | (((tiles & east) + east)[: len(tiles)] ^ east)


class Closure(wiring.Component):
    """Grows a set of tiles along edges, to the least fixed point.

    `forget` empties the set, and `seed` adds a tile to it, two cycles apart at the closest. `start`
    then grows it. Forward, that is from the BUS_R tiles along the edges of locked tiles. With
    `reverse`, it is against all edges. While `busy` is low, `reached` reads the set.

    Passes run down and up the grid in turn. Each closes every row in itself and carries it into the
    next, and notes whether any edge leads back to a tile that it has missed. If none does, the set
    is closed. So each pass but the first adds a tile, and the search ends.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        y = index(shape.height)
        super().__init__(
            {
                "window": In(window(shape)),
                "forget": In(1),
                "seed": In(pulse(position(shape))),
                "start": In(1),
                "reverse": In(1),
                "busy": Out(1),
                "routing": Out(read_port(y, routing_row(shape))),
                "state": Out(read_port(y, state_row(shape))),
                "reached": In(read_port(y, shape.width)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, columns, last_row = self._shape.width, self.window.columns, self.window.last_row
        m.submodules.reach = plane = Plane(self._shape.height, width)
        own = read_port(index(self._shape.height), width).create(path=("own",))
        serve(m, plane.read, own, self.reached)
        m.d.comb += plane.clear.eq(self.forget)

        # Stage 0 fetches a row.
        reverse = Signal()
        upward = Signal()
        fetching = Signal()
        missed = Signal()
        row = Signal(data.StructLayout({"y": index(self._shape.height), "first": 1}))
        valid, rows = taps(m, fetching, 3, "valid", reset=True), taps(m, row, 3, "row")
        for port in (own, self.routing, self.state):
            m.d.comb += port.en.eq(fetching), port.at.eq(row.y)
        with m.If(fetching):
            m.d.sync += row.y.eq(Mux(upward, row.y - 1, row.y + 1)), row.first.eq(0)
            with m.If(row.y == Mux(upward, 0, last_row)):
                m.d.sync += fetching.eq(0)

        # Stage 1 turns its routing into edges in the direction of the search: along the row, onward
        # into it from the row before, and back.
        sources = wire(m, "sources", Mux(reverse, columns, self.state.data.locked))
        north, level, south = (edges(self.routing.data, dy, sources) for dy in (-1, 0, 1))
        for links in (north, level, south):
            links[1] &= shifted(columns, -1)  # No edge leaves the window.
        to_previous = _either(upward, south, north)
        from_previous = _load(m, "to_next", _either(upward, north, south), valid[1])
        along = _load(m, "along", _either(reverse, _reversed(level), level), valid[1])
        onward = _load(m, "onward", _either(reverse, _reversed(to_previous), from_previous), valid[1])
        back = _load(m, "back", _either(reverse, _reversed(from_previous), to_previous), valid[1])
        known = register(width, "known")
        with m.If(valid[1]):
            m.d.sync += known.eq(own.data | gated(~reverse, self.routing.data.BUS_R & columns))

        # Stage 2 closes the row.
        closed, unreached = register(width, "closed"), register(width, "unreached")
        entered = wire(m, "entered", known | gated(~rows[2].first, heads(onward, closed)))
        flooded = _flood(entered, along[1]) | wire(m, "mirrored", _flood(entered[::-1], along[-1][::-1]))[::-1]
        with m.If(valid[2]):
            m.d.sync += closed.eq(flooded), unreached.eq(gated(~rows[2].first, ~closed))
        back = _load(m, "back_held", back, valid[2])

        # Stage 3 stores it, and looks back.
        m.d.comb += plane.write.en.eq(valid[3]), plane.write.at.eq(rows[3].y), plane.write.data.eq(closed)
        with m.If(valid[3] & (heads(back, closed) & unreached).any()):
            m.d.sync += missed.eq(1)

        passing = Cat(valid).any()
        m.d.comb += self.busy.eq(passing | missed)
        with m.If(self.start | missed & ~passing):
            up = Mux(self.start, self.reverse, ~upward)
            m.d.sync += upward.eq(up), row.y.eq(gated(up, last_row)), row.first.eq(1), fetching.eq(1), missed.eq(0)
        with m.If(self.start):
            m.d.sync += reverse.eq(self.reverse)

        seeding, seed = taps(m, self.seed.valid, 1, "seeding", reset=True)[1], taps(m, self.seed.payload, 1, "seed")[1]
        with m.If(self.seed.valid):
            m.d.comb += own.en.eq(1), own.at.eq(self.seed.payload.y)
        with m.If(seeding):
            m.d.comb += plane.write.en.eq(1), plane.write.at.eq(seed.y)
            m.d.comb += plane.write.data.eq(own.data | decode(seed.x, width))
        return m
