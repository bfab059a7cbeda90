"""Smaller problems, where a side is algebraic and some unknowns can be eliminated."""

from typing import NamedTuple

import sympy as sp

from derive.model.symbols import ALPHA, BETA, KAPPA, LAM, NU, TAU, TAU_G, TAU_H, C
from derive.sides.tidy import factored
from derive.system.equations import SPREAD, THRESHOLD, Saddle, equation
from derive.system.objective import OBJECTIVE, F, L, Summary
from numeric.terms import Binder, Named, depends_on, replace

UNKNOWNS = (ALPHA, BETA, NU, KAPPA)
MAX_OPERATIONS = 200  # elimination is bounded by size, so that it never depends on a clock
RATIOS = {named: named.definition for named in (SPREAD, THRESHOLD)}


class Reduced(NamedTuple):
    unknowns: tuple[sp.Symbol, ...]
    equations: tuple[sp.Eq, ...]
    eliminated: tuple[sp.Eq, ...]  # the other unknowns, in terms of these


class Minimax(NamedTuple):
    """inf over `lower`, sup over `upper`, of the objective under the constraints."""

    objective: sp.Expr
    lower: tuple[sp.Symbol, ...]
    upper: tuple[sp.Symbol, ...]
    constraints: tuple[sp.Basic, ...]
    optimized: tuple[sp.Eq, ...]  # the variables that are gone, at their optimum


