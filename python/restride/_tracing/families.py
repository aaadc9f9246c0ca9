"""Calls that differ only in extents, strides and integers form a family. They share traces.

Each trace leaves a recipe that holds for any strides. When extents or integers have been seen to
change, the function is traced with Sizes for those. If that gives the same graph as plain integers
do, its recipe is kept instead, and serves other extents and integers too.
"""

import contextlib
from collections.abc import Callable
from typing import Any

from .job import Job
from .recipe import Spot
from .trace import Settings

MAX_RECIPES = 256  # of one function
_FREE_ATTEMPTS = 4


class Family(list[tuple[Any, ...]]):
    """Its recipes, in the order in which core/cache.c tries them."""

    def __init__(self) -> None:
        self.failure = ""  # why the plain function serves it instead
        self._seen: dict[Spot, int] = {}  # in the last trace
        self._free: frozenset[Spot] = frozenset()  # another thread's trace may have the old one
        self._traces = self._attempts = 0

    def generalise(self, job: Job, trace: Callable[[Settings], Job], replays: int) -> Job:
        """A job that serves other shapes too, or else the given one. A function whose recipes are
        rarely used again, as `replays` tells, soon stops being traced for that."""
        seen = job.trace.recorder.seen
        self._free |= {spot for spot, found in seen.items() if self._seen.get(spot, found) != found}
        self._seen = seen
        self._traces += 1
        if not self._free or self._attempts >= _FREE_ATTEMPTS + replays + self._traces // 32:
            return job
        self._attempts += 1
        general = None
        with contextlib.suppress(Exception):
            general = trace(Settings(job.trace.modes, self._free))
        with contextlib.suppress(Exception):  # this comes last, so the function keeps no Size
            sized_calls = general.trace.sized_calls if general else ()
            plain = trace(Settings(job.trace.modes, sized_calls=sized_calls))
            if general and general.is_same(plain) and general.trace.doubts == job.trace.doubts:
                return general
        return job


class Families:
    """Those of one function."""

    def __init__(self, by_key: dict[object, Family]) -> None:
        self._by_key = by_key

    def find(self, key: object) -> Family:
        family = self._by_key.setdefault(key, Family())
        for oldest in [*self._by_key][:-MAX_RECIPES]:
            self._by_key.pop(oldest, None)
        return family

    def constants(self) -> list[bytes]:
        """The large ones that the recipes have."""
        recipes = (recipe for family in [*self._by_key.values()] for recipe in family)
        return [*{id(data): data for recipe in recipes for data in recipe[-1].shared}.values()]

    def add(self, family: Family, recipe: tuple[Any, ...]) -> None:
        family.insert(0, recipe)
        families = [*self._by_key.values()]
        if sum(map(len, families)) > MAX_RECIPES:
            del max(families, key=len)[-1:]
