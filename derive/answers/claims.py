"""An equation from a user's draft, tested at the saddle point."""

import random
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import sympy as sp

from derive.answers.axis import fraction
from derive.answers.family import Family
from derive.answers.setting import MOMENTS, Setting, failing, with_values
from derive.answers.solve import Point, Regime
from derive.errors import InputError, TheoryError, about, nearest
from derive.model import catalogue, reader
from derive.model.arguments import as_function, as_law
from derive.model.exact import exact
from derive.model.functions import Unspecified
from derive.model.laws import Law
from derive.model.statement import Model
from derive.model.symbols import DELTA, LAM, V, parameter, parameters_of
from derive.sides.generic import E, Moreau, Prox
from derive.sides.graph import graph_of
from derive.sides.joint import DRAW, Joint
from derive.sides.mixture import second_moment, sources_of
from derive.sides.prox import X
from derive.sides.separable import CURVATURE
from derive.sides.side import LOSS, REGULARIZER, Role, Side
from derive.sides.store import Store
from numeric.formula import Formula
from numeric.precision import MP, bits_for, working
from numeric.program import Constant, Inputs
from numeric.terms import Named, Own

DIGITS, AGREEING, SAMPLES, ATTEMPTS = 32, 25, 5, 40
VARIABLES = ("alpha", "beta", "nu", "kappa", "tau_g", "tau_h", "mse")
RANDOM = {name: Own(name, real=True) for name in ("G", "H", "Z", "X0")}
NAMES = {
    **{name: Own(name, positive=True) for name in VARIABLES},
    **{"delta": DELTA, "lam": LAM, **RANDOM, "X_0": RANDOM["X0"]},
}
# What stands in for a part that the problem leaves generic. None has a symmetry to hide behind.
STAND_INS = {
    "loss": ("huber(0.8)", "quantile(0.3)", "square"),
    "regularizer": ("l1", "elastic_net(0.6)", "ridge"),
    "noise": ("normal(0.2, 0.7)", "0.8*normal(0, 0.4) + 0.2*normal(0.5, 2)"),
    "signal": ("0.7*point(0) + 0.3*normal(0.4, 2)", "0.6*point(0) + 0.4*point(1.3)"),
}


@dataclass(frozen=True)
class Verdict:
    """Whether the equation held at every sample. `counterexample` is the first where it failed."""

    holds: bool
    samples: tuple[dict[str, str], ...]
    counterexample: dict[str, str] | None


def read_equation(given: Any) -> tuple[sp.Expr, sp.Expr]:
    text = f"{given.lhs} = {given.rhs}" if isinstance(given, sp.Eq) else given
    if not isinstance(text, str):
        raise InputError("expected text, such as 'kappa*nu = 1'.")
    text = text.translate(str.maketrans("[];′ℓ", "(),'l")).replace("_ell", "_l")
    text = re.sub(r"\b(e|prox)('*)_([lf])('*)", lambda m: f"{m[1]}_{m[3]}{len(m[2] + m[4])}", text)
    sides = re.split(r"(?<![<>!=])==?(?!=)(?![^()]*\))", re.sub(r"\bE\s*\(", "mean(", text))
    if len(sides) != 2:
        raise InputError("it needs one = between its two sides.")
    left, right = (reader.scalar(reader.read(side, NAMES, CALLS)) for side in sides)
    return left, right


def _call(name: str, count: int, build: Callable[..., sp.Expr]) -> reader.Constructor:
    def call(args: list[Callable[..., Any]], keywords: dict[str, Callable[..., Any]]) -> sp.Expr:
        if len(args) != count or keywords:
            raise InputError(f"write it as {name}.")
        return build(*(reader.scalar(arg(NAMES)) for arg in args))

    return call


CALLS = {"mean": _call("E[...]", 1, E)} | {
    f"{word}_{letter}{order}": _call(f"{word}_{letter}(x, tau)", 2, partial(kind, Own(letter), order))
    for word, kind, orders in (("e", Moreau, 3), ("prox", Prox, 2))
    for letter in "lf"
    for order in range(orders)
}


def check(model: Model, values: Mapping[str, Any], equation: Any) -> Verdict:
    with about("equation"):
        left, right = read_equation(equation)
        known = {symbol.name for symbol in (*model.parameters, *MOMENTS.values())}
        for symbol in parameters_of(sp.Tuple(left, right)):
            if symbol.name not in known:
                advice = (
                    nearest(symbol.name, [*known, *NAMES]) or f" It has {', '.join(sorted(known))}."
                )
                raise InputError(f"{symbol} is not a name in this problem.{advice}")
    tested = []
    for sample, setting, point in _samples(model, values):
        with failing("a side of the equation"):
            a, b, size = _evaluate(left, right, setting, point)
        tested.append(sample)
        with working(bits_for(DIGITS)):
            if not abs(a - b) <= size * MP.mpf(10) ** -AGREEING:
                failure = {**sample, "left": MP.nstr(a, 15), "right": MP.nstr(b, 15)}
                return Verdict(False, tuple(tested), failure)
    if not tested:
        raise TheoryError("check: no sampled problem has an interior solution. Give other values.")
    return Verdict(True, tuple(tested), None)


