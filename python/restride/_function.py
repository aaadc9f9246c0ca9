"""Tracing a user's function."""

import inspect
from collections.abc import Callable
from typing import Any

from ._arrays import Traced, find_array
from ._cache import Found, Job, leaves_of, map_leaves
from ._classes import class_of, has_own_arithmetic, redefines_operations
from ._converters import converters
from ._core import layout_of
from ._draws import Generators
from ._errors import MissingAttributeError, Remarks, refuse, remarks, warn
from ._trace import UNWRITTEN, Memory, Symbol, Trace, Value, symbol_of

Function = Callable[..., Any]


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
            f"a {type(array).__name__} is traced as a NumPy array, so its own subscripts, labels "
            "and arithmetic do not apply; pass np.asarray(x) if that is meant"
        )
    classes = (class_of(array).cls for array in arrays)
    return [
        f"the class {cls.__name__} of an argument redefines operations"
        for cls in classes
        if redefines_operations(cls)
    ]


def _call_with_out(trace: Trace, function: Function, args: Any, keywords: Any, out: Any) -> Any:
    """The function gets tracers for `out` that can be written as a whole, and only then read."""

    def unwritten(array: Any) -> Any:
        code, shape, _ = layout_of(find_array(array)[1])  # type: ignore[index]
        value = Value(UNWRITTEN, code, shape)
        return trace.wrap(Symbol(trace, value, class_of(array), Memory(is_callers=False)))

    buffers = map_leaves(unwritten, out)
    result = function(*args, **keywords, out=buffers)
    if result is None:
        return buffers
    written = [symbol_of(buffer).value for buffer in leaves_of(buffers)]
    returned = [symbol_of(leaf).value for leaf in leaves_of(result) if isinstance(leaf, Traced)]
    if written != returned and any(value.place != UNWRITTEN for value in written):
        refuse("a function that writes one thing to out and returns another")
    return result


def _trace_once(
    function: Function, arguments: Any, inputs: list[Found], out: Any, borrowed: set[str]
) -> tuple[Job, Remarks]:
    noted = Remarks([], [])

    def run(trace: Trace, traced: Any) -> Any:
        trace.borrowed = borrowed
        token = remarks.set(noted)
        try:
            with converters.replaced():
                if out is not None:
                    return _call_with_out(trace, function, *traced, out)  # type: ignore[call-arg]
                return function(*traced[0], **traced[1])
        finally:
            remarks.reset(token)

    return Job.of_function(run, arguments, inputs), noted


def trace_function(function: Function, arguments: Any, inputs: list[Found], out: Any = None) -> Job:
    """`arguments` are (args, keywords). `out` is passed on, unless it is None.

    A function may use a method that its array lacks but expressions have, as x.permute on an
    ndarray. It cannot be told from hasattr until it has failed, so it is then traced again.
    """
    generators = Generators(function, leaves_of(arguments))
    borrowed: set[str] = set()
    while True:
        try:
            job, noted = _trace_once(function, arguments, inputs, out, borrowed)
            break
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
