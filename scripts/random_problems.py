"""Solves seeded random problems and checks each. From the checkout's root:

python -m scripts.random_problems [COUNT] [FIRST_SEED] [SECONDS_FOR_EACH]
"""

import signal
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.random_problems import as_text, check, draw


def attempt(limit: int, seed: int) -> tuple[str, float]:
    start = time.process_time()
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, limit)
    try:
        outcome = check(seed)
    except (Exception, KeyboardInterrupt) as error:
        seconds = time.process_time() - start
        if isinstance(error, KeyboardInterrupt) and seconds < limit / 2:
            raise  # the user's, not the timer's
        outcome = "UNFINISHED" if isinstance(error, KeyboardInterrupt) else "FAILED"
        print(f"seed {seed}: {outcome}: {as_text(draw(seed))}: {error}", flush=True)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return outcome, time.process_time() - start


def main(count: int = 5000, first: int = 0, limit: int = 15) -> None:
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(attempt, limit), range(first, first + count))
        outcomes, seconds = zip(*results, strict=True)
    for outcome, number in Counter(outcomes).most_common():
        print(f"{number:6} {outcome}")
    ranked = sorted(seconds)
    print(f"seconds: median {ranked[count // 2]:.2f}, 99% {ranked[count * 99 // 100]:.1f}")
    sys.exit(not {"FAILED", "UNFINISHED"}.isdisjoint(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
