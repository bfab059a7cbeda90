"""Equations in unevaluated expectations, restated by Stein's formula (16) or through the prox."""

import sympy as sp

from derive.model.symbols import ALPHA, KAPPA
from derive.sides.generic import E, Moreau, Prox, Random, expectation
from derive.sides.tidy import factored
from derive.system.equations import equation
from derive.system.reduction import RATIOS, positive_root

Equations = tuple[sp.Eq, ...]


def _integrated(eq: sp.Eq) -> sp.Eq:
    """E[e'(c G + Z) G] = c E[e''(c G + Z)], after which c is a factor of both sides."""
    for term in eq.atoms(E):
        match sorted(sp.Mul.make_args(term.args[0]), key=lambda f: isinstance(f, Moreau)):
            case [Random() as gaussian, Moreau(args=(name, 1, x, tau))]:
                c = x.coeff(gaussian)
                right = eq.rhs.xreplace({term: c * E(Moreau(name, 2, x, tau))})
                left = eq.lhs / RATIOS.get(c, c)
                left = sp.expand(left) if eq.lhs.is_Add else left
                return equation(left, sp.Add(*(part / c for part in sp.Add.make_args(right))))
    return eq


def stein_form(equations: Equations) -> Equations:
    """(16) applied throughout. Two equations in alpha and kappa are then solved for both: (20)."""
    result = tuple(map(_integrated, equations))
    if len(result) != 2 or not result[0].has(E) or not result[1].has(KAPPA):
        return result
    hidden = {term: sp.Dummy(positive=True) for eq in result for term in eq.atoms(E)}
    error, slope = (eq.xreplace(hidden) for eq in result)
    kappa = positive_root(slope.lhs - slope.rhs, KAPPA)
    if kappa is None:
        return result
    shown = {dummy: term for term, dummy in hidden.items()}
    mse = factored(error.rhs.xreplace({KAPPA: kappa}))
    return equation(ALPHA**2, mse.xreplace(shown)), equation(KAPPA, kappa.xreplace(shown))


def prox_form(equations: Equations) -> Equations:
    """(16) applied, and e' written as (x - prox(x))/tau: (24)."""

    def through_prox(term: E) -> sp.Expr:
        if isinstance(term.args[0], Moreau) and term.args[0].args[1] == 2:
            name, _, x, tau = term.args[0].args
            return (1 - E(Prox(name, 1, x, tau))) / tau
        slopes = {
            m: (m.args[2] - Prox(m.args[0], 0, *m.args[2:])) / m.args[3]
            for m in term.atoms(Moreau)
            if m.args[1] == 1
        }
        return expectation(term.args[0].xreplace(slopes))

    rewritten = (_integrated(eq) for eq in equations)
    return tuple(
        equation(eq.lhs, eq.rhs.replace(lambda term: isinstance(term, E), through_prox))
        for eq in rewritten
    )
