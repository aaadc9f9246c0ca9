"""Between the tracers of ndarrays, those of tensors, and real tensors."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from .._arrays import Traced
from .._classes import NDARRAY, plain_tensor
from .._containers import leaves_of
from .._dtypes import is_in_numpy, torch_dtype
from .._errors import Mode, refuse
from .._numpy.operations import alias, as_tracer
from .._tracing.sizes import pin
from .._tracing.trace import Trace, symbol_of
from .dispatch import bare
from .strides import as_twin

Function = Callable[..., Any]


def as_tensor(x: Any) -> Any:
    """A tracer of an ndarray as one of a tensor."""
    if not isinstance(x, Traced) or symbol_of(x).array_class.is_torch:
        return x
    torch_dtype(symbol_of(x).value.code)  # which refuses those that PyTorch lacks
    return alias(x, plain_tensor())


def traced_constant(trace: Trace, tensor: Any) -> Any:
    twin = as_twin(tensor) if Mode.STRIDES in trace.modes else None
    return alias(as_tracer(trace, tensor), plain_tensor(), twin)


def from_numpy(original: Function, array: Any) -> Any:
    if not isinstance(array, Traced):
        return original(array)
    if symbol_of(array).array_class.is_torch or symbol_of(array).array_class.is_scalar:
        raise TypeError(f"expected np.ndarray (got {array.__class__.__name__})")
    symbol_of(array).trace.converts = True
    return as_tensor(array)


def _stack_nested(data: Any, dtype: Any) -> Any:
    """Within lists, a tensor counts as a number."""
    if type(data) in (list, tuple):
        return torch.stack([_stack_nested(item, dtype) for item in data])
    is_number = isinstance(data, torch.Tensor)
    x = (
        as_tensor(data).to(dtype)
        if isinstance(data, Traced)
        else torch.tensor(pin(data), dtype=dtype)
    )
    return x.reshape(()) if is_number else x


def convert(
    function: Function, data: Any, dtype: Any = None, device: Any = None, **keywords: Any
) -> Any:
    """For torch.tensor, as_tensor and asarray."""
    copies = keywords.pop("copy", None) or function is torch.tensor
    if any(keywords.values()):
        refuse(f"torch.{function.__name__} with {', '.join(keywords)}")
    if not isinstance(data, Traced):
        leaves = (
            as_tensor(x) if isinstance(x, Traced) else torch.tensor(pin(x)) for x in leaves_of(data)
        )
        data = _stack_nested(
            data, dtype or functools.reduce(torch.promote_types, (x.dtype for x in leaves))
        )
    symbol_of(data).trace.converts = True
    return as_tensor(data).to(device=device, dtype=dtype, copy=bool(copies))


def to_numpy(function: Function, x: Any, *, force: bool = False) -> Any:
    symbol = symbol_of(x)
    if not is_in_numpy(symbol.value.code):
        raise TypeError(f"Got unsupported ScalarType {x.dtype}")
    symbol.trace.converts = True
    return alias(bare(x), NDARRAY)
