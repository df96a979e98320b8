"""The tile array: the units of a tick, the memories between them, and the order that they run in."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from decima8.contract.constants import DOMAINS, NO_TILE
from decima8.hdl import layouts
from decima8.hdl.bus import Bus16
from decima8.hdl.closure import Closure
from decima8.hdl.drivers import Drivers
from decima8.hdl.gadgets import encode, gated, lowest_bit, register, serve, taps, wire
from decima8.hdl.plane import Plane, Scanner
from decima8.hdl.shape import CoreShape
from decima8.hdl.store import BakeStore
from decima8.hdl.sweep import Sweep
from decima8.hdl.winners import Arbiter


class TileArray(wiring.Component):
    """Carries out the orders of `layouts.ARRAY_CONTROL`. `result` holds the last tick's outcome."""

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        self._store = BakeStore(shape)
        self._state = Plane(shape.height, layouts.state_row(shape))
        self._fired = Plane(shape.height, shape.width)
        self._closure = Closure(shape)
        self._sweep = Sweep(shape)
        self._drivers = Drivers(shape)
        self._bus = Bus16()
        self._scanner = Scanner(shape)
        self._arbiter = Arbiter(shape)
        super().__init__(
            {
                "control": In(layouts.ARRAY_CONTROL),
                "staged": In(layouts.settings(shape)),
                "writes": In(layouts.tile_writes(shape)),
                "inspect": In(layouts.inspection(shape)),
                "settings": Out(layouts.settings(shape)),
                "result": Out(layouts.RESULT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name in ("store", "state", "fired", "closure", "sweep", "drivers", "bus", "scanner", "arbiter"):
            m.submodules[name] = getattr(self, f"_{name}")
        updating = Signal()
        domain = Signal(range(DOMAINS))
        self._connect(m, updating)
        self._sequence(m, updating, domain)
        self._answer(m, domain)
        return m

    def _connect(self, m: Module, updating: Signal) -> None:
        store, closure, sweep, drivers = self._store, self._closure, self._sweep, self._drivers
        state, fired, bus, scanner, arbiter = self._state, self._fired, self._bus, self._scanner, self._arbiter
        wiring.connect(m, wiring.flipped(self.writes), store.writes)
        wiring.connect(m, sweep.reached, closure.reached)
        wiring.connect(m, sweep.column_sums, store.column_sums)
        wiring.connect(m, sweep.fuses, store.fuses)
        wiring.connect(m, drivers.weights, store.weights)
        wiring.connect(m, drivers.drive, bus.drive)
        serve(m, store.routing, closure.routing, drivers.routing)

        row, fresh = sweep.row.payload, self.control.tick | self.control.swap_bake
        m.d.comb += [
            store.swap.eq(self.control.swap_bake),
            store.staged.eq(self.staged),
            self.settings.eq(store.settings),
            closure.window.eq(store.settings.window),
            sweep.last_row.eq(store.settings.window.last_row),
            sweep.chord.eq(self.control.chord),
            state.write.en.eq(sweep.row.valid),
            state.write.at.eq(row.y),
            state.write.data.eq(row.state),
            # The bus
            drivers.start.eq(fresh),
            drivers.chord.eq(self.control.chord),
            drivers.row.valid.eq(sweep.row.valid & updating),
            drivers.row.payload.eq(row),
            drivers.saturated.eq(bus.clip.all()),
            bus.clear.eq(fresh),
            self.result.bus_clip.eq(bus.clip),
            # The winners
            fired.clear.eq(fresh),
            fired.write.en.eq(sweep.row.valid & updating),
            fired.write.at.eq(row.y),
            fired.write.data.eq(row.fired),
            scanner.start.eq(fresh),
            scanner.wrote.eq(fired.write.en),
            scanner.tiles.ready.eq(1),
            arbiter.clear.eq(fresh),
            self.result.collide_mask16.eq(arbiter.collided),
            self.result.winner_domain_mask16.eq(arbiter.won),
            self.result.fired_count.eq(arbiter.fired_count),
            self.result.pattern_fired.eq(arbiter.pattern_fired),
        ]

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

    def _sequence(self, m: Module, updating: Signal, domain: Signal) -> None:
        control, settings, closure, sweep = self.control, self.settings, self._closure, self._sweep
        arbiter, winner = self._arbiter, self.inspect.winner
        arbitrating = self._identify(m)
        readout = Signal(layouts.CHORD)
        auto_reset_mask = Signal(DOMAINS)
        m.d.comb += self.result.readout.eq(readout), self.result.auto_reset_mask16.eq(auto_reset_mask)
        # The domains whose winner is still to be looked up. The lowest comes first.
        wanted = Signal(DOMAINS)
        m.d.comb += domain.eq(encode(wire(m, "first_wanted", lowest_bit(wanted))))

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.comb += closure.forget.eq(control.tick | control.auto_reset | control.reset_domain.valid)
                with m.If(control.swap_bake):
                    m.d.comb += self._state.clear.eq(1)
                    m.d.sync += readout.eq(0), auto_reset_mask.eq(0)
                with m.Elif(control.tick):
                    m.d.comb += closure.start.eq(1)
                    m.d.sync += auto_reset_mask.eq(0), wanted.eq(settings.winner_domain_mask)
                    m.next = "ACTIVATE"
                with m.Elif(control.auto_reset & arbiter.resetting.any()):
                    m.d.sync += wanted.eq(arbiter.resetting)
                    m.next = "FIND_RESETTER"
                with m.Elif(control.reset_domain.valid & control.reset_domain.payload.all()):
                    m.d.comb += self._state.clear.eq(1)
                with m.Elif(control.reset_domain.valid):
                    m.d.comb += sweep.clear.eq(1)
                    m.d.sync += sweep.clear_mask.eq(control.reset_domain.payload)
                    m.next = "CLEAR"

            with m.State("ACTIVATE"), m.If(~closure.busy):
                m.d.comb += sweep.update.eq(1)
                m.next = "UPDATE"
            with m.State("UPDATE"), m.If(~sweep.busy & ~self._drivers.busy & ~arbitrating):
                m.next = "SETTLE"
            with m.State("SETTLE"):
                m.next = "SAMPLE"
            with m.State("SAMPLE"):
                winner_id = gated(wanted.any() & (winner.tile != NO_TILE), winner.tile)  # R5
                m.d.sync += readout.eq(Mux(settings.readout_mode, winner_id, self._bus.levels.as_value()))
                m.next = "IDLE"

            with m.State("FIND_RESETTER"):
                m.next = "SPARE_RESETTER"
                with m.If(~wanted.any()):
                    m.d.comb += closure.start.eq(1), closure.reverse.eq(1)
                    m.next = "SPARE_ANCESTORS"
            with m.State("SPARE_RESETTER"):
                m.d.comb += closure.seed.valid.eq(1)
                m.d.sync += auto_reset_mask.eq(auto_reset_mask | arbiter.winner.data.reset_mask)
                m.d.sync += wanted.eq(wanted & (wanted - 1))
                m.next = "FIND_RESETTER"
            with m.State("SPARE_ANCESTORS"), m.If(~closure.busy):
                m.d.comb += sweep.clear.eq(1)
                m.d.sync += sweep.clear_mask.eq(auto_reset_mask)
                m.next = "CLEAR"
            with m.State("CLEAR"), m.If(~sweep.busy):
                m.next = "IDLE"

        m.d.comb += control.busy.eq(~fsm.ongoing("IDLE")), updating.eq(fsm.ongoing("UPDATE"))
        m.d.comb += closure.seed.payload.eq(arbiter.winner.data.at)

    def _answer(self, m: Module, wanted_domain: Signal) -> None:
        """Share the memories' read ports with CFG, which gets them only between orders."""
        shape, inspect, arbiter, thr = self._shape, self.inspect, self._arbiter, self._sweep.thr
        granted = inspect.en & ~self.control.busy
        state, fired = (
            layouts.read_port(inspect.at.y.shape(), plane.read.data.shape()).create(path=(name,))
            for name, plane in (("inspected_state", self._state), ("inspected_fired", self._fired))
        )
        serve(m, self._state.read, self._closure.state, self._sweep.state, state)
        serve(m, self._fired.read, self._scanner.plane, fired)
        for port in (state, fired):
            m.d.comb += port.en.eq(granted), port.at.eq(inspect.at.y)

        x, lane_bits = inspect.at.x, exact_log2(shape.engines)
        m.d.comb += thr.en.eq(granted), thr.at.y.eq(inspect.at.y), thr.at.word.eq(x.shift_right(lane_bits))
        m.d.comb += inspect.fired_row.eq(fired.data)
        with m.If(inspect.en):
            accumulator = thr.data[x[:lane_bits] if lane_bits else 0]
            m.d.sync += inspect.thr_cur.eq(gated(state.data.warm.bit_select(x, 1), accumulator))
            m.d.sync += inspect.locked.eq(state.data.locked.bit_select(x, 1))

        domain, best, won = Mux(granted, inspect.domain, wanted_domain), arbiter.winner.data, register(1, "won")
        m.d.comb += arbiter.winner.en.eq(granted | self.control.busy), arbiter.winner.at.eq(domain)
        m.d.sync += [
            won.eq(arbiter.winner.en & arbiter.won.bit_select(domain, 1)),
            inspect.winner.tile.eq(Mux(won, best.at.y * self.settings.stride + best.at.x, NO_TILE)),
            inspect.winner.pattern.eq(gated(won, best.identity.pattern)),
            inspect.winner.priority.eq(gated(won, best.identity.priority)),
        ]
