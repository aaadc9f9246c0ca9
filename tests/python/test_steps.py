"""Steps between tensors and writing into parts: traced, eager and streamed, and the recipes."""

import re
from pathlib import Path

import hypothesis.strategies as st
import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given

import restride
from oracle import noise, sample
from strategies import REAL, agree, arrays, assert_same

pytestmark = pytest.mark.filterwarnings("error:restride")

WHOLE = [name for name in REAL if "float" not in name]
ON_REALS = ["add", "subtract", "multiply", "divide", "equal", "not_equal", "less", "less_equal"]
ON_REALS += ["greater", "greater_equal"]
ON_INTEGERS = ["floor_divide", "remainder", "bitwise_and", "bitwise_or", "bitwise_xor"]
ON_INTEGERS += ["left_shift", "right_shift", "minimum", "maximum"]


def pairs(dtypes):
    shapes = st.sampled_from([(), (3,), (5, 3), (5, 1), (2, 1, 3), (4,), (0, 3)])
    return arrays(dtypes, shapes), arrays(dtypes, shapes)


def check(name, *inputs):
    function = getattr(np, name)
    for ours in getattr(restride, name), restride.fuse(lambda *xs: function(*xs)):
        agree(lambda ours=ours: ours(*inputs), lambda: function(*inputs), computed=True)


@given(st.sampled_from(ON_REALS), *pairs(REAL))
def test_on_reals(name, a, b):
    check(name, a, b)


@given(st.sampled_from(ON_INTEGERS), *pairs([name for name in WHOLE if name != "uint64"]))
def test_on_integers(name, a, b):
    check(name, a, b)


@given(*pairs(WHOLE))
def test_the_others(a, b):
    for name in "absolute", "negative", "invert", "floor", "ceil", "conj", "real", "imag":
        check(name, a)
    check("where", b, a, a[..., ::-1] if a.ndim else a)
    check("clip", a, b, np.int8(50))
    if a.size and a.ndim:
        check("packbits", a)
        check("unpackbits", a.astype("uint8"))
        agree(
            lambda: restride.take_along_axis(a, np.argsort(a), -1),
            lambda: np.take_along_axis(a, np.argsort(a), -1),
        )


def test_a_changed_operand_is_read_again():
    x, bounds = np.arange(6.0), np.float64([1, 2, 3, 3, 2, 1])
    for _ in range(2):
        assert_same(restride.clip(x, max=bounds), np.minimum(x, bounds))
        assert_same(restride.multiply(x, bounds), x * bounds)
        bounds += 1


def on_canvas(x):
    canvas = np.full((9, 9), 7, np.int16)
    canvas[1:5, 2:8] = x
    canvas[::4, ::-2] = 0
    return canvas.T


def mosaic(x):
    planes = np.empty((8, 12), x.dtype)
    for i, j in np.ndindex(2, 2):
        planes[i::2, j::2] = x + (2 * i + j)
    return planes


def through_views(x):
    y = x * 2
    y[1:, 0] *= 3
    y[0][2:4] = [5, 6]
    np.add(x[2], 1, out=y[2])
    y[y > 100] = -1
    return y


def beside_real_arrays(x):
    weights = np.zeros(6, np.int16)
    weights[np.argsort(np.ones(6))[:2]] = 1
    return x * weights + weights.sum()


def as_ones(x):
    y = np.ones((2, *x.shape), dtype="float32")
    y[1] = x
    z = np.zeros_like(x, shape=(4, 7))
    z[:, -6:] = x
    return y, z


def overlap_add(x):
    y = np.zeros(12, x.dtype, order="F")
    for i, row in enumerate(x):
        y[2 * i : 2 * i + 6] += row
    return y


def by_elements(x):
    y, z = np.zeros(6), np.zeros(2, bool)
    z[1] = x[1, 1] > 0
    y[0] = x[0, 0]
    first = y[0]
    y[0] += 1
    first *= 2
    return y + first, z


def into_copies(x):
    y = np.empty(x.shape, x.dtype)
    np.copyto(y, x)
    row = y[np.array(1)]
    row += 1
    y[...] = (y ^ row)[None]
    return y, x.astype(np.uint64) & 0xFFFFFFFF00000000


@pytest.mark.parametrize(
    "function",
    [
        *(on_canvas, mosaic, through_views, beside_real_arrays, as_ones),
        *(overlap_add, by_elements, into_copies),
    ],
)
def test_writing_into_parts(function):
    x = noise((4, 6), "int16")
    assert_same(restride.fuse(function)(x), function(x))
    assert all(type(make(1)) is np.ndarray for make in (np.zeros, np.ones, np.empty))


def test_writing_that_is_not_traced():
    def into_an_argument(x):
        x[0] = 1
        return x

    def with_an_older_view(x):
        y = x + 1
        row = y.ravel()
        y[0, 0] = 9
        return row

    outer = np.zeros((2, 3))

    def into_a_global(x):
        outer[0] = x[0]
        return outer

    for function, words in [
        (into_an_argument, "view of an argument"),
        (with_an_older_view, "changed in place"),
        (into_a_global, "make the canvas with np.zeros"),
    ]:
        with pytest.raises(restride.UnsupportedError, match=words):
            restride.fuse(function)(np.ones((2, 3)))
    assert not outer.any()


