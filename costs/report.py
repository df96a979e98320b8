"""The energy report, and how it is put together from counts, prices and perhaps a measurement."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from decima8.costs.pricing import Energy, Pricing, Stage
from decima8.costs.probe import Measurement
from decima8.emulator.counts import Counts

_OPS = ("sop", "mac", "ac", "effective_macs")


@dataclass(frozen=True)
class Latency:
    #: For one tick.
    step_ns: float | None
    total_ns: float


@dataclass(frozen=True, kw_only=True)
class EnergyReport:
    """Figures are for the whole run unless their name gives another denominator. docs/energy.md defines each."""

    target: str
    estimate: bool
    basis: str
    source: str
    flashes: int
    timesteps: int
    ops: dict[str, int]
    efficiency: dict[str, float]
    energy: Energy | None
    latency: Latency | None
    per_flash: dict[str, float | None]
    per_tick: dict[str, float | None]
    per_sample: dict[str, float | None] | None
    stages: dict[str, Stage]
    unpriced: list[str]
    measured: Measurement | None
    notes: list[str]
    #: The detail of a gate-level run.
    gates: dict[str, Any] | None = None

    def headline(self) -> str:
        if (flash := self.per_flash["total_pj"]) is None:
            return f"{self.target} has no energy figure"
        sample = f", {self.per_sample['total_j']:.3g} J a sample" if self.per_sample else ""
        kind = "an estimated" if self.estimate else "a measured"
        return f"{kind} {flash * 1e-12:.3g} J a flash{sample}, by {self.basis} ({self.target})"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"


def assemble(counts: Counts, pricing: Pricing, measured: Measurement | None = None, sample: int = 0) -> EnergyReport:
    """A measured figure takes the place of the table's. Only measured energy makes the report more than an estimate.

    A sample, such as a digit, is `sample` flashes.
    """
    estimate, note = True, "estimate only; no device measured"
    if measured and measured.total_pj is not None:
        estimate, note = False, f"measured by {measured.device}; no cost table was used"
        pricing = _as_measured(pricing, measured.device, measured.total_pj)
    elif measured:
        note = f"{measured.device} measured the latency only; any energy is an estimate"

    energy, latency = pricing.energy, None
    if energy and measured and measured.total_ns is not None:
        latency = Latency(_over(measured.total_ns, counts.timesteps), measured.total_ns)
    elif pricing.step_ns is not None:
        latency = Latency(pricing.step_ns, pricing.step_ns * counts.timesteps)

    ops = {name: getattr(counts, name) for name in _OPS}
    totals = ops | {
        "total_pj": energy.total_pj if energy else None,
        "dense_pj": energy.dense_pj if energy else None,
        "total_ns": latency.total_ns if latency else None,
    }
    per_flash = {name: _over(total, counts.flashes) for name, total in totals.items()}
    per_sample = {name: _over(total and total * sample, counts.flashes) for name, total in totals.items()}
    joules = {"flashes": sample, "total_j": _over(per_sample["total_pj"], 10**12)}
    return EnergyReport(
        target=pricing.target,
        estimate=estimate,
        basis=pricing.basis,
        source=pricing.source,
        flashes=counts.flashes,
        timesteps=counts.timesteps,
        ops=ops,
        efficiency={"sop_over_mac": counts.sop_over_mac},
        energy=energy,
        latency=latency,
        per_flash=per_flash,
        per_tick={name: _over(total, counts.timesteps) for name, total in totals.items()},
        per_sample=per_sample | joules if sample else None,
        stages=pricing.stages,
        unpriced=list(pricing.unpriced),
        measured=measured,
        notes=[note, *pricing.notes],
    )


def _as_measured(pricing: Pricing, device: str, total_pj: float) -> Pricing:
    """Keep the counts and drop every price, so that no estimate stands in a report that says it is none."""
    stages = {name: replace(stage, pj=None) for name, stage in pricing.stages.items()}
    energy = Energy(total_pj=total_pj)
    return Pricing(target=pricing.target, basis="device measurement", source=device, energy=energy, stages=stages)


def _over(total: float | None, count: int) -> float | None:
    return None if total is None or not count else total / count
