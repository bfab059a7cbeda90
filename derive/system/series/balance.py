"""The leading order: the exponents of mse and kappa, and their constants where a formula exists."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import permutations

import sympy as sp
from flint import arb

from derive.system.series.values import NoSeries

SPAN = 3
MAX_DENOMINATOR = 12
STEEPEST = 50  # no power law here is steeper, so such a slope is an exponential's
TOLERANCE = 1e-3
MAX_OPERATIONS = 400


def exponent(far: arb, near: arb, depth: int) -> Fraction | None:
    """The power of eps through two values, or None if they vanish faster than any power.

    The far one is at eps = 10^-depth, and the near one is SPAN decades nearer.
    """
    if near < arb(10) ** (-STEEPEST * depth):
        return None
    slope = float((far / near).log() / arb(10).log()) / SPAN
    if not abs(slope) < STEEPEST:
        raise NoSeries("the solution does not scale like a power")
    power = Fraction(slope).limit_denominator(MAX_DENOMINATOR)
    if abs(slope - power) > TOLERANCE:
        raise NoSeries(
            f"the solution scales with a power near {slope:.3f}, which is no simple fraction, "
            "so logarithms or irrational powers appear, or else a power law sets in very late"
        )
    return power


def solved(
    equations: list[sp.Expr], estimates: dict[sp.Symbol, arb], ball: Callable[[sp.Expr], arb]
) -> dict[sp.Symbol, sp.Expr] | None:
    """Two equations solved in radicals by elimination. The estimates choose the branches."""

    def roots(equation: sp.Expr, unknown: sp.Symbol) -> Iterator[sp.Expr]:
        for root in _roots(equation, unknown):
            try:
                if abs(ball(root) / estimates[unknown] - 1) < TOLERANCE:
                    yield root
            except NoSeries:  # it is not real
                continue

    orders = [(e, u) for e in permutations(equations) for u in permutations(estimates)]
    # An equation in one unknown goes first, since it leaves the simplest radicals.
    for (first, second), (x, y) in sorted(orders, key=lambda o: o[0][0].has(o[1][1])):
        for root in roots(first, x):
            for other in roots(second.xreplace({x: root}), y):
                return {x: root.xreplace({y: other}), y: other}
    return None


def _roots(equation: sp.Expr, unknown: sp.Symbol) -> Iterator[sp.Expr]:
    """Those of the factors that are linear or quadratic in a power of the unknown."""
    if sp.count_ops(equation) > MAX_OPERATIONS:
        return
    root = sp.Dummy(positive=True)
    lift = sp.ilcm(1, 1, *(p.exp.q for p in _powers(equation, unknown)))
    lifted = equation.xreplace({unknown: root**lift})
    # Factoring is much faster with functions and radicals out of sight, and leaves them whole.
    hidden = {term: sp.Dummy() for term in _opaque(lifted)}
    shown = {dummy: term for term, dummy in hidden.items()}
    for factor in sp.Mul.make_args(sp.factor(sp.numer(sp.together(lifted.xreplace(hidden))))):
        (step,), polynomial = sp.Poly(factor.as_base_exp()[0], root).deflate()
        coefficients = [k.xreplace(shown) for k in polynomial.all_coeffs()]
        match None if any(k.has(root) for k in coefficients) else coefficients:
            case [a, b]:
                yield (-b / a) ** sp.Rational(lift, step)
            case [a, b, c]:
                for sign in (1, -1):
                    value = (sign * sp.sqrt(b**2 - 4 * a * c) - b) / (2 * a)
                    yield value ** sp.Rational(lift, step)


def _powers(expr: sp.Expr, base: sp.Symbol) -> list[sp.Pow]:
    return [p for p in expr.atoms(sp.Pow) if p.base == base and p.exp.is_Rational]


def _opaque(expr: sp.Expr) -> Iterator[sp.Expr]:
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        for arg in expr.args:
            yield from _opaque(arg)
    elif not (expr.is_Rational or expr.is_Symbol):
        yield expr