def is_algebraic(expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> bool:
    """Whether the variables occur outside every function, sum, integral and name."""
    opaque = expr.atoms(sp.Function, Binder, Named) - expr.atoms(sp.Piecewise)
    return sp.count_ops(expr) < MAX_OPERATIONS and not any(depends_on(t, variables) for t in opaque)


def _is_rational(*equations: sp.Eq) -> bool:
    rights = [eq.rhs.xreplace(RATIOS) for eq in equations]
    return all(is_algebraic(e, UNKNOWNS) and e.is_rational_function(*UNKNOWNS) for e in rights)


def relevant_factor(expr: sp.Expr, unknown: sp.Symbol) -> sp.Poly | None:
    """The one factor of an expression that can vanish for a positive unknown, as its polynomial."""
    factors = sp.Mul.make_args(sp.factor(sp.numer(sp.together(expr))))
    bases = [f.base if f.is_Pow else f for f in factors]
    found = [base for base in bases if base.has(unknown) and not as_positive(base).is_positive]
    return found[0].as_poly(unknown) if len(found) == 1 else None


def as_positive(expr: sp.Expr) -> sp.Expr:
    """For a guess at signs only: the expression with every parameter taken as positive."""
    return expr.xreplace(
        {s: sp.Dummy(positive=True) for s in expr.free_symbols if not s.is_positive}
    )


def positive_root(expr: sp.Expr, unknown: sp.Symbol) -> sp.Expr | None:
    """The root of an expression that is linear in an unknown, or in its square."""
    polynomial = relevant_factor(expr, unknown)
    match polynomial.all_coeffs() if polynomial else None:
        case [a, b]:
            return factored(-b / a)
        case [a, 0, b]:
            return sp.powdenest(sp.sqrt(factored(-b / a)), force=True)
    return None


def reduce_system(saddle: Saddle) -> Reduced:
    """(19) and (23) if the regularizer is algebraic, (42) if the loss is, and otherwise (15)."""
    system = saddle.equations
    if _is_rational(system[ALPHA], system[KAPPA]) and (reduced := _without_regularizer(system)):
        return reduced
    if _is_rational(system[BETA], system[NU]) and (reduced := _without_loss(system)):
        return reduced
    return Reduced(UNKNOWNS, tuple(system.values()), ())


def _without_regularizer(system: dict[sp.Symbol, sp.Eq]) -> Reduced | None:
    nu = positive_root((system[KAPPA].lhs - system[KAPPA].rhs).xreplace(RATIOS), NU)
    if nu is None or nu.has(BETA):
        return None
    error = sp.cancel(system[ALPHA].rhs.xreplace(RATIOS).xreplace({NU: nu})).as_poly(BETA)
    if error is None or not set(error.monoms()) <= {(2,), (0,)}:
        return None
    alpha2 = factored(error.nth(2)) * system[BETA].rhs + factored(error.nth(0))
    above, below = nu.as_numer_denom()
    slope = equation(system[NU].lhs / NU * sp.expand(above), below * system[NU].rhs)
    beta2 = (ALPHA**2 - factored(error.nth(0))) / factored(error.nth(2))
    eliminated = (equation(BETA**2, beta2), equation(NU, sp.expand(nu)))
    return Reduced((ALPHA, KAPPA), (equation(ALPHA**2, alpha2), slope), eliminated)


def _without_loss(system: dict[sp.Symbol, sp.Eq]) -> Reduced | None:
    kappa = positive_root(system[NU].lhs - system[NU].rhs, KAPPA)
    if kappa is None:
        return None
    residual = (system[BETA].lhs - system[BETA].rhs).xreplace({KAPPA: kappa})
    nu = positive_root(residual, NU)
    if nu is None or (BETA / nu).has(BETA):
        return None
    spread = Named("c", sp.sqrt(factored((BETA / nu) ** 2)), positive=True)
    names = {SPREAD: spread, THRESHOLD: Named("t", LAM * spread / BETA, positive=True)}
    left = sp.expand(system[KAPPA].lhs.xreplace({KAPPA: kappa}).xreplace({NU: BETA / spread}))
    equations = (
        equation(ALPHA**2, replace(system[ALPHA].rhs, names)),
        equation(left, replace(system[KAPPA].rhs, names)),
    )
    eliminated = (equation(NU, BETA / spread), equation(KAPPA, sp.expand(kappa)))
    return Reduced((ALPHA, BETA), equations, eliminated)


def algebraic_sides(saddle: Saddle) -> tuple[type[Summary], ...]:
    return tuple(s for s in (L, F) if is_algebraic(saddle.envelopes[s], (C, TAU)))


def reduce_objective(saddle: Saddle) -> Minimax:
    """(3), optimized over tau_h or tau_g where that has a closed form: (18), (35) and (47)."""
    algebraic = algebraic_sides(saddle)
    problem = Minimax(OBJECTIVE, (ALPHA, TAU_G), (BETA, TAU_H), (), ())
    for summary, variable in ((F, TAU_H), (L, TAU_G)):
        if summary in algebraic:
            inlined = saddle.with_envelopes(problem.objective, (summary,))
            problem = _optimized(problem._replace(objective=inlined), variable) or problem
    return problem


def _optimized(problem: Minimax, variable: sp.Symbol) -> Minimax | None:
    rest, part = problem.objective.as_independent(variable, as_Add=True)
    folded = sp.piecewise_fold(part)
    earlier: list[sp.Basic] = []
    for branch, test in folded.args if isinstance(folded, sp.Piecewise) else [(folded, sp.true)]:
        root = positive_root(branch.diff(variable), variable)
        if root is not None and as_positive(root).is_positive:
            # A stationary point counts only inside its own branch, which constrains the others.
            inside = [_at_most(t.xreplace({variable: root})) for t in earlier]
            if test != sp.true or None in inside:
                return None
            terms = sp.Add.make_args(sp.expand_mul(branch, deep=False))
            moving = factored(
                sp.Add(*(t for t in terms if t.has(variable))).xreplace({variable: root})
            )
            return Minimax(
                rest + moving + sp.Add(*(t for t in terms if not t.has(variable))),
                tuple(v for v in problem.lower if v != variable),
                tuple(v for v in problem.upper if v != variable),
                (*problem.constraints, *inside),
                (*problem.optimized, equation(variable, root)),
            )
        earlier.append(test)
    return None


def _at_most(failed: sp.Basic) -> sp.Basic | None:
    """The closure of `not failed`, if it is a bound on beta."""
    ratio = sp.factor(failed.gts / failed.lts) if isinstance(failed, sp.Rel) else sp.S.Zero
    return sp.Le(BETA, BETA / ratio) if (BETA / ratio).is_Rational else None
