"""A graph that grows by one small expression for each call. So NumPy's signatures, and every
rule for shapes and types, are those of the C library's parser."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Traced, find_array
from ._classes import ArrayClass, class_of, has_own_arithmetic, redefines_operations
from ._dtypes import code_of, name_of, numpy_dtype
from ._errors import UnsupportedError, UnwrittenError, refuse

UNWRITTEN = -1  # the place of what `out` holds before a function writes it


class Value(NamedTuple):
    place: int
    code: int
    shape: tuple[int, ...]


class Trace:
    def __init__(self, wrap: "Callable[[Symbol], Any]", is_torch: bool = False) -> None:
        self.graph = _core.Graph()
        self.wrap = wrap  # makes a tracer
        self.is_torch = is_torch  # any input is
        self.is_open = True
        self.has_written_out = False  # of a function that takes `out`
        self.borrowed: set[str] = set()  # attributes that tracers have, though their arrays do not
        self.doubts: list[str] = []  # why the graph may not do what the function does

    def input(self, name: str | None, code: int, shape: tuple[int, ...]) -> Value:
        return Value(*self.graph.input(name, code, shape))

    def constant(self, carrier: object) -> Value:
        return Value(*self.graph.constant(carrier))

    def parse(self, text: str, *places: list[int]) -> tuple[list[Value], bool]:
        values, is_sequence = self.graph.parse(text, *places)
        return [Value(*value) for value in values], is_sequence


class Memory:
    """Shared by the arrays that NumPy might have made views of one another."""

    def __init__(self, is_callers: bool) -> None:
        self.is_callers = is_callers
        self.version = 0


class Symbol:
    """What a tracer stands for. It is kept apart, so that the tracer has no attributes of ours."""

    def __init__(self, trace: Trace, value: Value, array_class: ArrayClass, memory: Memory) -> None:
        self.trace, self.value, self.array_class, self.memory = trace, value, array_class, memory
        self.version = memory.version
        self.whole: tuple[Any, tuple[Any, ...]] | None = None  # a tracer and the subscripts of this

    def read(self) -> Value:
        if self.value.place == UNWRITTEN:
            raise UnwrittenError("reading out, or writing a part of it, cannot be traced")
        if self.memory.is_callers and self.trace.has_written_out:
            self.trace.doubts.append("the function reads an argument after it has written out")
        if self.version != self.memory.version:
            refuse(
                "an array whose memory was changed in place through another",
                "write into the array itself or a slice of it, and take other views afterwards",
            )
        return self.value

    def write(self, value: Value) -> None:
        self.trace.has_written_out |= self.value.place == UNWRITTEN
        self.memory.version += 1
        self.value, self.version = value, self.memory.version


def symbol_of(tracer: Any) -> Symbol:
    symbol: Symbol = object.__getattribute__(tracer, "_symbol")
    return symbol


class Operand(NamedTuple):
    """An argument in which a NumPy scalar keeps its type, as it must where types promote."""

    thing: Any


class Type(NamedTuple):
    """An argument that names a type."""

    thing: Any


class Subscripts(NamedTuple):
    """An argument that picks a part of an array."""

    items: tuple[Any, ...]


class Sentence:
    """Python's values as the text of one expression."""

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
        if isinstance(thing, Traced):
            symbol = symbol_of(thing)
            if symbol.trace is not self.trace or not self.trace.is_open:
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
            return self.name(self.trace.constant(found[1]))
        if hasattr(type(thing), "__index__"):
            return _literal(operator.index(thing))
        raise UnsupportedError(
            f"{self.who}: an argument of type {type(thing).__name__} is not supported"
        )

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
