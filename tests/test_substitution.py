"""Each part of the substitution check passes a solution, and fails one that is moved by 1e-10."""

from types import SimpleNamespace

import pytest
from flint import acb, arb, ctx

from derive import Problem
from tests import blurred, substitution
from tests.common import wide
from tests.random_problems import as_text, confirm, draw

VARIABLES = "alpha", "beta", "nu", "kappa"
NORMAL, CAUCHY = [("1", "normal", "0", "1")], [("1", "cauchy", "0", "0.5")]
STUDENT = [("0.7", "point", "0"), ("0.3", "student_t", "1.5", "0", "2")]
SHIFTED = [("0.5", "point", "-1"), ("0.5", "normal", "2", "0.3")]
CASES = {
    "cone": draw(22),
    "l2_norm": draw(80),
    "l2_norm, interpolating": draw(21),
    "linf_norm": draw(13),
    "linf_norm, interpolating": draw(64),
    "group_l1": (("square",), ("group_l1", "5"), NORMAL, SHIFTED, "0.8", "1"),
    "cauchy noise": (("huber", "1"), ("ridge",), CAUCHY, NORMAL, "2", "0.5"),
    "student_t signal": (("square",), ("l1",), NORMAL, STUDENT, "2", "0.5"),
    "logcosh under a heavy tail": (("logcosh",), ("ridge",), CAUCHY, NORMAL, "2", "0.5"),
    "pseudo_huber": draw(1185),
    "power below 2": draw(19),
    "power above 2": draw(4211),
    "tiny kappa": draw(0),
    "tiny nu, elastic_net": draw(6232),
    "tiny nu, box": draw(6540),
    "tiny alpha, beta and nu, pseudo_huber": draw(2266),
}


def solved(case):
    solution = Problem(*as_text(case)).solve(digits=30)
    return {name: getattr(solution, name) for name in ("regime", *VARIABLES)}


def moved(values, name):
    return SimpleNamespace(**values | {name: wide.mpf(values[name]) * (1 + wide.mpf("1e-10"))})


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_only_the_solution_passes(case):
    values = solved(case)
    assert "and substitution, to" in confirm(case, SimpleNamespace(**values))
    for name in VARIABLES:
        with pytest.raises(AssertionError, match="residual"):
            confirm(case, moved(values, name))


def test_a_variable_reported_as_zero_must_be_below_the_floor():
    case = draw(1084)
    values = solved(case)
    assert "reported as 0" in confirm(case, SimpleNamespace(**values))
    with pytest.raises(AssertionError, match="residual"):
        confirm(case, moved(values, "nu"))
    case = CASES["tiny kappa"]
    with pytest.raises(AssertionError, match="residual"):
        confirm(case, SimpleNamespace(**solved(case) | {"kappa": wide.zero}))


def test_a_divergent_expectation_gets_no_verdict():
    case = ("square",), ("ridge",), CAUCHY, NORMAL, "2", "0.5"
    values = dict.fromkeys(VARIABLES, wide.one)
    assert "not covered" in confirm(case, SimpleNamespace(regime="interior", **values))


@pytest.mark.parametrize(
    ("function", "component"),
    [
        (("epsilon_insensitive", "1e-6"), ("uniform", "-1e-3", "5e7")),
        (("huber", "1e-8"), ("laplace", "0", "1e-7")),
        (("quantile", "0.3"), ("exponential", "1e8")),
        (("box", "-1e-8", "2"), ("uniform", "0", "1e-8")),
        (("elastic_net", "0.4"), ("normal", "-20", "1e-5")),
        (("nonnegative_l1",), ("point", "-9")),
    ],
)
def test_the_quadrature_encloses_the_closed_forms(function, component, monkeypatch):
    law, c, tau = [("1", *component)], arb(0.75), arb(3)
    with ctx.workprec(256):
        expected = substitution.closed_form(function, law, c, tau)
        monkeypatch.setattr(substitution, "closed_form", lambda *_: None)
        found = substitution.loss_side(function, law, c, tau, None)
        found += substitution.regularizer_side(function, law, c, tau)
        for value, exact in zip(found, expected, strict=True):
            assert value.overlaps(exact)
            assert value.rad() <= 1e-18 * exact


@pytest.mark.parametrize("c", [1e-3, 0.7, 1e9])
@pytest.mark.parametrize("v", [0, 3, 1e11])
def test_the_blurred_cauchy_density_is_the_voigt_profile(c, v):
    with ctx.workprec(512):
        z = acb(1, v) / (c * arb(2).sqrt())
        voigt = ((z * z).exp() * z.erfc()).real / (c * (2 * arb.pi()).sqrt())
        density, *_ = blurred.student_t(arb(c), arb(1), arb(0), arb(1)).at(arb(v))
        assert abs(density / voigt - 1) < 1e-13
