"""Problems in which a variable is a tail probability, against limits worked out by hand."""

import mpmath
import pytest

from derive import ConvergenceError, Problem, TheoryError
from tests.common import relative_error

mp = mpmath.MPContext()
mp.dps = 70


def absolute_moment(order, sd):
    return (mp.sqrt(2) * sd) ** order * mp.gamma((order + 1) / 2) / mp.sqrt(mp.pi)


def squared_excess(z):
    """E (G - z)_+^2."""
    return (1 + z * z) * mp.ncdf(-z) - z * mp.npdf(z)


@pytest.mark.parametrize("p", ["1.5", "1.05"])
def test_a_loss_that_reaches_its_limit_slowly(p):
    """The error is all but 0, so nu is delta E loss''(Z). It is approached like a root of alpha."""
    s = Problem(f"max(v, 0)^{p} + v^2/2", "l1", "uniform(0, 1)", "point(0)", 2, 1000).solve()
    assert relative_error(s.nu, 2 * (1 + mp.mpf(p))) < 1e-12


def test_an_atom_where_the_curvature_is_infinite():
    """nu grows like 1/sqrt(alpha), so no floor on alpha is low enough."""
    noise = "0.5*point(0) + 0.5*normal(0, 1)"
    s = Problem("power(1.5)", "l1", noise, "point(0)", 2, 200).solve(30)
    beta, nu_at_one = mp.sqrt(absolute_moment(1, 1)), absolute_moment(mp.mpf(-0.5), 1) / 2
    assert relative_error(s.alpha, 2 * squared_excess(200 / beta) * (beta / nu_at_one) ** 2) < 1e-30


def test_a_constraint_that_only_a_far_tail_breaks():
    """The error is that of the unconstrained coordinates, plus the distance of x0 from the box."""
    noise = "0.6*point(0) + 0.4*normal(0, 1)"
    s = Problem("absolute", "box(-1, 1)", noise, "normal(0, 1e-4)", 50).solve(30)
    outside = mp.mpf(s.mse) - (mp.mpf(s.beta) / s.nu) ** 2
    assert relative_error(outside, 2 * squared_excess(mp.mpf(10**4)) / 10**8) < 1e-29


@pytest.mark.parametrize("edge", [20, 10_000])  # above the floor on alpha, and far below it
def test_a_largest_magnitude_that_only_a_far_tail_keeps_from_recovery(edge):
    """Half of the residuals sit at the edge, and one in n of all is clipped, at edge + alpha z."""
    noise, delta = f"0.5*point(-{edge}) + 0.5*normal(0, 1)", 40
    s = Problem("linf_norm", "ridge", noise, "normal(0, 0.5)", delta, 1).solve(30)
    z = mp.findroot(lambda z: delta * mp.ncdf(-z) / 2 - 1, 1.6)
    kappa_over_alpha = delta * (mp.npdf(z) - z * mp.ncdf(-z)) / 2
    room = 1 - delta * squared_excess(z) / 2 - (kappa_over_alpha / 2) ** 2
    assert relative_error(s.mse, delta * squared_excess(mp.mpf(edge)) / room) < 1e-29


@pytest.mark.parametrize(
    ("regularizer", "signal", "delta", "lam"),
    [
        ("l1", "point(0)", 0.675, 2.18),
        ("elastic_net(0.5)", "0.7*point(0) + 0.3*laplace(1, 2)", 20, 0.5),
        ("nonnegative", "0.5*point(0) + 0.5*normal(1, 0.05)", 20, 1),
    ],
)
def test_the_tangent_at_the_edge_agrees_with_the_whole_norm(
    regularizer, signal, delta, lam, monkeypatch
):
    """alpha is near 1e-45: small enough for the one, and within reach of the other."""
    arguments = "linf_norm", regularizer, "0.6*point(20) + 0.4*normal(0, 1)", signal, delta, lam
    whole = Problem(*arguments).solve(25)
    monkeypatch.setattr("derive.answers.floors.depth_of", lambda *_: 100)
    near = Problem(*arguments).solve(25)
    assert whole.alpha < 2**-100
    for name in ("alpha", "beta", "nu", "kappa"):
        assert relative_error(getattr(near, name), getattr(whole, name)) < 1e-25


def test_a_range_of_errors_that_starts_at_a_far_tail():
    """The nearest minimizer is x0 clipped to the box, at E (X0 - 10)_+^2."""
    problem = Problem("epsilon_insensitive(1)", "box(-1, 10)", "point(0)", "exponential(1e-3)", 2)
    assert relative_error(problem.solve(30).mse_range[0], 2 * mp.exp(-(10**4)) / 10**6) < 1e-30


