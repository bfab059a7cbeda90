"""A pair of sides as numerical programs. Pairs that differ only in their numbers share them."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any

import sympy as sp

from derive.answers.search import DOUBLE_REACH
from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU, C
from derive.sides.side import Hypothesis, Side
from derive.sides.store import Slots, Store
from derive.system.closed_form import closed_form
from derive.system.equations import SPREAD, THRESHOLD, Saddle
from derive.system.objective import CHANGE_OF_VARIABLES, OBJECTIVE
from derive.system.reduction import reduce_system
from derive.system.regimes import fit_moments, least_delta
from numeric.formula import Formula
from numeric.newton import System
from numeric.program import Constant, Inputs
from numeric.quick import Solver
from numeric.terms import Named, Own, replace, unfold

DOUBLE_DIGITS = 12
DOUBLE_TOLERANCE = 0.99 * 10.0**-DOUBLE_DIGITS
START = (-0.5, -0.5)  # log alpha and log kappa
LOG_ALPHA, LOG_KAPPA = Own("a", real=True), Own("k", real=True)
ALPHA_FLOOR, KAPPA_FLOOR = Own("alpha_floor", positive=True), Own("kappa_floor", positive=True)
NU_FLOOR, FLATNESS = Own("nu_floor", positive=True), Own("flatness", positive=True)
RARE_ERROR = Own("rare_error", positive=True)  # a bound on w, where alpha is no guide
LARGE_C = Own("large_c", positive=True)


_most = partial(sp.Max, evaluate=False)


def _if_below(left: sp.Expr, right: sp.Expr, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    test = sp.Lt(left, right, evaluate=False)
    return sp.Piecewise((then, test), (otherwise, True), evaluate=False)


@dataclass(frozen=True)
class Compiled:
    """Each program takes its own inputs first, then lam, delta and the slots."""

    saddle: Saddle
    slots: tuple[sp.Symbol, ...]
    free: int = 0  # how many of the first slots are parameters that vary, like lam and delta

    @property
    def _parameters(self) -> list[sp.Symbol]:
        return [LAM, DELTA, *self.slots]

    @cached_property
    def _given(self) -> dict[sp.Symbol, sp.Expr]:
        """The loss's two equations give beta and nu outright."""
        return {BETA: sp.sqrt(self.saddle.solved_for(BETA)), NU: self.saddle.solved_for(NU)}

    def _system(
        self, targets: list[sp.Expr], ends: list[sp.Expr], nu: sp.Expr, floors: list[sp.Symbol]
    ) -> System:
        """mse and kappa are to equal `targets`, and are given as `ends`."""
        logs = [sp.log(target, evaluate=False) for target in targets]
        return System(
            [LOG_ALPHA, LOG_KAPPA],
            [LOG_ALPHA - logs[0] / 2, LOG_KAPPA - logs[1]],
            [ends[0], BETA**2, self._given[NU], ends[1]],
            [*floors, *self._parameters],
            {ALPHA: sp.exp(LOG_ALPHA), KAPPA: sp.exp(LOG_KAPPA), **self._given, NU: nu},
            2 + self.free,
        )

    @property
    def _targets(self) -> list[sp.Expr]:
        return [self.saddle.solved_for(ALPHA), self.saddle.solved_for(KAPPA)]

    @cached_property
    def system(self) -> System:
        """The alpha and kappa equations in logarithms. It gives mse, beta^2, nu and kappa."""
        return self._system(self._targets, [ALPHA**2, KAPPA], self._given[NU], [])

    @cached_property
    def floored(self) -> System:
        """The same, with each side evaluated at floors when its arguments lie below them.

        alpha, kappa and nu can be tail probabilities such as exp(-1e20), where the side that reads
        them has long since reached its limit. The outputs are still the true values.
        """
        (mse, kappa), regularizer = self._targets, self.saddle.regularizer
        mse = regularizer.squared_error(SPREAD, THRESHOLD) or mse
        if freedom := regularizer.freedom(SPREAD, THRESHOLD):
            kappa = freedom / NU
        # Where kappa solves its equation, alpha >= beta kappa: the sign on a cliff in nu.
        bound = _if_below(2 * ALPHA * KAPPA_FLOOR, KAPPA, BETA * KAPPA / 2, sp.S.Zero)
        targets = [_most(mse, _most(ALPHA_FLOOR, bound) ** 2), _most(kappa, ALPHA * KAPPA_FLOOR)]
        # Where the force beta G exceeds lam times the regularizer's slope, nu alone holds w back.
        nu = Named("nu", self._given[NU])
        escapes = 6 * sp.log(BETA / (ALPHA * nu), evaluate=False) * (BETA * FLATNESS) ** 2
        held = _if_below(escapes, LAM**2, _most(nu, NU_FLOOR * BETA / _most(ALPHA, RARE_ERROR)), nu)
        floors = [ALPHA_FLOOR, KAPPA_FLOOR, NU_FLOOR, FLATNESS, RARE_ERROR]
        return self._system(targets, [mse, kappa], held, floors)

    @cached_property
    def closed_form(self) -> Formula | None:
        """mse, beta^2, nu and kappa."""
        found = closed_form(reduce_system(self.saddle))
        if found is None or found.mse == 0:
            return None
        kappa = Named("kappa", found.kappa)
        mse = Named("mse", found.mse.xreplace({KAPPA: kappa}))
        outputs = [mse, self.saddle.solved_for(BETA), self.saddle.solved_for(NU), kappa]
        at_root = {ALPHA: sp.sqrt(mse), KAPPA: kappa}
        return Formula([replace(output, at_root) for output in outputs], self._parameters)

    @cached_property
    def cost(self) -> Formula:
        """(3) at alpha, beta, nu and kappa, and the size of its terms."""
        terms = OBJECTIVE.xreplace(CHANGE_OF_VARIABLES).args
        named = [Named("term", self.saddle.with_envelopes(term)) for term in terms]
        exprs = [sp.Add(*named), sp.Add(*(sp.Abs(term, evaluate=False) for term in named))]
        return Formula(exprs, [ALPHA, BETA, NU, KAPPA, *self._parameters])

    @cached_property
    def zero_residual(self) -> Formula | None:
        """A quantity at alpha and kappa that is negative where the estimator interpolates."""
        margin = self.saddle.loss.zero_residual(ALPHA, KAPPA)
        return None if margin is None else Formula([margin], [ALPHA, KAPPA, *self._parameters])

    # The rest is for two constraints, on which tau has no effect: zero loss at the least penalty.

    @cached_property
    def _moments(self) -> list[sp.Expr]:
        return fit_moments(self.saddle)

    def _along_c(self, residual: sp.Expr) -> System:
        error = self._moments[2]
        definitions = {C: sp.exp(LOG_ALPHA), ALPHA: sp.sqrt(error)}
        return System(
            [LOG_ALPHA], [sp.log(residual, evaluate=False)], [error], self._parameters, definitions
        )

    @cached_property
    def best_fit(self) -> System:
        """In log c: zero where the slack in fitting the data is greatest."""
        distance, share, _, _ = self._moments
        return self._along_c(C**2 * share**2 / distance)

    @cached_property
    def misfit(self) -> System:
        """In log c: negative where zero loss is attainable. Its output is the error there."""
        distance, _, _, freedom = self._moments
        return self._along_c(distance / (C * freedom) ** 2)

    @cached_property
    def misfit_at_corners(self) -> System:
        """The same in log alpha, at a c so large that a bounded set is seen at its corners."""
        distance, _, _, freedom = self._moments
        residual = sp.log(distance / (C * freedom) ** 2, evaluate=False)
        definitions = {C: LARGE_C, ALPHA: sp.exp(LOG_ALPHA)}
        return System(
            [LOG_ALPHA], [residual], [ALPHA**2], [LARGE_C, *self._parameters], definitions
        )

    @cached_property
    def error_at(self) -> Formula:
        """E w^2 at a given c."""
        return Formula([self._moments[2]], [C, *self._parameters])

    @cached_property
    def spare_dimension(self) -> Formula:
        """For two cones: delta E r^2 - E w^2, which is at least 0 when they meet only at 0."""
        distance, _, error, _ = self._moments
        unit = dict.fromkeys((ALPHA, C), sp.S.One)
        return Formula([replace(distance, unit) - replace(error, unit)], self._parameters)


