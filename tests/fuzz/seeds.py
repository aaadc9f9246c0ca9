"""Writes a first corpus and a dictionary for each fuzz target: seeds.py FOLDER."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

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
    ]
    return [seed.encode() for seed in seeds], ["drop ", " -> ", ": ", "*"]


for make in (expression, planner, npy, safetensors_, rules):
    folder = Path(sys.argv[1]) / make.__name__.rstrip("_")
    folder.mkdir(parents=True, exist_ok=True)
    seeds, words = make()
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    folder.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in sorted({*words, "0"})))
