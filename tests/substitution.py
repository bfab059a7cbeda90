"""Puts a solution into system (15), evaluated by code that shares nothing with derive.

The equations are compared in logarithms, as balls whose radii are the check's own error estimates.
"""

from flint import arb, ctx

from tests import hinges
from tests.blurred import Unresolved, blur, blur_blocks, exact
from tests.graphs import GRAPHS, INF, ONE, RADIAL, ZERO
from tests.panels import expect

PRECISIONS = 256, 1024
COARSEST = 1e-13  # with a larger error of its own, the check gives no verdict
ROUNDING = 1e-30  # of the solution
SLACK = 1e-25  # for that rounding, where no variable is a tail probability
FLOOR = arb((1, -(2**100)))  # a variable below this is reported as 0
SMOOTH_AT_ZERO = "square", "huber", "epsilon_insensitive", "logcosh", "pseudo_huber"


def ball(x):
    sign, mantissa, exponent, _ = x._mpf_
    return arb((int(-mantissa if sign else mantissa), int(exponent)))


def ordinary(*values):
    return all(1e-100 < value < 1e100 for value in values)


def closed_form(function, law, c, tau):
    """E r^2, E r', E w^2 and E prox', where the hinges give them."""
    if not (hinges.covers(function, law) and ordinary(c, tau)):
        return None
    c, tau = (hinges.mp.mpf(tuple(map(int, x.man_exp()))) for x in (c, tau))
    square, slope = hinges.moments(function, law, c, tau)
    values = square, slope, c * c * (1 - 2 * slope) + square, 1 - slope
    # Below this, the hinges' cancellation or their cut-off at 60 deviations could show.
    return [ball(hinges.mp.mpf(value)) for value in values] if min(values) > 1e-300 else None


def graph(function):
    return GRAPHS[function[0]](*exact(function[1:]))


def second_moment(name, *parameters):
    if name in hinges.LAWS:
        return hinges.LAWS[name][1](*parameters)[1]
    df, loc, scale = parameters if name == "student_t" else (ONE, *parameters)
    if not df > 2:
        raise Unresolved("the noise has no variance")
    return loc * loc + scale * scale * df / (df - 2)


def l2_norm(noise, alpha, kappa, delta):
    """The residual is V, projected on the ball of radius kappa sqrt(n) = kappa sqrt(m/delta)."""
    square = alpha**2 + sum(arb(w) * second_moment(name, *exact(rest)) for w, name, *rest in noise)
    share = (kappa / (delta * square).sqrt()).min(ONE)
    return share * share * square, share


def linf_norm(noise, alpha, kappa, delta):
    """The prox clips V at the level at which delta E |r| = kappa, or at 0 if there is none."""
    parts, target = blur(noise, alpha), kappa / delta

    def terms(node):
        return node.r * node.r * node.dr, node.dr, abs(node.r) * node.dr

    def moments(level, accuracy):
        return expect(terms, 3, GRAPHS["box"](-level, level)[::2], parts, ONE, accuracy)

    _, _, whole = moments(ZERO, 1e-20)
    if whole < target:
        return moments(ZERO, 1e-20)[:2]
    # E |r| is convex in the level, with slope -E r', so its tangent stops short of the root.
    level, lo, hi, accuracy = (whole - target).mid(), ZERO, INF, 1e-4
    for _ in range(60):
        square, slope, size = moments(level, accuracy)
        miss = (size / target).log()
        if accuracy < 1e-4 and abs(miss.mid()) < 1e-20 + miss.rad():
            # Moving the level to the root would move these two by about as much.
            return [x * (1 + 4 * abs(miss) * arb(0, 1)) for x in (square, slope)]
        if abs(miss) < 1e-3:
            accuracy = 1e-20
        else:
            lo, hi = (level, hi) if size > target else (lo, level)
        # Newton's step for sqrt(log(1/size)), which is nearly linear in a normal tail.
        now, then = ((1 + (whole / x).log()).sqrt() for x in (size, target))
        level = (level + miss * size / slope * 2 * now / (now + then)).mid()
        if not lo < level < hi:
            level = ((lo + hi) / 2).mid()
    raise Unresolved("the clipping level was not found")


