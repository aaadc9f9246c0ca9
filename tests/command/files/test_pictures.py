"""What an image's samples mean is kept or warned of, and damaged pixels are never passed on."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from oracle import noise
from peers import assert_same, load, png_bytes, save
from tiffs import page, write_tiff

RGB = noise((9, 14, 3), "u1")


def seen(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA"))


def packed(plane, bits):
    digits = plane[..., None] >> np.arange(bits - 1, -1, -1) & 1
    return np.packbits(digits.reshape(len(plane), -1), axis=1).tobytes()


def write_grey(bits, tags):
    plane = RGB[..., 0] >> 8 - bits
    write_tiff("in.tif", [page(plane, {258: [bits]} | tags, [packed(plane, bits)])])


def palette(bits):
    return {262: [3], 320: (noise((3 << bits,), "u1").astype(int) * 257).tolist()}


def write_with_pillow(mode, path="in.tif"):
    Image.frombytes(mode, (14, 9), noise((9, 14, 4), "u1").tobytes()).save(path, quality=95)


# How to write it, and what an output that cannot record it says.
PICTURES = {
    "scan": (lambda: write_grey(1, {262: [0]}), "has 0 for white"),
    "grey scan": (lambda: write_grey(8, {262: [0]}), "has 0 for white"),
    "palette": (lambda: write_grey(8, palette(8)), "holds indices into a palette"),
    "small palette": (lambda: write_grey(4, palette(4)), "holds indices into a palette"),
    "CMYK": (lambda: write_with_pillow("CMYK"), "is CMYK"),
    "premultiplied": (
        lambda: write_tiff("in.tif", [page(noise((9, 14, 4), "u1"), {338: [1]})]),
        "has premultiplied alpha",
    ),
    "infrared": (lambda: write_tiff("in.tif", [page(noise((9, 14, 4), "u1"), {338: [0]})]), None),
    "unmarked alpha": (lambda: write_tiff("in.tif", [page(noise((9, 14, 4), "u1"))]), None),
    "no model": (lambda: write_tiff("in.tif", [page(RGB, {262: None})]), None),
    "grey and alpha": (lambda: Image.fromarray(RGB[..., :2]).save("in.tif"), None),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_tiff_keeps_its_colours(restride, name):
    write, warning = PICTURES[name]
    write()
    restride("run", "rot90(x)", "in.tif", "-o", "out.tif")
    assert_same(seen("out.tif"), np.rot90(RGB_ALPHA if name == "no model" else seen("in.tif")))
    restride("map", "in.tif", "-r", "in: rot90(x)", "-r", "in: x[:]", "-o", "mapped.tif")
    assert Path("mapped.tif").read_bytes() == Path("out.tif").read_bytes()
    numbers = restride.read("in.tif", "rot90(x)", warns=warning)
    assert_same(numbers, load("out.tif"))


RGB_ALPHA = np.dstack([RGB, np.full(RGB.shape[:2], 255, "u1")])


@pytest.mark.parametrize(
    ("name", "expression", "output", "warning"),
    [
        ("grey scan", "x", "out.png", "has 0 for white, which out.png does not record"),
        ("grey scan", "stack([x] * 3, -1)", "out.tif", "has 0 for white"),
        ("CMYK", "x", "out.png", "is CMYK"),
        ("CMYK", "x[..., :3]", "out.tif", "is CMYK"),
        ("CMYK", "x.transpose(2, 0, 1)", "out.tif", "is CMYK"),
        ("palette", "x.astype('uint16')", "out.tif", "palette"),
        ("premultiplied", "x", "out.png", "premultiplied"),
        ("infrared", "x", "out.png", "its sample 3 is not alpha"),
        ("palette", "clip(x, 0, 1) * 255", "out.tif", "palette"),
        ("palette", "x * 2", "out.png", "palette"),
        ("palette", "arange(256).astype('u1')[::-1][x]", "out.tif", "palette"),
        ("grey scan", "255 - x", "out.tif", "has 0 for white"),
    ],
)
def test_colours_that_cannot_be_kept(restride, name, expression, output, warning):
    PICTURES[name][0]()
    restride("run", expression, "in.tif", "-o", output, warns=warning)
    assert_same(load(output), restride.read("in.tif", expression, warns=...))


def test_between_formats(restride):
    PICTURES["small palette"][0]()
    restride("run", "x", "in.tif", "-o", "out.png")
    assert_same(seen("out.png"), seen("in.tif"))
    PICTURES["scan"][0]()
    restride("run", "x.astype('uint8') * 255", "in.tif", "-o", "out.tif")
    assert_same(seen("out.tif"), seen("in.tif"))
    write_with_pillow("CMYK", "in.jpg")
    save("in.png", RGB[..., :2])
    for name in "in.jpg", "in.png":
        restride("run", "x", name, "-o", "out.tif")
        assert_same(seen("out.tif"), seen(name))
    write_grey(4, {})
    restride("run", "x", "in.tif", "-o", "out.png", warns="multiply by 17")
    save("in.png", RGB, transparency=(1, 2, 3))
    restride("run", "x", "in.png", "-o", "out.png", warns="stands for transparency")


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 700, 500), {"photometric": "rgb", "planarconfig": "separate"}),
        ((4, 9, 8), {"photometric": "separated", "planarconfig": "separate"}),
        ((9, 8, 3), {"photometric": "cielab"}),
        ((9, 8, 4), {"photometric": "minisblack", "planarconfig": "contig"}),
        ((9, 8, 6), {"photometric": "rgb", "extrasamples": (0, 2, 0)}),
    ],
)
def test_samples_keep_their_place_and_their_kinds(restride, shape, options):
    x = noise(shape, "u1")
    save("in.tif", x, **options)
    restride("run", "flip(x, -2)", "in.tif", "-o", "out.tif")
    assert_same(load("out.tif"), np.flip(x, -2))
    with tifffile.TiffFile("in.tif") as old, tifffile.TiffFile("out.tif") as new:
        for name in "photometric", "planarconfig", "extrasamples", "shape":
            assert getattr(new.pages[0], name) == getattr(old.pages[0], name)


def test_arrays_that_only_look_like_pictures(restride):
    save("in.tif", RGB[..., 0] > 99)
    restride("run", "x.astype('uint8') * 255", "in.tif", "-o", "out.tif", warns="0 for white")
    assert_same(seen("out.tif")[..., 0] == 255, restride.read("in.tif"))
    write_grey(8, {262: [3], 320: list(range(0, 65536, 256)) * 3})
    assert_same(restride.read("in.tif"), RGB[..., 0])
    save("in.tif", noise((9, 8, 6), "u2"), photometric="minisblack", planarconfig="contig")
    restride("run", "x[..., :4]", "in.tif", "-o", "out.tif", warns="its sample 3 is not alpha")


def test_images_that_disagree(restride):
    write_tiff("in.tif", [page(RGB[..., 0]), page(RGB[..., 1], {262: [0]})])
    restride.read("in.tif", warns="has 0 for white, but is used with samples of its own")
    save("a.png", RGB[..., 0])
    PICTURES["grey scan"][0]()
    restride("run", "vstack(x)", "a.png", "in.tif", "-o", "out.tif", warns="samples of a.png")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["in.jpg", "in.png", "in.tif"])
def test_an_orientation_is_pointed_out(restride, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(name, exif=exif)
    if orientation == 1:
        assert "(9, 14, 3)" in restride("info", name).stdout
        return
    upright = restride("info", name, warns="orientation").stderr.split("viewers show ")[1]
    with Image.open(name) as image:
        wanted = np.asarray(ImageOps.exif_transpose(image))
    assert_same(restride.read(name, upright, warns="orientation"), wanted)


def test_an_animation(restride):
    Image.fromarray(RGB).save("in.png", save_all=True, append_images=[Image.fromarray(~RGB)])
    assert_same(restride.read("in.png", warns="an animation of 2 frames"), RGB)


def check_damage(restride, name, start, size, steps=40):
    """Each damage in these bytes is reported, or is harmless. Returns the messages."""
    whole, wanted, messages = Path(name).read_bytes(), restride.read(name), ""
    for at in range(start, start + size, max(size // steps, 1)):
        Path(name).write_bytes(whole[:at] + bytes([whole[at] ^ 0x14]) + whole[at + 1 :])
        done = restride("run", "x", name, "-o", "out.npy", status=..., warns=...)
        messages += done.stderr
        if not done.returncode:
            assert_same(load("out.npy"), wanted)
    return messages


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((60, 70), {}),
        ((60, 70, 3), {"predictor": True, "byteorder": ">"}),
        ((60, 70), {"tile": (32, 32)}),
        ((1100, 2000), {"rowsperstrip": 1100}),
    ],
)
def test_damage_in_a_deflated_strip(restride, shape, options):
    save("in.tif", noise(shape, "u2") >> 15 << 3, compression="zlib", **options)
    with tifffile.TiffFile("in.tif") as file:
        start, size = file.pages[0].dataoffsets[0], file.pages[0].databytecounts[0]
    assert "incorrect data check" in check_damage(restride, "in.tif", start, size)


def test_a_deflated_strip_with_spare_bytes(restride):
    plane = np.tile(noise((1, 50), "u1"), (20, 1))
    for strip in zlib.compress(plane.tobytes() * 2), zlib.compress(plane.tobytes()) + bytes(7):
        write_tiff("in.tif", [page(plane, {259: [8]}, [strip])])
        assert_same(restride.read("in.tif"), plane)
    for strip in (
        zlib.compress(plane.tobytes() * 2)[:-4],
        zlib.compress(plane.tobytes() * 2)[:-4] + b"0000",
    ):
        write_tiff("in.tif", [page(plane, {259: [8]}, [strip])])
        assert "is damaged" in restride.refusal("run", "x", "in.tif", "-o", "a.npy", status=1)


def jpeg_bytes(plane):
    file = io.BytesIO()
    Image.fromarray(plane).save(file, "jpeg")
    return file.getvalue()


def test_damage_that_a_codec_notices(restride):
    plane = noise((32, 48), "u1")
    jpeg, end = jpeg_bytes(plane)[:-2], b"\xff\xd9"
    for compression, strip, message in [
        (7, jpeg[:-300] + end, "Corrupt JPEG data: premature end"),
        (7, jpeg[:-300], "Premature end"),
        (7, jpeg + b"spare" * 9 + end, "extraneous bytes"),
        (7, jpeg_bytes(plane[:16]), "Improper JPEG strip"),
    ]:
        write_tiff("in.tif", [page(plane, {259: [compression]}, [strip])])
        assert message in restride.refusal("run", "x", "in.tif", "-o", "a.npy", status=1)

    for compression, strip in (32773, b"\x82x" * 13), (7, jpeg[:20] + b"..." + jpeg[20:] + end):
        write_tiff("in.tif", [page(plane, {259: [compression]}, [strip])])
        restride.read("in.tif", warns="may be damaged")

    Image.fromarray(plane > 200).save("in.tif", compression="group4")
    with tifffile.TiffFile("in.tif") as file:
        start = file.pages[0].dataoffsets[0]
    with open("in.tif", "r+b") as file:
        file.seek(start + 60)
        file.write(bytes(30))
    assert "damaged" in restride.refusal("run", "x", "in.tif", "-o", "a.npy", status=1)

    Path("in.jpg").write_bytes(jpeg + end + b"a trailer")
    wanted = restride.read("in.jpg")
    Path("in.jpg").write_bytes(jpeg + b"spare" * 9 + end)
    assert_same(restride.read("in.jpg", warns="bytes more than its pixels need"), wanted)
    Path("in.jpg").write_bytes(jpeg + bytes(9))
    assert_same(restride.read("in.jpg"), wanted)


def test_a_png_whose_deflated_data_fails_its_checksum(restride):
    content = png_bytes(50, 20, 8, 0, [bytes(range(50))] * 20)
    start, end = content.index(b"IDAT"), content.index(b"IEND") - 8
    for pieces in [content[start + 4 : end - 4] + b"0000"], [content[start + 4 : end - 4], b"0000"]:
        chunks = b"".join(
            struct.pack(">I4s", len(p), b"IDAT") + p + struct.pack(">I", zlib.crc32(b"IDAT" + p))
            for p in pieces
        )
        Path("in.png").write_bytes(content[: start - 4] + chunks + content[end + 4 :])
        assert "data check" in restride.refusal("run", "x", "in.png", "-o", "a.npy", status=1)
