"""A VCD's declarations: which bit of which id code each name stands for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from decima8.host.errors import Decima8Error

MAX_WIDTH = 1 << 20
#: No declaration or value change is longer than this, so no more is ever held back between reads.
MAX_ITEM_BYTES = 2 * MAX_WIDTH
MAX_BITS = 1 << 22

# A variable's third word is its id code, which may itself be spelled `$end`.
_COMMAND = re.compile(rb"\s*+(\$var(?:\s++\S++){3}|\$(?!var\s)\w++)((?:\s++\S++)*?)\s++\$end(?=\s)")
_RANGE = re.compile(r"(.*)\[(-?\d{1,18}):(-?\d{1,18})\]")
_CODE = re.compile(rb"[!-~]{1,9}")
_NOT_LOGIC = {b"real", b"realtime", b"real_parameter", b"shortreal", b"event", b"string"}

#: An id code, and a bit's place in its value, from the left.
Bit = tuple[bytes, int]


class WaveformError(Decima8Error):
    """A waveform is malformed or cut short, or it lacks what was asked for."""


@dataclass
class Header:
    #: Every id code's width; 0 if it carries no logic value.
    widths: dict[bytes, int] = field(default_factory=dict)
    #: At least the wanted names: the plain ones in the order of their declarations, then the escaped.
    bits: dict[str, Bit] = field(default_factory=dict)
    #: What was read beyond the header.
    rest: bytes = b""


def quoted(text: bytes) -> str:
    """The start of some bytes, for a message."""
    return ascii(text.lstrip()[:40].split(b"\n")[0].decode("latin-1"))


def read_header(read: Callable[[], bytes], wanted: Sequence[str] | None) -> Header:
    """Read up to `$enddefinitions`, and keep the wanted names, or else all."""
    header = Header()
    keep = None if wanted is None else {*map(_stem, wanted)}
    variables = list(_variables(_commands(read, header), header.widths, keep))
    if sum(header.widths[code] for *_, code in variables) > MAX_BITS:
        raise WaveformError(f"the waveform has more than {MAX_BITS:,} bits to count: name fewer signals")
    # Plain names go first: an escaped one keeps its backslash only if it would be taken for one of them.
    for name, escaped, indices, code in sorted(variables, key=lambda variable: bool(variable[1])):
        for place, suffix in enumerate([""] if indices is None else [f"[{index}]" for index in indices]):
            bit = code, place
            if all(header.bits.setdefault(each + suffix, bit) != bit for each in (name, escaped or name)):
                raise WaveformError(f"the waveform has two different signals named {name}{suffix}")
    return header


def _commands(read: Callable[[], bytes], header: Header) -> Iterator[list[bytes]]:
    """Yield each command's words, and leave what follows the last in `header.rest`."""
    text, at = b"", 0
    while True:
        while found := _COMMAND.match(text, at):
            at = found.end()
            if found[1] == b"$enddefinitions":
                header.rest = text[at:]
                return
            yield found[0].split()[:-1]
        text, at = text[at:].lstrip(), 0
        if text[:1] not in b"$" or len(text) > MAX_ITEM_BYTES:
            raise WaveformError(f"this is not a VCD header: {quoted(text)}")
        if not (more := read()):
            raise WaveformError("the waveform is cut short: it ends before $enddefinitions")
        text += more


def _variables(
    commands: Iterator[list[bytes]], widths: dict[bytes, int], keep: set[str] | None
) -> Iterator[tuple[str, str, range | None, bytes]]:
    """Yield each kept variable's path, its path with a backslash if it is escaped, its indices and its code."""
    scopes = [""]
    for words in commands:
        match words:
            case [b"$var", kind, size, code, first, *others] if size.isdigit() and _CODE.fullmatch(code):
                if len(size) > 9 or int(size) > MAX_WIDTH:
                    raise WaveformError(f"the waveform's {quoted(first)} is wider than {MAX_WIDTH:,} bits")
                width = 0 if kind in _NOT_LOGIC else int(size)
                if widths.setdefault(code, width) != width:
                    raise WaveformError(f"the waveform gives the id code {quoted(code)} two widths")
                name, indices = _reference(_text(first), _text(b"".join(others)), width)
                path = scopes[-1] + name.removeprefix("\\")
                escaped = scopes[-1] + name if name.startswith("\\") else ""
                if width and (keep is None or _stem(path) in keep):
                    yield path, escaped, indices, code
            case [b"$scope", _, scope]:
                scopes.append(scopes[-1] + _text(scope).removeprefix("\\") + ".")
            case [b"$scope", _]:  # Verilator's root, if the model has no name.
                scopes.append(scopes[-1])
            case [b"$upscope"] if len(scopes) > 1:
                scopes.pop()
            case [b"$var" | b"$scope" | b"$upscope", *_]:
                raise WaveformError(f"the waveform has a malformed declaration: {quoted(b' '.join(words))}")


def _stem(name: str) -> str:
    """What a vector shares with its bits, and with any name that could be taken for one of them."""
    while name.endswith("]") and "[" in name:
        name = name.rpartition("[")[0]
    return name.replace("\\", "")


def _text(word: bytes) -> str:
    return word.decode(errors="backslashreplace")


def _reference(name: str, select: str, width: int) -> tuple[str, range | None]:
    """Split a reference into its name and its indices, from the left. A scalar has none."""
    # Brackets inside an escaped name belong to the name.
    fixed, loose = (name, select) if name.startswith("\\") else ("", name + select)
    if found := _RANGE.fullmatch(loose):
        left, right = int(found[2]), int(found[3])
        step = 1 if left <= right else -1
        if abs(left - right) + 1 == width:
            return fixed + found[1], range(left, right + step, step)
        loose = found[1]
    return fixed + loose, range(width - 1, -1, -1) if width > 1 else None
