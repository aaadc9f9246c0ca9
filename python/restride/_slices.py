"""Arrays that are reached only through slices, and that may give other things than they declare."""

import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._dtypes import code_of, numpy_dtype
from ._errors import warn
from ._tracing.trace import dense_strides

if TYPE_CHECKING:
    from ._core import Layout, Shape

_FOR_NETCDF = "for a variable of netCDF4, call set_auto_maskandscale(False), or open it with xarray"


def layout_of(role: str, array: Any, method: str) -> "Layout":
    if not all(hasattr(array, name) for name in ("shape", "dtype", method)):
        raise TypeError(
            f"{role} needs a shape, a dtype and slices, which a {type(array).__name__} lacks"
        )
    if isinstance(array, np.ndarray):
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{role} is a masked array, which would lose its mask")
        return _core.layout_of(array.view(np.ndarray))
    code, shape = code_of(array.dtype), tuple(map(operator.index, array.shape))
    return code, shape, dense_strides(shape, code >> 32)


def _stored_chunks(array: Any, is_output: bool) -> Any:
    """Zarr reads a shard in chunks, but writes it whole. xarray has chunks of its own only with
    Dask, and otherwise remembers the file's, by axes that may since have been moved or dropped."""
    chunks = (is_output and getattr(array, "shards", None)) or getattr(array, "chunks", None)
    if isinstance(chunks, tuple | list):
        return chunks
    if callable(chunking := getattr(array, "chunking", None)):
        return chunking()
    if not isinstance(encoding := getattr(array, "encoding", None), Mapping):
        return None
    if by_name := encoding.get("preferred_chunks"):
        return [by_name.get(name, n) for name, n in zip(array.dims, array.shape, strict=True)]
    return encoding.get("chunksizes") or encoding.get("chunks")


def chunks_of(array: Any, is_output: bool) -> "Shape | None":
    """Dask lists the chunks of each axis."""
    chunks = _stored_chunks(array, is_output)
    if not isinstance(chunks, tuple | list) or len(chunks) != len(array.shape):
        return None
    return tuple(max(int(np.max(extent)), 1) for extent in chunks)


def box(start: "Shape", extent: "Shape") -> tuple[slice, ...]:
    return tuple(slice(first, first + count) for first, count in zip(start, extent, strict=True))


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


def _as_declared(name: str, given: Any, dtype: np.dtype[Any]) -> Any:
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


def read_slice(name: str, source: Any, start: "Shape", extent: "Shape") -> Any:
    given = source[box(start, extent)]
    if isinstance(given, np.ma.MaskedArray):
        _check_mask(name, source, given)
    part = _as_declared(name, given, numpy_dtype(code_of(source.dtype)))
    if part.shape != extent:
        raise ValueError(f"the input {name} gave shape {part.shape} for a slice of shape {extent}")
    return part
