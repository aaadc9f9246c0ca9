"""Each format, both ways, against the package that people use for it."""

import io
import json
import os
import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors
import tifffile
from PIL import Image

from oracle import noise
from peers import CODES, assert_same, load, png_bytes, safetensors_bytes, save, save_sharded


@pytest.mark.parametrize("compress", [False, True])
def test_npz(restride, compress):
    record = np.dtype([("t", "<M8[s]"), ("s", "U2")])
    arrays = {
        "a": noise((40, 50), ">f4"),
        "in/f:0": noise((30, 7, 9), "i2").copy("F"),
        "\u00e9": noise((3,), record),
        "empty": noise((0, 3)),
        "scalar": noise((), "c16"),
    }
    save("in.npz", arrays, compress=compress)
    for name, array in arrays.items():
        assert_same(restride.read(f"in.npz:{name}", "x.T"), array.T)
    restride("map", "in.npz", "-o", "out.npz")
    assert_same(load("out.npz"), arrays)
    with zipfile.ZipFile("out.npz") as archive:
        assert archive.testzip() is None
        assert {bool(member.compress_type) for member in archive.infolist()} == {compress}


def test_zip64_by_the_number_of_members(restride):
    np.save("a.npy", np.arange(65536, dtype="i4"))
    restride("run", "unstack(x)", "a.npy", "-o", "many.npz")
    assert b"PK\x06\x06" in Path("many.npz").read_bytes()[-200:]
    restride("run", "x + 1", "many.npz:arr_65535", "-o", "last.npy")
    assert np.load("last.npy") == 65536


def test_members_that_are_no_tensors_are_only_copied(restride):
    np.savez("in.npz", a=np.arange(3), settings=np.array({"k": 1}))
    with zipfile.ZipFile("in.npz", "a") as archive:
        archive.writestr("notes.txt", "hello")
        archive.mkdir("folder")
    assert "pickled" in restride.refusal("run", "x", "in.npz:settings", "-o", "b.npy", status=1)
    assert "drop it" in restride.refusal("map", "in.npz", "-o", "out.safetensors")
    restride("map", "in.npz", "-r", "a: x[::-1]", "-o", "out.npz")
    with np.load("out.npz", allow_pickle=True) as out:
        assert (out["a"].tolist(), out["settings"].item()) == ([2, 1, 0], {"k": 1})
        assert out["notes.txt"] == b"hello"


