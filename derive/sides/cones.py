"""Cone constraints (section 5.3), and the statistical dimension (34) of a descent cone."""

from dataclasses import dataclass
from typing import Literal

import sympy as sp

from derive.errors import TheoryError
from derive.model.symbols import TAU, C
from derive.sides.side import BY_C, BY_TAU, REGULARIZER, Envelope, Explicit, Side
from derive.sides.store import Store
from numeric.terms import Minimum, Own, depends_on, replace


@dataclass(frozen=True)
class ConeSide(Side):
    """The constraint x - x0 in K, where K has this dimension or is this side's descent cone."""

    cone: sp.Expr | Side
    role = REGULARIZER

    def _dimension(self, store: Store) -> sp.Expr:
        return dimension(self.cone, store) if isinstance(self.cone, Side) else self.cone

    def envelope(self, store: Store) -> Envelope:
        return Explicit(C**2 * (1 - self.escape(store)) / (2 * TAU))

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        return self.cone.conditions if isinstance(self.cone, Side) else ()

    @property
    def reads(self) -> Literal["nothing", "law"]:
        return "law" if isinstance(self.cone, Side) else "nothing"

    def escape(self, store: Store) -> sp.Expr:
        return store.constant("Dbar", self._dimension)

    is_constraint = is_cone = least_at_law = has_flat_bottom = True

    def depth(self, store: Store) -> sp.Expr:
        return sp.S.Zero

    def minimizers(self) -> Side:
        return self

    domain = tangent = minimizers


def error_form(c: sp.Expr, tau: sp.Expr) -> sp.Expr:
    """E (prox(cH + X0) - X0)^2, as a form."""
    return c**2 - 2 * c * tau * BY_C - 2 * tau**2 * BY_TAU


def dimension(side: Side, store: Store) -> sp.Expr:
    """The least over t of E dist^2(H, t subdiff f(X0)), which is the tangent's error at (1, t)."""
    least = _at_minimum(side) and side.minimizers()
    tangent = (least or side).tangent()
    if tangent is None:
        raise TheoryError(
            "the function has no subgradient with a second moment at the signal, so its descent "
            "cone has no dimension. Choose a signal inside its domain, or one with lighter tails."
        )
    t = Own("xi", positive=True)
    distance = replace(tangent.envelope(store).combine(error_form(C, t), C, t), {C: sp.S.One})
    return Minimum(distance, t) if depends_on(distance, [t]) else distance


def _at_minimum(side: Side) -> bool:
    """Whether the best t is infinite. With parameters, that may not be decidable."""
    try:
        return side.is_constraint or side.least_at_law
    except TypeError:
        return False
