"""Counts what the compute shaders of workloads.json would do on a GPU, by interpreting them."""

from __future__ import annotations

import argparse
import math
import re
from pathlib import Path
from statistics import fmean

import gles
import workloads
from native import Native, RefusedError, build_commit
from shaders import ShaderError, interpreter
from shaders.recorder import RecordingDriver
from variations import Case

LEGEND = """\
memory, shared, branches, other
           instructions for each 16 bytes of output, on buffers and textures, on shared memory,
           conditional, and the rest. Each counts for all 32 invocations of a warp if one runs it.
           A copy by uvec4 has a memory count of 2. Loops of a fixed count are taken as unrolled.
loads, stores
           the share of the 32-byte sectors that a warp's instruction touches which it uses
traffic    the sectors of buffers that each work group touches, over the bytes of a plain copy
conflicts  passes through the 32 banks of shared memory, over the least possible"""

COLUMNS = {
    "launches": ".0f",
    **dict.fromkeys(("memory", "shared", "branches"), ".2f"),
    "other": ".1f",
    **dict.fromkeys(("loads", "stores", "traffic", "conflicts"), ".2f"),
}

Row = dict[str, float]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=LEGEND, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("expression", nargs="?", help="to count in place of the workloads")
    parser.add_argument("inputs", nargs="*", type=parse_input, help="such as x=float32:300,500")
    parser.add_argument("--workloads", type=Path, default=Path(__file__).parent / "workloads.json")
    parser.add_argument("--group", default="core,layout,fused", help="one or more, with commas")
    parser.add_argument("--match", default="", help="only names that match this pattern")
    parser.add_argument(
        "--against", metavar="COMMIT", help="also count this commit or build folder"
    )
    parser.add_argument("--sample", type=int, default=256, help="work groups to run of each job")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    return parser.parse_intermixed_args()


def parse_input(text: str) -> tuple[str, dict[str, object]]:
    if not (found := re.fullmatch(r"(?:(\w+)=)?(\w+):(\d+(?:,\d+)*)?", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not like x=float32:300,500")
    name, dtype, shape = found.groups("")
    return name or "x", {"dtype": dtype, "shape": [int(n) for n in shape.split(",") if n]}


def ratio(a: float, b: float) -> float:
    return a / b if b else math.nan


def summarise(totals: dict[str, float], output_bytes: int, copy_bytes: int) -> Row:
    kinds = {"memory": "memory", "shared": "shared", "branches": "branches", "other": "arithmetic"}
    return {
        **{name: ratio(16 * totals[kind], output_bytes) for name, kind in kinds.items()},
        "loads": ratio(totals["load words used"], totals["load words moved"]),
        "stores": ratio(totals["store words used"], totals["store words moved"]),
        "traffic": ratio(totals["traffic"], copy_bytes),
        "conflicts": ratio(totals["passes"], totals["least passes"]),
    }


def count(native: Native, case: Case, sample: int, seed: int) -> Row:
    recorder = RecordingDriver()
    device = gles.Gles(native, gles.CURRENT, recorder.get_function)
    try:
        with (
            device.plan(case["expr"], case["inputs"], "gles") as plan,
            device.tensors(native.operands(plan, "input")) as inputs,
            device.tensors(native.operands(plan, "output")) as outputs,
        ):
            for tensor, spec in zip(inputs, case["inputs"].values(), strict=True):
                if "below" in spec:  # indices, which decide what is read
                    device.transfer(tensor, workloads.make_input(spec, None, seed))
            device.run(plan, inputs, outputs)
            sizes = sum(y.nbytes for y in outputs), workloads.traffic(inputs, outputs)
    finally:
        device.close()
    totals = interpreter.run(recorder.dispatches, sample, seed)
    return {"launches": len(recorder.dispatches), **summarise(totals, *sizes)}


def print_row(name: str, row: Row) -> None:
    cells = ("-" if math.isnan(row[key]) else format(row[key], COLUMNS[key]) for key in COLUMNS)
    print(f"{name:24}", *(f"{cell:>9}" for cell in cells), flush=True)


def mean(rows: list[Row]) -> Row:
    columns = {key: [row[key] for row in rows if not math.isnan(row[key])] for key in COLUMNS}
    return {key: fmean(values or [math.nan]) for key, values in columns.items()}


def main() -> int:
    options = parse_options()
    builds = {"": Native(options.build.resolve())}
    if options.against:
        folder = Path(options.against)
        is_build = (folder / "librestride.so").exists()
        builds["  before"] = Native(folder.resolve() if is_build else build_commit(options.against))
    if options.expression:
        cases = [{"name": "expression", "expr": options.expression, "inputs": dict(options.inputs)}]
    else:
        cases = workloads.select(options.workloads, options.group, options.match, 1)

    print(f"{'':24}", *(f"{name:>9}" for name in COLUMNS))
    counted = []
    for case in cases:
        rows = {}
        for label, native in builds.items():
            try:
                rows[label] = count(native, case, options.sample, options.seed)
                print_row(label or case["name"], rows[label])
            except (RefusedError, gles.DeviceError, ShaderError) as error:
                print(f"{label or case['name']:24} failed: {error}")
        counted += [rows] * (len(rows) == len(builds))
    for label in builds if len(counted) > 1 else ():
        print_row(label or "mean", mean([rows[label] for rows in counted]))
    return len(counted) < len(cases)


if __name__ == "__main__":
    raise SystemExit(main())
