"""Each idiom under `fuse` beside the plain function, on one thread, with fresh results."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

import restride
from idioms import IDIOMS, described

CALLS, ROUNDS, SHAPES = 7, 5, 24


def seconds(function: Callable[..., Any], arguments: Any) -> float:
    start = time.perf_counter()
    result = function(*arguments)
    stop = time.perf_counter()
    del result
    return stop - start


def race(name: str) -> tuple[float, float, float]:
    """The plain function's time, and the gains at one shape and with a new shape in every call."""
    plain, make = IDIOMS[name]
    both, arguments = (plain, restride.fuse(plain, threads=1)), make(0)
    wanted, got = (described(f(*arguments)) for f in both)
    if wanted != got:
        raise SystemExit(f"wrong result for {name}")
    rounds = [
        [statistics.median(seconds(f, arguments) for _ in range(CALLS)) for f in both]
        for _ in range(ROUNDS)
    ]
    fixed = [statistics.median(times) for times in zip(*rounds, strict=True)]
    # Each function gets arguments of its own, so neither warms the cache for the other.
    calls = [[seconds(f, make(v)) for f in both] for v in range(1, SHAPES + 1)]
    changing = [statistics.median(times) for times in zip(*calls, strict=True)]
    return fixed[0], fixed[0] / fixed[1], changing[0] / changing[1]


def main() -> None:
    torch.set_num_threads(1)
    print(
        f"{'times faster than the plain function':38}{'plain, us':>10}{'fixed':>8}{'changing':>10}"
    )
    results = []
    for name in IDIOMS:
        if not sys.argv[1:] or any(part in name for part in sys.argv[1:]):
            results.append(result := race(name))
            print(f"{name:38}{result[0] * 1e6:10.0f}{result[1]:8.2f}{result[2]:10.2f}", flush=True)
    _, fixed, changing = map(statistics.median, zip(*results, strict=True))
    print(f"{f'median of {len(results)}':48}{fixed:8.2f}{changing:10.2f}")
    print(f"{'target':48}{3:8.2f}{2:10.2f}")


if __name__ == "__main__":
    main()
