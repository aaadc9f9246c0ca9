"""A call that the released package accepted still means the same."""

import builtins
import functools
import inspect
import re
from inspect import Parameter
from pathlib import Path

import pytest

import restride

RELEASED = (Path(__file__).parents[1] / "released" / "python.txt").read_text().splitlines()


def parse_signature(text):
    names = {}
    exec(f"def function{text}: pass", names)
    return inspect.signature(names["function"])


def assert_compatible(released, today):
    positions = list(today.parameters.values())
    kept = set()
    for index, old in enumerate(released.parameters.values()):
        if old.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            new = next((p for p in positions if p.kind == old.kind), None)
        elif old.kind == Parameter.POSITIONAL_ONLY:
            new = positions[index] if index < len(positions) else None
        else:
            new = today.parameters.get(old.name)
        assert new is not None, f"{old} is gone"
        kept.add(new.name)
        assert new.kind in (old.kind, Parameter.POSITIONAL_OR_KEYWORD), f"{old} is {new.kind.name}"
        if old.kind not in (Parameter.KEYWORD_ONLY, Parameter.VAR_KEYWORD):
            assert positions.index(new) == index, f"{old} has moved"
        if old.default is not Parameter.empty:
            assert repr(new.default) == repr(old.default), f"{old} is now {new}"
    for new in positions:
        if new.name not in kept and new.kind not in (new.VAR_POSITIONAL, new.VAR_KEYWORD):
            assert new.default is not Parameter.empty, f"{new} is new and required"


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: re.match(r"[\w.]+", line)[0])
def test_a_released_name(line):
    name, rest = re.fullmatch(r"([\w.]+)(.*)", line).groups()
    assert name.split(".")[0] in restride.__all__
    thing = functools.reduce(getattr, name.split("."), restride)
    if rest.startswith(": raised as "):
        for base in rest.removeprefix(": raised as ").split(", "):
            assert issubclass(thing, getattr(builtins, base))
    elif rest.startswith(": tuple of "):
        assert list(thing._fields) == rest.removeprefix(": tuple of ").split(", ")
    elif rest:
        assert_compatible(parse_signature(rest), inspect.signature(thing))


@pytest.mark.parametrize(
    "today",
    [
        "(x, axis=0, order='C', *, out=None, threads=None)",
        "(x=None, axis=0, out=None, **others)",
    ],
)
def test_optional_parameters_may_be_added(today):
    assert_compatible(parse_signature("(x, axis=0, *, out=None)"), parse_signature(today))


@pytest.mark.parametrize(
    ("today", "complaint"),
    [
        ("(a, axis=0, *, out=None)", "x is gone"),
        ("(x, /, axis=0, *, out=None)", "x is POSITIONAL_ONLY"),
        ("(x, *, axis=0, out=None)", "axis=0 is KEYWORD_ONLY"),
        ("(x, order='C', axis=0, *, out=None)", "axis=0 has moved"),
        ("(x, axis=-1, *, out=None)", "axis=0 is now axis=-1"),
        ("(x, axis=0, *, out)", "out=None is now out"),
        ("(x, axis=0, *, out=None, order)", "order is new and required"),
    ],
)
def test_other_changes_are_refused(today, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_compatible(parse_signature("(x, axis=0, *, out=None)"), parse_signature(today))
