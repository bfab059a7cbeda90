"""Seeds, workers and refusals."""

import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

from derive.answers.simulation import simulate
from derive.errors import ConvergenceError, InputError, LimitError, TheoryError
from derive.model.statement import stated
from numeric import splitting

PARTS = {
    "loss": "absolute",
    "regularizer": "l1",
    "noise": "normal(0, 1)",
    "signal": "0.8*point(0) + 0.2*normal(0, 2)",
    "delta": 0.75,
}


def run(lams=(0.5, 1.0), n=40, trials=4, parts=None, **options):
    return simulate(stated(**PARTS | (parts or {})), lams, n, trials, **options)


def test_a_trial_depends_on_the_seed_and_its_index_alone():
    results = run()
    assert results == run()
    assert [column[:2] for column in results] == run(trials=2)
    assert len({trial.mse for trial in results[0] + run(seed=1)[0]}) == 8


def test_every_lam_sees_the_same_instance_in_the_order_given():
    def measure(xhat, x0, residual, lam):
        return {"lam": lam, "x0": x0.sum(), "rows": len(residual), "mse": np.mean((xhat - x0) ** 2)}

    low, high, again = (column[0] for column in run([0.5, 1, 0.5], trials=1, measure=measure))
    assert low == again
    assert high.metrics == {"lam": 1, "x0": low.metrics["x0"], "rows": 30, "mse": high.mse}
    assert low.mse == pytest.approx(run([0.5], trials=1)[0][0].mse, rel=1e-5)


@pytest.mark.parametrize("workers", [1, 3])
def test_threads_change_nothing(workers):
    ticks = []
    with ThreadPoolExecutor(workers) as executor:
        assert run(executor=executor, on_trial=lambda: ticks.append(1)) == run()
    assert len(ticks) == 4


def test_a_dask_cluster_changes_nothing():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        for parts in ({}, {"lam": "0+"}):
            assert run(parts=parts, executor=client.get_executor()) == run(parts=parts)


def test_short_work_stays_in_this_process():
    [trials] = run([1], measure=lambda *_: {"pid": os.getpid()})
    assert {trial.metrics["pid"] for trial in trials} == {os.getpid()}


SCRIPT = f"""
import os
from derive.answers import workers
from derive.answers.simulation import simulate
from derive.model.statement import stated

print("started")
workers.WORTH_A_POOL = 0
[trials] = simulate(stated(**{PARTS}), [1], 40, 4, measure=lambda *_: dict(pid=os.getpid()))
print([trial.mse for trial in trials], trials[-1].metrics["pid"] != os.getpid())

def interrupt(ticks=[]):
    ticks.append(1)
    if len(ticks) == 3:
        raise KeyboardInterrupt

try:
    simulate(stated(**{PARTS}), [1], 40, 500, on_trial=interrupt)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core needs no workers")
def test_long_work_uses_processes_and_can_be_interrupted_in_a_script_without_a_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    options = {"capture_output": True, "text": True, "env": environment, "timeout": 120}
    done = subprocess.run([sys.executable, script], **options)
    assert done.stderr == ""
    assert done.stdout == f"started\n{[trial.mse for trial in run([1])[0]]} True\nstopped\n"


def test_an_interruption_cancels_what_is_pending():
    futures = []

    class RunsOnlyTheFirst(Executor):
        def submit(self, work, task):
            futures.append(Future())
            if len(futures) == 1:
                futures[0].set_result(work(task))
            return futures[-1]

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(executor=RunsOnlyTheFirst(), on_trial=interrupt)
    assert [future.cancelled() for future in futures] == [False, True, True, True]


def test_an_unsolved_instance_is_an_error(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_ITERATIONS", 1000)
    with pytest.raises(ConvergenceError, match=r"trial 1, at lam = 1.0.*no feasible point"):
        run(parts={"loss": "box(-0.1, 0.1)", "delta": 3})


@pytest.mark.parametrize(
    ("parts", "options", "error", "message"),
    [
        ({"regularizer": "cone(0.3)"}, {}, TheoryError, "regularizer: .*descent_cone"),
        ({"loss": "from_envelope(c^2/(1 + tau))"}, {}, TheoryError, "loss: .*descent_cone"),
        ({"loss": "nuclear_norm"}, {}, TheoryError, "regularizer only"),
        ({"regularizer": "descent_cone(nonnegative_l1)"}, {}, TheoryError, "no subgradient"),
        ({"regularizer": "none"}, {}, TheoryError, "30 measurements do not determine 40"),
        ({}, {"lams": [1, 0]}, TheoryError, "without a penalty"),
        ({"noise": None}, {}, InputError, "noise: "),
        ({"signal": None}, {}, InputError, "signal: "),
        ({"loss": "huber(rho)"}, {}, InputError, "no value for rho"),
        ({"regularizer": "group_l1(6)"}, {}, InputError, "n = 36 or n = 42"),
        ({"regularizer": "nuclear_norm"}, {}, InputError, "n = 36 or n = 49"),
        ({"loss": "group_l1(4)"}, {}, InputError, "30 measurements .* n = 38 or n = 42"),
        ({"delta": 0.001}, {}, InputError, "no measurement.* n = 501"),
        ({}, {"n": 10**5}, LimitError, "n: .*50,000,000"),
        ({}, {"trials": 10**6}, LimitError, "trials: .*100,000"),
        ({}, {"n": 2.5}, InputError, "n: expected a whole number"),
        ({}, {"trials": 0}, InputError, "trials: expected"),
        ({}, {"seed": -1}, InputError, "seed: expected"),
        ({}, {"lams": [float("nan")]}, InputError, "lam: expected"),
        ({}, {"design": "bernouli"}, InputError, "Did you mean bernoulli"),
    ],
)
def test_refusals(parts, options, error, message):
    with pytest.raises(error, match=message):
        run(parts=parts, **options)
