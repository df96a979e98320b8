"""The command `sweep`."""

import re
from collections.abc import Callable
from pathlib import Path

import click

import decima8
from decima8.cli.options import PATH, Playback, cluster_options, playback_options
from decima8.host.cluster import Cluster

_MOST_VALUES = 64


def _list_of[T: (int, float)](kind: Callable[[str], T]) -> Callable[[str], list[T]]:
    def values(text: str) -> list[T]:
        found = sorted({kind(each) for each in re.findall(r"[^,;\s]+", text)})
        if not (0 < len(found) <= _MOST_VALUES and all(0 < each <= 1e6 for each in found)):
            raise ValueError(f"give 1 to {_MOST_VALUES} numbers above 0, with commas between")
        return found

    return values


@click.command()
@playback_options
@click.option("--width", type=int, metavar="W", help="The core's columns. The default is a core that fits the bake.")
@click.option("--height", type=int, metavar="H", help="The core's rows.")
@click.option("--engines", type=_list_of(int), metavar="P,...", help="The default is the usual number, and two below.")
@click.option("--clock-mhz", type=_list_of(float), default="25,50,100", metavar="F,...")
@click.option(
    "--liberty", type=PATH, multiple=True, metavar="FILE", help="Once for each library. The default is OSU018."
)
@click.option(
    "--on-gates", is_flag=True, help="Play the tape on each netlist, for its energy. Each build takes minutes."
)
@cluster_options
@click.option("--out", type=PATH, default="build/sweep", metavar="DIR", help="Where the tables and the plot go.")
def sweep(
    playback: Playback,
    width: int | None,
    height: int | None,
    engines: list[int] | None,
    clock_mhz: list[float],
    liberty: tuple[Path, ...],
    on_gates: bool,
    cluster: Cluster,
    out: Path,
) -> None:
    """Compare cores by latency, area and estimated energy, over datapath counts, clocks and libraries."""
    from tabulate import tabulate

    from decima8.cli.files import naming, open_bake, output_folder
    from decima8.cli.playback import open_tape, reset_policy
    from decima8.costs.liberty import read_library
    from decima8.dashboard.sweep_files import FILES, write_sweep
    from decima8.dashboard.views import readable
    from decima8.host import cells, tools
    from decima8.testbench.gate import sweep as exploring
    from decima8.testbench.gate.engine import gate_shape

    tools.extra_version("matplotlib", "sweep")
    bake = open_bake(playback.bake)
    with naming(playback.bake):
        usual = gate_shape(bake, width, height)
        usual.require(bake)
    counts = engines or sorted({max(1, usual.engines >> halvings) for halvings in range(3)})
    shapes = [decima8.CoreShape(usual.width, usual.height, each) for each in counts]
    with open_tape(playback) as tape:
        if len(tape) > exploring.MAX_FRAMES:
            raise decima8.InputError(f"a sweep plays at most {exploring.MAX_FRAMES} frames: choose them with --limit")
        chords = next(tape.chunks(len(tape))).tobytes()
    libraries = list(dict.fromkeys(read_library(path).text for path in liberty or [cells.default_liberty()]))
    output_folder(out)

    workload = exploring.Workload(decima8.encode_bake(bake), chords, reset_policy(playback))
    points = exploring.sweep(workload, shapes, libraries, clock_mhz, cluster, on_gates=on_gates)
    write_sweep(points, readable(f"{playback.tape.name} on {playback.bake.name}, core {points[0].core}"), out)
    first, figures = (
        points[0],
        {"latency_us": "latency", "cell_area": "area", "energy_nj": "energy", "fmax_mhz": "fmax"},
    )
    headers = ["library", "P", "MHz", *(f"{name}\n{getattr(first, f'{of}_basis')}" for name, of in figures.items()), ""]
    rows = [
        [each.library, each.engines, each.clock_mhz, *(getattr(each, name) for name in figures), verdict]
        for each in points
        for verdict in ["too fast" if each.too_fast else "Pareto" * each.pareto]
    ]
    click.echo(tabulate(rows, headers, floatfmt=("", "", "g", ".3g", ",.0f", ".4g", ".0f")))
    click.echo(f"\nEnergy is an estimate, for one flash. Written to {out}: {', '.join(FILES)}")
