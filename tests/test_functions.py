"""One contract for every scalar function, and the refusal of those that are not convex."""

import re
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special

import derive
from derive import ConvexityError, InputError, Problem, function
from derive.model.catalogue import FUNCTIONS
from tests import oracle
from tests.common import SPARSE, at, relative_error

ALIASES = {"ridge": "square", "l1": "absolute"}
NOT_SCALAR = {
    "l2_norm",
    "linf_norm",
    "group_l1",
    "nuclear_norm",
    "cone",
    "descent_cone",
    "from_envelope",
}
TEXTS = [*oracle.FUNCTIONS, *ALIASES]


def plain(text):
    return oracle.FUNCTIONS[ALIASES.get(text, text)]


def by_quadpack(body, limits):
    v, lo, hi = limits
    modules = [
        {
            "Phi": special.ndtr,
            "phi": lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi),
            "sech": lambda x: 1 / np.cosh(x),
        },
        "numpy",
    ]
    integrand = sp.lambdify(v, body, modules, use_imps=False)
    ends = np.clip(
        [float(lo), -5, -1, 0, 0.3, 1, 5, float(hi)], max(float(lo), -60), min(float(hi), 60)
    )
    with np.errstate(invalid="ignore", over="ignore"):
        return sum(
            integrate.quad(
                lambda x: np.nan_to_num(integrand(np.float64(x)), posinf=0), a, b, epsabs=1e-11
            )[0]
            for a, b in pairwise(ends)
            if a < b
        )


def test_the_contract_covers_the_catalogue():
    assert set(FUNCTIONS) - NOT_SCALAR <= {text.split("(")[0] for text in TEXTS}


@pytest.mark.parametrize("text", TEXTS)
def test_prox_meets_the_optimality_condition(text):
    """(x - p)/tau lies between the slopes just left and right of p."""
    rng, known, step = np.random.default_rng(1), plain(text), 1e-9
    x, tau = rng.normal(0, 3, 12).round(6), np.exp(rng.normal(0, 1, 12)).round(6)
    p = function(text).prox(x, tau)
    lo, hi = known.domain
    left = np.where(p - step < lo, -np.inf, known.slope(p - step))
    right = np.where(p + step > hi, np.inf, known.slope(p + step))
    assert ((lo <= p) & (p <= hi)).all()
    assert ((left - step <= (x - p) / tau) & ((x - p) / tau <= right + step)).all()
    assert function(text).envelope(x, tau) == pytest.approx(
        known.value(p) + (x - p) ** 2 / (2 * tau), rel=1e-11
    )


@pytest.mark.parametrize("law", ["normal(0.5, 0.5)", SPARSE, "uniform(0, 2)", "laplace(0.3, 0.5)"])
@pytest.mark.parametrize("text", TEXTS)
def test_expected_envelope_equals_plain_quadrature(text, law):
    formula = Problem(regularizer=text, signal=law).derive().regularizer_envelope
    value = at(formula, c="7/10", tau="13/10").replace(sp.Integral, by_quadpack).evalf()
    expected = oracle.expected_envelope(plain(text), oracle.LAWS[law], 0.7, 1.3)
    assert float(value) == pytest.approx(expected, rel=1e-8, abs=1e-12)


def test_gaussian_envelopes_are_closed_forms():
    derived = Problem("huber(rho)", "l1", "0.9*normal(0, s) + 0.1*point(3)", SPARSE).derive()
    calls = {call.func for call in derived.regularizer_envelope.atoms(sp.Function)}
    assert calls == {derive.Phi, derive.phi}
    assert not derived.loss_envelope.has(sp.Integral, sp.erf, sp.erfc)


