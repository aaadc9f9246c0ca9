"""Files as NumPy, safetensors, tifffile and Pillow write and read them, and as they never would."""

import json
import struct
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
import tifffile
from PIL import Image

CODES = {
    "BOOL": "?",
    "U8": "u1",
    "I8": "i1",
    "U16": "<u2",
    "I16": "<i2",
    "U32": "<u4",
    "I32": "<i4",
    "U64": "<u8",
    "I64": "<i8",
    "F16": "<f2",
    "F32": "<f4",
    "F64": "<f8",
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
}


def assert_same(got, wanted):
    if isinstance(wanted, dict):
        assert got.keys() == wanted.keys()
        for name in wanted:
            assert_same(got[name], wanted[name])
    else:
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert got.tobytes() == wanted.tobytes()


def load(path):
    """An array, or a dict of them, by the package that the extension belongs to."""
    path = Path(path)
    if path.suffix == ".json":
        places = json.loads(path.read_text())["weight_map"]
        shards = {name: load(path.parent / name) for name in set(places.values())}
        assert sum(map(len, shards.values())) == len(places)
        return {name: shards[shard][name] for name, shard in places.items()}
    if path.suffix == ".safetensors":
        return {
            name: np.frombuffer(view["data"], CODES[view["dtype"]]).reshape(view["shape"])
            for name, view in safetensors.deserialize(path.read_bytes())
        }
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return dict(archive)
    if path.suffix in (".png", ".jpg"):
        with Image.open(path) as image:
            return np.asarray(image)
    return tifffile.imread(path) if path.suffix == ".tif" else np.load(path)


def save(path, data, **options):
    path = Path(path)
    if path.suffix == ".safetensors":
        safetensors.numpy.save_file(data, path, **options)
    elif path.suffix == ".npz":
        (np.savez_compressed if options.get("compress") else np.savez)(path, **data)
    elif path.suffix in (".png", ".jpg"):
        Image.fromarray(data).save(path, **options)
    elif path.suffix == ".tif":
        tifffile.imwrite(path, data, **options)
    else:
        np.save(path, data)


def save_sharded(stem, shards, **metadata):
    names = [f"{stem}-{i + 1:05}-of-{len(shards):05}.safetensors" for i in range(len(shards))]
    for name, shard in zip(names, shards, strict=True):
        save(name, shard, metadata={"format": "pt"})
    places = {
        key: Path(name).name for name, shard in zip(names, shards, strict=True) for key in shard
    }
    index = {"metadata": {"total_size": 0, **metadata}, "weight_map": places}
    Path(f"{stem}.safetensors.index.json").write_text(json.dumps(index, indent=2))


def safetensors_bytes(header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return len(text).to_bytes(8, "little") + text + data


def png_bytes(width, height, depth, colour, rows, interlaced=False):
    """Pillow writes neither 16 bits in colour, nor interlaced images."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    )
