"""Tracing code that was written for PyTorch. Results are NumPy's, so what means something else
there is refused."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._dtypes import code_of, name_of
from ._errors import refuse
from ._trace import Symbol

# The hint gives PyTorch's meaning, or NumPy's.
DIFFERING = {
    "flatten": "use .reshape(...)",
    "repeat": "use np.tile(x, reps) for PyTorch's meaning, or np.repeat for NumPy's",
    "size": "use .shape",
    "split": "use restride.split_sizes(x, sizes, axis)",
    "transpose": "use .swapaxes(a, b) or .permute(...)",
    "view": "use .reshape(...) for a shape",
}


def refuse_differing(what: str, hint: str) -> None:
    refuse(f"{what} on a torch tensor", f"its meaning differs from NumPy's; {hint}")


def _to(x: Any, dtype: Any) -> Any:
    if not isinstance(dtype, sys.modules["torch"].dtype):
        refuse(f"the method to, with {dtype!r:.40} in place of a type,")
    return x.astype(dtype, copy=False)


def _flip(x: Any, *axes: Any, dims: Any = None) -> Any:
    return np.flip(x, dims if dims is not None else axes[0] if len(axes) == 1 else axes).copy()


# What NumPy's arrays lack, so that it can only mean one thing.
METHODS: dict[str, Callable[..., Any]] = {
    "bfloat16": lambda x: x.astype("bfloat16", copy=False),
    "clamp": lambda x, min=None, max=None: x.clip(min, max),
    "clone": lambda x: x.copy(),
    "detach": lambda x: x[...],
    "dim": lambda x: x.ndim,
    "double": lambda x: x.astype(np.float64, copy=False),
    "flip": _flip,
    "float": lambda x: x.astype(np.float32, copy=False),
    "half": lambda x: x.astype(np.float16, copy=False),
    "to": _to,
    "unsqueeze": lambda x, dim: np.expand_dims(x, dim),
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cat": lambda tensors, dim=0: _join("cat", np.concatenate, tensors, dim),
    "flip": _flip,
    "permute": lambda x, dims: x.permute(dims),
    "stack": lambda tensors, dim=0: _join("stack", np.stack, tensors, dim),
}


def _join(name: str, join: Callable[..., Any], tensors: Any, dim: int) -> Any:
    if len({tensor.dtype for tensor in tensors}) > 1:
        refuse_differing(f"{name} of mixed types", "say which type with .to(...) first")
    return join(tensors, dim)


def check_promotion(name: str, result: Any, *operands: Any) -> None:
    """Refuses a step to whose result PyTorch would give another type."""
    torch = sys.modules["torch"]

    def stand_in(thing: Any) -> Any:
        if isinstance(thing, Symbol):
            return torch.empty(
                (1,) * bool(thing.read().shape),
                dtype=getattr(torch, name_of(thing.read().code)),
                device="meta",
            )
        if isinstance(thing, np.generic):
            return thing.item()
        return (
            thing
            if isinstance(thing, int | float | torch.Tensor)
            else torch.tensor(np.asarray(thing))
        )

    first, *others = (stand_in(thing) for thing in operands if thing is not None)
    for other in others:
        first = torch.empty(
            (1,) * bool(result.ndim), dtype=torch.result_type(first, other), device="meta"
        )
    theirs = (
        torch.get_default_dtype()
        if name == "divide" and not first.is_floating_point()
        else first.dtype
    )
    if code_of(theirs) != result.read().code:
        refuse_differing(
            name,
            f"PyTorch gives {theirs} and NumPy {name_of(result.read().code)}, "
            "so give both sides one type first",
        )


def check_subscripts(items: tuple[Any, ...]) -> None:
    """PyTorch applies integers before a list, and takes uint8 for a mask."""
    picks = [
        i
        for i, item in enumerate(items)
        if not (item is None or item is ... or isinstance(item, slice))
    ]
    lists = [items[i] for i in picks if not isinstance(items[i], int | np.integer)]
    if lists and picks[-1] - picks[0] >= len(picks):
        refuse_differing("a list and an integer apart from it, as subscripts", "index in two steps")
    if any(str(getattr(item, "dtype", "")).endswith("uint8") for item in lists):
        refuse_differing("a subscript of type uint8", "give it another integer type")
