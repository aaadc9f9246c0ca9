"""ATen's operators that compute, with the bits of PyTorch's kernels for the CPU. Both operands
are cast to their common type first, so NumPy's promotion never applies."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .._arrays import Traced, tracers_in
from .._errors import refuse
from .._numpy.operations import call
from .._numpy.subscripts import note_sum
from .._tracing.expression import Operand
from .._tracing.trace import symbol_of
from .casts import cast, dtype_of, fill_value, is_number, promote

_HALVES = torch.float16, torch.bfloat16


def _step(name: str, *operands: Any) -> Any:
    trace = symbol_of(tracers_in(operands)[0]).trace
    return call(trace, name, *map(Operand, operands))


def _promoted(name: str, a: Any, b: Any, dtype: Any = None) -> Any:
    dtype = dtype or promote(a, b)
    return _step(name, cast(a, dtype), cast(b, dtype))


def _real_type(name: str, *operands: Any) -> Any:
    """PyTorch divides complex numbers in its own way, and adds them by way of a product."""
    dtype = promote(*operands)
    if dtype.is_complex:
        refuse(f"PyTorch's {name} of complex numbers", "work on torch.view_as_real(x)")
    return dtype


def _add(a: Any, b: Any, alpha: Any = 1, *, name: str = "add") -> Any:
    dtype = _real_type(name, a, b)
    if alpha != 1:
        if dtype.is_floating_point:
            refuse(f"{name} with alpha", "its rounding depends on the CPU; write a + alpha * b")
        b = _multiply(cast(b, dtype), alpha) if isinstance(b, Traced) else cast(b, dtype) * alpha
    result = _promoted(name, a, b, dtype)
    if isinstance(a, Traced) and type(b) is int:
        note_sum(result, a, b if name == "add" else -b)
    return result


def _scale(name: str, a: Any, b: Any, dtype: Any) -> Any:
    """PyTorch does not round a single factor or divisor to 16 bits."""
    if dtype in _HALVES and (is_number(b) or math.prod(b.shape) == 1):
        return cast(_promoted(name, cast(a, dtype), b, torch.float32), dtype)
    return _promoted(name, a, b, dtype)


def _multiply(a: Any, b: Any) -> Any:
    dtype = promote(a, b)
    if not dtype.is_complex:
        return _scale("multiply", a, b, dtype)
    is_complex = [type(x) is complex if is_number(x) else dtype_of(x).is_complex for x in (a, b)]
    return _step(
        "multiply",
        *(
            cast(x, dtype if c else dtype.to_real())
            for x, c in zip((a, b), is_complex, strict=True)
        ),
    )


def _float_type(name: str, *operands: Any) -> Any:
    dtype = _real_type(name, *operands)
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def _of_integers(name: str, a: Any, b: Any) -> Any:
    divisor = cast(b, dtype := promote(a, b))
    if not isinstance(divisor, Traced) and not dtype.is_floating_point and not divisor.all():
        raise RuntimeError("ZeroDivisionError")
    return _step(name, cast(a, dtype), divisor)


def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return _scale("divide", a, b, _float_type("division", a, b))
    if rounding_mode == "floor":
        return _of_integers("floor_divide", a, b)
    dtype = promote(a, b)
    if dtype.is_floating_point:
        refuse("a rounded division of floats")
    a, b = cast(a, dtype), cast(b, dtype)
    is_low = _step("not_equal", a < 0, b < 0) & (_of_integers("remainder", a, b) != 0)
    return _of_integers("floor_divide", a, b) + cast(is_low, dtype)


def _bound(name: str, x: Any, bound: Any) -> Any:
    """Of two zeros PyTorch keeps the tensor's, and NumPy the second, except in float16."""
    return _step(name, x, bound) if dtype_of(x) == torch.float16 else _step(name, bound, x)


def _clamp(x: Any, low: Any = None, high: Any = None) -> Any:
    dtype = promote(x, *(bound for bound in (low, high) if bound is not None))
    x = cast(x, dtype)
    for name, bound in ("maximum", low), ("minimum", high):
        x = x if bound is None else _bound(name, x, fill_value(bound, dtype))
    return x


