"""Numbers of any Python type as exact SymPy numbers, and formulas built within the limits.

SymPy evaluates as it builds, so whatever would take it long is refused beforehand.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from itertools import islice
from math import comb, log10, prod
from typing import Any

import mpmath
import sympy as sp
from mpmath import libmp
from sympy.printing.str import StrPrinter

from derive.errors import InputError, LimitError
from derive.model import limits
from numeric.special import Phi, phi

GROWING = (sp.exp, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.sin, sp.cos, sp.tan)
GAUSSIAN = (sp.erf, sp.erfc, Phi, phi)
RESCALE = "Rescale the problem."


def exact(value: Any) -> sp.Expr:
    """A number exactly. A float of any width means the decimal that it prints as.

    >>> exact(0.7), exact(Fraction(1, 3))
    (7/10, 1/3)
    """
    if getattr(value, "shape", None) == ():  # a NumPy array without axes
        value = value[()]
    if isinstance(value, sp.Rational):
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal | sp.Float):
        raise InputError(f"expected a real number, not {type(value).__name__}.")
    if isinstance(value, numbers.Rational):
        return bounded(sp.Rational(int(value.numerator), int(value.denominator)))
    if isinstance(value, sp.Float):
        return _from_sympy(value)
    if type(value) is type(mpmath.pi):
        raise InputError('an mpmath constant has no fixed digits. Write it as text, such as "pi".')
    if type(value) is mpmath.mpf:
        return _from_mpmath(value)
    return decimal_number(str(value))


def _from_sympy(value: sp.Float) -> sp.Expr:
    """A Float prints 15 digits. That hides the rounding in 0.1*3, but would cut a longer double."""
    printed = sp.sstr(value, full_prec=False)
    cut = value._prec == 53 and len(Decimal(printed).as_tuple().digits) > 13
    return decimal_number(str(float(value)) if cut and 1e-300 < abs(value) < 1e300 else printed)


def _from_mpmath(value: Any) -> sp.Expr:
    """The decimal that it was made from, or else all its bits. Its printing depends on mp.dps."""
    parts = value._mpf_
    bits = max(parts[3], 53)
    printed = libmp.to_str(parts, min(libmp.prec_to_dps(bits), limits.NUMBER_LENGTH))
    number = decimal_number(printed)
    if libmp.from_str(printed, bits, "n") == parts:
        return number
    return bounded(sp.Rational(*map(int, libmp.to_rational(parts))))


def decimal_number(text: str) -> sp.Expr:
    try:
        number = Decimal(text, Context())
    except ArithmeticError:
        raise InputError(f"{text[:40]} is not a decimal number within the limits.") from None
    if number.is_nan():
        raise InputError("NaN is not a number. Check how the value was computed.")
    if number.is_infinite():
        return -sp.oo if number < 0 else sp.oo
    _check_length(len(number.as_tuple().digits))
    _check_magnitude(abs(number.adjusted()) + 1 if number else 0)
    rational = sp.Rational(*number.as_integer_ratio())
    _check_length(_length(rational))
    return rational


def _check_length(digits: float) -> None:
    limits.within(limits.NUMBER_LENGTH, digits, "the number of digits in a number", "Round it.")


def _check_magnitude(decades: float) -> None:
    limits.within(limits.MAGNITUDE, decades - 1, "the decimal exponent of a number", RESCALE)


def _length(number: sp.Rational) -> float:
    return log10(max(abs(number.p), number.q))


def _decades(number: sp.Expr) -> float:
    """Roughly log10 |number|, and 0 for 0."""
    if number.is_Rational:
        return log10(abs(number.p)) - log10(number.q) if number else 0
    value = abs(number.evalf(15))
    return float(sp.Integer(sum(value._mpf_[2:]))) * log10(2) if value.is_Float else 0


def size(expr: sp.Basic) -> int:
    """The number of nodes, counted no further than just past the limit."""
    return sum(1 for _ in islice(sp.preorder_traversal(expr), limits.FORMULA_SIZE + 1))


def degree(expr: sp.Basic) -> float:
    """A bound on the total degree, counting through every function."""
    if not expr.args:
        return float(expr.is_Symbol)
    if expr.is_Pow and expr.exp.is_number:
        return degree(expr.base) * abs(float(expr.exp))
    degrees = [degree(arg) for arg in expr.args]
    return sum(degrees) if expr.is_Mul else max(degrees)


def term_count(expr: sp.Basic) -> int:
    """A bound on the number of terms once it is multiplied out, here or inside a function."""
    counts = [term_count(arg) for arg in expr.args]
    if expr.is_Add:
        count = sum(counts)
    elif expr.is_Mul:
        count = prod(counts)
    elif expr.is_Pow and expr.exp.is_Rational:
        count = max(counts[0], comb(counts[0] - 1 + int(abs(expr.exp)), counts[0] - 1))
    else:
        return max(counts, default=1)
    symbols = expr.free_symbols
    if count > limits.TERMS and expr.is_polynomial() and not expr.has(sp.NumberSymbol):
        rational = all(p.exp.is_Integer for p in expr.atoms(sp.Pow)) and not expr.has(sp.Function)
        count = comb(int(degree(expr)) + len(symbols), len(symbols)) if rational else count
    return min(count, limits.TERMS + 1)


def bounded(expr: sp.Basic) -> sp.Basic:
    """The expression, unless it is undefined, not real or past the limits."""
    if expr.is_Rational:
        _check_length(_length(expr))
        _check_magnitude(abs(_decades(expr)))
        return expr
    limits.within(limits.FORMULA_SIZE, size(expr), "the size of a formula", "Shorten it.")
    if expr.has(sp.nan, sp.zoo, sp.AccumBounds):
        raise InputError("a value is undefined, as 1/0 and log(0) are. Check the numbers in it.")
    if expr.has(sp.I) or (expr.is_number and expr.is_extended_real is False):
        raise InputError("a value is not real, as sqrt(-1) and log(-1) are not. Check its signs.")
    for number in expr.atoms(sp.Rational):
        bounded(number)
    if expr.is_number and not expr.is_infinite:
        _check_magnitude(abs(_decades(expr)))
    limits.within(limits.DEGREE, degree(expr), "the degree of a formula")
    return expr


def built(head: Callable[..., sp.Basic], *args: sp.Basic) -> sp.Basic:
    """head(*args), refused beforehand if evaluating it would take long."""
    if head in (sp.Max, sp.Min):
        return _extreme(head, args)
    if head is sp.Pow:
        _check_power(*args)
    elif head in GROWING + GAUSSIAN:
        _check_argument(head, args[0])
    elif isinstance(head, type) and issubclass(head, sp.Rel):
        cases = sum(side.count(sp.Piecewise) for side in args)
        limits.within(limits.CASES_COMPARED, cases, "the number of cases inside a comparison")
    return head(*args)


def _extreme(head: Any, args: Sequence[sp.Expr]) -> sp.Expr:
    """SymPy compares every pair of arguments, and slowly."""
    rationals = [arg for arg in args if arg.is_Rational]
    rest = {arg for arg in args if not arg.is_Rational}
    rest |= {(max if head is sp.Max else min)(rationals)} if rationals else set()
    small = len(rest) < 4 and sum(map(size, rest)) < 30
    return head(*rest, evaluate=small or all(arg.is_number for arg in rest))


def _check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    if not exponent.is_number:
        if base.is_number and base.is_negative:
            raise InputError(f"a power of {shown(base)} is not real. Use a positive base.")
        exponent = exponent.as_coeff_Add()[0]  # SymPy may split it off
    if not exponent.is_finite or base in (0, 1, -1):
        return
    times = abs(exponent.evalf(15))
    if not base.is_number:
        limits.within(limits.DEGREE, times * degree(base), "the degree of a formula")
    digits = max(map(_length, base.atoms(sp.Rational)), default=0)
    if times * max(digits, log10(2)) > 2 * limits.NUMBER_LENGTH:
        raise LimitError(f"a power is over the limit of {limits.NUMBER_LENGTH:,} digits. {RESCALE}")
    factor = base.as_coeff_Mul()[0]
    if factor.is_Rational and not exponent.is_integer:  # SymPy tries to factor it
        limits.within(limits.RADICAND, _length(factor), "the number of digits under a root")
    if exponent.is_Rational and exponent.q > limits.ROOT and _is_uneven(factor):
        limits.within(limits.ROOT, exponent.q, "the denominator of an exponent", "Round it.")


def _is_uneven(number: sp.Expr) -> bool:
    """Whether its primes have different powers, which SymPy would multiply out under one root."""
    parts = number.as_numer_denom() if number.is_Rational else ()
    return any(len(set(sp.factorint(abs(n), limit=2**15).values())) > 1 for n in parts)


def _check_argument(head: Any, argument: sp.Expr) -> None:
    if argument.is_number and argument.is_finite:
        # A normal tail is the exponential of a square, and mpmath takes that square as a double.
        _check_magnitude(_decades(argument) * (10 if head in GAUSSIAN else 1))
    for product in argument.atoms(sp.Mul) if head is sp.exp else ():  # exp(k*log(b)) is b^k
        for logarithm in (factor for factor in product.args if isinstance(factor, sp.log)):
            _check_power(logarithm.args[0], product.as_coeff_Mul()[0])


def value_at(
    expr: sp.Basic,
    values: Mapping[sp.Basic, sp.Expr],
    check: Callable[[sp.Basic], sp.Basic] = lambda result: result,
) -> sp.Basic:
    """`xreplace` that never takes long. Each part that changes goes through `check`."""
    if expr in values:
        return values[expr]
    args = [value_at(arg, values, check) for arg in expr.args]
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    return check(built(expr.func, *args))


def substitute(expr: sp.Basic, values: Mapping[sp.Basic, sp.Expr]) -> sp.Basic:
    """The expression with symbols replaced, under the same limits as text."""
    try:
        return value_at(expr, values, bounded)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"{brief(expr)} has no real value here. Check its parameters.") from None


def plain(value: sp.Expr) -> Fraction | sp.Expr:
    """A rational as a Fraction, which compiled code converts faster."""
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


class _Printer(StrPrinter):
    """Text that reads back as the same expression."""

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"

    def _print_Abs(self, expr: sp.Expr) -> str:
        return f"abs({self._print(expr.args[0])})"


def shown(value: sp.Basic) -> str:
    """An expression for a message or a label, with short decimals as they were typed."""
    if value.is_Rational and 10**12 % value.q == 0 and abs(value) < 10**12:
        return f"{Context(prec=30).divide(int(value.p), int(value.q)):f}"
    if value.is_Rational and _length(value) > 12:
        return sp.sstr(value.evalf(15), full_prec=False)
    return _Printer().doprint(value).replace("**", "^")


def brief(value: sp.Basic) -> str:
    """The same, cut to fit in a message."""
    text = shown(value)
    return text if len(text) <= 100 else f"{text[:96]} ..."
