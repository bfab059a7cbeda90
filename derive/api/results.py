"""What `derive` and `solve` return, and how results are shown."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import sympy as sp

from derive.answers.setting import Setting
from derive.answers.solve import DOUBLE_DIGITS, Point, Regime
from derive.api.numbers import handed_over
from derive.api.objects import Symbols
from derive.errors import InputError, nearest
from derive.export import content, text
from derive.export.blocks import Section
from derive.export.estimator import statement
from derive.export.latex import Style, document, fragment
from derive.export.symbolic import Publisher
from derive.model.statement import ZERO_PLUS, Model
from derive.model.symbols import DELTA, LAM
from derive.sides.side import Hypothesis
from derive.system.derivation import Derived
from derive.system.objective import OBJECTIVE, F, L
from derive.system.stein import prox_form, stein_form

NARROWEST, WIDEST = 200, 2000  # points


class Result(ABC):
    """Something that can be typeset."""

    __slots__ = ()
    title: str | None = None

    @abstractmethod
    def _sections(self) -> list[Section]: ...

    @property
    @abstractmethod
    def _taken(self) -> frozenset[str]: ...

    def _repr_latex_(self) -> str:
        return latex(self, width=500)


def latex(
    result: Result,
    standalone: bool = False,
    width: float = 345,
    *,
    part: str | Iterable[str] | None = None,
    labels: str | None = None,
    symbols: Mapping[str, str] | None = None,
) -> str:
    """LaTeX of a result, with lines broken to fit `width` points.

    `part` picks sections by name. `labels` is a prefix, and numbers the main equations. `symbols`
    gives your own LaTeX for symbols, by name.
    """
    if not isinstance(result, Result):
        raise InputError(
            f"latex: expected a derivation or a solution, not {type(result).__name__}. Pass "
            "problem.derive() or problem.solve()."
        )
    if isinstance(width, bool | str) or not NARROWEST <= width <= WIDEST:
        raise InputError(f"width: expected {NARROWEST} to {WIDEST} points, not {width!r}.")
    if labels is not None and not re.fullmatch(r"[A-Za-z0-9:._-]*", labels):
        raise InputError("labels: a prefix may hold only letters, digits and the signs : . _ -")
    sections = result._sections()
    if part is not None:
        known = {section.key: section for section in sections}
        keys = [part] if isinstance(part, str) else list(part)
        for key in keys:
            if key not in known:
                advice = nearest(key, known) or f" It has {', '.join(known)}."
                raise InputError(f"part: this result has no part {key!r}.{advice}")
        sections = [known[key] for key in keys]
    style = Style(width, labels, symbols or {}, result._taken)
    return document(sections, style, result.title) if standalone else fragment(sections, style)


class Derivation(Result):
    """The scalar problem of an estimator, in SymPy objects. Each part is derived when first read."""

    FIELDS = (
        "loss_envelope",
        "regularizer_envelope",
        "objective",
        "equations",
        "closed_form",
        "conditions",
        "hypotheses",
    )

    def __init__(self, model: Model, symbols: Symbols, title: str | None) -> None:
        self._derived, self._symbols, self.title = Derived(model), symbols, title
        self._derived.hypotheses  # noqa: B018 (it refuses a problem whose error has no limit)

    def __reduce__(self) -> tuple[Any, ...]:
        return Derivation, (self._derived.model, self._symbols, self.title)

    @cached_property
    def _publish(self) -> Publisher:
        model = self._derived.model
        lam = LAM if model.lam in (ZERO_PLUS, 0) else model.lam.xreplace({DELTA: model.delta})
        values = {DELTA: model.delta, LAM: lam}
        return Publisher(self._derived.store, model.parameters, self._symbols, values)

    def _all(self, exprs: Iterable[sp.Basic]) -> tuple[Any, ...]:
        return tuple(map(self._publish, exprs))

    @cached_property
    def loss_envelope(self) -> sp.Expr:
        """L(c, tau), (9)."""
        return self._publish(self._derived.resolved(self._derived.saddle.envelopes[L]))

    @cached_property
    def regularizer_envelope(self) -> sp.Expr:
        """F(c, tau), (13)."""
        return self._publish(self._derived.resolved(self._derived.saddle.envelopes[F]))

    @cached_property
    def objective(self) -> sp.Expr:
        """(3), already optimized over tau_h or tau_g where that has a closed form."""
        return self._publish(self._derived.saddle.with_envelopes(self._derived.minimax.objective))

    @cached_property
    def full_objective(self) -> sp.Expr:
        """(3) in all of alpha, tau_g, beta and tau_h."""
        return self._publish(self._derived.saddle.with_envelopes(OBJECTIVE))

    @cached_property
    def gradient(self) -> dict[sp.Symbol, sp.Expr]:
        """The derivatives of `objective`, by variable."""
        gradient = self._derived.gradient
        return dict(zip(self._all(gradient), self._all(gradient.values()), strict=True))

    @cached_property
    def equations(self) -> tuple[sp.Eq, ...]:
        """The stationary equations in `unknowns`: (15), or two where a side is algebraic."""
        return self._all(self._derived.system.equations)

    @cached_property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        return self._all(self._derived.system.unknowns)

    @cached_property
    def full_equations(self) -> tuple[sp.Eq, ...]:
        """(15) in all of alpha, beta, nu and kappa."""
        return self._all(self._derived.saddle.equations.values())

    @cached_property
    def stein_equations(self) -> tuple[sp.Eq, ...]:
        """`equations` after Stein's formula (16)."""
        return self._all(stein_form(self._derived.system.equations))

    @cached_property
    def prox_equations(self) -> tuple[sp.Eq, ...]:
        """The same in terms of the prox, as in (24)."""
        return self._all(prox_form(self._derived.system.equations))

    @cached_property
    def _solution(self) -> tuple[sp.Expr | None, tuple[sp.Basic, ...]]:
        found, assumed = self._derived.closed_form, self._all(self._derived.assumptions)
        if found is None or self._derived.model.lam == ZERO_PLUS:
            return None, assumed
        conditions = self._all(found.conditions)
        if sp.false in conditions:  # the given delta lies outside its range
            return None, assumed
        return self._publish(found.explicit), assumed + tuple(c for c in conditions if c != sp.true)

    @property
    def closed_form(self) -> sp.Expr | None:
        """mse in the parameters alone, or None."""
        return self._solution[0]

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        """What the formulas assume, beyond the ranges of the catalogue's parameters."""
        return self._solution[1]

    @cached_property
    def regimes(self) -> tuple[tuple[str, tuple[sp.Basic, ...]], ...]:
        """The other regimes that the problem can be in, each with its condition or its system."""
        return tuple((c.regime, self._all(c.relations)) for c in self._derived.regimes)

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return self._derived.hypotheses

    @property
    def _taken(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self._derived.model.parameters)

    def _sections(self) -> list[Section]:
        return content.derivation_sections(self._derived)

    def __repr__(self) -> str:
        return text.sections_text(self._sections(), self._taken)


def _quantity(name: str, doc: str) -> Any:
    index = Point._fields.index(name)
    return property(lambda self: handed_over(self._point[index], self._digits), doc=doc)


class Solution(Result):
    """The saddle point of (3) and its regime. Numbers are floats unless `digits` were asked for."""

    FIELDS = (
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
            name: "0+" if value == ZERO_PLUS else handed_over(value, self._digits)
            for name, value in given.items()
            if value.is_number or value == ZERO_PLUS
        }

    @property
    def _taken(self) -> frozenset[str]:
        return frozenset(name for name, _ in self._setting.values)

    def _sections(self) -> list[Section]:
        sections = [
            statement(self._model, dict(self._setting.values)),
            content.solution_section(self),
            content.hypotheses_section(self.hypotheses),
        ]
        return [section for section in sections if section.blocks]

    def __repr__(self) -> str:
        return text.solution_text(self)
