"""What stands for an array while a function is traced. It has exactly the attributes of that array,
so that a function takes the same branches; those that it does not model refuse to be used."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from .._arrays import Traced
from .._dtypes import name_of, numpy_dtype
from .._errors import MissingAttributeError, ReadError, UnsupportedError, refuse
from .._numpy import functions, operations
from .._numpy.composed import round_to_even
from .._numpy.operations import call_method, call_on
from .._numpy.subscripts import get_item, set_item, take
from .._numpy.writes import store
from .expression import Operand
from .trace import Symbol, symbol_of


def _method(name: str) -> Callable[..., Any]:
    return lambda x, /, *args, **keywords: call_method(x, name, *args, **keywords)


def _part(name: str, x: Any) -> Any:
    kind = name_of(symbol_of(x).value.code)
    if kind.startswith("complex") or name == "imag":
        return call_on(x, name) if kind.startswith(_NUMBERS) else None
    return x if name == "real" and kind.startswith(_NUMBERS) else None


def _conjugate(x: Any) -> Any:
    is_complex = name_of(symbol_of(x).value.code).startswith("complex")
    return call_on(x, "conjugate") if is_complex else x


def _clip(x: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    return store("clip", call_method(x, "clip", Operand(min), Operand(max)), out)


def _take(x: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    return store("take", take(x, indices, axis, mode), out)


_NUMBERS = "bfloat", "bool", "complex", "float", "int", "uint"

# One that gives None is not modelled for that array.
_PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "T": lambda x: call_method(x, "transpose"),
    "device": lambda x: "cpu",
    "dtype": lambda x: numpy_dtype(symbol_of(x).value.code),
    "imag": functools.partial(_part, "imag"),
    "itemsize": lambda x: symbol_of(x).value.code >> 32,
    "mT": lambda x: call_on(x, "matrix_transpose"),
    "nbytes": lambda x: math.prod(x.shape) * x.itemsize,
    "ndim": lambda x: len(symbol_of(x).value.shape),
    "real": functools.partial(_part, "real"),
    "shape": lambda x: symbol_of(x).value.shape,
    "size": lambda x: math.prod(x.shape),
}

# The expression language has these under the same names.
_DIRECT_METHODS = {
    *("byteswap", "contiguous", "diagonal", "flatten", "permute", "ravel", "repeat", "reshape"),
    *("squeeze", "swapaxes", "transpose"),
}

METHODS: dict[str, Callable[..., Any]] = {
    "astype": operations.astype,
    "clip": _clip,
    "conj": _conjugate,
    "conjugate": _conjugate,
    "copy": operations.copy,
    "fill": lambda x, value: set_item(x, ..., value),
    "round": round_to_even,
    "take": _take,
    "view": operations.view,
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
    "table.take(x) write table[x], and for np.float32(x) x.astype; np.zeros, np.asarray "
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


_UNMODELLED = object()


def _modelled(x: Any, name: str) -> Any:
    if name in METHODS:
        return functools.partial(METHODS[name], x)
    found = _PROPERTIES[name](x) if name in _PROPERTIES else None
    return _UNMODELLED if found is None else found


def find_attribute(x: Any, name: str, modelled: Callable[[Any, str], Any]) -> Any:
    if name in _HOOKS:
        return object.__getattribute__(x, name)
    symbol = symbol_of(x)
    trace, array_class = symbol.trace, symbol.array_class
    if not array_class.has(name):
        if name in trace.modes:
            return modelled(x, name)
        message = f"'{array_class.cls.__name__}' object has no attribute '{name}'"
        can_borrow = name in METHODS or (name in _PROPERTIES and not array_class.is_torch)
        raise MissingAttributeError(message, name, can_borrow)
    is_added = name in array_class.own or not array_class.base().has(name)
    if not is_added and (found := modelled(x, name)) is not _UNMODELLED:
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


class ArrayTracer(Traced):
    """What the tracers of ndarrays and of tensors have in common."""

    def __setattr__(self: Any, name: str, value: object) -> None:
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


class Tracer(ArrayTracer, np.lib.mixins.NDArrayOperatorsMixin):
    """It has a type and a shape, but no elements."""

    def __getattribute__(self, name: str) -> Any:
        return find_attribute(self, name, _modelled)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: the array has no axis")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    __getitem__, __setitem__ = get_item, set_item

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> Any:
        return functions.apply_ufunc(symbol_of(self).trace, ufunc, method, args, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return functions.apply_function(symbol_of(self).trace, function, args, keywords, False)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        from .._torch import call_with_arrays

        return call_with_arrays(function, args, keywords or {})

    def __copy__(self, memo: Any = None) -> Any:
        return operations.copy(self)

    __deepcopy__ = __copy__
    __array__ = _read_elements
    __reduce_ex__ = _refusal("pickle")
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

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, list | tuple) and isinstance(self, np.integer):
            refuse("repeating a sequence by an array's element")
        return np.multiply(self, other)

    __rmul__ = __mul__
    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = _make_another
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _make_another


def make_tracer(symbol: Symbol) -> Any:
    if symbol.array_class.is_torch:
        from .._torch import make_tensor

        return make_tensor(symbol)
    tracer = _ScalarTracer() if symbol.array_class.is_scalar else Tracer()
    object.__setattr__(tracer, "_symbol", symbol)
    return tracer
