"""Input files of bounded size, and output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from decima8.host.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block ends without an exception."""
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as stream:  # A pipe or a device cannot be replaced.
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.tmp")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_use(folder: Path, job: str, lock_file: str = ".lock") -> Iterator[None]:
    """Keep a second `job` out of a folder."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(folder / lock_file).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another {job} is running in {folder}") from None
    with lock:
        yield


def read_limited(path: str | os.PathLike[str], limit: int) -> bytes:
    """A file's bytes, if there are at most `limit`, a whole number of MiB."""
    with Path(path).open("rb") as file:
        contents = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
        if len(contents) > limit or file.read(1):
            raise InputError(f"{path} is beyond the limit of {limit >> 20} MiB")
    return contents


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
