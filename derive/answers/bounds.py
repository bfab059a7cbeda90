"""What no convex loss can beat, from the Fisher information of the noise (Remark 5.3.3)."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import sympy as sp

from derive.answers.axis import fraction, number
from derive.answers.compiled import pair
from derive.answers.roots import SCAN_BITS, Bracket, Sharpened, brackets, root_between
from derive.answers.setting import failing, require_values
from derive.answers.solve import bits_of
from derive.errors import InputError, TheoryError
from derive.model import catalogue
from derive.model.components import Normal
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

BELOW = 6.0  # e-folds under the law's own scales
STEP = 1.25  # the least ratio of two values of alpha in the scan
DOUBLE_SLACK = Fraction(45, 10**14)  # of alpha, so that its square has 12 digits


def information(noise: Law, spread: sp.Expr, store: Store) -> sp.Expr:
    """The Fisher information of spread G + Z."""
    sources = sources_of(noise, LOSS, store)
    density = Named("q", sp.Add(*(source.density(V, spread) for source in sources)), positive=True)
    marks = [mark for source in sources for mark in source.features(spread)]
    marks += _troughs(noise, spread)
    lo, hi = noise.support if spread == 0 else (-sp.oo, sp.oo)
    return Quadrature(Slope(density, V) ** 2 / density, V, lo, hi, V, marks)


def _troughs(noise: Law, spread: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Where one normal mode gives way to the next, and how fast: the score changes sign there."""
    modes = sorted((c.mean, c.variance, w) for w, c in noise.terms if isinstance(c, Normal) and w)
    widest = {mean: (sp.sqrt(spread**2 + variance), weight) for mean, variance, weight in modes}
    for (a, (s, v)), (b, (t, w)) in pairwise(widest.items()):
        width = s * t / (b - a + s + t)
        yield (a * t + b * s) / (s + t) + width * sp.log(v * t / (w * s)), width


def lower_bound(model: Model, weak: bool, digits: int | None) -> Any:
    """The least alpha^2 with delta alpha^2 I(alpha G + Z) >= Dbar; or, if `weak`, (39)."""
    noise, delta, dimension = _checked(model)
    if delta <= dimension:
        return MP.inf
    with failing("the bound"):
        if weak or not dimension:
            return _weak_bound(noise, dimension / delta, bits_of(digits))
        if sp.Rational(delta) * atomic_weight(noise) >= dimension:
            return MP.zero  # alpha^2 I tends to the atoms' weight
        alpha = _Inequality(noise, dimension / delta).least_alpha(digits)
    with working(bits_of(digits) + 8):
        return number(alpha) ** 2


def _weak_bound(noise: Law, share: Fraction, bits: int) -> Any:
    """(39), for share = Dbar/delta."""
    if not (share and has_finite_information(noise)):
        return MP.zero
    store = Slots()
    formula = Formula([information(noise, sp.S.Zero, store)], list(store.data))
    [fisher] = formula.precise(Inputs(store.data.values()), bits + 4)
    with working(bits + 8):
        return number(share / (1 - share)) / fisher


class _Inequality:
    """alpha^2 I(alpha G + Z) >= share, where share is Dbar/delta."""

    def __init__(self, noise: Law, share: Fraction) -> None:
        store = Slots()
        scaled = ALPHA**2 * information(noise, ALPHA, store)
        self._noise, self._share = noise, share
        self._formula = Formula([scaled], [ALPHA, *store.data])
        self._tables = Inputs(store.data.values())
        self._margin = cache(self._evaluate)

    def least_alpha(self, digits: int | None) -> Fraction:
        bracket, bits = next(brackets(self._margin, self._grid())), bits_of(digits) + 2
        if digits is None and (alpha := self._root_in_doubles(bracket)):
            return alpha
        return root_between(Sharpened(self._margin, bits, 4 * bits), *bracket, bits)

    def _evaluate(self, alpha: Fraction, bits: int) -> Any:
        """The ratio of the two sides less 1, scaled to stay of order 1 as share nears 1."""
        inputs, bits = Inputs([alpha], self._tables), bits + int(1 / (1 - self._share)).bit_length()
        quick = bits < 40 and self._formula.doubles(inputs, 2.0**-bits)
        [scaled] = quick or self._formula.precise(inputs, bits)
        with working(bits + 40):
            return (scaled / number(self._share) - 1) / number(1 - self._share)

    def _grid(self) -> list[Fraction]:
        """From below the least root to the first point at which the inequality holds.

        By Stam's inequality 1/I - alpha^2 only grows, so each value rules out a stretch above it.
        """
        grid = [self._start()]
        while (margin := self._margin(grid[-1], SCAN_BITS)) < 2.0 ** (4 - SCAN_BITS):
            with working(64):
                ratio = 1 + margin * number(1 - self._share)
                free = MP.sqrt(max(1 - margin / max(ratio, 2.0**-20), 0))
                grid.append(fraction(number(grid[-1]) * max(free, STEP)))
        return grid

    def _start(self) -> Fraction:
        """Below (39); where that is 0, below the law's own scales, where alpha^2 I only grows."""
        least = _weak_bound(self._noise, self._share, SCAN_BITS)
        with working(64):
            alpha = fraction(MP.sqrt(least) / 2 or MP.exp(-self._tables.spread - BELOW))
        while self._margin(alpha, SCAN_BITS) > 0:
            alpha /= 256
        return alpha

    def _root_in_doubles(self, bracket: Bracket) -> Fraction | None:
        """Nested integrals are dear in Arb. This is the root, if doubles can vouch for it."""
        root = root_between(lambda alpha: self._margin(alpha, SCAN_BITS), *bracket, 46)
        for side in (-1, 1):
            alpha = root * (1 + side * DOUBLE_SLACK)
            margin = side * self._margin(alpha, SCAN_BITS) * float(1 - self._share)
            if not self._formula.doubles(Inputs([alpha], self._tables), float(margin)):
                return None
        return root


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
    delta = model.delta if model.delta.is_Rational else model.delta.evalf(2000)
    return model.noise, Fraction(str(delta)), dimension