_compiled = lru_cache(maxsize=128)(Compiled)


@dataclass(frozen=True)
class Pair:
    """A loss's side and a regularizer's. Values for its `free` parameters follow lam and delta."""

    loss: Side
    regularizer: Side
    free: tuple[sp.Symbol, ...] = ()

    @cached_property
    def _slotted(self) -> tuple[Compiled, Inputs]:
        slots = Slots()
        saddle = Saddle(self.loss.envelope(slots), self.regularizer.envelope(slots))
        return _compiled(saddle, (*self.free, *slots.data), len(self.free)), Inputs(
            slots.data.values()
        )

    @property
    def compiled(self) -> Compiled:
        return self._slotted[0]

    @cached_property
    def least_delta(self) -> Fraction:
        """Above this delta the error is bounded: the two cones of escape meet only at 0."""
        store = Store()
        least = least_delta(self.loss, self.regularizer, store)
        if unfold(least).is_Rational:
            return Fraction(str(unfold(least)))
        mantissa, exponent = Constant(least, store.data).ball(256).mid().man_exp()
        value = int(mantissa) * Fraction(2) ** int(exponent)
        simple = value.limit_denominator(10**20)  # so that delta can equal it exactly
        return simple if abs(simple - value) < 2.0**-240 else value

    @cached_property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return (*self.loss.hypotheses(), *self.regularizer.hypotheses())

    @property
    def slots(self) -> Inputs:
        return self._slotted[1]

    @cached_property
    def quick(self) -> Solver:
        """Newton's method in doubles, from lam, delta and the free parameters."""
        if self.slots.spread > DOUBLE_REACH:
            return lambda *_: None
        return self.compiled.system.quick.solver(START, self.slots, DOUBLE_TOLERANCE)

    def inputs(self, lam: Any, delta: Any, *free: Any) -> Inputs:
        return Inputs((lam, delta, *free), self.slots)


pair = lru_cache(maxsize=256)(Pair)
