"""The command `board-sim`."""

import click

import decima8
from decima8.cli.options import CoreChoice, core_options


@click.command()
@core_options(required=True)
@click.option("--divisor", type=click.IntRange(4, 1000), default=4, help="Cycles a bit: the clock is 3 MHz times this.")
@click.option("--fault-rate", type=click.FloatRange(0, 1), default=0.0, help="The chance of a fault at each byte.")
@click.option("--seed", type=click.IntRange(0), default=1, help="It draws the faults.")
def board_sim(core: CoreChoice, divisor: int, fault_rate: float, seed: int) -> None:
    """Serve a simulated board on a pseudo-terminal, and print its path, for `--engine board --port`."""
    from decima8.testbench.board_sim import SimulatedBoard

    with SimulatedBoard(decima8.CoreShape.choose(*core), divisor=divisor, fault_rate=fault_rate, seed=seed) as board:
        click.echo(board.port)
        click.echo("The simulated board is ready. Ctrl-C stops it.", err=True)
        board.serve()
