"""What cannot be traced: the error, and fuse(fallback=True)."""

import pickle
import random
import warnings

import numpy as np
import pytest
import torch

import restride
from oracle import sample
from strategies import assert_same

X = sample((4, 6), "float32", 1)
LINE = r"test_fallback.py:\d+, in centred: return x - x.mean\(\)"


def centred(x):
    return x - x.mean()


@pytest.mark.parametrize("x", [X, torch.from_numpy(X)], ids=["numpy", "torch"])
def test_the_error_names_the_line_and_the_option(x):
    with pytest.raises(restride.UnsupportedError) as caught:
        restride.fuse(lambda x: centred(x.T))(x)
    caught.match(LINE)
    assert "fallback=True" in str(caught.value)


def test_an_error_of_another_library_gets_the_same_as_notes():
    with pytest.raises(TypeError, match=r"(?s)bytes-like.*test_fallback.py.*fallback=True"):
        restride.fuse(lambda x: np.frombuffer(x, "u1"))(X)


def test_it_warns_once_and_does_not_trace_again():
    calls = []
    fused = restride.fuse(lambda x: calls.append(0) or centred(x), fallback=True)
    with pytest.warns(RuntimeWarning, match=f"(?s)without fusing.*mean.*{LINE}") as caught:
        results = [fused(X[:, :width]) for width in (6, 6, 5, 4)]
    assert [warning.filename for warning in caught] == [__file__]
    assert_same(results, [centred(X[:, :width]) for width in (6, 6, 5, 4)])
    assert len(calls) == 1 + 4


def test_new_arguments_do_not_trace_it_for_ever():
    calls = []
    fused = restride.fuse(lambda x, k: calls.append(0) or centred(x) * k, fallback=True)
    with pytest.warns(RuntimeWarning):
        [fused(X, k / 2) for k in range(100)]
    assert len(calls) < 115


class Numbers(enumerate):
    def __next__(self):
        return super().__next__()[1]

    def __repr__(self):
        return "numbers"


def in_place(x):
    x *= 2
    return x


@pytest.mark.parametrize(
    ("function", "make", "reason"),
    [
        (lambda x, axes: x.mean(tuple(axes)), lambda: (X, {0}), "neither an array nor hashable"),
        (lambda n: np.ones(n), lambda: (3,), "needs an array"),
        (lambda x: x.T, lambda: (np.array([[None, 1]]),), "Python objects"),
        (lambda x: x * x, lambda: (np.array([[1, 2], [3, 4]]).view(np.matrix),), "redefines"),
        (lambda x: x[random.randrange(4)] + random.random(), lambda: (X,), "random numbers"),
        (lambda x, s: x[s[0] : s[0] + 3], lambda: (X, np.array([2])), "out of range"),
        (lambda x, it: np.sort(x * sum(it)), lambda: (X, Numbers(X[0])), "an iterator"),
        (lambda d: d.pop("x").T, lambda: ({"x": X},), "changes a list"),
        (lambda x, cycle: x.T, lambda: (X, (a := [], a.append(a))), "RecursionError"),
        (in_place, lambda: (X.copy(),), "a view of an argument"),
    ],
)
def test_it_gives_what_the_plain_function_does(function, make, reason):
    def results(function):
        random.seed(0)
        return repr([(function(*(arguments := make())), arguments) for _ in range(3)])

    with pytest.warns(RuntimeWarning, match=reason):
        assert results(restride.fuse(function, fallback=True)) == results(function)


@pytest.mark.parametrize("last", [np.sin, np.negative])
def test_a_function_with_a_state(last):
    class Total:
        total = 0

        def add(self, x):
            self.total = self.total + x
            return last(self.total)

    fused = restride.fuse(Total().add, fallback=True)
    with pytest.warns(RuntimeWarning, match="numpy.sin|in an attribute"):
        assert_same([fused(X), fused(X)], [last(X), last(X + X)])


def test_a_wrong_call_raises_the_plain_error_and_is_forgotten():
    fused = restride.fuse(lambda x: x.reshape(2, -1), fallback=True)
    with warnings.catch_warnings(action="error"):
        with pytest.raises(ValueError, match="cannot reshape array of size 3"):
            fused(np.ones(3))
        fused(np.ones(4))
    assert fused.cache_info().currsize == 1


@pytest.mark.filterwarnings("ignore:restride")
def test_out_and_pickle():
    fused, out = pickle.loads(pickle.dumps(restride.fuse(centred, fallback=True))), X * 0
    assert fused(X, out=out) is out
    assert_same(out, centred(X))
    for function in (
        lambda x, **k: np.sin(x, out=k["out"]),
        lambda x, **k: np.sin(np.roll(x, 0, **k)),
    ):
        assert_same(restride.fuse(function, fallback=True)(X, out=out), np.sin(X))
    with pytest.raises(ValueError, match="1 outputs, but out has 2"):
        fused(X, out=(out, out))
    assert_same(restride.fuse(lambda x: fused(x).T, fallback=True)(X), centred(X).T)
