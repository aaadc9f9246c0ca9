"""Each peer's module has `forms(workload, threads)`: the ways in which it can do the job, as calls
that return the results. It raises PeerLacksError if it has none."""

NAMES = {
    "numpy": "NumPy",
    "pytorch": "PyTorch",
    "xla": "XLA",
    "onnxruntime": "ONNX Runtime",
    "opencv": "OpenCV",
    "onednn": "oneDNN",
    "libyuv": "libyuv",
}


class PeerLacksError(Exception):
    """The peer cannot express the job."""
