"""Subscripts beyond those of the expression language: several arrays, constant masks, bounds that
are elements of an input, and assignment through lists and masks."""

import math
from typing import Any

import numpy as np

from .._arrays import Traced, tracers_in
from .._classes import class_of
from .._dtypes import Code, name_of
from .._errors import refuse
from .._tracing.expression import Operand, Subscripts, Type
from .._tracing.sizes import pin
from .._tracing.trace import symbol_of
from .operations import as_tracer, astype, call, call_method, call_on, is_array, recast, subscript
from .writes import assign, store

Items = tuple[Any, ...]
ALL = slice(None)


def along(axis: int, item: Any) -> Items:
    return *[ALL] * axis, item, ...


def _shape(thing: Any) -> tuple[int, ...]:
    return symbol_of(thing).value.shape if isinstance(thing, Traced) else np.shape(thing)


def _type_name(thing: Any) -> str:
    return name_of(symbol_of(thing).value.code) if isinstance(thing, Traced) else thing.dtype.name


def _is_mask(item: Any) -> bool:
    return is_array(item) and _type_name(item) == "bool"


def is_all(item: Any) -> bool:
    return item is ... or (type(item) is slice and item.start is item.stop is item.step is None)


def has_traced_bounds(item: Any) -> bool:
    return type(item) is slice and isinstance(item.start, Traced)


def _items_of(index: Any) -> Items:
    """With arrays for sequences."""

    def convert(item: Any) -> Any:
        if isinstance(item, float | str | np.floating):
            raise IndexError(f"index: {item!r} is no integer, slice or list")
        if type(item) in (bool, np.bool_):
            refuse("True or False as a subscript")
        if isinstance(item, list | tuple | range):
            return np.array(item, None if len(item) else np.intp)
        return np.asarray(item) if class_of(item).is_torch else item

    return tuple(map(convert, index if isinstance(index, tuple) else (index,)))


def axes_of(items: Items, rank: int) -> list[int]:
    """The first axis that each item applies to."""
    counts = [
        len(_shape(item)) if _is_mask(item) else not (item is None or item is ...) for item in items
    ]
    if sum(counts) > rank:
        raise IndexError(f"index: too many indices for an array of {rank} axes")
    rest = rank - sum(counts)
    counts = [rest if item is ... else count for item, count in zip(items, counts, strict=True)]
    return [sum(counts[:i]) for i in range(len(items))]


def forbid_negative(indices: Any, extent: int) -> Any:
    """Moves a negative index out of the range that a take allows."""
    if _type_name(indices).startswith("uint"):
        return indices
    wide = astype(indices, np.int64)
    return call_on(call_on(wide, "less", 0), "where", call_on(wide, "subtract", extent), wide)


def _as_sum(x: Any) -> tuple[object, int]:
    symbol = symbol_of(x)
    return symbol.trace.sums.get(symbol.value.place, (symbol.value.place, 0))


def note_sum(result: Any, x: Any, constant: Any) -> None:
    """Remembers that `result` is `x + constant`, if the two could bound a slice."""
    value = symbol_of(result).value
    if not value.shape and name_of(value.code) in ("int32", "int64", "uint32", "uint64"):
        root, offset = _as_sum(x)
        symbol_of(x).trace.sums[value.place] = root, offset + int(constant)


def note_element(result: Any, x: Any, items: Items) -> None:
    """Remembers which element it is, for `x[c[0] : c[0] + n]`."""
    symbol = symbol_of(result)
    if not symbol.value.shape and all(type(item) is int or item is ... for item in items):
        symbol.trace.sums[symbol.value.place] = (symbol_of(x).value.place, items), 0


def cut_window(x: Any, axis: int, bounds: slice) -> Any:
    """For `x[s : s + n]`, where `s` is an element of an input. Runs check that it is within x."""
    start, stop = bounds.start, bounds.stop
    if not isinstance(stop, Traced) or _shape(start) or _as_sum(start)[0] != _as_sum(stop)[0]:
        refuse("a slice whose length depends on an array's elements", "write x[s : s + n]")
    if bounds.step is not None and bounds.step < 0:
        refuse("a negative step in a slice whose bounds are an array's elements")
    length = _as_sum(stop)[1] - _as_sum(start)[1]
    windows = call_on(x, "sliding_window_view", length, axis)
    chosen = call_on(windows, "take", forbid_negative(start, _shape(windows)[axis]), axis)
    window = subscript(
        call_on(chosen, "moveaxis", -1, axis), along(axis, slice(None, None, bounds.step))
    )
    return recast(window, symbol_of(x).array_class, symbol_of(x).memory)


def take(x: Any, indices: Any, axis: Any = None, mode: str = "raise") -> Any:
    """A range that lies within the axis is a slice."""
    if type(indices) is range and axis is not None and -x.ndim <= axis < x.ndim:
        if indices and indices.step > 0 and indices[0] >= 0 and indices[-1] < x.shape[axis]:
            part = slice(indices.start, indices.stop, indices.step)
            return call_method(subscript(x, along(axis % x.ndim, part)), "copy")
        indices = np.array(indices, np.intp)
    return call_on(x, "take", indices, axis, mode=mode)


def _gather(x: Any, first: int, indices: list[Any]) -> Any:
    """With an array for each of some axes from `first` on."""
    rank = max(len(_shape(index)) for index in indices)
    shapes = [(1,) * (rank - len(_shape(index))) + _shape(index) for index in indices]
    if rank == len(indices) and all(s[k] == math.prod(s) != 0 for k, s in enumerate(shapes)):
        for axis, index in enumerate(indices, first):  # as np.ix_ gives them
            x = call_on(x, "take", index.reshape(-1), axis)
        return x
    shape, stop = _shape(x), first + len(indices)
    flat = 0
    for axis, index in enumerate(indices, first):  # a table checks each index against its axis
        flat = flat * pin(shape[axis]) + np.arange(shape[axis], dtype=np.int64)[index]
    merged = call_method(
        x, "reshape", (*shape[:first], math.prod(shape[first:stop]), *shape[stop:])
    )
    return call_on(merged, "take", flat, first)


