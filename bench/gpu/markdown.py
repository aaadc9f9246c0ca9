"""The report's text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from gpu.journal import Entries

MAX_LISTED = 40
CALLS_TO_JUDGE = 2  # a copy that is shorter than so many empty calls times the driver

METHOD = """\
Figures are GB/s, read and written, with the tensors on the device. Each is the best of up to 7
samples that last at least 20 ms and end with a wait for the device. `copy` moves as many bytes
from buffer to buffer, by the driver or by a shader, whichever is faster. `share` is `gles` over
that, and `fragment` is `gles-fragment` on packed textures. The targets are for `gles`, on inputs
above 4 MiB.

A copy of 16 bytes takes {microseconds:.1f} us. So that such a cost does not hide the shader's, a
job with a target may have its first axis multiplied, as `x2` shows. It is not judged if its copy
still takes less than twice that time."""

RIVALS = """\
A rival's figure is followed by that of its own copy. With `*`, its bits differ from NumPy's."""


def table(head: list[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def listed(title: str, items: list[str]) -> list[str]:
    rest = [f"and {len(items) - MAX_LISTED} more"] * (len(items) > MAX_LISTED)
    lines = [f"- {' '.join(item.split())}" for item in items[:MAX_LISTED] + rest]
    return [f"## {title}", "\n".join(lines)] if items else []


def verdict(row: dict[str, Any], empty_call: float, is_software: bool) -> str:
    target, seconds = row["case"]["target"], row["seconds"]
    if not target:
        return ""
    if is_software or "compute" not in seconds or seconds["copy"] < CALLS_TO_JUDGE * empty_call:
        return "not judged"
    return "met" if seconds["copy"] / seconds["compute"] >= target else "missed"


def race(entries: Entries, is_software: bool) -> Iterator[str]:
    (empty_call,) = entries["empty call"]
    rivals = [name for name, _ in entries["rival"]]
    theirs = {(row["rival"], row["name"]): row for row in entries["rival's row"]}
    verdicts = [verdict(row, empty_call, is_software) for row in entries["row"]]

    def cells(row: dict[str, Any], verdict: str) -> Iterator[str]:
        def speed(seconds: float | None) -> str:
            return f"{1e-9 * row['traffic'] / seconds:.1f}" if seconds else "-"

        case, seconds = row["case"], row["seconds"]
        yield case["group"]
        yield case["name"] + (f" x{case['growth']}" if "growth" in case else "")
        yield f"{row['traffic'] / 2**20:.1f}"
        yield from (speed(seconds["copy"]), speed(seconds.get("compute")))
        yield f"{seconds['copy'] / seconds['compute']:.2f}" if "compute" in seconds else "-"
        yield f"{case['target']}: {verdict}" if verdict else ""
        yield speed(seconds.get("packed"))
        for found in (theirs.get((rival, case["name"])) for rival in rivals):
            mark = "*" if found and not found["is_exact"] else ""
            yield f"{speed(found['seconds'])}{mark} ({speed(found['copy'])})" if found else "-"

    yield "## Speed"
    counts = (f"{verdicts.count(word)} {word}" for word in ("met", "missed", "not judged"))
    yield f"Targets: {', '.join(counts)}."
    head = ["group", "workload", "MiB", "copy", "gles", "share", "target", "fragment", *rivals]
    yield table(head, map(cells, entries["row"], verdicts))
    yield METHOD.format(microseconds=1e6 * empty_call)
    yield from [RIVALS] * bool(rivals)


def tests(outcomes: list[list[str]]) -> Iterator[str]:
    counts, words = Counter(map(tuple, outcomes)), ["passed", "failed", "refused"]
    pairs = dict.fromkeys((kind, way) for kind, way, _ in outcomes)
    yield "## Tests"
    rows = ([*pair, *(counts[(*pair, word)] for word in words)] for pair in pairs)
    yield table(["tests", "on", *words], rows)
    yield (
        "Expressions and workloads are compared with NumPy, bit for bit. `compute` is `gles`, and"
        " `packed` and `unpacked` are `gles-fragment`. Only the steps that docs/gpu.md lists may"
        " be refused."
    )


def render(entries: Entries) -> str:
    is_software = any(device["is_software"] for device in entries["device"])
    facts = [("device", device["description"]) for device in entries["device"]]
    facts += [("driver", device["driver"]) for device in entries["device"]]
    facts += [*entries["rival"], *entries["fact"], ("failures", len(entries["failure"]))]
    warning = "**This is a software renderer, at small sizes. Its times mean nothing.**"
    paragraphs = [
        "# restride on a GPU",
        *[warning] * is_software,
        table(["", ""], facts),
        *listed("Failures", entries["failure"]),
        *(tests(entries["test"]) if entries["test"] else ()),
        *(race(entries, is_software) if entries["row"] else ()),
        *listed("Notes", entries["note"]),
    ]
    return "\n\n".join(paragraphs) + "\n"