def _samples(
    model: Model, values: Mapping[str, Any]
) -> Iterator[tuple[dict[str, str], Setting, Point]]:
    """Interior solutions, at seeded values of whatever the problem leaves open."""
    draw, found = random.Random(0), 0
    given, read = with_values(model, values)
    free = {s.name for s in given.parameters | ({given.delta, given.lam} & {DELTA, LAM})}
    missing = [name for name in STAND_INS if isinstance(getattr(given, name), Unspecified | None)]
    missing = [name for name in missing if name not in MOMENTS or MOMENTS[name].name not in read]
    for attempt in range(ATTEMPTS if free or missing else 1):
        texts = {name: STAND_INS[name][attempt % len(STAND_INS[name])] for name in missing}
        parts = {
            name: (as_law if name in MOMENTS else as_function)(text) for name, text in texts.items()
        }
        family = Family.of(replace(model, **parts), values, sorted(free), None)
        at = [_drawn(family, name, draw) for name in family.names]
        try:
            setting = replace(
                family, names=(), values={**values, **dict(zip(family.names, at, strict=True))}
            ).setting([])[0]
        except InputError:  # the values break a requirement that ties two of them
            continue
        point = setting.solve(setting.lam, DIGITS)
        if point.regime == Regime.INTERIOR:
            yield (
                {**texts, **{n: f"{float(v):g}" for n, v in zip(family.names, at, strict=True)}},
                setting,
                point,
            )
            if (found := found + 1) == SAMPLES:
                return


def _drawn(family: Family, name: str, draw: random.Random) -> Fraction:
    axis = family.axis(name)
    if axis.lo is None and axis.hi is None:
        return Fraction(draw.randrange(-200, 200), 100)
    return Fraction(f"{float(axis.at(draw.uniform(-1.2, 1.2), 0)):.3g}")


def _evaluate(
    left: sp.Expr, right: sp.Expr, setting: Setting, point: Point
) -> tuple[Any, Any, Any]:
    """The two sides, and the size of their terms."""
    store, model = Store(), setting.model
    values = {NAMES[name]: exact(fraction(getattr(point, name))) for name in VARIABLES}
    values |= {
        DELTA: model.delta,
        LAM: setting.at(setting.lam).lam,
        **{parameter(n): v for n, v in setting.values},
    }
    laws = {LOSS: model.noise, REGULARIZER: model.signal or setting.signal}
    for role, law in laws.items():
        moment = MOMENTS[role.law]
        if law is not None and moment not in values and sp.Tuple(left, right).has(moment):
            own = Store()
            root = sp.sqrt(second_moment(sources_of(law, role, own), role))
            values[moment] = root and exact(fraction(Constant(root, own.data).value(bits_for(DIGITS + 8))))
    sides = {LOSS: setting.sides.loss, REGULARIZER: setting.sides.regularizer}

    def mean(body: sp.Expr) -> sp.Expr:
        on_loss = body.has(RANDOM["G"], RANDOM["Z"])
        if on_loss and body.has(RANDOM["H"], RANDOM["X0"]):
            raise InputError(
                "equation: an expectation is over G and Z, or over H and X0. Split it."
            )
        role = LOSS if on_loss else REGULARIZER
        return _mean(body, sides[role], laws[role], role, store)

    exprs = [side.xreplace(values).replace(E, mean) for side in (left, right)]
    if stray := sp.Tuple(*exprs).atoms(Moreau, Prox) | sp.Tuple(*exprs).free_symbols & {
        *RANDOM.values(),
        LAM,
    }:
        raise InputError(
            f"equation: {str(min(stray, key=str))[:40]} has no value here. Put it inside E[...]."
        )
    terms = [sp.Abs(t, evaluate=False) for e in exprs for t in sp.Add.make_args(e)]
    formula = Formula([*exprs, sp.Add(*terms)], list(store.data))
    a, b, size = formula.precise(Inputs(store.data.values()), bits_for(DIGITS))
    return a, b, size


def _mean(body: sp.Expr, side: Side, law: Law | None, role: Role, store: Store) -> sp.Expr:
    """Writes the body in the prox, its argument and the draw, which `Joint` integrates over."""
    gaussian, drawn = (RANDOM[name] for name in (("G", "Z") if role == LOSS else ("H", "X0")))
    calls = body.atoms(Moreau, Prox)
    graph, c, tau = graph_of(catalogue.none()), sp.S.One, sp.S.One
    if calls:
        graph, (letter, _, x, tau) = getattr(side, "graph", None), next(iter(calls)).args
        c = sp.expand(x - drawn).coeff(gaussian)
        plain = sp.expand(x - drawn - c * gaussian) == 0 and c.is_number and c > 0
        if (
            graph is None
            or not plain
            or len({(k.args[0], *k.args[2:]) for k in calls}) > 1
            or letter.name != "lf"[role != LOSS]
        ):
            raise InputError(
                "equation: in one expectation, the prox and envelope of a scalar function must all "
                "be at the same (a*G + Z, tau) for the loss, or (a*H + X0, tau) for f."
            )
        c, tau = Named("c", c, positive=True), Named("t", tau, positive=True)
    formula = sp.Piecewise(
        *((arc.formula, arc.end.at >= V) for arc in graph.arcs[:-1]), (graph.arcs[-1].formula, True)
    )
    orders = {
        Moreau: (formula + (X - V) ** 2 / (2 * tau), (X - V) / tau, CURVATURE),
        Prox: (V, 1 - tau * CURVATURE),
    }
    body = body.xreplace({call: orders[call.func][call.args[1]] for call in calls})
    body = body.xreplace({gaussian: ((X if calls else V) - DRAW) / c, drawn: DRAW})
    if law is None:
        raise InputError(f"{role.law}: the equation depends on its law. Give one.")
    return Joint(graph, law, role, c, tau, store).expect(body)
