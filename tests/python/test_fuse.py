"""Tracing, and the cache."""

import builtins
import collections
import dataclasses
import pickle
import threading
import types

import einops
import numpy as np
import pytest
import torch

import restride
from oracle import noise, sample
from strategies import assert_same

X = sample((4, 6, 2), "float32", 1)
Pair = collections.namedtuple("Pair", "first second")


def through_views(x):
    y = x.copy()
    rows, turned = list(y), np.moveaxis(y, 0, -1)[::-1]
    turned[0] += 1
    rows[2][:, [1, 0]] = rows[1]
    return y, turned, rows[2]


def scaled_in_place(x):
    y = x.astype(np.float16).transpose(2, 0, 1)
    same = y
    y /= np.float32(7)
    np.clip(y, 1, 9, out=y)
    return same


@pytest.mark.parametrize(
    "function",
    [
        scaled_in_place,
        lambda x: x / 255 if isinstance(x, np.ndarray) else x,
        lambda x: einops.rearrange(x, "(a b) c d -> d b (c a)", a=2),
        lambda x: np.divide(x.astype("u1"), [3, 255], dtype=np.float32),
        lambda x: np.add(y := x[..., [1, 0]], 1, out=y),
        lambda x: np.array([x.astype("i8") + 2**60, x], dtype="i8"),
        lambda x: np.hstack([x, X], dtype=">i2", casting="unsafe"),
        lambda x: (
            np.fft.fftshift(x[1:]),
            np.fft.ifftshift(x[1:], 0),
            np.append(x, 1),
            np.round(a=x),
        ),
        lambda x: [
            f(y)
            for f in (np.atleast_1d, np.atleast_2d, np.atleast_3d)
            for y in (x, x[0], x[0, 0], x[0, 0, 0])
        ],
        lambda x: np.ascontiguousarray(np.asarray(x, dtype="f8").T),
        lambda x: np.array([row.T for row in x], np.int16),
        lambda x: (
            -x,
            +x,
            -x.astype("u1"),
            np.maximum(x, 9),
            np.minimum(50, x),
            np.round(x),
            x.round(),
        ),
        lambda x: np.hsplit(x, 2) + np.vsplit(x, [1]) + np.dsplit(x, 2) + [np.rollaxis(x, 2)],
        lambda x: np.concatenate(
            [x, np.zeros_like(x), np.full_like(x, 3, dtype="i1"), X], out=None
        ),
        lambda x: x.reshape(len(x), np.shape(x)[1], x.size // 24, *[1] * np.ndim(x)).copy(
            order="C"
        ),
        lambda x: x[np.int64(1), range(3), np.newaxis, np.uint8(0) :],
        lambda x: (
            x.view("<u2").byteswap(),
            x.view(dtype=np.int32),
            x.view("M8[s]"),
            x.astype(x.dtype),
        ),
        lambda x: (
            np.float64(2) / x,
            [1, 2] - x,
            x * float("-inf"),
            x * 1e-300,
            np.divide(x, -0.0),
        ),
        lambda x: (x.mT, x.flatten("F"), x.take([1, 0], axis=2), x.clip(max=9), np.copy(x), X),
        lambda x: np.pad(x, 1, mode="constant", constant_values=np.float32(7)),
        through_views,
        lambda x: (s := x[0, 0, 0] * 2, np.expand_dims(s, 0).__iadd__(1)),
        lambda x: (i := x.astype("i8"))[0, 0, 0] - i[1, 1, 1],
        lambda x: (x[X > 20], x[[0, 3], :, [1, 0]], x[np.ix_([3, 1], [0, 5])], x.take(range(4), 1)),
        lambda x: X[(x > 9).astype("i1"), 2],
    ],
)
def test_unchanged_numpy_code(function):
    with np.errstate(all="ignore"):
        assert_same(restride.fuse(function)(X), function(X), computed=True)


def through_a_view(x):
    y = x.copy()
    flat = y.reshape(-1)
    flat += 1
    return y


def through_what_may_be_a_copy(x):
    y = x.T.astype("f8")
    z = np.ascontiguousarray(y)
    z /= 255
    return y


def into_the_argument(x):
    x[0] *= 2


