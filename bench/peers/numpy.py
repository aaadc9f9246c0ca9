"""NumPy: views where it can, and the last step straight into the output."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from native import Array, Call
from peers.eager import always, compose
from tree import UFUNCS, Node, as_slices
from workloads import Workload

VERSION = np.__version__


def copied(out: Array, source: Array) -> Array:
    np.copyto(out, source, "unsafe")
    return out


def translate(node: Node, operands: list[Call], out: Any) -> Call:
    kind, args = node.kind, node.args
    if kind in ("input", "constant"):
        return always(node.value)
    if kind == "concatenate":
        return lambda: np.concatenate([part() for part in operands], args[0], out=out)
    x = operands[0]
    if kind in UFUNCS:
        return lambda: getattr(np, kind)(*(operand() for operand in operands), out=out)
    if kind == "where":  # which has no out=
        return lambda: np.where(x(), operands[1](), operands[2]())
    if kind == "take":
        return lambda: np.take(x(), operands[1](), args[0], out=out, mode="clip")  # not buffered
    if out is not None:
        source = x if kind == "astype" else translate(node, operands, None)
        return lambda: copied(out, source())
    slices = as_slices(args) if kind == "index" else ()
    fill = {"constant_values": args[2]} if kind == "pad" and args[1] == "constant" else {}
    return {
        "index": lambda: x()[slices],
        "transpose": lambda: x().transpose(args),
        "reshape": lambda: x().reshape(node.value.shape),
        "astype": lambda: x().astype(node.value.dtype),
        "roll": lambda: np.roll(x(), *args),
        "repeat": lambda: np.repeat(x(), *args),
        "broadcast_to": lambda: np.broadcast_to(x(), *args),
        "pad": lambda: np.pad(x(), args[0], args[1], **fill),
    }[kind]


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    yield compose(workload, translate)
