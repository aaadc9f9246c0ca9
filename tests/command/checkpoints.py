"""PyTorch's files made byte by byte. tests/python has those that PyTorch itself writes."""

import io
import struct
import zipfile

CLASSES = {"float32": "Float", "float16": "Half", "int64": "Long", "uint8": "Byte"}


def pickled(value):
    """Bytes stand for themselves, so they can be any operations."""
    match value:
        case bytes():
            return value
        case None | bool():
            return {None: b"N", True: b"\x88", False: b"\x89"}[value]
        case int():
            return b"\x8a\x08" + struct.pack("<q", value)
        case str():
            return b"X" + struct.pack("<I", len(value.encode())) + value.encode()
        case tuple():
            return b"(" + b"".join(map(pickled, value)) + b"t"
        case list():
            return b"](" + b"".join(map(pickled, value)) + b"e"
        case dict():
            return b"}(" + b"".join(pickled(k) + pickled(v) for k, v in value.items()) + b"u"


def name(dotted):
    return "c{}\n{}\n".format(*dotted.rsplit(".", 1)).encode()


def call(function, *arguments):
    return name(function) + pickled(arguments) + b"R"


def tensor(shape, strides, offset=0, dtype="float32", key="0"):
    storage = pickled(("storage", name(f"torch.{CLASSES[dtype]}Storage"), key, "cuda:0", 0)) + b"Q"
    hooks = call("collections.OrderedDict")
    return call("torch._utils._rebuild_tensor_v2", storage, offset, shape, strides, False, hooks)


def checkpoint(root, *storages, method=zipfile.ZIP_STORED, order="little", checksum=None):
    """`checksum` replaces that of the last storage."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("m/data.pkl", b"\x80\x02" + pickled(root) + b".")
        archive.writestr("m/version", "3\n")
        archive.writestr("m/byteorder", order)
        for key, storage in enumerate(storages):
            archive.writestr(f"m/data/{key}", bytes(storage))
        if checksum is not None:
            archive.filelist[-1].CRC = checksum
    return file.getvalue()
