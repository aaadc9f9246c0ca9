"""Random chains under a small limit on memory, against the same jobs with no limit.

large_chains.py COMMAND [--seed N] [--count N] [--mib N] [--memory SIZE]. See docs/large.md.
"""

import argparse
import filecmp
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TARGET = 10
Shape = tuple[int, ...]


def factors(rng: random.Random, count: int, rank: int) -> Shape:
    """A random shape with this many elements."""
    shape = [1] * rank
    for prime in range(2, math.isqrt(count) + 1):
        while count % prime == 0:
            shape[rng.randrange(rank)] *= prime
            count //= prime
    shape[rng.randrange(rank)] *= count
    return tuple(shape)


def operation(rng: random.Random, shape: Shape) -> str:
    """On an array that is written as @."""
    x, axis = "@", rng.randrange(len(shape))
    extent, before = shape[axis], ":, " * axis
    order = tuple(rng.sample(range(len(shape)), len(shape)))
    pads = [(rng.randrange(4), rng.randrange(4)) if n > 20 else (0, 0) for n in shape]
    reshape = f"{x}.reshape{factors(rng, math.prod(shape), rng.randint(2, 4))}"
    choices = [
        *(f"{x}.T", f"{x}.transpose({order})") * 2,
        *(reshape, reshape, reshape, f"{x}.ravel()"),
        f"{x}[{before}{min(7, extent // 2)}:]",
        f"{x}[{before}:{rng.randint(extent // 8 + 1, extent)}]",
        f"{x}[{before}::{rng.choice([-1, -1, 2, 3])}]",
        f"np.roll({x}, {rng.randrange(extent)}, {rng.choice([axis, None])})",
        f"np.pad({x}, {pads}, '{rng.choice(['constant', 'reflect'])}')",
        f"np.concatenate([{x}, np.flip({x}, {rng.randrange(len(shape))})], {axis})",
        f"np.repeat({x}, 2, {axis})",
        f"np.tile({x}, 2)",
        f"{x}.astype('{rng.choice(['uint8', 'int16', 'float32'])}')",
    ]
    if extent <= 1 << 14:  # indices are held besides the limit
        choices.append(f"np.take({x}, np.arange({extent}) * 7919 % {extent}, {axis})")
    return rng.choice(choices)


def random_job(rng: random.Random, size: int) -> tuple[str, Shape, str]:
    """An expression, and the shape and the type of an input of about `size` bytes."""
    dtype = rng.choice(["uint8", "int16", "float32", "float32"])
    count = 1
    while count * np.dtype(dtype).itemsize < size / 1.5:
        count *= rng.choice([2, 2, 2, 3, 3, 5, 7] if count < size >> 8 else [2])
    shape = factors(rng, count, rng.randint(1, 4))
    text, result = "x", shape
    for _ in range(rng.randint(2, 6)):
        longer = operation(rng, result)
        new: Shape = eval(longer.replace("@", "x"), {"np": np, "x": np.zeros(result, "u1")}).shape
        if count / 10 <= math.prod(new) <= count * 2.5:
            text, result = longer.replace("@", text), new
    return text, shape, dtype


def fastest(words: list[str | Path], output: Path, rounds: int, timeout: float | None) -> float:
    times = []
    for _ in range(rounds):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        try:  # without a pipe to wait for, Python would poll
            subprocess.run(
                [*words, "-o", output], check=True, timeout=timeout, stdout=subprocess.PIPE
            )
        except subprocess.TimeoutExpired:
            return math.inf
        times.append(time.perf_counter() - start)
    return min(times)


def measure(options: argparse.Namespace, folder: Path, seed: int) -> tuple[float, str]:
    """The ratio, and a row of the table. A job is stopped at ten times the target."""
    expression, shape, dtype = random_job(random.Random(seed), options.mib << 20)
    source, whole, windows = (folder / f"{name}.npy" for name in ("in", "whole", "windows"))
    np.save(source, np.random.default_rng(seed).integers(0, 256, shape, "u1").astype(dtype))
    words: list[str | Path] = [options.command, "run", expression, source]
    free = fastest(words, whole, options.rounds, None)
    bound = fastest(
        [*words, "--memory", options.memory], windows, options.rounds, 10 * TARGET * free
    )
    if math.isfinite(bound) and not filecmp.cmp(whole, windows, shallow=False):
        sys.exit(f"seed {seed}: the limit changes the result of {expression}")
    job = f"`{expression}`, {dtype} {shape}"
    return bound / free, f"| {seed} | {job} | {free:.3f} s | {bound:.3f} s | {bound / free:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command")
    parser.add_argument("--folder", default="build", help="on the disk to measure")
    parser.add_argument("--seed", type=int, default=0, help="of the first job")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--mib", type=int, default=64, help="roughly, of each input")
    parser.add_argument("--memory", default="2M")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--show", type=int, default=10, help="how many of the worst")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        seeds = range(options.seed, options.seed + options.count)
        rows = sorted((measure(options, Path(folder), seed) for seed in seeds), reverse=True)
    print(f"| seed | job | no limit | `--memory {options.memory}` | ratio |\n|--:|---|--:|--:|--:|")
    print(*(row for _, row in rows[: options.show]), sep="\n")
    ratios = [ratio for ratio, _ in rows]
    missed = sum(ratio > TARGET for ratio in ratios)
    print(f"\nMedian {statistics.median(ratios):.2f}; {missed} of {len(rows)} are above {TARGET}.")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
