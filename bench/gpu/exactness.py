"""The known traps and the random expressions of tests/command, on the device, in one process."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import numpy as np

import gles
from gpu.journal import Journal
from gpu.resident import checked_job, ways_of
from native import Array, RefusedError

EXPRESSIONS = 500  # or as many as there is time for
FEW = 6  # of each kind, on a software renderer


def import_tests(journal: Journal) -> tuple[Any, Any]:
    """tests/command's oracle and writer. Without einops or ml_dtypes, the oracle refuses the
    expressions that need them, as it does any that NumPy refuses."""
    refusing = Mock(
        EinopsError=ValueError, rearrange=Mock(side_effect=ValueError), bfloat16=object()
    )
    for name in "einops", "ml_dtypes":
        if not importlib.util.find_spec(name):
            sys.modules[name] = refusing
            journal.add("note", f"{name} is not installed, so no expression that needs it ran.")
    sys.path.append(str(Path(__file__).parents[2] / "tests" / "command"))
    return importlib.import_module("oracle"), importlib.import_module("writer")


def run(device: gles.Gles, journal: Journal) -> None:
    oracle, writer = import_tests(journal)

    def check(
        kind: str,
        name: str,
        text: str,
        inputs: dict[str, Array],
        normalise: Callable[[Array], Array],
    ) -> None:
        expected = oracle.evaluate(text, inputs)
        for way in ways_of(device) if expected else ():
            outcome = "failed"
            with journal.attempt(f"{name} on {way}, `{text[:300]}`"):
                try:
                    with checked_job(device, way, text, inputs, expected, normalise):
                        outcome = "passed"
                except RefusedError as error:
                    if "is not supported on a GPU" not in str(error):
                        raise
                    outcome = "refused"
            journal.add("test", [kind, way, outcome])

    traps = [case for case in oracle.CASES if case["expect"] != "error"]
    for case in traps[:: len(traps) // FEW if device.is_software else 1]:
        if journal.is_late:
            journal.add("failure", f"There was no time for the tests from {case['name']} on.")
            return
        check("known traps", case["name"], case["expr"], oracle.case_inputs(case), np.asarray)
    for seed in range(FEW if device.is_software else EXPRESSIONS):
        if journal.is_late:
            return
        author = writer.Writer(seed)
        text = author.expression()
        check("random expressions", f"seed {seed}", text, author.inputs, oracle.with_plain_nans)
