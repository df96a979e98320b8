"""Liberty's Boolean expressions, and how often they hold if their variables are independent."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from decima8.costs.library import Floats
from decima8.costs.netlist import PowerError

NAME = re.compile(r"[A-Za-z_][\w\[\]]*")
_MAX_VARIABLES, _MAX_NESTING = 12, 100
Truth = NDArray[np.bool_]


class Expression:
    """A truth table, with an axis for each of `variables`.

    >>> Expression("A B' + !A & 0").truth.tolist()
    [[False, False], [True, False]]
    """

    def __init__(self, text: str) -> None:
        self.variables = sorted(set(NAME.findall(text)))
        if len(self.variables) > _MAX_VARIABLES or text.count("(") + text.count("!") > _MAX_NESTING:
            raise PowerError(f"the library's expression {text!r} is too large")
        shape = (2,) * len(self.variables)
        self._values = dict(zip(self.variables, np.indices(shape).astype(bool), strict=True))
        self._values |= {"0": np.zeros(shape, bool), "1": np.ones(shape, bool)}
        self._tokens = ["", *re.findall(rf"{NAME.pattern}|\S", text)[::-1]]
        self._malformed = PowerError(f"the library's expression {text!r} is malformed")
        self.truth = self._or()
        if self._tokens != [""]:
            raise self._malformed

    def chance(self, high: Callable[[str], Floats]) -> Floats:
        """How often the expression holds, given how often each variable is high."""
        return self._mean(self.truth, high)

    def sensitivity(self, variable: str, high: Callable[[str], Floats]) -> Floats:
        """How often a change of one variable changes the expression."""
        return self._mean(self.truth ^ np.flip(self.truth, self.variables.index(variable)), high)

    def _mean(self, truth: Truth, high: Callable[[str], Floats]) -> Floats:
        mean = np.asarray(truth, np.float64)[..., np.newaxis]
        for variable in self.variables:
            mean = mean[0] + (mean[1] - mean[0]) * high(variable)
        return mean

    def _take(self, *tokens: str) -> bool:
        return self._tokens[-1] in tokens and bool(self._tokens.pop())

    def _or(self) -> Truth:
        value = self._and()
        while self._take("+", "|"):
            value = value | self._and()
        return value

    def _and(self) -> Truth:
        value = self._xor()
        while self._take("&", "*") or self._tokens[-1] in ("(", "!", *self._values):
            value = value & self._xor()
        return value

    def _xor(self) -> Truth:
        value = self._term()
        while self._take("^"):
            value = value ^ self._term()
        return value

    def _term(self) -> Truth:
        if self._take("!"):
            return ~self._term()
        if self._take("("):
            value = self._or()
            if not self._take(")"):
                raise self._malformed
        elif self._tokens[-1] in self._values:
            value = self._values[self._tokens.pop()]
        else:
            raise self._malformed
        while self._take("'"):
            value = ~value
        return value
