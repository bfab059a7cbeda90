"""Special functions that keep their digits in the tails.

SymPy rewrites erfc(-x) as 2 - erfc(x), which is 0 far out, so the normal law has its own names.
"""

from typing import Any

import mpmath
import sympy as sp

from numeric.precision import MP, working


class Special(sp.Function):
    """A real function that SymPy can differentiate and evaluate, and otherwise leaves alone."""

    is_real = True
    is_nonnegative = True

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        if not all(arg.is_number for arg in self.args):
            return None
        bits = 2 * prec + 32  # a far tail magnifies the error of its argument
        with working(bits):
            args = [MP.mpf(arg.evalf(MP.dps)) for arg in self.args]
            return sp.Float(self.numerically(MP, *args)._mpf_, precision=prec)

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        raise NotImplementedError


class Phi(Special):
    """The standard normal distribution function."""

    _imp_ = staticmethod(lambda x: mpmath.ncdf(x))  # lets users lambdify a derivation

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return {sp.oo: sp.S.One, -sp.oo: sp.S.Zero, sp.S.Zero: sp.S.Half}.get(x)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return phi(self.args[0])

    def _eval_rewrite_as_erfc(self, x: sp.Expr, **_: Any) -> sp.Expr:
        return sp.erfc(-x / sp.sqrt(2)) / 2

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        return context.ncdf(*args)


class phi(Special):
    """The standard normal density."""

    _imp_ = staticmethod(lambda x: mpmath.npdf(x))

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        if x.is_infinite or x == 0:
            return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)
        return cls(-x) if x.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self

    def _eval_rewrite_as_erfc(self, x: sp.Expr, **_: Any) -> sp.Expr:
        return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        return context.npdf(*args)


class Mass(sp.Function):
    """Phi(hi) - Phi(lo), kept whole so that it is computed without that subtraction."""

    @classmethod
    def eval(cls, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
        if lo == -sp.oo:
            return Phi(hi)
        return Phi(-lo) if hi == sp.oo else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -phi(self.args[0]) if argindex == 1 else phi(self.args[1])

    def in_phi(self) -> sp.Expr:
        lo, hi = self.args
        return 2 * Phi(hi) - 1 if lo == -hi else Phi(hi) - Phi(lo)


class LowerGamma(Special):
    """The regularized incomplete gamma function P(a, x)."""

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        return context.gammainc(args[0], 0, args[1], regularized=True)

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        a, x = self.args
        if argindex == 1:
            return super().fdiff(argindex)
        if a.is_number and a > 8:  # where the gamma function would overflow
            return sp.exp((a - 1) * sp.log(x) - x - sp.loggamma(a, evaluate=False), evaluate=False)
        return x ** (a - 1) * sp.exp(-x) / sp.gamma(a)


class UpperGamma(Special):
    """Q(a, x) = 1 - P(a, x)."""

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        return context.gammainc(args[0], args[1], context.inf, regularized=True)

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return super().fdiff(argindex) if argindex == 1 else -LowerGamma(*self.args).fdiff(2)


class ScaledBesselI(Special):
    """exp(-x) I_order(x)."""

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        return context.exp(-args[1]) * context.besseli(*args)

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        order, x = self.args
        if argindex == 1:
            return super().fdiff(argindex)
        return ScaledBesselI(order + 1, x) + (order / x - 1) * self


class StudentKernel(sp.Function):
    """StudentKernel(a, p, x, y) of `numeric.student`, for a constant a. It is never shown."""


class TransformPart(sp.Function):
    """TransformPart(name, x, y): the named operation of `numeric.transforms`. It is never shown."""


class Voigt(Special):
    """The real part of Faddeeva's function w(x + iy), for y > 0."""

    @staticmethod
    def numerically(context: Any, *args: Any) -> Any:
        z = context.mpc(args[1], -args[0])
        return (context.exp(z * z) * context.erfc(z)).real
