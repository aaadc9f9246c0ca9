"""The calls that are handled before PyTorch has made ATen operators of them."""

from types import NotImplementedType
from typing import Any

import numpy as np
import torch

from .._arrays import Traced, tracers_in
from .._classes import BARE, plain_tensor
from .._containers import map_leaves
from .._errors import AliasError, Mode, TensorReadError, refuse
from .._numpy.operations import alias, as_tracer, call_on, recast, tensor_class
from .._numpy.subscripts import forbid_negative
from .._tracing.trace import symbol_of
from .conversions import Function, as_tensor, convert, to_numpy, traced_constant
from .dispatch import bare
from .sizes import from_symbolic, pin_all
from .subscripts import get_part, set_part

FACTORIES = {"empty", "full", "ones", "zeros"}
COPIES = {"clone", *(f"new_{name}" for name in FACTORIES), *(f"{n}_like" for n in FACTORIES)}

# What tells about a tensor only what its tracer has too.
_QUERIES = {
    *("__hash__", "__len__", "__setitem__", "device", "dim", "dtype", "element_size", "itemsize"),
    *("get_device", "is_complex", "is_conj", "is_cpu", "is_cuda", "is_floating_point", "is_meta"),
    *("is_mkldnn", "is_mps", "is_neg", "is_nested", "is_quantized", "is_same_size", "is_signed"),
    *("is_sparse", "is_xla", "is_xpu", "layout", "nbytes", "ndim", "ndimension", "nelement"),
    *("numel", "result_type", "shape", "size", "type", "has_names", "is_sparse_csr"),
}
_UNTRACEABLE = {
    *("__delete__", "__dlpack__", "__reduce_ex__", "apply_", "backward", "map_"),
    *("data_ptr", "dim_order", "register_hook", "retain_grad", "share_memory_", "storage"),
    *("storage_offset", "stride", "untyped_storage"),
}
_RESHAPING_IN_PLACE = {"squeeze_", "swapaxes_", "swapdims_", "t_", "transpose_", "unsqueeze_"}


def _maybe_copy(function: Function, x: Any, *args: Any, **keywords: Any) -> Any:
    """For what gives the tensor itself, or a view, only if its strides are right."""
    result = function(x, *args, **keywords)
    if symbol_of(x).twin is not None or result.dtype != x.dtype or keywords.get("copy"):
        return result
    symbol_of(x).memory.has_doubles = True
    return recast(result, symbol_of(result).array_class, symbol_of(x).memory)


def _is_contiguous(function: Function, x: Any, **keywords: Any) -> Any:
    if symbol_of(x).twin is None:
        refuse("is_contiguous, for a tensor that comes from an ndarray,", error=AliasError)
    return function(x, **keywords)


def _reshape_in_place(name: str, x: Any, *args: Any, **keywords: Any) -> Any:
    if not symbol_of(x).view or symbol_of(x).memory.has_doubles:
        refuse(f"{name} on what may be an argument", f"use {name[:-1]}", AliasError)
    result = getattr(x, name[:-1])(*args, **keywords)
    torch.Tensor.data.__set__(x, result)
    object.__setattr__(x, "_symbol", symbol_of(result))
    return x


def _interpolate(function: Function, x: Any, **keywords: Any) -> Any:
    """PyTorch's own way to its operator would pin the extents."""
    factor, mode = keywords.pop("scale_factor", None), keywords.pop("mode", "nearest")
    is_repeat = mode == "nearest" and factor in (2, 4, 8) and x.ndim > 2
    if not is_repeat or any(keywords.values()) or symbol_of(x).twin is not None:
        return function(x, scale_factor=factor, mode=mode, **keywords)
    for axis in range(2, x.ndim):
        x = alias(call_on(bare(x), "repeat", int(factor), axis), tensor_class([x]))
    return x


def _one_hot(function: Function, x: Any, num_classes: int = -1) -> Any:
    """For a subclass, PyTorch would not check the range."""
    if num_classes < 0:
        refuse("one_hot without num_classes")
    classes = np.arange(num_classes)
    checked = call_on(
        as_tracer(symbol_of(x).trace, classes), "take", forbid_negative(bare(x), num_classes)
    )
    return alias((recast(checked, BARE)[..., None] == classes).astype(np.int64), plain_tensor())


