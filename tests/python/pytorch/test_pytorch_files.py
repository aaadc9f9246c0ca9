"""The command on the files that PyTorch writes."""

import argparse
import collections
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

TYPES = """bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 float8_e4m3fn float8_e5m2 float8_e8m0fnu"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def restride(*words, status=0):
    command = Path(sys.executable).with_name("restride")
    done = subprocess.run([command, *words], capture_output=True, text=True)
    assert (done.returncode, bool(done.stderr)) == (status, bool(status)), done.stderr
    return done.stdout + done.stderr


def bits(tensor):
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().reshape(-1))
    return tensor.dtype, tensor.shape, bytes(flat.view(torch.uint8).tolist())


def assert_converts(path, wanted, *options):
    restride("map", path, *options, "-o", "out.safetensors")
    got = load_file("out.safetensors")
    assert {name: bits(x) for name, x in got.items()} == {n: bits(x) for n, x in wanted.items()}


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_training_checkpoint(protocol):
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 2), torch.nn.BatchNorm2d(4))
    model = model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(2, 3, 5, 5)).sum().backward()
    optimizer.step()
    others = {
        "epoch": 3,
        "loss": np.float64(0.5),
        "args": argparse.Namespace(sizes={1, 2}, kinds=frozenset("ab"), dtype=torch.half),
        "random": np.random.RandomState(0).get_state(),
        "notes": [b"bytes", bytearray(b"more"), 2**80, -1, 1e-3, "text" * 99, None],
    }
    state = optimizer.state_dict()
    checkpoint = {"model": model.state_dict(), "optimizer": state, **others}
    torch.save(checkpoint, "model.pt", pickle_protocol=protocol)

    (listed,) = json.loads(restride("info", "--json", "model.pt"))
    problems = {entry["name"] for entry in listed["tensors"] if "problem" in entry}
    assert problems == {*others, "optimizer.param_groups"}
    wanted = {f"model.{name}": x for name, x in model.state_dict().items()}
    for number, moments in state["state"].items():
        wanted |= {f"optimizer.state.{number}.{name}": x for name, x in moments.items()}
    assert_converts("model.pt", wanted, "-r", "drop * if not tensor")


def test_every_type():
    raw = torch.arange(96, dtype=torch.uint8).reshape(4, 24)
    tensors = {
        name: (raw % 2 if name == "bool" else raw.clone()).view(getattr(torch, name)).T[1:]
        for name in TYPES.split()
    }
    torch.save(tensors, "model.pth")
    assert_converts("model.pth", tensors)


@pytest.mark.parametrize("has_checksums", [True, False])
def test_views_and_shared_storage(has_checksums):
    base = torch.randn(6, 10, 14)
    marked = base[2].clone()
    marked.note = "an attribute"
    tensors = collections.defaultdict(
        list,
        base=base,
        tied=base,
        row=base[3],
        permuted=base.permute(2, 0, 1),
        sliced=base[1::2, 3:, ::3].transpose(0, 1),
        expanded=base[:, :1].expand(2, 6, 5, 14),
        windows=base.unfold(2, 4, 1),
        diagonal=base.diagonal(dim1=0, dim2=2),
        scalar=base[5, 9, 13],
        empty=base[:, 10:],
        nothing=torch.empty(0, 3),
        parameter=torch.nn.Parameter(base[1]),
        buffer=torch.nn.Buffer(base[4].clone()),
        marked=marked,
    )
    torch.serialization.set_crc32_options(has_checksums)
    try:
        torch.save(tensors, "größe.bin")
    finally:
        torch.serialization.set_crc32_options(True)
    assert_converts("größe.bin", tensors)
    assert_converts("größe.bin", tensors, "--memory", "4K")


def test_one_tensor():
    x = torch.randn(3, 4, dtype=torch.complex128).T
    torch.save(x, "x.pt")
    restride("run", "x[::-1]", "x.pt", "-o", "x.npy")
    assert np.array_equal(np.load("x.npy"), x.numpy()[::-1])


def test_shards_and_tensor_parallel_files():
    weight, norm = torch.randn(4, 6).bfloat16(), torch.randn(6)
    for i, part in enumerate(weight.chunk(2, 1)):
        torch.save({"w": part, "norm": norm, f"own{i}": norm}, f"consolidated.0{i}.pth")
    wanted = {"w": weight, "norm": norm, "own0": norm, "own1": norm}
    assert_converts("consolidated.*.pth", wanted, "-r", "merge w along 1")

    places = dict.fromkeys(wanted, "consolidated.01.pth") | {"own0": "consolidated.00.pth"}
    Path("pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))
    assert_converts("pytorch_model.bin.index.json", wanted | {"w": weight[:, 3:]})


class Scaled(torch.Tensor):
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: x.to_sparse(), "_rebuild_sparse_tensor"),
        (lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8), "_rebuild_qtensor"),
        (lambda x: x.to("meta"), "_rebuild_meta_tensor"),
        (lambda x: x.as_subclass(Scaled), "Scaled"),
        (lambda x: x.cfloat().conj(), "conjugated"),
        (lambda x: x.cfloat().conj().imag, "negated"),
        (lambda x: x.view(torch.complex32), "has the type torch.complex32"),
        (lambda x: torch.nn.Linear(2, 2), "torch.nn.modules.linear.Linear; of a model, save its"),
    ],
)
def test_what_is_no_plain_tensor(make, message):
    with warnings.catch_warnings(action="ignore"):
        torch.save(make(torch.ones(2, 2)), "x.pt")
    assert message in restride("map", "x.pt", "-o", "x.safetensors", status=2)


@pytest.mark.parametrize("protocol", [2, 4])
def test_the_old_format_converts_as_the_message_says(protocol):
    tensors = {"w": torch.randn(3)}
    torch.save(tensors, "old.pt", _use_new_zipfile_serialization=False, pickle_protocol=protocol)
    message = restride("info", "old.pt", status=1)
    assert "from before PyTorch 1.6" in message
    if protocol == 2:
        exec(message.split("Python: ")[1], {"torch": torch, "OLD": "old.pt", "NEW": "new.pt"})
        assert_converts("new.pt", tensors)
