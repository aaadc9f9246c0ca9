"""Times a group of workloads.json beside a plain copy and NumPy, as docs/speed.md describes."""

from __future__ import annotations

import argparse
import json
import math
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from native import Array, Call, Native

SHORTEST_SAMPLE = 2e-4  # seconds
SAMPLES = 3  # in a row, so that each contender is also timed on a cache that it warmed


@dataclass
class Result:
    gigabytes_per_second: float
    share: float
    numpy_share: float
    two_thread_speedup: float
    extra_kib: int


def allocate(shape: tuple[int, ...], dtype: Any, offset: int) -> Array:
    """Random bits that start `offset` bytes into a page. NumPy asks for huge pages from 4 MiB."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    words = np.random.default_rng(size).integers(0, 2**64, size // 8 + 1024, np.uint64)
    if np.dtype(dtype) == np.float32:  # from 2^-15 to 2: casts of NaNs need not agree
        words &= np.uint64(0xBFFFFFFF_BFFFFFFF)
        words |= np.uint64(0x38000000_38000000)
    start = -words.ctypes.data % 4096 + offset
    return np.ndarray(shape, dtype, words, start)


def split_sizes(x: Array, sizes: list[int], axis: int = 0) -> list[Array]:
    rest = x.shape[axis] - sum(sizes) - 1
    return np.split(x, np.cumsum([rest if size < 0 else size for size in sizes])[:-1], axis)


def numpy_results(code: Any, names: dict[str, Any]) -> list[Array]:
    results = eval(code, names)
    return list(results) if isinstance(results, list | tuple) else [results]


def numpy_call(text: str, names: dict[str, Any], outputs: list[Array]) -> Call:
    """NumPy's best form: compiled once, and writing straight into outputs that exist."""
    if re.fullmatch(r"concatenate\(\[[^()]*\], *-?\d+\)", text):
        code = compile(text[:-1] + ", out=out)", "workload", "eval")
        scope = names | {"out": outputs[0]}
        return lambda: eval(code, scope)
    code = compile(text, "workload", "eval")
    return lambda: list(map(np.copyto, outputs, numpy_results(code, names)))


def race(contenders: dict[str, Call], rounds: int) -> dict[str, float]:
    """The least time for one call of each."""
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for name, call in contenders.items():
            for _ in range(SAMPLES):
                calls = max(1, round(SHORTEST_SAMPLE / best[name]))
                start = time.perf_counter()
                for _ in range(calls):
                    call()
                best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def traffic(inputs: list[Array], outputs: list[Array]) -> int:
    """Bytes written and read. No more elements are read than are written, or than there are."""
    most = sum(array.size for array in outputs) * max(array.itemsize for array in inputs)
    return sum(array.nbytes for array in outputs) + min(most, sum(array.nbytes for array in inputs))


def resident_kib(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split(field + ":")[1].split()[0])


def measure(native: Native, case: dict[str, Any], options: argparse.Namespace) -> Result:
    text, offset = case["expr"], options.offset
    inputs = {
        name: allocate(tuple(spec["shape"]), spec["dtype"], offset)
        for name, spec in case["inputs"].items()
    }
    names = vars(np) | {"split_sizes": split_sizes} | inputs
    expected = numpy_results(text, names)
    outputs = [allocate(array.shape, array.dtype, offset) for array in expected]
    size = traffic(list(inputs.values()), outputs) // 2
    src, dst = allocate((size,), np.uint8, offset), allocate((size,), np.uint8, offset)

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_kib("VmRSS")
    contenders = {f"ours {n}": native.planned(text, inputs, outputs, n) for n in (1, 2)}
    contenders["ours 2"]()
    extra_kib = max(resident_kib("VmHWM") - before, 0)

    if not options.no_peers:
        contenders["numpy"] = numpy_call(text, names, outputs)
    for name, call in contenders.items():
        for array in outputs:
            array.view(np.uint8).fill(0)
        call()
        if any(a.tobytes() != b.tobytes() for a, b in zip(outputs, expected, strict=True)):
            raise SystemExit(f"{case['name']}: {name} gives a wrong result")

    contenders["memcpy"] = native.plain_copy(dst, src, streaming=False, threads=1)
    contenders["stream"] = native.plain_copy(dst, src, streaming=True, threads=1)
    best = race(contenders, options.rounds)
    limit, ours = min(best["memcpy"], best["stream"]), best["ours 1"]
    numpy_share = limit / best.get("numpy", math.nan)
    return Result(2e-9 * size / ours, limit / ours, numpy_share, ours / best["ours 2"], extra_kib)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--workloads", type=Path, default=Path(__file__).parent / "workloads.json")
    parser.add_argument("--group", default="core")
    parser.add_argument("--match", default="", help="only names that match this pattern")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--offset", type=int, default=0, help="of every buffer; malloc's is 16")
    parser.add_argument("--no-peers", action="store_true")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    native = Native(options.build.resolve())
    cases = [
        case
        for case in json.loads(options.workloads.read_text())
        if case["group"] == options.group and re.search(options.match, case["name"])
    ]
    if not cases:
        raise SystemExit(f"no workload of group '{options.group}' matches '{options.match}'")

    print(f"{'one thread':24} {'GB/s':>6} {'share':>6} {'NumPy':>6} {'2 threads':>10} {'extra':>9}")
    results = []
    for case in cases:
        result = measure(native, case, options)
        results.append(result)
        print(
            f"{case['name']:24} {result.gigabytes_per_second:6.1f} {result.share:6.2f}"
            f" {result.numpy_share:6.2f} {result.two_thread_speedup:9.2f}x"
            f" {result.extra_kib:5} KiB",
            flush=True,
        )
    shares = [result.share for result in results]
    numpy_mean = math.exp(np.mean(np.log([result.numpy_share for result in results])))
    print(f"{'geometric mean':24} {'':6} {geometric_mean(shares):6.2f} {numpy_mean:6.2f}")
    print(f"{'least':24} {'':6} {min(shares):6.2f}", flush=True)
    if not options.match:
        subprocess.run([options.build / "bench" / "overheads"], check=True)


if __name__ == "__main__":
    main()
