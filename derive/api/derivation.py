"""What `Problem.derive` returns."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import sympy as sp

from derive.answers.setting import with_moments
from derive.api.objects import Symbols
from derive.api.result import Result
from derive.export import content, text
from derive.export.blocks import Section
from derive.export.symbolic import Publisher
from derive.model.statement import ZERO_PLUS, Model
from derive.model.symbols import DELTA, LAM
from derive.sides.side import Hypothesis
from derive.system.derivation import Derived
from derive.system.objective import OBJECTIVE, F, L
from derive.system.stein import prox_form, stein_form


class Derivation(Result):
    """The scalar problem of an estimator, in SymPy. Each part is derived when first read."""

    FIELDS = (
        "loss_envelope",
        "regularizer_envelope",
        "objective",
        "constraints",
        "equations",
        "closed_form",
        "conditions",
        "hypotheses",
    )

    def __init__(
        self, model: Model, symbols: Symbols, title: str | None, read: dict[str, sp.Expr]
    ) -> None:
        self._derived, self._symbols, self.title = (
            Derived(with_moments(model, read)),
            symbols,
            title,
        )
        self._derived.hypotheses  # noqa: B018 (it refuses a problem whose error has no limit)

    def __reduce__(self) -> tuple[Any, ...]:
        return Derivation, (self._derived.model, self._symbols, self.title, {})

    @cached_property
    def _publish(self) -> Publisher:
        model = self._derived.model
        lam = LAM if model.lam in (ZERO_PLUS, 0) else model.lam_at_delta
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
    def constraints(self) -> tuple[sp.Basic, ...]:
        """What `objective` asks of its variables beyond their signs: beta <= 1 in (47)."""
        return self._all(self._derived.minimax.constraints)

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
