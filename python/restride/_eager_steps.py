"""The eager functions for the element steps. As the others, they always write new arrays in
C order, or those of `out`."""

from typing import Any, Protocol

from ._eager import run


class Unary(Protocol):
    def __call__(
        self, x: Any, out: Any = None, *, backend: str = "cpu", threads: int | None = None
    ) -> Any: ...


class Binary(Protocol):
    def __call__(
        self, x1: Any, x2: Any, out: Any = None, *, backend: str = "cpu", threads: int | None = None
    ) -> Any: ...


def _name(function: Any, name: str, summary: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary


def _unary(name: str, summary: str) -> Unary:
    def function(
        x: Any, out: Any = None, *, backend: str = "cpu", threads: int | None = None
    ) -> Any:
        return run((name, backend, threads, None), (x,), out)

    _name(function, name, summary)
    return function


def _binary(name: str, summary: str) -> Binary:
    def function(
        x1: Any, x2: Any, out: Any = None, *, backend: str = "cpu", threads: int | None = None
    ) -> Any:
        return run((name, backend, threads, None), (x1, x2), out)

    _name(function, name, summary)
    return function


absolute = _unary("absolute", "The size of each real number.")
abs = absolute
negative = _unary("negative", "-x. Of a float, only the sign bit changes.")
invert = _unary("invert", "~x, on integers and bools.")
rint = _unary("rint", "Rounds to the nearest integer, and halves to even.")
floor = _unary("floor", "Rounds down to an integer.")
ceil = _unary("ceil", "Rounds up to an integer.")
conjugate = _unary("conjugate", "The complex conjugate.")
conj = conjugate
real = _unary("real", "The real parts.")
imag = _unary("imag", "The imaginary parts.")

add = _binary("add", "x1 + x2.")
subtract = _binary("subtract", "x1 - x2.")
multiply = _binary("multiply", "x1 * x2, of which one at most is complex.")
divide = _binary("divide", "x1 / x2, by real numbers.")
floor_divide = _binary("floor_divide", "x1 // x2, on integers. A division by zero gives 0.")
remainder = _binary("remainder", "x1 % x2, on integers. A division by zero gives 0.")
minimum = _binary("minimum", "The lesser of each pair, or its NaN.")
maximum = _binary("maximum", "The greater of each pair, or its NaN.")
bitwise_and = _binary("bitwise_and", "x1 & x2.")
bitwise_or = _binary("bitwise_or", "x1 | x2.")
bitwise_xor = _binary("bitwise_xor", "x1 ^ x2.")
left_shift = _binary("left_shift", "x1 << x2.")
right_shift = _binary("right_shift", "x1 >> x2.")
equal = _binary("equal", "x1 == x2.")
not_equal = _binary("not_equal", "x1 != x2.")
less = _binary("less", "x1 < x2.")
less_equal = _binary("less_equal", "x1 <= x2.")
greater = _binary("greater", "x1 > x2.")
greater_equal = _binary("greater_equal", "x1 >= x2.")


def where(
    condition: Any,
    x: Any,
    y: Any,
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """`x` where the condition holds, and `y` elsewhere."""
    return run(("where", backend, threads, None), (condition, x, y), out)


def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    backend: str = "cpu",
    threads: int | None = None,
    **bounds: Any,
) -> Any:
    """Keeps elements between bounds, which may also be named `min` and `max`."""
    if backend != "cpu":  # a GPU takes bounds only as constants
        return run(("clip", backend, threads, bounds, a_min, a_max), (a,), out)
    a_min, a_max = bounds.pop("min", a_min), bounds.pop("max", a_max)
    return run(("clip", backend, threads, bounds), (a, a_min, a_max), out)


def packbits(
    a: Any,
    axis: int | None = None,
    bitorder: str = "big",
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """A byte for each eight elements, with a bit set for each that is not zero."""
    return run(("packbits", backend, threads, None, axis, bitorder), (a,), out)


def unpackbits(
    a: Any,
    axis: int | None = None,
    count: int | None = None,
    bitorder: str = "big",
    *,
    out: Any = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Any:
    """Eight zeros and ones for each byte."""
    return run(("unpackbits", backend, threads, None, axis, count, bitorder), (a,), out)
