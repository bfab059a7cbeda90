"""Each scalar function as the graph of its subgradient: a chain of arcs s -> (p, g).

The prox of v = p + tau g is p, and its residual is tau g. So walking along the graph gives both to
full relative accuracy, whatever tau is, with no equation to solve at each point.
"""

from collections import namedtuple

from flint import arb, ctx

ZERO, ONE, INF = arb(0), arb(1), arb.pos_inf()


class Line(namedtuple("Line", "lo hi p g dp dg")):
    """The points (p + s dp, g + s dg) for s from lo to hi."""

    __slots__ = ()

    def point(self, s):
        return self.p + s * self.dp, self.g + s * self.dg, self.dp, self.dg

    def walk(self, s, step, tau):
        """The point at s + step, and the distance in v from the point at s."""
        return self.point(s + step), step * (self.dp + tau * self.dg)

    def locate(self, v, tau):
        return ((v - self.p - tau * self.g) / (self.dp + tau * self.dg)).mid()

    def steps(self, s, lengths, tau):
        """The steps from s over which something changes, if the law changes over these lengths."""
        return [length / (self.dp + tau * self.dg) for length in lengths]


class Curve(namedtuple("Curve", "lo hi point bend")):
    """One half of a graph that is symmetric about the origin, and bends where |s| is `bend`."""

    __slots__ = ()

    def walk(self, s, step, tau):
        start, end = self.point(s), self.point(s + step)
        if abs(step) < abs(s) * arb(2) ** (-ctx.prec // 2):  # the tangent beats the difference
            return end, step * (start[2] + tau * start[3])
        return end, end[0] - start[0] + tau * (end[1] - start[1])

    def locate(self, v, tau):
        if v == 0:
            return ZERO
        lo, hi = -(arb(2) ** 110), arb(2) ** 110
        for _ in range(ctx.prec + 110):  # bisection on log |s|
            middle = ((lo + hi) / 2).mid()
            p, g, *_ = self.point(middle.exp().mid())
            lo, hi = (middle, hi) if (p + tau * g).mid() < abs(v) else (lo, middle)
        return v.sgn() * lo.exp().mid()

    def steps(self, s, lengths, tau):
        p, g, dp, dg = self.point(s)
        near = [length / (dp + tau * dg) for length in lengths]
        far = [self.locate(length, tau) for length in lengths]
        return [self.bend, self.locate(2 * abs(tau * g) + abs(p), tau), *near, *far, *lengths]


def flat(lo, hi, g, curvature=ZERO):
    return Line(lo, hi, ZERO, g, ONE, curvature)


def kink(p, lo, hi):
    return Line(lo, hi, p, ZERO, ZERO, ONE)


def corner(left, right, curvature=ZERO):
    return [
        flat(-INF, ZERO, left, curvature),
        kink(ZERO, left, right),
        flat(ZERO, INF, right, curvature),
    ]


def halves(point, bend=ONE):
    return [Curve(-INF, ZERO, point, bend), Curve(ZERO, INF, point, bend)]


def logcosh(s):
    return s, s.tanh(), ONE, s.sech() ** 2


def pseudo_huber(rho):
    def point(s):
        cosine = rho / (rho * rho + s * s).sqrt()
        return s, s * cosine, ONE, cosine**3

    return halves(point, rho)


def power(exponent):
    """The parameter is g below the square and p above it, so that no slope is infinite at 0."""
    n = exponent - 1 if exponent > 2 else 1 / (exponent - 1)

    def point(s):
        ratio = ZERO if s == 0 else abs(s.mid()) ** (n - 1)
        return (s, s * ratio, ONE, n * ratio) if exponent > 2 else (s * ratio, s, n * ratio, ONE)

    return halves(point)


GRAPHS = {
    "square": lambda: [flat(-INF, INF, ZERO, ONE)],
    "none": lambda: [flat(-INF, INF, ZERO)],
    "absolute": lambda: corner(-ONE, ONE),
    "quantile": lambda q: corner((q - 1).mid(), q),
    "elastic_net": lambda r: corner(-r, r, 1 - r),
    "huber": lambda rho: [flat(-INF, -rho, -rho), flat(-rho, rho, ZERO, ONE), flat(rho, INF, rho)],
    "epsilon_insensitive": lambda e: [
        flat(-INF, -e, -ONE),
        kink(-e, -ONE, ZERO),
        flat(-e, e, ZERO),
        kink(e, ZERO, ONE),
        flat(e, INF, ONE),
    ],
    "box": lambda lo, hi: [kink(lo, -INF, ZERO), flat(lo, hi, ZERO), kink(hi, ZERO, INF)],
    "nonnegative": lambda: [kink(ZERO, -INF, ZERO), flat(ZERO, INF, ZERO)],
    "nonnegative_l1": lambda: [kink(ZERO, -INF, ONE), flat(ZERO, INF, ONE)],
    "logcosh": lambda: halves(logcosh),
    "pseudo_huber": pseudo_huber,
    "power": power,
}
GRAPHS |= {"ridge": GRAPHS["square"], "l1": GRAPHS["absolute"]}
# A block's prox keeps its direction, and shrinks its length as that of l1 does.
RADIAL = [kink(ZERO, ZERO, ONE), flat(ZERO, INF, ONE)]
