"""The range of a parameter, and the exact values at which a scan samples it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import exp, inf, sinh
from typing import Any

import sympy as sp

from derive.model.parametric import Requirement
from numeric.precision import MP

NEAR = (3, 6, 12, 24, 44)  # relative distances from a threshold, in bits


def fraction(value: Any) -> Fraction:
    """An mpmath number, exactly."""
    sign, mantissa, exponent, _ = MP.convert(value)._mpf_
    return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)


def number(value: Fraction) -> Any:
    """The other way, at the working precision."""
    return MP.mpf(value.numerator) / value.denominator


@dataclass(frozen=True)
class Axis:
    """An interval, laid over the real line so that equal steps resolve its ends alike."""

    lo: Fraction | None
    hi: Fraction | None
    closed: tuple[bool, bool] = (False, False)

    @classmethod
    def of(cls, symbol: sp.Symbol, requirements: Iterable[Requirement]) -> "Axis":
        """The range that the requirements on this symbol alone leave it."""
        lows: list[tuple[Fraction, bool]] = []
        highs: list[tuple[Fraction, bool]] = []
        for requirement in requirements:
            if requirement.parameters != {symbol}:
                continue
            line = requirement.margin.as_poly(symbol)
            if line is None or line.degree() != 1:
                lows.append((Fraction(0), True))
            elif (end := -line.nth(0) / line.nth(1)).is_Rational:
                side = lows if line.nth(1) > 0 else highs
                side.append((Fraction(str(end)), requirement.strict))
        lo, lo_open = max(lows, default=(None, True))
        hi, hi_open = min(highs, key=lambda end: (end[0], not end[1]), default=(None, True))
        return cls(lo, hi, (not lo_open, not hi_open))

    @property
    def ends(self) -> tuple[Any, Any]:
        return -inf if self.lo is None else self.lo, inf if self.hi is None else self.hi

    def at(self, y: float, reach: float) -> Fraction:
        """The value at a coordinate, as a short decimal."""

        def short(value: float) -> Fraction:
            return Fraction(f"{value:.7g}")

        if self.lo is not None and self.hi is not None:
            share = (self.hi - self.lo) * short(1 / (1 + exp(abs(y))))
            return self.lo + share if y < 0 else self.hi - share
        if self.lo is not None:
            return self.lo + short(exp(y))
        if self.hi is not None:
            return self.hi - short(exp(-y))
        return short(2 * sinh(1.5 * y) * exp(-reach / 2))

    def grid(self, reach: float, step: float) -> list[Fraction]:
        """Values from exp(-reach) to exp(reach) away from the ends, off every round number."""
        count = int(reach / step)
        return [self.at((k + 0.137) * step, reach) for k in range(-count, count + 1)]

    def beyond(self, value: Fraction, end: int, power: int) -> Fraction:
        """A value 2^power times as far towards the lower (0) or the upper (1) end."""
        limit = self.ends[end]
        return value * 2**power if abs(limit) == inf else limit + (value - limit) / 2**power

    def room(self, value: Fraction) -> Any:
        """The distance to the nearer end."""
        return min(abs(value - end) for end in self.ends)

    def near(self, values: Iterable[Fraction]) -> set[Fraction]:
        """Points that close in on each value from both sides."""
        scales = ((x, min(self.room(x), abs(x) or Fraction(1))) for x in values)
        return {x + sign * scale / 2**k for x, scale in scales for k in NEAR for sign in (-1, 1)}


def between(a: Any, b: Any) -> Fraction:
    """A value well inside an interval, whose ends may be infinite."""
    if a == -inf:
        return Fraction(1) if b == inf else b - abs(b) - 1
    return a + abs(a) + 1 if b == inf else (a + b) / 2
