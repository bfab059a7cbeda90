"""Distinct names for the derivation's symbols, which give way to the user's."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import sympy as sp

from numeric.terms import Named, Own, Table, quantities, visible


def names_for(exprs: Iterable[sp.Basic], taken: Iterable[str]) -> dict[sp.Symbol, str]:
    """A name for each of our symbols in the expressions, none of them `taken`.

    Quantities that share a letter are numbered, and a letter that the user has gets a hat.
    """
    exprs, used = list(exprs), set(taken)
    # The user's s1 prints as s_1, which would also be read as an instance of our s_i.
    numbered = [match for name in used if (match := re.fullmatch(r"(\D+?)_?(\d+)", name))]
    used |= {f"{match[1]}_{index}" for match in numbered for index in (match[2], *"ijk")}
    used |= {name.replace("sigma_", "sigma2_") for name in used}
    named = quantities(exprs)
    terms = (t for expr in (*exprs, *(q.definition for q in named)) for t in visible(expr))
    plain = [s for t in terms for s in (t.columns if isinstance(t, Table) else [t]) if _is_plain(s)]
    groups: dict[str, list[sp.Symbol]] = defaultdict(list)
    for symbol in dict.fromkeys([*plain, *named]):
        groups[symbol.name].append(symbol)
    names = {}
    for name, symbols in groups.items():
        letter, *subscripts = name.split("_")
        alike = [s for s in symbols if isinstance(s, Named)]
        for symbol in symbols:
            number = [str(alike.index(symbol) + 1)] if symbol in alike and len(symbols) > 1 else []
            options = ("_".join([letter + mark, *number, *subscripts]) for mark in _marks())
            names[symbol] = next(option for option in options if option not in used)
        used.update(names[symbol] for symbol in symbols)
    return names


def _is_plain(term: sp.Basic) -> bool:
    return isinstance(term, Own) and not isinstance(term, Named)


def _marks() -> Iterable[str]:
    yield from ("", "hat", "tilde")
    yield from (f"hat_{k}" for k in count(1))
