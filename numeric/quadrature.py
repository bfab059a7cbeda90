"""Double-exponential quadrature on arrays of doubles or of balls, with a measured error.

The error reported is the change from halving the step. That is far above the true error of a rule
that has converged, and it is what decides whether a result's digits are accepted.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import asinh, ceil, log, log2, pi
from typing import Any

import numpy as np

from numeric.budget import spend
from numeric.errors import Unconverged
from numeric.panels import DOUBLE_BITS, MAX_PANELS, Arrays, Body, Feature, Interval, intervals

FIRST_LEVEL = 2  # a step of 1/4
SPLITS_IN_DOUBLES = 6
MAX_SPAN = 56  # in first-level steps: nodes as close as exp(-2e6) to an end


@lru_cache(maxsize=512)
def _grid(arithmetic: Arrays, level: int, first: int, last: int) -> tuple[np.ndarray, ...]:
    """t, exp(pi sinh t) and its derivative, at the points that a level adds in first..last."""
    scale = 2 ** (level - FIRST_LEVEL)
    steps = (
        np.arange(first * scale + 1, last * scale, 2) if scale > 1 else np.arange(first, last + 1)
    )
    f, t = arithmetic.functions, arithmetic.array(steps / 2**level)
    growth = f["exp"](f["pi"]() * f["sinh"](t))
    return steps, growth, f["pi"]() * f["cosh"](t) * growth


@dataclass
class Panel(Interval):
    """An interval and the rule's state on it."""

    span: tuple[int, int] = (0, 0)
    level: int = FIRST_LEVEL
    terms: Any = None  # weighted first-level values, by node
    value: Any = None
    size: Any = None  # the integral of the magnitude
    change: Any = None
    settled: bool = False
    median: Any = None  # where to split it, once it has reached the last level

    def nodes(self, arithmetic: Arrays) -> tuple[np.ndarray, np.ndarray]:
        steps, growth, slope = _grid(arithmetic, self.level, *self.span)
        if self.lo is None or self.hi is None:
            offset = growth * self.scale
            return (self.hi - offset if self.lo is None else offset + self.lo), slope * self.scale
        share = (self.hi - self.lo) / (growth + 1)
        # Measured from the nearer end, so that a singularity there is resolved.
        x = np.where(steps < 0, share * growth + self.lo, self.hi - share)
        return x, share * (slope / (growth + 1))


