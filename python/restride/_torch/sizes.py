"""Sizes that pass through PyTorch's C++ code, as its symbolic integers."""

import operator
from collections.abc import Callable
from typing import Any

import torch

from .._tracing.sizes import Size, is_free, number_of, pin


class _Node:
    """What a torch.SymInt, SymFloat or SymBool computes with. It holds a Size or a plain number,
    since a comparison is decided, and recorded, as soon as it is made."""

    def __init__(self, number: Any) -> None:
        self.number = number

    def is_bool(self) -> bool:
        return type(self.number) is bool

    def is_float(self) -> bool:
        return type(self.number) is float

    def is_int(self) -> bool:
        return not self.is_bool() and not self.is_float()

    def maybe_as_int(self) -> int | None:
        return None if is_free(self.number) or not self.is_int() else int(self.number)

    def str(self) -> Any:
        return f"{number_of(self.number)}"


def _computing(function: Callable[..., Any]) -> Callable[..., _Node]:
    def method(*nodes: _Node) -> _Node:
        result = function(*(node.number for node in nodes))
        return _Node(
            result if isinstance(result, Size) else getattr(result, "item", lambda: result)()
        )

    return method


_METHODS: dict[str, Callable[..., Any]] = {
    **{name: _computing(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{name: _computing(getattr(operator, name)) for name in ("add", "sub", "mul", "neg", "mod")},
    "and_": _computing(operator.and_),
    "or_": _computing(operator.or_),
    "floordiv": _computing(operator.floordiv),
    "int_floordiv": _computing(operator.floordiv),
    "int_truediv": _computing(operator.truediv),
    "float_truediv": _computing(operator.truediv),
    "sym_and": _computing(operator.and_),
    "sym_or": _computing(operator.or_),
    "sym_not": _computing(operator.not_),
    "sym_min": _computing(min),
    "sym_max": _computing(max),
    "sym_float": _computing(float),
    "sym_ite": _computing(lambda condition, a, b: a if condition else b),
    "clone": lambda node: node,
    **dict.fromkeys(("wrap_int", "wrap_float", "wrap_bool"), lambda _, number: _Node(number)),
    **dict.fromkeys(("int_", "guard_int"), lambda node, *_: int(pin(node.number))),
    **dict.fromkeys(
        (
            *("bool_", "expect_true", "guard_bool", "guard_float", "guard_or_false"),
            *("guard_or_true", "guard_size_oblivious", "statically_known_true"),
        ),
        lambda node, *_: node.number,
    ),
    **dict.fromkeys(("has_hint", "is_symbolic"), lambda _: True),
    **dict.fromkeys(("is_constant", "is_nested_int"), lambda _: False),
    # A tracer with Sizes claims to be in C order.
    **dict.fromkeys(("is_contiguous", "is_non_overlapping_and_dense"), lambda *_: _Node(True)),
    **{
        f"is_channels_last_{what}_{rank}d": lambda *_: _Node(False)
        for what in ("contiguous", "strides")
        for rank in (2, 3)
    },
}
for _name, _method in _METHODS.items():
    setattr(_Node, _name, _method)


class TorchSize(Size, torch.SymInt):  # type: ignore[misc]
    @property
    def node(self) -> _Node:
        return _Node(self)


def from_symbolic(thing: Any) -> Any:
    """Sizes and plain numbers, for what PyTorch has made of them."""
    if type(thing) in (torch.SymInt, torch.SymFloat, torch.SymBool):
        return thing.node.number
    if type(thing) in (list, tuple, torch.Size):
        return type(thing)([from_symbolic(item) for item in thing])
    return thing


def pin_all(thing: Any) -> Any:
    """For a call that computes with real tensors."""
    if type(thing) in (list, tuple, torch.Size):
        return type(thing)([pin_all(item) for item in thing])
    if type(thing) is slice:
        return slice(*pin_all([thing.start, thing.stop, thing.step]))
    return pin(from_symbolic(thing))


def has_sizes(thing: Any) -> bool:
    if type(thing) is slice:
        thing = thing.start, thing.stop, thing.step
    if type(thing) in (list, tuple, torch.Size):
        return any(map(has_sizes, thing))
    return is_free(from_symbolic(thing))
