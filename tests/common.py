"""What several test files share."""

import json
from pathlib import Path

import mpmath
import sympy as sp

ROOT = Path(__file__).parent.parent
REFERENCE = json.loads((ROOT / "tests" / "reference.json").read_text())
SPARSE = "0.9*point(0) + 0.1*normal(0, var=10)"
OUTLIERS = "0.9*normal(0, 1) + 0.1*normal(0, 5)"
VARIABLES = ("mse", "alpha", "beta", "nu", "kappa")

wide = mpmath.MPContext()
wide.dps = 1200


def relative_error(value, expected):
    return abs(wide.mpf(value) / wide.mpf(expected) - 1)


def rounds_to(value, printed):
    """Whether a value agrees with a printed decimal, to its last digit."""
    mantissa, _, exponent = printed.partition("e")
    unit = wide.mpf(10) ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    return abs(wide.mpf(value) - wide.mpf(printed)) <= unit / 2


def at(expr, **values):
    """An expression with its symbols replaced by name."""
    return expr.xreplace(
        {s: sp.sympify(values[s.name]) for s in expr.free_symbols if s.name in values}
    )
