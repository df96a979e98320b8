"""The array that works a grid row at a time: its units, and the memories between them."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from decima8.hdl import layouts
from decima8.hdl.array import TileArray
from decima8.hdl.closure import Closure
from decima8.hdl.drivers import Drivers
from decima8.hdl.gadgets import gated, serve, taps
from decima8.hdl.plane import Plane, Scanner
from decima8.hdl.shape import CoreShape
from decima8.hdl.sweep import Sweep


class RowArray(TileArray):
    def __init__(self, shape: CoreShape) -> None:
        super().__init__(shape)
        self._state = Plane(shape.height, layouts.state_row(shape))
        self._fired = Plane(shape.height, shape.width)
        self._closure = Closure(shape)
        self._sweep = Sweep(shape)
        self._drivers = Drivers(shape)
        self._scanner = Scanner(shape)

    def _grid(self, m: Module) -> None:
        for name in ("state", "fired", "closure", "sweep", "drivers", "scanner"):
            m.submodules[name] = getattr(self, f"_{name}")
        store, closure, sweep, drivers = self._store, self._closure, self._sweep, self._drivers
        state, fired, scanner, orders = self._state, self._fired, self._scanner, self._orders
        wiring.connect(m, sweep.reached, closure.reached)
        wiring.connect(m, sweep.column_sums, store.column_sums)
        wiring.connect(m, sweep.fuses, store.fuses)
        wiring.connect(m, drivers.weights, store.weights)
        wiring.connect(m, drivers.drive, self._bus.drive)
        wiring.connect(m, orders.seed, closure.seed)
        serve(m, store.routing, closure.routing, drivers.routing)

        row = sweep.row.payload
        m.d.comb += [
            closure.window.eq(store.settings.window),
            closure.forget.eq(orders.forget),
            closure.start.eq(orders.search),
            closure.reverse.eq(orders.reverse),
            orders.searching.eq(closure.busy),
            sweep.last_row.eq(store.settings.window.last_row),
            sweep.chord.eq(self.control.chord),
            sweep.update.eq(orders.update),
            sweep.clear.eq(orders.clear),
            sweep.clear_mask.eq(orders.clear_mask),
            orders.working.eq(sweep.busy | drivers.busy | self._identify(m)),
            state.clear.eq(orders.wipe),
            state.write.en.eq(sweep.row.valid),
            state.write.at.eq(row.y),
            state.write.data.eq(row.state),
            # The bus
            drivers.start.eq(orders.fresh),
            drivers.chord.eq(self.control.chord),
            drivers.row.valid.eq(sweep.row.valid & orders.updating),
            drivers.row.payload.eq(row),
            drivers.saturated.eq(self._bus.clip.all()),
            # The winners
            fired.clear.eq(orders.fresh),
            fired.write.en.eq(sweep.row.valid & orders.updating),
            fired.write.at.eq(row.y),
            fired.write.data.eq(row.fired),
            scanner.start.eq(orders.fresh),
            scanner.wrote.eq(fired.write.en),
            scanner.tiles.ready.eq(1),
        ]
        self._answer(m)

    def _identify(self, m: Module) -> Any:
        """Look up the tiles that the scanner finds, for the arbiter. Return whether any is on its way."""
        store, tiles, fired = self._store, self._scanner.tiles, self._arbiter.fired
        for port in (store.identities, store.reset_masks):
            m.d.comb += port.en.eq(tiles.valid), port.at.eq(tiles.payload)
        found, at = taps(m, tiles.valid, 1, "found", reset=True)[1], taps(m, tiles.payload, 1, "found_at")[1]
        m.d.sync += fired.valid.eq(found)
        with m.If(found):
            m.d.sync += [
                fired.payload.at.eq(at),
                fired.payload.identity.eq(store.identities.data),
                fired.payload.reset_mask.eq(store.reset_masks.data),
            ]
        return self._scanner.busy | found | fired.valid

    def _answer(self, m: Module) -> None:
        """Share the memories' read ports with CFG."""
        inspect, thr, granted = self.inspect, self._sweep.thr, self._orders.granted
        state = self._state.read
        fired = layouts.read_port(inspect.at.y.shape(), self._shape.width).create(path=("inspected_fired",))
        serve(m, state, self._closure.state, self._sweep.state)
        serve(m, self._fired.read, fired, self._scanner.plane)
        m.d.comb += fired.en.eq(granted), fired.at.eq(inspect.at.y)

        x, lane_bits = inspect.at.x, exact_log2(self._shape.engines)
        m.d.comb += thr.en.eq(granted), thr.at.y.eq(inspect.at.y), thr.at.word.eq(x.shift_right(lane_bits))
        m.d.comb += inspect.fired_row.eq(fired.data)
        with m.If(inspect.en):
            accumulator = thr.data[x[:lane_bits] if lane_bits else 0]
            m.d.sync += inspect.thr_cur.eq(gated(state.data.warm.bit_select(x, 1), accumulator))
            m.d.sync += inspect.locked.eq(state.data.locked.bit_select(x, 1))
