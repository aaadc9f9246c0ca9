"""A graph that grows by one small expression for each call. So NumPy's signatures, and every
rule for shapes and types, are those of the C library's parser."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Traced, find_array
from ._dtypes import code_of, name_of, numpy_dtype
from ._errors import UnsupportedError


class Value(NamedTuple):
    place: int
    code: int
    shape: tuple[int, ...]


class Trace:
    def __init__(self, is_torch: bool = False) -> None:
        self.graph = _core.Graph()
        self.is_torch = is_torch
        self.is_open = True

    def input(self, name: str | None, code: int, shape: tuple[int, ...]) -> Value:
        return Value(*self.graph.input(name, code, shape))

    def constant(self, carrier: object) -> Value:
        return Value(*self.graph.constant(carrier))

    def parse(self, text: str, *places: list[int]) -> tuple[list[Value], bool]:
        values, is_sequence = self.graph.parse(text, *places)
        return [Value(*value) for value in values], is_sequence


class Symbol(Traced):
    """A value of a trace."""

    __slots__ = ()
    trace: Trace

    def read(self) -> Value:
        raise NotImplementedError


class Operand(NamedTuple):
    """An argument in which a NumPy scalar keeps its type, as it must where types promote."""

    thing: Any


class Type(NamedTuple):
    """An argument that names a type."""

    thing: Any


class Sentence:
    """Python's values as the text of one expression."""

    def __init__(self, trace: Trace, who: str) -> None:
        self.trace = trace
        self.who = who
        self.places: list[int] = []

    def name(self, value: Value) -> str:
        self.places.append(value.place)
        return f"_{len(self.places) - 1}"

    def spell_type(self, dtype: Any) -> str:
        code = code_of(dtype)
        if _core.number_code(name_of(code), False) == code:
            return repr(name_of(code))
        return self.name(self.trace.constant(np.empty(0, numpy_dtype(code)))) + ".dtype"

    def spell(self, thing: Any, is_operand: bool = False) -> str:
        if isinstance(thing, Symbol):
            if thing.trace is not self.trace or not self.trace.is_open:
                raise UnsupportedError(f"{self.who}: a traced array is used outside its own call")
            return self.name(thing.read())
        if isinstance(thing, Operand):
            return self.spell(thing.thing, True)
        if isinstance(thing, Type):
            return "None" if thing.thing is None else self.spell_type(thing.thing)
        if isinstance(thing, np.generic) and not isinstance(thing, str):
            thing = np.asarray(thing)
        if isinstance(thing, list | tuple | range):
            items = "".join(f"{self.spell(item, is_operand)}," for item in thing)
            return f"({items})" if isinstance(thing, tuple) else f"[{items}]"
        if thing is None or thing is ... or isinstance(thing, bool | int | float | str):
            return _literal(thing)
        if (
            isinstance(thing, np.ndarray)
            and not thing.ndim
            and thing.dtype.kind in "iu"
            and not is_operand
        ):
            return _literal(thing.item())
        if found := find_array(thing):
            return self.name(self.trace.constant(found[1]))
        if hasattr(type(thing), "__index__"):
            return _literal(operator.index(thing))
        raise UnsupportedError(
            f"{self.who}: an argument of type {type(thing).__name__} is not supported"
        )

    def spell_subscript(self, item: Any) -> str:
        if not isinstance(item, slice):
            return self.spell(item)
        return ":".join(self.spell(bound) for bound in (item.start, item.stop, item.step))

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
