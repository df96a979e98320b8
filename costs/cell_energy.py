"""The internal energy and the leakage of all the instances of one library cell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from decima8.costs.circuit import FALL, RISE, Batch, Circuit, causes
from decima8.costs.library import Floats, InternalPower, Leakage, Pin
from decima8.costs.logic import NAME, Expression
from decima8.costs.toggles import Toggles


class CellPricer:
    """Results are arrays by instance. Conditions are weighed as if inputs and stored states were independent."""

    def __init__(self, batch: Batch, circuit: Circuit, toggles: Toggles) -> None:
        self._cell, self._nets, self._circuit, self._toggles = batch.cell, batch.nets, circuit, toggles
        self._ones = np.ones(len(batch.rows))
        #: Which instances were priced from beyond the end of a table.
        self.extrapolated = np.zeros(len(batch.rows), bool)

    def internal(self, pin: Pin) -> Floats:
        """The joules spent inside the cell on the transitions of one pin."""
        nets, joules = self._nets[pin.name], 0 * self._ones
        for rail in dict.fromkeys(group.rail for group in pin.internal_power):
            groups = [group for group in pin.internal_power if group.rail == rail]
            for group, share in self._blame(pin, groups) if pin.drives else self._weigh(groups, self._ones):
                for edge, count in enumerate((self._toggles.rises[nets], self._toggles.falls[nets])):
                    if table := group.energy[edge]:
                        point = self._slew(pin, group, edge), self._circuit.load[edge, nets]
                        joules += share * count * table.at(*point)
                        self.extrapolated |= table.exceeded(*point) & (share * count > 0)
        return joules

    def leakage(self) -> Floats:
        """Watts."""
        cell, watts, covered = self._cell, 0 * self._ones, 0 * self._ones
        for rail in dict.fromkeys(state.rail for state in cell.leakage_states):
            weighed = list(self._weigh([state for state in cell.leakage_states if state.rail == rail], self._ones))
            watts += sum(state.watts * share for state, share in weighed)
            covered = np.maximum(covered, np.sum([share for _, share in weighed], axis=0))
        return watts + np.maximum(1 - covered, 0) * (cell.leakage or 0.0)

    def _blame(self, pin: Pin, groups: list[InternalPower]) -> Iterator[tuple[InternalPower, Floats]]:
        """Share an output's transitions among its inputs: by how often each changes while the output follows it."""
        by_input = defaultdict(list)
        for group in groups:
            by_input[self._related(pin, group)].append(group)
        function = self._expression(pin.function or "0")
        weighed = []
        for name, own in by_input.items():
            follows = function.sensitivity(name, self._high) if name in function.variables else self._ones
            changes = self._toggles.total(self._nets[name])
            weighed += [(group, share * changes) for group, share in self._weigh(own, follows)]
        total = np.sum([weight for _, weight in weighed], axis=0)
        for group, weight in weighed:
            yield group, np.divide(weight, total, out=self._ones / len(weighed), where=total > 0)

    def _weigh[G: (InternalPower, Leakage)](self, groups: Sequence[G], whole: Floats) -> Iterator[tuple[G, Floats]]:
        """Give each group the chance of its `when`. Those without one share what is left of `whole`."""
        others = [group for group in groups if not group.when]
        for group in groups:
            if group.when:
                chance = self._expression(group.when).chance(self._high) * self._ones
                whole = whole - chance
                yield group, chance
        for group in others:
            yield group, np.maximum(whole, 0) / len(others)

    def _related(self, pin: Pin, group: InternalPower) -> str:
        return group.related_pin if pin.drives and group.related_pin in self._nets and group.related_pin else pin.name

    def _slew(self, pin: Pin, group: InternalPower, edge: int) -> Floats:
        related = self._related(pin, group)
        edges = {each for arc in pin.arcs if arc.related_pin == related for each in causes(arc, edge)}
        edges = {edge} if related == pin.name else edges or {RISE, FALL}
        return np.max([self._circuit.slew[each, self._nets[related]] for each in edges], axis=0)

    def _expression(self, text: str) -> Expression:
        """An expression over inputs and states alone, so that `Q & !QN` is as likely as `Q`."""
        outputs = {name: f"({pin.function})" for name, pin in self._cell.pins.items() if pin.function}
        inverses = {inverse: f"(!{state})" for state, inverse in self._cell.states}
        for meanings in (outputs, inverses):
            text = NAME.sub(lambda name: meanings.get(name[0], name[0]), text)  # noqa: B023
        return Expression(text)

    def _high(self, variable: str) -> Floats:
        """How often a pin is high, or a state, as the outputs show it."""
        if variable in self._nets:
            return self._toggles.high[self._nets[variable]]
        high = self._ones / 2
        for name, pin in self._cell.pins.items():
            if pin.function and (function := self._expression(pin.function)).variables == [variable]:
                nets = self._nets[name]
                level = self._toggles.high[nets]
                high = np.where(nets >= 0, level if function.truth[1] else 1 - level, high)
        return high
