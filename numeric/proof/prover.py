"""A system of SymPy equations, compiled for the Krawczyk test."""

from collections.abc import Sequence

import sympy as sp
from flint import arb

from numeric.calculus import differentiator
from numeric.lowering import Definitions, Lowering
from numeric.program import Inputs, Program, round_up
from numeric.proof.arithmetic import Enclosing, UnprovableError, enclosed
from numeric.proof.balls import NAN
from numeric.proof.krawczyk import enclose_root
from numeric.tape import Node
from numeric.terms import Argmin, Minimum, Own, Root, depends_on, replace

MAX_EXTRA = 40_000  # bits, against cancellation and ill conditioning
MAX_EXTRA_WITH_INTEGRALS = 500


class _Lifting(Lowering):
    """Makes each inner root one more unknown, with one more equation.

    The root of g is max(z, 0) where g(max(z, 0)) + min(z, 0) = 0, so z < 0 if g starts above zero.
    """

    takes_shortcuts = False

    def __init__(self, inputs: Sequence[sp.Symbol], definitions: Definitions | None) -> None:
        super().__init__(inputs, definitions)
        self.roots: list[tuple[Root, Node, Node]] = []  # each with its unknown and its residual
        self._lifted: dict[sp.Basic, Node] = {}
        self._variables: list[sp.Symbol] = []

    def __call__(self, expr: sp.Basic) -> Node:
        if isinstance(expr, Root) and expr not in self._lifted:
            self._lifted[expr] = self._lift(expr)
        return self._lifted.get(expr) or super().__call__(expr)

    def _lift(self, root: Root) -> Node:
        if depends_on(root, self._variables):
            raise UnprovableError("a root inside a root")
        body, variable = root.args
        own, tape = Own(f"root{len(self._variables)}", positive=True), self.tape
        unknown = tape.node("input", data=own)
        at = self._lifted[own] = tape.select(tape.zero, unknown, unknown, tape.zero)
        self._variables.append(own)
        value = self(replace(body, {variable: own}))
        if value.scope:
            raise UnprovableError("a root inside a sum or an integral")
        least = isinstance(root, Argmin | Minimum)
        residual = differentiator(at)(value) if least else value
        below = tape.select(tape.zero, unknown, tape.zero, unknown)
        self.roots.append((Argmin(*root.args) if least else root, unknown, residual + below))
        return value if isinstance(root, Minimum) else at


class Prover:
    """Equations residuals = 0 in some unknowns, at whose root some quantities must be positive.

    The unknowns should be scaled so that an absolute error is what matters, as logarithms are.
    """

    def __init__(
        self,
        unknowns: Sequence[sp.Symbol],
        residuals: Sequence[sp.Expr],
        positive: Sequence[sp.Expr],
        parameters: Sequence[sp.Symbol],
        definitions: Definitions | None = None,
    ) -> None:
        symbols, n = [*unknowns, *parameters], len(unknowns)
        lower = _Lifting(symbols, definitions)
        values, signs = [lower(r) for r in residuals], [lower(p) for p in positive]
        values += [residual for _, _, residual in lower.roots]
        variables = lower.inputs[:n] + [unknown for _, unknown, _ in lower.roots]
        inputs, slopes = variables + lower.inputs[n:], [differentiator(x) for x in variables]
        self._residuals = Enclosing(inputs, values)
        # Differentiation under the integral sign leaves the limits out.
        limits = [end for node in self._residuals.integrals for end in node.data.setup[:2]]
        if lower.tape.behind(limits) & set(variables):
            raise UnprovableError("an integral whose limits depend on an unknown")
        # With the residuals among its outputs, this also shows them defined on the whole box.
        jacobian = [slope(value) for value in values for slope in slopes]
        self._over_box = Enclosing(inputs, [*jacobian, *values, *signs])
        plain = Lowering(symbols, definitions)
        roots = [plain(root) for root, _, _ in lower.roots]
        self._inner_roots = Program(plain.inputs, roots) if roots else None

    def enclose(self, start: Sequence[arb], inputs: Inputs, bits: int) -> list[arb]:
        """Balls of radius below 2^-bits that hold a root, or Unconverged. The start is near it."""

        def residuals(point: Sequence[arb]) -> Sequence[arb]:
            return self._residuals(*point, *enclosed(inputs))

        def jacobian(box: Sequence[arb]) -> Sequence[arb]:
            n, outputs = len(box), self._over_box(*box, *enclosed(inputs))
            defined = all(value.is_finite() for value in outputs[n * n :])
            signed = all(value > 0 for value in outputs[n * n + n :])
            return outputs[: n * n] if defined and signed else [NAN] * (n * n)

        point = list(start)
        if self._inner_roots:
            roots = self._inner_roots.in_balls(start, inputs, round_up(bits + 64), bits + 32)
            point += [root if root.mid() > 0 else arb(-1) for root in roots]
        limit = MAX_EXTRA_WITH_INTEGRALS if self._residuals.integrals else MAX_EXTRA
        return enclose_root(residuals, jacobian, point, bits, limit)[: len(start)]
