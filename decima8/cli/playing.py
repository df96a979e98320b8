"""The commands that play a bake or judge it: `run`, `count` and `validate`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import click

import decima8
from decima8.cli.engines import Engine, engine_options
from decima8.cli.options import PATH, Playback, distinct, playback_options


@click.command()
@playback_options
@engine_options
@click.option("--jsonl", type=PATH, default="-", help="Where to write; - for standard output.")
@click.option("--events-only", is_flag=True, help="Print only the frames that have a winner.")
@click.option("--digest", is_flag=True, help="Add state_crc32, a checksum of every tile's state.")
@click.option("--html", type=PATH, metavar="FILE", help="Write a self-contained report here too.")
@click.option("--store", type=PATH, metavar="DIR", help="Publish the run here, as artifacts.")
@click.option(
    "--cycle-limit", type=click.IntRange(1, 2**53 - 1), metavar="N", help="Start no flash after N reference cycles."
)
@click.option("--trace", type=PATH, metavar="FILE", help="Write a diagnostic trace here, as JSON Lines.")
@click.option(
    "--trace-level",
    type=click.Choice(["firing", "semantic", "microarchitecture"], False),
    help="What the trace holds. The default is firing.",
)
def run(
    playback: Playback, engine: Engine, jsonl: Path, events_only: bool, digest: bool, html: Path | None, **kept: Any
) -> None:
    """Play a tape: one JSON object a frame, then a summary."""
    from decima8.cli.capture import Capture, Keeping
    from decima8.cli.files import naming, open_output
    from decima8.cli.jsonl import FrameLines
    from decima8.cli.playback import open_tape, play, reset_policy
    from decima8.contract.blob import read_blob

    def output(path: Path) -> BinaryIO:
        return open_output(resources, path, playback.bake, playback.tape, engine.liberty)

    keeping = Keeping(**kept)
    engine.check()
    keeping.check()
    distinct(jsonl=jsonl, trace=keeping.trace, html=html)
    with ExitStack() as resources, naming(playback.bake):
        blob = read_blob(playback.bake)
        bake = decima8.decode_bake(blob)
        tape = resources.enter_context(open_tape(playback))
        out = output(jsonl)
        capture = Capture(keeping, bake, tape, output)
        report = None
        if html:
            from decima8.dashboard.pages import RunReport

            page, report = output(html), RunReport(bake, playback.names, reset_policy(playback), engine.engine)
        fabric = resources.enter_context(engine.open(blob))
        gate: Any = fabric if engine.engine == "gate" else None
        if capture.store:
            implementation = gate and gate.mapping.implementation(capture.store)
            capture.start(blob, reset_policy(playback), engine.simulator(fabric), implementation)
            if gate:
                gate.start_capture()
        lines = FrameLines(bake, events_only=events_only, digest=digest)
        states_until = len(tape) if digest else report.frames if report else 0
        for trace in play(
            fabric, tape, playback, states_until=states_until, quiet=out.isatty(), cycle_limit=keeping.cycle_limit
        ):
            out.write(lines(trace))
            capture.add(trace)
            if report:
                report.add(trace)
        if report:
            page.write(report.html(capture.flashes).encode())
        every = playback.reset_every_frames
        summary = {
            "frames": capture.flashes,
            "ok": capture.flashes,
            "errors": 0,  # Any error ends the run before its summary.
            "active_tiles": bake.window[0] * bake.window[1],
            "fired_patterns": lines.fired_patterns,
            "reset_every_frames": every,
            "periodic_resets": (capture.flashes - 1) // every if every else 0,
            "tape_format": tape.format,
            **capture.finish(gate and gate.finish()),
        }
        out.write(json.dumps({"summary": summary}, separators=(",", ":")).encode() + b"\n")


@click.command()
@playback_options
@click.option("--per-tile", is_flag=True, help="Add each count by tile id.")
@click.option("--dense", is_flag=True, help="Play the tape on golden too, and report parity. It is slow.")
def count(playback: Playback, per_tile: bool, dense: bool) -> None:
    """Count the operations that a tape takes, as JSON."""
    from decima8.cli.files import open_bake
    from decima8.cli.playback import open_tape, play
    from decima8.testbench.parity import Parity

    bake = open_bake(playback.bake)
    with open_tape(playback) as tape:
        parity = Parity(bake) if dense else None
        sparse = parity.sparse if parity else decima8.Emulator(bake, count=True)
        for _ in play(parity or sparse, tape, playback):
            pass
    counts = sparse.counts()
    report = counts.totals()
    if parity:
        report["parity"] = parity.difference is None
    if per_tile:
        report["per_tile"] = {name: values.tolist() for name, values in counts.per_tile.items()}
    click.echo(json.dumps(report))
    if parity and parity.difference:
        difference = parity.difference
        raise decima8.Decima8Error(f"frame {difference.frame}, {difference.describe('golden', 'the emulator')}")


@click.command()
@click.argument("bake", type=PATH)
@engine_options
def validate(bake: Path, engine: Engine) -> None:
    """Say whether EV_BAKE accepts a blob, or name the error."""
    from decima8.contract.blob import read_blob

    engine.check()
    blob = read_blob(bake)
    try:
        if engine.clocked:
            engine.open(blob).close()
        valid = decima8.decode_bake(blob)  # This is EV_BAKE's check in every software engine.
    except decima8.BakeError as error:
        click.echo(error.status.name)
        raise decima8.InputError(f"{bake}: {error}") from None
    click.echo(f"OK: {valid.width}x{valid.height} tiles, bake_id {valid.bake_id}, profile_id {valid.profile_id}")
