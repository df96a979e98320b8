import logging
from pathlib import Path

import click

from benchmarks import dashboard, emulator, energy, gates, node, rtl, scaling

USUAL = {"energy": energy.report, "node": node.report, "rtl": rtl.report}
#: These are slow, or need Chromium.
ON_REQUEST = {"gates": gates.report, "scaling": scaling.report, "dashboard": dashboard.report}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["emulator", *USUAL, *ON_REQUEST]))
@click.option(
    "--peer",
    type=click.Path(exists=True, dir_okay=False, executable=True, path_type=Path),
    help="A program to time too. It is called with a bake and a raw8 tape, and prints nanoseconds a flash last.",
)
@click.option("--fresh", type=click.IntRange(0), metavar="SEED", help="Deal new bakes and tapes of the same shapes.")
def main(parts: tuple[str, ...], peer: Path | None, fresh: int | None) -> None:
    """Run the named parts of the benchmark, or emulator, energy, node and rtl."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("decima8").setLevel(logging.INFO)
    reports = {"emulator": lambda: emulator.report(peer, fresh), **USUAL, **ON_REQUEST}
    for part in parts or ("emulator", *USUAL):
        reports[part]()


main()
