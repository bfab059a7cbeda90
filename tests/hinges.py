"""System (15) at 600 digits from hand-typed proxes and hinge moments, sharing no code with derive.

The residual x - prox(x) is a sum of hinges (x - k)_+, so every expectation is a sum of the moments
E (V - k)_+^n. That cancels badly, which the precision pays for.
"""

from itertools import pairwise
from math import factorial

import mpmath

mp = mpmath.MPContext()
mp.dps = 600
INF = mp.inf

# x - prox(x; t) is piecewise linear: (its slope at the far left, [(knot, value)...], at the right).
RESIDUALS = {
    "square": lambda t: (t / (1 + t), [(0, 0)], t / (1 + t)),
    "none": lambda t: (0, [(0, 0)], 0),
    "absolute": lambda t: (0, [(-t, -t), (t, t)], 0),
    "huber": lambda t, rho: (0, [(-rho * (1 + t), -rho * t), (rho * (1 + t), rho * t)], 0),
    "quantile": lambda t, q: (0, [((q - 1) * t, (q - 1) * t), (q * t, q * t)], 0),
    "epsilon_insensitive": lambda t, e: (0, [(-e - t, -t), (-e, 0), (e, 0), (e + t, t)], 0),
    "elastic_net": lambda t, r: (
        t * (1 - r) / (1 + t * (1 - r)),
        [(-r * t, -r * t), (r * t, r * t)],
        t * (1 - r) / (1 + t * (1 - r)),
    ),
    "box": lambda t, lo, hi: (1, [(lo, 0), (hi, 0)], 1),
    "nonnegative": lambda t: (1, [(0, 0)], 0),
    "nonnegative_l1": lambda t: (1, [(t, t)], 0),
}
RESIDUALS |= {"ridge": RESIDUALS["square"], "l1": RESIDUALS["absolute"]}


def normal_hinges(mean, sd, k):
    """E (N - k)_+^n / n! for n = 0..3."""
    u = (k - mean) / sd
    if abs(u) > 60:
        tail, density = mp.mpf(u < 0), 0
    else:
        tail, density = mp.ncdf(-u), mp.npdf(u)
    moments = [tail, density - u * tail]
    for n in (2, 3):
        moments.append((n - 1) * moments[n - 2] - u * moments[n - 1])
    return [sd**n * m / factorial(n) for n, m in enumerate(moments)]


def shifted_exponential_hinges(loc, b, c, k):
    """E h(Y + X) = E h(Y) + b E h'(Y + X), for X exponential with a scale b of either sign."""
    y = mp.sign(b) * (k - loc)
    moments = [mp.exp(c**2 / (2 * b**2) - y / abs(b)) * mp.ncdf(y / c - c / abs(b)) / abs(b)]
    for plain in normal_hinges(loc, c, k)[:3]:
        moments.append(plain + b * moments[-1])
    return moments[1:]


def uniform_hinges(c, k, lo, hi):
    pairs = zip(normal_hinges(hi, c, k)[1:], normal_hinges(lo, c, k)[1:], strict=True)
    return [(a - b) / (hi - lo) for a, b in pairs]


def laplace_hinges(c, k, loc, b):
    both = (shifted_exponential_hinges(loc, sign * b, c, k) for sign in (1, -1))
    return [(right + left) / 2 for right, left in zip(*both, strict=True)]


# For each law: the hinge moments of c G + X, and E X and E X^2.
LAWS = {
    "point": (lambda c, k, a: normal_hinges(a, c, k), lambda a: (a, a * a)),
    "normal": (
        lambda c, k, m, s: normal_hinges(m, mp.hypot(c, s), k),
        lambda m, s: (m, m * m + s * s),
    ),
    "uniform": (uniform_hinges, lambda a, b: ((a + b) / 2, (a * a + a * b + b * b) / 3)),
    "laplace": (laplace_hinges, lambda m, b: (m, m * m + 2 * b * b)),
    "exponential": (
        lambda c, k, b: shifted_exponential_hinges(0, b, c, k),
        lambda b: (b, 2 * b * b),
    ),
}


def covers(function, law):
    return function[0] in RESIDUALS and all(name in LAWS for _, name, *_ in law)


def moments(function, law, c, tau):
    """E r^2 and E r' at c G + X."""
    left, knots, right = RESIDUALS[function[0]](tau, *map(mp.mpf, function[1:]))
    inner = [(r2 - r1) / (k2 - k1) for (k1, r1), (k2, r2) in pairwise(knots)]
    slopes, level = [left, *inner, right], knots[0][1] - left * knots[0][0]
    square = slope = 0
    for weight, name, *parameters in law:
        weight, parameters = mp.mpf(weight), list(map(mp.mpf, parameters))
        first, second = LAWS[name][1](*parameters)
        square += weight * (level**2 + 2 * level * left * first + left**2 * (second + c**2))
        slope += weight * left
        for (k, r), a, b in zip(knots, slopes, slopes[1:], strict=False):
            hinge = LAWS[name][0](c, k, *parameters)
            square += weight * 2 * ((b - a) * r * hinge[1] + (b * b - a * a) * hinge[2])
            slope += weight * (b - a) * hinge[0]
    return square, slope


def residuals(loss, regularizer, noise, signal, delta, lam, alpha, beta, nu, kappa):
    """The four relative residuals, for a case as `random_problems.draw` gives it."""
    delta, lam, alpha, beta, nu, kappa = map(mp.mpf, (delta, lam, alpha, beta, nu, kappa))
    c = beta / nu
    square, slope = moments(loss, noise, alpha, kappa)
    shrinkage, share = moments(regularizer, signal, c, lam / nu)
    return [
        (c**2 - 2 * c**2 * share + shrinkage) / alpha**2 - 1,
        delta * square / (kappa * beta) ** 2 - 1,
        delta * slope / (kappa * nu) - 1,
        (1 - share) / (kappa * nu) - 1,
    ]
