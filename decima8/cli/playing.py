"""The commands that play a bake or judge it: `run`, `count` and `validate`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

import decima8
from decima8.cli.options import PATH, CoreChoice, Playback, core_options, playback_options

if TYPE_CHECKING:
    from decima8.artifacts.owners import Simulator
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


def _simulator(engine: str, fabric: Any) -> "Simulator":
    """An engine as a stored request names it."""
    from decima8.artifacts.owners import Core, Simulator
    from decima8.host.tools import SIMULATORS

    if engine == "rtl":
        return Simulator(engine=engine, program=SIMULATORS[0].replace("==", " "), core=Core.of(fabric.shape))
    return Simulator(engine=engine)


@click.command()
@playback_options
@_engine_option
@core_options()
@click.option("--jsonl", type=PATH, default="-", help="Where to write; - for standard output.")
@click.option("--events-only", is_flag=True, help="Print only the frames that have a winner.")
@click.option("--digest", is_flag=True, help="Add state_crc32, a checksum of every tile's state.")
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
    playback: Playback, engine: str, core: CoreChoice, jsonl: Path, events_only: bool, digest: bool, **kept: Any
) -> None:
    """Play a tape: one JSON object a frame, then a summary."""
    from decima8.cli.capture import Capture, Keeping
    from decima8.cli.jsonl import FrameLines
    from decima8.cli.playback import naming, open_tape, play, protect_inputs, reset_policy
    from decima8.contract.blob import read_blob
    from decima8.host.files import atomic_write

    def open_output(path: Path) -> BinaryIO:
        if str(path) == "-":
            return sys.stdout.buffer
        protect_inputs(path, playback.bake, playback.tape)
        return resources.enter_context(atomic_write(path))

    keeping = Keeping(**kept)
    _check_core(engine, core)
    keeping.check(jsonl)
    with ExitStack() as resources, naming(playback.bake):
        blob = read_blob(playback.bake)
        bake = decima8.decode_bake(blob)
        tape = resources.enter_context(open_tape(playback))
        out = open_output(jsonl)
        capture = Capture(keeping, bake, tape, open_output)
        fabric = resources.enter_context(_open_engine(engine, blob, core))
        if capture.store:
            capture.start(blob, reset_policy(playback), _simulator(engine, fabric))
        lines = FrameLines(bake, events_only=events_only)
        for trace in play(fabric, tape, playback, states=digest, quiet=out.isatty(), cycle_limit=keeping.cycle_limit):
            out.write(lines(trace))
            capture.add(trace)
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
            **capture.finish(),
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
