"""The subscripts of a tensor. PyTorch gets only those with arrays, whose rules are its own."""

from typing import Any

import numpy as np
import torch

from .._arrays import Traced, tracers_in
from .._classes import BARE
from .._errors import ReadError, refuse
from .._numpy.operations import alias, call_on, recast, subscript, tensor_class
from .._numpy.subscripts import (
    ALL,
    along,
    axes_of,
    cut_window,
    get_item,
    has_traced_bounds,
    is_all,
)
from .._tracing.sizes import number_of
from .._tracing.trace import symbol_of
from .conversions import Function, traced_constant
from .dispatch import bare


def _is_basic(item: Any) -> bool:
    """These mean the same in NumPy, which also has negative steps."""
    if type(item) is slice:
        return not any(isinstance(bound, Traced) for bound in (item.start, item.stop, item.step))
    return item is None or item is ... or type(number_of(item)) in (int, np.int64)


def _basic_view(x: Any, items: tuple[Any, ...]) -> Any:
    symbol = symbol_of(x)
    has_twin = symbol.twin is not None and not any(map(_is_reversed, items))
    twin = symbol.twin[items] if has_twin else None
    return alias(get_item(bare(x), items), tensor_class([x]), twin)


def _is_reversed(item: Any) -> bool:
    return type(item) is slice and item.step is not None and item.step < 0


def _is_scalar(item: Any) -> bool:
    return issubclass(type(item), Traced) and not item.ndim and item.dtype != torch.bool


def _apply_unusual(x: Any, index: Any) -> tuple[Any, Any]:
    """Applies negative steps, and the subscripts whose values PyTorch would want to read."""
    items = [*index] if isinstance(index, tuple) else [index]
    if not any(_is_reversed(i) or has_traced_bounds(i) or _is_scalar(i) for i in items):
        return x, index
    part = bare(x)
    for i, axis in enumerate(axes_of(tuple(items), x.ndim)):
        if _is_scalar(item := items[i]):
            taken = call_on(part, "take", bare(item)[None], axis)
            part, items[i] = recast(taken, BARE, symbol_of(x).memory), 0
        elif has_traced_bounds(item):
            part, items[i] = cut_window(part, axis, item), ALL
        elif _is_reversed(item):
            part, items[i] = subscript(part, along(axis, item)), ALL
    return alias(part, tensor_class([x])), tuple(items)


def get_part(function: Function, x: Any, index: Any) -> Any:
    items = index if isinstance(index, tuple) else (index,)
    if not isinstance(x, Traced):
        x = traced_constant(symbol_of(tracers_in(items)[0]).trace, x)
    return (
        _basic_view(x, items) if all(map(_is_basic, items)) else function(*_apply_unusual(x, index))
    )


def set_part(function: Function, x: Any, index: Any, values: Any) -> None:
    items = index if isinstance(index, tuple) else (index,)
    if not isinstance(x, Traced):
        refuse("writing into a tensor that is not the function's own", error=ReadError)
    if all(map(_is_basic, items)) and not all(map(is_all, items)):
        x, index = _basic_view(x, items), ...
    function(*_apply_unusual(x, index), values)
