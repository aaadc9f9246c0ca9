"""The rules of restride map that select tensors, split and merge files, and edit metadata."""

import json
import random
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors

from oracle import noise
from peers import assert_same, load, save, save_sharded

MIXED = {
    "scalar": noise((), "f4"),
    "matrix": noise((2, 3), "f4"),
    "kernel": noise((2, 1, 3, 3), ml_dtypes.bfloat16),
    "steps": noise((2,), "i8"),
    "codes": noise((2, 3), "u1"),
    "mask": noise((3,), "?"),
}


def rules(*lines):
    return [word for line in lines for word in ("-r", line)]


def metadata(path):
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata()


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ("* if float32", "scalar matrix"),
        ("* if floating", "scalar matrix kernel"),
        ("* if integer", "steps codes"),
        ("* if not floating and not integer", "mask"),
        ("* if rank==2", "matrix codes"),
        ("* if rank != 2 and rank < 4 and rank > 0", "steps mask"),
        ("* if bool or floating and rank >= 2 or rank <= 0 and uint8", "mask matrix kernel"),
        ("s*, m* if float32", "scalar matrix"),
    ],
)
def test_conditions(restride, selection, chosen):
    save("in.safetensors", MIXED)
    restride("map", "in.safetensors", "-r", f"{selection}: x[None]", "-o", "out.safetensors")
    wanted = {name: x[None] if name in chosen.split() else x for name, x in MIXED.items()}
    assert_same(load("out.safetensors"), wanted)


def test_a_condition_sees_what_earlier_rules_left_and_either_byte_order(restride):
    save("in.npz", {"a": np.arange(4, dtype=">f4"), "b": np.arange(4), "c": np.arange(4)})
    lines = "b: x.astype('float32')", "* if float32 -> new.*"
    restride("map", "in.npz", *rules(*lines), "-o", "out.npz")
    assert list(load("out.npz")) == ["new.a", "new.b", "c"]


def test_optional_rules(restride):
    save("in.safetensors", MIXED)
    lines = [
        "optional drop *.inv_freq, mask",
        "optional * if complex: x.real",
        "optional a=*.q, b=*.k -> *.qk: hstack([a, b])",
        "optional steps, epochs: x[::-1]",
        "optional drop metadata none",
    ]
    restride("map", "in.safetensors", *rules(*lines), "-o", "out.safetensors")
    wanted = {
        name: x[::-1] if name == "steps" else x for name, x in MIXED.items() if name != "mask"
    }
    assert_same(load("out.safetensors"), wanted)


@pytest.mark.parametrize("word", ["optional", "split", "merge", "metadata", "if", "along"])
def test_a_tensor_may_have_the_name_of_a_keyword(restride, word):
    save("in.npz", {word: noise((2, 3)), "other": noise((2,))})
    lines = [f"{word} : x.T", f"{word} if rank == 2 -> new", f"new -> {word}", f"{word} , other: x"]
    restride("map", "in.npz", *rules(*lines), "-o", "out.npz")
    assert_same(load("out.npz")[word], noise((2, 3)).T)
    for rule in (f"drop {word}", f"drop {word} if tensor"):
        restride("map", "in.npz", "-r", rule, "-o", "out.npz")
        assert list(load("out.npz")) == ["other"]


# ---- Tensor-parallel files

MODEL = {
    f"layers.{layer}.{name}": noise(shape, "f2", seed=layer + len(name))
    for layer in range(2)
    for name, shape in {
        "q_proj.weight": (24, 12),
        "up_proj.weight": (36, 12),
        "o_proj.weight": (12, 24),
        "down_proj.weight": (12, 36),
        "norm.weight": (12,),
        "scale": (),
    }.items()
}


def documented(title):
    page = (Path(__file__).parents[3] / "docs" / "checkpoints.md").read_text()
    Path(title).write_text(re.search(rf"```\n(# {title}.*?)```", page, re.S)[1])
    return "--rules", title


def part_of(name, part, count):
    axis = {"q": 0, "up": 0, "o": 1, "down": 1}.get(name.split(".")[2].removesuffix("_proj"))
    return MODEL[name] if axis is None else np.split(MODEL[name], count, axis)[part]


def outputs(count, name="part{}.safetensors"):
    return [f"--output={name.format(part)}" for part in range(count)]


