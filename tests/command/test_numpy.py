"""The command against NumPy: on random expressions, and on cases that broke other libraries."""

import re
from pathlib import Path

import numpy as np
import pytest

from oracle import CASES, NUMBERS, case_inputs, evaluate, noise, sample, scaled_range
from writer import Writer

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("batch", scaled_range(20))
def test_random_expressions(restride, batch):
    refused = 0
    for seed in range(100 * batch, 100 * batch + 100):
        writer = Writer(seed)
        text = writer.expression()
        if expected := evaluate(text, writer.inputs):
            backend = "reference" if seed % 4 == 0 else "cpu"
            restride.check(text, writer.inputs, expected, "--backend", backend, computed=True)
        else:
            refused += 1
            message = restride.refusal(*restride.arguments(text, writer.inputs, 1))
            assert "column" in message or "at position" in message, text
    assert 0 < refused < 50


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_traps(restride, case):
    inputs = case_inputs(case)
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
        "concatenate([x, 1.5], None), x.view('u1') + pad(1, 0), arange(9, -2, -3, 'i2')",
        "stack([x.view('u4')], dtype='>f8'), concat([x.view('i4')], dtype='i1')",
        "x.reshape(len(x), -1, copy=True), pad(x, 1, constant_values=float('-inf'))",
        "pad(x.view('u4'), 1, constant_values=(-1., 2)), pad(x, 2, 'reflect', reflect_type='even')",
        "-1 * x.view('i2').astype('f', order='C') * 2**-3 / 2.**8 * 10**-3 + np.pi",
        "x[:, (arange(4) * 6 / 4).astype(int)]",
        "(x  # a lone carriage return ends a comment\r.T)",
        "flip(x[0, 0, 0, ...])",
        "x.reshape((1,) * 61 + x.shape).T",
        "tile(x.reshape((1,) * 61 + x.shape), 2)",
        "np.lib.stride_tricks.sliding_window_view(x, (2, 3, 1))",
        "concatenate(x, 1), stack(x, -1), array([x, x]), x.take([[0, 7]])",
        "x[1, :, [0, 2]], x[[3, 0], 1], x[:, [1], ..., 2], x[None, 0, (1, 0)]",
        "x.view(np.int32), x.view('u1')[..., 1::4], x[1:, ::2, :4].copy().view(np.dtype('>u8'))",
        "concatenate([x[0], zeros((1, 5), x.dtype), full((2, 5), [1, 2, 3, 4, 5], 'f4')])",
        "split(x, array([1, 3]))[1].repeat(array([0, 2]), 0)",
        "x.view('i4') * -2**2 + 2**3**2",
        "x.view('i4') * [1., .5, 1_0.2_5, 1e-3, 12.5E+2] + 0.1 * 3 - 1 / 7",
        "x.view('i4').clip(max=5).astype(float).clip(-np.inf, 2), np.float16(x.view('i2'))",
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


REAL_NUMBERS = NUMBERS[:-2]


@pytest.mark.parametrize("dtype", REAL_NUMBERS)
def test_every_cast(restride, dtype):
    x = np.concatenate([sample((3000,), dtype, seed) for seed in range(4)])
    x = np.arange(2**16, dtype="uint16").view(dtype) if dtype == "float16" else x
    expected = []
    for target in NUMBERS:
        with np.errstate(all="ignore"):
            y = x.astype(target)
        if x.dtype.kind == "f" and y.dtype.kind in "iu":
            limits = np.iinfo(y.dtype)
            bounded = (0 if v != v else min(max(v, limits.min), limits.max) for v in x.tolist())
            y = np.array([int(value) for value in bounded], target)
        expected.append(y)
    text = ", ".join(f"x.astype('{target}')" for target in NUMBERS)
    restride.check(text, {"x": x}, expected, computed=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_halves_round_once_to_even(restride, dtype):
    halves = np.arange(0x7C00, dtype="uint16").view("float16").astype(dtype)
    ties = np.append((halves[1:] + halves[:-1]) / 2, 65520).astype(dtype)
    x = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    restride.check("x.astype('float16')", {"x": x}, evaluate("x.astype('float16')", {"x": x}))


@pytest.mark.parametrize("dtype", REAL_NUMBERS)
def test_bfloat16(restride, dtype):
    inputs = {"x": sample((500,), dtype, 1), "b": sample((500,), "float32", 1)}
    b = "b.astype(bfloat16)"
    forms = ["x.astype(bfloat16)", f"{b} * 3", f"{b} / 0.7", f"rint({b})", f"{b} + np.{dtype}(1)"]
    text = ", ".join(f"({form}).astype('float64')" for form in [*forms, f"clip({b}, 0, 9)"])
    restride.check(text, inputs, evaluate(text, inputs), computed=True)


def test_bfloat16_goes_through_a_file(restride):
    x = sample((50,), "float32", 1)
    restride(*restride.arguments("x.astype('bfloat16')", {"x": x}, 1))
    stored = np.load("out0.npy")
    (expected,) = evaluate("x.astype(bfloat16)", {"x": x})
    assert stored.tobytes() == expected.tobytes()
    restride.check("y.view('bfloat16').astype('f4')", {"y": stored}, [expected.astype("f4")])


@pytest.mark.parametrize("first", NUMBERS)
def test_every_promotion(restride, first):
    inputs = {name: sample((3,), name, 1) for name in NUMBERS}
    inputs = {f"a_{name}": array for name, array in inputs.items()}
    text = ", ".join(f"hstack([a_{first}, {name}, a_int8])" for name in inputs)
    restride.check(text, inputs, evaluate(text, inputs), computed=True)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_clip_chooses_between_zeros_as_numpy_does(restride, dtype):
    inputs = {"x": np.array([0.0, -0.0] * 32, dtype)}
    text = "clip(x, 0, 1), clip(x, -1, -0.), clip(x, zeros(64, x.dtype), 1)"
    restride.check(text, inputs, evaluate(text, inputs))


@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
@pytest.mark.parametrize(("mode", "axes"), [("DCR", (2, 4, 5)), ("CRD", (5, 2, 4))])
def test_space_and_depth(restride, data_format, mode, axes):
    space = noise((2, 4, 6, 3))
    depth = space.reshape(2, 2, 2, 3, 2, 3).transpose(0, 1, 3, *axes).reshape(2, 2, 3, 12)
    if data_format == "NCHW":
        space, depth = space.transpose(0, 3, 1, 2), depth.transpose(0, 3, 1, 2)
    options = f"2, '{data_format}', mode='{mode}'"
    text = f"space_to_depth(s, {options}), depth_to_space(d, {options})"
    restride.check(text, {"s": space, "d": depth}, [depth, space])


RECIPES = re.findall(r"```python\n# (.*?)\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.S)


@pytest.mark.parametrize(("declarations", "text"), RECIPES)
def test_recipes(restride, declarations, text):
    inputs = {}
    for name, dtype, shape, bound in re.findall(
        r"(\w+): (\w+) (\(.*?\))(?: below (\d+))?", declarations
    ):
        array = sample(eval(shape), dtype, 1)
        inputs[name] = array % int(bound) if bound else array
    restride.check(text, inputs, evaluate(f"({text})", inputs), computed=True)
    files = (f"{name}={name}.npy" for name in inputs)
    assert " 1 pass\n" in restride("explain", text, *files).stdout
