"""What NumPy makes of an expression."""

import json
import math
import os
from pathlib import Path

import einops
import ml_dtypes
import numpy as np

NUMBERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
NUMBERS += ["float16", "float32", "float64", "complex64", "complex128"]


def scaled_range(count):
    """Seeds or batches of random tests, of which TEST_SCALE asks for more or fewer."""
    return range(math.ceil(count * float(os.environ.get("TEST_SCALE", "1"))))


def noise(shape, dtype="float32", seed=0):
    """Random bits, so that floats include NaNs with payloads."""
    dtype = np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    bits = np.random.default_rng(seed).integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
    return bits.view(dtype).reshape(shape)


def sample(shape, dtype, seed):
    """Noise for even seeds. For odd ones, floats are of a size that integers can hold."""
    if seed % 2 == 0 or np.dtype(dtype).kind not in "fc":
        return noise(shape, dtype, seed)
    return np.asarray(np.random.default_rng(seed).integers(0, 800, shape) / 8 * 0.99).astype(dtype)


CASES = json.loads((Path(__file__).parents[1] / "cases.json").read_text())


def case_inputs(case):
    specs = enumerate(case["inputs"].items())
    return {name: sample(spec["shape"], spec["dtype"], seed) for seed, (name, spec) in specs}


def split_sizes(x, sizes, axis=0):
    extent = x.shape[np.lib.array_utils.normalize_axis_index(axis, x.ndim)]
    rest = extent - sum(size for size in sizes if size != -1)
    if min(sizes) < -1 or sizes.count(-1) > 1 or rest < 0 or (rest and -1 not in sizes):
        raise ValueError(sizes)
    return np.split(x, np.cumsum([rest if size == -1 else size for size in sizes])[:-1], axis)


def assign(a, index, values):
    a = np.array(a)
    a[index] = values
    return a


NAMES = vars(np) | {
    "assign": assign,
    "np": np,
    "bfloat16": ml_dtypes.bfloat16,
    "rearrange": einops.rearrange,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "split_sizes": split_sizes,
}
REFUSALS = ValueError, IndexError, TypeError, ArithmeticError, AttributeError, einops.EinopsError


def evaluate(expression, inputs):
    """A list of outputs, or None if NumPy refuses."""
    try:
        with np.errstate(all="ignore"):
            result = eval(expression, NAMES | inputs)
    except REFUSALS:
        return None
    return [np.asarray(x) for x in (result if isinstance(result, list | tuple) else [result])]


def with_plain_nans(x):
    """A NaN that was computed may have any payload."""
    if x.dtype.kind not in "fc":
        return x
    parts = np.array(x, x.dtype.newbyteorder("="), order="C").reshape(-1).view(x.real.dtype.name)
    parts[np.isnan(parts)] = np.nan
    return parts
