"""Noticing that a traced function draws random numbers, which its plan would then keep for good."""

import contextlib
import functools
import itertools
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

_DEEPEST = 4  # from the function: its `self`, a list of transforms, one of those, its generator
_MAX_VISITS = 256

State = Callable[[], object]


def _frozen(state: Any) -> object:
    """NumPy's states are dicts that may hold arrays."""
    if isinstance(state, dict):
        return [_frozen(part) for part in state.values()]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _state_of(thing: Any) -> State | None:
    kind = type(thing)
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return lambda: thing.getstate()
    if issubclass(kind, np.random.Generator):
        return lambda: _frozen(thing.bit_generator.state)
    if issubclass(kind, np.random.RandomState):
        return lambda: _frozen(thing.get_state(legacy=False))
    if kind is getattr(sys.modules.get("torch"), "Generator", None):
        return lambda: thing.get_state().numpy().tobytes()
    return None


def _parts(thing: Any) -> Iterable[Any]:
    """What it refers to, found without running any code of the user's."""
    kind = type(thing)
    if kind is types.FunctionType:
        named = map(thing.__globals__.get, thing.__code__.co_names)
        defaults = *(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()
        return *(thing.__closure__ or ()), *defaults, *(x for x in named if x is not None)
    if kind is types.MethodType:
        return thing.__self__, thing.__func__
    if kind is functools.partial:
        return thing.func, *thing.args, *thing.keywords.values()
    if kind in (tuple, list, dict):
        return thing.values() if kind is dict else thing  # type: ignore[no-any-return]
    with contextlib.suppress(AttributeError, ValueError):  # no attributes, or an empty cell
        if kind is types.CellType:
            return (thing.cell_contents,)
        if not issubclass(kind, type | types.ModuleType):
            return object.__getattribute__(thing, "__dict__").values()  # type: ignore[no-any-return]
    return ()


def _generators(roots: list[Any]) -> Iterator[tuple[str, State]]:
    """The libraries' own, and those that are near the roots."""
    yield "the module random", random.getstate
    yield "np.random", lambda: _frozen(np.random.get_state(legacy=False))
    if torch := sys.modules.get("torch"):
        yield "PyTorch's generator", lambda: torch.get_rng_state().numpy().tobytes()
    queue = [(root, 0) for root in roots]
    for thing, depth in queue:
        if state := _state_of(thing):
            yield f"a {type(thing).__name__}", state
        elif depth < _DEEPEST:
            depth += type(thing) not in (types.CellType, types.MethodType)
            parts = list(itertools.islice(_parts(thing), max(_MAX_VISITS - len(queue), 0)))
            queue += [(part, depth) for part in parts]


class Generators:
    """The states of those that a function may draw from."""

    def __init__(self, function: object, arguments: Iterable[Any]) -> None:
        self.states = [(name, read, read()) for name, read in _generators([function, *arguments])]

    def changed(self) -> list[str]:
        return [name for name, read, before in self.states if read() != before]
