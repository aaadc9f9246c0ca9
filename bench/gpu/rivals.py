"""PyTorch and CuPy on the same jobs, through the translations in bench/peers."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import workloads
from gpu.journal import Journal
from gpu.timing import ROUNDS, least_times
from native import Array, Call
from tree import Node
from variations import Case


@dataclasses.dataclass
class Rival:
    description: str
    forms: Callable[[workloads.Workload, int], Iterator[Call]]
    upload: Callable[[Array], Any]
    download: Callable[[Any], Array]
    finish: Call


def pytorch(is_software: bool) -> Rival:
    torch, peer = importlib.import_module("torch"), importlib.import_module("peers.pytorch")
    device = "cpu" if is_software else "cuda"
    return Rival(
        f"{torch.__version__} on {'the CPU' if is_software else torch.cuda.get_device_name()}",
        peer.forms,
        lambda array: peer.tensor(array).to(device, copy=True),
        lambda tensor: tensor.cpu().numpy(),
        getattr(torch, device).synchronize,
    )


def cupy(is_software: bool) -> Rival:
    """NumPy's functions hand CuPy's arrays over to CuPy."""
    module = importlib.import_module("cupy")
    runtime = module.cuda.runtime
    return Rival(
        f"{module.__version__} on {runtime.getDeviceProperties(0)['name'].decode()}",
        importlib.import_module("peers.numpy").forms,
        module.asarray,
        module.asnumpy,
        runtime.deviceSynchronize,
    )


RIVALS = {"PyTorch": pytorch, "CuPy": cupy}


def uploaded(workload: workloads.Workload, rival: Rival) -> workloads.Workload:
    @functools.cache
    def visit(node: Node) -> Node:
        value = node.value if node.operands else rival.upload(node.value)
        return Node(node.kind, value, list(map(visit, node.operands)), node.args)

    results, outputs = map(visit, workload.results), map(rival.upload, workload.outputs)
    return dataclasses.replace(workload, results=list(results), outputs=list(outputs))


def measure(rival: Rival, workload: workloads.Workload, rounds: int) -> dict[str, Any]:
    calls = list(rival.forms(uploaded(workload, rival), 1))
    is_exact = all(workload.is_right(map(rival.download, call())) for call in calls)
    noise = workloads.allocate((workload.traffic // 2,), np.uint8, None)
    dst, src = rival.upload(noise), rival.upload(noise)
    copy, *times = least_times([lambda: dst.__setitem__(..., src), *calls], rival.finish, rounds)
    return {"seconds": min(times), "copy": copy, "is_exact": is_exact}


def run(cases: list[Case], is_software: bool, journal: Journal) -> None:
    """What a rival cannot do is no failure of ours."""
    rivals = {}
    for name, find in RIVALS.items():
        with journal.attempt(f"Loading {name}", otherwise="note"):
            rivals[name] = find(is_software)
            journal.add("rival", [name, rivals[name].description])
    for case in cases if rivals else ():
        if journal.is_late:
            journal.add("note", f"There was no time for the rivals from {case['name']} on.")
            return
        workload = workloads.build(case, None)
        for name, rival in rivals.items():
            with journal.attempt(f"{name} on {case['name']}", otherwise="note"):
                result = measure(rival, workload, 1 if is_software else ROUNDS)
                journal.add("rival's row", {"rival": name, "name": case["name"], **result})
