"""A job as strided copies, for a peer that offers nothing else."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from native import Array
from peers import PeerLacksError
from tree import Node, without_last_reshapes
from workloads import Workload


def is_view(node: Node) -> bool:
    return node.kind == "input" or (
        node.kind in ("index", "transpose", "reshape")
        and is_view(node.operands[0])
        and np.may_share_memory(node.value, node.operands[0].value)
    )


def copies_into(out: Array, node: Node) -> Iterator[tuple[Array, Array]]:
    if is_view(node):
        yield out, node.value
    elif node.kind == "astype" and is_view(node.operands[0]):
        yield out, node.operands[0].value
    elif node.kind == "transpose":
        yield from copies_into(out.transpose(np.argsort(node.args)), node.operands[0])
    elif node.kind == "concatenate":
        stops = np.cumsum([part.value.shape[node.args[0]] for part in node.operands])
        for room, part in zip(np.split(out, stops[:-1], node.args[0]), node.operands, strict=True):
            yield from copies_into(room, part)
    else:
        raise PeerLacksError


def copies(workload: Workload) -> Iterator[tuple[Array, Array]]:
    """Pairs of a destination and a source of the same shape. Their types may differ."""
    nodes = map(without_last_reshapes, workload.results)
    for node, out in zip(nodes, workload.outputs, strict=True):
        yield from copies_into(out.reshape(node.value.shape), node)
