"""Solves seeded random problems and checks each. From the checkout's root:

python -m scripts.random_problems [COUNT] [FIRST_SEED] [SECONDS_FOR_EACH]
"""

import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from tests.random_problems import as_text, confirm, draw, solve


class Trial(NamedTuple):
    prefix: str  # of its outcome
    arguments: tuple[str, ...]
    confirm: Callable[[Any], str]


def pose(seed: int) -> Trial:
    case = draw(seed)
    return Trial("", as_text(case), partial(confirm, case))


def attempt(pose: Callable[[int], Trial], limit: int, seed: int) -> tuple[str, float, float]:
    """The outcome, and the seconds taken to solve and to substitute. Only the first is limited."""
    trial, start = pose(seed), time.process_time()
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, limit)
    try:
        try:
            solution = solve(trial.arguments)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            solving = time.process_time() - start
        outcome = trial.confirm(solution)
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) and solving < limit / 2:
            raise  # the user's, not the timer's
        outcome = "UNFINISHED" if isinstance(error, KeyboardInterrupt) else "FAILED"
        print(f"seed {seed}: {outcome}: {trial.arguments}: {error}", flush=True)
    return trial.prefix + outcome, solving, time.process_time() - start - solving


def report(task: str, seconds: tuple[float, ...], seeds: range) -> None:
    ranked = sorted(zip(seconds, seeds, strict=True))
    median, high = (ranked[len(ranked) * share // 100][0] for share in (50, 99))
    print(f"seconds to {task}: median {median:.2f}, 99% {high:.1f}")
    print("  slowest:", ", ".join(f"{taken:.1f} (seed {seed})" for taken, seed in ranked[:-6:-1]))


def run(pose: Callable[[int], Trial], seeds: range, limit: int) -> None:
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(attempt, pose, limit), seeds)
        outcomes, solving, substituting = zip(*results, strict=True)
    for outcome, number in sorted(Counter(outcomes).items()):
        print(f"{number:6} {outcome}")
    report("solve", solving, seeds)
    report("substitute", substituting, seeds)
    sys.exit(any(outcome.endswith(("FAILED", "UNFINISHED")) for outcome in outcomes))


def main(count: int = 5000, first: int = 0, limit: int = 60) -> None:
    run(pose, range(first, first + count), limit)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
