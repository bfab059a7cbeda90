"""Instances follow their laws."""

import numpy as np
import pytest
from scipy import stats

from derive.answers.simulation.draws import draw, instance
from derive.model.arguments import as_law
from derive.model.statement import stated


def drawn(n, design="gaussian", **parts):
    parts = {"loss": "square", "regularizer": "l1", "noise": "normal(0, 1)", **parts}
    return instance(stated(**parts), 400, n, design, np.random.SeedSequence(0))


@pytest.mark.parametrize(
    ("law", "cdf"),
    [
        ("normal(1, var=4)", stats.norm(1, 2).cdf),
        ("laplace(-1, 3)", stats.laplace(-1, 3).cdf),
        ("cauchy(2, 0.5)", stats.cauchy(2, 0.5).cdf),
        ("student_t(3, 1, 2)", stats.t(3, 1, 2).cdf),
        ("uniform(-1, 3)", stats.uniform(-1, 4).cdf),
        ("exponential(2)", stats.expon(0, 2).cdf),
        ("0.25*uniform(0, 1) + 0.75*uniform(1, 4)", stats.uniform(0, 4).cdf),
        ("density(1 - abs(x), -1, 1)", stats.triang(0.5, -1, 2).cdf),
        ("density(1/(2*sqrt(x)), 0, 1)", np.sqrt),
        ("density(x^(-3/2)/2, 1, oo)", stats.pareto(0.5).cdf),
        ("density(exp(-50*(x - 1000)^2), -oo, oo, normalize=True)", stats.norm(1000, 0.1).cdf),
    ],
)
def test_continuous_laws(law, cdf):
    assert stats.kstest(draw(as_law(law), 50_000, np.random.default_rng(1)), cdf).pvalue > 0.01


def test_atoms_and_empirical_values():
    law = as_law("0.4*point(-2) + 0.6*empirical([0.1, 5, 5])")
    values, counts = np.unique(draw(law, 50_000, np.random.default_rng(1)), return_counts=True)
    assert list(values) == [-2, 0.1, 5]
    assert counts / 50_000 == pytest.approx([0.4, 0.2, 0.4], abs=0.007)


@pytest.mark.parametrize("regularizer", ["group_l1(4)", "descent_cone(group_l1(4))"])
def test_a_block_shares_its_component(regularizer):
    signal = drawn(400, regularizer=regularizer, signal="0.5*point(0) + 0.5*normal(0, 1)").signal
    assert set(np.count_nonzero(signal.reshape(-1, 4), axis=1)) == {0, 4}
    assert len(set(signal)) == np.count_nonzero(signal) + 1


def test_a_matrix_has_the_law_as_singular_values_and_no_preferred_direction():
    signal = drawn(1600, regularizer="nuclear_norm", signal="0.5*point(0) + 0.5*point(3)").signal
    values = np.linalg.svd(signal.reshape(40, 40) / 40**0.5, compute_uv=False)
    assert set(values.round(9)) == {0, 3}
    assert stats.kstest(signal / signal.std(), "norm").pvalue > 0.01


def test_designs():
    assert stats.kstest(10 * drawn(100).matrix.ravel(), "norm").pvalue > 0.01
    signs = drawn(100, "bernoulli").matrix
    assert set(signs.ravel()) == {-0.1, 0.1}
    assert abs(signs.mean()) < 0.002
    scales = drawn(100, "bernoulli", row_scale="uniform(1, 2)").matrix / signs
    assert np.ptp(scales, axis=1).max() < 1e-15
    assert stats.kstest(scales[:, 0], stats.uniform(1, 1).cdf).pvalue > 0.01
