"""The `energy` command."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

import decima8
from decima8.cli.options import PATH, Playback, playback_options

if TYPE_CHECKING:
    from decima8.emulator.counts import Counts

_INPUTS = ("bake", "tape")


@click.command()
@playback_options
@click.option("--target", metavar="NAME", help="A bundled cost table. The default is reference.")
@click.option("--costs", type=PATH, metavar="FILE", help="A cost table of your own, in JSON.")
@click.option("--out", type=PATH, default="-", metavar="FILE", help="Where to write; - for standard output.")
@click.option("--list-targets", is_flag=True, help="List the bundled cost tables instead.")
def energy(playback: Playback, target: str | None, costs: Path | None, out: Path, list_targets: bool) -> None:
    """Estimate the energy that a tape takes, as JSON."""
    from decima8.cli.playback import protect_inputs
    from decima8.host.files import atomic_write

    if target is not None and costs is not None:
        raise click.UsageError("give --target or --costs, not both")
    with ExitStack() as resources:
        file = sys.stdout.buffer
        if str(out) != "-":
            protect_inputs(out, playback.bake, playback.tape, costs)
            file = resources.enter_context(atomic_write(out))
        file.write((_target_list() if list_targets else _tape_report(playback, target, costs)).encode())


# Not every use of the command plays a tape, so `_tape_report` asks for these.
for _option in energy.params:
    if _option.name in _INPUTS:
        _option.required = False


def _target_list() -> str:
    from tabulate import tabulate

    from decima8.costs.table import bundled_table, targets

    rows = [(each.name, each.sop_pj, each.ac_pj, each.source) for each in map(bundled_table, targets())]
    return tabulate(rows, ("target", "pJ a SOP", "pJ an AC", "source"), missingval="-") + "\n"


def _tape_report(playback: Playback, target: str | None, costs: Path | None) -> str:
    if missing := [f"--{name}" for name in _INPUTS if getattr(playback, name) is None]:
        raise click.UsageError(f"missing {' and '.join(missing)}", click.get_current_context())

    from decima8.costs.accounting import account
    from decima8.costs.table import bundled_table, load_table

    table = load_table(costs) if costs else bundled_table("reference" if target is None else target)
    return account(_count(playback), table).to_json()


def _count(playback: Playback) -> "Counts":
    from decima8.cli.playback import naming, open_tape, play

    with naming(playback.bake):
        emulator = decima8.Emulator(decima8.load_bake(playback.bake), count=True)
    with open_tape(playback) as tape:
        for _ in play(emulator, tape, playback):
            pass
    return emulator.counts()
