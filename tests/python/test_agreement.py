"""A fused function agrees with the plain one, raises, or warns: each kind of trap by name."""

import functools
import random
import types
import warnings

import einops
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
import xarray

import restride
from oracle import noise
from strategies import assert_same

pytestmark = pytest.mark.filterwarnings("error:restride", "ignore:the matrix subclass")

X = np.float32([[1, 2], [3, 4]])
SWAP = np.array([[0, 1], [1, 0]]).view(np.matrix)
CHECKED = "each call also runs the plain function"


class Tagged(np.ndarray):
    def mirrored(self):
        return self[::-1]


def tensor_with_attribute():
    x = torch.from_numpy(X)
    x.scale = 2
    return x


@pytest.mark.parametrize(
    "x", [X, X.view(Tagged), torch.from_numpy(X), tensor_with_attribute()], ids=range(4)
)
@pytest.mark.filterwarnings("ignore:restride")
def test_a_tracer_has_the_attributes_of_its_array(x):
    names = {*dir(X), *dir(torch.Tensor), *dir(x), "read", "overwrite", "value", "__weakref__"}
    names -= {"imag", "volatile"}  # which PyTorch has, but raises or warns for
    names -= {
        "__array_struct__",
        "__cuda_array_interface__",
        "__torch_function__",
        "__torch_dispatch__",
    }
    seen = {}

    def survey(traced):
        seen.setdefault("names", {name for name in names if hasattr(traced, name)})
        seen.setdefault("class", isinstance(traced, type(x)))
        raise KeyError

    with pytest.raises(KeyError):
        restride.fuse(survey)(x)
    assert seen["class"]
    assert seen["names"] == {name for name in names if hasattr(x, name)}


def test_branches_on_what_an_array_is():
    function = restride.fuse(
        lambda a, b: (
            a.permute(1, 0) if hasattr(a, "permute") else a,
            b.permute(1, 0) if isinstance(b, torch.Tensor) else b,
        )
    )
    tensor = torch.from_numpy(X)
    assert np.array_equal(function(X, tensor), [X, X.T])
    assert np.array_equal(function(tensor, X), [X.T, X])
    assert torch.equal(restride.fuse(einops.rearrange)(tensor, "a b -> b a"), tensor.T)


def test_methods_of_expressions_that_the_array_lacks():
    assert_same(restride.fuse(lambda x: x.permute(1, 0).contiguous())(X), X.T)
    assert restride.fuse(lambda x: x.astype("f8").copy())(torch.ones(2)).dtype == torch.float64
    with pytest.raises(AttributeError, match="'ndarray' object has no attribute 'unsqueeze'"):
        restride.fuse(lambda x: x.unsqueeze(0))(X)


@pytest.mark.parametrize(
    "statement",
    ["y.imag = 1", "y.flat = 7", "y.shape = (4,)", "y.note = 1", "y.flat[0] = 7", "del y.dtype"],
)
def test_assignments_that_are_not_traced(statement):
    def function(x):
        exec(statement, {"y": (y := x.astype("c8"))})
        return y

    with pytest.raises(restride.UnsupportedError, match=r"attribute \w+ cannot be traced"):
        restride.fuse(function)(X)


def test_a_subclass_that_redefines_operations():
    matrix, out = X.astype(int).view(np.matrix), np.zeros((2, 2), int)
    planned = restride.plan(lambda m: m * [[0, 1], [1, 0]], {"m": out})
    for call in (
        lambda: restride.fuse(lambda m: m * SWAP)(matrix, out=out),
        lambda: restride.fuse(lambda x: x * SWAP)(np.asarray(matrix), out=out),
        lambda: restride.fuse(lambda m: m[0])(matrix),
        lambda: planned(matrix, out=out),
        lambda: restride.stream(lambda m: m * SWAP, {"m": matrix}, out),
    ):
        with (
            pytest.warns(RuntimeWarning, match=CHECKED),
            pytest.raises(restride.UnsupportedError, match=r"class matrix of .* redefines"),
        ):
            call()
        assert not out.any()
    shifted = restride.fuse(lambda m: m.T + 2)
    assert_same(shifted(X), X.T + 2)
    with pytest.warns(RuntimeWarning, match=CHECKED):
        assert_same(shifted(X.view(np.matrix)), X.T + 2)


def test_subclasses_that_change_nothing_are_not_checked(tmp_path):
    mapped = np.memmap(tmp_path / "x", "f4", "w+", shape=(2, 2))
    for x in mapped, X.view(Tagged), torch.nn.Parameter(torch.ones(2, 2), requires_grad=False):
        assert np.array_equal(restride.fuse(lambda x: x.T * 2)(x), x.T * 2)
    with pytest.raises(restride.UnsupportedError, match="attribute mirrored cannot"):
        restride.fuse(lambda x: x.mirrored())(X.view(Tagged))


def test_an_array_with_rules_of_its_own_is_warned_of():
    with pytest.warns(RuntimeWarning, match="class DataArray is traced as a NumPy array"):
        assert_same(restride.fuse(lambda x: x.T)(xarray.DataArray(X)), X.T)


