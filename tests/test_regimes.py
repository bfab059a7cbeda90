"""Regimes and extensions, against predictions that were derived by hand and simulated."""

import math

import pytest
import sympy as sp
from scipy import integrate, optimize, stats

from derive import Problem, TheoryError, statistical_dimension
from tests.common import SPARSE, relative_error, rounds_to, wide

CORRUPTED = "(1 - p)*point(0) + p*normal(0, 1)"
TRIANGULAR = "density(2 - 4*abs(x), -0.5, 0.5)"
HALF, NO_NOISE = "normal(0, 0.5)", "point(0)"
ROWS = "0.5*point(sqrt(0.2)) + 0.5*point(sqrt(1.8))"
FIGURE_1 = ("absolute", "l1", "0.7*point(0) + 0.3*normal(0, 1)", SPARSE)
LAD = ("absolute", "none", "0.9*point(0) + 0.1*normal(0, 1)", None)
EXACT = "exact_recovery"

PREDICTIONS = [
    *(
        (FIGURE_1, 1.2, lam, mse)
        for lam, mse in [
            (0.3, "0.1004"),
            (0.45, "0.0180"),
            (0.6, "3e-8"),
            (1.8, "0.0007"),
            (2, "0.0125"),
            (2.3, "0.0580"),
        ]
    ),
    *((FIGURE_1, 1.2, lam, EXACT) for lam in (0.600241, 0.8, 1.65, 1.738519)),
    *((FIGURE_1, 0.7, lam, mse) for lam, mse in [(0.5, "0.09715"), (1, "0.04279"), (2, "0.4153")]),
    *(
        (LAD, delta, 1, mse)
        for delta, mse in [(1.25, "0.2178"), (1.4, "0.0249"), (1.489855, EXACT)]
    ),
    # No noise
    (("square", "l1", NO_NOISE, SPARSE), 0.5, 0.1, "0.00856"),
    (("square", "l1", NO_NOISE, SPARSE), 0.5, 0.01, "9.96e-5"),
    (("absolute", "l1", NO_NOISE, SPARSE), 0.7, 1.543, EXACT),
    (("square", "l1", NO_NOISE, SPARSE), 0.4, "0+", EXACT),
    (("square", "none", NO_NOISE, None), 1.01, 1, EXACT),
    (("huber(1)", "cone(0.3)", NO_NOISE, None), 0.31, 1, EXACT),
    (("square", "nonnegative", NO_NOISE, "0.8*point(0) + 0.2*point(1)"), 0.61, 1, EXACT),
    (("square", "box(-1, 1)", NO_NOISE, "0.5*point(-1) + 0.5*point(1)"), 0.51, 1, EXACT),
    (("square", "l1", NO_NOISE, "point(0)"), 0.01, 1, EXACT),
    # The square-root LASSO
    *(
        (("l2_norm", "l1", HALF, SPARSE), 0.7, lam, mse)
        for lam, mse in [(0.6, "0.3685"), (1, "0.1720"), (1.5, "0.1566")]
    ),
    *(
        (("l2_norm", "l1", NO_NOISE, SPARSE), 0.7, lam, mse)
        for lam, mse in [(0.1, EXACT), (2.444179, EXACT), (2.8, "0.0953"), (3.2, "0.2820")]
    ),
    # Small and large lam
    *(
        (("square", "l1", HALF, SPARSE), 0.7, lam, mse)
        for lam, mse in [(0.1, "0.296"), (0.01, "0.692"), (1e-4, "0.8144"), (10, "0.99994")]
    ),
    (("absolute", "l1", HALF, SPARSE), 0.7, 0.1, "0.8132"),
    (("square", "l1", HALF, SPARSE), 2, "0+", "0.250000000000"),
    # Dead zones and constraints
    (("epsilon_insensitive(0.1)", "none", TRIANGULAR, None), 3, 1, "0.02688"),
    (("epsilon_insensitive(1)", "ridge", TRIANGULAR, "normal(0, 1)"), 3, 0.1, "0.4105"),
    (("square", "box(-1, 1)", HALF, "normal(0, 1)"), 1.5, 1, "0.3880"),
    (("square", "nonnegative", HALF, "normal(0, 1)"), 1.5, 1, "0.875"),
    # Asymmetry and heavy tails
    (("quantile(0.8)", "ridge", "normal(-0.5, 0.5)", "normal(0, 1)"), 2, 0.5, "0.349"),
    (("quantile(0.8)", "ridge", HALF, "normal(0, 1)"), 2, 0.5, "0.310"),
    (("square", "ridge", "normal(1, 0.5)", "normal(2, 1)"), 2, 0.5, "0.9678"),
    (("huber(1)", "l1", "0.9*point(0) + 0.1*cauchy(0, 1)", SPARSE), 0.7, 1, "0.221625"),
    (("square", "l1", HALF, "0.9*point(0) + 0.1*cauchy(0, 1)"), 0.7, 0.5, "0.1031"),
    (("square", "l1", HALF, "cauchy(0, 1)"), 2, 0.5, "0.3054"),
    # The largest residual
    (("linf_norm", "none", "uniform(-1, 1)", None), 2, 1, "0.3974"),
    (("linf_norm", "none", "uniform(-1, 1)", None), 4, 1, "0.0984"),
    (("linf_norm", "l1", "uniform(-1, 1)", SPARSE), 1.2, 1, "0.1631"),
]


