"""Files that are damaged, or that lie about their sizes, are refused in little memory."""

import io
import json
import os
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

import checkpoints
from checkpoints import call, checkpoint
from oracle import noise
from peers import png_bytes, safetensors_bytes, save
from tiffs import page, write_tiff


def refusal(restride, content):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
        if not restride.is_sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    Path("bad").write_bytes(content)
    return restride.refusal("map", "bad", "-o", "out.npz", status=1, preexec_fn=limit)


def tensor(shape=(2,), offsets=(0, 8), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


SAFETENSORS = [
    (b"\xff" * 8 + b"{}", "its header needs 18446744073709551615 bytes"),
    ((10**8).to_bytes(8, "little") + b"{}", "its header needs 100000008 bytes"),
    (safetensors_bytes("{"), "its JSON is damaged at byte 1"),
    (safetensors_bytes('{"a":' + "[" * 99999), "depth"),
    (safetensors_bytes('{"a": 1, "a": 2}'), "duplicate"),
    (safetensors_bytes({"a": 1}), "unknown type"),
    (safetensors_bytes({"a": tensor(dtype="F7")}, bytes(8)), "bad:a: has the unknown type 'F7'"),
    (safetensors_bytes({"a": tensor([-2])}, bytes(8)), "its shape is not"),
    (safetensors_bytes({"a": tensor([2.0])}, bytes(8)), "its shape is not"),
    (safetensors_bytes({"a": tensor([1] * 65)}, bytes(8)), "at most 64"),
    (safetensors_bytes({"a": tensor([2**62, 4])}, bytes(8)), "overflows"),
    (safetensors_bytes({"a": tensor([2**64])}, bytes(8)), "too big"),
    (safetensors_bytes({"a": tensor([3], dtype="F4")}, bytes(8)), "end within a byte"),
    (safetensors_bytes({"a": tensor([2**40], (0, 2**42))}, bytes(8)), "is truncated"),
    (safetensors_bytes({"a": tensor([0], (2**63 - 1,) * 2)}), "is truncated"),
    (safetensors_bytes({"a": tensor(offsets=(8, 0))}, bytes(8)), "needs 8 bytes"),
    (safetensors_bytes({"a": tensor(offsets=(-8, 0))}, bytes(8)), "data_offsets"),
    (safetensors_bytes({"a": tensor(), "b": tensor(offsets=(4, 12))}, bytes(12)), "overlaps"),
    (safetensors_bytes({"a": tensor(offsets=(4, 12))}, bytes(12)), "follows a gap"),
    (safetensors_bytes({"a": tensor()}, bytes(9)), "1 bytes that are no tensor's"),
    (safetensors_bytes({"__metadata__": {"k": 1}}), "object of strings"),
]


@pytest.mark.parametrize(("content", "message"), SAFETENSORS, ids=range(len(SAFETENSORS)))
def test_safetensors(restride, content, message):
    assert message in refusal(restride, content)


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ({"a": "../s.safetensors"}, "not a file in its folder"),
        ({"a": "sub/s.safetensors"}, "not a file in its folder"),
        ({"a": ""}, "not a file in its folder"),
        ({"a": "-"}, "./-: cannot open"),
        ({"a": "pipe"}, "not a plain file"),
        ({"a": "bad"}, "its header needs"),
        ({"b": "s.safetensors"}, "places 'b' in s.safetensors, which does not have it"),
        ({"d": "s.safetensors", "c": "t.safetensors"}, "two tensors named 'a'"),
        ({"a": 1}, "no weight_map"),
        (None, "no weight_map"),
    ],
)
def test_indices(restride, places, message):
    save("s.safetensors", {"a": noise((2,)), "d": noise((2,))})
    save("t.safetensors", {"a": noise((2,)), "c": noise((2,))})
    os.mkfifo("pipe")
    assert message in refusal(restride, json.dumps({"weight_map": places}).encode())


def npy_of(count, data):
    file = io.BytesIO()
    header = {"descr": "|u1", "fortran_order": False, "shape": (count,)}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + data


