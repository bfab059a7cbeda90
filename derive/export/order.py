"""The order of the factors in a product, and of the terms in a sum."""

import sympy as sp

from derive.sides.generic import E, Moreau, Prox, Random
from derive.system.objective import F, Summary
from numeric.special import Mass, Phi, Special, phi
from numeric.terms import Binder, Named, Own

# Factors and terms follow the paper's habits. Any other letter comes between the two lists.
LEADING = ("p", "w", "q", "delta", "lam", "kappa", "nu", "alpha", "beta", "c", "x", "v")
TRAILING = ("tau", "t", "r", "s", "sigma", "mu")
CALLS = (Special, Mass, E, Moreau, Prox, Summary, Binder, sp.Piecewise)


def _letter_rank(symbol: sp.Symbol) -> int:
    letter = symbol.name.split("_")[0]
    if isinstance(symbol, Random):
        return 60 + (letter not in "GH")
    if (
        letter in LEADING
        and isinstance(symbol, Own)
        and (letter not in "pwq" or "_" in symbol.name)
    ):
        return LEADING.index(letter) + 30 * (letter in "xv")
    return 40 + TRAILING.index(letter) if letter in TRAILING and isinstance(symbol, Own) else 20


def factor_key(factor: sp.Expr) -> tuple[int, int, str]:
    base = factor.base if factor.is_Pow else factor
    if factor.is_number:
        return (2 if factor.is_Pow else 0), 1, str(factor)
    if base.is_Symbol:
        is_density = isinstance(base, Named) and base.name.split("_")[0] in ("q", "T")
        return (
            (5 if is_density else 7 if isinstance(base, Random) else 1),
            _letter_rank(base),
            base.name,
        )
    if isinstance(base, Binder | E):
        return 8, 0, ""
    if base.is_Add:
        return (6 if base.has(*CALLS) else 2), 0, str(base)
    return (4 if isinstance(base, CALLS) else 3), 0, str(base)


def term_key(term: sp.Expr) -> tuple[object, ...]:
    negative = term.could_extract_minus_sign()
    radical = any(f.is_Pow and f.base.is_Add and f.exp == sp.S.Half for f in sp.Mul.make_args(term))
    last = term.has(F, sp.Order) or (radical and term.is_Pow)
    if term.is_number:
        return False, 3 * negative - 1, 0, 0, 0, 0, ""
    kinds = (Mass, Phi, phi, Special, Summary, Binder)
    order = min((k for k, kind in enumerate(kinds, 1) if term.has(kind)), default=0)
    draws = [_letter_rank(s) for s in term.atoms(Random)]
    letters = [_letter_rank(s) % 30 + 9 * (not isinstance(s, Own)) for s in term.atoms(sp.Symbol)]
    bare = term.is_Symbol and term.name in ("x", "v")
    first = min(letters, default=0) - 9 * any(s.name in ("x", "v") for s in term.atoms(Own))
    order = -1 if term.has(E, Moreau) else order
    return (
        last,
        int(negative),
        order,
        min(draws, default=0),
        first - bare,
        sp.count_ops(term),
        str(term),
    )
