"""Terms beyond SymPy's own: named quantities, and sums, integrals and roots that compile."""

from collections.abc import Iterable, Iterator
from typing import Any

import sympy as sp


class Own(sp.Symbol):
    """A symbol of the derivation. It never equals a user's symbol of the same name."""

    __slots__ = ()


class Named(Own):
    """A quantity with a name, opaque to algebra: one line of a "where" block and of the code."""

    __slots__ = ("definition",)
    definition: sp.Expr

    def __new__(cls, name: str, definition: sp.Expr, **assumptions: bool) -> "Named":
        named = sp.Symbol.__xnew__(cls, name, **{"real": True, **assumptions})
        named.definition = definition
        return named

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, bool]]:
        return (self.name, self.definition), self._assumptions_orig

    def _hashable_content(self) -> tuple[Any, ...]:
        return (*super()._hashable_content(), self.definition)


class Table(Own):
    """Rows to sum over. Their values are an input of the compiled code, like any parameter."""

    __slots__ = ("bulk", "columns")
    columns: tuple[sp.Symbol, ...]
    bulk: bool  # long enough to be worth arrays

    def __new__(cls, index: str, columns: Iterable[sp.Symbol], bulk: bool = False) -> "Table":
        table = sp.Symbol.__xnew__(cls, index)
        table.columns, table.bulk = tuple(columns), bulk
        return table

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, bool]]:
        return (self.name, self.columns, self.bulk), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, sp.Tuple(*self.columns), self.bulk)


class Binder(sp.Expr):
    """A term that binds variables in its first argument."""

    is_commutative = True
    is_real = True

    @property
    def body(self) -> sp.Expr:
        return self.args[0]


class Total(Binder):
    """Total(body, table): the sum of body over the table's rows."""

    @property
    def table(self) -> Table:
        return self.args[1]


class Quadrature(Binder):
    """Quadrature(body, variable, lo, hi, position, features): an integral with fixed limits.

    The integrand is smooth inside the limits. Each feature (centre, width) marks where it may
    change quickly, in terms of `position`, an increasing function of the variable. A feature
    (centre, width, table) stands for one feature per row, and a width of 0 marks a kink.
    """

    def __new__(
        cls,
        body: sp.Expr,
        variable: sp.Symbol,
        lo: sp.Expr,
        hi: sp.Expr,
        position: sp.Expr,
        features: Iterable[Iterable[sp.Expr]],
    ) -> "Quadrature":
        hints = sp.Tuple(*(sp.Tuple(*feature) for feature in features))
        return super().__new__(cls, body, variable, sp.S(lo), sp.S(hi), position, hints)


class Evaluated(Quadrature):
    """A Quadrature with a last argument that equals it and is quicker to compute."""

    def __new__(cls, *args: sp.Basic) -> "Evaluated":
        return Binder.__new__(cls, *args)


def evaluated(written: sp.Expr, value: sp.Expr) -> sp.Expr:
    """A multiple of one integral, shown as written and computed as `value`, which equals it."""
    front, integral = written.as_independent(Quadrature, as_Add=False)
    return front * Evaluated(*integral.args, value / front)


class Root(Binder):
    """Root(body, variable): where an increasing function crosses zero, or 0 if it starts above."""

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.body.free_symbols - {self.args[1]}

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        from numeric.program import Constant  # which is built on these terms

        return None if self.free_symbols else sp.Float(Constant(self).value(prec), precision=prec)


class Argmin(Root):
    """Argmin(body, variable): where a convex function is least on [0, oo)."""


class Minimum(Root):
    """Minimum(body, variable): the least value of a convex function on [0, oo)."""


class Slope(Binder):
    """Slope(body, symbol): the derivative, taken when it is compiled. The symbol stays free."""


def visible(expr: sp.Basic) -> Iterator[sp.Basic]:
    """The subterms of an expression, innermost first, without an integral's hints."""
    for arg in expr.args[:4] if isinstance(expr, Quadrature) else expr.args:
        yield from visible(arg)
    yield expr


def quantities(exprs: Iterable[sp.Basic]) -> list[Named]:
    """The named quantities behind the expressions, each after those that it uses."""
    found: dict[Named, None] = {}

    def collect(expr: sp.Basic) -> None:
        for term in visible(expr):
            if isinstance(term, Named) and term not in found:
                collect(term.definition)
                found[term] = None

    for expr in exprs:
        collect(expr)
    return list(found)


def unfold(expr: sp.Basic) -> sp.Basic:
    """The expression with every name replaced by its definition."""
    return expr.xreplace({named: unfold(named.definition) for named in expr.atoms(Named)})


def replace(expr: sp.Basic, mapping: dict[sp.Symbol, sp.Expr]) -> sp.Basic:
    """xreplace, reaching behind the names and keeping them."""
    mapping = dict(mapping)

    def rename(term: sp.Basic) -> sp.Basic:
        for named in term.atoms(Named) - mapping.keys():
            mapping[named] = Named(named.name, rename(named.definition), **named._assumptions_orig)
        return term.xreplace(mapping)

    return rename(expr)


def depends_on(expr: sp.Basic, symbols: Iterable[sp.Symbol]) -> bool:
    """Whether a symbol occurs in the expression, or behind one of its names."""
    symbols = tuple(symbols)
    return any(e.has(*symbols) for e in (expr, *(q.definition for q in quantities([expr]))))
