"""Writes results.md and two charts from what run.py saved, on one thread and on all."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib.pyplot as plt

from peers import NAMES
from race import Result

NOISE = 0.05
LEAD_TARGETS = {"core, layout": 2.1, "fused": 2.5, "hptt": 3.5}  # on one thread and varied shapes
GROUP_TITLES = {
    "core, layout": "single operations",
    "fused": "fused chains",
    "hptt": "large transposes",
}
MARKERS = "os^DvPX*"

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 7}

Row = dict[str, str]
Run = tuple[int, list[Result]]  # with its count of threads


def table(rows: list[Row]) -> Iterator[str]:
    """In Markdown, without the columns that are empty."""
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    yield "| " + " | ".join(names) + " |"
    yield "|---|" + "--:|" * (len(names) - 1)
    for row in rows:
        yield "| " + " | ".join(row[name] for name in names) + " |"


def cell(value: float, suffix: str = "") -> str:
    return "" if math.isnan(value) else f"{value:.2f}{suffix}"


def ratio_cell(ratio: float) -> str:
    return f"**{cell(ratio, 'x')}**" if ratio < 1 - NOISE else cell(ratio, "x")


def mean(values: Iterable[float]) -> float:
    """The geometric mean of those that are not NaN, or else NaN."""
    known = [value for value in values if not math.isnan(value)]
    return geometric_mean(known) if known else math.nan


def losses(ratios: Iterable[float]) -> str:
    known = [ratio for ratio in ratios if not math.isnan(ratio)]
    return f"{sum(ratio < 1 - NOISE for ratio in known)} of {len(known)}" if known else ""


def is_varied(result: Result) -> bool:
    return "~" in result.name


def release_share(result: Result) -> float:
    return result.limit / result.baseline


def peer_share(result: Result, peer: str) -> float:
    return result.limit / result.peers.get(peer, math.nan)


def by_group(results: list[Result]) -> Iterator[tuple[str, list[Result]]]:
    """Each group, and then the groups that have a target together."""
    present = list(dict.fromkeys(result.group for result in results))
    for name in dict.fromkeys([*present, *LEAD_TARGETS]):
        groups = name.split(", ")
        if all(group in present for group in groups):
            yield name, [result for result in results if result.group in groups]


def summary(runs: list[Run], varied: bool) -> Iterator[Row]:
    for threads, results in runs:
        for name, members in by_group([r for r in results if is_varied(r) == varied]):
            release = mean(map(release_share, members))
            has_target = varied and threads == 1 and name in LEAD_TARGETS
            yield {
                "group": name,
                "threads": str(threads),
                "share": cell(mean(result.share for result in members)),
                "release": cell(release),
                "target share": cell((release + 1) / 2) if has_target else "",
                "gain": cell(mean(result.gain for result in members), "x"),
                "losses to the release": losses(result.gain for result in members),
                "lead": cell(mean(result.lead for result in members), "x"),
                "target lead": f"{LEAD_TARGETS[name]}x" if has_target else "",
                "losses to a peer": losses(result.lead for result in members),
            }


def details(runs: list[Run]) -> Iterator[Row]:
    others = [(threads, {r.name: r for r in results}) for threads, results in runs[1:]]
    for first in runs[0][1]:
        row = {
            "workload": first.name.replace("~", "\\~"),
            "GB/s": f"{1e-9 * first.traffic / first.ours:.1f}",
            "share": cell(first.share),
            "release": cell(release_share(first)),
            "gain": ratio_cell(first.gain),
        }
        for peer, label in NAMES.items():
            row[label] = cell(peer_share(first, peer), "†" * (peer in first.inexact))
        row["lead"] = ratio_cell(first.lead)
        for threads, by_name in others:
            other = by_name.get(first.name)
            row[f"share on {threads}"] = cell(other.share) if other else ""
            row[f"gain on {threads}"] = ratio_cell(other.gain) if other else ""
            row[f"lead on {threads}"] = ratio_cell(other.lead) if other else ""
        yield row


def by_workload(results: list[Result]) -> dict[str, list[Result]]:
    """The varied shapes of each workload, or its listed shape if it has no other."""
    shapes: dict[str, list[Result]] = {}
    for result in results:
        shapes.setdefault(result.name.partition("~")[0], []).append(result)
    return {name: list(filter(is_varied, cases)) or cases for name, cases in shapes.items()}


def draw_panel(panel: Any, workloads: dict[str, list[Result]]) -> None:
    def mark(shares: list[float], label: str, marker: str, color: str, size: int) -> None:
        if not all(map(math.isnan, shares)):
            panel.plot(shares, list(workloads), marker, color=color, markersize=size, label=label)

    rows = workloads.values()
    ours = [mean(result.share for result in row) for row in rows]
    panel.barh(list(workloads), ours, color="#b8d4ea", label="restride")
    mark([mean(map(release_share, row)) for row in rows], "the release", "|", "black", 7)
    for index, (peer, marker) in enumerate(zip(NAMES, cycle(MARKERS))):
        shares = [mean(peer_share(result, peer) for result in row) for row in rows]
        mark(shares, NAMES[peer], marker, f"C{index}", 3)
    panel.axvline(1, color="black", linewidth=0.5)
    panel.set(xlabel="share of a plain copy's speed, one thread", ylim=(len(workloads), -1))


def draw(results: list[Result], path: Path) -> None:
    halves = ([r for r in results if (r.group == "hptt") == is_hptt] for is_hptt in (False, True))
    columns = [by_workload(half) for half in halves if half]
    height = 1.2 + 0.12 * max(map(len, columns))
    figure, panels = plt.subplots(1, len(columns), figsize=(9, height), squeeze=False)
    legend: dict[str, Any] = {}
    for panel, workloads in zip(panels[0], columns, strict=True):
        draw_panel(panel, workloads)
        handles, labels = panel.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    figure.legend(list(legend.values()), list(legend), loc="upper center", ncols=len(legend))
    figure.tight_layout(rect=(0, 0, 1, 1 - 0.25 / height))
    save(figure, path)


def draw_summary(results: list[Result], path: Path) -> None:
    """The README's chart: the means over the varied shapes."""
    bars: dict[str, Callable[[Result], float]] = {
        "restride": lambda result: result.share,
        "fastest peer": lambda result: result.share / result.lead,
        "PyTorch": lambda result: peer_share(result, "pytorch"),
        "NumPy": lambda result: peer_share(result, "numpy"),
    }
    groups = dict(by_group(list(filter(is_varied, results)) or results))
    names = [name for name in GROUP_TITLES if name in groups] or list(groups)
    figure, panels = plt.subplots(1, len(names), figsize=(7.5, 1.35), sharey=True, squeeze=False)
    for panel, name in zip(panels[0], names, strict=True):
        shares = [mean(map(share, groups[name])) for share in bars.values()]
        colors = ["#1f6fb2"] + ["#b0b8c0"] * (len(bars) - 1)
        panel.bar_label(panel.barh(list(bars), shares, color=colors), fmt="%.2f", padding=2)
        panel.set(xlim=(0, 1), ylim=(len(bars) - 0.5, -0.5), title=GROUP_TITLES.get(name, name))
        panel.set_xticks([0, 0.5, 1], ["0", "0.5", "memcpy"])
    figure.tight_layout()
    save(figure, path)


