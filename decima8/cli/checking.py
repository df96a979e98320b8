"""The commands `check` and `replay`."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

import decima8
from decima8.cli.engines import Line, line_options
from decima8.cli.options import PATH, CoreChoice, Playback, core_options, distinct, given, optional_playback_options

_verilog_option = click.option("--verilog", type=PATH, help="Check the core in this file, instead of our own.")
_waveform_option = click.option(
    "--waveform", type=PATH, default="build/mismatch.fst", help="Where a mismatch leaves its waveform."
)


@contextmanager
def _reporting(draw: Callable[[decima8.Mismatch, str], Path] | None = None) -> Iterator[None]:
    try:
        yield
    except decima8.Mismatch as mismatch:
        limit = ["--limit", str(mismatch.difference.frame + 1)] if draw and mismatch.difference else []
        click.echo(text := mismatch.report(shlex.join(["decima8", *sys.argv[1:], *limit])))
        if draw:
            click.echo(f"  report:   {draw(mismatch, text)}")
        raise click.exceptions.Exit(1) from None


@click.command()
@optional_playback_options
@click.option("--engine", type=click.Choice(["rtl", "board"], False), default="rtl")
@line_options
@core_options()
@_verilog_option
@click.option("--top", metavar="NAME", help="Drive this module (ours is decima8) at its SPI and VSB pins. It is slow.")
@_waveform_option
@click.option("--minimal", type=PATH, default="build/mismatch", metavar="DIR", help="And its minimal case.")
@click.option("--html", type=PATH, default="build/mismatch.html", metavar="FILE", help="And a page with both sides.")
def check(
    playback: Playback,
    engine: str,
    line: Line,
    core: CoreChoice,
    verilog: Path | None,
    top: str | None,
    waveform: Path,
    minimal: Path,
    html: Path,
) -> None:
    """Compare the RTL, or a board, with golden: every output and every tile, after every frame.

    With --top, and no bake or tape, run the pin-level suite on that module.
    """
    from decima8.cli.files import naming, protect_inputs
    from decima8.cli.playback import open_tape, play, reset_policy
    from decima8.contract.blob import read_blob
    from decima8.host.files import write_text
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

    def draw(mismatch: decima8.Mismatch, text: str) -> Path:
        from decima8.dashboard.pages import mismatch_report

        html.parent.mkdir(parents=True, exist_ok=True)
        write_text(html, mismatch_report(mismatch, bake, playback.names, reset_policy(playback), text))
        return html

    def on_board() -> str:
        with line.open() as board:
            return f"{scenario(decima8.Lockstep(board))} Packets sent again: {board.link.retries}."

    def on_rtl() -> str:
        return run_check(Bench(verilog or shape_for(bake, *core), top), scenario, waveform, minimal)

    line.check(engine)
    if engine == "board" and (core.given or given("verilog", "top", "waveform", "minimal")):
        raise click.UsageError("a board has its own core and no waveform, so the options for those need --engine rtl")
    distinct(waveform=waveform, html=html)
    for output in (waveform, html):
        protect_inputs(output, playback.bake, playback.tape, verilog)
    if top is not None and not given(*Playback._fields):
        _check_pins(core, verilog, top, waveform)
        return
    if not (playback.bake and playback.tape):
        raise click.UsageError("give --bake and --tape, or for the pin-level suite --top alone")
    if any(each.resolve().parent == minimal.resolve() for each in (playback.bake, playback.tape)):
        minimal /= "again"  # They may be an earlier minimal case.
    with naming(playback.bake):
        blob = read_blob(playback.bake)
        bake = decima8.decode_bake(blob)
        with open_tape(playback) as tape, _reporting(draw):
            click.echo(on_board() if engine == "board" else on_rtl())


def _check_pins(core: CoreChoice, verilog: Path | None, top: str, waveform: Path) -> None:
    from decima8.testbench.bench import Bench
    from decima8.testbench.pin_suite import run_pin_suite

    if verilog and core.given:
        raise click.UsageError("a core from --verilog gives its own size")
    with _reporting():
        tally = run_pin_suite(Bench(verilog or decima8.CoreShape.choose(*core), top), 1, waveform)
    click.echo(f"OK: {tally.tests} tests at the pins of {top}, {tally.flashes} flashes, no mismatch.")


@click.command()
@click.argument("case", type=PATH)
@_verilog_option
@_waveform_option
def replay(case: Path, verilog: Path | None, waveform: Path) -> None:
    """Play the minimal case that a mismatch left, in lockstep with golden."""
    from decima8.cli.files import protect_inputs
    from decima8.testbench import check as checking
    from decima8.testbench.bench import Bench
    from decima8.testbench.cases import load_case

    protect_inputs(waveform, case, verilog)
    saved = load_case(case)
    if not (design := verilog or saved.core):
        raise click.UsageError(f"{case} was found on a core that is not ours: name it with --verilog")
    bench = Bench(design, saved.top, front_door=saved.front_door)
    with _reporting():
        checking.check(bench, lambda fabric: checking.replay(fabric, saved.events), waveform)
    click.echo(f"OK: {len(saved.events)} events, no mismatch.")
