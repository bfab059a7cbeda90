"""Whether a smooth formula is nonnegative on an interval: a proof, a counterexample, or neither."""

from itertools import pairwise
from math import prod

import sympy as sp
from flint import arb

from derive.model import limits
from derive.model.exact import degree, size, term_count, value_at
from derive.model.symbols import V
from derive.sides.signs import TAME_SIZE, Signs, is_tame
from derive.sides.smooth import FEW_TERMS, derivative, inner_point, landmarks, limit, real_roots
from numeric.precision import working
from numeric.program import Inputs, Program

BITS = 192
MAX_BALLS = 2000
MAX_CONJUGATES = 20
SLACK = sp.Rational(1, 10**40)  # far more than the error in a root or a rounded coefficient


def negative_point(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """A point where the formula is certainly negative, if a search finds one."""
    decades = (0, -1, 1, -2, 2, -4, 4, -6, 6)
    scales = [m * sp.S(10) ** k for k in decades for m in (1, 2, 3, 5)]
    anchors = [(end, 1) for end in (sp.S.Zero, lo, hi) if end.is_finite] + list(landmarks(expr))
    points = [c + sign * w * s for s in [0, *scales] for c, w in anchors for sign in (1, -1)]
    if same_sign := _same_sign(expr):
        roots = real_roots(same_sign)
        points += [(a + b) / 2 for a, b in pairwise(roots)] + [2 * r for r in roots]
    program = Program.of([expr], [V])
    inside = (point for point in [*points, inner_point(lo, hi)] if lo < point < hi)
    return next((p for p in inside if program.in_balls((), Inputs([p]), BITS, BITS)[0] < 0), None)


def _same_sign(expr: sp.Expr) -> sp.Poly | None:
    """A rational function's numerator times its denominator, unless that is too large."""
    long_sum = expr.is_Add and len(expr.args) > FEW_TERMS and size(expr) > TAME_SIZE
    if not expr.is_rational_function(V) or (long_sum and not expr.is_polynomial(V)):
        return None
    above, below = expr.as_numer_denom()
    if max(degree(above), degree(below)) > 2 * limits.DEGREE:
        return None
    return sp.poly(above, V) * sp.poly(below, V)


def is_nonnegative(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """True only with a proof."""
    if _by_assumptions(expr, lo, hi) or _by_counting_roots(expr, lo, hi):
        return True
    if (expr.is_Add or expr.is_Mul) and all(is_nonnegative(part, lo, hi) for part in expr.args):
        return True
    if expr.is_Pow and is_nonnegative(expr.base, lo, hi):
        return True
    if _by_rounding(expr, lo, hi) or _by_enclosure(expr, lo, hi):
        return True
    return is_tame(expr, TAME_SIZE // 4) and _by_assumptions(sp.simplify(expr), lo, hi)


def keeps_above_zero(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr, orders: int = 2) -> bool:
    """`is_nonnegative`, for a smooth formula that may vanish at an end: by its slope from there."""
    if _by_conjugates(expr, lo, hi) or is_nonnegative(expr, lo, hi):
        return True
    if not orders or size(expr) > TAME_SIZE:
        return False
    slope, peek = derivative(expr), Signs({}).peek
    left, right = (peek(limit(expr, *end)) >= 0 for end in ((lo, 1), (hi, -1)))
    return (
        (left and keeps_above_zero(slope, lo, hi, orders - 1))
        or (right and keeps_above_zero(-slope, lo, hi, orders - 1))
        or (left and right and is_nonnegative(-derivative(slope), lo, hi))
    )


def _by_assumptions(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    y = sp.Dummy(positive=True)
    if lo.is_infinite:
        inside = V if hi.is_infinite else hi - y
    else:
        inside = lo + y if hi.is_infinite else (lo + hi * y) / (1 + y)
    moved = expr.xreplace({V: inside})
    if moved.is_nonnegative:
        return True
    small = is_tame(moved, TAME_SIZE // 2) and term_count(moved) <= TAME_SIZE // 2
    return small and bool(sp.factor(moved, deep=True).is_nonnegative)


def _by_counting_roots(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """For a rational function of V, or of exponentials of V: no zero or pole changes its sign."""
    ratio, ends = expr, [lo, hi]
    if not expr.is_rational_function(V):
        if size(expr) > TAME_SIZE:
            return False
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
    product = _same_sign(ratio)
    if not (product and product.domain.is_Numerical):
        return False
    for factor in (factor for factor, power in product.sqf_list()[1] if power % 2):
        if any(_may_lie_between(root, factor, *ends) for root in real_roots(factor)):
            return False
    return bool(product.as_expr().xreplace({V: inner_point(*ends)}) > 0)


def _by_conjugates(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """For radicals of polynomials: it can vanish only where the product of its conjugates does."""
    radicals = [p for p in expr.atoms(sp.Pow) if p.has(V) and p.exp.is_Rational and p.exp.q > 1]
    if not radicals or prod(p.exp.q for p in radicals) > MAX_CONJUGATES:
        return False
    roots = {p: sp.Dummy() for p in radicals}
    product = sp.numer(sp.together(expr.xreplace({p: y**p.exp.p for p, y in roots.items()})))
    if not all(e.is_polynomial(V, *roots.values()) for e in (product, *(p.base for p in roots))):
        return False
    for p, y in roots.items():
        product = sp.resultant(product, y**p.exp.q - p.base, y)
    polynomial = sp.Poly(product, V)
    if polynomial.is_zero or not polynomial.domain.is_Numerical:
        return False
    inside = [root for root in real_roots(polynomial) if _may_lie_between(root, polynomial, lo, hi)]
    samples = (value_at(expr, {V: inner_point(a, b)}) for a, b in pairwise([lo, *inside, hi]))
    return all(Signs({}).peek(sample) > 0 for sample in samples)


def _may_lie_between(root: sp.Rational, polynomial: sp.Poly, lo: sp.Expr, hi: sp.Expr) -> bool:
    """For a root that may be rounded: one that is near an end must be that end exactly."""
    for end in (lo, hi):
        if end.is_finite and abs(root - end) <= SLACK * abs(root):
            return sp.expand(polynomial.as_expr().xreplace({V: end})) != 0
    return bool(lo < root < hi)


def _by_rounding(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """For a polynomial with irrational coefficients: rational ones lie below it, left and right."""
    if not expr.is_polynomial(V) or (polynomial := sp.poly(expr, V)).domain.is_Numerical:
        return False
    terms = [(k, sp.Rational(a.evalf(50))) for (k,), a in polynomial.terms()]
    halves = ((-1, lo, min(hi, sp.S.Zero)), (1, max(lo, sp.S.Zero), hi))
    return all(
        _by_counting_roots(sp.Add(*((a - s**k * abs(a) * SLACK) * V**k for k, a in terms)), *ends)
        for s, *ends in halves
        if ends[0] < ends[1]
    )


def _by_enclosure(expr: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> bool:
    """Ball arithmetic, bisecting a bounded interval. An unbounded one is taken whole."""
    program, none = Program.of([expr], [V]), Inputs([])
    with working(BITS):
        if lo.is_infinite or hi.is_infinite:
            return bool(program.in_balls([arb(0, "inf")], none, BITS, BITS)[0] >= 0)
        a, b = Program.of([lo, hi], []).in_balls((), none, BITS, BITS)
        pending = [(a, b)]
        for _ in range(MAX_BALLS * TAME_SIZE // max(TAME_SIZE, size(expr))):
            a, b = pending.pop()
            if not program.in_balls([a.union(b)], none, BITS, BITS)[0] >= 0:
                pending += [(a, (a + b) / 2), ((a + b) / 2, b)]
            if not pending:
                return True
    return False
