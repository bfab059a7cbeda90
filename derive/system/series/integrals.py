"""The series of an integral, term by term. The check against the solver tells if that is valid."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Any

import sympy as sp
from flint import arb

from derive.system.series.puiseux import ZERO, Series
from derive.system.series.values import POLYNOMIALS, Field, NoSeries, Value, monomials
from numeric.errors import BREAKDOWNS
from numeric.program import Inputs, Program
from numeric.special import phi
from numeric.terms import Binder, Named, Own, Quadrature, quantities

if TYPE_CHECKING:
    from derive.system.series.expansion import Expansion

INSIDE = sp.Rational(617, 1009)  # where in its range an integrand is sampled, to test for zero


class Argument(Named):
    """An argument of an envelope. Under an integral, its coefficients are opaque."""

    __slots__ = ()


def integrated(outer: Expansion, integral: Quadrature) -> Series:
    body, variable, lo, hi, position, features = integral.args[:6]
    if any(end.has(*outer.moving) for end in (lo, hi)):
        raise NoSeries("the limits of an integral vary, which this method cannot expand")
    field, stand_ins, series = outer.field, {}, {}
    for argument in (q for q in quantities([body]) if isinstance(q, Argument)):
        known, terms = outer(argument), {}
        for k, (power, value) in enumerate(known.terms.items()):
            symbol = Own(f"{argument.name}_{k}", real=True)
            stand_ins[symbol], terms[power] = value, field.generator(symbol, value.ball)
        series[argument] = known.like(terms, known.order)
    point = field.generator(variable, outer.value(_inside(lo, hi)).ball)
    fixed = {s: field.generator(s, value.ball) for s, value in stand_ins.items()}
    inner = outer.given(series, {**fixed, variable: point})
    if zoom := _zoom(inner, integral) if inner(body).start == inf else ZERO:
        scaled = outer.zero.like({zoom: point})
        inner = outer.given({**series, variable: scaled}, {**fixed, variable: point})
        inner.moving = {**inner.moving, variable: scaled.terms}
    place = inner(position)
    marks = [[inner(x) for x in mark] for mark in features]
    hints = [
        [_written(x[place.start]) for x in mark]
        for mark in marks
        if min(x.start for x in mark) >= place.start
    ]
    shape = variable, lo, hi, _written(place[place.start]), hints
    integrand, terms = inner(body), {}
    for power, value in integrand.terms.items():
        total = field.number(0)
        for front, rest in _separated(value, variable, stand_ins):
            closed = _gaussian_moments(rest, variable, lo, hi)
            total += outer.value(front, stand_ins) * (
                outer.opaque(Quadrature(rest, *shape), stand_ins)
                if closed is None
                else outer.value(closed, stand_ins)
            )
        terms[power + zoom] = total
    return outer.zero.like(terms, integrand.order + zoom)


def _inside(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    if hi == sp.oo:
        return INSIDE if lo == -sp.oo else lo + INSIDE
    return hi - INSIDE if lo == -sp.oo else lo + INSIDE * (hi - lo)


def _zoom(inner: Expansion, integral: Quadrature) -> Fraction:
    """The power of eps at which the variable lives, if the law's mass gathers at zero."""
    _, _, lo, hi, position, features = integral.args[:6]
    if not features or not all(end == 0 or end.is_infinite for end in (lo, hi)):
        return ZERO
    centre, width = map(inner, features[0])
    return max(ZERO, width.start - inner(position).start) if centre.start >= width.start else ZERO


def _written(value: Value) -> sp.Expr:
    if not value.exact:
        raise NoSeries("an integrand grows too long; ask for fewer terms")
    return value.formula()


def _separated(
    value: Value, variable: sp.Symbol, stand_ins: Mapping[sp.Symbol, Value]
) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Pairs (constant, integrand), one for each monomial in the stand-ins.

    Those are independent, so each integral converges if their sum does, and later orders meet the
    same integrals again.
    """
    if not value.exact:
        _written(value)
    field, terms = value.field, monomials(value.above)
    below = field.factors(value.below, -1)
    used = {field.exprs[slot] for powers, _ in terms for slot in powers}
    tied = sp.Tuple(*(e for e in (*used, *below) if e.has(variable))).free_symbols
    parts: dict[sp.Expr, Any] = defaultdict(lambda: POLYNOMIALS.constant(0))
    for powers, number in terms:
        front, rest = sp.S.One, POLYNOMIALS.constant(number)
        for slot, k in powers.items():
            if field.exprs[slot] in stand_ins.keys() - tied:
                front *= field.exprs[slot] ** k
            else:
                rest *= POLYNOMIALS.gen(slot) ** k
        parts[front] += rest
    for front, part in parts.items():
        factors = field.factors(part) + below
        constant = sp.Mul(front, *(f for f in factors if not f.has(variable)))
        yield constant, sp.Mul(*(f for f in factors if f.has(variable)))


def _gaussian_moments(body: sp.Expr, v: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """The integral of a polynomial times a centred Gaussian over a half line or the line."""
    bells = [f for f in sp.Mul.make_args(body) if isinstance(f, phi | sp.exp)]
    if len(bells) != 1 or hi != sp.oo or lo not in (0, -sp.oo):
        return None
    [bell], [x] = bells, bells[0].args
    height, rate = (phi(0), x**2 / v**2 / 2) if isinstance(bell, phi) else (1, -x / v**2)
    polynomial = (body / bell).as_poly(v)
    if polynomial is None or rate.has(v):
        return None
    orders = [(sp.Rational(n + 1, 2), k) for (n,), k in polynomial.terms() if lo == 0 or n % 2 == 0]
    return height * sp.Add(*(k * sp.gamma(s) / rate**s for s, k in orders)) / (2 if lo == 0 else 1)


@lru_cache(maxsize=1024)
def _program(expr: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Program:
    return Program.of([expr], list(symbols))


def evaluated(field: Field, expr: sp.Expr, balls: dict[sp.Symbol, arb]) -> arb:
    """The number that a function, an integral or a root stands for."""
    program, point = _program(expr, tuple(balls)), list(balls.values())
    if not expr.has(Binder):
        return program.in_balls(point, Inputs([]), field.bits, field.bits)[0]
    key, goal = (expr, *(ball.mid().man_exp() for ball in point)), field.goal
    if key not in field.integrals:
        try:
            [ball] = program.in_balls([x.mid() for x in point], Inputs([]), field.bits, goal)
        except BREAKDOWNS:
            ball = arb("nan")
        if not ball.is_finite():
            raise NoSeries("a coefficient's integral diverges, as heavy tails or a kink can cause")
        field.integrals[key] = ball
    # A rule needs exact inputs, so their error is added afterwards, with room for its growth.
    error = sum((x.rad() / abs(x.mid()) for x in point if x.mid() != 0), arb(2) ** -goal)
    return field.integrals[key] * arb(1, (256 * error).upper())
