import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from native import Native
from oracle import with_plain_nans

BUILT = Path(__file__).parents[2] / "build" / "restride"


class Command:
    """The command, run in a folder of the test's own."""

    path = os.environ.get("RESTRIDE", str(BUILT))
    emulator = os.environ.get("RESTRIDE_EMULATOR", "").split()
    is_sanitized = "ASAN_OPTIONS" in os.environ

    def __call__(self, *words, status=0, env=None, text=True, warns=None, **options):
        """`warns` is a part of its one warning. For that and for `status`, ... means any."""
        ours = ("RESTRIDE_", "OMP_NUM_THREADS", "TMPDIR")
        env = {key: value for key, value in os.environ.items() if not key.startswith(ours)} | (
            env or {}
        )
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        line = [*self.emulator, self.path, *words]
        done = subprocess.run(line, env=env, text=text, timeout=120, **options)
        assert done.returncode in ((0, 1) if status is ... else (status,)), (words, done.stderr)
        if warns is None:
            assert bool(done.stderr) == bool(status or {"-v", "--verbose"} & set(words)), (
                done.stderr
            )
        elif warns is not ...:
            (line,) = done.stderr.splitlines()
            assert line.startswith("restride: warning: ")
            assert warns in line
        return done

    def read(self, source, expression="x", **options):
        """The result, which must be the same in one piece and in windows."""
        self("run", expression, source, "-o", "whole.npy", **options)
        self("run", expression, source, "-o", "windows.npy", "--memory", "4K", **options)
        assert Path("windows.npy").read_bytes() == Path("whole.npy").read_bytes()
        return np.load("whole.npy")

    def refusal(self, *words, status=2, **options):
        """Its message, after checking that it changed no file."""
        before = {path: path.lstat() for path in Path().iterdir()}
        done = self(*words, status=status, **options)
        after = {path: path.lstat() for path in Path().iterdir()}
        assert before.keys() == after.keys()
        assert all(before[path].st_mtime_ns == after[path].st_mtime_ns for path in before)
        assert not done.stdout
        return done.stderr

    def arguments(self, expression, inputs, count):
        for name, array in inputs.items():
            np.save(f"{name}.npy", array)
        outputs = [word for i in range(count) for word in ("-o", f"out{i}.npy")]
        return ["run", expression, *(f"{name}={name}.npy" for name in inputs), *outputs]

    def check(self, expression, inputs, expected, *options, computed=False, env=None):
        """Fails unless the outputs have the types, shapes and bits of `expected`."""
        done = self(*self.arguments(expression, inputs, len(expected)), *options, env=env)
        for i, wanted in enumerate(expected):
            got = np.load(f"out{i}.npy", max_header_size=1 << 20)
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), expression
            assert got.flags.c_contiguous
            if computed:
                got, wanted = with_plain_nans(got), with_plain_nans(wanted)
            assert got.tobytes() == wanted.tobytes(), expression
        return done


@pytest.fixture
def restride(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def native(restride):
    if restride.is_sanitized:
        pytest.skip("Python cannot load a library that has a sanitizer")
    return Native(Path(restride.path).parent)
