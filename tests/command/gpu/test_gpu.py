"""The command on each GPU back end, against NumPy."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from oracle import CASES, case_inputs, evaluate, noise
from writer import Writer

WAYS = {
    "compute": ("gles", {}),
    "packed": ("gles-fragment", {"RESTRIDE_GL_PACK": "1"}),
    "unpacked": ("gles-fragment", {"RESTRIDE_GL_PACK": "0"}),
}
LIMITS = {
    "own": "",
    "minimum": "minimum",
    "tiny": "minimum,block=4096,buffers=2,shared=1024,invocations=32,groups=5,side=256,textures=3",
}
NO_DRIVER = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent"}


def check_on_gpu(restride, text, inputs, expected, way, limits="own", computed=False, **env):
    backend, packing = WAYS[way]
    env |= packing | {"RESTRIDE_GL_LIMITS": LIMITS[limits]}
    options = "--backend", backend, "--verbose"
    report = restride.check(text, inputs, expected, *options, computed=computed, env=env).stderr
    launched = int(re.search(rf"ran on {backend}; shaders launched: (\d+)", report)[1])
    assert bool(launched) == any(output.size for output in expected)


def is_refused_by_name(restride, text, inputs):
    words = restride.arguments(text, inputs, 0)[1:]
    done = subprocess.run(
        [restride.path, "explain", *words, "--backend", "gles"], capture_output=True
    )
    return b"is not supported on a GPU" in done.stderr


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["expect"] != "error"], ids=lambda case: case["name"]
)
@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("way", WAYS)
def test_known_traps(restride, way, limits, case):
    inputs = case_inputs(case)
    check_on_gpu(restride, case["expr"], inputs, evaluate(case["expr"], inputs), way, limits)


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("way", WAYS)
def test_random_expressions(restride, way, limits):
    first = 1000 * (3 * list(WAYS).index(way) + list(LIMITS).index(limits))
    checked = 0
    for seed in range(first, first + 30):
        writer = Writer(seed)
        text = writer.expression()
        expected = evaluate(text, writer.inputs)
        if expected and not is_refused_by_name(restride, text, writer.inputs):
            check_on_gpu(restride, text, writer.inputs, expected, way, limits, computed=True)
            checked += 1
    assert checked >= 8


EVERY_FUNCTION = [
    "x.view('i8').astype('f4') * 3 / 7 - 1 + 2",
    "rint(x.view('f8')).clip(0, 9).astype('u8') * 3 + 1",
    "rint(x).clip(0, 1).astype('f2').astype('bfloat16').astype('i2').astype('f4')",
    "(x.view('i8') - 1).byteswap(), x.astype('f8')",
    "x.view('u1')[::-1], x.view('u1')[1:5].view('f4')",
    "x.view('u1')[1:61]",
    "x.view('i4').astype('f4')",
]


@pytest.mark.parametrize("way", WAYS)
def test_shaders_are_valid(restride, way):
    backend, env = WAYS[way]
    jobs = [(case["expr"], case["inputs"]) for case in CASES if case["expect"] != "error"]
    jobs += [(text, {"x": {"dtype": "float32", "shape": [64]}}) for text in EVERY_FUNCTION]
    sources = set()
    for index, (text, inputs) in enumerate(jobs):
        specs = (
            f"{name}={x['dtype']}:{','.join(map(str, x['shape']))}" for name, x in inputs.items()
        )
        limits = {"RESTRIDE_GL_LIMITS": LIMITS["tiny" if index % 2 else "own"]}
        plan = restride("explain", text, *specs, "--backend", backend, env=env | limits).stdout
        sources |= set(re.findall(r"// ---- shader \d+\n(.*?)// ---- end", plan, re.S))
    assert len(sources) > 30
    library = (Path(__file__).parents[3] / "src/glsl/library.glsl").read_text()
    unseen = [
        name for name in re.findall(r"^\w+ (\w+)\(", library, re.M) if name not in "".join(sources)
    ]
    assert set(unseen) <= (set() if way == "compute" else {"straddle", "mirror4", "mirror16"})
    for index, source in enumerate(sources):
        assert "precision highp int;" in source
        Path(f"{index}.{'comp' if backend == 'gles' else 'frag'}").write_text(source)
    for source in re.findall(r"vertex shader\n(.*?)// ---- end", plan, re.S):
        Path("all.vert").write_text(source)
    assert Path("all.vert").exists() == (way != "compute")
    done = subprocess.run(["glslangValidator", *Path().iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("way", WAYS)
def test_regions_share_the_code_of_their_steps(restride, way):
    inputs = {"x": noise((5, 6, 7, 8), "float16")}
    text = "((pad(x, 1, 'reflect') - 0.5) / 0.3).clip(0, 5)"
    check_on_gpu(restride, text, inputs, evaluate(text, inputs), way, computed=True)
    plan = restride("explain", text, "x.npy", "--backend", WAYS[way][0], env=WAYS[way][1]).stdout
    assert all(shader.count("= divide_float32(") <= 2 for shader in plan.split("// ---- shader"))


@pytest.mark.parametrize(("extent", "checks"), [(131, True), (128, False)])
def test_a_draw_checks_addresses_only_if_it_has_spare_texels(restride, extent, checks):
    env = {"RESTRIDE_GL_LIMITS": "side=8", "RESTRIDE_GL_PACK": "0"}
    plan = restride("explain", "x[::-1]", f"int32:{extent}", "--backend", "gles-fragment", env=env)
    assert ("return false" in plan.stdout) == checks


def test_fragment_shaders_need_only_es_3_0(restride):
    old = {"MESA_GLES_VERSION_OVERRIDE": "3.0"}
    inputs = {"x": noise((33, 17), "int16")}
    text = "take(x.astype('float32') * 3, [5, 1, 1, 30, 2, 9, 0, 0, 7, 4], 0).T"
    check_on_gpu(restride, text, inputs, evaluate(text, inputs), "packed", **old)
    message = restride.refusal("explain", "x", "int8:4", "--backend", "gles", status=1, env=old)
    assert "compute shaders need OpenGL ES 3.1" in message
    assert not re.search("^gles ", restride("devices", env=old).stdout, re.M)


def test_a_tensor_above_the_largest_binding(restride):
    inputs = {"x": noise((5801, 5903), "int32")}
    check_on_gpu(restride, "x.T", inputs, [inputs["x"].T], "compute", "minimum")


def test_fortran_order_is_left_to_the_shader(restride):
    inputs = {"x": np.asfortranarray(noise((70, 90)))}
    check_on_gpu(restride, "x", inputs, [inputs["x"]], "compute")
    assert "tiles in shared memory" in restride("explain", "x", "x.npy", "--backend", "gles").stdout


def test_packing_follows_the_environment(restride):
    def explain(value, **options):
        words = "explain", "x.T", "int8:3,3", "--backend", "gles-fragment"
        return restride(*words, env={"RESTRIDE_GL_PACK": value}, **options)

    assert ", packed texels" in explain("").stdout
    assert ", packed texels" in explain("1").stdout
    assert ", unpacked texels" in explain("0").stdout
    assert "RESTRIDE_GL_PACK is 'yes' but must be 0 or 1" in explain("yes", status=1).stderr


@pytest.mark.parametrize("limits", ["side=1", "side=", "side=9x", "sides=64", "minimum;side=9"])
def test_wrong_limits(restride, limits):
    words = "explain", "x", "int8:1", "--backend", "gles"
    assert "RESTRIDE_GL_LIMITS has" in restride.refusal(
        *words, status=1, env={"RESTRIDE_GL_LIMITS": limits}
    )


def test_devices(restride):
    listing = restride("devices", env={"RESTRIDE_GL_LIMITS": "minimum"}).stdout
    for backend in "gles", "gles-fragment":
        assert re.search(
            rf"^{backend} +device \d+: llvmpipe.*, a software renderer, .* 4 buffers of 128.0 MiB",
            listing,
            re.M,
        )
    assert (
        "device 0:"
        in restride("explain", "x", "int8:1", "--backend", "gles", "--device", "0").stdout
    )
    assert "no device 63" in restride.refusal(
        "explain", "x", "int8:1", "--backend", "gles", "--device", "63"
    )
    assert "--device needs --backend" in restride.refusal("explain", "x", "int8:1", "--device", "0")


@pytest.mark.parametrize("backend", ["gles", "gles-fragment"])
def test_without_a_driver_nothing_runs(restride, backend):
    words = restride.arguments("x.T", {"x": noise((2, 2))}, 1)
    assert "no GPU driver" in restride.refusal(
        *words, "--backend", backend, status=1, env=NO_DRIVER
    )
    assert "(no GPU is listed: gles: no GPU driver" in restride("devices", env=NO_DRIVER).stdout
    restride(*words, env=NO_DRIVER)


def test_the_binary_does_not_link_gl(restride):
    needed = subprocess.run(["readelf", "-d", restride.path], capture_output=True, text=True).stdout
    assert "libc.so" in needed
    assert "GL" not in needed


def test_float64_arithmetic_is_refused(restride):
    words = restride.arguments("x * 0.1", {"x": noise((4,), "float64")}, 1)
    assert "multiply: float64 arithmetic" in restride.refusal(*words, "--backend", "gles")


@pytest.mark.parametrize("backend", ["gles", "gles-fragment"])
def test_bench(restride, backend):
    text = restride("bench", "x.T, x[::-1]", "float16:31,41", "--backend", backend).stdout
    assert re.search(r"\(from buffer to buffer, by (the driver|a shader)\)", text)
    assert re.search(r"share of a plain copy: \d+\.\d\d\n", text)
    assert ("note: a software renderer" in text) == ("llvmpipe" in text)
