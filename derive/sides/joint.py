"""Expectations over the joint law of a draw X, of x = c G + X, and of the prox of x.

For a fixed X, the formula is split where it switches, and each piece is integrated over x. How the
pieces lie depends on X, so X's own line is first cut into intervals on which that is fixed.
"""

from dataclasses import dataclass, replace
from functools import partial

import sympy as sp

from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.cases import Case, WatchfulSplitter, by_cases, cases_of, within
from derive.sides.gaussian import Letters, Span
from derive.sides.graph import Arc, Graph
from derive.sides.marginal import (
    DRAW,
    apart_from_atoms,
    heavy_tails,
    marginal_mean,
    resolved,
)
from derive.sides.mixture import sources_of
from derive.sides.moments import require_light_tail, require_no_pole, require_real
from derive.sides.pieces import Piece
from derive.sides.posterior import Posterior
from derive.sides.prox import Segment, X, segments
from derive.sides.separable import CURVATURE
from derive.sides.side import Role
from derive.sides.signs import Signs
from derive.sides.sources import Feature, Normals, Source
from derive.sides.store import Store
from numeric.terms import Quadrature

ZERO, ONE = sp.S.Zero, sp.S.One
STEP = sp.Rational(61, 83)  # stands for tau, on which the growth of a formula does not depend
OFFSETS = tuple(sp.Rational(k, 89) for k in (-(10**9), -131, 0, 131, 10**9))  # values of X - x
Part = tuple[Segment, sp.Expr]  # a stretch of x, and the formula there: in X, or in V on an arc


