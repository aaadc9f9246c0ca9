"""From an ATen operator on tensors to its translation on bare tracers, and back."""

from collections.abc import Callable
from typing import Any

import torch

from .._arrays import Traced, tracers_in
from .._classes import BARE
from .._containers import map_leaves
from .._errors import ReadError, refuse
from .._numpy.operations import alias, as_tracer, recast, tensor_class
from .._numpy.writes import store
from .._tracing.trace import Memory, symbol_of
from .casts import cast, dtype_of
from .moves import MOVES
from .sizes import from_symbolic
from .steps import STEPS
from .strides import twins_of_results
from .views import VIEWS

OPERATORS: dict[str, Callable[..., Any]] = VIEWS | MOVES | STEPS
_IN_PLACE = {"__ilshift__": "__lshift__", "__irshift__": "__rshift__"}
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def bare(x: Any) -> Any:
    """The elements of a tensor, with the methods of NumPy's arrays."""
    return alias(x, BARE, symbol_of(x).twin)


def _write(name: str, result: Any, target: Any) -> Any:
    ours, theirs = dtype_of(result), dtype_of(target)
    if not torch.can_cast(ours, theirs):
        raise RuntimeError(f"{name}: the result's type {ours} cannot be cast to {theirs}")
    store(name, cast(result, theirs), bare(target))
    return target


def _translation(name: str) -> tuple[Callable[..., Any], bool]:
    """Also says whether the operator works in place."""
    plain = _IN_PLACE.get(name, name if name.endswith("__") else name.removesuffix("_"))
    if name == "_local_scalar_dense":
        refuse("turning a tensor into a Python number", error=ReadError)
    if plain not in OPERATORS or (plain != name and plain in VIEWS):
        refuse(f"PyTorch's {name.strip('_')}")
    return OPERATORS[plain], plain != name


def dispatch(operator: Any, args: Any, keywords: dict[str, Any]) -> Any:
    if torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), _COMPOSITE):
        return operator._op_dk(_COMPOSITE, *args, **keywords)  # which autograd has not done
    name = operator.overloadpacket.__name__
    translate, is_in_place = _translation(name)
    tracers = tracers_in(args, keywords)
    trace, target = symbol_of(tracers[0]).trace, args[0] if is_in_place else keywords.get("out")
    if target is not None and not isinstance(target, Traced):
        store(name, None, target)  # which refuses

    def lower(leaf: Any) -> Any:
        return bare(leaf) if isinstance(leaf, Traced) else from_symbolic(leaf)

    (first, *others), options = map_leaves(lower, (args, keywords))
    options.pop("out", None)
    if isinstance(first, torch.Tensor):
        first = recast(as_tracer(trace, first), BARE)
    result = translate(first, *others, **options)
    if target is not None:
        return _write(name, result, target)

    has_twins = all(symbol_of(tracer).twin is not None for tracer in tracers)
    twins = twins_of_results(operator, args, keywords) if has_twins else None
    array_class = tensor_class(tracers)

    def finish(part: Any) -> Any:
        if name not in VIEWS:
            part = recast(part, BARE, Memory(is_callers=False))
        return alias(part, array_class, twins.pop(0) if twins else None)

    return map_leaves(finish, result)
