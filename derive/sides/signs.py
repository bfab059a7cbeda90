"""Signs of expressions in parameters, decided at a witness and remembered as conditions.

The order of a function's knots may depend on its parameters. A derivation follows one admissible
choice of them, and holds wherever the comparisons that shaped it come out the same way.
"""

import random
from collections.abc import Iterator

import sympy as sp

from derive.model.parametric import Requirement, Values

WITNESSES = 40
DIGITS = 60


class Signs:
    def __init__(self, witness: Values, known: tuple[Requirement, ...] = ()) -> None:
        self.witness = witness
        self._known = {_primitive(requirement.margin) for requirement in known}
        self._closed = {_primitive(r.margin) for r in known if not r.strict}
        self.conditions: list[sp.Basic] = []

    def extended(self, witness: Values) -> "Signs":
        """Signs in more symbols. What is known so far stays known, and is not listed again."""
        signs = Signs({**self.witness, **witness})
        signs._known = set(self._known)
        return signs

    def at_witness(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace(self.witness) if self.witness else expr

    def peek(self, expr: sp.Expr) -> int:
        """The sign at the witness; 0 where the value is not real."""
        value = self.at_witness(expr)
        if not (value.is_Rational or value.is_infinite):
            if not value.is_number:
                return 0
            value = value.evalf(DIGITS, maxn=4 * DIGITS)
            if not value.is_Float or value._prec < 10:  # no digit survived cancellation
                return 0
        return int(sp.sign(value)) if value.is_extended_real else 0

    def sign(self, expr: sp.Expr) -> int:
        """The same, and the derivation now depends on it."""
        sign = self.peek(expr)
        if sign and expr.free_symbols and not expr.has(sp.oo, -sp.oo):
            for factor in sp.Mul.make_args(sp.factor(expr)):
                base = factor.base if factor.is_Pow else factor
                self._assume(_primitive(self.peek(base) * base))
        return sign

    def order(self, left: sp.Expr, right: sp.Expr) -> int:
        return 0 if left == right else self.sign(left - right)

    def knows(self, margin: sp.Expr) -> bool:
        """Whether the margin cannot be negative, by a requirement or a condition."""
        return any((_primitive(margin) - known).is_nonnegative for known in self._known)

    def strict_sign(self, expr: sp.Expr) -> int:
        """For a formula that fails where the expression is zero, even if that is allowed."""
        if (margin := _primitive(self.peek(expr) * expr)) in self._closed:
            self._closed.remove(margin)
            self._known.remove(margin)
        return self.sign(expr)

    def _assume(self, margin: sp.Expr) -> None:
        positive = {symbol: sp.Dummy(positive=True) for symbol in self._known if symbol.is_Symbol}
        if not self.knows(margin) and not margin.xreplace(positive).is_positive:
            self._known.add(margin)
            smaller = sp.Add(
                *(-t for t in sp.Add.make_args(margin) if t.could_extract_minus_sign())
            )
            larger = margin + smaller
            self.conditions.append(larger > smaller if smaller.is_number else smaller < larger)


def _primitive(margin: sp.Expr) -> sp.Expr:
    return margin if margin.has(sp.oo, -sp.oo) else sp.expand(margin).as_content_primitive()[1]


def witnesses(
    parameters: frozenset[sp.Symbol], requirements: tuple[Requirement, ...]
) -> Iterator[Values]:
    """Admissible values with no coincidences, the most usual first: small, positive, in order."""
    names, draw = sorted(parameters, key=str), random.Random(0)
    lower_ends = {r.smaller for r in requirements} - {r.larger for r in requirements}
    for attempt in range(WITNESSES if names else 1):
        top = (1, 3, 1, 10)[attempt % 4] * 1009
        sizes = [sp.Rational(draw.randrange(top // 3, top), 1009) for _ in names]
        signs = [-1 if name in lower_ends else 1 for name in names]
        if attempt < 2:
            sizes.sort()
        elif attempt >= WITNESSES // 2:
            signs = [draw.choice((-1, 1)) for _ in names]
        witness = {name: s * size for name, s, size in zip(names, signs, sizes, strict=True)}
        if all(r.condition.xreplace(witness) for r in requirements):
            yield witness
