"""The integral behind the density of a normal variable plus one of Student's, by two series.

It is M = E[w^p exp(-x w)] with w = u/(u + y), where u has a gamma law of shape a. Written in w,

    M = y^a/Gamma(a) * integral over (0, 1) of w^(a+p-1) g(w) exp(-(x + y) w),
    g(w) = (1 - w)^-(a+1) exp(-y w^2/(1 - w)).

The coefficients of both series are free of x, so a node of an outer integral costs one polynomial.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from math import ceil, log, sqrt

import flint
from flint import arb, arb_poly

from numeric.errors import Unconverged
from numeric.precision import working

MAX_SHAPE = 100  # the series grow longer with it, while the plain integral gets easier
MAX_TERMS = 100_000


def student_kernel(a: arb, p: arb, y: arb) -> Callable[[arb], arb]:
    """M as a function of x >= 0, in balls, for an exact p > 0."""
    if not (y.is_finite() and y > 0):
        return lambda _: arb("nan")
    kernel = _kernel(a.mid(), p, y.mid(), flint.ctx.prec)
    # The factors of the radii bound the derivatives of log M in log y and in a.
    blur = _factor((a + p) * y.rad() / y + a.rad() * p * (1 + 1 / a) ** 2)
    if a.is_exact():
        return lambda x: kernel(x) * blur
    return lambda x: kernel(x) * blur * _factor(a.rad() * (x / y + 1).log())


def _factor(log_error: arb) -> arb:
    return arb(0, log_error.abs_upper()).exp()


class Kernel:
    """M as a function of x, at exact values of the rest."""

    def __init__(self, a: arb, p: arb, y: arb, bits: int) -> None:
        self.a, self.p, self.y, self.bits = a, p, y, bits
        self.depth, order = bits * log(2), float(a + p)
        self.terms = ceil(1.5 * (self.depth + order * (3 + log(1 + self.depth / order))))
        self.reach = self.terms + order
        # With a small y, the normal core outweighs the algebraic tail for longer.
        self.border = 4 * self.reach + 2 * float(a) * max(0, -float(y.log()))

    def __call__(self, x: arb) -> arb:
        if not x.is_finite():
            return arb("nan")
        return self._far(x) if float(x + self.y) > self.border else self._near(x)

    def _length(self, x: float) -> int:
        """A Poisson variable of mean x reaches this with a probability below 2^-bits."""
        return ceil(x + sqrt(2 * x * self.depth) + self.depth / 3)

    def _near(self, x: arb) -> arb:
        """M is a Poisson average of the moments, and they fall."""
        head = self._moments.truncate(self._length(min(float(x.abs_upper()), self.border)))
        return (-x).exp() * head(x) * arb(1, (1, 1 - self.bits))

    @cached_property
    def _moments(self) -> arb_poly:
        """E[w^p (1 - w)^k]/k!, by a recurrence that loses digits while k is below y + a."""
        if self.border > MAX_TERMS:
            raise Unconverged("a Student component is too narrow for its series")
        a, p, y = self.a, self.p, self.y
        extra = 64 + 2 * ceil(float(y + a))
        while extra < 64 * MAX_TERMS:
            with working(self.bits + extra):
                front, shift = y**a * (a + p).gamma() / a.gamma(), 1 - a - y
                terms = [front * y.hypgeom_u(a + p, a + 1 - k) for k in (0, 1)]
                for k in range(self._length(self.border)):
                    rising = (shift + k) * terms[-1] + y * terms[-2] / (k + 1)
                    terms.append(rising / ((p + k + 1) * (k + 2)))
            if terms[-1].rel_accuracy_bits() > self.bits:
                return arb_poly([+term for term in terms])
            extra *= 2
        raise Unconverged("a Student component's series lost its digits")

    def _far(self, x: arb) -> arb:
        """Watson's lemma. The second error is the part of the integral beyond w = 1/2."""
        front, series, remainder, beyond = self._expansion
        inverse = 1 / (x + self.y)
        scale = front * inverse ** (self.a + self.p)
        error = scale * remainder + beyond * (-x / 2).exp()
        return scale * series(inverse) + arb(0, error.abs_upper())

    @cached_property
    def _expansion(self) -> tuple[arb, arb_poly, arb, arb]:
        a, y, n = self.a, self.y, self.terms
        with working(self.bits + 16):
            order, taylor = a + self.p, [arb(0), arb(0), arb(1)]  # of g, after two zeros
            for k in range(n - 1):
                third, second, first = taylor[-3:]
                total = (a + 2 * k + 1) * first - (a + k + 2 * y) * second + y * third
                taylor.append(total / (k + 1))
            series = arb_poly([d * order.rising(k) for k, d in enumerate(taylor[2:])])
            # Cauchy's estimate on the circle |w| = reach/(x + y), which lies within 1/4.
            largest = (self.reach**2 / max(self.border, y) * arb(4) / 3).exp()
            remainder = 2 ** (a + 2) * largest * order.rising(n) / arb(self.reach) ** n
            beyond = 2**a * (-y / 2).exp()
            return y**a * order.gamma() / a.gamma(), series, remainder, beyond


_kernel = lru_cache(maxsize=32)(Kernel)
