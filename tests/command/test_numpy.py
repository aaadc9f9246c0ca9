"""The command against NumPy: on random expressions, and on cases that broke other libraries."""

import ast
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

from oracle import NUMBERS, evaluate, noise


class Writer:
    """Writes a random expression. Now and then an argument is wrong."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = np.dtype(self.random.choice(NUMBERS))
        self.inputs = {}

    def chance(self, odds):
        return self.random.randrange(odds) == 0

    def input(self, shape):
        name = f"x{len(self.inputs)}"
        array = noise(shape, self.dtype, self.random.getrandbits(32))
        # Indexing down to rank 0 gives a NumPy scalar, which forgets the byte order.
        array = array.view(self.dtype.newbyteorder()) if shape and self.chance(5) else array
        self.inputs[name] = array.copy("F") if self.chance(4) else array
        return name

    def axis(self, rank):
        if self.chance(40) or not rank:
            return self.random.choice([rank, -rank - 1])
        return self.random.randrange(-rank, rank)

    def axes(self, rank, count):
        axes = [axis - rank * self.chance(3) for axis in self.random.sample(range(rank), count)]
        return self.random.choice([list, tuple])(axes + [0] * self.chance(40))

    def call(self, name, x, keyword, value):
        prefix = self.random.choice(["", "np."] if name != "split_sizes" else [""])
        return f"{prefix}{name}({x}, {self.random.choice(['', keyword + '='])}{value})"

    def transpose(self, x, shape):
        axes = self.axes(len(shape), len(shape))
        forms = [f"{x}.T", f"transpose({x})", f"{x}.transpose({axes})", f"{x}.transpose(*{axes})"]
        return self.random.choice(forms + 3 * [self.call("transpose", x, "axes", axes)])

    def flip(self, x, shape):
        if not shape:
            return x
        axes = self.axes(len(shape), self.random.randint(0, len(shape)))
        return self.call("flip", x, "axis", self.random.choice([None, axes, self.axis(len(shape))]))

    def subscript(self, extent):
        def bound():
            return self.random.choice(["", "", self.random.randint(-extent - 2, extent + 2)])

        if self.chance(5):
            return str(self.random.randint(-extent - self.chance(10), max(extent - 1, 0)))
        step = self.random.choice(["", ":", ":1", ":2", ":3", ":-1", ":-2", f":{10**20}"])
        return f"{bound()}:{bound()}{step}" if self.chance(2) else f":{step}"

    def index(self, x, shape):
        items = [self.subscript(extent) for extent in shape]
        start = self.random.randint(0, len(items))
        items[start : self.random.randint(start, len(items))] = ["..."]
        if self.chance(4):
            items.insert(self.random.randint(0, len(items)), "None")
        return f"{x}[{', '.join(items)}]"

    def reshape(self, x, shape):
        extents, left = [1] * self.random.randint(1, 4), int(np.prod(shape))
        for factor in range(2, 100):
            while left > 1 and left % factor == 0:
                extents[self.random.randrange(len(extents))] *= factor
                left //= factor
        extents[0] *= left + self.chance(40)
        if self.chance(2):
            extents[self.random.randrange(len(extents))] = -1
        order = self.random.choice(["", "", "", ", order='F'"])
        forms = [f"{x}.reshape({str(extents)[1:-1]}{order})", f"reshape({x}, {extents}{order})"]
        return self.random.choice(forms)

    def concatenate(self, x, shape):
        axis, parts = self.axis(len(shape)), [x]
        for _ in range(self.random.randint(0, 3)):
            other = list(shape)
            if -len(shape) <= axis < len(shape):
                other[0 if self.chance(30) else axis] = self.random.randint(0, 5)
            parts.insert(self.random.randint(0, len(parts)), self.input(other))
        name = self.random.choice(["concatenate", "concat"])
        return self.call(name, f"[{', '.join(parts)}]", "axis", None if self.chance(10) else axis)

    def split(self, x, shape):
        axis = self.axis(len(shape))
        extent = shape[axis] if -len(shape) <= axis < len(shape) else 1
        cuts = [self.random.randint(-extent, extent + 1) for _ in range(self.random.randint(0, 3))]
        count = self.random.choice([n for n in range(1, 6) if extent % n == 0 or self.chance(30)])
        first = self.random.randint(0, extent)
        sizes = self.random.sample([first, self.random.choice([-1, -1, extent - first, 1])], 2)
        name, how = self.random.choice([("split", cuts), ("split", count), ("split_sizes", sizes)])
        return self.call(name, f"{x}, {how}", "axis", axis)

    def expression(self):
        extents = [1, 2, 3, 3, 4, 5, 6, 8, 17, 33] * 5 + [0]
        text = self.input(self.random.choices(extents, k=self.random.choice([0, *range(1, 5)] * 2)))
        steps = [self.transpose, self.flip, self.index, self.reshape, self.concatenate, self.split]
        for left in reversed(range(self.random.randint(1, 6))):
            if not (arrays := evaluate(text, self.inputs)):
                break
            step = self.random.choice(steps)
            text = step(text, arrays[0].shape) + ("[-1]" if left and step == self.split else "")
        return text


@pytest.mark.parametrize("batch", range(10 * int(os.environ.get("TEST_SCALE", "1"))))
def test_random_expressions(restride, batch):
    refused = 0
    for seed in range(100 * batch, 100 * batch + 100):
        writer = Writer(seed)
        text = writer.expression()
        if expected := evaluate(text, writer.inputs):
            backend = "reference" if seed % 4 == 0 else "cpu"
            restride.check(text, writer.inputs, expected, "--backend", backend)
        else:
            refused += 1
            assert "column" in restride.refusal(*restride.arguments(text, writer.inputs, 1))
    assert 0 < refused < 50


def is_offered(case):
    """Whether it has one type, and only the operations in docs/expressions.md."""
    offered = {"transpose", "flip", "concatenate", "split", "split_sizes", "reshape"}
    for node in ast.walk(ast.parse(case["expr"])):
        called = node.func if isinstance(node, ast.Call) else None
        if called and getattr(called, "id", getattr(called, "attr", "")) not in offered:
            return False
        if isinstance(node, ast.BinOp) or (
            isinstance(node, ast.Subscript) and "[" in ast.unparse(node.slice)
        ):
            return False
    return len({spec["dtype"] for spec in case["inputs"].values()}) == 1


CASES = json.loads((Path(__file__).parents[1] / "cases.json").read_text())


@pytest.mark.parametrize("case", list(filter(is_offered, CASES)), ids=lambda case: case["name"])
def test_known_traps(restride, case):
    specs = enumerate(case["inputs"].items())
    inputs = {name: noise(spec["shape"], spec["dtype"], seed) for seed, (name, spec) in specs}
    if case["expect"] == "error":
        assert "column" in restride.refusal(*restride.arguments(case["expr"], inputs, 1))
    else:
        restride.check(case["expr"], inputs, evaluate(case["expr"], inputs))


@pytest.mark.parametrize(
    "text",
    [
        "x.reshape(x.shape[:1] + (-1,))",
        "x.reshape(x.shape[0] * x.shape[-2], x.size // 24, *(1,) * (x.ndim % 2))",
        "x[-7 // 2 : 7 % -4 + 5, 0x1 : 0b11 : +1, --1 : 1_0]",
        "x[:, np.newaxis, (1)]",
        "x[(1, 2)], x[()], x[1, 2, 3]",
        "concatenate([*split(x, 2)[::-1], x], axis=0)",
        "concatenate(2 * [x] + [flip(m=x, axis=(0, 2))],)",
        "np.permute_dims(  # to channels first\n    x, \\\n    [2, 0, 1],\n)",
        "[x.T.T]",
        "(x  # a lone carriage return ends a comment\r.T)",
        "flip(x[0, 0, 0, ...])",
        "x.reshape((1,) * 61 + x.shape).T",
    ],
)
def test_python_spellings(restride, text):
    inputs = {"x": noise((4, 6, 5))}
    restride.check(text, inputs, evaluate(text, inputs))


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(
    ("text", "shape", "dtype"),
    [
        ("x.T", (2051, 2307), "float32"),
        ("transpose(flip(x, 2), (0, 3, 1, 2))", (9, 701, 1001, 3), "uint8"),
        ("x.T.reshape(1000, 1001).T", (1000, 1001), "complex128"),
        ("split_sizes(x, [3, -1, 1], 1)", (100003, 45), "float32"),
    ],
)
def test_large_files(restride, text, shape, dtype, threads):
    inputs = {"x": noise(shape, dtype)}
    restride.check(text, inputs, evaluate(text, inputs), "--threads", threads)
