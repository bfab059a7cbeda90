"""The roots of a function of one exact parameter that can be evaluated to any accuracy."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from derive.answers.axis import fraction, number
from numeric.bracket import sign_change
from numeric.precision import MP, working

SCAN_BITS = 30  # doubles serve
GOLDEN = 0.3819660112501051
SIMPLE = 10**6  # the largest denominator of a root that is recognized as a fraction

# At a value and to some bits: a number whose absolute error is 2^-bits, or None if it is undefined.
Margin = Callable[[Fraction, int], Any]
Bracket = tuple[Fraction, Fraction, Any, Any]  # two ends, and the margin at each


@dataclass
class Sharpened:
    """A margin whose accuracy is raised until its sign is certain, however flat it is.

    It is 0 if the `deepest` accuracy cannot tell.
    """

    margin: Margin
    bits: int  # of the root that is sought
    deepest: int
    accuracy: int = SCAN_BITS

    def __call__(self, x: Fraction) -> Any:
        while (value := self.margin(x, self.accuracy)) is not None:
            if abs(value) > MP.ldexp(4, -self.accuracy):
                return value
            if self.accuracy >= self.deepest:
                return MP.zero
            self.accuracy = min(max(self.bits + 28, 2 * self.accuracy), self.deepest)
        return None


def root_between(
    function: Callable[[Fraction], Any], a: Fraction, b: Fraction, fa: Any, fb: Any, bits: int
) -> Fraction:
    """Where a function changes sign between a and b, to a relative 2^-bits."""
    if a * b < 0 and function(Fraction(0)) == 0:  # no relative accuracy can be had there
        return Fraction(0)

    def defined(x: Any) -> Any:
        value = function(fraction(x))
        return MP.mpf(fa if value is None else value)

    with working(bits + 16):
        ends = number(a), number(b), MP.mpf(fa), MP.mpf(fb)
        root = fraction(sign_change(defined, *ends, MP.ldexp(1, -bits)))
    simple = root.limit_denominator(SIMPLE)  # a regime may hold at that one value only
    return simple if abs(simple - root) <= abs(root) / 2**bits else root


def roots(margin: Margin, grid: Iterable[Fraction], bits: int) -> Iterator[Fraction]:
    """The sign changes along a grid, in order."""
    for bracket in brackets(margin, grid):
        yield root_between(Sharpened(margin, bits, 4 * bits), *bracket, bits)


def brackets(margin: Margin, grid: Iterable[Fraction]) -> Iterator[Bracket]:
    """A bracket around each sign change, the pairs that hide between two points among them."""

    def rough(x: Fraction) -> Any:
        return Sharpened(margin, SCAN_BITS, SCAN_BITS)(x)

    scan = ((x, value) for x in sorted(grid) if (value := rough(x)) != 0)
    before = None
    for (b, fb), (c, fc) in pairwise(scan):
        if fb is not None and fc is not None and fb * fc < 0:
            yield b, c, fb, fc
        elif before and _turns_back(before[1], fb, fc):
            a, fa = before
            if hidden := _other_sign(margin, a, b, c, fb):
                yield a, hidden[0], fa, hidden[1]
                yield hidden[0], c, hidden[1], fc
        before = b, fb


def _turns_back(fa: Any, fb: Any, fc: Any) -> bool:
    """Whether three values of one sign come close to zero and leave it again."""
    if None in (fa, fb, fc) or fa * fb < 0:
        return False
    return bool(abs(fb) < min(abs(fa), abs(fc)) and abs(fb) < 4 * max(abs(fa - fb), abs(fc - fb)))


def _other_sign(
    margin: Margin, a: Fraction, b: Fraction, c: Fraction, fb: Any
) -> tuple[Fraction, Any] | None:
    """A point where the margin has the other sign, if golden-section search finds one."""
    for step in range(64):
        x = Fraction(float(b + GOLDEN * ((a if b - a > c - b else c) - b)))
        # Near the extremum the values differ by the square of the bracket's width.
        fx = margin(x, max(SCAN_BITS, 16 + 3 * step // 2))
        if fx is None or fx * fb < 0:
            return None if fx is None else (x, fx)
        if step > 8 and abs(fx - fb) < abs(fb) / 2**20:
            break  # it has levelled off, well short of zero
        if abs(fx) < abs(fb):
            a, c = (a, b) if x < b else (b, c)
            b, fb = x, fx
        else:
            a, c = (x, c) if x < b else (a, x)
    return None
