"""The scalar arithmetics in which generated code runs: doubles, mpmath and Arb."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import flint
from flint import arb

from numeric.precision import MP, working

ELEMENTARY = "sqrt exp log sinh cosh tanh asinh atanh sin cos atan erf erfc".split()  # noqa: SIM905
TAIL = 0.5  # beyond this, a difference of erfc keeps more digits than one of erf
FAR = 1000

Functions = dict[str, Any]


def _select(left: Any, right: Any, below: Any, otherwise: Any) -> Any:
    return below if left < right else otherwise


def _select_ball(left: arb, right: arb, below: arb, otherwise: arb) -> arb:
    """Both branches, if the balls cannot tell. Equal midpoints are one number, rounded twice."""
    if left < right:
        return below
    return otherwise if left >= right or left.mid() == right.mid() else below.union(otherwise)


def _erf_between(erf: Callable[[Any], Any], erfc: Callable[[Any], Any]) -> Callable[..., Any]:
    def between(lo: Any, hi: Any) -> Any:
        if lo > TAIL:
            return erfc(lo) - erfc(hi)
        return erfc(-hi) - erfc(-lo) if hi < -TAIL else erf(hi) - erf(lo)

    return between


# Far out, Arb bounds the effect of an argument's radius with 30 bits, which can inflate a tail by
# thousands of orders of magnitude. There the exponential factor is taken out by hand.


def _erfcx(x: arb) -> arb:
    """exp(x^2) erfc(x)."""
    if x > FAR:
        return (x * x).hypgeom_u(0.5, 0.5) / arb.pi().sqrt()
    return (x * x).exp() * x.erfc()


def _erfc(x: arb) -> arb:
    return (-x * x).exp() * _erfcx(x) if x > FAR else x.erfc()


def _upper_gamma(a: arb, x: arb) -> arb:
    if x > FAR * FAR:
        return (a * x.log() - x - a.lgamma()).exp() * x.hypgeom_u(1, a + 1)
    return x.gamma_upper(a, regularized=1)


def _lower_gamma(a: arb, x: arb) -> arb:
    return 1 - _upper_gamma(a, x) if x > FAR * FAR else x.gamma_lower(a, regularized=1)


def _scaled_bessel_i(order: arb, x: arb) -> arb:
    """On a wide ball Arb falls back on an integral, which takes seconds and gains nothing."""
    if not x > 0:
        return x.bessel_i(order, scaled=True) if x.is_exact() else arb("nan")
    blur = (3 * abs(order) + 2) * x.rad() / x.lower()  # bounds the change in the logarithm
    return x.mid().bessel_i(order, scaled=True) * arb(0, blur.abs_upper()).exp()


def _scipy(name: str) -> Callable[..., float]:
    def call(*args: float) -> float:
        import scipy.special  # slow to import, and few problems need it

        return float(getattr(scipy.special, name)(*args))

    return call


SCIPY_NAMES = {
    "loggamma": "gammaln",
    "digamma": "digamma",
    "erfcx": "erfcx",
    "lower_gamma": "gammainc",
    "upper_gamma": "gammaincc",
    "scaled_bessel_i": "ive",
}

BALL_FUNCTIONS: Functions = {
    **{name: getattr(arb, name) for name in (*ELEMENTARY, "sech", "digamma")},
    "loggamma": arb.lgamma,
    "erfcx": _erfcx,
    "lower_gamma": _lower_gamma,
    "upper_gamma": _upper_gamma,
    "scaled_bessel_i": _scaled_bessel_i,
    "erf_between": _erf_between(arb.erf, _erfc),
    "erfc": _erfc,
    "select": _select_ball,
    "ratio": lambda p, q: arb(flint.fmpq(p, q)),
    "pi": arb.pi,
}


def _through_arb(function: Callable[..., arb]) -> Callable[..., Any]:
    """Arb's special functions are many times faster than mpmath's."""

    def call(*args: Any) -> Any:
        with working(MP.prec + 16):
            return MP.make_mpf(function(*map(arb, args))._mpf_)

    return call


@dataclass(frozen=True)
class Doubles:
    """Python floats."""

    @property
    def functions(self) -> Functions:
        return {
            **{name: getattr(math, name) for name in ELEMENTARY},
            **{name: _scipy(theirs) for name, theirs in SCIPY_NAMES.items()},
            "loggamma": math.lgamma,
            "sech": lambda x: 1 / math.cosh(x),
            "erf_between": _erf_between(math.erf, math.erfc),
            "select": _select,
            "ratio": lambda p, q: p / q,
            "pi": lambda: math.pi,
        }

    def number(self, value: Fraction | float | arb) -> float:
        return float(value)


@dataclass(frozen=True)
class Mpmath:
    """mpmath numbers. Use inside `working(bits)`."""

    bits: int

    @property
    def functions(self) -> Functions:
        return _mpmath_functions()

    def number(self, value: Fraction | float | arb) -> Any:
        return MP.mpf(ball(value))


@cache
def _mpmath_functions() -> Functions:
    special = ("sech", "erf", "erfc", "erf_between", *SCIPY_NAMES)
    return {
        **{name: getattr(MP, name) for name in ELEMENTARY},
        **{name: _through_arb(BALL_FUNCTIONS[name]) for name in special},
        "select": _select,
        "ratio": lambda p, q: MP.mpf(p) / q,
        "pi": lambda: +MP.pi,
    }


def ball(value: Fraction | float | arb) -> arb:
    """An enclosure of an exact number. A float is the decimal that it prints as."""
    if isinstance(value, Fraction):
        return arb(flint.fmpq(value.numerator, value.denominator))
    return arb(repr(value)) if isinstance(value, float) else arb(value)


@dataclass(frozen=True)
class Balls:
    """Arb balls, whose radii bound the rounding error. Use inside `working(bits)`."""

    bits: int

    @property
    def functions(self) -> Functions:
        return BALL_FUNCTIONS

    def number(self, value: Fraction | float | arb) -> arb:
        return ball(value)
