"""The text form of a bake, in TOML. docs/personalities.md describes it."""

import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import tomli  # The standard library's parser, compiled: twice as fast.

from decima8.contract.bake import TILE_FIELDS, Bake
from decima8.contract.constants import DOMAINS, Route
from decima8.contract.errors import BakeError, InputError
from decima8.contract.tlv import MAGIC
from decima8.host.files import read_limited
from decima8.personality.builder import Builder, Settings, check_names, spread

FORMAT = 1
#: The largest grid, with every field written out, takes half as much.
MAX_TEXT_BYTES = 64 << 20
_MASKS = ("reset_mask", "winner_domain_mask")
_KEYS = ("format", "width", "height", *Settings.__annotations__, "defaults", "tile")


def bake_to_text(bake: Bake) -> str:
    """`bake_from_text` gives an equal bake. Fields that are zero, and tiles with no others, are left out."""
    settings = {
        name: value for name in ("width", "height", *Settings.__annotations__) if (value := getattr(bake, name))
    }
    lines = [f"format = {FORMAT}", *(_line(name, value) for name, value in settings.items())]
    sums = bake.weights.sum(axis=1)
    even = (spread(sums) == bake.weights).all(axis=(1, 2))
    columns = {name: getattr(bake, name).tolist() for name in TILE_FIELDS if name != "weights"}
    for tile in np.flatnonzero(bake.in_use).tolist():
        lines += ["", f"[[tile]]  # {tile}", f"at = [{tile % bake.width}, {tile // bake.width}]"]
        lines += [_line(name, values[tile]) for name, values in columns.items() if values[tile]]
        if not even[tile]:
            lines += ["weights = [", *(_ROW % tuple(row) for row in bake.weights[tile].tolist()), "]"]
        elif sums[tile].any():
            lines.append(f"column_sums = {sums[tile].tolist()}")
    return "\n".join(lines) + "\n"


_ROW = f"    [{', '.join(['%2d'] * 8)}],"


def _line(name: str, value: int) -> str:
    if name == "routing":
        return f"{name} = [" + ", ".join(f'"{flag.name}"' for flag in Route(value)) + "]"
    if name in _MASKS:
        return f"{name} = {[domain for domain in range(DOMAINS) if value >> domain & 1]}"
    return f"{name} = {'true' if name == 'double_strait' else value}"


def bake_from_text(text: str) -> Bake:
    """Compile the text form, or raise an `InputError` that names the tile and the field."""
    try:
        document = _table(tomli.loads(text), "the bake")
    except (ValueError, RecursionError) as error:
        raise InputError(str(error) if isinstance(error, InputError) else f"this is not TOML: {error}") from None
    if (version := document.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"this is format {version!r}, and only format {FORMAT} is known")
    check_names(document, _KEYS, "the bake")
    for name in {"width", "height"} - set(document):
        raise InputError(f"the bake: {name} is missing")
    defaults, tiles = _table(document.pop("defaults", {}), "[defaults]"), document.pop("tile", [])
    try:
        builder = Builder(**document).fill(**defaults)
        for (x, y), fields in _tiles(tiles):
            builder.tile(x, y, **fields)
        return builder.build()
    except BakeError as error:
        raise InputError(error.detail) from None


def _tiles(tiles: Any) -> Iterator[tuple[list[int], dict[str, Any]]]:
    if not isinstance(tiles, list):
        raise InputError("each tile begins with [[tile]], in two pairs of brackets")
    seen: dict[str, int] = {}
    for number, table in enumerate(tiles, 1):
        at = (
            next((value for name, value in table.items() if name.lower() == "at"), None)
            if type(table) is dict
            else None
        )
        if not (isinstance(at, list) and len(at) == 2):
            raise InputError(f"[[tile]] number {number} needs at = [x, y]")
        if (first := seen.setdefault(str(at), number)) != number:
            raise InputError(f"the tile at {tuple(at)} is given twice, as [[tile]] number {first} and number {number}")
        fields = _table(table, f"the tile at {tuple(at)}")
        del fields["at"]
        yield at, fields


def _table(table: Any, place: str) -> dict[str, Any]:
    """With keys in lower case, and flags and masks as numbers."""
    if not isinstance(table, dict):
        raise InputError(f"{place} must be a table")
    fields: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.lower().replace("-", "_")) in fields:
            raise InputError(f"{place}: {name} is given twice")
        if name == "routing" and isinstance(value, str | list):
            names = set(re.findall(r"[^\s,;|+]+", value if isinstance(value, str) else " ".join(map(str, value))))
            flags = {each.upper().replace("-", "_") for each in names}
            check_names(flags, Route.__members__, f"{place}: routing")
            value = sum(Route[flag] for flag in flags)
        elif name in _MASKS and isinstance(value, list):
            if not all(type(domain) is int and 0 <= domain < DOMAINS for domain in value):
                raise InputError(f"{place}: {name} lists domains, from 0 to {DOMAINS - 1}, not {str(value)[:60]}")
            value = sum(1 << domain for domain in set(value))
        fields[name] = value
    return fields


def bake_from_file(contents: bytes) -> Bake:
    if contents.startswith(MAGIC):
        raise InputError("this is a bake already; `decima8 inspect` gives its text form")
    try:
        return bake_from_text(contents.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text") from None


def load_bake_text(path: str | os.PathLike[str]) -> Bake:
    """Compile a file in the text form."""
    contents = read_limited(path, MAX_TEXT_BYTES)
    try:
        return bake_from_file(contents)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
