"""The winner arbiter (§10)."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DOMAINS
from decima8.hdl.gadgets import decode, gated, ram, wire
from decima8.hdl.layouts import candidate, pulse, read_port
from decima8.hdl.shape import CoreShape


class Arbiter(wiring.Component):
    """Keeps each domain's best of the `fired` tiles since `clear`. Latency: one cycle.

    Tiles must come in order of id, at most one a cycle, so that the first of equals stays.
    `winner` reads a domain's winner; it means something only if the domain's bit of `won` is set.
    """

    def __init__(self, shape: CoreShape) -> None:
        super().__init__(
            {
                "clear": In(1),
                "fired": In(pulse(candidate(shape))),
                "winner": In(read_port(4, candidate(shape))),
                "won": Out(DOMAINS),
                "collided": Out(DOMAINS),
                # The domains whose winner has a reset mask.
                "resetting": Out(DOMAINS),
                "fired_count": Out(range(shape.width * shape.height + 1)),
                "pattern_fired": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tile = self.fired.payload
        priorities, table = ram(m, "priorities", 8, DOMAINS), ram(m, "winners", tile.shape(), DOMAINS)
        best = priorities.read_port(domain="comb")
        read = table.read_port()
        domain = wire(m, "domain", decode(tile.identity.domain, DOMAINS))
        leads = wire(m, "leads", self.fired.valid & (~(self.won & domain).any() | (tile.identity.priority > best.data)))

        m.d.comb += best.addr.eq(tile.identity.domain)
        for memory, contents in ((priorities, tile.identity.priority), (table, tile)):
            port = memory.write_port()
            m.d.comb += port.en.eq(leads), port.addr.eq(tile.identity.domain), port.data.eq(contents)
        m.d.comb += read.en.eq(self.winner.en), read.addr.eq(self.winner.at), self.winner.data.eq(read.data)

        with m.If(self.fired.valid):
            m.d.sync += [
                self.won.eq(self.won | domain),
                self.collided.eq(self.collided | self.won & domain),
                self.fired_count.eq(self.fired_count + 1),
                self.pattern_fired.eq(self.pattern_fired | tile.identity.pattern.any()),
            ]
        with m.If(leads):
            m.d.sync += self.resetting.eq(self.resetting & ~domain | gated(tile.reset_mask.any(), domain))
        with m.If(self.clear):
            outputs = (self.won, self.collided, self.resetting, self.fired_count, self.pattern_fired)
            m.d.sync += [output.eq(0) for output in outputs]
        return m
