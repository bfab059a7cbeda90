"""The sections of a derivation and of a solution."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import sympy as sp

from derive.export.blocks import Display, Prose, Row, Section, opened, with_where
from derive.export.estimator import proxes, statement
from derive.export.lines import mark
from derive.export.printing import Digits, Written
from derive.model.symbols import ALPHA, BETA, KAPPA, NU, TAU, TAU_G, TAU_H, C, parameter
from derive.sides.generic import E
from derive.sides.side import LOSS, REGULARIZER, Hypothesis
from derive.system.derivation import Derived
from derive.system.objective import F, L
from derive.system.reduction import Minimax
from derive.system.stein import stein_form
from numeric.reals import decimal
from numeric.special import LowerGamma, Mass, Phi, UpperGamma, Voigt, phi
from numeric.terms import Root, quantities

SOURCE = "Thrampoulidis, Abbasi and Hassibi"
ZERO_OF = "the zero of an increasing function is taken to be 0 if the function is positive"
IMPLICIT = "an integral over $v$ runs over the prox, and $q$ is the density of its argument $y$"
LEGEND = (
    (
        (Phi, phi, Mass),
        "$Phi$ and $phi$ are the standard normal distribution function and density",
    ),
    ((LowerGamma, UpperGamma), "$P$ and $Q$ are the regularized incomplete gamma functions"),
    ((Voigt,), "$K(x, y)$ is the Voigt function, the real part of Faddeeva's function"),
    ((E,), "$G$ and $H$ are standard normal, and primes are derivatives in the first argument"),
)
REGIMES = {
    "interior": "The saddle point is",
    "interpolation": "The estimator fits the data exactly, and",
    "exact_recovery": "Recovery is exact:",
    "unbounded": "The set of minimizers is unbounded, and so is the error:",
    "non_unique": "The minimizers are not unique. The error of each lies in a range:",
}


def derivation_sections(derived: Derived) -> list[Section]:
    sections = [
        statement(derived.model, {}),
        proxes(derived.model),
        *_envelopes(derived),
        _objective(derived),
        _system(derived),
        _stein(derived),
        _closed_form(derived),
        _regimes(derived),
        hypotheses_section(derived.hypotheses),
    ]
    return [section for section in sections if section.blocks]


def _legend(derived: Derived, exprs: list[sp.Expr]) -> str:
    """What the notation in these expressions means."""
    named = quantities(exprs)
    everything = sp.Tuple(*exprs, *(q.definition for q in named))
    notes = [text for kinds, text in LEGEND if everything.has(*kinds)]
    notes += [IMPLICIT] * any(q.name in ("q_z", "q_x") for q in named)
    roots = [q for q in named if type(q.definition) is Root]
    notes += [ZERO_OF] * any(q.name != q.definition.args[1].name for q in roots)
    for role in (LOSS, REGULARIZER):
        moment = f"sigma_{role.tag}"
        if getattr(derived.model, role.law) is None and everything.has(parameter(moment)):
            notes.append(f"${moment}^2$ is the second moment of ${role.draw}$")
    return f"Below, {'; '.join(notes)}." if notes else ""


def _envelopes(derived: Derived) -> list[Section]:
    envelopes = derived.saddle.envelopes
    rows = [Row(summary(C, TAU), "==", derived.resolved(envelopes[summary])) for summary in (L, F)]
    legend = _legend(derived, [*envelopes.values(), *(eq.rhs for eq in derived.system.equations)])
    leads = (
        f"{legend} The expected Moreau envelope of the loss is".strip(),
        "The expected Moreau envelope of the regularizer is",
    )
    keys, titles = ("loss_envelope", "regularizer_envelope"), ("Expected envelopes", "")
    return [
        Section(key, title, [Prose(lead), *with_where([row], derived.store, key)])
        for key, title, lead, row in zip(keys, titles, leads, rows, strict=True)
    ]


def _minimax(problem: Minimax) -> Written:
    args: list[sp.Basic] = [problem.objective]
    latex, text = [], []
    for word, variables in (("inf", problem.lower), ("sup", problem.upper)):
        bounds = []
        for variable in variables:
            upper = [c.rhs for c in problem.constraints if c.lhs == variable]
            if upper:
                bounds.append(Written.of(r"0 \le #0 \le #1", "0 <= #0 <= #1", variable, upper[0]))
            else:
                bounds.append(
                    (sp.Ge if variable in (ALPHA, BETA) else sp.Gt)(variable, 0, evaluate=False)
                )
        slots = [f"#{len(args) + k}" for k in range(len(bounds))]
        args += bounds
        stack = r" \\ ".join(slots)
        latex.append(
            rf"\{word}_{{\substack{{{stack}}}}}" if len(slots) > 1 else rf"\{word}_{{{stack}}}"
        )
        text.append(f"{word}({', '.join(slots)})")
    return Written.of(r"\,".join(latex) + r"\; #0", " ".join(text) + f" {mark(0)}#0", *args)


def _objective(derived: Derived) -> Section:
    problem = derived.minimax
    lead = "The error $|xhat - x0|^2/n$ converges in probability to $alpha^2$, where $alpha$ solves"
    optimized = [Row.of(eq) for eq in problem.optimized]
    blocks = with_where(
        [Row(_minimax(problem), "", sp.S.Zero)], derived.store, "objective", optimized
    )
    if optimized and problem.objective.has(L) and derived.saddle.envelopes[L].has(E):
        slopes = [
            Row(slope, ">=" if variable in problem.lower else "<=", sp.S.Zero)
            for variable, slope in derived.gradient.items()
        ]
        intro = Prose("Its first-order conditions, with equality at a positive optimum, are")
        blocks += [intro, Display([*map(opened, slopes)], label="gradient")]
    return Section("objective", "Scalar problem", [Prose(lead), *blocks])


def _system(derived: Derived) -> Section:
    system = derived.system
    lead = "With $kappa = tau_g/beta$ and $nu = tau_h/alpha$, the stationary equations are"
    rows, others = [Row.of(eq) for eq in system.equations], [Row.of(eq) for eq in system.eliminated]
    return Section(
        "system",
        "Stationary equations",
        [Prose(lead), *with_where(rows, derived.store, "system", others)],
    )


def _stein(derived: Derived) -> Section:
    equations = derived.system.equations
    restated = stein_form(equations)
    if len(equations) > 2 or restated == equations:
        return Section("stein", "", [])
    lead = Prose("Where the envelope has a second derivative, Stein's formula turns them into")
    return Section(
        "stein", "", [lead, Display([opened(Row.of(eq)) for eq in restated], label="stein")]
    )


def _closed_form(derived: Derived) -> Section:
    found = derived.closed_form
    if found is None:
        return Section("closed_form", "", [])
    rows = [Row.of(step) for step in found.steps]
    blocks = [
        Prose("The equations have the solution"),
        *with_where(rows, derived.store, "closed_form"),
    ]
    if found.conditions:
        blocks += [
            Prose("It is valid for"),
            Display([Row.of(c) for c in found.conditions], packed=True),
        ]
    return Section("closed_form", "Closed form", blocks)


def _regimes(derived: Derived) -> Section:
    blocks: list[Prose | Display] = []
    for criterion in derived.regimes:
        rows = [Row.of(relation) for relation in criterion.relations]
        blocks += [Prose(criterion.statement), *with_where(rows, derived.store, "")]
    if derived.assumptions:
        rows = [Row.of(condition) for condition in derived.assumptions]
        blocks += [Prose("These formulas assume"), Display(rows, packed=True)]
    return Section("regimes", "Range of validity", blocks)


def hypotheses_section(hypotheses: Sequence[Hypothesis]) -> Section:
    """Only the hypotheses that fail, or that could not be checked, need saying."""
    blocks = []
    for holds, lead in (
        (
            False,
            f"The equations are used here outside the theorem of {SOURCE}, which assumes that ",
        ),
        (None, "It has not been checked that "),
    ):
        listed = [f"{h.statement}, in {h.label}" for h in hypotheses if h.holds is holds]
        if listed:
            blocks.append(Prose(lead + "; and that ".join(listed) + "."))
    return Section("hypotheses", "Hypotheses", blocks)


def rounded(value: Any, digits: int) -> sp.Basic:
    return sp.S.Zero if value == 0 else Digits.of(decimal(value, digits))


def solution_section(result: Any, given: list[Row]) -> Section:
    """The values of a solution, leaving out those that have no limit."""
    number = partial(rounded, digits=result.digits)
    if result.mse_range:
        low, high = map(number, result.mse_range)
        rows = [Row(ALPHA**2, ">=", low), Row(ALPHA**2, "<=", high)]
    else:
        rows = [Row(ALPHA**2, "==", number(result.mse))]
    if result.regime in ("interior", "interpolation"):
        symbols = (ALPHA, BETA, NU, KAPPA, TAU_G, TAU_H)
        values = [(symbol, getattr(result, symbol.name)) for symbol in symbols]
        values.append((Written.of(r"\text{cost}", "cost"), result.cost))
        rows += [Row(symbol, "==", number(value)) for symbol, value in values if value == value]
    how = "from the closed form" if result.method == "closed_form" else "by root finding"
    lead = f"The limit of $|xhat - x0|^2/n$ is $alpha^2$. {REGIMES[result.regime]}"
    blocks: list[Prose | Display] = [Prose("Take"), Display(given, packed=True)] if given else []
    blocks += [Prose(lead), Display(rows, "", "solution")]
    if result.regime not in ("exact_recovery", "unbounded"):
        blocks.append(
            Prose(f"These values were found {how}, and are rounded to {result.digits} digits.")
        )
    if result.enclosure:
        low, high = (Digits.of(str(end)) for end in result.enclosure)
        proved = Prose("Ball arithmetic proves that the stationary equations have a root with")
        blocks += [proved, Display([Row(ALPHA**2, ">=", low), Row(ALPHA**2, "<=", high)], "")]
    return Section("solution", "Solution", blocks)
