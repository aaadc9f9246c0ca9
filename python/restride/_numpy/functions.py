"""NumPy's functions and ufuncs, on tracers."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import Traced
from .._classes import BARE, NDARRAY, class_of, plain_tensor
from .._containers import leaves_of, map_leaves
from .._dtypes import is_in_numpy, name_of, numpy_dtype
from .._errors import call_model, refuse
from .._tracing.expression import ExpressionText, Operand, Type
from .._tracing.sizes import number_of
from .._tracing.trace import Trace, symbol_of
from .composed import COMPOSED, COMPOSED_UFUNCS, is_real
from .operations import UFUNCS, alias, as_tracer, astype, call, say, tensor_class
from .subscripts import note_sum, take
from .writes import store

# The expression language has these under NumPy's names and keywords.
_DIRECT = {
    *("array_split", "broadcast_to", "concatenate", "diagonal", "dstack", "expand_dims", "flip"),
    *("fliplr", "flipud", "hstack", "matrix_transpose", "moveaxis", "pad", "ravel", "repeat"),
    *("reshape", "roll", "rot90", "sliding_window_view", "split", "squeeze", "stack", "swapaxes"),
    *("take", "tile", "transpose", "unstack", "vstack"),
    *("packbits", "take_along_axis", "unpackbits"),
}

# NumPy's own code for these only calls what can be traced.
_TRANSPARENT = {
    "dsplit",
    "hsplit",
    "iscomplexobj",
    "isrealobj",
    "ndim",
    "rollaxis",
    "shape",
    "size",
    "vsplit",
}

_JOINS = {"concatenate", "dstack", "hstack", "stack", "vstack"}
_ARITHMETIC = {"add", "subtract", "multiply", "divide"}


# Keywords that change nothing, if they have these values.
_IDLE: dict[str, Any] = {
    "casting": "same_kind",
    "dtype": None,
    "out": None,
    "subok": False,
    "writeable": False,
}


def apply(trace: Trace, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A function of the expression language, with arguments as NumPy takes them."""
    if name == "clip":
        return _clip(trace, *args, **keywords)
    if name in UFUNCS or name == "where":
        return call(trace, name, *map(Operand, args))
    if name == "rearrange":  # whose keywords are the user's
        return call(trace, name, *args, **keywords)
    out = keywords.pop("out", None)
    if name in _JOINS and isinstance(out, Traced) and keywords.get("dtype") is None:
        keywords["dtype"] = numpy_dtype(symbol_of(out).value.code)  # each part is cast only once
    if name in _JOINS and args and keywords.get("dtype") is not None:
        dtype, casting = keywords.pop("dtype"), keywords.pop("casting", "same_kind")
        parts = [astype(as_tracer(trace, part), dtype, casting=casting) for part in args[0]]
        return store(name, astype(apply(trace, name, (parts, *args[1:]), keywords), dtype), out)
    keywords = {
        "shape" if key == "newshape" else key: {"dtype": Type, "constant_values": Operand}.get(
            key, lambda x: x
        )(thing)
        for key, thing in keywords.items()
        if not (key in _IDLE and type(thing) is type(_IDLE[key]) and thing == _IDLE[key])
    }
    if args and (name in _JOINS or not isinstance(args[0], Traced)):
        args = Operand(args[0]), *args[1:]
    if name == "take" and len(args) < 4 and isinstance(args[0], Traced):
        return store(name, take(*args, **keywords), out)
    if name == "astype":
        args = args[0], Type(args[1])
    if name == "unstack" and isinstance(args[0], Traced):
        return tuple(call(trace, "moveaxis", args[0], keywords.get("axis", 0), 0))
    return store(name, call(trace, name, *args, **keywords), out)


def _clip(
    trace: Trace, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any
) -> Any:
    a_min, a_max = bounds.pop("min", a_min), bounds.pop("max", a_max)
    return store("clip", call(trace, "clip", *map(Operand, (a, a_min, a_max)), **bounds), out)


def _apply_function(trace: Trace, function: Any, /, *args: Any, **keywords: Any) -> Any:
    name = function.__name__
    found = (vars(module).get(name) for module in (np, np.fft, np.lib.stride_tricks))
    if any(function in (own, getattr(own, "__wrapped__", None)) for own in found):
        if name in _DIRECT or name == "clip" or (name == "where" and len(args) == 3):
            return apply(trace, name, args, keywords)
        if name in _TRANSPARENT:
            return inspect.unwrap(function)(*args, **keywords)
        if name in COMPOSED:
            return call_model(f"numpy.{name}", COMPOSED[name], args, keywords)
    return refuse(f"{function.__module__}.{name}")


