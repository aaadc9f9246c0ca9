"""The compute shaders in an interpreter, which sees what a software renderer hides: an access out
of bounds, two invocations that write one word, and what each instruction would cost."""

import ctypes as c
import random

import numpy as np
import pytest

import gles
import shader_counts
from gpu.resident import checked_job
from oracle import evaluate, noise, scaled_range, with_plain_nans
from shaders import interpreter
from shaders.recorder import RecordingDriver


class InterpretedDevice(gles.Gles):
    def __init__(self, native):
        self.recorder = RecordingDriver()
        super().__init__(native, gles.CURRENT, self.recorder.get_function)

    def run(self, plan, inputs, outputs):
        super().run(plan, inputs, outputs)
        self.interpret([*inputs, *outputs])

    def interpret(self, tensors):
        buffers, dispatches = self.recorder.buffers, self.recorder.dispatches
        ends = {buffers[x.handle].serial: -(-x.nbytes // 4) * 4 for x in tensors}
        for dispatch in dispatches:  # a caller's buffer may end with the last word
            for binding in dispatch.bindings.values():
                assert binding.offset + binding.size <= ends.get(binding.buffer.serial, np.inf)
        for buffer in buffers.values():  # so that scratch keeps its stores too
            buffer.as_bytes()
        interpreter.run(dispatches, sample=1 << 20)


def check(native, text, inputs):
    device = InterpretedDevice(native)
    normalise = with_plain_nans if "astype" in text else np.asarray
    with checked_job(device, "compute", text, inputs, evaluate(text, inputs), normalise):
        pass
    device.close()
    return device.recorder.dispatches


@pytest.mark.parametrize(
    ("text", "dtype", "shape", "launches"),
    [
        ("x.T", "uint8", (70, 45), 1),
        ("x[::-1, ::-1].T", "uint8", (131, 203), 1),
        ("x[::-1, ::-1].T", "int32", (132, 204), 1),
        ("concatenate([x[:, ::-1], x[:, :3]], 1)", "int16", (70, 45), 1),
        ("x.astype('float32').T / 255", "uint8", (70, 45), 1),
        ("(x.astype('float32') * 3 / 7 - 5).astype('float16')", "int32", (70, 45), 1),
        ("(x.astype('int64') * -12345).astype('float64')", "int32", (70, 45), 1),
        ("concatenate([x[:, :3].ravel(), x[:, 3:].ravel()])", "uint8", (1001, 5), 1),
        ("x.astype('int16').view('uint8').T", "int32", (1024, 2), 2),  # through scratch
        ("x[1:]", "int32", (70002,), 2),  # the last few elements are left to a gather
        ("x[::-1]", "uint8", (270001,), 2),
        ("unstack(x, axis=-1)", "int32", (65541, 2), 3),
        ("pad(x, ((0, 0), (1, 1), (1, 1)))", "int32", (6, 60, 60), 2),
    ],
)
def test_known_layouts(native, text, dtype, shape, launches):
    assert len(check(native, text, {"x": noise(shape, dtype)})) == launches


@pytest.mark.parametrize("gap", [0, 1])
@pytest.mark.parametrize(
    "text",
    [
        "x.T",
        "x.view('u1').T",
        "x.view('u1').reshape(37, 34, 3).transpose(2, 1, 0)",
        "x[:, ::-1]",
        "concatenate([x[:, :3], x[::-1]], 1)",
    ],
)
def test_a_window_keeps_gaps_of_less_than_a_word(native, text, gap):
    x = noise((37, 51), "uint16")
    (whole,) = evaluate(text, {"x": x})
    got = np.ascontiguousarray(~whole)
    wanted, box = got.copy(), (*whole.shape[:-1], whole.shape[-1] - gap)
    wanted[..., : box[-1]] = whole[..., : box[-1]]
    start, stop = (c.c_int64 * len(box))(), (c.c_int64 * len(box))(*box)
    device = InterpretedDevice(native)
    with (
        device.plan(text, {"x": {"dtype": x.dtype, "shape": x.shape}}, "gles") as plan,
        device.tensors(native.tensors([x, got])) as tensors,
    ):
        device.transfer(tensors[0], x)
        device.transfer(tensors[1], got)
        window = c.c_int64(0), c.byref(tensors[1]), start, stop
        device.call(native.library.rst_plan_run_window, plan, tensors, *window)
        device.interpret(tensors)
        device.transfer(got, tensors[1])
    device.close()
    np.testing.assert_array_equal(got, wanted)


def random_job(rng):
    """Small, with extents that are often aligned, often nearly so, and often those of pixels."""
    dtype = rng.choice(["uint8", "uint8", "int16", "int32", "int32", "int64", "complex128"])
    room, shape = rng.choice([6000, 40000]) // np.dtype(dtype).itemsize, []
    while room > 1 and len(shape) < 4:
        aligned = rng.choice([4, 16, 16, 64]) * rng.randint(1, 4)
        extent = rng.choice([aligned, aligned, aligned + 1, 2, 3, 4, rng.randint(2, 90)])
        shape.insert(0, min(extent, room) if len(shape) < 3 else room)
        room //= shape[0]

    def rearranged(text, shape):
        cuts = [":"] * 6 + ["::-1", "::-1", "1:", ":-1", "::2", "4:"]
        cuts = [rng.choice(cuts if extent > 4 else cuts[:8]) for extent in shape]
        return f"{text}[{', '.join(cuts)}]"

    def transposed(text):
        axes = rng.sample(range(len(shape)), len(shape))
        return f"transpose({text}, {axes})" if rng.random() < 0.6 else text

    def converted(text):
        channels = evaluate(text, inputs)[0].shape[-1]
        scale = f"array({[rng.randint(1, 9) for _ in range(channels)]}, 'float32')"
        steps = [".astype('float32')", ".astype('int8')", f".astype('float32') * {scale}"]
        is_plain = dtype == "complex128" or channels > 300 or rng.random() < 0.7
        return text if is_plain else f"({text}{rng.choice(steps)})"

    inputs = {"x": noise(shape, dtype)}
    kind = rng.choice(["one", "one", "concat", "split", "pad"])
    widest = rng.choice([1, 3, 8, 40])
    widths = [
        rng.choice([1, 4]) * rng.randint(1, widest) for _ in range(rng.choice([2, 3, 4, 6, 18]))
    ]
    rows = rng.choice([16, 17, 64, 100, 256]) * rng.randint(1, 3)
    mirror = rng.choice(["", "", "[::-1]", "[:, ::-1]"])
    if kind == "concat":
        inputs = {f"x{i}": noise((rows, width), dtype, i) for i, width in enumerate(widths)}
        return converted(f"concatenate([{', '.join(inputs)}], 1){mirror}"), inputs
    if kind == "split":
        inputs = {"x": noise((rows, sum(widths)), dtype)}
        return f"split_sizes({converted('x' + mirror)}, {widths}, 1)", inputs
    if kind == "pad":
        borders = [(rng.randint(0, 2), rng.randint(0, 1) * 4) for _ in shape[-2:]]
        borders = [(0, 0)] * (len(shape) - len(borders)) + borders
        mode = rng.choice(["constant", "edge", "reflect"])
        return converted(f"pad({transposed('x')}, {borders}, '{mode}')"), inputs
    return transposed(converted(rearranged("x", shape))), inputs


@pytest.mark.parametrize("batch", scaled_range(4))
def test_random_layouts(native, batch, monkeypatch):
    monkeypatch.setenv("RESTRIDE_GL_LIMITS", "minimum" if batch % 4 == 3 else "")
    jobs = [random_job(random.Random(10 * batch + i)) for i in range(10)]
    sources = [dispatch.source for job in jobs for dispatch in check(native, *job)]
    assert any("corner0" in source for source in sources)  # some were tiled


def counts(native, text, *specs):
    inputs = dict(map(shader_counts.parse_input, specs))
    return shader_counts.count(native, {"expr": text, "inputs": inputs}, sample=8, seed=0)


@pytest.mark.parametrize(
    ("text", "specs"),
    [
        ("x.T", ["float32:512,768"]),
        ("x.T", ["float16:512,768"]),
        ("x.T", ["uint8:512,768"]),
        ("x[:, ::-1]", ["uint8:64,1024,3"]),
        ("x.transpose(2, 0, 1)", ["uint8:256,256,3"]),
        ("stack([x, y, z], -1)", [f"{name}=uint8:256,256" for name in "xyz"]),
        ("unstack(x, axis=-1)", ["int16:256,256,3"]),
    ],
)
def test_whole_tiles_move_vectors_without_branches(native, text, specs):
    row = counts(native, text, *specs)
    assert row["branches"] == 0
    is_by_halves = specs == ["uint8:512,768"]  # which an H100 runs faster than staged stores
    assert row["memory"] == pytest.approx(3 if is_by_halves else 2)
    for share in "launches", "loads", "stores", "traffic", "conflicts":
        assert row[share] == pytest.approx(1), share


@pytest.mark.parametrize(("channels", "is_shared"), [(3, True), (5, False)])
def test_a_small_palette_is_copied_to_shared_memory(native, channels, is_shared):
    text = f"(x.astype('float32') * array({list(range(1, channels + 1))}, 'float32')).T"
    (dispatch,) = check(native, text, {"x": noise((2001, channels), "uint8")})
    assert ("shared uint constants" in dispatch.source) == is_shared


def test_a_narrow_split_reads_its_input_once(native):
    row = counts(native, "split_sizes(x, [1, 2, 1, 3, 5], -1)", "float32:8192,12")
    assert (row["launches"], row["traffic"]) == (1, pytest.approx(1))


def test_regions_are_found_by_bisection(native):
    def branches(parts):
        text = f"concatenate([{', '.join(f'x[{7 * i % 32}]' for i in range(parts))}])"
        row = counts(native, text, "float32:32,8192")
        assert row["launches"] == 1
        return row["branches"]

    assert branches(20) - branches(10) < 3  # one more level, and not five more tries


def test_a_gather_of_borders_does_not_visit_the_interior(native):
    assert counts(native, "pad(x, 1)", "float32:64,224,224")["branches"] < 5
