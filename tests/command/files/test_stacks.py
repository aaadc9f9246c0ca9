"""Which page of a TIFF is which plane: the descriptions of OME, ImageJ, MetaMorph and tifffile."""

import itertools
import os
import random
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile

from oracle import noise, scaled_range
from peers import assert_same, load, save
from tiffs import page, write_stack, write_tiff

PLANE = 6, 7


def planes_of(stack):
    return stack.reshape(-1, *PLANE)


def image(places, order="XYCZT", z=1, c=1, t=1):
    return (
        f'<Image><Pixels DimensionOrder="{order}" SizeX="7" SizeY="6" SizeZ="{z}" SizeC="{c}" '
        f'SizeT="{t}">{places}</Pixels></Image>'
    )


def ome(*images, root=""):
    return f'<?xml version="1.0" encoding="UTF-8"?><OME {root}>{"".join(images)}</OME>'


def test_planes_in_any_order(restride):
    stack = noise((2, 3, 4, *PLANE), "u2")
    taken = list(np.ndindex(2, 3, 4))
    random.Random(0).shuffle(taken)
    places = "".join(
        f'<TiffData FirstT="{t}" FirstZ="{z}" FirstC="{c}" IFD="{i}"/>'
        for i, (t, z, c) in enumerate(taken)
    )
    text = ome(image(places, t=2, z=3, c=4))
    write_stack("in.tif", [stack[at] for at in taken], text)
    assert_same(restride.read("in.tif"), stack)
    deflated = [
        page(stack[at], {259: [8], 270: text}, [zlib.compress(stack[at].tobytes())]) for at in taken
    ]
    write_tiff("in.tif", deflated)
    assert_same(restride.read("in.tif"), stack)


SWAPPED = '<TiffData IFD="3" PlaneCount="3"/><TiffData FirstC="1" IFD="0" NumPlanes="3"/>'
PLAINLY = ome(image(SWAPPED, "XYZCT", z=3, c=2))
IN_FILE = '><UUID FileName="old name.tif">\n urn:uuid:1 </UUID></TiffData>'


@pytest.mark.parametrize(
    "text",
    [
        PLAINLY,
        PLAINLY.replace('"', "'").replace("=", " = ").replace(" Size", "\r\n\tSize"),
        "\xef\xbb\xbf\n"
        + PLAINLY.replace("<Image>", '<Image Name="R&D\x01 5 \xb5m SizeZ=&quot;2">'),
        PLAINLY.replace("<", "<o:").replace("<o:/", "</o:").replace("<o:?", "<?"),
        PLAINLY.replace("<OME", f"<!-- {image('', z=6)} --><OME"),
        PLAINLY.replace("</OME>", f"<Notes>{image('', z=6)}</Notes></OME>"),
        PLAINLY.replace("<OME ", '<OME UUID="urn:uuid:1"').replace("/>", IN_FILE),
        PLAINLY.replace("/>", IN_FILE),
        PLAINLY.replace("<OME ", '<!DOCTYPE OME [<!ENTITY e SYSTEM "more.xml">]><OME ').replace(
            "</OME>", "&e;</OME>"
        ),
    ],
    ids=range(9),
)
def test_spellings_of_the_xml(restride, text):
    Path("more.xml").write_text("<Image><Pixels/></Image>")  # which would give a warning
    stack = noise((2, 3, *PLANE), "u1")
    write_stack("in.tif", planes_of(stack[::-1]), text)
    assert_same(restride.read("in.tif"), stack)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (PLAINLY[:80], "its OME-XML cannot be read"),
        (PLAINLY.replace("XYZCT", "XYZZT"), "DimensionOrder is 'XYZZT'"),
        (PLAINLY.replace('SizeZ="3"', 'SizeZ="-3"'), "SizeZ is '-3'"),
        (PLAINLY.replace('IFD="3"', 'IFD="2"'), "has one page for two planes"),
        (PLAINLY.replace('FirstC="1"', ""), "has two pages for one plane"),
        (PLAINLY.replace('FirstC="1"', 'FirstC="2"'), "places a plane outside its image"),
        (ome(image('<TiffData IFD="0"/>', z=6)), "places only 1 of its planes"),
        (ome(image("<TiffData/>", z=4, c=2)), "has only 6 of the 8 planes"),
        (ome(image("<TiffData/>", z=2, c=2)), "has 6 pages, but its OME description counts 4"),
        (ome(image("<TiffData/>", z=2**31 - 1, c=2**31 - 1, t=9)), "sizes that overflow"),
        (ome(image("<TiffData/>", z=6), image('<TiffData IFD="6"/>')), "lacks the pages of 1"),
        ("ImageJ=1\nimages=8\nslices=4\nframes=2\n", "its ImageJ description counts 8"),
        ("ImageJ=1\nslices=6\norder=odd\n", "the unknown order 'odd'"),
    ],
    ids=range(13),
)
def test_a_description_that_does_not_fit_leaves_the_pages_as_they_are(restride, text, warning):
    stack = noise((6, *PLANE), "u1")
    write_stack("in.tif", stack, text)
    assert_same(planes_of(restride.read("in.tif", warns=warning)), stack)


