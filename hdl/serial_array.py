"""The array of the compact core. It works a tile at a time, so that no logic is as wide as a grid row."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring

from decima8.contract.constants import Route
from decima8.hdl import layouts
from decima8.hdl.array import TileArray
from decima8.hdl.gadgets import decode, encode, flat_address, gated, ram, register, taps
from decima8.hdl.rows import Rows
from decima8.hdl.tile import Accumulator
from decima8.hdl.walker import EDGES, Walker

#: A search marks the tiles that it has `reached`, and the pass after it takes the marks off.
#: A tile is `waiting` if it is an active, unlocked writer that has not driven in this tick.
_FLAGS = data.StructLayout({"reached": 1, "locked": 1, "waiting": 1})
#: What a pass does. With none of these, it activates. A wipe that is `forgetting` clears the fired tiles too.
_JOBS = ("wiping", "forgetting", "clearing", "updating")


class SerialArray(TileArray):
    """Passes go over the tiles in order of id. Every memory shows the tile `at` from the cycle after it is set."""

    def _grid(self, m: Module) -> None:
        shape, store, orders, inspect = self._shape, self._store, self._orders, self.inspect
        m.submodules.walker = self._walker = walker = Walker(shape)
        m.submodules.rows = self._rows = rows = Rows(shape)
        m.submodules.accumulator = self._accumulator = accumulator = Accumulator()
        wiring.connect(m, rows.weights, store.weights)
        self._scan = Signal(layouts.position(shape))
        self._walking = Signal()
        at = Signal(self._scan.shape())
        m.d.comb += at.eq(Mux(orders.granted, inspect.at, Mux(self._walking, walker.visit.payload.at, self._scan)))
        self._corner = corner = Signal(self._scan.shape())
        columns = store.settings.window.columns
        m.d.sync += corner.x.eq(encode(columns & ~(columns >> 1))), corner.y.eq(store.settings.window.last_row)

        number = flat_address((at.y, shape.height), (at.x, shape.width))
        self._thr, self._thr_next = self._memory(m, "accumulators", layouts.THR, number)
        self._flags, self._flags_next = self._memory(m, "flags", _FLAGS.size, number, granularity=1)
        fired, fired_next = self._memory(m, "fired", shape.width, at.y, shape.height, granularity=1)
        self._firing = layouts.pulse(1).create(path=("firing",))
        m.d.comb += fired_next.en.eq(gated(self._firing.valid, decode(at.x, shape.width)))
        m.d.comb += fired_next.data.eq(self._firing.payload.replicate(shape.width))
        for port in (store.routing, store.identities, store.reset_masks):
            m.d.comb += port.en.eq(1), port.at.eq(at)
        candidate, flags = self._arbiter.fired, _FLAGS(self._flags)
        m.d.comb += [
            store.fuses.en.eq(1),
            store.fuses.at.word.eq(at.x),
            store.fuses.at.y.eq(at.y),
            walker.corner.eq(corner),
            walker.edges.eq(store.routing.data),
            walker.push.payload.eq(at),
            rows.chord.eq(self.control.chord),
            rows.tiles.payload.eq(at),
            accumulator.thr_cur.eq(self._thr),
            accumulator.locked.eq(flags.locked),
            accumulator.fuse.eq(store.fuses.data[0]),
            candidate.valid.eq(self._firing.valid & self._firing.payload),
            candidate.payload.at.eq(self._scan),
            candidate.payload.identity.eq(store.identities.data),
            candidate.payload.reset_mask.eq(store.reset_masks.data),
        ]

        # Until the first bake, the memories hold noise.
        known = Signal()
        with m.If(orders.wipe):
            m.d.sync += known.eq(1)
        m.d.comb += inspect.thr_cur.eq(gated(known, self._thr)), inspect.locked.eq(known & flags.locked)
        m.d.comb += inspect.fired_row.eq(gated(known, fired))
        self._work(m, flags)

    def _memory(self, m: Module, name: str, word: Any, address: Any, depth: int = 0, **writing: int) -> tuple[Any, Any]:
        """Return what a RAM reads at an address, and the port that writes there."""
        memory = ram(m, name, word, depth or self._shape.width * self._shape.height)
        read = memory.read_port()
        write = memory.write_port(**writing)
        m.d.comb += read.addr.eq(address), write.addr.eq(address), read.en.eq(~write.en.any())
        return read.data, write

    def _set(self, m: Module, **flags: Any) -> None:
        for name, value in flags.items():
            bit = _FLAGS[name].offset
            m.d.comb += self._flags_next.en[bit].eq(1), self._flags_next.data[bit].eq(value)

    def _work(self, m: Module, flags: Any) -> None:
        orders, walker, rows, accumulator = self._orders, self._walker, self._rows, self._accumulator
        scan, firing, bus, routing = self._scan, self._firing, self._bus.drive, self._store.routing.data
        root, writer = ((routing & flag.value).any() for flag in (Route.BUS_R, Route.BUS_W))
        wiping, forgetting, clearing, updating = (Signal(name=job) for job in _JOBS)
        reverse = Signal()
        delta = register(accumulator.delta.shape(), "delta")
        accumulated = taps(m, accumulator.en, Accumulator.LATENCY, "accumulating", reset=True)[-1]
        m.d.comb += accumulator.delta.eq(delta), walker.reverse.eq(reverse), walker.run.eq(self._walking)
        m.d.comb += bus.payload.eq(Mux(self._walking, rows.row.payload.drive, self.control.chord))
        with m.If(rows.row.valid):
            m.d.sync += delta.eq(delta + rows.row.payload.total)
            m.d.comb += bus.valid.eq(self._walking)

        def go_on() -> None:
            """To the next tile of a pass. A wipe covers the whole core."""
            last_x, last_y = (
                Mux(wiping, scan[name] == size - 1, scan[name] == self._corner[name])
                for name, size in (("x", self._shape.width), ("y", self._shape.height))
            )
            m.d.sync += scan.x.eq(gated(~last_x, scan.x + 1)), scan.y.eq(gated(~(last_x & last_y), scan.y + last_x))
            m.next = "FETCH"
            with m.If(last_x & last_y):
                m.d.sync += self._walking.eq(1)
                m.next = "WALK"

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.sync += wiping.eq(orders.wipe), forgetting.eq(orders.fresh), reverse.eq(orders.reverse)
                m.d.sync += clearing.eq(orders.clear), updating.eq(orders.update), scan.eq(0)
                with m.If(orders.seed.valid):
                    m.d.sync += scan.eq(orders.seed.payload)
                    m.next = "SEED"
                with m.Elif(orders.reverse):
                    m.d.sync += self._walking.eq(1)
                    m.next = "WALK"
                with m.Elif(Cat(orders.wipe, orders.search, orders.clear, orders.update).any()):
                    m.next = "FETCH"
            with m.State("SEED"):
                self._set(m, reached=1)
                m.d.comb += walker.push.valid.eq(1)
                m.d.sync += reverse.eq(orders.reverse), self._walking.eq(orders.reverse)
                m.next = "IDLE"
                with m.If(orders.reverse):
                    m.next = "WALK"

            with m.State("FETCH"):
                m.d.sync += delta.eq(0)
                m.next = "TILE"
            with m.State("TILE"):
                in_mask = orders.clear_mask.bit_select(self._store.fuses.data[0].domain, 1)
                with m.If(updating & flags.reached):
                    m.next = "MULTIPLY"
                with m.Elif(wiping | updating | clearing & in_mask & ~flags.reached):
                    self._set(m, reached=0, locked=0, waiting=0)
                    m.d.comb += self._thr_next.en.eq(1), firing.valid.eq(updating | forgetting)
                    go_on()
                with m.Else():
                    self._set(m, reached=root & ~clearing)
                    m.d.comb += walker.push.valid.eq(root & ~clearing & flags.locked)
                    go_on()
            with m.State("MULTIPLY"):
                m.d.comb += rows.tiles.valid.eq(~flags.locked)
                with m.If(flags.locked | rows.tiles.ready):
                    m.next = "ACCUMULATE"
            with m.State("ACCUMULATE"), m.If(~rows.busy):
                m.d.comb += accumulator.en.eq(1)
                m.next = "STORE"
            with m.State("STORE"), m.If(accumulated):
                locked = accumulator.locked_next
                self._set(m, reached=0, locked=locked, waiting=writer & ~locked)
                m.d.comb += self._thr_next.en.eq(1), self._thr_next.data.eq(accumulator.thr_next)
                m.d.comb += firing.valid.eq(1), firing.payload.eq(locked & ~flags.locked)
                m.d.comb += bus.valid.eq(writer & locked), walker.push.valid.eq(locked & routing[:EDGES].any())
                go_on()

            # After an update the walk finds the writers under locked parents (R2). Otherwise it is a closure.
            with m.State("WALK"):
                with m.If(walker.visit.valid):
                    m.next = "VISIT"
                with m.Elif(walker.done & ~rows.busy):
                    m.d.sync += self._walking.eq(0)
                    m.next = "IDLE"
            with m.State("VISIT"):
                m.d.comb += rows.tiles.valid.eq(updating & flags.waiting)
                with m.If(~rows.tiles.valid | rows.tiles.ready):
                    entered = ~updating & ~flags.reached & (~reverse | (routing & walker.visit.payload.edge).any())
                    self._set(m, reached=flags.reached | entered, waiting=0)
                    m.d.comb += walker.push.valid.eq(entered & (reverse | flags.locked)), walker.visit.ready.eq(1)
                    m.next = "WALK"

        busy = ~fsm.ongoing("IDLE")
        m.d.comb += orders.searching.eq(busy), orders.working.eq(busy), orders.wiping.eq(busy & wiping)
