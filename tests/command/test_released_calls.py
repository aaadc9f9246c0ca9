"""Every command, option and variable of the release, with its exit status.

Scripts depend on these calls. Add to them at each release, and change none. What is printed for
people is not compared, since its wording may change.
"""

import json
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import tifffile
from PIL import Image

X = np.arange(6 * 8, dtype=np.uint8).reshape(6, 8)
BACKENDS = "cpu", "reference", "gles", "gles-fragment"


@pytest.fixture
def call(restride):
    np.save("x.npy", X)
    np.savez("all.npz", a=X, b=X + 1)
    X.tofile("x.raw")
    Path("expression").write_text("x.T")
    Path("rules").write_text("a: x.T\ndrop b\n")
    Path("folder").mkdir()
    return lambda line, **options: restride(*shlex.split(line), **options)


def assert_transposed(got):
    np.testing.assert_array_equal(got, X.T, strict=True)


@pytest.mark.parametrize(
    "line",
    [
        "run x.T x.npy -o y.npy",
        "run x.T x.npy --output y.npy",
        "run x.T x.npy --output=y.npy",
        "run -o y.npy -- x.T x.npy",
        "run @expression x.npy -o y.npy",
        "run a.T a=x.npy -o y.npy",
        "run x.T x=all.npz:a -o y.npy",
        "run x.T x=x.raw:uint8:6,8 -o y.npy",
        "run x.T x=x.raw:uint8:-1,8:0 -o y.npy",
        "run x[1].T x.npy x.npy -o y.npy",
        "run x[0].T x=x*.npy -o y.npy",
        "run 'x, x.T' x.npy -o first.npy -o y.npy",
        "run x.T x.npy -o y.npy --memory 1.5M --tmpdir folder --threads 1024",
        "run x.T x.npy -o y.npy --backend gles --device 0",
        *(f"run x.T x.npy -o y.npy --backend {backend}" for backend in BACKENDS),
    ],
)
def test_run(call, line):
    call(line)
    assert_transposed(np.load("y.npy"))


@pytest.mark.parametrize(
    "variable",
    [
        "RESTRIDE_THREADS=2",
        "OMP_NUM_THREADS=1",
        "TMPDIR=folder",
        "RESTRIDE_GL_PACK=0",
        "RESTRIDE_GL_PACK=1",
        "RESTRIDE_GL_LIMITS=minimum",
        *(f"RESTRIDE_ISA={isa}" for isa in ("c", "ssse3", "neon", "avx2", "avx512bw", "avx512")),
    ],
)
def test_variables(call, variable):
    backend = "gles-fragment" if "_GL_" in variable else "cpu"
    call(f"run x.T x.npy -o y.npy --backend {backend}", env=dict([variable.split("=")]))
    assert_transposed(np.load("y.npy"))


@pytest.mark.parametrize("name", ["RESTRIDE_THREADS", "RESTRIDE_ISA"])
def test_a_wrong_variable_is_a_failure(call, name):
    assert name in call("run x.T x.npy -o y.npy", env={name: "wrong"}, status=1).stderr


def test_standard_streams(call):
    done = call("run x.T - -o - --format raw", input=Path("x.npy").read_bytes(), text=False)
    assert done.stdout == X.T.tobytes()


READERS = {
    "npy": np.load,
    "npz": lambda path: np.load(path)["arr_0"],
    "safetensors": lambda path: safetensors.numpy.load_file(path)["arr_0"],
    "raw": lambda path: np.fromfile(path, np.uint8).reshape(8, 6),
    "tiff": tifffile.imread,
    "png": lambda path: np.asarray(Image.open(path)),
}


@pytest.mark.parametrize("name", READERS)
def test_formats(call, name):
    call(f"run x.T x.npy -o y --format {name}")
    call(f"run x.T x.npy -o y.{name}")
    assert_transposed(READERS[name]("y"))
    assert_transposed(READERS[name](f"y.{name}"))


@pytest.mark.parametrize(
    "line",
    [
        "run 'x, x.T' x.npy -o y.npz:a -o y.npz:b --compress",
        "map all.npz -o y.npz --compress",
    ],
)
def test_compress(call, line):
    call(line)
    members = [(m.filename, m.compress_type) for m in zipfile.ZipFile("y.npz").infolist()]
    assert members == [("a.npy", zipfile.ZIP_DEFLATED), ("b.npy", zipfile.ZIP_DEFLATED)]