@pytest.mark.parametrize(("arguments", "delta", "lam", "expected"), PREDICTIONS)
def test_predictions(arguments, delta, lam, expected):
    solution = Problem(*arguments, delta, lam).solve()
    if expected == EXACT:
        assert (solution.regime, solution.mse, solution.cost) == (EXACT, 0, 0)
    else:
        assert solution.regime == "interior"
        assert rounds_to(solution.mse, expected)


@pytest.mark.parametrize(
    ("arguments", "delta", "lam"),
    [
        (FIGURE_1, 1.2, 0.600239),
        (FIGURE_1, 1.2, 1.738521),
        (LAD, 1.489853, 1),
        (("absolute", "l1", NO_NOISE, SPARSE), 0.7, 1.5432),
        (("l2_norm", "l1", NO_NOISE, SPARSE), 0.7, 2.444181),
    ],
)
def test_just_outside_exact_recovery(arguments, delta, lam):
    problem = Problem(*arguments, delta, lam)
    assert problem.solve().regime == "interior"
    assert 0 < problem.solve().mse < 1e-7
    assert relative_error(problem.solve().mse, problem.solve(30).mse) < 1e-12


@pytest.mark.parametrize(
    ("arguments", "delta", "lam", "mse"),
    [
        (("l2_norm", "l1", HALF, SPARSE), 0.7, 0.2, "0.815831"),
        (("l2_norm", "l1", HALF, SPARSE), 0.7, 0.412581, "0.815831"),
        (("l2_norm", "l1", NO_NOISE, SPARSE), 0.25, 0.8, "0.2010"),
        (("square", "l1", NO_NOISE, SPARSE), 0.25, "0+", "0.2010"),
        (("square", "l1", HALF, SPARSE), 0.7, "0+", "0.815831"),
        (("logcosh", "l1", HALF, SPARSE), 0.7, "0+", "0.815831"),
        (("linf_norm", "l1", "normal(0, 0.5)", SPARSE), 0.7, 0.1, "0.815831"),
        (("absolute", "ridge", HALF, SPARSE), 0.7, "0+", "0.883333333333"),
    ],
)
def test_interpolation(arguments, delta, lam, mse):
    solution = Problem(*arguments, delta, lam).solve()
    assert solution.regime == "interpolation"
    assert rounds_to(solution.mse, mse)


def test_the_square_root_lasso_switches_branch_at_lambda_c():
    problem = Problem("l2_norm", "l1", HALF, SPARSE, 0.7)
    assert problem.solve(lam=0.412583).regime == "interior"
    assert rounds_to(0.35 / problem.solve(lam=0.35).beta, "0.412582")


def test_the_limit_from_above_is_continuous():
    problem = Problem("huber(1)", "l1", HALF, SPARSE, 0.7)
    limit, near = problem.solve(lam="0+"), problem.solve(lam=1e-14)
    for name in ("mse", "tau_g", "cost"):
        assert getattr(limit, name) == pytest.approx(getattr(near, name), rel=1e-10)
    assert (limit.beta, limit.nu, limit.kappa) == (0, 0, math.inf)


