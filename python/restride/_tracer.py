"""What stands for an array while a function is traced: its attributes, methods and operators."""

import functools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from . import _core, _torch
from ._dtypes import name_of, numpy_dtype, torch_dtype
from ._errors import UnsupportedAttributeError, refuse
from ._trace import Operand, Sentence, Symbol, Trace, Type, Value

# What NumPy gives in new memory, so that changing it in place changes no other array.
_COPYING = {
    "array",
    "astype",
    "byteswap",
    "clip",
    "concatenate",
    "copy",
    "dstack",
    "flatten",
    "hstack",
}
_COPYING |= {"pad", "repeat", "rint", "roll", "stack", "take", "tile", "vstack", "zeros", "full"}

_METHODS = {
    "byteswap",
    "contiguous",
    "diagonal",
    "flatten",
    "permute",
    "ravel",
    "repeat",
    "reshape",
}
_METHODS |= {"squeeze", "swapaxes", "take", "transpose"}


class _Memory:
    """Shared by the arrays that NumPy might have made views of one another."""

    def __init__(self, is_callers: bool) -> None:
        self.is_callers = is_callers
        self.version = 0


def _refusal(what: str, hint: str = "") -> Callable[..., NoReturn]:
    return lambda *args, **keywords: refuse(what, hint)


