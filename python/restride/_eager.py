"""The eager functions. Each has NumPy's signature and result, but always writes new arrays in
C order, or those of `out`."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ._arrays import tracers_in
from ._cache import Cached, Entry
from ._classes import BARE
from ._dynamo import uncompiled
from ._numpy.functions import apply, on_tensors
from ._numpy.writes import store
from ._options import Options
from ._tracing.job import Found, Job
from ._tracing.trace import Symbol, Trace, symbol_of
from ._tracing.tracer import make_tracer

Axes: TypeAlias = int | Sequence[int] | np.ndarray[Any, Any]


class _Eager(Cached):
    """What is fixed in a call is its name, back end, threads and keywords, and then its arguments
    after the arrays."""

    def _apply(self, trace: Trace, fixed: Any, arrays: Any) -> Any:
        name, _, _, keywords, *rest = fixed
        return apply(trace, name, (*arrays, *rest), dict(keywords or {}))

    @uncompiled
    def _prepare(
        self,
        fixed: Any,
        arrays: Any,
        keywords: None,
        out: Any,
        inputs: list[Found],
        outputs: list[Found],
        family_key: object,
    ) -> Entry:
        options, trace = Options(fixed[1], fixed[2]), Trace(_make_numpy_tracer)
        job = Job.of_function(
            trace, lambda traced: self._apply(trace, fixed, traced), arrays, inputs
        )
        return job.prepare(options, out, inputs, outputs)

    def _inline(self, fixed: Any, arrays: Any, _: None, out: Any) -> Any:
        found = tracers_in((arrays, out))
        if not found:
            raise TypeError(f"{fixed[0]}: a traced array stands where a constant must")

        def function(arrays: Any, out: Any) -> Any:
            return store(fixed[0], self._apply(symbol_of(found[0]).trace, fixed, arrays), out)

        return on_tensors(function, (arrays, out), {})


def _make_numpy_tracer(symbol: Symbol) -> Any:
    """These functions mean what NumPy's do, on tensors too."""
    symbol.array_class = BARE
    return make_tracer(symbol)


run = _Eager()._run


def copy(a: Any, *, out: Any = None, backend: str = "cpu", threads: int | None = None) -> Any:
    """np.ascontiguousarray, but always a copy, and of the same rank."""
    return run(("copy", backend, threads, None), (a,), out)


