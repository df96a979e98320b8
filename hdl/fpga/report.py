"""What nextpnr found, and the report that goes with a bitstream."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class Timing(NamedTuple):
    fmax_mhz: float
    #: Its ends as `from` and `to`, and its delay as `logic_ns` and `routing_ns`.
    critical_path: dict[str, Any]

    @classmethod
    def read(cls, found: dict[str, Any]) -> Self:
        """From nextpnr's `--report`. Paths from and to pins have no clock at one end, and do not count."""
        clock = min(found["fmax"], key=lambda name: found["fmax"][name]["achieved"])
        steps = next(
            each["path"] for each in found["critical_paths"] if each["from"] == each["to"] == f"posedge {clock}"
        )
        nets = [step for step in steps if step["type"] == "routing"]
        routing = sum(step["delay"] for step in nets)
        path = {
            "from": nets[0]["from"]["cell"],
            "to": nets[-1]["to"]["cell"],
            "logic_ns": round(sum(step["delay"] for step in steps) - routing, 2),
            "routing_ns": round(routing, 2),
        }
        return cls(found["fmax"][clock]["achieved"], path)

    def __str__(self) -> str:
        text = "the critical path runs from {from} to {to}, with {logic_ns} ns of logic and {routing_ns} ns of routing"
        return text.format_map(self.critical_path)


@dataclass(frozen=True)
class Report:
    """The fields of `report.json`, which docs/fpga.md explains."""

    board: str
    device: str
    core: dict[str, int]
    luts: int
    flip_flops: int
    block_rams: int
    multipliers: int
    sprams: int
    logic_cells: int
    capacities: dict[str, int]
    fmax_mhz: float
    clock_mhz: float
    critical_path: dict[str, Any]
    baud: int
    seed: int
    bitstream: str
    tools: dict[str, str]
