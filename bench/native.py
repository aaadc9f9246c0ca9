"""The parts of restride.h and of the plain copy that the benchmark calls."""

from __future__ import annotations

import ctypes as c
import math
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Call = Callable[[], Any]
Extents = c.POINTER(c.c_int64)
OPAQUE, SWAPPED = 7, 0x100  # in an rst_dtype


class Dims(c.Structure):
    _fields_ = (("values", Extents), ("count", c.c_int64))


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("dtype", c.c_uint64),
        ("rank", c.c_int32),
        ("memory", c.c_int32),
        ("shape", Extents),
        ("strides", Extents),
        ("handle", c.c_uint64),
    )

    @property
    def size(self) -> int:
        return int(math.prod(self.shape[: self.rank]))

    @property
    def itemsize(self) -> int:
        return int(self.dtype >> 32)

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize


class Results(c.Structure):
    _fields_ = (("values", c.c_void_p), ("count", c.c_int32), ("is_sequence", c.c_int32))


class COptions(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("backend", c.c_char_p),
        ("threads", c.c_int64),
        ("unused", c.c_void_p * 4),
        ("gles", c.c_void_p),
    )


class Error(c.Structure):
    _fields_ = (("status", c.c_int), ("place", c.c_int32 * 2), ("message", c.c_char * 500))


class CDevice(c.Structure):
    _fields_ = (("backend", c.c_char * 32), ("description", c.c_char * 472), ("threads", c.c_int64))


class RefusedError(Exception):
    """The library cannot plan the job."""


def build_commit(commit: str) -> Path:
    script = Path(__file__).parents[1] / "scripts" / "build-commit"
    done = subprocess.run([script, commit], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.returncode)
    return Path(done.stdout.strip())


class Native:
    """One build of the library. Several can be loaded side by side."""

    def __init__(self, build: Path) -> None:
        self.library = c.CDLL(str(build / "librestride.so"))
        self.build = build
        self.library.rst_graph_new.restype = c.c_void_p
        self.library.rst_plan_new.restype = c.c_void_p
        self.library.rst_dtype_from_name.restype = c.c_uint64
        self.library.rst_parse.restype = Results
        self.library.rst_plan_input.restype = self.library.rst_plan_output.restype = Tensor

    def description(self) -> str:
        device, error = CDevice(), Error()
        if self.library.rst_device_get(c.c_int64(0), c.byref(device), c.byref(error)):
            raise SystemExit(error.message.decode())
        return str(device.description.decode())

    def dtype(self, dtype: str | np.dtype[Any]) -> int:
        if isinstance(dtype, str):
            return int(self.library.rst_dtype_from_name(dtype.encode()))
        code = self.dtype(dtype.name) or OPAQUE | dtype.itemsize << 32
        return code if dtype.isnative else code | SWAPPED

    def tensor(self, array: Array) -> Tensor:
        dtype = self.dtype(array.dtype)
        shape = (c.c_int64 * array.ndim)(*array.shape)
        return Tensor(array.ctypes.data, dtype, array.ndim, 0, shape)

    def tensors(self, arrays: Sequence[Array]) -> c.Array[Tensor]:
        return (Tensor * len(arrays))(*map(self.tensor, arrays))

    def plan(
        self,
        text: str,
        specs: dict[str, Any],
        threads: int,
        backend: str = "cpu",
        gles: c.c_void_p | None = None,
    ) -> c.c_void_p:
        """Each of `specs` has a dtype and a shape."""
        graph = c.c_void_p(self.library.rst_graph_new(None))
        for name, spec in specs.items():
            dtype = c.c_uint64(self.dtype(spec["dtype"]))
            shape = Dims((c.c_int64 * len(spec["shape"]))(*spec["shape"]), len(spec["shape"]))
            self.library.rst_input(graph, name.encode(), dtype, shape)
        results = self.library.rst_parse(graph, text.encode())
        options, error = COptions(c.sizeof(COptions), backend.encode(), threads, gles=gles), Error()
        plan = self.library.rst_plan_new(
            c.c_void_p(results.values), c.c_int64(results.count), c.byref(options), c.byref(error)
        )
        self.library.rst_graph_free(graph)
        if not plan:
            raise RefusedError(error.message.decode())
        return c.c_void_p(plan)

    def operands(self, plan: c.c_void_p, side: str) -> list[Tensor]:
        """The tensors of the side "input" or "output", which last as long as the plan."""
        count = getattr(self.library, f"rst_plan_{side}_count")(plan)
        return [getattr(self.library, f"rst_plan_{side}")(plan, c.c_int64(i)) for i in range(count)]

    def runner(self, plan: c.c_void_p, inputs: Sequence[Array], outputs: Sequence[Array]) -> Call:
        tensors = self.tensors(inputs), self.tensors(outputs)
        return partial(self.library.rst_plan_run, plan, *tensors, None)

    def plain_copy(self, dst: Array, src: Array, streaming: bool, threads: int) -> Call:
        pointers = c.c_void_p(dst.ctypes.data), c.c_void_p(src.ctypes.data)
        size = c.c_size_t(dst.nbytes)
        yardstick = c.CDLL(str(self.build / "bench" / "libplain_copy.so"))
        return partial(yardstick.plain_copy, *pointers, size, c.c_bool(streaming), threads)
