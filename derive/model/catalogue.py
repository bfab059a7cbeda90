"""The named functions. A scalar entry is its formula alone: all else is derived from that."""

from collections.abc import Callable
from typing import Annotated

import sympy as sp

from derive.model import limits
from derive.model.functions import (
    Cone,
    DescentCone,
    FromEnvelope,
    Function,
    GroupL1,
    L2Norm,
    LinfNorm,
    NuclearNorm,
    Scalar,
)
from derive.model.parametric import Requirement, call_label, finite, nonnegative, positive
from derive.model.symbols import V

ZERO, ONE = sp.S.Zero, sp.S.One
EnvelopeFormula = Annotated[sp.Expr, "envelope"]


def square() -> Function:
    """v^2/2"""
    return Scalar(V**2 / 2, label="square")


def ridge() -> Function:
    """x^2/2"""
    return Scalar(V**2 / 2, label="ridge")


def absolute() -> Function:
    """|v|"""
    return Scalar(abs(V), label="absolute")


def l1() -> Function:
    """|x|"""
    return Scalar(abs(V), label="l1")


def none() -> Function:
    """0: no regularizer"""
    return Scalar(ZERO, label="none")


def huber(rho: sp.Expr) -> Function:
    """v^2/2 for |v| <= rho, and rho |v| - rho^2/2 beyond"""
    needs = (positive(rho, "huber: rho"),)
    formula = sp.Piecewise((V**2 / 2, abs(V) <= rho), (rho * abs(V) - rho**2 / 2, True))
    return Scalar(formula, label=call_label("huber", rho), requirements=needs)


def quantile(q: sp.Expr) -> Function:
    """v (q - 1{v < 0}), for 0 < q < 1"""
    needs = (positive(q, "quantile: q"), Requirement(q, ONE, True, "quantile: q must be below 1"))
    formula = sp.Piecewise(((q - 1) * V, V < 0), (q * V, True))
    return Scalar(formula, label=call_label("quantile", q), requirements=needs)


def epsilon_insensitive(eps: sp.Expr) -> Function:
    """max(0, |v| - eps)"""
    needs = (nonnegative(eps, "epsilon_insensitive: eps"),)
    label = call_label("epsilon_insensitive", eps)
    return Scalar(sp.Max(0, abs(V) - eps), label=label, requirements=needs)


def elastic_net(r: sp.Expr) -> Function:
    """r |x| + (1 - r) x^2/2, for 0 <= r <= 1"""
    needs = (
        nonnegative(r, "elastic_net: r"),
        Requirement(r, ONE, False, "elastic_net: r cannot exceed 1"),
    )
    formula = r * abs(V) + (1 - r) * V**2 / 2
    return Scalar(formula, label=call_label("elastic_net", r), requirements=needs)


def indicator(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    return sp.Piecewise((sp.oo, (lo > V) | (hi < V)), (0, True))


def box(lo: sp.Expr, hi: sp.Expr) -> Function:
    """the constraint lo <= x <= hi"""
    needs = (Requirement(lo, hi, True, "box: lo must be below hi"),)
    return Scalar(indicator(lo, hi), label=call_label("box", lo, hi), requirements=needs)


def nonnegative_() -> Function:
    """the constraint x >= 0"""
    return Scalar(indicator(ZERO, sp.oo), label="nonnegative")


def nonnegative_l1() -> Function:
    """x, with the constraint x >= 0"""
    return Scalar(V + indicator(ZERO, sp.oo), label="nonnegative_l1")


def logcosh() -> Function:
    """log cosh v"""
    return Scalar(sp.log(sp.cosh(V)), label="logcosh")


def pseudo_huber(rho: sp.Expr) -> Function:
    """rho^2 (sqrt(1 + v^2/rho^2) - 1)"""
    needs = (positive(rho, "pseudo_huber: rho"),)
    formula = rho**2 * (sp.sqrt(1 + V**2 / rho**2) - 1)
    return Scalar(formula, label=call_label("pseudo_huber", rho), requirements=needs)


def power(p: sp.Expr) -> Function:
    """|v|^p / p, for p >= 1"""
    needs = (Requirement(ONE, finite(p, "power: p"), False, "power: p must be at least 1"),)
    limits.within(limits.DEGREE, p if p.is_number else 0, "power: p")
    return Scalar(abs(V) ** p / p, label=call_label("power", p), requirements=needs)


def l2_norm() -> Function:
    """sqrt(n) times the 2-norm; as a loss, the square-root LASSO"""
    return L2Norm(label="l2_norm")


def linf_norm() -> Function:
    """n times the largest magnitude"""
    return LinfNorm(label="linf_norm")


def group_l1(size: sp.Expr) -> Function:
    """the sum of the 2-norms of blocks of this size"""
    needs = (positive(size, "group_l1: size"),)
    return GroupL1(size, label=call_label("group_l1", size), requirements=needs)


def nuclear_norm() -> Function:
    """sqrt(k) times the sum of the singular values of a k x k matrix"""
    return NuclearNorm(label="nuclear_norm")


def cone(dbar: sp.Expr) -> Function:
    """the constraint that x - x0 lies in a cone of statistical dimension dbar n"""
    needs = (
        positive(dbar, "cone: dbar"),
        Requirement(dbar, ONE, False, "cone: dbar is a fraction of n, so it cannot exceed 1"),
    )
    return Cone(dbar, label=call_label("cone", dbar), requirements=needs)


def descent_cone(g: Function) -> Function:
    """the constraint that x - x0 lies in the descent cone of g at x0"""
    return DescentCone(g, label=f"descent_cone({g.label})", requirements=g.requirements)


def from_envelope(formula: EnvelopeFormula) -> Function:
    """your own expected Moreau envelope L or F, as a formula in c and tau"""
    return FromEnvelope(formula, label=call_label("from_envelope", formula))


FUNCTIONS: dict[str, Callable[..., Function]] = {
    entry.__name__.rstrip("_"): entry
    for entry in (
        *(square, ridge, absolute, l1, huber, quantile, epsilon_insensitive, elastic_net),
        *(none, box, nonnegative_, nonnegative_l1, logcosh, pseudo_huber, power),
        *(l2_norm, linf_norm, group_l1, nuclear_norm, cone, descent_cone, from_envelope),
    )
}
