"""Whether the arrays that a stream is to write can take its results."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._classes import class_of
from ._dtypes import name_of, numpy_dtype
from ._errors import warn
from ._slices import layout_of
from ._tracing.trace import Value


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


def check_targets(targets: list[Any], values: list[Value], inputs: Mapping[str, Any]) -> None:
    if len(targets) != len(values):
        raise ValueError(f"there are {len(values)} outputs, but out has {len(targets)}")
    for number, (target, value) in enumerate(zip(targets, values, strict=True)):
        code, shape, _ = layout_of(f"output {number}", target, "__setitem__")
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
