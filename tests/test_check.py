"""`check` on the paper's equations as they are printed, on slips, and on bad input."""

import pytest

from derive import DeriveError, Problem
from tests.common import SPARSE

GENERIC, PLAIN, RIDGE = Problem(), Problem(regularizer="none"), Problem(regularizer="ridge")
LEAST_SQUARES = Problem("square", noise="normal(0, sigma)")
LASSO = Problem("square", "l1", "normal(0, 0.5)", SPARSE, 0.7, 0.5)
E_F = r"e'_f \left(\frac{\beta}{\nu} H + X_0; \frac{\lambda}{\nu} \right)"
E_42 = "e'_f(sqrt(α² + σ²)/√δ H + X0, λ sqrt(α² + σ²)/(β √δ))".replace("/√δ H", "/√δ * H")
E_L = r"e'_\ell(\alpha G + Z, \kappa)"
TRUE = {
    "15a": (
        GENERIC,
        r"\alpha^2 = \mathbb{E} \left[\left(\frac{\lambda}{\nu} \cdot "
        + E_F
        + r" - \frac{\beta}{\nu} H \right)^2 \right],",
    ),
    "15b": (GENERIC, "β² = δ·𝔼[e′_ℓ(αG + Z; κ)²]"),
    "15c": (GENERIC, "nu*alpha = delta*E(e_l'(alpha*G + Z, kappa)*G)"),
    "15d": (GENERIC, r"\kappa \beta &= \frac{\beta}{\nu} - \frac{\lambda}{\nu} E[" + E_F + " H]."),
    "19": (PLAIN, rf"\alpha = \delta \kappa \cdot E[{E_L} \cdot G]"),
    "20": (PLAIN, rf"\alpha_*^2 = 1/\delta * E[({E_L})^2] / E[e''_\ell(\alpha G + Z, \kappa)]^2"),
    "23": (RIDGE, rf"\alpha^2 = \delta \kappa^2 E[{E_L}^2] + \lambda^2 \kappa^2 \sigma_x^2"),
    "24a": (
        RIDGE,
        r"\delta - 1 + \kappa \lambda = \delta E[\text{prox}'_\ell(\alpha G + Z; \kappa)]",
    ),
    "24b": (RIDGE, "α² = δE[(αG + Z − prox_ℓ(αG + Z; κ))²] + λ²κ²σ_x²"),
    "25": (Problem("square", "ridge"), "α²(1 − δκ²/(1+κ)²) = δσ_z²κ²/(1+κ)² + λ²κ²σ_x²"),
    "27": (
        Problem("square", "ridge"),
        r"\kappa = \frac{1 - \delta - \lambda + \sqrt{(1-\delta-\lambda)^{2}+4\lambda}}{2\lambda}",
    ),
    "37": (Problem("square", "cone(D)"), "mse = sigma_z^2*D/(delta - D)"),
    "42a": (LEAST_SQUARES, f"δα²/(α² + σ²) = E[(λ/β * {E_42} − H)²]"),
    "42b": (LEAST_SQUARES, f"β(1 − δ) + β²√δ/√(α² + σ²) = λE[{E_42} H]"),
    "Phi": (
        LASSO.replace(lam=None),
        "kappa*nu = 1.8*Phi(-lam/beta) + 0.2*Phi(-lam/sqrt(beta^2 + 10*nu^2))",
    ),
    "Phi of a draw": (PLAIN, "E[Phi(Z/alpha)] = E[alpha*G + Z > 0]"),
    "a probability": (LASSO, "kappa*nu = E[|beta/nu*H + X0| > lam/nu]"),
    "the prox's zeros": (LASSO, "kappa*nu = E[prox_f(beta/nu*G + X0, lam/nu) != 0]"),
    "the prox of noise": (LASSO, "E[prox_f(-beta/nu*H, lam/nu) = 0] = 1 - 2*Phi(-lam/beta)"),
    "a smooth loss": (
        LASSO.replace(loss="logcosh"),
        "beta^2 = delta*E[e_l'(alpha*G + Z, kappa)^2]",
    ),
    "zero on one side": (PLAIN, "kappa*nu - 1 = 0"),
    "a zero squared": (PLAIN, "(kappa*nu - 1)^2 = 0"),
    "a zero mean": (LASSO, "E[(prox_f(beta/nu*H + X0, lam/nu) - X0)^2 - alpha^2] = 0"),
    "an odd mean": (LASSO, "E[tanh(X0)] = 0"),
    "tau": (LASSO, "tau_g*tau_h = kappa*beta*nu*alpha"),
}
FALSE = {
    "42b as printed": (LEAST_SQUARES, f"β(1 − δ) + β²√δ/(α² + σ²) = λE[{E_42} H]"),
    "true without a regularizer": (GENERIC, "kappa*nu = 1"),
    "true for least squares": (PLAIN, "nu = delta/(1 + kappa)"),
    "true for centred noise": (PLAIN, "E[e_l'(alpha*G + Z, kappa)] = 0"),
    "true for normal noise": (Problem("square", "none", values={"sigma_z": 1}), "E[Z^4] < 3.1 = 1"),
    "true for small delta": (Problem("square", "ridge"), "abs(delta - 5) = 5 - delta"),
    "the 20th digit": (PLAIN, "kappa*nu = 1 + 1e-20"),
    "a far tail": (LASSO.replace(lam=30), "kappa*nu = 0"),
    "a pole": (LASSO, "1/(kappa*nu - E[|beta/nu*H + X0| > lam/nu]) = 3"),
}


