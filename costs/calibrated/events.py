"""Counts the events of one core's circuit, for which a calibrated table has costs."""

from dataclasses import replace

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.compare import frames_at_once
from decima8.contract.constants import ALL_DOMAINS
from decima8.contract.fabric import Batch
from decima8.contract.results import Trace
from decima8.costs.calibrated import memory
from decima8.costs.calibrated.schedule import follow
from decima8.emulator.engine import Emulator
from decima8.hdl.shape import CoreShape


class EventCounter(Emulator):
    """A counting emulator that also follows what a core of this shape would do. It takes one bake."""

    def __init__(self, bake: Bake, shape: CoreShape, *, macros: bool) -> None:
        shape.require(bake)
        super().__init__(bake, count=True)
        self._core = memory.lay_out(bake, shape, macros=macros)
        # A second emulator shows each tick of a double strait, and the state after it.
        self._ticks = Emulator(replace(bake, double_strait=False))
        self._ticks_per_flash = 1 + bool(bake.double_strait)

    def play(self, batch: Batch) -> Trace:
        trace, bake, repeat = super().play(batch), self._running(), self._ticks_per_flash
        before, after = np.zeros((2, len(batch), repeat), np.uint16)
        before[:, 0] = batch.resets
        if batch.reset_on_winner:
            after[np.repeat(np.arange(len(batch)), trace.fired_count)[bake.pattern[trace.fired] != 0], -1] = ALL_DOMAINS
        before, after = before.ravel(), after.ravel()
        ticks = Batch(np.repeat(batch.chords, repeat, axis=0), before | np.r_[np.uint16(0), after][:-1], False, 0, True)
        for piece in ticks.pieces(frames_at_once(bake)):
            played, part = self._ticks.play(piece), slice(piece.first_tag, piece.first_tag + len(piece))
            assert played.states is not None
            states = played.states.thr_cur, played.states.locked
            follow(self._core, played.records, played.fired, *states, before[part], after[part])
            self._core["counts"]["winners"] += np.bitwise_count(played.winner_domain_mask16).sum()
        self._ticks.reset_domain(int(after[-1:].sum()))
        counts = self._core["counts"]
        counts["flashes"] += len(batch)
        counts["winner_checks"] += len(batch) * batch.reset_on_winner
        counts["winner_resets"] += np.count_nonzero(after)
        counts["full_resets"] += np.count_nonzero(before == ALL_DOMAINS)
        counts["ticks"] += len(ticks)
        counts["chord_ones"] += np.bitwise_count(batch.chords).sum()
        counts["readout_ones"] += np.bitwise_count(trace.readout).sum()
        return trace

    def events(self) -> dict[str, float]:
        """The counts so far."""
        return dict(zip(memory.EVENTS, self._core["counts"][0].tolist(), strict=True))
