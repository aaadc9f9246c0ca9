"""NumPy's functions and ufuncs, on tracers."""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._dtypes import name_of
from ._trace import Operand, Sentence, Trace, Type
from ._tracer import Tracer, call, is_float, refuse, say, store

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


def _clip(
    trace: Trace, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any
) -> Any:
    a_min, a_max = bounds.pop("min", a_min), bounds.pop("max", a_max)
    return store("clip", call(trace, "clip", *map(Operand, (a, a_min, a_max)), **bounds), out)


def _like(fill: Any, a: Tracer, dtype: Any = None, order: str = "K") -> Any:
    return call(a.trace, "full", a.shape, Operand(fill), Type(a.dtype if dtype is None else dtype))


_SPECIAL: dict[str, Callable[..., Any]] = {
    "copy": lambda a, order="K", subok=False: a.copy(),
    "full_like": lambda a, fill_value, *args, **keywords: _like(fill_value, a, *args, **keywords),
    "ones_like": functools.partial(_like, 1),
    "zeros_like": functools.partial(_like, 0),
}


def apply_function(
    trace: Trace, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = function.__name__
    if function.__module__.startswith("numpy") and function.__module__.split(".")[-1] != "linalg":
        if name in _DIRECT or name == "clip":
            return apply(trace, name, args, dict(keywords))
        if name == "astype":
            return args[0].astype(args[1], copy=keywords.get("copy", True))
        if name in ("around", "round"):
            return Tracer.round(*args, **keywords)
        if name in _SPECIAL:
            return _SPECIAL[name](*args, **keywords)
        if name in _COMPOSED:
            return inspect.unwrap(function)(*args, **keywords)
    return refuse(f"{function.__module__}.{name}")


def _operate(trace: Trace, name: str, a: Any, b: Any) -> Any:
    sentence = Sentence(trace, name)
    result = say(
        sentence, f"{sentence.spell(a, True)} {_OPERATORS[name]} {sentence.spell(b, True)}"
    )
    x, other = (a, b) if isinstance(a, Tracer) else (b, a)
    if (
        trace.is_torch
        and type(other) in (int, float)
        and is_float(result)
        and result.read().code != x.read().code
    ):
        refuse(
            f"{name} on a torch tensor of {name_of(x.read().code)}",
            f"its meaning differs from NumPy's, which gives {name_of(result.read().code)}; "
            "say which type with .astype(...) first",
        )
    return result


def apply_ufunc(
    trace: Trace, ufunc: np.ufunc, method: str, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = ufunc.__name__
    (out,) = keywords.pop("out", (None,))[:1]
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
        x = found if found is args[0] else apply(found.trace, "stack", args[:1], {})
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
