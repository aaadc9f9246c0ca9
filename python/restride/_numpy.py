"""NumPy's functions and ufuncs, on tracers."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _operations, _torch
from ._arrays import Traced
from ._classes import NDARRAY, class_of, plain_tensor
from ._dtypes import name_of, numpy_dtype
from ._errors import call_model, refuse
from ._operations import UFUNCS, astype, call, recast, round_to_even, say, store
from ._trace import Operand, Sentence, Trace, Type, symbol_of

# The expression language has these under NumPy's names and keywords.
_DIRECT = {
    *("array_split", "broadcast_to", "concatenate", "diagonal", "dstack", "expand_dims", "flip"),
    *("fliplr", "flipud", "hstack", "matrix_transpose", "moveaxis", "pad", "ravel", "repeat"),
    *("reshape", "roll", "rot90", "sliding_window_view", "split", "squeeze", "stack", "swapaxes"),
    *("take", "tile", "transpose", "unstack", "vstack"),
    *("packbits", "take_along_axis", "unpackbits"),
}

# NumPy's own code for these only calls what can be traced.
_COMPOSED = {"dsplit", "hsplit", "ndim", "rollaxis", "shape", "size", "vsplit"}

# These call a torch tensor's own methods. The others make an ndarray of it.
_DELEGATING = {
    *("around", "array_split", "astype", "clip", "dsplit", "flip", "hsplit", "moveaxis", "repeat"),
    *("reshape", "rollaxis", "round", "split", "squeeze", "swapaxes", "take", "transpose"),
    *("unstack", "vsplit"),
}

_JOINS = {"concatenate", "dstack", "hstack", "stack", "vstack"}
_ARITHMETIC = {"add", "subtract", "multiply", "divide"}
_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}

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
        parts = [astype(_as_tracer(trace, part), dtype, casting=casting) for part in args[0]]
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
    if name == "astype":
        args = args[0], Type(args[1])
    if name == "unstack" and isinstance(args[0], Traced):
        return tuple(call(trace, "moveaxis", args[0], keywords.get("axis", 0), 0))
    return store(name, call(trace, name, *args, **keywords), out)


def _as_tracer(trace: Trace, thing: Any) -> Any:
    return thing if isinstance(thing, Traced) else call(trace, "asarray", Operand(thing))


def _clip(
    trace: Trace, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any
) -> Any:
    a_min, a_max = bounds.pop("min", a_min), bounds.pop("max", a_max)
    return store("clip", call(trace, "clip", *map(Operand, (a, a_min, a_max)), **bounds), out)


def _like(fill: Any, a: Any, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    symbol = symbol_of(a)
    shape, dtype = a.shape if shape is None else shape, a.dtype if dtype is None else dtype
    result = call(symbol.trace, "full", shape, Operand(fill), Type(dtype))
    return recast(result, NDARRAY if symbol.array_class.is_scalar else symbol.array_class)


def _shift(sign: int, x: Any, axes: Any = None) -> Any:
    axes = range(x.ndim) if axes is None else np.atleast_1d(axes).tolist()
    shifts = [sign * (x.shape[axis] // 2) for axis in axes]
    return call(symbol_of(x).trace, "roll", x, shifts, axes)


_SPECIAL: dict[str, Callable[..., Any]] = {
    "append": lambda arr, values, axis=None: np.concatenate([arr, np.asarray(values)], axis),
    "around": round_to_even,
    "astype": lambda x, dtype, copy=True: astype(x, dtype, copy=copy),
    "atleast_1d": lambda x: x[(None,) * (1 - x.ndim) + (...,)],
    "atleast_2d": lambda x: x[(None,) * (2 - x.ndim) + (...,)],
    "atleast_3d": lambda x: x[(None,) * (2 - x.ndim) + (...,) + (None,) * (x.ndim < 3)],
    "copy": lambda a, order="K", subok=False: np.array(a, subok=subok),
    "copyto": lambda dst, src, casting="same_kind": _operations.assign("copyto", dst, src, casting),
    "empty_like": functools.partial(_like, 0),
    "fftshift": functools.partial(_shift, 1),
    "full_like": lambda a, fill_value, *args, **keywords: _like(fill_value, a, *args, **keywords),
    "ifftshift": functools.partial(_shift, -1),
    "imag": lambda val: val.imag,
    "ones_like": functools.partial(_like, 1),
    "real": lambda val: val.real,
    "round": round_to_even,
    "round_": round_to_even,
    "zeros_like": functools.partial(_like, 0),
}


def _apply_named(
    trace: Trace, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = function.__name__
    if any(function is vars(module).get(name) for module in (np, np.fft, np.lib.stride_tricks)):
        if name in _DIRECT or name == "clip" or (name == "where" and len(args) == 3):
            return apply(trace, name, args, dict(keywords))
        if name in _COMPOSED:
            return inspect.unwrap(function)(*args, **keywords)
        if name in _SPECIAL:
            return call_model(f"numpy.{name}", _SPECIAL[name], args, keywords)
    return refuse(f"{function.__module__}.{name}")


def apply_function(
    trace: Trace, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    result = _apply_named(trace, function, args, keywords)
    if not trace.is_torch or not isinstance(result, Traced) or function.__name__ in _DELEGATING:
        return result
    symbol = symbol_of(result)
    has_numpy_type = hasattr(np, name_of(symbol.value.code))
    stays = not symbol.array_class.is_torch or result is keywords.get("out") or not has_numpy_type
    return result if stays else recast(result, NDARRAY)


def _widen(thing: Any, other: Any) -> Any:
    """The integers of an expression end below the upper half of uint64."""
    is_huge = type(thing) is int and thing >> 63 == 1
    return np.uint64(thing) if is_huge and getattr(other, "dtype", None) == np.uint64 else thing


def _operate(trace: Trace, name: str, a: Any, b: Any) -> Any:
    if any(isinstance(x, Traced) and symbol_of(x).array_class.is_torch for x in (a, b)):
        a, b = _torch.as_operand(a, b), _torch.as_operand(b, a)
        is_by_reciprocal = not isinstance(a, Traced) and isinstance(a, np.ndarray | np.generic)
    else:
        is_by_reciprocal = class_of(b).is_torch
    if name == "divide" and is_by_reciprocal:  # PyTorch multiplies by the reciprocal
        trace.doubts.append("the function divides an ndarray by a torch tensor")
    result = apply(trace, name, (_widen(a, b), _widen(b, a)), {})
    if symbol_of(result).array_class.is_torch:
        common = apply(trace, "add", (a, b), {}) if name in _COMPARISONS else result
        _torch.check_promotion(name, common, a, b)
    elif trace.is_torch and not isinstance(a, Traced) and class_of(a).is_torch:
        return recast(result, plain_tensor())
    return result


def _positive(trace: Trace, x: Any) -> Any:
    x = _as_tracer(trace, x)
    sentence = Sentence(trace, "positive")
    sign = "+" if name_of(symbol_of(x).value.code) != "bool" else ""
    return say(sentence, sign + sentence.spell(x), decays=True)


def apply_ufunc(
    trace: Trace, ufunc: np.ufunc, method: str, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = ufunc.__name__
    if ufunc is not vars(np).get(name):
        refuse(f"the ufunc {name}")
    (out,) = keywords.pop("out", (None,))[:1]
    if name in _ARITHMETIC and (dtype := keywords.pop("dtype", None)) is not None:
        args = tuple(
            x
            if type(x) in (int, float)
            else astype(_as_tracer(trace, x), dtype, casting="same_kind")
            for x in args
        )
    if method != "__call__" or keywords:
        refuse(
            f"numpy.{name}"
            + (f" with {next(iter(keywords))}=" if method == "__call__" else f".{method}")
        )
    if name in ("maximum", "minimum") or (name in UFUNCS and len(args) == 1):
        result = apply(trace, name, args, {})
        if symbol_of(result).array_class.is_torch:
            _torch.check_complex(name, result)
    elif name in UFUNCS:
        result = _operate(trace, name, *args)
    elif name == "positive":
        result = _positive(trace, *args)
    else:
        refuse(f"numpy.{name}")
    return store(name, result, out)


def find_tracer(thing: Any) -> Any:
    items = thing if type(thing) in (list, tuple) else (thing,)
    return next((item for item in items if isinstance(item, Traced)), None)
