"""Reading .npy files, and replacing outputs whole or not at all."""

import io
import os
import resource
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest

from oracle import noise

RECORD = [
    ("id", "<u2"),
    ("at", ">f4", (2, 3)),
    (("title", "in"), [("it's", "S3"), ("t", "<M8[s]")]),
]
PADDED = np.dtype([("a", "u1"), ("b", "<f8")], align=True)
WIDE = [(f"field_number_{i}", "u1") for i in range(3000)]


def npy(header, data=b"", version=b"\x01\x00"):
    return b"\x93NUMPY" + version + len(header).to_bytes(2, "little") + header.encode() + data


def dictionary(descr="'<f4'", shape="(2,)"):
    return f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n"


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<i2", ">f8", ">c8"])
def test_versions_and_orders(restride, version, order, dtype):
    x = noise((3, 4, 5), dtype).copy(order)
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, x, (version, 0))
    restride("run", "x[1:]", "in.npy", "-o", "out.npy")
    got = np.load("out.npy")
    assert (got.dtype, got.shape, got.tobytes()) == (x.dtype, (2, 4, 5), x[1:].tobytes())
    assert (os.path.getsize("out.npy") - got.nbytes) % 64 == 0


@pytest.mark.parametrize(
    "dtype",
    [
        "S5",
        "<U3",
        "V7",
        "<M8[ns]",
        "<m8",
        "longdouble",
        RECORD,
        [("\u6e29", "i2")],
        [("\xe9", "i2")],
        WIDE,
    ],
    ids=lambda dtype: str(dtype)[:20],
)
def test_other_types_are_moved_as_they_are(restride, dtype):
    x = noise((3, 4), dtype)
    bits = np.concatenate([x.view(f"V{x.itemsize}").T] * 2, 1)
    restride.check("concatenate([x.T, y.T], 1)", {"x": x, "y": x}, [bits.view(x.dtype)])


def test_padded_records(restride):
    x = noise((5,), PADDED)
    restride(*restride.arguments("x[::-1]", {"x": x}, 1))
    assert np.load("out0.npy").dtype.itemsize == 16
    assert np.load("out0.npy")["b"].tobytes() == x["b"][::-1].tobytes()


def test_other_types_of_one_size_do_not_mix(restride):
    inputs = {"a": noise((2,), "<M8[s]"), "b": noise((2,), "<M8[ms]")}
    assert "no type holds both" in restride.refusal(
        *restride.arguments("concat([a, b])", inputs, 1)
    )


def test_headers_of_other_writers(restride):
    Path("in.npy").write_bytes(npy('{"shape":(2L,1L),"fortran_order":True,"descr":"u1"}', b"ab"))
    restride("run", "flip(x)", "in.npy", "-o", "out.npy")
    assert np.load("out.npy").tolist() == [[98], [97]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"1,2,3\n", "is not a .npy file"),
        (b"PK\x03\x04", "zip archive"),
        (npy(dictionary(), bytes(8), b"\x04\x00"), "version 4.0"),
        (
            npy(dictionary(), bytes(7)),
            "is truncated: its shape needs 76 bytes, but the file has 75",
        ),
        (npy(dictionary(shape="(-2,)")), "a number that is not negative"),
        (npy(dictionary(shape=f"({2**62}, 0, 2)")), "overflows"),
        (npy(dictionary(shape=f"({2**64},)")), "below 2^63"),
        (npy(dictionary(shape=str((1,) * 65)), bytes(4)), "more axes than the limit of 64"),
        (npy(dictionary("'<f3'")), "unknown type '<f3'"),
        (npy(dictionary("'|S0'")), "elements of 0 bytes"),
        (npy(dictionary("[('a', " * 99)), "nested less deeply"),
        (npy("{'descr': '<f4', 'shape': ()}", bytes(4)), "expected fortran_order"),
    ],
)
def test_bad_files(restride, content, message):
    Path("in.npy").write_bytes(content)
    refusal = restride.refusal("run", "x", "in.npy", "-o", "out.npy", status=1)
    assert refusal.startswith("restride: in.npy: ")
    assert message in refusal


@pytest.mark.parametrize("dtype", [object, [("a", "i4"), ("b", object)]])
def test_pickles_are_refused(restride, dtype):
    np.save("in.npy", np.zeros(2, dtype), allow_pickle=True)
    assert "pickled" in restride.refusal("run", "x", "in.npy", "-o", "out.npy", status=1)


def test_a_file_cut_at_any_byte(restride):
    whole = npy(dictionary("[('a', '<f4', (1,))]"), bytes(8))
    for length in range(1, len(whole)):
        Path("in.npy").write_bytes(whole[:length])
        assert "is truncated" in restride.refusal("info", "in.npy", status=1)


