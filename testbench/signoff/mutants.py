"""Mutants of the exported Verilog. Yosys writes one operator to a line, so a mutant is one changed line."""

import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"(\s*assign .*? = |\s*(?:else )?(?:if \(.*?\) )?\S+ +<= )(.*);")
_CONDITION = re.compile(r"(\s*(?:else )?if \()(.*?)(\)(?: .*)?)")
_OPERAND = r"(?:\{[^{}]*\}|\\\S+ |[^ {}?:]|:(?=\d))+"
#: What an operator becomes.
_OPERATORS = {
    "&": "|",
    "|": "&",
    "^": "|",
    "+": "-",
    "-": "+",
    "*": "+",
    "<<": ">>",
    ">>": "<<",
    "==": "!=",
    "!=": "==",
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
}
_SELECTOR = "decima8_mutation::chosen"
_PACKAGE = """\
package decima8_mutation;
  function automatic int plusarg();
    if (!$value$plusargs("mutant=%d", plusarg)) plusarg = -1;
  endfunction
  int chosen = plusarg();
endpackage
"""


class Mutant(NamedTuple):
    module: str
    #: Counted from 1.
    line: int
    #: The line is `before`, `old` and `after`; in the mutant, `new` stands for `old`.
    before: str
    old: str
    new: str
    after: str

    @property
    def text(self) -> str:
        return f"{self.before}{self.old}{self.after}".strip()

    def __str__(self) -> str:
        return f"{self.module}, line {self.line}: `{self.text}` with `{self.new}`"


def _changed(expression: str) -> Iterator[str]:
    """
    >>> [*_changed("a[3:0] + 1'h1"), *_changed("c ? { a, b } : 2'h0"), *_changed("~ a"), *_changed("8'hff")]
    ["a[3:0] - 1'h1", "c ? 2'h0 : { a, b }", 'a', "8'hfe"]
    """
    if match := re.fullmatch(rf"({_OPERAND}) (\S+) ({_OPERAND})", expression):
        yield from [f"{match[1]} {_OPERATORS[match[2]]} {match[3]}"] if match[2] in _OPERATORS else []
    elif match := re.fullmatch(rf"({_OPERAND}) \? ({_OPERAND}) : ({_OPERAND})", expression):
        yield f"{match[1]} ? {match[3]} : {match[2]}"
    elif match := re.fullmatch(rf"([~!&|-]) ({_OPERAND})", expression):
        yield f"{_OPERATORS[match[1]]} {match[2]}" if match[1] in "&|" else match[2]
    elif match := re.fullmatch(r"(\d+'h)([0-9a-f]+)", expression):
        yield f"{match[1]}{int(match[2], 16) ^ 1:x}"


def all_mutants(verilog: str) -> list[Mutant]:
    """Every operator replaced, negation dropped, choice swapped, condition negated and constant changed."""
    mutants, module = [], ""
    for number, line in enumerate(verilog.splitlines(), 1):
        if line.startswith("module "):
            module = line.removeprefix("module ").partition("(")[0]
        if (match := _ASSIGNMENT.fullmatch(line)) and "'hz" not in line:
            mutants += [Mutant(module, number, match[1], match[2], new, ";") for new in _changed(match[2])]
        if match := _CONDITION.fullmatch(line):
            mutants.append(Mutant(module, number, match[1], match[2], f"!({match[2]})", match[3]))
    return mutants


def sample(verilog: str, count: int, seed: int) -> list[Mutant]:
    """Draw mutants evenly, at most one from a line."""
    mutants = all_mutants(verilog)
    random.Random(seed).shuffle(mutants)
    by_line: dict[int, Mutant] = {}
    for mutant in mutants:
        by_line.setdefault(mutant.line, mutant)
    return sorted([*by_line.values()][:count], key=lambda mutant: mutant.line)


def switchable(verilog: str, mutants: Sequence[Mutant]) -> str:
    """One design that holds them all, so one build serves. The plusarg `+mutant=LINE` switches one on."""
    lines = verilog.splitlines()
    for _, line, before, old, new, after in mutants:
        lines[line - 1] = f"{before}{_SELECTOR} == {line} ? ({new}) : ({old}){after}"
    return _PACKAGE + "\n".join(lines) + "\n"
