"""Cauchy transforms E 1/(z - X) of the standard normal and exponential laws, for Im z >= 0.

Far out, where the recurrences for their derivatives cancel, each is Tricomi's function U.
"""

from functools import lru_cache
from math import factorial, isfinite

import flint
from flint import acb, arb

from numeric.budget import spend
from numeric.precision import working

GUARD = 24  # bits
COST = 3  # of one call, in evaluations of a plain integrand


def _normal(order: int, z: acb, bits: int) -> acb:
    if abs(z) > 2 * bits**0.5:
        t, a = -z * z / 2, arb(order + 1) / 2
        return factorial(order) * t**a * t.hypgeom_u(a, 0.5) / (z * (-z) ** order)
    if order == 0:
        t = z * acb(0, -1) / arb(2).sqrt()
        return acb(0, -(arb.pi() / 2).sqrt()) * (t * t).exp() * t.erfc()
    before = 1 if order == 1 else (1 - order) * _normal(order - 2, z, bits)
    return before - z * _normal(order - 1, z, bits)


def _exponential(order: int, z: acb, bits: int) -> acb:
    if abs(z) > 0.8 * (bits + GUARD):
        return -factorial(order) * (-z).hypgeom_u(order + 1, order + 1)
    if order == 0:
        with working(bits + GUARD + 3 * int(float(abs(z)))):  # its series cancels
            return (-z).exp() * (z.ei() - acb(0, arb.pi()))
    return -factorial(order - 1) / (-z) ** order - _exponential(order - 1, z, bits)


def _normal_density(order: int, x: arb) -> arb:
    t = x / arb(2).sqrt()
    return t.hermite_h(order) * (-t * t).exp() / (-arb(2).sqrt()) ** order / (2 * arb.pi()).sqrt()


def _exponential_density(order: int, x: arb) -> arb:
    return (-1) ** order * (-x).exp() if x > 0 else arb(0)


TRANSFORMS = {
    "normal": (_normal, _normal_density),
    "exponential": (_exponential, _exponential_density),
}
PARTS = ("real", "imag")


@lru_cache(maxsize=8192)  # both parts and two orders are asked for at every node
def _at(name: str, order: int, x: arb, y: arb, bits: int) -> acb:
    """A derivative at an exact point."""
    transform, density = TRANSFORMS[name]
    with working(bits + GUARD):
        value = transform(order, acb(x, y), bits)
        blur = y * (abs(x) + 1 / abs(x) + order + 1)
        if not blur < arb(2) ** (-bits // 2 - 4):
            return value
        # So near the axis, the imaginary part would be lost in the rounding of the real one.
        slope = transform(order + 1, acb(x, y), bits).real
        terms = -arb.pi() * density(order, x), y * slope
        error = sum(map(abs, terms)) * blur**2
        return acb(value.real, sum(terms) + arb(0, error.abs_upper()))


def in_balls(name: str, part: str, order: arb, x: arb, y: arb) -> arb:
    """The argument's radius is carried to first order: in Arb's series it would swamp the value."""
    radius, n, bits = x.rad() + y.rad(), int(order.unique_fmpz()), flint.ctx.prec
    spend(COST, bits)
    if not radius * 1024 <= abs(x) + y or not (radius * 1024 < 1 or radius * 1024 < y):
        return arb("nan")
    value, slope = (_at(name, k, x.mid(), y.mid(), bits) for k in (n, n + 1))
    along, across = (x, y) if part == "real" else (y, x)
    moved = abs(slope.real) * along.rad() + abs(slope.imag) * across.rad()
    return getattr(value, part) + arb(0, 2 * moved.abs_upper())


def in_doubles(name: str, part: str, order: float, x: float, y: float) -> float:
    """One part to full relative accuracy, however small it is beside the other; or NaN."""
    for bits in (53, 256, 1024) if isfinite(x + y) else ():
        value = getattr(_at(name, int(order), arb(x), arb(y), bits), part)
        if value.rel_accuracy_bits() > 55 or abs(value) < 1e-300:
            return float(value)
    return float("nan")
