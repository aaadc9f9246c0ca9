"""The class of an array, which says what attributes it has and what its operations mean."""

import functools
import sys
from typing import Any, NamedTuple

import numpy as np

# A subclass may define these without changing any result.
_HARMLESS = {
    *("__new__", "__init__", "__init_subclass__", "__array_finalize__", "__array_priority__"),
    *("__module__", "__doc__", "__dict__", "__weakref__", "__slots__", "__annotations__"),
    *("__repr__", "__str__", "__format__", "__hash__", "__class_getitem__", "__slotnames__"),
    *("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__copy__", "__deepcopy__"),
}
_ATTRIBUTE_HOOKS = {"__getattr__", "__getattribute__"}


@functools.lru_cache(256)
def _is_tensor(cls: type) -> bool:
    return issubclass(cls, getattr(sys.modules.get("torch"), "Tensor", ()))


class ArrayClass(NamedTuple):
    """An ndarray, a NumPy scalar, a torch tensor, or a subclass."""

    cls: type
    own: tuple[str, ...] = ()  # the attributes of the instance itself
    is_bare: bool = False  # it stands for a torch tensor within our code, and never decays

    @property
    def is_torch(self) -> bool:
        return _is_tensor(self.cls)

    @property
    def is_scalar(self) -> bool:
        return issubclass(self.cls, np.generic)

    def base(self) -> "ArrayClass":
        """Without what a user's subclass or instance adds."""
        return plain_tensor() if self.is_torch else self if self.is_scalar else NDARRAY

    def is_like(self, other: "ArrayClass") -> bool:
        """Equal, or the libraries' own subclasses of one base."""
        return self == other or (self.base() == other.base() and self.is_usual and other.is_usual)

    @property
    def is_usual(self) -> bool:
        if self.is_torch:
            return not self.own and self.cls in (self.base().cls, sys.modules["torch"].nn.Parameter)
        return self.cls in (np.ndarray, np.memmap)

    def has(self, name: str) -> bool:
        return name in self.own or any(name in vars(base) for base in self.cls.__mro__)


NDARRAY = ArrayClass(np.ndarray)
BARE = ArrayClass(np.ndarray, is_bare=True)


def plain_tensor() -> ArrayClass:
    return ArrayClass(sys.modules["torch"].Tensor)


def class_of(array: Any) -> ArrayClass:
    """An array of any other library is traced as an ndarray."""
    if type(array) is np.ndarray:
        return NDARRAY
    cls: type = type(array)
    if _is_tensor(cls) or issubclass(cls, np.ndarray):
        return ArrayClass(cls, tuple(getattr(array, "__dict__", ())))
    return NDARRAY


def is_foreign(thing: Any) -> bool:
    """Neither an ndarray nor a torch tensor, nor of a subclass."""
    return class_of(thing).cls is not type(thing)


@functools.lru_cache(256)
def redefines_operations(cls: type) -> bool:
    """Whether a subclass, such as np.matrix, replaces anything that its base class has."""
    torch: Any = sys.modules.get("torch")
    base, known = (torch.Tensor, torch.nn.Parameter) if _is_tensor(cls) else (np.ndarray, np.memmap)
    names = (name for own in cls.__mro__ if own not in known.__mro__ for name in vars(own))
    return any(
        name in _ATTRIBUTE_HOOKS or (name not in _HARMLESS and hasattr(base, name))
        for name in names
    )


def has_own_arithmetic(array: Any) -> bool:
    """As the arrays of pandas, xarray and JAX do, whose rules are not NumPy's."""
    return is_foreign(array) and hasattr(type(array), "__truediv__")
