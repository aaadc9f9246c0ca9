"""PyTorch's promotion, and its casts of tensors and of numbers."""

import functools
from typing import Any

import torch

from .._arrays import Traced
from .._dtypes import torch_dtype
from .._errors import refuse
from .._numpy.operations import astype
from .._tracing.sizes import pin
from .._tracing.trace import symbol_of

_WIDEST = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_WRAPPING = torch.uint8, torch.int8, torch.int16, torch.uint16


def dtype_of(x: Any) -> Any:
    return torch_dtype(symbol_of(x).value.code) if isinstance(x, Traced) else x.dtype


def is_number(thing: Any) -> bool:
    return not isinstance(thing, Traced | torch.Tensor)


def _number(thing: Any) -> Any:
    number = pin(thing)
    return number if type(number) in _WIDEST else int(number)


@functools.cache
def _example(dtype: Any, has_axes: bool) -> Any:
    return torch.empty((1,) * has_axes, dtype=dtype, device="meta")


def promote(*operands: Any) -> Any:
    """Tensors with axes count most, then those without, then numbers."""
    numbers = [_number(x) for x in operands if is_number(x)]
    common = max(numbers, key=lambda x: [*_WIDEST].index(type(x)), default=None)
    for has_axes in False, True:
        dtypes = [dtype_of(x) for x in operands if not is_number(x) and bool(x.ndim) == has_axes]
        if dtypes:
            example = _example(functools.reduce(torch.promote_types, dtypes), has_axes)
            dtype = example.dtype if common is None else torch.result_type(example, common)
            common = _example(dtype, has_axes)
    return dtype


def cast(x: Any, dtype: Any) -> Any:
    """PyTorch itself casts what is constant."""
    if is_number(x):
        x = torch.scalar_tensor(_number(x), dtype=_WIDEST[type(_number(x))], device="cpu")
    if not isinstance(x, Traced):
        return x.to(dtype)
    source = dtype_of(x)
    if source == dtype:
        return x
    if "e8m0" in str(dtype):
        refuse("a cast to float8_e8m0fnu", "PyTorch gives other bits than ml_dtypes")
    if source.is_complex and not dtype.is_complex:
        refuse("a cast of complex numbers to real ones", "use .real")
    if dtype.is_floating_point and dtype.itemsize < 4 and source.itemsize > 2:
        x = astype(x, torch.float32, copy=False)  # so float64 rounds twice
    elif source.is_floating_point and dtype in _WRAPPING:
        x = astype(x, torch.int32)  # so -1.0 becomes 255
    return astype(x, dtype)


def fill_value(thing: Any, dtype: Any) -> Any:
    """Unlike an operand, a number that is to be stored must fit the type."""
    if is_number(thing):
        return torch.full((), _number(thing), dtype=dtype, device="cpu")
    return cast(thing, dtype)
