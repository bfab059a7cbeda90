"""Seeded random problems across the catalogue and the whole range of scales, and their checks."""

import math
import random

from derive import Problem, TheoryError
from tests import substitution
from tests.common import relative_error

NAMES = ("mse", "alpha", "beta", "nu", "kappa", "tau_g", "tau_h")


def draw(seed):
    """Functions as (name, *parameters), and laws as lists of (weight, name, *parameters)."""
    rng = random.Random(seed)
    # Half of the problems have one scale, as real ones do; the others mix sixteen decades.
    common, spread = (rng.uniform(-7, 7) * rng.randrange(2), 1) if seed % 2 else (0, 8)

    def between(lo, hi):
        return f"{10 ** rng.uniform(lo, hi):.3g}"

    def size():
        return between(common - spread, common + spread)

    def signed():
        return rng.choice(["", "-"]) + size()

    def share():
        return f"{rng.uniform(0.02, 0.98):.2f}"

    def component():
        end = size()
        light = [("point", "0"), ("normal", "0", size())] * 4 + [
            ("point", signed()),
            ("normal", signed(), size()),
            ("laplace", "0", size()),
            ("uniform", rng.choice(["0", f"-{end}"]), end),
            ("exponential", size()),
        ]
        heavy = [("cauchy", "0", size()), ("student_t", rng.choice(["1.5", "3", "7"]), "0", size())]
        return rng.choice(heavy if rng.random() < 0.04 else light)

    def law():
        weight = rng.randrange(1, 100)
        weights = rng.choice([["1"], [f"0.{weight:02}", f"0.{100 - weight:02}"]])
        return [(w, *component()) for w in weights]

    smooth = [("logcosh",), ("pseudo_huber", size()), ("power", rng.choice(["1.2", "1.5", "3"]))]
    losses = [("square",), ("absolute",), ("huber", size()), ("quantile", share())] * 2
    losses += [("epsilon_insensitive", size()), ("l2_norm",), ("linf_norm",)]
    regularizers = [("ridge",), ("l1",)] * 2 + [("none",), ("elastic_net", share())]
    regularizers += [("box", f"-{size()}", size()), ("nonnegative",), ("nonnegative_l1",)]
    regularizers += [("cone", share()), ("group_l1", rng.choice(["2", "5"]))]
    loss, regularizer = (
        rng.choice(smooth if rng.random() < 0.04 else f) for f in (losses, regularizers)
    )
    delta = between(-3, 6) if rng.random() < 0.5 else between(-0.7, 0.7)
    lam = between(-8, 3) if rng.random() < 0.5 else between(-1.5, 1)
    return loss, regularizer, law(), law(), delta, lam


def as_text(case):
    def call(name, *parameters):
        return f"{name}({', '.join(parameters)})"

    laws = [" + ".join(f"{weight}*{call(*rest)}" for weight, *rest in law) for law in case[2:4]]
    return call(*case[0]), call(*case[1]), *laws, *case[4:]


def solve(arguments):
    """The 30-digit solution, or None if refused. Raises if the solution in doubles differs."""
    problem = Problem(*arguments)
    try:
        quick = problem.solve()
    except TheoryError:
        return None
    precise = problem.solve(digits=30)
    assert quick.regime == precise.regime
    pairs = [(getattr(quick, name), getattr(precise, name)) for name in NAMES]
    for low, high in pairs + list(zip(quick.mse_range or (), precise.mse_range or (), strict=True)):
        if 1e-300 < high < 1e300:
            assert relative_error(low, high) < 1e-12
        else:
            assert low == float(high) or low < 1e-299 or (math.isnan(low) and high != high)
    return precise


def confirm(case, solution):
    """How a solution was confirmed. Raises if it does not satisfy the equations."""
    if solution is None:
        return "refused"
    if solution.regime not in ("interior", "interpolation"):
        return str(solution.regime)
    values = solution.alpha, solution.beta, solution.nu, solution.kappa
    try:
        found = substitution.residuals(case, *values)
    except substitution.Unresolved as reason:
        return f"{solution.regime}, by precision; not covered by substitution: {reason}"
    assert all(abs(x) <= most for x, most in found), f"(residual, tolerance): {found}"
    widest = max(most for _, most in found)
    if 0 in values:
        how = "with a bound for a variable reported as 0"
    elif widest > substitution.COARSEST:
        how = "as far as 30 digits fix a steep equation"
    else:
        how = "to 25 digits" if widest < 2 * substitution.SLACK else "to 13 digits or more"
    return f"{solution.regime}, by precision and substitution, {how}"


def check(seed):
    """How the problem was confirmed. Raises if it fails, or if any digit is wrong."""
    case = draw(seed)
    return confirm(case, solve(as_text(case)))
