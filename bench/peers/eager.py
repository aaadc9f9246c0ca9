"""What the peers that run one operation at a time share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from native import Array, Call
from tree import Node, without_last_reshapes
from workloads import Workload

# Gives the call for a node, from those for its operands. It writes `out` if it can.
Translate = Callable[[Node, list[Call], Array | None], Call]


def compose(workload: Workload, translate: Translate) -> Call:
    def visit(node: Node, out: Array | None = None) -> Call:
        return translate(node, [visit(operand) for operand in node.operands], out)

    nodes = map(without_last_reshapes, workload.results)
    calls = [
        visit(node, out.reshape(node.value.shape))
        for node, out in zip(nodes, workload.outputs, strict=True)
    ]
    return lambda: [call() for call in calls]


def always(value: Any) -> Call:
    return lambda: value


def in_turn(calls: list[Call], outputs: list[Array]) -> Call:
    return lambda: ([call() for call in calls], outputs)[1]
