"""Every public name. `spo list` describes the functions and the laws."""

from derive.answers.solve import Regime
from derive.api.derivation import Derivation
from derive.api.dimension import statistical_dimension
from derive.api.display import latex, plot
from derive.api.objects import Function, Law, function, published
from derive.api.problem import Problem
from derive.api.solution import Solution
from derive.errors import (
    ConvergenceError,
    ConvexityError,
    DeriveError,
    InputError,
    LimitError,
    TheoryError,
)
from numeric.special import Phi, phi

square = published("square")
ridge = published("ridge")
absolute = published("absolute")
l1 = published("l1")
huber = published("huber")
quantile = published("quantile")
epsilon_insensitive = published("epsilon_insensitive")
elastic_net = published("elastic_net")
none = published("none")
box = published("box")
nonnegative = published("nonnegative")
nonnegative_l1 = published("nonnegative_l1")
logcosh = published("logcosh")
pseudo_huber = published("pseudo_huber")
power = published("power")
l2_norm = published("l2_norm")
linf_norm = published("linf_norm")
group_l1 = published("group_l1")
nuclear_norm = published("nuclear_norm")
cone = published("cone")
descent_cone = published("descent_cone")
from_envelope = published("from_envelope")

point = published("point")
normal = published("normal")
laplace = published("laplace")
cauchy = published("cauchy")
student_t = published("student_t")
uniform = published("uniform")
exponential = published("exponential")
empirical = published("empirical")
density = published("density")

__all__ = [
    "ConvergenceError",
    "ConvexityError",
    "Derivation",
    "DeriveError",
    "Function",
    "InputError",
    "Law",
    "LimitError",
    "Phi",
    "Problem",
    "Regime",
    "Solution",
    "TheoryError",
    "absolute",
    "box",
    "cauchy",
    "cone",
    "density",
    "descent_cone",
    "elastic_net",
    "empirical",
    "epsilon_insensitive",
    "exponential",
    "from_envelope",
    "function",
    "group_l1",
    "huber",
    "l1",
    "l2_norm",
    "laplace",
    "latex",
    "linf_norm",
    "logcosh",
    "none",
    "nonnegative",
    "nonnegative_l1",
    "normal",
    "nuclear_norm",
    "phi",
    "plot",
    "point",
    "power",
    "pseudo_huber",
    "quantile",
    "ridge",
    "square",
    "statistical_dimension",
    "student_t",
    "uniform",
]
