"""libyuv, which has one thread. It mirrors images of up to 4 bytes a pixel, and for bytes it
transposes a plane, or splits and merges up to four."""

from __future__ import annotations

import ctypes as c
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from native import Array, Call
from peers import PeerLacksError
from peers.eager import in_turn
from tree import Node, merged_transpose, without_last_reshapes
from workloads import Workload

yuv = c.CDLL("libyuv.so")
VERSION = "of the system"
MIRRORS = {1: "MirrorPlane", 2: "MirrorUVPlane", 3: "RGB24Mirror", 4: "ARGBMirror"}
PLANES = {2: "UVPlane", 3: "RGBPlane", 4: "ARGBPlane"}


def call(name: str, images: list[Array], width: int, height: int) -> Call:
    arguments: list[Any] = []
    for image in images:
        arguments += [c.c_void_p(image.ctypes.data), image.strides[0]]
    return partial(getattr(yuv, name), *arguments, width, height)


def as_rows(planes: Any) -> list[Array]:
    """In libyuv's order: its ARGB has the bytes B, G, R and A."""
    rows = [plane.reshape(1, -1) for plane in planes]
    return [rows[i] for i in (2, 1, 0, 3)] if len(rows) == 4 else rows


def merge(planes: Any, out: Array) -> Call:
    images = [*as_rows(planes), out.reshape(1, -1)]
    return call("Merge" + PLANES[len(planes)], images, images[0].size, 1)


def transpose(src: Array, dst: Array) -> Call:
    rows, columns = src.shape
    if columns in PLANES:
        return call("Split" + PLANES[columns], [src.reshape(1, -1), *as_rows(dst)], rows, 1)
    return merge(src, dst) if rows in PLANES else call("TransposePlane", [src, dst], columns, rows)


def mirror(node: Node, x: Array, out: Array) -> Call:
    changed = [axis for axis, r in enumerate(node.args) if r != range(x.shape[axis])]
    axis = changed[0]
    width, pixel = x.shape[axis], x.strides[axis]
    if len(changed) > 1 or node.args[axis] != range(width)[::-1] or pixel not in MIRRORS:
        raise PeerLacksError
    height = math.prod(x.shape[:axis])
    return call(MIRRORS[pixel], [x.reshape(height, -1), out.reshape(height, -1)], width, height)


def calls_for(node: Node, out: Array) -> list[Call]:
    xs = [operand.value for operand in node.operands]
    if any(operand.kind != "input" for operand in node.operands):
        raise PeerLacksError
    if node.kind == "index":
        return [mirror(node, xs[0], out)]
    if node.kind == "concatenate" and out.itemsize == 1 and len(xs) in PLANES:
        if node.args[0] == out.ndim - 1 and out.shape[-1] == len(xs):
            return [merge(xs, out)]
    elif node.kind == "transpose" and out.itemsize == 1:
        shape, order = merged_transpose(xs[0].shape, node.args)
        if order in ([1, 0], [0, 2, 1]):
            rows, columns = shape[-2:]
            images = xs[0].reshape(-1, rows, columns), out.reshape(-1, columns, rows)
            return list(map(transpose, *images))
    raise PeerLacksError


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    jobs = zip(map(without_last_reshapes, workload.results), workload.outputs, strict=True)
    yield in_turn([call for job in jobs for call in calls_for(*job)], workload.outputs)
