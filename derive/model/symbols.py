"""The paper's symbols, and the user's parameters."""

import re

import sympy as sp

from derive.errors import InputError
from numeric.terms import Own

V = Own("v", real=True)  # the argument of every scalar function and density
C, TAU = Own("c", positive=True), Own("tau", positive=True)  # the arguments of an envelope
DELTA, LAM = Own("delta", positive=True), Own("lam", positive=True)
ALPHA, BETA = Own("alpha", positive=True), Own("beta", positive=True)
NU, KAPPA = Own("nu", positive=True), Own("kappa", positive=True)
TAU_G, TAU_H = Own("tau_g", positive=True), Own("tau_h", positive=True)

KEYWORDS = (
    *("digits", "certify", "n", "trials", "seed", "name", "at", "terms"),
    *("metric", "tune", "design", "executor", "weak", "equation", "other", "self"),
)
RESERVED = {
    "delta": ("is m/n", "rho"),
    "lam": ("is the weight of the regularizer", "mu"),
    "alpha": ("is the root of the error", "a"),
    "beta": ("is a variable of the saddle point", "b"),
    "nu": ("is a variable of the saddle point", "df"),
    "kappa": ("is a variable of the saddle point", "k"),
    "v": ("is the argument of a function", "a"),
    "x": ("is the argument of a function", "a"),
    **{word: ("is a keyword of the calls", f"{word}_0") for word in KEYWORDS},
    **{word: ("is a keyword of latex", f"{word}_0") for word in ("standalone", "width")},
}


def parameter(name: str) -> sp.Symbol:
    """The user's parameter of this name."""
    if name in RESERVED:
        reason, other = RESERVED[name]
        raise InputError(f"{name} {reason}, so it cannot name a parameter. Call it {other}.")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"{name[:70]!r} cannot name a parameter. Use up to 64 letters, digits and "
            "underscores, starting with a letter."
        )
    return sp.Symbol(name, real=True)


def symbol_of(name: str) -> sp.Symbol:
    """The symbol of anything that can be given a value: delta, lam or a parameter."""
    return {"delta": DELTA, "lam": LAM}.get(name) or parameter(name)


def parameters_of(expr: sp.Basic) -> set[sp.Symbol]:
    return {symbol for symbol in expr.atoms(sp.Symbol) if not isinstance(symbol, Own)}
