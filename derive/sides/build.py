"""The two sides of a model. This is the only place that asks which kind of function it has."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import sympy as sp

from derive.errors import InputError, TheoryError, about
from derive.model import catalogue
from derive.model import functions as kinds
from derive.model.functions import Function
from derive.model.laws import Law
from derive.model.statement import Model
from derive.sides.blocks import GroupSide
from derive.sides.cones import ConeSide
from derive.sides.elliptical import Elliptical
from derive.sides.graph import graph_of
from derive.sides.norms import L2Side, LinfSide
from derive.sides.nuclear import NuclearSide
from derive.sides.scalar import Generic, Separable
from derive.sides.side import LOSS, REGULARIZER, Envelope, Explicit, Hypothesis, Role, Side
from derive.sides.store import Store


@dataclass(frozen=True)
class Given(Side):
    """A side known only by the user's formula for its envelope."""

    formula: sp.Expr
    role: Role

    def envelope(self, store: Store) -> Envelope:
        return Explicit(self.formula)

    @property
    def reads(self) -> Literal["nothing"]:
        return "nothing"

    @property
    def kink_at_law(self) -> bool:
        return True  # it may have one; the tangent tells

    def domain(self) -> Side:
        raise TheoryError("lam: an envelope does not tell its function's domain. Use lam > 0.")

    def hypotheses(self) -> list[Hypothesis]:
        statement = f"the formula is the expected envelope of a convex {self.role.name}"
        return [Hypothesis("Assumptions 1 and 2", statement, None)]


@lru_cache(maxsize=512)
def side_of(function: Function, law: Law | None, role: Role) -> Side:
    match function:
        case kinds.Unspecified():
            return Generic(role)
        case kinds.Scalar():
            return Separable(graph_of(function), law, role)
        case kinds.L2Norm():
            return L2Side(law, role)
        case kinds.LinfNorm():
            return LinfSide(law, role)
        case kinds.GroupL1():
            return GroupSide(law, role, function.size)
        case kinds.FromEnvelope():
            return Given(function.formula, role)
    if role == LOSS:
        raise TheoryError(
            f"{function.label} describes the signal, so it can be a regularizer only."
        )
    match function:
        case kinds.NuclearNorm():
            return NuclearSide(law, role)
        case kinds.Cone():
            return ConeSide(function.dimension)
        case kinds.DescentCone():
            return ConeSide(descending(function.inner, law))
    raise NotImplementedError(function)


def descending(function: Function, signal: Law | None) -> Side:
    """The side of a function whose descent cone is wanted."""
    if signal is None:
        raise InputError("a descent cone depends on the signal. Give the signal's law.")
    if isinstance(function, kinds.Unspecified | kinds.FromEnvelope | kinds.LinfNorm):
        raise TheoryError(f"the descent cone of {function.label} is not known. Use cone(dbar).")
    return side_of(function, signal, REGULARIZER)


def sides_of(model: Model) -> tuple[Side, Side]:
    """The loss's side and the regularizer's. At lam = 0 only the regularizer's domain is left."""
    with about("loss"):
        loss = side_of(model.loss, model.noise, LOSS)
    with about("regularizer"):
        regularizer = side_of(model.regularizer, model.signal, REGULARIZER)
    if model.row_scale is not None:
        if not isinstance(loss, Separable | Generic) and len(set(model.row_scale.support)) > 1:
            raise TheoryError(
                f"row_scale: it needs a loss that acts on each row alone, and {model.loss.label} "
                "does not. Use a scalar loss."
            )
        loss = Elliptical(loss, model.row_scale)
    return loss, unpenalized(regularizer) if model.lam == 0 else regularizer


def unpenalized(regularizer: Side) -> Side:
    return regularizer.domain() or side_of(catalogue.none(), None, REGULARIZER)
