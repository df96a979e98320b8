"""The commands that make and examine bakes: `bake`, `inspect`, `lint`, `import` and `train`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

import decima8
from decima8.cli.options import PATH, given, tape_format_option

_out_option = click.option("--out", "-o", required=True, type=PATH, metavar="BAKE", help="The .d8p file to write.")


def _save(bake: decima8.Bake, out: Path, *inputs: Path) -> None:
    from decima8.cli.files import open_output

    with ExitStack() as resources:
        open_output(resources, out, *inputs).write(decima8.encode_bake(bake))


@click.command()
@click.argument("text", type=PATH)
@_out_option
def bake(text: Path, out: Path) -> None:
    """Compile the text form, TOML, into a bake."""
    _save(decima8.load_bake_text(text), out, text)


@click.command()
@click.argument("bake", type=PATH)
@click.option("--out", "-o", type=PATH, default="-", metavar="TEXT", help="Where to write; - for standard output.")
@click.option("--summary", is_flag=True, help="Write only the summary.")
def inspect(bake: Path, out: Path, summary: bool) -> None:
    """Write a bake in the text form, under a summary."""
    from decima8.cli.files import open_bake, open_output
    from decima8.personality.summary import summarise

    baked = open_bake(bake)
    text = "".join(f"{'# ' * (not summary)}{name + ':':12}{value}\n" for name, value in summarise(baked).items())
    with ExitStack() as resources:
        open_output(resources, out, bake).write(
            (text if summary else f"{text}\n{decima8.bake_to_text(baked)}").encode()
        )


@click.command()
@click.argument("bake", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one object a finding, with all of its tiles.")
def lint(bake: Path, as_json: bool) -> None:
    """Find likely mistakes in a bake, and where upstream's cores would play it differently. Mistakes exit with 1."""
    from decima8.cli.files import open_bake

    baked = open_bake(bake)
    findings = decima8.lint(baked)
    warnings = sum(each.kind == "warning" for each in findings)
    for each in findings:
        click.echo(json.dumps(each._asdict()) if as_json else each.describe(baked))
    if not as_json:
        click.echo(f"Warnings: {warnings}. Differences from upstream's cores: {len(findings) - warnings}.")
    raise click.exceptions.Exit(int(warnings > 0))


@click.command("import")
@click.argument("file", type=PATH)
@_out_option
def import_(file: Path, out: Path) -> None:
    """Turn a file from upstream's C writers into a contract bake."""
    from decima8.cli.files import naming
    from decima8.contract.blob import read_blob

    with naming(file):
        imported = decima8.import_bake(read_blob(file))
    _save(imported.bake, out, file)
    lines = [f"repaired: {each}" for each in imported.repairs] or ["It is a contract bake already."]
    lines += ["Results may differ from the C core's:"] * bool(imported.differences)
    lines += [each.describe(imported.bake) for each in imported.differences]
    click.echo("\n".join(lines), err=str(out) == "-")


@click.command()
@click.option("--tape", required=True, type=PATH, help="The samples, one after another.")
@click.option("--labels", required=True, type=PATH, help="A whole number for each sample.")
@click.option("--frames-per-sample", "length", required=True, type=click.IntRange(1), metavar="N")
@click.option("--width", required=True, type=int, metavar="W", help="The grid's columns.")
@click.option("--height", required=True, type=int, metavar="H", help="The grid's rows.")
@_out_option
@tape_format_option
@click.option("--hold-out", type=float, default=0.15, metavar="SHARE", help="Of each class, to measure accuracy on.")
@click.option("--test-tape", type=PATH, help="Fit on all samples, and measure on these.")
@click.option("--test-labels", type=PATH)
@click.option("--steps", type=click.IntRange(1, 10**7), default=6000, metavar="N", help="Of gradient descent.")
@click.option("--seed", type=click.IntRange(0), default=1)
def train(
    tape: Path,
    labels: Path,
    length: int,
    out: Path,
    tape_format: str,
    test_tape: Path | None,
    test_labels: Path | None,
    **settings: Any,
) -> None:
    """Fit a personality to labelled sequences, and measure it on the emulator."""
    from decima8.cli.files import open_output
    from decima8.personality.training import check_size

    def read(frames: Path, names: Path) -> tuple[Any, Any]:
        with decima8.Tape(frames, tape_format) as opened:
            check_size(len(opened))
            if len(opened) % length:
                raise decima8.InputError(f"{frames}: {len(opened)} frames are not whole samples of {length}")
            samples, found = next(opened.chunks(len(opened))).reshape(-1, length, 8), decima8.load_labels(names)
        if len(found) != len(samples):
            raise decima8.InputError(f"{names} has {len(found)} labels, but {frames} {len(samples)} samples")
        return samples, found

    if test_tape and test_labels:
        if given("hold_out"):
            raise click.UsageError("with a test tape, nothing else is held out")
        settings["hold_out"] = read(test_tape, test_labels)
    elif test_tape or test_labels:
        raise click.UsageError("--test-tape and --test-labels go together")
    with ExitStack() as resources:
        file = open_output(resources, out, tape, labels, test_tape, test_labels)
        trained = decima8.train(*read(tape, labels), **settings)
        file.write(decima8.encode_bake(trained.bake))
    click.echo(
        f"Fitted {trained.bake.in_use.sum()} tiles on {trained.fitted_on} samples. The emulator gets {trained.right} "
        f"of {trained.held_out} held-out samples right ({trained.accuracy:.1%}).\n"
        f"Play it with --reset-every-frames {length}.",
        err=str(out) == "-",
    )
