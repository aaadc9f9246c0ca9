"""True strides, for the few functions whose results depend on them.

A tracer usually claims to be in C order, so that one trace serves all strides. Whether `reshape`
or `contiguous` copies is then unknown, which matters only if the function writes in place. If so,
it is traced again, and each tensor has a *twin* on the meta device, which takes the same calls.
"""

from typing import TYPE_CHECKING, Any

import torch

from .._arrays import Traced
from .._containers import leaves_of, map_leaves
from .._dtypes import torch_dtype
from .._tracing.trace import dense_strides, symbol_of

if TYPE_CHECKING:
    from .._core import Layout


def twin_of(layout: "Layout") -> Any:
    code, shape, strides = layout
    steps = [
        stride // (code >> 32) if extent > 1 else dense
        for extent, stride, dense in zip(shape, strides, dense_strides(shape), strict=True)
    ]
    return torch.empty_strided(shape, steps, dtype=torch_dtype(code), device="meta")


def as_twin(leaf: Any) -> Any:
    if isinstance(leaf, Traced):
        return symbol_of(leaf).twin
    if isinstance(leaf, torch.Tensor):
        return torch.empty_strided(leaf.shape, leaf.stride(), dtype=leaf.dtype, device="meta")
    return torch.device("meta") if isinstance(leaf, torch.device) else leaf


def twins_of_results(operator: Any, args: Any, keywords: Any) -> list[Any] | None:
    args, keywords = map_leaves(as_twin, (args, keywords))
    try:
        results = leaves_of(operator(*args, **keywords))
    except RuntimeError:  # the meta device lacks a few operators, such as an index by a mask
        if operator.is_view:
            raise
        return None
    return [x.conj() if x.is_conj() else x for x in results]
