"""What the idioms are made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
MEAN32, STD32 = np.array(MEAN, np.float32), np.array(STD, np.float32)
BF = torch.bfloat16
R = np.random.default_rng(0)

Function = Callable[..., Any]


class Idiom(NamedTuple):
    function: Function
    arguments: Callable[[int], tuple[Any, ...]]  # each number gives other shapes


IDIOMS: dict[str, Idiom] = {}


def case(arguments: Callable[[int], tuple[Any, ...]]) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        IDIOMS[function.__name__] = Idiom(function, arguments)
        return function

    return add


def described(tree: Any) -> Any:
    """Equal for results with the same containers, types, shapes and bytes."""
    if isinstance(tree, dict):
        return {key: described(part) for key, part in tree.items()}
    if isinstance(tree, list | tuple):
        return type(tree), [*map(described, tree)]
    if isinstance(tree, torch.Tensor):
        return tree.dtype, tree.shape, tree.contiguous().view(torch.uint8).numpy().tobytes()
    return (tree.dtype, tree.shape, tree.tobytes()) if isinstance(tree, np.ndarray) else repr(tree)


def u8(*shape: int) -> Any:
    return R.integers(0, 256, shape, np.uint8)


def f32(*shape: int) -> Any:
    return R.random(shape, np.float32) * 4 - 2


def tu8(*shape: int) -> Any:
    return torch.from_numpy(u8(*shape))


def tf(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.from_numpy(f32(*shape)).to(dtype)


def ids(count: int, *shape: int) -> Any:
    return torch.from_numpy(R.integers(0, count, shape))