def test_a_box_under_a_loss_without_curvature():
    """Every residual is far out on the linear part, and each coordinate ends in a corner."""
    s = Problem("huber(1)", "box(-1, 3)", "point(1e6)", "point(0)", 2).solve(30)
    assert relative_error(s.mse, 5) < 1e-30
    assert relative_error(s.kappa, 4 * mp.npdf(0) / mp.sqrt(2)) < 1e-30
    assert abs(mp.log(s.nu) / (-(mp.mpf(10) ** 12) / 10) - 1) < 1e-5


@pytest.mark.parametrize("lam", [60, 10_000])
def test_an_error_that_rare_coordinates_make(lam):
    """alpha is tiny and nu is not, so the floor on nu must not be measured against alpha."""
    s = Problem("square", "elastic_net(0.5)", "normal(0, 1)", "point(0)", 2, lam).solve(30)
    half, beta = mp.mpf(lam) / 2, mp.sqrt(2)
    assert relative_error(s.mse, 2 * squared_excess(half / beta) * (beta / (2 + half)) ** 2) < 1e-30


@pytest.mark.parametrize("signal", ["normal(0, 2)", "0.5*laplace(0, 2) + 0.5*point(0)"])
def test_a_smooth_regularizer_under_a_loss_that_is_flat(signal):
    """The estimate is zero, where the curvature of log cosh is 1."""
    s = Problem("epsilon_insensitive(1e4)", "logcosh", "normal(0, 1)", signal, 2, 5).solve()
    assert (s.mse, s.kappa) == pytest.approx((4, 0.2), rel=1e-12)


def test_the_few_coordinates_that_escape_a_bounded_slope():
    """Those with beta |G| > lam are held by nu alone. The others solve lam tanh(w) = beta G."""
    s = Problem("huber(1)", "logcosh", "point(1000)", "point(0)", 1, 30).solve(20)
    held = mp.quad(lambda g: 2 * mp.atanh(g / 30) ** 2 * mp.npdf(g), [0, 3, 6, 12, 20])
    escaped = 2 * squared_excess(mp.mpf(30)) / mp.mpf(s.nu) ** 2
    assert relative_error(s.mse, held + escaped) < 1e-19


@pytest.mark.parametrize("lam", [18, 1000])
def test_singular_values_in_a_far_tail(lam):
    """So few pass the threshold that each is an outlier, moved from x to x + c^2 G(x)."""
    s = Problem("square", "nuclear_norm", "normal(0, 1)", "normal(0, 1)", 1, lam).solve(15)
    c, tau = mp.mpf(s.beta) / s.nu, lam / mp.mpf(s.nu)

    def transform(x):
        return x * mp.hyp1f1(1, 1.5, -x * x / 2)

    a = mp.findroot(lambda x: x + c**2 * transform(x) - tau, tau)

    def integrand(t):
        x = a + t / a
        return (x + c**2 * transform(x) - tau) * transform(x) * mp.exp((a * a - x * x) / 2)

    with mp.workdps(30):
        freedom = 4 * mp.quad(integrand, [0, 2, 8, 30, 80]) * mp.npdf(a) / a
    assert relative_error(s.kappa, freedom / s.nu) < 1e-15


def test_least_penalty_within_a_tube():
    """lam="0+" makes the loss a constraint, under which beta kappa does not vanish with kappa."""
    problem = Problem("epsilon_insensitive(0.3)", "l1", "point(0)", "normal(0, 1)", 4e4)
    assert problem.solve(lam="0+").mse == pytest.approx(problem.solve(lam=1e-8).mse, rel=1e-6)


def test_a_default_call_gives_up_when_its_work_is_done(monkeypatch):
    monkeypatch.setattr("derive.answers.setting.DEFAULT_WORK", 1000)
    problem = Problem("epsilon_insensitive(1e4)", "logcosh", "normal(0, 1)", "normal(0, 2)", 2, 5)
    with pytest.raises(ConvergenceError, match="Pass digits=12"):
        problem.solve()
    assert relative_error(problem.solve(12).mse, 4) < 1e-12


@pytest.mark.parametrize(
    ("loss", "regularizer"),
    [("square", "descent_cone(l1)"), ("absolute", "nuclear_norm"), ("linf_norm", "nuclear_norm")],
)
def test_a_signal_of_zero_is_recovered(loss, regularizer):
    problem = Problem(loss, regularizer, "0.5*point(0) + 0.5*point(3)", "point(0)", 1.25, 245)
    assert problem.solve().regime == "exact_recovery"


def test_a_descent_cone_needs_a_slope_with_a_second_moment():
    with pytest.raises(TheoryError, match="second moment"):
        Problem("square", "descent_cone(ridge)", "normal(0, 1)", "cauchy(0, 1)", 2).solve()


@pytest.mark.parametrize("knot", ["5e7", "0.000199"])
def test_a_knot_away_from_zero(knot):
    far, near = (
        Problem("square", f"|v - {at}|^1.5", "normal(0, 1)", f"normal({at}, 1)", 2, 1).solve().mse
        for at in (knot, "0")
    )
    assert far == pytest.approx(near, rel=2e-12)
