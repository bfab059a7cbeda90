"""An independent check of system (15), by plain quadrature in doubles.

It shares nothing with the package: a function is known by its value and slope alone, a law by its
atoms and density. Normal tails end at 12 standard deviations, and a divergent expectation is not
detected: it comes out as a finite number.
"""

from collections import namedtuple
from math import exp, inf, lgamma, log, pi, sqrt

import numpy as np

NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
NODES, WEIGHTS = (NODES + 1) / 2, WEIGHTS / 2


def _mirror(*points):
    return np.unique([0.0, *points, *np.negative(points)])


# Panel edges, in units of the scale, for each rate of decay.
GAUSSIAN = _mirror(3, 6, 9, 12)
EXPONENTIAL = _mirror(4, 12, 24, 42, 70)
ALGEBRAIC = _mirror(1, 2, 4, 8, *4.0 ** np.arange(2, 11), inf)
# Functions bend on the unit scale and may have a fractional power at zero.
GRADED = _mirror(*4.0 ** np.arange(-5, 0), 0.5, 1, 1.5, 2, 3, 4, 8, 16, 32, 128)


class Convex:
    """A convex function: `slope` is any subgradient, and is smooth between the `knots`."""

    def __init__(self, value, slope, knots=(), domain=(-inf, inf)):
        self.value, self.slope, self.domain = value, slope, domain
        self.knots = np.array([*knots, *(end for end in domain if abs(end) < inf)], float)
        self.mesh = np.union1d(self.knots, np.clip(GRADED, *domain))

    def prox(self, x, tau):
        """The p at which p + tau slope(p) crosses x."""
        x = np.asarray(x, float)
        # That map grows at least as fast as p, so one gradient step overshoots the crossing.
        start = np.clip(np.zeros_like(x), *self.domain)
        step = np.clip(x - tau * self.slope(start), *self.domain)
        lo, hi = np.minimum(start, step), np.maximum(start, step)
        for _ in range(64):
            p = (lo + hi) / 2
            below = p + tau * self.slope(p) < x
            lo, hi = np.where(below, p, lo), np.where(below, hi, p)
        for knot in self.knots:  # land exactly, so that `p == 0` means something
            p = np.where((lo <= knot) & (knot <= hi), knot, p)
        return p[()]

    def envelope(self, x, tau):
        p = self.prox(x, tau)
        return (x - p) ** 2 / (2 * tau) + self.value(p)

    def images(self, tau):
        """Where the prox reaches and leaves each mesh point: it is smooth in between."""
        sides = [np.clip(np.nextafter(self.mesh, end), *self.domain) for end in (-inf, inf)]
        return np.unique([self.mesh + tau * self.slope(side) for side in sides])


def _huber(rho):
    return Convex(
        lambda v: np.where(abs(v) < rho, v**2 / 2, rho * abs(v) - rho**2 / 2),
        lambda v: np.clip(v, -rho, rho),
        (-rho, rho),
    )


def _power(p):
    return Convex(lambda v: abs(v) ** p / p, lambda v: np.sign(v) * abs(v) ** (p - 1), (0,))


def _logcosh(v):
    return np.logaddexp(v, -v) - log(2)


FUNCTIONS = {
    "square": Convex(lambda v: v**2 / 2, lambda v: v),
    "absolute": Convex(np.abs, np.sign, (0,)),
    "huber(1)": _huber(1),
    "huber(0.4)": _huber(0.4),
    "quantile(0.3)": Convex(lambda v: v * (0.3 - (v < 0)), lambda v: 0.3 - (v < 0), (0,)),
    "epsilon_insensitive(0.5)": Convex(
        lambda v: np.maximum(0, abs(v) - 0.5), lambda v: np.sign(v) * (abs(v) > 0.5), (-0.5, 0.5)
    ),
    "elastic_net(0.7)": Convex(
        lambda v: 0.7 * abs(v) + 0.15 * v**2, lambda v: 0.7 * np.sign(v) + 0.3 * v, (0,)
    ),
    "none": Convex(np.zeros_like, np.zeros_like),
    "box(-1, 1)": Convex(np.zeros_like, np.zeros_like, domain=(-1, 1)),
    "nonnegative": Convex(np.zeros_like, np.zeros_like, domain=(0, inf)),
    "nonnegative_l1": Convex(lambda v: v, np.ones_like, domain=(0, inf)),
    "logcosh": Convex(_logcosh, np.tanh),
    "pseudo_huber(1)": Convex(lambda v: np.hypot(1, v) - 1, lambda v: v / np.hypot(1, v)),
    "power(1.5)": _power(1.5),
    "power(3)": _power(3),
    "abs(v) + log(cosh(v))": Convex(
        lambda v: abs(v) + _logcosh(v), lambda v: np.sign(v) + np.tanh(v), (0,)
    ),
    "log(1 + exp(v)) - v/2": Convex(
        lambda v: np.logaddexp(0, v) - v / 2, lambda v: np.tanh(v / 2) / 2
    ),
    "abs(v) + v^2/10": Convex(lambda v: abs(v) + v**2 / 10, lambda v: np.sign(v) + v / 5, (0,)),
    "max(0, abs(v) - 1)^2 + abs(v - 0.5)": Convex(
        lambda v: np.maximum(0, abs(v) - 1) ** 2 + abs(v - 0.5),
        lambda v: 2 * (v - np.clip(v, -1, 1)) + np.sign(v - 0.5),
        (-1, 0.5, 1),
    ),
}