def test_a_header_cut_at_any_byte(restride):
    header = dictionary("[(('t', 'a\\'b'), '<f4', (1,))]").strip()
    for length in range(len(header)):
        Path("in.npy").write_bytes(npy(header[:length], bytes(8)))
        assert "damaged" in restride.refusal("info", "in.npy", status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x none.npy -o b.npy", "none.npy: cannot open: No such file"),
        ("x . -o b.npy", "Is a directory"),
        ("@none.txt a.npy -o b.npy", "none.txt: cannot open"),
        ("x a.npy -o .", "it is a folder"),
        ("x,x a.npy -o b.npy -o none/c.npy", "none/c.npy: cannot write: No such file"),
        ("x,x a.npy -o a.npy -o /dev/full", "/dev/full: cannot write: No space left"),
    ],
)
def test_bad_paths(restride, line, message):
    np.save("a.npy", np.arange(4))
    assert message in restride.refusal("run", *line.split(), status=1)


def test_inputs_may_be_outputs(restride):
    a, b = noise((300, 200), seed=1), noise((100, 400), seed=2)
    np.save("a.npy", a)
    np.save("b.npy", b)
    restride("run", "b.T, a.T", "a=a.npy", "b=b.npy", "-o", "a.npy", "-o", "b.npy")
    assert np.load("a.npy").tobytes() == b.T.tobytes()
    assert np.load("b.npy").tobytes() == a.T.tobytes()
    assert sorted(os.listdir()) == ["a.npy", "b.npy"]


def test_a_failed_write_leaves_every_old_file(restride):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    np.save("a.npy", noise((100, 100)))
    Path("b.npy").write_text("old")
    words = "run", "x[0], x.T", "a.npy", "-o", "b.npy", "-o", "a.npy"
    assert "a.npy: cannot write" in restride.refusal(*words, status=1, preexec_fn=limit)


def test_a_kill_leaves_every_old_file(restride):
    np.save("a.npy", noise((1000, 1000)))
    old = Path("a.npy").read_bytes()
    words = [restride.path, "run", "x.T, x", "a.npy", "-o", "a.npy", "-o", "-"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)  # the first output is written, and the second fills the pipe
        process.send_signal(signal.SIGKILL)
    assert Path("a.npy").read_bytes() == old
    assert os.listdir() == ["a.npy"]


def test_links_and_modes_are_kept(restride):
    np.save("a.npy", np.arange(4))
    os.chmod("a.npy", 0o600)
    os.mkdir("links")
    os.symlink("../a.npy", "links/old.npy")
    os.symlink("../new.npy", "links/new.npy")
    restride("run", "x[::-1], x[1:]", "a.npy", "-o", "links/old.npy", "-o", "links/new.npy")
    assert all(path.is_symlink() for path in Path("links").iterdir())
    assert (np.load("a.npy").tolist(), np.load("new.npy").tolist()) == ([3, 2, 1, 0], [1, 2, 3])
    assert stat.S_IMODE(os.stat("a.npy").st_mode) == 0o600


def test_pipes_and_devices(restride):
    x, buffer = noise((300, 200)), io.BytesIO()
    np.save(buffer, x)
    words = "run", "x, x.T, x", "-", "-o", os.devnull, "-o", "-", "-o", os.devnull
    done = restride(*words, input=buffer.getvalue(), text=False)
    assert np.load(io.BytesIO(done.stdout)).tobytes() == x.T.tobytes()


def test_a_stream_is_written_even_if_it_is_a_file(restride):
    np.save("a.npy", np.arange(4))
    Path("log").write_bytes(b"old")
    with open("log", "ab") as log:
        restride("run", "x", "a.npy", "-o", "/dev/stdout", stdout=log)
        assert "same file" in restride.refusal(
            "run", "x,x", "a.npy", "-o", "log", "-o", "-", stdout=log
        )
    assert Path("log").read_bytes()[:9] == b"old\x93NUMPY"


def test_a_closed_standard_output_is_no_other_file(restride):
    np.save("a.npy", np.arange(4))
    words = "run", "split(x, 2)", "a.npy", "-o", "a.npy", "-o", "-"
    assert "cannot write" in restride.refusal(*words, status=1, preexec_fn=lambda: os.close(1))


def test_more_files_than_may_be_open(restride):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    inputs = {f"x{i}": np.full(1, i) for i in range(100)}
    restride(*restride.arguments(", ".join(reversed(inputs)), inputs, 100), preexec_fn=limit)
    assert [np.load(f"out{i}.npy")[0] for i in range(100)] == list(range(99, -1, -1))


@pytest.mark.parametrize(
    "name", ["two words.npy", "1=2.npy", "./a=b.npy", "\u00e9t\u00e9", "n" * 255]
)
def test_odd_names(restride, name):
    with open(name, "wb") as file:
        np.save(file, np.arange(3))
    restride("run", "flip(x)", name, "-o", name)
    assert np.load(name).tolist() == [2, 1, 0]