def transpose(
    a: Any,
    axes: Axes | None = None,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Permutes the axes; by default, reverses them."""
    return run(("transpose", backend, threads, None, axes), (a,), out)


def matrix_transpose(
    x: Any, *, out: Any = None, backend: str = "cpu", threads: int | None = None
) -> Any:
    """Exchanges the last two axes."""
    return run(("matrix_transpose", backend, threads, None), (x,), out)


def swapaxes(
    a: Any,
    axis1: int,
    axis2: int,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Exchanges two axes."""
    return run(("swapaxes", backend, threads, None, axis1, axis2), (a,), out)


def moveaxis(
    a: Any,
    source: Axes,
    destination: Axes,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Moves axes to new places."""
    return run(("moveaxis", backend, threads, None, source, destination), (a,), out)


def flip(
    m: Any,
    axis: Axes | None = None,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Reverses axes; by default, all."""
    return run(("flip", backend, threads, None, axis), (m,), out)


def fliplr(m: Any, *, out: Any = None, backend: str = "cpu", threads: int | None = None) -> Any:
    """Reverses axis 1."""
    return run(("fliplr", backend, threads, None), (m,), out)


def flipud(m: Any, *, out: Any = None, backend: str = "cpu", threads: int | None = None) -> Any:
    """Reverses axis 0."""
    return run(("flipud", backend, threads, None), (m,), out)


def rot90(
    m: Any,
    k: int = 1,
    axes: Axes = (0, 1),
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Turns by `k` quarters, from the first of `axes` towards the second."""
    return run(("rot90", backend, threads, None, k, axes), (m,), out)


def roll(
    a: Any,
    shift: Axes,
    axis: Axes | None = None,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Shifts elements, and brings back those that fall off."""
    return run(("roll", backend, threads, None, shift, axis), (a,), out)


def reshape(
    a: Any,
    shape: Axes,
    order: str = "C",
    *,
    out: Any = None,
    copy: bool | None = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """The same elements in another shape."""
    return run(("reshape", backend, threads, None, shape, order), (a,), out)


def ravel(
    a: Any, order: str = "C", *, out: Any = None, backend: str = "cpu", threads: int | None = None
) -> Any:
    """The same elements on one axis."""
    return run(("ravel", backend, threads, None, order), (a,), out)


def squeeze(
    a: Any,
    axis: Axes | None = None,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Drops axes of extent 1."""
    return run(("squeeze", backend, threads, None, axis), (a,), out)


def expand_dims(
    a: Any, axis: Axes, *, out: Any = None, backend: str = "cpu", threads: int | None = None
) -> Any:
    """Adds axes of extent 1."""
    return run(("expand_dims", backend, threads, None, axis), (a,), out)


def broadcast_to(
    array: Any, shape: Axes, *, out: Any = None, backend: str = "cpu", threads: int | None = None
) -> Any:
    """Repeats the array to fill a shape."""
    return run(("broadcast_to", backend, threads, None, shape), (array,), out)


def tile(
    A: Any, reps: Axes, *, out: Any = None, backend: str = "cpu", threads: int | None = None
) -> Any:
    """Repeats the whole array along each axis."""
    return run(("tile", backend, threads, None, reps), (A,), out)


def repeat(
    a: Any,
    repeats: Axes,
    axis: int | None = None,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Repeats each element."""
    return run(("repeat", backend, threads, None, repeats, axis), (a,), out)


def diagonal(
    a: Any,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """A diagonal of two axes, as the last axis."""
    return run(("diagonal", backend, threads, None, offset, axis1, axis2), (a,), out)


def sliding_window_view(
    x: Any,
    window_shape: Axes,
    axis: Axes | None = None,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Every window of a shape, written out."""
    return run(("sliding_window_view", backend, threads, None, window_shape, axis), (x,), out)


def take(
    a: Any,
    indices: Any,
    axis: int | None = None,
    out: Any = None,
    mode: str = "raise",
    *,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Picks along an axis. Indices are checked before anything is written."""
    return run(
        ("take", backend, threads, {"mode": mode}, axis),
        (
            a,
            indices,
        ),
        out,
    )


def take_along_axis(
    arr: Any,
    indices: Any,
    axis: int | None = -1,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Picks with an index for each element of the result."""
    return run(("take_along_axis", backend, threads, None, axis), (arr, indices), out)


def concatenate(
    arrays: Any,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Joins along an axis that exists."""
    return run(
        ("concatenate", backend, threads, {"dtype": dtype, "casting": casting}, axis),
        (arrays,),
        out,
    )


def stack(
    arrays: Any,
    axis: int = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Joins along a new axis."""
    return run(
        ("stack", backend, threads, {"dtype": dtype, "casting": casting}, axis), (arrays,), out
    )


def hstack(
    tup: Any,
    *,
    out: Any = None,
    dtype: Any = None,
    casting: str = "same_kind",
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Joins along axis 1, or along the only axis."""
    return run(("hstack", backend, threads, {"dtype": dtype, "casting": casting}), (tup,), out)


def vstack(
    tup: Any,
    *,
    out: Any = None,
    dtype: Any = None,
    casting: str = "same_kind",
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Joins along axis 0, with vectors as rows."""
    return run(("vstack", backend, threads, {"dtype": dtype, "casting": casting}), (tup,), out)


def dstack(tup: Any, *, out: Any = None, backend: str = "cpu", threads: int | None = None) -> Any:
    """Joins along axis 2, with matrices as planes."""
    return run(("dstack", backend, threads, None), (tup,), out)


def split(
    ary: Any,
    indices_or_sections: Axes,
    axis: int = 0,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """A list of equal parts, or of those between cut points."""
    return run(("split", backend, threads, None, indices_or_sections, axis), (ary,), out)


def array_split(
    ary: Any,
    indices_or_sections: Axes,
    axis: int = 0,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """As `split`, but the parts may differ in length by one."""
    return run(("array_split", backend, threads, None, indices_or_sections, axis), (ary,), out)


def split_sizes(
    x: Any,
    sizes: Axes,
    axis: int = 0,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """A list of parts with these sizes, of which one may be -1."""
    return run(("split_sizes", backend, threads, None, sizes, axis), (x,), out)


def astype(
    x: Any,
    dtype: Any,
    *,
    out: Any = None,
    copy: bool = True,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Casts. A float that is out of an integer's range saturates, and a NaN gives 0."""
    return run(("astype", backend, threads, None, dtype), (x,), out)


def space_to_depth(
    x: Any,
    block_size: int,
    data_format: str = "NHWC",
    mode: str = "DCR",
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Moves blocks of pixels into the channels."""
    return run(("space_to_depth", backend, threads, None, block_size, data_format, mode), (x,), out)


def depth_to_space(
    x: Any,
    block_size: int,
    data_format: str = "NHWC",
    mode: str = "DCR",
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Moves channels into blocks of pixels. "NCHW" and "CRD" give PyTorch's pixel shuffle."""
    return run(("depth_to_space", backend, threads, None, block_size, data_format, mode), (x,), out)


def unstack(
    x: Any, *, axis: int = 0, out: Any = None, backend: str = "cpu", threads: int | None = None
) -> Any:
    """A tuple of the parts at each index of an axis."""
    return run(("unstack", backend, threads, {"axis": axis}), (x,), out)


def pad(
    array: Any,
    pad_width: Any,
    mode: str = "constant",
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
    **keywords: Any,
) -> Any:
    """A border: "constant", with `constant_values`; "edge", "reflect", "symmetric" or "wrap"."""
    return run(("pad", backend, threads, keywords, pad_width, mode), (array,), out)


def rearrange(
    tensor: Any,
    pattern: str,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
    **sizes: int,
) -> Any:
    """As in einops: `rearrange(x, "b (h p) c -> b h (p c)", p=16)`."""
    return run(("rearrange", backend, threads, sizes, pattern), (tensor,), out)


concat = concatenate
permute_dims = transpose
