"""What the command must do on every system, with no library for any format."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from oracle import noise

X = noise((300, 257), "u1")


def names():
    return sorted(path.name for path in Path().iterdir())


def test_it_computes_what_numpy_does(restride):
    x = noise((501, 703, 3), "u1")
    expression = "(x[:, ::-1].astype('float32') / 255).transpose(2, 0, 1)"
    restride.check(expression, {"x": x}, [eval(expression)], "--threads", "3")
    i = np.arange(-9, 9)
    restride.check("x[i, :5] * 0.1", {"x": x, "i": i}, [x[i, :5] * 0.1])


@pytest.mark.parametrize("memory", ["16K", "16M"])
def test_streams_are_binary(restride, memory):
    data = b"\r\n\x1a\n\r\0\xff\n" * 40000
    x = np.frombuffer(data, "u1").reshape(-1, 1000)
    words = "run", "x.T", "-:uint8:-1,1000", "--memory", memory, "-o", "-"
    assert restride(*words, "--format", "raw", input=data, text=False).stdout == x.T.tobytes()
    written = restride(*words, input=data, text=False).stdout
    assert np.array_equal(np.load(io.BytesIO(written)), x.T)
    assert names() == []


def test_paths_may_have_any_character(restride):
    folder = Path("données 数据")
    folder.mkdir()
    np.save(folder / "вход🙂.npy", X)
    restride("run", "x.T", str(folder / "вход🙂.npy"), "-o", str(folder / "έξοδος.npy"))
    assert np.array_equal(np.load(folder / "έξοδος.npy"), X.T)
    listed = restride("info", "--json", str(folder / "έξοδος.npy"), text=False).stdout
    assert "έξοδος.npy" in json.dumps(json.loads(listed), ensure_ascii=False)
    assert "无.npy".encode() in restride.refusal("info", "无.npy", status=1, text=False)


def test_patterns_match_in_folders_and_names(restride):
    for i in (1, 2, 10):
        Path(f"run{i}").mkdir()
        for name in (f"{'层' * 80}{i}.npy", ".hidden.npy", "a.npyx"):
            np.save("saved.npy", X + np.uint8(i))
            Path("saved.npy").rename(f"run{i}/{name}")
    stacked = np.stack([X + np.uint8(i) for i in (1, 2, 10)])
    restride("run", "stack(x)", "r?n*/*.npy", "-o", "all.npy", warns=...)
    assert np.array_equal(np.load("all.npy"), stacked)


@pytest.mark.parametrize("memory", ["16K", "16M"])
def test_an_input_may_be_replaced(restride, memory):
    np.save("a.npy", X)
    restride("run", "x.T, x[::-1]", "a.npy", "-o", "a.npy", "-o", "b.npy", "--memory", memory)
    assert np.array_equal(np.load("a.npy"), X.T)
    assert np.array_equal(np.load("b.npy"), X[::-1])
    assert names() == ["a.npy", "b.npy"]


def test_a_failure_leaves_the_old_output(restride):
    np.save("a.npy", X)
    np.save("i.npy", np.array([0] * 999 + [300]))
    np.save("old.npy", X[:1])
    words = "run", "x[i]", "x=a.npy", "i=i.npy", "-o", "old.npy", "--memory", "16K"
    assert "index 300" in restride.refusal(*words)
    assert np.array_equal(np.load("old.npy"), X[:1])


def test_wrong_outputs_are_refused(restride):
    np.save("a.npy", X)
    Path("folder").mkdir()
    assert "it is a folder" in restride.refusal("run", "x", "a.npy", "-o", "folder", status=1)
    assert "cannot write" in restride.refusal("run", "x", "a.npy", "-o", "no/b.npy", status=1)
    twice = "-o", "b.npy", "-o", "folder/../b.npy"
    assert "same file" in restride.refusal("run", "x, x", "a.npy", *twice)


def test_offsets_have_64_bits(restride):
    with open("sparse.bin", "wb") as file:
        file.seek(5 << 30)
        file.write(X.tobytes())
    restride("run", "x.T", f"sparse.bin:uint8:300,257:{5 << 30}", "-o", "b.npy")
    Path("sparse.bin").unlink()
    assert np.array_equal(np.load("b.npy"), X.T)


def test_it_times_a_job_on_threads(restride):
    assert "equal to" in restride("bench", "x.T", "x=float32:1500,1501", "--threads", "2").stdout


def test_the_names_of_windows(restride):
    if not restride.path.endswith(".exe"):
        pytest.skip("these mean something else here")
    Path("sub").mkdir()
    np.save("sub/a1.npy", X)
    drive = "" if Path.cwd().drive else "Z:"  # as Wine has it
    folder = drive + str(Path("sub").resolve()).replace("/", "\\")
    restride("run", "x[0].T, x[0]", folder + "\\a*.NPY", "-o", folder + "\\b.npy", "-o", "NUL")
    assert np.array_equal(np.load("sub/b.npy"), X.T)
    twice = "-o", "é.npy", "-o", "É.NPY"
    assert b"same file" in restride.refusal("run", "x, x", "sub\\b.npy", *twice, text=False)


def test_on_windows_an_open_file_stops_all_outputs(restride):
    if not restride.path.endswith(".exe"):
        pytest.skip("an open file can be replaced here")
    for name in ("a.npy", "held.npy"):
        np.save(name, X)
    python = [*restride.emulator, os.environ.get("WINDOWS_PYTHON", sys.executable)]
    holder = "import subprocess, sys; held = open('held.npy'); subprocess.run(sys.argv[1:])"
    line = [restride.path, "run", "x.T, x.T", "a.npy", "-o", "a.npy", "-o", "held.npy"]
    done = subprocess.run([*python, "-c", holder, *line], input=b"", capture_output=True)
    assert b"held.npy: cannot write" in done.stderr
    assert np.array_equal(np.load("a.npy"), X)
