"""Tracing code that was written for PyTorch. The graph has NumPy's operations, so what means
something else in PyTorch is refused."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from . import _operations
from ._arrays import Traced
from ._classes import NDARRAY, plain_tensor
from ._dtypes import code_of, name_of
from ._errors import call_model, refuse
from ._operations import astype, call, call_method, copy, recast
from ._trace import Operand, symbol_of

# The hint gives PyTorch's meaning, or NumPy's.
_DIFFERING = {
    "flatten": "use .reshape(...)",
    "repeat": "use np.tile(x, reps) for PyTorch's meaning, or np.repeat for NumPy's",
    "size": "use .shape",
    "split": "use restride.split_sizes(x, sizes, axis)",
    "transpose": "use .swapaxes(a, b) or .permute(...)",
    "view": "use .reshape(...) for a shape",
}


def refuse_differing(what: str, hint: str) -> NoReturn:
    refuse(f"{what} on a torch tensor", f"its meaning differs from NumPy's; {hint}")


def _refuse_method(name: str, /, *args: Any, **keywords: Any) -> NoReturn:
    refuse_differing(f"the method {name}", _DIFFERING[name])


def stand_in(code: int, shape: tuple[int, ...]) -> Any:
    """A tensor without elements; of bytes, if PyTorch lacks the type."""
    torch = sys.modules["torch"]
    return torch.empty(shape, dtype=getattr(torch, name_of(code), torch.uint8), device="meta")


def as_weak(thing: Any) -> Any:
    """To PyTorch, a subclass of int such as an IntEnum is a plain number."""
    return int(thing) if issubclass(type(thing), int) and type(thing) is not bool else thing


def as_operand(thing: Any, other: Any) -> Any:
    """A number is cast to the other's type."""
    is_cast = type(thing) is float and isinstance(other, Traced)
    code = symbol_of(other).value.code if is_cast else None
    return as_weak(thing) if code is None else _operations.as_torch_rounds(thing, code)


def _call(name: str, x: Any, *args: Any) -> Any:
    return call(symbol_of(x).trace, name, x, *args)


def _to(x: Any, dtype: Any) -> Any:
    if not isinstance(dtype, sys.modules["torch"].dtype):
        refuse(f"the method to, with {dtype!r:.40} in place of a type,")
    return astype(x, dtype, copy=False)


def _flip(x: Any, *axes: Any, dims: Any = None) -> Any:
    return copy(_call("flip", x, dims if dims is not None else axes[0] if len(axes) == 1 else axes))


def _flatten(x: Any, *args: Any, **keywords: Any) -> Any:
    return _refuse_method("flatten") if args or keywords else call_method(x, "ravel")


def _view(x: Any, *args: Any, **keywords: Any) -> Any:
    if len(args) != 1 or isinstance(args[0], int | tuple | list):
        _refuse_method("view")
    return _operations.view(x, *args, **keywords)


def _clamp(x: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    """Of two zeros PyTorch keeps the tensor's, which NumPy's clip with one bound may not."""
    symbol = symbol_of(x)
    min, max = (as_operand(b, x) if symbol.array_class.is_torch else as_weak(b) for b in (min, max))
    name = name_of(symbol.value.code)
    if name.startswith("uint") and any(type(bound) is int and bound < 0 for bound in (min, max)):
        refuse_differing("a negative bound for an unsigned type", "give 0")
    if (min is None) == (max is None) or name not in ("bfloat16", "float32", "float64"):
        result = _operations.clip(x, min, max)
    else:
        function, bound = ("minimum", max) if min is None else ("maximum", min)
        result = call(symbol.trace, function, Operand(bound), x)
    if symbol.array_class.is_torch:
        check_promotion("clip", result, x, min, max)
    return _operations.store("clip", result, out)


def _copy_into(x: Any, source: Any) -> Any:
    _operations.assign("copy_", x, source)
    return x


def _requires_grad(x: Any) -> bool:
    """Without gradients it may be either, and the cache does not tell them apart."""
    if not sys.modules["torch"].is_grad_enabled():
        symbol_of(x).trace.doubts.append("the function reads the attribute requires_grad")
    return False


# These go before those of NumPy's arrays.
PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "data": lambda x: x[...],
    "device": lambda x: sys.modules["torch"].device("cpu"),
    "is_cpu": lambda x: True,
    "layout": lambda x: sys.modules["torch"].strided,
    "requires_grad": _requires_grad,
    "shape": lambda x: sys.modules["torch"].Size(symbol_of(x).value.shape),
    **dict.fromkeys(("is_cuda", "is_meta", "is_mps", "is_xpu", "is_xla"), lambda x: False),
    **dict.fromkeys(("is_nested", "is_quantized", "is_sparse", "is_mkldnn"), lambda x: False),
}

