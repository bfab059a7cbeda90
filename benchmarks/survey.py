"""Every feature on small and large input, each in a new process, with the time to derive it."""

import resource
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.baselines import OUTLIERS, SPARSE
from benchmarks.targets import SPO
from derive import Problem, empirical, latex, statistical_dimension

HUBER = {"loss": "huber(1)", "regularizer": "l1", "noise": OUTLIERS, "signal": SPARSE, "delta": 0.7}
SPIKES = "0.7*point(0) + 0.3*normal(0, 1)"


def problem(**changes):
    return Problem(**HUBER | changes)


def mixture(count):
    return " + ".join(f"1/{count}*normal({k}/{count}, {1 + k}/{count})" for k in range(count))


def pieces(count):
    return " + ".join(f"abs(v - {k - count // 2}/4)" for k in range(1, count))


def sample(size):
    return empirical(np.random.default_rng(0).standard_t(3, size))


def solve(digits=None, certify=False, **changes):
    return problem(**changes).solve(digits, certify, lam=0.5).mse


WORK = {
    "Huber + l1": solve,
    "  1,000 digits": lambda: solve(1000),
    "  10,000 digits": lambda: solve(10_000),
    "  LaTeX of the derivation": lambda: latex(problem().derive(), standalone=True),
    "  sweep of 100,000": lambda: problem().sweep(lam="0.01:10:100000:log").mse,
    "  sweep of 1,000,000": lambda: problem().sweep(lam="0.01:10:1000000:log").mse,
    "  sweep of 100 at 50 digits": lambda: problem().sweep(50, lam="0.01:10:100:log").mse,
    "  tune lam": lambda: problem().tune("lam").mse,
    "  tune lam and rho": lambda: problem(loss="huber(rho)").tune("lam", "rho").mse,
    "  series in delta": lambda: problem(lam=0.5).expand("delta", "inf", 2),
    "  false discovery proportion": lambda: problem().solve(lam=0.5).fdp,
    "  check an equation": lambda: problem().check("kappa*nu = 1"),
    "  simulate, n = 400, 10 trials": lambda: problem(lam=0.5).simulate(400).mse,
    "Thresholds of Figure 1": lambda: problem(loss="l1", noise=SPIKES, delta=1.2).thresholds("lam"),
    "Lower bound": lambda: problem(regularizer="none", delta=2).lower_bound(),
    "Statistical dimension": lambda: statistical_dimension("l1", SPARSE, digits=50),
    "Mixture of 50": lambda: solve(noise=mixture(50)),
    "Mixture of 500": lambda: solve(noise=mixture(500)),
    "Loss of 20 pieces": lambda: solve(loss=pieces(20)),
    "Loss of 200 pieces": lambda: solve(loss=pieces(200)),
    "Empirical law of 100,000": lambda: solve(noise=sample(10**5)),
    "Empirical law of 1,000,000": lambda: solve(noise=sample(10**6)),
    "abs(v) + log(cosh(v))": lambda: solve(loss="abs(v) + log(cosh(v))"),
    "  50 digits": lambda: solve(50, loss="abs(v) + log(cosh(v))"),
    "Cauchy noise, 50 digits": lambda: solve(50, noise="cauchy"),
    "  proved": lambda: solve(50, True, noise="cauchy"),
    "logcosh, Cauchy noise": lambda: solve(loss="logcosh", noise="cauchy"),
    "  30 digits": lambda: solve(30, loss="logcosh", noise="cauchy"),
    "logcosh, Student noise": lambda: solve(loss="logcosh", noise="student_t(3)"),
    "  40 digits": lambda: solve(40, loss="logcosh", noise="student_t(3)"),
    "linf_norm": lambda: solve(loss="linf_norm", noise="uniform(-1, 1)"),
    "group_l1(3)": lambda: solve(regularizer="group_l1(3)"),
    "nuclear_norm": lambda: solve(regularizer="nuclear_norm", signal="0.9*point(0) + 0.1*point(3)"),
    "  a Laplace signal": lambda: solve(regularizer="nuclear_norm", signal="laplace(0, 1)"),
}
COMMANDS = [
    "derive --latex",
    "solve --lam 0.5 --digits 50 --certify",
    "sweep --lam 0.01:10:1000:log --csv",
    "tune",
    "simulate --lam 0.5",
]


def measure(name):
    start = time.perf_counter()
    WORK[name]()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def rows():
    """The work, its seconds, and its peak memory in MB where that is measured."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in WORK:
            yield name, *pool.submit(measure, name).result()
    options = [f"--{key}={value}" for key, value in HUBER.items()]
    for command in COMMANDS:
        start = time.perf_counter()
        subprocess.run([SPO, *command.split(), *options], check=True, capture_output=True)
        yield f"spo {command}", time.perf_counter() - start, None
