"""Real code runs unchanged, and new shapes do not trace it again."""

import numpy as np
import pytest
import torch

import restride
from idioms import IDIOMS

pytestmark = pytest.mark.filterwarnings("error:restride")


def described(tree):
    if isinstance(tree, dict):
        return {key: described(part) for key, part in tree.items()}
    if isinstance(tree, list | tuple):
        return type(tree), [*map(described, tree)]
    if isinstance(tree, torch.Tensor):
        return tree.dtype, tree.shape, tree.contiguous().view(torch.uint8).numpy().tobytes()
    return (tree.dtype, tree.shape, tree.tobytes()) if isinstance(tree, np.ndarray) else repr(tree)


@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom(name):
    plain, make = IDIOMS[name]
    fused = restride.fuse(plain)
    for shape in range(5):
        traces, arguments = fused._traces, make(shape)
        is_same = described(fused(*arguments)) == described(plain(*arguments))
        assert is_same, shape
    loops_over_an_axis_that_changes = name == "nanogpt_get_batch"
    assert fused._traces == traces + loops_over_an_axis_that_changes
