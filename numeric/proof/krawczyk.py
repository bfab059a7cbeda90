"""The Krawczyk test, and the search for a box and a precision at which it succeeds."""

from collections.abc import Callable, Sequence

from flint import arb, arb_mat

from numeric.errors import Unconverged
from numeric.precision import working
from numeric.program import round_up

Enclosure = Callable[[Sequence[arb]], Sequence[arb]]

MARGIN = 16  # the first box is this many bits narrower than the accuracy asked for
GUARD = 40
MAX_STEPS = 8  # at one precision
SLOPE_BITS = 64  # the Jacobian only multiplies the box's radius, so it needs few digits


def krawczyk(values: Sequence[arb], slopes: Sequence[arb], radius: arb) -> list[arb] | None:
    """Balls that hold the offset, from a point, of every root within `radius` of it.

    `values` enclose f at the point, and `slopes` its Jacobian, row by row, over the whole box.
    If each ball is strictly within the radius, the box holds exactly one root.
    """
    n = len(values)
    if not all(ball.is_finite() for ball in (*values, *slopes)):
        return None
    jacobian, identity = arb_mat(n, n, slopes), arb_mat(n, n, 1)
    try:
        # Any exact matrix gives a valid test, so this one needs no error bound.
        inverse = jacobian.mid().solve(identity, algorithm="approx").mid()
    except ZeroDivisionError:
        return None
    box = arb_mat(n, 1, [arb(0, 1) * radius] * n)
    offsets = ((identity - inverse * jacobian) * box - inverse * arb_mat(n, 1, values)).entries()
    return offsets if all(offset.is_finite() for offset in offsets) else None


def enclose_root(
    residuals: Enclosure, jacobian: Enclosure, start: Sequence[arb], bits: int, max_extra: int
) -> list[arb]:
    """Balls of radius below 2^-bits that hold a root, from a start that is near it.

    Newton steps bring the centre closer. Once they are lost in the balls' radii, the box shrinks
    and the precision rises.
    """
    centre, extra = [x.mid() for x in start], 0
    while extra <= max_extra:
        radius = arb((1, -(bits + MARGIN + extra // 2)))
        with working(round_up(bits + MARGIN + GUARD + extra)):
            for _ in range(MAX_STEPS):
                values, box = residuals(centre), [x + arb(0, 1) * radius for x in centre]
                with working(SLOPE_BITS + extra):
                    offsets = krawczyk(values, jacobian(box), radius)
                if offsets is None:
                    break
                if all(abs(offset) < radius for offset in offsets):
                    return [x + offset for x, offset in zip(centre, offsets, strict=True)]
                steps = [d if abs(d) > (8 * d.rad()).max(radius / 2) else arb(0) for d in offsets]
                if all(step.is_zero() for step in steps):
                    break
                centre = [(x + step).mid() for x, step in zip(centre, steps, strict=True)]
        extra = 2 * extra + 64
    if offsets is None:
        raise Unconverged("the equations are singular at the root, or on the border of a branch")
    raise Unconverged("the Krawczyk test failed at every precision tried")
