"""Enclosures hold the truth and are tight, and nothing short of a proof yields one."""

import json
import pickle
from fractions import Fraction
from pathlib import Path

import flint
import pytest
import sympy as sp
from flint import acb, arb

from derive import Problem
from derive.answers.certify import enclose_mse
from derive.answers.compiled import pair
from derive.answers.solve import solve
from derive.errors import ConvergenceError, TheoryError
from numeric.errors import Unconverged
from numeric.lowering import Lowering
from numeric.precision import MP, working
from numeric.program import Constant, Inputs
from numeric.proof import balls
from numeric.proof.arithmetic import Enclosing, UnprovableError, enclosed
from numeric.proof.germs import Germ
from numeric.proof.krawczyk import krawczyk
from numeric.proof.prover import Prover
from numeric.special import Mass, Phi, phi
from numeric.terms import Minimum, Quadrature, Root

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
CASES = [
    case
    for group in ("gaussian", "general", "edges")
    for case in REFERENCE[group]
    if case["regime"] in ("interior", "interpolation")
]
SPARSE = "0.9*point(0) + 0.1*normal(0, var=10)"
USUAL = {
    "loss": "square",
    "regularizer": "l1",
    "noise": "normal(0, 0.5)",
    "signal": SPARSE,
    "delta": "0.7",
    "lam": "0.5",
}
x, y, v = sp.symbols("x y v", real=True)
R, oo = sp.Rational, sp.oo


def solved(digits, **changes):
    setting = Problem(**USUAL | changes)._setting({})
    return setting.sides, setting.lam, setting.delta, setting.solve(setting.lam, digits)


def certified(digits, *problem):
    low, high = enclose_mse(*problem, digits)
    with working(4 * digits + 200):
        assert low <= problem[-1].mse <= high
        assert high - low < low / 10**digits / 2
    return low, high


def name(changes):
    return "; ".join(changes.values())


@pytest.mark.parametrize("case", CASES, ids=lambda case: name(case["problem"]))
def test_enclosures_hold_the_reference_values(case):
    low, high = certified(50, *solved(50, **case["problem"]))
    with working(400):
        mse = MP.mpf(case["mse"])
        rounding = mse / 10**50  # the enclosure is narrower than the reference's last digit
        assert low - rounding <= mse <= high + rounding


@pytest.mark.parametrize("digits", [1, 12, 1000])
def test_an_exact_value_is_inside(digits):
    problem = solved(digits, regularizer="none", noise="normal(0, 1)", delta="4")
    low, high = certified(digits, *problem)
    with working(8000):
        assert 3 * low < 1 < 3 * high


@pytest.mark.parametrize(
    "changes",
    [
        {"lam": "100"},  # kappa is 1e-379
        {"lam": "1e5", "signal": "point(1)"},  # and here 1e-2481648016
        {"loss": "absolute", "lam": "30", "signal": "point(0)"},  # cancels hundreds of digits
        {"noise": "normal(0, sqrt(pi))"},
        {"regularizer": "descent_cone(l1)"},
        {"loss": "linf_norm", "noise": "uniform(-1, 1)", "delta": "1.5"},
        {"loss": "linf_norm", "noise": "uniform(-1, 1)", "lam": "0.01"},  # clips at zero
        {"loss": "absolute", "noise": f"empirical({[k / 8 for k in range(-40, 40)]})"},
        {"loss": "absolute", "noise": "student_t(2.5, 1, 2)"},
        {"loss": "logcosh", "noise": "laplace(0, 1)"},
        {"loss": "abs(v - 0.1)^1.5"},
        {"regularizer": "power(1.1)"},
    ],
    ids=lambda changes: name(changes)[:40],
)
def test_harder_problems_are_proved(changes):
    certified(12, *solved(12, **changes))


def test_the_limit_of_a_vanishing_penalty_is_proved_on_its_own_sides():
    sides, _, delta, limit = solved(20, lam="0+")
    fit = pair(sides.loss.minimizers(), sides.regularizer)
    low, high = certified(20, fit, 1.0, delta, solve(fit, 1.0, delta, 20))
    assert low <= limit.mse <= high


def test_the_ends_pickle_and_the_precision_is_left_alone():
    before = flint.ctx.prec, MP.prec
    ends = certified(30, *solved(30))
    assert (flint.ctx.prec, MP.prec) == before
    assert pickle.loads(pickle.dumps(ends)) == ends