def test_torch_tensors():
    def function(x, y):
        return x.T * 1.5 + y, (y < x.T) & (y != 2), abs(-x), x.to(torch.complex64).conj().imag

    x, y = (torch.from_numpy(sample(shape, "float32", 1)) for shape in [(5, 7), (7, 5)])
    assert all(map(torch.equal, restride.fuse(function)(x, y), function(x, y)))


def test_torch_rounds_to_float16_by_way_of_float32():
    tie = 1 + 2**-11 + 2**-30

    def function(x):
        y = x.half()
        z = y.clone()
        z[0], z[1:3], z[3:] = tie, x[:2], x[:1]
        return y, z, y == tie, y.clamp(min=tie)

    x = torch.full((4,), tie, dtype=torch.float64)
    assert all(map(torch.equal, restride.fuse(function)(x), function(x)))


def test_what_differs_in_torch_is_refused():
    def through_a_conjugate(x):
        y = x.clone()
        conjugate = y.conj()
        conjugate *= 2
        return y

    for function, words in [
        (through_a_conjugate, "changed in place"),
        (lambda x: 3 - x, "subtract of complex numbers"),
        (lambda x: -x, "negation of complex numbers"),
        (lambda x: x.real.to(torch.float8_e8m0fnu), "other bits"),
    ]:
        with pytest.raises(restride.UnsupportedError, match=words):
            restride.fuse(function)(torch.ones(3, dtype=torch.complex64))


def test_dependent_writes_share_their_scratch():
    def smooth(x):
        y = x.copy()
        for _ in range(60):
            y[1:-1, 1:-1] = (y[2:, 1:-1] + y[:-2, 1:-1] + y[1:-1, 2:] + y[1:-1, :-2]) >> 2
        return y

    x = noise((256, 1024), "int32")
    plan = restride.plan(smooth, {"x": x})
    assert_same(plan(x), smooth(x))
    assert float(re.search(r"through (\S+) MiB of scratch", plan.explain())[1]) < 8


def test_8_bit_floats():
    x = torch.linspace(-400, 400, 48).to(torch.float8_e4m3fn)
    assert torch.equal(restride.fuse(lambda x: x.to(torch.bfloat16))(x), x.to(torch.bfloat16))
    y = sample((99,), "float32", 1)
    assert_same(restride.astype(y, ml_dtypes.float8_e5m2), y.astype(ml_dtypes.float8_e5m2))


def test_a_stream_reads_each_operand_in_its_own_order():
    a, b = sample((300, 300), "float32", 1), sample((300,), "float32", 3)
    out = np.empty_like(a)
    restride.stream("where(a.T > b, a, a[::-1] * b)", {"a": a, "b": b}, out, memory=40000)
    assert_same(out, np.where(b < a.T, a, a[::-1] * b))


@pytest.fixture(scope="module")
def recipes():
    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    names = {"np": np, "restride": restride, "page": page}
    for block in re.findall(r"```py\n(.*?)```", page, re.S):
        exec(block, names)
    return names


def test_nv12_by_the_definition_of_bt601(recipes):
    frame = noise((54, 200), "uint8")
    red, blue = 0.299, 0.114
    luma = np.array([red, 1 - red - blue, blue])
    to_ycbcr = [luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)]
    wanted = np.empty((36, 200, 3))
    for i, j in np.ndindex(36, 200):
        given = np.float64([frame[i, j], *frame[36 + i // 2, j // 2 * 2 :][:2]])
        wanted[i, j] = 255 * np.linalg.solve(to_ycbcr, (given - [16, 128, 128]) / [219, 224, 224])
    got = recipes["nv12_to_rgb"](frame)
    assert np.abs(got - wanted.clip(0, 255)).max() < 0.501
    assert_same(got, recipes["nv12_to_rgb"].__wrapped__(frame))


@pytest.mark.parametrize("size", [(23, 31), (120, 171)])
def test_bilinear_against_pytorch(recipes, size):
    image = noise((50, 70, 3), "uint8")
    tables = *recipes["neighbours"](50, size[0]), *recipes["neighbours"](70, size[1])
    planes = torch.from_numpy(image).permute(2, 0, 1)[None].double()
    wanted = torch.nn.functional.interpolate(planes, size, mode="bilinear")[0].permute(1, 2, 0)
    got = recipes["bilinear"](image, *tables)
    assert np.abs(got - wanted.numpy()).max() < 1e-3
    assert_same(got, recipes["bilinear"].__wrapped__(image, *tables))


def test_the_scaled_transpose_in_place_against_pytorch(recipes):
    text = re.search(r"beta: float32 \(\)\n(.*?)\n```", recipes["page"])[1]
    a, b = sample((700, 900), "float32", 1), sample((900, 700), "float32", 3)
    inputs = {"a": a, "b": b, "alpha": np.array(1.5, "f4"), "beta": np.array(0.25, "f4")}
    wanted = torch.from_numpy(a).T.mul(1.5).add(torch.from_numpy(b).mul(0.25)).numpy()
    plan = restride.plan(text, inputs)
    assert "in place: update b where it lies" in plan.explain()
    assert plan(*inputs.values(), out=b) is b
    assert_same(b, wanted)
