"""A run small enough to follow by hand. tests/data/store-1.0 holds it, as the first release wrote it."""

from dataclasses import replace

import numpy as np

import decima8
from decima8.artifacts.owners import Core, Implementation, Simulator
from decima8.artifacts.recording import Recording
from decima8.artifacts.signals import SignalCounts

#: Tile 0 locks on a level of 1 in lane 0, and then drives the chord onto the bus. Tile 1 never locks.
BAKE = decima8.Bake.build(
    2,
    1,
    lo=[8, 0],
    hi=[8 + 1, 0],
    pattern=[0x1234, 0],
    routing=decima8.Route.BUS_R | decima8.Route.BUS_W,
    weights=np.outer(np.ones(8, int), np.eye(8, dtype=int)[0]),
)
BLOB = decima8.encode_bake(BAKE)
CHORDS = np.array([[1, 2, 0, 0, 0, 0, 0, 15], [0] * 8, [1, 0, 0, 0, 0, 0, 0, 0]])
POLICY = decima8.ResetPolicy(every=1)
CORE = Core(width=2, height=1, engines=1)
GATE = Simulator(engine="gate", program="made up", states=4, core=CORE)
#: Over 9 cycles: a clock, and a net that is X, then Z for a cycle and a half, and then 1.
SIGNALS = SignalCounts(("clk", "net$1"), np.array([[9, 9, 0, 0], [0, 11, 4, 3]]), np.zeros((2, 4, 4), np.int64), 2)
SIGNALS.transitions[[0, 0, 1, 1], [0, 1, 2, 3], [1, 0, 3, 1]] = 9, 8, 1, 1


def play(clocked=False):
    trace = decima8.Golden(BAKE).run(CHORDS, reset_every=POLICY.every)
    return replace(trace, cycles=np.array([4, 2, 3])) if clocked else trace


def implementation(store, **changes):
    netlist = {"verilog": b"module top; endmodule\n", "yosys_json": b'{"modules":{}}', "catalogue": SIGNALS.names}
    fields = {"core": CORE, "top": "top", "library": "cells", "liberty_sha256": "11" * 32, "ram_macros": False}
    return Implementation.of_netlist(store, **(netlist | fields | changes))


def record(store, simulator=GATE, signals=SIGNALS, **settings):
    recording = Recording(store, BLOB, CHORDS, POLICY, simulator, implementation=implementation(store), **settings)
    recording.add(play(clocked=True))
    return recording.finish(signals)
