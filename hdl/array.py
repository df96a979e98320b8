"""The tile array: the order in which the parts of a tick run, and the parts that every array has."""

from abc import abstractmethod

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DOMAINS, NO_TILE
from decima8.hdl import layouts
from decima8.hdl.bus import Bus16
from decima8.hdl.gadgets import encode, gated, lowest_bit, register, wire
from decima8.hdl.shape import CoreShape
from decima8.hdl.store import BakeStore
from decima8.hdl.winners import Arbiter


def _orders(shape: CoreShape) -> wiring.Signature:
    """What the array asks of its grid of tiles. The first six are as for `Closure` and `Sweep`."""
    return wiring.Signature(
        {
            **dict.fromkeys(("forget", "search", "reverse", "update", "clear"), Out(1)),
            "seed": Out(layouts.pulse(layouts.position(shape))),
            "clear_mask": Out(DOMAINS),
            # Clear every tile.
            "wipe": Out(1),
            # A tick or a bake begins, so the last tick's results go.
            "fresh": Out(1),
            "updating": Out(1),
            # CFG may read tiles.
            "granted": Out(1),
            **dict.fromkeys(("searching", "working", "wiping"), In(1)),
        }
    )


class TileArray(wiring.Component):
    """Carries out the orders of `layouts.ARRAY_CONTROL`. `result` holds the last tick's outcome."""

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        self._store = BakeStore(shape)
        self._bus = Bus16()
        self._arbiter = Arbiter(shape)
        self._orders = _orders(shape).create(path=("orders",))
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

    @abstractmethod
    def _grid(self, m: Module) -> None:
        """Obey `_orders`, feed the bus and the arbiter, and answer `inspect` about tiles."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        store, bus, arbiter, orders = self._store, self._bus, self._arbiter, self._orders
        m.submodules.store, m.submodules.bus, m.submodules.arbiter = store, bus, arbiter
        wiring.connect(m, wiring.flipped(self.writes), store.writes)
        m.d.comb += [
            store.swap.eq(self.control.swap_bake),
            store.staged.eq(self.staged),
            self.settings.eq(store.settings),
            orders.fresh.eq(self.control.tick | self.control.swap_bake),
            orders.granted.eq(self.inspect.en & ~self.control.busy),
            bus.clear.eq(orders.fresh),
            arbiter.clear.eq(orders.fresh),
            self.result.bus_clip.eq(bus.clip),
            self.result.collide_mask16.eq(arbiter.collided),
            self.result.winner_domain_mask16.eq(arbiter.won),
            self.result.fired_count.eq(arbiter.fired_count),
            self.result.pattern_fired.eq(arbiter.pattern_fired),
        ]
        self._grid(m)
        self._look_up_winner(m, self._sequence(m))
        return m

    def _sequence(self, m: Module) -> Signal:
        """Return the domain whose winner the sequence needs."""
        control, settings, orders = self.control, self.settings, self._orders
        arbiter, winner = self._arbiter, self.inspect.winner
        readout = Signal(layouts.CHORD)
        auto_reset_mask = Signal(DOMAINS)
        m.d.comb += self.result.readout.eq(readout), self.result.auto_reset_mask16.eq(auto_reset_mask)
        # The domains whose winner is still to be looked up. The lowest comes first.
        wanted = Signal(DOMAINS)
        domain = wire(m, "domain", encode(wire(m, "first_wanted", lowest_bit(wanted))))

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.comb += orders.forget.eq(control.tick | control.auto_reset | control.reset_domain.valid)
                with m.If(control.swap_bake):
                    m.d.comb += orders.wipe.eq(1)
                    m.d.sync += readout.eq(0), auto_reset_mask.eq(0)
                with m.Elif(control.tick):
                    m.d.comb += orders.search.eq(1)
                    m.d.sync += auto_reset_mask.eq(0), wanted.eq(settings.winner_domain_mask)
                    m.next = "ACTIVATE"
                with m.Elif(control.auto_reset & arbiter.resetting.any()):
                    m.d.sync += wanted.eq(arbiter.resetting)
                    m.next = "FIND_RESETTER"
                with m.Elif(control.reset_domain.valid & control.reset_domain.payload.all()):
                    m.d.comb += orders.wipe.eq(1)
                with m.Elif(control.reset_domain.valid):
                    m.d.comb += orders.clear.eq(1)
                    m.d.sync += orders.clear_mask.eq(control.reset_domain.payload)
                    m.next = "CLEAR"

            with m.State("ACTIVATE"), m.If(~orders.searching):
                m.d.comb += orders.update.eq(1)
                m.next = "UPDATE"
            with m.State("UPDATE"), m.If(~orders.working):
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
                    m.d.comb += orders.search.eq(1), orders.reverse.eq(1)
                    m.next = "SPARE_ANCESTORS"
            with m.State("SPARE_RESETTER"):
                m.d.comb += orders.seed.valid.eq(1)
                m.d.sync += auto_reset_mask.eq(auto_reset_mask | arbiter.winner.data.reset_mask)
                m.d.sync += wanted.eq(wanted & (wanted - 1))
                m.next = "FIND_RESETTER"
            with m.State("SPARE_ANCESTORS"), m.If(~orders.searching):
                m.d.comb += orders.clear.eq(1)
                m.d.sync += orders.clear_mask.eq(auto_reset_mask)
                m.next = "CLEAR"
            with m.State("CLEAR"), m.If(~orders.working):
                m.next = "IDLE"

        m.d.comb += control.busy.eq(~fsm.ongoing("IDLE") | orders.wiping), orders.updating.eq(fsm.ongoing("UPDATE"))
        m.d.comb += orders.seed.payload.eq(arbiter.winner.data.at)
        return domain

    def _look_up_winner(self, m: Module, wanted_domain: Signal) -> None:
        """CFG gets the table of winners only between orders."""
        inspect, arbiter, granted = self.inspect, self._arbiter, self._orders.granted
        domain, best, won = Mux(granted, inspect.domain, wanted_domain), arbiter.winner.data, register(1, "won")
        m.d.comb += arbiter.winner.en.eq(granted | self.control.busy), arbiter.winner.at.eq(domain)
        m.d.sync += [
            won.eq(arbiter.winner.en & arbiter.won.bit_select(domain, 1)),
            inspect.winner.tile.eq(Mux(won, best.at.y * self.settings.stride + best.at.x, NO_TILE)),
            inspect.winner.pattern.eq(gated(won, best.identity.pattern)),
            inspect.winner.priority.eq(gated(won, best.identity.priority)),
        ]
