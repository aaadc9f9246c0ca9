"""Writes results.md and results.svg from what run.py saved, on one thread and on all."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

from peers import NAMES
from race import Result

NOISE = 0.05
TARGETS = {"core, layout": (0.75, 2.0), "fused": (0.65, 2.5), "hptt": (0.75, 2.0)}


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def header(*names: str) -> list[str]:
    return [row(*names), "|---|" + "--:|" * (len(names) - 1)]


def within(results: list[Result], groups: str) -> list[Result]:
    return [result for result in results if result.group in groups.split(", ")]


def summary(runs: dict[int, list[Result]]) -> Iterator[str]:
    yield from header("groups", "threads", "share", "target", "lead", "target", "losses")
    for threads, results in runs.items():
        for groups, targets in TARGETS.items():
            if members := within(results, groups):
                share, lead = (targets[0], f"{targets[1]}x") if threads == 1 else ("", "")
                yield row(
                    groups,
                    threads,
                    f"{geometric_mean(result.share for result in members):.2f}",
                    share,
                    f"{geometric_mean(result.lead for result in members):.2f}x",
                    lead,
                    sum(result.lead < 1 - NOISE for result in members),
                )


def peer_share(result: Result, peer: str) -> str:
    mark = "†" * (peer in result.inexact)
    return f"{result.limit / result.peers[peer]:.2f}{mark}" if peer in result.peers else ""


def lead_of(result: Result) -> str:
    return f"**{result.lead:.2f}x**" if result.lead < 1 - NOISE else f"{result.lead:.2f}x"


def details(one: list[Result], many: list[Result], threads: int) -> Iterator[str]:
    on_many = [f"{name} on {threads}" for name in ("share", "lead")]
    yield from header("workload", "GB/s", "share", *NAMES.values(), "lead", *on_many)
    for result, other in zip(one, many, strict=True):
        yield row(
            result.name,
            f"{1e-9 * result.traffic / result.ours:.1f}",
            f"{result.share:.2f}",
            *(peer_share(result, peer) for peer in NAMES),
            lead_of(result),
            f"{other.share:.2f}",
            lead_of(other),
        )


def draw(results: list[Result], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 7})
    columns = [c for c in (within(results, "core, layout, fused"), within(results, "hptt")) if c]
    figure, panels = plt.subplots(1, len(columns), figsize=(9, 8), squeeze=False)
    for panel, members in zip(panels[0], columns, strict=True):
        names = [result.name for result in members]
        panel.barh(names, [result.share for result in members], color="#b8d4ea", label="restride")
        for (peer, label), marker in zip(NAMES.items(), "os^Dv", strict=True):
            ran = [result for result in members if peer in result.peers]
            shares = [result.limit / result.peers[peer] for result in ran]
            panel.plot(shares, [result.name for result in ran], marker, markersize=3, label=label)
        panel.axvline(1, color="black", linewidth=0.5)
        panel.set(xlabel="share of a plain copy's speed, one thread", ylim=(len(names), -1))
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="upper center", ncols=6)
    figure.tight_layout(rect=(0, 0, 1, 0.97))
    figure.savefig(path, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("records", type=Path, nargs=2)
    options = parser.parse_args()
    first, last = (json.loads(path.read_text()) for path in options.records)
    one, many = ([Result(**fields) for fields in record["results"]] for record in (first, last))
    versions = ", ".join(f"{NAMES[peer]} {version}" for peer, version in first["versions"].items())
    means = list(summary({1: one, last["threads"]: many}))
    lines = [
        f"{first['device']}. {versions}.",
        "",
        *means,
        "",
        *details(one, many, last["threads"]),
    ]
    (options.folder / "results.md").write_text("\n".join(lines) + "\n")
    draw(one, options.folder / "results.svg")
    print("", *means, f"\nThe table and the chart are in {options.folder}/", sep="\n")


if __name__ == "__main__":
    main()
