"""The parts of a law, as operators that take expectations of functions of c G + X."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import sympy as sp

from derive.model.symbols import V
from derive.sides.gaussian import Combination, Letters, Span, at_point, spread_of
from derive.sides.prox import X
from derive.sides.smooth import landmarks
from derive.sides.tidy import tidy
from numeric.special import Mass, Phi, StudentKernel, Voigt, phi
from numeric.student import MAX_SHAPE
from numeric.terms import (
    Evaluated,
    Named,
    Own,
    Quadrature,
    Slope,
    Table,
    Total,
    depends_on,
    evaluated,
)

Feature = tuple[sp.Expr, ...]
ZERO = sp.S.Zero


@dataclass(frozen=True)
class Source(ABC):
    """Each method gives this part's share of an expectation: its weight is included."""

    weight: sp.Expr
    letters: Letters

    @abstractmethod
    def smoothed(self, spans: list[Span], c: sp.Expr, less: list[Span] | None = None) -> sp.Expr:
        """E[h(c G + X) - g(X)], for piecewise polynomials h (`spans`) and g (`less`)."""

    @abstractmethod
    def density(self, x: sp.Expr, c: sp.Expr) -> sp.Expr:
        """The density of c G + X at x."""

    def error_density(self, x: sp.Symbol, shrinkage: sp.Expr, c: sp.Expr) -> sp.Expr | None:
        """That density times the mean of (V - X)^2 given x, where V = x - shrinkage."""
        density = self.density(x, c)
        if any(not isinstance(integral, Evaluated) for integral in density.atoms(Quadrature)):
            return None  # the error of its derivatives would go unmeasured
        slope = Slope(density, x)
        bend = Slope(slope, x)
        return (shrinkage**2 + c**2) * density + 2 * shrinkage * c**2 * slope + c**4 * bend

    @abstractmethod
    def features(self, c: sp.Expr) -> list[Feature]:
        """Where that density changes quickly."""

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return -sp.oo, sp.oo

    def average(
        self, function: Callable[[sp.Expr], sp.Expr], variable: sp.Symbol, marks: list[Feature]
    ) -> sp.Expr:
        """E function(X), as an integral over a variable. `marks` are the function's features."""
        body = function(variable) * self.density(variable, ZERO)
        free, inside = _outside(body, (variable,))
        marks = marks + self.features(ZERO)
        return free * Quadrature(inside, variable, *self.support, variable, marks)

    def plain(self, spans: list[Span]) -> sp.Expr:
        """E h(X), for any piecewise smooth h."""
        marks = [(span.hi, ZERO) for span in spans[:-1]]
        marks += [mark for span in spans for mark in landmarks(span.formula.xreplace({X: V}))]
        return self.average(lambda x: at_point(spans, x), V, marks)

    @property
    def heavy(self) -> bool:
        """Whether E g(X) may be infinite, so that it has to be subtracted under the integral."""
        return False

    @property
    def symmetric(self) -> bool:
        """Whether X and -X are known to have the same law."""
        centres = [centre for centre, *_ in self.features(ZERO)]
        return self.support[0] == -self.support[1] and set(centres) == {-c for c in centres}

    def moment(self, order: int) -> sp.Expr:
        return self.plain([Span(-sp.oo, sp.oo, X**order)])


def _polynomial(spans: list[Span]) -> bool:
    return all(span.formula.is_polynomial(X) for span in spans)


