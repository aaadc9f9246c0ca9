"""Running the plain function too, to compare: for RESTRIDE_CHECK, and where a trace is in doubt."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._arrays import TORCH, find_array
from .._classes import class_of, has_own_arithmetic, is_foreign
from .._containers import is_dataclass, leaves_of, map_leaves
from .._dtypes import code_of, name_of
from .._dynamo import uncompiled
from .._errors import MismatchError, UnsupportedError, warn
from .._options import Options
from .job import Found, Job

Plain = Callable[[tuple[Any, ...], dict[str, Any]], Any]  # given the arguments and the keywords


def _is_switched_on() -> bool:
    setting = os.environ.get("RESTRIDE_CHECK", "")
    if setting not in ("", "0", "1"):
        raise ValueError(f"RESTRIDE_CHECK is {setting!r} but must be 0 or 1")
    return setting == "1"


def _as_ndarray(thing: Any) -> Any:
    """None for what is no array. PyTorch's small floats are widened, which is exact."""
    found = find_array(np.asarray(thing) if isinstance(thing, np.generic) else thing)
    if not found or isinstance(found[1], np.ndarray):
        return found and found[1]
    if found[0] != TORCH:
        return np.from_dlpack(thing)
    is_small = thing.is_floating_point() and thing.itemsize < 4
    return (thing.float() if is_small else thing).detach().numpy()


def _as_traced(thing: Any) -> Any:
    """What only lends its memory is given to a function as an ndarray."""
    is_known = not is_foreign(thing) or isinstance(thing, np.generic)
    array = None if is_known or has_own_arithmetic(thing) else _as_ndarray(thing)
    return thing if array is None else array


def _where_differing(a: Any, b: Any) -> Any:
    """Of two arrays of one type and shape. NaNs are all alike, and padding does not count."""
    if a.dtype.names:
        fields = (_where_differing(a[name], b[name]) for name in a.dtype.names)
        return np.any([field.any(tuple(range(a.ndim, field.ndim))) for field in fields], axis=0)
    if a.dtype.kind == "c":
        return _where_differing(a.real, b.real) | _where_differing(a.imag, b.imag)
    if "float" in a.dtype.name:
        with np.errstate(invalid="ignore"):
            return ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))
    raw = np.dtype((np.void, a.dtype.itemsize))
    return a.view(raw) != b.astype(a.dtype).view(raw)


def _type_name(thing: Any, array: Any) -> str:
    is_torch = class_of(thing).is_torch
    return name_of(code_of(thing.dtype if is_torch else array.dtype.newbyteorder("=")))


def _compare(fused: Any, plain: Any) -> str:
    """How two leaves differ, or ""."""
    ours, theirs = _as_ndarray(fused), _as_ndarray(plain)
    if ours is None or theirs is None:
        is_same = ours is theirs and (fused == plain or repr(fused) == repr(plain))
        return "" if is_same else f"it is {fused!r:.60} in place of {plain!r:.60}"
    if isinstance(plain, np.str_ | np.bytes_):  # which are cut short
        theirs = theirs.astype(ours.dtype)
    kinds = [f"{_type_name(*pair)} {pair[1].shape}" for pair in ((fused, ours), (plain, theirs))]
    if kinds[0] != kinds[1]:
        return f"it is {kinds[0]} in place of {kinds[1]}"
    wrong = np.asarray(_where_differing(ours, theirs))
    if not wrong.any():
        return ""
    at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    return (
        f"{wrong.sum()} of {wrong.size} elements differ, and that at {at} is {ours[at]} "
        f"in place of {theirs[at]}"
    )


def difference(fused: Any, plain: Any) -> str:
    """How two results differ, or ""."""
    ours, theirs = leaves_of(fused, is_dataclass), leaves_of(plain, is_dataclass)
    if len(ours) != len(theirs):
        return f"it has {len(ours)} parts in place of {len(theirs)}"
    for number, pair in enumerate(zip(ours, theirs, strict=True)):
        if found := _compare(*pair):
            return f"in part {number}, {found}" if len(ours) > 1 else found
    return ""


def duplicate(arrays: Any) -> Any:
    return map_leaves(
        lambda a: a.clone() if class_of(a).is_torch else _as_ndarray(a).copy(), arrays
    )


class _Check:
    """It runs the job into arrays of its own, before the call writes `out`."""

    def __init__(self, job: Job, recipe: tuple[Any, ...], plain: Plain, doubts: list[str]) -> None:
        self._recipe, self._plain, self._doubts = recipe, plain, doubts
        self._borrows = any(isinstance(mode, str) for mode in job.trace.modes)

    @uncompiled
    def verify(self, args: Any, keywords: Any, inputs: list[Found]) -> None:
        given = tuple(array for array, *_ in inputs)
        fused = _core.run_recipe(self._recipe, args, keywords or {})
        if fused is None:  # the inputs of a plan are wrong, which the call itself reports
            return
        arrays = [array for array in given if not is_foreign(array)]
        before = duplicate(arrays)
        try:
            plain = self._plain(*map_leaves(_as_traced, (args, keywords or {})))
        except Exception as error:
            if not self._doubts and not self._borrows:
                error.add_note("restride ran the plain function too, because RESTRIDE_CHECK is set")
                raise
            warn(f"the fused result is not checked, since the plain function raises {error!r:.120}")
            return
        changed = difference(before, arrays) and "the plain function has changed an argument"
        if not (found := changed or difference(fused, plain)):
            return
        message = f"the fused result is not the plain function's: {found}"
        if self._doubts:
            raise UnsupportedError(f"{self._doubts[0]}, which cannot be traced; {message}")
        raise MismatchError(f"RESTRIDE_CHECK: {message}")


def make_check(
    job: Job, options: Options, inputs: list[Found], plain: Plain, doubts: list[str]
) -> Callable[[Any, Any, list[Found]], None] | None:
    """What core/cache.c calls before each run of the job, if anything."""
    if doubts:
        warn(f"{doubts[0]}, so each call also runs the plain function, and raises if they differ")
    elif not _is_switched_on():
        return None
    return _Check(job, job.recipe(options, inputs, True), plain, doubts).verify
