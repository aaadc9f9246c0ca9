"""Timing one workload beside a plain copy and the peers, as docs/performance.md describes."""

from __future__ import annotations

import importlib
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import workloads
from native import Call, Native

SHORTEST_SAMPLE = 2e-4  # seconds
SAMPLES = 3  # in a row, so that each contender is also timed on a cache that it warmed
LONG_CALL = 0.02  # seconds: no cache holds such a job, so one sample a round is enough
SETTLING = 0.002  # seconds, for a peer's idle threads to stop spinning
OUTCLASSED = 1.5  # a peer this many times slower than another leaves after two rounds


@dataclass
class Result:
    group: str
    name: str
    traffic: int
    limit: float  # seconds, as all times here
    ours: float
    extra_kib: int
    peers: dict[str, float] = field(default_factory=dict)
    inexact: list[str] = field(default_factory=list)  # peers whose bits differ from NumPy's

    @property
    def share(self) -> float:
        return self.limit / self.ours

    @property
    def lead(self) -> float:
        return min(self.peers.values(), default=math.nan) / self.ours


def sample(call: Call, best: float) -> float:
    """Improves on the least time for one call."""
    for _ in range(SAMPLES):
        calls = max(1, round(SHORTEST_SAMPLE / best))
        start = time.perf_counter()
        for _ in range(calls):
            call()
        best = min(best, (time.perf_counter() - start) / calls)
        if best > LONG_CALL:
            break
    return best


def wait(seconds: float) -> None:
    """Without sleeping, which would slow the core down."""
    stop = time.perf_counter() + seconds
    while time.perf_counter() < stop:
        pass


def race(contenders: list[tuple[str, Call]], peers: list[str], rounds: int) -> dict[str, float]:
    """The least time of each name, in whichever form."""
    times = [math.inf] * len(contenders)
    for turn in range(rounds):
        rivals = [t for t, (name, _) in zip(times, contenders, strict=True) if name in peers]
        for i, (name, call) in enumerate(contenders):
            if turn < 2 or name not in peers or times[i] < OUTCLASSED * min(rivals):
                times[i] = sample(call, times[i])
                wait(SETTLING if name in peers else 0)
    slowest_first = sorted(zip(times, contenders, strict=True), key=lambda pair: -pair[0])
    return {name: seconds for seconds, (name, _) in slowest_first}


def resident_kib(name: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split(name + ":")[1].split()[0])


def check(workload: workloads.Workload, call: Call) -> bool:
    for array in workload.outputs:
        array.view(np.uint8).fill(0)
    return workload.is_right(call())


def measure(
    native: Native, case: dict[str, Any], peers: list[str], threads: int, rounds: int, offset: int
) -> Result:
    workload = workloads.build(case, offset)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_kib("VmRSS")
    ours = native.planned(workload.text, workload.inputs, workload.outputs, threads)
    ours()
    extra_kib = max(resident_kib("VmHWM") - before, 0)
    if not check(workload, lambda: (ours(), workload.outputs)[1]):
        raise SystemExit(f"{case['name']}: restride gives a wrong result")

    src, dst = (workloads.allocate((workload.traffic // 2,), np.uint8, offset) for _ in range(2))
    contenders = [("ours", ours)]
    contenders += [("limit", native.plain_copy(dst, src, s, threads)) for s in (False, True)]
    inexact = []
    for peer in peers:
        for call in importlib.import_module("peers." + peer).forms(workload, threads):
            contenders.append((peer, call))
            inexact += [] if check(workload, call) else [peer]
    best = race(contenders, peers, rounds)
    limit, seconds = best.pop("limit"), best.pop("ours")
    return Result(
        case["group"], case["name"], workload.traffic, limit, seconds, extra_kib, best, inexact
    )
