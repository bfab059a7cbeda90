"""Whether a smooth formula is nonnegative on an interval: a proof, a counterexample, or neither."""

from itertools import pairwise

import sympy as sp
from flint import arb

from derive.model import limits
from derive.model.symbols import V
from derive.sides.pieces import inner_point
from derive.sides.smooth import landmarks
from numeric.precision import working
from numeric.program import Inputs, Program

BITS = 192
MAX_BALLS = 2000


def negative_point(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """A point where the formula is certainly negative, if a search finds one."""
    scales = [
        sp.Rational(m * 10**k, 10**6) for k in (6, 5, 7, 4, 8, 2, 10, 0, 12) for m in (1, 2, 3, 5)
    ]
    anchors = [(end, 1) for end in (sp.S.Zero, lo, hi) if end.is_finite] + list(landmarks(expr))
    points = [c + sign * w * s for s in [0, *scales] for c, w in anchors for sign in (1, -1)]
    above = expr.as_numer_denom()[0].as_poly(V)
    if above and above.domain.is_Numerical and above.degree() > 0:
        roots = sorted(sp.Rational(root.evalf(50)) for root in above.real_roots())
        points += [(a + b) / 2 for a, b in pairwise(roots)] + [2 * r for r in roots]
    program = Program.of([expr], [V])
    inside = (point for point in [*points, inner_point(lo, hi)] if lo < point < hi)
    return next((p for p in inside if program.in_balls((), Inputs([p]), BITS, BITS)[0] < 0), None)


def is_nonnegative(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """True only with a proof."""
    if _by_assumptions(expr, lo, hi) or _by_counting_roots(expr, lo, hi):
        return True
    if (expr.is_Add or expr.is_Mul) and all(is_nonnegative(part, lo, hi) for part in expr.args):
        return True
    if expr.is_Pow and is_nonnegative(expr.base, lo, hi):
        return True
    return _by_enclosure(expr, lo, hi) or _by_assumptions(sp.simplify(expr), lo, hi)


def _by_assumptions(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    y = sp.Dummy(positive=True)
    if lo.is_infinite:
        inside = V if hi.is_infinite else hi - y
    else:
        inside = lo + y if hi.is_infinite else (lo + hi * y) / (1 + y)
    moved = expr.xreplace({V: inside})
    return bool(moved.is_nonnegative or sp.factor(moved, deep=True).is_nonnegative)


def _by_counting_roots(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """For a rational function of V, or of exponentials of V: no zero or pole changes its sign."""
    ratio, ends = expr, [lo, hi]
    if not expr.is_rational_function(V):
        ratio = sp.expand_power_exp(expr.rewrite(sp.exp))
        rates = [call.args[0] / V for call in ratio.atoms(sp.exp) if call.has(V)]
        if not rates or not all(rate.is_Rational for rate in rates):
            return False
        unit, y = sp.gcd_list([abs(rate) for rate in rates]), sp.Dummy(positive=True)
        if max(map(abs, rates)) > limits.DEGREE * unit:
            return False
        ratio = ratio.xreplace({sp.exp(rate * V): y ** (rate / unit) for rate in rates})
        if ratio.has(V):
            return False
        ratio, ends = ratio.xreplace({y: V}), [sp.exp(unit * end) for end in ends]
    product = sp.Mul(*sp.together(ratio).as_numer_denom()).as_poly(V)
    if not product or not product.domain.is_Numerical:
        return False
    odd = [factor for factor, power in product.sqf_list()[1] if power % 2]
    if any(ends[0] < root < ends[1] for factor in odd for root in factor.real_roots()):
        return False
    return bool(product.as_expr().xreplace({V: inner_point(*ends)}) > 0)


def _by_enclosure(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """Ball arithmetic, bisecting a bounded interval. An unbounded one is taken whole."""
    program, none = Program.of([expr], [V]), Inputs([])
    with working(BITS):
        if lo.is_infinite or hi.is_infinite:
            return bool(program.in_balls([arb(0, "inf")], none, BITS, BITS)[0] >= 0)
        a, b = Program.of([lo, hi], []).in_balls((), none, BITS, BITS)
        pending = [(a, b)]
        for _ in range(MAX_BALLS):
            a, b = pending.pop()
            if not program.in_balls([a.union(b)], none, BITS, BITS)[0] >= 0:
                pending += [(a, (a + b) / 2), ((a + b) / 2, b)]
            if not pending:
                return True
    return False
