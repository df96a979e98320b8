"""A netlist bound to a library: the loads, slews and supplies of its nets, which no activity changes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decima8.costs.library import Arc, Cell, Floats, Indices, Library, Pin, WireLoad
from decima8.costs.macros import RAM_CELL
from decima8.costs.netlist import OPEN, Netlist, PowerError
from decima8.costs.toggles import uncovered
from decima8.costs.wires import Spef

RISE, FALL = 0, 1
_MAX_ROUNDS, _SETTLED = 500, 1e-15


@dataclass(frozen=True)
class Surroundings:
    """What the netlist does not say."""

    wires: Spef | WireLoad | None = None
    #: Seconds, on the clock, the other inputs and the outputs of macros.
    input_slew: float = 0.0
    #: Farads, on each output.
    output_load: float = 0.0
    clock: str = "clk"

    def __post_init__(self) -> None:
        for name, value in (("input slew", self.input_slew), ("output load", self.output_load)):
            if not 0 <= value < math.inf:
                raise PowerError(f"the {name} must be zero or more, not {value}")


@dataclass(frozen=True, eq=False)
class Batch:
    """All the instances of one library cell."""

    cell: Cell
    #: Their places in `Netlist.cells`.
    rows: Indices
    nets: dict[str, Indices]


def causes(arc: Arc, edge: int) -> list[int]:
    """The edges of an arc's related pin that can give its output this edge."""
    if arc.kind in ("rising_edge", "falling_edge"):
        return [RISE if arc.kind == "rising_edge" else FALL]
    if arc.kind.startswith("three_state"):
        edge = RISE
    return {"positive_unate": [edge], "negative_unate": [1 - edge]}.get(arc.sense, [RISE, FALL])


class Circuit:
    """Arrays are by net, with the four constants last. `load` and `slew` have a row for each edge."""

    def __init__(self, netlist: Netlist, library: Library, surroundings: Surroundings) -> None:
        if not library.voltage:
            raise PowerError(f"{library.name} gives no voltage: it needs nom_voltage or default operating conditions")
        self.netlist = netlist
        self.rams = [cell for cell in netlist.cells if cell.kind == RAM_CELL]
        #: Cells that the library lacks and that have no connections, such as well taps.
        self.strangers: list[str] = []
        self.batches = list(self._batches(library))

        size = len(netlist.nets) + 4
        self.volts = np.full(size, library.voltage)
        self.drivers, self.fanout, self.load = np.zeros(size), np.zeros(size), np.zeros((2, size))
        for _, pin, nets in self.pins():
            np.add.at(self.drivers if pin.drives else self.fanout, nets, 1)
            np.add.at(self.load[RISE], nets, pin.rise_capacitance)
            np.add.at(self.load[FALL], nets, pin.fall_capacitance)
            if pin.drives and pin.voltage:
                self.volts[nets] = pin.voltage
        ram_inputs = [net for ram in self.rams for pin, nets in ram.nets.items() if pin != "RD_DATA" for net in nets]
        np.add.at(self.fanout, np.array([*netlist.outputs, *ram_inputs], np.intp), 1)
        self.used = (self.drivers > 0) | (self.fanout > 0)

        #: The nets that a SPEF file leaves out.
        self.unwired: list[str] = []
        self.wire = self._wires(surroundings.wires)
        self.load += self.wire
        self.load[:, list(netlist.outputs)] += surroundings.output_load
        self.capacitance: Floats = self.load.max(axis=0)
        self.slew = self._slews(surroundings.input_slew)
        self.on_clock = self._clock_nets(surroundings.clock)

    def pins(self) -> Iterator[tuple[Batch, Pin, Indices]]:
        return ((each, pin, each.nets[name]) for each in self.batches for name, pin in each.cell.pins.items())

    def _batches(self, library: Library) -> Iterator[Batch]:
        cells = self.netlist.cells
        kinds = defaultdict(list)
        for row, instance in enumerate(cells):
            if instance.kind in library.cells:
                kinds[instance.kind].append(row)
            elif not instance.nets:
                self.strangers.append(instance.kind)
            elif instance.kind != RAM_CELL:
                raise PowerError(f"{library.name} has no cell {instance.kind}: was the netlist mapped onto it?")
        for kind, rows in sorted(kinds.items()):
            cell = library.cells[kind]
            for name, width in {(name, len(nets)) for row in rows for name, nets in cells[row].nets.items()}:
                if name not in cell.pins or width > 1:
                    raise PowerError(f"{kind} of {library.name} has no one-bit pin {name}, which the netlist connects")
            nets = {pin: np.array([(cells[row].nets.get(pin) or [OPEN])[0] for row in rows]) for pin in cell.pins}
            yield Batch(cell, np.array(rows), nets)

    def _wires(self, wires: Spef | WireLoad | None) -> Floats:
        if isinstance(wires, WireLoad):
            return wires.at(self.fanout)
        farads, covered = np.zeros(len(self.fanout)), np.zeros(len(self.fanout), bool)
        if wires is None:
            return farads
        for name, total in wires.farads.items():
            if (net := self.netlist.find(name)) is not None:
                farads[net], covered[net] = total, True
        self.unwired = uncovered(self.netlist, self.fanout > 0, covered, "the SPEF file")
        return np.maximum(farads - self.load.max(axis=0), 0) if wires.includes_pins else farads

    def _slews(self, input_slew: float) -> Floats:
        """Give each net the worst slew of the arcs that drive it, again and again until none changes."""
        sources = np.tile(np.where(self.drivers > 0, 0.0, input_slew), (2, 1))
        arcs = [
            (table, edge, causes(arc, edge), batch.nets[arc.related_pin][live], nets[live])
            for batch, pin, nets in self.pins()
            for arc in pin.arcs
            if arc.related_pin in batch.nets and arc.kind != "three_state_disable"
            if (live := (nets >= 0) & (batch.nets[arc.related_pin] >= 0)).any()
            for edge, table in enumerate(arc.slew)
            if table
        ]
        slew = sources
        for _ in range(_MAX_ROUNDS):
            before, slew = slew, sources.copy()
            for table, edge, edges, inputs, outputs in arcs:
                cause = np.max([before[each, inputs] for each in edges], axis=0)
                np.maximum.at(slew[edge], outputs, table.at(cause, self.load[edge, outputs]))
            if np.abs(slew - before).max() < _SETTLED:
                return slew
        raise PowerError(f"the slews of {self.netlist.name} do not settle: does it have a combinational loop?")

    def _clock_nets(self, port: str) -> NDArray[np.bool_]:
        """The clock port's net, and all that buffers and inverters make of it."""
        root = self.netlist.find(port)
        if root is None:
            raise PowerError(f"{self.netlist.name} has no clock named {port}")
        on_clock = np.arange(len(self.fanout)) == root
        buffers = [
            [batch.nets[pin.name] for pin in sorted(batch.cell.pins.values(), key=lambda pin: pin.drives)]
            for batch in self.batches
            if sorted(pin.drives for pin in batch.cell.pins.values()) == [False, True]
        ]
        found = 0
        while found < (found := int(on_clock.sum())):
            for inputs, outputs in buffers:
                on_clock[outputs[on_clock[inputs] & (outputs >= 0)]] = True
        return on_clock
