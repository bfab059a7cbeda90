"""A solution's quantities under the names that other communities use."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from derive.answers.expectations import expect
from derive.answers.setting import Setting
from derive.answers.solve import DOUBLE_DIGITS, bits_of
from derive.errors import InputError, TheoryError, nearest
from derive.model.catalogue import square
from derive.model.symbols import V
from derive.sides.joint import DRAW
from numeric.precision import MP, working
from numeric.program import Constant


def translated(
    convention: str, setting: Setting, lam: Any, digits: int | None, n_features: Any = None
) -> dict[str, Any]:
    point, model = setting.solve(lam, (digits or DOUBLE_DIGITS) + 2), setting.at(lam)
    rows = model.row_scale.support if model.row_scale else (sp.S.One,) * 2
    if rows[0] != rows[1]:
        raise TheoryError("convention: the others have no elliptical design. Leave out row_scale.")

    def value(expr: sp.Expr) -> Any:
        return MP.nan if not expr.is_number else Constant(expr).value(MP.prec) if expr else MP.zero

    def mean(formula: sp.Expr) -> Any:
        return expect(setting, lam, formula, False, digits)

    def amp() -> dict[str, Any]:
        spread = point.beta / point.nu if point.nu else MP.nan
        found = {
            "mse": point.mse,
            "tau": spread,
            "threshold": weight / point.beta if point.beta else MP.nan,
        }
        return found | ({"lam": weight / (delta * gain)} if model.loss == square() else {})

    def replica() -> dict[str, Any]:
        overlaps = {"m": mean(V * DRAW), "q": mean(V**2), "V": point.kappa}
        return {
            "alpha": delta,
            **overlaps,
            "m_hat": point.nu,
            "q_hat": point.beta**2,
            "V_hat": point.nu,
        }

    def el_karoui() -> dict[str, Any]:
        return {
            "kappa": 1 / delta,
            "tau": weight / delta,
            "r": point.alpha,
            "c": point.kappa * gain,
        }

    def scikit_learn(per_sample: bool) -> dict[str, Any]:
        n = dict(setting.values).get("n_features", n_features)
        if n is None:
            raise InputError(
                "n_features: scikit-learn's alpha depends on the size. Give n_features=..."
            )
        n, scale = value(sp.S(n)), MP.sqrt(value(sp.S(n)) / gain)  # a coefficient is x/scale
        alpha = weight * scale / (delta * n) if per_sample else weight * scale**2
        return {"alpha": alpha, "coefficient_error": n * point.mse / scale**2}

    builders: dict[str, Callable[[], dict[str, Any]]] = {
        **{"amp": amp, "replica": replica, "el_karoui": el_karoui},
        **{"sklearn": lambda: scikit_learn(True), "sklearn_ridge": lambda: scikit_learn(False)},
    }
    if convention not in builders:
        advice = nearest(convention, builders) or f" They are {', '.join(builders)}."
        raise InputError(f"convention: there is none called {convention!r}.{advice}")
    with working(bits_of(digits) + 16):
        delta, weight, gain = value(model.delta), value(model.lam), value(rows[0] ** 2)
        return builders[convention]()
