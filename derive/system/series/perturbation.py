"""The two equations solved order by order, with the Jacobian of their leading terms."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor, inf
from typing import Any, NamedTuple

from flint import arb

from derive.model.parametric import Values
from derive.system.series.balance import solved
from derive.system.series.expansion import Expansion, fraction
from derive.system.series.family import EPS, UNKNOWNS, Family
from derive.system.series.puiseux import ZERO, Cancelled, Series, Terms
from derive.system.series.values import Field, NoSeries, Value
from numeric.terms import Own

LEADING = (Own("A", positive=True), Own("K", positive=True))
JUST = Fraction(1, 100)  # an order plus this is the least reach that includes it
NUDGE = Fraction(1, 2)
GAP = 6  # how many orders past a term the next one is looked for
MAX_SLACK = 12
NEWTON_STEPS = 20
Pair = Sequence[Value]


class Found(NamedTuple):
    """The nonzero terms of mse, with none missing below `order`."""

    terms: Terms
    order: Fraction


def constants(field: Field, family: Family, sample: Values) -> Expansion:
    """Evaluates formulas in the parameters, at a sample of them."""
    balls = {p: field.number(fraction(sample[p])).ball for p in family.parameters}
    return Expansion(field, {p: field.generator(p, ball) for p, ball in balls.items()})


class Perturbation:
    """mse and kappa are eps^powers times series that start near the estimates.

    Orders are relative: to those powers, and to the first power of each equation's residual.
    """

    def __init__(
        self, family: Family, at: Expansion, powers: Sequence[Fraction], estimates: Sequence[arb]
    ) -> None:
        self.family, self.at, self.field, self.powers = family, at, at.field, powers
        self._slack = ZERO  # the orders that cancellation takes
        # Slightly off the root, so that only what cancels for all constants is seen to cancel.
        self.estimates = [
            (x * (1 + arb(k).sqrt() / 2**30)).mid() for x, k in zip(estimates, (2, 3), strict=True)
        ]
        self._starts = [ZERO, ZERO]
        near = self._residuals(self._alone([Value(self.field, x) for x in self.estimates]), None)
        if any(residual.start == inf for residual in near):
            raise NoSeries("the equations do not determine the leading order")
        self._starts = [residual.start for residual in near]
        self.leading = self._in_radicals() or self._by_newton()

    @staticmethod
    def _alone(leading: Pair) -> list[Terms]:
        return [{ZERO: value} for value in leading]

    def _residuals(self, unknowns: Sequence[Terms], order: Fraction | None) -> list[Series]:
        """The residuals through an order, or to their first term if that is None."""
        moving = {EPS: {Fraction(1): self.field.number(1)}}
        for symbol, power, terms in zip(UNKNOWNS, self.powers, unknowns, strict=True):
            moving[symbol] = {power + p: value for p, value in terms.items()}
        while self._slack <= MAX_SLACK:
            expand = Expansion(self.field, self.at.fixed, moving, (order or 0) + self._slack + JUST)
            try:
                rows = zip(self.family.equations, UNKNOWNS, self._starts, strict=True)
                found = [_shifted(expand(right) - expand(x), start) for right, x, start in rows]
                if all(
                    r.start < r.order or r.order == inf if order is None else r.order > order
                    for r in found
                ):
                    return found
            except Cancelled:
                pass
            self._slack += Fraction(1, 2)
        raise NoSeries("the equations cancel to every order that was tried")

    def _in_radicals(self) -> Pair | None:
        estimates = dict(zip(LEADING, self.estimates, strict=True))
        unknowns = {x: self.field.generator(x, ball) for x, ball in estimates.items()}
        first = [r[ZERO] for r in self._residuals(self._alone([*unknowns.values()]), ZERO)]
        if not all(value.exact for value in first):
            return None
        near = {x: value.rounded() for x, value in unknowns.items()}
        equations = [self.field.written(value.above) for value in first]
        root = solved(equations, estimates, lambda expr: self.at.value(expr, near).ball)
        return None if root is None else [self.at.value(root[x]) for x in LEADING]

    def _by_newton(self) -> Pair:
        """The root, as balls that leave room for ill conditioning."""
        point, radius = self.estimates, arb(2) ** (24 - self.field.goal)
        for _ in range(NEWTON_STEPS):
            values = [Value(self.field, x) for x in point]
            first = [r[ZERO] for r in self._residuals(self._alone(values), ZERO)]
            steps = [step.ball for step in _correction(self._jacobian(values), first)]
            point = [(x + step).mid() for x, step in zip(point, steps, strict=True)]
            if all(
                abs(step) < x * radius.sqrt() / 2**16 for x, step in zip(point, steps, strict=True)
            ):
                return [Value(self.field, x * arb(1, radius)) for x in point]
            if not all(abs(x / y - 1) < 0.1 for x, y in zip(point, self.estimates, strict=True)):
                break
        raise NoSeries("the leading terms of the equations do not balance")

    def _jacobian(self, leading: Pair) -> list[Pair]:
        """By columns: the response of the residuals to a term of order NUDGE in each unknown."""
        base, columns = self._residuals(self._alone(leading), NUDGE), []
        for k in range(2):
            nudged = self._alone(leading)
            nudged[k][NUDGE] = self.field.number(1)
            moved = self._residuals(nudged, NUDGE)
            columns.append([(a - b)[NUDGE] for a, b in zip(moved, base, strict=True)])
        return list(columns)

    def numerically(self, count: int) -> tuple[Found, list[Fraction]]:
        """Up to `count` terms of mse as balls, and the orders at which an unknown has a term."""
        leading = [value.rounded() for value in self.leading]
        unknowns, jacobian = self._alone(leading), self._jacobian(leading)
        orders, known = [ZERO], ZERO
        while len(unknowns[0]) < count and known < max(unknowns[0]) + GAP:
            horizon = Fraction(floor(known) + 1)
            residuals = self._residuals(unknowns, horizon)
            known = min(horizon, *(residual.start for residual in residuals))
            if known <= orders[-1]:
                raise NoSeries("the leading terms of the equations do not balance")
            if any(residual.start == known for residual in residuals):
                _extend(unknowns, known, jacobian, residuals)
                orders.append(known)
        return Found(self._error(unknowns), self.powers[0] + known), orders

    def exactly(self, orders: Sequence[Fraction]) -> Terms:
        """The terms of mse through these orders, with formulas as far as they can be had."""
        unknowns = self._alone(self.leading)
        jacobian = self._jacobian(self.leading) if orders[1:] else []
        for order in orders[1:]:
            _extend(unknowns, order, jacobian, self._residuals(unknowns, order))
        return self._error(unknowns)

    def _error(self, unknowns: Sequence[Terms]) -> Terms:
        return {self.powers[0] + order: value for order, value in unknowns[0].items()}


def _shifted(series: Series, start: Any) -> Series:
    return series.like({p - start: v for p, v in series.terms.items()}, series.order - start)


def _extend(
    unknowns: Sequence[Terms], order: Fraction, jacobian: Sequence[Pair], residuals: list[Series]
) -> None:
    steps = _correction(jacobian, [residual[order] for residual in residuals])
    for terms, step in zip(unknowns, steps, strict=True):
        if not step.is_zero:
            terms[order] = step


def _correction(jacobian: Sequence[Pair], residuals: Pair) -> Pair:
    (a, c), (b, d), (r, s) = *jacobian, residuals
    determinant = a * d - b * c
    return (b * s - d * r) / determinant, (c * r - a * s) / determinant
