import logging

import click

from benchmarks import rtl

PARTS = ("rtl",)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    """Run the named parts of the benchmark, or all of them."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("decima8").setLevel(logging.INFO)
    if "rtl" in (parts or PARTS):
        rtl.report()


main()
