"""The containers in which arrays are passed and returned."""

import collections
import copy
import dataclasses
from collections.abc import Callable
from typing import Any

_ARRAY_PROTOCOLS = (
    "__array__",
    "__array_interface__",
    "__array_struct__",
    "__buffer__",
    "__dlpack__",
)


def is_named_tuple(thing: Any) -> bool:
    return issubclass(type(thing), tuple) and hasattr(thing, "_make")


def is_dataclass(thing: Any) -> bool:
    """But not one that is an array, or that has items beside its attributes."""
    kind = type(thing)
    return (
        hasattr(kind, "__dataclass_fields__")
        and not issubclass(kind, dict | list | tuple)
        and not any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS)
    )


def is_open_dataclass(thing: Any) -> bool:
    """One that has no hash, and so counts by its attributes."""
    if not is_dataclass(thing):
        return False
    try:
        hash(thing)
    except TypeError:
        return True
    return False


def attributes_of(instance: Any) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(instance))
    fields = {name: getattr(instance, name) for name in names if hasattr(instance, name)}
    return fields | getattr(instance, "__dict__", {})


def map_leaves(
    function: Callable[[Any], Any], tree: Any, opens: Callable[[Any], bool] = is_open_dataclass
) -> Any:
    """Through the same containers, and in the same order, as core/call.c goes. `opens` tells the
    dataclasses among them."""
    kind = type(tree)
    if kind is tuple or kind is list or is_named_tuple(tree):
        return getattr(kind, "_make", kind)([map_leaves(function, item, opens) for item in tree])
    if kind is dict or kind is collections.OrderedDict:
        return kind([(key, map_leaves(function, item, opens)) for key, item in tree.items()])
    if not opens(tree):
        return function(tree)
    mapped = copy.copy(tree)
    for name, item in attributes_of(tree).items():
        object.__setattr__(mapped, name, map_leaves(function, item, opens))
    return mapped


def leaves_of(tree: Any, opens: Callable[[Any], bool] = is_open_dataclass) -> list[Any]:
    leaves: list[Any] = []
    map_leaves(leaves.append, tree, opens)
    return leaves
