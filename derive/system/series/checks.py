"""A series against the solver, which shares only the equations with it."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from math import ceil

import sympy as sp
from flint import arb, fmpq

from derive.errors import InputError
from derive.model.parametric import Values
from derive.sides.signs import Signs
from derive.system.reduction import as_positive
from derive.system.series.family import Family
from derive.system.series.perturbation import Found, constants
from derive.system.series.values import Field, NoSeries
from numeric.terms import Own

Balls = Mapping[Fraction, arb]
DECADES = 6  # between one term and the next, where they are compared
TOLERANCE = 1e-3
EXACT_DIGITS = 40
DIFFERENT = "the series takes different forms for different values"
NO_ERROR = ("unbounded", "non_unique", "undefined")


def power_of_ten(exponent: Fraction | int) -> arb:
    return arb(10) ** arb(fmpq(exponent.numerator, exponent.denominator))


def verified_order(family: Family, field: Field, found: Found, count: int) -> Fraction | None:
    """The order of the remainder after `count` terms, or None if there is no remainder."""
    sample, balls = family.samples[0], {power: value.ball for power, value in found.terms.items()}
    if len(balls) > count:
        if _confirms(family, sample, balls):
            return max(balls)
    elif _agrees(family, sample, balls, found.order):
        whole = not field.dropped_a_tail and _is_whole(family, sample, balls)
        return None if whole else found.order
    raise NoSeries(
        "the formal series disagrees with the solution near the point, as it does when heavy "
        "tails or kinks add logarithms or other powers"
    )


def verify_formulas(
    family: Family,
    field: Field,
    formulas: Mapping[Fraction, sp.Expr],
    found: Found,
    order: Fraction | None,
) -> None:
    """The formulas follow the signs at the first sample, so they are tested at the others too."""

    def balls(sample: Values) -> Balls:
        at = constants(field, family, sample)
        try:
            return {power: at.value(formula).ball for power, formula in formulas.items()}
        except NoSeries:
            return dict.fromkeys(formulas, arb("nan"))

    def holds(sample: Values) -> bool:
        try:
            return _agrees(family, sample, balls(sample), bound)
        except InputError:  # these values do not go together
            return True

    first, *others = family.samples
    bound = max(formulas) + 2 if order is None else order
    if doubtful := _undecided(family, field):
        raise family.needs_values(DIFFERENT, doubtful)
    if not all(abs(ball / found.terms[p].ball - 1) < 1e-12 for p, ball in balls(first).items()):
        raise NoSeries("a coefficient's formula disagrees with its value")
    for sample in others:
        if not holds(sample):
            culprits = [p for p in family.parameters if not holds(first | {p: sample[p]})]
            raise family.needs_values(DIFFERENT, culprits)


def _undecided(family: Family, field: Field) -> set[sp.Symbol]:
    """The parameters in a comparison, such as rho < 2, that chose a branch and may fail."""
    signs, found = Signs({}, family.requirements), set()
    exact = {str(v.above): v.above for v in field.decisions if v.exact and len(v.above) > 1}
    for polynomial in exact.values():
        for factor in field.factors(polynomial):
            margin = factor.as_base_exp()[0]
            plain = margin.is_Add and margin.is_polynomial() and not margin.has(Own)
            if plain and not (as_positive(margin).is_positive or signs.knows(margin)):
                found |= margin.free_symbols
    return found


def _remainder(
    family: Family, sample: Values, terms: Balls, decades: int, digits: int
) -> arb | None:
    """|mse - series| at eps = 10^-decades, or None where there is no error to compare with."""
    solved = family.solve(sample, decades, digits)
    if solved.regime in NO_ERROR:
        return None
    return abs(solved.mse - sum(k.mid() * power_of_ten(-decades * p) for p, k in terms.items()))


def _agrees(family: Family, sample: Values, terms: Balls, order: Fraction) -> bool:
    """Whether what the terms leave over is far below the last of them, and of about this order."""
    powers = [*terms, order]
    step = min(b - a for a, b in pairwise(powers))
    first, last = powers[0], powers[-2]
    for decades in _distances(family, step):
        digits = ceil(decades * (order - first)) + 10
        left = _remainder(family, sample, terms, decades, digits)
        size = max(abs(k.mid()) for k in terms.values())
        if left is None or left < size * power_of_ten(-decades * (last + 3 * order) / 4):
            return True
    return False


def _confirms(family: Family, sample: Values, terms: Balls) -> bool:
    """Whether the terms before the last leave a remainder of the last one's order.

    Either that term accounts for the remainder, or their ratio settles at another constant, as it
    does when a kink in a density adds to the term.
    """
    first, *_, last = terms
    shown, ratios = {p: k for p, k in terms.items() if p != last}, []
    for decades in _distances(family, min(b - a for a, b in pairwise(terms))):
        size = abs(terms[last].mid()) * power_of_ten(-decades * last)
        lost = (terms[first].mid() * power_of_ten(-decades * first) / size).log() / arb(10).log()
        left = _remainder(family, sample, shown, decades, max(ceil(float(lost)), 0) + 8)
        ratios.append(arb("nan") if left is None else left / size)
        if abs(ratios[-1] - 1) < TOLERANCE:
            return True
    return bool(abs(ratios[1] / ratios[0] - 1) < 10 * TOLERANCE)


def _is_whole(family: Family, sample: Values, terms: Balls) -> bool:
    """Whether the terms are all of mse. This far from the point, a later term would show."""
    size = sum(abs(k.mid()) * power_of_ten(-2 * p) for p, k in terms.items())
    left = _remainder(family, sample, terms, 2, EXACT_DIGITS + 5)
    return left is None or bool(left < size * power_of_ten(-EXACT_DIGITS))


def _distances(family: Family, step: Fraction) -> list[int]:
    """A cheap distance from the point, and a safe one in case that is not yet near enough."""
    cheap = ceil(DECADES / min(step, Fraction(1)))
    return [cheap, max(family.depth, 2 * cheap)]
