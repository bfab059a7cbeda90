"""Expectations over the joint law of a draw X, of x = c G + X, and of the prox of x.

For a fixed X, the formula is split where it switches, and each piece is integrated over x. How the
pieces lie depends on X, so X's own line is first cut into intervals on which that is fixed.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp

from derive.errors import TheoryError
from derive.model import limits
from derive.model.components import Normal
from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.gaussian import Letters, Span
from derive.sides.graph import Arc, Graph
from derive.sides.mixture import sources_of, tail_index, without_atoms
from derive.sides.pieces import Piece, Splitter, inner_point
from derive.sides.prox import Segment, X, segments
from derive.sides.separable import CURVATURE
from derive.sides.side import Role
from derive.sides.signs import Signs
from derive.sides.smooth import order_of_growth
from derive.sides.sources import Normals, Source
from derive.sides.store import Store
from numeric.terms import Own, Quadrature

DRAW = Own("z", real=True)
ZERO = sp.S.Zero
Part = tuple[Segment, sp.Expr]  # a stretch of x, and the formula there: in X, or in V on an arc


@dataclass(frozen=True)
class Joint:
    """A formula may switch on V, the prox, and on DRAW. It may also hold X and CURVATURE."""

    graph: Graph
    law: Law
    role: Role
    c: sp.Expr
    tau: sp.Expr
    store: Store

    def expect(self, formula: sp.Expr) -> sp.Expr:
        self._check_tails(formula)
        intervals = self._intervals(formula) if formula.has(DRAW) else []
        cuts = [hi for _, hi, _ in intervals[:-1]]
        atoms, rest = without_atoms(self.law, [*cuts, *self._few_atoms()] if intervals else [])
        total = sp.Add(
            *(w * self._given(self._parts(formula.subs(DRAW, a))[0], a) for a, w in atoms.items())
        )
        for source in sources_of(rest, self.role, self.store, apart=bool(intervals)):
            total += self._over(source, intervals or [(-sp.oo, sp.oo, self._parts(formula)[0])])
        return total

    def _few_atoms(self) -> list[sp.Expr]:
        return [c.mean for _, c in self.law.terms if isinstance(c, Normal) and c.variance == 0]

    def _parts(self, formula: sp.Expr, draw: sp.Expr = ZERO) -> tuple[list[Part], list[sp.Expr]]:
        """The formula's parts at one value of DRAW, and the margins that keep them as they are."""
        signs = Signs({**self.graph.witness, DRAW: draw})
        splitter, parts = Splitter(signs, (DRAW,)), []
        pieces = splitter.split(formula)
        arcs = iter(self.graph.arcs)
        for segment in segments(self.graph, self.tau):
            value = {CURVATURE: segment.curvature}
            if not segment.prox.has(X, V):
                [(_, _, flat)] = splitter.split(formula.subs(V, segment.prox))
                parts.append((segment, flat.xreplace(value)))
                continue
            arc = next(arcs)
            frame = [
                Piece(-sp.oo, arc.start.at, ZERO),
                Piece(arc.start.at, arc.end.at, sp.S.One),
                Piece(arc.end.at, sp.oo, ZERO),
            ]
            for lo, hi, (piece, inside) in splitter.common(
                [pieces, [p for p in frame if p.lo != p.hi]]
            ):
                if inside:
                    parts.append(self._cut(segment, arc, lo, hi, piece.xreplace(value)))
        return parts, [c.gts - c.lts for c in signs.conditions if c.has(DRAW)]

    def _cut(self, segment: Segment, arc: Arc, lo: sp.Expr, hi: sp.Expr, formula: sp.Expr) -> Part:
        """The part of a segment on which the prox runs from lo to hi."""
        position = V + self.tau * arc.slope
        ends = [
            old if at == own.at else position.xreplace({V: at})
            for at, own, old in ((lo, arc.start, segment.lo), (hi, arc.end, segment.hi))
        ]
        cut = segment._replace(lo=ends[0], hi=ends[1])
        if arc.coefficients and formula.is_polynomial(V, X):
            return cut, formula.xreplace({V: segment.prox})
        curved = replace(arc, start=arc.start._replace(at=lo), end=arc.end._replace(at=hi))
        return cut._replace(arc=curved), formula.xreplace({X: position})

    def _intervals(self, formula: sp.Expr) -> list[tuple[sp.Expr, sp.Expr, list[Part]]]:
        found, pending, finder = [], [(-sp.oo, sp.oo)], Splitter(Signs({}))
        while pending:
            lo, hi = pending.pop()
            parts, margins = self._parts(formula, inner_point(lo, hi))
            roots = {root for m in margins for root in finder.roots(m.xreplace({DRAW: V}))}
            if cuts := sorted(root for root in roots if lo < root < hi):
                pending += reversed(list(pairwise([lo, *cuts, hi])))
            else:
                found.append((lo, hi, parts))
            limits.within(limits.PIECES, len(found) + len(pending), "the number of pieces")
        return found

    def _given(self, parts: list[Part], draw: sp.Expr) -> sp.Expr:
        """The expectation over G, at one value of the draw."""
        atom = Normals(sp.S.One, Letters(self.role.spread, self.role.knot), draw, ZERO)
        return self._smoothed(atom, parts, {DRAW: draw})

    def _smoothed(
        self, source: Source, parts: list[Part], values: dict[sp.Expr, sp.Expr]
    ) -> sp.Expr:
        spans = [
            Span(*(e.xreplace(values) for e in (s.lo, s.hi, ZERO if s.arc else h)))
            for s, h in parts
        ]
        total = source.smoothed(spans, self.c)
        for segment, h in parts:
            if segment.arc and h != 0:
                total += self._along(source, segment.arc, h.xreplace(values), values)
        return total

    def _along(
        self, source: Source, arc: Arc, h: sp.Expr, values: dict[sp.Expr, sp.Expr]
    ) -> sp.Expr:
        position, lo, hi = (
            V + self.tau * arc.slope,
            arc.start.at.xreplace(values),
            arc.end.at.xreplace(values),
        )
        body = (
            h.xreplace({X: position})
            * (1 + self.tau * arc.curvature)
            * source.density(position, self.c)
        )
        return Quadrature(body, V, lo, hi, position, source.features(self.c))

    def _over(
        self, source: Source, intervals: list[tuple[sp.Expr, sp.Expr, list[Part]]]
    ) -> sp.Expr:
        parts = intervals[0][2]
        fixed = len(intervals) == 1 and not any(sp.Tuple(s.lo, s.hi).has(DRAW) for s, _ in parts)
        if fixed and not any(h.has(DRAW) for _, h in parts):
            return self._smoothed(source, parts, {})
        if fixed and type(source) is Normals and all(h.is_polynomial(DRAW) for _, h in parts):
            one = replace(source, weight=sp.S.One, table=None)
            if source.table is None or not any(segment.arc for segment, _ in parts):
                given = [(segment, self._given_x(h, source)) for segment, h in parts]
                return source.mix(self._smoothed(one, given, {}))

        def given_draw(draw: sp.Expr) -> sp.Expr:
            cases = [
                (self._given(p, draw), draw < hi if hi != sp.oo else True) for _, hi, p in intervals
            ]
            return sp.Piecewise(*cases)

        knots = {end for _, _, p in intervals for s, _ in p for end in (s.lo, s.hi)}
        marks = [(hi, ZERO) for _, hi, _ in intervals[:-1]]
        marks += [(k, self.c) for k in knots if not (k.is_infinite or k.has(DRAW))]
        return source.average(given_draw, DRAW, marks)

    def _given_x(self, h: sp.Expr, source: Normals) -> sp.Expr:
        """E[h | x] for a polynomial in the draw, which given x is normal."""
        total = self.c**2 + source.variance
        mean = source.mean + source.variance / total * (X - source.mean)
        half_variance = self.c**2 * source.variance / total / 2
        orders = range(sp.degree(h, DRAW) // 2 + 1 if h != 0 else 0)
        terms = (h.diff(DRAW, 2 * k) * half_variance**k / sp.factorial(k) for k in orders)
        return sp.Add(*terms).xreplace({DRAW: mean})

    def _check_tails(self, formula: sp.Expr) -> None:
        """Far out the draw is about x, so the formula's growth there decides if this is finite."""
        for direction, end in ((-1, 0), (1, -1)):
            index = tail_index(self.law, direction)
            if index == sp.oo:
                continue
            segment = segments(self.graph, sp.S.One)[end]
            x = V + segment.slope if segment.arc else V
            far = {
                V: segment.prox.xreplace({X: V}),
                DRAW: x + 1,
                X: x,
                CURVATURE: segment.curvature,
            }
            piece = Splitter(Signs({})).split(formula.xreplace(far))[end].formula
            if order_of_growth(sp.expand(piece), direction) >= index:
                raise TheoryError(
                    f"the formula grows too fast for a {self.role.law} whose moments are infinite "
                    f"from order {index}, so its mean has no limit. Bound it, as in min(..., 1)."
                )