def test_safetensors(restride):
    arrays = {code: noise((3, 5), dtype) for code, dtype in CODES.items()}
    arrays |= {"empty": noise((0, 2)), "scalar": noise((), "i8"), 'odd "\\\n\u6e29': noise((1, 1))}
    metadata = {"format": "pt", "note": 'a "quoted"\n\u6e29\0'}
    save("in.safetensors", arrays, metadata=metadata)
    restride("map", "in.safetensors", "-r", "*: x.T", "-o", "out.safetensors")
    assert_same(load("out.safetensors"), {name: array.T for name, array in arrays.items()})
    with safetensors.safe_open("out.safetensors", "numpy") as file:
        assert file.metadata() == metadata
    content = Path("out.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    assert all((start + header[k]["data_offsets"][0]) % v.itemsize == 0 for k, v in arrays.items())
    widened = restride.read("in.safetensors:BF16", "x.astype('float32').view('int32')")
    assert_same(widened, arrays["BF16"].view("u2").astype("i4") << 16)


def test_types_of_less_than_a_byte_are_only_copied(restride):
    tensor = {"dtype": "F4", "shape": [3, 2], "data_offsets": [0, 3]}
    Path("in.safetensors").write_bytes(safetensors_bytes({"w": tensor}, b"abc"))
    restride("map", "in.safetensors", "-r", "w -> v", "-o", "out.safetensors")
    copied = safetensors.deserialize(Path("out.safetensors").read_bytes())
    assert copied == [("v", {"dtype": "F4", "shape": [3, 2], "data": b"abc"})]
    words = "map", "in.safetensors", "-r", "w: x.T", "-o", "out.safetensors"
    assert "less than a byte" in restride.refusal(*words, status=1)


def test_several_tensors_in_one_output(restride):
    x = noise((4, 6), ">i2")
    save("x.npy", x)
    outputs = "-o", "a.safetensors:t", "-o", "b.npy", "-o", "a.safetensors:wide:0"
    restride("run", "x.T, x[0], x.astype('int64')", "x.npy", *outputs)
    assert_same(load("a.safetensors"), {"t": x.T.astype("<i2"), "wide:0": x.astype("i8")})
    assert_same(load("b.npy"), x[0])
    restride("run", "split(x, 2)", "x.npy", "-o", "halves.npz")
    assert_same(load("halves.npz"), {"arr_0": x[:2], "arr_1": x[2:]})


TIFFS = [
    ((50, 60), "u1", {}),
    ((5, 30, 20), "u2", {"byteorder": ">"}),
    ((2, 5, 30, 20), "f4", {"bigtiff": True}),
    ((5, 30, 20), "i2", {"compression": "zlib", "predictor": True, "byteorder": ">"}),
    ((2, 50, 70), "f8", {"tile": (16, 32)}),
    ((50, 70, 3), "u2", {"tile": (16, 16), "compression": "zlib"}),
    ((3, 30, 20), "u1", {"photometric": "rgb", "planarconfig": "separate", "rowsperstrip": 7}),
    (
        (2, 3, 30, 20),
        "u1",
        {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"},
    ),
    ((6, 30, 20), "c8", {"byteorder": ">"}),
    ((6, 30, 20), "f2", {"metadata": None}),
    ((6, 30, 20), "u8", {"truncate": True}),
    ((2, 5, 2, 30, 20), "u2", {"imagej": True, "byteorder": ">"}),
    ((5, 2, 30, 20), "f4", {"imagej": True, "truncate": True}),
    ((2, 30, 21), "?", {}),
    ((2, 3, 5, 8, 9), "u2", {"ome": True}),
    ((2, 5, 8, 9, 3), "u1", {"ome": True, "metadata": {"axes": "ZTYXS"}}),
    ((8, 9), "u1", {"subfiletype": 1}),
]


@pytest.mark.parametrize(("shape", "dtype", "options"), TIFFS)
def test_reading_tiff(restride, shape, dtype, options):
    x = noise(shape, dtype)
    save("in.tif", x, **options)
    assert_same(restride.read("in.tif", "x.T"), x.T)


def test_a_tiff_of_one_large_strip(restride):
    x = np.tile(noise((50, 1100)), (20, 1))
    save("in.tif", x, compression="zlib", rowsperstrip=1000)
    restride("run", "x", "in.tif", "-o", "out.npy", "--memory", "1M")
    assert_same(load("out.npy"), x)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits", "jpeg"])
def test_reading_tiff_from_pillow(restride, compression):
    pages = [Image.fromarray(noise((32, 48, 3), "u1", seed=i)) for i in range(3)]
    pages[0].save("in.tif", save_all=True, append_images=pages[1:], compression=compression)
    with Image.open("in.tif") as image:
        wanted = np.stack([(image.seek(i), np.asarray(image))[1] for i in range(3)])
    difference = restride.read("in.tif").astype(int) - wanted
    assert abs(difference).max() <= (2 if compression == "jpeg" else 0)


@pytest.mark.parametrize("truncate", [False, True])
def test_series_of_like_pages(restride, truncate):
    a, b = noise((5, 8, 9), "u2"), noise((7, 8, 9), "u2")
    with tifffile.TiffWriter("in.tif") as file:
        for stack in (a, b):
            file.write(stack, truncate=truncate)
        for frame in a:
            file.write(frame)
    restride("map", "in.tif", "-o", "out.npz")
    assert_same(load("out.npz"), {"0": a, "1": b, "2": a})


def test_a_page_with_the_description_of_its_stack(restride):
    x = noise((30, 40), "u1")
    Image.fromarray(x).save("in.tif", description="ImageJ=1.11a\nimages=5\nslices=5\n")
    assert_same(restride.read("in.tif"), x)


def test_float8_is_named(restride):
    x = noise((3,), CODES["F8_E5M2"])
    save("x.npy", x)
    restride("run", "x", "x.npy", "-o", "out.safetensors:x")
    assert_same(load("out.safetensors"), {"x": x})
    restride("run", "x.astype('float32')", "x.npy", "-o", "wide.npy")
    assert np.array_equal(np.load("wide.npy"), x.astype("float32"), equal_nan=True)


def test_unlike_pages_are_tensors_of_their_own(restride):
    a, b = noise((2, 8, 9), "u2"), noise((5, 6), "f4")
    with tifffile.TiffWriter("in.tif") as file:
        file.write(a)
        file.write(a[0, ::2, ::2], subfiletype=1)
        file.write(b)
    restride("map", "in.tif", "-o", "out.npz")
    assert_same(load("out.npz"), {"0": a, "1": b})
    assert "has 2 tensors, so pick one" in restride.refusal("run", "x", "in.tif", "-o", "a.npy")


@pytest.mark.parametrize("options", [(), ("--compress",)])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((), "i8"),
        ((7,), "f2"),
        ((600, 500), ">u2"),
        ((9, 8, 3), "u1"),
        ((2, 9, 8, 4), "f4"),
        ((3, 1, 2, 5, 6), "c16"),
        ((3, 10, 13), "?"),
        ((2, 4, 5), "i1"),
        ((2, 50, 45), "i1"),
    ],
)
def test_writing_tiff(restride, shape, dtype, options):
    x = noise(shape, dtype)
    save("x.npy", x)
    restride("run", "x", "x.npy", "-o", "out.tif", *options)
    native = x.astype(x.dtype.newbyteorder("="))
    assert_same(load("out.tif"), native)
    assert_same(restride.read("out.tif"), native)
    if dtype in ("u1", ">u2"):
        with Image.open("out.tif") as image:
            assert_same(np.asarray(image), native)


