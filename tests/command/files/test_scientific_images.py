"""Packed samples, sparse tiles, odd tags, palette indices, and stacks with named axes."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from oracle import noise
from peers import assert_same, load, save
from tiffs import packed, page, tiled, write_tiff

NO_DATA = 42113


def samples(shape, bits):
    return noise(shape, "u2" if bits > 8 else "u1", seed=bits) >> (-bits % 8)


@pytest.mark.parametrize("bits", [3, 7, 9, 10, 12, 14, 15])
@pytest.mark.parametrize("shape", [(6, 11), (5, 7, 3)])
def test_packed_samples(restride, bits, shape):
    x = samples(shape, bits)
    tags = {258: [bits] * x[0, 0].size, 278: [4]}
    write_tiff("in.tif", [page(x, tags, [packed(x[:4], bits), packed(x[4:], bits)])] * 2)
    assert_same(restride.read("in.tif"), np.stack([x, x]))


def test_packed_samples_in_deflated_tiles(restride):
    x = samples((20, 37), 12)
    tags, tiles = tiled(x)
    blocks = [zlib.compress(packed(tile, 12)) for tile in tiles]
    write_tiff("in.tif", [page(x, tags | {258: [12], 259: [8]}, blocks)])
    assert_same(restride.read("in.tif"), x)
    restride("run", "x", "in.tif", "-o", "out.tif", warns="multiply by 16")


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [
        ("u2", None, 0),
        ("u1", "255", 255),
        ("i2", "-9999", -9999),
        ("i2", "-9999.0 ", -9999),
        ("u1", "-1", 0),
        ("f4", "nan", np.nan),
        ("f4", "-3.4028234663852886e+38", np.finfo("f4").min),
        ("f2", "-inf", -np.inf),
        ("i8", "-9223372036854775807", -(2**63) + 1),
        ("u8", "18446744073709551614", 2**64 - 2),
        ("c8", "7", 7),
    ],
)
def test_tiles_that_are_left_out(restride, dtype, text, value):
    x = noise((20, 37), dtype).copy()
    tags, tiles = tiled(x)
    tags |= {339: [{"u": 1, "i": 2, "f": 3, "c": 6}[dtype[0]]], NO_DATA: text}
    blocks = [tile.tobytes() if i % 2 else b"" for i, tile in enumerate(tiles)]
    write_tiff("in.tif", [page(x, tags, blocks)])
    x[:16, :16] = x[:16, 32:] = x[16:, 16:32] = value
    assert_same(restride.read("in.tif"), x)


@pytest.mark.parametrize("compress", [bytes, zlib.compress])
@pytest.mark.parametrize("width", [5, 1_500_000])
def test_strips_that_are_left_out(restride, compress, width):
    x = noise((9, width), "u1").copy()
    tags = {278: [3], 259: [1 if compress is bytes else 8], NO_DATA: "3"}
    write_tiff("in.tif", [page(x, tags, [b"", compress(x[3:6].tobytes()), b""])])
    x[:3] = x[6:] = 3
    restride("run", "x", "in.tif", "-o", "out.npy")
    assert_same(load("out.npy"), x)


def test_a_strip_that_lost_its_size(restride):
    write_tiff("in.tif", [page(noise((2, 7), "u1"), {278: [1]}, [bytes(7)] * 2)])
    sizes = struct.pack("<II", 7, 7)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes().replace(sizes, struct.pack("<II", 0, 7)))
    restride("run", "x", "in.tif", "-o", "out.npy", warns="has a place but no size")


def test_a_wide_sparse_file_of_tifffile(restride):
    x = np.zeros((600, 70_000), "u1")
    tiles = [None] * (2 * 137)
    for row, column in ((0, 0), (0, 64), (1, 136)):
        tile = tiles[row * 137 + column] = noise((512, 512), "u1", seed=column)
        part = x[row * 512 :, column * 512 :][:512, :512]
        part[...] = tile[: part.shape[0], : part.shape[1]]
    tifffile.imwrite(
        "in.tif", iter(tiles), shape=x.shape, dtype="u1", tile=(512, 512), bigtiff=True
    )
    restride("run", "x", "in.tif", "-o", "out.npy")
    assert_same(load("out.npy"), x)


@pytest.mark.parametrize(
    "tags",
    [
        {34022: (1, 0, b"")},
        {34022: (2, 0, b"")},
        {274: [0]},  # orientation
        {296: [9]},  # the unit of the resolution
        {282: (5, 1, struct.pack("<II", 0, 0))},
        {333: "ink", 334: [3]},
        {700: (1, 0, b"")},
    ],
    ids=str,
)
def test_a_bad_tag_that_is_not_needed(restride, tags):
    x = noise((6, 7), "u1")
    write_tiff("in.tif", [page(x, tags | {259: [8]}, [zlib.compress(x.tobytes())])] * 2)
    assert_same(restride.read("in.tif"), np.stack([x, x]))


def test_a_bad_tag_that_is_needed(restride):
    x = noise((6, 7), "u1")
    write_tiff("in.tif", [page(x, {266: [7]})])
    assert "FillOrder" in restride.refusal("run", "x", "in.tif", "-o", "out.npy", status=1)
    write_tiff("in.tif", [page(x, {259: [8], 317: [2, 2]}, [zlib.compress(x.tobytes())])])
    restride("run", "x", "in.tif", "-o", "out.npy", warns="Predictor")


# ---- Palettes


def save_mask(path, bits, **options):
    labels = samples((9, 13), bits)
    image = Image.fromarray(labels)
    image.putpalette(noise((3 << bits,), "u1").tobytes())
    image.save(path, **options)
    return labels, image


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_palette_indices(restride, bits):
    labels, image = save_mask("mask.png", bits)
    restride("run", "x", "mask.png", "--palette-indices", "-o", "out.npy")
    assert_same(load("out.npy"), labels)
    assert "shape (9, 13)," in restride("info", "mask.png", "--palette-indices").stdout
    restride("run", "x.T", "mask.png", "--palette-indices", "-o", "out.png")
    with Image.open("out.png") as turned:
        assert_same(np.asarray(turned), labels.T)
        assert turned.getpalette()[: 3 << bits] == image.getpalette()


def test_palette_indices_of_other_files(restride):
    labels, image = save_mask("clear.png", 8, transparency=0)
    image.save("mask.tif")
    save("grey.png", labels)
    for path in ("clear.png", "mask.tif", "grey.png"):
        restride("map", path, "--palette-indices", "-o", "out.npy")
        assert_same(load("out.npy"), labels)
    image.convert("RGB").save("rgb.png")
    restride("run", "x", "rgb.png", "--palette-indices", "-o", "out.npy", warns="has no palette")


# ---- Named axes


@pytest.mark.parametrize(
    ("axes", "shape", "dtype"),
    [
        ("YX", (5, 3), "u1"),
        ("ZYX", (2, 50, 3), "u2"),
        ("CYX", (3, 5, 4), ">i2"),
        ("TZCYX", (2, 3, 4, 50, 6), "f4"),
        ("CTZYX", (2, 3, 4, 5, 6), "f8"),
        ("ZTYX", (2, 3, 5, 9), "?"),
        ("TYXS", (2, 5, 6, 3), "u1"),
        ("ZCYXS", (3, 2, 5, 6, 4), "u2"),
        ("TYXS", (3, 5, 6, 2), "i4"),
        ("CSYX", (2, 3, 5, 6), "u1"),
        ("SYX", (5, 4, 6), "c8"),
        ("TZSYX", (1, 2, 1, 5, 3), "u4"),
        ("TYXS", (2, 5, 6, 1), "i1"),
    ],
)
def test_named_axes(restride, axes, shape, dtype):
    x = noise(shape, dtype)
    save("in.npy", x)
    restride("run", "x", "in.npy", "--axes", axes, "-o", "out.ome.tif")
    x = x.astype(x.dtype.newbyteorder("=")).squeeze()
    with tifffile.TiffFile("out.ome.tif") as file:
        (series,) = file.series
        assert series.kind == "ome"
        assert series.axes == "".join(a for a, n in zip(axes, shape, strict=True) if n > 1)
        assert_same(series.asarray(), x)
    assert_same(restride.read("out.ome.tif"), x)


@pytest.mark.parametrize(
    ("axes", "expression", "output", "message"),
    [
        ("ZYXC", "x", "a.tif", "transpose(0, 3, 1, 2) gives ZCYX"),
        ("ZYX", "x", "a.tif", "has shape (2, 3, 4, 5), but --axes ZYX names 3 axes"),
        ("ZZYX", "x", "a.tif", "each once"),
        ("tzyx", "x", "a.tif", "as a capital"),
        ("TZCY", "x", "a.tif", "must have Y and X"),
        ("TZYX", "x.astype('int64')", "a.tif", "no float16 or 64-bit integers"),
        ("TYXS", "x > 0", "a.tif", "1 for bool"),
        ("TYXS", "x[..., :0]", "a.tif", "1 to 2^20 pages"),
        ("TZYX", "x", "a.npy", "--axes needs an output in TIFF"),
    ],
)
def test_axes_that_do_not_fit(restride, axes, expression, output, message):
    save("in.npy", noise((2, 3, 4, 5), "u1"))
    assert message in restride.refusal("run", expression, "in.npy", "--axes", axes, "-o", output)


def test_a_name_that_promises_ome(restride):
    save("in.npy", noise((2, 3, 5), "u1"))
    restride("map", "in.npy", "-o", "out.ome.tif", warns="unless --axes")
    assert b"OME" not in Path("out.ome.tif").read_bytes()
