"""Tracing PyTorch's code. This package imports torch, so it is itself imported only after that.

PyTorch resolves its own spellings into ATen operators. Each of those is then translated into the
operations of expressions, on *bare* tracers, which act as NumPy's arrays.
"""

from .calls import call_with_arrays
from .conversions import from_numpy
from .mode import CallsWithoutTensors
from .sizes import TorchSize
from .strides import twin_of
from .tensor import make_tensor

__all__ = [
    "CallsWithoutTensors",
    "TorchSize",
    "call_with_arrays",
    "from_numpy",
    "make_tensor",
    "twin_of",
]
