"""The longest path of a netlist, by the library's delay tables. The clock is ideal, and a RAM macro takes no time."""

import numpy as np

from decima8.costs.circuit import Circuit, causes
from decima8.costs.netlist import PowerError


def least_period(circuit: Circuit) -> float | None:
    """In seconds, with the flip-flops' set-up times. None if the library gives no delays."""
    steps = []
    for batch, pin, nets in circuit.pins():
        for arc in (arc for arc in pin.arcs if arc.related_pin in batch.nets):
            live = (nets >= 0) & (batch.nets[arc.related_pin] >= 0)
            inputs, outputs = batch.nets[arc.related_pin][live], nets[live]
            for edge, table in enumerate(arc.delay):
                for cause in causes(arc, edge) if table else ():
                    delays = table.at(circuit.slew[cause, inputs], circuit.load[edge, outputs])  # type: ignore[union-attr]
                    steps.append((cause, inputs, edge, outputs, delays))
    if not steps:
        return None

    arrival = np.zeros_like(circuit.slew)
    for _ in range(len(circuit.netlist.cells) + 1):
        before = arrival.copy()
        for cause, inputs, edge, outputs, delays in steps:
            np.maximum.at(arrival[edge], outputs, arrival[cause, inputs] + delays)
        if (arrival == before).all():
            break
    else:
        raise PowerError(f"{circuit.netlist.name} has a combinational loop")
    captured = [
        (arrival[edge, nets] + table.at(circuit.slew[edge, nets], np.zeros(len(nets)))).max()
        for _, pin, nets in circuit.pins()
        for edge, table in enumerate(pin.setup)
        if table
    ]
    return float(max([arrival.max(), *captured]))
