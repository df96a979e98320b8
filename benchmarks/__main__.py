import logging
from pathlib import Path

import click

from benchmarks import emulator, energy, gates, node, rtl

PARTS = ("emulator", "energy", "node", "rtl")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "gates"]))
@click.option(
    "--peer",
    type=click.Path(exists=True, dir_okay=False, executable=True, path_type=Path),
    help="A program to time too. It is called with a bake and a raw8 tape, and prints nanoseconds a flash last.",
)
@click.option("--fresh", type=click.IntRange(0), metavar="SEED", help="Deal new bakes and tapes of the same shapes.")
def main(parts: tuple[str, ...], peer: Path | None, fresh: int | None) -> None:
    """Run the named parts of the benchmark, or all but `gates`, which is slow."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("decima8").setLevel(logging.INFO)
    if "emulator" in (parts or PARTS):
        emulator.report(peer, fresh)
    if "energy" in (parts or PARTS):
        energy.report()
    if "node" in (parts or PARTS):
        node.report()
    if "rtl" in (parts or PARTS):
        rtl.report()
    if "gates" in parts:
        gates.report()


main()