@pytest.mark.parametrize("field", ["mse", "kappa"])
@pytest.mark.parametrize("error", ["1e-30", "1e-3"])
def test_a_perturbed_root_is_rejected(field, error):
    *problem, point = solved(30)
    with working(200):
        wrong = point._replace(**{field: getattr(point, field) * (1 + MP.mpf(error))})
    with pytest.raises(ConvergenceError, match="no proof"):
        enclose_mse(*problem, wrong, 30)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"regularizer": "none"}, "regime unbounded"),
        ({"loss": "absolute", "noise": "point(0)", "delta": "2"}, "regime exact_recovery"),
    ],
)
def test_a_regime_without_a_root_is_refused(changes, reason):
    with pytest.raises(TheoryError, match=f"{reason}.*Leave certify out"):
        enclose_mse(*solved(12, **changes), 12)


def test_a_nested_integral_is_refused():
    setting = Problem(**USUAL | {"loss": "logcosh", "noise": "student_t(3)"})._setting({})
    with pytest.raises(TheoryError, match="an integral inside an integral"):
        enclose_mse(setting.sides, setting.lam, setting.delta, solved(12)[-1], 12)


# The test itself


def test_krawczyk_encloses_a_root_only_in_a_box_that_holds_one():
    def holds(centre, radius):
        [offset] = krawczyk([centre * centre - 2], [2 * arb(centre, radius)], radius)
        return abs(offset) < radius

    with working(100):
        radius = arb(2) ** -30
        assert holds(arb(2).sqrt().mid(), radius)
        assert not holds(arb(2).sqrt().mid() + 1.01 * radius, radius)


@pytest.mark.parametrize(("value", "slope"), [("nan", "1"), ("0", "nan"), ("0", "[0 +/- 1]")])
def test_krawczyk_gives_nothing_for_nan_or_a_singular_jacobian(value, slope):
    assert krawczyk([arb(value)], [arb(slope)], arb(1)) is None


def prove(unknowns, residuals, start, positive=()):
    with working(200):
        return Prover(unknowns, residuals, positive, []).enclose(start, Inputs([]), 60)


def test_any_number_of_unknowns():
    root = prove([x, y, v], [x**2 - 4, x * y - 1, v - x - y], [arb(2), arb(0.5), arb(2.5)])
    assert all(ball.contains(arb(value)) for ball, value in zip(root, (2, 0.5, 2.5), strict=True))


def test_inner_roots_become_unknowns():
    least = Minimum((v - 1) ** 2 + Root(y**2 - x, y), v)
    assert prove([x], [least - 3], [arb(9)])[0].contains(9)
    assert prove([x], [Root(y + x, y) + x - 1], [arb(1)])[0].contains(1)


@pytest.mark.parametrize(
    ("residual", "positive"),
    [
        (sp.Piecewise((x - 2, x <= 1), (x - 1, True)), []),  # the last branch alone has a root
        ((x - 1) ** 2 + R(1, 10**100), []),  # a tiny residual
        (x - 1 + sp.atan(sp.sqrt(x - 2)) / 10**100, []),  # not defined, however little it adds
        (x - 1, [x - 2]),
    ],
)
def test_a_false_root_is_not_proved(residual, positive, monkeypatch):
    monkeypatch.setattr("numeric.proof.prover.MAX_EXTRA", 1000)
    with pytest.raises(Unconverged):
        prove([x], [residual], [arb(1)], positive)


@pytest.mark.parametrize(
    "residual",
    [Quadrature(v, v, 0, x, v, []) - 1, Quadrature(Root(y - v * x, y), v, 0, 1, v, []) - 1],
)
def test_moving_limits_and_roots_under_an_integral_are_refused(residual):
    with pytest.raises(UnprovableError):
        Prover([x], [residual], [], [])


# The arithmetic


def evaluate(expr, *values, symbols=()):
    lower = Lowering(symbols)
    return Enclosing(lower.inputs, [lower(expr)])(*values)[0]


@pytest.mark.parametrize("function", sorted(set(balls.FUNCTIONS) - {"select"}))
def test_no_function_hides_a_nan(function):
    binary = function in ("lower_gamma", "upper_gamma", "scaled_bessel_i", "erf_between")
    for nan in (arb("nan"), acb(arb("nan")), 1 / arb(0, 1)):
        assert not balls.FUNCTIONS[function](*[arb(1)] * binary, nan).is_finite()
        assert not (0 * nan).is_finite()


