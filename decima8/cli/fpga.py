"""The command `fpga`."""

from pathlib import Path

import click

from decima8.cli.options import PATH


@click.command()
@click.option("--board", "name", required=True, type=click.Choice(["ulx3s-85f", "icebreaker"]))
@click.option("--out", required=True, type=PATH, metavar="DIR", help="The folder to write into.")
@click.option("--width", type=int, metavar="W", help="The core's columns. The default core is the board's own.")
@click.option("--height", type=int, metavar="H", help="The core's rows.")
@click.option("--engines", type=int, metavar="P", help="Tile datapaths.")
@click.option("--clock-mhz", type=float, metavar="F", help="The PLL gives the nearest clock that it can.")
@click.option("--seed", type=click.IntRange(1, 2**31 - 1), default=1, metavar="N", help="For placement.")
def fpga(
    name: str, out: Path, width: int | None, height: int | None, engines: int | None, clock_mhz: float | None, seed: int
) -> None:
    """Build a bitstream for a board, and report its resources and speed."""
    from decima8.hdl.fpga.boards import BOARDS
    from decima8.hdl.fpga.flow import REPORT, build

    board = BOARDS[name]
    report = build(board, board.shape(width, height, engines), out, clock_mhz=clock_mhz, seed=seed)
    click.echo(f"Timing is met at {report.clock_mhz:g} MHz; the limit is {report.fmax_mhz:g}.", err=True)
    click.echo(f"{out / report.bitstream}\n{out / REPORT}")
