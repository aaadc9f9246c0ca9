"""The subcommands that print, and the environment."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def test_help_and_version(restride):
    assert "restride run EXPR" in restride("--help").stdout
    assert restride("run", "-h").stdout == restride("--help").stdout
    assert re.fullmatch(r"restride \d+\.\d+\.\d+\n", restride("--version").stdout)


def test_info(restride):
    np.save("a.npy", np.zeros((512, 3), ">f4", "F"))
    np.save("b.npy", np.zeros(3, "S2"))
    assert restride("info", "a.npy", "b.npy").stdout.splitlines() == [
        "a.npy: big-endian float32, shape (512, 3), Fortran order, 6.0 KiB, .npy version 1.0",
        "b.npy: '|S2', shape (3,), C order, 6 B, .npy version 1.0",
    ]


def test_a_chain_is_one_pass(restride):
    Path("job.txt").write_bytes(b"\xef\xbb\xbftranspose(flip(x, 2),\r\n  (0, 3, 1, 2))\r\n")
    text = restride("explain", "@job.txt", "x=float32:8,224,224,3").stdout
    assert "output 0: float32 (8, 3, 224, 224)" in text
    assert "1 pass\npass 1: 1 region, 4.6 MiB read" in text
    assert "deinterleave" in text


def test_an_unrelated_reshape_is_staged(restride):
    text = restride("explain", "x.T.reshape(1000, 1001).T", "float32:1000,1001").stdout
    assert "2 passes, staged through 3.8 MiB of scratch" in text
    assert "because reading it in place would take too many regions" in text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("roll(x, 1, (0, 1, 2, 3, 4, 5, 6, 7))", "too many regions"),
        ("pad(x, 1, 'reflect')", "too many regions"),
        ("tile(x.astype('float32'), 3)", "each of its elements is used several times"),
        ("x.T.view('int16').T", "elements of another size"),
        ("pad(x[0, 0], 1)[[3, 0, 5, 1, 1, 4, 0, 2, 5, 0]]", "the indices of a take"),
        ("x" + " + 1" * 33, "holds no more steps"),
    ],
)
def test_explain_says_why_it_stages(restride, text, reason):
    assert reason in restride("explain", text, "int8:" + "4," * 8).stdout


WORKLOADS = [
    case
    for case in json.loads((ROOT / "bench" / "workloads.json").read_text())
    if case["group"] != "combine"  # arithmetic between tensors is refused
]


@pytest.mark.parametrize("case", WORKLOADS, ids=lambda case: case["name"])
def test_every_workload_is_one_pass(restride, case):
    inputs = case["inputs"].items()
    specs = (f"{name}={x['dtype']}:{','.join(map(str, x['shape']))}" for name, x in inputs)
    assert " 1 pass\n" in restride("explain", case["expr"], *specs).stdout


def test_explain_points_out_float64(restride):
    assert "promote this to float64" in restride("explain", "x / 255", "uint8:4").stdout
    assert "note" not in restride("explain", "x.astype('float64') / 255", "uint8:4").stdout


def test_explain_needs_no_memory_for_the_data(restride):
    assert "1.0 EiB" in restride("explain", "x.T", f"uint8:{2**30},{2**30}").stdout


@pytest.mark.parametrize("source", ["x=bfloat16:30,40", "a.npy", "x=int8:0,4", "x=int8:"])
def test_bench(restride, source):
    np.save("a.npy", np.zeros((30, 40), order="F"))
    text = restride("bench", "x.T", source, "--threads", "2").stdout
    assert len(re.findall(r"\d GB/s", text)) == 2
    assert re.search(r"share of a plain copy: \d+\.\d\d\n", text)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn", "complex64", ">f4"])
def test_bench_counts_all_nans_as_equal(restride, dtype):
    text = f"(x * y[:, :1]).astype('{dtype}'), (y[:, :1] * x).astype('{dtype}')"
    np.save("x.npy", np.full((9, 500), np.nan, "float32"))
    np.save("y.npy", np.full((9, 500), -np.nan, "float32"))
    assert "equal to the reference" in restride("bench", text, "x=x.npy", "y=y.npy").stdout


def threads(restride, **options):
    cpu, reference, *_ = restride("devices", **options).stdout.splitlines()
    assert reference.startswith("reference ")
    return int(re.fullmatch(r"cpu .* (\d+) threads?", cpu)[1])


def test_threads_follow_the_environment(restride):
    def pin():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    assert threads(restride, preexec_fn=pin) == 1
    assert threads(restride, env={"OMP_NUM_THREADS": "1,4"}) == 1
    assert threads(restride, env={"OMP_NUM_THREADS": "999"}) == threads(restride)
    assert threads(restride, env={"OMP_NUM_THREADS": "all"}) == threads(restride)
    assert threads(restride, env={"OMP_NUM_THREADS": "1", "RESTRIDE_THREADS": "7"}) == 7


def test_the_instruction_set_can_be_capped(restride):
    assert " c kernels" in restride("devices", env={"RESTRIDE_ISA": "c"}).stdout


@pytest.mark.parametrize("name", ["RESTRIDE_ISA", "RESTRIDE_THREADS"])
def test_nonsense_in_our_variables(restride, name):
    message = restride.refusal("explain", "x", "int8:1", status=1, env={name: "lots"})
    assert f"{name} is 'lots' but must be" in message


def completions(*words):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _restride; echo "${COMPREPLY[@]}"'
    )
    words = "bash", "-c", script, ROOT / "cli" / "share" / "restride.bash", "restride", *words
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def test_the_man_page_the_manual_and_completion_have_every_option(restride):
    options = set(re.findall(r"--[a-z-]+", restride("--help").stdout))
    page = (ROOT / "cli" / "share" / "restride.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"--[a-z-]+", page)) == options
    assert set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs" / "command.md").read_text())) == options
    offered = set(completions("--"))
    for command in ("run", "map", "explain", "bench", "info"):
        for option in completions(command, "--"):
            offered.add(option)
            done = subprocess.run([restride.path, command, option], capture_output=True, text=True)
            assert "has no option" not in done.stderr
    assert offered == options
    assert completions("m") == ["map"]
    assert completions("run", "--format", "=", "np") == ["npy", "npz"]
    assert completions("run", "x", "a") == []
