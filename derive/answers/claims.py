"""An equation from a user's draft, tested at the saddle points of sampled problems."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import sympy as sp

from derive.answers.drafts import X0, Evaluator, read_equation
from derive.answers.family import Family
from derive.answers.setting import MOMENTS, Setting, failing, setting, with_values
from derive.answers.solve import Point, Regime
from derive.errors import InputError, TheoryError, about
from derive.model import catalogue
from derive.model.arguments import as_function, as_law
from derive.model.functions import Cone, Unspecified
from derive.model.statement import Model
from derive.model.symbols import DELTA, LAM
from numeric.precision import MP, bits_for, working

DIGITS, AGREEING = 34, 25
LEVELS = (-2.4, -1.1, 0.0, 1.1, 2.4)  # over the samples, each parameter visits each of these
ATTEMPTS = 12
# What stands in for a part that the problem leaves generic. Some have no symmetry to hide behind,
# and each law has the second moment that its scale names.
STAND_INS = {
    "loss": ("huber(0.8)", "quantile(0.3)", "square"),
    "regularizer": ("l1", "elastic_net(0.6)", "quantile(0.3) + ridge", "ridge"),
    "noise": (
        "normal(0.6*sigma_z, 0.8*sigma_z)",
        "0.75*normal(0, 0.5*sigma_z) + 0.25*normal(sigma_z, 1.5*sigma_z)",
    ),
    "signal": (
        "0.75*point(0) + 0.25*normal(1.2*sigma_x, 1.6*sigma_x)",
        "0.5*normal(-0.2*sigma_x, 0.6*sigma_x) + 0.5*normal(0.4*sigma_x, 1.2*sigma_x)",
        "0.36*point(0) + 0.64*point(1.25*sigma_x)",
    ),
}
Sample = dict[str, str]


@dataclass(frozen=True)
class Verdict:
    """Whether the equation held at every sample. `counterexample` is the first where it failed."""

    holds: bool
    samples: tuple[Sample, ...]
    counterexample: Sample | None


def check(model: Model, values: Mapping[str, Any], equation: Any) -> Verdict:
    with about("equation"):
        names = [symbol.name for symbol in (*model.parameters, *MOMENTS.values())]
        left, right = read_equation(equation, [n for n in names if n not in ("delta", "lam")])
    tested = []
    for sample, found, point in _samples(model, values, sp.Tuple(left, right)):
        tested.append(sample)
        with about("equation"), failing("a side of the equation"):
            unequal = _unequal(left, right, found, point)
        if unequal:
            return Verdict(False, tuple(tested), sample | unequal)
    if not tested:
        raise TheoryError(
            "check: the equations hold at an interior solution, and no sampled problem has one. "
            "Give other values."
        )
    return Verdict(True, tuple(tested), None)


def _unequal(left: sp.Expr, right: sp.Expr, found: Setting, point: Point) -> Sample | None:
    """The two sides, if they differ by more than the saddle point's last digits explain.

    No tolerance relative to the sides would do: both are zero in kappa nu - 1 = 0, and a tail
    probability of 1e-80 is not zero. So the point is moved a little, and a true equation is one
    that this spoils.
    """
    draw, bits = random.Random(0), bits_for(DIGITS)

    def nudge(value: Any) -> Any:
        with working(bits + 32):
            return value * (1 + MP.mpf(draw.uniform(1, 2)) / 10 ** (AGREEING + 1))

    (a, b), (moved_a, moved_b) = Evaluator(found, point, nudge, bits)(left, right)
    with working(bits + 32):
        rounding = max(abs(a), abs(b)) / 10 ** (DIGITS - 2)
        if abs(a - b) <= abs(moved_a - moved_b - (a - b)) / 10**4 + rounding:
            return None
        shown = next(n for n in (15, 25, DIGITS) if MP.nstr(a, n) != MP.nstr(b, n))
        return {"left": MP.nstr(a, shown), "right": MP.nstr(b, shown)}


def _samples(
    model: Model, values: Mapping[str, Any], equation: sp.Basic
) -> Iterator[tuple[Sample, Setting, Point]]:
    """Interior solutions, at seeded values of whatever the problem leaves open."""
    parts = {name: getattr(model, name) for name in STAND_INS}
    generic = [name for name, part in parts.items() if isinstance(part, Unspecified | None)]
    if isinstance(model.regularizer, Cone) or model.regularizer == catalogue.none():
        needed = equation.has(X0, MOMENTS["signal"])
        generic = [name for name in generic if needed or name != "signal"]
    draw = random.Random(0)
    for k in range(len(LEVELS)):
        texts = {name: STAND_INS[name][k % len(STAND_INS[name])] for name in generic}
        stand_ins: dict[str, Any] = {
            n: (as_law if n in MOMENTS else as_function)(t) for n, t in texts.items()
        }
        whole = replace(model, **stand_ins)
        given = with_values(whole, values)[0]
        free = sorted(s.name for s in given.parameters | ({given.delta, given.lam} & {DELTA, LAM}))
        family = Family.of(whole, values, free, None)
        for attempt in range(ATTEMPTS if free else 1):
            at = {}
            for name in free:
                order = random.Random(name).sample(LEVELS, len(LEVELS))
                level = draw.choice(LEVELS) if attempt else order[k]
                at[name] = _drawn(family, name, level + draw.uniform(-0.4, 0.4))
            try:
                found = setting(whole, {**values, **at})
            except (InputError, TheoryError):  # these values break a requirement or a hypothesis
                if free:
                    continue
                raise
            point = found.solve(found.lam, DIGITS)
            if point.regime == Regime.INTERIOR:
                yield texts | {name: f"{float(v):.10g}" for name, v in at.items()}, found, point
                break
        if not (free or generic):
            return


def _drawn(family: Family, name: str, level: float) -> Fraction:
    axis = family.axis(name)
    if name in (moment.name for moment in MOMENTS.values()) and axis.lo is None:
        axis = replace(axis, lo=Fraction(0))
    end = axis.hi if axis.lo is None else axis.lo
    if end is None:
        return Fraction(f"{level:.3g}")
    return end + Fraction(f"{float(axis.at(level, 0) - end):.3g}")
