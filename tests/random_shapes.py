"""The seeded random problems with their shape parameters drawn again, out to the extremes."""

import random
from decimal import Decimal

from tests import random_problems


def draw(seed):
    loss, regularizer, noise, signal, delta, lam = random_problems.draw(seed)
    rng = random.Random(f"shapes {seed}")

    def between(lo, hi):
        return Decimal(f"{10 ** rng.uniform(lo, hi):.2g}")

    def share():
        return rng.choice([small := between(-8, -0.3), 1 - small])

    def function(name, *parameters):
        if name in ("quantile", "elastic_net", "cone"):
            return name, str(share())
        if name == "group_l1":
            return name, str(round(between(0, 3)))
        if name == "power" or rng.random() < 0.08:
            return "power", str(1 + between(-1.5, 1.3))
        return name, *parameters

    def component(name, *parameters):
        if name == "point":
            return name, *parameters
        scale = parameters[-1].lstrip("-")
        centre = rng.choice([0, between(-3, 3), -between(-3, 3)]) * Decimal(scale)
        if name == "student_t" or rng.random() < 0.08:
            return "student_t", str(between(-0.5, 5)), str(centre), scale
        if name == "uniform":
            return name, str(centre), str(centre + Decimal(scale))
        return (name, str(centre), scale) if len(parameters) == 2 else (name, scale)

    def law(terms):
        weights = ["1"] if len(terms) == 1 else [str(weight := share()), str(1 - weight)]
        return [(w, *component(*term[1:])) for w, term in zip(weights, terms, strict=True)]

    return function(*loss), function(*regularizer), law(noise), law(signal), delta, lam
