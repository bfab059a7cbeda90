"""The range of a parameter, and scans along it that find every root of a function."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import exp, inf, sinh
from typing import Any

import sympy as sp

from derive.model.parametric import Requirement
from numeric.bracket import sign_change
from numeric.precision import MP, working

SCAN_BITS = 30
GOLDEN = 0.3819660112501051
Margin = Callable[[Fraction, int], Any]  # at a value and to some bits; None where it is undefined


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
        lows, highs = [], []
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

    def between(self, a: Any, b: Any) -> Fraction:
        """A value well inside (a, b), which may be the axis's own ends."""
        if a == -inf or b == inf:
            return (
                Fraction(1)
                if a == -inf and b == inf
                else a + abs(a) + 1
                if b == inf
                else b - abs(b) - 1
            )
        return (a + b) / 2


def refined_root(margin: Margin, a: Fraction, b: Fraction, fa: Any, fb: Any, bits: int) -> Fraction:
    """Where a margin changes sign between a and b, to a relative 2^-bits."""

    def search(accuracy: int, tolerance: int, *ends: Any) -> Any:
        def function(x: Any) -> Any:
            value = margin(fraction(x), accuracy)
            return MP.mpf(fa if value is None else value)

        return sign_change(function, *ends, MP.ldexp(1, -tolerance))

    with working(bits + 16):
        ends = number(a), number(b), MP.mpf(fa), MP.mpf(fb)
        # Cheap values narrow the bracket. Only one that exact values confirm is kept.
        rough = search(SCAN_BITS, SCAN_BITS - 6, *ends)
        near = [rough * (1 + MP.ldexp(sign, 8 - SCAN_BITS)) for sign in (-1, 1)]
        values = [margin(fraction(x), bits + 16) for x in near]
        if None not in values and values[0] * values[1] < 0:
            ends = (*near, *map(MP.mpf, values))
        return fraction(search(bits + 16, bits, *ends))


def roots(margin: Margin, grid: list[Fraction], bits: int) -> Iterator[Fraction]:
    """Every sign change along the grid, and the pairs of them that hide between its points."""
    scan = {x: margin(x, SCAN_BITS) for x in grid}
    for a, b, c in zip(grid, grid[1:], grid[2:], strict=False):
        fa, fb, fc = scan[a], scan[b], scan[c]
        if None not in (fa, fb, fc) and fa * fb > 0 < fb * fc:
            near = abs(fb) < min(abs(fa), abs(fc)) and abs(fb) < 4 * max(abs(fa - fb), abs(fc - fb))
            scan |= _towards_zero(margin, a, b, c, fb) if near else {}
    known = [(x, value) for x, value in sorted(scan.items()) if value != 0]
    return (
        refined_root(margin, a, b, fa, fb, bits)
        for (a, fa), (b, fb) in pairwise(known)
        if fa is not None and fb is not None and fa * fb < 0
    )


def _towards_zero(
    margin: Margin, a: Fraction, b: Fraction, c: Fraction, fb: Any
) -> dict[Fraction, Any]:
    """A point where the margin has the other sign, if golden-section search finds one."""
    for _ in range(48):
        x = Fraction(float(b + GOLDEN * ((a if b - a > c - b else c) - b)))
        fx = margin(x, 2 * SCAN_BITS)
        if fx is None or fx * fb < 0:
            return {} if fx is None else {x: fx}
        if abs(fx) < abs(fb):
            a, c = (a, b) if x < b else (b, c)
            b, fb = x, fx
        else:
            a, c = (x, c) if x < b else (a, x)
    return {}
