"""What every side offers to the system above it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import sympy as sp

from derive.errors import TheoryError
from derive.model.laws import Law
from derive.model.symbols import DELTA, TAU, C
from derive.sides.store import Store
from derive.sides.tidy import tidy
from numeric.terms import Named, Own

# An expected envelope and its two partial derivatives, as they stand in a form.
VALUE, BY_C, BY_TAU = Own("E", real=True), Own("E_c", real=True), Own("E_tau", real=True)


class Role(NamedTuple):
    """The loss under the noise, or the regularizer under the signal, and the letters for each."""

    name: str
    law: str
    count: sp.Expr  # coordinates per n
    function: str
    draw: str
    gaussian: str
    counter: str
    weight: str
    spread: str
    knot: str
    tag: str  # the subscript of the law's moments


LOSS = Role("loss", "noise", DELTA, "ell", "Z", "G", "i", "p", "s", "u", "z")
REGULARIZER = Role("regularizer", "signal", sp.S.One, "f", "X_0", "H", "j", "w", "r", "v", "x")


class Hypothesis(NamedTuple):
    """A hypothesis of the theorem. `holds` is None where it cannot be checked."""

    label: str
    statement: str
    holds: bool | None


class Envelope(ABC):
    """The formulas of an expected Moreau envelope. Equal envelopes share their compiled code."""

    @abstractmethod
    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        """A linear form in VALUE, BY_C and BY_TAU at (c, tau), without needless cancellation."""

    def squared_error(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr | None:
        """E(prox(c G + X) - X)^2, if it has a form that keeps more digits than Stein's."""
        return None

    def freedom(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr | None:
        """E prox'(c G + X), if it has a form that keeps more digits when it is tiny."""
        return None

    def zero_residual(self, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr | None:
        """A quantity that is negative where the prox is zero in every coordinate, if it can be."""
        return None


@dataclass(frozen=True)
class Explicit(Envelope):
    """An envelope that is a formula in C and TAU."""

    formula: sp.Expr

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        value = self.formula.xreplace({C: c, TAU: tau})
        parts = {VALUE: value, BY_C: value.diff(c), BY_TAU: value.diff(tau)}
        result = sp.piecewise_fold(form.xreplace(parts))
        if not isinstance(result, sp.Piecewise):
            return tidy(result)
        front = c if all(c in sp.Mul.make_args(tidy(b)) for b, _ in result.args) else 1
        return front * sp.Piecewise(*((tidy(branch) / front, test) for branch, test in result.args))


class Side(ABC):
    """A function under a law. Only `envelope` and `conditions` may meet parameters without values.

    The defaults describe a function that grows in every direction and has one minimizer.
    """

    role: Role

    @abstractmethod
    def envelope(self, store: Store) -> Envelope: ...

    @property
    def conditions(self) -> tuple[sp.Basic, ...]:
        """What the formulas assume of the parameters, beyond their stated ranges."""
        return ()

    @property
    def reads(self) -> Literal["nothing", "second moment", "law"]:
        """How much of its law the side depends on."""
        return "law"

    @property
    def is_constraint(self) -> bool:
        """Whether the function is constant where it is finite, so that lam has no effect."""
        return False

    @property
    def is_cone(self) -> bool:
        """Whether it is a constraint that looks the same at every scale around the law."""
        return False

    def hypotheses(self) -> list[Hypothesis]:
        """The hypotheses that concern this side. Raises if the error has no limit to compute."""
        return []

    def escape(self, store: Store) -> sp.Expr:
        """The normalized dimension of the cone of directions in which the function never grows."""
        return sp.S.Zero

    @property
    def finite_at_law(self) -> bool:
        """Whether the function is finite at the noise or the signal, so that (6) has a meaning."""
        return True

    @property
    def least_at_law(self) -> bool:
        """Whether the noise or the signal minimizes the function."""
        return False

    @property
    def kink_at_law(self) -> bool:
        """Whether the function may have a kink at the noise or the signal."""
        return False

    @property
    def cusp_at_law(self) -> bool:
        """Whether the function's curvature is infinite at an atom of the noise or the signal."""
        return False

    @property
    def has_flat_bottom(self) -> bool:
        """Whether the function has more than one minimizer."""
        return False

    @property
    def has_kink(self) -> bool:
        return True

    @property
    def flatness(self) -> sp.Expr | None:
        """1 over the least slope far out, if the function alone holds w in as nu vanishes."""
        return None

    @property
    def square_integrable(self) -> bool:
        """Whether x - prox(x) has a second moment under the law."""
        return True

    def expect(self, formula: sp.Expr, c: sp.Symbol, tau: sp.Symbol, store: Store) -> sp.Expr:
        """The mean over coordinates of a formula in the prox at (c, tau), and in the law's draw."""
        raise TheoryError(
            f"this {self.role.name} does not act on each coordinate alone, so the law of one "
            "coordinate is not known. Its mse, df and training_loss are."
        )

    def under(self, law: Law | None) -> "Side":
        """The same function under a law that its envelope did not need."""
        return self

    def depth(self, store: Store) -> sp.Expr | None:
        """The envelope's limit as tau grows, min f - E f(X), if that is known and finite."""
        return None

    def minimizers(self) -> "Side | None":
        """The constraint that the function is least, its limit as tau grows, if that is known."""
        return None

    def domain(self) -> "Side | None":
        """The constraint that the function is finite, or None if it is finite everywhere."""
        return None

    def tangent(self) -> "Side | None":
        """The limit of E(h c, h tau)/h as h shrinks, or None if that is infinite."""
        return Zoomed(self)

    def leaky_tangent(self) -> "Side | None":
        """The tangent, with what a far tail of the law adds to it, if there is a formula."""
        return None


@dataclass(frozen=True)
class Zoomed(Side):
    """A tangent with no formula of its own: the side itself, seen from very near."""

    inner: Side

    def envelope(self, store: Store) -> Envelope:
        return Rescaled(self.inner.envelope(store), *[sp.Rational(1, 10**60)] * 3)


@dataclass(frozen=True)
class Rescaled(Envelope):
    """E(a c, b tau)/d."""

    inner: Envelope
    a: sp.Expr
    b: sp.Expr
    d: sp.Expr

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        inner_c, inner_tau = named_like(c, self.a * c), named_like(tau, self.b * tau)
        parts = {VALUE: VALUE, BY_C: self.a * BY_C, BY_TAU: self.b * BY_TAU}
        form = form.xreplace({symbol: part / self.d for symbol, part in parts.items()})
        if form.has(c, tau):
            form = form.xreplace({c: inner_c / self.a, tau: inner_tau / self.b})
        return self.inner.combine(form, inner_c, inner_tau)


def named_like(symbol: sp.Symbol, value: sp.Expr) -> sp.Symbol:
    return Named(f"{symbol.name.split('_')[0]}tilde", value, positive=True)
