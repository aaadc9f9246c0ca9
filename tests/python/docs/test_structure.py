"""scripts/structure.py finds each kind of fault in a small project."""

import runpy
from pathlib import Path

import pytest

faults = runpy.run_path(Path(__file__).parents[3] / "scripts" / "structure.py")["faults"]

SOUND = {
    "docs/architecture.md": "| `src/base` |\n| `src/graph` |\n| `cli` |\n",
    "src/base/list.h": "typedef struct {\n} List;\n",
    "src/graph/graph.h": '#include "base/list.h"\n',
    "cli/main.c": '#include "base/list.h"\n',
}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        (
            {"src/base/list.c": '#include "graph/graph.h"\n'},
            ["src/base/list.c includes src/graph/graph.h, but src/graph comes after src/base"],
        ),
        (
            {"cli/run.c": '#include "graph/graph.h"\n'},
            ["cli/run.c includes src/graph/graph.h, which is private to the core"],
        ),
        (
            {"src/new/new.c": ""},
            ["src/new/new.c is in no folder that docs/architecture.md lists"],
        ),
        (
            {"src/graph/node.c": "typedef struct {\n} List;\n"},
            ["the type List is defined in src/base/list.h and src/graph/node.c"],
        ),
        (
            {f"src/base/{i}.c": "" for i in range(20)},
            ["src/base has 21 files; divide it into folders of at most 20"],
        ),
    ],
)
def test_faults(tmp_path, change, expected):
    for name, text in (SOUND | change).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert faults(tmp_path.resolve()) == expected
