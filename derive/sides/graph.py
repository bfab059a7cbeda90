"""A convex function as arcs between knots, checked from its formula."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from derive.errors import ConvexityError, InputError
from derive.model.components import Interval
from derive.model.exact import brief, shown, value_at
from derive.model.functions import Scalar
from derive.model.parametric import Values
from derive.model.symbols import V
from derive.sides.pieces import Piece, Splitter
from derive.sides.positivity import is_nonnegative, negative_point
from derive.sides.signs import Signs, is_tame, witnesses
from derive.sides.smooth import FEW_TERMS, derivative, inner_point, limit, order_of_growth


class End(NamedTuple):
    """One end of an arc. At an infinite end, only `at` means anything."""

    at: sp.Expr
    value: sp.Expr
    slope: sp.Expr


@dataclass(frozen=True)
class Arc:
    formula: sp.Expr
    start: End
    end: End

    @cached_property
    def coefficients(self) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
        """(a, b, d) if the formula is a V^2/2 + b V + d."""
        polynomial = self.formula.as_poly(V) if self.formula.is_polynomial(V) else None
        if polynomial is None or polynomial.degree() > 2:
            return None
        return 2 * polynomial.nth(2), polynomial.nth(1), polynomial.nth(0)

    @property
    def slope(self) -> sp.Expr:
        return derivative(self.formula)

    @property
    def curvature(self) -> sp.Expr:
        return derivative(self.slope)


@dataclass(frozen=True)
class Graph:
    """The arcs in order. Where two join smoothly, their slopes there are the same expression.

    With parameters, the graph holds under its `conditions`, and `witness` is one such choice.
    """

    arcs: tuple[Arc, ...]
    conditions: tuple[sp.Basic, ...] = ()
    witness: Values = field(default_factory=dict, compare=False)

    def _typical(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace(self.witness)

    @property
    def domain(self) -> Interval:
        return self.arcs[0].start.at, self.arcs[-1].end.at

    @property
    def is_piecewise_quadratic(self) -> bool:
        return all(arc.coefficients for arc in self.arcs)

    @property
    def is_quadratic(self) -> bool:
        return (
            len(self.arcs) == 1 and self.is_piecewise_quadratic and self.domain == (-sp.oo, sp.oo)
        )

    @property
    def kinks(self) -> dict[sp.Expr, Interval]:
        """The subdifferential at each point where it is more than one slope."""
        first, last = self.arcs[0].start, self.arcs[-1].end
        if first.at == last.at:
            return {first.at: (-sp.oo, sp.oo)}
        ends = [(first.at, -sp.oo, first.slope), (last.at, last.slope, sp.oo)]
        joins = [(a.end.at, a.end.slope, b.start.slope) for a, b in pairwise(self.arcs)]
        return {
            at: (lo, hi) for at, lo, hi in ends + joins if at.is_finite is not False and lo != hi
        }

    @cached_property
    def cusps(self) -> list[sp.Expr]:
        """The knots at which the curvature is infinite."""
        return [
            end.at
            for arc in self.arcs
            for end, side in ((arc.start, 1), (arc.end, -1))
            if not end.at.is_infinite
            and limit(self._typical(arc.curvature), self._typical(end.at), side).is_infinite
        ]

    def far_slope(self, direction: int) -> sp.Expr:
        """The rate of growth far out to the left (-1) or the right (1); infinite past a bound."""
        arc, end = self._outermost(direction)
        if not end.at.is_infinite:
            return sp.oo
        if arc.coefficients:
            return sp.oo if arc.coefficients[0] else direction * self._typical(arc.coefficients[1])
        return direction * _far_slope(self._typical(arc.slope), direction)

    def slope_growth(self, direction: int) -> sp.Expr:
        """The power p with |f'| like |v|^p far out, at least 0; infinite past a bound."""
        arc, end = self._outermost(direction)
        if self.far_slope(direction).is_finite:
            return sp.S.Zero
        return order_of_growth(arc.slope, direction) if end.at.is_infinite else sp.oo

    def _outermost(self, direction: int) -> tuple[Arc, End]:
        arc = self.arcs[0 if direction < 0 else -1]
        return arc, arc.start if direction < 0 else arc.end

    @cached_property
    def argmin(self) -> Interval | None:
        """Where the function is least. None if nowhere, or at a point with no exact form."""
        for arc in self.arcs:
            if not arc.formula.has(V):
                return arc.start.at, arc.end.at
        for at, (lo, hi) in self.kinks.items():
            if self._typical(lo) <= 0 <= self._typical(hi):
                return at, at
        for arc in self.arcs:
            for root in _stationary_points(arc):
                if self.holds(arc, root):
                    return root, root
        return None

    def holds(self, arc: Arc, point: sp.Expr) -> bool:
        lo, at, hi = map(self._typical, (arc.start.at, point, arc.end.at))
        return bool(lo <= at <= hi)

    @property
    def least_value(self) -> sp.Expr:
        """The minimum, for a graph that has an `argmin`."""
        assert self.argmin
        lo, hi = self.argmin
        at = lo if lo == hi else inner_point(lo, hi)
        arc = next(arc for arc in self.arcs if self.holds(arc, at))
        return limit(arc.formula, at, -1 if at == arc.end.at else 1)


