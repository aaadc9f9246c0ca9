"""A call's `out=`, for a function that may have a parameter of that name itself."""

from typing import Any

import numpy as np

from ._arrays import Traced, find_array
from ._classes import class_of
from ._containers import is_dataclass, leaves_of, map_leaves
from ._core import layout_of
from ._eager import copy
from ._errors import UnwrittenError, warn
from ._tracing.check import difference, duplicate
from ._tracing.draws import Generators, describe_draw
from ._tracing.function import Function, keywords_of, parameters_of, trace_function
from ._tracing.job import Found, Job
from ._tracing.trace import UNWRITTEN, Memory, Settings, Symbol, Trace, Value, symbol_of


def own_keywords(keywords: dict[str, Any] | None) -> dict[str, Any]:
    return {name: thing for name, thing in (keywords or {}).items() if name != "out"}


def _trace_passing(
    function: Function, arguments: Any, inputs: list[Found], out: Any, settings: Settings
) -> tuple[Job, bool]:
    """The function gets tracers for `out` that can be written as a whole, and only then read.
    Also says whether it writes one thing there and returns another."""
    returns_other = False

    def call(trace: Trace, args: Any, keywords: Any) -> Any:
        nonlocal returns_other

        def unwritten(array: Any) -> Any:
            code, shape, _ = layout_of(find_array(array)[1])  # type: ignore[index]
            value = Value(UNWRITTEN, code, shape)
            return trace.wrap(Symbol(trace, value, class_of(array), Memory(is_callers=False)))

        buffers = map_leaves(unwritten, out)
        result = function(*args, **keywords, out=buffers)
        written = [symbol_of(buffer).value for buffer in leaves_of(buffers)]
        returned = [symbol_of(leaf).value for leaf in leaves_of(result) if isinstance(leaf, Traced)]
        returns_other = trace.has_written_out and result is not None and written != returned
        return buffers if result is None else result

    job = trace_function(function, arguments, inputs, settings, call)
    return job, returns_other


def _doubted(job: Job) -> tuple[Job, bool]:
    job.trace.doubts.append("the function reads its parameter out, or writes it in parts")
    return job, True


def _trace_named(
    function: Function, arguments: Any, inputs: list[Found], out: Any, settings: Settings
) -> tuple[Job, bool]:
    """What cannot be traced with `out` may still give the same result as it does without."""
    try:
        job, returns_other = _trace_passing(function, arguments, inputs, out, settings)
    except Exception as error:
        try:
            return _doubted(trace_function(function, arguments, inputs, settings))
        except Exception:
            raise error from None
    if returns_other:
        warn("the function writes one thing to out and returns another; out gets what it returns")
    return job, not returns_other


def _trace_unnamed(
    function: Function, arguments: Any, inputs: list[Found], out: Any, settings: Settings
) -> tuple[Job, bool]:
    """Its **keywords are most likely for something else, unless it needs `out` or reads it."""
    try:
        job = trace_function(function, arguments, inputs, settings)
    except Exception as error:
        try:
            return _trace_passing(function, arguments, inputs, out, settings)[0], True
        except Exception:
            raise error from None
    try:
        _trace_passing(function, arguments, inputs, out, settings)
    except Exception as error:
        if isinstance(error, UnwrittenError):
            return _doubted(job)
    return job, False


def may_take_out(function: Function, out: Any) -> bool:
    return out is not None and (
        "out" in keywords_of(function)
        or any(p.kind is p.VAR_KEYWORD for p in parameters_of(function))
    )


def trace_call(
    function: Function, arguments: Any, inputs: list[Found], out: Any, settings: Settings
) -> tuple[Job, bool]:
    """Also says whether the plain function is to be given `out`."""
    generators = Generators(function, leaves_of(arguments))
    if may_take_out(function, out):
        trace = _trace_named if "out" in keywords_of(function) else _trace_unnamed
        job, takes_out = trace(function, arguments, inputs, out, settings)
    else:
        job, takes_out = trace_function(function, arguments, inputs, settings), False
    job.trace.warnings[:0] = map(describe_draw, generators.changed())
    return job, takes_out


def call_plainly(function: Function, arguments: Any, out: Any) -> Any:
    """What the function would leave in `out`, which may be None, or else what it returns."""
    if out is None:
        return function(*arguments[0], **arguments[1])
    scratch = duplicate(out)
    twins = {id(a): b for a, b in zip(leaves_of(out), leaves_of(scratch), strict=True)}
    args, keywords = map_leaves(lambda leaf: twins.get(id(leaf), leaf), arguments)
    result = function(*args, **keywords, out=scratch)
    return result if result is not None and not difference(scratch, out) else scratch


def call_instead(function: Function, args: Any, keywords: dict[str, Any]) -> Any:
    """Calls the plain function, and gives `out` the meaning that it has for the fused one."""
    out, own = keywords.get("out"), own_keywords(keywords)
    if "out" not in keywords or "out" in keywords_of(function):
        result = function(*args, **keywords)
    elif may_take_out(function, out):
        try:
            result = function(*args, **keywords)
        except TypeError:  # its **keywords are for something else
            result = function(*args, **own)
    else:
        result = function(*args, **own)
    if out is None:
        return result
    if result is None or result is out:
        return out
    targets = leaves_of(out)
    count = sum(map(_is_array, leaves_of(result, is_dataclass)))
    if count != len(targets):
        raise ValueError(f"there are {count} outputs, but out has {len(targets)}")
    return map_leaves(
        lambda x: copy(x, out=targets.pop(0)) if _is_array(x) else x, result, is_dataclass
    )


def _is_array(thing: Any) -> bool:
    return isinstance(thing, np.generic) or find_array(thing) is not None
