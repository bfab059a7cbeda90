"""The criteria for the regimes in which (15) has no root, for any pair of sides.

Each is a question about limits of the two sides: their tangents at the noise and the signal, or
the constraints that they be least. docs/regimes.md derives them.
"""

from collections.abc import Callable
from typing import Any

from flint import arb

from derive.answers.compiled import Pair, pair
from derive.answers.floors import Floored
from derive.answers.search import ACCURACIES, Search, polished, reach_of
from derive.system.regimes import least_sets, tangents
from numeric.errors import Unconverged
from numeric.newton import System
from numeric.precision import MP, working
from numeric.program import Inputs


def _sign(margin: Callable[[int], Any]) -> int:
    """The sign of a margin that can be had to any number of bits; 0 at a threshold."""
    for bits in ACCURACIES[:4]:
        value = margin(bits)
        if abs(value) > MP.ldexp(1, 8 - bits):
            return 1 if value > 0 else -1
    return 0


def recovery_margin(near: Pair, lam: Any, delta: Any, bits: int) -> Any:
    """log(alpha^2 / E w^2) for the tangents. It has the sign of the objective's slope at 0."""
    return Floored(near, near.inputs(lam, delta), bits, True, False).margin(0, bits)


def recovers_at_a_kink(sides: Pair, lam: Any, delta: Any) -> bool:
    near = tangents(sides.loss, sides.regularizer)
    return bool(near) and _sign(lambda bits: recovery_margin(pair(*near), lam, delta, bits)) >= 0


def _holds_x0(least: Pair) -> bool:
    return least.loss.least_at_law and least.regularizer.least_at_law


def _best_fit(least: Pair, inputs: Inputs, bits: int) -> Any:
    search, reach = Search(least.compiled.best_fit, inputs, bits), reach_of(inputs)
    return search.root(lambda y: search.row(0, [y]), 0, -reach, reach)


def zero_loss_margin(sides: Pair, delta: Any, bits: int) -> Any:
    """Negative when many points have zero loss and least penalty; None if no point can."""
    if not (constraints := least_sets(sides.loss, sides.regularizer)):
        return None
    least = pair(*constraints)
    if _holds_x0(least):  # then all depends on the two cones of directions from x0
        cones = pair(*(side.tangent() for side in constraints))
        return cones.compiled.spare_dimension.precise(cones.inputs(1.0, delta), bits)[0]
    inputs = least.inputs(1.0, delta)
    return Search(least.compiled.misfit, inputs, bits).row(0, [_best_fit(least, inputs, bits)])[0]


def zero_loss_errors(sides: Pair, delta: Any, bits: int) -> tuple[Any, Any] | None:
    """The least and the greatest error among the points with zero loss and least penalty.

    None if there are no such points. (0, 0) if x0 is the only one.
    """
    if not (constraints := least_sets(sides.loss, sides.regularizer)):
        return None
    least = pair(*constraints)
    inputs = least.inputs(1.0, delta)
    if _sign(lambda accuracy: zero_loss_margin(sides, delta, accuracy)) >= 0:
        return (MP.zero, MP.zero) if _holds_x0(least) else None
    if _holds_x0(least):
        return MP.zero, _end(least, delta, -reach_of(inputs), 1, bits)
    inside = _best_fit(least, inputs, ACCURACIES[1])
    return _end(least, delta, inside, -1, bits), _end(least, delta, inside, 1, bits)


def _end(least: Pair, delta: Any, inside: Any, direction: int, bits: int) -> Any:
    """The error at which zero loss stops being attainable, going one way from log c = `inside`."""
    inputs = least.inputs(1.0, delta)
    far = reach_of(inputs) + bits
    found = _crossing(least.compiled.misfit, inputs, inside, direction, far, bits)
    if found is None and direction < 0:
        return _least_error(least, delta, far, bits)
    if found is None:
        with working(64):
            corners = Inputs([MP.exp(far)], inputs, spread=inputs.spread)
        found = _crossing(least.compiled.misfit_at_corners, corners, -far, 1, far, bits)
    if found is None:
        raise Unconverged("the minimizers are not unique, and the range of their errors has no end")
    return found


def _least_error(least: Pair, delta: Any, far: float, bits: int) -> Any:
    """The lower end when it lies at a c below exp(-far), as a tail probability can."""
    if least.regularizer.least_at_law:  # from so near, a set that holds x0 is a cone
        least = pair(least.loss, least.regularizer.tangent())
    elif leaky := least.regularizer.leaky_tangent():
        least = pair(least.loss, leaky)
    inputs = least.inputs(1.0, delta)
    with working(bits + 8):
        edge, nearest = (
            least.compiled.error_at.precise(Inputs([c], inputs), bits)[0]
            for c in (MP.exp(-far), MP.ldexp(1, -(2**102)))
        )
        if edge - nearest < MP.ldexp(edge, 3 - bits):  # the distance from x0 to the set rules
            return nearest
    # The residual only falls with c, so this much slack lasts down to that nearest c.
    if Search(least.compiled.misfit, inputs, ACCURACIES[0]).row(0, [-far])[0] < -(2**104):
        return nearest
    return _crossing(least.compiled.misfit, inputs, -far, -1, 2.0**100, bits) or MP.zero


def _crossing(
    system: System, inputs: Inputs, inside: Any, direction: int, far: float, bits: int
) -> Any:
    for accuracy in ACCURACIES:
        search = Search(system, inputs, accuracy)
        lo, hi = sorted((inside, direction * far))
        y = search.root(
            lambda y, s=search: [direction * entry for entry in s.row(0, [y])], 0, lo, hi
        )
        if y == direction * far:
            return None
        try:
            return polished(system, [y], inputs, bits, arb(0))[1][0]
        except Unconverged:
            continue
    raise Unconverged("an end of the range of errors was not found")