class Tracer(Symbol, np.lib.mixins.NDArrayOperatorsMixin):
    """It has a type and a shape, but no elements."""

    def __init__(self, trace: Trace, value: Value, memory: _Memory | None = None) -> None:
        self.trace = trace
        self._value = value
        self._memory = memory or _Memory(is_callers=True)
        self._version = self._memory.version

    def read(self) -> Value:
        if self._version != self._memory.version:
            refuse(
                "an array whose memory was changed in place through another",
                "write y = y + c for y += c",
            )
        return self._value

    def overwrite(self, who: str, result: "Tracer") -> "Tracer":
        """For `x += c` and `out=x`."""
        if self._memory.is_callers or not self.ndim:
            refuse(
                f"{who} into what may be a view of an argument, or a scalar,",
                "write y = y + c for y += c, or return the result",
            )
        if result.shape != self.shape:
            raise ValueError(
                f"{who}: the result has shape {result.shape} but must have {self.shape}"
            )
        if result._value.code != self._value.code:
            kinds = numpy_dtype(result._value.code), numpy_dtype(self._value.code)
            if not np.can_cast(*kinds, "same_kind"):
                raise TypeError(
                    f"{who}: the result would change its kind, from {kinds[0]} to {kinds[1]}"
                )
            result = result.astype(kinds[1])
        self._memory.version += 1
        self._value, self._version = result._value, self._memory.version
        return self

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For isinstance. PyTorch's own C code would trust that, and crash."""
        return Tracer if self.trace.is_torch else np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        self._check_torch("size")
        return math.prod(self.shape)

    @property
    def dtype(self) -> Any:
        return (torch_dtype if self.trace.is_torch else numpy_dtype)(self._value.code)

    @property
    def itemsize(self) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    @property
    def T(self) -> Any:
        return call(self.trace, "transpose", self)

    @property
    def mT(self) -> Any:
        return call(self.trace, "matrix_transpose", self)

    def __repr__(self) -> str:
        return f"<traced {name_of(self._value.code)} array of shape {self.shape}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: the array has no axis")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        items = index if isinstance(index, tuple) else (index,)
        for item in items:
            if isinstance(item, float | str | np.floating):
                raise IndexError(f"index: {item!r} is no integer, slice or list")
        if self.trace.is_torch:
            _torch.check_subscripts(items)
        sentence = Sentence(self.trace, "index")
        array = sentence.spell(self)
        text = "".join(f"{sentence.spell_subscript(item)}," for item in items) or "()"
        copies = any(isinstance(item, list | Tracer) or getattr(item, "ndim", 0) for item in items)
        return say(sentence, f"{array}[{text}]", None if copies else self._memory)

    def _check_torch(self, name: str) -> None:
        if self.trace.is_torch and name in _torch.DIFFERING:
            _torch.refuse_differing(f"the method {name}", _torch.DIFFERING[name])

    def _method(self, name: str, *args: Any, **keywords: Any) -> Any:
        sentence = Sentence(self.trace, name)
        text = f"{sentence.spell(self)}.{name}({sentence.spell_arguments(args, keywords)})"
        return say(sentence, text, None if name in _COPYING else self._memory)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self.trace.is_torch and name in _torch.METHODS:
            return functools.partial(_torch.METHODS[name], self)
        if name not in _METHODS and not (self.trace.is_torch and name in _torch.DIFFERING):
            raise UnsupportedAttributeError(f"the method or attribute {name} cannot be traced")

        def method(*args: Any, **keywords: Any) -> Any:
            if name != "flatten" or args or keywords:
                self._check_torch(name)
            return self._method(name, *args, **keywords)

        return method

    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Any:
        if casting != "unsafe" and not np.can_cast(numpy_dtype(self._value.code), dtype, casting):  # type: ignore[arg-type]
            raise TypeError(
                f"astype: {name_of(self._value.code)} to {np.dtype(dtype)} is not a {casting} cast"
            )
        result = self._method("astype", Type(dtype), order)
        may_share = not copy and result._value.code == self._value.code
        return Tracer(self.trace, result._value, self._memory) if may_share else result

    def view(self, *args: Any, **keywords: Any) -> Any:
        if len(args) != 1 or isinstance(args[0], int | tuple | list):
            self._check_torch("view")
        types = (thing if isinstance(thing, int | tuple) else Type(thing) for thing in args)
        return self._method(
            "view", *types, **{name: Type(thing) for name, thing in keywords.items()}
        )

    def copy(self, order: str = "C") -> Any:
        return self._method("copy")

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        result = self._method("clip", Operand(min), Operand(max))
        if self.trace.is_torch:
            _torch.check_promotion("clip", result, self, min, max)
        return store("clip", result, out)

    def round(self, decimals: int = 0, out: Any = None) -> Any:
        if decimals:
            refuse("round to decimals other than 0")
        return store(
            "round",
            call(self.trace, "copy" if "int" in name_of(self._value.code) else "rint", self),
            out,
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> Any:
        from ._numpy import apply_ufunc

        return apply_ufunc(self.trace, ufunc, method, args, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        from ._numpy import apply_function

        return apply_function(self.trace, function, args, keywords)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        name = getattr(function, "__name__", function)
        if name not in _torch.FUNCTIONS or function is not getattr(sys.modules["torch"], name):
            refuse(f"PyTorch's {name}", "use NumPy's functions")
        return _torch.FUNCTIONS[name](*args, **keywords or {})

    __array__ = _refusal(
        "an operation that reads the elements into a NumPy array",
        "for canvas[...] = x use np.pad, for table[x] restride.take(table, x), for np.float32(x) "
        "x.astype; np.asarray and np.ascontiguousarray need their np. prefix",
    )
    __reduce_ex__ = _refusal("pickle, or the module copy,", "use x.copy()")
    __setitem__ = _refusal(
        "assignment to elements", "build the result with np.concatenate or np.pad"
    )
    __bool__ = _refusal("the truth of an array's elements")
    __float__ = __int__ = __complex__ = __index__ = _refusal(
        "turning an array into a Python number"
    )
    __hash__ = None  # type: ignore[assignment]


def is_float(x: Tracer) -> bool:
    return "float" in _core.number_name(x.read().code)[0]


def say(sentence: Sentence, text: str, shared: _Memory | None = None) -> Any:
    """The result of an expression: a tracer, or a list of them."""
    values, is_sequence = sentence.trace.parse(text, sentence.places)
    results = [
        Tracer(sentence.trace, value, shared or _Memory(is_callers=False)) for value in values
    ]
    return results if is_sequence else results[0]


def call(trace: Trace, name: str, /, *args: Any, **keywords: Any) -> Any:
    """A function of the expression language."""
    sentence = Sentence(trace, name)
    viewed = [thing for thing in (*args, *keywords.values()) if isinstance(thing, Tracer)]
    shared = None if name in _COPYING else viewed[0]._memory if viewed else _Memory(is_callers=True)
    return say(sentence, f"{name}({sentence.spell_arguments(args, keywords)})", shared)


def store(who: str, result: Any, out: Any) -> Any:
    if out is None:
        return result
    if not isinstance(out, Tracer) or not isinstance(result, Tracer):
        refuse(f"{who} with out=", "give out= to the fused function")
    return out.overwrite(who, result)