def test_a_refusal_that_the_function_catches():
    def scaled(x):
        try:
            return x / float(x.max())
        except TypeError:
            return x

    with (
        pytest.warns(RuntimeWarning, match=CHECKED),
        pytest.raises(
            restride.UnsupportedError, match="went on after 'the method or attribute max"
        ),
    ):
        restride.fuse(scaled)(X)


def accumulate(x, out=None):
    if out is None:
        return x * 2
    out += x * 2
    return out


def by_rows(x, out=None):
    if out is None:
        return x * 2
    out[0], out[1] = x * 2
    return out


def as_a_whole(x, *, out):
    out[...] = x
    out *= 2


def test_a_function_with_an_out_of_its_own():
    out = np.full((2, 2), 10, "f4")
    for function in accumulate, lambda x, **keywords: accumulate(x, **keywords):
        with (
            pytest.warns(RuntimeWarning, match=CHECKED),
            pytest.raises(restride.UnsupportedError, match="reads its parameter out"),
        ):
            restride.fuse(function)(X, out=out)
    assert (out == 10).all()
    with pytest.warns(RuntimeWarning, match=CHECKED):
        assert_same(restride.fuse(by_rows)(X, out=out), X * 2)
    for function in (
        as_a_whole,
        lambda x, out=None: np.multiply(x, 2, out=out),
        lambda x, out=None: x * 2,
        lambda x, **keywords: np.flip(x[::-1] * 2, 0, **keywords),
    ):
        out[...] = 10
        assert restride.fuse(function)(X, out=out) is out
        assert_same(out, X * 2)
    inner = restride.fuse(accumulate)
    assert_same(restride.fuse(lambda x: inner(x, out=x + 1))(X), accumulate(X, out=X + 1))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", ml_dtypes.bfloat16])
def test_signs_of_zeros_and_nans(dtype):
    x = np.concatenate([noise((999,), dtype), np.array([np.nan, -np.nan, 0.0, -0.0] * 20, dtype)])
    assert_same(restride.fuse(lambda x: (-x, +x))(x), (-x, +x))
    assert_same(restride.plan("-x", {"x": x})(x), -x)
    x = np.array([0.0, -0.0, 1, -1] * 20, dtype)
    for function in np.maximum, np.minimum:
        for bound in 0, x[1], x[::-1]:
            for plain in functools.partial(function, bound), lambda x: function(x, bound):  # noqa: B023
                assert_same(restride.fuse(plain)(x), plain(x))


def test_out_in_plans_and_in_other_keywords():
    out = np.full((2, 2), 10, "f4")
    with pytest.warns(RuntimeWarning, match=CHECKED), pytest.raises(restride.UnsupportedError):
        restride.plan(accumulate, {"x": X})(X, out=out)
    with pytest.warns(RuntimeWarning, match="stream does not give its out"):
        restride.stream(accumulate, {"x": X}, out)
    assert_same(restride.plan(lambda x, out: out.T, {"a": X, "b": X})(out, X, out=out), X.T)
    rolled = restride.fuse(lambda x, **keywords: np.roll(x, 1, **keywords) * 2)
    assert_same(rolled(X, axis=0, out=out), X[::-1] * 2)
    with pytest.warns(RuntimeWarning, match="out gets what it returns"):
        scratch = restride.fuse(lambda x, out=None: np.subtract(x, 1, out=out) / 2)(X, out=out)
    assert_same(scratch, (X - 1) / 2)
    twice = restride.fuse(lambda x, out: (np.multiply(x, 2, out=out), np.add(x, 1, out=out))[1])
    with pytest.warns(RuntimeWarning, match=CHECKED), pytest.raises(restride.UnsupportedError):
        twice(out, out=out)


def test_plans_and_streams_mind_the_class_of_their_inputs():
    def branching(x):
        return x * 2 if isinstance(x, Tagged) else x

    tagged, tensor = X.view(Tagged), torch.from_numpy(X)
    for example in X, tagged:
        plan = restride.plan(branching, {"x": example})
        assert_same([plan(X), plan(tagged)], [X, X * 2])
    assert_same(restride.stream(branching, {"x": tagged}, X * 0), X * 2)
    with pytest.warns(RuntimeWarning, match=CHECKED), pytest.raises(restride.UnsupportedError):
        restride.stream(lambda x: x.transpose(0, 1), {"x": tensor}, X * 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 0.1 / 65536,
        lambda x: 3 / x,
        lambda x: np.multiply(x, 0.1),
        lambda x: np.divide(3, x),
        lambda x: (x.detach().cpu().numpy() if torch.is_tensor(x) else x.real) * 0.1,
    ],
)
def test_each_library_rounds_in_its_own_way(function):
    halves = torch.arange(1, 200).half() * 100
    plan = restride.plan(function, {"x": halves})
    for x in halves, halves.numpy():
        with (
            np.errstate(over="ignore"),
            warnings.catch_warnings(category=DeprecationWarning, action="ignore"),
        ):
            assert_same(np.asarray(plan(x)), np.asarray(function(x)))


