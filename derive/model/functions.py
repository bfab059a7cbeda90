"""The kinds of function that serve as a loss or a regularizer."""

from dataclasses import dataclass, field
from typing import ClassVar

import sympy as sp

from derive.errors import InputError
from derive.model import limits
from derive.model.exact import bounded, shown
from derive.model.parametric import Parametric, Requirement, positive
from derive.model.symbols import V


@dataclass(frozen=True, kw_only=True)
class Function(Parametric):
    label: str = field(compare=False)  # as the user would type it
    requirements: tuple[Requirement, ...] = ()

    # How it is written, in LaTeX and in text, for a vector #0. #1 is the function's letter.
    notation: ClassVar[tuple[str, str] | None] = None  # a sum over coordinates
    feasible: ClassVar[tuple[str, str] | None] = None  # the same for a constraint on x
    remark: ClassVar[str] = ""  # where the entries are not simply iid

    @property
    def facts(self) -> tuple[tuple[str, str, sp.Expr], ...]:
        """Numbers that the notation leaves out, each with its name in LaTeX and in text."""
        return ()


@dataclass(frozen=True)
class Unspecified(Function):
    """Any convex function: it stays a symbol."""


@dataclass(frozen=True)
class Scalar(Function):
    """The sum over coordinates of a formula in `V`, which is infinite outside its domain."""

    formula: sp.Expr


@dataclass(frozen=True)
class Cone(Function):
    """The constraint x - x0 in K, for a cone K of this normalized statistical dimension."""

    dimension: sp.Expr
    feasible = r"\mathbf{x} \in \mathbf{x}_0 + \mathcal{K}", "x in x0 + K"

    @property
    def facts(self) -> tuple[tuple[str, str, sp.Expr], ...]:
        return ((r"\operatorname{sdim}(\mathcal{K})/n", "sdim(K)/n", self.dimension),)


@dataclass(frozen=True)
class DescentCone(Function):
    """The same, for the cone of directions in which a function does not grow from x0."""

    inner: Function
    feasible = Cone.feasible


@dataclass(frozen=True)
class L2Norm(Function):
    """sqrt(n) times the 2-norm."""

    notation = r"\sqrt{n}\,\lVert #0 \rVert_2", "sqrt(n)*|#0|_2"


@dataclass(frozen=True)
class LinfNorm(Function):
    """n times the largest magnitude."""

    notation = r"n\,\lVert #0 \rVert_\infty", "n*|#0|_inf"


@dataclass(frozen=True)
class GroupL1(Function):
    """The sum of the 2-norms of blocks."""

    size: sp.Expr
    notation = r"\lVert #0 \rVert_{1,2}", "|#0|_{1,2}"
    remark = "In a vector with blocks, a mixture's component is drawn once for each block. "

    @property
    def facts(self) -> tuple[tuple[str, str, sp.Expr], ...]:
        return ((r"\text{block size}", "block size", self.size),)

    def __post_init__(self) -> None:
        if self.size.is_number and not self.size.is_Integer:
            raise InputError(f"group_l1: size must be a whole number, not {shown(self.size)}.")
        if self.size.is_number:
            limits.within(limits.BLOCK_SIZE, self.size, "group_l1: size")


@dataclass(frozen=True)
class NuclearNorm(Function):
    """sqrt(k) times the sum of the singular values of a k x k matrix."""

    notation = r"\sqrt{k}\,\lVert \operatorname{mat}(#0) \rVert_*", "sqrt(k)*|mat(#0)|_*"
    remark = "Here $n = k^2$, and $X_0$ is instead a singular value of the signal over $sqrt(k)$. "


@dataclass(frozen=True)
class FromEnvelope(Function):
    """A function known only by its expected Moreau envelope, a formula in `C` and `TAU`."""

    formula: sp.Expr
    notation = "#1(#0)", "#1(#0)"


def as_scalar(value: Function | sp.Expr) -> Scalar:
    if isinstance(value, sp.Expr):
        return Scalar(value, label=shown(value))
    if not isinstance(value, Scalar):
        raise InputError(
            f"{value.label} does not act on each coordinate alone, so it cannot be added to or "
            "scaled. To scale a regularizer, change lam."
        )
    return value


def add(*terms: Function | sp.Expr) -> Scalar:
    parts = [as_scalar(term) for term in terms]
    return Scalar(
        bounded(sp.Add(*(part.formula for part in parts))),
        label=" + ".join(part.label for part in parts).replace("+ -", "- "),
        requirements=tuple(need for part in parts for need in part.requirements),
    )


def scale(factor: sp.Expr, function: Function) -> Scalar:
    if factor.has(V):
        raise InputError(f"{function.label} can be multiplied by a number only, not by a formula.")
    inner = as_scalar(function)
    requirement = positive(factor, f"the multiple of {inner.label}")
    label = f"{_grouped(shown(factor))}*{_grouped(inner.label)}"
    return Scalar(
        factor * inner.formula, label=label, requirements=(*inner.requirements, requirement)
    )


def _grouped(text: str) -> str:
    return f"({text})" if " + " in text or " - " in text else text