@pytest.mark.parametrize(
    ("channels", "dtype"), [((), "u1"), ((), "u2"), ((2,), "u1"), ((3,), "u1"), ((4,), "u1")]
)
def test_png(restride, channels, dtype):
    x = noise((40, 50, *channels), dtype)
    save("in.png", x)
    assert_same(restride.read("in.png"), x)
    restride("run", "x.swapaxes(0, 1)", "in.png", "-o", "out.png", "--memory", "4K")
    assert_same(load("out.png"), x.swapaxes(0, 1))


@pytest.mark.parametrize(
    ("mode", "options", "seen"),
    [
        ("P", {}, "RGB"),
        ("P", {"bits": 4}, "RGB"),
        ("P", {"transparency": 3}, "RGBA"),
        ("1", {}, "L"),
    ],
)
def test_png_palettes_and_bits_are_expanded(restride, mode, options, seen):
    image = Image.fromarray(noise((20, 31, 3), "u1"))
    (image.quantize(16) if mode == "P" else image.convert(mode)).save("in.png", **options)
    with Image.open("in.png") as image:
        assert_same(restride.read("in.png"), np.asarray(image.convert(seen)))


def test_png_of_16_bits_in_colour_and_interlaced(restride):
    x = noise((21, 30, 3), ">u2")
    passes = [
        (0, 8, 0, 8),
        (0, 8, 4, 8),
        (4, 8, 0, 4),
        (0, 4, 2, 4),
        (2, 4, 0, 2),
        (0, 2, 1, 2),
        (1, 2, 0, 1),
    ]
    rows = [
        row.tobytes() for top, down, left, across in passes for row in x[top::down, left::across]
    ]
    Path("in.png").write_bytes(png_bytes(30, 21, 16, 2, rows, interlaced=True))
    restride("run", "x", "in.png", "-o", "out.png")
    for name in ("in.png", "out.png"):
        assert_same(restride.read(name), x.astype("u2"))
        assert_same(load(name), (x >> 8).astype("u1"))


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("L", {}),
        ("RGB", {"subsampling": 0}),
        ("RGB", {"progressive": True}),
        ("CMYK", {"comment": "c" * 40000}),
    ],
)
def test_jpeg(restride, mode, options):
    Image.fromarray(noise((45, 61, 3), "u1")).convert(mode).save("in.jpg", **options)
    got = restride.read("in.jpg", warns="is CMYK" if mode == "CMYK" else None)
    assert_same(got, load("in.jpg"))


