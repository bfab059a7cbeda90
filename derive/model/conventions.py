"""Other communities' normalizations, each as a design scale and a weight in the paper's terms."""

from typing import NamedTuple


class Convention(NamedTuple):
    """`arguments` are given to Problem. `names` map the user's keywords to the parameters there."""

    statement: str
    arguments: dict[str, str]
    names: dict[str, str]


def _scikit_learn(statement: str, lam: str) -> Convention:
    design = {"row_scale": "point(sqrt(n_features))", "delta": "n_samples/n_features"}
    ending = " X has unit-variance entries, and the error is per coefficient."
    return Convention(statement + ending, {**design, "lam": lam}, {"alpha": "alpha_sk"})


CONVENTIONS = {
    "paper": Convention("", {}, {}),
    "amp": Convention(
        "This is the AMP convention, in which the design has entries of variance 1/m.",
        {"row_scale": "point(1/sqrt(delta_amp))", "delta": "delta_amp"},
        {"delta": "delta_amp"},
    ),
    "replica": Convention(
        "This is also the replica convention, whose sample ratio is m/n.", {}, {"alpha": "delta"}
    ),
    "el_karoui": Convention(
        "This is El Karoui's convention: the loss is averaged, and the ratio is n/m.",
        {"delta": "1/kappa_ek", "lam": "tau/kappa_ek"},
        {"kappa": "kappa_ek"},
    ),
    "sklearn": _scikit_learn(
        "This is the convention of scikit-learn's Lasso and ElasticNet: the loss is averaged,",
        "n_samples*alpha_sk",
    ),
    "sklearn_ridge": _scikit_learn(
        "This is the convention of scikit-learn's Ridge: the loss is summed,", "alpha_sk"
    ),
}
