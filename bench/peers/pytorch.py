"""Eager PyTorch: into the output, or into a new tensor where that has a faster path."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from native import Array, Call
from peers.eager import always, compose, in_turn
from tree import UFUNCS, Node, as_slices
from workloads import Workload

VERSION = torch.__version__
RENAMED = {
    "conjugate": "conj_physical",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}


def tensor(array: Array) -> Any:
    """PyTorch has few operations on uint16. What is on a GPU is a tensor already."""
    if torch.is_tensor(array):
        return array
    if array.dtype.kind == "V":  # a type of ml_dtypes
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array.view(np.int16) if array.dtype == np.uint16 else array)


def index(x: Call, ranges: Any) -> Call:
    flipped = [axis for axis, r in enumerate(ranges) if r.step < 0]
    slices = as_slices([r[::-1] if r.step < 0 else r for r in ranges])
    return (lambda: x()[slices].flip(flipped)) if flipped else lambda: x()[slices]


def pad(x: Call, widths: Any, mode: str, value: int) -> Call:
    pairs = list(widths if mode == "constant" else widths[2:])
    flat = [width for pair in reversed(pairs) for width in pair]
    return lambda: torch.nn.functional.pad(x(), flat, mode, value or None)


def operation(node: Node, x: Call) -> Call:
    if node.kind == "index":
        return index(x, node.args)
    if node.kind == "pad":
        return pad(x, *node.args)
    dtype = tensor(np.empty(0, node.value.dtype)).dtype
    return {
        "transpose": lambda: x().permute(node.args),
        "reshape": lambda: x().reshape(node.value.shape),
        "astype": lambda: x().to(dtype),
        "roll": lambda: x().roll(*node.args),
        "repeat": lambda: x().repeat_interleave(*node.args),
        "broadcast_to": lambda: x().expand(*node.args),
    }[node.kind]


def translate(node: Node, operands: list[Call], array: Array | None) -> Call:
    out = None if array is None else tensor(array)
    if node.kind in ("input", "constant"):
        return always(tensor(node.value))
    if node.kind == "take":
        indices = tensor(node.operands[1].value.astype(np.int64).ravel())
        return lambda: operands[0]().index_select(node.args[0], indices)
    if node.kind == "concatenate":
        return lambda: torch.cat([part() for part in operands], node.args[0], out=out)
    if node.kind in (*UFUNCS, "where"):
        function = getattr(torch, RENAMED.get(node.kind, node.kind))
        return lambda: function(*(operand() for operand in operands), out=out)
    if out is None:
        return operation(node, operands[0])
    source = operands[0] if node.kind == "astype" else operation(node, operands[0])
    return lambda: out.copy_(source())


def translate_fresh(node: Node, operands: list[Call], array: Array | None) -> Call:
    call = translate(node, operands, None)
    return call if array is None else lambda: call().contiguous()


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    torch.set_num_threads(threads)
    out = workload.outputs[0]
    if isinstance(out, np.ndarray) and out.dtype.kind == "V":  # NumPy cannot read such a tensor
        yield in_turn([compose(workload, translate)], workload.outputs)
        return
    yield compose(workload, translate)
    if workload.results[0].kind != "transpose":
        yield compose(workload, translate_fresh)
