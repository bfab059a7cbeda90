"""A number, a list of numbers or a formula, for the command line to show like any result."""

from typing import Any

import sympy as sp

from derive.answers.solve import DOUBLE_DIGITS
from derive.api.result import Result
from derive.export.blocks import Display, Prose, Row, Section
from derive.export.content import rounded
from derive.export.text import number_text
from derive.model.symbols import ALPHA


class Answer(Result):
    """`value` is the answer to the question `key`, and is a value of the quantity `name`."""

    _taken = frozenset()

    def __init__(self, key: str, name: str, value: Any, digits: int | None) -> None:
        self.FIELDS, self.name, self.digits = (key, "name", "digits"), name, digits or DOUBLE_DIGITS
        self._values = value if isinstance(value, list) else [value]
        setattr(self, key, value)

    def _sections(self) -> list[Section]:
        left = ALPHA**2 if self.name == "mse" else sp.Symbol(self.name)
        relation = ">=" if self.FIELDS[0] == "lower_bound" else "=="
        rows = [
            Row(left, relation, v if isinstance(v, sp.Expr) else rounded(v, self.digits))
            for v in self._values
        ]
        return [
            Section(
                self.FIELDS[0],
                "",
                [Display(rows, "", self.FIELDS[0]) if rows else Prose("There is none.")],
            )
        ]

    def __repr__(self) -> str:
        texts = (
            str(v) if isinstance(v, sp.Expr) else number_text(v, self.digits) for v in self._values
        )
        return "\n".join(texts) or "none"
