"""NumPy's functions and ufuncs that the expression language lacks, composed from those it has."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import Traced
from .._classes import NDARRAY
from .._containers import leaves_of
from .._dtypes import name_of
from .._errors import refuse
from .._tracing.expression import Operand, Type
from .._tracing.trace import symbol_of
from .operations import astype, call, call_on, recast
from .subscripts import along
from .writes import assign, store

_REALS = "bool", "float", "int", "uint"
_INTEGERS = np.zeros(1, np.int8)
_ROUNDING_INTEGERS_COPIES = _INTEGERS.round() is not _INTEGERS  # from NumPy 2.4 on


def round_to_even(a: Any, decimals: int = 0, out: Any = None) -> Any:
    symbol = symbol_of(a)
    if decimals:
        refuse("round to decimals other than 0")
    if "int" not in name_of(symbol.value.code):
        return store("round", call_on(a, "rint"), out)
    copies = _ROUNDING_INTEGERS_COPIES or symbol.array_class.is_bare
    return store("round", a.copy() if copies else a, out)


def _like(fill: Any, a: Any, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    symbol = symbol_of(a)
    shape, dtype = a.shape if shape is None else shape, a.dtype if dtype is None else dtype
    result = call(symbol.trace, "full", shape, Operand(fill), Type(dtype))
    return recast(result, NDARRAY if symbol.array_class.is_scalar else symbol.array_class)


def _shift(sign: int, x: Any, axes: Any = None) -> Any:
    axes = range(x.ndim) if axes is None else np.atleast_1d(axes).tolist()
    shifts = [sign * (x.shape[axis] // 2) for axis in axes]
    return call_on(x, "roll", shifts, axes)


def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    """Without `->`, the result has its axes in alphabetical order."""
    before, arrow, after = str(subscripts).replace(" ", "").replace("...", "*").partition("->")
    after = after if arrow else "".join(sorted(before))
    if len(operands) != 1 or sorted(before) != sorted(after) or len({*before}) != len(before):
        refuse("an einsum that does more than permute the axes of one array")
    rest = operands[0].ndim - len(before.replace("*", ""))
    if rest and "*" not in before:
        raise ValueError(f"einsum: {subscripts!r} does not name the {operands[0].ndim} axes")
    before, after = (
        names.replace("*", "".join(map(chr, range(rest)))) for names in (before, after)
    )
    return operands[0].transpose([before.index(name) for name in after])


def _block(arrays: Any) -> Any:
    def depth(nested: Any) -> int:
        return 1 + depth(nested[0]) if type(nested) is list else 0

    def join(nested: Any, axis: int) -> Any:
        if not axis:
            return np.asarray(nested)[(None,) * (rank - np.ndim(nested)) + (...,)]
        if type(nested) is not list:
            raise ValueError("block: the lists must all be nested equally deep")
        return np.concatenate([join(part, axis + 1) for part in nested], axis)

    rank = max(depth(arrays), *map(np.ndim, leaves_of(arrays)))
    return join(arrays, -depth(arrays)).copy()


def _delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr, axis = (arr.ravel(), 0) if axis is None else (arr, axis)
    return call_on(arr, "take", np.delete(np.arange(arr.shape[axis]), obj), axis)


def _insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    if not isinstance(obj, int) or np.ndim(values) or axis is None:
        refuse("numpy.insert, other than of one value at one index of an axis,")
    if not -arr.ndim <= axis < arr.ndim or not -arr.shape[axis] <= obj <= arr.shape[axis]:
        raise IndexError(f"insert: the shape {arr.shape} has no index {obj} at axis {axis}")
    before, after = np.split(arr, [obj], axis)
    shape = [1 if i == axis % arr.ndim else extent for i, extent in enumerate(arr.shape)]
    parts = before, _like(values, arr, shape=shape), after
    return recast(np.concatenate(parts, axis, dtype=arr.dtype), symbol_of(arr).array_class)


def _diff(a: Any, *, axis: int = -1) -> Any:
    later, earlier = (a[along(range(a.ndim)[axis], s)] for s in (slice(1, None), slice(-1)))
    return later != earlier if a.dtype == bool else later - earlier


def _broadcast_arrays(*arrays: Any) -> Any:
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    return tuple(np.broadcast_to(array, shape) for array in arrays)


def _result_type(*things: Any) -> Any:
    return np.result_type(*(x.dtype if issubclass(type(x), Traced) else x for x in things))


def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind == "c":
        refuse("numpy.nan_to_num of complex numbers")
    result = x.copy()
    if x.dtype.kind == "f":
        limits = np.finfo(x.dtype)
        result[x != x] = nan
        result[x == np.inf] = limits.max if posinf is None else posinf
        result[x == -np.inf] = limits.min if neginf is None else neginf
    return result


def _triangle(is_lower: bool, m: Any, k: int = 0) -> Any:
    below = np.tri(m.shape[-2:][0], m.shape[-1], k - (not is_lower), bool)
    return np.where(below if is_lower else ~below, m, np.zeros_like(m, shape=()))


COMPOSED: dict[str, Callable[..., Any]] = {
    "append": lambda arr, values, axis=None: np.concatenate([arr, np.asarray(values)], axis),
    "around": round_to_even,
    "astype": lambda x, dtype, copy=True: astype(x, dtype, copy=copy),
    "atleast_1d": lambda x: x[(None,) * (1 - x.ndim) + (...,)],
    "atleast_2d": lambda x: x[(None,) * (2 - x.ndim) + (...,)],
    "atleast_3d": lambda x: x[(None,) * (2 - x.ndim) + (...,) + (None,) * (x.ndim < 3)],
    "block": _block,
    "broadcast_arrays": _broadcast_arrays,
    "column_stack": lambda tup: np.hstack(
        [np.reshape(a, (-1, 1)) if np.ndim(a) < 2 else a for a in tup]
    ),
    "copy": lambda a, order="K", subok=False: np.array(a, subok=subok),
    "copyto": lambda dst, src, casting="same_kind": assign("copyto", dst, src, casting),
    "delete": _delete,
    "diff": _diff,
    "einsum": _einsum,
    "empty_like": functools.partial(_like, 0),
    "fftshift": functools.partial(_shift, 1),
    "full_like": lambda a, fill_value, *args, **keywords: _like(fill_value, a, *args, **keywords),
    "ifftshift": functools.partial(_shift, -1),
    "imag": lambda val: val.imag,
    "insert": _insert,
    "nan_to_num": _nan_to_num,
    "ones_like": functools.partial(_like, 1),
    "real": lambda val: val.real,
    "result_type": _result_type,
    "round": round_to_even,
    "round_": round_to_even,
    "tril": functools.partial(_triangle, True),
    "triu": functools.partial(_triangle, False),
    "zeros_like": functools.partial(_like, 0),
}


def _power(x: Any, exponent: Any) -> Any:
    if type(exponent) not in (int, float) or exponent != 2 or x.dtype.kind not in "iuf":
        refuse("numpy.power, other than x ** 2,")
    x = x.astype(np.result_type(x.dtype, exponent))
    return x * x


def is_real(x: Any) -> bool:
    return not isinstance(x, Traced) or name_of(symbol_of(x).value.code).startswith(_REALS)


def _truncate(x: Any) -> Any:
    result = np.floor(x)
    return recast(np.where(x < 0, np.ceil(x), result), symbol_of(result).array_class)


def _truth(x: Any) -> Any:
    return np.not_equal(x, False)


COMPOSED_UFUNCS: dict[str, Callable[..., Any]] = {
    "isfinite": lambda x: (x == x) & (abs(x) != np.inf),
    "isinf": lambda x: abs(x) == np.inf,
    "isnan": lambda x: x != x,
    "logical_and": lambda a, b: _truth(a) & _truth(b),
    "logical_not": lambda x: ~_truth(x),
    "logical_or": lambda a, b: _truth(a) | _truth(b),
    "logical_xor": lambda a, b: _truth(a) ^ _truth(b),
    "power": _power,
    "square": lambda x: _power(x, 2),
    "trunc": _truncate,
}