def _picks(items: Items) -> list[int]:
    """Beside an array, an integer counts as one."""
    return [
        i for i, item in enumerate(items) if is_array(item) or isinstance(item, int | np.integer)
    ]


def _without_masks(items: Items, shape: tuple[int, ...]) -> Items:
    found: list[Any] = []
    for item, axis in zip(items, axes_of(items, len(shape)), strict=True):
        if not _is_mask(item):
            found.append(item)
        elif isinstance(item, Traced) or not item.ndim:
            refuse("a mask as a subscript, unless it is a constant,", "use np.where")
        elif item.shape != shape[axis : axis + item.ndim]:
            raise IndexError(f"index: a mask of shape {item.shape} at axis {axis} of {shape}")
        else:
            found += np.nonzero(item)
    return tuple(found)


def _apply_others(x: Any, items: Items, picks: list[int]) -> tuple[Any, list[int]]:
    """The view that the other items give, and the axes in it of these."""
    others = tuple(ALL if i in picks else item for i, item in enumerate(items))
    view = subscript(x, others)
    axes = axes_of(tuple(... if item is ... else ALL for item in others if _stays(item)), view.ndim)
    return view, [axes[sum(map(_stays, others[:i]))] for i in picks]


def _stays(item: Any) -> bool:
    return item is None or item is ... or type(item) is slice


def get_item(x: Any, index: Any) -> Any:
    items = _items_of(index)
    if any(map(has_traced_bounds, items)):
        for item, axis in zip(items, axes_of(items, x.ndim), strict=True):
            x = cut_window(x, axis, item) if has_traced_bounds(item) else x
        items = tuple(ALL if has_traced_bounds(item) else item for item in items)
    if any(map(_is_mask, items)):
        items = _without_masks(items, _shape(x))
    if sum(map(is_array, items)) < 2:
        result = subscript(x, items)
        note_element(result, x, items)
        return result
    picks = _picks(items)
    view, axes = _apply_others(x, items, picks)
    first = axes[0] if picks[-1] - picks[0] < len(picks) else 0
    view = call_on(view, "moveaxis", axes, range(first, first + len(axes)))
    return _gather(
        view, first, [items[i] if is_array(items[i]) else np.array(items[i]) for i in picks]
    )


def look_up(table: Any, index: Any) -> Any:
    """For `table[x]`, where the table is a constant."""
    trace = symbol_of(tracers_in([index])[0]).trace
    return get_item(as_tracer(trace, table), index)


def _filled(target: Any, shape: tuple[int, ...], source: Any) -> Any:
    """What an array of this shape holds after it was assigned the source."""
    symbol = symbol_of(target)
    blank = call(symbol.trace, "zeros", shape, Type(Code(symbol.value.code)))
    return call_on(blank, "assign", Subscripts((...,)), Operand(source))


def _through_mask(target: Any, axis: int, mask: Any, source: Any) -> Any:
    shape, stop = _shape(target), axis + len(_shape(mask))
    if _shape(mask) != shape[axis:stop]:
        raise IndexError(f"index: a mask of shape {_shape(mask)} at axis {axis} of {shape}")
    symbol = symbol_of(target)
    mask = mask[(..., *[None] * (len(shape) - stop))]
    chosen = call(
        symbol.trace, "where", Operand(mask), _filled(target, shape[stop:], source), target
    )
    return astype(chosen, Code(symbol.value.code))


def _through_list(target: Any, axis: int, indices: Any, source: Any) -> Any:
    shape = _shape(target)
    values = _filled(target, (*shape[:axis], len(indices), *shape[axis + 1 :]), source)
    order = np.arange(shape[axis])
    order[indices] = len(order) + np.arange(len(indices))
    joined = call(symbol_of(target).trace, "concatenate", [target, values], axis)
    return astype(call_on(joined, "take", order, axis), Code(symbol_of(target).value.code))


def set_item(x: Any, index: Any, source: Any) -> None:
    items = _items_of(index)
    axes = axes_of(items, x.ndim)
    arrays = [i for i, item in enumerate(items) if is_array(item) and _shape(item)]
    if not arrays:
        if isinstance(source, Traced) and all(map(is_all, items)):
            assign("assignment", x, source)
        else:
            store("assignment", call_on(x, "assign", Subscripts(items), Operand(source)), x)
        return
    at, picks = arrays[0], _picks(items)
    item, rank = items[at], len(_shape(items[at]))
    if len(arrays) > 1 or picks[-1] - picks[0] >= len(picks):
        refuse("assignment through several arrays, or an array and an integer apart from it,")
    spread = (*items[:at], *[ALL] * (rank if _is_mask(item) else 1), *items[at + 1 :])
    target, (axis,) = _apply_others(x, spread, [at])
    if _is_mask(item) and len(_shape(source)) <= target.ndim - axis - rank:
        store("assignment", _through_mask(target, axis, item, source), target)
    elif isinstance(item, Traced) or rank > 1:
        refuse(
            "this assignment through an array", "it takes a constant list, or a mask and one value"
        )
    else:
        (indices,) = _without_masks((item,), _shape(x)[axes[at] :])
        store("assignment", _through_list(target, axis, indices, source), target)