def test_raw(restride):
    x = noise((6, 5, 4), ">u2")
    Path("v:1.bin").write_bytes(x.tobytes())
    Path("headed").write_bytes(b"head" + x.tobytes() + b"tail")
    assert_same(restride.read("v:1.bin:uint16be:6,5,4"), x)
    assert_same(restride.read("v:1.bin:uint16le:-1,4"), x.view("<u2").reshape(-1, 4))
    restride("run", "x.T", "x=headed:uint16be:6,5,4:4", "-o", "out.raw")
    assert Path("out.raw").read_bytes() == x.T.tobytes()
    for source, status, message in [
        ("headed:uint16:6,5,4", 1, "has 8 bytes more than the shape (6, 5, 4) needs"),
        ("headed:uint16:6,5,4:9", 1, "is truncated: its shape needs 249 bytes"),
        ("headed:uint16:-1,7", 1, "10 bytes more"),
        (f"headed:uint16:{2**62},4", 1, "overflows"),
        ("headed:uint16:-1,-1", 2, "a shape is written like"),
        ("headed:uint16:4:x", 2, "an offset is a number"),
        ("headed", 1, "raw binary is given as FILE:TYPE:SHAPE"),
    ]:
        assert message in restride.refusal("run", "x", source, "-o", "b.npy", status=status)


@pytest.mark.parametrize("memory", ["4K", "1G"])
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.npy", "npy"),
        ("a.npz", "npz"),
        ("a.safetensors", "safetensors"),
        ("a.tif", "tiff"),
        ("a.png", "png"),
    ],
)
def test_pipes_need_no_extension(restride, name, kind, memory):
    x = noise((300, 250), "u1")
    wrap = (lambda array: {"arr_0": array}) if kind in ("npz", "safetensors") else np.asarray
    save(name, wrap(x))
    words = "run", "x.T", "-", "-o", "-", "--format", kind, "--memory", memory
    done = restride(*words, input=Path(name).read_bytes(), text=False)
    Path(name).write_bytes(done.stdout)
    assert_same(load(name), wrap(x.T))


def test_tensors_are_picked_from_a_pipe(restride):
    file = io.BytesIO()
    np.savez(file, a=np.arange(2), b=np.arange(3))
    restride(
        "run", "concat([a, b])", "a=-:a", "b=-:b", "-o", "c.npy", input=file.getvalue(), text=False
    )
    assert np.load("c.npy").tolist() == [0, 1, 0, 1, 2]


def test_contents_count_and_not_extensions(restride):
    x = noise((4, 5), "u1")
    save("a.png", x)
    os.rename("a.png", "a.npz")
    assert_same(restride.read("a.npz"), x)
    restride("run", "x", "a.npz", "-o", "B.PNG", "--format", "npy")
    assert_same(np.load("B.PNG"), x)


