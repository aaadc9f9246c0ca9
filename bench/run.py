"""Times workloads.json beside a plain copy and the peers."""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import json
import math
import os
from pathlib import Path

import peers
import race
import workloads
from native import Native


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--workloads", type=Path, default=Path(__file__).parent / "workloads.json")
    parser.add_argument("--group", default="core", help="one or more, with commas")
    parser.add_argument("--match", default="", help="only names that match this pattern")
    parser.add_argument("--peers", nargs="*", default=["numpy"], choices=peers.NAMES)
    parser.add_argument("--threads", type=int, default=1, help="0 for one on each CPU")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--offset", type=int, default=0, help="of every buffer; malloc's is 16")
    parser.add_argument("--scale", type=int, default=1, help="multiplies each first axis")
    parser.add_argument("--save", type=Path, help="the results as JSON, for report.py")
    return parser.parse_args()


def mean(values: list[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values))


def print_result(result: race.Result) -> None:
    best = min(result.peers, key=result.peers.__getitem__, default=None)
    print(
        f"{result.name:24} {1e-9 * result.traffic / result.ours:6.1f} {result.share:6.2f}"
        f" {result.extra_kib:5} KiB",
        *([f"{result.lead:6.2f}x {peers.NAMES[best]}"] if best else []),
        *([f"(inexact: {', '.join(result.inexact)})"] if result.inexact else []),
        flush=True,
    )


def main() -> None:
    options = parse_options()
    cpus = sorted(os.sched_getaffinity(0))
    threads = options.threads or len(cpus)
    os.sched_setaffinity(0, cpus[-threads:])  # before any peer counts them
    native = Native(options.build.resolve())

    print(f"{native.description()}; {threads} thread{'s' * (threads > 1)}")
    print(f"{'':24} {'GB/s':>6} {'share':>6} {'extra':>9}", "   lead" * bool(options.peers))
    results = []
    for case in workloads.select(options.workloads, options.group, options.match, options.scale):
        results.append(
            race.measure(native, case, options.peers, threads, options.rounds, options.offset)
        )
        print_result(results[-1])
    for group in dict.fromkeys(result.group for result in results):
        members = [result for result in results if result.group == group]
        lead = f"{mean([result.lead for result in members]):16.2f}x" if options.peers else ""
        print(f"{'mean of ' + group:31} {mean([result.share for result in members]):6.2f}", lead)

    if options.save:
        record = {
            "device": native.description(),
            "threads": threads,
            "versions": {p: importlib.import_module("peers." + p).VERSION for p in options.peers},
            "results": list(map(dataclasses.asdict, results)),
        }
        options.save.write_text(json.dumps(record))


if __name__ == "__main__":
    main()
