"""From counts and a table to picojoules."""

from dataclasses import dataclass

from decima8.costs.table import CostTable
from decima8.emulator.counts import Counts

UNAVAILABLE = "unavailable"


@dataclass(frozen=True, kw_only=True)
class Energy:
    """Picojoules for a whole run. A term that has no price is None."""

    sop_pj: float | None = None
    mac_pj: float | None = None
    ac_pj: float | None = None
    total_pj: float
    #: The run as a dense engine would do it: MAC energy in place of SOP energy.
    dense_pj: float | None = None


@dataclass(frozen=True)
class Stage:
    """One part of the work: its energy if it has a price, and if it is one kind of event, which and how many."""

    event: str | None = None
    count: int | None = None
    pj: float | None = None


@dataclass(frozen=True, kw_only=True)
class Pricing:
    """What any kind of table says about a run. The priced stages sum to `energy.total_pj`."""

    target: str
    basis: str
    source: str
    energy: Energy | None
    stages: dict[str, Stage]
    step_ns: float | None = None
    #: What the total leaves out.
    unpriced: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def price(counts: Counts, table: CostTable) -> Pricing:
    sop, mac, ac = (
        None if cost is None else count * cost
        for count, cost in ((counts.sop, table.sop_pj), (counts.mac, table.mac_pj), (counts.ac, table.ac_pj))
    )
    stages = {
        "synapses": Stage("sop", counts.sop, sop),
        "accumulators": Stage("ac", counts.ac, ac),
        "fuses": Stage("fires", counts.fires, None),
        "collapse": Stage("collapses", counts.collapses, None),
        "bus": Stage("bus_drives", counts.bus_drives, None),
    }
    energy = None
    if sop is not None:
        dense = None if mac is None else mac + (ac or 0)
        energy = Energy(sop_pj=sop, mac_pj=mac, ac_pj=ac, total_pj=sop + (ac or 0), dense_pj=dense)
    covered = {"accumulators"} if energy and table.whole_chip else set()
    remarks = {
        "this target has no energy figure, so none is given": not energy,
        "the SOP figure is for the whole chip, neurons included, so no AC term is added": covered,
        "this target's SOPs carry one-bit spikes, but DECIMA-8's carry 4-bit levels": table.one_bit_spikes,
        "the table has no MAC figure, so there is no dense baseline": energy and mac is None,
        "the table has no latency figure": energy and table.step_ns is None,
        "the table's costs were measured, but this run was not": table.measured,
    }
    return Pricing(
        target=table.name,
        basis="declared cost table" if energy else UNAVAILABLE,
        source=table.source,
        energy=energy,
        stages=stages,
        step_ns=table.step_ns,
        unpriced=tuple(name for name, stage in stages.items() if stage.pj is None and name not in covered),
        notes=(*(remark for remark, applies in remarks.items() if applies), *table.notes),
    )
