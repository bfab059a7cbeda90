"""A proof that the stationary system has a root, and an enclosure of the error there."""

from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb

from derive.answers.compiled import LOG_ALPHA, LOG_KAPPA, Compiled, Pair
from derive.answers.solve import Point, Regime
from derive.errors import ConvergenceError, TheoryError
from derive.model.symbols import ALPHA, BETA, DELTA, KAPPA, LAM, NU
from derive.sides.store import Slots, Store
from derive.system.equations import Saddle
from numeric.errors import Unconverged
from numeric.precision import MP, bits_for, working
from numeric.program import Constant, Inputs
from numeric.proof.arithmetic import UnprovableError
from numeric.proof.prover import Prover

SPARE_BITS = 4  # leaves room to round the ends outwards
ADVICE = "Leave certify out to get the value without a proof."


def enclose_mse(sides: Pair, lam: Any, delta: Any, point: Point, digits: int) -> tuple[Any, Any]:
    """Exact ends, within 10^-digits of each other, around the point's mse and a proved root's."""
    if point.regime not in (Regime.INTERIOR, Regime.INTERPOLATION):
        raise TheoryError(
            f"certify: in the regime {point.regime} the equations have no root to enclose. {ADVICE}"
        )
    try:
        return _enclosure(*_problem(sides, lam, delta), point, bits_for(digits) + SPARE_BITS)
    except UnprovableError as error:
        raise TheoryError(
            f"certify: the equations hold {error}, which has no proved bound. {ADVICE}"
        ) from None
    except Unconverged as error:
        raise ConvergenceError(f"certify: no proof was found, since {error}. {ADVICE}") from None


def _enclosure(compiled: Compiled, inputs: Inputs, point: Point, bits: int) -> tuple[Any, Any]:
    if not all(0 < x < MP.inf for x in (point.mse, point.kappa)):
        raise Unconverged("mse or kappa is beyond the range of numbers")
    # The logarithm of a number such as exp(-1e20) spends bits before its point.
    size = max(abs(int(MP.mag(x))) for x in (point.mse, point.kappa)).bit_length()
    with working(bits + size + 48):
        mse = arb(point.mse)
        start = [mse.log() / 2, arb(point.kappa).log()]
        root = _prover(compiled).enclose(start, inputs, bits + size)
        if not all(abs(x - x0) < arb((1, -bits)) for x, x0 in zip(root, start, strict=True)):
            raise Unconverged("the root differs from the solution within the digits asked for")
        mse = mse.union((2 * root[0]).exp())
        return MP.make_mpf(mse.lower()._mpf_), MP.make_mpf(mse.upper()._mpf_)


@lru_cache(maxsize=128)
def _prover(compiled: Compiled) -> Prover:
    """The alpha and kappa equations in logarithms. The other two give beta and nu outright."""
    mse, beta2, nu, kappa = map(compiled.saddle.solved_for, (ALPHA, BETA, NU, KAPPA))
    return Prover(
        [LOG_ALPHA, LOG_KAPPA],
        [2 * LOG_ALPHA - sp.log(mse, evaluate=False), LOG_KAPPA - sp.log(kappa, evaluate=False)],
        [BETA, NU],
        [LAM, DELTA, *compiled.slots],
        {ALPHA: sp.exp(LOG_ALPHA), KAPPA: sp.exp(LOG_KAPPA), BETA: sp.sqrt(beta2), NU: nu},
    )


def _problem(sides: Pair, lam: Any, delta: Any) -> tuple[Compiled, Inputs]:
    inputs = sides.inputs(lam, delta)
    if not (inputs.rest and any(isinstance(item, Constant) for item in inputs.rest.items)):
        return sides.compiled, inputs
    compiled, slots = _with_open_constants(sides)
    return compiled, Inputs((lam, delta), slots)


class _OpenSlots(Slots):
    """Leaves a constant's formula in the equations, so that the proof covers it too."""

    constant = Store.constant


@lru_cache(maxsize=32)
def _with_open_constants(sides: Pair) -> tuple[Compiled, Inputs]:
    slots = _OpenSlots()
    saddle = Saddle(sides.loss.envelope(slots), sides.regularizer.envelope(slots))
    return Compiled(saddle, tuple(slots.data)), Inputs(slots.data.values())
