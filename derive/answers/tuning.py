"""The parameter values at which the error, or another metric, is least.

Several parameters are tuned one inside the other. docs/tuning.md gives the method and its limits.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import Any

from derive.answers.axis import between
from derive.answers.family import Family
from derive.answers.setting import failing
from derive.answers.solve import Regime, bits_of
from derive.answers.thresholds import regions
from derive.answers.tuning_goal import Goal, Values
from derive.answers.tuning_line import Optimum, Recovered, best
from derive.errors import TheoryError
from derive.model.statement import ZERO_PLUS
from numeric.precision import MP, working

# Values that agree to this many bits count as equal: where digits are cheap, and elsewhere.
DEEP, SHALLOW = 2304, 100


def tune(family: Family, measure: str, digits: int | None) -> Optimum:
    goal, bits = Goal(family, measure), bits_of(digits)
    depth = DEEP if goal.is_thorough else SHALLOW
    with failing("the optimum"):
        try:
            found = best(goal, {}, bits, max(depth, bits))
        except Recovered as recovery:
            found = recovery.optimum
        if found.value == inf:
            raise TheoryError(
                f"tune: no value of {', '.join(family.names)} gives a finite, unique {measure}. "
                "Raise delta, or add a regularizer."
            )
        found = _widened(goal, _hidden_recovery(goal, found, bits) or found, bits)
    return _with_followers(goal, found)


def _stretches(
    goal: Goal, name: str, at: Values, regime: Regime, bits: int
) -> Iterator[tuple[Any, Any]]:
    """The intervals of one name that are in a regime, with the other names held."""
    cuts, states = regions(goal.along(name, at), bits)
    lo, hi = goal.family.axis(name).ends
    ends = pairwise([lo, *cuts, hi])
    return (interval for interval, state in zip(ends, states, strict=True) if state == regime)


def _hidden_recovery(goal: Goal, found: Optimum, bits: int) -> Optimum | None:
    """Exact recovery can hide between two points of a scan, so its own criterion is asked."""
    if goal.measure != "mse" or found.value == 0:
        return None
    if goal.family.setting(goal.listed(found.at))[0].sides.loss.kink_at_law:
        for name in goal.order:
            for interval in _stretches(goal, name, found.at, Regime.EXACT_RECOVERY, bits):
                at = {**found.at, name: between(*interval)}
                return Optimum(MP.zero, Regime.EXACT_RECOVERY, at, {})
    return None


def _widened(goal: Goal, found: Optimum, bits: int) -> Optimum:
    """Outside the interior a metric can be constant. Then the whole stretch is optimal."""
    if found.regime == Regime.INTERIOR or found.earlier:
        return found
    flat = {}
    for name in reversed(goal.order):
        if plateau := _plateau(goal, name, found, bits):
            flat[name] = plateau
            found = found._replace(at={**found.at, name: between(*plateau)})
    for name in list(flat)[:-1]:  # the names after it have moved since
        flat[name] = _plateau(goal, name, found, bits) or (found.at[name],) * 2
    limits = {name: (0, 0) for name, x in found.at.items() if x == ZERO_PLUS}
    return found._replace(intervals=found.intervals | limits | flat)


def _plateau(goal: Goal, name: str, found: Optimum, bits: int) -> tuple[Any, Any] | None:
    """The stretch of its regime around an optimum, if the metric is the same throughout."""

    def is_optimal(x: Any) -> bool:
        value = goal.value({**found.at, name: x}, bits)[0]
        with working(bits + 16):
            return bool(abs(value - found.value) <= MP.ldexp(found.value, 4 - bits))

    x = 0 if found.at[name] == ZERO_PLUS else found.at[name]
    for lo, hi in _stretches(goal, name, found.at, found.regime, bits):
        middle = between(lo, hi)
        if lo <= x <= hi and is_optimal(between(lo, middle)) and is_optimal(between(middle, hi)):
            return lo, hi
    return None


def _with_followers(goal: Goal, found: Optimum) -> Optimum:
    """While one name nears its limit, another may follow it, as lam follows Huber's rho to 0."""
    for name, before in (found.earlier or {}).items():
        x, (lo, hi) = found.at[name], goal.family.axis(name).ends
        if name in found.intervals or ZERO_PLUS in (x, before):
            continue
        if x - lo < (before - lo) / 2:
            found = found.standing_for(name, lo, lo)
        elif hi - x < (hi - before) / 2 or (hi == inf and x > 2 * abs(before)):
            found = found.standing_for(name, hi, hi)
    return found
