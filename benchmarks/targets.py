"""Our time over a specialised solver's, for the same work in the same run."""

import itertools
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from timeit import timeit

import mpmath
import numpy as np
from scipy import optimize

from benchmarks import baselines
from benchmarks.baselines import SPARSE, WORKLOADS, iterate, polish
from derive import Problem
from derive.answers.simulation.draws import instance

CLOSED = ("huber_ridge", "lad_ridge", "lasso")
SPO = str(Path(sys.executable).with_name("spo"))
_nudges = itertools.count(1)


def fresh(lam):
    """A value that no earlier call has had."""
    return lam * (1 + next(_nudges) * 1e-10)


def best_times(ours, theirs, budget=1.0):
    """The least time per call of each, over rounds that alternate between them."""
    calls, rounds, start = (ours, theirs), [], time.perf_counter()
    for call in calls:
        call()  # the first call derives and compiles
    counts = [max(1, int(0.01 / timeit(call, number=1))) for call in calls]
    while len(rounds) < 3 or time.perf_counter() - start < budget:
        rounds.append([timeit(f, number=k) / k for f, k in zip(calls, counts, strict=True)])
    return np.min(rounds, axis=0)


def solves(names, digits, limit, certify=False):
    for name in names:
        (arguments, lam), update = WORKLOADS[name], getattr(baselines, name)
        problem = Problem(*arguments)
        theirs = partial(iterate, update) if digits is None else partial(polish, update, digits)
        with mpmath.workdps((digits or 12) + 10):
            gap = abs(theirs()[0] / problem.solve(digits, lam=lam).mse - 1)
            assert gap < mpmath.mpf(10) ** -(digits or 12), f"{name}: the two solvers disagree"
        lams = itertools.count(lam, 1e-10)  # so that no call repeats an earlier one
        ours, base = best_times(
            lambda p=problem, lams=lams: p.solve(digits, certify, lam=next(lams)).mse, theirs
        )
        work = f"solve(digits={digits}{', certify=True' * certify})" if digits else "solve()"
        yield f"{work}, {name}", ours, base, "iterate" if digits is None else "polish", limit


def sweeps():
    problem, theirs = Problem(*WORKLOADS["huber_ridge"][0]), partial(iterate, baselines.huber_ridge)
    for count, per, limit in ((100, 1, 34), (100_000, 100_000, 0.08)):
        grid = np.geomspace(0.01, 10, count)
        ours, base = best_times(lambda grid=grid: problem.sweep(lam=fresh(grid)).mse, theirs)
        yield f"sweep of {count:,}{', a point' * (per > 1)}", ours / per, base, "iterate", limit


def commands():
    def run(*command):
        return partial(subprocess.run, command, check=True, capture_output=True)

    theirs = run(sys.executable, "-c", "import sympy")
    for name in CLOSED:
        arguments, lam = WORKLOADS[name]
        keys = ("--loss", "--regularizer", "--noise", "--signal", "--delta", "--lam")
        options = [str(item) for pair in zip(keys, (*arguments, lam), strict=True) for item in pair]
        yield (
            f"spo solve, {name}",
            *best_times(run(SPO, "solve", *options), theirs, 3),
            "import sympy",
            3,
        )
    yield "spo --help", *best_times(run(SPO, "--help"), theirs), "import sympy", 0.5


def simulations():
    n = 768
    for delta in (0.7, 1.2):
        problem = Problem("absolute", "l1", "0.7*point(0) + 0.3*normal(0, 1)", SPARSE, delta, 1)
        m = round(n * delta)
        seed = np.random.SeedSequence(0, spawn_key=(0,))
        drawn = instance(problem._setting({}).model, m, n, "gaussian", seed)
        exact = []

        def dual_program(drawn=drawn, exact=exact):
            y = drawn.matrix @ drawn.signal + drawn.noise
            rows = np.vstack([drawn.matrix.T, -drawn.matrix.T])
            found = optimize.linprog(-y, rows, np.ones(2 * n), bounds=(-1, 1), method="highs-ipm")
            up, down = np.split(-found.ineqlin.marginals, 2)
            exact.append(np.mean((up - down - drawn.signal) ** 2))

        ours, base = best_times(partial(problem.simulate, n, 1), dual_program)
        assert abs(problem.simulate(n, 1).mse - exact[0]) < 1e-3 * exact[0] + 1e-15
        yield f"simulate, LAD + l1, delta = {delta}", ours, base, "linprog", 0.5


def rows():
    """The work, our seconds, the yardstick's seconds and name, and the ratio aimed for."""
    yield from solves(CLOSED, None, 0.73)
    yield from sweeps()
    yield from solves(CLOSED, 50, 0.5)
    yield from solves(CLOSED, 1000, 0.1)
    yield from solves(["huber_l1_cauchy"], 50, 0.1)
    yield from solves(CLOSED, 50, 1, certify=True)
    yield from commands()
    yield from simulations()
