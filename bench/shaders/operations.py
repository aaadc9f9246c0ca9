"""SPIR-V's arithmetic. A value is uint32, with a row for each word and a column for each
invocation, or one column for all. A boolean is 0 or 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from native import Array

Operation = Callable[..., Any]


def signed(operation: Operation) -> Operation:
    return lambda *values: operation(*(value.view(np.int32) for value in values))


def joined(*values: Array) -> Array:
    columns = max(value.shape[1] for value in values)
    return np.concatenate([np.broadcast_to(value, (len(value), columns)) for value in values])


def halves(wide: Array) -> Array:
    return joined(wide.astype(np.uint32), (wide >> 32).astype(np.uint32))


def low_bits(count: Array) -> Any:
    return ~(np.uint32(0xFFFFFFFF) << count)  # NumPy shifts everything out from 32 on


def insert_bits(base: Array, bits: Array, offset: Array, count: Array) -> Any:
    mask = low_bits(count) << offset
    return base & ~mask | bits << offset & mask


def extract_signed(x: Array, offset: Array, count: Array) -> Any:
    return x << 32 - offset - count >> 32 - count


def highest_bit(x: Array) -> Any:
    return np.frexp(x.astype(np.float64))[1] - 1


def clamp(x: Array, low: Array, high: Array) -> Any:
    return np.minimum(np.maximum(x, low), high)


COMPARISONS: dict[str, Operation] = {
    "LessThan": np.less,
    "LessThanEqual": np.less_equal,
    "GreaterThan": np.greater,
    "GreaterThanEqual": np.greater_equal,
}
BOTH_SIGNS: dict[str, Operation] = {"Min": np.minimum, "Max": np.maximum, "Clamp": clamp}

OPERATIONS: dict[str, Operation] = {
    **{"U" + name: operation for name, operation in (COMPARISONS | BOTH_SIGNS).items()},
    **{"S" + name: signed(operation) for name, operation in (COMPARISONS | BOTH_SIGNS).items()},
    "IAdd": np.add,
    "ISub": np.subtract,
    "IMul": np.multiply,
    "UDiv": np.floor_divide,
    "UMod": np.remainder,
    "SDiv": signed(lambda a, b: (a - np.fmod(a, b)) // b),
    "SMod": signed(np.remainder),
    "SNegate": np.negative,
    "SAbs": signed(np.abs),
    "UMulExtended": lambda a, b: halves(a.astype(np.uint64) * b),
    "IAddCarry": lambda a, b: halves(a.astype(np.uint64) + b),
    "ISubBorrow": lambda a, b: joined(a - b, a < b),
    "ShiftLeftLogical": np.left_shift,
    "ShiftRightLogical": np.right_shift,
    "ShiftRightArithmetic": signed(np.right_shift),
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Not": np.invert,
    "BitFieldInsert": insert_bits,
    "BitFieldUExtract": lambda x, offset, count: x >> offset & low_bits(count),
    "BitFieldSExtract": signed(extract_signed),
    "FindUMsb": highest_bit,
    "FindILsb": lambda x: highest_bit(x & -x),
    "IEqual": np.equal,
    "INotEqual": np.not_equal,
    "LogicalEqual": np.equal,
    "LogicalNotEqual": np.not_equal,
    "LogicalAnd": np.bitwise_and,
    "LogicalOr": np.bitwise_or,
    "LogicalNot": np.logical_not,
    "Any": lambda x: x.any(0, keepdims=True),
    "All": lambda x: x.all(0, keepdims=True),
    "Select": np.where,
    "ConvertUToF": lambda x: x.astype(np.float32).view(np.uint32),
    "ConvertSToF": lambda x: x.view(np.int32).astype(np.float32).view(np.uint32),
    "VectorExtractDynamic": lambda x, i: (x * (rows(x) == i)).sum(0, keepdims=True),
    "VectorInsertDynamic": lambda x, part, i: np.where(rows(x) == i, part, x),
}

# These only give registers other names.
RENAMINGS: dict[str, Operation] = {
    "Bitcast": lambda x: x,
    "CopyObject": lambda x: x,
    "CompositeConstruct": joined,
    "ConstantComposite": joined,
}


def rows(x: Array) -> Array:
    return np.arange(len(x))[:, None]
