"""Liberty's syntax: a tree of groups and attributes, with no meaning given to any of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from decima8.host.errors import Decima8Error

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_COMMENT = r"/\*.*?\*/|//[^\n]*+"
_GAP = rf"(?:[\s;]++|\\\s*?\n|{_COMMENT})*+"
_SKIP = re.compile(_GAP, re.DOTALL)
#: One statement. Files often leave the semicolon out, so the end of a line ends a value too.
_STATEMENT = re.compile(
    rf"""(?P<close>\}})
    | (?P<name>[\w.]++) {_GAP}
      (?: : (?:\s|\\\s*?\n)*+ (?P<value>{_STRING} | (?:[^;\n"{{}}/]|/(?![*/]))++)
        | \( (?P<arguments>(?:{_STRING}|{_COMMENT}|[^()"{{}}/]++|/)*+) \) {_GAP} (?P<open>\{{)? )""",
    re.DOTALL | re.VERBOSE,
)
_ARGUMENT = re.compile(rf'{_COMMENT}|({_STRING}|[^\s,"\\]+)', re.DOTALL)
_CONTINUATION = re.compile(r"\\\s*?\n")


class LibertyError(Decima8Error):
    """A Liberty file that cannot be read."""


@dataclass(slots=True)
class Group:
    kind: str
    names: list[str]
    line: int
    #: `name : value;`
    simple: dict[str, str] = field(default_factory=dict)
    #: `name (a, b);` An attribute may come many times.
    complex: dict[str, list[str]] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    def each(self, *kinds: str) -> Iterator[Group]:
        return (group for group in self.groups if group.kind in kinds)

    def calls(self, name: str) -> list[list[str]]:
        """The arguments of each use of a complex attribute."""
        return [_arguments(text) for text in self.complex.get(name, ())]

    def error(self, problem: str) -> LibertyError:
        return LibertyError(f"line {self.line}: {self.kind} ({self.name}): {problem}")


def parse(text: str) -> Group:
    """Return the one `library` group of a file."""
    stack = [Group("file", [], 1)]
    line, counted, position = 1, 0, 0
    while (position := _skip(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        match = _STATEMENT.match(text, position)
        if match is None or (match["close"] and len(stack) == 1):
            raise LibertyError(f"line {line}: not Liberty syntax: {text[position : position + 40].splitlines()[0]!r}")
        position = match.end()
        if match["close"]:
            stack.pop()
        elif match["value"]:
            stack[-1].simple[match["name"]] = _unquote(match["value"])
        elif match["open"]:
            stack[-1].groups.append(Group(match["name"], _arguments(match["arguments"]), line))
            stack.append(stack[-1].groups[-1])
        elif match["name"] == "include_file":
            raise LibertyError(f"line {line}: include_file is not supported: join the files into one")
        else:
            stack[-1].complex.setdefault(match["name"], []).append(match["arguments"])
    if len(stack) > 1:
        raise stack[-1].error("the file ends before this group does")
    libraries = list(stack[0].each("library"))
    if len(libraries) != 1:
        raise LibertyError(f"it has {len(libraries)} library groups, and must have one")
    return libraries[0]


def _skip(text: str, position: int) -> int:
    gap = _SKIP.match(text, position)
    return gap.end() if gap else position


def _arguments(text: str) -> list[str]:
    return [_unquote(each) for each in _ARGUMENT.findall(text) if each]


def _unquote(text: str) -> str:
    return _CONTINUATION.sub("", text).strip().strip('"')
