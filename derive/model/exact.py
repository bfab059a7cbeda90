"""Numbers of any Python type as exact SymPy numbers, within the limits."""

import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy as sp

from derive.errors import InputError, LimitError
from derive.model import limits


def exact(value: Any) -> sp.Expr:
    """A number exactly. A float of any width means the decimal that it prints as.

    >>> exact(0.7), exact(Fraction(1, 3))
    (7/10, 1/3)
    """
    if isinstance(value, sp.Rational):
        return value
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return bounded(sp.Rational(int(value.numerator), int(value.denominator)))
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal | sp.Float):
        raise InputError(f"expected a real number, not {type(value).__name__}.")
    return decimal_number(str(value))


def decimal_number(text: str) -> sp.Expr:
    try:
        number = Decimal(text)
    except ArithmeticError:
        raise InputError(f"{text[:40]} is not a decimal number within the limits.") from None
    if number.is_nan():
        raise InputError("NaN is not a number. Check how the value was computed.")
    if number.is_infinite():
        return -sp.oo if number < 0 else sp.oo
    limits.within(limits.NUMBER_LENGTH, len(number.as_tuple().digits), "the length of a number")
    limits.within(limits.MAGNITUDE, abs(number.adjusted()), "the decimal exponent of a number")
    return sp.Rational(*number.as_integer_ratio())


def decades(number: sp.Expr) -> float:
    """Roughly |log10 |number||."""
    if number.is_Rational:
        return abs(abs(int(number.p)).bit_length() - int(number.q).bit_length()) * 0.30103
    size = abs(number.evalf(15))
    return abs(float(sp.log(size, 10).evalf())) if size.is_Float and size else 0.0


def length(number: sp.Rational) -> float:
    return max(abs(int(number.p)), int(number.q)).bit_length() * 0.30103


def bounded(expr: sp.Expr) -> sp.Expr:
    """The expression, unless it is a number that is undefined, not real or past the limits."""
    if expr.has(sp.nan, sp.zoo):
        raise InputError("a value is undefined, as 1/0 and log(0) are.")
    if expr.has(sp.I) or (expr.is_number and expr.is_extended_real is False):
        raise InputError("a value is not real, as the root of a negative number is not.")
    if expr.is_Rational:
        limits.within(limits.NUMBER_LENGTH + limits.MAGNITUDE, length(expr), "a number's length")
    if expr.is_number and expr.is_finite:
        limits.within(limits.MAGNITUDE + 1, decades(expr), "the decimal exponent of a number")
    return expr


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base^exponent, refused before it is computed if it would be past the limits."""
    if exponent.is_number and exponent.is_finite:
        size = abs(exponent.evalf(15))
        if not base.is_number:
            limits.within(limits.DEGREE, size * degree(base), "the degree of a formula")
        if any(size * length(n) > 2 * limits.NUMBER_LENGTH for n in base.atoms(sp.Rational) - {1}):
            raise LimitError(f"a power is over the limit of {limits.NUMBER_LENGTH:,} digits.")
        limits.within(10**6, exponent.q if exponent.is_Rational and base.is_number else 1, "a root")
    return bounded(base**exponent)


def degree(expr: sp.Basic) -> float:
    """A bound on the total degree, counting through every function."""
    if expr.is_Atom:
        return float(expr.is_Symbol)
    if expr.is_Pow and expr.exp.is_number:
        return degree(expr.base) * abs(float(expr.exp))
    return (sum if expr.is_Mul else max)(map(degree, expr.args))


def substitute(expr: sp.Basic, values: dict[sp.Symbol, sp.Expr]) -> sp.Basic:
    """The expression with symbols replaced, under the same limits as text."""
    if expr in values:
        return values[expr]
    args = [substitute(arg, values) for arg in expr.args]
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    try:
        result = power(*args) if expr.is_Pow else expr.func(*args)
    except TypeError:
        raise InputError(f"{expr} is undefined at these values.") from None
    return bounded(result) if isinstance(result, sp.Expr) else result


def plain(value: sp.Expr) -> Fraction | sp.Expr:
    """A rational as a Fraction, which compiled code converts faster."""
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


def shown(value: sp.Basic) -> str:
    """An expression for a message or a label, with short decimals as they were typed."""
    if value.is_Rational and 10**12 % value.q == 0 and abs(value) < 10**12:
        return f"{(Decimal(int(value.p)) / int(value.q)):f}"
    if value.is_Rational and length(value) > 12:
        return sp.sstr(value.evalf(15), full_prec=False)
    return str(value).replace("**", "^").replace("Abs", "abs")
