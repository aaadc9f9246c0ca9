"""The calls that are handled before PyTorch has made ATen operators of them."""

import functools
from collections.abc import Callable
from types import NotImplementedType
from typing import Any

import numpy as np
import torch

from .._arrays import Traced, tracers_in
from .._classes import BARE, NDARRAY, plain_tensor
from .._containers import leaves_of, map_leaves
from .._dtypes import torch_dtype
from .._errors import AliasError, Mode, ReadError, TensorReadError, refuse
from .._operations import alias, as_tracer, call_on, recast, subscript, tensor_class
from .._sizes import number_of, pin
from .._subscripts import (
    ALL,
    along,
    axes_of,
    cut_window,
    forbid_negative,
    get_item,
    has_traced_bounds,
    is_all,
)
from .._trace import Trace, symbol_of
from .dispatch import bare
from .sizes import from_symbolic, has_sizes, pin_all

Function = Callable[..., Any]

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


def _as_tensor(x: Any) -> Any:
    """A tracer of an ndarray as one of a tensor."""
    if not isinstance(x, Traced) or symbol_of(x).array_class.is_torch:
        return x
    torch_dtype(symbol_of(x).value.code)  # which refuses those that PyTorch lacks
    return alias(x, plain_tensor())


def _constant(trace: Trace, tensor: Any) -> Any:
    has_twin = Mode.STRIDES in trace.modes
    twin = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
    return alias(as_tracer(trace, tensor), plain_tensor(), twin if has_twin else None)


def from_numpy(original: Function, array: Any) -> Any:
    if not isinstance(array, Traced):
        return original(array)
    if symbol_of(array).array_class.is_torch or symbol_of(array).array_class.is_scalar:
        raise TypeError(f"expected np.ndarray (got {array.__class__.__name__})")
    symbol_of(array).trace.converts = True
    return _as_tensor(array)


def _stack_nested(data: Any, dtype: Any) -> Any:
    """Within lists, a tensor counts as a number."""
    if type(data) in (list, tuple):
        return torch.stack([_stack_nested(item, dtype) for item in data])
    is_number = isinstance(data, torch.Tensor)
    x = (
        _as_tensor(data).to(dtype)
        if isinstance(data, Traced)
        else torch.tensor(pin(data), dtype=dtype)
    )
    return x.reshape(()) if is_number else x


def _convert(
    function: Function, data: Any, dtype: Any = None, device: Any = None, **keywords: Any
) -> Any:
    """For torch.tensor, as_tensor and asarray."""
    copies = keywords.pop("copy", None) or function is torch.tensor
    if any(keywords.values()):
        refuse(f"torch.{function.__name__} with {', '.join(keywords)}")
    if not isinstance(data, Traced):
        leaves = (
            _as_tensor(x) if isinstance(x, Traced) else torch.tensor(pin(x))
            for x in leaves_of(data)
        )
        data = _stack_nested(
            data, dtype or functools.reduce(torch.promote_types, (x.dtype for x in leaves))
        )
    symbol_of(data).trace.converts = True
    return _as_tensor(data).to(device=device, dtype=dtype, copy=bool(copies))


def _numpy(function: Function, x: Any, *, force: bool = False) -> Any:
    symbol = symbol_of(x)
    if not hasattr(np, str(x.dtype).removeprefix("torch.") + "_" * (x.dtype == torch.bool)):
        raise TypeError(f"Got unsupported ScalarType {x.dtype}")
    symbol.trace.converts = True
    return alias(bare(x), NDARRAY)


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


def _get_item(function: Function, x: Any, index: Any) -> Any:
    items = index if isinstance(index, tuple) else (index,)
    if not isinstance(x, Traced):
        x = _constant(symbol_of(tracers_in(items)[0]).trace, x)
    return (
        _basic_view(x, items) if all(map(_is_basic, items)) else function(*_apply_unusual(x, index))
    )


