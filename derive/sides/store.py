"""Where the numbers of a side go: into its formulas, to be printed, or into slots, to be compiled.

With slots, every problem of one shape shares one derivation and one compiled program.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp

from derive.model.exact import plain
from derive.model.symbols import parameters_of
from numeric.program import BULK_ROWS, Constant
from numeric.terms import Named, Own, Table, quantities, replace, unfold

UNNAMED = "unnamed"
Rows = tuple[tuple[Any, ...], ...]


class Store:
    """Keeps numbers where they are, and the rows of each table."""

    tabulates_parameters = True

    def __init__(self) -> None:
        self.data: dict[sp.Symbol, Any] = {}
        self._constants: dict[object, sp.Expr] = {}

    def number(self, value: sp.Expr, kind: object = None) -> sp.Expr:
        return value

    def coefficient(self, value: sp.Expr, sign: int, kind: object) -> sp.Expr:
        """A function's coefficient. One like 1 - r or 0.7 is held together until it is printed."""
        whole = value.is_Add or (value.is_Rational and value.q > 2)
        return sign * Named(UNNAMED, sign * value, positive=True) if whole and sign else value

    def constant(self, name: str, formula: Callable[["Store"], sp.Expr]) -> sp.Expr:
        """A positive number that takes work to find. `formula` builds it in a store."""
        if formula not in self._constants:
            value = formula(self)
            named = value.is_Symbol or value == 0
            self._constants[formula] = value if named else Named(name, value, positive=True)
        return self._constants[formula]

    def holds_parameters(self, expr: sp.Expr) -> bool:
        """Whether a parameter occurs in the expression, behind its names, or in a table."""
        tables = (rows for rows in self.data.values() if isinstance(rows, tuple))
        entries = (v for rows in tables for row in rows for v in row if isinstance(v, sp.Expr))
        return bool(parameters_of(sp.Tuple(unfold(expr), *entries)))

    def table(self, index: str, columns: list[sp.Symbol], rows: Rows) -> Table:
        for table, known in self.data.items():
            if isinstance(table, Table) and table.columns == tuple(columns) and known == rows:
                return table
        taken = sum(isinstance(s, Table) and s.name.split("#")[0] == index for s in self.data)
        table = Table(f"{index}#{taken}" if taken else index, columns, len(rows) > BULK_ROWS)
        self.data[table] = rows
        return table


class Slots(Store):
    """Replaces each nonzero number by a positive symbol, with its sign in front.

    An expression in parameters stays as it is.
    """

    tabulates_parameters = False  # a compiled table's rows are numbers

    def __init__(self) -> None:
        super().__init__()
        self._slots: dict[tuple[object, sp.Expr], sp.Symbol] = {}

    def coefficient(self, value: sp.Expr, sign: int, kind: object) -> sp.Expr:
        return (
            super().coefficient(value, sign, kind)
            if value.free_symbols
            else self.number(value, kind)
        )

    def constant(self, name: str, formula: Callable[[Store], sp.Expr]) -> sp.Expr:
        own, slot = Store(), Own(f"slot{len(self.data)}", positive=True)
        value = formula(own)
        if value.is_Rational:
            return self.number(value)
        if own.holds_parameters(value):
            return super().constant(name, formula)
        self.data[slot] = Constant(value, own.data)
        return slot

    def number(self, value: sp.Expr, kind: object = None) -> sp.Expr:
        """Numbers of one `kind` and size share a slot, so that symmetry survives."""
        if value == 0 or value.is_infinite or value.free_symbols:
            return value
        sign = 1 if value > 0 else -1
        key = (len(self._slots) if kind is None else kind, sign * value)
        if key not in self._slots:
            self._slots[key] = Own(f"slot{len(self.data)}", positive=True)
            self.data[self._slots[key]] = plain(sign * value)
        return sign * self._slots[key]


def without_aliases(expr: sp.Basic) -> sp.Basic:
    """The expression without the names that only stand for a coefficient or for another symbol."""
    if isinstance(expr, sp.Rel):
        return expr.func(*map(without_aliases, expr.args), evaluate=False)
    for named in quantities([expr]):
        if named.name == UNNAMED or (named.definition.is_Symbol and named.name != "Dbar"):
            return without_aliases(replace(expr, {named: named.definition}))
    return expr
