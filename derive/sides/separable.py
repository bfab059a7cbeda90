"""The expected envelope of a scalar function under a law, by Lemma 4.3 and Stein's formula (16)."""

from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp

from derive.model.symbols import V
from derive.sides.gaussian import Span
from derive.sides.generic import E, draw
from derive.sides.graph import Arc, End, Graph, joined
from derive.sides.mixture import second_moment
from derive.sides.prox import Segment, X, segments
from derive.sides.side import BY_C, BY_TAU, VALUE, Envelope, Role
from derive.sides.signs import Signs
from derive.sides.smooth import landmarks
from derive.sides.sources import Source
from derive.sides.store import Store
from derive.sides.tidy import factored
from numeric.terms import Named, Own, Quadrature

ENVELOPE, SLOPE, CURVATURE = (Own(name, real=True) for name in ("e", "e1", "e2"))


def as_integrand(form: sp.Expr, c: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A form as a factor times one expectation, of a polynomial in the envelope's derivatives."""
    whole = sp.factor_terms(
        form.xreplace({VALUE: ENVELOPE, BY_C: c * CURVATURE, BY_TAU: -(SLOPE**2) / 2})
    )
    return whole.as_independent(ENVELOPE, SLOPE, CURVATURE, as_Add=False)


def _on(segment: Segment, integrand: sp.Expr) -> sp.Expr:
    parts = {ENVELOPE: segment.envelope, SLOPE: segment.slope, CURVATURE: segment.curvature}
    return integrand.xreplace(parts)


def function_spans(graph: Graph, formulas: list[sp.Expr]) -> list[Span]:
    """One formula in V for each arc, as spans over the whole line: 0 outside the domain."""
    spans = [
        Span(arc.start.at, arc.end.at, formula.xreplace({V: X}))
        for arc, formula in zip(graph.arcs, formulas, strict=True)
    ]
    if all(formula == 0 for formula in formulas):
        return [Span(-sp.oo, sp.oo, sp.S.Zero)]
    outside = [Span(-sp.oo, spans[0].lo, sp.S.Zero)], [Span(spans[-1].hi, sp.oo, sp.S.Zero)]
    return [s for s in outside[0] + spans + outside[1] if s.lo != s.hi]


def stored(graph: Graph, store: Store) -> Graph:
    """A piecewise quadratic graph, with its knots and coefficients as the store keeps them."""
    if not graph.is_piecewise_quadratic:
        return graph

    def keep(value: sp.Expr, kind: int) -> sp.Expr:
        # A curvature of 1, or a slope of 1 in a function with no scale, belongs to the shape.
        if abs(value) == 1 and (kind == 0 or (kind == 1 and scale_free)):
            return value
        return store.coefficient(value, Signs(graph.witness).peek(value), (graph, kind))

    scale_free = all(arc.end.at in (0, sp.oo) for arc in graph.arcs)
    arcs = []
    for arc in graph.arcs:
        assert arc.coefficients
        a, b, d = (keep(k, n) for n, k in enumerate(arc.coefficients))
        formula = a * V**2 / 2 + b * V + d
        ends = [
            End(at, formula.xreplace({V: at}), a * at + b) if not at.is_infinite else end
            for end in (arc.start, arc.end)
            for at in [keep(end.at, 1)]
        ]
        arcs.append(Arc(formula, *ends))
    return Graph(joined(arcs, [a.end.slope == b.start.slope for a, b in pairwise(graph.arcs)]))


@dataclass(frozen=True)
class Quadratic(Envelope):
    """One quadratic arc: only the law's first two moments matter, and the law may be generic."""

    graph: Graph
    role: Role
    sources: tuple[Source, ...] | None

    def _expect(self, h: sp.Expr, c: sp.Expr) -> sp.Expr:
        level, slope, bend = (factored(h.diff(X, k).xreplace({X: sp.S.Zero})) for k in range(3))
        total = level + bend / 2 * (c**2 + (second_moment(self.sources, self.role) if bend else 0))
        if slope and self.sources is None:
            return total + slope * E(draw(self.role))
        return total + slope * sum(part.moment(1) for part in (self.sources or ()) if slope)

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        front, integrand = as_integrand(form, c)
        [segment], [arc] = segments(self.graph, tau), self.graph.arcs
        smoothed = self._expect(_on(segment, integrand), c)
        if integrand.has(ENVELOPE):
            return front * (smoothed - self._expect(arc.formula.xreplace({V: X}), sp.S.Zero))
        return front * factored(smoothed)


@dataclass(frozen=True)
class Piecewise(Envelope):
    """Polynomial segments are in closed form; a smooth arc is one integral over the prox."""

    graph: Graph
    role: Role
    sources: tuple[Source, ...]
    apart: tuple[Source, ...]  # the same law, with its atoms in sources of their own

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        front, integrand = as_integrand(form, c)
        parts, whole = segments(self.graph, tau), integrand.has(ENVELOPE)
        spans = [Span(s.lo, s.hi, sp.S.Zero if s.arc else _on(s, integrand)) for s in parts]
        closed = [arc.formula if arc.coefficients else sp.S.Zero for arc in self.graph.arcs]
        less = function_spans(self.graph, closed) if whole else None
        terms = [
            source.smoothed(spans, c, less if source.heavy else None) for source in self.sources
        ]
        terms += [n * self._along(arc, integrand, c, tau) for arc, n in self._smooth_arcs()]
        return front * (sp.Add(*terms) - (self._baseline() if whole else 0))

    def squared_error(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr | None:
        """With a positive integrand. Stein's form leaves it as what remains of terms like c^2."""
        if not all(segment.arc for segment in segments(self.graph, tau)):
            return None
        total = sp.S.Zero
        for arc, n in self._smooth_arcs():
            x = Named("y", V + tau * arc.slope)
            terms = [source.error_density(x, tau * arc.slope, c) for source in self.sources]
            if None in terms:
                return None
            total += n * self._integral(sp.Add(*terms) * (1 + tau * arc.curvature), arc, c, tau)
        return total

    def _baseline(self) -> sp.Expr:
        """E f(X), but for the heavy tails, which subtract theirs under the integral."""
        spans = function_spans(self.graph, [arc.formula for arc in self.graph.arcs])
        value = sp.Add(*(source.plain(spans) for source in self.apart if not source.heavy))
        return value if sp.count_ops(value) < 6 else Named(f"{self.role.function}bar", value)

    def _smooth_arcs(self) -> list[tuple[Arc, int]]:
        """The arcs with no closed-form prox. Under symmetry, the right half counts twice."""
        arcs = [arc for arc in self.graph.arcs if not arc.coefficients]
        shapes = {(arc.formula, arc.start.at, arc.end.at) for arc in arcs}
        even = shapes == {(f.xreplace({V: -V}), -hi, -lo) for f, lo, hi in shapes}
        if not (even and all(source.symmetric for source in self.sources)):
            return [(arc, 1) for arc in arcs]
        halves = [(arc, 2) for arc in arcs[(len(arcs) + 1) // 2 :]]
        if len(arcs) % 2:
            middle = arcs[len(arcs) // 2]
            halves.insert(0, (replace(middle, start=middle.start._replace(at=sp.S.Zero)), 2))
        return halves

    def _along(self, arc: Arc, integrand: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        """The expectation over one smooth arc. With the prox as the variable, no root is needed."""
        x = Named("y", V + tau * arc.slope)
        density = Named(f"q_{self.role.tag}", sp.Add(*(s.density(x, c) for s in self.sources)))
        # dx = (1 + tau f'') dv, and the envelope's curvature is f''/(1 + tau f'').
        level, varying = integrand.xreplace({CURVATURE: sp.S.Zero}).as_independent(
            ENVELOPE, SLOPE, as_Add=True
        )
        parts = {ENVELOPE: arc.formula + tau * arc.slope**2 / 2, SLOPE: arc.slope}
        body = density * (
            sp.factor_terms(level + (level * tau + integrand.diff(CURVATURE)) * arc.curvature)
            + varying.xreplace(parts) * (1 + tau * arc.curvature)
        )
        if integrand.has(ENVELOPE):
            body -= arc.formula * sum(s.density(V, sp.S.Zero) for s in self.sources if s.heavy)
        return self._integral(body, arc, c, tau)

    def _integral(self, body: sp.Expr, arc: Arc, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        position, lo, hi = V + tau * arc.slope, arc.start.at, arc.end.at
        marks = [mark for source in self.sources for mark in source.features(c)]
        marks += [
            (position.xreplace({V: at}), position.xreplace({V: near}) - position.xreplace({V: at}))
            for at, near in _inner_landmarks(arc)
        ]
        slopes = [abs(self.graph.far_slope(d)) for d in (-1, 1)]
        if bounded := [slope for slope in slopes if slope.is_finite]:
            # Past tau times that slope the prox follows its argument, so even a far tail counts.
            marks.append((sp.S.Zero, c + 2 * tau * max(bounded)))
        return Quadrature(body, V, lo, hi, position, marks)


def _inner_landmarks(arc: Arc) -> list[tuple[sp.Expr, sp.Expr]]:
    """Pairs of points that span the places in an arc where its formula changes quickly."""
    lo, hi = arc.start.at, arc.end.at
    if lo.free_symbols or hi.free_symbols:
        return []
    starts = [(at + width / 64 if at == lo else at, width) for at, width in landmarks(arc.formula)]
    return [(at, min(at + width, (at + hi) / 2)) for at, width in starts if lo < at < hi]
