"""CSV tapes, as spreadsheets save them and people type them: one chord a line."""

import csv
import itertools
import operator
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
from numpy.typing import NDArray

from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.contract.errors import TapeError

MAX_LINE = 1 << 16
MAX_PREAMBLE_LINES = 100
_SEPARATORS = ",;\t| "
_LEVELS = {str(level): level for level in range(MAX_LEVEL + 1)}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z]+(/0)?[!?]|##+)")
_NUMBERED_NAME = re.compile(r"(\D*)(\d+)\W*")
_INDEX_NAMES = {"", "#", "frame", "index", "n", "sample", "step", "t", "tick", "time"}


def write_csv(levels: NDArray[np.uint8], file: BinaryIO) -> None:
    header = ",".join(f"lane{lane}" for lane in range(LANES))
    file.write(f"{header}\n".encode())
    row = b",".join([b"%d"] * LANES) + b"\n"
    for start in range(0, len(levels), 4096):
        rows = levels[start : start + 4096]
        file.write(row * len(rows) % tuple(rows.tobytes()))


def read_csv(path: Path, limit: int = 0) -> Iterator[bytes]:
    """Yield each frame's eight levels; with a `limit`, of that many frames at most."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from itertools.islice(_frames(_lines(file)), limit or None)
    except UnicodeDecodeError:
        raise TapeError("this is not UTF-8 text; save it as CSV in UTF-8") from None
    except csv.Error as error:
        raise TapeError(f"this is not CSV: {error}") from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise TapeError(f"a line is longer than the limit of {MAX_LINE} characters")
        yield line


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _is_blank(cells: list[str]) -> bool:
    """Whether a row is empty or a comment."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return not filled or (filled[0].startswith("#") and not (filled[1:] and _SPREADSHEET_ERROR.fullmatch(filled[0])))


def _frames(lines: Iterator[str]) -> Iterator[bytes]:
    preamble: list[str] = []
    for line in lines:
        separator = max(_SEPARATORS, key=lambda each: _count_numbers(_cells(line, each)))
        cells = _cells(line, separator)
        numbers = _count_numbers(cells)
        is_index_header = cells == ["", *map(str, range(LANES))]
        if not _is_blank(cells) and not is_index_header and numbers >= min(LANES // 2, sum(map(bool, cells))):
            break
        preamble.append(line)
        if len(preamble) > MAX_PREAMBLE_LINES:
            raise TapeError(f"no row of {LANES} levels was found in the first {MAX_PREAMBLE_LINES} lines")
    else:
        return

    headers = [names for text in preamble if sum(map(bool, names := _cells(text, separator))) >= LANES]
    lanes, width = _lane_columns(headers[-1] if headers else [], cells, len(preamble) + 1)
    pick = operator.itemgetter(*lanes)
    rows = csv.reader(itertools.chain([line], lines), delimiter=separator, skipinitialspace=True, strict=True)
    for row in rows:
        try:
            frame = bytes(map(_LEVELS.__getitem__, pick(row))) if len(row) == width else None
        except KeyError:
            frame = None
        if frame is not None:
            yield frame
        elif not _is_blank(row):
            yield _untidy_frame(row, lanes, width, len(preamble) + rows.line_num)


def _lane_columns(header: list[str], first_row: list[str], line: int) -> tuple[list[int], int]:
    """Return the column of each lane, and the number of columns in the table."""
    families: dict[str, list[tuple[int, int]]] = {}
    for column, name in enumerate(header):
        if match := _NUMBERED_NAME.fullmatch(name):
            families.setdefault(re.sub(r"[\W_]", "", match[1].lower()), []).append((int(match[2]), column))
    complete = [
        [column for _, column in sorted(family)]
        for family in families.values()
        if sorted(number for number, _ in family) in (list(range(LANES)), list(range(1, LANES + 1)))
    ]
    filled = [column for column, cell in enumerate(first_row) if cell]
    named = [column for column, name in enumerate(header) if name]
    width = max(filled + named) + 1
    if len(complete) == 1 and len(header) >= width and len(first_row) >= len(named):
        return complete[0], width
    if len(filled) == LANES + 1 and filled[0] < len(header) and header[filled[0]].lower() in _INDEX_NAMES:
        return filled[1:], width
    if len(filled) == LANES:
        return filled, filled[-1] + 1
    raise TapeError(
        f"line {line} has {len(filled)} values, but a frame has {LANES}; "
        "in a wider table, name the columns of the levels lane0 to lane7 in a header"
    )


def _untidy_frame(row: list[str], lanes: list[int], width: int, line: int) -> bytes:
    if any(cell.strip() for cell in row[width:]):
        raise TapeError(f"line {line} has more values than the {width} columns above it")
    levels = []
    for lane, column in enumerate(lanes):
        cell = row[column].strip() if column < len(row) else ""
        level = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else -1
        if level not in range(MAX_LEVEL + 1):
            found = repr(cell[:20]) if cell else "an empty cell"
            raise TapeError(f"line {line}, lane {lane}: {found} is not a whole number from 0 to {MAX_LEVEL}")
        levels.append(int(level))
    return bytes(levels)
