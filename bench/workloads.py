"""The cases of workloads.json, as arrays and as trees of operations."""

from __future__ import annotations

import functools
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from native import Array
from tree import Node, trace


@functools.cache
def random_words(is_float32: bool) -> Array:
    """A prime number of them, so that repeating them hides no misplaced element."""
    words = np.random.default_rng(0).integers(0, 2**64, 1_000_003, np.uint64)
    if is_float32:  # from 2^-15 to 2: casts of NaNs need not agree
        return words & np.uint64(0xBFFFFFFF_BFFFFFFF) | np.uint64(0x38000000_38000000)
    return words & np.uint64(0xBFFFBFFF_BFFFBFFF)  # nor need a peer keep a NaN of 16 bits


def allocate(shape: tuple[int, ...], dtype: Any, offset: int, seed: int = 0) -> Array:
    """Random bits that start `offset` bytes into a page. NumPy asks for huge pages from 4 MiB."""
    count = math.prod(shape) * np.dtype(dtype).itemsize // 8 + 1024
    words = np.resize(np.roll(random_words(np.dtype(dtype) == np.float32), 7919 * seed), count)
    words = words if words.nbytes > 4 << 20 else words.copy()
    return np.ndarray(shape, dtype, words, -words.ctypes.data % 4096 + offset)


@dataclass
class Workload:
    text: str
    inputs: dict[str, Array]
    results: list[Node]
    expected: list[Array]
    outputs: list[Array]

    @property
    def traffic(self) -> int:
        """Bytes written and read. No more elements are read than are written, or than there are."""
        inputs = self.inputs.values()
        most = sum(array.size for array in self.outputs) * max(x.itemsize for x in inputs)
        return sum(y.nbytes for y in self.outputs) + min(most, sum(x.nbytes for x in inputs))

    def is_right(self, results: Any) -> bool:
        return all(
            np.array_equal(
                np.asarray(got).reshape(-1).view(np.uint8), wanted.ravel().view(np.uint8)
            )
            for got, wanted in zip(results, self.expected, strict=True)
        )


def build(case: dict[str, Any], offset: int) -> Workload:
    inputs = {
        name: allocate(tuple(spec["shape"]), spec["dtype"], offset, seed)
        for seed, (name, spec) in enumerate(case["inputs"].items())
    }
    results = trace(case["expr"], inputs)
    expected = [np.ascontiguousarray(result.value) for result in results]
    outputs = [allocate(array.shape, array.dtype, offset) for array in expected]
    return Workload(case["expr"], inputs, results, expected, outputs)


def select(path: Path, groups: str, match: str, scale: int) -> list[dict[str, Any]]:
    cases = [
        case
        for case in json.loads(path.read_text())
        if case["group"] in groups.split(",") and re.search(match, case["name"])
        if scale == 1 or "reshape" not in case["expr"]
    ]
    for case in cases:
        for spec in case["inputs"].values():
            spec["shape"][0] *= scale
    if not cases:
        raise SystemExit(f"no workload of the groups '{groups}' matches '{match}'")
    return cases
