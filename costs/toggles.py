"""Signal counts laid onto a netlist, under the one convention for X and Z: both are half way between 0 and 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decima8.artifacts.signals import SignalCounts
from decima8.costs.library import Floats
from decima8.costs.netlist import Netlist, PowerError

#: The level of 0, 1, X and Z.
LEVELS = np.array([0, 1, 0.5, 0.5])
#: How much of a rise each of the 16 transitions is. The transpose says how much of a fall.
RISES = np.maximum(LEVELS - LEVELS[:, np.newaxis], 0)
#: The share of the nets in use that activity, and a SPEF file, must cover.
MIN_ANNOTATION = 0.99


@dataclass(frozen=True, eq=False)
class Toggles:
    """Arrays by net, with the four constants last. A net without counts is X throughout."""

    cycles: float
    rises: Floats
    falls: Floats
    #: The part of `rises + falls` that is to or from X or Z.
    uncertain: Floats
    #: The mean level.
    high: Floats
    annotated: NDArray[np.bool_]

    def total(self, nets: NDArray[np.intp] | list[int] | slice = slice(None)) -> Floats:
        return self.rises[nets] + self.falls[nets]


def annotate(netlist: Netlist, counts: SignalCounts) -> Toggles:
    """Give each net the counts that bear one of its names."""
    if not counts.names or counts.cycles <= 0:
        raise PowerError("the activity is empty: it has no signals, or a window of no length")
    rows = np.full(len(netlist.nets) + 4, -1)
    for row, name in enumerate(counts.names):
        if (net := netlist.find(name)) is not None:
            rows[net] = row
    annotated = rows >= 0
    transitions = counts.transitions[rows] * annotated[:, np.newaxis, np.newaxis]
    rises, falls = ((transitions * weights).sum(axis=(1, 2)) for weights in (RISES, RISES.T))
    high = np.where(annotated, counts.residency[rows] @ LEVELS / counts.residency[0].sum(), 0.5)
    high[-4:], annotated[-4:] = LEVELS, True
    uncertain = rises + falls - transitions[:, 0, 1] - transitions[:, 1, 0]
    return Toggles(float(counts.cycles), rises, falls, uncertain, high, annotated)


def uncovered(netlist: Netlist, used: NDArray[np.bool_], covered: NDArray[np.bool_], what: str) -> list[str]:
    """Name the nets in use that `what` does not cover. Too many are an error."""
    missing = [netlist.nets[net] for net in np.flatnonzero((used & ~covered)[:-4])]
    needed = int(used[:-4].sum())
    if needed - len(missing) < MIN_ANNOTATION * needed:
        raise PowerError(
            f"{what} covers {needed - len(missing):,} of the {needed:,} nets of {netlist.name}, and must cover "
            f"{MIN_ANNOTATION:.0%}: it lacks {some(missing)}. Is it from this netlist?"
        )
    return missing


def some(names: list[str], most: int = 5) -> str:
    """The first few of some names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
