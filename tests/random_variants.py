"""The seeded random problems, each with one part replaced by something that they never draw."""

import random

from tests.random_problems import as_text, draw

CONES = ["l1", "nonnegative_l1", "group_l1(3)", "nonnegative", "elastic_net(0.5)"]
DENSITIES = [
    "density(3*(1 - (x/{0})^2)/(4*{0}), -{0}, {0})",
    "density(exp(-(x/{0})^4), -inf, inf, normalize=True)",
    "density(sech(x/{0})^2/(2*{0}), -inf, inf)",
]
FORMULAS = [
    "abs(v) + log(cosh(v/{0}))",
    "v^4/{0} + abs(v)",
    "max(v, 0)^2 + abs(v)/3",
    "sqrt({0}^2 + v^2) + v^2",
    "log(1 + exp(v/{0})) - v/(2*{0})",
    "abs(v - {0})^1.5",
]
KINDS = ("nuclear_norm", "descent_cone", "empirical", "density", "lam = 0+", "typed formula")


def variant(seed):
    """What was replaced, and the arguments of the problem."""
    case, rng = draw(seed), random.Random(-seed)
    scale = abs(float(case[3][0][-1])) or 1
    sample = [scale * rng.gauss(0, 1) * rng.randrange(2) for _ in range(rng.choice([3, 10, 100]))]
    function, law = rng.randrange(2), rng.choice([2, 3])
    replacements = [
        (1, "nuclear_norm"),
        (1, f"descent_cone({rng.choice(CONES)})"),
        (law, f"empirical([{', '.join(f'{value:.3g}' for value in sample)}])"),
        (law, rng.choice(DENSITIES).format(scale)),
        (5, "0+"),
        (function, rng.choice(FORMULAS).format(scale)),
    ]
    kind = seed // 2 % len(KINDS)  # the last bit already chooses between one scale and many
    (place, text), arguments = replacements[kind], list(as_text(case))
    arguments[place] = text
    return KINDS[kind], tuple(arguments)