def test_each_image_has_its_own_shape_and_pages(restride):
    a, b, label = noise((2, 3, *PLANE), "u2"), noise((3, 2, *PLANE), "u2", 1), noise((4, 4), "u1")
    text = ome(
        image('<TiffData IFD="6" PlaneCount="6"/>', z=2, c=3),
        image('<TiffData IFD="0" PlaneCount="6"/>', z=3, c=2),
    )
    write_stack("in.tif", [*planes_of(b), *planes_of(a), label], text)
    restride("map", "in.tif", "-o", "out.npz")
    assert_same(load("out.npz"), {"0": a, "1": b, "2": label})


def test_images_of_one_shape_are_stacked(restride):
    stack = noise((2, 3, *PLANE), "u2")
    text = ome(*(image(f'<TiffData IFD="{i}" PlaneCount="3"/>', z=3) for i in (3, 0)))
    write_stack("in.tif", planes_of(stack[::-1]), text)
    assert_same(restride.read("in.tif", warns="has 2 OME images of one shape"), stack)


@pytest.mark.parametrize("has_uuid", [True, False])
@pytest.mark.parametrize("each", [1, 2])
def test_a_set_of_files(restride, has_uuid, each):
    stack = noise((3, each, *PLANE), "u1")
    places = "".join(
        f'<TiffData FirstZ="{z}" FirstC="{c}" IFD="{each - 1 - c}">'
        f'<UUID FileName="z{z}.tif">urn:uuid:{z}</UUID></TiffData>'
        for z, c in np.ndindex(3, each)
    )
    for z in range(3):
        text = ome(image(places, z=3, c=each), root=f'UUID="urn:uuid:{z}"' * has_uuid)
        write_stack(f"z{z}.tif", stack[z, ::-1], text)
    assert_same(restride.read("z1.tif", warns=f"the files given have {each}"), stack[1].squeeze())
    assert_same(restride.read("z*.tif", "stack(x)"), stack.squeeze())
    restride.read("z[01].tif", "stack(x)", warns=f"of {3 * each} planes, but the files given")
    if has_uuid:
        os.rename("z0.tif", "z3.tif")
        restride.read("z*.tif", "stack(x)", warns="their OME-XML has another order")


def test_a_file_for_each_position(restride):
    stack = noise((3, 2, *PLANE), "u1")
    names = [f"5\xb5m_{position}.tif" for position in range(2)]
    places = '<TiffData IFD="0" PlaneCount="6"><UUID FileName="{0}">{0}</UUID></TiffData>'
    text = ome(*(image(places.format(name), z=3, c=2) for name in names))
    write_stack(names[1], planes_of(stack), text.encode().decode("latin-1"))
    assert_same(restride.read(names[1]), stack)
    os.rename(names[1], "renamed.tif")
    assert_same(restride.read("renamed.tif", warns="places no plane in this file"), stack)


def test_a_shape_that_an_editor_has_left_behind(restride):
    turned = noise(PLANE, "u1")
    write_stack("in.tif", [turned], '{"shape": [7, 6]}')
    assert_same(restride.read("in.tif", warns="has the shape (7, 6)"), turned)
    write_stack("in.tif", [turned], '{"shape": [60, 71]}')
    assert_same(restride.read("in.tif"), turned)


@pytest.mark.parametrize("order", ["".join(axes) for axes in itertools.permutations("czt")])
def test_imagej_order(restride, order):
    stack = noise((*({"c": 2, "z": 3, "t": 4}[axis] for axis in order[::-1]), *PLANE), "u2")
    text = f"ImageJ=1.53\nimages=24\nchannels=2\nslices=3\nframes=4\norder={order}\n"
    write_stack("in.tif", planes_of(stack), text)
    assert_same(restride.read("in.tif"), stack)
    assert_same(load("in.tif"), stack)


def test_imagej_channels_that_are_samples(restride):
    stack = noise((6, *PLANE, 3), "u1")
    write_stack("in.tif", stack, "ImageJ=1\nimages=6\nchannels=3\nslices=2\nframes=3\n")
    assert_same(restride.read("in.tif"), stack.reshape(3, 2, *PLANE, 3))


def metamorph(count):
    return {33628: (4, 1, bytes(8)), 33629: (5, count, struct.pack("<6I", *[1] * 6) * count)}


