"""Element types: between NumPy's, PyTorch's and DLPack's, and the library's codes."""

import importlib
import sys
import threading
from typing import Any

import numpy as np

from . import _core
from ._errors import UnsupportedError, opaque_names
from ._threads import after_fork

_DLPACK_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_BYTES = {
    6: "bool",
    7: "float8_e3m4",
    8: "float8_e4m3",
    9: "float8_e4m3b11fnuz",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}
_MAX_TAGS = 1 << 16


class _Codes(dict[Any, int]):
    """A type that is no number to the library is opaque, and gets a tag of its own."""

    def __init__(self) -> None:
        self.opaque: dict[Any, int] = {}  # by name, if that says all; otherwise by dtype
        self.opaque_types: dict[int, Any] = {}
        self.lock = threading.RLock()

    def __missing__(self, key: Any) -> int:
        self[key] = self.from_dlpack(*key) if isinstance(key, tuple) else self.from_numpy(key)
        return self[key]

    def from_dlpack(self, family: int, bits: int, lanes: int) -> int:
        name = f"{_DLPACK_FAMILIES[family]}{bits}" if family in _DLPACK_FAMILIES else None
        name = name or (_DLPACK_BYTES.get(family) if bits == 8 else None)
        if not name or bits % 8 or lanes != 1:
            raise UnsupportedError(
                f"DLPack's type {family} of {bits} x {lanes} bits is not supported"
            )
        return self.from_name(name, bits // 8)

    def from_name(self, name: str, size: int) -> int:
        return _core.number_code(name, False) or self.tagged(name, size)

    def from_numpy(self, dtype: np.dtype[Any]) -> int:
        if dtype.hasobject or not 0 < dtype.itemsize < 1 << 32:
            why = "hold Python objects" if dtype.hasobject else f"have {dtype.itemsize} bytes"
            raise UnsupportedError(
                f"arrays of type {dtype} are not supported: their elements {why}"
            )
        number = dtype.names is None and _core.number_code(dtype.name, not dtype.isnative)
        is_named = dtype.type.__module__.startswith("ml_dtypes") and dtype.isnative
        return number or self.tagged(dtype.name if is_named else dtype, dtype.itemsize)

    def tagged(self, key: Any, size: int) -> int:
        with self.lock:
            if (type(key), key) not in self.opaque:
                if len(opaque_names) == _MAX_TAGS:
                    raise ValueError(
                        f"{key} is one more than the limit of {_MAX_TAGS} opaque types"
                    )
                code = _core.opaque_code(size, len(opaque_names))
                opaque_names.append(str(key))  # first, since a fork may leave out the rest
                self.opaque_types[code] = key
                self.opaque[type(key), key] = code
            return self.opaque[type(key), key]


codes = _Codes()
after_fork(lambda: setattr(codes, "lock", threading.RLock()))


class Code(int):
    """Names a type that NumPy or PyTorch may lack."""


def code_of(dtype: Any) -> int:
    """Of anything that names a type, for NumPy or for PyTorch."""
    if type(dtype) is Code:
        return int(dtype)
    if type(dtype).__module__ == "torch":
        return codes.from_name(str(dtype).removeprefix("torch."), dtype.itemsize)
    if isinstance(dtype, str) and dtype == "bfloat16":
        return codes.from_name(dtype, 2)
    return codes[np.dtype(dtype)]


def name_of(code: int) -> str:
    return str(codes.opaque_types.get(code, _core.number_name(code)[0]))


def is_in_numpy(code: int) -> bool:
    return (name := name_of(code)) == "bool" or hasattr(np, name)  # NumPy 1 has no np.bool


def numpy_dtype(code: int) -> np.dtype[Any]:
    name, swapped = _core.number_name(code)
    known = codes.opaque_types.get(code, name)
    if isinstance(known, np.dtype):
        return known
    try:
        module = np if is_in_numpy(code) else importlib.import_module("ml_dtypes")
        dtype: np.dtype[Any] = np.dtype(known if module is np else getattr(module, known))
    except (ImportError, AttributeError):
        raise UnsupportedError(f"NumPy has no type {known} without the package ml_dtypes") from None
    return dtype.newbyteorder() if swapped else dtype


def torch_dtype(code: int) -> Any:
    torch = sys.modules["torch"]
    dtype = getattr(torch, name_of(code), None)
    if not isinstance(dtype, torch.dtype) or _core.number_name(code)[1]:
        raise UnsupportedError(f"PyTorch has no type {numpy_dtype(code)}")
    return dtype