@pytest.mark.parametrize("name", TRUE)
def test_true_equations_hold(name):
    problem, equation = TRUE[name]
    verdict = problem.check(equation)
    assert verdict
    assert verdict.counterexample is None


@pytest.mark.parametrize("name", FALSE)
def test_false_equations_fail(name):
    problem, equation = FALSE[name]
    verdict = problem.check(equation)
    assert not verdict
    assert verdict.counterexample["left"] != verdict.counterexample["right"]


def test_a_counterexample_can_be_solved_again():
    problem = Problem("square", "ridge", "normal(0, 1)", "normal(0, 1)")
    found = problem.check("kappa = 1/(delta + lam)").counterexample
    solution = problem.solve(delta=found["delta"], lam=found["lam"])
    assert solution.kappa == pytest.approx(float(found["left"]), rel=1e-12)


def test_a_problem_with_every_value_is_one_sample():
    assert repr(LASSO.check("mse = alpha^2")) == "The equation holds to 25 digits here."


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("kappa", "one ="),
        ("kappa = nu = 1", "one ="),
        ("kappa =", "empty"),
        (3, "expected text"),
        ("kapa = 1", "Did you mean kappa"),
        ("G = 1", "inside E"),
        ("prox_l(alpha, kappa) = 1", "inside E"),
        (r"\sqrt[3]{\kappa} = 1", "as a power"),
        ("1/2κ = 1", "two ways"),
        (r"\frac{1}{2 = 1", "equation"),
        ("sqrt(delta - 1) = 1", "no real value"),
        ("sqrt(-kappa*nu) = 1", "real"),
        ("E[Z*X0] = 0", "Split it"),
        ("E[prox_l(alpha*G + 2*Z, kappa)] = 0", "one function"),
        ("E[prox_l(G^2 + Z, kappa)] = 0", "one function"),
        ("E[prox_l(G + Z, kappa)*prox_l(G + Z, 1)] = 0", "one function"),
        ("E[exp(G)*prox_l(G + Z, 1)] = 0", "polynomials"),
        ("E[(G > 0)*prox_l(G + Z, 1)] = 0", "polynomials"),
        ("E[prox_l(G + Z)] = 0", "write it as"),
    ],
)
def test_bad_input_is_refused(equation, message):
    with pytest.raises(DeriveError, match=message):
        LASSO.check(equation)


def test_there_must_be_an_interior_solution_and_finite_means():
    with pytest.raises(DeriveError, match="interior"):
        PLAIN.check("kappa*nu = 1", delta=0.5)
    with pytest.raises(DeriveError, match="infinite"):
        Problem("absolute", "none", "cauchy(0, 1)", delta=2).check("mse = sigma_z^2")
