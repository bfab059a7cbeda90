"""A normal draw given x = c G + X is normal again. That saves the integral over the draw."""

from dataclasses import dataclass, replace
from functools import cmp_to_key

import sympy as sp

from derive.model.symbols import V
from derive.sides.cases import WatchfulSplitter, cases_of
from derive.sides.gaussian import Span
from derive.sides.graph import Graph
from derive.sides.marginal import DRAW
from derive.sides.pieces import Piece
from derive.sides.prox import X
from derive.sides.separable import CURVATURE
from derive.sides.signs import Signs
from derive.sides.sources import Normals
from numeric.terms import Quadrature

ZERO, ONE = sp.S.Zero, sp.S.One


@dataclass(frozen=True)
class Posterior:
    source: Normals
    c: sp.Expr

    @property
    def _share(self) -> sp.Expr:
        return self.source.variance / (self.c**2 + self.source.variance)

    def _mean(self, x: sp.Expr) -> sp.Expr:
        return self.source.mean + self._share * (x - self.source.mean)

    def of_polynomial(self, h: sp.Expr) -> sp.Expr:
        """E[h | x], as a formula in X, for a polynomial in the draw."""
        half_variance = self.c**2 * self._share / 2
        orders = range(sp.degree(h, DRAW) // 2 + 1 if h != 0 else 0)
        terms = (h.diff(DRAW, 2 * k) * half_variance**k / sp.factorial(k) for k in orders)
        return sp.Add(*terms).xreplace({DRAW: self._mean(X)})

    def along_arcs(
        self, formula: sp.Expr, graph: Graph, tau: sp.Expr, signs: Signs
    ) -> sp.Expr | None:
        """The mean's share off the kinks, if the formula is piecewise polynomial in the draw."""

        def split(inner: Signs) -> list[Piece]:  # a splitter splits along V, so the two trade names
            splitter = WatchfulSplitter(inner, (DRAW, *inner.witness))
            pieces = splitter.split(formula.xreplace({V: DRAW, DRAW: V}))
            for piece in pieces:
                splitter.watch_domain(piece.formula)
            return pieces

        cases, order = cases_of(split, DRAW, -sp.oo, signs), cmp_to_key(signs.order)
        if not all(piece.formula.is_polynomial(V) for case in cases for piece in case.result):
            return None
        total, unweighted = ZERO, replace(self.source, weight=ONE, table=None)
        for arc in graph.arcs:
            x, stretch = V + tau * arc.slope, 1 + tau * arc.curvature
            given = replace(unweighted, mean=self._mean(x), variance=self.c**2 * self._share)
            back = {V: X, DRAW: V, X: x, CURVATURE: arc.curvature / stretch}
            for case in cases:
                lo, hi = max(case.lo, arc.start.at, key=order), min(case.hi, arc.end.at, key=order)
                spans = [Span(*(e.xreplace(back) for e in piece)) for piece in case.result]
                if signs.order(lo, hi) < 0 and any(span.formula != 0 for span in spans):
                    body = given.smoothed(spans, ZERO) * unweighted.density(x, self.c)
                    marks = [(span.hi, self.c) for span in spans[:-1] if not span.hi.has(V)]
                    marks += self.source.features(self.c)
                    total += Quadrature(stretch * self.source.mix(body), V, lo, hi, x, marks)
        return total