def _outside(body: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> tuple[sp.Expr, sp.Expr]:
    """A product as the factors that are free of the symbols, and the rest."""
    free = [f for f in sp.Mul.make_args(body) if not depends_on(f, symbols)]
    return sp.Mul(*free), sp.Mul(*(f for f in sp.Mul.make_args(body) if f not in free))


@dataclass(frozen=True)
class Normals(Source):
    """A normal law or an atom; with a table, one for each row."""

    mean: sp.Expr
    variance: sp.Expr
    table: Table | None = None
    whole: bool = False  # whether the rows' weights sum to 1

    def mix(self, body: sp.Expr) -> sp.Expr:
        if self.table is None or body == 0:
            return self.weight * body
        front, inside = _outside(self.weight * body, self.table.columns)
        return front if self.whole and inside == self.weight else front * Total(inside, self.table)

    def _component(self, spans: list[Span], c: sp.Expr) -> sp.Expr:
        combination = Combination(c, self.letters)
        combination.add_normal(spans, self.mean, self.variance)
        return combination.expression()

    def smoothed(self, spans: list[Span], c: sp.Expr, less: list[Span] | None = None) -> sp.Expr:
        return self.mix(self._component(spans, c) - (self._component(less, ZERO) if less else 0))

    def density(self, x: sp.Expr, c: sp.Expr) -> sp.Expr:
        s = spread_of(c, self.variance, self.letters.spread)
        return self.mix(phi((x - self.mean) / s) / s)

    def error_density(self, x: sp.Symbol, shrinkage: sp.Expr, c: sp.Expr) -> sp.Expr:
        s = spread_of(c, self.variance, self.letters.spread)
        bias = (V - self.mean) * c**2 / s**2 - shrinkage * self.variance / s**2
        return self.mix(phi((x - self.mean) / s) / s * (bias**2 + self.variance * c**2 / s**2))

    def features(self, c: sp.Expr) -> list[Feature]:
        return [(self.mean, sp.sqrt(c**2 + self.variance), *filter(None, [self.table]))]

    def plain(self, spans: list[Span]) -> sp.Expr:
        if self.variance == 0 or _polynomial(spans):
            return self.smoothed(spans, ZERO)
        return super().plain(spans)

    def average(
        self, function: Callable[[sp.Expr], sp.Expr], variable: sp.Symbol, marks: list[Feature]
    ) -> sp.Expr:
        if self.variance == 0:
            return self.mix(function(self.mean))
        return super().average(function, variable, marks)

    def moment(self, order: int) -> sp.Expr:
        return self.mix(self.mean if order == 1 else self.mean**2 + self.variance)


MIXING = Own("omega", positive=True)


@dataclass(frozen=True)
class Students(Source):
    """Student's law: normal with spread scale/omega, where df omega^2 is chi-squared."""

    df: sp.Expr
    loc: sp.Expr
    scale: sp.Expr

    heavy = True

    @property
    def _mixing(self) -> tuple[sp.Expr, sp.Expr]:
        """The density of omega: its constant, and the rest."""
        half, omega = self.df / 2, MIXING
        if self.df == 1:
            return sp.S(2), phi(omega)
        if half.is_number and half > MAX_SHAPE:  # each factor would overflow by itself
            half = Named("k", half, positive=True)  # or SymPy takes the factors out again
            front = 2 * sp.exp(half * (sp.log(half) - 1) - sp.loggamma(half))
            return front, sp.exp(half * (1 - omega**2 + 2 * sp.log(omega))) / omega
        gamma = sp.gamma(half, evaluate=not half.is_number or bool(half < 20))
        return 2 * half**half / gamma, omega ** (self.df - 1) * sp.exp(-half * omega**2)

    def _mixed(self, body: sp.Expr, stretch: sp.Expr = sp.S.One, *marks: Feature) -> sp.Expr:
        (front, pdf), omega = self._mixing, MIXING
        free, inside = _outside(body, (omega,))
        features = [(sp.S.One, 1 / sp.sqrt(self.df)), *marks]
        integral = Quadrature(inside * pdf, omega, 0, sp.oo, stretch * omega, features)
        return self.weight * front * free * integral

    @property
    def _given(self) -> Normals:
        return Normals(sp.S.One, self.letters, self.loc, self.scale**2 / MIXING**2)

    def smoothed(self, spans: list[Span], c: sp.Expr, less: list[Span] | None = None) -> sp.Expr:
        body = self._given.smoothed(spans, c, less)
        # A knot far from the centre, or a wide c, is felt where omega is small.
        reach = sp.Add(c**2, *((span.hi - self.loc) ** 2 for span in spans[:-1]))
        omega = 1 / sp.sqrt(1 + reach / (32 * self.scale) ** 2)
        return self._mixed(body, sp.S.One, (omega, omega)) if body != 0 else ZERO

    def density(self, x: sp.Expr, c: sp.Expr) -> sp.Expr:
        if c == 0:
            half, t = self.df / 2, (x - self.loc) / self.scale
            ratio = sp.exp(sp.loggamma(half + sp.S.Half) - sp.loggamma(half))
            peak = self.weight * ratio / (self.scale * sp.sqrt(sp.pi * self.df))
            return peak * (1 + t**2 / self.df) ** -(half + sp.S.Half)
        if self.df == 1:
            unit = sp.sqrt(2) * c
            return (
                self.weight
                * Voigt((x - self.loc) / unit, self.scale / unit)
                / (sp.sqrt(sp.pi) * unit)
            )
        # Far out, the mass of omega moves towards 0. The rule follows it.
        reach = (x - self.loc) ** 2 / (c**2 + self.df * self.scale**2)
        density = self._mixed(self._given.density(x, c), sp.sqrt(1 + reach))
        if not (self.df.is_Rational and self.df <= 2 * MAX_SHAPE):
            return density
        squares = ((x - self.loc) ** 2, self.df * self.scale**2)
        kernel = StudentKernel(self.df / 2, sp.S.Half, *(s / (2 * c**2) for s in squares))
        return evaluated(density, self.weight * kernel / (sp.sqrt(2 * sp.pi) * c))

    def features(self, c: sp.Expr) -> list[Feature]:
        return [(self.loc, sp.sqrt(c**2 + self.scale**2))]

    def moment(self, order: int) -> sp.Expr:
        variance = self.scale**2 * self.df / (self.df - 2)
        return self.weight * (self.loc if order == 1 else self.loc**2 + variance)


@dataclass(frozen=True)
class ClosedForm(Source):
    """A law with a density under which polynomial pieces have expectations in closed form."""

    @abstractmethod
    def _add(self, combination: Combination, spans: list[Span]) -> None: ...

    def smoothed(self, spans: list[Span], c: sp.Expr, less: list[Span] | None = None) -> sp.Expr:
        combination = Combination(c, self.letters)
        self._add(combination, spans)
        return self.weight * combination.expression() - (self.plain(less) if less else 0)

    def plain(self, spans: list[Span]) -> sp.Expr:
        return self.smoothed(spans, ZERO) if _polynomial(spans) else super().plain(spans)


@dataclass(frozen=True)
class Uniforms(ClosedForm):
    """E h(c G + X) is a difference quotient of E H(c G + end), with H an antiderivative of h."""

    lo: sp.Expr
    hi: sp.Expr

    def _add(self, combination: Combination, spans: list[Span]) -> None:
        primitives = [sp.Poly(span.formula, X).integrate().as_expr() for span in spans]
        jumps = [
            (a - b).xreplace({X: s.hi})
            for s, (a, b) in zip(spans, pairwise(primitives), strict=False)
        ]
        levels = list(accumulate(jumps, initial=ZERO))
        middle = levels[(len(spans) - 1) // 2]  # anchored there, so that far tails do not cancel
        rows = zip(spans, primitives, levels, strict=True)
        pieces = [Span(s.lo, s.hi, h + level - middle) for s, h, level in rows]
        for end, sign in ((self.hi, 1), (self.lo, -1)):
            combination.add_normal(pieces, end, ZERO, sign / (self.hi - self.lo))

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return self.lo, self.hi

    def density(self, x: sp.Expr, c: sp.Expr) -> sp.Expr:
        inside = Mass((self.lo - x) / c, (self.hi - x) / c) if c else 1
        return self.weight * inside / (self.hi - self.lo)

    def features(self, c: sp.Expr) -> list[Feature]:
        return [(self.lo, c), (self.hi, c)]


@dataclass(frozen=True)
class Exponentials(ClosedForm):
    """loc plus an exponential variable in one direction, or in either with equal probability.

    With scale b, E h(x + X) is h + b h' + b^2 h'' + ... at x, and a decaying term per knot ahead.
    """

    loc: sp.Expr
    scale: sp.Expr
    directions: tuple[int, ...]

    def _ahead(self, distance: sp.Expr, c: sp.Expr, strict: bool = True) -> sp.Expr:
        """E[exp((c G - distance)/b); c G < distance]."""
        b = self.scale
        if c == 0:
            return sp.Piecewise(
                (sp.exp(-distance / b), distance > 0 if strict else distance >= 0), (0, True)
            )
        return sp.exp(c**2 / (2 * b**2) - distance / b) * Phi(distance / c - c / b)

    def _add(self, combination: Combination, spans: list[Span]) -> None:
        share, averages = sp.Rational(1, len(self.directions)), [ZERO] * len(spans)
        orders = range(max(3, *(sp.degree(span.formula, X) + 1 for span in spans)))
        for sign in self.directions:
            series = [
                sp.Add(*((sign * self.scale) ** k * s.formula.diff(X, k) for k in orders))
                for s in spans
            ]
            averages = [total + share * q for total, q in zip(averages, series, strict=True)]
            for span, (left, right) in zip(spans, pairwise(series), strict=False):
                tail = self._ahead(sign * (span.hi - self.loc), combination.c, sign > 0)
                jump = tidy((right - left).xreplace({X: span.hi}))
                combination.add(sign * share * jump, Named("T", tail) if combination.c else tail)
        pieces = [Span(s.lo, s.hi, q) for s, q in zip(spans, averages, strict=True)]
        combination.add_normal(pieces, self.loc, ZERO)

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return -sp.oo if -1 in self.directions else self.loc, sp.oo

    def density(self, x: sp.Expr, c: sp.Expr) -> sp.Expr:
        tails = sum(self._ahead(sign * (x - self.loc), c) for sign in self.directions)
        return self.weight * tails / (self.scale * len(self.directions))

    def features(self, c: sp.Expr) -> list[Feature]:
        return [(self.loc, c), (self.loc, sp.sqrt(c**2 + self.scale**2))]


@dataclass(frozen=True)
class Densities(Source):
    """One smooth piece of a density: an integral over atoms at `variable`."""

    variable: sp.Symbol
    pdf: sp.Expr  # in V
    lo: sp.Expr
    hi: sp.Expr

    @property
    def symmetric(self) -> bool:
        return self.lo == -self.hi and self.pdf == self.pdf.xreplace({V: -V})

    @property
    def heavy(self) -> bool:
        return bool(self.lo.is_infinite or self.hi.is_infinite)

    def _mixed(self, body: sp.Expr, marks: list[Feature]) -> sp.Expr:
        z, (free, inside) = self.variable, _outside(body, (self.variable,))
        pdf, marks = self.pdf.xreplace({V: z}), [*marks, *landmarks(self.pdf)]
        return self.weight * free * Quadrature(inside * pdf, z, self.lo, self.hi, z, marks)

    def smoothed(self, spans: list[Span], c: sp.Expr, less: list[Span] | None = None) -> sp.Expr:
        body = Normals(sp.S.One, self.letters, self.variable, ZERO).smoothed(spans, c, less)
        marks = [(s.hi, c) for s in spans[:-1]] + [(s.hi, ZERO) for s in (less or [])[:-1]]
        return self._mixed(body, marks) if body != 0 else ZERO

    def density(self, x: sp.Expr, c: sp.Expr) -> sp.Expr:
        if c == 0:
            inside = sp.And(x >= self.lo, x <= self.hi)
            return self.weight * sp.Piecewise((self.pdf.xreplace({V: x}), inside), (0, True))
        return self._mixed(phi((x - self.variable) / c) / c, [(x, c)])

    def features(self, c: sp.Expr) -> list[Feature]:
        ends = [(end, c) for end in (self.lo, self.hi) if not end.is_infinite]
        marks = landmarks(self.pdf) or [(ZERO, sp.S.One)]
        return ends + [(centre, sp.sqrt(c**2 + width**2)) for centre, width in marks]

    @property
    def support(self) -> tuple[sp.Expr, sp.Expr]:
        return self.lo, self.hi

    def average(
        self, function: Callable[[sp.Expr], sp.Expr], variable: sp.Symbol, marks: list[Feature]
    ) -> sp.Expr:
        return replace(self, variable=variable)._mixed(function(variable), marks)
