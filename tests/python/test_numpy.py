"""Each entry point against NumPy, on random arrays and arguments, of which some are wrong."""

import einops
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import assume, given, settings

import restride
from oracle import CASES, NAMES, NUMBERS, case_inputs, evaluate, split_sizes
from strategies import MOVED, REAL, agree, arrays, assert_same, extents
from writer import Writer


def axis(x):
    return (
        st.integers(-x.ndim - 1, x.ndim)
        if not x.ndim
        else st.sampled_from([*range(-x.ndim, x.ndim)] * 3 + [x.ndim])
    )


def axes(x):
    return axis(x) | st.lists(st.integers(0, x.ndim), max_size=x.ndim, unique=True).map(tuple)


def small(least=0, most=3):
    return st.integers(least, most)


def each(x, strategy):
    return st.tuples(*[strategy] * x.ndim)


def maybe(strategy):
    return st.none() | strategy


ARGUMENTS = {
    "transpose": lambda x: [maybe(st.permutations(range(x.ndim)))],
    "permute_dims": lambda x: [st.permutations(range(x.ndim)).map(lambda p: np.array(p, int))],
    "matrix_transpose": lambda x: [],
    "swapaxes": lambda x: [axis(x), axis(x).map(np.int16)],
    "moveaxis": lambda x: [axis(x), axis(x)],
    "flip": lambda x: [maybe(axes(x))],
    "fliplr": lambda x: [],
    "flipud": lambda x: [],
    "rot90": lambda x: [small(-5, 5), st.tuples(small(0, 2), small(0, 2))],
    "roll": lambda x: [small(-20, 20), maybe(axis(x))],
    "reshape": lambda x: [
        st.sampled_from([-1, (2, -1), x.shape[::-1], (7, 7)]),
        st.sampled_from("CF"),
    ],
    "ravel": lambda x: [st.sampled_from("CF")],
    "squeeze": lambda x: [maybe(axis(x)) if x.ndim else st.none()],
    "expand_dims": lambda x: [axes(x)],
    "broadcast_to": lambda x: [st.sampled_from([(2, *x.shape), (4,) * x.ndim])],
    "tile": lambda x: [small() | st.lists(small(), max_size=3)],
    "repeat": lambda x: [
        small(-1) | st.lists(small(), min_size=2, max_size=3),
        maybe(axis(x)) if x.ndim else st.none(),
    ],
    "diagonal": lambda x: [small(-2, 2), axis(x), axis(x)],
    "sliding_window_view": lambda x: [each(x, small(1, 2))],
    "take": lambda x: [
        st.lists(small(-3), min_size=1).map(np.array) | small(),
        maybe(axis(x)) if x.ndim else st.none(),
    ],
    "pad": lambda x: [
        small() | each(x, st.tuples(small(), small(0, 7))),
        st.sampled_from(["edge", "wrap", "reflect", "symmetric"]),
    ],
    "split": lambda x: [
        small(1) | st.lists(small(-2, 9), max_size=3),
        small(-x.ndim, max(x.ndim - 1, 0)),
    ],
    "array_split": lambda x: [small(1, 5), small(-x.ndim, max(x.ndim - 1, 0))],
}


@pytest.mark.parametrize("name", ARGUMENTS)
@given(data=st.data(), x=arrays())
def test_movement(name, data, x):
    assume(x.size or name not in ("take", "repeat", "sliding_window_view"))
    assume(x.ndim or name not in ("pad", "split", "array_split", "roll"))
    args = [data.draw(strategy) for strategy in ARGUMENTS[name](x)]
    wanted = agree(lambda: getattr(restride, name)(x, *args), lambda: NAMES[name](x, *args))
    if wanted is not None:
        assert_same(restride.fuse(lambda x: NAMES[name](x, *args))(x), wanted)


@pytest.mark.parametrize("name", ["concatenate", "concat", "stack", "hstack", "vstack", "dstack"])
@given(data=st.data(), x=arrays())
def test_joins(name, data, x):
    dtypes = NUMBERS if x.dtype.name in NUMBERS else [x.dtype]
    others = data.draw(
        st.lists(arrays(dtypes, st.sampled_from([x.shape] * 3 + [x.shape[::-1]])), max_size=3)
    )
    keywords = (
        {"axis": data.draw(axis(x))}
        if name in ("concatenate", "concat", "stack") and x.ndim
        else {}
    )
    agree(
        lambda: getattr(restride, name)([x, *others], **keywords),
        lambda: NAMES[name]([x, *others], **keywords),
        computed=x.dtype.name in NUMBERS,
    )


