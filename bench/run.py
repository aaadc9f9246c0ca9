"""Times workloads.json beside a plain copy and the peers."""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import json
import math
import os
from itertools import chain
from pathlib import Path
from statistics import geometric_mean

import ml_dtypes  # noqa: F401 (it gives NumPy the names of its types)

import peers
import race
import workloads
from native import Native, RefusedError, build_commit
from variations import variations


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--workloads", type=Path, default=Path(__file__).parent / "workloads.json")
    parser.add_argument("--group", default="core", help="one or more, with commas")
    parser.add_argument("--match", default="", help="only names that match this pattern")
    parser.add_argument("--peers", nargs="*", default=["numpy"], choices=peers.NAMES)
    parser.add_argument("--threads", type=int, default=1, help="0 for one on each CPU")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--variations", type=int, default=1, help="other shapes for each workload")
    parser.add_argument("--seed", type=int, default=0, help="of the variations")
    parser.add_argument("--against", metavar="COMMIT", help="also race a build of this commit")
    parser.add_argument("--offset", type=int, help="of every buffer in its page (default: NumPy's)")
    parser.add_argument("--scale", type=int, default=1, help="multiplies each first axis")
    parser.add_argument("--save", type=Path, help="the results as JSON, for report.py")
    return parser.parse_args()


def print_result(result: race.Result) -> None:
    best = min(result.peers, key=result.peers.__getitem__, default=None)
    print(
        f"{result.name:24} {1e-9 * result.traffic / result.ours:6.1f} {result.share:6.2f}"
        f" {result.extra_kib:5} KiB",
        *([] if math.isnan(result.gain) else [f"{result.gain:6.2f}x"]),
        *([f"{result.lead:6.2f}x {peers.NAMES[best]}"] if best else []),
        *([f"(inexact: {', '.join(result.inexact)})"] if result.inexact else []),
        flush=True,
    )


def print_means(name: str, results: list[race.Result]) -> None:
    gains = [result.gain for result in results if not math.isnan(result.gain)]
    leads = [result.lead for result in results if result.peers]
    print(
        f"{'mean of ' + name:31} {geometric_mean(result.share for result in results):6.2f}{'':10}",
        *(f"{geometric_mean(ratios):6.2f}x" for ratios in (gains, leads) if ratios),
    )


def main() -> None:
    options = parse_options()
    baseline = Native(build_commit(options.against)) if options.against else None
    cpus = sorted(os.sched_getaffinity(0))
    threads = options.threads or len(cpus)
    os.sched_setaffinity(0, cpus[-threads:])  # before any peer counts them
    native = Native(options.build.resolve())
    rules = race.Rules(native, baseline, options.peers, threads, options.rounds, options.offset)

    print(f"{native.description()}; {threads} thread{'s' * (threads > 1)}")
    ratios = ["   gain"] * bool(baseline) + ["   lead"] * bool(options.peers)
    print(f"{'':24} {'GB/s':>6} {'share':>6} {'extra':>9}", *ratios)
    results = []
    for listed in workloads.select(options.workloads, options.group, options.match, options.scale):
        try:
            for case in chain([listed], variations(listed, options.variations, options.seed)):
                results.append(race.measure(case, rules))
                print_result(results[-1])
        except RefusedError as error:
            print(f"{listed['name']:24} refused: {error}")
    for group in dict.fromkeys(result.group for result in results):
        members = [result for result in results if result.group == group]
        print_means(group, members)
        if varied := [result for result in members if "~" in result.name]:
            print_means(group + ", varied only", varied)

    if options.save:
        record = {
            "device": native.description(),
            "threads": threads,
            "against": options.against,
            "versions": {p: importlib.import_module("peers." + p).VERSION for p in options.peers},
            "results": list(map(dataclasses.asdict, results)),
        }
        options.save.write_text(json.dumps(record))


if __name__ == "__main__":
    main()