@pytest.mark.parametrize(
    "tags",
    [
        metamorph(5) | {270: "Exposure: 100 ms\0" * 5},
        {270: "ImageJ=1\nimages=5\n" + "note=long\n" * 99},
        {270: '{"roi": {"shape": [2, 6, 7]}, "x": NaN, "shape": [5, 6, 7]}' + " " * 999},
    ],
    ids=["MetaMorph", "ImageJ", "tifffile"],
)
def test_tags_for_the_first_plane_only(restride, tags):
    stack = noise((5, *PLANE), "u1")
    strips = [stack[0, :4].tobytes(), stack[0, 4:].tobytes()]
    write_tiff("in.tif", [page(stack[0], tags | {278: [4]}, strips)], stack[1:].tobytes())
    assert_same(restride.read("in.tif"), stack)

    write_tiff("in.tif", [page(stack[0], tags)])  # what follows this page is its long tags
    assert_same(restride.read("in.tif"), stack[0])
    write_tiff("in.tif", [page(stack[0], tags)], stack[1:3].tobytes())
    assert_same(restride.read("in.tif", warns="has 1 page, but its"), stack[0])

    first, *rest = (zlib.compress(plane.tobytes()) for plane in stack)
    write_tiff("in.tif", [page(stack[0], tags | {259: [8]}, [first])], b"".join(rest))
    if 33629 in tags:
        assert "only the first of the 5 planes" in restride.refusal("info", "in.tif", status=1)
    else:
        assert_same(restride.read("in.tif", warns="has 1 page, but its"), stack[0])


def test_a_stack_that_was_cut_short(restride):
    stack = noise((5, 30, 40), "u1")
    save("in.tif", stack, imagej=True, truncate=True)
    os.truncate("in.tif", os.path.getsize("in.tif") - 1200)
    assert "is truncated" in restride.refusal("info", "in.tif", status=1)
    os.truncate("in.tif", os.path.getsize("in.tif") - 3000)
    assert_same(restride.read("in.tif", warns="has 1 page"), stack[0])


def test_a_preview_above_the_image(restride):
    with tifffile.TiffWriter("in.tif") as file:
        file.write(noise(PLANE, "u1"), subfiletype=1, subifds=1)
        file.write(noise((60, 70), "u1"))
    restride("info", "in.tif", warns="only a preview")


def random_series(rng, kind, is_tiled):
    """An array, and tifffile's options for it."""
    types = ["u1", "u2", "f4"] + ["i1", "i2", "u4", "f8"] * (kind != "imagej")
    dtype = rng.choice(types + ["?", "f2", "u8", "c8"] * (kind == "shaped"))
    outer = "TZC" if kind == "imagej" else "".join(rng.sample("TZC", 3))
    axes = "".join(axis for axis in outer if rng.random() < 0.7)
    options = {"photometric": "minisblack"}
    if dtype == "u1" and rng.random() < 0.5:
        is_planar = kind != "imagej" and rng.random() < 0.4
        axes += "SYX" if is_planar else "YXS"
        options = {"photometric": "rgb", "planarconfig": "separate" if is_planar else "contig"}
    else:
        axes += "YX"
    sizes = {"S": (3, 4), "Y": (2, 40), "X": (5, 40)}
    shape = [rng.randint(*sizes.get(axis, (1, 4))) for axis in axes]
    options["metadata"] = None if kind == "plain" else {"axes": axes}
    if rng.random() < 0.4:
        options["compression"] = "zlib"
        options["predictor"] = dtype[0] in "ui" and dtype[1] != "8" and rng.random() < 0.5
    if is_tiled:
        options["tile"] = 16, rng.choice([16, 32])
    elif "compression" in options or kind in ("ome", "plain") or dtype == "?" or rng.random() < 0.6:
        options["rowsperstrip"] = rng.randint(1, 50)
    else:
        options["truncate"] = True
    return noise(shape, dtype, rng.getrandbits(16)), options


@pytest.mark.parametrize("kind", ["shaped", "plain", "imagej", "ome"])
def test_random_files_of_tifffiles(restride, kind):
    for seed in scaled_range(60):
        rng = random.Random(f"{kind} {seed}")
        count = rng.randint(1, 3) if kind in ("ome", "shaped") else 1
        is_tiled = kind != "imagej" and rng.random() < 0.3
        with tifffile.TiffWriter(
            "in.tif",
            imagej=kind == "imagej",
            ome=kind == "ome",
            bigtiff=kind != "imagej" and rng.random() < 0.3,
            byteorder=rng.choice("<>"),
        ) as file:
            for left in reversed(range(count)):
                array, options = random_series(rng, kind, is_tiled)
                if left:  # tifffile does not find what follows a truncated series
                    options.pop("truncate", None)
                is_pyramid = kind == "ome" and rng.random() < 0.2
                file.write(array, **options, subifds=int(is_pyramid))
                if is_pyramid:
                    file.write(array, **options, subfiletype=1)
        with tifffile.TiffFile("in.tif") as file:
            wanted = [series.asarray() for series in file.series]
        done = restride("map", "in.tif", "-o", "out.npz", status=..., warns=...)
        if done.returncode:
            assert "complex numbers in the other byte order" in done.stderr, seed
            continue
        got = list(load("out.npz").values())
        if "OME images of one shape" in done.stderr:
            got, wanted = ([np.frombuffer(b"".join(map(bytes, a)), "u1")] for a in (got, wanted))
        else:
            assert not done.stderr, seed
        assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in wanted], seed
        assert all(a.tobytes() == b.tobytes() for a, b in zip(got, wanted, strict=True)), seed
