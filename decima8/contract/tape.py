"""Tapes: files of chords, as raw8, packed4 or CSV. They are read in bounded memory."""

import codecs
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.contract.csv_tape import read_csv, write_csv
from decima8.contract.errors import TapeError
from decima8.contract.fabric import as_levels
from decima8.contract.nibbles import pack_nibbles, unpack_nibbles
from decima8.contract.tlv import MAGIC
from decima8.host.files import atomic_write

FORMATS = ("raw8", "packed4", "csv")
#: Frames are tagged with their number, and a tag has 32 bits. This limit keeps every format below that.
MAX_TAPE_BYTES = 1 << 34
_SCAN_BYTES = 1 << 20
_CHOOSE = "say which it is with --tape-format"


class Tape:
    """An open tape file. Its first `limit` frames, or with 0 all of them, are known to be good."""

    def __init__(self, path: str | os.PathLike[str], tape_format: str = "auto", limit: int = 0) -> None:
        self.path = Path(path)
        with ExitStack() as files:
            try:
                self._open(files, tape_format, limit)
            except TapeError as error:
                raise TapeError(f"{self.path}: {error}") from None
            self._files = files.pop_all()

    def _open(self, files: ExitStack, tape_format: str, limit: int) -> None:
        info = self.path.stat()
        if not stat.S_ISREG(info.st_mode):
            raise TapeError("a tape must be a regular file, not a folder, pipe or device")
        if info.st_size > MAX_TAPE_BYTES:
            raise TapeError(f"{info.st_size} bytes are beyond the limit of {MAX_TAPE_BYTES >> 30} GiB")
        self._file: BinaryIO = files.enter_context(self.path.open("rb"))
        self.format = _named_format(self.path, tape_format) or _recognise(self._file, info.st_size)
        size = info.st_size
        if self.format == "csv":
            self._file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self._file.writelines(read_csv(self.path, limit))
            size = self._file.tell()
        self._frame_bytes = LANES // 2 if self.format == "packed4" else LANES
        if size % self._frame_bytes:
            raise TapeError(f"{size} bytes are not a whole number of {self._frame_bytes}-byte {self.format} frames")
        if not size:
            raise TapeError("the tape holds no frames")
        self._frames = min(size // self._frame_bytes, limit or size)
        if self.format == "raw8":
            for index, chunk in enumerate(self.chunks(_SCAN_BYTES)):
                _check_levels(chunk, index * _SCAN_BYTES)

    def __len__(self) -> int:
        return self._frames

    def chunks(self, frames: int) -> Iterator[NDArray[np.uint8]]:
        """Yield the tape from its start, as (n, 8) arrays of at most `frames` chords."""
        for start in range(0, self._frames, frames):
            self._file.seek(start * self._frame_bytes)
            data = np.empty((min(frames, self._frames - start), self._frame_bytes), np.uint8)
            if self._file.readinto(data.data) != data.size:  # type: ignore[attr-defined]
                raise TapeError(f"{self.path}: the file was cut short while it was being read")
            yield unpack_nibbles(data) if self.format == "packed4" else data

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._files.close()


def _named_format(path: Path, tape_format: str) -> str | None:
    if tape_format == "auto":
        return "csv" if path.suffix.lower() == ".csv" else None
    if tape_format not in FORMATS:
        raise TapeError(f"the tape format must be auto, {', '.join(FORMATS)}, not {tape_format!r}")
    return tape_format


def _recognise(file: BinaryIO, size: int) -> str:
    head = file.read(4096)
    if head.startswith(MAGIC):
        raise TapeError(f"this is a bake, not a tape (if it is a tape after all, {_CHOOSE})")
    file.seek(0)
    above_15 = above_16 = first_bad = 0
    for offset in range(0, size, _SCAN_BYTES):
        data = np.frombuffer(file.read(_SCAN_BYTES), np.uint8)
        if not above_15:
            first_bad = offset + int(np.argmax(data > MAX_LEVEL))
        above_15 += int(np.count_nonzero(data > MAX_LEVEL))
        above_16 += int(np.count_nonzero(data > MAX_LEVEL + 1))
        if 20 * above_16 >= size:
            if _is_text(head):
                raise TapeError(f"this looks like plain text; name a CSV tape *.csv, or {_CHOOSE}")
            return "packed4"
    if above_15:
        frame, lane = divmod(first_bad, LANES)
        raise TapeError(
            f"this is either raw8 with {above_15} level(s) above 15, the first at frame {frame}, lane {lane}, "
            f"or a sparse packed4 tape; {_CHOOSE}"
        )
    if size % LANES:
        raise TapeError(f"no byte is above 15, as in raw8, but {size} bytes are not whole raw8 frames; {_CHOOSE}")
    return "raw8"


def _is_text(head: bytes) -> bool:
    text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode(head)
    return "\ufffd" not in text and "".join(text.split()).isprintable()


def _check_levels(levels: NDArray[np.integer], first_frame: int = 0) -> None:
    if levels.max(initial=0) > MAX_LEVEL:
        frame, lane = np.argwhere(levels > MAX_LEVEL)[0]
        raise TapeError(f"frame {first_frame + frame}, lane {lane}: level {levels[frame, lane]} is above {MAX_LEVEL}")


def load_tape(path: str | os.PathLike[str], tape_format: str = "auto") -> NDArray[np.uint8]:
    """Read a whole tape, as an (n, 8) array."""
    with Tape(path, tape_format) as tape:
        return next(tape.chunks(len(tape)))


def save_tape(frames: ArrayLike, path: str | os.PathLike[str], tape_format: str = "auto") -> None:
    """Write a tape, atomically. `auto` means CSV for a name that ends in `.csv`, and otherwise raw8."""
    given = as_levels(frames)
    _check_levels(given)
    levels = given.astype(np.uint8)
    chosen = _named_format(Path(path), tape_format)
    with atomic_write(path) as file:
        if chosen == "csv":
            write_csv(levels, file)
        else:
            file.write((pack_nibbles(levels) if chosen == "packed4" else levels).tobytes())
