"""The prox and the Moreau envelope of a graph.

x = v + tau f'(v) is increasing, so it is inverted arc by arc, and a kink becomes a flat segment.
"""

from typing import NamedTuple

import sympy as sp

from derive.model.symbols import V
from derive.sides.graph import Arc, End, Graph
from numeric.terms import Own

X = Own("x", real=True)  # the argument of the prox


class Segment(NamedTuple):
    """The prox, and the envelope with two derivatives, for x between lo and hi.

    They are formulas in X; or, where `arc` has no closed-form prox, formulas in V, the prox itself.
    """

    lo: sp.Expr
    hi: sp.Expr
    prox: sp.Expr
    envelope: sp.Expr
    slope: sp.Expr
    curvature: sp.Expr
    arc: Arc | None = None


def segments(graph: Graph, tau: sp.Expr) -> list[Segment]:
    if graph.domain[0] == graph.domain[1]:
        return [_flat(-sp.oo, sp.oo, graph.arcs[0].start, tau)]
    result, reached = [], -sp.oo
    for arc in graph.arcs:
        lo, hi = image(arc.start, tau), image(arc.end, tau)
        if lo != reached:
            result.append(_flat(reached, lo, arc.start, tau))
        result.append(
            _quadratic(lo, hi, arc, tau) if arc.coefficients else _smooth(lo, hi, arc, tau)
        )
        reached = hi
    return result if reached == sp.oo else [*result, _flat(reached, sp.oo, graph.arcs[-1].end, tau)]


def image(end: End, tau: sp.Expr) -> sp.Expr:
    return end.slope if end.slope.is_infinite else sp.factor_terms(end.at + tau * end.slope)


def _flat(lo: sp.Expr, hi: sp.Expr, kink: End, tau: sp.Expr) -> Segment:
    envelope = kink.value + (X - kink.at) ** 2 / (2 * tau)
    return Segment(lo, hi, kink.at, envelope, (X - kink.at) / tau, 1 / tau)


def _quadratic(lo: sp.Expr, hi: sp.Expr, arc: Arc, tau: sp.Expr) -> Segment:
    assert arc.coefficients
    a, b, d = arc.coefficients
    shrink = 1 / (1 + tau * a)
    envelope = (a * X**2 / 2 + b * X - tau * b**2 / 2) * shrink + d
    return Segment(lo, hi, (X - tau * b) * shrink, envelope, (a * X + b) * shrink, a * shrink)


def _smooth(lo: sp.Expr, hi: sp.Expr, arc: Arc, tau: sp.Expr) -> Segment:
    envelope = arc.formula + tau * arc.slope**2 / 2
    return Segment(lo, hi, V, envelope, arc.slope, arc.curvature / (1 + tau * arc.curvature), arc)
