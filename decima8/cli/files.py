"""How the commands open their inputs and outputs."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from decima8.contract.bake import Bake
from decima8.contract.blob import load_bake
from decima8.contract.errors import EventError, InputError
from decima8.host.files import atomic_write


@contextmanager
def naming(bake: Path) -> Iterator[None]:
    """Put the file's name on a refusal."""
    try:
        yield
    except EventError as error:
        raise InputError(f"{bake}: {error}") from None


def open_bake(path: Path) -> Bake:
    with naming(path):
        return load_bake(path)


def protect_inputs(output: Path, *inputs: Path | None) -> None:
    if output.exists() and any(each and each.exists() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is an input, so it cannot take the output")


def open_output(resources: ExitStack, path: Path, *inputs: Path | None) -> BinaryIO:
    """Standard output for `-`, or else a file that appears when `resources` is left without an error."""
    if str(path) == "-":
        return sys.stdout.buffer
    protect_inputs(path, *inputs)
    return resources.enter_context(atomic_write(path))


def output_folder(path: Path) -> None:
    """Make a folder, and find out before a long job whether it takes files."""
    path.mkdir(parents=True, exist_ok=True)
    if not os.access(path, os.W_OK | os.X_OK):
        raise InputError(f"{path}: Permission denied")
