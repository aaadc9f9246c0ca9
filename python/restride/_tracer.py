"""What stands for an array while a function is traced. It has exactly the attributes of that array,
so that a function takes the same branches; those that it does not model refuse to be used."""

import functools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from . import _numpy, _operations, _torch
from ._arrays import Traced
from ._dtypes import name_of, numpy_dtype, torch_dtype
from ._errors import MissingAttributeError, ReadError, UnsupportedError, refuse
from ._operations import call, call_method
from ._trace import Symbol, symbol_of


def _dtype(x: Any) -> Any:
    symbol = symbol_of(x)
    return (torch_dtype if symbol.array_class.is_torch else numpy_dtype)(symbol.value.code)


def _method(name: str) -> Callable[..., Any]:
    return lambda x, /, *args, **keywords: call_method(x, name, *args, **keywords)


def _part(name: str, x: Any) -> Any:
    kind = name_of(symbol_of(x).value.code)
    if kind.startswith("complex") or (name == "imag" and not symbol_of(x).array_class.is_torch):
        return call(symbol_of(x).trace, name, x) if kind.startswith(_NUMBERS) else None
    return x if name == "real" and kind.startswith(_NUMBERS) else None


def _conjugate(x: Any) -> Any:
    """PyTorch's is a view."""
    symbol = symbol_of(x)
    if not name_of(symbol.value.code).startswith("complex"):
        return x
    result = call(symbol.trace, "conjugate", x)
    is_view = symbol.array_class.is_torch
    return _operations.recast(result, symbol.array_class, symbol.memory) if is_view else result


_NUMBERS = "bfloat", "bool", "complex", "float", "int", "uint"

# One that gives None is not modelled for that array.
_PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "T": lambda x: call_method(x, "transpose"),
    "device": lambda x: "cpu",
    "dtype": _dtype,
    "imag": functools.partial(_part, "imag"),
    "itemsize": lambda x: symbol_of(x).value.code >> 32,
    "mT": lambda x: call(symbol_of(x).trace, "matrix_transpose", x),
    "nbytes": lambda x: math.prod(x.shape) * x.itemsize,
    "ndim": lambda x: len(symbol_of(x).value.shape),
    "real": functools.partial(_part, "real"),
    "shape": lambda x: symbol_of(x).value.shape,
    "size": lambda x: math.prod(x.shape),
}

# The expression language has these under the same names.
_DIRECT_METHODS = {
    *("byteswap", "contiguous", "diagonal", "flatten", "permute", "ravel", "repeat", "reshape"),
    *("squeeze", "swapaxes", "take", "transpose"),
}

_METHODS: dict[str, Callable[..., Any]] = {
    "astype": _operations.astype,
    "clip": _operations.clip,
    "conj": _conjugate,
    "conjugate": _conjugate,
    "copy": _operations.copy,
    "round": _operations.round_to_even,
    "view": _operations.view,
    **{name: _method(name) for name in _DIRECT_METHODS},
}

# Nothing that a function can do with these escapes an _Unknown, as `is None` would.
_NEVER_NONE = {"__array_interface__", "ctypes", "data", "flags", "flat", "imag", "real", "strides"}

# The libraries look these up to hand their calls over.
_HOOKS = {"_symbol", "__class__", "__torch_function__", "__torch_dispatch__"}


def _refusal(
    what: str, hint: str = "", error: type[UnsupportedError] = UnsupportedError
) -> Callable[..., NoReturn]:
    return lambda *args, **keywords: refuse(what, hint, error)


_read_elements = _refusal(
    "an operation that reads the elements into a NumPy array",
    "for canvas[...] = x make the canvas with np.zeros or np.full within the function, for "
    "table[x] use restride.take(table, x), for np.float32(x) x.astype; np.zeros, np.asarray "
    "and their kin need their np. prefix",
    ReadError,
)


class _Unknown(np.lib.mixins.NDArrayOperatorsMixin):
    """The value of an attribute that exists, but is not modelled. Any use of it is refused."""

    def __init__(self, name: str) -> None:
        object.__setattr__(self, "name", name)

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        refuse(f"the method or attribute {object.__getattribute__(self, 'name')}")

    __getattribute__ = __setattr__ = __call__ = __array_ufunc__ = __eq__ = __ne__ = _refuse
    __getitem__ = __setitem__ = __len__ = __iter__ = __bool__ = __index__ = __hash__ = _refuse
    __repr__ = _refuse


def _modelled(x: Any, name: str, is_torch: bool) -> Any:
    """None if it is not."""
    if is_torch and name in _torch.PROPERTIES:
        return _torch.PROPERTIES[name](x)
    if is_torch and name in _torch.METHODS:
        return functools.partial(_torch.METHODS[name], x)
    if name in _METHODS:
        return functools.partial(_METHODS[name], x)
    return _PROPERTIES[name](x) if name in _PROPERTIES else None


