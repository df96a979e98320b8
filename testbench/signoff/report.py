"""The test plan, and one HTML page of it with a run's functional and code coverage."""

import fnmatch
import tomllib
from collections import defaultdict
from importlib import resources
from typing import NamedTuple

from decima8.host.pages import render
from decima8.testbench.signoff.coverage import Coverage, Measured
from decima8.testbench.signoff.coverpoints import ENOUGH, POINTS


class Item(NamedTuple):
    #: Sections of the contract, and rulings.
    clauses: str
    what: str
    tests: list[str]
    proofs: list[str]
    coverpoints: list[str]


def load_plan() -> list[Item]:
    items = []
    for clauses, item in tomllib.loads((resources.files(__package__) / "plan.toml").read_text("utf-8")).items():
        # A name that matches no point stays, and is never hit.
        points = [point for name in item["coverpoints"] for point in fnmatch.filter(POINTS, name) or [name]]
        items.append(Item(clauses, item["what"], item["tests"], item.get("proofs", []), points))
    return items


def _still_bits(design: Measured) -> dict[str, list[str]]:
    """By module, the signals with a bit that missed an edge."""
    still: dict[str, set[str]] = defaultdict(set)
    for point, count in design.counts.items():
        if point.kind == "toggle" and not count:
            still[point.module].add(point.what.partition(":")[0].partition("[")[0])
    return {module: sorted(names, key=lambda name: (name.startswith("_"), name)) for module, names in still.items()}


def page(coverage: Coverage) -> str:
    return render(
        str(__package__),
        "report.html",
        coverage=coverage,
        plan=load_plan(),
        points=POINTS,
        enough=ENOUGH,
        still_bits=_still_bits,
    )
