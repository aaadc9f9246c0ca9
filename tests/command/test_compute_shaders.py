"""The compute shaders in an interpreter, which sees what a software renderer hides: an access out
of bounds, two invocations that write one word, and what each instruction would cost."""

import os
import random

import numpy as np
import pytest

import gles
import shader_counts
from oracle import evaluate, noise, with_plain_nans
from shaders import interpreter
from shaders.recorder import Recorder


def check(native, text, inputs):
    expected = [np.ascontiguousarray(y) for y in evaluate(text, inputs)]
    results = [noise(y.shape, y.dtype, 99).copy() for y in expected]
    arrays = [*inputs.values(), *results]
    specs = {name: {"dtype": x.dtype.name, "shape": x.shape} for name, x in inputs.items()}
    recorder = Recorder()
    device = gles.Gles(native, gles.CURRENT, recorder.get_function)
    with (
        device.plan(text, specs, "gles") as plan,
        device.tensors(native.tensors(list(inputs.values()))) as sources,
        device.tensors(native.tensors(results)) as destinations,
    ):
        ends = {}
        for tensor, array in zip([*sources, *destinations], arrays, strict=True):
            device.transfer(tensor, array)
            ends[recorder.buffers[tensor.handle].serial] = -(-array.nbytes // 4) * 4
        device.run(plan, sources, destinations)
        for dispatch in recorder.dispatches:  # a caller's buffer may end with the last word
            for binding in dispatch.bindings.values():
                assert binding.offset + binding.size <= ends.get(binding.buffer.serial, np.inf)
        for buffer in recorder.buffers.values():  # so that scratch keeps its stores too
            buffer.as_bytes()
        interpreter.run(recorder.dispatches, sample=1 << 20)
        for tensor, array in zip(destinations, results, strict=True):
            device.transfer(array, tensor)
    device.close()
    for got, wanted in zip(results, expected, strict=True):
        if "astype" in text:
            got, wanted = with_plain_nans(got), with_plain_nans(wanted)
        assert got.tobytes() == wanted.tobytes(), (text, specs)
    return recorder.dispatches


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


@pytest.mark.parametrize("batch", range(4 * int(os.environ.get("TEST_SCALE", "1"))))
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
    assert row["memory"] == pytest.approx(2)
    for share in "launches", "loads", "stores", "traffic", "conflicts":
        assert row[share] == pytest.approx(1), share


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
