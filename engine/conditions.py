"""Conditions as users type them: ``highway = primary, secondary and bridge != yes``. They are never run as code."""

import operator
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import OverflightError
from .storage.records import as_number

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_TOKEN = re.compile(
    r""""[^"]*"|(?<!\w)'[^']*'(?!\w)|<=|>=|!=|<>|==|[=<>≤≥≠,+]|(?<!\S)(?:and|or)(?!\S)|.""", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True)
class Condition:
    """``names`` were joined by plus signs, and ``values`` by commas. A name alone stands for ``name = *``."""

    names: list[str]
    sign: str
    values: list[str]

    @property
    def number(self) -> float | None:
        return as_number(",".join(self.values).removesuffix("%"))

    def holds_for_numbers(self, numbers: NDArray[Any]) -> NDArray[np.bool_]:
        if self.number is None:
            raise OverflightError(f"'{','.join(self.values)}' after {self.names[-1]} {self.sign} is not a number.")
        return (_ORDERS | {"=": operator.eq, "!=": operator.ne})[self.sign](numbers, self.number)

    def holds_for_texts(self, texts: list[str]) -> NDArray[np.bool_]:
        """Whatever their letter case. An empty text is a missing value."""
        if self.sign in _ORDERS:
            numbers = {text: as_number(text) for text in set(texts)}
            return self.holds_for_numbers(np.array([numbers[text] for text in texts], float))
        wanted = {value.casefold() for value in self.values}
        found = [bool(text) if "*" in wanted else text.casefold() in wanted for text in texts]
        return np.array(found, bool) == (self.sign == "=")


def parse_conditions(text: str) -> list[list[Condition]]:
    """Alternatives, joined by ``or``, of conditions that must all hold, joined by ``and``."""
    tokens = _TOKEN.findall(text)
    return [[_condition(each, text) for each in _split(part, "and")] for part in _split(tokens, "or")]


def _condition(tokens: list[str], text: str) -> Condition:
    signs = [at for at, token in enumerate(tokens) if _SPELLINGS.get(token, token) in (*_ORDERS, "=", "!=")]
    left, sign, right = (
        (tokens[: signs[0]], tokens[signs[0]], tokens[signs[0] + 1 :]) if signs else (tokens, "=", ["*"])
    )
    names, values = ([_word(each) for each in _split(side, mark)] for side, mark in ((left, "+"), (right, ",")))
    if len(signs) > 1 or not all(names) or not all(values):
        raise OverflightError(
            f"'{text.strip()}' is not a condition; write NAME = A, B or NAME >= 20, join several with 'and' or 'or', "
            "and put a name that holds such signs in quotes."
        )
    return Condition(names, _SPELLINGS.get(sign, sign), values)


def _split(tokens: list[str], mark: str) -> list[list[str]]:
    cuts = [-1, *(at for at, token in enumerate(tokens) if token.lower() == mark), len(tokens)]
    return [tokens[start + 1 : end] for start, end in pairwise(cuts)]


def _word(tokens: list[str]) -> str:
    return "".join(token[1:-1] if len(token) > 1 and token[0] in "\"'" else token for token in tokens).strip()