@lru_cache(maxsize=256)
def _far_slope(slope: sp.Expr, direction: int) -> sp.Expr:
    return limit(slope, direction * sp.oo, -direction)


def _stationary_points(arc: Arc) -> list[sp.Expr]:
    if arc.coefficients:
        a, b, _ = arc.coefficients
        return [-b / a] if a else []
    ends = [end.at for end in (arc.start, arc.end) if end.at.is_finite and end.slope == 0]
    if ends or arc.slope.xreplace({V: sp.S.Zero}) == 0:
        return ends or [sp.S.Zero]
    roots = sp.solveset(arc.slope, V, sp.Reals) if is_tame(arc.slope) else None
    return [r for r in roots if not r.has(sp.CRootOf)] if isinstance(roots, sp.FiniteSet) else []


@lru_cache(maxsize=256)
def graph_of(function: Scalar) -> Graph:
    """The function's graph, at the first admissible parameters for which it is convex."""
    refusal: InputError | None = None
    for witness in witnesses(function.parameters, function.requirements):
        signs = Signs(witness, function.requirements)
        splitter = Splitter(signs)
        try:
            arcs = _convex_arcs(splitter.pieces(function.formula), signs)
            _check_points(function.formula, arcs, splitter.cuts, signs)
        except ConvexityError as error:
            at = ", ".join(f"{name} = {shown(value.evalf(3))}" for name, value in witness.items())
            refusal = refusal or ConvexityError(f"{error} (This is at {at}.)" if at else str(error))
        else:
            return Graph(arcs, tuple(signs.conditions), witness)
    raise refusal or InputError("no values of the parameters meet all their requirements.")


def _convex_arcs(pieces: list[Piece], signs: Signs) -> tuple[Arc, ...]:
    finite = [piece for piece in pieces if piece.formula != sp.oo]
    if not finite:
        raise InputError("the function is finite on no interval. Check its constraints.")
    for left, right in pairwise(finite):
        if left.hi != right.lo:
            middle = (left.hi + right.lo) / 2
            raise _not_convex("it is infinite between finite values", middle, signs)
    arcs = [_arc(piece, signs) for piece in finite]
    for arc in arcs:
        _check_curvature(arc, signs)
        for end in (arc.start, arc.end):  # these signs say where the function is least
            signs.sign(end.slope)
    for a, b in pairwise(arcs):
        if a.end.value.is_infinite or signs.order(a.end.value, b.start.value):
            advice = _rounding_advice(a.end.value, b.start.value, signs)
            raise _not_convex("it jumps", a.end.at, signs, advice)
        if signs.order(a.end.slope, b.start.slope) > 0:
            advice = _rounding_advice(a.end.slope, b.start.slope, signs)
            raise _not_convex("its slope falls", a.end.at, signs, advice)
    smooth = [signs.order(a.end.slope, b.start.slope) == 0 for a, b in pairwise(arcs)]
    return joined(arcs, smooth)


def _rounding_advice(left: sp.Expr, right: sp.Expr, signs: Signs) -> str:
    gap, level = (abs(signs.at_witness(value).evalf()) for value in (left - right, left))
    if not (gap.is_Float and level.is_Float and gap < level / 1000):
        return ""
    return f" The gap is only {gap.evalf(2)}: if a constant was rounded, write it exactly."


