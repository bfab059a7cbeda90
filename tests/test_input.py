"""What people type and save gives the clean form's result, or a refusal that says why."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy as sp

import derive
from derive import ConvexityError, InputError, LimitError, Problem, empirical, normal, point
from derive.api.grids import split
from derive.model import limits
from derive.model.arguments import as_function, as_law, as_number
from derive.model.symbols import V
from derive.sides.graph import graph_of

v = sp.Symbol("v")
CLEAN = {
    "loss": "huber(1)",
    "regularizer": "l1",
    "noise": "normal(0, 1)",
    "signal": "0.9*point(0) + 0.1*normal(0, 3)",
    "delta": "7/10",
    "lam": "1/2",
}


def mse(values=None, **changes):
    return Problem(**CLEAN | changes).solve(**values or {}).mse


def weights(law):
    return [weight for weight, _ in as_law(law.stated).terms]


@pytest.mark.parametrize(
    "given",
    [
        *(0.7, "0.7", "7/10", "7e−1", "7·10⁻¹", Fraction(7, 10), Decimal("0.70")),
        *(np.float64(0.7), np.float32(0.7), np.array(0.7), mpmath.mpf("0.7")),
        *(sp.Float(0.7), sp.Float(0.1) * 7, sp.Float("0.7", 40)),
    ],
)
def test_every_form_of_a_number_is_the_same_decimal(given):
    assert as_number(given) == sp.Rational(7, 10)


def test_an_mpf_keeps_its_digits_whatever_the_global_precision():
    with mpmath.workdps(50):
        third = mpmath.mpf(1) / 3
        inside = as_number(third)
    assert as_number(third) == inside
    assert abs(inside - sp.Rational(1, 3)) < 1e-50


def test_a_result_can_be_fed_back():
    result = Problem("square", "none", "normal(0, 1)", delta=4).solve(40).mse
    assert abs(as_number(result) - sp.Rational(1, 3)) < 1e-40


def test_a_sympy_float_below_the_range_of_doubles_is_not_zero():
    assert as_number(sp.Float("1e-400")) == sp.Rational(1, 10**400)


@pytest.mark.parametrize(
    ("given", "clean"),
    [
        ("|x − 1|² + x**2", "abs(v - 1)^2 + v^2"),
        ("Huber(1)", "huber(1)"),
        ("σ·|v|", "sigma*abs(v)"),
        ("e^v", "exp(v)"),
        ("None", "none"),
        ("l1(v - 1)", "abs(v - 1)"),
        ("inf*((v < 0) | (v > 1))", "box(0, 1)"),
        (sp.Symbol(r"\rho_{1}", positive=True) * v**2, "rho_1*v^2"),
        (derive.l1("v - 1").stated, "abs(v - 1)"),
    ],
)
def test_spellings_of_a_function(given, clean):
    assert as_function(given).formula == as_function(clean).formula


@pytest.mark.parametrize(
    "loss",
    [
        sp.Piecewise((v**2 / 2, abs(v) <= 1.345), (1.345 * (abs(v) - 1.345 / 2), True)),
        (v**2 - sp.Heaviside(abs(v) - 1.345) * (abs(v) - 1.345) ** 2) / 2,
        "(|v| <= 1.345)*v^2/2 + (|v| > 1.345)*1.345*(|v| - 1.345/2)",
    ],
)
def test_typed_huber(loss):
    assert mse(loss=loss) == pytest.approx(mse(loss="huber(1.345)"), rel=1e-12)


@pytest.mark.parametrize("name", ["c", "s", "r", "t", "u", "tau", "E", "I", "N", "S", "sigma_z"])
def test_a_parameter_may_have_any_letter(name):
    assert mse({name: 1}, loss=f"huber({name})", noise=f"normal(0, {name}^-1)") == mse()


def test_twenty_pieces_with_an_irrational_parameter():
    lines = ", ".join(f"{k}*v - a*{k * k}" for k in range(-9, 11))
    cases = "".join(f"{k}*v - a*{k * k} if v < a*{2 * k + 1} else " for k in range(-9, 10))
    for text in (f"max({lines})", cases + "10*v - a*100"):
        assert derive.function(text).prox(3, 1, a="sqrt(2)") == pytest.approx(2)


@pytest.mark.parametrize("kind", [float, np.float32, mpmath.mpf])
def test_weights_that_miss_by_rounding(kind):
    p = kind(0.9)
    assert weights((1 - p) * point(0) + p * point(1)) == [Fraction(1, 10), Fraction(9, 10)]
    assert weights(sum(kind(1) / 3 * point(k) for k in range(3))) == [Fraction(1, 3)] * 3


def test_a_weight_that_rounding_made_negative_is_zero():
    assert len(weights(0.9 * point(0) + 0.1 * point(1) + (1 - 0.9 - 0.1) * point(2))) == 2


def test_samples_of_any_type():
    assert empirical(np.array([0.1, 2], "float32")) == empirical([0.1, 2])
    assert empirical(np.arange(3)) == empirical(k for k in range(3))


@pytest.mark.parametrize(
    ("argument", "given", "message"),
    [
        ("noise", "0.3*normal(0, 1)", "standard deviation"),
        ("noise", "0.333*point(0) + 0.666*point(1)", "as in 1/3"),
        ("noise", "normal(0, -1)", "sd cannot be negative"),
        ("noise", "normal(0, var=1, var=2)", "twice"),
        ("noise", "N(0, 1)", "Did you mean normal"),
        ("noise", "0,9*point(0) + 0,1*point(1)", "takes a point"),
        ("noise", "student_t(2,5, 0)", "takes a point"),
        ("noise", normal, "needs its arguments"),
        ("delta", "0,7", "takes a point"),
        ("delta", 0, "must be positive"),
        ("delta", float("nan"), "NaN"),
        ("lam", sp.nan, "undefined"),
        ("lam", sp.I, "not real"),
        ("lam", mpmath.pi, "no fixed digits"),
        ("loss", "hubr(1)", "Did you mean huber"),
        ("loss", "huber(delta)", "Call it rho"),
        ("loss", "max(0, |v| - 0,5)", "takes a point"),
        ("loss", "v^2 + x", "has both"),
        ("loss", "E^v + E", "Euler"),
        ("loss", "(-2)^v", "not real"),
        ("loss", abs(sp.Symbol("v", positive=True)), "assumes a sign"),
        ("loss", sp.Lambda(v, v**2), "cannot hold Lambda"),
        ("loss", abs, "Python function"),
        ("loss", "__import__('os').getcwd()", "no meaning"),
        ("loss", "v.real", "not allowed"),
        ("loss", "max(exp(200*v), exp(v) + exp(3*v) + 1)", "where .* changes sign"),
        ("loss", "v^2 + max(0, (exp(v) - 2)*(exp(0.007*v) - exp(0.001*v) - 50))", "changes sign"),
        ("loss", "max(sqrt(v) + 1, v^3)", "where .* changes sign"),
        ("regularizer", "l1 + l2", "Did you mean ridge"),
        ("regularizer", "||x||", "any norm"),
    ],
)
def test_a_mistake_is_named(argument, given, message):
    with pytest.raises(InputError, match=f"^{argument}: .*{message}"):
        Problem(**{argument: given})


@pytest.mark.parametrize(
    ("changes", "value", "message"),
    [
        ({"noise": "normal(0, p)"}, "inf", "must be finite"),
        ({"loss": "pseudo_huber(p)"}, 0, "must be positive"),
        ({"loss": "abs(v)^p"}, 1e300, "over the limit"),
        ({"noise": "normal(0, exp(exp(p)))"}, 1e300, "over the limit"),
        ({"regularizer": "group_l1(p)"}, 10**9, "over the limit"),
    ],
)
def test_a_later_value_is_checked_too(changes, value, message):
    with pytest.raises(InputError, match=message):
        mse({"p": value}, **changes)


@pytest.mark.parametrize(
    "formula",
    [
        *("v != 0", "sign(v)^2 + v^2", "(v > 0) + nonnegative", "v^2 + atan(1/v)"),
        *("exp(exp(exp(exp(exp(v))))) - v^4", "v^4 + sqrt(2)*v^3 + 0.7499*v^2"),
    ],
)
def test_not_convex(formula):
    with pytest.raises(ConvexityError, match="not convex"):
        Problem(formula)


@pytest.mark.parametrize(
    "formula",
    [
        *("v^4 + sqrt(2)*v^3 + pi*v^2", "max(cosh(v), 2)", "v*log(v) if v > 0 else inf"),
        pytest.param("+".join(f"sqrt({k} + v^2)" for k in range(1, 20)), id="a long sum"),
    ],
)
def test_convex(formula):
    Problem(formula)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("max(cosh(v), 2)", lambda v: max(math.cosh(v), 2)),
        ("max(v^2, sqrt(1 + v^2))", lambda v: max(v * v, math.hypot(1, v))),
        ("max(v^2, |v|^1.5)", lambda v: max(v * v, abs(v) ** 1.5)),
        ("max(exp(2*v), 3*exp(v), 1)", lambda v: max(math.exp(2 * v), 3 * math.exp(v), 1)),
        ("max(v*log(v), 0)", lambda v: max(v * math.log(v), 0) if v > 0 else math.inf),
    ],
)
def test_the_pieces_of_a_switch_that_is_not_polynomial(text, plain):
    arcs = graph_of(as_function(text)).arcs
    for at in np.linspace(-3.05, 3.05, 30):
        values = [arc.formula.subs(V, at) for arc in arcs if arc.start.at < at < arc.end.at]
        assert float(min(values, default=math.inf)) == pytest.approx(plain(at), rel=1e-13)


def test_atanh_has_its_domain():
    assert derive.function("v*atanh(v)").prox(5, 0.1) < 1


PAST_A_LIMIT = [
    *("9**9**9", "exp(1e9*log(3))", "exp(exp(exp(exp(10))))", "1e1001", "1" * 5000, "v^201"),
    *("v" + " " * limits.TEXT_LENGTH, "abs(" * 50 + "v" + ")" * 50, "-" * 5000 + "v"),
    *("(" * 500 + "v" + ")" * 500, "exp(" * 30 + "v" + ")" * 30, "2^v + |v - 1e300|"),
    *("12^0.7777777777", "sqrt(1." + "1" * 3000 + ")", "group_l1(10001)"),
    "+".join(f"|v - {k}|" for k in range(limits.PIECES + 1)),
    "+".join(f"exp(v/{k})" for k in range(1, 200)),
    "*".join(f"sqrt(v^2 + {k})" for k in range(1, 30)),
    "(v < 1) + (v < 2) + (v < 3) + (v < 4) < 2",
    "+".join(["point(0)"] * (limits.COMPONENTS + 1)),
]


@pytest.mark.parametrize("text", PAST_A_LIMIT, ids=lambda text: text[:24])
def test_limits(text):
    with pytest.raises(LimitError, match="over the limit"):
        Problem(text)


def test_an_iterator_is_not_read_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "EMPIRICAL_VALUES", 100)
    values = iter(range(1000))
    with pytest.raises(LimitError):
        empirical(values)
    assert next(values) == 101


@pytest.mark.parametrize("given", [{1: 2}, b"ab", np.eye(2), [], np.ma.array([1, 2], mask=[0, 1])])
def test_what_is_no_sample(given):
    with pytest.raises(InputError, match=r"^empirical: "):
        empirical(given)


def test_grids():
    [line] = split({"a": "-0.3:0.7:11"})[1].axes
    assert line.tolist() == [k / 10 for k in range(-3, 8)]
    with pytest.raises(InputError, match="takes a point"):
        split({"lam": "[0,5, 1,5]"})
    with pytest.raises(InputError, match="FROM:TO:COUNT"):
        split({"lam": "0.1:0.1:2"})
    with pytest.raises(LimitError):
        split({"a": "0:1:9000000", "b": "0:1:9000000"})


def test_a_file_from_windows_keeps_every_digit(tmp_path):
    lines = ['loss = "square"', 'regularizer = "none"', 'noise = "normal(0, σ)"']
    lines += ['"δ" = 1.000000000000000000000001', "[values]", "sigma = 2"]
    (path := tmp_path / "p.toml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert Problem.from_file(path).solve().mse == pytest.approx(4e24, rel=1e-12)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"delta = 0,7", "takes a point"),
        (b'los = "l1"', "Did you mean loss"),
        ("delta = 2".encode("utf-16"), "Save it as UTF-8"),
        pytest.param(b"#" * (limits.FILE_SIZE + 1), "over the limit", id="large"),
    ],
)
def test_a_bad_file(tmp_path, content, message):
    (path := tmp_path / "p.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"p\.toml: .*{message}"):
        Problem.from_file(path)


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "input.md").read_text("utf-8")
    for name in filter(str.isupper, vars(limits)):
        assert re.search(rf"\| {getattr(limits, name):,} \| `{name}`", page), name
