"""The commands that read a store: `artifact list`, `verify`, `show` and `saif`."""

import json
from pathlib import Path

import click

from decima8.cli.options import PATH
from decima8.host.errors import Decima8Error

_store_option = click.option("--store", required=True, type=PATH, metavar="DIR", help="A folder from `run --store`.")


def _print(report: object) -> None:
    click.echo(json.dumps(report, indent=2))


@click.group()
def artifact() -> None:
    """Read the artifacts in a store. An ID is an identity, or enough of its start."""


@artifact.command("list")
@_store_option
def list_(store: Path) -> None:
    """List every artifact and blob, as JSON."""
    from decima8.artifacts.inspection import listing
    from decima8.artifacts.store import Store

    _print(listing(Store(store)))


@artifact.command()
@_store_option
@click.argument("identity", metavar="[ID]", required=False)
def verify(store: Path, identity: str | None) -> None:
    """Check every sum, reference and rule: of the whole store, or from one artifact on."""
    from decima8.artifacts import inspection
    from decima8.artifacts.store import Store

    _print(report := inspection.verify(Store(store), identity))
    if faults := report["faults"]:
        first = min((each["fault"] for each in faults), key=len)  # The others lead to it, or are its like.
        raise Decima8Error(f"{len(faults)} of the store's objects failed: {first}")


@artifact.command()
@_store_option
@click.argument("identity", metavar="[ID]", required=False)
@click.option("--items", type=click.IntRange(0), default=8, metavar="N", help="Entries of a long array; 0 for all.")
def show(store: Path, identity: str | None, items: int) -> None:
    """Show an artifact as JSON. The default is the store's only execution."""
    from decima8.artifacts import inspection
    from decima8.artifacts.runs import only_execution
    from decima8.artifacts.store import Store

    opened = Store(store)
    _print(inspection.show(opened, only_execution(opened) if identity is None else identity, items or None))


@artifact.command()
@_store_option
@click.argument("identity", metavar="[ID]", required=False)
@click.option("--out", required=True, type=PATH, help="The SAIF file to write.")
@click.option("--clock-mhz", type=float, default=50, metavar="F", help="The clock that turns cycles into time.")
def saif(store: Path, identity: str | None, out: Path, clock_mhz: float) -> None:
    """Write a gate-level execution's signal activity as SAIF."""
    from decima8.artifacts.runs import load_run
    from decima8.artifacts.saif import write_saif
    from decima8.artifacts.store import Store
    from decima8.host.files import atomic_write

    if not 0.001 <= clock_mhz <= 100_000:  # NaN fails too.
        raise click.BadParameter(f"{clock_mhz} is not from 0.001 to 100000", param_hint="--clock-mhz")
    opened = Store(store)
    opened.protect(out)
    implementation, counts = load_run(opened, identity).gate_level()
    with atomic_write(out) as file:
        write_saif(file, counts, implementation.top, 1000 / clock_mhz)
