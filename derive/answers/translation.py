"""A solution's quantities under the names that other communities use.

Each has a design of its own scale. Ours has entries of variance gain/n, where gain is the square
of a constant row_scale, so a problem that was stated in one convention can be read in another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from derive.answers.expectations import expect
from derive.answers.setting import Setting
from derive.answers.solve import DOUBLE_DIGITS, Point, bits_of
from derive.errors import InputError, MissingValue, TheoryError, about, nearest
from derive.model.arguments import as_number
from derive.model.functions import Function, Scalar
from derive.model.statement import ZERO_PLUS
from derive.model.symbols import V
from derive.sides.graph import graph_of
from derive.sides.marginal import DRAW
from numeric.precision import MP, working
from numeric.program import Constant

Names = dict[str, Any]


def _value(expr: sp.Expr) -> Any:
    """At the working precision. A lam that has no effect may have no value."""
    if expr in (0, ZERO_PLUS):
        return MP.zero
    return Constant(expr).value(MP.prec) if expr.is_number else MP.nan


def _elastic(function: Function) -> tuple[sp.Expr, sp.Expr] | None:
    """(b, a) if the function is b |v| + a v^2/2, on the whole line or for v >= 0 alone."""
    if not isinstance(function, Scalar):
        return None
    graph = graph_of(function)
    last = graph.arcs[-1].coefficients
    if last is None or graph.domain not in ((-sp.oo, sp.oo), (0, sp.oo)):
        return None
    a, b, d = last
    expected = {(a, b, d), (a, -b, d)} if graph.domain[0] != 0 else {(a, b, d)}
    return (b, a) if {arc.coefficients for arc in graph.arcs} == expected and b >= 0 else None


@dataclass(frozen=True)
class Translator:
    setting: Setting
    lam: Any
    digits: int
    gain: Any
    n_features: Any

    @property
    def point(self) -> Point:
        return self.setting.solve(self.lam, self.digits)

    @property
    def delta(self) -> Any:
        return _value(self.setting.model.delta)

    @property
    def weight(self) -> Any:
        return _value(self.setting.at(self.lam).lam)

    @property
    def curvature(self) -> Any:
        """The a of a loss a v^2/2; None for any other loss."""
        loss = _elastic(self.setting.model.loss)
        return _value(loss[1]) if loss and loss[0] == 0 else None

    def amp(self) -> Names:
        """y and A are divided by sqrt(delta gain). At "0+", tau and threshold have limits."""
        sides, root = self.setting.saddle(self.lam, self.digits)
        vanishing = self.setting.model.lam == ZERO_PLUS and not sides.regularizer.is_constraint
        weight, energy = MP.one if vanishing else self.weight, self.delta * self.gain
        found = {
            "mse": root.mse,
            "tau": root.beta / root.nu if root.nu else MP.nan,
            "threshold": weight / root.beta if root.beta else MP.nan,
            "noise_scale": 1 / MP.sqrt(energy),
        }
        return found | ({"lam": self.weight / (energy * self.curvature)} if self.curvature else {})

    def replica(self) -> Names:
        point = self.point
        return {
            "alpha": self.delta,
            "m": self._overlap(V * DRAW),
            "q": self._overlap(V**2),
            "V": point.kappa,
            "m_hat": point.nu,
            "q_hat": point.beta**2,
            "V_hat": point.nu,
        }

    def _overlap(self, formula: sp.Expr) -> Any:
        try:
            return expect(self.setting, self.lam, formula, False, self.digits)
        except (MissingValue, TheoryError):  # the problem does not determine it, or it is infinite
            return MP.nan

    def el_karoui(self) -> Names:
        """x is multiplied by sqrt(gain). Only a norm or a square then keeps its form."""
        point, penalty = self.point, _elastic(self.setting.model.regularizer)
        if self.gain == 1:
            shrink = MP.one
        elif penalty and 0 in penalty:
            shrink = self.gain if penalty[0] == 0 else MP.sqrt(self.gain)
        else:
            shrink = MP.nan
        return {
            "kappa": 1 / self.delta,
            "tau": self.weight / (self.delta * shrink),
            "r": point.alpha * MP.sqrt(self.gain),
            "c": point.kappa * self.gain,
        }

    def sklearn(self) -> Names:
        l1, l2, errors = self._in_coefficients()
        samples = self.delta * self._features
        ratio = l1 / (l1 + l2) if l1 + l2 else MP.nan
        return {"alpha": (l1 + l2) / samples, "l1_ratio": ratio, **errors}

    def sklearn_ridge(self) -> Names:
        l1, l2, errors = self._in_coefficients()
        if l1:
            raise TheoryError("Ridge has no l1 penalty. Use sklearn.")
        return {"alpha": l2, **errors}

    @property
    def _features(self) -> Any:
        given = dict(self.setting.values).get("n_features")
        with about("n_features"):
            n = given if self.n_features is None else as_number(self.n_features)
            if n is None:
                raise MissingValue("scikit-learn's alpha depends on the size. Give n_features=...")
            if not (n.is_number and n.is_positive and n.is_finite):
                raise InputError("it must be a positive number.")
        return _value(n)

    def _in_coefficients(self) -> tuple[Any, Any, Names]:
        """The weights of |w| and w^2/2 beside |y - X w|^2/2, for unit-variance X; the errors."""
        penalty = _elastic(self.setting.model.regularizer)
        if penalty is None or not self.curvature:
            raise TheoryError(
                "scikit-learn's estimators have the square loss, with l1, ridge or elastic_net. "
                "Use another convention."
            )
        unit = MP.sqrt(self._features / self.gain)  # x is this multiple of w
        l1, l2 = (self.weight * _value(k) / self.curvature if k else MP.zero for k in penalty)
        mse = self.point.mse / unit**2
        return l1 * unit, l2 * unit**2, {"mse": mse, "squared_error": self._features * mse}


TRANSLATIONS: dict[str, Callable[[Translator], Names]] = {
    "amp": Translator.amp,
    "replica": Translator.replica,
    "el_karoui": Translator.el_karoui,
    "sklearn": Translator.sklearn,
    "sklearn_ridge": Translator.sklearn_ridge,
}


def translated(
    convention: str, setting: Setting, lam: Any, digits: int | None, n_features: Any = None
) -> Names:
    with about("convention"):
        if not isinstance(convention, str) or convention not in TRANSLATIONS:
            choices = f" They are {', '.join(TRANSLATIONS)}."
            advice = nearest(str(convention), TRANSLATIONS) or choices
            raise InputError(f"there is none called {convention!r}.{advice}")
        rows = setting.model.row_scale
        lo, hi = rows.support if rows else (sp.S.One, sp.S.One)
        if lo != hi:
            raise TheoryError("the others have no elliptical design. Leave out row_scale.")
    with working(bits_of(digits) + 16):
        exact_enough = (digits or DOUBLE_DIGITS) + 2
        translator = Translator(setting, lam, exact_enough, _value(lo**2), n_features)
        return TRANSLATIONS[convention](translator)
