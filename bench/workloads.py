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
from variations import Case

PAGE = 4096


@functools.cache
def random_words(is_float32: bool) -> Array:
    """A prime number of them, so that repeating them hides no misplaced element."""
    words = np.random.default_rng(0).integers(0, 2**64, 1_000_003, np.uint64)
    if is_float32:  # from 2^-15 to 2: casts of NaNs need not agree
        return words & np.uint64(0xBFFFFFFF_BFFFFFFF) | np.uint64(0x38000000_38000000)
    return words & np.uint64(0xBFFFBFFF_BFFFBFFF)  # nor need a peer keep a NaN of 16 bits


def allocate(shape: tuple[int, ...], dtype: Any, offset: int | None, seed: int = 0) -> Array:
    """Random bits, where NumPy's allocator puts them or else `offset` bytes into a page. NumPy asks
    for huge pages from 4 MiB."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if offset is None:
        memory = np.empty(size, np.uint8)
    else:
        memory = np.empty(size + PAGE + offset, np.uint8)
        memory = memory[-memory.ctypes.data % PAGE + offset :][:size]
    noise = np.roll(random_words(np.dtype(dtype) == np.float32), 7919 * seed).view(np.uint8)
    for start in range(0, size, noise.size):
        memory[start : start + noise.size] = noise[: size - start]
    return np.ndarray(shape, dtype, memory)


def traffic(inputs: Any, outputs: Any, reads: int = 1) -> int:
    """Bytes written and read. For each element that is written, no more than `reads` are read; nor
    more in all than there are."""
    most = reads * sum(y.size for y in outputs) * max((x.itemsize for x in inputs), default=0)
    return int(sum(y.nbytes for y in outputs) + min(most, sum(x.nbytes for x in inputs)))


@dataclass
class Workload:
    text: str
    inputs: dict[str, Array]
    results: list[Node]
    expected: list[Array]
    outputs: list[Array]

    @functools.cached_property
    def traffic(self) -> int:
        """A take reads only the rows that it picks."""
        node = self.results[0]
        if node.kind == "take":
            table, indices = (operand.value for operand in node.operands)
            picked = np.take(table, np.unique(indices), *node.args)
            return int(picked.nbytes + indices.nbytes + node.value.nbytes)
        return traffic(list(self.inputs.values()), self.outputs, node.reads())

    def is_right(self, results: Any) -> bool:
        return all(
            np.array_equal(
                np.asarray(got).reshape(-1).view(np.uint8), wanted.ravel().view(np.uint8)
            )
            for got, wanted in zip(results, self.expected, strict=True)
        )


def make_input(spec: dict[str, Any], offset: int | None, seed: int) -> Array:
    array = allocate(tuple(spec["shape"]), spec["dtype"], offset, seed)
    if "below" in spec:
        array %= spec["below"]
    elif array.dtype == np.float64:  # in the range of any integer type, where casts are defined
        array[...] = np.random.default_rng(seed).uniform(0, 127, array.shape)
    return array


def build(case: Case, offset: int | None) -> Workload:
    specs = enumerate(case["inputs"].items())
    inputs = {name: make_input(spec, offset, seed) for seed, (name, spec) in specs}
    results = trace(case["expr"], inputs)
    expected = [np.ascontiguousarray(result.value) for result in results]
    outputs = [allocate(array.shape, array.dtype, offset) for array in expected]
    return Workload(case["expr"], inputs, results, expected, outputs)


def select(path: Path, groups: str, match: str, scale: int) -> list[Case]:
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
