"""From a netlist, its cell library and what its nets did, to joules. docs/power.md gives the method."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from decima8.artifacts.signals import SignalCounts
from decima8.costs.cell_energy import CellPricer
from decima8.costs.circuit import Circuit
from decima8.costs.circuit import Surroundings as Surroundings
from decima8.costs.library import Floats, Library
from decima8.costs.macros import HOROWITZ, RamEnergy, RamTable, price_ram
from decima8.costs.netlist import Netlist, PowerError
from decima8.costs.power_report import Energy, GateEnergy, Ledger
from decima8.costs.toggles import Toggles, annotate, some, uncovered


def gate_energy(
    netlist: Netlist,
    library: Library,
    counts: SignalCounts,
    *,
    period: float,
    flashes: int | None = None,
    surroundings: Surroundings | None = None,
    ram_table: RamTable = HOROWITZ,
) -> GateEnergy:
    """Estimate the energy of the window of `counts`, at a clock period in seconds."""
    if not 0 < period < math.inf:
        raise PowerError(f"the clock period must be more than zero, not {period}")
    if flashes is not None and flashes < 0:
        raise PowerError(f"the number of flashes must be zero or more, not {flashes}")
    surroundings = surroundings or Surroundings()
    circuit, toggles = Circuit(netlist, library, surroundings), annotate(netlist, counts)
    silent = uncovered(netlist, circuit.used, toggles.annotated, "the activity")
    if clocks := [netlist.nets[net] for net in np.flatnonzero(circuit.on_clock & ~toggles.annotated)]:
        raise PowerError(f"the activity lacks the clock: {some(clocks)}")
    seconds = toggles.cycles * period
    books = _Books(circuit, toggles, seconds)
    rams = tuple(price_ram(netlist, ram, toggles, ram_table, seconds) for ram in circuit.rams)
    switching, internal, leakage = _sums(books.net_switching, books.internal, books.leakage)
    in_use = int(circuit.used[:-4].sum())
    return GateEnergy(
        library=library.name,
        library_sha256=library.sha256,
        voltage=library.voltage or 0.0,
        period_s=period,
        cycles=toggles.cycles,
        flashes=flashes,
        total=Energy(switching, internal, leakage, sum((ram.total_j for ram in rams), 0.0)),
        clock=Energy(*_sums(books.net_switching[circuit.on_clock], books.net_internal[circuit.on_clock])),
        modules=books.modules(rams),
        rams=rams,
        ram_table=ram_table if rams else None,
        nets_in_use=in_use,
        nets_annotated=in_use - len(silent),
        unpriced=dict(_unpriced(circuit, surroundings, silent, rams)),
        notes=tuple(books.notes()),
        nets=books.nets(),
        cells=books.cells(),
    )


def _sums(*arrays: Floats) -> list[float]:
    return [float(array.sum()) for array in arrays]


class _Books:
    """Joules over the window, booked twice: to nets, and to cells."""

    def __init__(self, circuit: Circuit, toggles: Toggles, seconds: float) -> None:
        self._circuit, self._toggles, self._netlist = circuit, toggles, circuit.netlist
        self._per_toggle = circuit.capacitance * circuit.volts**2 / 2
        self.net_switching = self._per_toggle * toggles.total()
        self.net_internal = np.zeros_like(self.net_switching)
        self.switching, self.internal, self.leakage = np.zeros((3, len(self._netlist.cells)))
        self._extrapolated = np.zeros(len(self._netlist.cells), bool)
        for batch in circuit.batches:
            pricer = CellPricer(batch, circuit, toggles)
            for name, pin in batch.cell.pins.items():
                joules = pricer.internal(pin)
                self.internal[batch.rows] += joules
                np.add.at(self.net_internal, batch.nets[name], joules)
            self.leakage[batch.rows] = pricer.leakage() * seconds
            self._extrapolated[batch.rows] = pricer.extrapolated

        # A net's drivers pay for its switching. If no cell drives it, its loads do, by their capacitance.
        claims = [
            (batch.rows, nets, np.where(circuit.drivers[nets] > 0, pin.drives, pin.capacitance))
            for batch, pin, nets in circuit.pins()
        ]
        claimed = np.zeros_like(self.net_switching)
        for _, nets, claim in claims:
            np.add.at(claimed, nets, claim)
        rate = np.divide(self.net_switching, claimed, out=np.zeros_like(claimed), where=claimed > 0)
        for rows, nets, claim in claims:
            self.switching[rows] += rate[nets] * claim
        self._unclaimed = float(self.net_switching[claimed == 0].sum())

    def modules(self, rams: tuple[RamEnergy, ...]) -> dict[str, Energy]:
        paths, index = np.unique(["", *(cell.module for cell in self._netlist.cells)], return_inverse=True)
        switching, internal, leakage = (
            np.bincount(index, np.append(top, joules)).tolist()
            for top, joules in ((self._unclaimed, self.switching), (0.0, self.internal), (0.0, self.leakage))
        )
        macros = [sum((ram.total_j for ram in rams if ram.module == path), 0.0) for path in paths]
        lines = dict(zip(paths.tolist(), map(Energy, switching, internal, leakage, macros, strict=True), strict=True))
        return dict(sorted(lines.items(), key=lambda line: -line[1].total_j))

    def nets(self) -> Ledger:
        circuit, cells = self._circuit, self._netlist.cells
        drivers = np.full(len(circuit.used), -1)
        for batch, pin, nets in circuit.pins():
            if pin.drives:
                drivers[nets] = batch.rows
        rows = drivers[:-4].tolist()
        labels = {
            "net": self._netlist.nets,
            "driver": tuple(cells[row].name if row >= 0 else "" for row in rows),
            "module": tuple(cells[row].module if row >= 0 else "" for row in rows),
        }
        columns = {
            "toggles": self._toggles.total(),
            "capacitance_f": circuit.capacitance,
            "slew_s": circuit.slew.max(axis=0),
            "switching_j": self.net_switching,
            "internal_j": self.net_internal,
            "total_j": self.net_switching + self.net_internal,
        }
        return Ledger(labels, {name: column[:-4] for name, column in columns.items()})

    def cells(self) -> Ledger:
        rows = sorted(row for batch in self._circuit.batches for row in batch.rows.tolist())
        cells = [self._netlist.cells[row] for row in rows]
        labels = {
            "cell": tuple(cell.name for cell in cells),
            "type": tuple(cell.kind for cell in cells),
            "module": tuple(cell.module for cell in cells),
        }
        columns = {"switching_j": self.switching, "internal_j": self.internal, "leakage_j": self.leakage}
        columns["total_j"] = self.switching + self.internal + self.leakage
        return Ledger(labels, {name: column[rows] for name, column in columns.items()})

    def notes(self) -> Iterator[str]:
        if uncertain := float(self._per_toggle @ self._toggles.uncertain):
            share = uncertain / self.net_switching.sum()
            yield f"{share:.2%} of the switching energy is from transitions to or from X or Z, priced at half."
        if count := int(self._extrapolated.sum()):
            share = np.abs(self.internal[self._extrapolated]).sum() / (np.abs(self.internal).sum() or 1)
            yield (
                f"{count:,} cells, with {share:.1%} of the internal energy, have a load or an input slew beyond "
                "the library's tables, which were extended in a straight line."
            )


def _unpriced(
    circuit: Circuit, surroundings: Surroundings, silent: list[str], rams: tuple[RamEnergy, ...]
) -> Iterator[tuple[str, str]]:
    if surroundings.wires is None:
        yield "wires", "no SPEF file or wire load was given, so only pins load the nets"
    if circuit.unwired:
        yield "wires", f"the SPEF file lacks {some(circuit.unwired)}"
    if circuit.on_clock.sum() == 1:
        yield "clock tree", "the clock is one ideal net, with no buffers"
    yield "glitches", "only recorded transitions are priced, and a simulation without delays misses most glitches"
    yield "pads", "no I/O pads are added" + ("" if surroundings.output_load else ", and the outputs drive no load")
    if silent:
        yield "nets without activity", some(silent)
    if circuit.strangers:
        yield "cells not in the library", some([f"{n} {kind}" for kind, n in Counter(circuit.strangers).items()])
    cells = [batch.cell for batch in circuit.batches]
    if bare := [cell.name for cell in cells if cell.leakage is None and not cell.leakage_states]:
        yield "cells without leakage data", ", ".join(bare)
    bare = []
    for cell in cells:
        groups = [(name, group) for name, pin in cell.pins.items() for group in pin.internal_power if any(group.energy)]
        priced = {name for name, _ in groups} | {group.related_pin for _, group in groups}
        bare += [f"{cell.name}/{n}" for n, pin in cell.pins.items() if n not in priced and pin.direction != "internal"]
    if bare:
        yield "pins without internal power data", ", ".join(bare)
    if rams:
        yield "macro pins", "the capacitance of the RAMs' inputs, and their clocking in cycles with no access"
    if leaky := [ram.name for ram in rams if ram.leakage_j is None]:
        yield "macro leakage", f"the RAM table gives none for {some(leaky)}"
