"""From SymPy expressions to tape nodes."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import prod

import sympy as sp

from numeric import special
from numeric.calculus import differentiator
from numeric.tape import Loop, Node, Tape
from numeric.terms import (
    Argmin,
    Evaluated,
    Minimum,
    Named,
    Quadrature,
    Root,
    Slope,
    Table,
    Total,
    replace,
)

Definitions = Mapping[sp.Symbol, sp.Expr]
ELEMENTARY = (sp.exp, sp.log, sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.atanh, sp.sin, sp.cos)
CALLS = {
    **{f: f.__name__ for f in (*ELEMENTARY, sp.sech, sp.atan, sp.erf, sp.erfc, sp.loggamma)},
    special.StudentKernel: "student_kernel",
    special.LowerGamma: "lower_gamma",
    special.UpperGamma: "upper_gamma",
    special.ScaledBesselI: "scaled_bessel_i",
}


class Lowering:
    """Records expressions on a tape.

    A symbol that nothing binds is an input or has a definition. Only the first `varying` inputs,
    or all by default, are expected to change from call to call.
    """

    fuses_tails = False
    takes_shortcuts = True

    def __init__(
        self,
        inputs: Sequence[sp.Symbol],
        definitions: Definitions | None = None,
        varying: int | None = None,
    ) -> None:
        self.tape, self._definitions = Tape(), definitions or {}
        self.inputs = [self.tape.node("input", data=k) for k in range(len(inputs))]
        self._symbols = dict(zip(inputs, self.inputs, strict=True))
        for symbol, node in self._symbols.items():
            node.nonnegative = bool(symbol.is_nonnegative)
        for node in self.inputs[varying:] if varying is not None else ():
            node.varies = False
        self._known: dict[sp.Basic, Node] = {}
        self._loops: dict[object, Loop] = {}

    def __call__(self, expr: sp.Basic) -> Node:
        if expr not in self._known:
            self._known[expr] = self._lower(expr)
        return self._known[expr]

    def _lower(self, expr: sp.Basic) -> Node:
        tape = self.tape
        if expr in self._symbols:
            return self._symbols[expr]
        if expr.is_Symbol:
            return self(expr.definition if isinstance(expr, Named) else self._definitions[expr])
        if expr.is_Rational:
            return tape.number(Fraction(int(expr.p), int(expr.q)))
        if expr.is_Add:
            return tape.total([self(term) for term in expr.args])
        if (
            self.fuses_tails
            and expr.is_Mul
            and {f.func for f in expr.args} == {sp.exp, special.Phi}
        ):
            return self._tail(*sorted(expr.args, key=lambda f: f.func != sp.exp))
        if expr.is_Mul or expr.is_Pow:
            return self._product(expr)
        if isinstance(expr, Total):
            loop = self._table(expr.table)
            return tape.node("sum", self._within(loop, expr.table.columns, expr.body), data=loop)
        if isinstance(expr, Quadrature):
            known = self.takes_shortcuts and isinstance(expr, Evaluated)
            return self(expr.args[-1]) if known else self._integral(expr)
        if isinstance(expr, Slope):
            return differentiator(self(expr.args[1]))(self(expr.body))
        if isinstance(expr, Minimum):
            return self._within(self._root(Argmin(*expr.args)), expr.args[1:], expr.body)
        if isinstance(expr, Root):
            return self._root(expr)
        if isinstance(expr, sp.log) and isinstance(expr.args[0], sp.cosh):
            size = abs(self(expr.args[0].args[0]))  # cosh overflows long before its logarithm
            return size + ((tape.one + (-size - size).apply("exp")) / tape.number(2)).apply("log")
        if isinstance(expr, special.Voigt):
            return self(special.StudentKernel(sp.S.Half, sp.S.Half, *(arg**2 for arg in expr.args)))
        if isinstance(expr, special.TransformPart):
            return tape.node(expr.args[0].name, tape.zero, *map(self, expr.args[1:]))
        if expr.func in CALLS:
            return tape.node(CALLS[expr.func], *map(self, expr.args))
        return self._composite(expr)

    def _composite(self, expr: sp.Basic) -> Node:
        """The functions that are written in terms of the tape's own."""
        tape, half = self.tape, self(sp.S.Half)
        if isinstance(expr, sp.Piecewise):
            *cases, (value, _) = expr.args
            node = self(value)
            for value, test in reversed(cases):
                node = self._choice(test, self(value), node)
            return node
        if isinstance(expr, special.Phi | special.phi | special.Mass):
            *lo, x = (self(arg) * half.apply("sqrt") for arg in expr.args)
            if lo:
                return x.apply("erf") if lo[0] is -x else half * lo[0].apply("erf_between", x)
            if isinstance(expr, special.Phi):
                return half * (-x).apply("erfc")
            return (half / tape.node("pi")).apply("sqrt") * (-(x * x)).apply("exp")
        args = [self(arg) for arg in expr.args]
        match expr:
            case sp.pi:
                return tape.node("pi")
            case sp.E:
                return tape.one.apply("exp")
            case sp.Abs():
                return abs(args[0])
            case sp.gamma():
                return args[0].apply("loggamma").apply("exp")
            case sp.tan():
                return args[0].apply("sin") / args[0].apply("cos")
            case sp.Max() | sp.Min():
                a, b = args[0], self(expr.func(*expr.args[1:]))
                return tape.select(a, b, b, a) if expr.func == sp.Max else tape.select(a, b, a, b)
        raise NotImplementedError(f"{expr} cannot be evaluated numerically")

    def _tail(self, growth: sp.Expr, tail: sp.Expr) -> Node:
        """exp(s) Phi(z), which is moderate where one factor overflows and the other underflows."""
        (s,), (z,), tape = growth.args, tail.args, self.tape
        x, half = self(-z) * self(sp.S.Half).apply("sqrt"), self(sp.S.Half)

        def by_sign(negative: Node, positive: Node) -> Node:
            return tape.select(x, tape.zero, negative, positive)

        exponent = by_sign(self(s), self(sp.factor(s - z**2 / 2)))
        scaled = by_sign(x, tape.zero).apply("erfc") * by_sign(tape.zero, x).apply("erfcx")
        return half * exponent.apply("exp") * scaled

    def _choice(self, test: sp.Basic, yes: Node, no: Node) -> Node:
        if isinstance(test, sp.And | sp.Or):
            first, rest = test.args[0], self._choice(test.func(*test.args[1:]), yes, no)
            return self._choice(first, *((rest, no) if test.func == sp.And else (yes, rest)))
        if isinstance(test, sp.Lt | sp.Gt):
            return self.tape.select(self(test.lts), self(test.gts), yes, no)
        return self.tape.select(self(test.gts), self(test.lts), no, yes)

    def _product(self, expr: sp.Expr) -> Node:
        coefficient, factors = expr.as_coeff_mul()
        above = [self(coefficient)]
        below: list[Node] = []
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if exponent.is_Rational and exponent.q <= 2:
                node = self(base) if exponent.q == 1 else self(base).apply("sqrt")
                (above if exponent > 0 else below).append(node ** abs(int(exponent.p)))
            else:
                above.append((self(exponent) * self(base).apply("log")).apply("exp"))
        # The factors that change least are combined first, so that they can be hoisted.
        result = self.tape.one
        for level in sorted({_level(node) for node in above + below}):
            top, bottom = ([n for n in nodes if _level(n) == level] for nodes in (above, below))
            result = prod(top, start=result) / prod(bottom, start=self.tape.one)
        return result

    def _within(self, loop: Loop | Node, symbols: tuple[sp.Symbol, ...], expr: sp.Basic) -> Node:
        """The expression with the symbols bound to a loop's variables, or to one node."""
        nodes = loop.variables if isinstance(loop, Loop) else (loop,)
        outer = self._symbols, self._known
        self._symbols, self._known = {**self._symbols, **dict(zip(symbols, nodes, strict=True))}, {}
        try:
            return self(expr)
        finally:
            self._symbols, self._known = outer

    def _loop(self, kind: str, symbols: tuple[sp.Symbol, ...]) -> Loop:
        loop = Loop(kind)
        loop.variables = tuple(self.tape.node("bound", data=(loop, k)) for k in range(len(symbols)))
        for symbol, node in zip(symbols, loop.variables, strict=True):
            node.nonnegative = bool(symbol.is_nonnegative)
        return loop

    def _table(self, table: Table) -> Loop:
        if table not in self._loops:
            loop = self._loop("bulk" if table.bulk else "rows", table.columns)
            loop.setup = (self._symbols[table],)
            self._loops[table] = loop
        return self._loops[table]

    def _integral(self, expr: Quadrature) -> Node:
        body, variable, lo, hi, position, features = expr.args[:6]
        stretch = position / variable
        if (lo, hi) == (0, sp.oo) and stretch != 1 and not stretch.has(variable):
            # A position that only stretches the variable replaces it, so its features stay put.
            body, position = replace(body, {variable: variable / stretch}) / stretch, variable
        limits = [self.tape.node("infinity") if end.is_infinite else self(end) for end in (lo, hi)]
        hints = [self._feature(*feature) for feature in features]
        key = (variable, position, *limits, *hints)
        if key not in self._loops:
            loop = self._loop("integral", (variable,))
            loop.setup = (*limits, self._within(loop, (variable,), position), *hints)
            self._loops[key] = loop
        loop = self._loops[key]
        integrand = self._within(loop, (variable,), body)
        # The second argument decides when the rule has converged; derivatives inherit it.
        return self.tape.node("integral", integrand, integrand, data=loop)

    def _feature(self, centre: sp.Expr, width: sp.Expr, table: Table | None = None) -> Node:
        if table is None:
            return self.tape.node("feature", self(centre), self(width))
        loop = self._table(table)
        pair = [self._within(loop, table.columns, expr) for expr in (centre, width)]
        return self.tape.node("features", *pair, data=loop)

    def _root(self, expr: Root) -> Node:
        body, variable = expr.args
        if expr not in self._loops:
            self._loops[expr] = self._loop("root", (variable,))
        loop, tape = self._loops[expr], self.tape

        def linearized(at: Node) -> tuple[Node, Node]:
            slope, value = differentiator(at), self._within(at, (variable,), body)
            value = slope(value) if isinstance(expr, Argmin) else value
            return value, slope(value)

        root = tape.node("root", *linearized(loop.variables[0]), data=loop)
        # One Newton step on the tape gives the root its derivatives and its error bound.
        residual, slope = linearized(root)
        return tape.select(tape.zero, root, root - residual / slope.frozen(), tape.zero)


def _level(node: Node) -> tuple[int, bool, bool]:
    return len(node.scope), node.varies, not node.constant


class StableLowering(Lowering):
    """For computing rather than proving: tails are fused, at the price of a branch."""

    fuses_tails = True
