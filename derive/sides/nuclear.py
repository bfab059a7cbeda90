"""The nuclear norm of a square matrix, by free convolution.

Made symmetric about 0, the singular values S of (c H + X0)/sqrt(k) follow the free convolution of
the signal's law with the semicircle law of variance c^2. The prox shrinks each of them by tau.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import sympy as sp

from derive.sides.mixture import sources_of, without_atoms
from derive.sides.norms import Norm
from derive.sides.scalar import Cornered
from derive.sides.side import BY_C, BY_TAU, VALUE, Envelope, Side
from derive.sides.sources import Feature, Normals, Source
from derive.sides.store import Store
from derive.sides.transforms import angle, cauchy_transform
from numeric.terms import Named, Own, Quadrature, Root, evaluated

ZERO = sp.S.Zero
KINK = (ZERO, ZERO)  # the feature of |x|
DRAW, HEIGHT = Own("x", real=True), Own("y", positive=True)
TRIAL_A, TRIAL_B = Own("zeta", positive=True), Own("eta", positive=True)


@dataclass(frozen=True)
class NuclearSide(Norm):
    """sqrt(k) times the sum of the singular values. The law is that of those of X0/sqrt(k)."""

    def _sources(self, store: Store) -> tuple[Source, ...]:
        return sources_of(self.known_law, self.role, store, apart=True)

    def size(self, store: Store) -> sp.Expr:
        return _mean_magnitude(self._sources(store))

    def envelope(self, store: Store) -> Envelope:
        largest = sp.Max(*map(abs, self.known_law.support))
        sources = self._sources(store)
        centres = (getattr(c, "mean", getattr(c, "loc", ZERO)) for _, c in self.known_law.terms)
        ends = (end for _, c in self.known_law.terms for end in c.support if not end.is_infinite)
        last_peak = sp.Max(*map(abs, [*centres, *ends]))
        return FreeConvolution(sources, store.number(largest), store.number(last_peak))

    @property
    def kink_at_law(self) -> bool:
        return bool(without_atoms(self.known_law, [ZERO])[0])

    def tangent(self) -> Side:
        return NuclearTangent(self.law, self.role)


@dataclass(frozen=True)
class NuclearTangent(NuclearSide):
    """The norm itself on the block of the zero singular values, and linear on the rest."""

    def envelope(self, store: Store) -> Envelope:
        atoms, rest = without_atoms(self.known_law, [ZERO])
        corners = tuple((w**2, QuarterCircle(w)) for w in map(store.number, atoms.values()))
        return Cornered(corners, store.number(rest.weight))


def _mean_magnitude(sources: tuple[Source, ...]) -> sp.Expr:
    return sp.Add(*(source.average(abs, DRAW, [KINK]) for source in sources))


class Moments(NamedTuple):
    """All that the envelope needs of S. Each is written so that no large terms cancel in it."""

    freedom: sp.Expr  # the derivative of E (|S| - tau)_+^2 in c^2: the prox's mean divergence
    clipped: sp.Expr  # E min(S^2, tau^2) - c^2
    shrunk: sp.Expr  # E (|S| - tau)_+ - E |X0|


class Spectrum(Envelope):
    """The envelope of |.|, averaged over the singular values."""

    @abstractmethod
    def moments(self, c: sp.Symbol, tau: sp.Symbol) -> Moments: ...

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        freedom, clipped, shrunk = map(Named, "dMR", self.moments(c, tau))
        parts = {
            VALUE: (c**2 + clipped) / (2 * tau) + shrunk,
            BY_C: c * (1 - freedom) / tau,
            BY_TAU: -(c**2 + clipped) / (2 * tau**2),
        }
        return sp.factor_terms(sp.expand(form.xreplace(parts)))


def _if_any_survive(test: sp.Basic, some: Moments, none: Moments) -> Moments:
    """Once tau passes the largest singular value, the freedom has to be an exact zero."""
    return Moments(*(sp.Piecewise((a, test), (b, True)) for a, b in zip(some, none, strict=True)))


@dataclass(frozen=True)
class QuarterCircle(Spectrum):
    """Per entry of a square block of pure noise that has this share of the rows."""

    share: sp.Expr

    def moments(self, c: sp.Symbol, tau: sp.Symbol) -> Moments:
        edge = 2 * c * sp.sqrt(self.share)
        e = Named("e", tau / edge, positive=True)
        q = Named("q", sp.sqrt(1 - e**2))
        psi = Named("psi", sp.atan(q / e))
        some = Moments(
            2 * (psi - e * q * (5 - 2 * e**2) / 3) / sp.pi,
            2 * c**2 * ((4 * e**2 - 1) * psi - e * q * (1 + 2 * e**2)) / sp.pi,
            2 * edge * (q * (2 + e**2) / 3 - e * psi) / (sp.pi * self.share),
        )
        return _if_any_survive(e < 1, some, Moments(ZERO, ZERO, ZERO))


@dataclass(frozen=True)
class FreeConvolution(Spectrum):
    """With G(omega) = E omega/(omega^2 - X0^2), the Cauchy transform of S at z is G(omega), where
    z = omega + c^2 G(omega).

    So an integral over S > tau is the imaginary part of a contour integral that starts at the
    omega = a + ib with z = tau. By parts, only G, G^2, omega G^2 and G^3 are left to integrate.
    The first gives angles. The others are taken straight up from omega, where they are smooth
    whatever edges and gaps the spectrum has.
    """

    sources: tuple[Source, ...]
    largest: sp.Expr  # of the signal's singular values
    last_peak: sp.Expr  # beyond this, their law has only smooth tails

    def _mean(self, function: Callable[[sp.Expr], sp.Expr], marks: list[Feature]) -> sp.Expr:
        return sp.Add(*(source.average(function, DRAW, marks) for source in self.sources))

    def _transform(self, a: sp.Expr, b: sp.Expr, rise: sp.Expr = ZERO) -> tuple[sp.Expr, sp.Expr]:
        """Re G/a and -Im G/y at a + iy, y = b + rise. Neither vanishes with a or y."""
        y, marks = b + rise, [(a, b), (-a, b)]
        real = imaginary = ZERO
        for source in self.sources:
            first, second = (
                source.average(partial(_kernel, sign, a, y), DRAW, marks) for sign in (-1, 1)
            )
            if known := _symmetrized(source, a, y):
                first, second = evaluated(first, known[0] / a), evaluated(second, known[1] / y)
            real, imaginary = real + first, imaginary + second
        return real, imaginary

    def _height(self, a: sp.Expr, c: sp.Symbol) -> sp.Expr:
        """The b at which z is real: pi c^2 times the density of S there, so 0 in a gap."""
        return Root(-sp.log(c**2 * self._transform(a, TRIAL_B)[1], evaluate=False), TRIAL_B)

    def _start(self, c: sp.Symbol, tau: sp.Symbol) -> tuple[Named, Named]:
        height = Named("btilde", self._height(TRIAL_A, c), nonnegative=True)
        z = TRIAL_A * (1 + c**2 * self._transform(TRIAL_A, height)[0])
        a = Named("a", Root(sp.log(z / tau, evaluate=False), TRIAL_A), positive=True)
        return a, Named("b", self._height(a, c), nonnegative=True)

    def _contour(self, a: Named, b: Named, c: sp.Symbol) -> list[Named]:
        """-2/pi Im of the integrals of G^2, omega G^2 and G^3, from a + ib to +oo."""
        y, (real, imaginary) = b + HEIGHT, self._transform(a, b, HEIGHT)
        g, h = Named("g", a * real), Named("h", y * imaginary)  # G = g - ih
        marks = [(ZERO, c), (ZERO, a + c)]
        first, second, third = (
            2 * Quadrature(body, HEIGHT, 0, sp.oo, HEIGHT, marks) / sp.pi
            for body in (h**2 - g**2, a * (h**2 - g**2) - 2 * y * g * h, g * (3 * h**2 - g**2))
        )
        # omega G^2 falls like 1/omega, so the far arc back to the real axis adds 1.
        return [Named("J_1", first), Named("J_2", 1 + second), Named("J_3", third)]

    def freedom(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr | None:
        """In a far tail the upright contour cancels to nothing. A level one is tiny throughout."""
        smooth = [s for s in self.sources if not (isinstance(s, Normals) and s.variance == 0)]
        if not (self.largest.is_infinite and all(cauchy_transform(s, c, c) for s in smooth)):
            return None
        a, b = self._start(c, tau)
        in_tail = sp.And(
            sp.Gt(a, self.last_peak, evaluate=False), sp.Lt(1000 * b, c, evaluate=False)
        )
        # Both branches are computed, so elsewhere the contour keeps well clear of the axis.
        y = Named("y", sp.Piecewise((b, in_tail), (a + c + self.last_peak, True), evaluate=False))
        x, g, h = a + HEIGHT, ZERO, ZERO
        for source in self.sources:
            real, imaginary = _symmetrized(source, x, y) or (
                size * source.average(partial(_kernel, sign, x, y), DRAW, [])
                for size, sign in ((x, -1), (y, 1))
            )
            g, h = g + real, h + imaginary
        g, h = Named("g", g), Named("h", h)
        body = 2 * (x - tau) * g * h - y * (g**2 - h**2) + 2 * c**2 * h * (3 * g**2 - h**2) / 3
        level = 2 * Quadrature(body, HEIGHT, 0, sp.oo, HEIGHT, [(ZERO, a + y)]) / sp.pi
        tail = level - 2 * _quartic(tau - a, b) / c**4
        return sp.Piecewise((tail, in_tail), (self.moments(c, tau).freedom, True), evaluate=False)

    def moments(self, c: sp.Symbol, tau: sp.Symbol) -> Moments:
        a, b = self._start(c, tau)
        j1, j2, j3 = self._contour(a, b, c)
        e = Named("e", tau - a)  # c^2 G = e - ib at the start, which gives the boundary terms
        cubic, quartic = b * (b**2 - 3 * e**2) / (3 * sp.pi), _quartic(e, b)

        def below(x: sp.Expr) -> sp.Expr:
            return angle("chi", (x - a) * (x + a) + b**2, 2 * a * b)

        def lost(x: sp.Expr) -> sp.Expr:
            turn = angle("psi", (x - a) * (x + a) - b**2, 2 * b * abs(x))
            return abs(x) * turn + tau * (1 - below(x))

        marks = [(a, b), (-a, b)]
        some = Moments(
            j2 - tau * j1 + 2 * c**2 * j3 / 3 - 2 * quartic / c**4,
            self._mean(lambda x: tau**2 + (x**2 - tau**2) * below(x), marks)
            - 2 * a * b / sp.pi
            - c**2 * (j2 + c**2 * j3 / 3)
            + 2 * (tau * cubic - quartic) / c**2,
            2 * b / sp.pi + c**2 * j1 / 2 - cubic / c**2 - self._mean(lost, [*marks, KINK]),
        )
        if self.largest.is_infinite:
            return some
        square = sp.Add(*(source.moment(2) for source in self.sources))
        none = Moments(ZERO, square, -_mean_magnitude(self.sources))
        # Where b = 0, tau lies in a gap if a is below a singular value, and else beyond the edge.
        return _if_any_survive(sp.Max(b, self.largest - a, evaluate=False) > 0, some, none)


def _quartic(e: sp.Expr, b: sp.Expr) -> sp.Expr:
    return e * b * (b**2 - e**2) / (3 * sp.pi)


def _kernel(sign: int, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Of omega/(omega^2 - x^2) at omega = a + ib: Re/a for a sign of -1, and -Im/b for 1."""
    return (a**2 + b**2 + sign * x**2) / (((a - x) ** 2 + b**2) * ((a + x) ** 2 + b**2))


def _symmetrized(source: Source, a: sp.Expr, b: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """Re G and -Im G at a + ib in closed form, from the law's transform there and at -a + ib."""
    here, mirrored = (cauchy_transform(source, at, b) for at in (a, -a))
    return here and mirrored and ((here[0] - mirrored[0]) / 2, -(here[1] + mirrored[1]) / 2)
