"""Coefficients: a ball at sample values of the parameters and, while it stays small, a formula.

The formula is a rational function of generators such as rho, Phi(-rho) and sqrt(2). The ball
decides signs and zeros, so no identity between the generators ever has to be recognized.
"""

from __future__ import annotations

from fractions import Fraction
from math import prod
from typing import Any

import sympy as sp
from flint import arb, fmpq, fmpq_mpoly_ctx

GENERATORS = 96
MAX_MONOMIALS = 1_500  # a longer formula is given up, and only its ball goes on
POLYNOMIALS = fmpq_mpoly_ctx.get(("g", GENERATORS), "lex")
UNIT = POLYNOMIALS.constant(1)


class NoSeries(Exception):
    """The method does not apply. The message is the reason, as a clause."""


class Imprecise(Exception):
    """The working precision is too low to tell a coefficient from zero, or to give its digits."""


class Value:
    """A ball, with the polynomials above and below the line if it has a formula."""

    __slots__ = ("above", "ball", "below", "field")

    def __init__(self, field: Field, ball: arb, above: Any = None, below: Any = UNIT) -> None:
        self.field, self.ball, self.above, self.below = field, ball, above, below

    @property
    def exact(self) -> bool:
        return self.above is not None

    @property
    def is_zero(self) -> bool:
        if not self.ball.is_finite():
            raise NoSeries("a coefficient is not a finite real number")
        return bool(self.ball.contains(0))

    @property
    def sign(self) -> int:
        return 0 if self.is_zero else 1 if self.ball > 0 else -1

    def rounded(self) -> Value:
        return Value(self.field, self.ball)

    def __add__(self, other: Value) -> Value:
        ball = self.ball + other.ball
        if not (self.exact and other.exact):
            return Value(self.field, ball)
        common = self.below.gcd(other.below)
        mine, theirs = self.below / common, other.below / common
        return self.field.ratio(ball, self.above * theirs + other.above * mine, mine * other.below)

    def __neg__(self) -> Value:
        return Value(self.field, -self.ball, -self.above if self.exact else None, self.below)

    def __sub__(self, other: Value) -> Value:
        return self + -other

    def __mul__(self, other: Value | Fraction | int) -> Value:
        other = other if isinstance(other, Value) else self.field.number(other)
        ball = self.ball * other.ball
        if not (self.exact and other.exact):
            return Value(self.field, ball)
        return self.field.ratio(ball, self.above * other.above, self.below * other.below)

    def __truediv__(self, other: Value) -> Value:
        return self * other**-1

    def __pow__(self, exponent: Fraction | int) -> Value:
        if exponent.denominator > 1:
            return self.field.root(self, exponent.denominator) ** exponent.numerator
        if exponent >= 0:
            return prod([self] * int(exponent), start=self.field.number(1))
        if self.is_zero:
            raise NoSeries("the equations are singular in the limit")
        inverse = Value(self.field, 1 / self.ball)
        if self.exact:
            inverse = self.field.ratio(inverse.ball, self.below, self.above)
        return inverse**-exponent

    def formula(self) -> sp.Expr:
        return sp.Mul(*self.field.factors(self.above), *self.field.factors(self.below, -1))