@pytest.mark.parametrize("suffix", [".npy", ".png"])
def test_many_files_from_a_glob(restride, suffix):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))

    frames = noise((60, 20, 30), "u1")
    names = [f"frame{i}{suffix}" for i in range(60)]
    for name, frame in zip(names, frames, strict=True):
        save(name, frame)
    restride("run", "stack(x, -1)", *names, "-o", "a.npy", "--memory", "8K", preexec_fn=limit)
    assert_same(load("a.npy"), frames.transpose(1, 2, 0))
    restride(
        "run",
        "concatenate([*f, g[0].T.reshape(20, 30)])",
        f"f=frame*{suffix}",
        "g=frame7.*",
        "-o",
        "a.npy",
    )
    assert_same(load("a.npy"), np.concatenate([*frames, frames[7].T.reshape(20, 30)]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x f.npy -o b.png", "b.png: cannot be float32 of shape (2, 5): PNG holds uint8"),
        ("x.astype('uint8')[:0] f.npy -o b.png", "of shape (0, 5)"),
        ("x.astype('bfloat16') f.npy -o b.tif", "cannot be bfloat16"),
        ("x[:0] f.npy -o b.tif", "TIFF holds 1 to"),
        (
            "x.astype('complex128') f.npy -o b.safetensors",
            "b.safetensors:arr_0: cannot be complex128",
        ),
        ("x f.npy -o b.safetensors:__metadata__", "needs a name"),
        ("x f.npy -o b.jpg", "JPEG can be read, but not written"),
        ("x f.npy -o b --format gif", "--format is 'gif'"),
        ("x f.npy -o b.npy --compress", "--compress needs"),
        ("x f.npy -o b.npz --shard-size 1G", "--shard-size needs"),
        ("x f.npy -o - --format index", "no shards beside it"),
        ("x,x f.npy -o b.npz -o b.npz", "are the same file"),
        ("x,x f.npy -o b.npz:a -o b.npz:a", "two outputs are named 'a'"),
        ("x,x f.npy -o b.npz:a", "gives 2 outputs, but -o names 1"),
        ("x two.npz -o b.npy", "has 2 tensors, so pick one as FILE:NAME; it has a, b"),
        ("x two.npz:c -o b.npy", "has no tensor 'c'; it has a, b"),
        ("x f.npy:c -o b.npy", "it has none with a name"),
        ("x two.npz:a -o two.npz", "would lose its tensor 'a'"),
        ("x f.npy -o two.npz:a", "would lose its tensor 'b'"),
    ],
)
def test_wrong_calls(restride, line, message):
    save("f.npy", noise((2, 5), "f4"))
    np.savez("two.npz", a=1, b=2)
    assert message in restride.refusal("run", *line.split())


def test_info(restride):
    hostile = "a\x1b[2J\u009b\u202e" + "\u6e29" * 200
    save_sharded("m", [{hostile: noise((2, 3), CODES["F8_E5M2"])}, {"b": noise((), "f2")}], step=7)
    np.savez("c.npz", f=np.zeros((2, 3), ">i4", "F"), o=np.array(None))
    save("d.png", noise((4, 5), "u2"))
    names = "m.safetensors.index.json", "c.npz", "d.png"
    pickled = zipfile.ZipFile("c.npz").getinfo("o.npy").file_size
    assert restride("info", *names).stdout.splitlines() == [
        "m.safetensors.index.json: 2 tensors, 8 B, sharded checkpoint",
        "  a\\x1b[2J\\u009b\\u202e" + "\u6e29" * 200 + ": float8_e5m2, shape (2, 3), C order, 6 B",
        "  b: float16, shape (), C order, 2 B",
        "  metadata total_size = 0",
        "  metadata step = 7",
        f"c.npz: 2 tensors, {24 + pickled} B, .npz",
        "  f: big-endian int32, shape (2, 3), Fortran order, 24 B",
        f"  o: holds pickled Python objects, which are never read, {pickled} B",
        "d.png: uint16, shape (4, 5), C order, 40 B, PNG",
    ]
    text = restride("info", "--json", *names).stdout
    index, npz, png = json.loads(text)
    assert "\x1b" not in text
    assert (index["format"], index["metadata"]["step"]) == ("index", 7)
    assert index["tensors"][0] == {
        "name": hostile,
        "dtype": "float8_e5m2",
        "shape": [2, 3],
        "shard": "m-00001-of-00002.safetensors",
        "bytes": 6,
        "big_endian": False,
        "fortran_order": False,
    }
    assert [(t["dtype"], t["big_endian"], t["fortran_order"]) for t in npz["tensors"]] == [
        ("int32", True, True),
        (None, False, False),
    ]
    assert (png["path"], png["tensors"][0]["name"]) == ("d.png", None)
    assert "\\x1b" in restride.refusal("run", "x", names[0], "-o", "b.npy")


def test_info_reads_no_data(restride):
    tensor = {"dtype": "U8", "shape": [2**40], "data_offsets": [0, 2**40]}
    with open("sparse", "wb") as file:
        file.truncate(file.write(safetensors_bytes({"w": tensor})) + 2**40)
    assert "1.0 TiB" in restride("info", "sparse").stdout
    restride("run", "x[-3:]", "sparse", "-o", "end.npy")
    assert np.load("end.npy").tolist() == [0, 0, 0]
