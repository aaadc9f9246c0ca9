"""Arrays from everywhere, `out`, and wrong calls."""

import array
import os
import re
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

import restride
from oracle import noise
from strategies import assert_same

X = noise((5, 6, 4), "int16")


class Exporter:
    """Offers only DLPack."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.device, 0


class OldExporter(Exporter):
    def __dlpack__(self):
        return self.array.__dlpack__()


def test_protocols(tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", X.dtype, X.shape)
    for thing in mapped, memoryview(mapped), Exporter(mapped), OldExporter(mapped):
        mapped[:] = 0
        assert restride.copy(X[::-1], out=thing) is thing
        assert_same(restride.transpose(thing), X[::-1].T)
    assert_same(restride.copy(np.load(tmp_path / "x.npy", "r")), X[::-1])
    assert_same(restride.flip(array.array("h", [1, 2])), np.array([2, 1], "i2"))
    assert_same(restride.transpose([[1, 2]]), np.array([[1], [2]]))
    assert_same(restride.copy(np.float32(2)), np.array(2, "f4"))


def test_bfloat16_takes_steps():
    x = X.astype(ml_dtypes.bfloat16)
    assert_same(restride.fuse(lambda x: (x.T * 3).astype(np.float32))(x), (x.T * 3).astype("f4"))
    assert_same(restride.astype(X, ml_dtypes.bfloat16), x)


TORCH_TYPES = "bool uint8 int16 uint32 int64 float16 bfloat16 float32 float64 complex64 float8_e5m2"


@pytest.mark.parametrize("name", TORCH_TYPES.split())
def test_a_torch_tensor_gives_one(name):
    x = torch.from_numpy(X.astype("f4")).to(getattr(torch, name))[1:, ::2]
    wanted = x.permute(2, 0, 1).contiguous()
    out = torch.empty_like(x).permute(2, 0, 1)
    for got in (
        restride.transpose(x, (2, 0, 1)),
        restride.fuse(lambda x: x.permute(2, 0, 1).contiguous())(x),
        restride.plan("moveaxis(x, -1, 0)", {"x": x})(x),
        restride.copy(x.permute(2, 0, 1), out=out),
    ):
        assert (type(got), got.dtype, got.shape) == (torch.Tensor, x.dtype, wanted.shape)
        assert torch.equal(got.contiguous().view(torch.uint8), wanted.view(torch.uint8))
    assert got is out
    assert restride.copy(x[:0]).shape == x[:0].shape
    assert restride.copy(x[0, 0, 0]).shape == ()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (
            (x.permute(2, 0, 1).float() / 256 - torch.tensor([0.5] * 6)).unsqueeze(0).contiguous()
        ),
        lambda x: (
            torch.cat([x.flip(0, 1), torch.flip(x, dims=[2]).clone()], dim=x.dim() - 1).to(
                torch.int64
            )
            * 3
        ),
        lambda x: torch.stack([x[0, [1, 0]], x[1, :2].detach()], 1).double().clamp(max=5).half(),
    ],
)
def test_torch_code(function):
    x = torch.from_numpy(X)
    got, wanted = restride.fuse(function)(x), function(x)
    assert got.dtype == wanted.dtype
    assert torch.equal(got, wanted)


def test_autograd_sees_that_out_was_written():
    weight, x = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * x).sum()
    restride.copy(torch.zeros(3), out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_planned_function_gets_its_inputs_by_name_if_it_can():
    inputs = {"y": X[1], "x": X[0]}
    assert_same(restride.plan(lambda x, y: x.T, inputs)(X[1], X[0]), X[0].T)
    assert_same(restride.plan(lambda a, b: a.T, inputs)(X[1], X[0]), X[1].T)
    with pytest.raises(TypeError, match="traced on NumPy's arrays"):
        restride.plan(lambda x: x.transpose(0, 1), {"x": X[0]})(torch.from_numpy(X[0]))


def test_torch_mixes_with_numpy():
    x, mean = torch.from_numpy(X), torch.tensor([1.0, 2, 3, 4])
    fused = restride.fuse(
        lambda x, y: (np.concatenate([x, y]).astype(np.float32) - mean).astype(torch.bfloat16)
    )
    assert torch.equal(fused(x, X), (torch.cat([x, x]).float() - mean).bfloat16())
    assert torch.equal(restride.reshape(x, x.shape[::-1]), x.reshape(4, 6, 5))
    assert torch.equal(restride.repeat(x, torch.tensor([1, 0, 2, 0]), 2), x[..., [0, 2, 2]])
    with torch.no_grad():
        assert torch.equal(restride.copy(torch.nn.Parameter(mean)), mean)


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (np.array([None]), "hold Python objects"),
        (np.zeros(2, "i4,O"), "hold Python objects"),
        (np.array(["a"], np.dtypes.StringDType()), "not supported"),
        (np.zeros(2, "V0"), "have 0 bytes"),
        (np.ma.masked_array([1]), "lose its mask"),
        (Exporter(X, device=2), "device type 2"),
        (torch.empty(2, device="meta"), "on the device 'meta'"),
        (torch.ones(2, requires_grad=True), "use .detach"),
        (torch.ones(2, dtype=torch.complex64).conj(), "lazy conjugate"),
        (torch.ones(2, dtype=torch.complex64).conj().imag, "lazy conjugate or negation"),
        (torch.ones(2).to_sparse(), "sparse"),
    ],
)
def test_refused_arrays(thing, message):
    with pytest.raises(restride.UnsupportedError, match=message):
        restride.copy(thing)


def test_out():
    plan = restride.plan("split(x, 2, 1)", {"x": X})
    out = np.empty_like(X)
    halves = out[:, 3:], out[:, :3]
    assert all(a is b for a, b in zip(plan(X, out=halves), halves, strict=True))
    assert_same(out, np.roll(X, 3, 1))
    assert_same(restride.roll(out, 3, 1, out=out), X)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (
            lambda p, y: p(X, out=y[1:]),
            ValueError,
            r"output 0 has shape \(4, 6, 4\) but must have \(5, 6, 4\)",
        ),
        (lambda p, y: p(X, out=y.view("u2")), TypeError, "has type uint16 but must have int16"),
        (lambda p, y: p(X, out=np.broadcast_to(y, y.shape)), ValueError, "read-only"),
        (lambda p, y: p(X, out=Exporter(np.broadcast_to(y, y.shape))), ValueError, "read-only"),
        (
            lambda p, y: p(X, out=torch.from_numpy(y)[:1].expand(5, 6, 4)),
            ValueError,
            "overlaps itself",
        ),
        (lambda p, y: p(X, out=(y, y)), ValueError, "1 outputs, but out has 2"),
        (lambda p, y: restride.fuse(lambda x: x[1.0])(X), IndexError, "1.0 is no integer"),
        (lambda p, y: restride.fuse(lambda x: x * 2**70)(X), OverflowError, "overflows"),
        (lambda p, y: restride.hstack([X], dtype="i1", casting="safe"), TypeError, "safe cast"),
        (lambda p, y: p(X, out=3), TypeError, "out must be an array"),
        (lambda p, y: p(X, y), TypeError, r"takes 1 inputs \(x\), not 2"),
        (lambda p, y: p(x=X), TypeError, "in order"),
        (lambda p, y: p([X]), TypeError, "x must be an array, not a list"),
        (lambda p, y: p(X[1:], out=y), ValueError, "input 0 has shape"),
        (
            lambda p, y: p(X.astype("M8[s]"), out=y),
            TypeError,
            r"has type datetime64\[s\] but must have int16",
        ),
        (lambda p, y: p.run_window(X, out=y, window=np.s_[::2]), ValueError, "slices of step 1"),
        (lambda p, y: p.run_window(X, out=y, window=(), output=1), IndexError, "no output 1"),
        (lambda p, y: restride.take(X, np.array([0, 1, 2, 3, 5]), 0, y), IndexError, "index 5"),
        (lambda p, y: restride.copy(X, out=y, backend="cuda"), ValueError, "no back end 'cuda'"),
        (lambda p, y: restride.copy(X, out=y, threads=0), ValueError, "threads is 0"),
        (lambda p, y: restride.plan("x", {"x": X}, device=0), ValueError, "device is 0"),
        (lambda p, y: restride.plan("x", X), TypeError, "inputs must be a dict"),
        (
            lambda p, y: restride.plan("x.T +", {"x": X}),
            restride.ExpressionError,
            r"line 1, column 6:\n  x.T \+\n       \^",
        ),
        (lambda p, y: restride.plan("flop(x)", {"x": X}), SyntaxError, "flip"),
        (lambda p, y: restride.tile(X, (2**20, 2**20, 2**8)), MemoryError, "allocate"),
    ],
)
def test_wrong_calls_write_nothing(call, kind, message):
    out = np.zeros_like(X)
    with pytest.raises(kind, match=message):
        call(restride.plan("flip(x)", {"x": X}), out)
    assert not out.any()


@pytest.mark.parametrize("backend", ["gles", "gles-fragment"])
def test_a_named_back_end_always_runs(backend):
    assert backend in [device.backend for device in restride.devices()]
    plan = restride.plan("x.T", {"x": X}, backend=backend, device=0)
    assert "void main()" in plan.explain()
    assert "runs on the CPU" not in plan.explain()
    assert_same(plan(X), X.T)
    assert_same(restride.flip(X, 1, backend=backend), X[:, ::-1])
    with pytest.raises(restride.UnsupportedError, match="float64 arithmetic"):
        restride.fuse(backend=backend)(lambda x: x / 3)(X)


def test_threads_and_explain():
    x = np.empty((2000, 2000), "f4")
    assert "3 threads" in restride.plan("x.T", {"x": x}, threads=3).explain()
    assert restride.devices()[0][::2] == ("cpu", restride.devices()[0].threads)


ROOT = Path(__file__).parents[2]


def test_the_example_of_a_data_loader(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    (code,) = (code for code in examples if "DataLoader" in code)
    (script := tmp_path / "loader.py").write_text(code)
    environment = os.environ | {"RESTRIDE_CHECK": "1"}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert done.stdout == "torch.Size([16, 3, 224, 224])\n" * 4, done.stderr
    exec(code, names := {})
    photos = names["Photos"]()
    for index in range(len(photos)):
        photos[index]
    assert names["augment"]._traces <= 6
