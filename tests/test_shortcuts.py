"""Integrals that are computed by a series or a closed form, against the integrals themselves."""

import random

import mpmath
import pytest
from flint import arb

from derive import Problem
from numeric import transforms
from numeric.precision import working
from numeric.student import student_kernel
from tests.common import relative_error

mp = mpmath.MPContext()
mp.dps = 70


@pytest.mark.parametrize("seed", range(12))
def test_the_student_kernel_encloses_its_integral(seed):
    rng = random.Random(seed)
    a, p = rng.choice([0.5, 0.75, 1, 1.5, 3.5, 15]), rng.choice([0.5, 1.5, 2.5])
    x, y = (10 ** rng.uniform(*rng.choice([(-20, 20), (1, 3)])) for _ in range(2))
    with working(64):
        value = student_kernel(arb(a), arb(p), arb(y))(arb(x))
    with mp.workdps(30):
        start, step = int(mp.log(min(1, y / x)) - 55 / (a + p)), mp.mpf(1) / 16
        nodes = (mp.exp(k * step) for k in range(16 * start, 16 * 6))  # the trapezoid rule in log u
        terms = (u**a * (u / (u + y)) ** p * mp.exp(-u - x * u / (u + y)) for u in nodes)
        expected = step * mp.fsum(terms) / mp.gamma(a)
    with working(128):
        assert value.contains(arb(expected))
    assert value.rel_accuracy_bits() > 50


def test_student_by_series_and_by_a_double_integral():
    """An irrational df has no series, and this one differs from 3 by 1e-20."""
    first, second = (
        Problem("logcosh", "ridge", f"student_t({df})", "normal(0, 1)", 2, 1).solve().mse
        for df in ("3", "3 + sqrt(2)*1e-20")
    )
    assert first == pytest.approx(second, rel=2e-12)


@pytest.mark.parametrize("name", ["normal", "exponential"])
@pytest.mark.parametrize("z", [0.3 + 0.2j, -4 + 1j, 7 + 1e-30j, 25 + 3j, 90 + 1e-20j, 2 + 300j])
def test_cauchy_transforms(name, z):
    closed = {
        "normal": lambda z: (
            -1j * mp.sqrt(mp.pi / 2) * mp.exp(-z * z / 2) * mp.erfc(-1j * z / mp.sqrt(2))
        ),
        "exponential": lambda z: -mp.exp(-z) * mp.e1(-z),
    }[name]
    for order in (0, 1):
        expected = mp.diff(closed, mp.mpc(z), order)
        for part in transforms.PARTS:
            found = transforms.in_doubles(name, part, order, z.real, z.imag)
            assert relative_error(found, getattr(expected, part)) < 3e-16


@pytest.mark.parametrize(
    ("law", "density"),
    [
        ("uniform(-1, 2)", "density(1/3, -1, 2)"),
        ("exponential(2)", "density(exp(-x/2)/2, 0, inf)"),
        ("normal(1, 1)", "density(exp(-(x - 1)^2/2)/sqrt(2*pi), -inf, inf)"),
    ],
)
def test_singular_values_by_transforms_and_by_integrals(law, density):
    first, second = (
        Problem("square", "nuclear_norm", "normal(0, 0.5)", signal, 0.7, 0.5).solve().mse
        for signal in (law, density)
    )
    assert first == pytest.approx(second, rel=2e-12)
