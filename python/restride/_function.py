"""Tracing a user's function."""

import inspect
from collections.abc import Callable
from typing import Any

from ._cache import Found, Job, leaves_of
from ._classes import class_of, has_own_arithmetic, redefines_operations
from ._converters import canvases, converters
from ._draws import Generators
from ._errors import MissingAttributeError, ReadError, Remarks, remarks, warn
from ._trace import Trace

Function = Callable[..., Any]
Call = Callable[[Trace, Any, Any], Any]  # given the tracers of the args and of the keywords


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
    call: Call, arguments: Any, inputs: list[Found], borrowed: set[str], has_canvases: bool
) -> tuple[Job, Remarks]:
    noted = Remarks([], [])

    def run(trace: Trace, traced: Any) -> Any:
        trace.borrowed = borrowed
        tokens = remarks.set(noted), canvases.set(trace if has_canvases else None)
        try:
            with converters.replaced():
                return call(trace, *traced)
        finally:
            remarks.reset(tokens[0])
            canvases.reset(tokens[1])

    return Job.of_function(run, arguments, inputs), noted


def trace_function(
    function: Function, arguments: Any, inputs: list[Found], call: Call | None = None
) -> Job:
    """`arguments` are (args, keywords). `call` may call the function with more than those.

    A function may use a method that its array lacks but expressions have, as x.permute on an
    ndarray. It cannot be told from hasattr until it has failed, so it is then traced again.
    Likewise, np.zeros gives a real array unless the function has failed to write a tracer into one.
    """
    call = call or (lambda trace, args, keywords: function(*args, **keywords))
    generators = Generators(function, leaves_of(arguments))
    borrowed: set[str] = set()
    has_canvases = False
    while True:
        try:
            job, noted = _trace_once(call, arguments, inputs, borrowed, has_canvases)
            break
        except (ReadError, ValueError) as error:  # NumPy wraps it, if one element is written
            cause = error if isinstance(error, ReadError) else error.__cause__
            if not isinstance(cause, ReadError):
                raise
            if has_canvases:
                raise cause from None
            has_canvases = True
        except MissingAttributeError as error:
            if not error.can_borrow or error.name in borrowed:
                raise
            borrowed.add(str(error.name))
    job.trace.doubts += [f"the function went on after '{text}'" for text in noted.refusals]
    if draws := generators.changed() + noted.draws:
        warn(
            f"{draws[0]} gave random numbers while a function was traced, and every later call "
            "will use the same ones; draw outside the function, and pass the draw as an argument, "
            "or the cropped view as its input"
        )
    return job
