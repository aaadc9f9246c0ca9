"""Shapes, strides and integers that change from call to call."""

import collections
import functools
import json
import math
import random
import textwrap

import numpy as np
import pytest
import torch

import restride
from oracle import noise, scaled_range
from strategies import assert_same
from systems import needs_proc, resident_bytes
from templates import Filler


def counted(function, **options):
    """The fused function, and a list that grows with each trace."""
    traces = []
    return restride.fuse(lambda *args: traces.append(0) or function(*args), **options), traces


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_new_strides_and_offsets_are_not_traced(convert):
    fused, traces = counted(lambda crop: crop.swapaxes(0, 2) * 2)
    for width in range(8, 400):
        crop = convert(noise((9, width, 3), "int16"))[1:7, width // 3 :][:, :5]
        assert (fused(crop) == crop.swapaxes(0, 2) * 2).all()
    assert len(traces) == 1


@pytest.mark.parametrize("integer", [int, np.int64])
def test_new_extents_and_integers_are_not_traced(integer):
    def function(x, top):
        rows = x[top : len(x) - 1]
        return rows.reshape(x.shape[1], -1), {"rows": len(x) - 1 - top, "shape": rows.shape}

    fused, traces = counted(function)
    for step in range(50):
        arguments = noise((60 + step, 3 + step), "uint8"), integer(step)
        got, wanted = fused(*arguments), function(*arguments)
        assert_same(got[0], wanted[0])
        assert repr(got[1]) == repr(wanted[1])
    assert len(traces) == 4
    assert fused.cache_info().misses == 50


def test_a_shape_that_the_function_rejects_is_rejected():
    def halves(x):
        assert x.shape[0] < 9, "too long"
        return x.reshape(2, -1)

    fused = restride.fuse(halves)
    for length in 2, 4, 6:
        fused(np.ones(length))
    with pytest.raises(AssertionError, match="too long"):
        fused(np.ones(10))
    with pytest.raises(ValueError, match="reshape"):
        fused(np.ones(7))
    with pytest.raises(ValueError, match=r"has shape \(2, 3\) but must have \(2, 4\)"):
        fused(np.ones(8), out=np.ones((2, 3)))


def test_a_function_that_pins_its_sizes_is_soon_traced_only_once_for_each():
    fused, traces = counted(lambda x: x[: int(len(x) * 0.7)])
    for length in range(1, 101):
        assert fused(np.ones(length)).shape == (int(length * 0.7),)
    assert len(traces) < 120


def through_a_moved_axis(x, k):
    y = np.stack([x, x + 1, x + 2])[:, :3, :3]
    np.moveaxis(y, k % 3, 0)[0] = 0
    return y


def from_a_constant_that_changes(x, k):
    constant = torch.arange(99.0)
    part = constant[: len(x)]
    constant *= 2
    return torch.from_numpy(x) + part[:, None]


def by_a_lookup_that_may_fail(x, k):
    try:
        return x * {5: 7.0}[k]
    except Exception:
        return x


@functools.cache
def weights(count):
    return np.ones(count, "f4")


def with_cached_weights(x, k):
    return (x + np.zeros(x.shape, "f4")) * weights(x.shape[1])


@pytest.mark.parametrize(
    "function",
    [
        through_a_moved_axis,
        from_a_constant_that_changes,
        by_a_lookup_that_may_fail,
        with_cached_weights,
    ],
)
def test_what_a_recipe_must_not_keep(function):
    fused = restride.fuse(function)
    for k in range(9):
        x = noise((3 + k, 3 + k // 4), "int8")
        assert_same(np.asarray(fused(x, k)), np.asarray(function(x, k)))


def test_a_function_that_keeps_a_shape_keeps_plain_integers():
    kept = {}
    fused = restride.fuse(lambda x: kept.update(shape=x.shape) or x.T)
    fused(np.ones(2)), fused(np.ones(3))
    assert json.dumps(kept) == '{"shape": [3]}'


def test_the_check_covers_what_a_recipe_serves(monkeypatch):
    monkeypatch.setenv("RESTRIDE_CHECK", "1")
    scale = [2]
    fused = restride.fuse(lambda x: x * scale[0])
    for length in range(1, 5):
        fused(np.ones(length))
    scale[0] = 3
    with pytest.raises(RuntimeError, match="9 of 9 elements differ"):
        fused(np.ones(9))


@needs_proc
@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_plans_share_a_large_constant(convert):
    table = convert(noise((4096, 1024), "int32"))
    fused = restride.fuse(lambda rows, scale: table[rows] * scale)
    fused(convert(np.arange(3)), 1.0)
    before = resident_bytes()
    for count in range(1, 30):  # a new float is a new trace
        rows = convert(np.arange(count) * 7)
        assert (fused(rows, count % 9 / 2) == table[rows] * (count % 9 / 2)).all()
    assert resident_bytes() - before < 3 * table.nbytes
    wanted = table[rows] * 1.0
    table[...] = 0  # it was read when the function was traced
    assert (fused(rows, 1.0) == wanted).all()


WORDS = {
    "n": ["x.shape[0]", "x.shape[-1]", "len(x)", "{v}.shape[-1]", "k", "k", "2", "3", "{e}", "{e}"],
    "e": [
        *("({n} + {n})", "({n} - {n})", "{n} * 2", "{n} // 2", "(-{n} // 3)", "({n} % {n})"),
        *("-{n} % 4", "max({n}, {n})", "min({n}, 4)", "abs({n} - 5)", "divmod({n}, 3)[1]"),
        *("int({n} * 0.7)", "round({n} / 2)", "math.ceil({n} / 4)", "({n} >> 1)", "{n} ** 2"),
        *("[1, 2, 3][{n} % 3]", "len(str({n}))", "len(range({n}))", "np.int64({n})", "bool({n})"),
        *("int(np.prod(x.shape))", "np.minimum({n}, 3)", "(np.int64(9) - {n})", "sum(x.shape)"),
        *("(1 if {condition} else 2)", "{{4: 1}}.get({n}, 2)", "({n}).bit_length()"),
    ],
    "condition": [
        *("{n} > {n}", "{n} <= 4", "{n} == {n}", "{n} != 5", "{n} % 2", "{n} in (3, 4)"),
        *("isinstance({n}, int) and {n} > 5", "type({n}) is int", "x.shape == {v}.shape"),
        *("{n} / {n} > 1", "x.shape > (5, 5)", "np.isscalar({n})"),
    ],
    "expression": [
        *("{v}[{n} :]", "{v}[..., : {n}]", "{v}[{n} : {n}]", "{v}[..., {n}]", "{v}[:: {n}]"),
        *("{v}.reshape({n}, -1)", "{v}.reshape(-1)", "{v}.squeeze()", "{v}.T", "{v} * {n}"),
        *("{v} / {n}", "{v} if {condition} else {v} + 1", "lib.roll({v}, {n}, 0)"),
        *("lib.tile({v}, ({n}, 1))", "lib.concatenate([{v}, lib.ones({v}.shape)])"),
        *("lib.stack([row for row in {v}][:3])", "lib.flip({v}, (0,))[{n}]", "{v}[[{n}, 0]]"),
        *("lib.full(({n}, 2), 7) + {v}.reshape(-1)[0]", "{v} + lib.arange({v}.shape[-1])"),
    ],
}


class ShapeProgramWriter(Filler):
    def function(self):
        lines = []
        for number in range(self.rng.randint(1, 3)):
            lines.append(f"v{number} = {self['expression']}")
            self.variables.append(f"v{number}")
        body = "\n".join([*lines, f"return {self.variables[-1]}, {self['n']}"])
        return "def f(x, k):\n" + textwrap.indent(body, "    ")


def outcome(function, *arguments):
    try:
        array, number = function(*arguments)
    except Exception as error:
        return error
    array = np.asarray(array)
    return array.dtype, array.shape, np.nan_to_num(array).tobytes(), repr(number)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lib", [np, torch], ids=["numpy", "torch"])
def test_random_uses_of_sizes(lib):
    counts, wrong = collections.Counter(), []
    for seed in scaled_range(300):
        rng = random.Random(seed)
        exec(
            source := ShapeProgramWriter(rng, WORDS).function(),
            names := {"np": np, "math": math, "lib": lib},
        )
        fused, integer = restride.fuse(names["f"]), rng.choice([int, int, np.int64])
        for _ in range(16):
            shape = rng.randint(1, 8), rng.randint(0, 8)
            x = lib.arange(math.prod(shape), dtype=lib.float32).reshape(shape)
            plain = outcome(names["f"], x, k := integer(rng.randint(-2, 5)))
            got = outcome(fused, x, k) if type(plain) is tuple else None
            counts["right" if got == plain else "other"] += got is not None
            if type(got) is tuple and got != plain:
                wrong.append(f"{source}\n# seed {seed}, {shape}, {k!r}")
        counts["by recipe"] += fused.cache_info().misses - fused._traces
    assert not wrong, f"{len(wrong)} differ:\n" + "\n\n".join(sorted(wrong, key=len)[:12])
    assert counts["right"] > 20 * counts["other"], counts
    assert counts["by recipe"] > counts["right"] / 5, counts