@pytest.mark.parametrize(
    ("loss", "regularizer", "lam", "threshold"),
    [
        ("square", "none", 1, 1),
        ("huber(1)", "l1", 0, 1),
        ("absolute", "cone(0.329)", 1, 0.329),
        ("square", "nonnegative", 1, 0.5),
        ("square", "nonnegative_l1", 0, 0.5),
        ("max(0, v)", "none", 1, 2),
        ("log(1 + exp(v))", "none", 1, 2),
    ],
)
def test_unbounded_up_to_the_threshold(loss, regularizer, lam, threshold):
    problem = Problem(loss, regularizer, "normal(0, 1)", "point(1)", lam=lam)
    for delta in (threshold / 2, threshold):
        assert (problem.solve(delta=delta).regime, problem.solve(delta=delta).mse) == (
            "unbounded",
            math.inf,
        )
    assert problem.solve(delta=threshold + 0.01).regime != "unbounded"


@pytest.mark.parametrize(
    ("arguments", "delta", "low", "high"),
    [
        (("epsilon_insensitive(1)", "none", TRIANGULAR, None), 3, "0.00000000", "2.497"),
        (("epsilon_insensitive(0.3)", "none", TRIANGULAR, None), 3, "0.0067", "0.1066"),
        (
            ("square", "nonnegative", "normal(0, 0.1)", "0.4*point(0) + 0.6*point(1)"),
            0.7,
            "0.070",
            "1.551",
        ),
    ],
)
def test_non_unique(arguments, delta, low, high):
    problem = Problem(*arguments, delta)
    solution = problem.solve()
    assert solution.regime == "non_unique"
    assert math.isnan(solution.mse)
    assert rounds_to(solution.mse_range[0], low)
    assert rounds_to(solution.mse_range[1], high)
    assert relative_error(solution.mse_range[1], problem.solve(25).mse_range[1]) < 1e-12


def test_the_ends_of_a_range_by_quadrature():
    """Each end solves its own defining equation, evaluated here without the package."""

    def outside_the_tube(mse):
        def given(z):
            u = (0.3 - z) / math.sqrt(mse)
            return (
                2
                * mse
                * ((1 + u * u) * stats.norm.sf(u) - u * stats.norm.pdf(u))
                * (2 - 4 * abs(z))
            )

        return integrate.quad(given, -0.5, 0.5, points=[0], epsabs=1e-14)[0]

    for end in Problem("epsilon_insensitive(0.3)", "none", TRIANGULAR, delta=3).solve().mse_range:
        assert 3 * outside_the_tube(end) == pytest.approx(end, rel=1e-10)

    def error(c):
        clipped = stats.norm.expect(lambda h: (c * h) ** 2, lb=-1 / c) + stats.norm.cdf(-1 / c)
        return 0.4 * c * c / 2 + 0.6 * clipped

    def slack(c):
        return (c * (0.2 + 0.6 * stats.norm.cdf(1 / c))) ** 2 - 0.7 * (error(c) + 0.01)

    ends = [error(optimize.brentq(slack, *around)) for around in ((0.1, 0.7), (0.7, 5))]
    problem = Problem("square", "nonnegative", "normal(0, 0.1)", "0.4*point(0) + 0.6*point(1)", 0.7)
    assert problem.solve().mse_range == pytest.approx(ends, rel=1e-8)


def test_a_box_seen_at_its_corners():
    """With few measurements the bound is the width of the box: delta (mse + s^2) = 2/pi."""
    solution = Problem("square", "box(-1, 1)", "normal(0, 0.1)", "point(0)", 0.1).solve()
    assert solution.mse_range[1] == pytest.approx(2 / math.pi / 0.1 - 0.01, rel=1e-12)


@pytest.mark.parametrize(("lam", "kappa"), [(10, "4.5e-6"), (30, "1.3e-36"), (100, "2.7e-379")])
def test_kappa_beyond_the_range_of_doubles(lam, kappa):
    problem = Problem("square", "l1", HALF, SPARSE, 0.7, lam)
    assert rounds_to(problem.solve(20).kappa, kappa)
    assert problem.solve().kappa == pytest.approx(float(problem.solve(20).kappa), rel=1e-12, abs=0)


