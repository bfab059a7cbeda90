"""Signs of expressions in parameters, decided at a witness and remembered as conditions.

The order of a function's knots may depend on its parameters. A derivation follows one admissible
choice of them, and holds wherever the comparisons that shaped it come out the same way.
"""

import random
from collections.abc import Iterator

import sympy as sp

from derive.model import limits
from derive.model.exact import size, value_at
from derive.model.parametric import Requirement, Values

WITNESSES = 40
DIGITS = 60
TAME_SIZE = 250


def is_tame(expr: sp.Expr, largest: int = TAME_SIZE) -> bool:
    """Whether SymPy can factor or solve it soon. It takes exp(k v) for a power of degree k."""
    if size(expr) > largest or any(max(abs(n.p), n.q) > 10**100 for n in expr.atoms(sp.Rational)):
        return False
    exponents = [call.args[-1] for call in expr.atoms(sp.Pow, sp.exp, sp.sinh, sp.cosh, sp.tanh)]
    rates = {term.as_coeff_Mul()[0] for e in exponents for term in sp.Add.make_args(e)}
    return all(rate.is_Rational and abs(rate.p) <= limits.DEGREE for rate in rates)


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
        return value_at(expr, self.witness) if self.witness else expr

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
            for factor in sp.Mul.make_args(sp.factor(expr) if is_tame(expr) else expr):
                base = factor.base if factor.is_Pow else factor
                self._assume(_primitive(self.peek(base) * base))
        return sign

    def order(self, left: sp.Expr, right: sp.Expr) -> int:
        if left.is_Number and right.is_Number:
            return bool(left > right) - bool(left < right)
        return 0 if left == right else self.sign(left - right)

    def knows(self, margin: sp.Expr) -> bool:
        """Whether the margin cannot be negative, by a requirement or a condition."""
        margin = _primitive(margin)
        if margin in self._known:
            return True
        related = (k for k in self._known if k.free_symbols <= margin.free_symbols or k.is_number)
        return any((margin - known).is_nonnegative for known in related)

    def strict_sign(self, expr: sp.Expr) -> int:
        """For a formula that fails where the expression is zero, even if that is allowed."""
        if (margin := _primitive(self.peek(expr) * expr)) in self._closed:
            self._closed.remove(margin)
            self._known.remove(margin)
        return self.sign(expr)

    def _assume(self, margin: sp.Expr) -> None:
        if self.knows(margin):
            return
        positive = {symbol: sp.Dummy(positive=True) for symbol in self._known if symbol.is_Symbol}
        if not margin.xreplace(positive).is_positive:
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
        witness = {name: s * a for name, s, a in zip(names, signs, sizes, strict=True)}
        if all(r.condition.xreplace(witness) for r in requirements):
            yield witness
