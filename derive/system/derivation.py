"""A model's derivation, with the user's own symbols and numbers in it."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from derive.errors import InputError
from derive.model.laws import Law
from derive.model.parametric import Requirement
from derive.model.statement import PARTS, Model
from derive.model.symbols import TAU, C
from derive.sides.build import sides_of
from derive.sides.side import BY_C, BY_TAU, Hypothesis, Side
from derive.sides.signs import Signs, witnesses
from derive.sides.store import Store
from derive.system.closed_form import ClosedForm, closed_form
from derive.system.equations import Saddle
from derive.system.objective import F, L, Partial
from derive.system.reduction import Minimax, Reduced, reduce_objective, reduce_system
from derive.system.regimes import Criterion, criteria
from numeric.terms import Own, quantities, replace, unfold


@dataclass(frozen=True)
class Derived:
    """Each part is derived when it is first asked for."""

    model: Model

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        return sides_of(self.model)

    @cached_property
    def store(self) -> Store:
        """The rows of the tables that `saddle` sums over."""
        return Store()

    @cached_property
    def saddle(self) -> Saddle:
        return Saddle(*(side.envelope(self.store) for side in self.sides))

    @cached_property
    def minimax(self) -> Minimax:
        return reduce_objective(self.saddle)

    @cached_property
    def system(self) -> Reduced:
        return reduce_system(self.saddle)

    @cached_property
    def gradient(self) -> dict[sp.Symbol, sp.Expr]:
        """The derivatives of the reduced objective, as in (14) and (36)."""

        def known(name: sp.Symbol, k: sp.Integer, c: sp.Expr, tau: sp.Expr) -> sp.Expr:
            side = self.saddle.side(L if name.name == "L" else F)
            return replace(side.combine(BY_C if k == 1 else BY_TAU, C, TAU), {C: c, TAU: tau})

        objective, variables = self.minimax.objective, self.minimax.lower + self.minimax.upper
        return {v: objective.diff(v).replace(Partial, known) for v in variables}

    @cached_property
    def _requirements(self) -> tuple[Requirement, ...]:
        parts = (getattr(self.model, name) for name in PARTS)
        return tuple(r for part in parts if part is not None for r in part.requirements)

    @cached_property
    def assumptions(self) -> tuple[sp.Basic, ...]:
        """What the formulas assume of the parameters, beyond the ranges in the catalogue."""
        laws = (getattr(self.model, name) for name in PARTS)
        weights = [sp.Eq(law.weight, 1) for law in laws if isinstance(law, Law)]
        found = [*self.sides[0].conditions, *self.sides[1].conditions, *weights]
        return tuple(dict.fromkeys(c for c in found if c.free_symbols))

    @cached_property
    def _signs(self) -> Signs | None:
        inequalities = [c for c in self.assumptions if not isinstance(c, sp.Eq)]
        known = (*self._requirements, *(Requirement(c.lts, c.gts, True, "") for c in inequalities))
        witness = next(witnesses(self.model.parameters, known), None)
        return None if witness is None else Signs(witness, known)

    def resolved(self, expr: sp.Expr) -> sp.Expr:
        """The expression without the cases that the parameters' ranges rule out."""
        signs, parts = self._signs, sp.Tuple(expr, *(q.definition for q in quantities([expr])))
        if signs is None:
            return expr
        decided = {p: sp.S.Zero for p in parts.atoms(sp.Pow) if p.base == 0 and signs.knows(p.exp)}
        for test in parts.atoms(sp.Lt, sp.Le, sp.Gt, sp.Ge):
            margin = unfold(test.gts - test.lts)
            if not margin.has(Own) and (signs.knows(margin) or signs.knows(-margin)):
                decided[test] = sp.true if signs.knows(margin) else sp.false
        return replace(expr, decided) if decided else expr

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        return closed_form(self.system, self._signs) if self._signs else None

    @cached_property
    def regimes(self) -> tuple[Criterion, ...]:
        """The regimes other than the interior that this problem can be in."""
        return criteria(*self.sides, self.store)

    @cached_property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        """Those of each side whose function and law have no parameter that matters to them."""
        found: list[Hypothesis] = []
        for side in self.sides:
            try:
                found += side.hypotheses()
            except (TypeError, InputError):  # a comparison or a limit needs a parameter's value
                if not self.model.parameters:
                    raise
                statement = f"the {side.role.name} meets its hypotheses at the parameters' values"
                found.append(Hypothesis("Theorem 4.1", statement, None))
        return tuple(found)
