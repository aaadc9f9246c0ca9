"""Tensors larger than --memory."""

import os
import pty
import random
import re
import resource
import subprocess

import numpy as np
import pytest

from large_chains import random_job
from oracle import noise, scaled_range
from peers import assert_same, load, save

X = noise((96, 100, 110), "u2")


@pytest.mark.parametrize("output", ["out.npy", "out.npz"])
@pytest.mark.parametrize(
    "expression",
    [
        "x.T",
        "np.transpose(x[::-1, 3:, ::2], (1, 2, 0)).astype('float32') / 7",
        "np.roll(x, (40, -33), (0, 2))",
        "np.pad(x, 9, 'reflect').swapaxes(0, 1)",
        "np.concatenate([x[:, :96].swapaxes(0, 1), x[:, 4:]], -1)",
        "x.T.reshape(1100, 960).T",
        "x[x[0, 0, :50].astype('uint8').astype('int8').clip(-96, 95)]",
        "x.view('uint8').T",
        "x.T.reshape(11, 64, 1500).astype('int32')",
        "x.T.ravel()[7:]",
        "x.T.ravel()[400001:900000:3] ^ x.swapaxes(0, 1).ravel()[:166667]",
        "np.roll(x.T, 12345).T.reshape(960, -1).T.ravel()[::-1]",
        "np.take(np.pad(x, 2, 'reflect'), np.arange(90) * 37 % 90 + 9, 1)",
        "np.roll(np.take(np.roll(x, 99), np.arange(100) * 37 % 67 + 33, 1), 23)",
        "np.take(np.hstack([x, x[::-1]]), np.arange(200) * 37 % 200, 1).transpose(2, 0, 1)",
    ],
)
def test_windows_give_numpys_bytes(restride, expression, output):
    save("x.npy", X.copy("F") if "roll" in expression else X)
    restride("run", expression, "x.npy", "-o", output, "--memory", "128K")
    wanted = eval(expression, {"np": np, "x": X})
    assert_same(load(output), wanted if output == "out.npy" else {"arr_0": wanted})


@pytest.mark.parametrize("expression", ["x.T", "x[::-1, 90001:]", "x[:, -8200:]", "x[:, 3:70003]"])
def test_an_input_that_is_not_in_the_cache(restride, expression):
    x = noise((61, 200003), "u1")
    with open("x.npy", "wb") as file:
        np.save(file, x)
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    restride("run", expression, "x.npy", "-o", "out.npy", "--memory", "6M")
    assert_same(load("out.npy"), eval(expression))


@pytest.mark.parametrize("seed", scaled_range(60))
def test_random_chains(restride, seed):
    expression, shape, dtype = random_job(random.Random(seed), 1 << 20)
    save("x.npy", x := np.random.default_rng(seed).integers(0, 256, shape).astype(dtype))
    restride("run", expression, "x.npy", "-o", "out.npy", "--memory", "32K")
    assert_same(load("out.npy"), eval(expression, {"np": np, "x": x}))


def test_many_outputs_in_windows(restride):
    save("x.npy", X)
    expression = "*unstack(x[..., :3], axis=-1), x[:0], x.T"
    restride("run", expression, "x.npy", "-o", "out.safetensors", "--memory", "64k")
    wanted = [X[..., 0], X[..., 1], X[..., 2], X[:0], X.T]
    assert_same(load("out.safetensors"), {f"arr_{i}": array for i, array in enumerate(wanted)})


def test_outputs_in_order_share_a_first_pass(restride):
    save("x.npy", X)
    words = "run", "unstack(x, axis=-1)", "x.npy", "-o", "out.npz", "--memory", "512K", "--verbose"
    assert "a temporary file of 2.0 MiB" in restride(*words).stderr
    assert_same(load("out.npz"), {f"arr_{i}": X[..., i] for i in range(110)})


def test_a_second_pass_goes_through_the_temporary_folder(restride):
    save("x.npy", X)
    os.mkdir("tmp")
    words = "run", "x.T", "x.npy", "-o", "out.npy", "--tmpdir", "tmp"
    assert "in one pass" in restride(*words, "--verbose").stderr
    assert "two passes" in restride(*words, "--verbose", "--memory", "256KiB").stderr
    assert_same(load("out.npy"), X.T)
    assert not os.listdir("tmp")
    refusal = restride.refusal(*words[:-2], "--memory", "256K", status=1, env={"TMPDIR": "none"})
    assert "none: cannot create a temporary file" in refusal
    assert "is not a folder" in restride.refusal(*words[:-1], "x.npy", status=1)


def test_the_default_keeps_to_the_limits_of_the_process(restride):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (48 << 20, 48 << 20))

    x = np.lib.format.open_memmap("x.npy", "w+", "u4", (4000, 4000))
    x[:] = np.arange(4000) + 4000 * np.arange(4000)[:, None]
    words = "run", "x.T", "x.npy", "-o", "out.npy", "--threads", "1", "--verbose"
    done = restride(*words, preexec_fn=None if restride.is_sanitized else limit)
    assert restride.is_sanitized or "within 12.0 MiB" in done.stderr
    assert np.array_equal(np.load("out.npy"), x.T)


@pytest.mark.parametrize("size", ["0", "256", "1X", "-1M", "1e9", "M", "nan", "1Mi", "9999999T"])
def test_wrong_sizes(restride, size):
    assert f"--memory is '{size}'" in restride.refusal(
        "run", "x", "x", "-o", "y", f"--memory={size}"
    )


@pytest.mark.parametrize(
    ("size", "shown"), [("1.5g", "1.5 GiB"), ("300 MB", "300.0 MiB"), ("8192", "8.0 KiB")]
)
def test_sizes(restride, size, shown):
    assert (
        shown in restride("run", "arange(2)", "-o", "a.npy", "--memory", size, "--verbose").stderr
    )


def test_a_progress_bar_on_a_terminal(restride):
    save("x.npy", X)
    ours, theirs = pty.openpty()
    words = restride.path, "run", "x.T", "x.npy", "-o", "out.npy", "--memory", "64K"
    subprocess.run(words, stderr=theirs, check=True)
    os.write(theirs, b"!")
    shown = b""
    while not shown.endswith(b"!"):
        shown += os.read(ours, 1 << 16)
    assert re.match(rb"\r\[[# ]+\] +\d+% of 2.0 MiB, [\d.]+ .?i?B/s, \d+:\d\d left", shown)
    assert shown.endswith(b"\r\x1b[K!")