METHODS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_refuse_method, name) for name in _DIFFERING},
    "bfloat16": lambda x: astype(x, "bfloat16", copy=False),
    "clamp": _clamp,
    "clip": _clamp,
    "clone": lambda x: copy(x),
    "copy_": _copy_into,
    "cpu": lambda x: x,
    "detach": lambda x: x[...],
    "dim": lambda x: x.ndim,
    "double": lambda x: astype(x, np.float64, copy=False),
    "flatten": _flatten,
    "flip": _flip,
    "float": lambda x: astype(x, np.float32, copy=False),
    "half": lambda x: astype(x, np.float16, copy=False),
    "numpy": lambda x, *, force=False: recast(x, NDARRAY),
    "to": _to,
    "unsqueeze": lambda x, dim: _call("expand_dims", x, dim),
    "view": _view,
}

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cat": lambda tensors, dim=0, *, out=None: _join("cat", "concatenate", tensors, dim, out),
    "flip": _flip,
    "permute": lambda x, dims: call_method(x, "permute", dims),
    "stack": lambda tensors, dim=0, *, out=None: _join("stack", "stack", tensors, dim, out),
}


def apply_function(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    name = getattr(function, "__name__", function)
    if function in (
        getattr(sys.modules["torch"].Tensor, own) for own in ("add", "sub", "mul", "div")
    ) and not isinstance(args[0], Traced):
        return NotImplemented  # `tensor * x`, for which Python goes on to x's own operator
    if name not in _FUNCTIONS or function is not getattr(sys.modules["torch"], name):
        refuse(f"PyTorch's {name}", "use NumPy's functions")
    return call_model(f"PyTorch's {name}", _FUNCTIONS[name], args, keywords)


def _join(name: str, join: str, tensors: Any, dim: int, out: Any) -> Any:
    if len({code_of(tensor.dtype) for tensor in tensors}) > 1:
        refuse_differing(f"{name} of mixed types", "say which type with .to(...) first")
    trace = symbol_of(next(x for x in (*tensors, out) if isinstance(x, Traced))).trace
    joined = recast(call(trace, join, Operand(tensors), dim), plain_tensor())
    return _operations.store(name, joined, out)


def _multiply(x: Any, factor: Any, function: np.ufunc = np.multiply) -> Any:
    """PyTorch does not round a number to 16 bits before it multiplies or divides by it."""
    result = function(x, factor)
    is_number = not isinstance(factor, Traced) and isinstance(factor, int | float | np.number)
    if not is_number or x.dtype not in (sys.modules["torch"].half, sys.modules["torch"].bfloat16):
        return result
    return astype(function(astype(x, np.float32), float(factor)), x.dtype)


def _divide(x: Any, divisor: Any) -> Any:
    return _multiply(x, divisor, np.divide)


# Where PyTorch's differ from NumPy's ufuncs.
OPERATORS: dict[str, Callable[..., Any]] = {
    "__mul__": _multiply,
    "__rmul__": _multiply,
    "__imul__": lambda x, factor: _operations.store("multiply", _multiply(x, factor), x),
    "__truediv__": _divide,
    "__rtruediv__": lambda x, a: np.divide(a, x) if hasattr(a, "shape") else np.divide(1, x) * a,
    "__itruediv__": lambda x, divisor: _operations.store("divide", _divide(x, divisor), x),
    "__pos__": lambda x: x,
    "__reversed__": lambda x: _flip(x, 0),
    "__hash__": lambda x: refuse("a tensor's hash"),
}


def check_complex(name: str, result: Any) -> None:
    """PyTorch divides in another way, and adds by way of a product, which changes infinities and
    the signs of zeros."""
    is_complex = name_of(symbol_of(result).value.code).startswith("complex")
    if is_complex and name in ("add", "subtract", "negative", "divide"):
        refuse_differing(f"{name} of complex numbers", "multiply, or work on x.numpy()")


def check_promotion(name: str, result: Any, *operands: Any) -> None:
    """Refuses a step to whose result PyTorch would give another type."""
    torch = sys.modules["torch"]

    def as_example(thing: Any) -> Any:
        if isinstance(thing, Traced):
            value = symbol_of(thing).value
            return stand_in(value.code, (1,) * bool(value.shape))
        if isinstance(thing, np.generic):
            return thing.item()
        return (
            thing
            if isinstance(thing, int | float | torch.Tensor)
            else torch.tensor(np.asarray(thing))
        )

    check_complex(name, result)
    first, *others = (as_example(thing) for thing in operands if thing is not None)
    for other in others:
        first = torch.empty(
            (1,) * bool(result.shape), dtype=torch.result_type(first, other), device="meta"
        )
    theirs = (
        torch.get_default_dtype()
        if name == "divide" and not first.is_floating_point()
        else first.dtype
    )
    if code_of(theirs) != symbol_of(result).value.code:
        refuse_differing(
            name,
            f"PyTorch gives {theirs} and NumPy {name_of(symbol_of(result).value.code)}, "
            "so give both sides one type first",
        )


def check_subscripts(index: Any) -> None:
    """PyTorch applies integers before a list, takes uint8 for a mask, and a list of lists for a
    tuple."""
    if isinstance(index, list) and not all(isinstance(item, int | np.integer) for item in index):
        refuse_differing("a list of lists as a subscript", "make it a tensor")
    items = index if isinstance(index, tuple) else (index,)
    picks = [
        i
        for i, item in enumerate(items)
        if not (item is None or item is ... or isinstance(item, slice))
    ]
    lists = [items[i] for i in picks if not isinstance(items[i], int | np.integer)]
    if lists and picks[-1] - picks[0] >= len(picks):
        refuse_differing("a list and an integer apart from it, as subscripts", "index in two steps")
    if any(str(getattr(item, "dtype", "")).endswith("uint8") for item in lists):
        refuse_differing("a subscript of type uint8", "give it another integer type")
