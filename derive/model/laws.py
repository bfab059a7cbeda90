"""Laws of the noise and the signal: mixtures of components, and the named ones."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Annotated

import sympy as sp

from derive.errors import InputError
from derive.model import limits
from derive.model.components import (
    Component,
    Density,
    Empirical,
    Exponential,
    Interval,
    Laplace,
    Normal,
    Sample,
    Student,
    Uniform,
    rational,
)
from derive.model.exact import brief, built, shown, term_count
from derive.model.parametric import (
    Parametric,
    Requirement,
    call_label,
    finite,
    nonnegative,
    positive,
)

ZERO, ONE = sp.S.Zero, sp.S.One
ROUNDING = sp.Rational(1, 10**15)  # how far arithmetic in doubles may move a weight
DensityFormula = Annotated[sp.Expr, "density"]


@dataclass(frozen=True)
class Law(Parametric):
    """Weighted components. While a mixture is being written, its weights need not sum to 1."""

    terms: tuple[tuple[sp.Expr, Component], ...]
    labels: tuple[str, ...] = field(compare=False)
    requirements: tuple[Requirement, ...] = ()
    rounding: sp.Rational = field(default=ROUNDING, compare=False)  # more for narrower floats

    @property
    def label(self) -> str:
        weights = [f"({shown(w)})" if w.is_Add else shown(w) for w, _ in self.terms]
        pairs = zip(weights, self.labels, strict=True)
        return " + ".join(label if w == "1" else f"{w}*{label}" for w, label in pairs)

    @property
    def weight(self) -> sp.Expr:
        return sp.expand(sp.Add(*(weight for weight, _ in self.terms)))

    @property
    def support(self) -> Interval:
        los, his = zip(*(component.support for _, component in self.terms), strict=True)
        return built(sp.Min, *los), built(sp.Max, *his)

    def plus(self, other: "Law") -> "Law":
        terms = self.terms + other.terms
        limits.within(limits.COMPONENTS, len(terms), "the number of components")
        requirements = self.requirements + other.requirements
        rounding = max(self.rounding, other.rounding)
        return Law(terms, self.labels + other.labels, requirements, rounding)

    def times(self, factor: sp.Expr) -> "Law":
        if factor.is_Rational and -self.rounding < factor < 0:  # as 1 - 0.9 - 0.1 is
            factor = ZERO
        if factor == sp.pi:
            raise InputError("pi is 3.14159..., so it cannot be a weight. Call the weight p.")
        terms = tuple((factor * weight, component) for weight, component in self.terms)
        largest = max(term_count(weight) for weight, _ in terms)
        limits.within(limits.TERMS, largest, "the number of terms in a weight")
        requirements = (*self.requirements, nonnegative(factor, "a weight"))
        return replace(self, terms=terms, requirements=requirements)

    def complete(self) -> "Law":
        """The law with weights that sum to 1 exactly, and without those that are zero."""
        weights, excess = [weight for weight, _ in self.terms], sp.together(self.weight - 1)
        if excess.is_Rational and 0 < abs(excess) < self.rounding * len(weights):
            weights = _as_meant(weights, self.rounding)
        elif excess != 0 and (excess.is_number or len(weights) == 1) and not excess.equals(0):
            advice = (
                "Write them exactly, as in 1/3, or the last as 1 minus the others."
                if excess.is_number and abs(excess) < 0.02
                else "Weights mix laws; they do not scale them: for a standard deviation s, write "
                "normal(0, s)."
            )
            raise InputError(f"the weights sum to {brief(self.weight)}, not 1. {advice}")
        kept = [k for k, weight in enumerate(weights) if weight != 0]
        terms = tuple((weights[k], self.terms[k][1]) for k in kept)
        return replace(self, terms=terms, labels=tuple(self.labels[k] for k in kept))


def _as_meant(weights: list[sp.Expr], rounding: sp.Rational) -> list[sp.Expr]:
    """Weights that floating point has moved off a sum of 1, as they were before."""
    numeric = {k: w for k, w in enumerate(weights) if w.is_Rational}
    if len(numeric) == len(weights):
        largest = round(float(rounding) ** -0.4)  # so that few fractions are this near by chance
        simple = [sp.Rational(Fraction(float(w)).limit_denominator(largest)) for w in weights]
        pairs = zip(simple, weights, strict=True)
        if sum(simple) == 1 and all(abs(s - w) < rounding and (s or not w) for s, w in pairs):
            return simple
    # Otherwise the weight with the most digits is the one that was computed from the others.
    large = [k for k, w in numeric.items() if w >= rounding * len(weights)]
    computed = max(large, key=lambda k: (numeric[k].p, numeric[k]), default=0)
    missing = sp.expand(1 - sp.Add(*weights))
    return [w + missing if k == computed else w for k, w in enumerate(weights)]


def _single(component: Component, label: str, *requirements: Requirement) -> Law:
    return Law(((ONE, component),), (label,), requirements)


def point(a: sp.Expr) -> Law:
    """the constant a"""
    return _single(Normal(finite(a, "point: a"), ZERO), call_label("point", a))


def normal(mean: sp.Expr = ZERO, sd: sp.Expr | None = None, *, var: sp.Expr | None = None) -> Law:
    """normal, by its standard deviation (1 by default) or with var= by its variance"""
    finite(mean, "normal: mean")
    if var is None:
        sd = ONE if sd is None else sd
        label = call_label("normal", mean, sd)
        return _single(Normal(mean, sd**2), label, nonnegative(sd, "normal: sd"))
    if sd is not None:
        raise InputError("normal: give sd or var, not both.")
    label = f"normal({shown(mean)}, var={shown(var)})"
    return _single(Normal(mean, var), label, nonnegative(var, "normal: var"))


def laplace(loc: sp.Expr = ZERO, scale: sp.Expr = ONE) -> Law:
    """density exp(-|z - loc|/scale) / (2 scale)"""
    component = Laplace(finite(loc, "laplace: loc"), scale)
    return _single(component, call_label("laplace", loc, scale), positive(scale, "laplace: scale"))


def cauchy(loc: sp.Expr = ZERO, scale: sp.Expr = ONE) -> Law:
    """density scale / (pi (scale^2 + (z - loc)^2))"""
    component = Student(ONE, finite(loc, "cauchy: loc"), scale)
    return _single(component, call_label("cauchy", loc, scale), positive(scale, "cauchy: scale"))


def student_t(df: sp.Expr, loc: sp.Expr = ZERO, scale: sp.Expr = ONE) -> Law:
    """loc + scale T, where T has df degrees of freedom"""
    needs = positive(df, "student_t: df"), positive(scale, "student_t: scale")
    component = Student(df, finite(loc, "student_t: loc"), scale)
    return _single(component, call_label("student_t", df, loc, scale), *needs)


def uniform(a: sp.Expr, b: sp.Expr) -> Law:
    """uniform on [a, b]"""
    ends = finite(a, "uniform: a"), finite(b, "uniform: b")
    need = Requirement(*ends, True, "uniform: a must be below b")
    return _single(Uniform(a, b), call_label("uniform", a, b), need)


def exponential(scale: sp.Expr = ONE) -> Law:
    """density exp(-z/scale) / scale on z >= 0"""
    need = positive(scale, "exponential: scale")
    return _single(Exponential(scale), call_label("exponential", scale), need)


def empirical(values: Sample) -> Law:
    """each of the values with equal probability"""
    count = len(values.values)
    listed = ", ".join(shown(rational(value)) for value in values.values[:8])
    label = f"empirical([{listed}])" if count <= 8 else f"empirical({count} values)"
    return _single(Empirical(values), label)


def density(formula: DensityFormula, lo: sp.Expr, hi: sp.Expr, *, normalize: bool = False) -> Law:
    """a density in x on [lo, hi]; it must integrate to 1 unless normalize=True"""
    need = Requirement(lo, hi, True, "density: lo must be below hi")
    label = call_label("density", formula, lo, hi)
    label = f"{label[:-1]}, normalize=True)" if normalize else label
    return _single(Density(formula, lo, hi, normalize), label, need)


LAWS: dict[str, Callable[..., Law]] = {
    entry.__name__: entry
    for entry in (
        *(point, normal, laplace, cauchy, student_t),
        *(uniform, exponential, empirical, density),
    )
}
