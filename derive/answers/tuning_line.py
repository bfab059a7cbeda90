"""The minimum along one parameter, with the parameters after it at their own optimum.

Each valley of a scan is followed, at whatever accuracy it takes to tell its values apart, to a
root of the derivative, to a change of regime or to an end of the range.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from math import inf, log
from typing import Any, NamedTuple

from derive.answers.axis import Axis, between, number
from derive.answers.roots import SIMPLE, Sharpened, root_between
from derive.answers.solve import Regime
from derive.answers.thresholds import regions
from derive.answers.tuning_goal import Goal, Values
from derive.answers.tuning_scan import (
    FINE_STEP,
    STRIDE,
    VANISHED,
    Scan,
    has_soared,
    is_settling_high,
    scan,
    valleys,
    worth_adding,
)
from derive.errors import DeriveError, InputError, MissingValue, TheoryError
from derive.model.statement import ZERO_PLUS
from numeric.errors import Unconverged
from numeric.precision import MP, working

ROUGH_BITS = 36  # of the values in a scan
FIRST_SLOPE_BITS = 24  # doubles serve, for a difference quotient too
APPROACH = (16, 32, 64, 128, 256, 512, 1024)  # each step of a limit, in powers of two


class Optimum(NamedTuple):
    value: Any
    regime: Regime
    at: Values  # to solve at
    intervals: dict[str, tuple[Any, Any]]  # for a name that stands for an interval or a limit
    earlier: Values | None = None  # where a limit is only approached: the step before `at`

    def standing_for(self, name: str, lo: Any, hi: Any) -> "Optimum":
        return self._replace(intervals={**self.intervals, name: (lo, hi)})


class Recovered(Exception):
    """Ends the search at any depth: nothing beats exact recovery."""

    def __init__(self, optimum: Optimum) -> None:
        self.optimum = optimum


def best(goal: Goal, fixed: Values, bits: int, depth: int = 0) -> Optimum:
    """The optimum over the names that are not fixed.

    With a `depth` it is the final answer, and values are told apart down to that many bits.
    """
    if len(fixed) < len(goal.order):
        return Line(goal, fixed, goal.order[len(fixed)], bits, depth).optimum()
    found = Optimum(*goal.value(fixed, bits), fixed, {})
    if found.value == 0 and found.regime == Regime.EXACT_RECOVERY:
        raise Recovered(found)
    return found


@dataclass
class Line:
    goal: Goal
    fixed: Values
    name: str
    bits: int
    depth: int
    solved: dict[tuple[Any, int], Optimum] = field(default_factory=dict)
    refusals: list[DeriveError] = field(default_factory=list)

    def optimum(self) -> Optimum:
        values = self._scan()
        points = sorted(values)
        if min(values.values()) == inf:
            if self.refusals and not self.solved:
                raise self.refusals[0]
            return Optimum(inf, Regime.UNBOUNDED, self.fixed, {})
        found = [
            optimum
            for first, last in valleys([values[x] for x in points])
            for optimum in self._floors(points, first, last)
        ]
        return min(found, key=lambda optimum: optimum.value)

    @cached_property
    def _axis(self) -> Axis:
        return self.goal.family.axis(self.name)

    @cached_property
    def _grid(self) -> list[Fraction]:
        """It reaches further where an outer name is extreme, since the optimum may follow that."""
        sizes = (abs(x) for x in self.fixed.values() if isinstance(x, Fraction) and x)
        extreme = max((abs(log(x.numerator) - log(x.denominator)) for x in sizes), default=0)
        return self._axis.grid(self.goal.family.reach + min(round(extreme), 500), FINE_STEP)

    def _at(self, x: Any, bits: int) -> Optimum:
        if (x, bits) not in self.solved:
            self.solved[x, bits] = best(self.goal, {**self.fixed, self.name: x}, bits)
        return self.solved[x, bits]

    def _answer(self, x: Any) -> Optimum:
        return best(self.goal, {**self.fixed, self.name: x}, self.bits, self.depth)

    def _value(self, x: Fraction, bits: int = ROUGH_BITS) -> Any:
        """Infinite where the value makes no valid problem, as lo > hi does in box(lo, hi)."""
        try:
            return self._at(x, bits).value
        except MissingValue:
            raise
        except (InputError, TheoryError) as refusal:
            self.refusals.append(refusal)
            return inf

    def _cuts(self, bits: int) -> list[Fraction]:
        if not self.depth or self.name != self.goal.order[-1] or self.refusals:
            return []
        return regions(self.goal.along(self.name, self.fixed), bits)[0]

    def _scan(self) -> Scan:
        grid, stops = self._grid, []
        if not self.goal.is_thorough:  # only lam: in delta, an error can soar and come down again
            stops = [is_settling_high, has_soared] if self.name == "lam" else [is_settling_high]
        values = scan(self._value, grid, self.goal.at_once(self.fixed, self.name, grid), stops)
        more = set(worth_adding(values, grid)) if self.depth else set()
        if any(found.regime != Regime.INTERIOR for found in self.solved.values()):
            cuts = self._cuts(max(self.bits, 54))
            more |= self._axis.near(cuts) | {x for x in cuts if x.denominator <= SIMPLE}
        return values | {x: self._value(x) for x in sorted(more)}

    def _rise(self, a: Fraction, b: Fraction) -> int:
        """The sign of the change from a to b; 0 if the deepest accuracy cannot tell."""
        bits, deepest = ROUGH_BITS, max(self.depth, self.bits)
        while True:
            fa, fb = self._value(a, bits), self._value(b, bits)
            with working(bits + 16):
                if fa < VANISHED:
                    return 0
                if abs(MP.mpf(fb) - fa) > MP.ldexp(min(fa, fb), 2 - bits):
                    return 1 if fb > fa else -1
            if bits >= deepest:
                return 0
            bits = min(4 * bits, deepest)

    def _floors(self, points: list[Fraction], first: int, last: int) -> Iterator[Optimum]:
        """The lowest points of one valley, descending from each of its walls."""
        lower, upper = first > 0, last < len(points) - 1
        if lower and upper and first == last:
            yield self._bottom(*points[first - 1 : first + 2])
            return
        if not (lower or upper):  # the scan is level from end to end
            first = last = len(points) // 2
            rise = self._rise(points[first], points[first + 1])
            if rise == 0:
                yield self._answer(between(*self._axis.ends)).standing_for(
                    self.name, *self._axis.ends
                )
                return
            yield self._descent(
                points[first:] if rise < 0 else points[first + 1 :: -1], int(rise < 0)
            )
        if lower:
            yield self._descent(points[first - 1 : last + 2], None if upper else 1)
        if upper:
            yield self._descent(points[max(first - 1, 0) : last + 2][::-1], None if lower else 0)

    def _descent(self, path: list[Fraction], end: int | None) -> Optimum:
        """Follows a path that starts downhill and leads to that `end` of the range, or a wall."""
        if end is not None and self.depth:
            path = [*path, *self._onwards(path[-1], end)]
        for before, x, after in zip(path, path[1:], path[2:], strict=False):
            rise = self._rise(x, after)
            if rise > 0:
                return self._bottom(*sorted((before, x, after)))
            if rise == 0:
                return self._answer(x) if end is None else self._end(x, end)
        return self._answer(path[-1]) if end is None else self._end(path[-1], end)

    def _onwards(self, x: Fraction, end: int) -> list[Fraction]:
        """The points past the last one scanned, and far beyond the grid where that is cheap."""
        outwards = self._grid[:: 1 if end else -1]
        rest = [y for y in outwards if (y > x if end else y < x)][STRIDE - 1 :: STRIDE]
        powers = APPROACH[:5] if self.goal.is_thorough else ()
        return rest + [self._axis.beyond(outwards[-1], end, power) for power in powers]

    def _bottom(self, a: Fraction, x: Fraction, b: Fraction) -> Optimum:
        """The minimum between a and b, given that x is lower than both."""
        deepest = max(self.depth, 3 * self.bits) + self.bits
        slope = Sharpened(partial(self._slope, b - a), self.bits, deepest, FIRST_SLOPE_BITS)
        for _ in range(12):
            if (here := slope(x)) == 0:
                return self._answer(x)
            wall = a if here is not None and here > 0 else b
            there = slope(wall) if self._value(wall) < inf else None
            if here is not None and there is not None and here * there < 0:
                return self._answer(root_between(slope, x, wall, here, there, self.bits))
            if self._value(wall) == inf and abs(wall - x) < abs(x) / 2**40:
                break
            # The slopes do not bracket it yet, so the values narrow the valley.
            middle = (x + wall) / 2
            if self._rise(x, middle) < 0:
                a, x, b = sorted((x, middle, wall))
            else:
                a, b = (middle, b) if wall == a else (a, middle)
        return self._edge(a, x, b)

    def _slope(self, width: Fraction, x: Fraction, bits: int) -> Any:
        """The relative change over a valley's width. Inner names at their optimum add nothing."""
        scale = min(width, self._axis.room(x))
        slope = None
        if self.goal.measure == "mse":
            innermost = self.name == self.goal.order[-1]
            at = {**self.fixed, self.name: x}
            if innermost or not (inner := self._at(x, bits)).intervals:
                slope = self.goal.slope(at if innermost else inner.at, self.name, bits)
        if slope is not None:
            with working(bits + 16):
                return slope * number(scale)
        self._value(x)  # it may be in exact recovery
        # Elsewhere a central difference, with bits to spare for the subtraction.
        shift = bits // 2 + 2
        low, high = (self._value(x + h * scale / 2**shift, bits + shift) for h in (-1, 1))
        with working(2 * bits):
            change = MP.ldexp(MP.mpf(high) - low, shift)
            return change / (high + low) if 0 < high + low < inf else None

    def _edge(self, a: Fraction, x: Fraction, b: Fraction) -> Optimum:
        """The metric falls all the way to a threshold, beyond which it has no finite limit."""
        if not self.depth:
            return self._answer(x)
        for cut in self._cuts(2 * self.bits + 80):
            if a <= cut <= b:
                steps = range(self.bits // 2, 2 * self.bits + 20, self.bits // 2)
                return self._limit([cut + (x - cut) / 2**p for p in (0, *steps)], cut)
        raise TheoryError(
            f"tune: the best {self.name} is near {float(x):.3g}, at the edge of the values that "
            "give a finite, unique error. Give it a value."
        )

    def _end(self, last: Fraction, end: int) -> Optimum:
        """At the end of the range itself if it may be used, else by approach."""
        limit = self._axis.ends[end]
        if self.name == "lam" and end == 0:
            return self._answer(ZERO_PLUS).standing_for(self.name, limit, limit)
        if self._axis.closed[end]:
            return self._answer(limit)
        if not self.depth and self.bits <= ROUGH_BITS:
            return self._at(last, self.bits).standing_for(self.name, limit, limit)
        return self._limit([self._axis.beyond(last, end, p) for p in (0, *APPROACH)], limit)

    def _limit(self, approach: list[Fraction], limit: Any) -> Optimum:
        previous = self._at(approach[0], self.bits)
        for step, x in enumerate(approach[1:]):
            found = self._answer(x).standing_for(self.name, limit, limit)
            found = found._replace(earlier=previous.at)
            with working(self.bits + 16):
                falls = step >= 3 and found.value < MP.ldexp(previous.value, -APPROACH[step] // 16)
                if falls or min(found.value, previous.value) < VANISHED:
                    return found._replace(value=MP.zero)
                if abs(found.value - previous.value) <= MP.ldexp(found.value, 4 - self.bits):
                    return found
            if found.value > previous.value:
                break
            previous = found
        raise Unconverged(f"the error does not settle as {self.name} nears {float(limit):g}")