def _set_item(function: Function, x: Any, index: Any, values: Any) -> None:
    items = index if isinstance(index, tuple) else (index,)
    if not isinstance(x, Traced):
        refuse("writing into a tensor that is not the function's own", error=ReadError)
    if all(map(_is_basic, items)) and not all(map(is_all, items)):
        x, index = _basic_view(x, items), ...
    function(*_apply_unusual(x, index), values)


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
    return _constant(trace, made).clone() if Mode.CANVASES in trace.modes else made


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
    **dict.fromkeys(("as_tensor", "asarray", "tensor"), _convert),
    **dict.fromkeys(("contiguous", "ravel"), _maybe_copy),
    "__deepcopy__": lambda function, x, memo: x.clone(),
    "__getitem__": _get_item,
    "__setitem__": _set_item,
    "interpolate": _interpolate,
    "is_contiguous": _is_contiguous,
    **dict.fromkeys(("new", "new_tensor"), _new),
    "numpy": _numpy,
    "one_hot": _one_hot,
    "pad_sequence": _pad_sequence,
    "requires_grad": _requires_grad,
    "requires_grad_": _require_grad,
    "tensor_split": _tensor_split,
}


def _name_of(function: Function) -> str:
    name: str = getattr(function, "__name__", "")
    return function.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]


def call_with_tensors(function: Function, args: Any, keywords: dict[str, Any]) -> Any:
    name = _name_of(function)
    if name in _UNTRACEABLE:
        refuse(f"the method or attribute {name}")
    with torch._C.DisableTorchFunction():
        if name in _SPECIAL:
            return _SPECIAL[name](function, *args, **keywords)
        if name in _RESHAPING_IN_PLACE:
            return _reshape_in_place(name, *args, **keywords)
        if "memory_format" in keywords and name not in _COPIES:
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
    name = _name_of(function)
    if name in _OPERATORS:
        return NotImplemented
    trace = symbol_of(tracers_in(args, keywords)[0]).trace
    trace.converts |= name not in ("cat", "flip", "permute", "stack")
    return call_with_tensors(function, *map_leaves(_as_tensor, (args, keywords)))


_FACTORIES = {"empty", "full", "ones", "zeros"}
_COPIES = {"clone", *(f"new_{name}" for name in _FACTORIES), *(f"{n}_like" for n in _FACTORIES)}
_CUTS = {"__getitem__", "expand", "narrow", "repeat"}


def _make_traced(
    trace: Trace, name: str, function: Function, /, *args: Any, **keywords: Any
) -> Any:
    if name in _CUTS:
        base, contents = args[0], args[0].clone()

        def check() -> None:
            if not torch.equal(base, contents):
                refuse("a view of a constant that is changed afterwards")

        trace.afterwards.append(check)
    if name not in _FACTORIES:
        return function(_constant(trace, args[0]), *args[1:], **keywords)
    if name == "full" and keywords.get("dtype") is None:
        value = keywords["fill_value"] if "fill_value" in keywords else args[-1]
        keywords["dtype"] = torch.full((), pin_all(value)).dtype
    return getattr(_constant(trace, torch.zeros(())), f"new_{name}")(*args, **keywords)


class CallsWithoutTensors(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Sees all of PyTorch's calls during a trace: those that make or convert tensors too."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace

    def __torch_function__(
        self, function: Function, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        name, keywords, trace = _name_of(function), keywords or {}, self.trace
        if tracers_in(args, keywords):
            if _SPECIAL.get(name) is _convert:
                return _convert(function, *args, **keywords)
            if name == "__getitem__" and not isinstance(args[0], Traced):
                return call_with_arrays(function, args, keywords)
            return function(*args, **keywords)
        is_sized = bool(trace.recorder.free) and has_sizes([args, *keywords.values()])
        is_made = name in _FACTORIES or name in _COPIES
        if (is_made or name in _CUTS) and keywords.get("out") is None:
            is_canvas = is_made and Mode.CANVASES in trace.modes
            if is_canvas or trace.traces_constant(is_sized):
                return _make_traced(trace, name, function, *args, **keywords)
        if is_sized:
            args, keywords = pin_all(args), {key: pin_all(x) for key, x in keywords.items()}
        return function(*args, **keywords)
