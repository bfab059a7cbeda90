"""The estimator on one instance, along a path of lam."""

from dataclasses import dataclass
from math import exp, sqrt
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from scipy.optimize import brentq

from derive.answers.simulation.draws import Instance
from derive.answers.simulation.operators import Operator, operator_of
from derive.errors import TheoryError
from derive.model.statement import Model
from numeric.splitting import ROUNDING, Jacobian, State, Subspace, minimize


class Fit(NamedTuple):
    xhat: np.ndarray
    residual: np.ndarray
    cost: float  # (6), per unknown
    df: float
    iterations: int


@dataclass(frozen=True)
class Centred:
    """weight * function(truth + w). Solving for the error w makes tolerances relative to it."""

    function: Operator
    truth: np.ndarray
    weight: float = 1.0

    def prox(self, v: np.ndarray, tau: float) -> np.ndarray:
        return v - self.function.pull(self.truth + v, tau * self.weight)

    def jacobian(self, v: np.ndarray, tau: float) -> Jacobian | None:
        return self.function.jacobian(self.truth + v, tau * self.weight)

    def estimate(self, w: np.ndarray, dual: np.ndarray, tau: float, noise: float) -> np.ndarray:
        """truth + w as a prox gives it, so that what lies on a kink lies on it exactly."""
        v = self.function.prox(self.truth + (w + tau * dual), tau * self.weight)
        # Where the dual is not unique it may end at the edge of a kink. A last step, as short as
        # the rounding noise, settles those entries.
        slope = abs(dual).max()
        return self.function.prox(v, min(tau, noise / slope) * self.weight) if slope else v


class Estimator:
    """Keeps the factorisation, and the last solution to start the next from."""

    def __init__(self, model: Model, instance: Instance) -> None:
        matrix, self.signal, self.noise = instance
        n = len(self.signal)
        # A row of zeros says nothing about x, and could not be interpolated.
        self._rows = matrix.any(axis=1) | ~matrix.any()
        self._space = Subspace(-matrix[self._rows])
        self.loss = operator_of(model.loss, self.noise, n)
        self.regularizer = operator_of(model.regularizer, self.signal, n)
        self._iid = model.row_scale is None
        self._warm: State | None = None
        noise = abs(self.noise[self.noise != 0])
        typical = np.median(noise) * sqrt(len(noise)) if len(noise) else 0.0  # blind to outliers
        self._size = float(norm(self.signal) * sqrt(1 + self._space.gain) + typical) or 1.0

    def at(self, lam: float) -> Fit:
        """The minimizer. At lam = 0 only the regularizer's domain is left."""
        penalty = self.regularizer if lam else self.regularizer.domain()
        return self._solve(self.loss, penalty, lam or 1.0, lam)

    def interpolator(self) -> Fit:
        """The limit as lam falls to 0: of the loss's minimizers, the one with the least penalty."""
        least, spent = self.loss.minimizers(), 0
        if self.regularizer.constrains or not self._space.wide:  # there may be no interpolator
            fit = self.at(0.0)
            gap = norm(least.pull(fit.residual[self._rows], 1.0)) if least else np.inf
            if gap > 1e4 * ROUNDING * self._size:
                return fit
            spent, self._warm = fit.iterations, None
        if least is None:
            raise TheoryError(
                "lam: 0+ needs the point at which the loss is least, and none is known in exact "
                "form. Use a small lam instead."
            )
        fit = self._solve(least, self.regularizer, 1.0, 0.0)
        return fit._replace(iterations=fit.iterations + spent)

    def _solve(self, loss: Operator, penalty: Operator, weight: float, lam: float) -> Fit:
        g, f = Centred(penalty, self.signal, weight), Centred(loss, self.noise[self._rows])
        # The start is x = 0: from the truth, a tie among minimizers would pass for recovery.
        start = -self.signal if self._warm is None else self._warm
        state, iterations, degenerate = minimize(self._space, g, f, start, self._size)
        self._warm = None if degenerate else state

        n, noise, (point, dual, steps) = len(self.signal), 10 * ROUNDING * self._size, state
        xhat, residual = g.estimate(point[:n], dual[:n], steps[0], noise), self.noise.copy()
        residual[self._rows] = f.estimate(point[n:], dual[n:], steps[1], noise)
        cost = _excess(self.loss, residual, self.noise)
        if lam:
            cost += lam * _excess(self.regularizer, xhat, self.signal)
        df = _freedom(g, f, state, n) if self._iid and not degenerate else np.nan
        return Fit(xhat, residual, cost / n, df, iterations)


def _freedom(g: Centred, f: Centred, state: State, n: int) -> float:
    """The degrees of freedom per unknown, from df = E prox_f' = delta E (1 - prox_loss').

    The steps of the two proxes are t and kappa = t df, so this is one equation for t.
    """
    point, dual, steps = state

    def trace(term: Centred, part: slice, tau: float) -> float:
        slope = term.jacobian(point[part] + tau * dual[part], tau)
        if slope is None:
            return np.nan
        along = 0 if slope.direction is None else slope.direction @ slope.direction
        return float(slope.diagonal.sum() + slope.weight * along)

    def free(log: float) -> float:
        return trace(g, slice(n), steps[0] * exp(log))

    def excess(log: float) -> float:
        if not (count := free(log)) > 0:
            return count
        kappa = steps[0] * exp(log) * count / n
        return count - (len(point) - n - trace(f, slice(n, None), kappa))

    if abs(excess(0)) < 1e-6:  # at a vertex, every t gives the same count
        return free(0) / n
    return free(brentq(excess, -8, 8, xtol=1e-4)) / n if excess(-8) > 0 > excess(8) else np.nan


def _excess(function: Operator, estimate: np.ndarray, truth: np.ndarray) -> float:
    """Term by term, since heavy tails make each sum huge. NaN if infinite at the truth."""
    base = function.value(truth)
    return float(np.sum(function.value(estimate) - base)) if np.isfinite(base).all() else np.nan
