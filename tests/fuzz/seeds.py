"""Writes a first corpus and a dictionary for each fuzz target: seeds.py FOLDER."""

import io
import json
import pickle
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
import tifffile

ROOT = Path(__file__).parents[2]


def expression():
    cases = json.loads((ROOT / "bench" / "workloads.json").read_text())
    page = (ROOT / "docs" / "expressions.md").read_text()
    seeds = [case["expr"] for case in cases] + re.findall(r"`\.?([^`\n]{5,})`", page)
    seeds += ["stack(z)[:, i]", "pad(y, ((1, 2), (0, 9)), 'reflect').T.reshape(3, -1)"]
    seeds += ["where(y > 9, y << 2 | y.T.T >> 1, ~y) // i[0]", "assign(y, s_[::2, 1:4], i)"]
    seeds += ["packbits(x < 1, 2)", "take_along_axis(y, y % 6, 1).astype('float8_e5m2')"]
    words = {*re.findall(r"[a-zA-Z_]\w+", " ".join(seeds)), "9223372036854775807", "...", "**"}
    return [seed.encode() for seed in seeds], words


def planner():
    return [np.random.default_rng(seed).bytes(200) for seed in range(30)], []


def npy():
    record = [("a", "<u2", (2,)), (("t", "b"), [("c", "S3"), ("\u6e29", ">M8[s]")])]
    seeds = []
    for dtype in ("<f4", ">c8", "<U2", "?", record):
        for version, order in ((1, "C"), (2, "F"), (3, "C")):
            file = io.BytesIO()
            version = 3 if dtype is record else version
            np.lib.format.write_array(file, np.zeros((2, 3), dtype, order), (version, 0))
            seeds.append(file.getvalue())
    return seeds, ["'descr'", "'shape'", "True", "9223372036854775807", "4294967295", "'|O'", "[("]


def npz():
    seeds, words = npy()
    for write in (np.savez, np.savez_compressed):
        write(file := io.BytesIO(), a=np.zeros((2, 3), "f4"), b=np.array([None]))
        seeds.append(file.getvalue())
    return seeds, words


def pytorch():
    made = runpy.run_path(ROOT / "tests" / "command" / "checkpoints.py")
    call, name, tensor = made["call"], made["name"], made["tensor"]
    x, rebuild = tensor((2, 3), (1, 4), 2), "torch._utils._rebuild_"
    arguments = x[len(name(rebuild + "tensor_v2")) : -2]
    roots = [
        {"a": x, 1: [tensor((3, 2, 2), (0, 1, 1), dtype="uint8"), tensor((0,), (1,), key="1")]},
        call(rebuild + "parameter", x, True, None) + b"q\0" + b"h\0\x86",
        name(rebuild + "tensor_v3") + arguments + name("torch.uint16") + b"}tR",
        call(
            "torch._tensor._rebuild_from_type_v2",
            name(rebuild + "tensor"),
            name("torch.Tensor"),
            arguments + b"t",
            {},
        ),
        call("collections.OrderedDict") + made["pickled"]("k") + x + b"s}b",
    ]
    seeds = [b"\x80\2" + made["pickled"](root) + b"." for root in roots]
    seeds += [
        pickle.dumps({"a": [{1}, 2.5, b"", 2**70, Path("p")]}, protocol) for protocol in (2, 5)
    ]
    return seeds, ["storage", "torch.", "\\xff\\xff\\xff\\xff\\xff\\xff\\xff\\x7f"]


def tiff():
    texts = []
    for kind in ("shaped", "imagej", "ome"):
        file = io.BytesIO()
        tifffile.imwrite(
            file,
            np.zeros((3, 2, 2, 4), "u1"),
            photometric="minisblack",
            metadata={"axes": "ZCYX"},
            **{kind: True},
        )
        file.seek(0)
        texts.append(tifffile.tiffcomment(file))
    texts.append(
        texts[-1].replace('PlaneCount="6"/>', 'FirstZ="1"><UUID FileName="b">u</UUID></TiffData>')
    )
    words = {*re.findall(r"[a-zA-Z]{4,}=?", " ".join(texts)), "order=", "frames=", "2147483647"}
    return [bytes([first]) + text.encode() for text in texts for first in (0, 5, 0x35)], words


def safetensors_():
    tensors = {"a": np.zeros((2, 3), "f4"), "b.c": np.zeros((), "i8"), "e": np.zeros((0, 2), "?")}
    seeds = [safetensors.numpy.save(tensors, metadata) for metadata in (None, {"k": "v\n"})]
    return seeds, [
        "BF16",
        "F8_E4M3",
        "F4",
        "F6_E2M3",
        "__metadata__",
        "9223372036854775807",
        "null",
    ]


def rules():
    seeds = [
        "*.w: x.T\ndrop *.b # none",
        "q=*.w, k=*.b -> *.all: concatenate([q.ravel(), k])",
        "*.w -> *.p, *.q: split(x, 2)\n*.p -> p: stack(x)",
        "a.w -> \\*.*: unstack(x)",
        "merge *.w along 1\nsplit a.* if integer and rank > 1 along 0",
        "optional split *: split(x, 2)",
        "metadata 'k' = v # none\ndrop metadata *\noptional drop * if not tensor or float32",
    ]
    return [seed.encode() for seed in seeds], ["drop ", " -> ", ": ", "*"]


for make in (expression, planner, npy, npz, safetensors_, pytorch, tiff, rules):
    folder = Path(sys.argv[1]) / make.__name__.rstrip("_")
    folder.mkdir(parents=True, exist_ok=True)
    seeds, words = make()
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    folder.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in sorted({*words, "0"})))
