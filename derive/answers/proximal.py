"""The prox and the Moreau envelope of a scalar function, as formulas and as numbers."""

from typing import Any

import sympy as sp

from derive.model.symbols import TAU, V
from derive.sides.graph import Arc, Graph
from derive.sides.prox import X, segments
from numeric.formula import Formula
from numeric.program import Inputs
from numeric.terms import Own, Root


def formulas(graph: Graph) -> tuple[sp.Expr, sp.Expr]:
    """The prox and the envelope at (X, TAU). On a smooth arc the prox is a root."""
    proxes, envelopes = [], []
    for segment in segments(graph, TAU):
        test = segment.hi >= X if segment.hi != sp.oo else True
        prox = _root(segment.arc) if segment.arc else segment.prox
        proxes.append((prox, test))
        envelopes.append((segment.envelope.xreplace({V: prox}), test))
    return sp.Piecewise(*proxes), sp.Piecewise(*envelopes)


def _root(arc: Arc) -> sp.Expr:
    """The v on an arc with v + tau f'(v) = x, as a distance from a point of the arc."""
    y, lo, hi = Own("y", positive=True), arc.start.at, arc.end.at
    miss = V + TAU * arc.slope - X

    def towards(path: sp.Expr, sign: int) -> sp.Expr:
        return path.xreplace({y: Root(sign * miss.xreplace({V: path}), y)})

    if not lo.is_infinite:
        return towards(lo + y if hi.is_infinite else (lo + hi * y) / (1 + y), 1)
    if not hi.is_infinite:
        return towards(hi - y, -1)
    return towards(y, 1) + towards(-y, -1)  # at most one of the two is not zero


def at_numbers(formula: sp.Expr, x: sp.Expr, tau: sp.Expr, bits: int) -> Any:
    """One of those formulas at exact numbers, as an mpmath number."""
    return Formula([formula.xreplace({X: x, TAU: tau})], []).precise(Inputs([]), bits)[0]
