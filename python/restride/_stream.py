"""Jobs on arrays that need not fit in memory, such as h5py's and Zarr's."""

import contextlib
import errno
import operator
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from typing import IO, TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _core
from ._arrays import ARRAY
from ._classes import NDARRAY, class_of
from ._dtypes import code_of, name_of, numpy_dtype
from ._errors import warn
from ._function import doubts_about
from ._options import Options
from ._plan import Plan, check_request
from ._trace import Value

if TYPE_CHECKING:
    from ._core import Layout, Shape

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


def _layout(role: str, array: Any, method: str) -> "Layout":
    if not all(hasattr(array, name) for name in ("shape", "dtype", method)):
        raise TypeError(
            f"{role} needs a shape, a dtype and slices, which a {type(array).__name__} lacks"
        )
    if isinstance(array, np.ndarray):
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{role} is a masked array, which would lose its mask")
        return _core.layout_of(array.view(np.ndarray))
    code, shape = code_of(array.dtype), tuple(map(operator.index, array.shape))
    strides = [code >> 32]
    for extent in shape[:0:-1]:
        strides.insert(0, strides[0] * extent)
    return code, shape, tuple(strides[: len(shape)])


def _chunks(array: Any, is_output: bool) -> "Shape | None":
    """Zarr reads a shard in chunks, but writes it whole. Dask lists the chunks of each axis."""
    chunks = (is_output and getattr(array, "shards", None)) or getattr(array, "chunks", None)
    if not isinstance(chunks, tuple | list) or len(chunks) != len(array.shape):
        return None
    return tuple(max(int(np.max(extent)), 1) for extent in chunks)


def _place(array: Any) -> object:
    """Equal for two handles of one array: of h5py, of Zarr, or in a mapped file."""
    if hasattr(array, "store_path"):
        path = str(array.store_path)
        return (
            os.path.realpath(path.removeprefix("file://")) if path.startswith("file://") else path
        )
    if isinstance(array, np.memmap) and array.filename:
        return os.path.realpath(array.filename), array.offset
    return getattr(array, "id", id(array))


def _unwrapped(array: Any) -> Any:
    """The ndarray whose memory a torch tensor, or a loaded variable of xarray, has."""
    if class_of(array).is_torch and array.is_cpu and not (array.is_conj() or array.is_neg()):
        integers = getattr(sys.modules["torch"], f"int{8 * min(array.itemsize, 8)}")
        return (
            array.detach().numpy() if array.is_complex() else array.detach().view(integers).numpy()
        )
    return array.data if getattr(array, "_in_memory", False) else array


def _is_same(a: Any, b: Any) -> bool:
    a, b = _unwrapped(a), _unwrapped(b)
    maps = getattr(a, "_mmap", None), getattr(b, "_mmap", None)
    mapped_apart = None not in maps and maps[0] is not maps[1]
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and not mapped_apart:
        return np.shares_memory(a, b)
    return bool(_place(a) == _place(b))


def _check_storage(role: str, target: Any) -> None:
    """Some arrays take assignments, but keep them from their file, or change them on the way."""
    name = type(target).__name__
    is_dask = getattr(target, "__dask_graph__", lambda: None)() is not None
    is_lazy = getattr(target, "_in_memory", True) is False  # xarray has no public way to ask
    if is_lazy and (not is_dask or "source" in target.encoding):
        raise TypeError(
            f"{role} is a {name} that is not in memory, and xarray never writes assignments to its "
            "file; open the file with netCDF4, h5py or Zarr"
        )
    if hasattr(target, "_in_memory") and "source" in target.encoding:
        warn(f"{role} is a {name} in memory, so {target.encoding['source']} does not change")
    elif is_dask:
        warn(f"{role} is an array of Dask's, which keeps all that it is assigned in memory")
    elif isinstance(target, np.memmap) and target.mode == "c":
        warn(f"{role} is mapped with the mode 'c', so {target.filename} does not change")
    elif getattr(target, "scale", None) is True and any(
        hasattr(target, key) for key in ("scale_factor", "add_offset")
    ):
        warn(
            f"{role} applies its scale_factor and add_offset to what it is given; to store the "
            "numbers as they are, call its set_auto_maskandscale(False)"
        )


def _check_outputs(targets: list[Any], values: list[Value], inputs: Mapping[str, Any]) -> None:
    if len(targets) != len(values):
        raise ValueError(f"there are {len(values)} outputs, but out has {len(targets)}")
    for number, (target, value) in enumerate(zip(targets, values, strict=True)):
        code, shape, _ = _layout(f"output {number}", target, "__setitem__")
        _check_storage(f"output {number}", target)
        if shape != value.shape:
            raise ValueError(f"output {number} has shape {shape}, but the result has {value.shape}")
        if numpy_dtype(code).newbyteorder("=") != numpy_dtype(value.code).newbyteorder("="):
            raise TypeError(
                f"output {number} has type {name_of(code)}, but the result has "
                f"{name_of(value.code)}; use astype"
            )
        if any(_is_same(target, other) for other in targets[:number]):
            raise ValueError(f"output {number} is given twice")
        for name, source in inputs.items():
            if _is_same(target, source):
                raise ValueError(f"output {number} is the input {name}, which would be overwritten")


