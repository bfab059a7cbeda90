"""The parameter values at which the error, or another metric, is least.

Each parameter is scanned over its whole range, and every local minimum of the scan is refined to a
root of the derivative. Several parameters are tuned one inside the other.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

import numpy as np

from derive.answers.axis import SCAN_BITS, Axis, number, refined_root
from derive.answers.family import Family
from derive.answers.metrics import metric
from derive.answers.setting import failing
from derive.answers.solve import Regime, bits_of, digits_for
from derive.answers.sweep import Grid, quickly
from derive.answers.thresholds import regions
from derive.errors import TheoryError
from derive.model.statement import ZERO_PLUS
from numeric.errors import Unconverged
from numeric.precision import MP, working

SPARSE, SCAN_TOLERANCE = 8, 1e-11
FINE_STEP, COARSE_STEP = 0.25, 1.0  # of a scan in the logarithm: with arrays, and without


class Optimum(NamedTuple):
    """For each name still to tune: a value to solve at, and the interval that it stands for.

    That is one point for an ordinary minimum, and an end of the range for a limit.
    """

    value: Any
    at: tuple[Any, ...]
    intervals: tuple[tuple[Any, Any], ...]


@dataclass(frozen=True)
class Tuner:
    family: Family
    measure: str
    bits: int  # of the final answer; the scans need fewer

    def value(self, at: tuple[Any, ...], bits: int) -> Any:
        """The metric; infinite where the minimizers are not unique, so that it is never chosen."""
        if self.measure == "mse":
            value = self.family.point(at, digits_for(bits)).mse
        else:
            setting, lam = self.family.setting(at)
            value = metric(self.measure, setting, lam, digits_for(bits))
        return value if value == value else inf

    def best(self, fixed: tuple[Any, ...], bits: int) -> Optimum:
        """The optimum over the names after the `fixed` ones."""
        if len(fixed) == len(self.family.names):
            return Optimum(self.value(fixed, bits), (), ())
        axis = self.family.axis(self.family.names[len(fixed)])
        grid, scan = self._scan(fixed, axis)
        if min(scan) == inf:
            return Optimum(inf, (grid[-1], *self.best((*fixed, grid[-1]), bits).at), (axis.ends,))
        if interval := self._exact_interval(fixed, axis, min(scan)):
            return self._standing_for(fixed, axis.between(*interval), interval, bits)
        level = [k for k, value in enumerate(scan) if value <= min(scan) * (1 + 1e-11)]
        if len(level) == len(scan):
            return self._standing_for(fixed, axis.between(*axis.ends), axis.ends, bits)
        dips = [
            k
            for k in range(1, len(scan) - 1)
            if scan[k] <= min(scan[k - 1], scan[k + 1])
            and scan[k] * (1 + 1e-11) < max(scan[k - 1], scan[k + 1])
        ]
        found = [self._refined(fixed, grid[k - 1 : k + 2], bits) for k in dips]
        for end, k, inner in ((0, 0, 1), (1, -1, -2)):
            if scan[k] <= scan[inner] * (1 + 1e-11) and scan[k] < 2 * min(scan):
                found.append(self._at_end(fixed, axis, end, grid[k], bits))
        candidates = [optimum for optimum in found if optimum]
        least = min(optimum.value for optimum in candidates)
        with working(bits + 16):  # on a tie, an end of the range is the simpler answer
            return [c for c in candidates if c.value <= least * (1 + MP.ldexp(1, 6 - bits))][-1]

    def _scan(self, fixed: tuple[Any, ...], axis: Axis) -> tuple[list[Fraction], list[Any]]:
        general, innermost = self.family.general, len(fixed) + 1 == len(self.family.names)
        if not (
            innermost and self.measure == "mse" and general and general.compiled.system.takes_arrays
        ):
            grid = axis.grid(self.family.reach, COARSE_STEP)
            return grid, [self.best((*fixed, x), SCAN_BITS + 8).value for x in grid]
        grid = axis.grid(self.family.reach, FINE_STEP)
        axes = (*(np.array([x], dtype=object) for x in fixed), np.array(grid, dtype=object))
        errors = quickly(self.family, Grid(axes), SCAN_TOLERANCE)["mse"].tolist()
        # Where doubles fail, far out or in another regime, fewer points are solved one by one.
        kept = [k for k, error in enumerate(errors) if error == error or k % SPARSE == 0 or k == len(grid) - 1]
        values = [errors[k] if errors[k] == errors[k] else self.value((*fixed, grid[k]), SCAN_BITS) for k in kept]
        return [grid[k] for k in kept], values

    def _flat_regions(
        self, fixed: tuple[Any, ...], axis: Axis, regime: Regime, bits: int
    ) -> list[tuple[Any, Any]]:
        cuts, states = regions(self.family.at(fixed, 1), bits)
        ends = [axis.ends[0], *cuts, axis.ends[1]]
        return [(ends[k], ends[k + 1]) for k, state in enumerate(states) if state == regime]

    def _exact_interval(
        self, fixed: tuple[Any, ...], axis: Axis, least: Any
    ) -> tuple[Any, Any] | None:
        """Exact recovery can hide between two points of a scan, so its own criterion is asked."""
        if self.measure != "mse" or len(fixed) + 1 < len(self.family.names):
            return None
        loss = self.family.setting((*fixed, axis.between(*axis.ends)))[0].sides.loss
        if not (least == 0 or loss.kink_at_law):
            return None
        intervals = self._flat_regions(fixed, axis, Regime.EXACT_RECOVERY, self.bits)
        return intervals[0] if intervals else None

    def _standing_for(
        self, fixed: tuple[Any, ...], x: Any, interval: tuple[Any, Any], bits: int
    ) -> Optimum:
        rest = self.best((*fixed, x), bits)
        return Optimum(rest.value, (x, *rest.at), (interval, *rest.intervals))

    def _slope(self, fixed: tuple[Any, ...], x: Fraction, bits: int) -> Any:
        """The derivative in this name. The inner names are at their optimum, so they add nothing."""
        at = (
            (*fixed, x, *self.best((*fixed, x), bits).at)
            if len(fixed) + 1 < len(self.family.names)
            else (*fixed, x)
        )
        if self.measure == "mse":
            point = self.family.point(at, digits_for(bits))
            if (slope := self.family.slope(at, len(fixed), point, bits)) is not None:
                return slope
        # Elsewhere a central difference, with enough bits to spare for the subtraction.
        step = (abs(x) or 1) / Fraction(2 ** (bits // 2 + 4))
        low, high = (
            self.value((*fixed, x + h, *at[len(fixed) + 1 :]), 3 * bits // 2 + 8)
            for h in (-step, step)
        )
        with working(2 * bits):
            return (
                (high - low) / number(2 * step) / (high + low) * 2 if 0 < high + low < inf else None
            )

    def _refined(self, fixed: tuple[Any, ...], around: list[Fraction], bits: int) -> Optimum | None:
        def slope(x: Fraction, accuracy: int) -> Any:
            return self._slope(fixed, x, accuracy)

        middle = slope(around[1], bits)
        a, b = around[:2] if middle is None or middle > 0 else around[1:]
        fa, fb = (middle if x == around[1] else slope(x, bits) for x in (a, b))
        if fa is not None and fb is not None and fa < 0 < fb:
            x = refined_root(slope, a, b, fa, fb, bits)
            return self._standing_for(fixed, x, (x, x), bits)
        return self._by_values(fixed, around, bits)

    def _by_values(
        self, fixed: tuple[Any, ...], around: list[Fraction], bits: int
    ) -> Optimum | None:
        """A minimum next to a change of regime, where the derivative does not tell: it lies on one."""
        cuts = (
            [x for x in regions(self.family.at(fixed, 1), bits)[0] if around[0] < x < around[2]]
            if len(fixed) + 1 == len(self.family.names)
            else []
        )
        options = [self._standing_for(fixed, x, (x, x), bits) for x in cuts]
        return min(options, key=lambda optimum: optimum.value, default=None)

    def _at_end(
        self, fixed: tuple[Any, ...], axis: Axis, end: int, last: Fraction, bits: int
    ) -> Optimum:
        """The limit at an end of the range: at the end itself if it may be used, else by approach."""
        limit, name = axis.ends[end], self.family.names[len(fixed)]
        if name == "lam" and end == 0:
            found = self._standing_for(fixed, ZERO_PLUS, (limit, limit), bits)
            innermost = len(fixed) + 1 == len(self.family.names)
            if innermost and self.family.point((*fixed, last), None).regime == Regime.INTERPOLATION:
                [flat, *_] = self._flat_regions(fixed, axis, Regime.INTERPOLATION, bits)
                return self._standing_for(fixed, axis.between(*flat), flat, bits)
            return found
        if axis.closed[end]:
            return self._standing_for(fixed, limit, (limit, limit), bits)
        previous = self._standing_for(fixed, last, (limit, limit), bits)
        for power in (16, 32, 64, 128, 256, 512, 1024):
            x = last * 2**power if abs(limit) == inf else limit + (last - limit) / 2**power
            found = self._standing_for(fixed, x, (limit, limit), bits)
            with working(bits + 16):
                if abs(found.value - previous.value) <= MP.ldexp(found.value, -bits):
                    return found
                if found.value < MP.ldexp(previous.value, -power // 8):
                    return found._replace(value=MP.zero)  # it falls like a power
            previous = found
        raise Unconverged(f"the error keeps falling as {name} nears {limit}")


def tune(family: Family, measure: str, digits: int | None) -> Optimum:
    with failing("the optimum"):
        bits = bits_of(digits)
        optimum = Tuner(family, measure, bits).best((), bits)
    if optimum.value == inf:
        raise TheoryError(
            f"tune: no value of {', '.join(family.names)} gives a finite, unique {measure}. "
            "Raise delta, or add a regularizer."
        )
    return optimum