@pytest.mark.parametrize(
    ("function", "centre"),
    [
        *((function, -1) for function in ("sqrt", "log", "atanh", "loggamma")),
        *((function, 2j) for function in ("atan", "asinh", "abs")),
        *((function, 1.57j) for function in ("tanh", "sech")),
    ],
)
def test_a_cut_or_a_pole_is_not_finite(function, centre):
    assert not balls.FUNCTIONS[function](centre + acb(arb(0, 0.01), arb(0, 0.01))).is_finite()


def test_inputs_are_exact():
    with working(200):
        tenth, third, [[root]] = enclosed(Inputs([0.1, Fraction(1, 3), ((sp.sqrt(2),),)]))
        for value in (10 * tenth, 3 * third, root * root / 2):
            assert value.contains(1)
            assert value.rad() < 1e-55
        with pytest.raises(UnprovableError):
            enclosed(Inputs([Constant(Root(y - 2, y))]))
        with pytest.raises(UnprovableError, match="root"):
            enclosed(Inputs([Root(y - 2, y)]))


@pytest.mark.parametrize(
    "expr",
    [
        *(f(sign * v) for f in (sp.tanh, sp.atan, sp.asinh, Phi) for sign in (1, -1)),
        *(f(1 / v) for f in (sp.erf, sp.cos, sp.log)),
        v**3 * sp.sech(v) + phi(v / 4),
        sp.exp(v) * Phi(-v),
        (1 + v**2) ** R(-13, 10) * sp.log(v),
        Mass(v, 2 * v) - Mass(-3 * v, 1 - v) + Mass(-1 / v, 2 / v),
        abs(1 - v) * sp.Max(v, 2),
    ],
    ids=str,
)
def test_germs_hold_the_function(expr):
    lower = Lowering([v])
    code = Enclosing(lower.inputs, [lower(expr), lower(Quadrature(y, y, 0, 1, y, []))])
    with working(100):
        germ = code(Germ(-1, arb(8)))[0].plain()
        assert germ.ball.is_finite()
        for t in map(arb, (1, 0.9, 0.3, 1e-2, 1e-4, 1e-9)):
            power = t ** (arb(germ.order.numerator) / germ.order.denominator)
            assert germ.ball.overlaps(code(8 / t)[0] / power)


@pytest.mark.parametrize("bits", [40, 160])
@pytest.mark.parametrize(
    ("body", "lo", "hi", "exact"),
    [
        (sp.sqrt(v), 1, 4, R(14, 3)),
        (v ** R(-9, 10), 0, 1, R(10)),
        (sp.sqrt(v - R(1, 10)), R(1, 10), R(11, 10), R(2, 3)),
        (abs(v), -1, 2, R(5, 2)),
        (phi(v - 100), -oo, oo, R(1)),
        (phi(1000 * v - 300) + phi(v), -oo, oo, R(1001, 1000)),  # no sample sees the spike
        (1 / (1 + v**2), -oo, oo, sp.pi),
        (v * sp.sech(v) ** 2, -oo, 0, -sp.log(2)),
        (-(sp.erf(v) / v).diff(v), 0, oo, 2 / sp.sqrt(sp.pi)),  # two poles at 0 that cancel
    ],
    ids=str,
)
def test_integrals_hold_the_truth(body, lo, hi, exact, bits):
    with working(bits):
        value = evaluate(Quadrature(body, v, lo, hi, v, []))
    with working(400):
        assert value.contains(evaluate(exact))
        assert value.rel_accuracy_bits() > bits - 40


@pytest.mark.parametrize(
    ("body", "lo", "hi"),
    [
        (abs(v - R(1, 3)), 0, 1),
        (sp.Piecewise((1, v < R(1, 3)), (2, True)), 0, 1),
        (1 / (v - R(1, 3)), 0, 1),
        (sp.sqrt(v - R(1, 3)), 0, 1),
        (1 + 1 / (10**6 * v), 0, 1),
        (1 / (1 + v), 0, oo),
        (sp.exp(v / 1000), 0, oo),
    ],
    ids=str,
)
def test_a_kink_or_a_divergent_integral_gives_no_value(body, lo, hi, monkeypatch):
    monkeypatch.setattr("numeric.proof.integrals.MAX_PANELS", 400)
    with working(100):
        try:
            value = evaluate(Quadrature(body, v, lo, hi, v, []))
        except Unconverged:
            value = arb("nan")
    assert not value.is_finite()