# A law is a list of parts: atoms at `loc`, or densities that are smooth between their `edges`.
Part = namedtuple("Part", "weight loc pdf edges", defaults=(None, None))


def _scaled(pdf, edges, loc, scale):
    return [Part(1, loc, lambda x: pdf((x - loc) / scale) / scale, loc + scale * edges)]


def _phi(z):
    return np.exp(-(z**2) / 2) / sqrt(2 * pi)


def point(a):
    return [Part(1, a)]


def normal(mean=0, sd=1):
    return _scaled(_phi, GAUSSIAN, mean, sd)


def laplace(loc=0, scale=1):
    return _scaled(lambda z: np.exp(-abs(z)) / 2, EXPONENTIAL, loc, scale)


def exponential(scale=1):
    return _scaled(lambda z: np.exp(-z), EXPONENTIAL[EXPONENTIAL >= 0], 0, scale)


def student_t(df, loc=0, scale=1):
    peak = exp(lgamma((df + 1) / 2) - lgamma(df / 2)) / sqrt(df * pi)
    return _scaled(lambda z: peak * (1 + z**2 / df) ** (-(df + 1) / 2), ALGEBRAIC, loc, scale)


def cauchy(loc=0, scale=1):
    return student_t(1, loc, scale)


def density(pdf, lo, hi):
    """`pdf` must be normalized, and smooth up to the ends except perhaps for a kink at zero."""
    return [Part(1, np.clip(0, lo, hi), pdf, np.unique(np.clip(ALGEBRAIC, lo, hi)))]


def uniform(a, b):
    return density(lambda x: 1 / (b - a), a, b)


def mixture(*pairs):
    return [part._replace(weight=w * part.weight) for w, law in pairs for part in law]


def empirical(values):
    return mixture(*((1 / len(values), point(a)) for a in values))


LAWS = {
    "normal(0, 1)": normal(0, 1),
    "normal(0.5, 0.5)": normal(0.5, 0.5),
    "0.9*point(0) + 0.1*normal(0, var=10)": mixture((0.9, point(0)), (0.1, normal(0, sqrt(10)))),
    "0.9*normal(0, 1) + 0.1*normal(0, 5)": mixture((0.9, normal(0, 1)), (0.1, normal(0, 5))),
    "0.5*point(-1) + 0.5*point(1)": mixture((0.5, point(-1)), (0.5, point(1))),
    "0.95*normal(0, 1) + 0.05*point(10)": mixture((0.95, normal(0, 1)), (0.05, point(10))),
    "laplace(0, 1)": laplace(0, 1),
    "laplace(0.3, 0.5)": laplace(0.3, 0.5),
    "cauchy(0, 1)": cauchy(0, 1),
    "0.9*point(0) + 0.1*cauchy(0, 1)": mixture((0.9, point(0)), (0.1, cauchy(0, 1))),
    "student_t(3)": student_t(3),
    "student_t(5, 0.5, 2)": student_t(5, 0.5, 2),
    "uniform(-1, 1)": uniform(-1, 1),
    "uniform(0, 2)": uniform(0, 2),
    "0.7*point(0) + 0.3*exponential(1)": mixture((0.7, point(0)), (0.3, exponential(1))),
    "empirical([-1.5, -0.2, 0, 0.4, 2])": empirical([-1.5, -0.2, 0, 0.4, 2]),
    "density(3*(1 - x^2)/4, -1, 1)": density(lambda x: 3 * (1 - x**2) / 4, -1, 1),
}