@given(st.data(), arrays())
def test_copy(data, x):
    assert_same(restride.copy(x), x)
    assert restride.copy(x).flags.c_contiguous
    out = data.draw(arrays([x.dtype], st.just(x.shape), writable=True))
    assert restride.copy(x, out=out) is out
    assert_same(out, x)


@given(
    arrays(REAL), st.sampled_from(["bool", "float16", ">f4", np.float64, complex]), small(0, 100)
)
def test_steps(x, dtype, bound):
    agree(lambda: restride.astype(x, dtype), lambda: x.astype(dtype), computed=True)
    agree(lambda: restride.rint(x), lambda: np.rint(x), computed=True)
    agree(
        lambda: restride.clip(x, 1, np.int8(bound)),
        lambda: np.clip(x, 1, np.int8(bound)),
        computed=True,
    )
    agree(lambda: restride.clip(x, max=bound), lambda: np.clip(x, max=bound), computed=True)
    if x.ndim:
        agree(
            lambda: restride.pad(x, 1, constant_values=bound),
            lambda: np.pad(x, 1, constant_values=bound),
        )


@given(arrays(MOVED, st.tuples(extents, st.just(4), st.just(6), extents)), small(-1, 7))
def test_what_numpy_lacks(x, size):
    pattern = "b (h p) (w q) c -> b h w (p q c)"
    depth = einops.rearrange(x, pattern, p=2, q=2)
    assert_same(restride.rearrange(x, pattern, p=2, q=2), depth)
    assert_same(restride.space_to_depth(x, 2), depth)
    assert_same(restride.depth_to_space(depth, 2), x)
    assert_same(restride.unstack(x, axis=1), np.unstack(x, axis=1))
    agree(lambda: restride.split_sizes(x, [size, -1], 2), lambda: split_sizes(x, [size, -1], 2))


def as_function(text, names):
    ours = {"rearrange": restride.rearrange, "split_sizes": restride.split_sizes}

    def function(*inputs):
        converters = {name: getattr(np, name) for name in ("array", "asarray", "ascontiguousarray")}
        return eval(text, NAMES | ours | converters | dict(zip(names, inputs, strict=True)))

    return function


def listed(result):
    return list(result) if isinstance(result, list | tuple) else [result]


@settings(max_examples=10 * settings().max_examples)
@given(st.integers(0, 2**32), st.sampled_from(["cpu", "cpu", "reference"]))
def test_chains_as_text_and_as_functions(seed, backend):
    writer = Writer(seed)
    text = writer.expression()
    inputs, wanted = writer.inputs, evaluate(text, writer.inputs)
    function = as_function(text, inputs)
    for make in (
        lambda: restride.plan(text, inputs, backend=backend),
        lambda: restride.plan(function, inputs, backend=backend),
        lambda: restride.fuse(function, backend=backend),
    ):
        if wanted:
            assert_same(listed(make()(*inputs.values())), wanted, computed=True)
        else:
            with pytest.raises((ValueError, IndexError, TypeError, OverflowError)):
                make()(*inputs.values())


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["expect"] != "error"], ids=lambda case: case["name"]
)
def test_known_traps(case):
    inputs = case_inputs(case)
    fused = restride.fuse(as_function(case["expr"], inputs))
    assert_same(listed(fused(*inputs.values())), evaluate(case["expr"], inputs))


@given(st.data(), arrays(shape=st.tuples(extents, extents, extents)), small(0, 1))
def test_windows(data, x, output):
    plan = restride.plan("x.T, roll(x, 1, 1)", {"x": x})
    whole = [x.T, np.roll(x, 1, 1)][output]
    out = data.draw(arrays([x.dtype], st.just(whole.shape), writable=True))
    window = tuple(
        data.draw(st.lists(st.builds(slice, maybe(small(-5, 5)), maybe(small(-5, 20))), max_size=3))
    )
    wanted = restride.copy(out)
    wanted[window] = whole[window]
    assert plan.run_window(x, out=out, window=window, output=output) is out
    assert_same(out, wanted)
