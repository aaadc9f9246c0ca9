"""What counts as an array, and how its memory is reached without a copy."""

import collections
import contextlib
import dataclasses
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core
from ._classes import class_of
from ._containers import attributes_of, is_dataclass, is_named_tuple, is_open_dataclass
from ._dynamo import uncompiled
from ._errors import UnsupportedError
from ._tracing.sizes import Size, is_free, number_of

VALUE, ARRAY, TORCH, TRACED, BRANCH = range(5)  # as Kind, in core.h
_AS_CONSTANTS, _AS_INPUTS, _AS_OUTPUTS = range(3)  # as Role, in call.h
_DLPACK_HOSTS = 1, 3, 11  # the CPU, and memory that CUDA or ROCm has pinned


class Traced:
    """The base of what stands for an array while a function is traced."""

    __slots__ = ()


def tracers_in(things: Iterable[Any], keywords: dict[str, Any] | None = None) -> list[Any]:
    """Also those in nested lists and tuples."""
    found: list[Any] = []
    for thing in (*things, *keywords.values()) if keywords else things:
        if type(thing) is tuple or type(thing) is list:
            found += tracers_in(thing)
        elif issubclass(type(thing), Traced):
            found.append(thing)
    return found


def _export_torch(tensor: Any, torch: Any) -> object:
    if not tensor.is_cpu:
        raise UnsupportedError(
            f"the tensor is on the device '{tensor.device}'; only the CPU's are supported"
        )
    if tensor.requires_grad and torch.is_grad_enabled():
        raise UnsupportedError(
            "the tensor requires a gradient, which is not recorded here; use .detach()"
        )
    if tensor.is_conj() or tensor.is_neg():
        raise UnsupportedError(
            "the tensor is a lazy conjugate or negation; use .resolve_conj().resolve_neg()"
        )
    if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
        raise UnsupportedError("sparse, quantized and nested tensors are not supported")
    if torch._C._is_tracing():
        raise UnsupportedError("torch.jit.trace would take the result for a constant")
    forward_ad = torch.autograd.forward_ad
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise UnsupportedError("the tensor has a tangent, which is not carried on here")
    if torch._C._len_torch_dispatch_stack() and torch._C._get_dispatch_mode(
        torch._C._TorchDispatchModeKey.PROXY
    ):
        raise UnsupportedError(
            "PyTorch is recording a graph, in which the result would be a constant"
        )
    try:
        if type(tensor) is torch.Tensor or tensor.data_ptr() or not tensor.numel():
            return torch._C._to_dlpack(tensor)
    except RuntimeError:
        pass
    raise UnsupportedError("the tensor has no memory of its own, as under vmap or torch.export")


def _torch_state(torch: Any) -> int:
    """What a trace depends on without asking for it."""
    state: int = id(torch.get_default_dtype()) + torch.is_grad_enabled()
    return state


def _export(array: Any) -> object:
    device = array.__dlpack_device__()[0]
    if device not in _DLPACK_HOSTS:
        raise UnsupportedError(
            f"the array is on DLPack's device type {int(device)}; only the CPU is supported"
        )
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return array.__dlpack__()


def find_array(thing: Any) -> tuple[int, Any] | None:
    """Its kind, and an exact ndarray or a DLPack capsule; or None for what is no array."""
    if isinstance(thing, np.ndarray):
        if isinstance(thing, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
            raise UnsupportedError("a masked array would lose its mask; pass .data and .mask apart")
        return ARRAY, thing.view(np.ndarray)
    torch = sys.modules.get("torch")
    if torch and isinstance(thing, torch.Tensor):
        return TORCH, _export_torch(thing, torch)
    if isinstance(thing, np.generic | bytes | type):
        return None
    if hasattr(thing, "__dlpack__"):
        return ARRAY, _export(thing)
    if any(name in dir(thing) for name in ("__array_interface__", "__array_struct__", "__array__")):
        return ARRAY, np.asarray(thing)
    try:
        return ARRAY, np.asarray(memoryview(thing))
    except TypeError:
        return None


def _key(thing: Any) -> object:
    """Equal only for values that act alike: 1 is not 1.0 here."""
    if isinstance(thing, np.generic | np.ndarray):
        return type(thing), thing.dtype, thing.shape, thing.tobytes()
    if isinstance(thing, float | complex):
        return type(thing), repr(thing)
    if isinstance(thing, slice):
        return slice, _key(thing.start), _key(thing.stop), _key(thing.step)
    if isinstance(thing, tuple):
        return type(thing), *map(_key, thing)
    try:
        hash(thing)
    except TypeError:
        raise TypeError(
            f"an argument of type {type(thing).__name__} is neither an array nor hashable"
        ) from None
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
    return type(thing), thing, *(_numbers_in(getattr(thing, field.name)) for field in fields)


def _numbers_in(thing: Any) -> object:
    if isinstance(thing, tuple):
        return tuple(map(_numbers_in, thing))
    if is_dataclass(thing) and thing.__dataclass_params__.eq:
        return tuple(
            _numbers_in(getattr(thing, f.name)) for f in dataclasses.fields(thing) if f.compare
        )
    return repr(thing) if isinstance(thing, int | float) else None


def _is_read_only(array: Any) -> bool:
    """By any protocol. DLPack had no way to say so before its version 1."""
    if getattr(array, "__array_interface__", {}).get("data", (0, False))[1:] == (True,):
        return True
    with contextlib.suppress(TypeError, ValueError, BufferError, RuntimeError):
        return memoryview(array).readonly
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        return hasattr(array, "__array__") and not array.__array__().flags.writeable
    return False


@uncompiled
def adapt(thing: Any, role: int) -> tuple[object, ...]:
    """What an argument that C does not know counts as: a kind, its carrier, and for an input, what
    else to add to the key."""
    torch = sys.modules.get("torch")
    if torch and type(thing) is torch.Tensor and role != _AS_CONSTANTS and not thing.__dict__:
        carrier = _export_torch(thing, torch)
        if role == _AS_INPUTS:
            return TORCH, carrier, _torch_state(torch)
        torch.autograd.graph.increment_version(thing)
        return TORCH, carrier
    if isinstance(thing, Traced) or is_free(thing):
        return TRACED, None
    if isinstance(thing, Size):
        return VALUE, _key(number_of(thing))
    if type(thing) is collections.OrderedDict:
        return BRANCH, (type(thing), dict(thing.items()))
    if is_named_tuple(thing):
        return BRANCH, (type(thing), tuple(thing))
    if is_open_dataclass(thing):
        return BRANCH, (type(thing), attributes_of(thing))
    found = find_array(thing)
    if not found:
        return VALUE, _key(thing)
    if role == _AS_CONSTANTS:
        return VALUE, _contents(found[1])
    if role == _AS_INPUTS:
        return *found, (type(thing), class_of(thing), found[0] == TORCH and _torch_state(torch))
    if found[0] == TORCH:  # or a gradient could use what we overwrite
        sys.modules["torch"].autograd.graph.increment_version(thing)
    elif not hasattr(thing, "__dlpack__") and hasattr(thing, "__array__"):
        raise TypeError(f"out: a {type(thing).__name__} may give only a copy of its elements")
    elif not isinstance(thing, np.ndarray) and _is_read_only(thing):
        raise ValueError(f"out: the array is read-only, as its class {type(thing).__name__} says")
    return found


def _contents(carrier: object) -> object:
    if isinstance(carrier, np.ndarray):
        return _key(carrier)
    return _core.layout_of(carrier)[:2], _core.contents(carrier)
