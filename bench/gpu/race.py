"""The workloads with their tensors on the device, beside a copy from buffer to buffer."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import gles
import workloads
from gpu.journal import Journal
from gpu.resident import checked_job, ways_of
from gpu.timing import ROUNDS, least_times
from native import Call
from variations import Case

WORKLOADS = Path(__file__).parents[1] / "workloads.json"
TARGETS = {"core": 0.8, "layout": 0.7, "fused": None}
LARGE = 4 << 20  # bytes of input, above which a target applies
LARGEST_GROWN = 256 << 20
CALLS_TO_OUTLAST = 4  # a job is grown until its copy takes as long as so many empty calls
SMALL_EXTENT, SMALL_BYTES = 48, 2 << 20  # on a software renderer


def input_bytes(case: Case) -> int:
    specs = case["inputs"].values()
    return sum(math.prod(spec["shape"]) * np.dtype(spec["dtype"]).itemsize for spec in specs)


def grown(case: Case, wanted_bytes: float) -> Case:
    """By a power of two along the first axis."""
    case = copy.deepcopy(case)
    while input_bytes(case) < wanted_bytes and 2 * input_bytes(case) <= LARGEST_GROWN:
        case["growth"] = 2 * case.get("growth", 1)
        for spec in case["inputs"].values():
            spec["shape"][0] *= 2
    return case


def shrunk(case: Case) -> Case | None:
    case = copy.deepcopy(case)
    for spec in case["inputs"].values():
        spec["shape"] = [min(extent, SMALL_EXTENT) for extent in spec["shape"]]
    return None if "reshape" in case["expr"] or input_bytes(case) > SMALL_BYTES else case


@contextmanager
def plain_copy(device: gles.Gles, size: int) -> Iterator[Call]:
    """The faster of the driver's copy and a shader's. On an H100 they differ 15 times."""
    noise = workloads.allocate((size,), np.uint8, None)
    with ExitStack() as stack:
        dst, src = (
            stack.enter_context(device.tensors(device.native.tensors([noise]))) for _ in "ab"
        )
        device.transfer(src[0], noise)  # a GPU may compress memory that holds only zeros
        calls: list[Call] = [partial(device.transfer, dst[0], src[0])]
        if device.has_compute:
            specs = {"x": {"dtype": "uint8", "shape": [size]}}
            plan = stack.enter_context(device.plan("x", specs, "gles"))
            calls.append(partial(device.run, plan, src, dst))
        times = least_times(calls, device.finish, rounds=1)
        yield calls[times.index(min(times))]


def measure(device: gles.Gles, case: Case, journal: Journal, rounds: int) -> None:
    workload = workloads.build(case, None)
    with ExitStack() as stack:
        calls = {"copy": stack.enter_context(plain_copy(device, workload.traffic // 2))}
        for way in (way for way in ways_of(device) if way != "unpacked"):
            with journal.attempt(f"{case['name']} on {way}"):
                job = checked_job(device, way, workload.text, workload.inputs, workload.expected)
                calls[way] = stack.enter_context(job)
            journal.add("test", ["workloads", way, "passed" if way in calls else "failed"])
        times = least_times(list(calls.values()), device.finish, rounds)
    seconds = dict(zip(calls, times, strict=True))
    journal.add("row", {"case": case, "traffic": workload.traffic, "seconds": seconds})


def run(device: gles.Gles, journal: Journal, match: str) -> None:
    rounds = 1 if device.is_software else ROUNDS
    size = SMALL_BYTES if device.is_software else LARGEST_GROWN
    with plain_copy(device, 16) as tiny, plain_copy(device, size) as large:
        empty_call, large_copy = least_times([tiny, large], device.finish, rounds)
    journal.add("empty call", empty_call)

    late = []
    for case in workloads.select(WORKLOADS, ",".join(TARGETS), match, 1):
        case["target"] = TARGETS[case["group"]] if input_bytes(case) > LARGE else None
        wanted_bytes = CALLS_TO_OUTLAST * empty_call * size / large_copy if case["target"] else 0
        sized = shrunk(case) if device.is_software else grown(case, wanted_bytes)
        if journal.is_late:
            late.append(case["name"])
        elif sized:
            with journal.attempt(case["name"]):
                measure(device, sized, journal, rounds)
    if late:
        journal.add("failure", f"There was no time to race {', '.join(late)}.")
