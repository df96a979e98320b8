"""Verilator's line and toggle counts for one design, and the waivers for lines that cannot be reached."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import NamedTuple

from decima8.testbench.bench import DESIGN


class Point(NamedTuple):
    #: "line", which includes the arms of `if` and `?:`, or "toggle".
    kind: str
    module: str
    line: int
    column: int
    #: The arm, or the bit and its edge.
    what: str


class Waiver(NamedTuple):
    """Regular expressions for a module's name, a line of it, and the arm that cannot be taken."""

    module: str
    line: str
    arm: str
    reason: str


class Hole(NamedTuple):
    point: Point
    text: str
    waiver: Waiver | None


def our_waivers() -> list[Waiver]:
    return [
        Waiver(**each) for each in tomllib.loads((resources.files(__package__) / "waivers.toml").read_text())["waiver"]
    ]


def counts(records: Iterable[str]) -> Counter[Point]:
    """Add up `coverage.dat` files. The benches' own Verilog is left out."""
    total = Counter[Point]()
    for text in records:
        for key, count in re.findall(r"(?m)^C '(.*)' (\d+)$", text):
            fields = dict(field.split("\2", 1) for field in key.split("\1")[1:])
            if fields["f"].endswith(DESIGN):
                page, _, module = fields["page"].partition("/")
                kind = "toggle" if page == "v_toggle" else "line"
                total[Point(kind, module, int(fields["l"]), int(fields["n"]), fields["o"])] += int(count)
    return total


def holes(counted: Counter[Point], verilog: str, waivers: Sequence[Waiver]) -> list[Hole]:
    """The line points that were never reached."""
    lines, found = verilog.splitlines(), []
    for point in sorted(point for point, count in counted.items() if point.kind == "line" and not count):
        text = lines[point.line - 1].strip()
        subject = (point.module, text, point.what)
        fitting = (each for each in waivers if all(map(re.search, each[:3], subject, strict=True)))
        found.append(Hole(point, text, next(fitting, None)))
    return found
