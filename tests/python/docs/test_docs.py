"""The manual's examples run and print what it says, and its links lead somewhere."""

import contextlib
import doctest
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

import samples

ROOT = Path(__file__).parents[3]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "js" / "README.md"])
}
BLOCK = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.M | re.S)


def blocks(page, kind):
    return [(label, text) for label, text in BLOCK.findall(PAGES[page]) if label.startswith(kind)]


@pytest.fixture(scope="module")
def sample_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        folder = tmp_path_factory.mktemp("samples")
        with contextlib.chdir(folder):
            samples.write_all()
        yield folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_commands(page, sample_folder, tmp_path):
    """Those of a page share a folder. A block that starts with the name of a file is that file."""
    shutil.copytree(sample_folder, tmp_path, dirs_exist_ok=True)
    for _, text in blocks(page, ""):
        if name := re.match(r"# (\w+\.rules)\n", text):
            (tmp_path / name[1]).write_text(text)
    for label, text in blocks(page, "console"):
        for call in re.split(r"^\$ ", text, flags=re.M)[1:]:
            command, _, promised = call.partition("\n")
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", f"exec 2>&1; {command}"],
                cwd=tmp_path,
                env=os.environ | {"LC_ALL": "C"},
                stdout=subprocess.PIPE,
                text=True,
            )
            shown = f"$ {command}\n{done.stdout}"
            assert bool(done.returncode) == promised.startswith("restride: column"), shown
            is_same = doctest.OutputChecker().check_output(promised, done.stdout, doctest.ELLIPSIS)
            assert is_same or label == "console varies", shown


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page)
        for page in PAGES
        for _, code in blocks(page, "python")
        if code.startswith("import ")
    ],
)
def test_python(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"# prints (.*)", code)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", PAGES[page]), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths(page):
    prose = BLOCK.sub("", PAGES[page])
    for link in re.findall(r"\]\(([^)]+)\)", re.sub(r"`.*?`", "", prose)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent.joinpath(name).resolve() if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(str(target.relative_to(ROOT))), link
    folders = "bench|cli|cmake|docs|examples|include|js|python|scripts|src|tests"
    for path in re.findall(rf"`((?:{folders})/[\w./-]*)[ `]", prose):
        assert (ROOT / path).exists(), path
