"""Functions of real and complex balls, which are NaN wherever they would prove too much.

A finite value on a complex ball also proves that the function is analytic on that ball.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from flint import acb, arb, fmpq

from numeric.scalars import TAIL

Ball = Any  # an arb or an acb
NAN = arb("nan")


class Ratio(arb):
    """A ball that remembers its fraction, for an exponent or for a limit that has to cancel."""

    def __init__(self, numerator: int, denominator: int) -> None:
        super().__init__(fmpq(numerator, denominator))
        self.exact = Fraction(numerator, denominator)

    def __neg__(self) -> "Ratio":
        return Ratio(-self.exact.numerator, self.exact.denominator)


def _right_half(z: acb) -> bool:
    return bool(z.real > 0)


def _off_imaginary_cuts(z: acb) -> bool:
    return bool(abs(z.imag) < 1 or abs(z.real) > 0)


# At a pole Arb's own value is not finite, so only a branch cut needs a domain.
UNCUT = ("exp", "sinh", "cosh", "tanh", "sech", "sin", "cos", "erf", "erfc", "digamma")
DOMAINS: dict[str, Callable[[acb], bool]] = {
    **dict.fromkeys(UNCUT, lambda _: True),
    **dict.fromkeys(("sqrt", "log"), lambda z: z.real > 0 or abs(z.imag) > 0),
    **dict.fromkeys(("atan", "asinh"), _off_imaginary_cuts),
    **dict.fromkeys(("lgamma", "gamma_lower", "gamma_upper", "bessel_i"), _right_half),
    "atanh": lambda z: abs(z.real) < 1,
}


def _guarded(method: str, **options: Any) -> Callable[..., Ball]:
    """A method of the last argument. An order or a shape comes first, and has to be real."""
    analytic = DOMAINS[method]

    def call(*args: Ball) -> Ball:
        *orders, x = args
        # Arb would turn a NaN into [-1, 1] in a bounded function, and so hide a singularity.
        if not x.is_finite() or (type(x) is acb and not analytic(x)):
            return NAN
        if orders and not (isinstance(orders[0], arb) and orders[0].is_finite()):
            return NAN
        return getattr(x, method)(*orders, **options)

    return call


erf, erfc = _guarded("erf"), _guarded("erfc")


def erf_between(lo: Ball, hi: Ball) -> Ball:
    """The three forms are equal, so an undecided comparison costs only digits."""
    if lo.real > TAIL:
        return erfc(lo) - erfc(hi)
    return erfc(-hi) - erfc(-lo) if hi.real < -TAIL else erf(hi) - erf(lo)


def select(left: Ball, right: Ball, below: Any, otherwise: Any) -> Any:
    """The branch that holds on the whole ball, if one does."""
    if not (left.is_finite() and right.is_finite()):
        return NAN
    if left.real < right.real:
        return below
    return otherwise if left.real >= right.real else NAN


def absolute(x: Ball) -> Ball:
    """Off the real line, the continuation of x or of -x: the modulus is not analytic."""
    return select(x, arb(0), -x, x) if type(x) is acb else abs(x)


FUNCTIONS: dict[str, Callable[..., Ball]] = {
    **{name: _guarded(name) for name in (*UNCUT, "sqrt", "log", "atan", "asinh", "atanh")},
    "loggamma": _guarded("lgamma"),
    "lower_gamma": _guarded("gamma_lower", regularized=1),
    "upper_gamma": _guarded("gamma_upper", regularized=1),
    "scaled_bessel_i": _guarded("bessel_i", scaled=True),
    "erf_between": erf_between,
    "select": select,
    "abs": absolute,
}
