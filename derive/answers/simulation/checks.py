"""What must hold before instances are drawn."""

from collections.abc import Sequence
from itertools import islice
from math import inf, isqrt
from numbers import Integral, Real

import sympy as sp

from derive.answers.setting import require_values
from derive.answers.simulation.draws import DESIGNS
from derive.answers.simulation.operators import innermost
from derive.errors import InputError, TheoryError, about, nearest
from derive.model import functions as kinds
from derive.model import limits
from derive.model.statement import PARTS, ZERO_PLUS, Model
from derive.sides.build import sides_of
from derive.sides.graph import graph_of

ENTRIES = 50_000_000  # of the matrix; an instance takes about 60 bytes for each
TRIALS = 100_000


def rows(model: Model, n: int) -> int:
    return round(float(model.delta * n))


def check(model: Model, lams: Sequence[float], n: int, trials: int, seed: int, design: str) -> None:
    for name, value, least in (("n", n, 1), ("trials", trials, 1), ("seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise InputError(f"{name}: expected a whole number, at least {least}, not {value!r}.")
    with about("trials"):
        limits.within(TRIALS, trials, "their number")
    if design not in DESIGNS:
        advice = nearest(str(design), DESIGNS) or f" Use {' or '.join(DESIGNS)}."
        raise InputError(f"design: there is none called {design!r}.{advice}")
    for lam in lams:
        if model.lam != ZERO_PLUS and not (isinstance(lam, Real) and 0 <= float(lam) < inf):
            raise InputError(f"lam: expected a finite number, at least 0, not {lam!r}.")
    _check_model(model)
    _check_size(model, int(n))
    _check_determined(model, lams, n)


def _check_model(model: Model) -> None:
    for name in ("loss", "regularizer"):
        function = innermost(getattr(model, name))
        if isinstance(function, kinds.Unspecified):
            raise InputError(
                f"{name}: it is still generic, so there is nothing to solve. Name one."
            )
        if isinstance(function, kinds.Cone | kinds.FromEnvelope):
            raise TheoryError(
                f"{name}: {function.label} names no actual program, so it cannot be simulated. "
                "Name the function itself, or for a cone use descent_cone(g)."
            )
    parts = [getattr(model, name) for name in PARTS]
    require_values(model.delta.free_symbols.union(*(part.parameters for part in parts if part)))
    for name in ("noise",) if _is_zero(model.regularizer) else ("noise", "signal"):
        if getattr(model, name) is None:
            raise InputError(
                f"{name}: a simulation draws from it. Give a law such as normal(0, 1)."
            )
    sides_of(model)  # refuses a function in a role that it cannot have


def _check_size(model: Model, n: int) -> None:
    with about("n"):
        limits.within(ENTRIES, n * max(model.delta * n, 1), "the number of entries in the matrix")
    if reason := _misfit(model, n):
        sides = (range(n - 1, 0, -1), range(n + 1, 2 * n + 10 * limits.BLOCK_SIZE))
        fits = [k for side in sides for k in islice((k for k in side if not _misfit(model, k)), 1)]
        advice = " or ".join(f"n = {k}" for k in fits) or "a larger n"
        raise InputError(f"n: {reason}. Use {advice}.")


def _misfit(model: Model, n: int) -> str | None:
    regularizer, loss = innermost(model.regularizer), model.loss
    if isinstance(regularizer, kinds.NuclearNorm) and isqrt(n) ** 2 != n:
        return f"nuclear_norm needs a square number, and {n} is not one"
    if isinstance(regularizer, kinds.GroupL1) and n % int(regularizer.size):
        return f"{n} unknowns do not divide into blocks of {regularizer.size}"
    m = rows(model, n)
    if isinstance(loss, kinds.GroupL1) and m % int(loss.size):
        return f"its {m} measurements do not divide into blocks of {loss.size}"
    return None if m else f"{n} unknowns leave no measurement at this delta"


def _check_determined(model: Model, lams: Sequence[float], n: int) -> None:
    """With a whole subspace of minimizers, the error would be that of the solver's start."""
    function = model.regularizer
    constrains = isinstance(function, kinds.DescentCone) or (
        isinstance(function, kinds.Scalar) and graph_of(function).domain != (-sp.oo, sp.oo)
    )
    dropped = model.lam != ZERO_PLUS and 0 in lams and not constrains
    if (m := rows(model, n)) < n and (dropped or _is_zero(function)):
        raise TheoryError(
            f"delta: without a penalty, {m} measurements do not determine {n} unknowns. Use "
            "delta > 1, or a regularizer with lam > 0 or lam = 0+."
        )


def _is_zero(function: kinds.Function) -> bool:
    return isinstance(function, kinds.Scalar) and function.formula == 0