@dataclass(frozen=True)
class Joint:
    """A formula may switch on V, the prox, and on DRAW, and be polynomial in X and CURVATURE."""

    graph: Graph
    law: Law
    role: Role
    c: sp.Expr
    tau: sp.Expr
    store: Store

    def expect(self, formula: sp.Expr, signs: Signs | None = None) -> sp.Expr:
        """`signs` decides the order of any knots that are symbols."""
        signs = signs or Signs(self.graph.witness)
        if not formula.has(V, X, CURVATURE):
            return marginal_mean(formula, self.law, self.role, self.store, signs)
        for direction in heavy_tails(self.law):
            self._check_tail(formula, direction, signs)
        if formula.has(DRAW):
            cases = cases_of(partial(self._parts, formula), DRAW, -sp.oo, signs)
            atoms, rest = apart_from_atoms(self.law, [case.hi for case in cases[:-1]])
        else:
            cases, atoms, rest = [Case(-sp.oo, sp.oo, self._parts(formula, signs))], {}, self.law
        total = ZERO
        for atom, weight in atoms.items():
            total += weight * self._given(self._parts(formula.subs(DRAW, atom), signs), atom)
        for source in sources_of(rest, self.role, self.store, apart=formula.has(DRAW)):
            if source.symmetric and self._is_odd(formula):  # quadrature finds a zero slowly
                continue
            reached = within(cases, *source.support)
            mean = self._over_x(source, reached)
            total += self._over_draws(source, reached, formula, signs) if mean is None else mean
        return total

    def _is_odd(self, formula: sp.Expr) -> bool:
        """Whether it is an odd formula in the prox alone, of an even function."""
        shapes = {(arc.formula, arc.start.at, arc.end.at) for arc in self.graph.arcs}
        even = shapes == {(f.xreplace({V: -V}), -hi, -lo) for f, lo, hi in shapes}
        odd = formula.xreplace({V: -V}) == -formula
        return even and odd and not formula.has(DRAW, X, CURVATURE)

    def _parts(self, formula: sp.Expr, signs: Signs) -> list[Part]:
        splitter, parts = WatchfulSplitter(signs, (DRAW, *signs.witness)), []
        pieces, arcs = splitter.split(formula), iter(self.graph.arcs)
        for segment in segments(self.graph, self.tau):
            curvature = {CURVATURE: segment.curvature}
            if not segment.prox.has(X, V):
                flat = resolved(formula.subs(V, segment.prox), signs)
                parts.append((segment, require_real(flat).xreplace(curvature)))
                continue
            arc = next(arcs)
            ends = (-sp.oo, arc.start.at, arc.end.at, sp.oo)
            frame = [Piece(ends[k], ends[k + 1], sp.S(k == 1)) for k in range(3)]
            frame = [piece for piece in frame if piece.lo != piece.hi]
            for lo, hi, (h, inside) in splitter.common([pieces, frame]):
                for piece in self._smooth(Piece(lo, hi, h), splitter) if inside else ():
                    piece = piece._replace(formula=piece.formula.xreplace(curvature))
                    parts.append(self._cut(segment, arc, piece))
        return parts

    def _smooth(self, piece: Piece, splitter: WatchfulSplitter) -> list[Piece]:
        """The piece, cut where a root or a logarithm in it is singular."""
        require_real(piece.formula)
        splitter.watch_domain(piece.formula)
        if piece.formula.is_polynomial(V):
            return [piece]
        found = list(splitter.defined(piece))
        for part in found:
            require_real(part.formula)
            if not part.formula.has(X, CURVATURE):
                require_no_pole(Piece(*map(splitter.signs.at_witness, part)))
        return found

    def _cut(self, segment: Segment, arc: Arc, piece: Piece) -> Part:
        """The part of a segment on which the prox runs over the piece."""
        lo, hi, formula = piece
        position = V + self.tau * arc.slope
        cut = segment._replace(
            lo=segment.lo if lo == arc.start.at else position.xreplace({V: lo}),
            hi=segment.hi if hi == arc.end.at else position.xreplace({V: hi}),
        )
        if not formula.has(V) or (arc.coefficients and formula.is_polynomial(V, X)):
            return cut._replace(arc=None), formula.xreplace({V: segment.prox})
        curved = replace(arc, start=arc.start._replace(at=lo), end=arc.end._replace(at=hi))
        return cut._replace(arc=curved), formula.xreplace({X: position})

    def _over_x(self, source: Source, cases: list[Case[list[Part]]]) -> sp.Expr | None:
        """One source's share, if the pieces stay put as the draw varies and x alone will do."""
        parts = cases[0].result
        fixed = len(cases) == 1 and not any(sp.Tuple(s.lo, s.hi).has(DRAW) for s, _ in parts)
        if fixed and not any(h.has(DRAW) for _, h in parts):
            return self._smoothed(source, parts, {})
        if fixed and isinstance(source, Normals) and all(h.is_polynomial(DRAW) for _, h in parts):
            one = replace(source, weight=ONE, table=None)
            if source.table is None or not any(segment.arc for segment, _ in parts):
                given = [
                    (segment, Posterior(source, self.c).of_polynomial(h)) for segment, h in parts
                ]
                return source.mix(self._smoothed(one, given, {}))
        return None

    def _over_draws(
        self, source: Source, cases: list[Case[list[Part]]], formula: sp.Expr, signs: Signs
    ) -> sp.Expr:
        """One source's share as a mean over its draws. A normal one needs no double integral."""
        curved = any(segment.arc for case in cases for segment, _ in case.result)
        arcs = None
        if curved and isinstance(source, Normals) and source.variance != 0:
            arcs = Posterior(source, self.c).along_arcs(formula, self.graph, self.tau, signs)
        if arcs is not None:
            cases = [Case(lo, hi, _at_kinks(parts)) for lo, hi, parts in cases]
            if all(h == 0 for case in cases for _, h in case.result):
                return arcs

        def given_draw(draw: sp.Expr) -> sp.Expr:
            return by_cases([Case(lo, hi, self._given(p, draw)) for lo, hi, p in cases], draw)

        return source.average(given_draw, DRAW, self._features(cases)) + (arcs or ZERO)

    def _features(self, cases: list[Case[list[Part]]]) -> list[Feature]:
        """The draws at which the cases change, and those that lie within c of a knot in x."""
        marks: list[Feature] = [(case.hi, ZERO) for case in cases[:-1]]
        knots = {end for case in cases for s, _ in case.result for end in (s.lo, s.hi)}
        for knot in sorted((k for k in knots if not k.is_infinite), key=sp.default_sort_key):
            rate = knot.diff(DRAW)
            if rate.is_number and rate != 1:
                marks.append((knot.xreplace({DRAW: ZERO}) / (1 - rate), self.c / abs(1 - rate)))
        return marks

    def _given(self, parts: list[Part], draw: sp.Expr) -> sp.Expr:
        """The expectation over G, at one value of the draw."""
        atom = Normals(ONE, Letters(self.role.spread, self.role.knot), draw, ZERO)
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
            if (arc := segment.arc) and h != 0:
                position = V + self.tau * arc.slope
                h = h.xreplace({X: position}).xreplace(values)
                body = h * (1 + self.tau * arc.curvature) * source.density(position, self.c)
                lo, hi = (end.at.xreplace(values) for end in (arc.start, arc.end))
                total += Quadrature(body, V, lo, hi, position, source.features(self.c))
        return total

    def _check_tail(self, formula: sp.Expr, direction: int, signs: Signs) -> None:
        """Far out, the draw is within a bounded distance of x, on either side of it."""
        segment = segments(self.graph, STEP)[0 if direction < 0 else -1]
        x = V + STEP * segment.slope if segment.arc else V
        far = {V: segment.prox.xreplace({X: V}), X: x, CURVATURE: segment.curvature}
        for offset in OFFSETS if formula.has(DRAW) else OFFSETS[:1]:
            there = signs.at_witness(formula.xreplace({**far, DRAW: x + offset}))
            require_light_tail(there, direction, self.law, self.role)


def _at_kinks(parts: list[Part]) -> list[Part]:
    return [(segment, ZERO if segment.prox.has(X, V) else h) for segment, h in parts]
