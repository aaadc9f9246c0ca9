"""The parts of restride_gles.h that the benchmarks call."""

from __future__ import annotations

import ctypes as c
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from native import Array, Error, Native, Tensor

BEST, CURRENT = -1, -2
BUFFER, TEXTURE, PACKED = 1, 2, 3
IS_SOFTWARE, HAS_COMPUTE = 1, 2

GetFunction = c.CFUNCTYPE(c.c_void_p, c.c_char_p)


class GlesOptions(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.c_int64),
        ("get_function", GetFunction),
        ("cpu_threshold", c.c_int64),
        ("texture_memory", c.c_int64),
        ("allocator", c.c_void_p),
    )


class DeviceError(Exception):
    """A call on the device failed."""


class Gles:
    """An open device, which runs even the smallest job itself."""

    def __init__(
        self, native: Native, device: int = BEST, get_function: Callable[[bytes], Any] | None = None
    ) -> None:
        self.native, self.library = native, native.library
        self.library.rst_gles_open.restype = c.c_void_p
        self.library.rst_gles_description.restype = c.c_char_p
        self.library.rst_gles_get.restype = c.c_int64
        self.error = Error()
        finder = GetFunction(get_function) if get_function else GetFunction()
        self.options = GlesOptions(c.sizeof(GlesOptions), device, finder)
        opened = self.library.rst_gles_open(c.byref(self.options), c.byref(self.error))
        if not opened:
            raise DeviceError(self.error.message.decode())
        self.handle = c.c_void_p(opened)
        self.description: str = self.library.rst_gles_description(self.handle).decode()
        self.is_software = self.library.rst_gles_get(self.handle, IS_SOFTWARE) == 1
        self.has_compute = self.library.rst_gles_get(self.handle, HAS_COMPUTE) == 1

    def call(self, function: Any, *arguments: Any) -> None:
        if function(*arguments, c.byref(self.error)):
            raise DeviceError(self.error.message.decode())

    def close(self) -> None:
        self.library.rst_gles_close(self.handle)

    def finish(self) -> None:
        self.call(self.library.rst_gles_finish, self.handle)

    def transfer(self, dst: Tensor | Array, src: Tensor | Array) -> None:
        ends = [self.native.tensor(e) if isinstance(e, np.ndarray) else e for e in (dst, src)]
        self.call(self.library.rst_gles_transfer, self.handle, *map(c.byref, ends))

    def run(self, plan: c.c_void_p, inputs: c.Array[Tensor], outputs: c.Array[Tensor]) -> None:
        self.call(self.library.rst_plan_run, plan, inputs, outputs)

    @contextmanager
    def plan(self, text: str, specs: dict[str, Any], backend: str) -> Iterator[c.c_void_p]:
        plan = self.native.plan(text, specs, 1, backend, self.handle)
        try:
            yield plan
        finally:
            self.library.rst_plan_free(plan)

    @contextmanager
    def tensors(
        self, like: Sequence[Tensor] | c.Array[Tensor], memory: int = BUFFER
    ) -> Iterator[c.Array[Tensor]]:
        """On the device, with undefined contents."""
        made = (Tensor * len(like))(*like)
        try:
            for tensor in made:
                self.call(self.library.rst_gles_tensor_new, self.handle, memory, c.byref(tensor))
            yield made
        finally:
            for tensor in made:
                self.library.rst_gles_tensor_free(self.handle, c.byref(tensor))
