"""No other type can take over np.asarray, np.zeros, torch.from_numpy and their kin. So while any
function is being traced, they are replaced by functions that pass on what does not concern it."""

import builtins
import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Traced, tracers_in
from .._classes import NDARRAY
from .._containers import leaves_of
from .._errors import Mode, refuse, trace_events
from .._threads import ThreadVariable, after_fork
from .._tracing.expression import Operand, Type
from .._tracing.sizes import is_free
from .._tracing.trace import Trace, symbol_of
from .functions import apply
from .operations import alias, as_tracer, astype, call, call_method, recast
from .subscripts import look_up

Function = Callable[..., Any]

current = ThreadVariable[Trace]("current")
_CANVAS_KEYWORDS = {"shape", "fill_value", "dtype", "order"}
_ZEROS = np.zeros


def _convert(name: str, original: Function, /, *args: Any, **keywords: Any) -> Any:
    if not (tracers := tracers_in(args[:1])):
        return original(*args, **keywords)
    found = tracers[0]
    trace = symbol_of(found).trace
    dtype = args[1] if len(args) > 1 else keywords.pop("dtype", None)
    copies = keywords.pop("copy", name == "array")
    rank = keywords.pop("ndmin", name == "ascontiguousarray")
    if len(args) > 2 or keywords.keys() - {"order", "subok"}:
        refuse(f"numpy.{name} with arguments other than dtype, copy, ndmin, order and subok")
    x = found
    if found is not args[0]:  # in which Python's numbers count as arrays
        parts = [
            as_tracer(trace, np.asarray(part, dtype) if type(part) in (list, tuple) else part)
            for part in args[0]
        ]
        parts = [alias(part, NDARRAY) for part in parts]
        x = apply(trace, "stack", (parts,), {"dtype": dtype, "casting": "unsafe"} if dtype else {})
    array_class = symbol_of(x).array_class
    keeps = keywords.get("subok", name == "asanyarray") and issubclass(array_class.cls, np.ndarray)
    may_copy = name == "ascontiguousarray" or "order" in keywords or array_class.is_scalar
    x = (recast if may_copy else alias)(x, array_class if keeps else NDARRAY)
    if dtype is not None:
        x = astype(x, dtype, copy=bool(copies))
    elif copies:
        x = call_method(x, "copy")
    return x[(None,) * (rank - x.ndim) + (...,)] if x.ndim < rank else x


def _make_canvas(name: str, original: Function, /, *args: Any, **keywords: Any) -> Any:
    trace = current.get()
    if trace is None or len(args) > 2 + (name == "full") or keywords.keys() - _CANVAS_KEYWORDS:
        return original(*args, **keywords)
    has_sizes = any(map(is_free, leaves_of((args, keywords))))
    if Mode.CANVASES not in trace.modes and not trace.traces_constant(has_sizes):
        return original(*args, **keywords)
    keywords.pop("order", None)
    if name == "full":
        return _full(trace, *args, **keywords)
    shape, dtype = _shape_and_type(*args, **keywords)
    return _full(trace, shape, (original if name == "ones" else _ZEROS)((), dtype))


def _shape_and_type(shape: Any, dtype: Any = None) -> tuple[Any, Any]:
    return shape, dtype


def _full(trace: Trace, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return recast(call(trace, "full", shape, Operand(fill_value), Type(dtype)), NDARRAY)


def _take(
    name: str, original: Function, /, a: Any, indices: Any, *args: Any, **keywords: Any
) -> Any:
    """NumPy would hand the call over only for a traced table."""
    if isinstance(indices, Traced):
        a = as_tracer(symbol_of(indices).trace, a)
    return original(a, indices, *args, **keywords)


def _from_numpy(name: str, original: Function, /, array: Any) -> Any:
    from .._torch import from_numpy

    return from_numpy(original, array)


def _make_generator(name: str, original: Function, /, seed: Any = None) -> Any:
    """One that is made and dropped within a trace leaves no other sign of its draws."""
    if seed is None and (found := trace_events.get()):
        found.draws.append(f"a new np.random.{name}()")
    return original(seed)


@functools.lru_cache(16)
def _replacement(wrapper: Function, name: str, original: Function) -> Function:
    return functools.wraps(original)(
        lambda *args, **keywords: wrapper(name, original, *args, **keywords)
    )


def _len(name: str, original: Function, thing: Any, /) -> Any:
    """Python's own would turn a Size into an int."""
    is_tracer = issubclass(type(thing), Traced) and thing.ndim
    return symbol_of(thing).value.shape[0] if is_tracer else original(thing)


def _wanted(has_sizes: bool) -> Iterator[tuple[ModuleType, str, Function]]:
    yield from (
        (np, name, _convert) for name in ("array", "asanyarray", "asarray", "ascontiguousarray")
    )
    yield from ((np, name, _make_canvas) for name in ("empty", "full", "ones", "zeros"))
    yield from ((np, "take", _take), (np.random, "default_rng", _make_generator))
    if torch := sys.modules.get("torch"):
        yield torch, "from_numpy", _from_numpy
    if has_sizes:
        yield builtins, "len", _len


class _Converters:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.users: list[int] = []  # a thread for each trace in progress
        self.originals: dict[tuple[ModuleType, str], Function] = {}

    def replace(self, has_sizes: bool) -> None:
        for module, name, wrapper in _wanted(has_sizes):
            original = self.originals.setdefault((module, name), getattr(module, name))
            setattr(module, name, _replacement(wrapper, name, original))
        _core.hook_tables(Traced, look_up, True)

    def restore(self) -> None:
        for (module, name), original in self.originals.items():
            setattr(module, name, original)
        self.originals = {}
        _core.hook_tables(Traced, look_up, False)

    @contextlib.contextmanager
    def replaced(self, has_sizes: bool) -> Iterator[None]:
        thread = threading.get_ident()
        try:
            with self.lock:
                self.users.append(thread)
                self.replace(has_sizes)
            yield
        finally:
            with self.lock:
                if thread in self.users:
                    self.users.remove(thread)
                if not self.users:
                    self.restore()

    def after_fork(self) -> None:
        """The other threads are gone, at any point of the above."""
        self.lock = threading.RLock()
        self.users = [thread for thread in self.users if thread == threading.get_ident()]
        if not self.users:
            self.restore()


converters = _Converters()
after_fork(converters.after_fork)