def changing_kind(x):
    y = x.astype(np.uint8)
    y /= 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.sort, "numpy.sort cannot be traced"),
        (np.exp, "numpy.exp cannot"),
        (np.add.reduce, "numpy.add.reduce cannot"),
        (np.linalg.diagonal, "numpy.linalg.diagonal cannot"),
        (lambda x: x.sum(), "attribute sum cannot"),
        (lambda x: x**3, "numpy.power, other than"),
        (lambda x: x @ x, "numpy.matmul cannot"),
        (lambda x: x if x[0, 0, 0] else -x, "the truth"),
        (lambda x: x * float(x[0, 0, 0]), "a Python number"),
        (lambda x: np.add(x, 1, where=True), "numpy.add with where="),
        (lambda x: np.add(x, 1, out=np.empty_like(X)), "add with out=, or in place"),
        (lambda x: np.pad(x, 1, "mean"), "pad: this mode"),
        (lambda x: np.pad(x, 1, print), "type builtin_function_or_method"),
        (lambda x: np.asfortranarray(x), "into a NumPy array"),
        (lambda x: x[x > 0], "a mask"),
        (lambda x: x.copy().__setitem__(([0], [1]), 1), "through several arrays"),
        (lambda x: x[True, [0], [1]], "True or False"),
        (lambda x: x[(s := x.astype(int)[0, 0, 0]) : s + 2 : -1], "a negative step"),
        (lambda x: np.einsum("ijk->ij", x), "more than permute"),
        (lambda x: x[(x > 0).astype(int)[0, 0, 0] :], "a slice whose length depends"),
        (lambda x: torch.exp(x), "PyTorch's exp"),
        (lambda x: np.atleast_2d(x, x), "atleast_2d with these arguments"),
        (lambda x: x.astype("c8").round(), "an operand of type complex64"),
        (lambda x: (x, types.SimpleNamespace(y=x)), "a result in a SimpleNamespace"),
        (pickle.dumps, "pickle"),
        (through_what_may_be_a_copy, "changed in place through another"),
        (through_a_view, "changed in place through another"),
        (into_the_argument, "multiply into what may be a view of an argument"),
    ],
)
def test_what_cannot_be_traced_is_named(function, message):
    with pytest.raises(restride.UnsupportedError, match=message):
        restride.fuse(function)(X)


def test_wrong_functions():
    with pytest.raises(TypeError, match="from float64 to uint8"):
        restride.fuse(changing_kind)(X)
    with pytest.raises(IndexError, match="too many indices"):
        restride.fuse(lambda x: x.copy().__setitem__(np.s_[:, :, :, :], x))(X)
    with pytest.raises(TypeError, match="the result must be arrays"):
        restride.fuse(lambda x: x.shape)(X)
    with pytest.raises(TypeError, match="needs an array among its arguments"):
        restride.fuse(lambda holder: holder.image.T)(type("Holder", (), {"image": X})())
    leaked = []
    restride.fuse(lambda x: leaked.append(x) or x)(X)
    for use in (lambda: leaked[0].T, lambda: restride.fuse(lambda x: leaked[0])(X)):
        with pytest.raises(restride.UnsupportedError, match="outside its own call"):
            use()


