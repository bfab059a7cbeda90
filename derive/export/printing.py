"""How a formula is arranged, whatever it is printed in: fractions, powers and brackets."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.printing.printer import Printer

from derive.export.lines import mark, unmarked
from derive.export.order import CALLS, factor_key, term_key
from derive.sides.generic import E, Moreau, Prox
from numeric.special import Mass
from numeric.terms import Argmin, Minimum, Own, Quadrature, Root, Total


class Written(sp.Expr):
    """Notation with no SymPy counterpart: templates in LaTeX and in text, with #k for arguments."""

    is_commutative = True

    @classmethod
    def of(cls, latex: str, text: str, *args: sp.Basic) -> "Written":
        return cls(sp.core.symbol.Str(latex), sp.core.symbol.Str(text), *args)


class Digits(sp.Expr):
    """A computed value, as the decimal that it has been rounded to."""

    @classmethod
    def of(cls, text: str) -> sp.Expr:
        return {"inf": sp.oo, "-inf": -sp.oo}.get(text) or cls(sp.core.symbol.Str(text))


class Indicator(sp.Expr):
    """1 where a condition holds."""

    is_commutative = True


class Cases(sp.Expr):
    """Pairs (value, condition), which SymPy's Piecewise would rearrange."""


def as_decimal(number: sp.Rational) -> Decimal | None:
    """The number's exact decimal expansion, if it has a short one."""
    rest = int(number.q)
    for prime in (2, 5):
        rest //= prime ** sp.multiplicity(prime, rest)
    if rest != 1:
        return None
    places = max(sp.multiplicity(2, number.q), sp.multiplicity(5, number.q))
    digits = str(Decimal(int(number * 10**places)))
    return Decimal(f"{digits.rstrip('0') or 0}e{len(digits) - len(digits.rstrip('0')) - places}")


