"""The loss's side when row i of A is scaled by epsilon_i: L(c, tau) = E L0(c |eps|, tau eps^2)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy as sp

from derive.errors import TheoryError
from derive.model.laws import Law
from derive.model.symbols import V
from derive.sides.marginal import DRAW
from derive.sides.mixture import sources_of, tail_index, without_atoms
from derive.sides.scalar import DIRECTIONS
from derive.sides.side import LOSS, Envelope, Hypothesis, Rescaled, Side, named_like
from derive.sides.sources import Normals, Source
from derive.sides.store import Store
from numeric.terms import Own

ROWS = LOSS._replace(name="rows", law="row_scale", counter="k", weight="q", tag="epsilon")
ZERO = sp.S.Zero


@dataclass(frozen=True)
class Elliptical(Side):
    inner: Side
    scale: Law
    role = LOSS

    @property
    def _informative(self) -> Law:
        """The scales that are not zero. A zero row adds nothing to L."""
        return without_atoms(self.scale, [ZERO])[1]

    def envelope(self, store: Store) -> Envelope:
        scales = sources_of(self._informative, ROWS, store, apart=True)
        return Averaged(self.inner.envelope(store), scales)

    def hypotheses(self) -> list[Hypothesis]:
        if min(tail_index(self.scale, d) for d in DIRECTIONS) <= 2 or not self._informative.terms:
            raise TheoryError(
                "row_scale: the rows need a finite, positive second moment. Use a law such as "
                "uniform(0.5, 1.5)."
            )
        if len(set(self.scale.support)) == 1:  # one scale for every row is only a change of units
            return self.inner.hypotheses()
        iid = Hypothesis("Section 2.2", "the design has iid normal entries", False)
        return [*self.inner.hypotheses(), iid]

    def escape(self, store: Store) -> sp.Expr:
        return 1 - self._informative.weight * (1 - self.inner.escape(store))

    def depth(self, store: Store) -> sp.Expr | None:
        depth = self.inner.depth(store)
        return None if depth is None else self._informative.weight * depth

    def expect(self, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store) -> sp.Expr:
        def at(scale: sp.Expr) -> sp.Expr:
            inner = named_like(c, abs(scale) * c), named_like(tau, scale**2 * tau)
            return self.inner.expect(formula, *inner, store)

        mean = _average(at, sources_of(self._informative, ROWS, store, apart=True))
        if blank := 1 - self._informative.weight:  # the residual of a zero row is its noise
            mean += blank * self.inner.expect(formula.subs(V, DRAW), c, tau, store)
        return mean

    def _around(self, inner: Side | None) -> Side | None:
        return inner and replace(self, inner=inner)

    def minimizers(self) -> Side | None:
        return self._around(self.inner.minimizers())

    def tangent(self) -> Side | None:
        return self._around(self.inner.tangent())

    # Scaling the rows changes nothing about the loss under the noise.
    conditions = property(lambda self: self.inner.conditions)
    reads = property(lambda self: self.inner.reads)
    finite_at_law = property(lambda self: self.inner.finite_at_law)
    least_at_law = property(lambda self: self.inner.least_at_law)
    kink_at_law = property(lambda self: self.inner.kink_at_law)
    cusp_at_law = property(lambda self: self.inner.cusp_at_law)
    has_flat_bottom = property(lambda self: self.inner.has_flat_bottom)
    square_integrable = property(lambda self: self.inner.square_integrable)


@dataclass(frozen=True)
class Averaged(Envelope):
    inner: Envelope
    scales: tuple[Source, ...]

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        def at(scale: sp.Expr) -> sp.Expr:
            return Rescaled(self.inner, abs(scale), scale**2, sp.S.One).combine(form, c, tau)

        return _average(at, self.scales)

    def zero_residual(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr | None:
        """Only a loss that is not separable has one, and then every row has the same scale."""
        first = self.scales[0]
        scale = first.mean if isinstance(first, Normals) else sp.S.One
        return self.inner.zero_residual(
            named_like(c, abs(scale) * c), named_like(tau, scale**2 * tau)
        )


def _average(function: Callable[[sp.Expr], sp.Expr], scales: tuple[Source, ...]) -> sp.Expr:
    variable = Own("epsilon", real=True)
    return sp.Add(*(part.average(function, variable, [(ZERO, ZERO)]) for part in scales))
