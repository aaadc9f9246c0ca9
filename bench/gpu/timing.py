"""Timing calls that only queue work, as `restride bench` does on a GPU."""

from __future__ import annotations

import math
import time

from native import Call

SHORTEST_SAMPLE = 0.02  # seconds: a shorter one would time the wait for the device
ROUNDS = 7
LONGEST_RACE = 1.5  # seconds, after which no round starts


def least_times(contenders: list[Call], finish: Call, rounds: int = ROUNDS) -> list[float]:
    """The seconds for one call of each. They take turns."""
    best, counts = [math.inf] * len(contenders), [1] * len(contenders)
    stop = time.perf_counter() + LONGEST_RACE
    for _ in range(rounds):
        for i, call in enumerate(contenders):
            while True:
                finish()
                start = time.perf_counter()
                for _ in range(counts[i]):
                    call()
                finish()
                if (elapsed := time.perf_counter() - start) >= SHORTEST_SAMPLE:
                    break
                counts[i] *= 2
            best[i] = min(best[i], elapsed / counts[i])
        if time.perf_counter() > stop:
            break
    return best