def _check_points(
    formula: sp.Expr, arcs: tuple[Arc, ...], cuts: set[sp.Expr], signs: Signs
) -> None:
    """Pieces are open intervals, so they do not show a value at one point, as v != 0 has."""
    if not formula.has(sp.Piecewise, sp.sign, sp.Heaviside):
        return
    typical = signs.at_witness(formula)
    spans = [(signs.at_witness(arc.start.at), signs.at_witness(arc.end.at)) for arc in arcs]
    for point in sorted(map(signs.at_witness, cuts), key=sp.default_sort_key):
        for arc, (lo, hi) in zip(arcs, spans, strict=True):
            if signs.peek(point - lo) >= 0 >= signs.peek(point - hi):
                nearby = limit(signs.at_witness(arc.formula), point, -1 if point == hi else 1)
                excess = signs.peek(_value(typical, point, signs) - nearby)
                at_an_end = point in (spans[0][0], spans[-1][1])  # there it may be higher
                if nearby.is_finite and (excess < 0 or (excess > 0 and not at_an_end)):
                    advice = " If no case was meant to leave this point out, write <= for <."
                    raise _not_convex("it has an isolated value", point, signs, advice)
                break


def _value(formula: sp.Expr, point: sp.Expr, signs: Signs) -> sp.Expr:
    """The value at a point, or NaN. Cases that do not hold there are not evaluated."""

    def holds(test: sp.Basic) -> bool:
        if isinstance(test, sp.Rel):
            return bool(test.func(signs.peek(_value(test.lhs - test.rhs, point, signs)), 0))
        return bool(test.func(*map(holds, test.args)) if test.args else test)

    if isinstance(formula, sp.Piecewise):
        cases = (_value(value, point, signs) for value, test in formula.args if holds(test))
        return next(cases, sp.nan)
    try:
        if formula.has(sp.Piecewise):
            return formula.func(*(_value(arg, point, signs) for arg in formula.args))
        return value_at(formula, {V: point})
    except ValueError:  # max and min refuse what is not real
        return sp.nan


def joined(arcs: list[Arc], smooth: list[bool]) -> tuple[Arc, ...]:
    """The arcs, sharing the simpler of their two ends wherever they join smoothly."""
    arcs = list(arcs)
    for k in (k for k, is_smooth in enumerate(smooth) if is_smooth):
        a, b = arcs[k : k + 2]
        end = min(a.end, b.start, key=lambda end: end.slope.count(sp.Symbol))
        arcs[k : k + 2] = Arc(a.formula, a.start, end), Arc(b.formula, end, b.end)
    return tuple(arcs)


def _arc(piece: Piece, signs: Signs) -> Arc:
    def end(at: sp.Expr, side: int) -> End:
        if at.is_infinite:
            return End(at, sp.oo, at)
        value = limit(piece.formula, at, side, signs)
        slope = limit(derivative(piece.formula), at, side, signs)
        return End(at, sp.expand(value), sp.expand(slope))

    return Arc(piece.formula, end(piece.lo, 1), end(piece.hi, -1))


def _check_curvature(arc: Arc, signs: Signs) -> None:
    if arc.coefficients:
        if signs.sign(arc.coefficients[0]) < 0:
            raise _not_convex("it curves downwards", inner_point(arc.start.at, arc.end.at), signs)
        return
    curvature, lo, hi = map(signs.at_witness, (arc.curvature, arc.start.at, arc.end.at))
    if curvature.is_Add and len(curvature.args) > FEW_TERMS and not curvature.is_polynomial(V):
        terms = (signs.at_witness(derivative(derivative(term))) for term in arc.formula.args)
        if arc.formula.is_Add and all(is_nonnegative(term, lo, hi) for term in terms):
            return
    if (point := negative_point(curvature, lo, hi)) is not None:
        raise _not_convex("it curves downwards", point, signs)
    if not is_nonnegative(curvature, lo, hi):
        raise ConvexityError(
            f"cannot decide whether {brief(arc.formula)} is convex: its second derivative "
            f"{brief(curvature)} was neither proved nonnegative nor found negative. Write it as a "
            "sum of simpler convex terms."
        )


def _not_convex(reason: str, point: sp.Expr, signs: Signs, advice: str = "") -> ConvexityError:
    where = sp.sstr(signs.at_witness(point).evalf(10), full_prec=False).removesuffix(".0")
    needed = "The theorem needs a convex one."
    return ConvexityError(f"the function is not convex: {reason} at v = {where}. {needed}{advice}")
