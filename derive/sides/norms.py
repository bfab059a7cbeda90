"""Norms of the whole vector: the 2-norm of (44), and the largest magnitude."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from derive.errors import InputError, TheoryError
from derive.model.catalogue import square
from derive.model.laws import Law
from derive.model.symbols import TAU, C
from derive.sides.cases import by_cases, cases_of
from derive.sides.graph import graph_of
from derive.sides.joint import Joint
from derive.sides.mixture import second_moment, sources_of, tail_index, without_atoms
from derive.sides.prox import X
from derive.sides.scalar import (
    DIRECTIONS,
    Cornered,
    Leaking,
    Separable,
    constraint,
    leak_of,
    no_limit,
    outside,
)
from derive.sides.separable import Piecewise
from derive.sides.side import BY_C, BY_TAU, VALUE, Envelope, Explicit, Hypothesis, Role, Side
from derive.sides.signs import Signs
from derive.sides.sources import Source
from derive.sides.store import Store
from numeric.special import Phi, phi
from numeric.terms import Named, Own, Root

ZERO = sp.S.Zero


@dataclass(frozen=True)
class Norm(Side):
    """A norm, which is least at zero alone and has a kink there."""

    law: Law | None
    role: Role

    @property
    def known_law(self) -> Law:
        if self.law is None:
            raise InputError(f"{self.role.law}: this {self.role.name} needs a law. Give one.")
        return self.law

    @abstractmethod
    def size(self, store: Store) -> sp.Expr:
        """The norm of the noise or the signal, per coordinate."""

    def depth(self, store: Store) -> sp.Expr | None:
        return -self.size(store) if self.finite_at_law else None

    @property
    def least_at_law(self) -> bool:
        return self.law is not None and self.law.support == (0, 0)

    @property
    def kink_at_law(self) -> bool:
        return self.least_at_law

    def minimizers(self) -> Side:
        return Separable(constraint(ZERO, ZERO), self.law, self.role)

    def _unless_zeroed(
        self, mean: sp.Expr, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store
    ) -> sp.Expr:
        """The formula's mean, given what it is while the prox is not zero in every coordinate."""
        some_left = sp.Gt(self.envelope(store).zero_residual(c, tau), 0, evaluate=False)
        zeroed = self.minimizers().expect(formula, c, tau, store)
        return sp.Piecewise((mean, some_left), (zeroed, True), evaluate=False)

    def hypotheses(self) -> list[Hypothesis]:
        index = min(tail_index(self.law, d) if self.law else sp.oo for d in DIRECTIONS)
        if index <= 2:
            raise TheoryError(no_limit(self.role, index, "Assumption 1"))
        return [Hypothesis("Assumption 1", f"the {self.role.law} has a second moment", True)]


@dataclass(frozen=True)
class Linear(Side):
    """The tangent of a function that is smooth at the law: only its mean square slope matters."""

    square: sp.Expr
    role: Role

    def envelope(self, store: Store) -> Envelope:
        return Cornered((), self.square)


@dataclass(frozen=True)
class L2Side(Norm):
    """sqrt(n) times the 2-norm."""

    @property
    def reads(self) -> Literal["second moment"]:
        return "second moment"

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        return self.minimizers().conditions

    def _moment(self, store: Store) -> sp.Expr:
        sources = sources_of(self.law, self.role, store) if self.law else None
        return second_moment(sources, self.role)

    def size(self, store: Store) -> sp.Expr:
        return sp.powdenest(sp.sqrt(self._moment(store)), force=True) / sp.sqrt(self.role.count)

    def envelope(self, store: Store) -> "Shrinking":
        moment, count = self._moment(store), self.role.count
        spread, size = sp.sqrt(C**2 + moment), sp.powdenest(sp.sqrt(moment), force=True)
        shrunk = (spread - size) / sp.sqrt(count) - TAU / (2 * count)
        zeroed = spread**2 / (2 * TAU) - size / sp.sqrt(count)
        reach = sp.sqrt(count) * spread
        return Shrinking(sp.Piecewise((shrunk, reach >= TAU), (zeroed, True)), reach)

    def expect(self, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store) -> sp.Expr:
        """Every coordinate shrinks by the same factor, as under a quadratic."""
        step = Named(
            "tautilde", tau / abs(self.envelope(store).zero_residual(c, tau)), positive=True
        )
        shrunk = Separable(graph_of(square()), self.law, self.role).expect(formula, c, step, store)
        return self._unless_zeroed(shrunk, formula, c, tau, store)

    def tangent(self) -> Side:
        return self if self.least_at_law else Linear(1 / self.role.count, self.role)