@pytest.mark.parametrize("start", ["run 'x, x.T' x.npy", "map all.npz"])
def test_shards(call, start):
    call(f"{start} -o y.safetensors.index.json --format index --shard-size {X.nbytes}")
    shards = json.loads(Path("y.safetensors.index.json").read_text())["weight_map"].values()
    assert sorted(shards) == [f"y-0000{i}-of-00002.safetensors" for i in (1, 2)]


@pytest.mark.parametrize(
    "options",
    [
        "-r 'a: x.T' --rule 'drop b'",
        "-r 'drop a' -r 'b -> a: (x - 1).T'",
        "-r 'p=a, q=b -> a: hstack([p, q])[:, :8].T'",
        "--rules rules",
        "--rules rules --format npz --memory 1M --tmpdir folder --threads 2",
    ],
)
def test_map(call, options):
    call(f"map all.npz {options} --output y.npz")
    assert list(np.load("y.npz")) == ["a"]
    assert_transposed(np.load("y.npz")["a"])


@pytest.mark.parametrize("option", ["-n", "--dry-run"])
def test_dry_run(call, option):
    assert call(f"map all.npz --rules rules -o y.npz {option}").stdout
    assert not Path("y.npz").exists()


@pytest.mark.parametrize("option", ["-v", "--verbose"])
@pytest.mark.parametrize("start", ["run x.T x.npy", "map all.npz"])
def test_verbose(call, start, option):
    assert call(f"{start} -o y.npz {option}").stderr


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "-h",
        "help",
        "run --help",
        "--version",
        "devices",
        "info x.npy all.npz",
        "explain x.T x.npy",
        "explain x.T x=float32:4,6 --threads 2 --backend gles --device 0",
        "bench x.T x.npy",
        "bench x.T x=float32:4,6 --threads 2 --backend gles --device 0",
    ],
)
def test_reports(call, line):
    assert call(line).stdout


def test_json_keeps_its_keys(call):
    (file,) = json.loads(call("info --json all.npz").stdout)
    assert file.items() >= {"path": "all.npz", "format": "npz", "metadata": {}}.items()
    tensor = {"name": "a", "dtype": "uint8", "shape": [6, 8], "bytes": 48}
    tensor |= {"big_endian": False, "fortran_order": False}
    assert file["tensors"][0].items() >= tensor.items()


@pytest.mark.parametrize(
    ("status", "line"),
    [
        (2, ""),
        (2, "no-such-command"),
        (2, "run x.T x.npy"),
        (2, "run x.T x.npy -o"),
        (2, "run x.T x.npy -o y.npy --no-such-option"),
        (2, "run x.T x.npy -o y.npy --format wrong"),
        (2, "run x.T x.npy -o y.npy --memory wrong"),
        (2, "run x.T x.npy -o y.npy --shard-size wrong"),
        (2, "run x.T x.npy -o y.npy --backend wrong"),
        (2, "run x.T x.npy -o y.npy --device wrong"),
        (2, "run x.T x.npy -o y.npy --threads wrong"),
        (2, "run 'flip(x' x.npy -o y.npy"),
        (2, "run x[6] x.npy -o y.npy"),
        (2, "map all.npz -r 'drop missing' -o y.npz"),
        (2, "explain 'flip(x, 2)' x=float32:4,6"),
        (2, "bench 'flip(x, 2)' x=float32:4,6"),
        (2, "info"),
        (2, "devices extra"),
        (1, "run x.T missing.npy -o y.npy"),
        (1, "run x.T x.npy -o missing/y.npy"),
        (1, "run x.T x.npy -o y.npy --tmpdir missing"),
        (1, "map missing.npz -o y.npz"),
        (1, "map all.npz --rules missing -o y.npz"),
        (1, "explain x.T missing.npy"),
        (1, "bench x.T missing.npy"),
        (1, "info missing.npy"),
    ],
)
def test_failures(call, status, line):
    assert call(line, status=status).stderr
    assert not list(Path().glob("y.*"))
