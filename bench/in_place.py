"""Jobs whose output takes the place of their input, beside a plain copy and FFTW, on one thread."""

from __future__ import annotations

import argparse
import ctypes as c
import math
import re
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import race
import workloads
from native import Array, Call, Native

SQUARES = [(1, 1024, 1024), (1, 1501, 1501), (1, 3000, 3000), (1, 4096, 4096), (1, 5003, 5003)]
RECTANGLES = [(1, 1080, 1920), (1, 3001, 2003), (1, 2048, 8192), (1, 9973, 1009), (1, 3, 4_000_037)]
BATCHES = [(300, 181, 181), (6, 1201, 907), (20_000, 17, 33)]
OTHERS = ["x * 3", "flip(x, 1)", "flip(x, 2)", "roll(x, 1, 2)", "roll(x, 1000, 1)"]
CLASSES = {
    "squares": [("x.mT", shape) for shape in SQUARES],
    "rectangles": [("x.mT", shape) for shape in RECTANGLES],
    "batches": [("x.mT", shape) for shape in BATCHES],
    "others": [(text, (1, 3001, 2003)) for text in OTHERS],
}
FFTW_PREFIXES = {"float32": "fftwf", "float64": "fftw"}


def fftw_transpose(x: Array) -> Call:
    """A transform of rank 0, by the fastest plan that FFTW finds. Planning overwrites x."""
    prefix = FFTW_PREFIXES[x.dtype.name]
    library = c.CDLL(f"libfftw3{prefix[4:]}.so.3")
    batch, rows, columns = x.shape
    loops = [batch, rows * columns, rows * columns, rows, columns, 1, columns, 1, rows]
    data, planner = c.c_void_p(x.ctypes.data), library[prefix + "_plan_guru_r2r"]
    planner.restype = c.c_void_p
    plan = c.c_void_p(planner(0, None, 3, (c.c_int * 9)(*loops), data, data, None, 0))
    return lambda: library[prefix + "_execute"](plan)


def measure(native: Native, text: str, shape: tuple[int, ...], dtype: str) -> list[float]:
    """The share of a plain copy's speed, and the lead over FFTW or NaN."""
    x = workloads.allocate(shape, dtype, None)
    has_peer = text == "x.mT" and dtype in FFTW_PREFIXES
    contenders = [("fftw", fftw_transpose(x))] if has_peer else []
    x[...] = np.random.default_rng(0).integers(0, 80, shape, np.uint8)
    expected = eval(text, vars(np) | {"x": x}).copy()
    out = x.reshape(expected.shape)
    ours = native.runner(native.plan(text, {"x": {"dtype": dtype, "shape": shape}}, 1), [x], [out])
    ours()
    if not np.array_equal(out, expected):
        raise SystemExit(f"a wrong result for {text} of {dtype} {shape}")
    contenders += [("limit", native.plain_copy(expected, x, way, 1)) for way in (False, True)]
    best = race.race([*contenders, ("ours", ours)], [], 5)
    return [best["limit"] / best["ours"], best.get("fftw", math.nan) / best["ours"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--match", default="", help="only lines that match this pattern")
    options = parser.parse_args()
    native = Native(options.build.resolve())
    print(native.description(), f"\n{'':56}share   FFTW")
    for name, cases in CLASSES.items():
        shares = []
        for (text, shape), dtype in (
            (case, t) for case in cases for t in ("uint8", *FFTW_PREFIXES)
        ):
            if re.search(options.match, label := f"{name}: {text} of {dtype} {shape}"):
                share, lead = measure(native, text, shape, dtype)
                print(f"{label:55}{share:6.2f}", "" if math.isnan(lead) else f"{lead:5.2f}x")
                shares.append(share)
        if shares:
            print(f"{'mean of ' + name:55}{geometric_mean(shares):6.2f}", flush=True)


if __name__ == "__main__":
    main()
