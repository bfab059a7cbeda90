"""System (15) for two given envelopes. It is both printed and solved."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from derive.model.symbols import ALPHA, BETA, KAPPA, LAM, NU, TAU, C
from derive.sides.side import VALUE, Envelope
from derive.system.objective import F, L, Summary, stationary
from numeric.terms import Named, replace

SPREAD = Named("c", BETA / NU, positive=True)
THRESHOLD = Named("t", LAM / NU, positive=True)
ARGUMENTS = {L: (ALPHA, KAPPA), F: (SPREAD, THRESHOLD)}


def equation(left: sp.Expr, right: sp.Expr) -> sp.Eq:
    return sp.Eq(left, right, evaluate=False)


@dataclass(frozen=True)
class Saddle:
    """The saddle-point problem of a loss's envelope and a regularizer's."""

    loss: Envelope
    regularizer: Envelope

    def side(self, summary: type[Summary]) -> Envelope:
        return self.loss if summary is L else self.regularizer

    @cached_property
    def equations(self) -> dict[sp.Symbol, sp.Eq]:
        """(15), by the unknown that each equation gives."""
        result = {}
        for unknown, left, summary, form in stationary():
            c, tau = ARGUMENTS[summary]
            right = self.side(summary).combine(form.xreplace({C: c, TAU: tau}), c, tau)
            if unknown in (NU, KAPPA) and c in sp.Mul.make_args(right):  # left by Stein's formula
                left, right = left / getattr(c, "definition", c), right / c
            result[unknown] = equation(left, right)
        return result

    def solved_for(self, unknown: sp.Symbol) -> sp.Expr:
        """The unknown, or the square of alpha or beta, as its own equation gives it."""
        left, right = self.equations[unknown].args
        return right if unknown in (ALPHA, BETA) else right * unknown / left

    @cached_property
    def envelopes(self) -> dict[type[Summary], sp.Expr]:
        """L and F at (C, TAU)."""
        return {summary: self.side(summary).combine(VALUE, C, TAU) for summary in (L, F)}

    def with_envelopes(
        self, expr: sp.Expr, summaries: tuple[type[Summary], ...] = (L, F)
    ) -> sp.Expr:
        """An expression in L and F with their formulas in place."""
        calls = expr.atoms(*summaries) if summaries else set()
        return expr.xreplace(
            {
                call: replace(
                    self.envelopes[call.func], dict(zip((C, TAU), call.args, strict=True))
                )
                for call in calls
            }
        )
