"""The kinds of component that a law mixes, and what each knows about itself."""

from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import sympy as sp

from derive.model.parametric import Parametric, finite

Interval = tuple[sp.Expr, sp.Expr]
Notation = tuple[str, str, tuple[sp.Expr, ...]]  # LaTeX and text, with #k for the k-th argument
LINE: Interval = (-sp.oo, sp.oo)


@dataclass(frozen=True)
class Component(Parametric):
    def __post_init__(self) -> None:
        for name, value in self._fields():
            if isinstance(value, sp.Expr):
                finite(value, f"a law's {name}")

    @property
    @abstractmethod
    def notation(self) -> Notation: ...

    @property
    def support(self) -> Interval:
        """The least interval that holds it."""
        return LINE


@dataclass(frozen=True)
class Normal(Component):
    """A normal law, or an atom when the variance is zero."""

    mean: sp.Expr
    variance: sp.Expr

    @property
    def notation(self) -> Notation:
        if self.variance == 0:
            return r"\delta_{#0}", "point(#0)", (self.mean,)
        return r"\mathcal{N}(#0, #1)", "normal(#0, var=#1)", (self.mean, self.variance)

    @property
    def support(self) -> Interval:
        return (self.mean, self.mean) if self.variance == 0 else LINE


@dataclass(frozen=True)
class Student(Component):
    df: sp.Expr
    loc: sp.Expr
    scale: sp.Expr

    @property
    def notation(self) -> Notation:
        if self.df == 1:
            return r"\mathrm{Cauchy}(#0, #1)", "cauchy(#0, #1)", (self.loc, self.scale)
        return "t_{#0}(#1, #2)", "student_t(#0, #1, #2)", (self.df, self.loc, self.scale)


@dataclass(frozen=True)
class Laplace(Component):
    loc: sp.Expr
    scale: sp.Expr

    @property
    def notation(self) -> Notation:
        return r"\mathrm{Laplace}(#0, #1)", "laplace(#0, #1)", (self.loc, self.scale)


@dataclass(frozen=True)
class Exponential(Component):
    scale: sp.Expr

    @property
    def notation(self) -> Notation:
        return r"\mathrm{Exp}(\text{mean } #0)", "exponential(#0)", (self.scale,)

    @property
    def support(self) -> Interval:
        return sp.S.Zero, sp.oo


@dataclass(frozen=True)
class Uniform(Component):
    lo: sp.Expr
    hi: sp.Expr

    @property
    def notation(self) -> Notation:
        return r"\mathrm{Unif}[#0, #1]", "uniform(#0, #1)", (self.lo, self.hi)

    @property
    def support(self) -> Interval:
        return self.lo, self.hi


@dataclass(frozen=True)
class Density(Component):
    """A density on an interval, as a formula in `V`."""

    formula: sp.Expr
    lo: sp.Expr
    hi: sp.Expr
    normalize: bool

    def __post_init__(self) -> None:
        """Its limits may be infinite."""

    @property
    def notation(self) -> Notation:
        latex = r"\text{density } #0 \text{ on } (#1, #2)" + r"\text{, normalized}" * self.normalize
        text = "density(#0, #1, #2" + ", normalize=True" * self.normalize + ")"
        return latex, text, (self.formula, self.lo, self.hi)

    @property
    def support(self) -> Interval:
        return self.lo, self.hi


class Sample:
    """Many numbers, kept out of SymPy. A float is the decimal that it prints as."""

    def __init__(self, values: tuple[float | Fraction, ...]) -> None:
        self.values, self._hash = values, hash(values)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sample):
            return NotImplemented
        # 0.1 equals Fraction(0.1) in Python, but here they mean different numbers.
        return self.values == other.values and self._types == other._types

    @cached_property
    def _types(self) -> tuple[type, ...]:
        return tuple(map(type, self.values))


def rational(value: float | Fraction) -> sp.Rational:
    return sp.Rational(*Fraction(str(value)).as_integer_ratio())


@dataclass(frozen=True)
class Empirical(Component):
    sample: Sample

    @property
    def notation(self) -> Notation:
        count = sp.Integer(len(self.sample.values))
        return r"\mathrm{Unif}(#0 \text{ values})", "empirical(#0 values)", (count,)

    @cached_property
    def support(self) -> Interval:
        return rational(min(self.sample.values)), rational(max(self.sample.values))