class MathPrinter(Printer):
    """Subclasses say how each construct is spelt. The result has marks where lines may break."""

    printmethod = None

    def __init__(self, names: Mapping[sp.Symbol, str]) -> None:
        super().__init__()
        self.names, self.depth, self.inline = names, 0, False

    @abstractmethod
    def spell(self, name: str, ours: bool) -> str: ...
    @abstractmethod
    def fill(self, latex: str, text: str, *args: str) -> str: ...
    @abstractmethod
    def bracket(self, inside: str, shape: str = "(") -> str: ...
    @abstractmethod
    def product(self, factors: list[str]) -> str: ...
    @abstractmethod
    def stacked(self, above: str, below: str) -> str | None: ...
    @abstractmethod
    def cases(self, rows: list[tuple[str, str]]) -> str | None: ...
    @abstractmethod
    def operator(self, name: str) -> str: ...
    @abstractmethod
    def fits(self, text: str) -> bool: ...

    @contextmanager
    def inside(self, inline: bool | None = None) -> Iterator[None]:
        outer = self.depth, self.inline
        self.depth, self.inline = self.depth + 1, self.inline if inline is None else inline
        try:
            yield
        finally:
            self.depth, self.inline = outer

    def flat(self, expr: sp.Basic) -> str:
        """With slashes for fractions."""
        with self.inside(inline=True):
            return self._print(expr)

    def emptyPrinter(self, expr: sp.Basic) -> str:
        raise NotImplementedError(f"no way to print {type(expr).__name__}")

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        name = self.names.get(symbol, symbol.name)
        if name.startswith("sigma2") and isinstance(symbol, Own):
            return self.fill("#0^2", "#0^2", self.spell(name.replace("sigma2", "sigma"), True))
        return self.spell(name.split("#")[0], isinstance(symbol, Own))

    _print_Dummy = _print_Symbol

    def number(self, number: sp.Rational) -> str:
        """As a decimal wherever that is exact."""
        decimal = as_decimal(number)
        if decimal is None:
            return f"{self.digits(str(Decimal(number.p)))}/{self.digits(str(Decimal(number.q)))}"
        return self.digits(f"{decimal:f}" if -5 < decimal.adjusted() < 7 else f"{decimal:e}")

    def digits(self, text: str) -> str:
        mantissa, _, exponent = text.partition("e")
        if not exponent:
            return mantissa
        power = self.fill("10^{#0}", "1e#0", str(int(exponent)))
        return power if mantissa == "1" else self.fill(r"#0 \times #1", "#0*#1", mantissa, power)

    def _print_Rational(self, number: sp.Rational) -> str:
        if number.q not in (2, 3, 4, 6, 8) or self.inline:
            return self.number(number) if number.q != 2 else str(number)
        return self._print_Mul(number)

    def _print_Infinity(self, _: sp.Expr) -> str:
        return self.fill(r"\infty", "inf")

    def _print_NegativeInfinity(self, _: sp.Expr) -> str:
        return self.fill(r"-\infty", "-inf")

    def _print_Pi(self, _: sp.Expr) -> str:
        return self.fill(r"\pi", "pi")

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "e"

    def _print_Add(self, expr: sp.Expr) -> str:
        first, *others = sorted(expr.args, key=term_key)
        parts = [self._print(first)]
        for term in others:
            minus = term.could_extract_minus_sign()
            text = self._operand(-term) if minus else self._print(term)
            parts.append(f" {mark(self.depth)}{'-' if minus else '+'} {text}")
        return "".join(parts)

    def _operand(self, expr: sp.Expr) -> str:
        """In brackets if it is a sum."""
        if not (expr.is_Add or isinstance(expr, Mass)):
            return self._print(expr)
        with self.inside():
            return self.bracket(self._print(expr), "[" if expr.is_Add and expr.has(*CALLS) else "(")

    def _print_Mul(self, expr: sp.Expr) -> str:
        coefficient, factors = expr.as_coeff_mul()
        if coefficient < 0:
            return "-" + self._operand(sp.Mul(-coefficient, *factors))
        above: list[sp.Expr] = []
        below: list[sp.Expr] = []
        after: list[sp.Expr] = []
        roots = [f for f in factors if f.is_Pow and abs(f.exp) == sp.S.Half]
        if len(roots) > 1:  # under one radical
            merged = sp.Mul(*(f.base ** sp.sign(f.exp) for f in roots))
            factors = (
                *(f for f in factors if f not in roots),
                sp.Pow(merged, sp.S.Half, evaluate=False),
            )
        for factor in sorted(factors, key=factor_key):
            if factor.is_Pow and factor.exp.could_extract_minus_sign():
                below.append(1 / factor)
            else:
                (after if factor_key(factor)[0] > 3 else above).append(factor)
        if coefficient.q > 4 and coefficient.q not in (6, 8) and as_decimal(coefficient):
            above.insert(0, coefficient)
        else:
            above = [sp.Integer(coefficient.p)] * (coefficient.p != 1) + above
            below = [sp.Integer(coefficient.q)] * (coefficient.q != 1) + below
        if not below:
            return self.product([self._operand(factor) for factor in above + after])
        if any(factor.has(*CALLS) for factor in below):
            above, after = above + after, []
        return self._quotient(above, below, after)

    def _quotient(self, above: list[sp.Expr], below: list[sp.Expr], after: list[sp.Expr]) -> str:
        def whole(factors: list[sp.Expr]) -> str:
            if len(factors) == 1:
                return self.flat(factors[0])
            with self.inside(inline=True):
                return self.product([self._operand(f) for f in factors]) if factors else "1"

        if not self.inline and (text := self.stacked(whole(above), whole(below))):
            return self.product([text, *map(self._operand, after)])
        # With a slash the denominator comes last, so that nothing seems to belong to it.
        top = self.product([self._operand(f) for f in above + after])
        with self.inside(inline=True):
            bottom = self.product([self._operand(f) for f in below])
        return (
            f"{top or 1}{mark(self.depth + 5)}/{self.bracket(bottom) if len(below) > 1 else bottom}"
        )

    def _print_Pow(self, expr: sp.Expr) -> str:
        base, exponent = expr.args
        if exponent.could_extract_minus_sign() and exponent.is_Rational and exponent.q <= 2:
            return self._quotient([], [1 / expr], [])
        if base.is_Symbol and base.name.startswith("sigma2") and isinstance(base, Own):
            return self._print(Own(self.names[base].replace("sigma2", "sigma")) ** (2 * exponent))
        if exponent == sp.S.Half:
            root = self.fill(r"\sqrt{#0}", "sqrt(#0)", unmarked(self.flat(base)))
            if self.fits(root):
                return root
        if isinstance(base, HyperbolicFunction) and exponent.is_Integer:
            head = self.fill("#0^{#1}", "#0^#1", self.operator(base.func.__name__), str(exponent))
            return self.call(head, *base.args)
        bare = base.is_Symbol or (
            isinstance(base, sp.Function) and not isinstance(base, E | sp.exp | Mass)
        )
        with self.inside():
            text = self._print(base)
        text = (
            text if bare or (base.is_Integer and base > 0) or base == sp.pi else self.bracket(text)
        )
        power = unmarked(self.flat(exponent))
        simple = re.fullmatch(r"\d|[a-z]", power)
        return self.fill(
            "#0^#1" if simple else "#0^{#1}", "#0^#1" if simple else "#0^(#1)", text, power
        )

    def call(self, head: str, *args: sp.Basic, separator: str = ",") -> str:
        stack = not self.inline and sum(map(sp.count_ops, args)) > 5
        with self.inside(inline=not stack):
            gap = f"{separator} {mark(self.depth + 1)}"
            return head + self.bracket(gap.join(map(self._print, args)))

    def _print_Function(self, expr: sp.Function) -> str:
        return self.call(self.operator(expr.func.__name__), *expr.args)

    _print_Max = _print_Min = _print_Function

    def _print_Abs(self, expr: sp.Expr) -> str:
        return self.fill(r"\lvert #0 \rvert", "|#0|", self.flat(expr.args[0]))

    def _print_Mass(self, mass: Mass) -> str:
        return unmarked(self._print(mass.in_phi()))

    def _print_E(self, expr: E) -> str:
        with self.inside():
            return self.fill(r"\mathbb{E}", "E") + self.bracket(self._print(expr.args[0]), "[")

    def _print_Moreau(self, expr: Moreau | Prox) -> str:
        name, order, x, tau = expr.args
        head = (r"\operatorname{prox}", "prox") if isinstance(expr, Prox) else ("e", "e")
        primes = "'" * order
        text = self.fill(f"{head[0]}{primes}_#0", f"{head[1]}_#0{primes}", self._print(name))
        return self.call(text, x, tau, separator=";")

    _print_Prox = _print_Moreau

    def _print_ScaledBesselI(self, expr: sp.Expr) -> str:
        order, x = expr.args
        head = self.fill("I_{#0}", "I_#0", unmarked(self.flat(order)))
        return self.product([self._print(sp.exp(-x)), self.call(head, x)])

    def _print_Total(self, total: Total) -> str:
        head = self.fill(r"\sum_#0 ", "sum_#0 ", self._print(total.table))
        return head + self._operand(total.body)

    def _print_Quadrature(self, expr: Quadrature) -> str:
        variable, lo, hi = (unmarked(self.flat(arg)) for arg in expr.args[1:4])
        body = self._operand(expr.body) + mark(self.depth + 4)
        return self.fill(r"\int_{#0}^{#1} #2\,d#3", "int(#0, #1) #2 d#3", lo, hi, body, variable)

    def _print_Integral(self, expr: sp.Integral) -> str:
        [(variable, lo, hi)] = expr.limits
        return self._print(Quadrature(expr.function, variable, lo, hi, variable, []))

    def _print_Order(self, expr: sp.Order) -> str:
        return self.call("O", expr.expr)

    def _print_Float(self, number: sp.Float) -> str:
        return self.digits(str(number))

    def _print_Root(self, expr: Root) -> str:
        with self.inside():
            body, variable = self.bracket(self._print(expr.body), "{"), self._print(expr.args[1])
        heads = {Minimum: (r"\min", "min"), Argmin: (r"\operatorname*{arg\,min}", "argmin")}
        latex, text = heads.get(type(expr), (r"\operatorname*{zero}", "zero"))
        return self.fill(latex + r"_{#0 \ge 0} #1", text + "(#0 >= 0) #1", variable, body)

    def _print_Digits(self, expr: Digits) -> str:
        return self.digits(expr.args[0].name)

    def _print_Cases(self, expr: Cases) -> str:
        rows = [(self.flat(value), self.condition(test)) for value, test in expr.args]
        gap = self.fill(rf";\ {mark(self.depth)}", "; ")
        return self.cases(rows) or gap.join(
            self.fill(
                r"#0\ #1" if "otherwise" in test else r"#0 #2\text{ if } #1",
                "",
                value,
                test,
                mark(self.depth + 1),
            )
            for value, test in rows
        )

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        rows = [(self.flat(value), self.condition(test)) for value, test in expr.args]
        if text := self.cases(rows):
            return text
        tests = [
            sp.to_nnf(sp.And(t, *(~p.cond for p in expr.args[:k])))
            for k, (_, t) in enumerate(expr.args)
        ]
        ones = [Indicator(test) for test in tests]
        terms = [value * one for (value, _), one in zip(expr.args, ones, strict=True)]
        return self._operand(sp.Add(*terms))

    def _print_Indicator(self, expr: Indicator) -> str:
        return self.fill(r"\mathbf{1}\{#0\}", "1{#0}", unmarked(self.flat(expr.args[0])))

    def condition(self, test: sp.Basic) -> str:
        if test == sp.true:
            return self.fill(r"\text{otherwise}", "otherwise")
        return self.flat(test)

    def _print_Relational(self, relation: sp.Rel) -> str:
        left, right = map(self._print, relation.args)
        return f"{left} {mark(self.depth)}{self.relation(relation.rel_op)} {right}"

    def relation(self, op: str) -> str:
        latex = {"==": "=", "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "~": r"\sim"}
        return self.fill(latex.get(op, op), "=" if op == "==" else op)

    def _print_And(self, expr: sp.Basic) -> str:
        word = expr.func.__name__.lower()
        gap = self.fill(rf"{mark(self.depth)}\text{{ {word} }}", f" {word} ")
        nested = (sp.And, sp.Or)
        return gap.join(
            self.bracket(self._print(a)) if isinstance(a, nested) else self._print(a)
            for a in expr.args
        )

    _print_Or = _print_And

    def _print_Tuple(self, items: sp.Tuple) -> str:
        texts = [self.number(item) if item.is_Rational else self.flat(item) for item in items]
        return (
            texts[0] if len(texts) == 1 else self.bracket(f", {mark(self.depth + 2)}".join(texts))
        )

    def _print_Written(self, written: Written) -> str:
        latex, text, *args = written.args
        return self.fill(latex.name, text.name, *map(self._print, args))


def filled(template: str, args: tuple[str, ...]) -> str:
    return re.sub(r"#(\d+)", lambda match: args[int(match[1])], template)
