"""The side of a function that acts on each coordinate, with its hypotheses and its limits."""

from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from derive.errors import InputError, TheoryError
from derive.model.components import Interval, Student
from derive.model.exact import shown
from derive.model.laws import Law, point
from derive.model.symbols import V
from derive.sides.gaussian import Span
from derive.sides.generic import Unevaluated
from derive.sides.graph import Arc, End, Graph
from derive.sides.joint import Joint
from derive.sides.mixture import sources_of, tail_index, without_atoms
from derive.sides.prox import X
from derive.sides.separable import Piecewise, Quadratic, function_spans, stored
from derive.sides.side import BY_C, BY_TAU, LOSS, VALUE, Envelope, Hypothesis, Role, Side
from derive.sides.sources import Source
from derive.sides.store import Store
from numeric.terms import Named

DIRECTIONS = (-1, 1)
ZERO = sp.S.Zero


@dataclass(frozen=True)
class Generic(Side):
    """Any convex function."""

    role: Role

    def envelope(self, store: Store) -> Envelope:
        return Unevaluated(self.role)

    def tangent(self) -> None:
        return None


@dataclass(frozen=True)
class Separable(Side):
    graph: Graph
    law: Law | None
    role: Role

    def envelope(self, store: Store) -> Envelope:
        graph = stored(self.graph, store)
        if self._by_moments:
            law = None if self.is_cone else self.law
            return Quadratic(graph, self.role, sources_of(law, self.role, store) if law else None)
        if self.law is None:
            return Unevaluated(self.role)
        together = sources_of(self.law, self.role, store)
        return Piecewise(
            graph, self.role, together, sources_of(self.law, self.role, store, apart=True)
        )

    @property
    def _by_moments(self) -> bool:
        return self.graph.is_quadratic or self.graph.domain[0] == self.graph.domain[1]

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        terms = self.law.terms if self.law and self._by_moments and not self.is_cone else ()
        return (*self.graph.conditions, *(c.df > 2 for _, c in terms if isinstance(c, Student)))

    @property
    def reads(self) -> Literal["nothing", "second moment", "law"]:
        if not self.graph.is_quadratic:
            return "law"
        slope = self.graph.arcs[0].slope
        return "nothing" if slope == 0 else "law" if slope.xreplace({V: 0}) else "second moment"

    @property
    def is_constraint(self) -> bool:
        return not any(arc.formula.has(V) for arc in self.graph.arcs)

    @property
    def is_cone(self) -> bool:
        return self.reads == "nothing"

    def escape(self, store: Store) -> sp.Expr:
        return sp.Rational(sum(self.graph.far_slope(d) == 0 for d in DIRECTIONS), 2)

    def _within(self, interval: Interval | None) -> bool:
        if interval is None:
            return False
        lo, hi = self.law.support if self.law else (-sp.oo, sp.oo)
        a, b = (end.xreplace(self.graph.witness) for end in interval)
        return bool(a <= lo and hi <= b)

    @property
    def finite_at_law(self) -> bool:
        return self._within(self.graph.domain)

    @property
    def least_at_law(self) -> bool:
        return self._within(self.graph.argmin)

    @property
    def kink_at_law(self) -> bool:
        return bool(self.law and without_atoms(self.law, self.graph.kinks)[0])

    @property
    def cusp_at_law(self) -> bool:
        return bool(self.law and without_atoms(self.law, self.graph.cusps)[0])

    @property
    def has_flat_bottom(self) -> bool:
        return any(not arc.formula.has(V) for arc in self.graph.arcs)

    def _tails(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """In each direction, the law's tail index and the power with which the slope grows."""
        indices = [tail_index(self.law, d) if self.law else sp.oo for d in DIRECTIONS]
        return [(a, self.graph.slope_growth(d)) for a, d in zip(indices, DIRECTIONS, strict=True)]

    @property
    def has_kink(self) -> bool:
        return bool(self.graph.kinks)

    @property
    def flatness(self) -> sp.Expr | None:
        graph, tails = self.graph, self._tails()
        if graph.witness or any(index < 3 for index, _ in tails):
            return None
        if all(power >= sp.Rational(1, 8) for _, power in tails):
            return ZERO
        slopes = [graph.far_slope(d) for d in DIRECTIONS]
        # Behind a kink, kappa is the share of coordinates that escape, however few they are.
        linear = not self.has_kink and all(0 < slope < sp.oo for slope in slopes)
        return 1 / min(slopes) if linear else None

    @property
    def square_integrable(self) -> bool:
        return all(2 * min(power, 1) < index for index, power in self._tails())

    def expect(self, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store) -> sp.Expr:
        law = self.law
        if law is None or law.parameters:
            raise InputError(
                f"{self.role.law}: this mean depends on its law. Give one, with values."
            )
        return Joint(self.graph, law, self.role, c, tau, store).expect(formula)

    def under(self, law: Law | None) -> Side:
        return replace(self, law=law)

    def depth(self, store: Store) -> sp.Expr | None:
        graph, least = self.graph, self.graph.argmin
        if self.is_constraint:
            return sp.S.Zero if self.finite_at_law else None
        heavy = any(index.is_finite and power + 1 >= index for index, power in self._tails())
        if heavy or least is None or self.law is None or not self.finite_at_law:
            return None
        spans = function_spans(graph, [arc.formula for arc in graph.arcs])
        parts = sources_of(self.law, self.role, store, apart=True)
        return graph.least_value - sp.Add(*(part.plain(spans) for part in parts))

    def minimizers(self) -> Side | None:
        return self.graph.argmin and self._within_only(self.graph.argmin)

    def domain(self) -> Side | None:
        if self.graph.domain == (-sp.oo, sp.oo):
            return None
        return self._within_only(self.graph.domain)

    def _within_only(self, interval: Interval) -> Side:
        return replace(self, graph=replace(constraint(*interval), witness=self.graph.witness))

    def tangent(self) -> Side | None:
        if not self.finite_at_law:
            return None
        if self.is_cone:
            return self
        if any(index <= 2 * power < sp.oo for index, power in self._tails()):
            return None
        steep = [e.at for a in self.graph.arcs for e in (a.start, a.end) if e.slope.is_infinite]
        if self.law is None or without_atoms(self.law, [at for at in steep if at.is_finite])[0]:
            return None
        return Tangent(self.graph, self.law, self.role)

    def leaky_tangent(self) -> Side | None:
        if self.law is None or self.finite_at_law or self.role == LOSS or self.graph.cusps:
            return None
        lo, hi = self.graph.domain
        tails = tuple((w, x) for w, x in self.law.terms if x.support[0] < lo or x.support[1] > hi)
        if any(all(end.is_finite for end in x.support) for _, x in tails):
            return None
        return Leaky(self.graph, self.law, self.role, replace(self.law, terms=tails))

    def hypotheses(self) -> list[Hypothesis]:
        graph, role = self.graph, self.role
        if falls := [d for d in DIRECTIONS if graph.far_slope(d) < 0]:
            way = "left" if falls[0] < 0 else "right"
            raise TheoryError(
                f"{role.name}: it falls without bound to the {way}, "
                "so the estimator may not exist. Add a quadratic term or a constraint."
            )
        index = min(index for index, _ in self._tails())
        if not self.square_integrable:
            raise TheoryError(no_limit(role, index))
        square = self._slope_is_square_integrable()
        if role == LOSS:
            return self._of_loss(square, bool(index > 2))
        lo, hi = (end.xreplace(graph.witness) for end in graph.domain)
        return [
            Hypothesis("(11)", "the regularizer's slope has a second moment", square),
            Hypothesis("(12)", "the regularizer is finite on both sides of 0", bool(lo < 0 < hi)),
            Hypothesis("(12)", "the signal has a second moment", bool(index > 2)),
        ]

    def _slope_is_square_integrable(self) -> bool | None:
        tails = self._tails()
        if self.graph.domain != (-sp.oo, sp.oo):
            return False
        if any(index.is_finite and 2 * power >= index for index, power in tails):
            return False
        return None if any(power == sp.oo for _, power in tails) else True

    def _of_loss(self, square: bool | None, moment: bool) -> list[Hypothesis]:
        graph = self.graph
        if graph.domain != (-sp.oo, sp.oo):
            raise TheoryError(
                "loss: it is infinite outside an interval, and the theorem needs a finite loss. "
                "Use epsilon_insensitive for a soft version of that constraint."
            )
        if self.is_constraint:
            raise TheoryError(
                "loss: it is constant, so it ignores the data. Use square or absolute."
            )
        lipschitz = all(graph.far_slope(d).is_finite for d in DIRECTIONS)
        least = graph.argmin is not None and Separable(graph, point(ZERO), LOSS).least_at_law
        varies = self.law is None or self.law.support[0] != self.law.support[1]
        return [
            Hypothesis("(7)", "the loss is least at 0", least),
            Hypothesis("(8)", "the loss's slope has a second moment", square),
            Hypothesis(
                "(10)",
                "the noise has a second moment or the loss is Lipschitz",
                bool(moment) or lipschitz,
            ),
            Hypothesis("Lemma 4.4(a)", "the loss has a kink or a strictly convex piece", True),
            Hypothesis("Lemma 4.4(b)", "the noise is not constant", varies),
        ]


def no_limit(role: Role, index: sp.Expr, condition: str = "") -> str:
    label, choice = ("(8)", "huber or absolute") if role == LOSS else ("(11)", "l1")
    return (
        f"{role.name}: it grows too fast for a {role.law} whose moments are infinite from order "
        f"{shown(index)}. {condition or f'Condition {label}'} fails, and the error has no finite "
        f"limit to compute. Use a {role.name} that grows linearly in each coordinate, such as "
        f"{choice}."
    )


def constraint(lo: sp.Expr, hi: sp.Expr) -> Graph:
    """The function that is 0 between lo and hi, which may coincide, and infinite outside."""
    zero = sp.S.Zero
    ends = [End(at, sp.oo, at) if at.is_infinite else End(at, zero, zero) for at in (lo, hi)]
    return Graph((Arc(zero, *ends),))


@dataclass(frozen=True)
class Tangent(Side):
    """A function seen from very near the law: a corner at each atom on a kink, linear elsewhere."""

    graph: Graph
    law: Law
    role: Role

    def envelope(self, store: Store) -> Envelope:
        atoms, rest = without_atoms(self.law, self.graph.kinks)
        corners = tuple(
            (
                store.number(weight),
                Separable(_corner(*self.graph.kinks[at]), point(sp.S.Zero), self.role).envelope(
                    store
                ),
            )
            for at, weight in atoms.items()
        )
        graph = stored(self.graph, store)
        squares = function_spans(graph, [arc.slope**2 for arc in graph.arcs])
        slope = sp.Add(*(s.plain(squares) for s in sources_of(rest, self.role, store, apart=True)))
        if len({abs(arc.slope) for arc in self.graph.arcs}) == 1 and not self.graph.arcs[
            0
        ].slope.has(V):
            slope = store.number(rest.weight * self.graph.arcs[0].slope ** 2)
        return Cornered(corners, slope if sp.count_ops(slope) < 4 else Named("g", slope))


@dataclass(frozen=True)
class Leaky(Tangent):
    """The tangent, where far tails leave the domain: they add their squared distance over 2 tau."""

    tails: Law

    def envelope(self, store: Store) -> Envelope:
        lo, hi = (end if end.is_infinite else store.number(end) for end in self.graph.domain)
        leak = leak_of(sources_of(self.tails, self.role, store), lo, hi)
        return Leaking(super().envelope(store), leak)


@dataclass(frozen=True)
class Leaking(Envelope):
    inner: Envelope
    leak: sp.Expr

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        added = form.diff(VALUE) / (2 * tau) - form.diff(BY_TAU) / (2 * tau**2)
        return self.inner.combine(form, c, tau) + added * self.leak


def leak_of(sources: tuple[Source, ...], lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """The mean squared distance from the interval."""
    spans = outside(lo, hi, (X - lo) ** 2, (X - hi) ** 2)
    return sp.Add(*(source.plain(spans) for source in sources))


def outside(lo: sp.Expr, hi: sp.Expr, below: sp.Expr, above: sp.Expr) -> list[Span]:
    """A function that is 0 between lo and hi."""
    spans = [Span(-sp.oo, lo, below), Span(lo, hi, ZERO), Span(hi, sp.oo, above)]
    return [span for span in spans if span.lo != span.hi]


def _corner(left: sp.Expr, right: sp.Expr) -> Graph:
    zero = sp.S.Zero
    arcs = []
    if not left.is_infinite:
        arcs.append(Arc(left * V, End(-sp.oo, sp.oo, -sp.oo), End(zero, zero, left)))
    if not right.is_infinite:
        arcs.append(Arc(right * V, End(zero, zero, right), End(sp.oo, sp.oo, sp.oo)))
    return Graph(tuple(arcs)) if arcs else constraint(zero, zero)


@dataclass(frozen=True)
class Cornered(Envelope):
    """Weighted envelopes, and for the remaining weight a linear function."""

    corners: tuple[tuple[sp.Expr, Envelope], ...]
    square: sp.Expr  # E[slope^2] over that remainder

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        linear = {VALUE: -tau * self.square / 2, BY_C: sp.S.Zero, BY_TAU: -self.square / 2}
        constant = form.xreplace(dict.fromkeys(linear, sp.S.Zero))
        rest = 1 - sum(weight for weight, _ in self.corners)
        total = form.xreplace(linear) - constant + rest * constant
        return total + sum(w * corner.combine(form, c, tau) for w, corner in self.corners)
