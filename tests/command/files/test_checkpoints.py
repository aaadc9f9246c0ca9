"""PyTorch's format, and the indices of shards."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors
from numpy.lib.stride_tricks import as_strided

from checkpoints import call, checkpoint, name, pickled, tensor
from oracle import noise
from peers import assert_same, load, safetensors_bytes, save

X = noise((24,))


def random_view(storage, rng):
    """Any order of axes, with gaps, repeats and overlaps."""
    while True:
        shape = tuple(int(n) for n in rng.choice([1, 2, 3, 7, 40, 700], rng.integers(0, 5)))
        strides, reach = [0] * len(shape), 1
        for axis in rng.permutation(len(shape)):
            strides[axis] = int(rng.choice([reach] * 5 + [0, 1, 2 * reach, reach + 9000]))
            reach += (shape[axis] - 1) * strides[axis]
        if reach <= storage.size and np.prod(shape) < 2e6:
            offset = int(rng.integers(0, storage.size - reach + 1))
            view = as_strided(storage[offset:], shape, [s * storage.itemsize for s in strides])
            return tensor(shape, tuple(strides), offset, storage.dtype.name), view


@pytest.mark.parametrize(
    ("dtype", "order", "method", "memory"),
    [
        ("float32", "little", zipfile.ZIP_STORED, "1G"),
        ("uint8", "little", zipfile.ZIP_STORED, "256K"),
        ("float16", "big", zipfile.ZIP_STORED, "1M"),
        ("int64", "big", zipfile.ZIP_DEFLATED, "1M"),
    ],
)
def test_views_of_one_storage(restride, dtype, order, method, memory):
    storage, rng = noise((1_500_000,), dtype), np.random.default_rng(len(dtype))
    views = {f"v{i}": random_view(storage, rng) for i in range(60)}
    stored = storage.byteswap() if order == "big" else storage
    root = {key: call for key, (call, _) in views.items()}
    Path("m.pt").write_bytes(checkpoint(root, stored.data, method=method, order=order))
    restride("map", "m.pt", "-o", "out.safetensors", "--memory", memory)
    assert_same(load("out.safetensors"), {key: view for key, (_, view) in views.items()})


def test_names_and_what_is_no_tensor(restride):
    x = tensor((2, 3), (1, 2))
    root = {
        "model": {"a": x, "layers": [x, None, (x,)]},
        7: {"state": {0: x}, "groups": [{"rate": 1}]},
        "trap": call("os.system", "touch trapped"),
        "changed": x + pickled({}) + b"b",
        "a\0b": x,
        "easy": call("easydict.EasyDict") + pickled("w") + x + b"s",
    }
    Path("m.pt").write_bytes(checkpoint(root, X.data))
    (listed,) = json.loads(restride("info", "--json", "m.pt").stdout)
    assert listed["format"] == "pytorch"
    assert {entry["name"]: entry.get("problem") for entry in listed["tensors"]} == {
        "model.a": None,
        "model.layers.0": None,
        "model.layers.1": "is no tensor, but None",
        "model.layers.2.0": None,
        "7.state.0": None,
        "7.groups": "is no tensor, but a list",
        "trap": "is no tensor, but an object that needs os.system",
        "changed": "is a tensor that the pickle changes after making it",
        "<4>": "has a key that is neither an integer nor plain text",
        "easy.w": None,
    }
    assert "'drop * if not tensor'" in restride.refusal("map", "m.pt", "-o", "out.safetensors")
    restride("map", "m.pt", "-r", "drop * if not tensor", "-o", "out", "-r", "drop model.*, easy.*")
    assert_same(load(Path("out").rename("out.safetensors")), {"7.state.0": X[:6].reshape(3, 2).T})
    assert not Path("trapped").exists()
    assert "PyTorch can be read, but not written" in restride.refusal("map", "m.pt", "-o", "m.pt")


def test_tensors_within_what_is_dropped(restride):
    root = {"w": tensor((2,), (1,)), "pair": call("m.Pair", tensor((2,), (1,), key="1"))}
    Path("m.pt").write_bytes(checkpoint(root, X.data, X.data))
    restride("map", "m.pt", "-r", "drop * if not tensor", "-o", "out", warns="96 B of tensors lie")


def test_a_checksum_of_zero_is_none(restride):
    Path("m.pt").write_bytes(checkpoint(tensor((24,), (1,)), X.data, checksum=0))
    assert_same(restride.read("m.pt"), X)


def test_an_npz_may_hold_a_pickle_of_that_name(restride):
    save("a.npz", {"x": X})
    with zipfile.ZipFile("a.npz", "a") as archive:
        archive.writestr("notes/data.pkl", name("os.system"))
    assert_same(restride.read("a.npz:x"), X)


def test_shards_of_pytorch(restride):
    for i in range(2):
        Path(f"{i}.bin").write_bytes(checkpoint({f"w{i}": tensor((4,), (2,), i)}, X.data))
    Path("m.index.json").write_text(json.dumps({"weight_map": {"w0": "0.bin", "w1": "1.bin"}}))
    restride("map", "m.index.json", "-o", "m.safetensors.index.json")
    assert_same(load("m.safetensors.index.json"), {"w0": X[0:8:2], "w1": X[1:8:2]})
    with safetensors.safe_open("m-00002-of-00002.safetensors", "numpy") as file:
        assert file.metadata() == {"format": "pt"}


@pytest.mark.parametrize("winner", ["a.safetensors", "b.safetensors"])
def test_the_index_decides_between_shards(restride, winner):
    shards = {"a.safetensors": {"w": X[:2], "a": X}, "b.safetensors": {"w": X[2:], "b": X}}
    for path, shard in shards.items():
        save(path, shard)
    places = {"w": winner, "a": "a.safetensors", "b": "b.safetensors"}
    Path("m.index.json").write_text(json.dumps({"weight_map": places}))
    restride("map", "m.index.json", "-o", "out.npz")
    assert_same(load("out.npz"), {"w": shards[winner]["w"], "a": X, "b": X})


@pytest.mark.parametrize("space", [" ", "\n", "\r\n\t" * 9])
@pytest.mark.parametrize("length", [100, ord("{"), 0x280])
def test_a_header_that_starts_with_white_space(restride, space, length):
    header = json.dumps({"x": {"dtype": "F32", "shape": [24], "data_offsets": [0, 96]}})
    Path("a.safetensors").write_bytes(safetensors_bytes((space + header).ljust(length), bytes(X)))
    assert_same(restride.read("a.safetensors"), load("a.safetensors")["x"])
