"""The commands that play a bake or judge it: `run`, `count` and `validate`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

import decima8
from decima8.cli.options import PATH, CoreChoice, Playback, core_options, playback_options

if TYPE_CHECKING:
    from decima8.contract.fabric import Fabric

_engine_option = click.option("--engine", type=click.Choice(["emulator", "golden", "rtl"], False), default="emulator")


def _check_core(engine: str, core: CoreChoice) -> None:
    if engine != "rtl" and core.given:
        raise click.UsageError("--width, --height and --engines choose a simulated core, so they need --engine rtl")


def _open_engine(engine: str, blob: bytes, core: CoreChoice) -> "Fabric":
    if engine == "rtl":
        from decima8.testbench.rtl import shape_for

        return decima8.Rtl(blob, shape_for(blob, *core))
    return decima8.Golden(blob) if engine == "golden" else decima8.Emulator(blob)


@click.command()
@playback_options
@_engine_option
@core_options()
@click.option("--jsonl", type=PATH, default="-", help="Where to write; - for standard output.")
@click.option("--events-only", is_flag=True, help="Print only the frames that have a winner.")
@click.option("--digest", is_flag=True, help="Add state_crc32, a checksum of every tile's state.")
def run(playback: Playback, engine: str, core: CoreChoice, jsonl: Path, events_only: bool, digest: bool) -> None:
    """Play a tape: one JSON object a frame, then a summary."""
    from decima8.cli.jsonl import FrameLines
    from decima8.cli.playback import naming, open_tape, play, protect_inputs
    from decima8.contract.blob import read_blob
    from decima8.host.files import atomic_write

    _check_core(engine, core)
    with ExitStack() as resources, naming(playback.bake):
        blob = read_blob(playback.bake)
        bake = decima8.decode_bake(blob)
        tape = resources.enter_context(open_tape(playback))
        out = sys.stdout.buffer
        if str(jsonl) != "-":
            protect_inputs(jsonl, playback.bake, playback.tape)
            out = resources.enter_context(atomic_write(jsonl))
        fabric = resources.enter_context(_open_engine(engine, blob, core))
        lines = FrameLines(bake, events_only=events_only)
        for trace in play(fabric, tape, playback, states=digest, quiet=out.isatty()):
            out.write(lines(trace))
        every = playback.reset_every_frames
        summary = {
            "frames": len(tape),
            "ok": len(tape),
            "errors": 0,  # Any error ends the run before its summary.
            "active_tiles": bake.window[0] * bake.window[1],
            "fired_patterns": lines.fired_patterns,
            "reset_every_frames": every,
            "periodic_resets": (len(tape) - 1) // every if every else 0,
            "tape_format": tape.format,
        }
        out.write(json.dumps({"summary": summary}, separators=(",", ":")).encode() + b"\n")


@click.command()
@playback_options
@click.option("--per-tile", is_flag=True, help="Add each count by tile id.")
@click.option("--dense", is_flag=True, help="Play the tape on golden too, and report parity. It is slow.")
def count(playback: Playback, per_tile: bool, dense: bool) -> None:
    """Count the operations that a tape takes, as JSON."""
    from decima8.cli.playback import naming, open_tape, play
    from decima8.testbench.parity import Parity

    with naming(playback.bake):
        bake = decima8.load_bake(playback.bake)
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
@_engine_option
@core_options()
def validate(bake: Path, engine: str, core: CoreChoice) -> None:
    """Say whether EV_BAKE accepts a blob, or name the error."""
    from decima8.contract.blob import read_blob

    _check_core(engine, core)
    blob = read_blob(bake)
    try:
        if engine == "rtl":
            _open_engine(engine, blob, core).close()
        valid = decima8.decode_bake(blob)  # This is EV_BAKE's check in every software engine.
    except decima8.BakeError as error:
        click.echo(error.status.name)
        raise decima8.InputError(f"{bake}: {error}") from None
    click.echo(f"OK: {valid.width}x{valid.height} tiles, bake_id {valid.bake_id}, profile_id {valid.profile_id}")