def _rule(edges):
    """Gauss-Legendre nodes and weights; a tail beyond the last finite edge a is mapped by a/u."""
    finite = edges[np.isfinite(edges)]
    width = np.diff(finite)[:, None]
    tails = finite[[0, -1]][np.isinf(edges[[0, -1]])][:, None]
    nodes = np.vstack([finite[:-1, None] + width * NODES, tails / NODES])
    weights = np.vstack([width * WEIGHTS, abs(tails) * WEIGHTS / NODES**2])
    return nodes.ravel(), weights.ravel()


def _grid(function, part, c, tau, splits):
    """Nodes g, x, p and their weights for one part of a law."""
    images = function.images(tau)
    if part.pdf is None:
        g, dg = _rule(np.union1d(GAUSSIAN, np.clip((images - part.loc) / c, *GAUSSIAN[[0, -1]])))
        p = function.prox(c * g + part.loc, tau)
        return g, np.full_like(g, part.loc), p, dg * _phi(g)
    # The outer variable is s = c g + x: the prox is then needed along one axis only, and its kinks
    # are parallel to the other. Each corner in x leaves a feature of width c in s.
    lo, hi = part.edges[[0, -1]]
    blurred = np.add.outer([lo, part.loc, hi, *function.knots], c * GAUSSIAN).ravel()
    edges = np.concatenate([part.edges, splits, images, blurred])
    s, ds = _rule(np.unique(np.clip(edges, lo + c * GAUSSIAN[0], hi + c * GAUSSIAN[-1])))
    # Each s has its own panels in g, cut to the support of both g and x. Empty ones are dropped.
    cuts = (s[:, None] - np.concatenate([part.edges, function.knots, splits])) / c
    cuts = np.sort(np.hstack([cuts, np.tile(GAUSSIAN, (len(s), 1))]))
    cuts = cuts.clip((s[:, None] - hi) / c, (s[:, None] - lo) / c).clip(*GAUSSIAN[[0, -1]])
    row, col = np.nonzero(np.diff(cuts))
    width = np.diff(cuts)[row, col, None]
    g = cuts[row, col, None] + width * NODES
    x = s[row, None] - c * g
    weights = ds[row, None] * width * WEIGHTS * _phi(g) * part.pdf(x)
    return g.ravel(), x.ravel(), function.prox(s, tau)[row].repeat(len(NODES)), weights.ravel()


def expect(integrand, function, law, c, tau, splits=()):
    """E integrand(G, X, prox(c G + X; tau)) for c > 0; a tuple of arrays gives several at once.

    The integrand may jump where x or p is at a knot. `splits` are further panel edges in x.
    """
    total = 0
    for part in law:
        g, x, p, weights = _grid(function, part, c, tau, splits)
        total += part.weight * np.sum(np.asarray(integrand(g, x, p)) * weights, axis=-1)
    return total


def expected_envelope(function, law, c, tau):
    """E[e(c G + X; tau) - f(X)], with f(X) left out where it is infinite."""

    def integrand(g, x, p):
        inside = np.clip(x, *function.domain)
        offset = np.where(x == inside, function.value(inside), 0)
        return (c * g + x - p) ** 2 / (2 * tau) + (function.value(p) - offset)

    return expect(integrand, function, law, c, tau, splits=function.mesh)


def residuals(loss, regularizer, noise, signal, delta, lam, alpha, beta, nu, kappa):
    """left/right - 1 for the four equations of (15)."""
    delta, lam, alpha, beta, nu, kappa = map(float, (delta, lam, alpha, beta, nu, kappa))
    c = beta / nu

    def loss_terms(g, z, p):
        r = alpha * g + z - p
        return r**2, r * g

    rr, rg = expect(loss_terms, loss, noise, alpha, kappa)
    ww, ph = expect(lambda h, x, p: ((p - x) ** 2, p * h), regularizer, signal, c, lam / nu)
    left = [alpha**2, (kappa * beta) ** 2, kappa * nu * alpha, kappa * nu * c]
    return np.divide(left, [ww, delta * rr, delta * rg, ph]) - 1