def _check_function(plan: Plan, function: Callable[..., Any], arrays: list[Any]) -> None:
    """A trace that is in doubt can be compared with its function only on arrays in memory."""
    if plan._has_out(function):
        warn("stream does not give its out to the function's parameter of that name")
    doubts = doubts_about(arrays)
    if any(class_of(array).is_torch for array in arrays):
        doubts.append("stream traces a torch tensor as a NumPy array")
    classes = [class_of(array).cls for array in arrays]
    if all(type(a) is cls and cls is not np.memmap for a, cls in zip(arrays, classes, strict=True)):
        if check := plan._make_check(plan._job, False, doubts):
            check(arrays, None, [(array,) for array in arrays])
    elif doubts := doubts + plan._job.trace.doubts:
        warn(f"{doubts[0]}, so the result may not be the plain function's")


def _box(start: "Shape", extent: "Shape") -> tuple[slice, ...]:
    return tuple(slice(first, first + count) for first, count in zip(start, extent, strict=True))


_FOR_NETCDF = "for a variable of netCDF4, call set_auto_maskandscale(False), or open it with xarray"


def _check_mask(name: str, source: Any, part: Any) -> None:
    """A masked NaN is still a NaN. And netCDF4 masks a byte of 255 for no reason of the file's."""
    mask = np.ma.getmask(part)
    if 1 not in mask.tobytes() or (part.dtype.kind == "f" and np.isnan(part.data[mask]).all()):
        return
    reasons = {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max"}
    if part.itemsize > 1 or not hasattr(source, "ncattrs") or reasons & set(source.ncattrs()):
        raise ValueError(
            f"the input {name} gave masked elements, whose mask would be lost; {_FOR_NETCDF}"
        )
    warn(f"the input {name} masks netCDF's default fill value, which is taken as a number")


def _plain_slice(name: str, given: Any, dtype: np.dtype[Any]) -> Any:
    """The job was planned for `dtype`, so a slice must hold nothing that this type cannot."""
    if not hasattr(given, "dtype") and dtype.names:
        return np.asarray(given, dtype)
    part = np.asarray(given)
    if part.dtype.newbyteorder("=") == dtype.newbyteorder("="):
        return part.astype(dtype, copy=False)
    mismatch = f"the input {name} has type {dtype}, but gave a slice of type {part.dtype}"
    with np.errstate(all="ignore"):
        cast = part.astype(dtype)
    if not np.all((cast == part) | ((cast != cast) & (part != part))):
        raise TypeError(f"{mismatch}, with values that the first cannot hold; {_FOR_NETCDF}")
    if isinstance(given, np.ndarray):  # and not Python's numbers, or a string that was cut short
        warn(f"{mismatch}; its values fit, and are computed with as {dtype}")
    return cast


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
        name, source = self.inputs[number]
        given = source[_box(start, extent)]
        if isinstance(given, np.ma.MaskedArray):
            _check_mask(name, source, given)
        part = _plain_slice(name, given, numpy_dtype(code_of(source.dtype)))
        if part.shape != extent:
            raise ValueError(
                f"the input {name} gave shape {part.shape} for a slice of shape {extent}"
            )
        return part

    def empty(self, number: int, extent: "Shape") -> Any:
        return np.empty(extent, numpy_dtype(self.values[number].code))

    def write(self, number: int, start: "Shape", part: Any) -> None:
        self.targets[number][_box(start, part.shape)] = part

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

    An array needs only `shape`, `dtype` and slicing; windows follow its `chunks` if it has any.
    `out` has the result's shape and type, and is a tuple for several results. `memory` is in bytes
    or like "256M": by default a quarter of what the process may use. Where it is cheaper, the
    result goes through a temporary file in `tmpdir`.
    """
    check_request("stream", expression, inputs)
    budget = _bytes_of(memory)
    layouts = {
        name: (ARRAY, _layout(f"the input {name}", array, "__getitem__"))
        for name, array in inputs.items()
    }
    classes = [class_of(a) if isinstance(a, np.ndarray) else NDARRAY for a in inputs.values()]
    plan = Plan(expression, layouts, Options(threads=threads), classes)
    if callable(expression):
        _check_function(plan, expression, list(inputs.values()))
    targets = list(out) if isinstance(out, tuple | list) else [out]
    _check_outputs(targets, plan._job.outputs, inputs)
    chunks = [_chunks(array, False) for array in inputs.values()] + [
        _chunks(array, True) for array in targets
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
