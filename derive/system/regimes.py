"""Where (15) has no root: the limits of the two sides that decide it, and what they say.

docs/regimes.md derives each criterion.
"""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, TAU, C
from derive.sides.cones import dimension, error_form
from derive.sides.generic import Moreau
from derive.sides.side import BY_C, BY_TAU, Side, Zoomed
from derive.sides.store import Store
from derive.system.equations import Saddle, equation
from numeric.terms import Named, Own, replace, unfold

ONE = sp.S.One


class Criterion(NamedTuple):
    """The problem is in `regime` when `statement` holds; `relations` are its formulas."""

    regime: str
    statement: str
    relations: tuple[sp.Basic, ...]


def least_delta(loss: Side, regularizer: Side, store: Store) -> sp.Expr:
    return regularizer.escape(store) / (1 - loss.escape(store))


def tangents(loss: Side, regularizer: Side) -> tuple[Side, ...]:
    """The problem as alpha tends to 0, if the loss has a kink at the noise; otherwise nothing."""
    near = (loss.tangent(), regularizer.tangent()) if loss.kink_at_law else (None,)
    return tuple(filter(None, near)) if all(near) else ()


def least_sets(loss: Side, regularizer: Side) -> tuple[Side, ...]:
    """The constraints that both functions be least, if they can hold together; or nothing."""
    if not (regularizer.has_flat_bottom or (loss.least_at_law and regularizer.least_at_law)):
        return ()
    sets = [side.minimizers() for side in (loss, regularizer)]
    return tuple(filter(None, sets)) if all(s and s.square_integrable for s in sets) else ()


def fit_moments(saddle: Saddle) -> list[sp.Expr]:
    """For two constraints: delta E r^2 and delta E r' at ALPHA; E w^2 and E prox' at C."""
    moments = [
        DELTA * saddle.loss.combine(-2 * TAU**2 * BY_TAU, ALPHA, TAU),
        DELTA * saddle.loss.combine(TAU * BY_C / ALPHA, ALPHA, TAU),
        saddle.regularizer.combine(error_form(C, TAU), C, TAU),
        saddle.regularizer.combine(1 - TAU * BY_C / C, C, TAU),
    ]
    return [replace(moment, {TAU: ONE}) for moment in moments]


def criteria(loss: Side, regularizer: Side, store: Store) -> tuple[Criterion, ...]:
    found: list[Criterion] = []
    for test in (_unbounded, _zero_loss, _at_a_kink, _interpolation):
        try:
            found += test(loss, regularizer, store)
        except TypeError:  # where the law lies depends on a parameter's value
            continue
    # Under a generic law a limit's envelope would be printed under the function's own name.
    return tuple(c for c in found if not any(unfold(r).has(Moreau) for r in c.relations))


def _saddle(sides: tuple[Side, ...], store: Store) -> Saddle:
    return Saddle(*(side.envelope(store) for side in sides))


def _unbounded(loss: Side, regularizer: Side, store: Store) -> Iterator[Criterion]:
    if least := least_delta(loss, regularizer, store):
        yield Criterion("unbounded", "The error is unbounded when", (sp.Le(DELTA, least),))


def _zero_loss(loss: Side, regularizer: Side, store: Store) -> Iterator[Criterion]:
    if not (sets := least_sets(loss, regularizer)):
        return
    if loss.least_at_law and regularizer.least_at_law:
        room, size = (dimension(side, store) for side in sets)
        relation = sp.Gt(DELTA * (1 - room), size, evaluate=False)
        yield Criterion("exact_recovery", "Recovery is exact when", (relation,))
    if loss.has_flat_bottom or (regularizer.has_flat_bottom and not regularizer.is_cone):
        distance, _, error, freedom = fit_moments(_saddle(sets, store))
        relations = (equation(ALPHA**2, error), sp.Le(distance, (C * freedom) ** 2, evaluate=False))
        statement = (
            "The minimizers are not unique when the following has solutions with $c > 0$, and "
            "their errors lie in the range that $alpha^2$ then takes:"
        )
        yield Criterion("non_unique", statement, relations)


def _at_a_kink(loss: Side, regularizer: Side, store: Store) -> Iterator[Criterion]:
    near = tangents(loss, regularizer)
    if not near or any(isinstance(side, Zoomed) for side in near):
        return
    size = regularizer.escape(store) if regularizer.is_cone else dimension(regularizer, store)
    size = 1 if size == 1 else size if size.is_Symbol else Named("Dbar", size)
    enough = sp.Gt(DELTA, size + DELTA * dimension(loss, store), evaluate=False)
    if regularizer.is_constraint:
        yield Criterion("exact_recovery", "Recovery is exact when", (enough,))
        return
    yield Criterion("exact_recovery", "Recovery is exact for some $lam$ when", (enough,))
    saddle, k = _saddle(near, store), Own("k", positive=True)
    slope = replace(saddle.solved_for(NU), {ALPHA: ONE, KAPPA: k})
    beta = Named(
        "beta", sp.sqrt(replace(saddle.solved_for(BETA), {ALPHA: ONE, KAPPA: k})), positive=True
    )
    t = Named("xi_lam", LAM / beta, positive=True)
    distance = replace(saddle.regularizer.combine(error_form(C, t), C, t), {C: ONE})
    relation = sp.Gt(slope, beta * sp.sqrt(Named("D", distance, positive=True)), evaluate=False)
    yield Criterion(
        "exact_recovery", "It is exact at a given $lam$ when, for some $k > 0$,", (relation,)
    )


def _interpolation(loss: Side, regularizer: Side, store: Store) -> Iterator[Criterion]:
    margin = loss.envelope(store).zero_residual(ALPHA, KAPPA)
    if margin is not None:
        relation = sp.Lt(margin + KAPPA, KAPPA, evaluate=False)
        yield Criterion("interpolation", "The residual is zero when the solution has", (relation,))
    fit = loss.minimizers()
    if fit and fit.square_integrable and not regularizer.is_constraint:
        saddle, t = _saddle((fit, regularizer), store), Own("t", positive=True)
        distance, share, _, _ = fit_moments(saddle)
        relations = (
            equation(ALPHA**2, saddle.regularizer.combine(error_form(C, t), C, t)),
            equation(C**2, distance / share**2),
            equation(share, saddle.regularizer.combine(1 - t * BY_C / C, C, t)),
        )
        statement = (
            "As $lam$ falls to 0 with too few measurements for one minimizer of the loss, the "
            "estimator interpolates, and $alpha$, $c$ and $t$ solve"
        )
        yield Criterion("interpolation", statement, relations)
