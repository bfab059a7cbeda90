"""The values of a parameter at which the regime changes, or at which two errors cross."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any

from derive.answers import regimes
from derive.answers.axis import between, number
from derive.answers.compiled import Compiled, Pair, pair
from derive.answers.family import Family
from derive.answers.roots import Margin, roots
from derive.answers.setting import Setting, failing
from derive.answers.solve import Regime, digits_for, is_bounded, solve
from derive.model.statement import ZERO_PLUS
from derive.model.symbols import DELTA, LAM, TAU, C
from derive.sides.build import unpenalized
from derive.system.regimes import tangents
from numeric.formula import Formula
from numeric.precision import MP, working
from numeric.program import Inputs

STEP = 0.5  # of a scan, in the logarithm of the parameter

# Of two sides, lam, delta and bits. It changes sign where a regime may begin.
Criterion = Callable[[Pair, Any, Any, int], Any]


def _escape(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    with working(bits + 16):
        return number(Fraction(delta) / sides.least_delta - 1) if sides.least_delta else None


def _recovery(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    near = tangents(sides.loss, sides.regularizer)
    return regimes.recovery_margin(pair(*near), lam, delta, bits) if near else None


def _zero_loss(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    return regimes.zero_loss_margin(sides, delta, bits) if is_bounded(sides, delta) else None


def _zero_residual(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    if (formula := sides.compiled.zero_residual) is None:
        return None
    point = solve(sides, lam, delta, digits_for(bits))
    if not 0 < point.mse < MP.inf:
        return None
    with working(bits + 16):
        at = Inputs((point.alpha, point.kappa), sides.inputs(lam, delta))
        return formula.precise(at, 24)[0] / point.kappa


@lru_cache(maxsize=32)
def _zero_prox(compiled: Compiled) -> Formula | None:
    margin = compiled.saddle.regularizer.zero_residual(C, TAU)
    return None if margin is None else Formula([margin], [C, TAU, LAM, DELTA, *compiled.slots])


def _zero_estimate(sides: Pair, lam: Any, delta: Any, bits: int) -> Any:
    """The prox of a norm is zero in every coordinate at once, which recovers x0 = 0."""
    if not sides.regularizer.least_at_law or (formula := _zero_prox(sides.compiled)) is None:
        return None
    beta = solve(sides, lam, delta, digits_for(bits)).beta
    if not 0 < beta < MP.inf:
        return None
    with working(bits + 16):
        return formula.precise(Inputs((beta, lam), sides.inputs(lam, delta)), 24)[0] / beta


CRITERIA = (_escape, _recovery, _zero_loss, _zero_residual, _zero_estimate)


def _pairs(setting: Setting) -> list[Pair]:
    """The problems whose regimes decide this one's."""
    sides = setting.sides
    if setting.model.lam != ZERO_PLUS or sides.regularizer.is_constraint:
        return [sides]
    fit = sides.loss.minimizers()
    limits = [pair(fit, sides.regularizer)] if fit and fit.square_integrable else []
    return [pair(sides.loss, unpenalized(sides.regularizer)), *limits]


def _margins(family: Family) -> Iterator[Margin]:
    @cache
    def problem(value: Fraction) -> tuple[list[Pair], Any, Any]:
        setting, lam = family.setting([value])
        return _pairs(setting), lam, setting.delta

    def margin(criterion: Criterion, which: int, value: Fraction, bits: int) -> Any:
        pairs, lam, delta = problem(value)
        return criterion(pairs[which], lam, delta, bits) if which < len(pairs) else None

    for which in range(2 if family.symbolic.lam == ZERO_PLUS else 1):
        yield from (partial(margin, criterion, which) for criterion in CRITERIA)


def regions(family: Family, bits: int) -> tuple[list[Fraction], list[Regime]]:
    """The thresholds of a family in one name, in order, and the regimes before and after each."""
    axis = family.axis(family.names[0])
    grid, found = axis.grid(family.reach, STEP), list[Fraction]()
    with failing("a threshold"):
        for margin in _margins(family):
            # A margin may be defined on one side of an earlier root only, and vanish close to it.
            for root in roots(margin, {*grid, *axis.near(found)}, bits):
                if all(abs(root - other) > abs(root) / 2 ** (bits - 4) for other in found):
                    found.append(root)
        found.sort()
        probes = (_probe(a, b) for a, b in pairwise([axis.ends[0], *found, axis.ends[1]]))
        states = [family.point([probe], None).regime for probe in probes]
    changes = [k for k in range(len(found)) if states[k] != states[k + 1]]
    return [found[k] for k in changes], [states[0], *(states[k + 1] for k in changes)]


def _probe(a: Any, b: Any) -> Fraction:
    """A value inside an interval that is not round: a regime may hold at a round one only."""
    middle = between(a, b)
    return middle + (between(middle, b) - middle) * Fraction(137, 1009)


def crossings(first: Family, second: Family, bits: int) -> list[Fraction]:
    """Where the two errors, both finite and not both zero, change order.

    One of the families may have no varying name, and so a constant error.
    """
    varying = [family for family in (first, second) if family.names]

    def gap(value: Fraction, accuracy: int) -> Any:
        digits = digits_for(accuracy)
        a, b = (f.point([value][: len(f.names)], digits).mse for f in (first, second))
        with working(accuracy + 16):
            return (MP.mpf(a) - b) / (a + b) if 0 < a + b < MP.inf else None

    axes, grid = [family.axis(family.names[0]) for family in varying], set[Fraction]()
    for family, axis in zip(varying, axes, strict=True):
        grid |= axis.near(regions(family, bits)[0])
    for axis in set(axes):
        grid |= set(axis.grid(max(family.reach for family in varying), STEP))
    shared = (x for x in grid if all(axis.ends[0] < x < axis.ends[1] for axis in axes))
    with failing("a crossing"):
        return list(roots(gap, shared, bits))