def test_lad_where_kappa_is_a_far_tail():
    """At xhat = 0: beta^2 = delta, nu = delta sqrt(2/pi)/s, and kappa nu is a normal tail."""
    solution = Problem("absolute", "l1", "normal(0, 1)", "normal(0, 1)", 1, 1e6).solve(40)
    nu = 1 / wide.sqrt(wide.pi)
    assert relative_error(solution.nu, nu) < 1e-40
    assert relative_error(solution.kappa, wide.erfc(10**6 / wide.sqrt(2 + 2 * nu**2)) / nu) < 1e-40


def test_an_error_that_is_a_far_tail():
    """At x0 = 0 the LASSO's error is 2 E(H - u)_+^2 / delta, with u = lam/sqrt(delta)."""
    problem = Problem("square", "l1", "normal(0, 1)", "point(0)", 4, 200)
    expected = ((1 + 100**2) * wide.ncdf(-100) - 100 * wide.npdf(100)) / 2
    assert relative_error(problem.solve(30).mse, expected) < 1e-30
    assert (problem.solve().regime, problem.solve().mse) == ("interior", 0)


@pytest.mark.parametrize(
    ("arguments", "delta", "lam", "mse"),
    [
        (("square", "none", HALF, None), 2, 1, "0.4167"),
        (("huber(1)", "l1", HALF, SPARSE), 1.2, 0.5, "0.0922"),
        (("absolute", "ridge", HALF, "normal(0, 1)"), 1.5, 0.3, "0.4309"),
    ],
)
def test_elliptical_designs(arguments, delta, lam, mse):
    assert rounds_to(Problem(*arguments, delta, lam, row_scale=ROWS).solve().mse, mse)


def test_a_continuous_row_scale():
    """Least squares has mse = s^2 kappa, where delta E[kappa e^2/(1 + kappa e^2)] = 1."""

    def miss(k):
        return 2 * integrate.quad(lambda e: k * e**2 / (1 + k * e**2), 0.5, 1.5)[0] - 1

    solution = Problem("square", "none", HALF, delta=2, row_scale="uniform(0.5, 1.5)").solve()
    assert solution.mse == pytest.approx(optimize.brentq(miss, 0.1, 10, xtol=1e-14) / 4, rel=1e-11)


def test_zero_rows_count_for_nothing():
    half = Problem("huber(1)", "l1", HALF, SPARSE, 2, 0.5, row_scale="0.5*point(0) + 0.5*point(-1)")
    assert str(half.solve(20).mse) == str(
        Problem("huber(1)", "l1", HALF, SPARSE, 1, 0.5).solve(20).mse
    )


def test_figure_4():
    signal = "0.95*point(0) + 0.05*normal(0, 1)"
    assert rounds_to(
        Problem("l2_norm", "group_l1(3)", "normal(0, var=0.3)", signal, 0.75, 1.5).solve().mse,
        "0.06834",
    )


@pytest.mark.parametrize(
    "signal", [SPARSE, "0.8*point(0) + 0.2*point(2)", "0.8*point(0) + 0.2*normal(1, 0.5)"]
)
def test_blocks_of_one_are_l1(signal):
    a, b = (
        Problem(f, f, "normal(0.3, 0.5)", signal, 1.5, 0.5).solve(20) for f in ("group_l1(1)", "l1")
    )
    assert (str(a.mse), str(a.cost)) == (str(b.mse), str(b.cost))


def test_from_envelope_is_theorem_3_1():
    loss = "from_envelope((c^2 + s^2)/(2*(1 + tau)) - s^2/2)"
    assert Problem(loss, "from_envelope(0.7*c^2/(2*tau))", delta=0.7, lam=1).solve(
        s=1
    ).mse == pytest.approx(0.75, rel=1e-12)
    given, named = (
        Problem(loss, "l1", None, SPARSE, 0.7, 0.3),
        Problem("square", "l1", HALF, SPARSE, 0.7, 0.3),
    )
    assert str(given.solve(30, s=0.5).mse) == str(named.solve(30).mse)


