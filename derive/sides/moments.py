"""Whether a mean exists. Quadrature would otherwise fail slowly, or return a principal value."""

import sympy as sp

from derive.errors import InputError, TheoryError
from derive.model.exact import shown
from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.mixture import tail_index
from derive.sides.pieces import Piece, Splitter
from derive.sides.side import Role
from derive.sides.signs import Signs
from derive.sides.smooth import order_of_growth


class InfiniteMean(TheoryError):
    """The formula's magnitude has no finite mean."""


def require_real(formula: sp.Expr) -> sp.Expr:
    if formula.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
        raise InputError(
            "the formula has no real value at some coordinates. Guard it, as in "
            "1/xhat if xhat > 1 else 0."
        )
    return formula


def require_light_tail(formula: sp.Expr, direction: int, law: Law, role: Role) -> None:
    """For a formula in V, where V is far out in one tail of the law."""
    index = tail_index(law, direction)
    piece = Splitter(Signs({})).split(formula)[0 if direction < 0 else -1].formula
    if piece.has(V) and order_of_growth(sp.expand(piece), direction) >= index:
        raise InfiniteMean(
            f"the formula grows too fast for a {role.law} whose moments are infinite from order "
            f"{shown(index)}, so its mean has no limit. Bound it, as in min(..., 1)."
        )


def require_no_pole(piece: Piece) -> None:
    """For a formula in V, at the ends of an interval on which V has a positive density."""
    below = [power.base for power in piece.formula.atoms(sp.Pow) if power.exp.is_negative]
    for end, inwards in ((piece.lo, 1), (piece.hi, -1)):
        if end.is_finite and any(base.xreplace({V: end}) == 0 for base in below):
            near = piece.formula.xreplace({V: end + inwards / V})
            if order_of_growth(near, 1) >= 1:
                raise InfiniteMean(
                    f"the formula has a pole at {shown(end)}, so its mean has no limit. Bound it, "
                    "as in min(..., 1)."
                )
