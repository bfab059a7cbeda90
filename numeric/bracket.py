"""Newton's method in one variable, kept safe by a bracket that it finds for itself."""

from collections.abc import Callable
from math import inf
from typing import Any

from numeric.errors import Unconverged

MAX_STEPS = 4000
PATIENCE = 4  # steps that neither cross the root nor close in on it, before the search speeds up


def increasing_root(
    function: Callable[[Any], tuple[Any, Any]], start: Any, lo: Any, hi: Any, tolerance: Any
) -> Any:
    """Where a function crosses zero upwards in [lo, hi], or the end beyond which it does.

    `function` gives the value and the slope. Only the value's sign has to be right.
    """
    x, below, above = min(max(start, lo), hi), None, None
    stride, last_step, last_slope, slow = 1, hi - lo, 0, 0
    for _ in range(MAX_STEPS):
        value, slope = function(x)
        if value == 0 or x == (hi if value < 0 else lo):
            return x
        below, above = (x, above) if value < 0 else (below, x)
        step = -value / slope if slope > 0 else None
        if step is not None and abs(step) < tolerance:
            return x + step
        converging = step is not None and 2 * abs(step) < abs(last_step)
        if below is None or above is None:
            straight = step is not None and abs(slope - last_slope) < slope / 1000
            stride, last_slope, slow = 2 * stride, slope, slow + (not converging)
            if step is None or not (abs(step) < stride or straight) or slow >= PATIENCE:
                step = stride if value < 0 else -stride
            elif converging:
                stride = min(stride, 2)
        elif not (converging and below < x + step < above):
            step = (below + above) / 2 - x
            if abs(step) < tolerance:
                return x + step
        x, last_step = min(max(x + step, lo), hi), step
    raise Unconverged("a bracketed root search did not finish")


def sign_change(
    function: Callable[[Any], Any], a: Any, b: Any, fa: Any, fb: Any, tolerance: Any
) -> Any:
    """A point within a relative tolerance of where a function changes sign between a and b.

    This is the Illinois secant method, with a bisection whenever it stalls. It ends only on a
    bracket that is narrow enough, so the function need not be smooth.
    """
    least, widths = tolerance**2 * abs(b - a), [abs(b - a) * 8] * 3
    for _ in range(MAX_STEPS):
        width, enough = abs(b - a), max(tolerance * min(abs(a), abs(b)), least)
        if width <= enough:
            return (a + b) / 2
        share = fb / (fb - fa) if abs(fa) + abs(fb) < inf and 2 * width < widths[-3] else 0.5
        widths.append(width)
        x = b + (a - b) * min(max(share, enough / width / 2), 1 - enough / width / 2)
        fx = function(x)
        if fx == 0:
            return x
        a, fa = (b, fb) if (fx > 0) != (fb > 0) else (a, fa / 2)
        b, fb = x, fx
    raise Unconverged("a bracketed root search did not finish")
