"""The element steps in the command: every pair of types against NumPy, and 8-bit floats."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from oracle import NUMBERS, evaluate, noise, sample
from peers import assert_same, load, save

RECIPES = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
REALS = NUMBERS[:-2]
FLOAT8S = [name for name in dir(ml_dtypes) if name.startswith("float8_")]


def awkward(dtype, seed):
    """Each of some special values meets each other, if the seeds are 0 and 1."""
    dtype = np.dtype(dtype)
    special = [0, 1, -1, 2, -2, 7, 8, 15, 16, 31, 32, 63, 64, 2**53 + 1, -(2**63), 2**63 - 1]
    special = np.array(special).astype(dtype)
    if dtype.kind == "i":
        special = np.append(special, np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype))
    if dtype.kind in "fc":
        special = np.append(special, np.array([-0.0, np.inf, -np.inf, np.nan, -0.5], dtype))
    special = np.resize(special, 24)
    pairs = special.repeat(24) if seed else np.tile(special, 24)
    return np.concatenate([pairs, sample((300,), dtype, seed), sample((300,), dtype, seed + 3)])


def check_all(restride, texts, inputs):
    """Those that NumPy accepts."""
    texts = [text for text in texts if evaluate(text, inputs)]
    text = ", ".join(texts) + ","
    restride.check(text, inputs, evaluate(text, inputs), computed=True)


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("dtype", REALS)
def test_every_step_between_every_two_types(restride, dtype):
    inputs = {"x": awkward(dtype, 0)} | {name + "s": awkward(name, 1) for name in REALS}
    texts = [
        f"{name}(x)" for name in ("abs", "negative", "invert", "floor", "ceil", "conj", "imag")
    ]
    for other in REALS:
        y, is_whole = other + "s", np.result_type(dtype, other).kind != "f"
        symbols = ["+", "-", "*", "/", "==", "!=", "<", "<=", ">", ">="]
        symbols += ["&", "|", "^", "<<", ">>", "//", "%"] * is_whole
        texts += [f"x {symbol} {y}" for symbol in symbols]
        texts += [f"maximum(x, {y}) + 1", f"minimum(x, {y}) + 1"]
        texts += [f"where({y}, x, {y})", f"clip(x, {y}, {y}[::-1]) + 1"]
    for number in -1, 0, 4, 200, 2**40, -(2**40), 0.1:
        texts += [f"x {symbol} {number}" for symbol in ("==", "<", ">=")] + [f"{number} < x"]
        if np.dtype(dtype).kind != "f" and number != 0.1:
            texts += [f"x {symbol} {number}" for symbol in ("//", "%", "<<", ">>", "&")]
            texts += [f"{number} {symbol} x" for symbol in ("//", "<<")]
    check_all(restride, texts, inputs)


@pytest.mark.parametrize("dtype", ["complex64", "complex128", ">c8"])
def test_complex_numbers(restride, dtype):
    part = np.dtype(dtype).type().real.dtype
    x, y = (np.stack([awkward(part, i), awkward(part, 1 - i)], -1) for i in (0, 1))
    x, y = (pairs.view(f"c{2 * part.itemsize}")[:, 0].astype(dtype) for pairs in (x, y))
    inputs = {"x": x, "y": y[::-1].copy(), "r": np.resize(awkward(part, 1)[::24][:24], x.size)}
    texts = ["conj(x)", "x.conjugate()", "-x", "x.real", "imag(x)", "x + y", "x - y", "2 - x"]
    texts += ["x * 1.5", "3 * x", "x / 3", "x / 0", "x / r", "x == y", "x != x", "where(r, x, y)"]
    check_all(restride, [*texts, "x * r + 0", "r * x + 0"], inputs)


@pytest.mark.parametrize(
    "text",
    [
        "x & 3 == 1 | x >> 2 ^ 1 << 3 + 1",
        "~-x + -~x + ~~x, x + (1 << 4 | 3 & ~1 ^ 9 >> 1), x // 3 * 2 % 5",
        "(x > 3) & (x <= 90) | ~(x != 7)",
        "unpackbits(x.view('u1'), 1, 21), unpackbits(x.view('u1'), count=-3), packbits(x > 0)",
        "unpackbits(x.view('u1')[:, :1], -1, 11, 'little'), mod(x, 7), np.subtract(1, x)",
        "assign(x, np.s_[1, ::-2], [[1], [2], [3]]), assign(x, s_[..., None, -1], 2.9), x[s_[1:]]",
        "assign(assign(zeros((9, 9), 'i2'), s_[::2, 1::2], 1), s_[1:5, 2:8], x[..., 0])",
        "take_along_axis(x, x % 5, -1), take_along_axis(x[:1], x % 6, 1)",
        "take_along_axis(x, x.ravel() % 9, None)",
    ],
)
def test_spellings(restride, text):
    inputs = {"x": noise((4, 6, 5), "int16")}
    restride.check(text, inputs, evaluate(text, inputs))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + y", "add: shapes (4, 5) and (3,) do not broadcast together"),
        ("where(y, x, 0)", "where: shapes (4, 5) and (3,) do not broadcast together"),
        ("clip(x, 0, y)", "clip: shapes (4, 5) and (3,) do not"),
        ("x // 2", "floor_divide: an operand of type float32 is not supported; it takes integers"),
        ("y & y.astype('uint64')", "no integer type holds both int8 and uint64"),
        ("0 < x < 1", "comparisons cannot be chained"),
        (
            "x.astype('c8') * x.astype('c8')",
            "not supported by complex64, but only by a real number",
        ),
        (
            "x.astype('float8_e5m2') * 2",
            "float8_e5m2 is not supported; use .astype('float32') first",
        ),
        ("assign(x, s_[:2], y)", "assign: shape (3,) does not broadcast to (2, 5)"),
        ("assign(x, [0, 1], 1)", "assign: a list as a subscript is not supported"),
        ("take_along_axis(x, y, 0)", "shape (4, 5) and the indices' (3,) must have one rank"),
        ("unpackbits(y)", "unpackbits: needs uint8, not int8"),
    ],
)
def test_refusals(restride, text, message):
    inputs = {"x": noise((4, 5)), "y": noise((3,), "int8")}
    assert message in restride.refusal(*restride.arguments(text, inputs, 1))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("name", FLOAT8S)
def test_8_bit_floats_have_the_bits_of_ml_dtypes(restride, name, backend):
    """Each float32 whose low half is 0, 1 or all ones lies on or beside every tie."""
    floats = (np.arange(2**16, dtype="u4")[:, None] << 16 | np.uint32([0, 1, 0xFFFF])).view("f4")
    inputs = {"x": floats, "b": np.arange(256, dtype="u1"), "d": np.float64([1.0625 + 1e-12, 3])}
    dtype = getattr(ml_dtypes, name)
    text = (
        f"x.astype('{name}').view('u1'), d.astype({name}).view('u1'), b.astype('{name}').view('u1')"
    )
    targets = "float32", "float64", "bfloat16", "bool"
    text += "".join(f", b.view('{name}').astype('{target}').view('u1')" for target in targets)
    with np.errstate(all="ignore"):
        expected = [inputs[key].astype(dtype) for key in "xdb"]
        expected += [inputs["b"].view(dtype).astype(target) for target in targets]
    restride.check(text, inputs, [y.view("u1") for y in expected], "--backend", backend)


def test_8_bit_floats_from_plain_bytes(restride):
    x = noise((4, 6), ml_dtypes.float8_e4m3fn)
    np.save("w.npy", x)
    restride("map", "w.npy", "-r", "w: x.view('float8_e4m3fn').T", "-o", "out.safetensors")
    assert_same(load("out.safetensors"), {"w": x.T})


def map_by_recipe(restride, name, tensors):
    Path("rules").write_text(re.search(rf"```\n(# {name}.rules.*?)```", RECIPES, re.S)[1])
    save("in.safetensors", tensors)
    results = []
    for memory in "1G", "64K":
        restride(
            "map", "in.safetensors", "--rules", "rules", "-o", "out.safetensors", "--memory", memory
        )
        results.append(load("out.safetensors"))
    assert_same(*results)
    return results[0]


def test_the_recipe_for_float8_blocks(restride):
    weight = np.random.default_rng(0).normal(0, 90, (320, 400)).astype(ml_dtypes.float8_e4m3fn)
    scales = sample((3, 4), "float32", 1)
    wanted = np.empty(weight.shape, ml_dtypes.bfloat16)
    for (i, j), scale in np.ndenumerate(scales):
        block = np.s_[128 * i : 128 * i + 128, 128 * j : 128 * j + 128]
        wanted[block] = weight[block].astype("float32") * scale
    tensors = {"q_proj.weight": weight, "q_proj.weight_scale_inv": scales, "norm.weight": scales}
    got = map_by_recipe(restride, "float8", tensors)
    assert_same(got, {"q_proj.weight": wanted, "norm.weight": scales})


def test_the_recipe_for_int4_groups(restride):
    weights = np.random.default_rng(0).integers(-8, 8, (70, 384))
    scales = sample((70, 3), "float32", 1).astype(ml_dtypes.bfloat16)
    words = sum((weights[:, i::8] + 8) << 4 * i for i in range(8)).astype("uint32").view("int32")
    wanted = np.float32(weights * scales.astype("f8").repeat(128, 1)).astype(ml_dtypes.bfloat16)
    got = map_by_recipe(restride, "int4", {"a.weight_packed": words, "a.weight_scale": scales})
    assert_same(got, {"a.weight": wanted})


@pytest.mark.parametrize(("bits", "count"), [(10, 4), (12, 2)])
def test_the_recipes_for_packed_frames(restride, bits, count):
    samples = np.random.default_rng(0).integers(0, 2**bits, (9, 50, count))
    high, low = np.divmod(samples, 2 ** (bits - 8))
    last = low @ (2 ** (bits - 8)) ** np.arange(count)
    frame = np.dstack([high, last]).astype("uint8")
    text = re.search(rf"# raw{bits}:.*?\n(.*?)```", RECIPES, re.S)[1]
    restride.check(text, {f"raw{bits}": frame}, [samples.reshape(9, -1).astype("uint16")])