def test_numpy_is_left_as_it_was_and_works_meanwhile():
    before, seen = [dict(vars(module)) for module in (np, torch, builtins)], []

    def function(x):
        thread = threading.Thread(target=lambda: seen.append(np.asarray([1], "i1")))
        thread.start(), thread.join()
        raise KeyError

    with pytest.raises(KeyError):
        restride.fuse(function)(X)
    assert_same(seen[0], np.ones(1, "i1"))
    fused = restride.fuse(lambda x: x[: len(x) // 2])
    fused(X), fused(X[1:])
    for module, names in zip((np, torch, builtins), before, strict=True):
        assert all(vars(module)[name] is thing for name, thing in names.items())


def test_arguments_and_results_may_nest():
    @restride.fuse
    def function(batch, *, extra, axis=0):
        return {
            "pair": Pair(np.stack(batch["images"], axis), extra.T),
            "count": len(batch["images"]),
        }

    result = function({"images": [X, X[::-1]], "name": "a"}, axis=1, extra=X[0])
    assert_same(result["pair"], [np.stack([X, X[::-1]], 1), X[0].T])
    assert (type(result["pair"]), result["count"]) == (Pair, 2)
    out = np.empty((4, 2, 6, 2), "f4"), np.empty((2, 6), "f4")
    result = function({"images": [X, X]}, axis=1, extra=X[1], out=out)
    assert result["pair"].first is out[0]
    assert_same(out[1], X[1].T)
    weights = collections.OrderedDict(a=X, b=Pair(X[0], X[1]))
    weights.move_to_end("a")
    result = restride.fuse(lambda w: collections.OrderedDict(a=w["a"].T, b=w["b"].second))(weights)
    assert_same(list(result.values()), [X.T, X[1]])
    with pytest.raises(TypeError, match="type set is neither an array nor hashable"):
        function({"images": [X]}, extra=X, axis={1})


def test_fused_and_eager_functions_join_the_pass_that_calls_them():
    inner = restride.fuse(lambda x, k: np.rot90(x, k))
    outer = restride.fuse(lambda x: restride.take(X[:, 0, 0], restride.clip(inner(x, k=1), 0, 3)))
    indices = noise((3, 5), "int8")
    assert_same(outer(indices), X[:, 0, 0][np.rot90(indices).clip(0, 3)])
    assert (inner.cache_info().misses, outer.cache_info().misses) == (0, 1)


def test_methods():
    class Model:
        @restride.fuse
        def mirror(self, x):
            """Mirrors."""
            return np.flip(x, self.axis)

    for axis in range(2):
        model = Model()
        model.axis = axis
        assert_same(model.mirror(X), np.flip(X, axis))
    assert (Model.mirror.__name__, Model.mirror.__doc__) == ("mirror", "Mirrors.")


@pytest.mark.parametrize("options", [{}, {"slots": True}, {"frozen": True}])
def test_dataclasses(options):
    @dataclasses.dataclass(**options)
    class Scaler:
        factors: np.ndarray
        axis: int = 0

        @restride.fuse
        def apply(self, x):
            return Scaler(np.flip(x, self.axis) * self.factors, x.ndim)

    scaler = Scaler(np.float32([2, 3]))
    for axis in 0, 1, 2, 1:
        scaler.factors[0] += 1
        object.__setattr__(scaler, "axis", axis)
        result = scaler.apply(X)
        assert (type(result), result.axis) == (Scaler, 3)
        assert_same(result.factors, np.flip(X, axis) * scaler.factors)


def test_dataclasses_that_are_more():
    Output = dataclasses.make_dataclass("Output", ["image"], bases=(dict,))
    with pytest.raises(TypeError, match="neither an array nor hashable"):
        restride.fuse(lambda output: output.image)(Output(X))
    with pytest.raises(restride.UnsupportedError, match="a result in a Output"):
        restride.fuse(lambda x: Output(x))(X)
    as_array = {"__array__": lambda self, dtype=None, copy=None: self.data}
    Image = dataclasses.make_dataclass("Image", ["data"], namespace=as_array)
    assert_same(restride.fuse(lambda image: np.asarray(image).T)(Image(X)), X.T)
    Setting = dataclasses.make_dataclass("Setting", ["factors"], frozen=True)
    scale = restride.fuse(lambda x, setting: x * setting.factors[0])
    assert [scale(np.int8([1]), Setting((k,))).dtype for k in (2, 2.0)] == ["int8", "float64"]


@pytest.mark.filterwarnings("error:restride")
def test_a_change_to_a_container_is_warned_of_unless_that_is_returned():
    def flip(sample):
        sample["image"] = sample["image"][::-1]
        return sample

    assert_same(restride.fuse(flip)({"image": X})["image"], X[::-1])
    with pytest.warns(RuntimeWarning, match="changes a list, a dict or a dataclass"):
        restride.fuse(lambda sample: flip(sample)["image"])({"image": X})


def test_plain_values_among_the_results():
    def function(x):
        return x.mT, x.shape, x.dtype, x.device, slice(x.shape[0]), None, {"name": "a"}

    fused = restride.fuse(function)
    for length in range(1, 5):
        x = torch.ones(length, 2)
        assert repr(fused(x)[1:]) == repr(function(x)[1:])


def test_a_window_that_an_input_places_must_lie_within_the_array():
    fused = restride.fuse(lambda x, corner: x[corner[0] + 1 : corner[0] + 1 + 2, 1:])
    assert_same(fused(X, np.array([1])), X[2:4, 1:])
    for start in 2, -2:
        with pytest.raises(IndexError, match="out of range"):
            fused(X, np.array([start]))


def test_the_key_tells_apart_whatever_acts_differently():
    scale = restride.fuse(lambda x, factor: x * factor)
    x = np.arange(-3, 3, dtype="int8")
    factors = [
        1,
        1.0,
        True,
        0.0,
        -0.0,
        np.nan,
        np.float32(0),
        np.float32(-0.0),
        np.int16(1),
        [1],
        (1.0,),
    ]
    for factor in factors * 2:
        assert_same(scale(x, factor), x * factor, computed=True)
    assert scale.cache_info()[:2] == (len(factors), len(factors))
    for other in x[::-1], x[1:], x.view("u1"), x.copy():
        assert_same(scale(other, 1), other)
    assert scale.cache_info().misses == len(factors) + 3

    scale.cache_clear()
    assert scale.cache_info() == (0, 0, 256, 0)

    Setting = dataclasses.make_dataclass("Setting", ["factor"], frozen=True)
    by_setting = restride.fuse(lambda x, setting: x * setting.factor)
    assert [by_setting(x, Setting(factor)).dtype for factor in (2, 2.0)] == ["int8", "float64"]

    widths = np.array([1, 0])
    assert restride.pad(x, widths).size == 7
    widths[1] = 5
    assert restride.pad(x, widths).size == 12


def test_the_cache_is_bounded_and_keeps_what_is_used():
    traces = []
    shift = restride.fuse(lambda x, by: traces.append(by) or x + by)
    for by in range(1, 1000):
        shift(X, float(by)), shift(X, 0.0)
    assert traces.count(0) == 1
    assert shift.cache_info().currsize == shift.cache_info().maxsize == 256
