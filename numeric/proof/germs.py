"""Bounds on a function next to an end of its range, where balls would divide by zero.

The end is at t = 0, and a germ says that the function is t^order A(t) for 0 < t <= 1, with A(t)
in a ball. If that ball is complex, A is moreover analytic, and in the ball, for |t| <= RADIUS.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import acb, arb

from numeric.proof import balls
from numeric.proof.balls import NAN, Ball, Ratio
from numeric.scalars import ball

RADIUS = 2
UNIT = arb(0).union(arb(1))
MAX_ORDER = 1024  # what decays faster than this power counts as this power
Order = int | Fraction


class NoBoundError(ArithmeticError):
    """The function has no germ of this kind, at least on an end piece of this size."""


class BranchError(NoBoundError):
    """A fractional power of t is not analytic. It would be with t^sheets in place of t."""

    def __init__(self, sheets: int) -> None:
        self.sheets = sheets


@dataclass(frozen=True, eq=False)
class Germ:
    """t^order A(t) exp(exponent). Growth and decay stay in the exponent until they can cancel."""

    order: Order
    ball: Ball
    exponent: Germ | None = None

    @property
    def analytic(self) -> bool:
        return type(self.ball) is acb

    def lift(self, other: Any) -> Germ:
        if isinstance(other, Germ):
            return other
        return Germ(0, acb(other) if self.analytic else arb(other))

    def plain(self) -> Germ:
        """The same without an exponent, which has to be bounded above."""
        if self.exponent is None:
            return self
        if self.exponent.order >= 0:
            return Germ(self.order, self.ball * balls.FUNCTIONS["exp"](self.exponent.over(0)))
        if self.exponent.sign() > 0:
            raise NoBoundError
        # t^-p >= 1 - p log t, so exp(-L t^-p) <= exp(-L) t^(L p).
        least = self.exponent.ball.abs_lower()
        power = (least * ball(Fraction(-self.exponent.order))).min(MAX_ORDER).lower().floor()
        return Germ(self.order + int(power.unique_fmpz()), self.ball * UNIT * (-least).exp())

    def over(self, order: Order) -> Ball:
        """The function divided by t^order, for an order that is not above its own."""
        gap = self.order - order
        if gap == 0:
            return self.ball
        if not self.analytic:
            return self.ball * UNIT
        reach = arb(0, 1) * self.ball.abs_upper() * RADIUS ** int(gap)
        return acb(reach, reach)

    def sign(self) -> int:
        if not (self.ball.is_finite() and abs(self.ball.real) > 0):
            raise NoBoundError
        return 1 if self.ball.real > 0 else -1

    def power(self, p: Fraction) -> Germ:
        base = self.plain()
        order = base.order * p
        if base.sign() < 0:
            raise NoBoundError
        if self.analytic and order.denominator > 1:
            raise BranchError(order.denominator)
        return Germ(order, (ball(p) * base.ball.log()).exp())

    def __neg__(self) -> Germ:
        return Germ(self.order, -self.ball, self.exponent)

    def __add__(self, other: Any) -> Germ:
        return Shifted(self, other) if isinstance(other, Ratio) else self._plus(other)

    def _plus(self, other: Any) -> Germ:
        a, b = self.plain(), self.lift(other).plain()
        if a.ball.is_zero() or b.ball.is_zero():
            return b if a.ball.is_zero() else a
        order = min(a.order, b.order)
        return Germ(order, a.over(order) + b.over(order))

    def __sub__(self, other: Any) -> Germ:
        return self + -other

    def __rsub__(self, other: Any) -> Germ:
        return -self + other

    def __mul__(self, other: Any) -> Germ:
        other = self.lift(other)
        a, b = self.exponent, other.exponent
        return Germ(self.order + other.order, self.ball * other.ball, a + b if a and b else a or b)

    def __truediv__(self, other: Any) -> Germ:
        return self * (1 / self.lift(other))

    def __rtruediv__(self, other: Any) -> Germ:
        return Germ(-self.order, 1 / self.ball, self.exponent and -self.exponent) * other

    __radd__, __rmul__ = __add__, __mul__


class Shifted(Germ):
    """base + shift. It keeps both, so that v - 1 vanishes exactly at the limit v = 1."""

    base: Germ
    shift: Ratio

    def __init__(self, base: Germ, shift: Ratio) -> None:
        self.__dict__.update(vars(base._plus(shift)), base=base, shift=shift)

    def __neg__(self) -> Germ:
        return Shifted(-self.base, -self.shift)

    def __add__(self, other: Any) -> Germ:
        cancels = isinstance(other, Ratio) and other.exact == -self.shift.exact
        return self.base if cancels else super().__add__(other)

    __radd__ = __add__


class Logarithm(Germ):
    """factor log(base). It keeps both, since a power is compiled as exp(p log x)."""

    base: Germ
    factor: Fraction

    def __init__(self, base: Germ, factor: Fraction) -> None:
        if base.sign() < 0:
            raise NoBoundError
        self.__dict__.update(base=base, factor=factor)
        # 0 <= -t^(1/8) log t <= 8/e < 3, while around t = 0 a logarithm is not analytic.
        size = UNIT * base.ball.log() - 3 * UNIT * ball(Fraction(base.order))
        super().__init__(Fraction(-1, 8), acb(NAN) if base.analytic else size * ball(factor))

    def __neg__(self) -> Germ:
        return Logarithm(self.base, -self.factor)

    def __mul__(self, other: Any) -> Germ:
        if isinstance(other, Ratio):
            return Logarithm(self.base, self.factor * other.exact)
        return super().__mul__(other)

    __rmul__ = __mul__


def _at_finite(name: str, x: Germ, *orders: Any) -> Germ:
    """Any function of a germ that stays bounded."""
    if x.order < 0 or any(isinstance(order, Germ) for order in orders):
        raise NoBoundError
    return x.lift(balls.FUNCTIONS[name](*orders, x.over(0)))


def _at_infinity(name: str, x: Germ) -> Germ:
    """A function of a germ that tends to infinity, and so is never below its ball."""
    if x.analytic:
        raise NoBoundError
    if x.sign() < 0:
        mirrored = _at_infinity(name, -x)
        return {"sech": mirrored, "erfc": 2 - mirrored}.get(name) or -mirrored
    match name:
        case "erf" | "tanh" | "atan":
            limit = arb.pi() / 2 if name == "atan" else arb(1)
            return Germ(0, balls.FUNCTIONS[name](x.ball.lower()).union(limit))
        case "erfc":
            return Germ(0, UNIT, -(x * x))
        case "sech":
            return Germ(0, 2 * UNIT, -x)
        case "asinh":
            return _log(x + (1 + x * x).power(Fraction(1, 2)))
    raise NoBoundError


def _generic(name: str) -> Callable[[Germ], Germ]:
    def call(x: Germ) -> Germ:
        x = x.plain()
        return _at_infinity(name, x) if x.order < 0 else _at_finite(name, x)

    return call


def _exp(x: Germ) -> Germ:
    if isinstance(x, Logarithm):
        return x.base.power(x.factor)
    x = x.plain()
    return Germ(0, arb(1), x) if x.order < 0 and not x.analytic else _at_finite("exp", x)


def _log(x: Germ) -> Germ:
    x = x.plain()
    return Logarithm(x, Fraction(1)) if x.order else _at_finite("log", x)


def _erf(x: Germ) -> Germ:
    x = x.plain()
    if x.order <= 0:
        return _generic("erf")(x)
    # erf(x)/x is a mean of erf' between 0 and x. Keeping the order lets it cancel a pole.
    return x * _at_finite("exp", -(x * x)) * (2 / arb.pi().sqrt())


def _erf_between(lo: Any, hi: Any) -> Germ:
    some = lo if isinstance(lo, Germ) else hi
    lo, hi, erfc = some.lift(lo).plain(), some.lift(hi).plain(), _generic("erfc")
    if lo.order < 0 and lo.sign() > 0:
        return erfc(lo) - erfc(hi)
    return erfc(-hi) - erfc(-lo) if hi.order < 0 and hi.sign() < 0 else _erf(hi) - _erf(lo)


def _select(left: Any, right: Any, below: Any, otherwise: Any) -> Any:
    gap = left - right
    if not isinstance(gap, Germ):
        return balls.select(left, right, below, otherwise)
    return below if gap.sign() < 0 else otherwise


def _with_order(name: str) -> Callable[[Any, Any], Germ]:
    def call(order: Any, x: Any) -> Germ:
        if isinstance(order, Germ):
            raise NoBoundError
        if not x.analytic and x.sign() > 0 and order >= 0:
            return Germ(0, UNIT)  # a probability, or exp(-x) I(x)
        return _at_finite(name, x.plain(), order)

    return call


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _generic(name) for name in balls.FUNCTIONS},
    **{name: _with_order(name) for name in ("lower_gamma", "upper_gamma", "scaled_bessel_i")},
    "sqrt": lambda x: x.power(Fraction(1, 2)),
    "abs": lambda x: x * x.sign(),
    "exp": _exp,
    "log": _log,
    "erf": _erf,
    "erf_between": _erf_between,
    "select": _select,
}
