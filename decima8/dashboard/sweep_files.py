"""A sweep's table, as CSV and JSON, and its Pareto plot."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path

from decima8.host.files import atomic_write, write_text
from decima8.testbench.gate.sweep import Point

FILES = ("sweep.csv", "sweep.json", "pareto.svg")
_NOTES = [
    "energy figures are estimates",
    "cell_area is in the library's unit, usually square micrometres, and leaves out the RAM macros' ram_bits",
    "wires, a clock tree and the macros' delays are in no figure, so a real fmax is lower",
]


def write_sweep(points: Sequence[Point], title: str, out: Path) -> None:
    table = io.StringIO()
    # A spreadsheet would take some names for formulas.
    as_text = (each._replace(library=re.sub(r"^(?=[-+=@\s])", "'", each.library)) for each in points)
    csv.writer(table, lineterminator="\n").writerows([Point._fields, *as_text])
    document = {"title": title, "estimate": True, "notes": _NOTES, "points": [each._asdict() for each in points]}
    write_text(out / FILES[0], table.getvalue())
    write_text(out / FILES[1], json.dumps(document, indent=1) + "\n")
    _plot(points, title, out / FILES[2])


def _plot(points: Sequence[Point], title: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    libraries = list(dict.fromkeys(each.library for each in points))
    views = {
        "cell_area": f"Cell area, without RAM macros ({points[0].area_basis})",
        "energy_nj": f"Estimated energy a flash, nJ ({points[0].energy_basis})",
    }
    with matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "decima8"}):
        figure = Figure((12, 5), layout="constrained")
        for axes, (name, label) in zip(figure.subplots(1, 2), views.items(), strict=True):
            for each in points:
                place, colour = (each.latency_us, getattr(each, name)), f"C{libraries.index(each.library)}"
                fill = colour if each.pareto else "none"
                axes.plot(*place, "x" if each.too_fast else "o", color=colour, markerfacecolor=fill, markersize=8)
                text = f"P={each.engines}\n{each.clock_mhz:g} MHz"
                style = {"fontsize": 7, "ha": "center", "color": "black" if each.pareto else "grey"}
                axes.annotate(text, place, (0, 7), textcoords="offset points", **style)
            axes.set(xlabel=f"Latency a flash, µs ({points[0].latency_basis})", ylabel=label)
            axes.margins(0.08, 0.15)
            axes.grid(alpha=0.25)
        keys = [Line2D([], [], color=f"C{at}", linewidth=6) for at in range(len(libraries))]
        marks = {"Pareto-optimal": ("o", "grey"), "beaten": ("o", "none"), "above the modelled fmax": ("x", "none")}
        keys += [Line2D([], [], color="grey", ls="", marker=mark, mfc=fill) for mark, fill in marks.values()]
        figure.legend(keys, [*libraries, *marks], loc="outside lower center", ncols=6, frameon=False)
        figure.suptitle(title)
        with atomic_write(path) as file:
            figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
