"""Random instances of a model."""

from functools import lru_cache
from itertools import pairwise
from math import isqrt, sqrt
from typing import NamedTuple

import numpy as np
import sympy as sp

from derive.answers.simulation.operators import innermost
from derive.answers.simulation.scalar import on_arrays
from derive.model import components as kinds
from derive.model.functions import Function, GroupL1, NuclearNorm
from derive.model.laws import Law
from derive.model.statement import Model
from derive.model.symbols import V
from derive.sides.pieces import smooth_pieces
from derive.sides.signs import Signs
from derive.sides.smooth import landmarks

DESIGNS = ("gaussian", "bernoulli")
CELLS = 2**15  # in each smooth stretch of a density


class Instance(NamedTuple):
    """y = matrix @ signal + noise."""

    matrix: np.ndarray
    signal: np.ndarray
    noise: np.ndarray


def instance(model: Model, m: int, n: int, design: str, seed: np.random.SeedSequence) -> Instance:
    # A stream for each part, so that two models with one seed share all that they have in common.
    entries, signal, noise, rows = (
        np.random.default_rng(np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, k)))
        for k in range(4)
    )
    if design == "gaussian":
        matrix = entries.standard_normal((m, n))
    else:
        matrix = 2.0 * entries.integers(2, size=(m, n), dtype=np.int8) - 1
    matrix /= sqrt(n)
    if model.row_scale is not None:
        matrix *= draw(model.row_scale, m, rows)[:, None]
    return Instance(
        matrix,
        _vector(model.regularizer, model.signal, n, signal),
        _vector(model.loss, model.noise, m, noise),
    )


def _vector(function: Function, law: Law | None, size: int, rng: np.random.Generator) -> np.ndarray:
    if law is None:
        return np.zeros(size)
    match innermost(function):
        case GroupL1(block):
            return draw(law, size, rng, int(block))
        case NuclearNorm():
            k = isqrt(size)
            return (sqrt(k) * _haar(k, rng) * draw(law, k, rng) @ _haar(k, rng)).ravel()
    return draw(law, size, rng)


def _haar(k: int, rng: np.random.Generator) -> np.ndarray:
    q, r = np.linalg.qr(rng.standard_normal((k, k)))
    return q * np.sign(r.diagonal())


def draw(law: Law, size: int, rng: np.random.Generator, block: int = 1) -> np.ndarray:
    """Draws from a law. The entries of a block share their component."""
    weights = [float(weight) for weight, _ in law.terms]
    chosen = np.repeat(rng.choice(len(weights), size // block, p=weights), block)
    result = np.empty(size)
    for k in np.unique(chosen):
        result[chosen == k] = _component(law.terms[k][1], int(np.sum(chosen == k)), rng)
    return result


def _component(component: kinds.Component, size: int, rng: np.random.Generator) -> np.ndarray:
    match component:
        case kinds.Normal(mean, variance):
            return rng.normal(float(mean), sqrt(variance), size)
        case kinds.Student(df, loc, scale):
            return float(loc) + float(scale) * rng.standard_t(float(df), size)
        case kinds.Laplace(loc, scale):
            return rng.laplace(float(loc), float(scale), size)
        case kinds.Exponential(scale):
            return rng.exponential(float(scale), size)
        case kinds.Uniform(lo, hi):
            return rng.uniform(float(lo), float(hi), size)
        case kinds.Empirical(sample):
            picks = rng.integers(len(sample.values), size=size)
            return np.array([sample.values[k] for k in picks], dtype=float)
        case kinds.Density():
            return np.interp(rng.random(size), *_quantiles(component))
    raise NotImplementedError(component)


@lru_cache(maxsize=16)
def _quantiles(density: kinds.Density) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and their quantiles, by the midpoint rule between the density's landmarks."""
    inside = sp.Piecewise((0, (density.lo > V) | (density.hi < V)), (density.formula, True))
    points, masses = [], []
    for lo, hi, formula in smooth_pieces(inside, Signs({})):
        if formula == 0:
            continue
        pdf = on_arrays([formula], V)
        cuts = sorted({at for at in (0, *(c for c, _ in landmarks(formula))) if lo < at < hi})
        for a, b in pairwise(map(float, (lo, *cuts, hi))):
            edges = _crowded(a, b)
            with np.errstate(invalid="ignore"):  # an empty cell at a singular end
                mass = pdf((edges[1:] + edges[:-1]) / 2)[0] * np.diff(edges)
            points.append(edges)
            masses.append(np.append(0, np.where(np.isfinite(mass), mass, 0)))
    cumulative = np.cumsum(masses)
    return cumulative / cumulative[-1], np.concatenate(points)


def _crowded(a: float, b: float) -> np.ndarray:
    """A double-exponential grid, which resolves singular ends and heavy tails."""
    distance = np.exp(np.sinh(np.linspace(-5.5, 5.5, CELLS + 1)))
    if a == -np.inf or b == np.inf:
        return a + distance if b == np.inf else b - distance[::-1]
    near = (b - a) / (1 + distance)
    return np.where(distance < 1, a + near * distance, b - near)
