"""Marks for the tests that need more of the operating system than Windows has."""

import os
from pathlib import Path

import pytest

HAS_PROC = Path("/proc/self/statm").exists()

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_proc = pytest.mark.skipif(not HAS_PROC, reason="needs Linux's /proc")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