def loss_side(loss, noise, alpha, kappa, delta):
    """E r^2 and E r'."""
    if norm := {"l2_norm": l2_norm, "linf_norm": linf_norm}.get(loss[0]):
        return norm(noise, alpha, kappa, delta)
    if known := closed_form(loss, noise, alpha, kappa):
        return known[:2]

    def terms(node):
        return node.r * node.r * (node.dp + node.dr), node.dr

    return expect(terms, 2, graph(loss), blur(noise, alpha), kappa)


def squared_error(node):
    """E[w^2 | v] along the walk. The bias has two forms, and at most one of them cancels."""
    bias = min(node.p - node.mean, node.shift - node.r, key=arb.rad)
    return (bias * bias + node.variance) * (node.dp + node.dr)


def regularizer_side(regularizer, signal, c, tau):
    """E w^2 and E prox'."""
    name, *parameters = regularizer
    if name == "cone":
        return arb(*parameters) * c * c, arb(*parameters)
    if name == "group_l1":
        size = arb(*parameters)

        def terms(node):
            across = (size - 1) * node.p / (node.p + node.r) * (node.dp + node.dr)
            return squared_error(node) / size, (node.dp + across) / size

        return expect(terms, 2, RADIAL, blur_blocks(signal, c, size), tau)
    if known := closed_form(regularizer, signal, c, tau):
        return known[2:]
    return expect(lambda n: (squared_error(n), n.dp), 2, graph(regularizer), blur(signal, c), tau)


def with_allowance(side, c, tau, steep):
    """side(c, tau), and how far the solution's rounding can move the logarithm of each value."""
    values, allowances = side(c.mid(), tau.mid()), [arb(SLACK)] * 2
    step = 1 + 2 * arb(ROUNDING)  # c = beta/nu has the rounding of both
    for moved in [(c * step, tau), (c, tau * step)] if steep else []:
        for index, value in enumerate(side(*(x.mid() for x in moved))):
            allowances[index] += abs((value.mid() / values[index].mid()).log())
    return values, allowances


def equations(case, alpha, beta, nu, kappa):
    """right/left for the four equations, and the allowance for each."""
    loss, regularizer, noise, signal = case[:4]
    delta, lam = map(arb, case[4:])
    steep = not ordinary(alpha, beta, nu, kappa)
    (square, slope), first = with_allowance(
        lambda c, tau: loss_side(loss, noise, c, tau, delta), alpha, kappa, steep
    )
    (error, share), second = with_allowance(
        lambda c, tau: regularizer_side(regularizer, signal, c, tau), beta / nu, lam / nu, steep
    )
    rights = error, delta * square, delta * slope, share
    lefts = alpha**2, (kappa * beta) ** 2, kappa * nu, kappa * nu
    return [a / b for a, b in zip(rights, lefts, strict=True)], [second[0], *first, second[1]]


def residuals(case, alpha, beta, nu, kappa):
    """(log(right/left), its tolerance) for each equation. Raises Unresolved rather than guess."""
    if beta == 0 or nu == 0:
        raise Unresolved("beta or nu is reported as 0")
    atom = any(name == "point" and float(rest[0]) == 0 for _, name, *rest in case[2])
    if alpha == kappa == 0 and atom and case[0][0] not in SMOOTH_AT_ZERO:
        raise Unresolved("the ratio of two variables that are reported as 0 matters")
    for precision in PRECISIONS:
        with ctx.workprec(precision):
            values = [ball(x) if x else FLOOR for x in (alpha, beta, nu, kappa)]
            ratios, allowances = equations(case, *values)
            # The equation that gives a variable reported as 0 can only show it below the floor.
            for index, value in ((0, alpha), (3, kappa)):
                if value == 0 and ratios[index] < 1:
                    ratios[index], allowances[index] = ONE, ZERO
            pairs = [(x.log(), more) for x, more in zip(ratios, allowances, strict=True)]
            if all(x.rad() < COARSEST and more.is_finite() for x, more in pairs):
                return [(float(x.mid()), float(x.rad() + more)) for x, more in pairs]
    raise Unresolved("the check's own error is too large")
