"""Expectations along the graph of a subgradient, by adaptive Gauss rules in Arb's balls.

The graph is cut at its corners and at the law's centres, and each stretch is walked from both ends
to its middle, in the logarithm of the step. That resolves a feature of any width at either end, and
Arb's exponents are unbounded, so a tail probability keeps its relative accuracy.
"""

from collections import namedtuple
from functools import cache
from itertools import pairwise

from flint import arb, ctx

from tests.blurred import Unresolved
from tests.graphs import ZERO

ORDERS = 16, 22
MOST_PANELS = 1500
GRADES = [2**n - 2 for n in range(2, 9)]  # e-folds from a feature to the edges of its panels

# p is the prox and r the residual; dp and dr are their rates along the walk.
Node = namedtuple("Node", "p r dp dr mean shift variance")
Panel = namedtuple("Panel", "function lo hi values errors")


@cache
def rule(order, precision):
    with ctx.workprec(precision):
        pairs = [arb.legendre_p_root(order, k, weight=True) for k in range(order)]
        return [((x + 1) / 2, w / 2) for x, w in pairs]


def panel(function, lo, hi, count):
    """The finer rule's sums, and their distances from the coarser rule's."""
    sums = []
    for order in ORDERS:
        total = [ZERO] * count
        for x, weight in rule(order, ctx.prec):
            if found := function((lo + (hi - lo) * x).mid()):
                weight *= (hi - lo) * found[0]
                total = [t + weight * term for t, term in zip(total, found[1], strict=True)]
        sums.append(total)
    errors = [abs(a.mid() - b.mid()).mid() for a, b in zip(*sums, strict=True)]
    return Panel(function, lo, hi, sums[1], errors)


def stations(arc, law, tau):
    """The ends of an arc and the centres on it, each as s and its offsets from the centres."""

    def end(s):
        if not s.is_finite():
            return s, None
        p, g, *_ = arc.point(s)
        return s, [(p - centre + tau * g).mid() for centre in law.centres]

    found = [end(arc.lo)]
    for centre in law.centres:
        if found[-1][0] < (s := arc.locate(centre, tau)) < arc.hi:
            found.append((s, [centre - other for other in law.centres]))
    return [*found, end(arc.hi)]


def graded(marks):
    """Edges that are close together at each mark, and ever further apart between two."""
    edges = [marks[0]]
    for mark in marks[1:]:
        start = edges[-1]
        if mark - start > 1 or (mark is marks[-1] and mark > start):
            grades = [grade for grade in GRADES if 2 * grade + 1 < mark - start]
            edges += [start + g for g in grades] + [mark - g for g in grades[::-1]] + [mark]
    return edges


def walk(integrand, arc, weight, law, tau, station, goal):
    """The (function, lo, hi) that cover half the way from one station to the s of the next."""
    s, offsets = station
    sign = 1 if goal > s else -1

    def linear(step):
        (p, g, dp, dg), distance = arc.walk(s, sign * step, tau)
        if found := law.at(*[offset + distance for offset in offsets]):
            return weight * found[0], integrand(Node(p, tau * g, dp, tau * dg, *found[1:]))
        return None

    def logarithmic(y):
        step = y.exp().mid()
        found = linear(step)
        return found and (step * found[0], found[1])

    def squared(t):  # at a root singularity, the two rules would share too much of their error
        found = linear((t * t).mid())
        return found and (2 * t * found[0], found[1])

    # At a distance d from its centre, a normal density falls by e over sd^2/d.
    sd, distances = law.lengths[0], [abs(d) for d in offsets if abs(d) > law.lengths[0]]
    lengths = [*law.lengths, *distances, *(sd * sd / d for d in distances if d < sd * 1e17)]
    marks = sorted(x.log().mid() for x in arc.steps(s, lengths, tau) if x.is_finite() and x > 0)
    if goal.is_finite():
        last = (abs(goal - s) / 2).log().mid()
        edges = graded([*(mark for mark in marks if mark < last), last])
    else:
        edges = graded(marks)
        edges += [edges[-1] + grade for grade in GRADES if grade <= law.reach]
    return [
        (squared, ZERO, (edges[0] / 2).exp()),
        *((logarithmic, *ends) for ends in pairwise(edges)),
    ]


def expect(integrand, count, graph, parts, tau, accuracy=1e-20):
    """Balls for the `count` integrals of the density times integrand(Node), none negative."""
    panels, beyond = [], [ZERO] * count
    for weight, law in parts:
        for arc in graph:
            for pair in pairwise(stations(arc, law, tau)):
                for station, (goal, _) in (pair, pair[::-1]):
                    if station[0].is_finite():
                        spans = walk(integrand, arc, weight, law, tau, station, goal)
                        panels += [panel(*span, count) for span in spans]
                        if not goal.is_finite():  # what is left out is less than this, by far
                            far = panel(spans[-1][0], spans[-1][2], spans[-1][2] + 16, count)
                            beyond = [a + abs(b) for a, b in zip(beyond, far.values, strict=True)]
    while len(panels) < MOST_PANELS:
        totals = [sum(column) for column in zip(*(p.values for p in panels), strict=True)]
        # No rule can do better than the rounding.
        allowed = [accuracy * abs(total.mid()) + total.rad() for total in totals]
        refined = [half for p in panels for half in refine(p, allowed)]
        if len(refined) == len(panels):
            errors = [sum(column) for column in zip(*(p.errors for p in panels), strict=True)]
            return [
                t + (e + 2 * b) * arb(0, 1) for t, e, b in zip(totals, errors, beyond, strict=True)
            ]
        panels = refined
    raise Unresolved("the quadrature needs too many panels")


def refine(old, allowed):
    if not any(error > most for error, most in zip(old.errors, allowed, strict=True)):
        return [old]
    edges = old.lo, ((old.lo + old.hi) / 2).mid(), old.hi
    return [panel(old.function, lo, hi, len(allowed)) for lo, hi in pairwise(edges)]
