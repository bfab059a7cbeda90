"""Derived expressions as ordinary SymPy objects: nothing named, and symbols with no assumptions."""

from collections.abc import Mapping

import sympy as sp

from derive.export.names import names_for
from derive.model.components import rational
from derive.sides.store import Store
from numeric.special import Mass
from numeric.terms import Own, Quadrature, Total, unfold


class Publisher:
    """Users' parameters come back as the symbols that they gave, or else as plain ones."""

    def __init__(
        self,
        store: Store,
        parameters: frozenset[sp.Symbol],
        theirs: Mapping[str, sp.Symbol],
        values: Mapping[sp.Symbol, sp.Expr],
    ) -> None:
        self.store, self.theirs, self.values = store, theirs, dict(values)
        self.taken = {symbol.name for symbol in parameters}

    def __call__(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, sp.Eq):  # left unevaluated: deciding one is slow, and pointless
            return sp.Eq(*self(sp.Tuple(*expr.args)), evaluate=False)
        expr = self._standard(unfold(expr)).xreplace(self.values)
        names = names_for([expr], self.taken)
        symbols = {s: names[s] if isinstance(s, Own) else s.name for s in expr.atoms(sp.Symbol)}
        return expr.xreplace({s: self.symbol(n) for s, n in symbols.items() if not s.is_Dummy})

    def symbol(self, name: str) -> sp.Symbol:
        return self.theirs.get(name, sp.Symbol(name))

    def _standard(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, Total):
            return self._sum(expr)
        if not expr.has(Total, Quadrature, Mass):
            return expr
        if isinstance(expr, Quadrature):
            return sp.Integral(self._standard(expr.body), expr.args[1:4])
        rebuilt = expr.func(*map(self._standard, expr.args))
        return rebuilt.in_phi() if isinstance(rebuilt, Mass) else rebuilt

    def _sum(self, total: Total) -> sp.Expr:
        body, table = self._standard(total.body), total.table
        rows = self.store.data[table]
        if table.bulk and len(table.columns) == 1:  # an empirical law: its values stay data
            index = sp.Dummy(table.name.split("#")[0], integer=True)
            values = sp.IndexedBase(table.columns[0].name.split("_")[0])
            return sp.Sum(body.xreplace({table.columns[0]: values[index]}), (index, 1, len(rows)))
        exact = ([v if isinstance(v, sp.Expr) else rational(v) for v in row] for row in rows)
        return sp.Add(*(body.xreplace(dict(zip(table.columns, row, strict=True))) for row in exact))
