"""The tracer of a torch tensor: a real one, though without elements, since PyTorch's C++ code
must find its shape and its type."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._arrays import Traced
from .._dtypes import torch_dtype
from .._errors import Mode, UnsupportedError, trace_events
from .._numpy import functions
from .._tracing.trace import Symbol, dense_strides, symbol_of
from .._tracing.tracer import METHODS, ArrayTracer, find_attribute
from .calls import call_with_arrays, call_with_tensors
from .dispatch import dispatch

# These methods also take the arguments that only NumPy's have.
_LENIENT = {"diagonal", "ravel", "reshape", "take", "view"}

# NumPy's functions of these names call a tensor's own method, or make a tensor of their result.
_DELEGATING = {
    *("around", "array_split", "astype", "clip", "dsplit", "flip", "hsplit", "moveaxis", "repeat"),
    *("reshape", "rollaxis", "round", "split", "squeeze", "swapaxes", "take", "transpose"),
    *("unstack", "vsplit"),
}


def _as_numpy(name: str, x: Any, *args: Any, **keywords: Any) -> Any:
    return functions.on_tensors(METHODS[name], (x, *args), keywords)


def _lenient(name: str, x: Any, *args: Any, **keywords: Any) -> Any:
    try:
        return getattr(torch.Tensor, name)(x, *args, **keywords)
    except TypeError as error:
        if isinstance(error, UnsupportedError):
            raise
    return _as_numpy(name, x, *args, **keywords)


def _modelled(x: Any, name: str) -> Any:
    if not hasattr(torch.Tensor, name):
        return functools.partial(_as_numpy, name, x)
    return (
        functools.partial(_lenient, name, x)
        if name in _LENIENT
        else object.__getattribute__(x, name)
    )


class TensorTracer(ArrayTracer, torch.Tensor):  # type: ignore[misc]
    def __getattribute__(self, name: str) -> Any:
        return find_attribute(self, name, _modelled)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        has_arrays = any(
            issubclass(kind, Traced) and not issubclass(kind, torch.Tensor) for kind in types
        )
        return (call_with_arrays if has_arrays else call_with_tensors)(
            function, args, keywords or {}
        )

    @classmethod
    def __torch_dispatch__(
        cls, operator: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        with torch._C.DisableTorchFunction():
            return dispatch(operator, args, keywords or {})

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        name = function.__name__
        if name == "clip" and args and args[0] is self:
            return _clip(*args, **keywords)
        trace = symbol_of(self).trace
        return functions.apply_function(trace, function, args, keywords, name in _DELEGATING)

    __hash__ = torch.Tensor.__hash__


def _clip(x: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any) -> Any:
    """np.clip calls a tensor's own method, which takes fewer kinds of bounds than we do."""
    low, high = bounds.get("min", a_min), bounds.get("max", a_max)
    if (
        out is None
        and all(isinstance(b, int | float | None) for b in (low, high))
        and (low, high) != (None, None)
    ):
        return x.clamp(low, high)
    return functions.on_tensors(np.clip, (x, low, high, out), {})


class _TensorTracerWithUfuncs(TensorTracer):
    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> Any:
        return functions.apply_ufunc(symbol_of(self).trace, ufunc, method, args, keywords)


def _operator(name: str, forward: str = "") -> Callable[..., Any]:
    """PyTorch's operators make NotImplemented of any TypeError, even of a refusal. And Python asks
    a subclass first, but `tensor / x` is not `x.__rtruediv__(tensor)` to the last bit."""

    def operator(x: Any, other: Any) -> Any:
        refusals = getattr(trace_events.get(), "refusals", [])
        before = len(refusals)
        if forward and isinstance(other, torch.Tensor):
            result = getattr(type(other), forward)(other, x)
        else:
            result = getattr(torch.Tensor, name)(x, other)
        if result is NotImplemented and len(refusals) > before:
            raise refusals[-1]
        return result

    return operator


for _name in ("eq", "ne", "lt", "le", "gt", "ge", "matmul"):
    setattr(TensorTracer, f"__{_name}__", _operator(f"__{_name}__"))
for _name in (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"),
    *("and", "or", "xor", "lshift", "rshift"),
):
    setattr(TensorTracer, f"__{_name}__", _operator(f"__{_name}__"))
    setattr(TensorTracer, f"__i{_name}__", _operator(f"__i{_name}__"))
    setattr(TensorTracer, f"__r{_name}__", _operator(f"__r{_name}__", f"__{_name}__"))


def make_tensor(symbol: Symbol) -> Any:
    shape, twin = symbol.value.shape, symbol.twin
    has_ufuncs = Mode.UFUNCS in symbol.trace.modes
    with torch._C.DisableTorchFunction():
        tensor = torch.Tensor._make_wrapper_subclass(
            _TensorTracerWithUfuncs if has_ufuncs else TensorTracer,
            shape,
            dense_strides(shape) if twin is None else twin.stride(),
            0,
            dtype=torch_dtype(symbol.value.code),
            device="cpu",
        )
        torch._C._set_throw_on_mutable_data_ptr(tensor)  # for extensions that would read it
    object.__setattr__(tensor, "_symbol", symbol)
    return tensor
