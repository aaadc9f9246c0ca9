"""oneDNN's reorder, through its C interface. It takes the jobs whose results are views of the
inputs, or concats of such views, with one cast at most."""

from __future__ import annotations

import ctypes as c
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from native import Array, Call
from peers import PeerLacksError
from peers.eager import in_turn
from peers.views import copies
from workloads import Workload

dnnl = c.CDLL(str(Path(sys.prefix) / "lib" / "libdnnl.so"))
dnnl.dnnl_version.restype = c.POINTER(c.c_int * 3)
VERSION = ".".join(map(str, dnnl.dnnl_version().contents))

MAX_RANK = 12
CPU, IN_ORDER, ARG_SRC, ARG_DST = 1, 1, 1, 17
BFLOAT16 = 2  # the type of 16 bits that it moves fastest
TYPES = {"float16": 1, "uint16": BFLOAT16, "float32": 3, "int32": 4, "int8": 5, "uint8": 6}
MOVABLE = {1: np.uint8, 2: np.uint16, 4: np.float32, 8: np.float32}


class Argument(c.Structure):
    _fields_ = (("kind", c.c_int), ("memory", c.c_void_p))


def create(kind: str, *arguments: Any) -> c.c_void_p:
    handle = c.c_void_p()
    if getattr(dnnl, "dnnl_" + kind)(c.byref(handle), *arguments):
        raise PeerLacksError
    return handle


engine = create("engine_create", CPU, c.c_size_t(0))
stream = create("stream_create", engine, IN_ORDER)


def describe(array: Array) -> c.c_void_p:
    if array.ndim > MAX_RANK or min(array.strides) <= 0 or array.dtype.name not in TYPES:
        raise PeerLacksError
    extents = c.c_int64 * MAX_RANK
    shape, strides = extents(*array.shape), extents(*(s // array.itemsize for s in array.strides))
    kind = TYPES[array.dtype.name]
    return create("memory_desc_create_with_strides", array.ndim, shape, kind, strides)


def reorder(dst: Array, src: Array) -> Call:
    if dst.dtype == src.dtype:
        dst, src = (x[..., None].view(MOVABLE[x.itemsize]).squeeze() for x in (dst, src))
    elif np.uint16 in (dst.dtype, src.dtype):
        raise PeerLacksError
    layouts = describe(src), describe(dst)
    choice = create("reorder_primitive_desc_create", layouts[0], engine, layouts[1], engine, None)
    arguments = (Argument * 2)()
    for i, (kind, array) in enumerate([(ARG_SRC, src), (ARG_DST, dst)]):
        memory = create("memory_create", layouts[i], engine, c.c_void_p(array.ctypes.data))
        arguments[i] = Argument(kind, memory)
    primitive = create("primitive_create", choice)
    return partial(dnnl.dnnl_primitive_execute, primitive, stream, 2, arguments)


def forms(workload: Workload, threads: int) -> Iterator[Call]:
    dnnl.omp_set_num_threads(threads)
    yield in_turn([reorder(dst, src) for dst, src in copies(workload)], workload.outputs)
