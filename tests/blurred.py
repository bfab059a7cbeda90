"""The law of V = c G + X, and that of X given V, for each component of a mixture.

A law's `at` takes the offsets of v from each of its `centres`, not v, because c may be lost beside
a centre. It gives the density of V, E[X | v], E[c G | v] and Var[X | v], or None where the density
is negligible. The two means sum to v, but either may be too small to find from the other.
"""

from collections import namedtuple

import numpy as np
from flint import arb

from tests.graphs import INF, ONE, ZERO

# The density changes over `lengths`, and its tails are negligible `reach` e-folds beyond them.
Blurred = namedtuple("Blurred", "centres lengths at reach", defaults=[6])
FAR = arb(10) ** 17  # standard deviations: the tail there is far below 2^(-2^100)
NARROW = arb(10) ** -40  # beside c: only the mean and variance of so narrow a law matter


class Unresolved(Exception):
    """The check cannot vouch for its own accuracy."""


def bell(u):
    return (-u * u / 2).exp() / (2 * arb.pi()).sqrt()


def tail(u):
    """P(G > u). Arb's own bound on the effect of a radius is far too wide at large u."""
    z = u / arb(2).sqrt()
    return z.mid().erfc() / 2 + bell(u) * z.rad() * arb(0, 2)


def normal(c, mean, sd):
    total = (c * c + sd * sd).sqrt()
    signal, noise = (sd / total) ** 2, (c / total) ** 2

    def at(x):
        if abs(x) > FAR * total:
            return None
        return bell(x / total) / total, mean + signal * x, noise * x, noise * sd * sd

    return Blurred([mean], [total], at)


def truncated(lo, hi):
    """The mass, mean and variance of G between lo and hi."""
    if lo.mid() + hi.mid() < 0:  # work with the small tails
        mass, mean, variance = truncated(-hi, -lo)
        return mass, -mean, variance
    mass, first, second = (ONE if lo < -FAR else ZERO), ZERO, ZERO
    for sign, end in ((1, lo), (-1, hi)):
        if end.is_finite() and not (lo < -FAR and abs(end) > FAR):
            height = sign * bell(end)
            mass += sign * tail(end)
            first, second = first + height, second + end * height
    mean = first / mass
    return mass, mean, 1 + second / mass - mean * mean


def uniform(c, lo, hi):
    if hi - lo < NARROW * c:
        return normal(c, ((lo + hi) / 2).mid(), (hi - lo) / arb(12).sqrt())

    def at(above, below):
        if above < -FAR * c or below > FAR * c:
            return None
        mass, mean, variance = truncated(below / c, above / c)
        return mass / (hi - lo), lo + above - c * mean, c * mean, c * c * variance

    return Blurred([lo, hi], [c], at)


def exponential(c, loc, b):
    """X = loc + b E, for b of either sign. Given v, G is a normal of mean c/b, cut off."""
    if abs(b) < NARROW * c:
        return normal(c, (loc + b).mid(), abs(b))
    sign, tilt = b.sgn(), c / abs(b)

    def at(x):
        y = sign * x / c
        if y < -FAR or x / b > FAR * FAR + tilt * tilt:
            return None
        mass, mean, variance = truncated(tilt - y, INF)
        density = (tilt * (tilt / 2 - y)).exp() * mass / abs(b)
        shift = sign * c * (tilt - mean)
        return density, loc + x - shift, shift, c * c * variance

    return Blurred([loc], [c, abs(b)] if tilt < 1 else [c], at)


def to_long(x):
    """|x|, kept clear of underflow."""
    return np.longdouble(max(abs(x).mid(), NARROW.mid()).str(25, radius=False))


def to_ball(x, error):
    numerator, denominator = x.as_integer_ratio()
    return arb(numerator) / denominator * arb(1, error)


