"""Each numbered equation, typed here from the paper, equals what is derived."""

import pytest
import sympy as sp

from derive import Problem, latex
from derive.sides.generic import E, Moreau, Prox

alpha, beta, nu, kappa, tau_g, tau_h = sp.symbols("alpha beta nu kappa tau_g tau_h")
delta, lam, sigma, sigma_z, sigma_x, D = sp.symbols("delta lam sigma sigma_z sigma_x D")
c, tau, G, H, Z, X0, ell, f = sp.symbols("c tau G H Z X_0 ell f")
V = alpha * G + Z


def e_l(order, x=V, t=kappa):
    return Moreau(ell, order, x, t)


def e_f(order, x, t):
    return Moreau(f, order, x, t)


def L(spread, t):
    return E(e_l(0, spread * G + Z, t) - sp.Function("ell")(Z))


def F(spread, t):
    return E(e_f(0, spread * H + X0, t) - sp.Function("f")(X0))


def canonical(expr):
    """With positive symbols, and each expectation expanded into those of monomials."""

    def linear(inside):
        terms = (
            t.as_independent(G, H, Z, X0, as_Add=False) for t in sp.Add.make_args(sp.expand(inside))
        )
        return sum(k * (1 if random == H**2 else E(random)) for k, random in terms)

    expr = expr.replace(E, linear)
    fixed = expr.free_symbols - {G, H, Z, X0}
    return sp.simplify(
        sp.expand(expr.xreplace({s: sp.Symbol(s.name, positive=True) for s in fixed}))
    )


def same(a, b):
    return canonical(a - b) == 0


def proportional(derived, left, right):
    """Whether two equations differ by a factor that has no expectation in it and is not zero."""
    ratio = sp.cancel(sp.together(canonical(derived.lhs - derived.rhs) / canonical(left - right)))
    factors = sp.Mul.make_args(sp.factor(ratio))
    return not ratio.has(E) and all(k.is_positive or k.is_negative for k in factors)


def assert_system(derived, expected):
    assert len(derived) == len(expected)
    for equation, (left, right) in zip(derived, expected, strict=True):
        assert proportional(equation, left, right), equation


def test_the_comparison_can_fail():
    first, _ = Problem(regularizer="none").derive().equations
    assert not proportional(first, alpha**2, delta * kappa * E(e_l(1) ** 2))


def test_3():
    expected = beta * tau_g / 2 + delta * L(alpha, tau_g / beta) - alpha * tau_h / 2
    expected += -alpha * beta**2 / (2 * tau_h) + lam * F(alpha * beta / tau_h, alpha * lam / tau_h)
    assert same(Problem().derive().objective, expected)


def test_15():
    slope = e_f(1, beta / nu * H + X0, lam / nu)
    expected = [
        (alpha**2, E((lam / nu * slope - beta / nu * H) ** 2)),
        (beta**2, delta * E(e_l(1) ** 2)),
        (nu * alpha, delta * E(e_l(1) * G)),
        (kappa * beta, beta / nu - lam / nu * E(slope * H)),
    ]
    assert_system(Problem().derive().equations, expected)


def test_16():
    third = Problem().derive().stein_equations[2]
    assert proportional(third, nu * alpha, delta * alpha * E(e_l(2)))


def test_18_19_20():
    derived = Problem(regularizer="none").derive()
    assert same(derived.objective, beta * tau_g / 2 + delta * L(alpha, tau_g / beta) - alpha * beta)
    expected = [
        (alpha**2, delta * kappa**2 * E(e_l(1) ** 2)),
        (alpha, delta * kappa * E(e_l(1) * G)),
    ]
    assert_system(derived.equations, expected)
    assert derived.stein_equations[0].lhs == alpha**2
    assert same(derived.stein_equations[0].rhs, E(e_l(1) ** 2) / (delta * E(e_l(2)) ** 2))


def test_23_24():
    derived = Problem(regularizer="ridge").derive()
    bias = lam**2 * kappa**2 * sigma_x**2
    expected = [
        (alpha**2, delta * kappa**2 * E(e_l(1) ** 2) + bias),
        (alpha * (1 - lam * kappa), delta * kappa * E(e_l(1) * G)),
    ]
    assert_system(derived.equations, expected)
    expected = [
        (alpha**2, delta * E((V - Prox(ell, 0, V, kappa)) ** 2) + bias),
        (delta - 1 + kappa * lam, delta * E(Prox(ell, 1, V, kappa))),
    ]
    assert_system(derived.prox_equations, expected)


def test_25_and_the_corrected_envelopes():
    derived, share = Problem("square", "ridge").derive(), delta * kappa**2 / (1 + kappa) ** 2
    expected = [
        (alpha**2 * (1 - share), share * sigma_z**2 + lam**2 * kappa**2 * sigma_x**2),
        (1 - kappa * lam, delta * kappa / (1 + kappa)),
    ]
    assert_system(derived.equations, expected)
    assert same(derived.loss_envelope, (c**2 + sigma_z**2) / (2 * (1 + tau)) - sigma_z**2 / 2)
    assert same(
        derived.regularizer_envelope, (c**2 + sigma_x**2) / (2 * (1 + tau)) - sigma_x**2 / 2
    )


