"""restride tune, and the variable that it fills."""

import os
import re
import subprocess

import numpy as np
import pytest

from conftest import Command

JOB = "x.T", "x=float32:3001,3109"


@pytest.mark.skipif(Command.is_sanitized, reason="it would use up its whole minute")
def test_it_prints_a_value_that_the_library_takes(restride):
    env = os.environ | {"RESTRIDE_TUNING": "column=77"}
    done = subprocess.run([restride.path, "tune"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^band_rows +\d+ (stays|in place of)", done.stderr, re.M)
    name, value = done.stdout.rstrip("\n").split("=", 1)
    assert name == "RESTRIDE_TUNING"
    assert re.fullmatch(r"\w+=\d+(,\w+=\d+)+", value)
    assert ",column=77," in value
    x = np.arange(3001 * 2003, dtype=np.float32).reshape(3001, 2003)
    restride.check("x.T", {"x": x}, [x.T], env={name: value})


def test_a_setting_changes_the_plan(restride):
    def plan(tuning):
        return restride("explain", *JOB, env={"RESTRIDE_TUNING": tuning}).stdout

    assert plan("") == plan(" , ")
    small = "direct_column=1048576, staged_tile=256, plain_piece=64, piece=64"
    assert plan(small) != plan("")


@pytest.mark.parametrize(
    ("tuning", "cause"),
    [
        ("peice=256", "names 'peice'"),
        ("piece", "has 'piece' but piece must be a number from 64 to 4096"),
        ("piece=", "has 'piece='"),
        ("strip=64,piece=1K,panel=2048", "has 'piece=1K'"),
        ("piece=63", "from 64 to 4096"),
        ("piece=99999999999999999999999", "from 64 to 4096"),
    ],
)
@pytest.mark.parametrize("words", [("explain", *JOB), ("tune",)])
def test_a_wrong_setting_is_named(restride, words, tuning, cause):
    assert cause in restride.refusal(*words, status=1, env={"RESTRIDE_TUNING": tuning})


def test_it_takes_no_arguments(restride):
    assert "takes no arguments, not 'x'" in restride.refusal("tune", "x")
