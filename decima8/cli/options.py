"""Options that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from decima8.host.cluster import Cluster

Command = Callable[..., Any]
PATH = click.Path(path_type=Path, readable=False)


def mask(text: str) -> int:
    """A domain mask, in decimal, 0x hex or 0b binary."""
    value = int(text) if str(text).isdecimal() else int(text, 0)
    if not 0 <= value <= 0xFFFF:
        raise ValueError(f"{text} is not a mask of 16 domains, 0 to 0xFFFF")
    return value


def given(*options: str) -> bool:
    """Whether the user typed any of these options."""
    context = click.get_current_context()
    return any(context.get_parameter_source(option) != ParameterSource.DEFAULT for option in options)


def distinct(**outputs: Path | None) -> None:
    """Two outputs in one place would lose one."""
    places: dict[str, str] = {}
    for name, path in outputs.items():
        if path and (other := places.setdefault(os.path.realpath(path), name)) != name:
            raise click.UsageError(f"--{name} and --{other} need different places")


def bundle(name: str, kind: Any, *options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Add options to a command, which gets their values as one argument. An option may itself be a bundle."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            bundle = kind(*(values.pop(field) for field in kind._fields))
            return command(**values, **{name: bundle})

        for option in reversed(options):
            gather = option(gather)  # type: ignore[assignment]
        return gather

    return decorate


class Playback(NamedTuple):
    bake: Path
    tape: Path
    tape_format: str
    limit: int
    reset: int
    reset_on_winner: bool
    reset_every_frames: int

    @property
    def names(self) -> tuple[str, str]:
        return self.bake.name, self.tape.name


tape_format_option = click.option(
    "--tape-format", type=click.Choice(["auto", "raw8", "packed4", "csv"], False), default="auto"
)
_how_to_play = (
    tape_format_option,
    click.option("--limit", type=click.IntRange(0), default=0, metavar="N", help="Stop after N frames; 0 for all."),
    click.option("--reset", type=mask, default="0", metavar="MASK", help="Clear these domains before every frame."),
    click.option("--reset-on-winner", is_flag=True, help="Clear all domains after a tile with a pattern fires."),
    click.option(
        "--reset-every-frames",
        type=click.IntRange(0, 0xFFFF_FFFF),
        default=0,
        metavar="N",
        help="Clear all domains before every Nth frame; 0 for never.",
    ),
)


def _playback_options(*, required: bool) -> Callable[[Command], Command]:
    return bundle(
        "playback",
        Playback,
        click.option("--bake", required=required, type=PATH, help="The personality, a .d8p file."),
        click.option("--tape", required=required, type=PATH, help="The chords to flash."),
        *_how_to_play,
    )


playback_options, optional_playback_options = _playback_options(required=True), _playback_options(required=False)


class CoreChoice(NamedTuple):
    width: int | None
    height: int | None
    engines: int | None

    @property
    def given(self) -> bool:
        return any(value is not None for value in self)


def core_options(*, required: bool = False, default: str = "a core that fits the bake") -> Callable[[Command], Command]:
    default = "" if required else f" The default is {default}."
    return bundle(
        "core",
        CoreChoice,
        click.option(
            "--width", type=int, required=required, metavar="W", help="The core's columns, up to 128." + default
        ),
        click.option("--height", type=int, required=required, metavar="H", help="The core's rows, up to 32."),
        click.option("--engines", type=int, metavar="P", help="Tile datapaths. The default is W / 4, up to 16."),
    )


cluster_options = bundle(
    "cluster",
    Cluster,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://host:8786."),
    click.option("--workers", type=click.IntRange(1, 1024), metavar="N", help="Or here. The default is one a core."),
)
