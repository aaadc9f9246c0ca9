"""Real code runs unchanged, and new shapes do not trace it again."""

import pytest

import restride
from idioms import IDIOMS, described

pytestmark = pytest.mark.filterwarnings("error:restride")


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
