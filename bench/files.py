"""The command on files: files.py COMMAND [--folder F] [--gib N]. See docs/large.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

SCRIPT = """
import os, sys, numpy as np
x = np.load(sys.argv[1])
with open(sys.argv[2], "wb") as file:
    np.save(file, np.ascontiguousarray({expression}))
    {sync}
"""
IN_MEMORY = [
    ("x.T", "float32", (16000, 16777)),
    ("x.transpose(0, 3, 1, 2).astype('float32') / 255", "uint8", (1500, 224, 224, 3)),
    ("x.transpose(2, 1, 0)", "uint16", (700, 800, 900)),
    ("x[::-1].astype('float16')", "float32", (16000, 16777)),
]


def make(path: Path, dtype: str, shape: tuple[int, ...]) -> None:
    array = np.lib.format.open_memmap(path, "w+", dtype, shape)
    row = np.random.default_rng(0).integers(0, 128, shape[1:]).astype(dtype)
    for i in range(shape[0]):
        array[i] = row + np.array(i % 127, dtype)
    array.flush()


def set_cache(path: Path, is_warm: bool) -> None:
    with open(path, "rb", buffering=0) as file:
        block = bytearray(1 << 22)
        while is_warm and file.readinto(block):
            pass
        if not is_warm:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def timed(words: Sequence[str | Path]) -> tuple[float, int]:
    """Seconds, and the most MiB resident. A child of ours would count our own pages."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *words], check=True, stderr=subprocess.PIPE)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) >> 10


def race(
    source: Path,
    output: Path,
    contenders: Sequence[Sequence[str | Path]],
    is_warm: bool,
    rounds: int,
) -> Iterator[tuple[float, int]]:
    """The median time and the most memory of each. The last one's output is left."""
    results: list[list[tuple[float, int]]] = [[] for _ in contenders]
    for _ in range(rounds):
        for words, kept in zip(contenders, results, strict=True):
            output.unlink(missing_ok=True)
            os.sync()
            set_cache(source, is_warm)
            kept.append(timed(words))
    for kept in results:
        yield statistics.median(seconds for seconds, _ in kept), max(mib for _, mib in kept)


def check(expression: str, source: Path, output: Path) -> None:
    wanted = eval(expression, {"x": np.load(source, mmap_mode="r")})
    got = np.load(output, mmap_mode="r")
    rows = [0, len(got) // 3, len(got) // 2 + 1, -1]
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype) or (got[rows] != wanted[rows]).any():
        sys.exit(f"{expression}: the result differs from NumPy's")


def large(command: str, source: Path, output: Path, gib: int, rounds: int) -> None:
    print(f"| {gib} GiB, `--memory 256M` | cache | `cp` and `sync` | restride | ratio | resident |")
    print("|---|---|--:|--:|--:|--:|")
    side = round((gib << 29) ** (1 / 3))
    jobs = [("float32", (32768, gib << 13)), ("uint16", (side - 25, side, side + 25))]
    for dtype, shape in jobs:
        make(source, dtype, shape)
        copy: list[str | Path] = [
            "sh",
            "-c",
            'cp --reflink=never "$0" "$1" && sync',
            source,
            output,
        ]
        ours: list[str | Path] = [command, "run", "x.T", source, "-o", output, "--memory", "256M"]
        for is_warm in (False, True):
            (plain, _), (seconds, mib) = race(source, output, [copy, ours], is_warm, rounds)
            print(
                f"| `x.T`, {dtype} {shape} | {'warm' if is_warm else 'cold'} | {plain:.1f} s "
                f"| {seconds:.1f} s | {seconds / plain:.2f} | {mib} MiB |",
                flush=True,
            )
        check("x.T", source, output)


def in_memory(command: str, source: Path, output: Path, rounds: int) -> None:
    print("| in memory, warm | restride | lead over NumPy | and if NumPy syncs too |")
    print("|---|--:|--:|--:|")
    for expression, dtype, shape in IN_MEMORY:
        make(source, dtype, shape)
        contenders: list[list[str | Path]] = [
            [sys.executable, "-c", SCRIPT.format(expression=expression, sync=sync), source, output]
            for sync in ("", "file.flush(); os.fsync(file.fileno())")
        ]
        contenders.append([command, "run", expression, source, "-o", output])
        plain, synced, ours = (
            seconds for seconds, _ in race(source, output, contenders, True, rounds)
        )
        check(expression, source, output)
        print(
            f"| `{expression}`, {dtype} {shape} | {ours:.2f} s "
            f"| {plain / ours:.1f} | {synced / ours:.1f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command")
    parser.add_argument("--folder", default="build", help="on the disk to measure")
    parser.add_argument("--gib", type=int, default=8, help="of the large file; 0 leaves it out")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        source, output = Path(folder, "in.npy"), Path(folder, "out.npy")
        in_memory(options.command, source, output, options.rounds)
        if options.gib:
            print()
            large(options.command, source, output, options.gib, options.rounds)


if __name__ == "__main__":
    main()
