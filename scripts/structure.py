"""Checks the order of includes, the sizes of folders, and the names of types.

The order is that of the table of folders in docs/architecture.md."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

MAX_FILES = 20  # in one folder
SOURCES = "include", "src", "cli", "python", "js/core", "js/src", "bench", "tests", "scripts"
INCLUDE_PATH = "src", "include", "cli"

# These layers are outside the core. Of the core they see only the public headers and the helpers.
CLIENTS = "src/files", "cli", "python"
HELPERS = "include", "src/base", "src/os"

EXCEPTIONS = {
    ("src/cpu/plan/program.c", "src/cpu/cpu.h"),  # a program points to its back end
    ("src/files/colours.c", "src/graph/graph.h"),  # it follows the channels through the nodes
    ("cli/commands/tune.c", "src/cpu/sys/machine.h"),  # it changes the tuning between trials
}

# Each instruction set defines these for the templates.
SHARED_NAMES = {"Bytes", "Doubles", "Floats", "Vector"}
C_TYPE = r"^\} (\w+);|^typedef [^;\n]*?\b([A-Z]\w*)(?:\[[^]]*\])?(?:;|\(| __attribute__)"
TYPES = {
    ".c": C_TYPE,
    ".h": C_TYPE,
    ".py": r"^class (\w+)",
    ".ts": r"^(?:export )?(?:class|interface|type) (\w+)",
}


def find_files(root: Path) -> list[Path]:
    found = (path.relative_to(root) for top in SOURCES for path in (root / top).rglob("*"))
    return sorted(
        path
        for path in found
        if (root / path).is_file() and not {"__pycache__", "released"} & set(path.parts)
    )


def is_within(path: Path, folders: tuple[str, ...]) -> bool:
    return any(map(path.is_relative_to, folders))


def wrong_includes(root: Path, files: list[Path]) -> Iterator[str]:
    page = (root / "docs" / "architecture.md").read_text()
    layers = re.findall(r"^\| `((?:include|src|cli|python|js)[\w/]*)` \|", page, re.M)
    yield from (f"there is no folder {name}" for name in layers if not (root / name).is_dir())

    def layer(path: Path) -> str:
        return max(filter(path.is_relative_to, layers), key=len, default="")

    for path in files:
        if path.suffix not in (".c", ".h") or is_within(path, ("bench", "tests")):
            continue
        if not layer(path):
            yield f"{path} is in no folder that docs/architecture.md lists"
            continue
        for name in re.findall(r'^# *include "(.+)"', (root / path).read_text(), re.M):
            places = (root / folder / name for folder in (path.parent, *INCLUDE_PATH))
            header = next((p.resolve().relative_to(root) for p in places if p.exists()), None)
            if not header or not layer(header) or (str(path), str(header)) in EXCEPTIONS:
                continue
            if layers.index(layer(header)) > layers.index(layer(path)):
                yield f"{path} includes {header}, but {layer(header)} comes after {layer(path)}"
            elif is_within(path, CLIENTS) and not is_within(header, CLIENTS + HELPERS):
                yield f"{path} includes {header}, which is private to the core"


def large_folders(files: list[Path]) -> Iterator[str]:
    folders = [path.parent for path in files]
    for folder in sorted(set(folders)):
        if (count := folders.count(folder)) > MAX_FILES:
            yield f"{folder} has {count} files; divide it into folders of at most {MAX_FILES}"


def shared_type_names(root: Path, files: list[Path]) -> Iterator[str]:
    places: dict[tuple[str, str], set[str]] = defaultdict(set)
    for path in (path for path in files if path.suffix in TYPES):
        for match in re.finditer(TYPES[path.suffix], (root / path).read_text(), re.M):
            places[TYPES[path.suffix], match[match.lastindex or 0]].add(str(path))
    for (_, name), paths in places.items():
        if len(paths) > 1 and name not in SHARED_NAMES:
            yield f"the type {name} is defined in {' and '.join(sorted(paths))}"


def faults(root: Path) -> list[str]:
    files = find_files(root)
    return [*wrong_includes(root, files), *large_folders(files), *shared_type_names(root, files)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1])) or None)
