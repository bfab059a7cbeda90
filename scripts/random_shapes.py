"""Solves and checks the random problems with extreme shape parameters. From the root:

python -m scripts.random_shapes [COUNT] [FIRST_SEED] [SECONDS_FOR_EACH]
"""

import sys
from functools import partial

from scripts.random_problems import Trial, run
from tests.random_problems import as_text, confirm
from tests.random_shapes import draw


def pose(seed: int) -> Trial:
    case = draw(seed)
    return Trial("", as_text(case), partial(confirm, case))


def main(count: int = 800, first: int = 0, limit: int = 60) -> None:
    run(pose, range(first, first + count), limit)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
