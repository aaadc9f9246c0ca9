"""`make gpu-report`, on a software renderer and on machines that lack something."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import gles
from gpu import diagnosis, egl, markdown, race, resident, timing
from native import Native
from shaders.recorder import RecordingDriver

SCRIPT = Path(__file__).parents[3] / "scripts" / "gpu-report"
C_TESTS = "test_gles_tensors", "test_gles_steps", "test_gles_chains"

# CuPy's few names that the report uses, over NumPy's arrays.
STAND_IN = """
from types import SimpleNamespace as Names
from numpy import array as asarray, array as asnumpy
__version__ = "0.0"
cuda = Names(runtime=Names(getDeviceProperties=lambda _: {"name": b"none"}, deviceSynchronize=int))
"""


@pytest.fixture
def build(native):
    """A build folder that has only the library."""
    Path("build/tests").mkdir(parents=True)
    Path("build/librestride.so").symlink_to(native.build / "librestride.so")
    return Path("build").resolve()


def report(build, *options, status, **env):
    output = build / "report.md"
    done = subprocess.run(
        [SCRIPT, "--build", build, "--output", output, *options],
        env=os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(build)} | env,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    assert done.stderr.strip() in output.read_text()
    return output.read_text()


def test_the_whole_report(build):
    (build / "cupy.py").write_text(STAND_IN)
    text = report(build, "--software", "--match", "f32-odd|split-detections|letterbox", status=0)
    assert "Its times mean nothing" in text
    assert re.search(r"\| driver \| OpenGL ES 3\.\d Mesa \d+", text)
    for way in resident.WAYS:
        assert re.search(rf"\| known traps \| {way} \| [1-9]\d* \| 0 \|", text)
        assert re.search(rf"\| random expressions \| {way} \| [1-9]\d* \| 0 \|", text)
    assert "| workloads | compute | 3 | 0 |" in text
    assert "0 met, 0 missed, 2 not judged" in text
    assert len(re.findall(r"\| [\d.]+ \([\d.]+\) \|$", text, re.M)) == 3  # the rival's, all exact


def make_c_tests(build, *lines):
    for name, line in zip(C_TESTS, lines, strict=True):
        (build / "tests" / name).write_text(f"#!/bin/sh\n{line}\n")
        (build / "tests" / name).chmod(0o755)


def test_parts_that_fail_leave_the_rest(build):
    (build / "cupy.py").write_text("import os; os.abort()")
    make_c_tests(build, "echo broken; exit 3", "true", "true")
    options = "--software", "--match", "f32-odd", "--parts", "race", "rivals", "c-tests"
    text = report(build, *options, status=1, MESA_GLES_VERSION_OVERRIDE="3.0")
    assert "OpenGL ES 3.0 only" in text
    assert "| workloads | packed | 1 | 0 |" in text
    assert re.search("'rivals', at .*CuPy.* died of signal 6", text)
    assert "test_gles_tensors ended with status 3: broken" in text
    assert "| test_gles_steps | both back ends | 1 | 0 |" in text


def test_a_hang_ends_with_the_time(build):
    make_c_tests(build, "true", "true", "sleep 1000")
    text = report(build, "--software", "--seconds", "5", "--parts", "c-tests", status=1)
    assert "test_gles_chains was stopped" in text


def test_without_hardware(build):
    text = report(build, status=1)
    assert "EGL offers only a software renderer: device 0: llvmpipe" in text
    assert "## Speed" not in text
    text = report(build, status=1, __EGL_VENDOR_LIBRARY_FILENAMES="/nonexistent")
    assert "no ICD file at __EGL_VENDOR_LIBRARY_FILENAMES=/nonexistent" in text


def test_what_a_machine_lacks(tmp_path, monkeypatch):
    def missing():
        return " ".join(diagnosis.missing(tmp_path))

    monkeypatch.setenv(diagnosis.FILES_VARIABLE, str(tmp_path / "icd.json"))
    monkeypatch.setattr(diagnosis, "NVIDIA_MOUNT", tmp_path / "mount")
    monkeypatch.setattr(diagnosis, "NVIDIA_LIBRARY", "libEGL_absent.so.0")
    (tmp_path / "icd.json").write_text(json.dumps({"ICD": {"library_path": "libEGL_gone.so"}}))
    assert "names cannot be loaded: libEGL_gone.so" in missing()
    assert "The kernel shows no GPU" in missing()
    assert "There is no libEGL" not in missing()
    monkeypatch.setattr(egl, "LIBRARY", "libEGL_absent.so.1")
    assert "There is no libEGL: libEGL_absent.so.1" in missing()
    (tmp_path / "nvidia0").touch()
    assert "NVIDIA_DRIVER_CAPABILITIES" in missing()
    monkeypatch.setattr(diagnosis, "NVIDIA_LIBRARY", "libc.so.6")
    assert "NVIDIA's driver has no ICD file" in missing()
    (tmp_path / "mount").mkdir()
    (tmp_path / "mount/10.json").touch()
    assert f"Set {diagnosis.FILES_VARIABLE}={tmp_path}/mount/10.json" in missing()
    (tmp_path / "dri").mkdir()
    (tmp_path / "dri/renderD128").touch()
    assert not re.search("permission|shows no GPU", missing())
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # which is never so for root
    assert f"no permission on {tmp_path}/dri/renderD128" in missing()


def test_a_device_that_writes_nothing_is_caught(build):
    device = gles.Gles(Native(build), gles.CURRENT, RecordingDriver().get_function)
    x = np.zeros((5, 7), np.int16)
    job = resident.checked_job(device, "compute", "x.T", {"x": x}, [x.T])
    with pytest.raises(resident.WrongBitsError, match="70 of 70 bytes"), job:
        pass


@pytest.mark.parametrize(
    ("copy", "ours", "expected"), [(81, 100, "met"), (79, 100, "missed"), (19, 19, "not judged")]
)
def test_verdicts(copy, ours, expected):
    row = {"case": {"target": 0.8}, "seconds": {"copy": copy, "compute": ours}}
    assert markdown.verdict(row, empty_call=10, is_software=False) == expected


def test_jobs_grow_within_bounds():
    case = {"inputs": {"x": {"dtype": "float32", "shape": [1024, 2048]}}}
    assert race.grown(case, 8 << 20) == case
    assert race.grown(case, 20 << 20)["inputs"]["x"]["shape"] == [4096, 2048]
    assert race.input_bytes(race.grown(case, 1 << 40)) == race.LARGEST_GROWN


def test_a_sample_waits_for_the_queued_work(monkeypatch):
    clock, queue = [], []
    monkeypatch.setattr(time, "perf_counter", lambda: sum(clock))

    def finish():
        clock.extend([*queue, 2e-4])
        queue.clear()

    times = timing.least_times([lambda: queue.append(1e-4), lambda: queue.append(3e-3)], finish)
    assert times == pytest.approx([1e-4, 3e-3], rel=0.01)
