"""A series as a SymPy expression."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

import sympy as sp

from derive.model.parametric import Values
from derive.system.series.values import Imprecise, Value
from numeric.errors import Unconverged
from numeric.precision import MP, bits_for
from numeric.program import Constant
from numeric.terms import Quadrature


class Integral(sp.Integral):
    """SymPy evaluates integrals to order the terms it prints, which takes its own rule minutes."""

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        return None if self.free_symbols else _evaluated(self, prec)


@lru_cache(maxsize=256)
def _evaluated(integral: Integral, prec: int) -> sp.Expr:
    def quadrature(body: sp.Expr, *limits: sp.Tuple) -> sp.Expr:
        for variable, lo, hi in limits:
            body = Quadrature(body, variable, lo, hi, variable, ())
        return body

    exact = integral.xreplace({x: sp.Rational(x) for x in integral.atoms(sp.Float)})
    try:
        return sp.Float(Constant(exact.replace(Integral, quadrature)).value(prec), precision=prec)
    except (Unconverged, NotImplementedError):
        return sp.Integral(*integral.args)._evalf(prec)


def with_integrals(formula: sp.Expr) -> sp.Expr:
    return formula.replace(Quadrature, lambda body, *rest: Integral(body, rest[:3]))


def evaluates_to(formula: sp.Expr, sample: Values, value: Value) -> bool:
    """Whether a user gets this value from the formula. An Integral has no marks at narrow peaks."""
    if not formula.has(Quadrature):
        return True
    if any(outer.body.has(Quadrature) for outer in formula.atoms(Quadrature)):
        return False  # without its marks, a double integral takes minutes
    number = with_integrals(formula).xreplace(sample).evalf(15)
    return bool(number.is_Float and abs(number / float(value.ball) - 1) < 1e-10)


def as_float(value: Value, digits: int) -> sp.Float:
    if value.ball.rel_accuracy_bits() < bits_for(digits + 4):
        raise Imprecise
    return sp.Float(MP.mpf(value.ball.mid()), digits + 1)


def written(
    symbol: sp.Symbol, at: sp.Expr, formulas: Mapping[Fraction, sp.Expr], order: Fraction | None
) -> sp.Expr:
    def power(exponent: Fraction) -> sp.Expr:
        return symbol ** -sp.S(exponent) if at == sp.oo else (symbol - at) ** sp.S(exponent)

    terms = [with_integrals(formula) * power(p) for p, formula in formulas.items()]
    return sp.Add(*terms, *([] if order is None else [sp.Order(power(order), (symbol, at))]))
