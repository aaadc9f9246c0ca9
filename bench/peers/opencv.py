"""OpenCV: its image functions wherever the axes can be read as images, or else its general ones.
It takes no part in jobs with casts, arithmetic, pads or rolls."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from native import Array, Call
from peers import PeerLacksError
from peers.eager import always, compose
from tree import Node, as_slices, merged_transpose
from workloads import Workload

VERSION = cv2.__version__
MOVABLE = {1: np.uint8, 2: np.uint16, 4: np.float32, 8: np.float64}
MAX_PLANES, LARGEST_PIXEL = 16, 32


def view(array: Array, *shape: int) -> Array:
    return array.reshape(shape).view(MOVABLE[array.itemsize])


def transpose_images(x: Array, y: Array, batch: int, rows: int, columns: int, depth: int) -> None:
    images = view(x, batch, rows, columns, depth), view(y, batch, columns, rows, depth)
    for src, dst in zip(*images, strict=True):
        if depth == 1 and columns <= MAX_PLANES:
            cv2.split(src.reshape(1, rows, columns), list(dst.reshape(columns, 1, rows)))
        elif depth == 1 and rows <= MAX_PLANES:
            cv2.merge(list(src.reshape(rows, 1, columns)), dst.reshape(1, columns, rows))
        else:
            cv2.transpose(src, dst)


def transpose(node: Node, x: Call, out: Array) -> Call:
    shape, order = merged_transpose(node.operands[0].value.shape, node.args)
    images = {
        (1, 0): [1, *shape, 1],
        (0, 2, 1): [*shape, 1],
        (1, 0, 2): [1, *shape],
        (0, 2, 1, 3): shape,
    }.get(tuple(order))
    if images and images[3] * out.itemsize <= LARGEST_PIXEL:
        return lambda: transpose_images(x(), out, *images)
    dst = cv2.Mat(view(out, *(shape[axis] for axis in order)), wrap_channels=False)
    return lambda: cv2.transposeND(cv2.Mat(view(x(), *shape), wrap_channels=False), order, dst)


def flip(x: Call, axis: int, out: Array) -> Call:
    shape = -1, out.shape[axis], math.prod(out.shape[axis + 1 :])
    return lambda: cv2.flip(view(x(), *shape), 1, view(out, *shape))


def concatenate(parts: list[Call], axis: int, out: Array) -> Call:
    rows = math.prod(out.shape[:axis])
    if out.size == rows * len(parts):
        return lambda: cv2.merge([view(x(), 1, rows) for x in parts], view(out, 1, rows, -1))
    return lambda: cv2.hconcat([view(x(), rows, -1) for x in parts], view(out, rows, -1))


def crop(node: Node, x: Call, axis: int, out: Array) -> Call:
    rows, part = math.prod(out.shape[:axis]), node.args[axis]
    width = math.prod(out.shape[axis + 1 :])
    columns = slice(part.start * width, part.stop * width)
    return lambda: cv2.copyTo(view(x(), rows, -1)[:, columns], None, view(out, rows, -1))


def operation(node: Node, operands: list[Call], out: Array) -> Call:
    if node.kind == "transpose":
        return transpose(node, operands[0], out)
    if node.kind == "concatenate":
        return concatenate(operands, node.args[0], out)
    if node.kind == "index":
        shape = node.operands[0].value.shape
        changed = [axis for axis, r in enumerate(node.args) if r != range(shape[axis])]
        if not changed:
            raise PeerLacksError
        axis = changed[0]
        if len(changed) == 1 and node.args[axis] == range(shape[axis])[::-1]:
            return flip(operands[0], axis, out)
        if len(changed) == 1 and as_slices(node.args)[axis].step == 1:
            return crop(node, operands[0], axis, out)
    raise PeerLacksError


def translate(node: Node, operands: list[Call], out: Any) -> Call:
    if node.kind == "input":
        return always(node.value)
    if node.kind == "reshape":
        return lambda: operands[0]().reshape(node.value.shape)
    out = np.zeros(node.value.shape, node.value.dtype) if out is None else out
    call = operation(node, operands, out)
    return lambda: (call(), out)[1]


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    cv2.setNumThreads(threads)
    yield compose(workload, translate)
