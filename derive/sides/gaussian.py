"""Expectations of piecewise polynomials of a normal variable, in Phi and phi.

For V normal with mean m and spread s, write a polynomial h as k + (x - m) g - s^2 g'. Integration
by parts then gives E[h(V); a < V < b] = k P(a < V < b) + s [g phi] taken from b to a.
"""

from collections import defaultdict
from typing import NamedTuple

import sympy as sp

from derive.sides.prox import X
from derive.sides.tidy import factored, tidy
from numeric.special import Mass, phi
from numeric.terms import Named


class Span(NamedTuple):
    """A formula in X between two knots."""

    lo: sp.Expr
    hi: sp.Expr
    formula: sp.Expr


class Letters(NamedTuple):
    """Names for the spread and for the standardized knots."""

    spread: str
    knot: str


def at_point(spans: list[Span], point: sp.Expr) -> sp.Expr:
    """The piecewise formula at a point. A knot belongs to the span on its right."""
    cases = [
        (s.formula.xreplace({X: point}), point < s.hi if s.hi != sp.oo else True) for s in spans
    ]
    return sp.Piecewise(*cases)


def spread_of(c: sp.Expr, variance: sp.Expr, name: str) -> sp.Expr:
    spread = sp.sqrt(c**2 + variance)
    if c == 0 and variance.is_Pow and variance.exp == 2:
        return variance.base  # a standard deviation
    return (
        spread
        if spread.is_Symbol or spread.is_number or c == 0
        else Named(name, spread, positive=True)
    )


class Combination:
    """A sum of such expectations, collected by probability and by density term."""

    def __init__(self, c: sp.Expr, letters: Letters) -> None:
        self.c, self.letters = c, letters
        self._terms: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)

    def add(self, coefficient: sp.Expr, term: sp.Expr) -> None:
        self._terms[term].append(coefficient)

    def add_normal(
        self, spans: list[Span], mean: sp.Expr, variance: sp.Expr, weight: sp.Expr = sp.S.One
    ) -> None:
        """Adds weight E h(c G + N), where h is the spans' formula and N is normal."""
        if self.c == 0 and variance == 0:
            self.add(weight, at_point(spans, mean))
            return
        s = spread_of(self.c, variance, self.letters.spread)
        edges: dict[sp.Expr, sp.Expr] = defaultdict(int)
        for lo, hi, h in spans:
            taylor = _taylor(h, mean)
            g = [sp.S.Zero] * (len(taylor) + 1)
            for n in range(len(taylor) - 1, 0, -1):
                g[n - 1] = taylor[n] + (n + 1) * s**2 * g[n + 1]
            a, b = self._standardized(lo, mean, s), self._standardized(hi, mean, s)
            mass = Mass(-b, -a) if b.could_extract_minus_sign() or b == 0 else Mass(a, b)
            for part in self._constant(taylor[0], g[1], s, variance):
                self.add(weight * part, mass)
            for knot, u, sign in ((lo, a, 1), (hi, b, -1)):
                if not knot.is_infinite:
                    edges[phi(u)] += sign * sum(gn * (knot - mean) ** n for n, gn in enumerate(g))
        for density, jump in edges.items():
            self.add(weight * s * tidy(jump), density)

    def _standardized(self, knot: sp.Expr, mean: sp.Expr, s: sp.Expr) -> sp.Expr:
        """(knot - mean)/s, named up to sign so that mirror images share their terms."""
        if knot.is_infinite or knot == mean:
            return knot if knot.is_infinite else sp.S.Zero
        sign = -1 if (knot if knot != 0 else -mean).could_extract_minus_sign() else 1
        u = (sign * knot - sign * mean) / s
        letter, *index = self.letters.knot.split("_")
        name = "_".join([letter + "bar" * (self.c == 0), *index])
        return sign * (u if u.is_number else Named(name, u))

    def _constant(
        self, level: sp.Expr, bend: sp.Expr, s: sp.Expr, variance: sp.Expr
    ) -> list[sp.Expr]:
        """The terms of level + s^2 bend, with c^2 gathered from both so that it cannot cancel."""
        if self.c == 0 or not level.has(self.c):
            return [tidy(level), s**2 * factored(bend)]
        rest, with_c = level.as_independent(self.c, as_Add=True)
        return [tidy(rest), factored(with_c + self.c**2 * bend), variance * factored(bend)]

    def expression(self) -> sp.Expr:
        """The sum, with the factors common to all its terms in front."""
        terms = {term: sp.Add(*parts) for term, parts in self._terms.items()}
        terms = {term: _gathered(total) for term, total in terms.items() if total != 0}
        factors = {term: set(sp.Mul.make_args(total)) for term, total in terms.items()}
        common = (
            {f for f in set.intersection(*factors.values()) if not f.is_number} if terms else set()
        )
        return sp.Mul(*common) * sp.Add(
            *(sp.Mul(*own - common, term) for term, own in factors.items())
        )


def _taylor(h: sp.Expr, point: sp.Expr) -> list[sp.Expr]:
    coefficients: list[sp.Expr] = []
    while not coefficients or h != 0:
        coefficients.append(h.xreplace({X: point}))
        h = h.diff(X) / len(coefficients) if h.has(X) else sp.S.Zero
    return coefficients


def _gathered(total: sp.Expr) -> sp.Expr:
    """A sum as a product, where its terms have a factor in common."""
    return sp.factor_terms(total, clear=True) if total.is_Add else total
