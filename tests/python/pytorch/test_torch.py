"""A fused function within the rest of PyTorch."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import restride

pytestmark = pytest.mark.filterwarnings("error:restride")

X = torch.arange(24.0).reshape(2, 4, 3)


def in_a_new_process(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_torch_is_imported_only_by_the_user():
    in_a_new_process(
        "import sys, numpy as np, restride\n"
        "f = restride.fuse(lambda x: x.T)\n"
        "[f(np.ones((2, n))) for n in range(5)]\n"
        "assert 'torch' not in sys.modules\n"
        "def late(x):\n"
        "    import torch\n"
        "    return torch.from_numpy(x).t()\n"
        "assert restride.fuse(late)(np.ones((2, 3))).size() == (3, 2)\n"
    )


def test_einops_and_bfloat16_in_a_process_that_has_traced_nothing_else():
    in_a_new_process(
        "import sys, einops, restride, torch\n"
        "sys.modules['ml_dtypes'] = None\n"
        "f = lambda x: einops.rearrange(x, 'y x k -> k y x').clone().mul_(3)[1, 0, 1] + x\n"
        "x = torch.arange(24).reshape(2, 4, 3).bfloat16()\n"
        "assert torch.equal(restride.fuse(f)(x), f(x))"
    )


def test_a_number_is_not_rounded_to_16_bits_first():
    x = torch.tensor([32768, 0], dtype=torch.float16)
    assert restride.fuse(lambda x: x / 65536)(x).tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (lambda x: np.transpose(x, (2, 0, 1)), X.permute(2, 0, 1)),
        (lambda x: np.pad(np.roll(x, 1, 0), 1), F.pad(X.roll(1, 0), (1,) * 6)),
        (lambda x: np.clip(np.maximum(x, 3), 0, 9), X.clamp(3, 9)),
        (lambda x: x[:, ::-1].astype(np.float16).copy(), X.flip(1).half()),
        (lambda x: x.take([2, 0], axis=2).reshape(-1, order="C"), X[..., [2, 0]].flatten()),
        (lambda x: x - np.float32([1, 2, 3]), X - torch.tensor([1.0, 2, 3])),
        (lambda x: restride.flip(x, 0).sub(1), X.flip(0) - 1),
    ],
)
def test_numpys_functions_and_methods_on_a_tensor_give_a_tensor(function, wanted):
    got = restride.fuse(function)(X)
    assert got.dtype == wanted.dtype
    assert torch.equal(got, wanted)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.mean(), "PyTorch's mean"),
        (lambda x: 2**x, "a power other than"),
        (lambda x: x.add(x, alpha=3), "depends on the CPU"),
        (lambda x: x * x[0, 0, 0].item(), "a Python number"),
        (lambda x: torch.tensor(x.tolist()), "reads a tensor's elements"),
        (lambda x: x[x > 0], "a mask"),
        (lambda x: x.__imul__(2), "a view of an argument"),
        (lambda x: x.contiguous().mul_(2), "a view of an argument"),
        (lambda x: x.unsqueeze_(0), "what may be an argument"),
        (lambda x: x.clone().unfold(1, 2, 1).add_(1), "unfolded"),
        (lambda x: x.to("meta"), "the device 'meta'"),
        (lambda x: x * x.data_ptr(), "data_ptr"),
        (lambda x: x.tensor_split(x[0, 0].long()), "a split at the elements"),
        (lambda x: x * torch.nn.Parameter(torch.ones(3)), "requires a gradient"),
    ],
)
def test_what_cannot_be_traced_is_named(function, message):
    with pytest.raises(restride.UnsupportedError, match=message):
        restride.fuse(function)(X)


def test_a_write_that_only_some_strides_allow():
    def halved(x):
        return x.transpose(0, 1).contiguous().div_(2)

    for function in restride.fuse(halved), restride.plan(halved, {"x": X}):
        assert torch.equal(function(X), halved(X))
        with pytest.raises(restride.UnsupportedError, match="a view of an argument"):
            function(X.transpose(0, 1).contiguous().transpose(0, 1))


@pytest.mark.parametrize("index", [-1, 2])
def test_operators_that_take_no_negative_index(index):
    for function in F.embedding, lambda i, x: x.index_select(0, i), lambda i, x: F.one_hot(i, 2):
        with pytest.raises(IndexError, match="out of range"):
            restride.fuse(function)(torch.tensor([0, index]), X[:, 0])


def test_fake_tensors_are_refused():
    with FakeTensorMode() as mode, pytest.raises(restride.UnsupportedError, match="no memory"):
        restride.fuse(planes)(mode.from_tensor(X))


def test_lists_given_to_torch_tensor_promote_as_in_pytorch():
    def function(x):
        a = x[0, 0, 1]
        return [torch.tensor(data) for data in ([a, 0.5], [[a.half()], [1]], [a.long(), a[None]])]

    assert repr(restride.fuse(function)(X)) == repr(function(X))


def test_a_trace_holds_only_for_its_default_type_and_gradient_mode():
    weight, x = torch.nn.Parameter(torch.ones(3)), torch.arange(3)
    scaled, halved = restride.fuse(lambda x: x * (weight + 1)), restride.fuse(lambda x: x / 2)
    with torch.no_grad():
        scaled(x)
    with pytest.raises(restride.UnsupportedError, match="requires a gradient"):
        scaled(x)
    assert halved(x).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert halved(x).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def planes(x):
    return x.permute(2, 0, 1) / 255


@pytest.mark.filterwarnings("ignore:Dynamo does not know")
def test_within_torch_compile():
    fused, lenient = restride.fuse(planes), restride.fuse(planes, fallback=True)
    plan = restride.plan("flip(x)", {"x": X})

    def model(x):
        return fused(x + 1) * lenient(restride.copy(plan(x)))

    compiled = torch.compile(model, backend="eager")
    for x in X, X * 2:
        assert torch.equal(compiled(x), planes(x + 1) * planes(x.flip(0, 1, 2)))
    assert fused.cache_info()[:2] == (1, 1)


def tangent_of(function):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(X, X * 2))).tangent


def gradient_of(function):
    x = X.clone().requires_grad_()
    return torch.autograd.grad(function(x).sum(), x)[0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda f: torch.jit.trace(lambda x: f(x), X, check_trace=False)(X * 2), "jit.trace"),
        (lambda f: make_fx(lambda x: f(x))(X)(X * 2), "recording a graph"),
        (tangent_of, "tangent"),
        (lambda f: torch.func.jvp(f, (X,), (X * 2,))[1], "tangent|no memory"),
        (lambda f: torch.vmap(f)(torch.stack([X, X * 2])), "no memory of its own"),
        (gradient_of, "requires a gradient"),
    ],
)
def test_what_would_lose_the_call_raises_or_falls_back(use, message):
    fused, lenient = restride.fuse(planes), restride.fuse(planes, fallback=True)
    fused(X), lenient(X)
    with pytest.raises(restride.UnsupportedError, match=message):
        use(fused)
    with pytest.warns(RuntimeWarning, match=message):
        assert torch.equal(use(lenient), use(planes))