def _new(function: Function, x: Any, *args: Any, **keywords: Any) -> Any:
    """These take only the type from `x`, and make a real tensor."""
    if tracers_in(args, keywords):
        refuse(f"{function.__name__} with a tensor or an array", "use .to(x.dtype)")
    made = function(torch.empty(0, dtype=x.dtype), *pin_all(args), **keywords)
    trace = symbol_of(x).trace
    return traced_constant(trace, made).clone() if Mode.CANVASES in trace.modes else made


def _pad_sequence(
    function: Function, parts: Any, batch_first: bool = False, value: float = 0, side: str = "right"
) -> Any:
    """PyTorch's own would write into a tensor that it makes where no mode sees it."""
    length = max(part.shape[0] for part in parts)
    order = -1 if side == "left" else 1
    padded = []
    for part in (part.to(parts[0].dtype) for part in parts):
        padding = part.new_full((length - part.shape[0], *part.shape[1:]), value)
        padded.append(torch.cat([part, padding][::order]))
    return torch.stack(padded, int(not batch_first))


def _tensor_split(function: Function, x: Any, *args: Any, **keywords: Any) -> Any:
    if tracers_in(args, keywords):
        refuse("a split at the elements of a tensor")
    return function(x, *args, **keywords)


def _requires_grad(function: Function, x: Any) -> bool:
    """Without gradients it may be either, and the cache does not tell them apart."""
    if not torch.is_grad_enabled():
        symbol_of(x).trace.doubts.append("the function reads the attribute requires_grad")
    return False


def _require_grad(function: Function, x: Any, requires_grad: bool = True) -> Any:
    return refuse("a tensor that requires a gradient") if requires_grad else x


def _read(function: Function, *args: Any, **keywords: Any) -> Any:
    refuse("an operation that reads a tensor's elements", error=TensorReadError)


_SPECIAL: dict[str, Function] = {
    **dict.fromkeys(("__array__", "tolist"), _read),
    **dict.fromkeys(("as_tensor", "asarray", "tensor"), convert),
    **dict.fromkeys(("contiguous", "ravel"), _maybe_copy),
    "__deepcopy__": lambda function, x, memo: x.clone(),
    "__getitem__": get_part,
    "__setitem__": set_part,
    "interpolate": _interpolate,
    "is_contiguous": _is_contiguous,
    **dict.fromkeys(("new", "new_tensor"), _new),
    "numpy": to_numpy,
    "one_hot": _one_hot,
    "pad_sequence": _pad_sequence,
    "requires_grad": _requires_grad,
    "requires_grad_": _require_grad,
    "tensor_split": _tensor_split,
}


def name_of_call(function: Function) -> str:
    name: str = getattr(function, "__name__", "")
    return function.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]


def call_with_tensors(function: Function, args: Any, keywords: dict[str, Any]) -> Any:
    name = name_of_call(function)
    if name in _UNTRACEABLE:
        refuse(f"the method or attribute {name}")
    with torch._C.DisableTorchFunction():
        if name in _SPECIAL:
            return _SPECIAL[name](function, *args, **keywords)
        if name in _RESHAPING_IN_PLACE:
            return _reshape_in_place(name, *args, **keywords)
        if "memory_format" in keywords and name not in COPIES:
            return _maybe_copy(function, *args, **keywords)
        result = from_symbolic(function(*args, **keywords))
    if name not in _QUERIES and not isinstance(result, Traced | tuple | list | NotImplementedType):
        trace = symbol_of(tracers_in(args, keywords)[0]).trace
        trace.doubts.append(f"the function reads the attribute {name}")
    return result


# With an ndarray, PyTorch leaves its operators to NumPy.
_OPERATORS = {
    *("add", "sub", "rsub", "__rsub__", "mul", "div", "__floordiv__", "remainder", "pow"),
    *("eq", "ne", "lt", "le", "gt", "ge", "__eq__", "__and__", "__or__", "__xor__"),
    *("__lshift__", "__rshift__", "add_", "sub_", "mul_", "div_"),
}


def call_with_arrays(function: Function, args: Any, keywords: dict[str, Any]) -> Any:
    """For a call that was given the tracer of an ndarray. Joins, flips and permutations leave the
    class of a function's results as it is."""
    name = name_of_call(function)
    if name in _OPERATORS:
        return NotImplemented
    trace = symbol_of(tracers_in(args, keywords)[0]).trace
    trace.converts |= name not in ("cat", "flip", "permute", "stack")
    return call_with_tensors(function, *map_leaves(as_tensor, (args, keywords)))
