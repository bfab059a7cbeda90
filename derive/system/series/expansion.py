"""The series of an expression, from the series of its symbols."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import cache, reduce
from math import factorial, prod
from operator import add, mul

import sympy as sp
from flint import arb

from derive.system.series.integrals import evaluated, integrated
from derive.system.series.puiseux import ZERO, Series, Terms
from derive.system.series.values import Field, Imprecise, NoSeries, Value
from numeric.special import LowerGamma, Mass, Phi, ScaledBesselI, UpperGamma, phi
from numeric.terms import Binder, Named, Own, Quadrature, replace, unfold

X = Own("argument", real=True)


class Expansion:
    """`moving` symbols are series in eps. `fixed` ones are constants: the parameters."""

    def __init__(
        self,
        field: Field,
        fixed: Mapping[sp.Symbol, Value],
        moving: Mapping[sp.Symbol, Terms] | None = None,
        reach: Fraction = Fraction(1),
    ) -> None:
        self.field, self.fixed, self.moving, self.reach = field, fixed, moving or {}, reach
        self.zero = Series(field, reach, {})
        self._known = {symbol: self.zero.constant(value) for symbol, value in fixed.items()}
        self._known |= {symbol: self.zero.like(terms) for symbol, terms in self.moving.items()}

    def given(self, series: Mapping[sp.Symbol, Series], fixed: Mapping | None = None) -> Expansion:
        """A fresh expansion in which these symbols have these series and constants."""
        inner = Expansion(self.field, {**self.fixed, **(fixed or {})}, self.moving, self.reach)
        inner._known |= series
        return inner

    def value(self, expr: sp.Expr, fixed: Mapping[sp.Symbol, Value] | None = None) -> Value:
        """An expression that is free of eps."""
        return Expansion(self.field, {**self.fixed, **(fixed or {})})(expr)[ZERO]

    def __call__(self, expr: sp.Basic) -> Series:
        if expr not in self._known:
            self._known[expr] = self._expanded(expr)
        return self._known[expr]

    def _expanded(self, expr: sp.Basic) -> Series:
        match expr:
            case sp.Rational():
                return self.zero.constant(fraction(expr))
            case Named():
                return self(expr.definition)
            case sp.Add():
                return reduce(add, map(self, expr.args))
            case sp.Mul():
                return self._product(expr)
            case sp.Pow() if expr.exp.is_Rational:
                return self(expr.base) ** fraction(expr.exp)
            case sp.Pow():
                return self(sp.exp(expr.exp * sp.log(expr.base, evaluate=False), evaluate=False))
            case sp.Piecewise():
                return self(next(branch for branch, test in expr.args if self._holds(test)))
            case sp.Abs():
                return self(expr.args[0] * self._sign(self(expr.args[0])))
            case sp.Max() | sp.Min():
                side = 1 if isinstance(expr, sp.Max) else -1
                return reduce(
                    lambda a, b: a if self._sign(a - b) == side else b, map(self, expr.args)
                )
            case Mass():
                return self(Phi(expr.args[1])) - self(Phi(expr.args[0]))
            case sp.Function():
                return self._call(expr)
            case Binder() | sp.NumberSymbol() if not unfold(expr).has(*self.moving):
                return self.zero.constant(self.opaque(unfold(expr), {}))
            case Quadrature():
                return integrated(self, expr)
        raise NoSeries(f"the equations hold a {type(expr).__name__}, which cannot be expanded")

    def opaque(self, expr: sp.Expr, fixed: Mapping[sp.Symbol, Value]) -> Value:
        """A constant with no simpler form, as a generator."""
        values = {s: v for s, v in {**self.fixed, **fixed}.items() if s in expr.free_symbols}
        ball = evaluated(self.field, expr, {s: v.ball for s, v in values.items()})
        if not all(value.exact for value in values.values()):
            return Value(self.field, ball)
        formulas = {symbol: value.formula() for symbol, value in values.items()}
        return self.field.generator(replace(expr, formulas), ball)

    def _sign(self, series: Series) -> int:
        """A sign that chooses a branch."""
        if series.sign:
            self.field.decisions.append(series[series.start])
        return series.sign

    def _holds(self, test: sp.Basic) -> bool:
        if isinstance(test, sp.And | sp.Or):
            return (all if isinstance(test, sp.And) else any)(map(self._holds, test.args))
        if isinstance(test, sp.Rel):
            return bool(test.func(self._sign(self(test.lhs - test.rhs)), 0))
        return bool(test)

    def _product(self, expr: sp.Mul) -> Series:
        """exp(a) Phi(x) may be of moderate size though neither factor is: Mills' ratio gives it."""
        growing = [f for f in expr.args if isinstance(f, sp.exp) and self(f.exp).diverges]
        for tail in (f for f in expr.args if growing and isinstance(f, Phi)):
            [x] = tail.args
            if self(x).diverges and self(x).sign < 0:
                size = self(sp.exp(sum(f.exp for f in growing) - x**2 / 2, evaluate=False))
                mills = self(x**-2).into(lambda n: Fraction(prod(range(-1, -2 * n, -2))))
                rest = sp.Mul(*(f for f in expr.args if f != tail and f not in growing))
                return size * mills * self(-rest * phi(0) / x)
        return reduce(mul, map(self, expr.args))

    def _call(self, call: sp.Function) -> Series:
        *orders, argument = call.args
        x, function = self(argument), call.func(*orders, X)
        if any(unfold(order).has(*self.moving) for order in orders):
            raise NoSeries(f"the order of {call.func} varies, which this method cannot expand")
        if x.diverges:
            return self._far(call, x)
        centre = x[ZERO]
        if centre.is_zero and orders:
            return self._near_zero(call, x)
        small = x.like({p: value for p, value in x.terms.items() if p}, x.order)
        at_centre = Expansion(self.field, {**self.fixed, X: centre})
        at_centre._known[function] = at_centre.zero.constant(self._at(function, centre))
        return small.into(lambda n: at_centre(_taylor(function, n))[ZERO])

    def _at(self, function: sp.Function, x: Value) -> Value:
        if x.is_zero:
            known = function.xreplace({X: sp.S.Zero})
            if known.has(sp.zoo, sp.oo, -sp.oo):
                raise NoSeries("logarithms appear")
            return self.opaque(known, {}) if known.func == function.func else self.value(known)
        if function.func == Phi and x.sign > 0:  # the smaller tail keeps its digits
            return self.field.number(1) - self._at(function, -x)
        value = self.opaque(function, {X: -x if function.func == phi and x.sign < 0 else x})
        if abs(value.ball) < arb(2) ** (-self.field.goal // 2):
            raise Imprecise  # next to terms of ordinary size, it would pass for zero
        return value

    def _far(self, call: sp.Function, x: Series) -> Series:
        """A function of a series that diverges. Tails that vanish to all orders are dropped."""
        rising = self._sign(x) > 0
        limits = {Phi: int(rising), phi: 0, LowerGamma: 1, UpperGamma: 0, sp.sech: 0}
        limits |= {sp.tanh: x.sign, sp.erf: x.sign, sp.erfc: 1 - x.sign}
        limits |= {} if rising else {sp.exp: 0}
        if call.func not in (*limits, ScaledBesselI):
            raise NoSeries(f"{call.func} grows or settles in a way that is not a power series")
        self.field.dropped_a_tail = True
        if call.func in limits:
            return x.constant(limits[call.func])
        order, argument = call.args

        def hankel(n: int) -> Value:
            return self.value(
                sp.Mul(*(((2 * k + 1) ** 2 - 4 * order**2) / (8 * k + 8) for k in range(n)))
            )

        return (x**-1).into(hankel) * self(phi(0) / sp.sqrt(argument))

    def _near_zero(self, call: sp.Function, x: Series) -> Series:
        """The functions of an order, which start with a power that need not be whole."""
        a, argument = call.args
        if call.func == UpperGamma:
            return self(1 - LowerGamma(a, argument))
        if call.func == LowerGamma:
            rest = x.into(lambda n: self.value((-1) ** n / (factorial(n) * (a + n) * sp.gamma(a))))
            return self(argument**a) * rest
        rest = (x * x).into(lambda n: self.value(1 / (4**n * factorial(n) * sp.gamma(a + n + 1))))
        return self((argument / 2) ** a * sp.exp(-argument)) * rest


@cache
def _taylor(function: sp.Expr, n: int) -> sp.Expr:
    return sp.expand_mul(_taylor(function, n - 1).diff(X) / n) if n else function


def fraction(number: sp.Rational) -> Fraction:
    return Fraction(int(number.p), int(number.q))
