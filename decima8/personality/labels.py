"""Label files, as people type them and spreadsheets save them: a whole number for each sample."""

import os
import re

import numpy as np
from numpy.typing import NDArray

from decima8.contract.errors import InputError
from decima8.host.files import read_limited

#: A pattern is a label plus one.
MAX_LABEL = 32766
MAX_LABEL_BYTES = 64 << 20
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d*)?(e[-+]?\d{1,3})?", re.IGNORECASE)
#: A spreadsheet's error, such as #N/A, is no comment.
_COMMENT = re.compile(r"(?<!#)#(?!N/A|[A-Z]+(/0)?[!?]|##+([,;\t]|$)).*")
_NAMES = {"label", "labels", "class", "target", "y"}
_Row = tuple[int, list[str]]


def load_labels(path: str | os.PathLike[str]) -> NDArray[np.int64]:
    """Read one label a line, or all on one line, or the column of a table that is headed `label`."""
    contents = read_limited(path, MAX_LABEL_BYTES)
    try:
        return np.array([_label(line, cell) for line, cell in _cells(contents.decode("utf-8-sig"))])
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _split(line: str) -> list[str]:
    separator = next((each for each in "\t;,|" if each in line), None)
    return [cell.strip().strip("\"'[] ") for cell in line.split(separator)]


def _cells(text: str) -> list[tuple[int, str]]:
    """Each label's line and text."""
    lines = enumerate((_COMMENT.sub("", line) for line in text.splitlines()), 1)
    rows = [(number, cells) for number, line in lines if any(cells := _split(line))]
    start = next((at for at, (_, cells) in enumerate(rows) if _is_data(cells)), len(rows))
    for at, (_, cells) in reversed(list(enumerate(rows[: start + 1]))):
        named = [column for column, cell in enumerate(cells) if cell.lower() in _NAMES]
        if len(named) == 1 and rows[at + 1 :] and len(rows[at + 1][1]) >= len(cells) > 1:
            return [(line, (*row[named[0] :], "")[0]) for line, row in rows[at + 1 :]]
    table = [(line, [*filter(None, cells)]) for line, cells in rows[start:]]
    if not table:
        raise InputError(f"no labels were found; each is a whole number from 0 to {MAX_LABEL}")
    if len(table) == 1 or all(len(cells) == 1 for _, cells in table):
        return [(line, cell) for line, cells in table for cell in cells]
    if all(len(cells) == 2 for _, cells in table) and _counts_rows(table):
        return [(line, cells[1]) for line, cells in table]
    line, cells = next(row for row in table if len(row[1]) > 1)
    raise InputError(f"line {line} has {len(cells)} values; give one label a line, or head their column `label`")


def _is_data(cells: list[str]) -> bool:
    return cells != ["", "0"] and all(map(_NUMBER.fullmatch, filter(None, cells)))  # pandas writes the first.


def _counts_rows(table: list[_Row]) -> bool:
    return any(all(cells[0] == str(at) for at, (_, cells) in enumerate(table, first)) for first in (0, 1))


def _label(line: int, cell: str) -> int:
    value = float(cell) if _NUMBER.fullmatch(cell) else -1.0
    if not (value.is_integer() and 0 <= value <= MAX_LABEL):
        found = repr(cell[:20]) if cell else "an empty cell"
        raise InputError(f"line {line}: {found} is not a whole number from 0 to {MAX_LABEL}")
    return int(value)
