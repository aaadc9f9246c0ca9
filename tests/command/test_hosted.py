"""The configuration for cibuildwheel, which has no linter that can be installed here."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
WHEELS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]
SYSTEMS = {"linux", "macos", "windows"}
KNOWN = {"archs", "build", "environment", "test-command", "test-requires", "test-sources"}


def test_it_uses_only_options_that_exist():
    for table in (WHEELS, *(WHEELS[name] for name in SYSTEMS & WHEELS.keys())):
        assert table.keys() <= KNOWN | SYSTEMS
    options = re.findall(r"RESTRIDE_\w+", str(WHEELS))
    assert options
    assert all(f"({name} " in (ROOT / "CMakeLists.txt").read_text() for name in options)


def test_it_runs_tests_that_exist():
    tests = [word for word in WHEELS["test-command"].split() if word.endswith(".py")]
    assert tests
    for test in tests:
        assert (ROOT / test).is_file()
        assert any(test.startswith(source) for source in WHEELS["test-sources"])


def test_the_workflow_only_calls_a_script():
    commands = re.findall(r"run: (\S.*)", (ROOT / ".github/workflows/ci.yml").read_text())
    assert set(commands) == {"scripts/hosted test", "scripts/hosted wheels"}