def test_symbolic_huber_prox():
    x, tau, rho = sp.symbols("x tau rho", positive=True)
    prox = derive.huber(rho).prox(x, tau)
    assert prox.subs({x: 1, tau: 1, rho: 2}) == sp.S.Half
    assert prox.subs({x: 7, tau: 1, rho: 2}) == 5
    assert derive.huber("rho").prox("x", "tau").subs({"x": -7, "tau": 1, "rho": 2}) == -5


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("huber(1.5)", "v^2/2 if |v| <= 1.5 else 1.5*|v| - 1.125"),
        ("huber(1.5)", "(v^2 - max(0, |v| - 1.5)^2)/2"),
        ("huber(1)", "min(|v|, 1)*(|v| - min(|v|, 1)/2)"),
        ("quantile(0.3)", "v*(0.3 - (v < 0))"),
        ("quantile(0.3)", "max(0.3*v, -0.7*v)"),
        ("epsilon_insensitive(0.5)", "max(0, abs(v) - 0.5)"),
        ("elastic_net(0.7)", "0.7*l1 + 0.3*ridge"),
        ("absolute", "sqrt(v^2)"),
        ("absolute", "|v| + 5"),
        ("logcosh", "log(cosh(v))"),
        ("logcosh", "log(1 + exp(2*v)) - v"),
        ("pseudo_huber(2)", "4*sqrt(1 + v^2/4)"),
        ("power(1.5)", "|v|^1.5/1.5"),
    ],
)
def test_a_formula_gives_the_digits_of_its_name(name, formula):
    named, typed = (
        Problem(f, "l1", "normal(0.2, 1)", SPARSE, 0.7, 0.5).solve(30) for f in (name, formula)
    )
    assert str(typed.mse) == str(named.mse)
    assert relative_error(typed.cost, named.cost) < 1e-30


@pytest.mark.parametrize(
    "formula",
    [
        "-v^2",
        "-|v|",
        "min(v^2, 1)",
        "sqrt(|v|)",
        "log(1 + v^2)",
        "v^4 - v^2",
        "v^3",
        "v^2 + (v > 1)",
        "v^2 + 2*cos(3*v)",
        "v^2 + exp(-1e6*(v - 7)^2)",
        "1/v^2",
    ],
)
def test_a_formula_that_is_not_convex_is_refused_with_a_point(formula):
    with pytest.raises(ConvexityError, match="not convex") as refusal:
        Problem(loss=formula)
    point = sp.Rational(re.search(r"at v = (\S+)\. ", str(refusal.value))[1])
    typed = sp.sympify(
        formula.replace("|v|", "abs(v)").replace("(v > 1)", "Heaviside(v - 1)"), rational=True
    )
    value = lambda v: typed.subs("v", v).evalf(40)  # noqa: E731
    steps = [sp.Rational(k, 10**5) for k in (1, 2, -1, -2)]
    triples = [
        (point + shift - h, point + shift, point + shift + h) for h in steps for shift in (0, h / 2)
    ]
    assert any(value(b).has(sp.zoo) or 2 * value(b) > value(a) + value(c) for a, b, c in triples)


def test_undecided_convexity_says_so():
    with pytest.raises(ConvexityError, match="cannot decide"):
        Problem(loss="v^4 + v^2 + sin(v)*atan(v)/3")


@pytest.mark.parametrize(
    "formula",
    [
        "v^2 + cos(v)",
        "exp(v) - v",
        "cosh(v)",
        "v^4 + v^2 - v^3",
        "v*atan(v) - log(1 + v^2)/2",
        "x*log(x)",
        "-log(1 - x^2)",
        "1/x + x + nonnegative",
    ],
)
def test_convex_formulas_are_accepted(formula):
    typed = sp.sympify(
        formula.replace(" + nonnegative", "")
        .replace("x*", "v*")
        .replace("x^", "v^")
        .replace("/x + x", "/v + v")
        .replace("(x)", "(v)")
    )
    p = function(formula).prox(0.6, 0.5)
    assert p + 0.5 * float(typed.diff("v").subs("v", p)) == pytest.approx(0.6, rel=1e-12)


def test_the_order_of_symbolic_knots_is_a_stated_condition():
    a, b = sp.symbols("a b")
    problem = Problem("huber(a) + huber(b)", "ridge", "normal(0, 1)", "normal(0, 1)", 2, 1)
    assert problem.derive().conditions == (a < b,)
    assert problem.solve(a=2, b=1).mse == pytest.approx(problem.solve(a=1, b=2).mse, rel=1e-12)


def test_sums_and_multiples_in_python():
    total = 2 * derive.l1 + derive.ridge() / 2 + derive.box(-1, "hi")
    assert total.prox(4, 1, hi=5) == pytest.approx(4 / 3)
    assert total.prox(4, 1, hi=1) == 1
    with pytest.raises(InputError, match="must be positive"):
        -1 * derive.l1
    with pytest.raises(InputError, match="cannot be added"):
        derive.l2_norm + derive.l1
