"""The named metrics of one simulated instance, from the formulas that the theory uses."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from derive.answers.metrics import SHARES
from derive.errors import TheoryError
from derive.model.functions import Function, Scalar
from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.graph import graph_of
from derive.sides.joint import DRAW


@lru_cache(maxsize=64)
def _on_arrays(formula: sp.Expr) -> Any:
    return sp.lambdify((V, DRAW), formula, "numpy", dummify=True)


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
        if isinstance(self.loss, Scalar) and (graph := graph_of(self.loss)).argmin:
            with np.errstate(all="ignore"):
                values = _on_arrays(self.loss.formula - graph.least_value)(residual, residual)
            found["training_loss"] = float(np.mean(values))
        return found
