"""A formula as smooth pieces: abs, max, min and cases are resolved interval by interval."""

from collections.abc import Callable, Iterator
from functools import cmp_to_key, reduce
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from derive.errors import InputError
from derive.model import limits
from derive.model.exact import shown
from derive.model.symbols import V
from derive.sides.signs import Signs

SWITCHES = (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.Piecewise, sp.Rel)


class Piece(NamedTuple):
    lo: sp.Expr
    hi: sp.Expr
    formula: sp.Basic


def inner_point(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """A point of the interval that is unlikely to be special."""
    share = sp.Rational(47, 97)
    if lo.is_infinite:
        return share if hi.is_infinite else hi - share
    return lo + share if hi.is_infinite else lo + share * (hi - lo)


def smooth_pieces(formula: sp.Expr, signs: Signs) -> list[Piece]:
    """The pieces in order over the whole line. Outside the formula's domain it is infinite."""
    splitter = Splitter(signs)
    return splitter.merged(p for piece in splitter.split(formula) for p in splitter.defined(piece))


class Splitter:
    """Splits along V. A switch on one of the `others` alone is decided at the witness."""

    def __init__(self, signs: Signs, others: tuple[sp.Symbol, ...] = ()) -> None:
        self.signs, self.others = signs, others

    def split(self, expr: sp.Basic) -> list[Piece]:
        if not (expr.has(*SWITCHES) and expr.has(V, *self.others)):
            return [Piece(-sp.oo, sp.oo, expr)]
        if isinstance(expr, sp.Piecewise):
            pieces = [Piece(-sp.oo, sp.oo, sp.oo)]
            for value, test in reversed(expr.args):
                parts = self.common([self._truth(test), self.split(value), pieces])
                pieces = self.merged(
                    Piece(a, b, yes if on else no) for a, b, (on, yes, no) in parts
                )
            return pieces
        children = [self.split(arg) for arg in expr.args]
        if isinstance(expr, sp.Max | sp.Min):
            return reduce(lambda a, b: self._extreme(expr.func == sp.Max, a, b), children)
        if isinstance(expr, sp.Abs):
            return self._switch(children, lambda a: a, lambda sign, a: (sign or 1) * a)
        if isinstance(expr, sp.sign | sp.Heaviside):
            return self._switch(children[:1], lambda a: a, lambda sign, _: expr.func(sign))
        return self.merged(Piece(a, b, expr.func(*args)) for a, b, args in self.common(children))

    def _truth(self, test: sp.Basic) -> list[Piece]:
        if isinstance(test, sp.Rel):
            children = [self.split(side) for side in test.args]
            return self._switch(children, lambda a, b: a - b, lambda s, *_: test.func(s, 0))
        parts = self.common([self._truth(arg) for arg in test.args])
        return self.merged(Piece(a, b, test.func(*args) if args else test) for a, b, args in parts)

    def _extreme(self, largest: bool, first: list[Piece], second: list[Piece]) -> list[Piece]:
        return self._switch(
            [first, second], lambda a, b: a - b, lambda s, a, b: a if (s > 0) == largest else b
        )

    def _switch(
        self,
        children: list[list[Piece]],
        gap: Callable[..., sp.Expr],
        choose: Callable[..., sp.Basic],
    ) -> list[Piece]:
        """choose(sign, *formulas) wherever gap(*formulas) keeps one sign."""
        return self.merged(
            Piece(a, b, choose(sign, *args))
            for lo, hi, args in self.common(children)
            for a, b, sign in self.by_sign(gap(*args), lo, hi)
        )

    def common(
        self, children: list[list[Piece]]
    ) -> Iterator[tuple[sp.Expr, sp.Expr, list[sp.Basic]]]:
        """The intervals on which every child is one piece."""
        lo, heads = -sp.oo, [0] * len(children)
        while lo != sp.oo:
            current = [child[k] for child, k in zip(children, heads, strict=True)]
            hi = min((p.hi for p in current), key=cmp_to_key(self.signs.order), default=sp.oo)
            yield lo, hi, [piece.formula for piece in current]
            ended = [self.signs.order(piece.hi, hi) == 0 for piece in current]
            lo, heads = hi, [k + step for k, step in zip(heads, ended, strict=True)]

    def by_sign(
        self, expr: sp.Expr, lo: sp.Expr, hi: sp.Expr
    ) -> Iterator[tuple[sp.Expr, sp.Expr, int]]:
        order = self.signs.order
        roots = [r for r in self.roots(expr) if order(lo, r) < 0 and order(r, hi) < 0]
        for a, b in pairwise([lo, *sorted(roots, key=cmp_to_key(order)), hi]):
            value = expr.xreplace({V: inner_point(a, b)})
            yield a, b, self.signs.peek(value) if expr.has(V) else self.signs.sign(value)

    def roots(self, expr: sp.Expr) -> set[sp.Expr]:
        """The real zeros and poles."""
        if not expr.has(V) or expr.is_positive or expr.has(sp.oo, -sp.oo):
            return set()
        above, below = expr.as_numer_denom()
        if below.has(V):
            return self.roots(above) | self.roots(below)
        if polynomial := above.as_poly(V):
            self.signs.sign(polynomial.LC() / below)
            roots = sp.roots(polynomial, cubics=False, quartics=False)
            real = {root for root in roots if self.signs.at_witness(root).is_real}
            if sum(roots.values()) == polynomial.degree() or len(real) == self._count(above):
                return real
        elif not expr.has(sp.sin, sp.cos, sp.tan):
            solutions = sp.solveset(above, V, sp.Reals)
            if isinstance(solutions, sp.FiniteSet) or solutions == sp.EmptySet:
                return set(solutions)
        raise InputError(
            f"cannot find exactly where {shown(expr)} changes sign. State the pieces by their "
            "knots, as in Piecewise((f, v < 1), (g, True))."
        )

    def _count(self, polynomial: sp.Expr) -> int:
        """The number of real roots at the witness."""
        coefficients = sp.Poly(self.signs.at_witness(polynomial), V).all_coeffs()
        return sp.Poly(
            [sp.Rational(a.evalf(60)) if not a.is_Rational else a for a in coefficients], V
        ).count_roots()

    def defined(self, piece: Piece) -> Iterator[Piece]:
        """The piece cut at its poles, and infinite where a logarithm or a root is not real."""
        lo, hi, formula = piece
        if formula.has(-sp.oo):
            raise InputError("a function cannot take the value -inf.")
        if formula.has(sp.oo):
            yield Piece(lo, hi, sp.oo)
            return
        for term in sp.postorder_traversal(formula):
            partial = (term.is_Pow and not term.exp.is_integer) or isinstance(term, sp.log)
            if not (partial or (term.is_Pow and term.exp.is_negative)) or not term.args[0].has(V):
                continue
            parts = list(self.by_sign(term.args[0], lo, hi))
            if len(parts) > 1:
                yield from (p for a, b, _ in parts for p in self.defined(Piece(a, b, formula)))
                return
            if partial and parts[0][2] < 0:
                if term.is_Pow and abs(term.exp) != sp.S.Half:
                    raise InputError(
                        f"{shown(term)} is not real where {shown(term.base)} < 0. Put abs(...) "
                        "around the base, or add a constraint such as nonnegative."
                    )
                yield Piece(lo, hi, sp.oo)
                return
        yield Piece(lo, hi, sp.expand(formula) if formula.is_polynomial(V) else formula)

    def merged(self, pieces: Iterator[Piece]) -> list[Piece]:
        result: list[Piece] = []
        for piece in pieces:
            if result and result[-1].formula == piece.formula and not _singular(piece):
                piece = piece._replace(lo=result.pop().lo)
            result.append(piece)
        limits.within(limits.PIECES, len(result), "the number of pieces")
        return result


def _singular(piece: Piece) -> bool:
    """Whether the formula may fail to be smooth at the piece's lower end."""
    terms = piece.formula.atoms(sp.Pow, sp.log)
    inner = (t.args[0] for t in terms if not (t.is_Pow and t.exp.is_Integer and t.exp > 0))
    return any(argument.xreplace({V: piece.lo}) == 0 for argument in inner)