@pytest.mark.parametrize(
    ("g", "ratio"), [("l1", 0.385690), ("nonnegative_l1", 0.558228), ("max(x, -x)", 0.385690)]
)
def test_the_donoho_tanner_threshold(g, ratio):
    signal = "(1 - p)*point(0) + p*exponential(1)"
    below, above = (
        statistical_dimension(g, signal, p=(ratio + step) / 2) for step in (-5e-7, 5e-7)
    )
    assert below < 0.5 < above


def test_statistical_dimensions():
    assert statistical_dimension(
        "box(-1, 1)", "0.3*point(-1) + 0.3*point(1) + 0.4*uniform(-1, 1)"
    ) == pytest.approx(0.7, rel=1e-12)
    assert rounds_to(
        statistical_dimension("l1", "0.7*point(0) + 0.3*point(2)", digits=40), "0.645572"
    )
    formula = statistical_dimension("l1", CORRUPTED)
    assert rounds_to(formula.subs("p", sp.Rational(1, 10)).evalf(), "0.328794")

    def blocks(t):
        return 0.1 * (3 + t**2) + 0.9 * stats.chi(3).expect(lambda r: (r - t) ** 2, lb=t)

    least = optimize.minimize_scalar(blocks, bounds=(0, 5), options={"xatol": 1e-7}).fun / 3
    assert statistical_dimension("group_l1(3)", SPARSE) == pytest.approx(least, rel=1e-8)


def test_descent_cone_is_the_cone_of_that_dimension():
    size = statistical_dimension("l1", SPARSE, digits=40)
    problem = Problem("square", "descent_cone(l1)", "normal(0, 1)", SPARSE)
    assert relative_error(problem.solve(30, delta=0.5).mse, size / (0.5 - size)) < 1e-30
    assert problem.solve(delta=0.328).regime == "unbounded"


def failing(problem):
    return [h.label for h in problem.solve().hypotheses if h.holds is False]


def test_hypotheses_that_fail_are_reported():
    assert failing(Problem("huber(1)", "l1", "cauchy(0, 1)", SPARSE, 2, 1)) == []
    assert failing(Problem("square", "l1", HALF, "cauchy(0, 1)", 2, 1)) == ["(12)"]
    assert failing(Problem("square", "nonnegative", HALF, "point(1)", 2)) == ["(11)", "(12)"]
    assert failing(Problem("square", "l1", NO_NOISE, SPARSE, 2, 1)) == ["Lemma 4.4(b)"]
    assert failing(Problem("power(1.2)", "none", "student_t(1.5)", delta=2)) == ["(10)"]
    outside = Problem("square", "box(-1, 1)", HALF, "normal(0, 1)", 1.5).solve()
    assert math.isnan(outside.cost)
    assert "outside the theorem" in repr(outside)


@pytest.mark.parametrize(
    "arguments",
    [
        ("square", "ridge", "cauchy(0, 1)", SPARSE),
        ("square", "l1", "0.999*normal(0, 1) + 0.001*student_t(2)", SPARSE),
        ("power(1.5)", "l1", "cauchy(0, 1)", SPARSE),
        ("square", "l1", "density(1/(pi*(1 + x^2)), -inf, inf)", SPARSE),
        ("l2_norm", "l1", "cauchy(0, 1)", SPARSE),
        ("huber(1)", "ridge", HALF, "cauchy(0, 1)"),
    ],
)
def test_an_error_with_no_limit_is_refused(arguments):
    for call in (Problem.solve, Problem.derive):
        with pytest.raises(TheoryError, match=r"no finite limit.*such as"):
            call(Problem(*arguments, 2, 1))


def test_a_lower_end_that_is_a_tail_probability():
    """So near x0, the end solves delta E(|Z| - eps)_+^2 = c^2 D^2, and the error is c^2 D."""
    problem = Problem("epsilon_insensitive(30)", "cone(1/4)", "normal(0, 1)", delta="1/2")
    with wide.workdps(60):
        tail = 2 * (901 * wide.ncdf(-30) - 30 * wide.npdf(30))
        assert relative_error(problem.solve().mse_range[0], 2 * tail) < 1e-12
        assert relative_error(problem.solve(20).mse_range[0], 2 * tail) < 1e-20