def _rounding(name: str) -> Callable[..., Any]:
    def step(x: Any, decimals: int = 0) -> Any:
        if decimals:
            refuse("round to decimals other than 0")
        if not dtype_of(x).is_floating_point:
            return x
        if name == "trunc":
            return _where(_promoted("less", x, 0), _step("ceil", x), _step("floor", x))
        return _step(name, x)

    return step


def _power(x: Any, exponent: Any) -> Any:
    if is_number(x) or not is_number(exponent) or exponent not in (1, 2):
        refuse("a power other than x ** 2")
    x = cast(x, _real_type("power", x, exponent))
    return x if exponent == 1 else _step("multiply", x, x)


def _where(condition: Any, a: Any, b: Any) -> Any:
    dtype = promote(a, b)
    return _step("where", condition, cast(a, dtype), cast(b, dtype))


def _masked_fill(x: Any, mask: Any, value: Any) -> Any:
    return _step("where", mask, fill_value(value, dtype_of(x)), x)


def _nan_to_num(x: Any, nan: Any = None, posinf: Any = None, neginf: Any = None) -> Any:
    dtype = _real_type("nan_to_num", x)
    if not dtype.is_floating_point:
        return x
    limits, result = torch.finfo(dtype), x
    for mask, given, usual in [
        (_step("not_equal", x, x), nan, 0.0),
        (_promoted("equal", x, math.inf), posinf, limits.max),
        (_promoted("equal", x, -math.inf), neginf, limits.min),
    ]:
        result = _step("where", mask, cast(usual if given is None else given, dtype), result)
    return result


def _triangle(is_lower: bool, x: Any, diagonal: int = 0) -> Any:
    below = np.tri(x.shape[-2], x.shape[-1], diagonal - (not is_lower), bool)
    return _masked_fill(x, ~below if is_lower else below, 0)


def _logical(name: str) -> Callable[..., Any]:
    return lambda *both: _step(name, *(cast(cast(x, promote(*both)), torch.bool) for x in both))


_PROMOTED = {
    **{name: name for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "maximum", "minimum")},
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    **dict.fromkeys(("bitwise_left_shift", "__lshift__"), "left_shift"),
    **dict.fromkeys(("bitwise_right_shift", "__rshift__"), "right_shift"),
}

STEPS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_promoted, ours) for name, ours in _PROMOTED.items()},
    "abs": lambda x: _step("absolute", x),
    "add": _add,
    "bitwise_not": lambda x: _step("invert", x),
    "ceil": _rounding("ceil"),
    "clamp": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "clamp_min": _clamp,
    "_conj_physical": lambda x: _step("conjugate", x),
    "div": _divide,
    "floor": _rounding("floor"),
    "floor_divide": functools.partial(_of_integers, "floor_divide"),
    "hardtanh": lambda x, low=-1, high=1: _clamp(
        x, *(fill_value(b, dtype_of(x)) for b in (low, high))
    ),
    "isinf": lambda x: _promoted("equal", _step("absolute", x), math.inf),
    "isnan": lambda x: _step("not_equal", x, x),
    "logical_and": _logical("bitwise_and"),
    "logical_not": lambda x: _step("invert", cast(x, torch.bool)),
    "logical_or": _logical("bitwise_or"),
    "logical_xor": _logical("bitwise_xor"),
    "masked_fill": _masked_fill,
    "mul": _multiply,
    "nan_to_num": _nan_to_num,
    "neg": lambda x: _step("negative", cast(x, _real_type("negation", x))),
    "pow": _power,
    "reciprocal": lambda x: _promoted("divide", 1, x, _float_type("division", x)),
    "relu": lambda x: _clamp(x, 0),
    "remainder": functools.partial(_of_integers, "remainder"),
    "round": _rounding("rint"),
    "rsub": lambda a, b, alpha=1: _add(b, a, alpha, name="subtract"),
    "sub": functools.partial(_add, name="subtract"),
    "tril": functools.partial(_triangle, True),
    "triu": functools.partial(_triangle, False),
    "trunc": _rounding("trunc"),
    "where": _where,
}
