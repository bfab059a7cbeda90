"""A system of equations on a tape, with its Jacobian and its Newton step."""

from collections.abc import Sequence

import sympy as sp

from numeric.calculus import differentiator, solve_linear
from numeric.lowering import Definitions, StableLowering


class Linearization:
    """Equations residuals = 0 in some unknowns, and positive outputs to compute at their root.

    The unknowns should be scaled so that an absolute error is what matters, as logarithms are.
    Each residual should be an unknown less an estimate of it.
    The first `varying` parameters change from call to call; the others seldom do.
    """

    def __init__(
        self,
        unknowns: Sequence[sp.Symbol],
        residuals: Sequence[sp.Expr],
        outputs: Sequence[sp.Expr],
        parameters: Sequence[sp.Symbol],
        definitions: Definitions | None = None,
        varying: int = 0,
    ) -> None:
        self.size, self.varying = len(unknowns), varying
        lower = StableLowering([*unknowns, *parameters], definitions, self.size + varying)
        self.inputs, self.tape = lower.inputs, lower.tape
        slopes = [differentiator(node) for node in lower.inputs[: self.size]]
        self.residuals = [lower(residual) for residual in residuals]
        self.outputs = [lower(output) for output in outputs]
        self.jacobian = [[slope(r) for slope in slopes] for r in self.residuals]
        self.gradients = [[slope(y) for slope in slopes] for y in self.outputs]
        self.steps = solve_linear(self.jacobian, [-r for r in self.residuals])
