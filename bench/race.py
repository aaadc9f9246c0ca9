"""Timing one workload beside a plain copy and the peers, as docs/performance.md describes."""

from __future__ import annotations

import contextlib
import importlib
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import workloads
from native import Call, Native, RefusedError
from peers import PeerLacksError
from peers.eager import in_turn
from variations import Case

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
    baseline: float  # of another build, or NaN
    extra_kib: int
    peers: dict[str, float] = field(default_factory=dict)
    inexact: list[str] = field(default_factory=list)  # peers whose bits differ from NumPy's

    @property
    def share(self) -> float:
        return self.limit / self.ours

    @property
    def gain(self) -> float:
        return self.baseline / self.ours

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
        order = list(enumerate(contenders))
        for i, (name, call) in reversed(order) if turn % 2 else order:  # each warms the next's data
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


def forms_of(peer: str, workload: workloads.Workload, threads: int) -> list[Call]:
    try:
        return list(importlib.import_module("peers." + peer).forms(workload, threads))
    except PeerLacksError:
        return []


@dataclass
class Rules:
    native: Native
    baseline: Native | None
    peers: list[str]
    threads: int
    rounds: int
    offset: int | None


def measure(case: Case, rules: Rules) -> Result:
    builds = {"ours": rules.native}
    plans = [rules.native.plan(case["expr"], case["inputs"], rules.threads)]
    if rules.baseline:
        with contextlib.suppress(RefusedError):  # it may be older than the operation
            plans.append(rules.baseline.plan(case["expr"], case["inputs"], rules.threads))
            builds["baseline"] = rules.baseline
    workload = workloads.build(case, rules.offset)
    contenders = [
        (name, build.runner(plan, list(workload.inputs.values()), workload.outputs))
        for (name, build), plan in zip(builds.items(), plans, strict=True)
    ]
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_kib("VmRSS")
    contenders[0][1]()
    extra_kib = max(resident_kib("VmHWM") - before, 0)
    for name, call in contenders:
        if not check(workload, in_turn([call], workload.outputs)):
            raise SystemExit(f"{case['name']}: restride ({name}) gives a wrong result")

    size = workload.traffic // 2
    src, dst = (workloads.allocate((size,), np.uint8, rules.offset) for _ in range(2))
    for streaming in (False, True):
        contenders.append(("limit", rules.native.plain_copy(dst, src, streaming, rules.threads)))
    inexact = []
    for peer in rules.peers:
        for call in forms_of(peer, workload, rules.threads):
            contenders.append((peer, call))
            inexact += [] if check(workload, call) else [peer]
    best = race(contenders, rules.peers, rules.rounds)
    times = best.pop("limit"), best.pop("ours"), best.pop("baseline", math.nan)
    return Result(case["group"], case["name"], workload.traffic, *times, extra_kib, best, inexact)
