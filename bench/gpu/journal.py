"""What a part of the report tells, line by line, so that a crash or a hang loses none of it."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Entries = dict[str, list[Any]]


class Journal:
    def __init__(self, path: Path, seconds: float = float("inf")) -> None:
        self.path = path
        self.deadline = time.monotonic() + seconds

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def add(self, kind: str, value: Any) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps([kind, value]) + "\n")

    @contextmanager
    def attempt(self, name: str, otherwise: str = "failure") -> Iterator[None]:
        """An exception ends only this attempt."""
        self.add("attempt", name)
        try:
            yield
        except Exception as error:
            self.add(otherwise, f"{name}: {str(error) or repr(error)}")

    def read(self) -> Entries:
        entries: Entries = defaultdict(list)
        for line in self.path.read_text().split("\n")[:-1]:
            kind, value = json.loads(line)
            entries[kind].append(value)
        return entries
