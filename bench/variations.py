"""Seeded variations of a workload: the same job with odd extents and other batch sizes."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tree import trace

Case = dict[str, Any]
Shape = tuple[int, ...]
Vary = Callable[[int], int]

SPREAD = 1.4  # an extent, and the size of the whole job, changes by this factor at most
LONGEST_KEPT = 9  # shorter axes are channels or the like, and only the first axis varies then
ATTEMPTS = 1000


def patchify(vary: Vary) -> list[Shape]:
    batch, rows, columns, patch = vary(16), vary(14), vary(14), vary(16)
    image = batch, 3, rows * patch, columns * patch
    return [image, (batch, 3, rows, patch, columns, patch), (batch, rows * columns, -1)]


def pixel_shuffle(vary: Vary) -> list[Shape]:
    height, width = vary(540), vary(960)
    return [(12, height, width), (3, 2, 2, height, width), (3, 2 * height, -1)]


def shifted_windows(vary: Vary) -> list[Shape]:
    batch, rows, columns = vary(8), vary(8), vary(8)
    return [(batch, 7 * rows, 7 * columns, vary(96)), (batch, rows, 7, columns, 7, -1)]


def qkv_heads(vary: Vary) -> list[Shape]:
    batch, length, heads, width = vary(8), vary(1024), 3 * vary(12), 8 * vary(8)
    return [(batch, length, heads * width), (batch, length, heads, width)]


def channel_shuffle(vary: Vary) -> list[Shape]:
    maps = vary(16), vary(56), vary(56)
    return [(*maps, vary(58)), (*maps, 2, -1), (*maps, -1)]


def camera(vary: Vary) -> list[Shape]:
    height, width = vary(1080), vary(1920)
    return [(height, 3 * width + vary(128)), (3 * width,), (height, width, 3)]


def channel_blocks(vary: Vary) -> list[Shape]:
    batch, height, width = vary(16), vary(56), vary(56)
    return [(batch, 4 * vary(32) - 2, height, width), (batch, -1, 4, height, width)]


def float8_blocks(case: Case, vary: Vary) -> Case:
    rows, columns = vary(16), vary(32)
    text = case["expr"].replace(" 32,", f" {columns},").replace("(2048,", f"({128 * rows},")
    shapes = (128 * rows, 128 * columns), (rows, columns)
    specs = zip(case["inputs"].items(), shapes, strict=True)
    return case | {"expr": text, "inputs": {x: s | {"shape": shape} for (x, s), shape in specs}}


def alpha_beta(case: Case, vary: Vary) -> Case:
    shape = vary(2048), vary(1920)
    specs = zip(case["inputs"].items(), (shape, shape[::-1]), strict=True)
    return case | {"inputs": {name: spec | {"shape": shape} for (name, spec), shape in specs}}


# Where the inputs' shapes depend on each other.
PAIRS = {"float8-blocks": float8_blocks, "alpha-beta": alpha_beta}

# Where the expression spells out extents. Each recipe gives the shape of the inputs, and then what
# replaces each match of EXTENTS in turn.
RECIPES = {
    "patchify": patchify,
    "pixel-shuffle": pixel_shuffle,
    "shifted-windows": shifted_windows,
    "qkv-heads": qkv_heads,
    "channel-shuffle": channel_shuffle,
    "camera-padded-rows": camera,
    "channel-blocks": channel_blocks,
}
EXTENTS = re.compile(r"(?<=\()[1-9]\d*(?:, (?:-1|[1-9]\d*)){2,}(?=\))|(?<=:)\d{3,}")


def by_recipe(case: Case, vary: Vary) -> Case:
    shape, *spelled = RECIPES[case["name"]](vary)
    text = EXTENTS.sub(lambda _: ", ".join(map(str, spelled.pop(0))), case["expr"])
    inputs = {name: spec | {"shape": shape} for name, spec in case["inputs"].items()}
    return case | {"expr": text, "inputs": inputs}


def by_axes(case: Case, vary: Vary) -> Case:
    """Inputs that agree on the extent of an axis still do, and so do indices with their axis."""
    changed: dict[tuple[int, int], int] = {}
    many = len(case["inputs"]) > LONGEST_KEPT

    def extent(axis: int, old: int) -> int:
        kept = old <= (2 * LONGEST_KEPT if many else LONGEST_KEPT) and (axis > 0 or old < 4)
        return changed.setdefault((axis, old), old if kept else vary(old))

    inputs = {}
    for name, spec in case["inputs"].items():
        inputs[name] = spec | {"shape": [extent(*pair) for pair in enumerate(spec["shape"])]}
        if "below" in spec:
            inputs[name]["below"] = next(n for (_, o), n in changed.items() if o == spec["below"])
    return case | {"inputs": inputs}


def by_permutation(case: Case, generator: random.Random) -> Case:
    """For a tensor whose axes are all short."""
    shape = case["inputs"]["x"]["shape"]
    order = tuple(generator.sample(range(len(shape)), len(shape)))
    inputs = {"x": case["inputs"]["x"] | {"shape": generator.sample(shape, len(shape))}}
    return case | {"expr": f"transpose(x, {order})", "inputs": inputs}


def size(case: Case) -> int:
    return sum(math.prod(spec["shape"]) for spec in case["inputs"].values())


def is_valid(case: Case) -> bool:
    inputs = {name: np.zeros(spec["shape"], spec["dtype"]) for name, spec in case["inputs"].items()}
    try:
        trace(case["expr"], inputs)
    except (ValueError, IndexError):
        return False
    return True


def candidates(case: Case, generator: random.Random) -> Iterator[Case]:
    def vary(extent: int) -> int:
        return round(extent * math.pow(SPREAD, generator.uniform(-1, 1)))

    shapes = [spec["shape"] for spec in case["inputs"].values()]
    for _ in range(ATTEMPTS):
        if case["name"] in RECIPES:
            yield by_recipe(case, vary)
        elif case["name"] in PAIRS:
            yield PAIRS[case["name"]](case, vary)
        elif len(shapes) == 1 and max(shapes[0]) <= LONGEST_KEPT:
            yield by_permutation(case, generator)
        else:
            yield by_axes(case, vary)


def variations(case: Case, count: int, seed: int) -> Iterator[Case]:
    """Named `NAME~1` and so on. A workload whose expression allows no other shape has none."""
    for number in range(1, count + 1):
        for varied in candidates(case, random.Random(f"{case['name']} {seed} {number}")):
            if 1 / SPREAD <= size(varied) / size(case) <= SPREAD and is_valid(varied):
                yield varied | {"name": f"{case['name']}~{number}"}
                break
