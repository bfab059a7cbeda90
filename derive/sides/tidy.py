"""Short forms of small rational expressions, with the signs that an author would choose."""

import sympy as sp

from derive.model.symbols import DELTA

TYPICAL = sp.Rational(2, 5)  # of a parameter, for choosing between 1 - r and r - 1


def factored(expr: sp.Expr) -> sp.Expr:
    """`sympy.factor`, with each factor positive at typical values."""
    if expr.is_Atom:
        return expr
    factors = []
    for factor in sp.Mul.make_args(sp.factor(expr)):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_Integer:
            typical = dict.fromkeys(base.free_symbols, TYPICAL) | {DELTA: sp.Integer(10)}
            value = base.xreplace(typical)
            if value.is_Rational and value < 0:
                factors += [sp.S.NegativeOne**exponent, (-base) ** exponent]
                continue
        factors.append(factor)
    return sp.Mul(*factors)


def tidy(expr: sp.Expr) -> sp.Expr:
    """The factored form, unless factoring has multiplied things out."""
    result = factored(expr)
    return result if _size(result) <= _size(expr) else expr


def _size(expr: sp.Basic) -> int:
    return 1 + sum(map(_size, expr.args))
