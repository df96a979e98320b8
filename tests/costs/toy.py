"""Small netlists of toy.lib's cells, and their activity. The supply is 2 V, so a toggle of 1 fF costs 2 fJ."""

import json
from pathlib import Path

import numpy as np
import pytest

from decima8.artifacts.signals import STATES, SignalCounts
from decima8.costs.liberty import read_library
from decima8.costs.netlist import read_netlist
from decima8.costs.power import gate_energy

TOY = Path(__file__).with_name("toy.lib")
#: Four cycles.
CLOCK = "010101010"


def femto(value):
    return pytest.approx(np.multiply(value, 1e-15), rel=1e-9, abs=1e-27)


def cell(kind, module="", parameters=None, **pins):
    """A pin has a net's name, "0" or "1", or a list of those."""
    return kind, module, parameters or {}, {pin: [on] if isinstance(on, str) else on for pin, on in pins.items()}


def netlist(*cells, outputs=()):
    bits = {"0": "0", "1": "1", "clk": 2}
    described = {
        f"u{row}": {
            "type": kind,
            "attributes": {"module": module},
            "parameters": parameters,
            "connections": {pin: [bits.setdefault(net, len(bits)) for net in nets] for pin, nets in pins.items()},
        }
        for row, (kind, module, parameters, pins) in enumerate(cells)
    }
    module = {
        "ports": {name: {"direction": "output", "bits": [bits[name]]} for name in outputs},
        "netnames": {name: {"bits": [bit]} for name, bit in bits.items() if isinstance(bit, int)},
        "cells": described,
    }
    return read_netlist(json.dumps({"modules": {"chip": module}}).encode())


def counts(waves):
    """A wave has a state for each half cycle, and then the state that it ends in."""
    residency, transitions = np.zeros((len(waves), 4), np.int64), np.zeros((len(waves), 4, 4), np.int64)
    for row, wave in enumerate(waves.values()):
        states = [STATES.index(state) for state in wave]
        np.add.at(residency[row], states[:-1], 1)
        np.add.at(transitions[row], (states[:-1], states[1:]), np.diff(states) != 0)
    return SignalCounts(tuple(waves), residency, transitions, 2)


def price(design, waves, **options):
    """The window is 1 µs, so a nanowatt of leakage costs 1 fJ."""
    return gate_energy(design, read_library(TOY), counts({"clk": CLOCK} | waves), **{"period": 250e-9} | options)