def student_t(c, df, loc, scale):
    """A normal of variance scale^2 e^u, where df e^-u is chi-squared, summed over u.

    The summand is analytic for |Im u| < pi/2, so a step of 1/6 leaves an error near e^(-6 pi^2),
    if it also resolves the peak, of width 1/sqrt(df). Every term is positive, so long doubles do.
    """
    if c * NARROW > scale:
        raise Unresolved("a heavy tail beside a c that is beyond all scale")
    half, eps = df / 2, float(np.finfo(np.longdouble).eps)
    steps, margin = (
        3 + int(2 * float(df + 2) ** 0.5),
        15 / float(df + 1) ** 0.5 + 100 / float(df + 1),
    )
    peak = (half + 0.5).gamma() / (half.gamma() * (arb.pi() * df).sqrt() * scale)
    factor = half**half * (-half).exp() / (steps * half.gamma() * (2 * arb.pi()).sqrt() * scale)
    u = np.arange(-int(min(7, margin) * steps), 360 * steps, dtype=np.longdouble) / steps
    total = np.exp(u) + to_long(c / scale) ** 2
    logs = -to_long(half) * (u + np.expm1(-u)) - np.log(total) / 2
    signal, noise = np.exp(u) / total, total[0] / total  # the second, in units of its first entry
    unit = c * c / (scale * scale * to_ball(total[0], 0))

    def at(x):
        spread = df * scale * scale + x * x
        if spread * 1e-24 > c * c * (1 + df * df / 49):  # c is too small to blur the density here
            shift = c * c * (df + 1) * x / spread * arb(1, 1e-22)
            density = peak * (spread / (df * scale * scale)) ** (-half - 0.5) * arb(1, 1e-22)
            return density, loc + x - shift, shift, c * c * arb(1, 1e-22)
        square = to_long(x / scale) ** 2
        n = np.searchsorted(u, np.log(1 + square / float(df) + total[0]) + margin)
        exponents = logs[:n] - square / (2 * total[:n])
        top = exponents.max()
        terms, error = np.exp(np.maximum(exponents - top, -500)), eps * (64 + 4 * abs(float(top)))
        mass = terms.sum()
        kept, lost = ((terms * part[:n]).sum() / mass for part in (signal, noise))
        if kept < 0.5:
            scatter = to_ball((terms * (signal[:n] - kept) ** 2).sum() / mass, error)
        else:
            scatter = to_ball((terms * (noise[:n] - lost) ** 2).sum() / mass, error) * unit**2
        kept, lost = to_ball(kept, error), to_ball(lost, error) * unit
        variance = c * c * kept + x * x * scatter
        return (
            factor * to_ball(top, 0).exp() * to_ball(mass, error),
            loc + kept * x,
            lost * x,
            variance,
        )

    return Blurred([loc], [c, scale] if c < scale else [c], at, 254)


def block(c, size, mean, sd):
    """The length of a block of normals. X is resolved along V, and the rest counts as variance."""
    total = (c * c + sd * sd).sqrt()
    signal, noise = (sd / total) ** 2, (c / total) ** 2
    centre, order = (abs(mean) * size.sqrt()).mid(), size / 2 - 1

    def at(radius, x):
        if abs(x) > FAR * total:
            return None
        # The angle between V and its mean has a density proportional to exp(focus cos).
        focus = radius * centre / (total * total)
        if centre == 0:
            angles, versine = 1 / (2**order * (order + 1).gamma()), ONE
        elif focus * NARROW > 1:
            angles, versine = (
                focus**-order / (2 * arb.pi() * focus).sqrt(),
                (size - 1) / (2 * focus),
            )
        else:
            first, second = (focus.mid().bessel_i(order + n, scaled=True) for n in (0, 1))
            angles, versine = first / focus**order, 1 - second / first
        density = (radius / total) ** (size - 1) * (-((x / total) ** 2) / 2).exp() * angles / total
        along = signal * radius + noise * centre * (1 - versine)
        variance = size * noise * sd * sd + (noise * centre) ** 2 * versine * (2 - versine)
        return density, along, noise * (x + centre * versine), variance

    return Blurred([ZERO, centre], [total], at)


LAWS = {
    "point": lambda c, a: [normal(c, a, ZERO)],
    "normal": lambda c, mean, sd: [normal(c, mean, sd)],
    "uniform": lambda c, lo, hi: [uniform(c, lo, hi)],
    "exponential": lambda c, b: [exponential(c, ZERO, b)],
    "laplace": lambda c, loc, b: [exponential(c, loc, b), exponential(c, loc, -b)],
    "cauchy": lambda c, loc, scale: [student_t(c, ONE, loc, scale)],
    "student_t": lambda c, df, loc, scale: [student_t(c, df, loc, scale)],
}


def exact(texts):
    """Numbers without a radius, so that equal ones cancel exactly."""
    return [arb(text).mid() for text in texts]


def blur(law, c):
    """(weight, Blurred) for each part of c G + X."""
    parts = [(arb(weight), LAWS[name](c, *exact(rest))) for weight, name, *rest in law]
    return [(weight / len(equal), part) for weight, equal in parts for part in equal]


def blur_blocks(law, c, size):
    return [(arb(weight), block(c, size, *exact([*rest, "0"][:2]))) for weight, _, *rest in law]
