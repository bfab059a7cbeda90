"""The intervals of one symbol on which a piecewise derivation keeps its shape."""

from collections.abc import Callable
from functools import cmp_to_key
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import sympy as sp

from derive.errors import InputError
from derive.model import limits
from derive.model.symbols import V
from derive.sides.pieces import Splitter
from derive.sides.signs import Signs
from derive.sides.smooth import inner_point

Result = TypeVar("Result")


class Case(NamedTuple, Generic[Result]):
    lo: sp.Expr
    hi: sp.Expr
    result: Result


def cases_of(
    derivation: Callable[[Signs], Result], symbol: sp.Symbol, start: sp.Expr, outer: Signs
) -> list[Case[Result]]:
    """The derivation on each interval from `start` upwards. `outer` decides on other symbols.

    It is run at one point of an interval, which is cut wherever a sign that it asked for changes.
    """
    found: list[Case[Result]] = []
    pending, finder = [(start, sp.oo)], Splitter(outer)
    while pending:
        lo, hi = pending.pop()
        point = outer.at_witness(inner_point(lo, hi))
        if start.is_finite:  # so that it is not the point of a symbol that is cut inside this one
            point = (point + 2 * outer.at_witness(lo)) / 3
        signs = Signs({**outer.witness, symbol: point})
        result, roots = derivation(signs), set()
        for margin in (c.gts - c.lts for c in signs.conditions if isinstance(c, sp.Rel)):
            if margin.has(symbol):
                roots |= finder.roots(margin.xreplace({symbol: V}))
            else:
                outer.sign(margin)
        if cuts := [r for r in roots if outer.order(lo, r) < 0 < outer.order(hi, r)]:
            pending += reversed(
                list(pairwise([lo, *sorted(cuts, key=cmp_to_key(outer.order)), hi]))
            )
        else:
            found.append(Case(lo, hi, result))
        limits.within(limits.PIECES, len(found) + len(pending), "the number of pieces")
    return found


def within(cases: list[Case[Result]], lo: sp.Expr, hi: sp.Expr) -> list[Case[Result]]:
    """The cases that may meet (lo, hi), stretched to cover the whole line."""
    kept = [case for case in cases if (case.hi <= lo) | (case.lo >= hi) != sp.true]
    kept[0] = kept[0]._replace(lo=-sp.oo)
    kept[-1] = kept[-1]._replace(hi=sp.oo)
    return kept


def by_cases(cases: list[Case[sp.Expr]], value: sp.Expr) -> sp.Expr:
    """The result of the case that the value is in."""
    *first, last = cases
    return sp.Piecewise(*((case.result, value < case.hi) for case in first), (last.result, True))


class WatchfulSplitter(Splitter):
    """Also asks for the signs on which the number of roots and a formula's domain depend."""

    def roots(self, expr: sp.Expr) -> set[sp.Expr]:
        polynomial = expr.as_poly(V) if expr.free_symbols - {V} else None
        if polynomial is not None and polynomial.degree() > 1:
            for factor in sp.Mul.make_args(sp.factor(expr)):
                if sp.degree(base := factor.as_base_exp()[0], V) > 1:
                    self.signs.sign(sp.discriminant(base, V))
        try:
            return super().roots(expr)
        except InputError:  # its own message is about a loss or a regularizer
            raise InputError(
                "cannot find exactly where the formula switches. Inside abs, sign, min, max and "
                "comparisons, use polynomials of degree two at most."
            ) from None

    def watch_domain(self, formula: sp.Expr) -> None:
        for term in formula.atoms(sp.Pow, sp.log):
            whole = term.is_Pow and term.exp.is_Integer and term.exp > 0
            if not whole and term.args[0].free_symbols <= set(self.signs.witness):
                self.signs.sign(term.args[0])
