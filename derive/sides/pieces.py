"""A formula as smooth pieces: abs, max, min and cases are resolved interval by interval."""

from collections.abc import Callable, Iterable, Iterator
from functools import cmp_to_key
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from derive.errors import InputError
from derive.model import limits
from derive.model.exact import brief, shown, size, term_count, value_at
from derive.model.symbols import V
from derive.sides.positivity import keeps_above_zero
from derive.sides.signs import TAME_SIZE, Signs, is_tame
from derive.sides.smooth import inner_point
from numeric.special import Phi, phi

SWITCHES = (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.Piecewise, sp.Rel)
KNOT_FUNCTIONS = (sp.exp, sp.log, sp.asinh, sp.Abs)


class Piece(NamedTuple):
    lo: sp.Expr
    hi: sp.Expr
    formula: sp.Basic


def smooth_pieces(formula: sp.Expr, signs: Signs) -> list[Piece]:
    """The pieces in order over the whole line. Outside the formula's domain it is infinite."""
    return Splitter(signs).pieces(formula)


class Splitter:
    """Splits along V. A switch on one of the `others` alone is decided at the witness."""

    def __init__(self, signs: Signs, others: tuple[sp.Symbol, ...] = ()) -> None:
        self.signs, self.others = signs, others
        self.cuts: set[sp.Expr] = set()  # every point of a switch, even where pieces merged again

    def pieces(self, formula: sp.Expr) -> list[Piece]:
        switches = formula.atoms(sp.Abs, sp.Max, sp.Min, sp.sign, sp.Heaviside, sp.Piecewise)
        limits.within(limits.PIECES, len(switches), "the number of pieces")
        return self.merged(part for piece in self.split(formula) for part in self.defined(piece))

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
            return self._extreme(expr.func == sp.Max, children)
        if isinstance(expr, sp.Abs):
            return self._switch(children, lambda a: a, lambda sign, a: (sign or 1) * a)
        if isinstance(expr, sp.sign | sp.Heaviside):
            return self._switch(children[:1], lambda a: a, lambda sign, _: expr.func(sign))
        return self.merged(Piece(a, b, expr.func(*args)) for a, b, args in self.common(children))

    def _truth(self, test: sp.Basic) -> list[Piece]:
        if isinstance(test, sp.Rel):
            children = [self.split(side) for side in test.args]
            return self._switch(children, _gap, lambda s, *_: test.func(s, 0))
        parts = self.common([self._truth(arg) for arg in test.args])
        return self.merged(Piece(a, b, test.func(*args) if args else test) for a, b, args in parts)

    def _extreme(self, largest: bool, children: list[list[Piece]]) -> list[Piece]:
        if len(children) == 1:
            return children[0]
        halves = [self._extreme(largest, children[k::2]) for k in (0, 1)]

        def choose(sign: int, a: sp.Expr, b: sp.Expr) -> sp.Expr:
            if sign == 0 and a != b:  # one is not real, so neither is a point between them
                return inner_point(a, b)
            return a if (sign > 0) == largest else b

        return self._switch(halves, _gap, choose)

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
        self.cuts.update(roots)
        for a, b in pairwise([lo, *sorted(roots, key=cmp_to_key(order)), hi]):
            value = value_at(expr, {V: inner_point(a, b)})
            yield a, b, self.signs.peek(value) if expr.has(V) else self.signs.sign(value)

    def roots(self, expr: sp.Expr) -> set[sp.Expr]:
        """The real zeros and poles."""
        if not expr.has(V) or expr.has(sp.oo, -sp.oo) or _is_positive(expr):
            return set()
        _check_size(expr)
        above, below = expr.as_numer_denom()
        if below.has(V):
            return self.roots(above) | self.roots(below)
        if above.is_polynomial(V):
            polynomial = sp.poly(above, V)
            self.signs.sign(polynomial.LC() / below)
            roots = sp.roots(polynomial, cubics=False, quartics=False)
            is_real = {root: self.signs.at_witness(root).is_real for root in roots}
            real = {root for root in roots if is_real[root]}
            complete = sum(roots.values()) == polynomial.degree() and None not in is_real.values()
            if complete or len(real) == self._count(above):
                return real
        elif is_tame(above, TAME_SIZE // 8) and not expr.has(sp.sin, sp.cos, sp.tan):
            solutions = sp.solveset(above, V, sp.Reals)
            if isinstance(solutions, sp.FiniteSet) or solutions == sp.EmptySet:
                found = {root.rewrite(sp.acosh, sp.atanh, sp.log) for root in solutions}
                calls = (call for root in found for call in root.atoms(sp.Function, sp.CRootOf))
                elementary = all(isinstance(call, KNOT_FUNCTIONS) for call in calls)
                found.update(*(self.roots(term.args[0]) for term in _fragile(above)))
                if elementary and self._are_all(found, above):
                    return found
        raise InputError(
            f"cannot find exactly where {brief(expr)} changes sign. State the pieces by their "
            "knots, as in Piecewise((f, v < 1), (g, True))."
        )

    def _are_all(self, cuts: set[sp.Expr], expr: sp.Expr) -> bool:
        """Whether one sign is proved between neighbouring cuts. SymPy drops some roots silently."""
        typical, peek = self.signs.at_witness, self.signs.peek
        points = {point for point in map(typical, cuts) if point.is_real}
        ends = [-sp.oo, *sorted(points, key=cmp_to_key(Signs({}).order)), sp.oo]
        for a, b in pairwise(ends):
            if peek(b - a) and self._is_real(expr, inner_point(a, b)):
                sign = peek(value_at(expr, {V: inner_point(a, b)}))
                if not (sign and keeps_above_zero(sign * typical(expr), a, b)):
                    return False
        return True

    def _is_real(self, expr: sp.Expr, point: sp.Expr) -> bool:
        arguments = (term.args[0] for term in _fragile(expr) if _is_partial(term))
        return all(self.signs.peek(value_at(argument, {V: point})) >= 0 for argument in arguments)

    def _count(self, polynomial: sp.Expr) -> int:
        """The number of real roots at the witness."""
        coefficients = sp.poly(self.signs.at_witness(polynomial), V).all_coeffs()
        rounded = [a if a.is_Rational else sp.Rational(a.evalf(60)) for a in coefficients]
        return len(sp.Poly(rounded, V).intervals())

    def defined(self, piece: Piece) -> Iterator[Piece]:
        """The piece cut at its poles, and infinite where a logarithm or a root is not real."""
        lo, hi, formula = piece
        if formula.has(-sp.oo, sp.nan, sp.zoo):
            raise InputError(
                f"it is -inf or undefined between {brief(lo)} and {brief(hi)}. For a constraint, "
                "add box(lo, hi) or Piecewise((0, condition), (inf, True))."
            )
        if formula.has(sp.oo):
            yield Piece(lo, hi, sp.oo)
            return
        _check_size(formula)
        for term in _fragile(formula):
            parts = list(self.by_sign(term.args[0], lo, hi))
            if len(parts) > 1:
                yield from (p for a, b, _ in parts for p in self.defined(Piece(a, b, formula)))
                return
            if _is_partial(term) and parts[0][2] < 0:
                if term.is_Pow and abs(term.exp) != sp.S.Half:
                    raise InputError(
                        f"{shown(term)} is not real where {shown(term.base)} < 0. Put abs(...) "
                        "around the base, or add a constraint such as nonnegative."
                    )
                yield Piece(lo, hi, sp.oo)
                return
        yield Piece(lo, hi, _expanded(formula))

    def merged(self, pieces: Iterable[Piece]) -> list[Piece]:
        result: list[Piece] = []
        for piece in pieces:
            if result and result[-1].formula == piece.formula and not _singular(piece):
                piece = piece._replace(lo=result.pop().lo)
            result.append(piece)
            limits.within(limits.PIECES, len(result), "the number of pieces")
        return result


def _is_partial(term: sp.Basic) -> bool:
    return (term.is_Pow and not term.exp.is_integer) or isinstance(term, sp.log)


def _fragile(formula: sp.Expr) -> Iterator[sp.Expr]:
    """The logarithms, roots and reciprocals of V, innermost first."""
    for term in sp.postorder_traversal(formula):
        if (_is_partial(term) or (term.is_Pow and term.exp.is_negative)) and term.args[0].has(V):
            yield term


def _gap(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    return sp.S.Zero if left == right else left - right  # both may be infinite


def _is_positive(expr: sp.Expr) -> bool:
    tails = {call: sp.Dummy(positive=True) for call in expr.atoms(Phi, phi)}
    return bool(expr.xreplace(tails).is_positive)


def _check_size(formula: sp.Expr) -> None:
    """Refuses a smooth formula whose derivatives would be too large to work with."""
    advice = "Simplify the formula."
    limits.within(limits.TERMS, term_count(formula), "the number of terms, multiplied out", advice)
    if not formula.is_polynomial(V):
        limits.within(limits.SMOOTH_SIZE, size(formula), "the size of a smooth piece", advice)
        depth = _compositions(formula)
        limits.within(limits.COMPOSITIONS, depth, "the depth of functions of functions", advice)


def _compositions(expr: sp.Basic) -> int:
    if not expr.has(V) or expr.is_polynomial(V):
        return 0
    return max(map(_compositions, expr.args)) + (not (expr.is_Add or expr.is_Mul))


def _expanded(formula: sp.Expr) -> sp.Expr:
    if not formula.is_polynomial(V):
        return formula
    long_product = any(len(product.args) > 6 for product in formula.atoms(sp.Mul))
    return sp.expand(sp.poly(formula, V).as_expr() if long_product else formula)


def _singular(piece: Piece) -> bool:
    """Whether the formula may fail to be smooth at the piece's lower end."""
    terms = piece.formula.atoms(sp.Pow, sp.log)
    inner = (t.args[0] for t in terms if not (t.is_Pow and t.exp.is_Integer and t.exp > 0))
    return any(value_at(argument, {V: piece.lo}) == 0 for argument in inner)
