"""Builds the library, tests it on this machine's GPU, races it there, and writes a report.

It installs nothing. The exit status is 1 if anything failed; a missed target is no failure."""

from __future__ import annotations

import argparse
import contextlib
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gpu import markdown
from gpu.journal import Journal

ROOT = Path(__file__).resolve().parents[1]
PARTS = {"exactness": 2, "race": 8, "rivals": 4, "c-tests": 1}  # their shares of the time
LONGEST_OPENING = 60  # seconds, for a device
# test_gles_context is left out: it needs GL's headers, and Mesa's surfaceless platform.
C_TESTS = "test_gles_tensors", "test_gles_steps", "test_gles_chains"
LAST_JOB = 0.2  # of a part's time, in which it starts no job


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "gpu-report.md")
    parser.add_argument("--seconds", type=float, default=450, help="for all, with the build")
    parser.add_argument("--match", default="", help="race only the names that match this pattern")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="only these")
    parser.add_argument("--build", type=Path, help="use this build folder as it is")
    parser.add_argument(
        "--software", action="store_true", help="accept a software renderer, to test this command"
    )
    return parser.parse_args()


def execute(command: list[str | Path], seconds: float, **variables: str) -> str:
    """Returns what went wrong, or nothing."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | variables, start_new_session=True
            )
        except OSError as error:
            return f"could not start: {error}"
        try:
            status = process.wait(max(seconds, 0))
        except subprocess.TimeoutExpired:
            return f"was stopped after its {max(seconds, 0):.0f} s"
        finally:  # with no wait, since a process that hangs in a driver may never end
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        end = f"died of signal {-status}" if status < 0 else f"ended with status {status}"
        return f"{end}: {log.read()[-800:]}" if status else ""


class Report:
    def __init__(self, options: argparse.Namespace, journal: Journal) -> None:
        self.options, self.journal = options, journal
        self.folder = (options.build or ROOT / "build" / "gpu-report").resolve()
        journal.add(
            "options",
            {"build": str(self.folder), "match": options.match, "software": options.software},
        )

    @property
    def seconds_left(self) -> float:
        return self.journal.deadline - time.monotonic()

    def step(self, name: str, command: list[str | Path], seconds: float, **variables: str) -> bool:
        print(f"{name}, for up to {seconds:.0f} s", flush=True)
        earlier = len(self.journal.read()["attempt"])
        if problem := execute(command, seconds, **variables):
            place = "".join(
                f", at {last}," for last in self.journal.read()["attempt"][earlier:][-1:]
            )
            self.journal.add("failure", f"{name}{place} {problem}")
        return not problem

    def configure(self, with_tests: bool) -> list[str | Path]:
        switches = "-DRESTRIDE_COMMAND=OFF", f"-DRESTRIDE_TESTS={int(with_tests)}"
        return ["cmake", "-S", ROOT, "-B", self.folder, *switches]

    def build(self, *targets: str) -> bool:
        jobs = str(len(os.sched_getaffinity(0)))
        command: list[str | Path] = [
            "cmake",
            "--build",
            self.folder,
            "-j",
            jobs,
            "--target",
            *targets,
        ]
        return self.step(f"Building {' '.join(targets)}", command, self.seconds_left)

    def part(self, name: str, seconds: float) -> None:
        arguments = name, self.journal.path, str(seconds * (1 - LAST_JOB))
        paths = filter(None, [str(ROOT / "bench"), os.environ.get("PYTHONPATH")])
        command: list[str | Path] = [sys.executable, "-m", "gpu.part", *arguments]
        self.step(f"The part '{name}'", command, seconds, PYTHONPATH=os.pathsep.join(paths))

    def c_tests(self) -> None:
        for name in C_TESTS:
            program = self.folder / "tests" / name
            passed = self.step(name, [program], self.seconds_left)
            self.journal.add("test", [name, "both back ends", "passed" if passed else "failed"])

    def gather(self) -> None:
        if self.options.build:
            has_c_tests = all((self.folder / "tests" / name).exists() for name in C_TESTS)
        else:
            has_c_tests = not execute(self.configure(with_tests=True), self.seconds_left)
            configured = self.step("Configuring", self.configure(has_c_tests), self.seconds_left)
            if not configured or not self.build("restride_shared"):
                return
        self.part("device", min(self.seconds_left, LONGEST_OPENING))
        if not self.journal.read()["device"]:
            return
        parts = [name for name in PARTS if name in self.options.parts]
        if "c-tests" in parts and not has_c_tests:
            parts.remove("c-tests")
            self.journal.add("note", "The tests in C, which need cmocka, were not built.")
        for i, name in enumerate(parts):
            if name != "c-tests":
                self.part(name, self.seconds_left * PARTS[name] / sum(PARTS[p] for p in parts[i:]))
            elif self.options.build or self.build(*C_TESTS):
                self.c_tests()


def commit() -> str:
    with contextlib.suppress(OSError):
        command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
    return "unknown"


def main() -> int:
    options = parse_options()
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text("")  # now, rather than fail at the end
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder) / "journal", options.seconds)
        report = Report(options, journal)
        journal.add("fact", ["commit", commit()])
        journal.add("fact", ["host", f"{platform.platform()}, NumPy {np.__version__}"])
        journal.add("fact", ["date", time.strftime("%Y-%m-%d")])
        try:
            report.gather()
        except KeyboardInterrupt:
            journal.add("failure", "The report was interrupted.")
        journal.add("fact", ["time taken", f"{options.seconds - report.seconds_left:.0f} s"])
        entries = journal.read()
    options.output.write_text(markdown.render(entries))
    if entries["failure"]:
        print(*markdown.listed("Failures", entries["failure"]), sep="\n\n", file=sys.stderr)
    print(f"Wrote {options.output}")
    return 1 if entries["failure"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
