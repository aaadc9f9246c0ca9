"""A workload's expression as a tree of a few operations, for each peer to translate."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np

from native import Array


@dataclass(eq=False)
class Node:
    """`kind` is input, constant, index, or the name of one of NumPy's functions."""

    kind: str
    value: Array  # by NumPy
    operands: Sequence[Node] = ()
    args: Sequence[Any] = ()

    def __getitem__(self, key: Any) -> Node:
        """Integers and None are a slice and a reshape."""
        items = key if isinstance(key, tuple) else (key,)
        slices = tuple(slice(s, s + 1) if isinstance(s, int) else s for s in items if s is not None)
        rest = (slice(None),) * (self.value.ndim - sum(s is not ... for s in slices))
        slices = rest + slices[1:] if slices[0] is ... else slices + rest
        ranges = [range(extent)[s] for extent, s in zip(self.value.shape, slices, strict=True)]
        part = Node("index", self.value[slices], [self], ranges)
        shape = self.value[key].shape
        return part if shape == part.value.shape else reshape(part, shape)

    def astype(self, dtype: str) -> Node:
        return Node("astype", self.value.astype(dtype), [self])

    def like(self, other: Any) -> Node:
        is_node = isinstance(other, Node)
        return other if is_node else Node("constant", np.asarray(other, self.value.dtype))

    def apply(self, name: str, *others: Any) -> Node:
        operands = [self, *map(self.like, others)]
        with np.errstate(all="ignore"):
            return Node(name, getattr(np, name)(*(x.value for x in operands)), operands)

    __neg__ = partialmethod(apply, "negative")
    __add__ = partialmethod(apply, "add")
    __sub__ = partialmethod(apply, "subtract")
    __mul__ = partialmethod(apply, "multiply")
    __truediv__ = partialmethod(apply, "divide")
    __and__ = partialmethod(apply, "bitwise_and")
    __or__ = partialmethod(apply, "bitwise_or")
    __lshift__ = partialmethod(apply, "left_shift")
    __rshift__ = partialmethod(apply, "right_shift")
    __gt__ = partialmethod(apply, "greater")

    def reads(self) -> int:
        """The elements of inputs that one of its own is made from."""
        counts = [operand.reads() for operand in self.operands] or [self.kind == "input"]
        return sum(counts) if self.kind in (*UFUNCS, "where") else max(counts)


UFUNCS = (
    *("negative", "conjugate", "add", "subtract", "multiply", "divide", "greater"),
    *("bitwise_and", "bitwise_or", "left_shift", "right_shift"),
)


def as_slices(ranges: Sequence[range]) -> tuple[slice, ...]:
    return tuple(slice(r.start, r.stop if r.stop >= 0 else None, r.step) for r in ranges)


def transpose(x: Node, axes: Sequence[int] | None = None) -> Node:
    order = tuple(axes or reversed(range(x.value.ndim)))
    return Node("transpose", x.value.transpose(order), [x], order)


def reshape(x: Node, shape: Sequence[int]) -> Node:
    return Node("reshape", x.value.reshape(shape), [x])


def along(x: Node, axis: int, part: slice) -> Node:
    return x[(slice(None),) * (axis % x.value.ndim) + (part,)]


def flip(x: Node, axis: int) -> Node:
    return along(x, axis, slice(None, None, -1))


def concatenate(parts: Sequence[Node], axis: int = 0) -> Node:
    value = np.concatenate([part.value for part in parts], axis)
    return Node("concatenate", value, parts, [axis % value.ndim])


def stack(parts: Sequence[Node], axis: int = 0) -> Node:
    return concatenate([reshape(x, np.expand_dims(x.value, axis).shape) for x in parts], axis)


def conj(x: Node) -> Node:
    return x.apply("conjugate")


def where(condition: Node, a: Node, b: Any) -> Node:
    operands = [condition, a, a.like(b)]
    return Node("where", np.where(condition.value, a.value, operands[2].value), operands)


def split_sizes(x: Node, sizes: Sequence[int], axis: int = 0) -> list[Node]:
    rest = x.value.shape[axis] - sum(sizes) - 1
    stops = np.cumsum([rest if size < 0 else size for size in sizes]).tolist()
    return [along(x, axis, slice(a, b)) for a, b in zip([0, *stops[:-1]], stops, strict=True)]


def split(x: Node, count: int, axis: int = 0) -> list[Node]:
    if x.value.shape[axis] % count:
        raise ValueError(f"{x.value.shape[axis]} does not divide into {count} parts")
    return split_sizes(x, [x.value.shape[axis] // count] * count, axis)


def roll(x: Node, shifts: Sequence[int], axes: Sequence[int]) -> Node:
    return Node("roll", np.roll(x.value, shifts, axes), [x], [shifts, axes])


def pad(x: Node, widths: Any, mode: Any = "constant", constant_values: int = 0) -> Node:
    fill = {"constant_values": constant_values} if mode == "constant" else {}
    return Node("pad", np.pad(x.value, widths, mode, **fill), [x], [widths, mode, constant_values])


def take(x: Node, indices: Node, axis: int = 0) -> Node:
    return Node("take", np.take(x.value, indices.value, axis), [x, indices], [axis])


def repeat(x: Node, count: int, axis: int) -> Node:
    return Node("repeat", np.repeat(x.value, count, axis), [x], [count, axis])


def broadcast_to(x: Node, shape: Sequence[int]) -> Node:
    return Node("broadcast_to", np.broadcast_to(x.value, shape), [x], [shape])


FUNCTIONS: list[Callable[..., Any]] = [
    *(transpose, reshape, flip, concatenate, stack, split_sizes, split, roll, pad),
    *(take, repeat, broadcast_to, conj, where, np.array),
]


def trace(text: str, inputs: dict[str, Array]) -> list[Node]:
    names = {name: Node("input", value, args=[name]) for name, value in inputs.items()}
    results = eval(text, {function.__name__: function for function in FUNCTIONS} | names)
    return results if isinstance(results, list) else [results]


def without_last_reshapes(node: Node) -> Node:
    """They cost nothing if the output is reshaped instead."""
    return without_last_reshapes(node.operands[0]) if node.kind == "reshape" else node


def merged_transpose(shape: Sequence[int], order: Sequence[int]) -> tuple[list[int], list[int]]:
    """A transpose in which axes that stay together are one."""
    starts = sorted(a for i, a in enumerate(order) if not i or order[i - 1] != a - 1)
    stops = [*starts[1:], len(shape)]
    extents = [math.prod(shape[a:b]) for a, b in zip(starts, stops, strict=True)]
    return extents, [starts.index(axis) for axis in order if axis in starts]
