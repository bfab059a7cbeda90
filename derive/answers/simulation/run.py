"""Trials: instances that are drawn, solved and measured."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from derive.answers.simulation.checks import ENTRIES, check, rows
from derive.answers.simulation.draws import instance
from derive.answers.simulation.fit import Estimator, Fit
from derive.answers.workers import run_all
from derive.errors import ConvergenceError
from derive.model.statement import ZERO_PLUS, Model
from numeric.errors import Unconverged

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray, float], dict[str, float]]
LARGE = 4_000_000  # entries of a matrix that takes seconds to factorise


class Trial(NamedTuple):
    mse: float
    cost: float  # (6), per unknown; NaN where the objective is infinite at the truth
    df: float  # per unknown; NaN with row_scale, in exact recovery, and for blocks or matrices
    iterations: int
    metrics: dict[str, float]


def simulate(
    model: Model,
    lams: Sequence[float],
    n: int,
    trials: int,
    seed: int = 0,
    design: str = "gaussian",
    executor: Executor | None = None,
    measure: Measure | None = None,
    on_trial: Callable[[], None] | None = None,
) -> list[list[Trial]]:
    """For each lam, the trials. A trial has the same instance at every lam, on any executor.

    `measure(xhat, x0, residual, lam)` gives a trial's metrics, and must pickle. `on_trial` is
    called here as each trial ends. If `model.lam` is 0+, so is every lam, and `measure` is told 0.
    """
    check(model, lams, n, trials, seed, design)
    m = rows(model, n)
    plan = _Plan(model, tuple(lams), m, int(n), int(seed), design, measure)
    paths = run_all(
        plan.trial,
        range(trials),
        executor,
        on_trial or (lambda: None),
        long=m * n > LARGE,
        most_workers=2 * ENTRIES // (m * n),  # to bound the memory
    )
    return [list(column) for column in zip(*paths, strict=True)]


@dataclass(frozen=True)
class _Plan:
    model: Model
    lams: tuple[float, ...]
    m: int
    n: int
    seed: int
    design: str
    measure: Measure | None

    def trial(self, index: int) -> list[Trial]:
        limit = self.model.lam == ZERO_PLUS
        lams = [0.0 if limit else float(lam) for lam in self.lams]
        seed = np.random.SeedSequence(self.seed, spawn_key=(index,))
        found = {}
        with np.errstate(over="ignore", invalid="ignore"):  # the solver reports what matters
            estimator = Estimator(
                self.model, instance(self.model, self.m, self.n, self.design, seed)
            )
        for lam in sorted(set(lams), reverse=True):  # the easiest first, each starting the next
            try:
                with np.errstate(all="ignore"):
                    fit = estimator.interpolator() if limit else estimator.at(lam)
            except Unconverged as error:
                raise ConvergenceError(
                    f"trial {index + 1}, at lam = {'0+' if limit else lam}, was not solved: "
                    f"{error}. The program may have no feasible point or no minimizer; check its "
                    "constraints, or try less extreme values."
                ) from None
            found[lam] = self._measured(fit, estimator.signal, lam)
        return [found[lam] for lam in lams]

    def _measured(self, fit: Fit, signal: np.ndarray, lam: float) -> Trial:
        mse = float(np.mean((fit.xhat - signal) ** 2))
        metrics = self.measure(fit.xhat, signal, fit.residual, lam) if self.measure else {}
        return Trial(mse, fit.cost, fit.df, fit.iterations, metrics)