def save(figure: Any, path: Path) -> None:
    figure.savefig(path, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("records", type=Path, nargs=2)
    options = parser.parse_args()
    records = [json.loads(path.read_text()) for path in options.records]
    runs = [(r["threads"], [Result(**fields) for fields in r["results"]]) for r in records]
    one, many = ({result.name for result in results} for _, results in runs)
    if not many or not many <= one:
        raise SystemExit("the second record must have some cases, and only ones of the first")
    if runs[0][0] == runs[1][0]:  # a machine with one CPU
        del runs[1]

    first = records[0]
    versions = ", ".join(f"{NAMES[peer]} {version}" for peer, version in first["versions"].items())
    release = first.get("against") and f"The release is the commit {first['against']}"
    lines = [" ".join(f"{part}." for part in (first["device"], versions, release) if part)]
    for shapes, varied in ("varied", True), ("listed", False):
        if rows := list(summary(runs, varied)):
            lines += ["", f"Geometric means over the {shapes} shapes:", "", *table(rows)]
    cases = ["", "Each case:", "", *table(list(details(runs)))]
    (options.folder / "results.md").write_text("\n".join(lines + cases) + "\n", encoding="utf-8")
    plt.rcParams.update(STYLE)
    draw(runs[0][1], options.folder / "workloads.svg")
    draw_summary(runs[0][1], options.folder / "summary.svg")
    print("", *lines, f"\nThe table and the charts are in {options.folder}/", sep="\n")


if __name__ == "__main__":
    main()