@pytest.mark.parametrize(("count", "memory"), [(2, "1G"), (12, "4K")])
def test_splitting_merging_and_both(restride, count, memory):
    save("in.safetensors", MODEL, metadata={"format": "pt"})
    split, merge = documented("split.rules"), documented("merge.rules")
    restride("map", "in.safetensors", *split, *outputs(count), "--memory", memory)
    for part in range(count):
        wanted = {name: part_of(name, part, count) for name in MODEL}
        assert_same(load(f"part{part}.safetensors"), wanted)
        assert metadata(f"part{part}.safetensors") == {"format": "pt"}

    restride("map", "part*.safetensors", *merge, "-o", "whole.safetensors", "--memory", memory)
    assert_same(load("whole.safetensors"), MODEL)

    restride("map", "part*.safetensors", *merge, *split, *outputs(3, "new{}.npz"))
    for part in range(3):
        assert_same(load(f"new{part}.npz"), {name: part_of(name, part, 3) for name in MODEL})


def test_other_rules_work_on_each_part(restride):
    q, k = noise((2, 4, 3), seed=1), noise((2, 2, 3), seed=2)
    for i in range(2):
        shard = {"qk": np.vstack([q[i], k[i]]), "norm": k[0], "drifted": k[i], f"expert{i}": q[i]}
        save_sharded(f"in{i}", [shard])
    lines = [
        "qk -> q, k: split(x, [4])",
        "norm: x.T",
        "merge drifted: x[0]",
        "merge q, k along 0",
        "split q: array_split(x, 3)",
        "optional split * if rank > 2 along -1",
        "split k along -1",
        "q: x[::-1]",
    ]
    restride("map", "in*.index.json", *rules(*lines), *outputs(3, "out{}.safetensors.index.json"))
    for part in range(3):
        wanted = {
            "q": np.array_split(np.vstack(q), 3)[part][::-1],
            "k": np.vstack(k)[:, part : part + 1],
            "norm": k[0].T,
            "drifted": k[0],
            "expert0": q[0],
            "expert1": q[1],
        }
        assert_same(load(f"out{part}.safetensors.index.json"), wanted)


def test_the_first_rule_that_matches_decides_the_axis(restride):
    x = noise((4, 6))
    save("in.npz", {"a": x, "b": x})
    restride("map", "in.npz", *rules("split a along 1", "split * along 0"), *outputs(2, "{}.npz"))
    assert_same(load("1.npz"), {"a": x[:, 3:], "b": x[2:]})
    restride("map", "0.npz", "1.npz", *rules("merge a along 1", "merge * along 0"), "-o", "x.npz")
    assert_same(load("x.npz"), {"a": x, "b": x})


@pytest.mark.parametrize("change", ["last bit", "sign of zero", "shape", "type"])
def test_copies_that_differ(restride, change):
    norm = np.zeros((300, 200), "f4")
    other = {"shape": norm.T, "type": norm.view("i4")}.get(change, norm.copy())
    if other.shape == norm.shape and other.dtype == norm.dtype:
        other[-1, -1] = {"last bit": 1e-45, "sign of zero": -0.0}[change]
    for i, copy in enumerate((norm, np.asfortranarray(norm), other)):
        save(f"{i}.npz", {"w": noise((2,)), "norm": copy})
    words = "map", "*.npz", "-r", "merge w along 0", "-o", "out", "--memory", "16K"
    assert "2.npz: 'norm' differs from that in 0.npz" in restride.refusal(*words)


def test_a_missing_file_among_the_parts(restride):
    for i in (0, 1, 3, 4):
        save(f"{i}.npz", {"w": noise((2,))})
    restride("map", "*.npz", "-r", "merge w along 0", "-o", "out", warns="*.npz")
    restride("map", "0.npz", "-r", "merge w along 0", "-o", "out", warns="nothing to merge it with")


# ---- Metadata


def test_metadata(restride):
    save("in.safetensors", MIXED, metadata={"a": "1", "ss_x": "2", "ss_y": "3", "kept": "4"})
    Path("rules").write_text(
        "metadata a = two words#1  # a comment\r\n"
        "metadata 'a key'=' \\'quoted\\' # text'\n"
        'metadata config = {"größe": 1}\n'
        "metadata ss_z = gone\n"
        "drop metadata ss_*\n"
        "metadata ss_x = ''\n",
        encoding="utf-8",
    )
    restride("map", "in.safetensors", "--rules", "rules", "-o", "out.safetensors")
    assert metadata("out.safetensors") == {
        "a": "two words#1",
        "a key": " 'quoted' # text",
        "config": '{"größe": 1}',
        "kept": "4",
        "ss_x": "",
    }
    restride("map", "in.safetensors", "-r", "drop metadata *", "-o", "out.safetensors")
    assert metadata("out.safetensors") is None


