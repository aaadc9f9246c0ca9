"""ONNX Runtime: an optimised session, with its inputs and outputs bound once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime

from native import Array, Call
from peers import PeerLacksError
from tree import Node
from workloads import Workload

VERSION = onnxruntime.__version__
ARITHMETIC = {
    **{"negative": "Neg", "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div"},
    **{"bitwise_and": "BitwiseAnd", "bitwise_or": "BitwiseOr"},
    **{"greater": "Greater", "where": "Where"},
}


def type_of(array: Array) -> Any:
    return onnx.helper.np_dtype_to_tensor_dtype(array.dtype)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.names: dict[Node, str] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        return self.add("Constant", value=onnx.numpy_helper.from_array(np.asarray(value, dtype)))

    def slice(self, x: str, ranges: dict[int, range]) -> str:
        rows = [
            (r.start, r.stop if r.stop >= 0 else -(2**62), i, r.step) for i, r in ranges.items()
        ]
        return self.add("Slice", x, *map(self.constant, zip(*rows, strict=True)))

    def roll(self, x: str, node: Node) -> str:
        for shift, axis in zip(*node.args, strict=True):
            whole = range(node.value.shape[axis])
            parts = [self.slice(x, {axis: part}) for part in (whole[-shift:], whole[:-shift])]
            x = self.add("Concat", *parts, axis=axis)
        return x

    def visit(self, node: Node) -> str:
        kind, args, value = node.kind, node.args, node.value
        if node in self.names:
            return self.names[node]
        if kind in ("repeat", "conjugate") or value.dtype.kind == "V":
            raise PeerLacksError
        xs = list(map(self.visit, node.operands))
        if kind == "bitwise_or":  # ONNX does not promote
            xs = [self.add("Cast", x, to=type_of(value)) for x in xs]
        self.names[node] = {
            "input": lambda: str(args[0]),
            "constant": lambda: self.constant(value, value.dtype),
            "index": lambda: self.slice(xs[0], dict(enumerate(args))),
            "transpose": lambda: self.add("Transpose", *xs, perm=args),
            "reshape": lambda: self.add("Reshape", *xs, self.constant(value.shape)),
            "astype": lambda: self.add("Cast", *xs, to=type_of(value)),
            "concatenate": lambda: self.add("Concat", *xs, axis=args[0]),
            "take": lambda: self.add(
                "Gather", xs[0], self.add("Cast", xs[1], to=onnx.TensorProto.INT64), axis=args[0]
            ),
            "broadcast_to": lambda: self.add("Expand", *xs, self.constant(value.shape)),
            "left_shift": lambda: self.add("BitShift", *xs, direction="LEFT"),
            "right_shift": lambda: self.add("BitShift", *xs, direction="RIGHT"),
            "roll": lambda: self.roll(xs[0], node),
            "pad": lambda: self.add(
                "Pad",
                *xs,
                self.constant(np.ravel(args[0], "F")),
                self.constant(args[2], value.dtype),
                mode=args[1],
            ),
        }.get(kind, lambda: self.add(ARITHMETIC[kind], *xs))()
        return self.names[node]


def movable(array: Array) -> Array:
    """ONNX Runtime has no complex numbers."""
    return array.view(np.int64) if array.dtype == np.complex64 else array


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    graph = Graph()
    inputs = {name: movable(x) for name, x in workload.inputs.items()}
    outputs = dict(
        zip(map(graph.visit, workload.results), map(movable, workload.outputs), strict=True)
    )
    declared = (
        [onnx.helper.make_tensor_value_info(name, type_of(x), x.shape) for name, x in side.items()]
        for side in (inputs, outputs)
    )
    model = onnx.helper.make_model_gen_version(
        onnx.helper.make_graph(graph.nodes, "workload", *declared),
        opset_imports=[onnx.helper.make_opsetid("", 19)],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # when a run ends
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:  # for one of its types
        raise PeerLacksError from None
    binding = session.io_binding()
    for bind, side in (binding.bind_input, inputs), (binding.bind_output, outputs):
        for name, x in side.items():
            bind(name, "cpu", 0, x.dtype.type, x.shape, x.ctypes.data)
    yield lambda: (session.run_with_iobinding(binding), workload.outputs)[1]
