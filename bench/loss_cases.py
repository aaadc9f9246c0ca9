"""Seeded expressions for the loss finder: single operations and short chains, on any type."""

from __future__ import annotations

import functools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np

from native import Array

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]
NUMBERS = [*REALS, "complex64", "complex128"]
USUAL = ["uint8", "float32", "float32", "float64"]  # are drawn more often
POOL_PERIOD = 1_000_003


def split_sizes(x: Array, sizes: list[int], axis: int) -> list[Array]:
    return np.split(x, np.cumsum(sizes[:-1]), axis)


def space_to_depth(x: Array, block: int) -> Array:
    n, h, w, c = x.shape
    blocks = x.reshape(n, h // block, block, w // block, block, c).swapaxes(2, 3)
    return blocks.reshape(n, h // block, w // block, -1)


def depth_to_space(x: Array, block: int) -> Array:
    n, h, w, _ = x.shape
    return x.reshape(n, h, w, block, block, -1).swapaxes(2, 3).reshape(n, h * block, w * block, -1)


# What an expression means to NumPy. `rearrange` is left out: it only reshapes and transposes.
NAMES = vars(np) | {
    "bfloat16": ml_dtypes.bfloat16,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    **{function.__name__: function for function in (split_sizes, space_to_depth, depth_to_space)},
}


class UnsuitedError(Exception):
    """The operation that was drawn does not apply to the array."""


def require(condition: object) -> None:
    if not condition:
        raise UnsuitedError


@functools.cache
def pool(dtype: str, size: int) -> Array:
    """Small positive values, so that most casts are defined."""
    period = np.random.default_rng(0).uniform(1, 20, POOL_PERIOD)
    values = (period > 10 if dtype == "bool" else period).astype(dtype)
    return np.resize(values, size // values.itemsize)


@dataclass
class Case:
    seed: int
    most: int  # bytes in any array
    generator: random.Random
    inputs: dict[str, Array] = field(default_factory=dict)
    operations: list[str] = field(default_factory=list)
    text: str = "x"
    value: Any = None  # of the text, by NumPy
    out_step: int = 0  # if not 0, the result goes to every such element of an array that exists

    def new_input(self, dtype: str, shape: tuple[int, ...]) -> str:
        values, count = pool(dtype, 3 * self.most), math.prod(shape)
        require(count <= values.size // 3)
        start = len(self.inputs) % 3 * (values.size // 3 // 64 * 64)
        return self.add_input(values[start : start + count].reshape(shape))

    def add_input(self, array: Array) -> str:
        name = "xyzuvwabcdefgh"[len(self.inputs)]
        self.inputs[name] = array
        return name

    def pick(self, *choices: Any) -> Any:
        return self.generator.choice(choices)

    def between(self, least: float, most: float) -> int:
        """With an even chance for each order of magnitude."""
        return round(least * math.pow(most / least, self.generator.random()))

    def axis(self) -> tuple[int, int]:
        """With its extent. The last is the likeliest, as in real code."""
        axis = min(self.generator.randrange(self.value.ndim + 1), self.value.ndim - 1)
        return axis, self.value.shape[axis]

    def subscript(self, axis: int, part: object) -> str:
        return "{}[" + ":, " * axis + f"{part}]"

    def shape(self, elements: int) -> tuple[int, ...]:
        extents = []
        for left in range(self.pick(1, 2, 2, 2, 3, 3, 4, 4), 1, -1):
            even = math.pow(elements, self.generator.uniform(0.5, 1.5) / left)
            extent = self.pick(even, even, 2 ** round(math.log2(even)), self.pick(2, 3, 3, 4, 8))
            extents.append(max(min(round(extent), elements // 2), 1))
            elements //= extents[-1]
        extents.append(elements)
        self.generator.shuffle(extents)
        return tuple(extents)


# Each gives its text, with {} for the operand.
OPERATIONS: dict[str, Callable[[Case], str]] = {}


def operation(draw: Callable[[Case], str]) -> None:
    OPERATIONS[draw.__name__.strip("_").replace("_", " ")] = draw


@operation
def _transpose(case: Case) -> str:
    rank = case.value.ndim
    order = tuple(case.generator.sample(range(rank), rank))
    require(order != tuple(range(rank)))
    forms = f"transpose({{}}, {order})", "{}.T", "{}.mT", "moveaxis({}, 0, -1)", "rot90({})"
    return str(case.pick(*forms))


@operation
def _flip(case: Case) -> str:
    return f"flip({{}}, {case.pick(None, case.axis()[0], case.axis()[0])})"


@operation
def _roll(case: Case) -> str:
    axis, extent = case.axis()
    return f"roll({{}}, {case.between(1, extent)}, {case.pick(None, axis, axis)})"


@operation
def _reshape(case: Case) -> str:
    return str(case.pick("{}.ravel()", "{}.ravel('F')", f"{{}}.reshape(-1, {case.axis()[1]})"))


@operation
def _slice(case: Case) -> str:
    axis, extent = case.axis()
    require(extent > 1)
    edge = case.between(1, extent / 2)
    return case.subscript(axis, case.pick(f"{edge}:", f":-{edge}", "::2", "::-2", "1::3"))


@operation
def _index(case: Case) -> str:
    axis, extent = case.axis()
    require(case.value.ndim > 1 and extent <= 8)
    return case.subscript(axis, case.generator.randrange(extent))


@operation
def _repeat(case: Case) -> str:
    return f"repeat({{}}, {case.pick(2, 3, 4, case.between(2, 200))}, {case.axis()[0]})"


@operation
def _repeat_unevenly(case: Case) -> str:
    axis, extent = case.axis()
    require(extent <= 2000)
    return f"repeat({{}}, {[case.pick(1, 2, 3) for _ in range(extent)]}, {axis})"


@operation
def _tile(case: Case) -> str:
    axis, count = case.axis()[0], case.pick(2, 3, case.between(2, 200))
    return f"tile({{}}, {tuple(count if i == axis else 1 for i in range(case.value.ndim))})"


@operation
def _broadcast(case: Case) -> str:
    shape, axis = list(case.value.shape), case.generator.randint(0, case.value.ndim)
    shape.insert(axis, case.pick(3, case.between(2, 2000)))
    return f"broadcast_to(expand_dims({{}}, {axis}), {tuple(shape)})"


@operation
def _diagonal(case: Case) -> str:
    require(case.value.ndim > 2)
    return "diagonal({}, 0, {}, {})".format("{}", *case.generator.sample(range(case.value.ndim), 2))


@operation
def _windows(case: Case) -> str:
    axis, extent = case.axis()
    window = case.pick(2, 3, 5, case.between(2, 64))
    require(window < extent)
    return f"sliding_window_view({{}}, {window}, {axis})"


@operation
def _pad(case: Case) -> str:
    widths = [case.pick((0, 0), (1, 1), (0, case.between(1, n / 2 + 1))) for n in case.value.shape]
    require(any(map(any, widths)))
    mode = case.pick("constant", "constant", "edge", "reflect", "symmetric", "wrap")
    return f"pad({{}}, {widths}, '{mode}')"


@operation
def _take(case: Case) -> str:
    axis, extent = case.axis()
    return take(case, axis, max(round(extent * case.pick(0.25, 1, 1, 2)), 1))


@operation
def _look_up(case: Case) -> str:
    """Many indices into a short table."""
    require(not case.operations)
    rows = case.pick(16, 256, 256, case.between(2, 70000))
    count, shape = case.value.size, case.pick((rows,), (rows,), (rows, case.pick(2, 3, 4)))
    case.inputs["x"] = case.value = np.resize(case.value, shape)
    return take(case, 0, count // math.prod(shape[1:]))


def take(case: Case, axis: int, count: int) -> str:
    extent = case.value.shape[axis]
    dtype = case.pick(
        "int64", *(name for name in INTEGERS[:-1] if np.iinfo(name).max >= extent - 1)
    )
    require(count * np.dtype(dtype).itemsize <= case.most)
    indices = np.random.default_rng(case.seed).integers(0, extent, count, dtype)
    return f"take({{}}, {case.add_input(indices)}, {axis})"


@operation
def _pick(case: Case) -> str:
    axis, extent = case.axis()
    require(extent <= 2000)
    return case.subscript(axis, case.generator.choices(range(extent), k=extent))


@operation
def _concatenate(case: Case) -> str:
    (axis, extent), shape, parts = case.axis(), list(case.value.shape), ["{}"]
    for _ in range(case.pick(1, 1, 2, 4)):
        shape[axis] = case.pick(extent, case.between(1, extent))
        parts.append(case.new_input(case.value.dtype.name, tuple(shape)))
    return f"concatenate([{', '.join(parts)}], {axis})"


@operation
def _stack(case: Case) -> str:
    dtype, shape = case.value.dtype.name, case.value.shape
    others = [case.new_input(dtype, shape) for _ in range(case.pick(1, 2, 3))]
    return f"stack([{{}}, {', '.join(others)}], {case.pick(0, 1, -1)})"


@operation
def _split(case: Case) -> str:
    axis, extent = case.axis()
    require(extent > 1)
    forms = [f"array_split({{}}, {min(case.pick(2, 3, 8), extent)}, {axis})"]
    forms += [f"split_sizes({{}}, [{case.between(1, extent - 1)}, -1], {axis})"]
    forms += [f"unstack({{}}, axis={axis})"] * (extent <= 8 and case.value.ndim > 1)
    return str(case.pick(*forms))


@operation
def _blocks(case: Case) -> str:
    require(case.value.ndim == 4)
    _, h, w, c = case.value.shape
    require(h > 1 and w > 1)
    if c % 4 == 0 and case.pick(True, False):
        return "depth_to_space({}, 2)"
    return f"space_to_depth({{}}[:, :{h // 2 * 2}, :{w // 2 * 2}], 2)"


@operation
def _cast(case: Case) -> str:
    x = case.value
    dtype = np.dtype(case.pick(*NUMBERS, *USUAL))
    require(dtype != x.dtype and (x.dtype.kind != "c" or dtype.kind == "c"))
    if dtype.kind in "iu" and x.dtype.kind in "fV":  # outside its range, NumPy's is undefined
        require(np.iinfo(dtype).min <= float(x.min()) and float(x.max()) < np.iinfo(dtype).max)
    return f"{{}}.astype('{dtype}')"


@operation
def _bytes(case: Case) -> str:
    x = case.value
    require(x.itemsize > 1 and x.dtype.kind != "V")
    return str(case.pick("{}.byteswap()", "ascontiguousarray({}).view('uint8')"))


@operation
def _arithmetic(case: Case) -> str:
    x = case.value
    require(x.dtype.kind not in "bc")
    constant = case.pick(3, 3, 0.5)
    if x.shape[-1] <= 2000 and case.pick(True, False, False):
        constant = f"array({[case.pick(1, 2, 3) for _ in range(x.shape[-1])]}, '{x.dtype}')"
    return str(case.pick(*(f"({{}} {sign} {constant})" for sign in "+-*/"), "(-{})", "(9 / {})"))


@operation
def _bound(case: Case) -> str:
    require(case.value.dtype.kind not in "bc")
    return str(case.pick("clip({}, 2, 9)", "maximum({}, 5)", "minimum({}, 5)", "rint({})"))


GROWING = "repeat", "tile", "broadcast", "windows", "stack", "concatenate"
LIKELIER = "cast", "cast", "cast", "transpose", "arithmetic", "slice"


def extend(case: Case, name: str) -> None:
    template = OPERATIONS[name](case)
    if name in ("repeat", "tile", "broadcast"):  # could fill the memory, so try empty records
        count = eval(template.format("_"), NAMES, {"_": np.empty(case.value.shape, [])}).size
        require(count * case.value.itemsize <= case.most)
    case.value = eval(template.format("_"), NAMES, case.inputs | {"_": case.value})
    case.text = template.format(case.text)
    case.operations.append(name)


def results_of(value: Any) -> list[Array]:
    return [value] if isinstance(value, np.ndarray) else list(value)


def size_of(case: Case) -> int:
    """The bytes of its results."""
    return sum(result.nbytes for result in results_of(case.value))


def draw(seed: int, least: int, most: int) -> Case:
    generator = random.Random(seed)
    size = least * math.pow(most / least, generator.random())
    while True:
        case = Case(seed, most, generator)
        names = generator.choices([*OPERATIONS, *LIKELIER], k=case.pick(1, 1, 1, 2, 2, 3))
        dtype = case.pick(*NUMBERS, *USUAL)
        elements = size / np.dtype(dtype).itemsize / 3 ** sum(name in GROWING for name in names)
        try:
            require("split" not in names[:-1])
            name = case.new_input(dtype, case.shape(max(round(elements), 8)))
            case.value = case.inputs[name]
            with np.errstate(all="raise"):
                for name in names:
                    extend(case, name)
                    require(size_of(case) <= most)
            require(size_of(case) >= least)
        except (UnsuitedError, FloatingPointError):
            continue
        case.out_step = case.pick(*[0] * 7, 1, 2, 3) * ("split" not in names)
        return case
