"""A cost table that is calibrated to one core, and its prices. docs/energy.md gives the format."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from decima8.costs.calibrated.memory import EVENTS
from decima8.costs.pricing import Energy, Pricing, Stage
from decima8.costs.table import Cost, Table, Text
from decima8.hdl.shape import CoreShape


def _known(costs: dict[str, float]) -> dict[str, float]:
    for event in costs.keys() - EVENTS.keys():
        raise ValueError(f"there is no event named {event!r}")
    return costs


EventCosts = Annotated[dict[str, Cost], AfterValidator(_known)]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")


class Core(_Part):
    width: int
    height: int
    engines: int
    rams: Literal["flip-flops", "macros"]

    @property
    def shape(self) -> CoreShape:
        return CoreShape(self.width, self.height, self.engines)


class CellLibrary(_Part):
    name: Text
    sha256: Text


class Errors(_Part):
    """Relative errors against gate-level runs that had no part in the fit."""

    runs: Annotated[int, Field(ge=1)]
    energy_above_idle_mean: Cost
    energy_above_idle_worst: Cost
    cycles_worst: Cost

    def describe(self) -> str:
        return (
            f"on {self.runs} held-out gate-level runs, energy above idle was off by {self.energy_above_idle_mean:.1%} "
            f"on average and {self.energy_above_idle_worst:.1%} at worst, and cycles by up to {self.cycles_worst:.1%}"
        )


class CalibratedTable(Table):
    core: Core
    library: CellLibrary
    clock_mhz: Annotated[Cost, Field(gt=0)]
    fitted_runs: int
    held_out: Errors
    idle_pj_per_cycle: Cost
    #: Clock cycles an event.
    cycles: EventCosts
    #: For each stage, picojoules above idle an event.
    stages: dict[str, EventCosts]
    unpriced: list[Text]


def total(costs: Mapping[str, float], events: Mapping[str, float]) -> float:
    return sum(cost * events[event] for event, cost in costs.items())


def price(events: Mapping[str, float], table: CalibratedTable) -> Pricing:
    cycles = total(table.cycles, events)
    stages = {"idle": Stage("cycles", round(cycles), cycles * table.idle_pj_per_cycle)}
    stages |= {name: Stage(pj=total(costs, events)) for name, costs in table.stages.items()}
    core = f"core {table.core.shape} in {table.library.name} at {table.clock_mhz:g} MHz"
    return Pricing(
        target=table.name,
        basis="calibrated cost table",
        source=table.source,
        energy=Energy(total_pj=sum(stage.pj or 0 for stage in stages.values())),
        stages=stages,
        step_ns=cycles * 1000 / table.clock_mhz / events["ticks"] if events["ticks"] else None,
        unpriced=tuple(table.unpriced),
        notes=(core, table.held_out.describe(), *table.notes),
    )
