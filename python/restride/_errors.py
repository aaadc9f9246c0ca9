"""The library's errors, as the exceptions that NumPy would raise, and its warnings."""

import enum
import inspect
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ._threads import ThreadVariable

_AxisError: type[Exception] = getattr(np, "exceptions", np).AxisError


class TraceEvents(NamedTuple):
    """What happened while a user's function was traced, and would leave no other sign."""

    refusals: list[Exception]  # which it may have caught
    draws: list[str]


trace_events = ThreadVariable[TraceEvents]("trace_events")


class Mode(enum.Enum):
    """What a function gets only after it has failed without, because others would fail with it."""

    CANVASES = "np.zeros, torch.zeros and their kin give tracers"
    SIZED = "constants whose shapes have Sizes are tracers, and so all computed extents are Sizes"
    UFUNCS = "NumPy's ufuncs take tensors, whose operators then no longer go first"
    STRIDES = "tensors have their true strides, so the trace holds for no others"


class UnsupportedError(TypeError, NotImplementedError):
    """The call has a meaning, but restride cannot do it or trace it."""

    __module__ = "restride"
    _remedies: tuple[Mode | str, ...] = ()  # to try in turn; a name is an attribute to borrow

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if found := trace_events.get():
            found.refusals.append(self)


class MissingAttributeError(UnsupportedError, AttributeError):
    """A tracer lacks an attribute, as its array does."""

    def __init__(self, message: str, name: str = "", can_borrow: bool = False) -> None:
        AttributeError.__init__(self, message, name=name)
        self._remedies = (name,) if can_borrow else ()


class ReadError(UnsupportedError):
    """A tracer's elements were to be written into a real array."""

    _remedies: tuple[Mode | str, ...] = (Mode.CANVASES,)


class TensorReadError(ReadError):
    """The same for a tensor, which NumPy may have wanted for a ufunc."""

    _remedies = Mode.UFUNCS, Mode.CANVASES


class AliasError(UnsupportedError):
    """The result depends on an array's strides, as when they decide between a view and a copy."""

    _remedies = (Mode.STRIDES,)


class SizedError(BaseException):
    """A constant was to get a shape that may change. No `except Exception` may stop this."""

    _remedies = (Mode.SIZED,)


class MismatchError(RuntimeError):
    """RESTRIDE_CHECK has found a difference."""


class UnwrittenError(UnsupportedError):
    """A function reads its parameter `out` before it has written all of it."""


def refuse(what: str, hint: str = "", error: type[UnsupportedError] = UnsupportedError) -> NoReturn:
    raise error(f"{what} cannot be traced" + (hint and f": {hint}"))


def call_model(
    what: str, model: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Calls our model of a library's function, and refuses the arguments that it does not take."""
    try:
        inspect.signature(model).bind(*args, **keywords)
    except TypeError as error:
        refuse(f"{what} with these arguments", str(error))
    return model(*args, **keywords)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def warn(message: str) -> None:
    """Points at the user's call."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and _package_of(frame) == "restride":
        level, frame = level + 1, frame.f_back
    warnings.warn(f"restride: {message}", RuntimeWarning, level)


_LIBRARIES = {"einops", "numpy", "restride", "torch", "contextlib", "functools", "copy"}


def users_line(error: BaseException) -> str:
    """The last that ran before the error, outside the libraries of arrays; or ""."""
    for frame, line in [*traceback.walk_tb(error.__traceback__)][::-1]:
        if _package_of(frame) not in _LIBRARIES:
            place = traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
            return f"{place.filename}:{line}, in {place.name}" + (
                f": {place.line}" if place.line else ""
            )
    return ""


def add_line(error: Exception, line: str) -> None:
    """To the message if the error is a refusal, and otherwise as a note."""
    if isinstance(error, UnsupportedError):
        error.args = (f"{error}\n  {line}",)
    else:
        error.add_note(line)


class ExpressionError(SyntaxError, ValueError):
    """An expression cannot be read, or uses an unknown name."""

    __module__ = "restride"


_BY_STATUS: dict[int, type[Exception]] = {
    1: ValueError,
    2: _AxisError,
    3: IndexError,
    4: TypeError,
    5: ExpressionError,
    6: ValueError,
    7: UnsupportedError,
    8: MemoryError,
}

opaque_names: list[str] = []  # by tag
after_device_failure: list[Callable[[], None]] = []


def make_error(status: int, message: str, line: int, column: int) -> Exception:
    kind = _BY_STATUS.get(status, RuntimeError)
    if kind is ValueError and re.search(
        r"the integer \S+ is out of range|this \S+ overflows", message
    ):
        kind = OverflowError
    if "opaque (" in message:  # NumPy may have a type that does
        message = message.replace("no type holds both", "they must be of one type")

    message = re.sub(
        r"opaque \(\d+ bytes?, tag (\d+)\)", lambda m: opaque_names[int(m[1])], message
    )
    for reset in after_device_failure if kind is RuntimeError else ():
        reset()
    error = kind(message)
    if kind is ExpressionError and (found := trace_events.get()):  # such as an unknown keyword
        found.refusals.append(error)
    error.restride_place = line, column  # type: ignore[attr-defined]
    return error


def point_at(error: Exception, text: str) -> None:
    """Adds a note that shows where in `text` the error is."""
    line, column = getattr(error, "restride_place", (0, 0))
    if line:
        first = max(column - 1 - 48, 0)
        shown = re.split(r"\r\n?|\n", text)[line - 1][first : first + 96].replace("\t", " ")
        error.add_note(f"line {line}, column {column}:\n  {shown}\n  {'^':>{column - first}}")
