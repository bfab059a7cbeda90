"""Values to 50 digits from a separate, hand-derived solver."""

import pytest

from derive import Problem
from tests.common import REFERENCE, VARIABLES, relative_error

CASES = [
    pytest.param(case, id=f"{group}-{k}")
    for group, cases in REFERENCE.items()
    for k, case in enumerate(cases)
]


@pytest.mark.parametrize(("digits", "tolerance"), [(None, 1e-12), (50, 1e-50)])
@pytest.mark.parametrize("case", CASES)
def test_reference_values(case, digits, tolerance):
    solution = Problem(**case["problem"]).solve(digits=digits)
    assert solution.regime == case["regime"]
    assert isinstance(solution.mse, float) == (digits is None)
    if case["mse"] == "0":
        assert solution.mse == 0
    else:
        for name in VARIABLES:
            assert relative_error(getattr(solution, name), case[name]) < tolerance, name
