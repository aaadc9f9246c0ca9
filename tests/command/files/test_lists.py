"""Lists of numbered files and tensors, and outputs that are not what they seem."""

import errno
import os
import struct

import numpy as np
import pytest

from peers import load, save


def make(*labels, stem="s"):
    names = [f"{stem}{label}.npy" for label in labels]
    for position, name in enumerate(names):
        np.save(name, [position])
    return names


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (["001", "002", "10", "11"], None),
        (["8", "09", "10", "0011"], None),
        (["0", "50", "100", "150"], None),
        (["1_9", "1_10", "2_9", "2_10"], None),
        (["17", "230", "4711", "9" * 30], None),
        (["20260130", "20260131", "20260201"], None),
        (["0.05", "0.10", "0.15"], None),
        (["1", "2", "4", "5"], "a gap between 's2.npy' and 's4.npy'"),
        (["01", "1", "2"], "'s01.npy' and 's1.npy' have the same number"),
        (["0.5", "0.25"], "without signs or decimal points"),
        (["-1", "-2", "0"], "without signs or decimal points"),
    ],
)
def test_a_pattern_is_in_numeric_order(restride, labels, warning):
    make(*labels)
    got = restride.read("s*.npy", "concatenate(x)", warns=warning)
    assert got.tolist() == list(range(len(labels)))


def test_files_stay_in_the_order_given(restride):
    names = make(*range(1, 13))
    words = "run", "concatenate(x)", "-o", "out.npy"
    restride(*words, *sorted(names), warns="'s12.npy' comes before 's2.npy'")
    assert load("out.npy").tolist() == [0, 9, 10, 11, *range(1, 9)]
    restride(*words, *names)
    restride(*words, *make("red", "green", "blue"))


def test_two_patterns_with_other_numbers(restride):
    make(0, 1, 2, stem="a"), make("00", "01", "02", stem="b"), make(1, 2, 3, stem="c")
    words = "run", "stack(a), stack(b)", "-o", "out.npz", "a=a*"
    restride(*words, "b=b*")
    restride(*words, "b=c*", warns="'a0.npy' and 'c1.npy' are both item 0")
    restride("run", "stack(x)", "a*", "c*", "-o", "out.npy")


def experts(**lists):
    names = (f"l.0.{n}.{name}" for name, numbers in lists.items() for n in numbers)
    save("in.safetensors", {name: np.array([i]) for i, name in enumerate(names)})


@pytest.mark.parametrize(
    ("numbers", "warning"),
    [
        (range(12), None),
        (["e0", "e1"], None),
        ([0, 1, 3], "a gap between 'l.0.1.w' and 'l.0.3.w'"),
        ([0, 2, 4], "a gap between"),
        ([1, 2, 3], "starts with 'l.0.1.w', which becomes its item 0"),
        (["e5"], "starts with 'l.0.e5.w'"),
    ],
)
def test_tensors_that_a_list_renumbers(restride, numbers, warning):
    experts(w=numbers)
    rule = "l.*.*.w -> *: concatenate(x)"
    restride("map", "in.safetensors", "-r", rule, "-o", "out.npz", warns=warning)
    assert load("out.npz")["0"].tolist() == list(range(len(numbers)))


def test_lists_that_are_paired_off(restride):
    rule = "g=l.*.*.gate, u=l.*.*.up -> *: hstack([stack(g), stack(u)])"
    words = "map", "in.safetensors", "-r", rule, "-o", "out.npz"
    experts(gate=[0, 1, 2], up=[0, 1, 2])
    restride(*words)
    experts(gate=[0, 1, 2], up=[0, 1, 3])
    assert "'l.0.2.gate' and 'l.0.3.up' are both item 2" in restride(*words, warns=...).stderr


def test_only_a_few_warnings_of_a_kind_are_shown(restride):
    save("in.npz", {f"{layer}.{n}": np.zeros(1) for layer in range(50) for n in (0, 2)})
    done = restride("map", "in.npz", "-r", "*.* -> *: stack(x)", "-o", "out.npz", warns=...)
    assert done.stderr.count("a gap") == 3
    assert done.stderr.endswith("more of the same kind are not shown\n")


@pytest.mark.parametrize("name", ["a.h5", "a.PT", "a.mat", "a.gguf", "a.nii.gz", "a.h5:data"])
def test_the_extension_of_another_format(restride, name):
    restride("run", "arange(3)", "-o", name, warns=f"{name}: is written as .npy")
    assert np.load(name).tolist() == [0, 1, 2]
    restride("run", "arange(3)", "-o", name, "--format", "npy")
    os.rename(name, "in.npy")
    restride("map", "in.npy", "-o", name, warns="is written as .npz")
    restride("run", "arange(3)", "-o", name + ".npy")


def access_list(owner, user, group, mask):
    entries = (1, owner, -1), (2, user, 4321), (4, group, -1), (16, mask, -1), (32, 0, -1)
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_a_replaced_file_keeps_its_access_list(restride):
    name, words = "system.posix_acl_access", ("run", "arange(3)", "-o")
    for path in "shared.npy", "private.npy":
        np.save(path, 0)
        os.chmod(path, 0o640)
    try:
        os.setxattr("shared.npy", name, access_list(6, 6, 0, 6))
    except OSError as error:
        if error.errno != errno.ENOTSUP or "RESTRIDE_CI" in os.environ:
            raise
        pytest.skip("the file system has no access control lists")
    os.setxattr(".", "system.posix_acl_default", access_list(7, 7, 7, 7))
    restride(*words, "shared.npy")
    assert os.getxattr("shared.npy", name) == access_list(6, 6, 0, 6)
    restride(*words, "private.npy")
    assert (name in os.listxattr("private.npy"), os.stat("private.npy").st_mode & 0o777) == (
        False,
        0o640,
    )
