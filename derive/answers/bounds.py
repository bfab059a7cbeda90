"""What no convex loss can beat, from the Fisher information of the noise (Remark 5.3.3)."""

from fractions import Fraction
from typing import Any

import sympy as sp

from derive.answers.axis import SCAN_BITS, Axis, number, roots
from derive.answers.compiled import pair
from derive.answers.setting import failing, require_values
from derive.answers.solve import bits_of
from derive.errors import InputError, TheoryError
from derive.model import catalogue
from derive.model.functions import Unspecified
from derive.model.laws import Law
from derive.model.statement import Model
from derive.model.symbols import ALPHA, V
from derive.sides.build import side_of, sides_of
from derive.sides.mixture import atomic_weight, has_finite_information, sources_of
from derive.sides.side import LOSS
from derive.sides.store import Slots, Store
from numeric.formula import Formula
from numeric.precision import MP, working
from numeric.program import Inputs
from numeric.terms import Named, Quadrature, Slope

BELOW = 6.0
STEP = 0.35  # of the scan, in log alpha


def information(noise: Law, spread: sp.Expr, store: Store) -> sp.Expr:
    """The Fisher information of spread G + Z."""
    sources = sources_of(noise, LOSS, store)
    density = Named("q", sp.Add(*(source.density(V, spread) for source in sources)), positive=True)
    marks = [mark for source in sources for mark in source.features(spread)]
    lo, hi = noise.support if spread == 0 else (-sp.oo, sp.oo)
    return Quadrature(Slope(density, V) ** 2 / density, V, lo, hi, V, marks)


def lower_bound(model: Model, weak: bool, digits: int | None) -> Any:
    """The least alpha^2 with delta alpha^2 I(alpha G + Z) >= Dbar; or, if `weak`, (39)."""
    noise, delta, dimension = _checked(model)
    bits, store = bits_of(digits), Slots()
    if delta <= dimension:
        return MP.inf
    with failing("the bound"):
        if weak:
            if not has_finite_information(noise):
                return MP.zero
            formula = Formula([information(noise, sp.S.Zero, store)], list(store.data))
            [fisher] = formula.precise(Inputs(store.data.values()), bits + 4)
            with working(bits + 8):
                return number(dimension / (delta - dimension)) / fisher
        if sp.Rational(delta) * atomic_weight(noise) >= dimension:
            return MP.zero  # alpha^2 I tends to the atoms' weight
        formula = Formula([ALPHA**2 * information(noise, ALPHA, store)], [ALPHA, *store.data])
        tables = Inputs(store.data.values())

        def margin(alpha: Fraction, accuracy: int) -> Any:
            inputs = Inputs([alpha], tables)
            [scaled] = (accuracy < 40 and formula.doubles(inputs, 1e-10)) or formula.precise(
                inputs, accuracy
            )
            with working(accuracy + 16):
                return MP.log(scaled * number(delta / dimension))

        # Below the law's own scales, alpha^2 I only grows with alpha. Above them it is enough.
        axis, lo, hi = Axis(Fraction(0), None), -tables.spread - BELOW, tables.spread
        while margin(axis.at(lo, 0), SCAN_BITS) > 0:
            lo -= BELOW
        while margin(axis.at(hi, 0), SCAN_BITS) < 0:
            hi += 1
        grid = [axis.at(lo + k * STEP, 0) for k in range(int((hi - lo) / STEP) + 2)]
        with working(bits + 8):
            return number(next(roots(margin, grid, bits + 2))) ** 2


def _checked(model: Model) -> tuple[Law, Fraction, Fraction]:
    regularizer = (
        catalogue.none() if isinstance(model.regularizer, Unspecified) else model.regularizer
    )
    if model.noise is None:
        raise InputError("noise: the bound depends on its law. Give one, such as normal(0, 1).")
    require_values(model.noise.parameters | regularizer.parameters | model.delta.free_symbols)
    _, side = sides_of(Model(regularizer=regularizer, signal=model.signal, lam=model.lam))
    if model.row_scale is not None or not side.is_cone:
        raise TheoryError(
            "lower_bound: it holds for iid designs, without a regularizer or with a cone. Use "
            "none, cone(dbar) or descent_cone(g)."
        )
    dimension = pair(side_of(catalogue.square(), None, LOSS), side).least_delta
    return (
        model.noise,
        Fraction(str(model.delta if model.delta.is_Rational else model.delta.evalf(2000))),
        dimension,
    )
