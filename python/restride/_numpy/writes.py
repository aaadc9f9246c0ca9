"""Writing into an array, which gives it, and those that it is a view of, new values."""

from typing import Any

import numpy as np

from .._arrays import Traced
from .._classes import BARE
from .._dtypes import numpy_dtype
from .._errors import AliasError, ReadError, refuse
from .._tracing.trace import UNWRITTEN, Memory, Symbol, Value, symbol_of
from .operations import as_tracer, astype, call_on, subscript


def _write(target: Symbol, value: Value) -> None:
    """Other views are brought up to date when they are read."""
    trace, memory, changes = target.trace, target.memory, [(target, value)]
    while (view := target.view) and symbol_of(view.base).is_known():
        if not view.undo:
            refuse("writing through an expanded, unfolded or diagonal view", "copy it first")
        part = trace.wrap(Symbol(trace, value, BARE, Memory(is_callers=False)))
        target, value = symbol_of(view.base), symbol_of(view.undo(view.base, part)).value
        changes.append((target, value))
    trace.has_written_out |= target.value.place == UNWRITTEN
    memory.version += 1
    for symbol, value in changes:
        symbol.value, symbol.version = value, memory.version


def store(who: str, result: Any, out: Any, casting: Any = "same_kind") -> Any:
    """For `out=y` and `y += c`. Returns `out`, or the result if that is None."""
    if out is None:
        return result
    if not isinstance(out, Traced) or not isinstance(result, Traced):
        refuse(
            f"{who} with out=, or in place, into an array that is not the function's own",
            "give out= to the fused function, or make that array within it",
            ReadError,
        )
    target, value = symbol_of(out), symbol_of(result).read()
    if target.memory.is_callers or target.array_class.is_scalar:
        refuse(
            f"{who} into what may be a view of an argument, or a scalar,",
            "write y = y + c for y += c, or return the result",
            AliasError,
        )
    if value.shape != target.value.shape:
        raise ValueError(
            f"{who}: the result has shape {value.shape} but must have {target.value.shape}"
        )
    if value.code != target.value.code:
        ours, theirs = numpy_dtype(value.code), numpy_dtype(target.value.code)
        if not np.can_cast(ours, theirs, casting):
            raise TypeError(f"{who}: the result would change its kind, from {ours} to {theirs}")
        value = symbol_of(astype(result, theirs)).read()
    _write(target, value)
    return out


def assign(who: str, target: Any, source: Any, casting: Any = "unsafe") -> None:
    """For `y[...] = x`."""
    if not isinstance(target, Traced):
        hint = "write y[...] = x, where y is made with np.zeros within the function"
        refuse(f"{who} to a constant", hint, ReadError)
    symbol = symbol_of(target)
    source = as_tracer(symbol.trace, source)
    while len(shape := symbol_of(source).value.shape) > len(symbol.value.shape) and shape[0] == 1:
        source = subscript(source, (0, ...))
    store(who, call_on(source, "broadcast_to", symbol.value.shape), target, casting)