class Field:
    """The generators met so far. Later ones come first in the order, so that radicals reduce."""

    def __init__(self, goal: int) -> None:
        self.goal, self.bits = goal, 3 * goal  # the bits of integrals and roots, and of arithmetic
        self.decisions: list[Value] = []  # those whose signs chose a branch
        self.exprs: dict[int, sp.Expr] = {}
        self.integrals: dict[Any, arb] = {}
        self.dropped_a_tail = False
        self._slots: dict[sp.Expr, int] = {}
        self._balls: dict[int, arb] = {}
        self._radicals: dict[int, tuple[int, Any]] = {}

    def number(self, value: Fraction | int) -> Value:
        rational = fmpq(value.numerator, value.denominator)
        return Value(self, arb(rational), POLYNOMIALS.constant(rational))

    def generator(self, expr: sp.Expr, ball: arb) -> Value:
        slot = self._slots.get(expr, GENERATORS - 1 - len(self._slots))
        if slot < 0:
            return Value(self, ball)
        self._slots[expr], self.exprs[slot], self._balls[slot] = slot, expr, ball
        return Value(self, ball, POLYNOMIALS.gen(slot))

    def ratio(self, ball: arb, above: Any, below: Any) -> Value:
        """In lowest terms, with radicals reduced and cleared from below where that is short."""
        if len(above) + len(below) > 8 * MAX_MONOMIALS:
            return Value(self, ball)
        for slot, (degree, relation) in reversed(self._radicals.items()):
            if not below.is_constant():
                lift = _rationalizer(below, slot, degree, relation)
                above, below = above * lift, below * lift % relation
            above %= relation
        common = above.gcd(below) * below.leading_coefficient()
        above, below = above / common, below / common
        small = len(above) + len(below) <= MAX_MONOMIALS
        return Value(self, ball, above, below) if small else Value(self, ball)

    def root(self, value: Value, degree: int) -> Value:
        if value.sign <= 0:
            raise NoSeries("the equations take a root of a number that is not positive")
        ball = value.ball.root(degree)
        if not value.exact:
            return Value(self, ball)
        result = self.number(1)
        for polynomial, side in ((value.above, 1), (value.below, -1)):
            content, factors = polynomial.factor()
            primes = sp.factorrat(abs(_rational(content)), limit=10_000)
            factors += [(POLYNOMIALS.constant(int(p)), int(k)) for p, k in primes.items()]
            for factor, count in factors:
                whole, rest = divmod(side * int(count), degree)
                size = self._ball(factor)
                base = Value(self, abs(size), factor if size > 0 else -factor)
                result *= base**whole * self._radical(base, degree) ** rest if rest else base**whole
        return Value(self, ball, result.above, result.below)

    def _radical(self, base: Value, degree: int) -> Value:
        expr = sp.Pow(self.written(base.above), sp.Rational(1, degree))
        radical = self.generator(expr, base.ball.root(degree))
        if radical.exact:
            self._radicals[self._slots[expr]] = degree, radical.above**degree - base.above
        return radical

    def _ball(self, polynomial: Any) -> arb:
        terms = (
            prod((self._balls[slot] ** k for slot, k in powers.items()), start=arb(number))
            for powers, number in monomials(polynomial)
        )
        return sum(terms, arb(0))

    def written(self, polynomial: Any) -> sp.Expr:
        terms = (
            sp.Mul(_rational(number), *(self.exprs[slot] ** k for slot, k in powers.items()))
            for powers, number in monomials(polynomial)
        )
        return sp.Add(*terms)

    def factors(self, polynomial: Any, power: int = 1) -> list[sp.Expr]:
        """A number, then powers of irreducible factors, each written so that it is positive."""
        content, factors = polynomial.factor()
        found = []
        for factor, count in factors:
            sign = -1 if len(factor) > 1 and self._ball(factor) < 0 else 1
            content *= sign ** int(count)
            found.append(self.written(sign * factor) ** (power * int(count)))
        return [_rational(content) ** power, *found]


def _rationalizer(below: Any, slot: int, degree: int, relation: Any) -> Any:
    """A factor that clears a radical from a denominator, or 1 if that would lengthen it."""
    if not below.degrees()[slot]:
        return UNIT
    radical = POLYNOMIALS.gen(slot)
    if shared := below.term_content().degrees()[slot]:
        return radical ** (-shared % degree)
    conjugate = 2 * (below % radical) - below
    norm = below * conjugate % relation
    return conjugate if degree == 2 and 0 < len(norm) <= len(below) else UNIT


def monomials(polynomial: Any) -> list[tuple[dict[int, int], fmpq]]:
    """Each term's powers, by the generator's slot, and its number."""
    slots = [slot for slot, degree in enumerate(polynomial.degrees()) if degree > 0]
    return [
        ({slot: int(powers[slot]) for slot in slots if powers[slot]}, number)
        for powers, number in polynomial.terms()
    ]


def _rational(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))
