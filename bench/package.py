"""The Python package: what a call costs, fresh copies beside NumPy's, and the README's example."""

import math
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import restride

Call = Callable[[], object]
ROUNDS = 15


def race(*calls: Call) -> list[float]:
    """Seconds for each call: the least of some rounds in which they take turns."""
    once = max(min(timeit.repeat(call, number=1, repeat=2)) for call in calls)
    number = max(1, int(2e-3 / once))

    def time(call: Call) -> float:
        call()  # or it would pay for the pages that the one before gave back
        return timeit.timeit(call, number=number) / number

    rounds = [[time(call) for call in calls] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def overheads() -> None:
    x, y = np.ones((4, 4), np.float32), np.ones((4, 4), np.float32)
    plan, fused = restride.plan("x.T", {"x": x}), restride.fuse(lambda x: x.T)
    calls: dict[str, tuple[Call, float]] = {
        "plan(x, out=y)": (lambda: plan(x, out=y), 1),
        "plan(x)": (lambda: plan(x), 3),
        "fused(x)": (lambda: fused(x), 3),
        "restride.copy(x)": (lambda: restride.copy(x), 3),
        "restride.transpose(x, (1, 0))": (lambda: restride.transpose(x, (1, 0)), 3),
        "restride.concatenate([x, y], 1)": (lambda: restride.concatenate([x, y], 1), 3),
        "restride.astype(x, np.float16)": (lambda: restride.astype(x, np.float16), 3),
    }
    print(f"{'a call on 4 x 4':34}{'us':>6}{'target':>8}")
    for (name, (_, target)), seconds in zip(
        calls.items(), race(*(call for call, _ in calls.values())), strict=True
    ):
        print(f"{name:34}{seconds * 1e6:6.2f}{target:8}")


def shapes(elements: int) -> list[tuple[int, ...]]:
    side, edge = math.isqrt(elements - 1) + 1, math.ceil(elements ** (1 / 3))
    flat = [(n, -(-elements // n)) for n in (2, 3, 8, 17, 64)]
    return [
        (side, side),
        (side + 1, side + 3),
        *flat,
        *(s[::-1] for s in flat),
        (edge,) * 3,
        (side, -(-side // 3), 3),
    ]


def gain(x: np.ndarray[Any, Any]) -> float:
    if not np.array_equal(restride.copy(x.T), x.T):
        raise SystemExit(f"wrong result for {x.dtype} {x.shape}")
    ours, numpys = race(lambda: restride.copy(x.T, threads=1), lambda: np.ascontiguousarray(x.T))
    return numpys / ours


def fresh_copies() -> None:
    print("\nrestride.copy(x.T) on one thread: times faster than np.ascontiguousarray(x.T)")
    print(f"{'KiB':>7}{'cases':>7}{'mean':>7}{'least':>7}  slower than NumPy")
    noise = np.random.default_rng(0).integers(0, 64, 80 << 20, np.uint8)
    for kib in 64, 256, 1024, 8192, 65536:
        gains = {}
        for dtype in map(np.dtype, ["u1", "u2", "f4", "f8", "c16"]):
            for shape in shapes((kib << 10) // dtype.itemsize):
                x = noise[: math.prod(shape) * dtype.itemsize].view(dtype).reshape(shape)
                gains[f"{dtype} {shape}"] = gain(x)
        mean = math.exp(sum(map(math.log, gains.values())) / len(gains))
        worst = sorted(gains, key=gains.__getitem__)
        print(f"{kib:7}{len(gains):7}{mean:7.2f}{gains[worst[0]]:7.2f}", end="  ")
        print("; ".join(f"{name} {gains[name]:.2f}" for name in worst if gains[name] < 1))


def readme_example() -> None:
    def preprocess(x: Any) -> Any:
        return np.ascontiguousarray((x[:, :, ::-1].astype(np.float32) / 255).transpose(0, 3, 1, 2))

    images = np.random.default_rng(0).integers(0, 256, (32, 224, 224, 3), np.uint8)
    one, every = restride.fuse(preprocess, threads=1), restride.fuse(preprocess)
    if one(images).tobytes() != preprocess(images).tobytes():
        raise SystemExit("wrong result for the README's example")
    numpys, *ours = race(lambda: preprocess(images), lambda: one(images), lambda: every(images))
    print(f"\nthe README's example: NumPy {numpys * 1e3:.1f} ms", end="")
    for name, seconds in zip(("one thread", "all threads"), ours, strict=True):
        print(f"; {name} {seconds * 1e3:.1f} ms, {numpys / seconds:.1f}x", end="")
    print()


if __name__ == "__main__":
    overheads()
    readme_example()
    fresh_copies()
