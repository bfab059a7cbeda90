"""A series against the solver, which shares only the equations with it."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from math import ceil

from flint import arb, fmpq

from derive.model.parametric import Values
from derive.system.series.family import Family

Balls = Mapping[Fraction, arb]
DECADES = 10  # between one term and the next, where they are compared
EXACT_DIGITS = 40
NO_ERROR = ("unbounded", "non_unique")


def power_of_ten(exponent: Fraction | int) -> arb:
    return arb(10) ** arb(fmpq(exponent.numerator, exponent.denominator))


def _remainder(
    family: Family, sample: Values, terms: Balls, decades: int, digits: int
) -> arb | None:
    """|mse - series| at eps = 10^-decades, or None where there is no error to compare with."""
    solved = family.solve(sample, Fraction(1, 10**decades), digits)
    if solved.regime in NO_ERROR:
        return None
    return abs(solved.mse - sum(k.mid() * power_of_ten(-decades * p) for p, k in terms.items()))


def agrees(family: Family, sample: Values, terms: Balls, order: Fraction) -> bool:
    """Whether what the terms leave over is far below the last of them, and of about this order."""
    powers = [*terms, order]
    step = min(b - a for a, b in pairwise(powers))
    first, last = powers[0], powers[-2]
    for decades in decades_for(family, step):
        digits = ceil(decades * (order - first)) + 10
        left = _remainder(family, sample, terms, decades, digits)
        size = max(abs(k.mid()) for k in terms.values())
        if left is None or left < size * power_of_ten(-decades * (last + 3 * order) / 4):
            return True
    return False


def confirms(family: Family, sample: Values, terms: Balls) -> bool:
    """Whether the last term accounts for what the others leave over, to three digits."""
    first, *_, last = terms
    for decades in decades_for(family, min(b - a for a, b in pairwise(terms))):
        size = abs(terms[last].mid()) * power_of_ten(-decades * last)
        lost = (terms[first].mid() * power_of_ten(-decades * first) / size).log() / arb(10).log()
        left = _remainder(family, sample, terms, decades, max(ceil(float(lost)), 0) + 8)
        if left is not None and left < size / 1000:
            return True
    return False


def is_whole(family: Family, sample: Values, terms: Balls) -> bool:
    """Whether the terms are all of mse. Not far from the point, any later term would show."""
    size = sum(abs(k.mid()) * power_of_ten(-2 * p) for p, k in terms.items())
    left = _remainder(family, sample, terms, 2, EXACT_DIGITS + 5)
    return left is None or bool(left < size * power_of_ten(-EXACT_DIGITS))


def decades_for(family: Family, step: Fraction) -> list[int]:
    """A cheap distance from the point, and a safe one in case that is not yet near enough."""
    cheap = ceil(DECADES / min(step, 1))
    return [cheap, max(family.depth, 2 * cheap)]
