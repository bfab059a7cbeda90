"""The sum of the 2-norms of blocks (Remark 4.3.4). All depends on a block's length alone."""

from dataclasses import dataclass, replace

import sympy as sp

from derive.errors import TheoryError
from derive.model.components import Normal
from derive.model.symbols import V
from derive.sides.cones import error_form
from derive.sides.gaussian import spread_of
from derive.sides.marginal import DRAW
from derive.sides.mixture import sources_of, without_atoms
from derive.sides.norms import Norm
from derive.sides.scalar import Cornered
from derive.sides.separable import CURVATURE, ENVELOPE, SLOPE, as_integrand
from derive.sides.side import Envelope, Side
from derive.sides.sources import Normals
from derive.sides.store import Store
from numeric.special import LowerGamma, ScaledBesselI, UpperGamma
from numeric.terms import Named, Own, Quadrature

ZERO, ONE = sp.S.Zero, sp.S.One
LENGTH = Own("y", positive=True)


@dataclass(frozen=True)
class GroupSide(Norm):
    block: sp.Expr

    def _parts(self, store: Store) -> tuple[Normals, ...]:
        """The centred components together, and each of the others alone."""
        law = self.known_law
        normals = [(w, c) for w, c in law.terms if isinstance(c, Normal)]
        if len(normals) < len(law.terms):
            raise TheoryError(
                f"{self.role.law}: group_l1 needs blocks whose length has a known law. Use a "
                "mixture of point and normal components."
            )
        centred = tuple((w, c) for w, c in normals if c.mean == 0)
        groups = [centred, *((term,) for term in law.terms if term not in centred)]
        parts = (s for g in groups for s in sources_of(replace(law, terms=g), self.role, store))
        return tuple(part for part in parts if isinstance(part, Normals))

    def _blocks(self, store: Store) -> "Blocks":
        return Blocks(self.block, self._parts(store))

    def envelope(self, store: Store) -> Envelope:
        return self._blocks(store)

    def size(self, store: Store) -> sp.Expr:
        return self._blocks(store).baseline()

    def expect(self, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store) -> sp.Expr:
        """Only a block's length has a simple law. That gives its zeros and its second moments."""
        blocks, total = self._blocks(store), ZERO
        for weight, component in self.known_law.terms:
            alone = replace(self.known_law, terms=((ONE, component),))
            [part] = replace(self, law=alone)._parts(store)
            given = (
                formula.subs(DRAW, part.mean) if part.variance == 0 else _not_zero(formula, DRAW)
            )
            kept, zeroed = _not_zero(given, V), given.subs(V, 0)
            polynomial = kept.as_poly(V, DRAW)
            jump = sp.expand(zeroed - kept.subs(V, 0))
            if (
                polynomial is None
                or polynomial.total_degree() > 2
                or not jump.is_finite
                or jump.has(DRAW)
            ):
                raise TheoryError(
                    "group_l1 shrinks whole blocks, so the law of one coordinate is not known. Use "
                    "tests of which entries are zero, and polynomials of degree two."
                )
            total += weight * blocks.mean(polynomial, jump, part, c, tau)
        return total

    @property
    def kink_at_law(self) -> bool:
        return bool(without_atoms(self.known_law, [ZERO])[0])

    def tangent(self) -> Side:
        return GroupTangent(self.law, self.role, self.block)


