"""Jobs on arrays that need not fit in memory, such as h5py's and Zarr's."""

import contextlib
import errno
import operator
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from typing import IO, TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _core
from ._arrays import ARRAY
from ._classes import NDARRAY, class_of, is_foreign
from ._dtypes import numpy_dtype
from ._errors import warn
from ._options import Options
from ._plan import Plan, check_request
from ._slices import box, chunks_of, layout_of, read_slice
from ._targets import check_targets
from ._tracing.function import doubts_about
from ._tracing.trace import Value

if TYPE_CHECKING:
    from ._core import Shape

Out = TypeVar("Out")
_LEAST_MEMORY = 4096


def _bytes_of(memory: int | str | None) -> int:
    if memory is None:
        return _core.default_memory()
    if isinstance(memory, str):
        match = re.fullmatch(
            r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])(?:I?B)?|B?)", memory.upper(), re.ASCII
        )
        size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    else:
        size = operator.index(memory)
    if not _LEAST_MEMORY <= size <= 1 << 62:
        raise ValueError(
            f"memory is {memory!r} but must be bytes or a size such as '256M', of at least 4K"
        )
    return size


def _check_function(plan: Plan, function: Callable[..., Any], arrays: list[Any]) -> None:
    """A trace that is in doubt can be compared with its function only on arrays in memory."""
    if plan._has_out(function):
        warn("stream does not give its out to the function's parameter of that name")
    doubts = doubts_about(arrays)
    if any(class_of(array).is_torch for array in arrays):
        doubts.append("stream traces a torch tensor as a NumPy array")
    if not any(is_foreign(array) or type(array) is np.memmap for array in arrays):
        inputs = [
            (array, *found) for array, found in zip(arrays, plan._inputs.values(), strict=True)
        ]
        if check := plan._make_check(plan._job, inputs, False, doubts):
            check(arrays, None, inputs)
    elif doubts := doubts + plan._job.trace.doubts:
        warn(f"{doubts[0]}, so the result may not be the plain function's")


class _Port:
    """What core/stream.c calls."""

    def __init__(
        self, inputs: Mapping[str, Any], targets: list[Any], values: list[Value], folder: str
    ) -> None:
        self.inputs, self.targets, self.values, self.folder = (
            list(inputs.items()),
            targets,
            values,
            folder,
        )
        self.file: IO[bytes]
        self.cleanup = contextlib.ExitStack()

    def read(self, number: int, start: "Shape", extent: "Shape") -> Any:
        return read_slice(*self.inputs[number], start, extent)

    def empty(self, number: int, extent: "Shape") -> Any:
        return np.empty(extent, numpy_dtype(self.values[number].code))

    def write(self, number: int, start: "Shape", part: Any) -> None:
        self.targets[number][box(start, part.shape)] = part

    def reserve(self, size: int) -> None:
        if not size:
            return
        free = shutil.disk_usage(self.folder).free
        if size > free:
            message = f"a second pass needs {size} bytes in tmpdir, and {free} are free"
            raise OSError(errno.ENOSPC, message, self.folder)
        self.file = self.cleanup.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115

    def spill(self, offset: int, cell: memoryview) -> None:
        with cell:
            self.file.seek(offset)
            self.file.write(cell)

    def unspill(self, offset: int, cell: memoryview) -> None:
        with cell:
            self.file.seek(offset)
            self.file.readinto(cell)  # type: ignore[attr-defined]


def stream(
    expression: str | Callable[..., Any],
    inputs: Mapping[str, Any],
    out: Out,
    *,
    memory: int | str | None = None,
    tmpdir: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Out:
    """Computes a NumPy expression, or a function of the inputs, a window at a time. Returns `out`.

    >>> restride.stream("x.transpose(2, 0, 1)", {"x": h5["volume"]}, zarr_array, memory="1G")

    An array needs only `shape`, `dtype` and slicing; windows follow its chunks if it has any.
    `out` has the result's shape and type, and is a tuple for several results. `memory` is in bytes
    or like "256M": by default a quarter of what the process may use. Where it is cheaper, the
    result goes through a temporary file in `tmpdir`.
    """
    check_request("stream", expression, inputs)
    budget = _bytes_of(memory)
    layouts = {
        name: (ARRAY, layout_of(f"the input {name}", array, "__getitem__"))
        for name, array in inputs.items()
    }
    classes = [class_of(a) if isinstance(a, np.ndarray) else NDARRAY for a in inputs.values()]
    plan = Plan(expression, layouts, Options(threads=threads), classes)
    targets = list(out) if isinstance(out, tuple | list) else [out]
    check_targets(targets, plan._job.outputs, inputs)
    if callable(expression):
        _check_function(plan, expression, list(inputs.values()))
    chunks = [chunks_of(array, False) for array in inputs.values()] + [
        chunks_of(array, True) for array in targets
    ]
    port = _Port(
        inputs,
        targets,
        plan._job.outputs,
        tempfile.gettempdir() if tmpdir is None else os.fspath(tmpdir),
    )
    with port.cleanup:  # the other half of the memory is for the arrays that slices give and take
        _core.stream(plan._first, budget // 2, chunks, port)
    return out
