"""Laws that hold exactly, random problems, and independence from the precision around us."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Piecewise

from derive import InputError, Problem, huber, l1, normal, point
from derive.answers import compiled
from numeric.program import Inputs, Program
from numeric.terms import Own, Quadrature
from tests import hinges, random_problems, random_shapes
from tests.common import OUTLIERS, REFERENCE, SPARSE, relative_error
from tests.random_variants import variant

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)
sizes = st.builds(
    lambda m, e: Fraction(m, 10) * Fraction(10) ** e, st.integers(10, 99), st.integers(-6, 6)
)
ratios = st.integers(2, 60).map(lambda k: Fraction(k, 10))


def robust(unit=1, weight=1, **values):
    """Huber + l1 with every length in this unit, and the whole objective times a weight."""
    noise = 0.9 * normal(0, unit) + 0.1 * normal(3 * unit, 5 * unit)
    signal = 0.8 * point(0) + 0.2 * normal(unit, 2 * unit)
    return Problem(weight * huber(unit), l1, noise, signal).solve(
        **{**values, "lam": values["lam"] * unit * weight}
    )


@seeded
@given(sizes, ratios, ratios)
def test_rescaling(unit, delta, lam):
    scaled, plain = robust(unit, delta=delta, lam=lam), robust(delta=delta, lam=lam)
    assert scaled.mse == pytest.approx(float(unit**2) * plain.mse, rel=2e-12)
    assert scaled.kappa == pytest.approx(plain.kappa, rel=2e-12)
    assert scaled.cost == pytest.approx(float(unit**2) * plain.cost, rel=2e-12)


@seeded
@given(sizes, ratios, ratios)
def test_multiplying_loss_and_lam_together(weight, delta, lam):
    scaled, plain = robust(weight=weight, delta=delta, lam=lam), robust(delta=delta, lam=lam)
    assert scaled.mse == pytest.approx(plain.mse, rel=2e-12)
    assert scaled.beta == pytest.approx(float(weight) * plain.beta, rel=2e-12)


@seeded
@given(st.integers(1, 99), ratios, ratios)
def test_symmetry(percent, mean, delta):
    q = Fraction(percent, 100)
    a = Problem(f"quantile({q})", "l1 + box(-1, 2)", normal(mean), "exponential(1)", delta, 1)
    mirrored = "density(exp(x), -inf, 0)"
    b = Problem(f"quantile({1 - q})", "l1 + box(-2, 1)", normal(-mean), mirrored, delta, 1)
    assert a.solve().mse == pytest.approx(b.solve().mse, rel=2e-12)


@seeded
@given(st.sampled_from(["absolute", "huber(0.7)", "quantile(0.3)", "square"]), sizes, ratios)
def test_the_bound_39(loss, scale, excess):
    """Laplace noise has Fisher information 1/scale^2."""
    solution = Problem(
        loss, "cone(0.4)", f"laplace(0, {scale})", delta=Fraction(2, 5) + excess
    ).solve()
    assert solution.mse > 0.4 / excess * scale**2


# The first few have faint features in an integrand, or an error that is a tail probability.
@pytest.mark.parametrize(
    "seed",
    [
        479,
        482,
        614,
        811,
        996,
        1223,
        2266,
        2767,
        3088,
        3372,
        7896,
        40752,
        42814,
        14686,
        54660,
        54888,
        63898,
        *range(1008, 1060),
    ],
)
def test_random_problems(seed):
    assert random_problems.check(seed)


@pytest.mark.parametrize("seed", [*range(4, 12), 26, 126, 621])
def test_random_variants(seed):
    assert random_problems.solve(variant(seed)[1]).regime


@pytest.mark.parametrize("seed", [5, 37, 43, 50, 114, 127])  # four have a df above 300
def test_random_shapes(seed):
    case = random_shapes.draw(seed)
    solution = random_problems.solve(random_problems.as_text(case))
    assert "and substitution, to" in random_problems.confirm(case, solution)


def test_the_substitution_check_can_fail():
    case = (
        ("huber", "1"),
        ("l1",),
        [("1", "laplace", "0", "1")],
        [("1", "uniform", "0", "2")],
        "2",
        "0.5",
    )
    s = Problem(*random_problems.as_text(case)).solve(30)
    assert max(map(abs, hinges.residuals(*case, s.alpha, s.beta, s.nu, s.kappa))) < 1e-29
    moved = s.kappa * (1 + mpmath.mpf("1e-15"))
    assert max(map(abs, hinges.residuals(*case, s.alpha, s.beta, s.nu, moved))) > 1e-17


@pytest.mark.parametrize("bits", [8, 3000])
def test_global_precision_is_neither_read_nor_changed(bits, monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", bits)
    case = REFERENCE["general"][0]
    with mpmath.workprec(bits):
        solution = Problem(**case["problem"]).solve(50, certify=True)
        text, doubled, cost = str(solution.mse), solution.mse * 2, solution.cost
        assert (mpmath.mp.prec, flint.ctx.prec) == (bits, bits)
    assert text == "0.096875821550818588405547305067106096514889149350181"
    assert relative_error(doubled / 2, case["mse"]) < 1e-50
    assert str(cost) == str(Problem(**case["problem"]).solve(50).cost)
    assert isinstance(solution.mse, mpmath.mpf)


def test_threads_get_their_own_digits():
    cases = [(case, digits) for digits in (None, 15, 50, 300) for case in REFERENCE["gaussian"]]

    def solve(job):
        return Problem(**job[0]["problem"]).solve(job[1]).mse

    with ThreadPoolExecutor(8) as threads:
        for (case, digits), mse in zip(cases, threads.map(solve, cases), strict=True):
            assert relative_error(mse, case["mse"]) < 10.0 ** -min(digits or 12, 50)


def test_an_interrupt_leaves_the_precision_as_it_was(monkeypatch):
    problem, before = Problem("huber(1)", "l1", OUTLIERS, SPARSE, 2, 1), flint.ctx.prec

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("numeric.program.Inputs.convert", interrupt)
        with pytest.raises(KeyboardInterrupt):
            problem.solve(500)
    assert flint.ctx.prec == before
    assert problem.solve(20).regime == "interior"


def test_many_digits_agree():
    problem = Problem(**REFERENCE["gaussian"][0]["problem"])
    assert str(problem.solve(6000).mse)[:990] == str(problem.solve(1000).mse)[:990]
    assert len(str(problem.solve(6000).mse)) == 6003


def test_results_pickle():
    problem = Problem("huber(rho)", "l1", OUTLIERS, SPARSE, 2)
    solution, derivation = problem.solve(40, True, rho=1, lam=0.5), problem.derive()
    copies = pickle.loads(
        pickle.dumps((problem, solution, derivation, solution.mse / 3, derivation.equations))
    )
    assert repr(copies[1]) == repr(solution)
    assert str(copies[0].solve(40, rho=1, lam=0.5).mse) == str(solution.mse)
    assert copies[2].equations == copies[4] == derivation.equations
    assert str(copies[3]) == str(solution.mse / 3)


def test_new_numbers_do_not_derive_again():
    Problem("huber(1)", "elastic_net(0.3)", OUTLIERS, SPARSE, 2, 1).solve()
    shapes = compiled._compiled.cache_info().misses
    noise = "0.6*normal(0, 2) + 0.4*normal(0, 0.1)"
    Problem(
        "huber(2.5)", "elastic_net(0.8)", noise, "0.7*point(0) + 0.3*normal(0, 4)", 3, 2
    ).solve()
    assert compiled._compiled.cache_info().misses == shapes


def test_a_large_empirical_law():
    """Gaussian quantiles stand in for the normal law, to the accuracy of the midpoint rule."""
    from scipy.special import ndtri

    from derive import empirical, latex

    values = ndtri([(k + 0.5) / 100_000 for k in range(100_000)])
    problem = Problem("huber(1)", "ridge", empirical(values), "normal(0, 1)", 2, 1)
    assert problem.solve().mse == pytest.approx(
        problem.replace(noise=normal()).solve().mse, rel=1e-6
    )
    system = latex(problem.derive(), part="system")
    assert system.count(r"\sum") == 2
    assert len(system) < 1200


def test_a_change_overrides_default_values():
    problem = Problem("huber(rho)", "ridge", OUTLIERS, SPARSE, 2, values={"rho": 1, "lam": 1})
    expected = Problem("square", "ridge", OUTLIERS, SPARSE, 2, 3).solve().mse
    assert problem.replace(loss="square", lam=3).solve().mse == expected
    with pytest.raises(InputError, match="given twice"):
        Problem("square", "ridge", lam=2, values={"lam": 1})


def test_an_integrand_that_is_zero_throughout():
    v, a = Own("v", real=True), Own("a", positive=True)
    integral = Quadrature(Piecewise((v, v > a), (0, True)), v, 0, 1, v, [])
    assert Program.of([integral], [a]).in_balls((), Inputs([2.0]), 128, 60) == [0]


def test_a_fourth_moment_under_laplace_noise():
    """With a quartic loss the cost is E loss(residual) - E Z^4, and E Z^4 is 24."""
    solution = Problem("v^4", "none", "laplace(0, 1)", delta=2).solve()
    assert solution.cost == pytest.approx(2 * (solution.expect("residual^4") - 24), rel=1e-10)


def test_singular_values_are_not_taken_for_entries():
    solution = Problem("square", "nuclear_norm", "normal(0, 1)", "point(1)", 2, 0).solve()
    with pytest.raises(InputError, match="signal"):
        solution.expect("x0^4")
