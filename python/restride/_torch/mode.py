"""The calls that no tracer would be asked about: those that make or convert tensors."""

from typing import Any

import torch

from .._arrays import Traced, tracers_in
from .._errors import Mode, refuse
from .._tracing.trace import Trace
from .calls import COPIES, FACTORIES, call_with_arrays, name_of_call
from .conversions import Function, convert, traced_constant
from .sizes import has_sizes, pin_all

_CUTS = {"__getitem__", "expand", "narrow", "repeat"}


def _make_traced(
    trace: Trace, name: str, function: Function, /, *args: Any, **keywords: Any
) -> Any:
    if name in _CUTS:
        base, contents = args[0], args[0].clone()

        def check() -> None:
            if not torch.equal(base, contents):
                refuse("a view of a constant that is changed afterwards")

        trace.afterwards.append(check)
    if name not in FACTORIES:
        return function(traced_constant(trace, args[0]), *args[1:], **keywords)
    if name == "full" and keywords.get("dtype") is None:
        value = keywords["fill_value"] if "fill_value" in keywords else args[-1]
        keywords["dtype"] = torch.full((), pin_all(value)).dtype
    return getattr(traced_constant(trace, torch.zeros(())), f"new_{name}")(*args, **keywords)


class CallsWithoutTensors(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Sees all of PyTorch's calls during a trace."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace

    def __torch_function__(
        self, function: Function, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        name, keywords, trace = name_of_call(function), keywords or {}, self.trace
        if tracers_in(args, keywords):
            if name in ("as_tensor", "asarray", "tensor"):
                return convert(function, *args, **keywords)
            if name == "__getitem__" and not isinstance(args[0], Traced):
                return call_with_arrays(function, args, keywords)
            return function(*args, **keywords)
        is_sized = bool(trace.recorder.free) and has_sizes([args, *keywords.values()])
        is_made = name in FACTORIES or name in COPIES
        if (is_made or name in _CUTS) and keywords.get("out") is None:
            is_canvas = is_made and Mode.CANVASES in trace.modes
            if is_canvas or trace.traces_constant(is_sized):
                return _make_traced(trace, name, function, *args, **keywords)
        if is_sized:
            args, keywords = pin_all(args), {key: pin_all(x) for key, x in keywords.items()}
        return function(*args, **keywords)