def test_35_36():
    derived = Problem(regularizer="cone(D)").derive()
    expected = beta * tau_g / 2 + delta * L(alpha, tau_g / beta) - alpha * beta * sp.sqrt(D)
    assert same(derived.objective, expected)
    slope = e_l(1, V, tau_g / beta)
    assert same(2 * derived.gradient[tau_g], beta - delta / beta * E(slope**2))
    assert same(derived.gradient[alpha], delta * E(slope * G) - beta * sp.sqrt(D))
    last = tau_g / 2 + delta * tau_g / (2 * beta**2) * E(slope**2) - alpha * sp.sqrt(D)
    assert same(derived.gradient[beta], last)


def test_42_corrected():
    derived, total = Problem("square").derive(), alpha**2 + sigma_z**2
    spread = sp.sqrt(total) / sp.sqrt(delta)
    slope = e_f(1, spread * H + X0, lam * spread / beta)
    first = (delta * alpha**2 / total, E((lam / beta * slope - H) ** 2))
    right = lam * E(slope * H)
    assert_system(derived.equations, [first, (beta * (1 - delta) + beta**2 / spread, right)])
    printed = beta * (1 - delta) + beta**2 * sp.sqrt(delta) / total
    assert not proportional(derived.equations[1], printed, right)


def test_44_47():
    derived, spread = Problem("l2_norm").derive(), sp.sqrt(c**2 + sigma_z**2)
    (shrunk, test), (zeroed, _) = derived.loss_envelope.args
    assert same(shrunk, (spread - sigma_z) / sp.sqrt(delta) - tau / (2 * delta))
    assert same(zeroed, spread**2 / (2 * tau) - sigma_z / sp.sqrt(delta))
    assert same(test.gts - test.lts, sp.sqrt(delta) * spread - tau)
    expected = beta * sp.sqrt(delta) * spread.subs(c, alpha) - sigma_z * sp.sqrt(delta)
    expected += -alpha * tau_h / 2 - alpha * beta**2 / (2 * tau_h)
    assert same(derived.objective, expected + lam * F(alpha * beta / tau_h, alpha * lam / tau_h))
    assert str(derived.constraints) == "(beta <= 1,)"
    assert r"0 \le \beta \le 1" in latex(derived, part="objective")


@pytest.mark.parametrize("loss", ["square", "3*v^2", "elastic_net(0)", "power(2)", "a*v^2"])
def test_21_and_37(loss):
    free = Problem(loss, "none", "normal(0, sigma)").derive()
    assert free.closed_form == sigma**2 / (delta - 1)
    assert free.conditions[-1] == (delta > 1)
    cone = Problem(loss, "cone(D)").derive()
    assert same(cone.closed_form, sigma_z**2 * D / (delta - D))
    assert cone.conditions[-1] == (delta > D)


@pytest.mark.parametrize(
    ("loss", "regularizer", "ratio"),
    [("square", "ridge", 1), ("3*v^2", "elastic_net(0)", sp.Rational(1, 6)), ("square", "x^2", 2)],
)
def test_26_27(loss, regularizer, ratio):
    w = ratio * lam
    k = (1 - delta - w + sp.sqrt((1 - delta - w) ** 2 + 4 * w)) / (2 * w)
    share = delta * k**2 / (1 + k) ** 2
    expected = (share * sigma_z**2 + w**2 * sigma_x**2 * k**2) / (1 - share)
    derived = Problem(loss, regularizer).derive()
    [root] = (p for p in derived.closed_form.atoms(sp.Pow) if p.exp == sp.S.Half)
    ours, theirs = sp.Dummy(), sp.sqrt((1 - delta - w) ** 2 + 4 * w)
    scale = sp.sqrt(sp.cancel(root**2 / theirs**2))
    difference = derived.closed_form.xreplace({root: scale * ours}) - expected.xreplace(
        {theirs: ours}
    )
    assert scale.is_Rational
    assert sp.cancel(difference) == 0
    assert derived.conditions == ()


def test_no_closed_form_outside_its_range():
    assert Problem("square", "none", "normal(0, 1)", delta=0.5).derive().closed_form is None
    assert Problem("square", "none", "normal(0, 1)", delta=3).derive().closed_form == sp.S.Half
    assert Problem("huber(1)", "ridge", "normal(0, 1)").derive().closed_form is None


def test_ridge_cost_with_the_corrected_constants():
    solution = Problem("square", "ridge", delta=2, lam=1).solve(sigma_z=1, sigma_x=1, digits=30)
    assert solution.method == "closed_form"
    assert abs(solution.cost + 0.5) < 1e-30


def test_27_keeps_its_digits_as_lam_falls():
    problem = Problem("square", "ridge", "normal(0, 1)", "normal(0, 1)", delta=3)
    assert problem.solve(lam=1e-30).mse == pytest.approx(0.5, rel=1e-12)
    assert problem.solve(lam=1e-30).kappa == pytest.approx(0.5, rel=1e-12)


def test_40_corrected():
    problem = Problem("absolute", "cone(D)", "(1 - p)*point(0) + p*normal(0, 1)")
    [relation] = dict(problem.derive().regimes)["exact_recovery"]
    margin = (relation.gts - relation.lts).subs({D: 1, sp.Symbol("p"): sp.Rational(1, 10)})
    assert margin.subs(delta, sp.Rational("1.489853")).evalf() < 0
    assert margin.subs(delta, sp.Rational("1.489855")).evalf() > 0
