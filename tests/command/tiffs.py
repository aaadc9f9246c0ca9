"""TIFF files made byte by byte, as no package would write them."""

import struct
from pathlib import Path

import numpy as np


def page(plane, tags=None, strips=None):
    """`tags` maps a number to text, to numbers, to (type, count, bytes), or to None for no tag."""
    samples = plane.shape[2] if plane.ndim == 3 else 1
    plain = {
        256: [plane.shape[1]],
        257: [plane.shape[0]],
        258: [8 * plane.itemsize] * samples,
        262: [2 if samples > 2 else 1],
        277: [samples],
        278: [plane.shape[0]],
    }
    merged = {key: value for key, value in (plain | (tags or {})).items() if value is not None}
    return merged, strips or [plane.tobytes()]


def packed(plane, bits):
    """From the highest bit on, with each row filled up to a byte."""
    each = plane.reshape(len(plane), -1, 1) >> np.arange(bits)[::-1] & 1
    return np.packbits(each.reshape(len(plane), -1).astype("u1"), axis=1).tobytes()


def tiled(plane):
    """The tags for tiles of 16 x 16, and those tiles."""
    whole = np.pad(plane, [(0, -extent % 16) for extent in plane.shape])
    corners = [(y, x) for y in range(0, whole.shape[0], 16) for x in range(0, whole.shape[1], 16)]
    return {278: None, 322: [16], 323: [16]}, [whole[y : y + 16, x : x + 16] for y, x in corners]


def write_tiff(path, pages, after_pixels=b""):
    """Each page's pixels, then `after_pixels`, its long values and its tags, as in libtiff."""
    data, link = bytearray(b"II*\0\0\0\0\0"), 4
    for tags, strips in pages:
        places = {273: [], 279: list(map(len, strips))}
        for strip in strips:
            places[273].append(len(data))
            data += strip
        data += after_pixels
        if 322 in tags:
            places = {324: places[273], 325: places[279]}
        longs = {key: (4, len(v), struct.pack(f"<{len(v)}I", *v)) for key, v in places.items()}
        entries = b""
        for key, value in sorted((tags | longs).items()):
            if isinstance(value, str):
                value = 2, len(value) + 1, value.encode("latin-1") + b"\0"
            elif isinstance(value, list):
                kind, code = (3, "H") if max(value) < 1 << 16 else (4, "I")
                value = kind, len(value), struct.pack(f"<{len(value)}{code}", *value)
            kind, count, body = value
            if len(body) > 4:
                data += bytes(len(data) % 2)
                body, data = struct.pack("<I", len(data)), data + body
            entries += struct.pack("<HHI4s", key, kind, count, body)
        data += bytes(len(data) % 2)
        data[link : link + 4] = struct.pack("<I", len(data))
        data += struct.pack("<H", len(tags) + 2) + entries + bytes(4)
        link = len(data) - 4
    Path(path).write_bytes(data)


def write_stack(path, planes, description):
    write_tiff(path, [page(p, {270: None if i else description}) for i, p in enumerate(planes)])
