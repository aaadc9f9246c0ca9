"""Tracing a user's function."""

import contextlib
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from .._classes import class_of, has_own_arithmetic, redefines_operations
from .._errors import (
    SizedError,
    TraceEvents,
    UnsupportedError,
    add_line,
    trace_events,
    users_line,
    warn,
)
from .._numpy.converters import converters, current
from .draws import describe_draw
from .effects import watch_containers
from .job import Found, Job
from .sizes import Size
from .trace import Settings, Trace
from .tracer import make_tracer

Function = Callable[..., Any]
Call = Callable[[Trace, Any, Any], Any]  # given the tracers of the args and of the keywords

_CHANGES_A_CONTAINER = (
    "the function changes a list, a dict or a dataclass that it was given, and the caller's will "
    "stay as it is; return what is new"
)


def parameters_of(function: Function) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        return []


def keywords_of(function: Function) -> set[str]:
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    return {parameter.name for parameter in parameters_of(function) if parameter.kind in kinds}


def doubts_about(arrays: list[Any]) -> list[str]:
    """Why a trace may not hold for these inputs. Also warns of those of other libraries."""
    for array in filter(has_own_arithmetic, arrays):
        warn(
            f"an argument of class {type(array).__name__} is traced as a NumPy array, so its own "
            "subscripts, labels and arithmetic do not apply"
        )
    classes = (class_of(array).cls for array in arrays)
    return [
        f"the class {cls.__name__} of an argument redefines operations"
        for cls in classes
        if redefines_operations(cls)
    ]


def _trace_once(
    call: Call, arguments: Any, inputs: list[Found], settings: Settings, noted: TraceEvents
) -> Job:
    torch = importlib.import_module("restride._torch") if "torch" in sys.modules else None
    trace = Trace(make_tracer, settings, torch.TorchSize if torch else Size)

    def run(traced: Any) -> Any:
        is_changed = watch_containers(traced)
        calls = torch.CallsWithoutTensors(trace) if torch else contextlib.nullcontext()
        replaced = converters.replaced(bool(settings.free))
        with trace_events.set_to(noted), current.set_to(trace), replaced, calls:
            result = call(trace, *traced)
        for check in trace.afterwards:
            check()
        if is_changed(result):
            trace.warnings.append(_CHANGES_A_CONTAINER)
        return result

    job = Job.of_function(trace, run, arguments, inputs)
    trace.doubts += [f"the function went on after '{error}'" for error in noted.refusals]
    trace.warnings += map(describe_draw, noted.draws)
    return job


def _explain(error: Exception) -> Exception:
    """NumPy wraps a refusal if one element is written."""
    line = users_line(error)
    if isinstance(error.__cause__, UnsupportedError) and type(error) is ValueError:
        error = error.__cause__
    if line:
        add_line(error, f"at {line}")
    return error


def trace_function(
    function: Function,
    arguments: Any,
    inputs: list[Found],
    settings: Settings,
    call: Call | None = None,
) -> Job:
    """`arguments` are (args, keywords). `call` may call the function with more than those.

    A refusal may name a remedy, and the function is then traced again with that. For example, it
    may use a method that its array lacks but expressions have, as x.permute on an ndarray, which
    cannot be told from hasattr until it has failed.
    """
    call = call or (lambda trace, args, keywords: function(*args, **keywords))
    job, had_torch = None, "torch" in sys.modules
    while True:
        noted, failure = TraceEvents([], []), None
        try:
            job = _trace_once(call, arguments, inputs, settings, noted)
        except (Exception, SizedError) as error:
            failure = error
        errors = [failure, *noted.refusals]
        remedies = (remedy for error in errors for remedy in getattr(error, "_remedies", ()))
        if remedy := next((r for r in remedies if r not in settings.modes), None):
            settings = settings._replace(modes=settings.modes | {remedy})
        elif failure and not had_torch and "torch" in sys.modules:
            had_torch = True
        elif job:
            return job
        else:
            assert isinstance(failure, Exception)
            raise _explain(failure)
