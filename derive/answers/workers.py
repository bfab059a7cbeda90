"""Runs independent tasks in this process, on all cores, or on a given executor."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, as_completed
from functools import cache, partial
from os import cpu_count
from signal import SIG_IGN, SIGINT, signal
from time import perf_counter
from typing import TypeVar

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

WORTH_A_POOL = 6.0  # seconds of work; a worker takes one or two to start
COMPILING = 0.5  # seconds
_libraries = cache(ThreadpoolController)


def run_all(
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    executor: Executor | None,
    on_done: Callable[[], None],
    *,
    long: bool = False,
    most_workers: int = 1024,
) -> list[Outcome]:
    """The outcomes in order. Unless the work is known to be `long`, the first tasks time it."""
    work = partial(_on_one_thread, work)
    with _libraries().limit(limits=1):  # threads share the limit, and would undo each other's
        if executor is not None:
            return _on_executor(executor, work, tasks, on_done)
        outcomes: list[Outcome] = []
        pace = 0.0
        for k, task in enumerate(tasks):
            left = len(tasks) - k
            workers = min(cpu_count() or 1, left, most_workers)
            if workers > 1 and (long or pace * left > WORTH_A_POOL):
                return outcomes + _on_cores(workers, work, tasks[k:], on_done)
            start = perf_counter()
            outcomes.append(work(task))
            seconds = perf_counter() - start
            # The first task also compiles, so it counts only until there is a second.
            pace += (seconds - pace) / k if k else max(seconds - COMPILING, 0)
            on_done()
        return outcomes


def _on_one_thread(work: Callable[[Task], Outcome], task: Task) -> Outcome:
    """The last digits of a BLAS sum depend on its threads, and workers need the cores anyway."""
    with _libraries().limit(limits=1):
        return work(task)


def _on_executor(
    executor: Executor,
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    on_done: Callable[[], None],
) -> list[Outcome]:
    futures: list[Future[Outcome]] = []
    try:
        futures.extend(executor.submit(work, task) for task in tasks)
        for future in as_completed(futures):
            future.result()
            on_done()
    except BaseException:  # a failure, or Ctrl-C
        for future in futures:
            future.cancel()
        raise
    return [future.result() for future in futures]


def _on_cores(
    most: int, work: Callable[[Task], Outcome], tasks: Sequence[Task], on_done: Callable[[], None]
) -> list[Outcome]:
    """Joblib's workers, unlike the standard library's, do not run the user's script again."""
    import joblib  # type: ignore[import-untyped, unused-ignore]

    # Ctrl-C reaches every process in a terminal. Only the parent should answer it.
    deaf = {"initializer": signal, "initargs": (SIGINT, SIG_IGN)}
    pool = joblib.Parallel(min(most, joblib.cpu_count()), "loky", "generator", **deaf)
    results, outcomes = pool(map(joblib.delayed(work), tasks)), []
    for outcome in results:
        outcomes.append(outcome)
        try:
            on_done()
        except BaseException as error:
            results.throw(error)  # stops the workers, and raises it again
    return outcomes