class Rule:
    """Integrates several functions at once. The first `checked` of them decide the step."""

    def __init__(self, arithmetic: Arrays, body: Body, checked: int, axes: int) -> None:
        self.arithmetic, self.body, self.checked, self.axes = arithmetic, body, checked, axes
        self.max_level = max(7, ceil(log2(arithmetic.goal)) + 2)

    def integrate(self, panels: list[Panel]) -> tuple[Any, Any]:
        self._begin(panels, 0)
        seen = None  # the integrals and their errors when a panel was last split
        # Doubles cannot tell a narrow feature from rounding, so they leave it to balls early.
        most = (
            len(panels) + SPLITS_IN_DOUBLES if self.arithmetic.bits <= DOUBLE_BITS else MAX_PANELS
        )
        while len(panels) <= most:
            size = sum(panel.size for panel in panels)
            todo = [p for p in panels if not p.settled and self._excess(p, size) > -2]
            value: Any = sum(p.value for p in panels)
            error = sum(self._error(p) for p in panels)
            if not todo:
                if seen:
                    moved = abs(self.arithmetic.midpoints(value[: self.checked] - seen[0]))
                    if (moved > 8 * (seen[1] + error)).any():
                        raise Unconverged("an integrand has a feature that the rule keeps losing")
                return value, error
            for panel in todo:
                if panel.level < self.max_level:
                    self._refine(panel, size)
                else:
                    seen, halves = (value[: self.checked], error + size / 2**20), _split(panel)
                    self._begin(halves, size)
                    panels = [p for p in panels if p is not panel] + halves
        raise Unconverged("an integrand has too many narrow features")

    def _evaluate(self, panel: Panel) -> np.ndarray:
        """Weighted values, indexed by node, by function and by the enclosing loops."""
        x, weights = (a.reshape(-1, *[1] * self.axes) for a in panel.nodes(self.arithmetic))
        weights = weights / 2**panel.level
        terms = np.stack(np.broadcast_arrays(*(weights * f for f in self.body(x))), axis=1)
        if self.arithmetic.bits > DOUBLE_BITS:
            spend(terms[:, 0].size, self.arithmetic.bits)
        return terms

    def _bits_above(self, small: Any, size: Any) -> np.ndarray:
        """log2(small / size) + goal, as floats: positive where `small` matters."""
        size = size + self.arithmetic.negligible
        empty = np.asarray(size == 0, dtype=bool)
        one = self.arithmetic.array([1.0])[0]  # Arb's functions crash on a plain number
        ratio = np.where(small == 0, one, small) / np.where(empty, one, size)
        bits = np.asarray(self.arithmetic.functions["log"](ratio)).astype(float) / log(2)
        return np.where(small == 0, -np.inf, bits + self.arithmetic.goal)

    def _excess(self, panel: Panel, size: Any) -> float:
        # Two coarse levels can agree by chance; only a negligible panel stops that early.
        error = panel.change if panel.level > FIRST_LEVEL + 1 else panel.size * 1024
        return float(self._bits_above(error, size).max())

    def _begin(self, panels: list[Panel], known_size: Any) -> None:
        """Takes the first level, and keeps to the nodes that matter."""
        for panel in panels:
            length = panel.scale if panel.lo is None or panel.hi is None else panel.hi - panel.lo
            depth = self.arithmetic.goal * log(2) + 12
            depth += float(self.arithmetic.functions["log"](length / panel.finest + 1))
            reach = ceil(2**FIRST_LEVEL * asinh(depth / pi))
            panel.span = (-reach, reach)
            self._first_level(panel)
        size = known_size + sum(panel.size for panel in panels)
        for panel in panels:
            while not self._trim(panel, size):
                before = panel.size
                self._first_level(panel)
                size = self.arithmetic.magnitudes(size - before + panel.size)

    def _first_level(self, panel: Panel) -> None:
        panel.terms = self._evaluate(panel)
        magnitudes = self.arithmetic.magnitudes(panel.terms[:, : self.checked])
        panel.size = self.arithmetic.magnitudes(magnitudes[self._finite(panel.terms)].sum(axis=0))

    def _finite(self, terms: np.ndarray) -> np.ndarray:
        return self.arithmetic.finite(terms).reshape(len(terms), -1).all(axis=1)

    def _trim(self, panel: Panel, size: Any) -> bool:
        """Narrows the span to the terms that matter, or widens it and says so by False."""
        terms, finite = panel.terms, self._finite(panel.terms)
        bits = self._bits_above(self.arithmetic.magnitudes(terms[:, : self.checked]), size)
        matters = np.flatnonzero(finite & (bits.reshape(len(terms), -1).max(axis=1) > -8))
        if not finite.any():
            raise Unconverged("an integrand is not finite at this precision")
        if not len(matters):
            panel.value, panel.settled = terms[finite].sum(axis=0), True
            panel.change = panel.size
            return True
        first, last = matters[0] - 1, matters[-1] + 1
        if not finite[max(first, 0) : last + 1].all():
            raise Unconverged("an integrand is not finite at this precision")
        lo, hi = panel.span
        if first < 0 or last >= len(terms):
            outermost = terms[[0] * int(first < 0) + [-1] * int(last >= len(terms)), : self.checked]
            noise = self.arithmetic.magnitudes(outermost - self.arithmetic.midpoints(outermost))
            if (self._bits_above(noise, size) > -8).any():
                raise Unconverged("an integrand cancels at one of its limits")
            panel.span = (lo - 2 * int(first < 0), hi + 2 * int(last >= len(terms)))
            if max(map(abs, panel.span)) > MAX_SPAN:
                raise Unconverged("an integral does not converge at one of its limits")
            return False
        panel.span = (lo + int(first), lo + int(last))
        panel.value, panel.change = terms[first : last + 1].sum(axis=0), panel.size
        return True

    def _refine(self, panel: Panel, whole: Any) -> None:
        panel.level += 1
        terms = self._evaluate(panel)
        if not self._finite(terms).all():
            raise Unconverged("an integrand is not finite at this precision")
        value, last_change = panel.value / 2 + terms.sum(axis=0), panel.change
        panel.change = abs(self.arithmetic.midpoints((value - panel.value)[: self.checked]))
        size = panel.size / 2 + self.arithmetic.magnitudes(terms[:, : self.checked]).sum(axis=0)
        panel.value, panel.size = value, self.arithmetic.magnitudes(size)
        panel.settled = self._is_noise(panel, last_change, whole)
        if panel.level == self.max_level:
            panel.median = self._median(panel, terms, whole)

    def _is_noise(self, panel: Panel, last_change: Any, whole: Any) -> bool:
        """Whether the change is rounding, which more nodes will not help."""
        if self.arithmetic.bits <= DOUBLE_BITS:  # then it is small, and has stopped shrinking
            before, now = (
                self._bits_above(c, panel.size).max() for c in (last_change, panel.change)
            )
            return bool(before - 3 < now < self.arithmetic.goal - 20)
        small = self._bits_above(panel.change, whole) < -2
        return panel.level > FIRST_LEVEL + 1 and bool((self._is_rounding(panel) | small).all())

    def _is_rounding(self, panel: Panel) -> np.ndarray:
        """For each integral, whether its radius explains its change."""
        value = panel.value[: self.checked]
        radius = self.arithmetic.magnitudes(value - self.arithmetic.midpoints(value))
        return np.asarray(panel.change < 16 * radius, dtype=bool)

    def _median(self, panel: Panel, terms: np.ndarray, whole: Any) -> Any:
        """Where to cut: with half of the least settled integral's weight on each side."""
        unsettled = self._bits_above(panel.change, whole)
        worst = np.where(self._is_rounding(panel), -np.inf, unsettled).argmax()
        weights = self.arithmetic.magnitudes(
            terms[:, : self.checked].reshape(len(terms), -1)[:, worst]
        )
        running = self.arithmetic.midpoints(np.cumsum(weights))
        x = panel.nodes(self.arithmetic)[0][np.argmax(running > running[-1] / 2)]
        if panel.lo is not None and panel.hi is not None:
            # A cut right beside an end would leave the rest as hard as the whole.
            length, sqrt = panel.hi - panel.lo, self.arithmetic.functions["sqrt"]
            for end, way in ((panel.lo, 1), (panel.hi, -1)):
                if 0 < way * (x - end) < length / 2**30:
                    return self.arithmetic.midpoints(end + way * sqrt(way * (x - end) * length))
        return self.arithmetic.midpoints(x)

    def _error(self, panel: Panel) -> Any:
        if panel.lo is None or panel.hi is None:
            return panel.change
        rounding = (abs(panel.lo) + abs(panel.hi)) / (panel.hi - panel.lo) / 2**self.arithmetic.bits
        return panel.change + panel.size * rounding


def _split(panel: Panel) -> list[Panel]:
    end = panel.hi if panel.lo is None else panel.lo
    ends = (panel.lo, panel.median), (panel.median, panel.hi)
    return [Panel(lo, hi, panel.finest, abs(panel.median - end)) for lo, hi in ends]


def integrate(
    arithmetic: Arrays,
    body: Body,
    checked: int,
    lo: Any,
    hi: Any,
    position: Body | None,
    features: list[Feature],
    axes: int,
) -> tuple[Any, Any]:
    """The integrals of `body`'s results, and the errors of the first `checked`.

    An infinite limit is None. `axes` counts the array axes of enclosing loops.
    """
    panels = [Panel(**vars(part)) for part in intervals(arithmetic, lo, hi, position, features)]
    return Rule(arithmetic, body, checked, axes).integrate(panels)
