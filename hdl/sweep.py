"""The sweep: P tile datapaths, fed with those words of the grid that have work in them."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DOMAINS
from decima8.hdl import layouts
from decima8.hdl.gadgets import encode, flat_address, gated, lowest_bit, ram, register, taps, wire
from decima8.hdl.layouts import CHORD, COLUMN_SUM, COLUMN_SUMS, FUSE, THR, index, pulse, read_port
from decima8.hdl.shape import CoreShape
from decima8.hdl.tile import Accumulator, WeightedSum

# The stages of a word. Its column sums are requested in stage 0.
_SUMMED = 1 + WeightedSum.LATENCY
_DONE = _SUMMED + Accumulator.LATENCY


def swept_row(shape: CoreShape) -> data.StructLayout:
    return data.StructLayout(
        {"y": index(shape.height), "last": 1, "state": layouts.state_row(shape), "fired": shape.width}
    )


class Sweep(wiring.Component):
    """Computes every row's next state, from the top, and keeps the accumulators.

    `update` is READ (§5.2) for the tiles in `reached`; all others go cold. `clear` is a domain reset
    (§6.3) by the steady `clear_mask`, which spares the tiles in `reached`. A row takes one cycle
    for each word with work in it, and at least one. While `busy` is low, `thr` reads accumulators,
    and has `state` read their row.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        y, word = index(shape.height), layouts.word_position(shape)
        super().__init__(
            {
                "last_row": In(y),
                "chord": In(CHORD),
                "update": In(1),
                "clear": In(1),
                "clear_mask": In(DOMAINS),
                "busy": Out(1),
                "reached": Out(read_port(y, shape.width)),
                "state": Out(read_port(y, layouts.state_row(shape))),
                "column_sums": Out(read_port(word, data.ArrayLayout(COLUMN_SUMS, shape.engines))),
                "fuses": Out(read_port(word, data.ArrayLayout(FUSE, shape.engines))),
                "thr": In(read_port(word, data.ArrayLayout(THR, shape.engines))),
                "row": Out(pulse(swept_row(shape))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clearing = Signal()
        with m.If(self.update | self.clear):
            m.d.sync += clearing.eq(self.clear)
        feeding, issued, word = self._issue(m, clearing)
        valid, words = taps(m, issued, _DONE, "valid", reset=True), taps(m, word, _DONE, "word")
        self._collect(m, valid[_DONE], words[_DONE], *self._compute(m, clearing, valid, words))
        m.d.comb += self.busy.eq(Cat(feeding, *valid, self.row.valid).any())
        return m

    def _issue(self, m: Module, clearing: Signal) -> tuple[Any, Any, Any]:
        """Fetch rows one ahead, and cut each into words. Return `busy`, `valid` and the word."""
        shape, lanes = self._shape, self._shape.engines
        fetching = Signal()
        fetched = Signal()
        holding = Signal()
        issued = Signal()
        fetch_y, fetched_y, y = (register(index(shape.height), name) for name in ("fetch_y", "fetched_y", "y"))
        state, reached = register(layouts.state_row(shape), "row_state"), register(shape.width, "row_reached")
        todo, first = register(shape.words, "todo"), register(1, "first")
        bits = dict.fromkeys(("reached", "warm", "locked"), lanes)
        word = register(data.StructLayout({"at": layouts.word_position(shape), "first": 1, "last": 1, **bits}), "word")

        chosen = wire(m, "chosen", lowest_bit(todo))
        last, number = todo == chosen, wire(m, "number", encode(chosen) | Const(0, 1))
        work = wire(m, "work", Mux(clearing, self.state.data.warm, self.reached.data))
        m.d.sync += issued.eq(holding)
        with m.If(holding):
            m.d.sync += todo.eq(todo ^ chosen), first.eq(0)
            m.d.sync += word.at.word.eq(number), word.at.y.eq(y), word.first.eq(first), word.last.eq(last)
            for name, row in (("reached", reached), ("warm", state.warm), ("locked", state.locked)):
                m.d.sync += word[name].eq(row.word_select(number, lanes) if shape.words > 1 else row)

        advance = ~holding | last
        m.d.comb += [
            self.reached.en.eq(fetching & advance),
            self.reached.at.eq(fetch_y),
            self.state.en.eq(self.reached.en | self.thr.en),
            self.state.at.eq(Mux(fetching, fetch_y, self.thr.at.y)),  # `thr.en` comes too late to choose.
        ]
        with m.If(advance):
            m.d.sync += holding.eq(fetched), fetched.eq(fetching)
            with m.If(fetched):
                m.d.sync += todo.eq(Cat(work[x : x + lanes].any() for x in range(0, shape.width, lanes)))
                m.d.sync += state.eq(self.state.data), reached.eq(self.reached.data), y.eq(fetched_y), first.eq(1)
            with m.If(fetching):
                m.d.sync += fetched_y.eq(fetch_y), fetch_y.eq(fetch_y + 1), fetching.eq(fetch_y != self.last_row)
        with m.If(self.update | self.clear):
            m.d.sync += fetching.eq(1), fetch_y.eq(0)
        return fetching | fetched | holding, issued, word

    def _compute(self, m: Module, clearing: Signal, valid: list[Any], words: list[Any]) -> tuple[Any, Any]:
        """Run words through the datapaths. Return their `warm` and `locked` bits, in the last stage."""
        shape = self._shape
        accumulators = ram(m, "accumulators", self.thr.data.shape(), shape.height * shape.words)
        read = accumulators.read_port()
        write = accumulators.write_port()
        updating = [
            wire(m, f"updating_{stage}", valid[stage] & ~clearing & word.reached.any())
            for stage, word in enumerate(words)
        ]
        fetch, summed, done = words[_SUMMED - 1], words[_SUMMED], words[_DONE]

        def address(at: Any) -> Any:
            return flat_address((at.y, shape.height), (at.word, shape.words))

        m.d.comb += [
            self.column_sums.en.eq(updating[0]),
            self.column_sums.at.eq(words[0].at),
            self.fuses.en.eq(valid[_SUMMED - 1]),
            self.fuses.at.eq(fetch.at),
            read.en.eq(updating[_SUMMED - 1] | self.thr.en),
            read.addr.eq(Mux(self.thr.en, address(self.thr.at), address(fetch.at))),
            self.thr.data.eq(read.data),
            write.en.eq(updating[_DONE]),
            write.addr.eq(address(done.at)),
        ]

        locks = Signal(shape.engines)
        in_mask = Signal(shape.engines)
        for lane in range(shape.engines):
            m.submodules[f"delta_{lane}"] = delta = WeightedSum(COLUMN_SUM)
            m.submodules[f"accumulator_{lane}"] = accumulator = Accumulator()
            m.d.comb += [
                delta.en.eq(updating[1] & words[1].reached[lane] & ~words[1].locked[lane]),
                delta.chord.eq(self.chord),
                delta.weights.eq(self.column_sums.data[lane]),
                accumulator.en.eq(updating[_SUMMED] & summed.reached[lane]),
                accumulator.thr_cur.eq(gated(summed.warm[lane], read.data[lane])),
                accumulator.locked.eq(summed.locked[lane]),
                accumulator.delta.eq(delta.total),
                accumulator.fuse.eq(self.fuses.data[lane]),
                write.data[lane].eq(accumulator.thr_next),
                locks[lane].eq(accumulator.locked_next),
                in_mask[lane].eq(self.clear_mask.bit_select(self.fuses.data[lane].domain, 1)),
            ]
        kept = done.warm & (done.reached | ~taps(m, in_mask, Accumulator.LATENCY, "in_mask")[-1])
        warm = wire(m, "next_warm", Mux(clearing, kept, done.reached))
        return warm, wire(m, "next_locked", warm & Mux(clearing, done.locked, locks))

    def _collect(self, m: Module, valid: Any, word: Any, warm: Any, locked: Any) -> None:
        """Put words together into rows. Words that were skipped are cold."""
        shape, row = self._shape, self.row.payload
        m.d.sync += self.row.valid.eq(valid & word.last)
        with m.If(valid):
            m.d.sync += row.y.eq(word.at.y), row.last.eq(word.at.y == self.last_row)
            for number in range(shape.words):
                here, columns = word.at.word == number, slice(number * shape.engines, (number + 1) * shape.engines)
                with m.If(here | word.first):
                    m.d.sync += [
                        row.state.warm[columns].eq(gated(here, warm)),
                        row.state.locked[columns].eq(gated(here, locked)),
                        row.fired[columns].eq(gated(here, locked & ~word.locked)),
                    ]