def test_a_tensor_as_the_left_operand_of_an_ndarray():
    assert_same(restride.fuse(lambda x: torch.tensor([2.0, 3]) * x)(X), X * np.float32([2, 3]))


def test_a_plain_function_that_cannot_run_is_not_compared(monkeypatch):
    monkeypatch.setenv("RESTRIDE_CHECK", "1")
    with pytest.warns(RuntimeWarning, match="not checked, since the plain function raises Attr"):
        assert_same(restride.fuse(lambda x: x.permute(1, 0))(X), X.T)


GENERATOR = np.random.default_rng(0)


class Crop:
    def __init__(self):
        self.names = [f"{number}.png" for number in range(1000)]
        self.parts = [types.SimpleNamespace(rng=random.Random(0))]

    def __call__(self, x):
        return x[self.parts[0].rng.randrange(2)]


class Jitter:
    def __call__(self, x):
        return x * sum(GENERATOR.random() for _ in range(2))


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: x[random.randrange(2)], "the module random"),
        (lambda x: x[np.random.randint(2)], "np.random"),
        (lambda x: x[int(torch.randint(2, ()))], "PyTorch's generator"),
        (lambda x: x[GENERATOR.integers(2)], "a Generator"),
        (lambda x, rng=torch.Generator(): x[int(torch.randint(2, (), generator=rng))], "a Gen"),  # noqa: B008
        (lambda x: x[np.random.default_rng().integers(2)], "a new np.random.default_rng"),
        (Crop(), "a Random"),
        (Jitter(), "a Generator"),
    ],
)
def test_random_draws_are_warned_of(function, name):
    for make in lambda: restride.fuse(function)(X), lambda: restride.plan(function, {"x": X}):
        with pytest.warns(RuntimeWarning, match=f"{name}.*pass the draw as an argument") as caught:
            make()
        assert [warning.filename for warning in caught] == [__file__]


def test_draws_that_are_arguments_or_seeded_are_not():
    restride.fuse(lambda x, row: x[row] if GENERATOR else x)(X, GENERATOR.integers(2))
    restride.fuse(lambda x: x[np.random.default_rng(0).integers(2)])(X)


@pytest.mark.parametrize("x", [X, torch.from_numpy(X).bfloat16()], ids=["numpy", "torch"])
def test_the_check_that_users_switch_on(monkeypatch, x):
    def function(x):
        return {"rows": x[0] * setting.scale, "count": len(x)}

    setting = types.SimpleNamespace(scale=2)
    unchecked = restride.fuse(function)
    unchecked(x)
    monkeypatch.setenv("RESTRIDE_CHECK", "1")
    fused, planned = restride.fuse(function), restride.plan(function, {"x": x})
    out = x[0] * 0
    for call in fused, planned:
        assert call(x, out=out)["rows"].tolist() == [2, 4]
    setting.scale = 3
    assert unchecked(x)["rows"].tolist() == [2, 4]
    for call in fused, planned:
        with pytest.raises(RuntimeError, match=r"2 of 2 elements differ.* is 2.0 in place of 3.0"):
            call(x, out=out.__imul__(0))
        assert not out.any()
    monkeypatch.setenv("RESTRIDE_CHECK", "yes")
    with pytest.raises(ValueError, match="RESTRIDE_CHECK is 'yes'"):
        restride.fuse(function)(x)


def test_the_check_passes_what_agrees(monkeypatch):
    monkeypatch.setenv("RESTRIDE_CHECK", "1")
    record = np.dtype([("a", "i1"), ("b", "f4", (2,))], align=True)
    for dtype in ">f4", "c8", "g", "M8[s]", "S3", "?", record, ml_dtypes.float8_e4m3fn:
        x = noise((5, 6), dtype)
        restride.fuse(lambda x: (x.T, x[0, 0], x[:0], x.shape))(x)
    x = X.copy()
    assert_same(restride.fuse(lambda x: x.T + 1)(x, out=x), X.T + 1)
    assert_same(restride.fuse(lambda x: x.T)(memoryview(X)), X.T)
    with pytest.raises(RuntimeError, match=r"float32 \(2, 2\) in place of float32 \(2,\)"):
        restride.fuse(lambda x: x[0] if type(x) is np.ndarray else x)(X)


class Lender:
    """It lends writable memory through DLPack, and says otherwise by the array interface."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, True)}


@pytest.mark.parametrize("dtype", ["f4", ml_dtypes.bfloat16])
def test_memory_that_its_exporter_calls_read_only(dtype):
    x, memory = X.astype(dtype), np.zeros((2, 2), "f4")
    immutable = jnp.zeros((2, 2), dtype)
    for out in immutable, Lender(memory):
        with pytest.raises(ValueError, match="read-only"):
            restride.copy(x, out=out)
    assert not immutable.any()
    assert not memory.any()
    assert_same(restride.transpose(jnp.asarray(x)), x.T)
