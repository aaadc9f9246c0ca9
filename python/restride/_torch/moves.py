"""ATen's operators that copy elements, or make tensors."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._arrays import Traced, tracers_in
from .._errors import refuse
from .._numpy.operations import call, call_on, subscript
from .._numpy.subscripts import ALL, along, forbid_negative, get_item, set_item
from .._tracing.expression import Operand
from .._tracing.sizes import pin
from .._tracing.trace import symbol_of
from .casts import cast, dtype_of, fill_value
from .views import axis_of, unfold


def _check_place(layout: Any = None, device: Any = None, pin_memory: Any = None, **_: Any) -> None:
    if device is not None and device.type != "cpu":
        refuse(f"a tensor on the device '{device}'")
    if layout not in (None, torch.strided) or pin_memory:
        refuse("a sparse or pinned tensor")


def _to_copy(x: Any, dtype: Any = None, **options: Any) -> Any:
    _check_place(**options)
    return cast(x, dtype or dtype_of(x))


def _full(x: Any, shape: Any, value: Any, dtype: Any = None, **options: Any) -> Any:
    _check_place(**options)
    value = fill_value(value, dtype or dtype_of(x))
    return call(symbol_of(x).trace, "broadcast_to", Operand(value), shape)


def _like(value: Any) -> Callable[..., Any]:
    return lambda x, **options: _full(x, x.shape, value, **options)


def _new(value: Any) -> Callable[..., Any]:
    return lambda x, shape, **options: _full(x, shape, value, **options)


def _copy(x: Any, source: Any, non_blocking: bool = False) -> Any:
    return call(symbol_of(x).trace, "broadcast_to", Operand(cast(source, dtype_of(x))), x.shape)


def _join(name: str, parts: list[Any], dim: int = 0) -> Any:
    trace = symbol_of(tracers_in(parts)[0]).trace
    dtype = functools.reduce(torch.promote_types, map(dtype_of, parts))
    if name == "concatenate" and any(part.ndim > 1 for part in parts):
        parts = [part for part in parts if tuple(part.shape) != (0,)]  # as cat allows
    return call(trace, name, Operand([cast(part, dtype) for part in parts]), dim)


def _pad(x: Any, widths: list[int], mode: str, **keywords: Any) -> Any:
    """The widths start at the last axis, and a negative one crops."""
    pairs = [*zip(widths[-2::-2], widths[::-2], strict=True)]
    if any(width < 0 for width in widths):
        if mode != "constant":
            refuse(f"a negative width for the mode {mode}")
        cuts = (slice(max(-a, 0), b if b < 0 else None) for a, b in pairs)
        x, pairs = subscript(x, (..., *cuts)), [(max(a, 0), max(b, 0)) for a, b in pairs]
    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs
    return call_on(x, "pad", pairs, mode, **keywords) if pairs else x


def _constant_pad(x: Any, widths: list[int], value: Any = 0) -> Any:
    return _pad(x, widths, "constant", constant_values=Operand(fill_value(value, dtype_of(x))))


def _im2col(x: Any, kernel: Any, dilation: Any, padding: Any, stride: Any) -> Any:
    batch = x.shape[:-3]
    x = _constant_pad(x, [padding[1], padding[1], padding[0], padding[0]])
    for k in range(2):
        x = unfold(x, len(batch) + 1 + k, dilation[k] * (kernel[k] - 1) + 1, stride[k])
    x = call_on(x[..., :: dilation[0], :: dilation[1]], "moveaxis", (-2, -1), (-4, -3))
    return x.reshape(*batch, math.prod(x.shape[-5:-2]), x.shape[-2] * x.shape[-1])


def _nearest_indices(operator: Any, x: Any, axis: int, sizes: list[int], scales: Any) -> Any:
    """PyTorch has two kernels, which round differently at times. It picks one by the layout, and
    by whether the sizes add up to more than 128. So it is asked, with a ramp in both layouts."""
    shape = [pin(n) if i == axis else 1 for i, n in enumerate(x.shape)]
    sizes = [pin(n) if i == axis else min(pin(n), 129) for i, n in enumerate(sizes, 2)]
    dtype = torch.float64 if dtype_of(x) == torch.float64 else torch.float32
    ramp = torch.arange(shape[axis], dtype=dtype).view(shape).expand(1, 4, *shape[2:])
    line = tuple(ALL if i == axis else 0 for i in range(x.ndim))
    first, second = (
        operator(probe, sizes, *scales)[line].long().numpy()
        for probe in (ramp.contiguous(), ramp.movedim(1, -1).contiguous().movedim(-1, 1))
    )
    if shape[axis] > 1 << 24 or not np.array_equal(first, second):
        refuse("this interpolation", "PyTorch's own result depends on the tensor's layout")
    return first


def _nearest(name: str, x: Any, sizes: list[int], *scales: Any) -> Any:
    result = x
    for axis, size in enumerate(sizes, 2):
        indices = _nearest_indices(getattr(torch.ops.aten, name), x, axis, sizes, scales)
        factor = size // x.shape[axis]
        if size == factor * x.shape[axis] and np.array_equal(indices, np.arange(size) // factor):
            result = call_on(result, "repeat", factor, axis)
        else:
            result = call_on(result, "take", indices, axis)
    return result


def _rearranging(pattern: str, *names: str) -> Callable[..., Any]:
    return lambda x, factor: call_on(x, "rearrange", pattern, **dict.fromkeys(names, factor))


def _indices(index: Any, extent: int) -> Any:
    """For the operators that take no negative ones."""
    if isinstance(index, Traced):
        return forbid_negative(index, extent)
    if index.numel() and index.min() < 0:
        raise IndexError(f"index {int(index.min())} is negative")
    return index.numpy()


def _index_select(x: Any, dim: int, index: Any) -> Any:
    axis = axis_of(dim, x.ndim)
    return call_on(x, "take", _indices(index, x.shape[axis]).reshape(-1), axis)


def _gather(x: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    """Along the other axes, the index is not broadcast, but may be shorter."""
    axis = axis_of(dim, x.ndim)
    x = subscript(x, tuple(ALL if i == axis else slice(n) for i, n in enumerate(index.shape)))
    return call_on(x, "take_along_axis", _indices(index, x.shape[axis]), axis)


def _items(indices: list[Any]) -> tuple[Any, ...]:
    """PyTorch takes uint8 for a mask."""
    masks = (i if i is None or dtype_of(i) != torch.uint8 else cast(i, torch.bool) for i in indices)
    return tuple(ALL if index is None else index for index in masks)


def _assigned(x: Any, items: tuple[Any, ...], values: Any) -> Any:
    set_item(result := x.copy(), items, values)
    return result


def _index_put(x: Any, indices: list[Any], values: Any, accumulate: bool = False) -> Any:
    if accumulate:
        refuse("index_put with accumulate")
    return _assigned(x, _items(indices), cast(values, dtype_of(x)))


def _index_fill(x: Any, dim: int, index: Any, values: Any) -> Any:
    return _assigned(x, along(axis_of(dim, x.ndim), index), fill_value(values, dtype_of(x)))


MOVES: dict[str, Callable[..., Any]] = {
    "_to_copy": _to_copy,
    "cat": functools.partial(_join, "concatenate"),
    "channel_shuffle": _rearranging("n (g c) ... -> n (c g) ...", "g"),
    "clone": lambda x, memory_format=None: x,
    "constant_pad_nd": _constant_pad,
    "copy": _copy,
    "embedding": lambda table, index, *_: call_on(
        table, "take", _indices(index, table.shape[0]), 0
    ),
    "fill": lambda x, value: _full(x, x.shape, value),
    "flip": lambda x, dims: call_on(x, "flip", tuple(dims)) if x.ndim else x,
    "full_like": lambda x, value, **options: _full(x, x.shape, value, **options),
    "gather": _gather,
    "im2col": _im2col,
    "index": lambda x, indices: get_item(x, _items(indices)),
    "index_copy": _index_fill,
    "index_fill": _index_fill,
    "index_put": _index_put,
    "index_select": _index_select,
    "new_full": _full,
    "new_ones": _new(1),
    "ones_like": _like(1),
    "pixel_shuffle": _rearranging("... (c i j) h w -> ... c (h i) (w j)", "i", "j"),
    "pixel_unshuffle": _rearranging("... c (h i) (w j) -> ... (c i j) h w", "i", "j"),
    "repeat": lambda x, repeats: call_on(x, "tile", repeats),
    "roll": lambda x, shifts, dims=(): call_on(x, "roll", shifts, dims or None),
    "rot90": lambda x, k=1, dims=(0, 1): call_on(x, "rot90", k, dims),
    "stack": functools.partial(_join, "stack"),
    "take": lambda x, index: call_on(x, "take", index),
    **dict.fromkeys(("empty_like", "zero", "zeros_like"), _like(0)),
    **dict.fromkeys(("new_empty", "new_zeros"), _new(0)),
    **{f"reflection_pad{n}d": functools.partial(_pad, mode="reflect") for n in (1, 2, 3)},
    **{f"replication_pad{n}d": functools.partial(_pad, mode="edge") for n in (1, 2, 3)},
    **{
        name: functools.partial(_nearest, name)
        for n in (1, 2, 3)
        for name in (f"upsample_nearest{n}d", f"_upsample_nearest_exact{n}d")
    },
}
