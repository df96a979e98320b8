"""The command `check`."""

import shlex
import sys
from pathlib import Path

import click
from click.core import ParameterSource

import decima8
from decima8.cli.engines import Line, line_options
from decima8.cli.options import PATH, CoreChoice, Playback, core_options, playback_options


@click.command()
@playback_options
@click.option("--engine", type=click.Choice(["rtl", "board"], False), default="rtl")
@line_options
@core_options()
@click.option("--verilog", type=PATH, help="Check the module decima8_core in this file, instead of our own.")
@click.option("--top", metavar="NAME", help="Drive this module (ours is decima8) at its SPI and VSB pins. It is slow.")
@click.option("--waveform", type=PATH, default="build/mismatch.fst", help="Where a mismatch leaves its waveform.")
def check(
    playback: Playback, engine: str, line: Line, core: CoreChoice, verilog: Path | None, top: str | None, waveform: Path
) -> None:
    """Compare the RTL, or a board, with golden: every output and every tile, after every frame."""
    from decima8.cli.playback import naming, open_tape, play, protect_inputs
    from decima8.contract.blob import read_blob
    from decima8.testbench.bench import Bench
    from decima8.testbench.check import check as run_check
    from decima8.testbench.rtl import shape_for

    def scenario(fabric: decima8.Lockstep) -> str:
        shape = fabric.core.shape
        if any(asked not in (None, found) for asked, found in zip(core, vars(shape).values(), strict=False)):
            raise decima8.InputError(f"the core in {verilog} says that it is {shape}, which is not what was asked for")
        fabric.bake(blob)
        cycles = sum(int(trace.cycles.sum()) for trace in play(fabric, tape, playback) if trace.cycles is not None)
        return f"OK: {len(tape)} frames, no mismatch. Core {shape}: {cycles / len(tape):.1f} cycles a flash."

    def on_board() -> str:
        with line.open() as board:
            return f"{scenario(decima8.Lockstep(board))} Packets sent again: {board.link.retries}."

    def on_rtl() -> str:
        return run_check(Bench(verilog or shape_for(bake, *core), top), scenario, waveform)

    line.check(engine)
    wants_waves = click.get_current_context().get_parameter_source("waveform") != ParameterSource.DEFAULT
    if engine == "board" and (core.given or verilog or top is not None or wants_waves):
        raise click.UsageError("a board has its own core and no waveform, so the options for those need --engine rtl")
    protect_inputs(waveform, playback.bake, playback.tape, verilog)
    with naming(playback.bake):
        blob = read_blob(playback.bake)
        bake = decima8.decode_bake(blob)
        with open_tape(playback) as tape:
            try:
                click.echo(on_board() if engine == "board" else on_rtl())
            except decima8.Mismatch as mismatch:
                limit = [] if mismatch.difference is None else ["--limit", str(mismatch.difference.frame + 1)]
                click.echo(mismatch.report(shlex.join(["decima8", *sys.argv[1:], *limit])))
                raise click.exceptions.Exit(1) from None
