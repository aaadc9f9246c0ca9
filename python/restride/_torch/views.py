"""ATen's operators that give views."""

from collections.abc import Callable
from typing import Any

from .._numpy.operations import call_method, call_on, link, recast, reshape_back, subscript
from .._numpy.subscripts import along, note_element
from .._tracing.expression import Type
from .._tracing.trace import View, symbol_of
from .casts import dtype_of


def axis_of(dim: int, rank: int) -> int:
    """A tensor without axes takes those of a vector."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"dimension {dim} is out of range for a tensor of {rank} dimensions")
    return dim % rank


def _read_only(function: Callable[..., Any]) -> Callable[..., Any]:
    def view(x: Any, *args: Any) -> Any:
        return link(function(x, *args), View(x, lambda base: function(base, *args), None))

    return view


def _slice(x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return subscript(x, along(axis_of(dim, x.ndim), slice(start, end, step)))


def _select(x: Any, dim: int, index: int) -> Any:
    items = along(axis_of(dim, x.ndim), index)
    result = subscript(x, items)
    note_element(result, x, items)
    return result


def _split_with_sizes(x: Any, sizes: list[int], dim: int = 0) -> list[Any]:
    extent = x.shape[axis_of(dim, x.ndim)]
    if sum(sizes) != extent or any(size < 0 for size in sizes):
        raise RuntimeError(f"split: the sizes {sizes} do not add up to the extent {extent}")
    parts, start = [], 0
    for size in sizes:
        parts.append(_slice(x, dim, start, start := start + size))
    return parts


def _split(x: Any, size: int, dim: int = 0) -> list[Any]:
    extent = x.shape[axis_of(dim, x.ndim)]
    count = max(-(-extent // size), 1) if extent else 1
    return [_slice(x, dim, i * size, (i + 1) * size) for i in range(count)]


def _squeeze(x: Any, dims: Any = None) -> Any:
    dims = range(x.ndim) if dims is None else dims if isinstance(dims, list) else [dims]
    axes = [axis_of(dim, x.ndim) for dim in dims]
    return call_on(x, "squeeze", tuple(axis for axis in axes if x.ndim and x.shape[axis] == 1))


def _view(x: Any, shape: Any) -> Any:
    """It may stand for a reshape that copies, unless the strides are the true ones."""
    if not isinstance(shape, list):
        return call_method(x, "view", Type(shape))
    result = call_method(x, "reshape", shape)
    if symbol_of(x).twin is None:
        return result
    return link(result, View(x, lambda base: call_method(base, "reshape", shape), reshape_back))


def _expand(x: Any, shape: list[int]) -> Any:
    new = len(shape) - x.ndim
    extents = [x.shape[i - new] if i >= new and n == -1 else n for i, n in enumerate(shape)]
    return call_on(x, "broadcast_to", extents)


def unfold(x: Any, dim: int, size: int, step: int) -> Any:
    axis = axis_of(dim, x.ndim)
    return _slice(call_on(x, "sliding_window_view", size, axis), axis, step=step)


def _conjugate(x: Any) -> Any:
    return recast(call_on(x, "conjugate"), symbol_of(x).array_class, symbol_of(x).memory)


VIEWS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("alias", "detach"), lambda x: x),
    **dict.fromkeys(("view", "_unsafe_view"), _view),
    **dict.fromkeys(("split", "unsafe_split"), _split),
    "_conj": _conjugate,
    "diagonal": _read_only(lambda x, *args: call_on(x, "diagonal", *args)),
    "expand": lambda x, shape, implicit=False: _read_only(_expand)(x, shape),
    "permute": lambda x, dims: call_on(x, "transpose", dims),
    "select": _select,
    "slice": _slice,
    "split_with_sizes": _split_with_sizes,
    "squeeze": _squeeze,
    "t": lambda x: x.T,
    "transpose": lambda x, a, b: call_on(x, "swapaxes", a, b) if x.ndim else x,
    "unbind": lambda x, dim=0: [_select(x, dim, i) for i in range(x.shape[axis_of(dim, x.ndim)])],
    "unfold": _read_only(unfold),
    "unsqueeze": lambda x, dim: call_on(x, "expand_dims", dim),
    "view_as_complex": lambda x: _select(_view(x, dtype_of(x).to_complex()), -1, 0),
    "view_as_real": lambda x: _view(x[..., None], dtype_of(x).to_real()),
}