def on_tensors(
    function: Callable[..., Any], args: Any, keywords: Any, gives_tensors: bool = True
) -> Any:
    """Calls a function for NumPy's arrays, with bare tracers for those of tensors. A result is a
    tensor in any case if NumPy lacks its type."""
    tensors: dict[int, Any] = {}

    def lower(leaf: Any) -> Any:
        if not isinstance(leaf, Traced) or not symbol_of(leaf).array_class.is_torch:
            return leaf
        tensors[id(lowered := alias(leaf, BARE))] = leaf
        return lowered

    def lift(leaf: Any) -> Any:
        if not isinstance(leaf, Traced) or not tensors or not symbol_of(leaf).array_class.is_bare:
            return leaf
        if not gives_tensors and is_in_numpy(symbol_of(leaf).value.code):
            return alias(leaf, NDARRAY)
        known = tensors.get(id(leaf))
        return alias(leaf, tensor_class([*tensors.values()])) if known is None else known

    args, keywords = map_leaves(lower, (args, keywords))
    return map_leaves(lift, function(*args, **keywords))


def apply_function(
    trace: Trace, function: Any, args: Any, keywords: dict[str, Any], gives_tensors: bool
) -> Any:
    return on_tensors(
        functools.partial(_apply_function, trace, function), args, keywords, gives_tensors
    )


def _widen(thing: Any, other: Any) -> Any:
    """The integers of an expression end below the upper half of uint64."""
    is_huge = type(thing) is int and thing >> 63 == 1
    return np.uint64(thing) if is_huge and getattr(other, "dtype", None) == np.uint64 else thing


def _operate(trace: Trace, name: str, a: Any, b: Any) -> Any:
    result = apply(trace, name, (_widen(a, b), _widen(b, a)), {})
    if (
        name in ("add", "subtract")
        and isinstance(a, Traced)
        and type(number_of(b)) in (int, np.int64)
    ):
        note_sum(result, a, b if name == "add" else -b)
    return result


def _positive(trace: Trace, x: Any) -> Any:
    x = as_tracer(trace, x)
    expression_text = ExpressionText(trace, "positive")
    sign = "+" if name_of(symbol_of(x).value.code) != "bool" else ""
    return say(expression_text, sign + expression_text.spell(x), decays=True)


def _apply_ufunc(trace: Trace, ufunc: np.ufunc, method: str, /, *args: Any, **keywords: Any) -> Any:
    name = ufunc.__name__
    if ufunc is not vars(np).get(name):
        refuse(f"the ufunc {name}")
    (out,) = keywords.pop("out", (None,))[:1]
    if name in _ARITHMETIC and (dtype := keywords.pop("dtype", None)) is not None:
        args = tuple(
            x
            if type(x) in (int, float)
            else astype(as_tracer(trace, x), dtype, casting="same_kind")
            for x in args
        )
    if method != "__call__" or keywords:
        refuse(
            f"numpy.{name}"
            + (f" with {next(iter(keywords))}=" if method == "__call__" else f".{method}")
        )
    if name in ("maximum", "minimum") or (name in UFUNCS and len(args) == 1):
        result = apply(trace, name, args, {})
    elif name in UFUNCS:
        result = _operate(trace, name, *args)
    elif name in COMPOSED_UFUNCS and all(is_real(x) for x in args):
        result = COMPOSED_UFUNCS[name](*args)
    elif name == "positive":
        result = _positive(trace, *args)
    else:
        refuse(f"numpy.{name}")
    return store(name, result, out)


def _is_tensor(thing: Any) -> bool:
    return (symbol_of(thing).array_class if isinstance(thing, Traced) else class_of(thing)).is_torch


def apply_ufunc(
    trace: Trace, ufunc: np.ufunc, method: str, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """On tensors it means what it does on ndarrays, and gives a tensor."""
    if not any(map(_is_tensor, leaves_of((args, keywords)))):
        return _apply_ufunc(trace, ufunc, method, *args, **keywords)
    first = args[0]
    is_deferring = isinstance(first, np.generic) or (
        ufunc is np.divide and isinstance(first, np.ndarray)
    )
    if is_deferring and _is_tensor(args[-1]):  # an operator would leave this to PyTorch
        trace.doubts.append(f"the function applies {ufunc.__name__} to NumPy's value and a tensor")
    if trace.is_torch or trace.converts:
        args = tuple(
            alias(as_tracer(trace, x), plain_tensor())
            if _is_tensor(x) and not isinstance(x, Traced)
            else x
            for x in args
        )
    return on_tensors(functools.partial(_apply_ufunc, trace, ufunc, method), args, keywords)
