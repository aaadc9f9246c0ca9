"""The base of all that is called with arrays. core/cache.c has the path of a repeated call."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import adapt
from ._dtypes import codes
from ._dynamo import hide
from ._errors import make_error

_NUMPY_CORE = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
_core.configure(
    sys.modules[_NUMPY_CORE + "._multiarray_umath"]._ARRAY_API,
    np.ndarray,
    np.dtype,
    np.int64,
    codes,
    adapt,
    make_error,
    hide,
)


class CacheInfo(NamedTuple):
    """As that of functools.lru_cache. Each miss made a plan."""

    hits: int
    misses: int
    maxsize: int
    currsize: int


class Entry(NamedTuple):
    """What `_prepare` gives for a call that has no plan yet. core/entry.h lists the same fields."""

    plan: object
    integers: tuple[int, ...]  # those among the results that a recipe has computed
    shared: tuple[bytes, ...]  # the plan's inputs after the call's
    makers: tuple[object, ...]  # of the outputs, for a call without `out`
    finish: Callable[[list[Any]], Any] | None  # makes the result, unless that is the one output
    is_gpu: bool
    check: Callable[[Any, Any, Any], None] | None = None  # is called before each run


class Cached(_core.Cache):
    """A callable with a bounded cache of plans."""

    def cache_info(self) -> CacheInfo:
        """How many calls found their plan, and how many had to make one."""
        return CacheInfo(*self._counts())

    def cache_clear(self) -> None:
        """Drops the plans and the counts. A fused function then reads its globals again."""
        self._clear()