@dataclass(frozen=True)
class Shrinking(Explicit):
    """An explicit envelope whose prox is zero once tau passes `reach`."""

    reach: sp.Expr

    def zero_residual(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        return self.reach.xreplace({C: c}) - tau


@dataclass(frozen=True)
class LinfSide(Norm):
    """n times the largest magnitude."""

    @property
    def finite_at_law(self) -> bool:
        return not any(end.is_infinite for end in self.known_law.support)

    @property
    def kink_at_law(self) -> bool:
        return self.finite_at_law  # it has one if an atom sits at the edge; the tangent tells

    def tangent(self) -> Side | None:
        return super().tangent() if self.finite_at_law else None

    def leaky_tangent(self) -> Side | None:
        ends = (abs(end) for _, part in self.known_law.terms for end in part.support)
        edge = sp.Max(0, *(end for end in ends if end.is_finite))
        atoms, rest = without_atoms(self.known_law, [-edge, edge])
        if not atoms or not (edge or self.finite_at_law):
            return None
        tails = tuple((w, part) for w, part in rest.terms if max(map(abs, part.support)) > edge)
        return Edge(sp.Add(*atoms.values()), edge, replace(rest, terms=tails), self.role)

    def size(self, store: Store) -> sp.Expr:
        edge = sp.Max(*map(abs, self.known_law.support))
        return store.number(edge) / self.role.count if self.finite_at_law else ZERO

    def envelope(self, store: Store) -> "Clipping":
        return Clipping(self.role, sources_of(self.known_law, self.role, store), self.size(store))

    def expect(self, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store) -> sp.Expr:
        """The prox is a clip. Its level may lie anywhere among the formula's own switches."""
        level = self.envelope(store).level(c, tau)
        clip = Joint(constraint(-level, level), self.known_law, self.role, c, tau, store)
        cases = cases_of(lambda signs: clip.expect(formula, signs), level, ZERO, Signs({}))
        return self._unless_zeroed(by_cases(cases, level), formula, c, tau, store)

    def hypotheses(self) -> list[Hypothesis]:
        bounded = "the norm's subgradients have a bounded mean square"
        return [
            *super().hypotheses(),
            Hypothesis("Section 2.2", bounded, False),
            Hypothesis("Assumption 1", f"the {self.role.law} is bounded", self.finite_at_law),
        ]


@dataclass(frozen=True)
class Clipping(Envelope):
    """The prox clips at a level theta: the envelope is that of the best constraint |x| <= theta."""

    role: Role
    sources: tuple[Source, ...]
    size: sp.Expr

    def _clipped_off(self, level: sp.Expr, c: sp.Symbol) -> sp.Expr:
        """E (|V| - level)_+."""
        spans = outside(-level, level, -X - level, X - level)
        return sp.Add(*(source.smoothed(spans, c) for source in self.sources))

    def level(self, c: sp.Symbol, tau: sp.Symbol) -> Named:
        unknown = Own("theta", positive=True)
        root = Root(tau - self.role.count * self._clipped_off(unknown, c), unknown)
        return Named("theta", root, nonnegative=True)

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        level = self.level(c, tau)
        inner = Piecewise(constraint(-level, level), self.role, self.sources, ())
        norm = level / self.role.count - self.size
        return inner.combine(form, c, tau) + form.diff(VALUE) * norm

    def zero_residual(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        return self.role.count * self._clipped_off(ZERO, c) - tau


@dataclass(frozen=True)
class Edge(Side):
    """The largest magnitude, seen from so near that only the outermost atoms feel c."""

    weight: sp.Expr  # of those atoms
    edge: sp.Expr  # their magnitude
    tails: Law  # the components that reach beyond it
    role: Role

    def envelope(self, store: Store) -> Envelope:
        edge = store.number(self.edge)
        leak = leak_of(sources_of(self.tails, self.role, store), -edge, edge)
        atoms = EdgeClipping(self.role.count, store.number(self.weight), self.edge == 0)
        return Leaking(atoms, leak)


@dataclass(frozen=True)
class EdgeClipping(Envelope):
    """The level lies c z beyond the atoms, and c is of the order of sqrt(leak).

    Beside that, the tail's weight and its mean excess are of the order of the leak, and left out.
    """

    count: sp.Expr
    weight: sp.Expr
    at_zero: bool  # then both sides are clipped, and the level cannot pass the atom

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        def excess(z: sp.Expr) -> sp.Expr:
            return phi(z) - z * Phi(-z)

        u, weight = Own("u", positive=True), self.weight * (2 if self.at_zero else 1)
        t = Named("t", tau / (c * self.count * weight), positive=True)  # excess(z) is to equal it
        if self.at_zero:
            z = Named("z", Root(t - excess(u), u))
        else:  # a root is positive and moderate, but z falls like -t. So z + t is u - 1/u.
            root = Named("u", Root(u - 1 / u - excess(t - u + 1 / u), u))
            z = Named("z", root - 1 / root - t)
        square = weight * c**2 * (Phi(-z) - z * excess(z))
        parts = {
            VALUE: c * z / self.count + square / (2 * tau),
            BY_C: weight * c * Phi(-z) / tau,
            BY_TAU: -square / (2 * tau**2),
        }
        return sp.expand(form.xreplace(parts), deep=False)
