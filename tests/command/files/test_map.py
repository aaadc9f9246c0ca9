"""restride map: rules on the tensors of archives."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import safetensors

from oracle import noise
from peers import assert_same, load, save, save_sharded


def weights(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, "f4")


def documented_rules():
    page = (Path(__file__).parents[3] / "docs" / "checkpoints.md").read_text()
    return re.search(r"```\n(# convert.rules.*?)```", page, re.S)[1]


def rotary(x, heads):
    return x.reshape(heads, 2, -1, x.shape[1]).swapaxes(1, 2).reshape(x.shape)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_documented_conversion_across_shards(restride, ending):
    shards, wanted = [{}, {}, {}], {}
    for layer in (0, 10):
        q, k, v = (weights(rows, 24, seed=rows + layer + i) for i, rows in enumerate((24, 8, 8)))
        for shard, letter, array in zip(shards, "qkv", (q, k, v), strict=True):
            shard[f"model.layers.{layer}.{letter}_proj.weight"] = array
        wanted[f"layers.{layer}.qkv.weight"] = np.concatenate([rotary(q, 6), rotary(k, 2), v])
    shards[2]["model.stem.conv1.weight"] = conv = weights(5, 4, 3, 2)
    wanted["stem.conv1.weight"] = conv.transpose(2, 3, 1, 0).astype("f2")
    shards[1]["model.rotary.inv_freq"] = weights(4)
    shards[1]["head.bias"] = wanted["head.bias"] = noise((7,))
    save_sharded("in", shards, origin={"run": [1, None]})
    Path("rules").write_text("\ufeff" + documented_rules(), newline=ending)
    os.mkdir("new")
    index = Path("new/model.safetensors.index.json")

    restride("map", "in.safetensors.index.json", "--rules", "rules", "-o", index)
    assert_same(load(index), wanted)
    total = sum(array.nbytes for array in wanted.values())
    assert json.loads(index.read_text())["metadata"] == {
        "origin": {"run": [1, None]},
        "total_size": total,
    }
    assert sorted(os.listdir("new"))[:3] == [
        f"model-0000{i}-of-00003.safetensors" for i in (1, 2, 3)
    ]
    with safetensors.safe_open("new/model-00002-of-00003.safetensors", "numpy") as file:
        assert file.metadata() == {"format": "pt"}

    restride("map", index, "-o", "one.safetensors", "--memory", "4K")
    restride("map", "one.safetensors", "-o", "small.index.json", "--shard-size", "3K")
    assert_same(load("small.index.json"), wanted)
    assert len(list(Path().glob("small.index.json-*"))) == 3


E0, E1, E2, W = (weights(2, 3, seed=i) for i in range(4))


@pytest.mark.parametrize(
    ("before", "rules", "after"),
    [
        ({"a": W, "b": E0}, ["a, b -> b, a"], {"b": W, "a": E0}),
        (
            {"a.w": W, "b": E0},
            ["*.w -> *.p, *.q: split(x, [1], 1)"],
            {"a.p": W[:, :1], "a.q": W[:, 1:], "b": E0},
        ),
        (
            {"a.w": W},
            ["*.w -> *.p, *.q: split(x, 2)", "p=*.p,q=*.q->*.w: hstack([q, p])"],
            {"a.w": np.hstack([W[1:], W[:1]])},
        ),
        (
            {"l.e.2.w": E2, "l.e.0.w": E0, "l.e.01.w": E1},
            ["*.e.*.w -> *.all: stack(x)"],
            {"l.all": np.stack([E0, E1, E2])},
        ),
        ({"l.all": W}, ["*.all -> *.e.*: unstack(x)"], {"l.e.0": W[0], "l.e.1": W[1]}),
        ({"kernel:0": W}, ["*:0: x.T", "kernel:* -> k/*"], {"k/0": W.T}),
        ({"a *,b": W, "a x,b": E0}, ["drop a\\ \\*\\,b"], {"a x,b": E0}),
        ({"drop": W}, ["drop: x.T", "drop -> kept"], {"kept": W.T}),
        ({"a.b.c": W}, ["*.* -> *-*"], {"a-b.c": W}),
        ({"a": W}, ["a -> ../../a"], {"../../a": W}),
        ({"a": W}, ["drop *"], {}),
        ({"a.w": W, "b": E0, "c": E1}, ["*.w, b: x.T"], {"a.w": W.T, "b": E0.T, "c": E1}),
    ],
)
@pytest.mark.parametrize("name", ["m.npz", "m.safetensors"])
def test_rules_in_place(restride, name, before, rules, after):
    save(name, before)
    restride("map", name, *(f"--rule={rule}" for rule in rules), "-o", name)
    assert_same(load(name), after)
    assert os.listdir() == [name]


def test_metadata_of_all_inputs_is_kept(restride):
    save("a.safetensors", {"a": W}, metadata={"both": "a", "first": "1"})
    save("b.safetensors", {"b": W}, metadata={"both": "b", "second": "2"})
    restride("map", "a.safetensors", "b.safetensors", "-r", "drop *", "-o", "c.safetensors")
    with safetensors.safe_open("c.safetensors", "numpy") as file:
        assert file.metadata() == {"both": "a", "first": "1", "second": "2"}


def test_files_are_merged_in_order(restride):
    np.savez("a.npz", z=W, y=E0, unwanted=E1)
    np.save("bias.npy", E2)
    restride("map", "a.npz:z", "bias.npy", "a.npz:y", "-r", "z: x.T", "-o", "all")
    with np.load("all") as merged:
        assert merged.files == ["z", "bias", "y"]
        assert_same(dict(merged), {"z": W.T, "bias": E2, "y": E0})


def test_a_dry_run(restride):
    np.savez("in.npz", q=W, k=E0, old=E1, same=E2, junk=E2)
    rules = "q: x * 2", "q=q, k=k -> qk: vstack([q, k])", "old -> new", "drop junk"
    words = "map", "in.npz", *(word for rule in rules for word in ("-r", rule)), "--dry-run"
    assert restride(*words, "-o", "out.npz").stdout.splitlines() == [
        "would write out.npz: .npz, 96 B",
        "  qk: float32, shape (4, 3), from [rule 2: [rule 1: q], k]",
        "  new: float32, shape (2, 3), renamed from old",
        "  same: float32, shape (2, 3), copied",
        "would drop junk",
    ]
    save_sharded("in", [{"q": W, "k": W, "old": W, "junk": W}])
    assert "  qk: " in restride("map", "in.safetensors.index.json", *words[2:]).stdout
    assert len(os.listdir()) == 3


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("*.bias: x", "rule 1: '*.bias' matches none of the 3 tensors, such as '0.q'"),
        ("drop *.q, *.v", "'*.v' matches none"),
        (
            "q=*.q, k=*.k -> *.qk: hstack([q, k])",
            "there is '1.q', but nothing to go with it for '*.k'",
        ),
        ("*.q, *.k -> *.qk: x", "two inputs are named 'x'"),
        ("*.q: flip(x, 5)", "column 9: rule 1: on '0.q': flip: axis 5 is out of range"),
        ("*.q: split(x, 2)", "gives 2 outputs for '0.q', but has 1 name"),
        ("*.q -> *.k", "two tensors would be named '0.k'"),
        ("*.q -> q", "as many stars"),
        ("*.q -> *.a, b: x, x", "as many stars as each other"),
        ("*.q -> *.*.*: x", "more stars than there is text for"),
        ("*.q:x.T", "is no rule"),
        ("*.q x.T", "expected ',', '->' or ': ', not 'x.T'"),
        ("*.q ->", "expected a new name, not the end"),
        ("*.q:", "expected a value"),
        ("drop *.q: x", "expected ',' or the end"),
        ("a\\", "ends with a backslash"),
        ("*" * 16 + ": x", "at most 15 stars"),
    ],
)
def test_wrong_rules(restride, rule, message):
    save("in.npz", {"0.q": W, "0.k": W, "1.q": W})
    assert message in restride.refusal("map", "in.npz", "-r", rule, "-o", "out.npz")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.npz", "map needs its files and one -o"),
        ("a.npz a.npz -o b.npz", "two tensors would be named"),
        ("a.npz -o b.npy", ".npy holds one tensor, not 2"),
        ("a.npz --rules empty -o b.npz", "empty: has no rules"),
        ("a.npz --rules late -o b.npz", "late, line 4: 'c' matches none"),
        ("a.npz --rules deep -o b.npz", "more than 200 rules"),
        ("a.npz --rules wide -o b.npz", "in 1000 would make more than 1048576 tensors"),
        ("m.safetensors.index.json -o m-00001-of-00001.safetensors", "is a shard of m."),
        ("a.npz:a -o a.npz", "would lose the tensors that are not picked"),
        ("a.npz -o b.npz:a", "map names tensors by its rules"),
    ],
)
def test_wrong_calls(restride, line, message):
    np.savez("a.npz", a=W, b=W)
    save_sharded("m", [{"a": W}])
    Path("empty").write_text("# nothing\n\n")
    Path("late").write_text("a: (\n x\n)\ndrop c")
    Path("deep").write_text("a: x.T\n" * 201)
    Path("wide").write_text("* -> *.*: unstack(broadcast_to(x, (1000, *x.shape)))\n" * 2)
    assert message in restride.refusal("map", *line.split())
