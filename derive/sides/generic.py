"""Expectations that stay unevaluated, because the function or the law is generic."""

from dataclasses import dataclass

import sympy as sp

from derive.sides.side import BY_C, BY_TAU, VALUE, Envelope, Role
from numeric.terms import Own


class E(sp.Function):
    """An expectation over every random symbol in its argument."""

    is_real = True

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        slope = self.args[0].diff(symbol)
        return E(slope) if slope != 0 else slope


class Moreau(sp.Function):
    """Moreau(f, order, x, tau): a derivative in x of the Moreau envelope of the function f."""

    is_real = True

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        name, order, x, tau = self.args
        by_tau = -(Moreau(name, 1, x, tau) ** 2) / 2 if order == 0 else sp.Derivative(self, tau)
        return Moreau(name, order + 1, x, tau) * x.diff(symbol) + by_tau * tau.diff(symbol)

    def _sympystr(self, printer: sp.StrPrinter) -> str:
        name, order, x, tau = self.args
        return f"e_{name}{chr(39) * order}({printer._print(x)}; {printer._print(tau)})"


class Prox(sp.Function):
    """Prox(f, order, x, tau): the prox of the function f, or its derivative in x."""

    is_real = True

    def _sympystr(self, printer: sp.StrPrinter) -> str:
        name, order, x, tau = self.args
        return f"prox_{name}{chr(39) * order}({printer._print(x)}; {printer._print(tau)})"


class Random(Own):
    """G, H, Z or X_0."""

    __slots__ = ()


def draw(role: Role) -> sp.Symbol:
    return Random(role.draw, real=True)


def function_symbol(role: Role) -> sp.Symbol:
    return Own(role.function)


@dataclass(frozen=True)
class Unevaluated(Envelope):
    """(9) or (13) as it stands, differentiated under the expectation."""

    role: Role

    def combine(self, form: sp.Expr, c: sp.Symbol, tau: sp.Symbol) -> sp.Expr:
        g, x = Random(self.role.gaussian, real=True), draw(self.role)
        envelope = Moreau(function_symbol(self.role), 0, c * g + x, tau)
        parts = {
            VALUE: envelope - sp.Function(self.role.function)(x),
            BY_C: envelope.diff(c),
            BY_TAU: envelope.diff(tau),
        }
        constant = form.xreplace(dict.fromkeys(parts, sp.S.Zero))
        square = sp.factor(form.xreplace(parts) + constant * (g**2 - 1))  # E g^2 = 1
        if constant != 0 and any(f.is_Pow and f.base.is_Add for f in sp.Mul.make_args(square)):
            return expectation(square)
        return form.xreplace({symbol: expectation(part) for symbol, part in parts.items()})


def expectation(product: sp.Expr) -> sp.Expr:
    certain, random = product.as_independent(*product.atoms(Random), as_Add=False)
    return certain * E(random)
