"""NumPy's functions and ufuncs, on tracers."""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _torch
from ._dtypes import name_of
from ._errors import refuse
from ._trace import Operand, Sentence, Trace, Type
from ._tracer import Tracer, call, is_float, say, store

# The expression language has these under NumPy's names and keywords.
_DIRECT = {
    "array_split",
    "broadcast_to",
    "concatenate",
    "diagonal",
    "dstack",
    "expand_dims",
    "flip",
}
_DIRECT |= {"fliplr", "flipud", "hstack", "matrix_transpose", "moveaxis", "pad", "ravel", "repeat"}
_DIRECT |= {
    "reshape",
    "roll",
    "rot90",
    "sliding_window_view",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
}
_DIRECT |= {"take", "tile", "transpose", "unstack", "vstack"}

# NumPy's own code for these only calls what can be traced.
_COMPOSED = {"dsplit", "hsplit", "ndim", "rollaxis", "shape", "size", "vsplit"}

_JOINS = {"concatenate", "dstack", "hstack", "stack", "vstack"}
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}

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
    if name == "rearrange":  # whose keywords are the user's
        return call(trace, name, *args, **keywords)
    out = keywords.pop("out", None)
    if name in _JOINS and args and keywords.get("dtype") is not None:
        dtype, casting = keywords.pop("dtype"), keywords.pop("casting", "same_kind")
        parts = [_as_tracer(trace, part).astype(dtype, casting=casting) for part in args[0]]
        return store(name, apply(trace, name, (parts, *args[1:]), keywords).astype(dtype), out)
    keywords = {
        "shape" if key == "newshape" else key: {"dtype": Type, "constant_values": Operand}.get(
            key, lambda x: x
        )(thing)
        for key, thing in keywords.items()
        if not (key in _IDLE and type(thing) is type(_IDLE[key]) and thing == _IDLE[key])
    }
    if args and (name in _JOINS or not isinstance(args[0], Tracer)):
        args = Operand(args[0]), *args[1:]
    if name == "astype":
        args = args[0], Type(args[1])
    if name == "unstack" and isinstance(args[0], Tracer):
        return tuple(call(trace, "moveaxis", args[0], keywords.get("axis", 0), 0))
    return store(name, call(trace, name, *args, **keywords), out)


def _as_tracer(trace: Trace, thing: Any) -> Any:
    return thing if isinstance(thing, Tracer) else call(trace, "asarray", Operand(thing))


def _clip(
    trace: Trace, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any
) -> Any:
    a_min, a_max = bounds.pop("min", a_min), bounds.pop("max", a_max)
    return store("clip", call(trace, "clip", *map(Operand, (a, a_min, a_max)), **bounds), out)


def _like(fill: Any, a: Tracer, dtype: Any = None, order: str = "K", shape: Any = None) -> Any:
    shape = a.shape if shape is None else shape
    return call(a.trace, "full", shape, Operand(fill), Type(a.dtype if dtype is None else dtype))


