"""Each peer's module has `forms(workload, threads)`: the ways in which it can do the job, as calls
that return the results. The race keeps the fastest of those that are right."""

NAMES = {
    "numpy": "NumPy",
    "pytorch": "PyTorch",
    "xla": "XLA",
    "onnxruntime": "ONNX Runtime",
    "opencv": "OpenCV",
}
