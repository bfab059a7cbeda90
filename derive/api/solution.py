"""What `Problem.solve` and `Problem.tune` return."""

from dataclasses import replace
from functools import cached_property
from math import inf, nextafter
from typing import Any, Self

import sympy as sp

from derive.answers.setting import Setting
from derive.answers.solve import DOUBLE_DIGITS, Point, Regime
from derive.api.numbers import handed_over
from derive.api.result import Result
from derive.errors import about
from derive.export import content, text
from derive.export.blocks import Section
from derive.export.estimator import given_rows, statement
from derive.export.symbolic import Publisher
from derive.model.statement import ZERO_PLUS, Model
from derive.model.symbols import DELTA, LAM
from derive.sides.side import Hypothesis
from numeric.reals import outwards


def _quantity(name: str, doc: str) -> Any:
    index = Point._fields.index(name)

    def read(self: "Solution") -> Any:
        value = self._point[index]
        return value if type(value) is float else handed_over(value, self._digits)

    return property(read, doc=doc)


def _metric(name: str, doc: str) -> Any:
    return property(lambda self: self.metric(name), doc=doc)


class Solution(Result):
    """The saddle point of (3) and its regime. Numbers are floats unless `digits` were asked for."""

    FIELDS: tuple[str, ...] = (
        "regime",
        *text.QUANTITIES,
        "method",
        "digits",
        "values",
        "hypotheses",
        "enclosure",
        "mse_range",
    )
    enclosure: tuple[Any, Any] | None = None

    def __init__(self, setting: Setting, lam: Any, point: Point, digits: int | None) -> None:
        self._setting, self._lam, self._point, self._digits = setting, lam, point, digits

    mse = _quantity("mse", "alpha^2, the limit of |xhat - x0|^2/n.")
    alpha = _quantity("alpha", "The root of the error.")
    beta = _quantity("beta", "The root mean square of the loss's slope, times sqrt(delta).")
    nu = _quantity("nu", "tau_h/alpha.")
    kappa = _quantity("kappa", "tau_g/beta.")
    tau_g = _quantity("tau_g", "As in (3).")
    tau_h = _quantity("tau_h", "As in (3).")

    @property
    def regime(self) -> Regime:
        return self._point.regime

    @property
    def method(self) -> str:
        return self._point.method

    @property
    def digits(self) -> int:
        """The relative error is below 10^-digits."""
        return self._digits or DOUBLE_DIGITS

    @cached_property
    def cost(self) -> Any:
        """(6): the optimal cost per n, less the cost at x0. NaN where that is infinite."""
        return handed_over(self._setting.cost(self._lam, self._point, self._digits), self._digits)

    @property
    def mse_range(self) -> tuple[Any, Any] | None:
        """Where the minimizers are not unique, bounds on the error of every one of them."""
        ends = self._point.mse_range
        return ends and (handed_over(ends[0], self._digits), handed_over(ends[1], self._digits))

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return self._setting.hypotheses

    @property
    def title(self) -> str | None:  # type: ignore[override]
        return self._setting.title

    @property
    def _model(self) -> Model:
        return self._setting.at(self._lam)

    @property
    def values(self) -> dict[str, Any]:
        """The parameters that were given, delta and lam among them."""
        model = self._model
        given = {**dict(self._setting.values), "delta": model.delta, "lam": model.lam}
        return {
            name: handed_over(value, self._digits)
            for name, value in given.items()
            if value.is_number or value == ZERO_PLUS
        }

    def metric(self, name: str) -> Any:
        """A named measure of the estimator. Each is also an attribute."""
        from derive.answers.metrics import metric, metric_name

        name = metric_name(name)
        if name == "mse":
            return self.mse
        return handed_over(metric(name, self._setting, self._lam, self._digits), self._digits)

    l1_error = _metric("l1_error", "The mean of |xhat - x0|.")
    nonzeros = _metric("nonzeros", "The fraction of xhat that is not zero.")
    tpp = _metric("tpp", "The fraction of the nonzero entries of x0 that xhat finds.")
    fdp = _metric("fdp", "The fraction of the nonzero entries of xhat where x0 is zero.")
    sign_error = _metric("sign_error", "The fraction of entries where the signs (-1, 0, 1) differ.")
    symbol_error = _metric("symbol_error", "The same, for xhat rounded to the signal's values.")
    df = _metric("df", "The degrees of freedom per n, which is kappa nu.")
    training_loss = _metric("training_loss", "The mean loss at the residual, above its minimum.")

    def expect(self, formula: Any, symbolic: bool = False) -> Any:
        """The limit of the mean of a formula in xhat and x0, or in residual.

        Comparisons count as 0 or 1. With `symbolic`, it is a formula in alpha, beta, nu and kappa.
        """
        from derive.answers import expectations

        with about("formula"):
            mean, of_loss = expectations.read_mean(formula, self._setting, self._lam)
        if not symbolic:
            value = expectations.expect(self._setting, self._lam, mean, of_loss, self._digits)
            return handed_over(value, self._digits)
        found = expectations.mean_at(
            self._setting, *self._setting.saddle(self._lam, DOUBLE_DIGITS), mean, of_loss
        )
        return Publisher(found.store, frozenset(), {}, {})(found.expr)

    def in_convention(self, name: str, n_features: int | None = None) -> dict[str, Any]:
        """The solution under another community's names: amp, replica, el_karoui or sklearn."""
        from derive.answers.translation import translated

        found = translated(name, self._setting, self._lam, self._digits, n_features)
        return {key: handed_over(value, self._digits) for key, value in found.items()}

    def _certified(self) -> Self:
        from derive.answers.certify import enclose_mse

        setting, digits = self._setting, self.digits
        if self._digits is None or setting.model.lam == ZERO_PLUS:
            sides, point = setting.saddle(self._lam, digits + 4)
        else:
            sides, point = setting.sides, self._point
        low, high = enclose_mse(
            sides, self._lam, setting.delta, point, digits + 2 * (not self._digits)
        )
        if self._digits is None:  # the float itself has to lie inside
            self._point = self._point._replace(mse=float(point.mse))
            self.enclosure = nextafter(float(low), 0), nextafter(float(high), inf)
        else:
            self.enclosure = outwards(low, digits + 2, -1), outwards(high, digits + 2, 1)
        return self

    def _number(self, value: Any) -> sp.Basic:
        return content.rounded(value, self.digits)

    def _stated(self) -> tuple[Model, dict[str, sp.Expr]]:
        return self._model, dict(self._setting.values)

    @property
    def _taken(self) -> frozenset[str]:
        return frozenset(name for name, _ in self._setting.values)

    def _sections(self) -> list[Section]:
        model, values = self._stated()
        sections = [
            statement(replace(model, delta=DELTA, lam=LAM), {}),
            content.solution_section(self, given_rows(model, values)),
            content.hypotheses_section(self.hypotheses),
        ]
        return [section for section in sections if section.blocks]

    def __repr__(self) -> str:
        return text.solution_text(self)