def _shift(sign: int, x: Tracer, axes: Any = None) -> Any:
    axes = range(x.ndim) if axes is None else np.atleast_1d(axes).tolist()
    return call(x.trace, "roll", x, [sign * (x.shape[axis] // 2) for axis in axes], axes)


def _round(a: Tracer, decimals: int = 0, out: Any = None) -> Any:
    return a.round(decimals, out)


_SPECIAL: dict[str, Callable[..., Any]] = {
    "append": lambda arr, values, axis=None: np.concatenate([arr, np.asarray(values)], axis),
    "around": _round,
    "astype": lambda x, dtype, copy=True: x.astype(dtype, copy=copy),
    "atleast_1d": lambda x: x[(None,) * (1 - x.ndim) + (...,)],
    "atleast_2d": lambda x: x[(None,) * (2 - x.ndim) + (...,)],
    "atleast_3d": lambda x: x[(None,) * (2 - x.ndim) + (...,) + (None,) * (x.ndim < 3)],
    "copy": lambda a, order="K", subok=False: a.copy(),
    "fftshift": functools.partial(_shift, 1),
    "full_like": lambda a, fill_value, *args, **keywords: _like(fill_value, a, *args, **keywords),
    "ifftshift": functools.partial(_shift, -1),
    "ones_like": functools.partial(_like, 1),
    "round": _round,
    "round_": _round,
    "zeros_like": functools.partial(_like, 0),
}


def apply_function(
    trace: Trace, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = function.__name__
    if function.__module__.startswith("numpy") and "linalg" not in function.__module__:
        if name in _DIRECT or name == "clip":
            return apply(trace, name, args, dict(keywords))
        if name in _COMPOSED:
            return inspect.unwrap(function)(*args, **keywords)
        if name in _SPECIAL:
            try:
                inspect.signature(_SPECIAL[name]).bind(*args, **keywords)
            except TypeError as error:
                refuse(f"numpy.{name} with these arguments", str(error))
            return _SPECIAL[name](*args, **keywords)
    return refuse(f"{function.__module__}.{name}")


def _operate(trace: Trace, name: str, a: Any, b: Any) -> Any:
    sentence = Sentence(trace, name)
    result = say(
        sentence, f"{sentence.spell(a, True)} {_OPERATORS[name]} {sentence.spell(b, True)}"
    )
    if trace.is_torch:
        _torch.check_promotion(name, result, a, b)
    return result


def apply_ufunc(
    trace: Trace, ufunc: np.ufunc, method: str, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = ufunc.__name__
    (out,) = keywords.pop("out", (None,))[:1]
    if name in _OPERATORS and (dtype := keywords.pop("dtype", None)) is not None:
        args = tuple(
            x
            if type(x) in (int, float)
            else _as_tracer(trace, x).astype(dtype, casting="same_kind")
            for x in args
        )
    if method != "__call__" or keywords:
        refuse(
            f"numpy.{name}"
            + (f" with {next(iter(keywords))}=" if method == "__call__" else f".{method}")
        )
    if name in _OPERATORS:
        result = _operate(trace, name, *args)
    elif name == "negative":  # 0 - x would lose the sign of a zero
        result = (
            _operate(trace, "multiply", args[0], -1)
            if is_float(args[0])
            else _negate(trace, args[0])
        )
    elif name in ("maximum", "minimum"):
        x, bound = args if isinstance(args[0], Tracer) else args[::-1]
        if isinstance(bound, Tracer):
            refuse(f"numpy.{name} of two traced arrays", "one side must be a constant")
        result = _clip(trace, x, *((bound, None) if name == "maximum" else (None, bound)))
    elif name in ("rint", "positive"):
        result = call(trace, "rint" if name == "rint" else "copy", args[0])
    else:
        refuse(f"numpy.{name}")
    return store(name, result, out)


def _negate(trace: Trace, x: Tracer) -> Any:
    if name_of(x.read().code) == "bool":
        raise TypeError("negative: bools cannot be negated")
    return _operate(trace, "subtract", 0, x)


def find_tracer(thing: Any) -> Tracer | None:
    items = thing if type(thing) in (list, tuple) else (thing,)
    return next((item for item in items if isinstance(item, Tracer)), None)


def _converter(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def convert(*args: Any, **keywords: Any) -> Any:
        found = find_tracer(args[0]) if args else None
        if found is None:
            return original(*args, **keywords)
        dtype = args[1] if len(args) > 1 else keywords.pop("dtype", None)
        copies = keywords.pop("copy", name == "array")
        if len(args) > 2 or keywords.keys() - {"order", "subok"}:
            refuse(f"numpy.{name} with arguments other than dtype, copy, order and subok")
        joining = {} if dtype is None else {"dtype": dtype, "casting": "unsafe"}
        x = found if found is args[0] else apply(found.trace, "stack", args[:1], joining)
        x = x.astype(x.dtype if dtype is None else dtype, copy=bool(copies))
        return x.reshape(1) if name == "ascontiguousarray" and not x.ndim else x

    return convert


class _Converters:
    """NumPy lets no other type take over np.asarray and its kin. So while any function is being
    traced, they are replaced by functions that pass everything but tracers on to them."""

    NAMES = "array", "asanyarray", "asarray", "ascontiguousarray"

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.users = 0
        self.originals: dict[str, Any] = {}

    @contextlib.contextmanager
    def replaced(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.originals = {name: getattr(np, name) for name in self.NAMES}
                vars(np).update({name: _converter(name, f) for name, f in self.originals.items()})
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    vars(np).update(self.originals)


converters = _Converters()
