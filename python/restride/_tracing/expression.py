"""Python's values as the text of one expression."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays import Traced, find_array
from .._classes import class_of, has_own_arithmetic, redefines_operations
from .._dtypes import code_of, name_of, numpy_dtype
from .._errors import UnsupportedError
from .recipe import MARK
from .sizes import Size, pin, position_in
from .trace import Symbol, Trace, Value, symbol_of

# Their arrays of integers decide a shape, so the graph must hold them.
_SHAPED_BY_ARRAYS = {"array_split", "pad", "repeat", "roll", "split", "split_sizes"}
_MAX_KINKS = 8  # of indices that lowering makes slices of


class Operand(NamedTuple):
    """An argument in which a NumPy scalar keeps its type, as it must where types promote."""

    thing: Any


class Type(NamedTuple):
    """An argument that names a type."""

    thing: Any


class Subscripts(NamedTuple):
    """An argument that picks a part of an array."""

    items: tuple[Any, ...]


class ExpressionText:
    def __init__(self, trace: Trace, who: str) -> None:
        self.trace = trace
        self.who = who
        self.places: list[int] = []
        self.symbols: list[Symbol] = []

    def name(self, value: Value) -> str:
        self.places.append(value.place)
        return f"_{len(self.places) - 1}"

    def spell_type(self, dtype: Any) -> str:
        code = code_of(dtype)
        if _core.number_code(name_of(code), False) == code:
            return repr(name_of(code))
        return self.name(self.trace.constant(np.ndarray(0, numpy_dtype(code)))) + ".dtype"

    def spell(self, thing: Any, is_operand: bool = False) -> str:
        if thing is None or type(thing) in (int, float, str):
            return _literal(thing)
        if isinstance(thing, Size):
            position = None if is_operand else position_in(self.trace.recorder, thing)
            if position is None:
                return self.spell(pin(thing), is_operand)
            return f"({MARK}{position}{MARK})"
        if isinstance(thing, Traced):
            symbol = symbol_of(thing)
            if symbol.trace is not self.trace or not self.trace.recorder.is_open:
                raise UnsupportedError(f"{self.who}: a traced array is used outside its own call")
            self.symbols.append(symbol)
            return self.name(symbol.read())
        if isinstance(thing, Operand):
            return self.spell(thing.thing, True)
        if isinstance(thing, Subscripts):
            return "s_" + self.spell_subscripts(thing.items)
        if isinstance(thing, Type):
            return "None" if thing.thing is None else self.spell_type(thing.thing)
        # NumPy promotes a subclass of int or float, such as an IntEnum, as it does an array.
        is_strong = isinstance(thing, int | float) and type(thing) not in (bool, int, float)
        if (is_strong and is_operand) or (
            isinstance(thing, np.generic) and not isinstance(thing, str)
        ):
            thing = np.asarray(thing)
        if isinstance(thing, list | tuple | range):
            items = "".join(f"{self.spell(item, is_operand)}," for item in thing)
            return f"({items})" if isinstance(thing, tuple) else f"[{items}]"
        if thing is ... or isinstance(thing, bool | int | float | str):
            return _literal(thing)
        if (
            isinstance(thing, np.ndarray)
            and not thing.ndim
            and thing.dtype.kind in "iu"
            and not is_operand
        ):
            return _literal(thing.item())
        if found := find_array(thing):
            if has_own_arithmetic(thing) or redefines_operations(class_of(thing).cls):
                name = type(thing).__name__
                self.trace.doubts.append(f"the class {name} of a constant redefines operations")
            may_share = is_operand or self.may_share_indices(found[1])
            return self.name(self.trace.constant(found[1], may_share))
        if hasattr(type(thing), "__index__"):
            return _literal(operator.index(thing))
        raise UnsupportedError(
            f"{self.who}: an argument of type {type(thing).__name__} is not supported"
        )

    def may_share_indices(self, carrier: Any) -> bool:
        if self.who in _SHAPED_BY_ARRAYS or not isinstance(carrier, np.ndarray):
            return False
        is_integer = carrier.dtype.kind in "iu"
        return is_integer and int(np.count_nonzero(np.diff(carrier.ravel(), 2))) > _MAX_KINKS

    def spell_subscripts(self, items: tuple[Any, ...]) -> str:
        parts = ((x.start, x.stop, x.step) if isinstance(x, slice) else (x,) for x in items)
        return f"[{''.join(':'.join(map(self.spell, part)) + ',' for part in parts) or '()'}]"

    def spell_arguments(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> str:
        for name in keywords:
            if not name.isidentifier():
                raise TypeError(f"{self.who}: {name!r} is no keyword")
        named = (f"{name}={self.spell(thing)}" for name, thing in keywords.items())
        return ", ".join([*map(self.spell, args), *named])


def _literal(thing: Any) -> str:
    if isinstance(thing, float):
        if math.isnan(thing):
            return "(-np.nan)" if math.copysign(1, thing) < 0 else "np.nan"
        return f"({float(thing)!r})".replace("inf", "np.inf")
    if isinstance(thing, int) and not isinstance(thing, bool):
        return f"({int(thing)})"
    return "..." if thing is ... else repr(str(thing) if isinstance(thing, str) else thing)
