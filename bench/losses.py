"""The loss finder: races seeded expressions against NumPy through the Python package, on one
thread, and prints the worst. Both give new arrays in C order, or else both write to `out`."""

from __future__ import annotations

import argparse
import math
import timeit
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np

import loss_cases
import restride
from loss_cases import NAMES, Case, results_of
from native import Call

SAMPLE = 3e-4  # seconds
ROUNDS = 3
LOSS = 0.95


@dataclass
class LossResult:
    seed: int
    size: int
    operations: list[str]
    description: str
    ratio: float  # NumPy's time divided by ours


def numpy_call(case: Case, out: np.ndarray | None) -> Call:
    """With no more copies than it takes to get C order and memory of its own."""
    if out is not None:
        text = f"copyto(out, {case.text})"
    elif not isinstance(case.value, np.ndarray):
        text = f"[part.copy() for part in {case.text}]"
    elif any(np.may_share_memory(case.value, x) for x in case.inputs.values()):
        text = f"({case.text}).copy()"
    else:
        text = case.text if case.value.flags.c_contiguous else f"({case.text}).copy()"
    call: Call = eval(f"lambda: {text}", NAMES | case.inputs | {"out": out})
    return call


def race(ours: Call, numpys: Call) -> float:
    """A loss is timed again, since noise only ever adds to a time."""
    number = max(1, int(SAMPLE / timeit.timeit(ours, number=1)))
    best = [math.inf, math.inf]
    for turn in range(4 * ROUNDS):
        for i, call in enumerate((ours, numpys)):
            best[i] = min(best[i], *timeit.repeat(call, number=number, repeat=2))
        if ((turn + 1) % ROUNDS == 0 and best[1] > best[0]) or best[1] > 2 * best[0]:
            break
    return best[1] / best[0]


def measure(case: Case, explains: bool) -> LossResult:
    plan, arrays = restride.plan(case.text, case.inputs, threads=1), list(case.inputs.values())
    out = None
    if case.out_step:
        *others, last = case.value.shape
        out = np.zeros((*others, last * case.out_step), case.value.dtype)[..., :: case.out_step]
    ours = eval(f"lambda: plan({', '.join(case.inputs)}, out=out)", case.inputs | locals())
    for got, wanted in zip(results_of(ours()), results_of(case.value), strict=True):
        if got.dtype != wanted.dtype or got.tobytes() != wanted.tobytes():
            raise SystemExit(f"seed {case.seed}: a wrong result for {case.text}")
    if explains:
        print(plan.explain())
    text = case.text if len(case.text) < 100 else f"{case.text[:50]} ... {case.text[-45:]}"
    operands = ", ".join(f"{x.dtype} {x.shape}" for x in arrays[:2])
    into = f", into out[..., ::{case.out_step}]" if case.out_step else ""
    ratio = race(ours, numpy_call(case, out))
    size = loss_cases.size_of(case)
    return LossResult(case.seed, size, case.operations, f"{text} of {operands}{into}", ratio)


def print_summary(groups: Iterable[tuple[str, list[LossResult]]]) -> None:
    print(f"\n{'':24}{'cases':>6}{'mean':>7}{'least':>7}  reach {LOSS}")
    for name, members in groups:
        if ratios := [result.ratio for result in members]:
            figures = f"{len(ratios):6}{geometric_mean(ratios):7.2f}{min(ratios):7.2f}"
            print(f"{name:24}{figures}{np.mean(np.array(ratios) >= LOSS):12.1%}")


def report(results: list[LossResult], worst: int) -> None:
    large = sorted((r for r in results if r.size >= 16 << 10), key=lambda result: result.ratio)
    for result in (large or results)[:worst]:
        print(f"{result.ratio:5.2f} seed {result.seed:<5}{result.size >> 10:6} KiB", end=" ")
        print(result.description)
    classes = dict.fromkeys(name for result in large for name in result.operations)  # worst first
    print_summary((name, [r for r in large if name in r.operations]) for name in classes)
    sizes = [
        (f"{kib} to {16 * kib} KiB", [r for r in results if kib < r.size / 1024 <= 16 * kib])
        for kib in (1, 16, 256, 4096)
    ]
    print_summary([*sizes, ("all from 16 KiB", large)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=3000, help="a lone case prints its plan")
    parser.add_argument("--least", type=int, default=1 << 10, help="bytes")
    parser.add_argument("--most", type=int, default=64 << 20, help="bytes")
    parser.add_argument("--worst", type=int, default=30, help="the cases to print")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    cases = (loss_cases.draw(seed, options.least, options.most) for seed in seeds)
    report([measure(case, options.count == 1) for case in cases], options.worst)


if __name__ == "__main__":
    main()
