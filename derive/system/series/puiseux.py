"""Truncated series in rational powers of a small positive eps."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import inf, prod
from typing import Any

from derive.system.series.values import Field, NoSeries, Value

Terms = dict[Fraction, Value]
ZERO = Fraction(0)


class Cancelled(Exception):
    """Every term that was kept has cancelled, so more must be kept."""


class Series:
    """The terms, plus O(eps^order). None is kept `reach` or more orders beyond the first.

    With no terms and an infinite order, it is zero or vanishes faster than any power.
    """

    def __init__(self, field: Field, reach: Fraction, terms: Terms, order: Any = inf) -> None:
        powers = sorted(p for p, value in terms.items() if p < order and not value.is_zero)
        if powers and powers[-1] >= powers[0] + reach:
            order = next(p for p in powers if p >= powers[0] + reach)
        self.field, self.reach, self.order = field, reach, order
        self.terms = {p: terms[p] for p in powers if p < order}
        self.start: Any = powers[0] if powers else order

    def like(self, terms: Terms, order: Any = inf) -> Series:
        return Series(self.field, self.reach, terms, order)

    def constant(self, value: Value | Fraction | int) -> Series:
        return self.like({ZERO: value if isinstance(value, Value) else self.field.number(value)})

    def __getitem__(self, power: Fraction) -> Value:
        if power >= self.order:
            raise Cancelled
        return self.terms.get(power) or self.field.number(0)

    @property
    def sign(self) -> int:
        """The sign for all small eps."""
        return 0 if self.start == inf else self[self.start].sign

    @property
    def diverges(self) -> bool:
        return self.start < 0 and self.sign != 0

    def __add__(self, other: Series) -> Series:
        terms, order = dict(self.terms), min(self.order, other.order)
        for power, value in other.terms.items():
            if power < order:
                terms[power] = terms[power] + value if power in terms else value
        return self.like(terms, order)

    def __neg__(self) -> Series:
        return self.like({power: -value for power, value in self.terms.items()}, self.order)

    def __sub__(self, other: Series) -> Series:
        return self + -other

    def __mul__(self, other: Series) -> Series:
        return self._times(other, self.start + other.start + self.reach)

    def _times(self, other: Series, limit: Any) -> Series:
        order = min(self.start + other.order, other.start + self.order)
        terms: Terms = {}
        for p, a in self.terms.items():
            for q, b in other.terms.items():
                if (power := p + q) >= min(order, limit):
                    order = min(order, power)
                    break
                terms[power] = terms[power] + a * b if power in terms else a * b
        return self.like(terms, order)

    def __pow__(self, exponent: Fraction | int) -> Series:
        if exponent.denominator == 1 and exponent >= 0:
            return prod([self] * int(exponent), start=self.constant(1))
        if not self.terms and exponent > 0:
            return self.like({}, self.order * exponent)
        if self.sign == 0:
            raise NoSeries("the equations divide by a quantity that vanishes to all orders")
        first, rest = self[self.start], list(self.terms.items())[1:]
        small = self.like({p - self.start: v / first for p, v in rest}, self.order - self.start)

        def binomial(n: int) -> Fraction:
            return prod((Fraction(exponent - k, k + 1) for k in range(n)), start=Fraction(1))

        return small.into(binomial) * self.like({self.start * exponent: first**exponent})

    def into(self, coefficient: Callable[[int], Value | Fraction]) -> Series:
        """The sum of coefficient(n) self^n, for a series that tends to zero."""
        if self.start <= 0:
            raise Cancelled
        total, power, n = self.constant(coefficient(0)), self, 1
        limit = self.reach + (0 if total.terms else self.start)
        while power.terms and power.start < limit:
            total += power * self.constant(coefficient(n))
            power, n = power._times(self, limit), n + 1
        return self.like(total.terms, min(total.order, power.start, self.order))