def zipped(member, method=zipfile.ZIP_DEFLATED, twin=False, **claims):
    """The directory, which is written last, makes the claims."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("a.npy", member)
        for key, value in claims.items():
            setattr(archive.filelist[0], key, value)
        if twin:
            archive.writestr("b.npy", member)
            archive.filelist[1].header_offset = 0
    return file.getvalue()


ZIPS = {
    "more than the 138 bytes": lambda: zipped(npy_of(10, bytes(1 << 25)), file_size=138),
    "bytes more than its shape needs": lambda: zipped(npy_of(10, bytes(1 << 20))),
    "fewer than the 1128 bytes": lambda: zipped(npy_of(1000, bytes(10)), file_size=1128),
    "claims 1099511627904 bytes": lambda: zipped(npy_of(2**40, b""), file_size=2**40 + 128),
    "its shape needs": lambda: zipped(npy_of(2**50, b"")),
    "a member needs": lambda: zipped(npy_of(0, b""), compress_size=2**40),
    "overlaps another member": lambda: zipped(npy_of(9, bytes(9)), twin=True),
    "CRC": lambda: zipped(npy_of(9, bytes(9)), CRC=1),
    "CRC ": lambda: zipped(npy_of(1 << 23, bytes(1 << 23)), zipfile.ZIP_STORED, CRC=1),
    "otherwise than by deflate": lambda: zipped(npy_of(0, b""), zipfile.ZIP_BZIP2),
    "encrypted": lambda: zipped(npy_of(0, b""), flag_bits=1),
    "cannot read the zip archive": lambda: zipped(npy_of(0, b""), header_offset=2**31),
}


@pytest.mark.parametrize("message", ZIPS)
def test_zip(restride, message):
    assert message in refusal(restride, ZIPS[message]())


def viewed(shape=(2,), strides=(1,), offset=0, key="0", **options):
    return checkpoint({"w": checkpoints.tensor(shape, strides, offset, key=key)}, 8, **options)


def doubled(first, times):
    """Each list has the one before it twice."""
    return checkpoint(first + b"q\x00" + b"](h\x00h\x00eq\x00" * times, 8)


def deflated(operations):
    return checkpoint(operations, method=zipfile.ZIP_DEFLATED)


CHECKPOINTS = {
    "leave its storage of 2 elements": lambda: viewed(offset=1),
    "its shape (2, 2) and strides": lambda: viewed((2, 2), (2**62, 2**62)),
    "overflows": lambda: viewed((2**62, 4), (0, 0)),
    "a shape and strides of at most 64": lambda: viewed((1,) * 65, (1,) * 65),
    "it lacks a storage": lambda: checkpoint(call("torch._utils._rebuild_tensor_v2", 1, 0, (), ())),
    "a type, an offset": lambda: viewed(strides=(-1,), offset=1),
    "its storage data/../version is missing": lambda: viewed(key="../version"),
    "CRC": lambda: viewed(checksum=1),
    "CRC ": lambda: viewed((1,), checksum=1),
    "neither little nor big": lambda: viewed(order="littler"),
    "ends too soon": lambda: checkpoint(b"X\xff\xff\xff\xff"),
    "lacks its values": lambda: checkpoint(b"N(R"),
    "not in its memo": lambda: checkpoint(b"Nq\x01h\x00"),
    "skips a part of its memo": lambda: checkpoint(b"Nr\xff\xff\xff\x7f"),
    "what it cannot hold": lambda: checkpoint(b")Na"),
    "the operation 0x69 at byte 3": lambda: checkpoint(b"(ios\nsystem\n"),
    "more than 100 deep": lambda: checkpoint(b"N" + b"\x85" * 100_000),
    "within themselves": lambda: checkpoint(b"]q\x00h\x00a"),
    "limit of 16777216 values": lambda: doubled(b"N", 60),
    "limit of 262144 tensors": lambda: doubled(checkpoints.tensor((2,), (1,)), 60),
    "a name of more than 1000 bytes": lambda: checkpoint({"a" * 1001: None}),
    "probably truncated": lambda: viewed()[:200],
    "two tensors named 'a.0'": lambda: checkpoint(
        {"a.0": 1, "a": [call("torch._utils._rebuild_")]}
    ),
    "so many objects": lambda: deflated(b"]" * 20_000_000),
    "above the limit of 67108864": lambda: deflated(bytes(1 << 26)),
    "only a pointer of Git LFS": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "is a tar archive": lambda: b"././@PaxHeader".ljust(512, b"\0"),
}


@pytest.mark.parametrize("message", CHECKPOINTS)
def test_pytorch(restride, message):
    assert message in refusal(restride, CHECKPOINTS[message]())


def test_a_view_that_expands_without_bound(restride):
    Path("a.pt").write_bytes(viewed((2**40,), (0,)))
    assert "expands 8 B to 4.0 TiB" in restride.refusal("map", "a.pt", "-o", "a.safetensors")


def handmade(tags, blocks):
    write_tiff("made.tif", [page(noise((32, 32), "u1"), tags, blocks)])
    return Path("made.tif").read_bytes()


def tiff_of(width, height, compression, offset, count, pages=1):
    def tags(following):
        fields = {
            256: width,
            257: height,
            258: 8,
            259: compression,
            262: 1,
            273: offset,
            278: height,
            279: count,
        }
        entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in fields.items())
        return struct.pack("<H", len(fields)) + entries + struct.pack("<I", following)

    starts = [1008 + i * len(tags(0)) for i in range(pages)]
    return (
        b"II*\0"
        + struct.pack("<I", starts[0])
        + bytes(1000)
        + b"".join(map(tags, [*starts[1:], 0]))
    )


def jpeg_of(side):
    save("small.jpg", noise((16, 16, 3), "u1"), progressive=True)
    content = Path("small.jpg").read_bytes()
    at = content.index(b"\xff\xc2") + 5
    return content[:at] + struct.pack(">HH", side, side) + content[at + 4 :]


IMAGES = {
    "claims 4611686014132420609 bytes": lambda: png_bytes(2**31 - 1, 2**31 - 1, 8, 0, []),
    "overflows": lambda: png_bytes(2**31 - 1, 2**31 - 1, 16, 6, []),
    "Not enough image data": lambda: png_bytes(100, 100, 8, 0, [bytes(100)]),
    "claims 12675000000 bytes": lambda: jpeg_of(65000),
    "cannot read the JPEG": lambda: jpeg_of(300),
    "is truncated or damaged": lambda: tiff_of(10**5, 10**5, 1, 8, 1000),
    "a page claims 1000000000000 bytes": lambda: tiff_of(10**6, 10**6, 8, 8, 1000),
    "at offset 999999": lambda: tiff_of(10, 10, 1, 999999, 100),
    "its pages overlap": lambda: tiff_of(100, 10, 1, 8, 1000, pages=9),
    "cannot read the TIFF": lambda: tiff_of(100, 100, 8, 8, 1000),
    "has 4 strips or tiles, but lists 3": lambda: handmade({278: [8]}, [bytes(256)] * 3),
    "of 34359738368 bytes, above": lambda: handmade({256: [2**31], 278: [16]}, [b"", b""]),
    "a page claims 512 bytes": lambda: handmade({278: [16]}, [b"", bytes(9)]),
    "a page claims 1536 bytes": lambda: handmade({258: [12], 278: [16]}, [bytes(512)] * 2),
    "'none' is no number": lambda: handmade({278: [16], 42113: "none"}, [b"", bytes(512)]),
}


@pytest.mark.parametrize("message", IMAGES)
def test_images(restride, message):
    assert message in refusal(restride, IMAGES[message]())


@pytest.mark.parametrize("name", ["a.npz", "a.safetensors", "a.tif", "a.png", "a.jpg"])
def test_a_file_cut_short(restride, name):
    x = noise((30, 40), "u1")
    save(name, {"x": x} if name in ("a.npz", "a.safetensors") else x)
    whole = Path(name).read_bytes()
    for length in [*range(1, 12), *range(12, len(whole) - 2, 97)]:
        assert refusal(restride, whole[:length]).startswith("restride: bad")


def test_an_endless_pipe_of_nonsense(restride):
    assert "is not a .npy file" in restride.refusal("info", "/dev/zero", status=1)
