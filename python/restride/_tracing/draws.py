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

from .._classes import ArrayClass

_DEEPEST = 5  # from the function: its `self`, a list of transforms, one of those, its generator
_MAX_VISITS, _MAX_PARTS = 512, 128
_ATOMS = {str, bytes, int, float, bool, types.NoneType, types.ModuleType, np.ndarray}

State = tuple[Callable[[], Any], Callable[[Any], object]]  # how to get it, and how to set it


def _frozen(state: Any) -> object:
    """NumPy's states are dicts that may hold arrays."""
    if isinstance(state, dict):
        return [_frozen(part) for part in state.values()]
    if ArrayClass(type(state)).is_torch:
        state = state.numpy()
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _state_of(thing: Any) -> State | None:
    kind = type(thing)
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return thing.getstate, thing.setstate
    if issubclass(kind, np.random.Generator):
        bits = thing.bit_generator
        return lambda: bits.state, functools.partial(setattr, bits, "state")
    if issubclass(kind, np.random.RandomState):
        return functools.partial(thing.get_state, legacy=False), thing.set_state
    if kind is getattr(sys.modules.get("torch"), "Generator", None):
        return thing.get_state, thing.set_state
    return None


def _names_in(code: types.CodeType) -> list[str]:
    inner = (part for part in code.co_consts if type(part) is types.CodeType)
    return [*code.co_names, *itertools.chain.from_iterable(map(_names_in, inner))]


def _parts(thing: Any) -> Iterable[Any]:
    """What it refers to, found without running any code of the user's."""
    kind = type(thing)
    if kind is types.FunctionType:
        named = map(thing.__globals__.get, _names_in(thing.__code__))
        defaults = *(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()
        return *(thing.__closure__ or ()), *defaults, *(x for x in named if x is not None)
    if kind is types.MethodType:
        return thing.__self__, thing.__func__
    if kind is functools.partial:
        return thing.func, *thing.args, *thing.keywords.values()
    if kind in (tuple, list, dict):
        return thing.values() if kind is dict else thing  # type: ignore[no-any-return]
    if ArrayClass(kind).is_torch:
        return ()
    with contextlib.suppress(AttributeError, ValueError):  # no attributes, or an empty cell
        if kind is types.CellType:
            return (thing.cell_contents,)
        own = object.__getattribute__(thing, "__dict__").values()
        # A class lends its data, and the methods that calling an instance runs.
        shared = (
            part
            for base in kind.__mro__[:2]
            for name, part in vars(base).items()
            if name in ("__call__", "forward") or not (callable(part) or name.startswith("__"))
        )
        return () if issubclass(kind, type) else itertools.chain(own, shared)
    return ()


def _generators(roots: list[Any]) -> Iterator[tuple[str, State]]:
    """The libraries' own, and those that are near the roots."""
    yield "the module random", (random.getstate, random.setstate)
    yield "np.random", (functools.partial(np.random.get_state, legacy=False), np.random.set_state)
    if torch := sys.modules.get("torch"):
        yield "PyTorch's generator", (torch.get_rng_state, torch.set_rng_state)
    queue = [(root, 0) for root in roots if type(root) not in _ATOMS]
    for thing, depth in queue:
        if state := _state_of(thing):
            yield f"a {type(thing).__name__}", state
        elif depth < _DEEPEST and len(queue) < _MAX_VISITS:
            depth += type(thing) not in (types.CellType, types.MethodType)
            with contextlib.suppress(RuntimeError):  # another thread has changed a dict
                parts = itertools.islice(_parts(thing), _MAX_PARTS)
                queue.extend((part, depth) for part in parts if type(part) not in _ATOMS)


class Generators:
    """The states of those that a function may draw from."""

    def __init__(self, function: object, arguments: Iterable[Any]) -> None:
        found = _generators([function, *arguments])
        self.states = [(name, get, put, get()) for name, (get, put) in found]

    def changed(self) -> list[str]:
        return [name for name, get, _, before in self.states if _frozen(get()) != _frozen(before)]

    def restore(self) -> None:
        for _, get, put, before in self.states:
            if _frozen(get()) != _frozen(before):
                put(before)


def describe_draw(name: str) -> str:
    return (
        f"{name} gave random numbers while the function was traced, and every later call will use "
        "the same ones; draw outside the function, and pass the draw as an argument"
    )
