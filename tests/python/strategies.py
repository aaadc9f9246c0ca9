"""Random arrays and arguments, and the comparison with NumPy."""

import hypothesis.strategies as st
import ml_dtypes
import numpy as np
import pytest

from oracle import NUMBERS, noise, with_plain_nans

MOVED = [*NUMBERS, ">i2", ">f8", ">c8", "datetime64[ms]", "timedelta64[s]", "S3", "U2", "V5"]
MOVED += ["longdouble", "i1,f4", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
REAL = NUMBERS[:-2]

extents = st.sampled_from([0, 1, 1, 2, 2, 3, 3, 4, 4, 6, 6, 9, 17])
shapes = st.lists(extents, max_size=4).map(tuple)


@st.composite
def arrays(draw, dtypes=MOVED, shape=shapes, writable=False):
    """With axes in any order and direction, gaps, and any alignment; perhaps broadcast."""
    shape, dtype = draw(shape), np.dtype(draw(st.sampled_from(dtypes)))
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -3] + [0] * (not writable))) for _ in shape]
    stored = [shape[axis] * abs(steps[axis]) if steps[axis] else 1 for axis in order]
    seed, skew = draw(st.integers(0, 999)), draw(st.sampled_from([0, 0, 1]))
    data = bytearray(skew) + noise(stored, dtype, seed).tobytes() + bytes(1)
    array = np.ndarray(stored, dtype, data, skew).transpose(np.argsort(order))
    array = array[(*(slice(None, None, step or 1) for step in steps), ...)]
    return np.broadcast_to(array, shape) if 0 in steps else array


def assert_same(got, wanted, computed=False):
    if isinstance(wanted, list | tuple):
        assert len(got) == len(wanted)
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair, computed)
        return
    if isinstance(wanted, np.generic):  # which is in native order, and for a string, cut short
        got, wanted = np.asarray(got[()]), np.asarray(wanted)
    assert type(got) is np.ndarray
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if computed:
        got, wanted = with_plain_nans(got), with_plain_nans(wanted)
    assert got.tobytes() == wanted.tobytes()


def agree(ours, numpys, computed=False):
    """The same result, or an exception of the same type. Returns NumPy's result, or None."""
    try:
        with np.errstate(all="ignore"):
            wanted = numpys()
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        kinds = np.exceptions.AxisError, OverflowError, IndexError, TypeError, ValueError
        with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))):
            ours()
        return None
    assert_same(ours(), wanted, computed)
    return wanted
