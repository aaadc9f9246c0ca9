"""What NumPy makes of an expression."""

import math

import numpy as np

NUMBERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
NUMBERS += ["float16", "float32", "float64", "complex64", "complex128"]


def noise(shape, dtype="float32", seed=0):
    """Random bits, so that floats include NaNs with payloads."""
    dtype = np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    bits = np.random.default_rng(seed).integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return bits.view(dtype).reshape(shape)


def split_sizes(x, sizes, axis=0):
    extent = x.shape[np.lib.array_utils.normalize_axis_index(axis, x.ndim)]
    rest = extent - sum(size for size in sizes if size != -1)
    if min(sizes) < -1 or sizes.count(-1) > 1 or rest < 0 or (rest and -1 not in sizes):
        raise ValueError(sizes)
    return np.split(x, np.cumsum([rest if size == -1 else size for size in sizes])[:-1], axis)


def evaluate(expression, inputs):
    """A list of outputs, or None if NumPy refuses."""
    try:
        result = eval(expression, vars(np) | {"np": np, "split_sizes": split_sizes} | inputs)
    except (ValueError, IndexError, TypeError, ZeroDivisionError, OverflowError):
        return None
    return [np.asarray(x) for x in (result if isinstance(result, list | tuple) else [result])]
