"""The named metrics of one simulated instance, from the formulas that the theory uses."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from derive.answers.metrics import SHARES, excess_loss
from derive.answers.simulation.operators import operator_of
from derive.errors import TheoryError
from derive.model.functions import Function, Scalar
from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.marginal import DRAW


@lru_cache(maxsize=64)
def _on_arrays(formula: sp.Expr) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    return sp.lambdify((V, DRAW), formula, ["scipy", "numpy"], dummify=True)


@dataclass(frozen=True)
class Measure:
    loss: Function
    signal: Law | None

    def __call__(
        self, xhat: np.ndarray, x0: np.ndarray, residual: np.ndarray, lam: float
    ) -> dict[str, float]:
        found = {}
        for name, share in SHARES.items():
            with suppress(TheoryError):  # a metric that this signal does not have
                part, whole = (float(np.mean(_on_arrays(f)(xhat, x0))) for f in share(self.signal))
                found[name] = part / whole if whole else np.nan
        if (loss := self._total_loss(residual, xhat.size)) is not None:
            found["training_loss"] = float(loss) / residual.size
        return found

    def _total_loss(self, residual: np.ndarray, n: int) -> np.floating | None:
        if not isinstance(self.loss, Scalar):
            return np.sum(operator_of(self.loss, residual, n).value(residual))
        if (excess := excess_loss(self.loss)) is None:
            return None
        with np.errstate(all="ignore"):  # every case of a formula is evaluated everywhere
            return _on_arrays(excess)(residual, residual).sum()