def _not_zero(formula: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    return formula.xreplace({sp.Eq(symbol, 0): sp.false, sp.Ne(symbol, 0): sp.true})


@dataclass(frozen=True)
class GroupTangent(GroupSide):
    """The norm itself on the zero blocks, and a slope of unit length on the others."""

    def envelope(self, store: Store) -> Envelope:
        atoms, rest = without_atoms(self.known_law, [ZERO])
        at_zero = replace(rest, terms=((ONE, Normal(ZERO, ZERO)),))
        corner = GroupSide(at_zero, self.role, self.block).envelope(store)
        corners = tuple((store.number(weight), corner) for weight in atoms.values())
        return Cornered(corners, store.number(rest.weight) / self.block)


@dataclass(frozen=True)
class Blocks(Envelope):
    size: sp.Expr
    parts: tuple[Normals, ...]

    @property
    def _chi_mean(self) -> sp.Expr:
        """The mean length of a standard normal block."""
        half = self.size / 2
        if half.is_number and half > 8:
            logs = sp.loggamma(half + ONE / 2, evaluate=False) - sp.loggamma(half, evaluate=False)
            return Named("chibar", sp.sqrt(2) * sp.exp(logs, evaluate=False), positive=True)
        return Named(
            "chibar", sp.sqrt(2) * sp.gamma(half + ONE / 2) / sp.gamma(half), positive=True
        )

    def _cases(self, integrand: sp.Expr, tau: sp.Symbol) -> list[sp.Expr]:
        """An integrand on a block that is set to zero, and on one that is kept."""
        d, y = self.size, LENGTH
        # Per coordinate: the block's envelope, its squared gradient, and its Laplacian.
        short = {ENVELOPE: y**2 / (2 * tau * d), SLOPE**2: y**2 / (tau**2 * d), CURVATURE: 1 / tau}
        long = {ENVELOPE: (y - tau / 2) / d, SLOPE**2: 1 / d, CURVATURE: (d - 1) / (d * y)}
        return [sp.expand(integrand.xreplace(case)) for case in (short, long)]

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        front, integrand = as_integrand(form, c)
        inner, outer = self._cases(integrand, tau)
        total = sp.Add(*(part.mix(self._expect(inner, outer, tau, part, c)) for part in self.parts))
        return front * (total - (self.baseline() if integrand.has(ENVELOPE) else 0))

    def squared_error(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        """Where most blocks are set to zero, their size plus a correction for the others."""
        inner, outer = self._cases(sp.Mul(*as_integrand(error_form(c, tau), c)), tau)

        def error(part: Normals) -> sp.Expr:
            whole = self._expect(inner, outer, tau, part, c)
            if part.mean == 0:
                return whole
            size = part.mean**2 + part.variance
            corrected = size + self._expect(ZERO, outer - inner, tau, part, c)
            mostly_zero = sp.Gt(tau**2, self.size * (size + c**2), evaluate=False)
            return sp.Piecewise((corrected, mostly_zero), (whole, True), evaluate=False)

        return sp.Add(*(part.mix(error(part)) for part in self.parts))

    def mean(
        self, polynomial: sp.Poly, jump: sp.Expr, part: Normals, c: sp.Symbol, tau: sp.Symbol
    ) -> sp.Expr:
        """The mean of a quadratic in the prox and the draw, plus `jump` where the prox is zero."""
        d, y, constant = self.size, LENGTH, polynomial.nth(0, 0)
        # On a block that is kept: per coordinate, v^2, v x and the divergence of the prox.
        square, along, slope = (y - tau) ** 2 / d, y * (y - tau) / d, 1 - tau * (d - 1) / (d * y)
        # Stein's formula gives E v from E v (x - mean), and then E v (draw - mean).
        linear = (along - (c**2 + part.variance) * slope) / part.mean if part.mean != 0 else ZERO
        outer = (
            constant
            + polynomial.nth(1, 0) * linear
            + polynomial.nth(2, 0) * square
            + polynomial.nth(1, 1) * (part.mean * linear + part.variance * slope)
        )
        drawn = polynomial.nth(0, 1) * part.moment(1) + polynomial.nth(0, 2) * part.moment(2)
        return drawn + self._expect(constant + jump, sp.expand(outer), tau, part, c)

    def baseline(self) -> sp.Expr:
        def length(part: Normals) -> sp.Expr:
            if part.mean == 0:
                return sp.sqrt(part.variance) * self._chi_mean
            if part.variance == 0:
                return abs(part.mean) * sp.sqrt(self.size)
            return self._expect(ZERO, LENGTH, ZERO, part, ZERO)

        return sp.Add(*(part.mix(length(part)) for part in self.parts)) / self.size

    def _expect(
        self, inner: sp.Expr, outer: sp.Expr, edge: sp.Expr, part: Normals, c: sp.Expr
    ) -> sp.Expr:
        """E h(|V|), where h is `inner` below the edge and `outer` above it."""
        d, s = self.size, spread_of(c, part.variance, part.letters.spread)
        if part.mean != 0:
            a, y = abs(part.mean) * sp.sqrt(d), LENGTH
            bessel = ScaledBesselI(d / 2 - 1, a * y / s**2)
            pdf = y / s**2 * (y / a) ** (d / 2 - 1) * sp.exp(-((y - a) ** 2) / (2 * s**2)) * bessel
            marks = [(sp.sqrt(a**2 + d * s**2), s), (edge, edge + s)]  # the peak, and its far tail
            cases = ((inner, edge * y, ONE), (outer, edge + y, sp.oo))
            return sp.Add(
                *(
                    Quadrature((h * pdf).xreplace({y: at}) * at.diff(y), y, 0, hi, at, marks)
                    for h, at, hi in cases
                    if h != 0
                )
            )
        cut = Named(part.letters.knot, edge**2 / (2 * s**2), positive=True)
        moments = {-1: self._chi_mean / (d - 1), 0: ONE, 1: self._chi_mean, 2: d}
        terms = {
            (share, n): sp.factor(h.coeff(LENGTH, n) * moment) * s**n
            for h, share in ((inner, LowerGamma), (outer, UpperGamma))
            for n, moment in moments.items()
            if n >= 0 or h.coeff(LENGTH, n) != 0  # a block of one has no such moment
        }
        step = ZERO
        if inner.has(c) and inner.has(LENGTH):
            # s^2 P(a + 1) - c^2 P(a) cancels for a block at zero, so P(a + 1) is stepped down.
            square = terms.pop((LowerGamma, 2))
            terms[LowerGamma, 0] += sp.expand(square.xreplace({s: sp.sqrt(c**2 + part.variance)}))
            step = square * 2 * cut / d * LowerGamma(d / 2, cut).fdiff(2)
        return sp.Add(*(k * share((d + n) / 2, cut) for (share, n), k in terms.items())) - step