def _find_attribute(x: Any, name: str) -> Any:
    symbol = symbol_of(x)
    trace, array_class = symbol.trace, symbol.array_class
    if not array_class.has(name):
        is_ours = name in _PROPERTIES or name in _METHODS
        if name in trace.borrowed:
            return _modelled(x, name, not is_ours)
        message = f"'{array_class.cls.__name__}' object has no attribute '{name}'"
        raise MissingAttributeError(
            message, name, is_ours or (trace.is_torch and name in _torch.METHODS)
        )
    is_added = name in array_class.own or not array_class.base().has(name)
    if not is_added and (found := _modelled(x, name, array_class.is_torch)) is not None:
        return found
    if name.startswith("__") and hasattr(Tracer, name):
        return object.__getattribute__(x, name)
    if name == "__array_struct__":  # the first that NumPy asks for
        _read_elements()
    shared = None if name in array_class.own else getattr(array_class.cls, name)
    if isinstance(shared, int | float | str):
        return shared
    if callable(shared):
        return _refusal(f"the method or attribute {name}")
    if name not in _NEVER_NONE:
        trace.doubts.append(f"the function reads the attribute {name}")
    return _Unknown(name)


class Tracer(Traced, np.lib.mixins.NDArrayOperatorsMixin):
    """It has a type and a shape, but no elements."""

    def __getattribute__(self, name: str) -> Any:
        return (
            object.__getattribute__(self, name) if name in _HOOKS else _find_attribute(self, name)
        )

    def __setattr__(self, name: str, value: object) -> None:
        if name != "requires_grad" or value is not False or self.requires_grad:
            refuse(f"assignment to the attribute {name}")

    def __delattr__(self, name: str) -> NoReturn:
        refuse(f"deleting the attribute {name}")

    def __dir__(self) -> list[str]:
        array_class = symbol_of(self).array_class
        return [*dir(array_class.cls), *array_class.own]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For isinstance."""
        return symbol_of(self).array_class.cls

    def __repr__(self) -> str:
        value = symbol_of(self).value
        return f"<traced {name_of(value.code)} array of shape {value.shape}>"

    def __format__(self, specification: str) -> str:
        return refuse("formatting an array's elements") if specification else repr(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: the array has no axis")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        items = index if isinstance(index, tuple) else (index,)
        for item in items:
            if isinstance(item, float | str | np.floating):
                raise IndexError(f"index: {item!r} is no integer, slice or list")
        if symbol_of(self).array_class.is_torch:
            _torch.check_subscripts(index)
        return _operations.subscript(self, items)

    def __setitem__(self, index: Any, source: Any) -> None:
        items = index if isinstance(index, tuple) else (index,)
        is_whole = all(
            item is ... or (type(item) is slice and item.start is item.stop is item.step is None)
            for item in items
        )
        if symbol_of(self).array_class.is_torch:
            _torch.check_subscripts(index)
        if not is_whole or not isinstance(source, Traced):
            _operations.assign_part(self, items, source)
        elif sum(item is not ... for item in items) > self.ndim:
            raise IndexError(f"assignment: too many indices for shape {self.shape}")
        else:
            _operations.assign("assignment", self, source)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> Any:
        return _numpy.apply_ufunc(symbol_of(self).trace, ufunc, method, args, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return _numpy.apply_function(symbol_of(self).trace, function, args, keywords)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        return _torch.apply_function(function, args, keywords or {})

    __array__ = _read_elements
    __reduce_ex__ = __copy__ = __deepcopy__ = _refusal(
        "pickle, or the module copy,", "use x.copy()"
    )
    __bool__ = _refusal("the truth of an array's elements", error=ReadError)
    __float__ = __int__ = __complex__ = __index__ = __round__ = _refusal(
        "turning an array into a Python number", error=ReadError
    )
    __hash__ = None  # type: ignore[assignment]


class _ScalarTracer(Tracer):
    __hash__ = _refusal("a scalar's hash")  # type: ignore[assignment]

    def _make_another(self, other: Any) -> Any:
        """A scalar never changes, so Python goes on to the plain operator."""
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = _make_another
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _make_another


@functools.cache
def _tensor_tracer() -> type:
    """PyTorch's C code trusts isinstance, so this is a real tensor, though without elements."""
    return type("TensorTracer", (Tracer, sys.modules["torch"].Tensor), dict(_torch.OPERATORS))


def make_tracer(symbol: Symbol) -> Any:
    if symbol.array_class.is_torch:
        tracer = _torch.stand_in(symbol.value.code, symbol.value.shape).as_subclass(
            _tensor_tracer()
        )
    else:
        tracer = _ScalarTracer() if symbol.array_class.is_scalar else Tracer()
    object.__setattr__(tracer, "_symbol", symbol)
    return tracer
