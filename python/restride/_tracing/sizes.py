"""An extent or an integer argument that may be another in the next call."""

import functools
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .recipe import Op, Recorder


class Size:
    """It acts as its number does, and records what is done with it. Arithmetic gives another Size.
    A comparison must come out the same in a later call, and any other use *pins* the number: it
    must then be the same. It is no subclass of int, whose value C code could read unnoticed."""

    def __init__(self, recorder: Recorder, position: int, number: Any) -> None:
        self._recorder, self._position, self._number = recorder, position, number

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For isinstance."""
        return type(self._number)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._number, name)
        pin(self)
        return found

    def __hash__(self) -> int:
        """einops looks shapes up in a cache, but does without if they have no hash."""
        if is_free(self) and sys._getframe(1).f_globals.get("__package__") == "einops":
            raise TypeError("a size that may change is not hashable")
        return hash(pin(self))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(pin(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> Any:
        reflected = _REFLECTED.get(ufunc) if method == "__call__" and not keywords else None
        if reflected and type(args[0]) is np.int64:
            return getattr(self, reflected)(args[0])
        return getattr(ufunc, method)(*map(pin, args), **keywords)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self._number), (pin(self),)

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __neg__(self) -> Any:
        return _combine(Op.SUBTRACT, operator.sub, 0, self)

    def __abs__(self) -> Any:
        return -self if _combine(Op.LESS, operator.lt, self, 0) else self

    def __divmod__(self, other: Any) -> Any:
        return operator.floordiv(self, other), operator.mod(self, other)


def is_free(thing: Any) -> bool:
    """Once its trace has ended, a Size is just a number."""
    return isinstance(thing, Size) and thing._recorder.is_open


def position_in(recorder: Recorder, thing: Any) -> int | None:
    return thing._position if isinstance(thing, Size) and thing._recorder is recorder else None


def number_of(thing: Any) -> Any:
    """What it is in the call that is traced. Nothing that is recorded may depend on that."""
    return thing._number if isinstance(thing, Size) else thing


def pin(thing: Any) -> Any:
    if isinstance(thing, Size):
        thing._recorder.expect(thing._position)
    return number_of(thing)


def _combine(op: Op, function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    size = a if is_free(a) else b
    recorder, numbers = size._recorder, (number_of(a), number_of(b))
    positions = (
        recorder.compute(pin(x), Op.NUMBER, pin(x))
        if position_in(recorder, x) is None
        else x._position
        for x in (a, b)
    )
    result = function(*numbers)
    position = recorder.compute(result, op, *positions)
    if op not in (Op.LESS, Op.EQUAL):
        return type(size)(recorder, position, result)
    recorder.expect(position)
    return result


def _operator(function: Callable[..., Any], free: Callable[..., Any] | None, order: int = 1) -> Any:
    """`free` serves between integers."""

    def method(self: Size, other: Any) -> Any:
        number = number_of(other)
        if free and is_free(self) and type(number) in (int, np.int64) and number >> 63 in (0, -1):
            return free(*(self, other)[::order])
        return function(*(pin(self), pin(other))[::order])

    return method


def _arithmetic(op: Op | None, name: str) -> None:
    function = getattr(operator, f"__{name}__", divmod)
    free = None if op is None else functools.partial(_combine, op, function)
    setattr(Size, f"__r{name}__", _operator(function, free, -1))
    if function is not divmod:
        setattr(Size, f"__{name}__", _operator(function, free))


def _comparison(name: str, op: Op, order: int, is_negated: bool) -> None:
    function = operator.lt if op is Op.LESS else operator.eq

    def free(a: Any, b: Any) -> Any:
        return _combine(op, function, *(a, b)[::order]) != is_negated

    setattr(Size, f"__{name}__", _operator(getattr(operator, name), free))


def _conversion(name: str, function: Callable[..., Any]) -> None:
    setattr(Size, f"__{name}__", lambda self, *args: function(pin(self), *args))


_ARITHMETIC = {
    "add": Op.ADD,
    "sub": Op.SUBTRACT,
    "mul": Op.MULTIPLY,
    "floordiv": Op.FLOOR_DIVIDE,
    "mod": Op.REMAINDER,
    **dict.fromkeys(("truediv", "pow", "divmod", "lshift", "rshift", "and", "or", "xor")),
}
_COMPARISONS = {
    "lt": (Op.LESS, 1, False),
    "gt": (Op.LESS, -1, False),
    "le": (Op.LESS, -1, True),
    "ge": (Op.LESS, 1, True),
    "eq": (Op.EQUAL, 1, False),
    "ne": (Op.EQUAL, 1, True),
}
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (int, float, complex, str, repr, format, round)},
    **{f.__name__: f for f in (operator.index, operator.invert, operator.pos)},
    **{f.__name__: f for f in (math.ceil, math.floor, math.trunc)},
}

# NumPy's integers leave their operators to a ufunc.
_REFLECTED: dict[Any, str] = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.less: "__gt__",
    np.greater: "__lt__",
}

for _name, _op in _ARITHMETIC.items():
    _arithmetic(_op, _name)
for _name, _how in _COMPARISONS.items():
    _comparison(_name, *_how)
for _name, _function in _CONVERSIONS.items():
    _conversion(_name, _function)
