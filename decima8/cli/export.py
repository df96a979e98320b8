"""The command `export`."""

from pathlib import Path

import click

import decima8
from decima8.cli.options import PATH, CoreChoice, core_options


@click.command()
@core_options(required=True)
@click.option("--out", required=True, type=PATH, metavar="DIR", help="The folder to write into.")
@click.option("--compact", is_flag=True, help="For the smallest FPGAs: one engine, and fewer and narrower RAMs.")
@click.option("--clock-mhz", type=float, default=60, metavar="F", help="The clock in the timing constraints.")
@click.option("--wishbone", is_flag=True, help="Add a Wishbone B4 wrapper around the core.")
def export(core: CoreChoice, out: Path, compact: bool, clock_mhz: float, wishbone: bool) -> None:
    """Write a core as Verilog-2005, with its datasheet, constraints, a C header and an example."""
    from decima8.hdl.export import export as write

    for path in write(decima8.CoreShape.choose(*core, compact=compact), out, clock_mhz=clock_mhz, wishbone=wishbone):
        click.echo(path)