def test_metadata_of_shards_and_their_index(restride):
    save_sharded("m", [{"a": noise((2,))}], origin=1)
    index = Path("m.safetensors.index.json")
    restride("map", index, *rules("drop metadata format, origin", "metadata v = 2"), "-o", index)
    assert json.loads(index.read_text())["metadata"] == {"v": "2", "total_size": 8}
    assert metadata("m-00001-of-00001.safetensors") == {"v": "2"}


@pytest.mark.parametrize(
    ("lines", "count", "message"),
    [
        (["* if float: x"], 1, "expected a type such as float32"),
        (["* if rank = 2: x"], 1, "expected ==, !="),
        (["* if rank > two: x"], 1, "expected a rank, not 'two: x'"),
        (["* if bool and"], 1, "not the end"),
        (["mask -> new if bool"], 1, "the condition must come before"),
        (
            ["split matrix along 0", "a=matrix, b=codes -> c: a"],
            2,
            "all or none of them are in parts",
        ),
        (["* if int8: x"], 1, "for one, does not meet the condition"),
        (["optional a=mask, b=none -> c: a"], 1, "nothing to go with it for 'none'"),
        (["split matrix along 0"], 1, "one -o for each part"),
        (["matrix: x"], 2, "several are for a rule such as"),
        (["split matrix"], 2, "expected ',', 'along AXIS' or ': '"),
        (["split matrix along 1"], 2, "on 'matrix'"),
        (["split matrix along 2"], 2, "axis 2 is out of range"),
        (["split matrix: split(x, 3, 1)"], 2, "gives 3 parts of 'matrix', but -o names 2 files"),
        (["split matrix along 0"] * 2, 2, "has been split already"),
        (["split matrix along 0", "matrix -> mask"], 2, "two tensors would be named 'mask'"),
        (["split matrix along 0", "merge mask along 0"], 2, "must come before every split"),
        (["merge mask along 0"], 1, "'mask' is in in.safetensors, but not in more.npz"),
        (["metadata key"], 1, "expected '='"),
        (["metadata key = # none"], 1, "expected a value"),
        (["metadata key = 'open"], 1, "a quote is not closed"),
        (["metadata key = \udcff"], 1, "must be UTF-8"),
        (["metadata key = value"], 1, ".npz holds no metadata"),
        (["drop metadata key"], 1, "'key' matches no key of the metadata"),
    ],
)
def test_refusals(restride, lines, count, message):
    save("in.safetensors", MIXED)
    save("more.npz", {"more": noise((2,))})
    words = "in.safetensors", "more.npz", *rules(*lines), *outputs(count, "{}.npz")
    assert message in restride.refusal("map", *words)


# ---- The index of patterns


@pytest.mark.parametrize("seed", range(5))
def test_many_rules_against_regular_expressions(restride, seed):
    rng = random.Random(seed)
    names = sorted({"".join(rng.choices("ab.", k=rng.randint(1, 9))) for _ in range(150)})
    save("in.npz", {name: np.array(i) for i, name in enumerate(names)})
    lines = []
    for number in range(300):
        pieces = [
            "".join(rng.choices("ab.", k=rng.randint(0, 4))) for _ in range(rng.randint(1, 3))
        ]
        pattern = "*".join(pieces) or "a"
        end = f"{number}{rng.choice('ab.')}"
        regex = ".*".join(map(re.escape, pattern.split("*")))
        renamed = [name + end if re.fullmatch(regex, name) else name for name in names]
        if len(set(renamed)) == len(names):
            lines.append(f"optional {pattern} -> {pattern}{end}")
            names = renamed
    Path("rules").write_text("\n".join(lines))
    restride("map", "in.npz", "--rules", "rules", "-o", "out.npz")
    assert [(name, int(x)) for name, x in load("out.npz").items()] == [
        (name, i) for i, name in enumerate(names)
    ]
