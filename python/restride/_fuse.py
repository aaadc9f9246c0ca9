"""Fused functions."""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any, overload

from ._cache import Cached, Found, check_out
from ._check import make_check
from ._function import doubts_about, keywords_of
from ._operations import store
from ._options import Options
from ._out import call_plainly, trace_call


def _own_keywords(keywords: dict[str, Any] | None) -> dict[str, Any]:
    return {name: thing for name, thing in (keywords or {}).items() if name != "out"}


class Fused(Cached):
    """A function that `fuse` has wrapped. It takes the same arguments, and `out`."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        if not callable(function):
            raise TypeError(f"fuse needs a function, not {function!r:.80}")
        functools.update_wrapper(self, function, updated=())
        self._options = options

    def _prepare(
        self,
        fixed: None,
        args: Any,
        keywords: Any,
        out: Any,
        inputs: list[Found],
        outputs: list[Found],
    ) -> Any:
        if not inputs:
            raise TypeError(
                "a fused function needs an array among its arguments, or in their tuples or dicts"
            )
        if out is not None:
            check_out(out, outputs)
        function = self.__wrapped__
        job, takes_out = trace_call(function, (args, _own_keywords(keywords)), inputs, out)
        entry = job.prepare(self._options, out, inputs, outputs)

        def plain(args: Any, keywords: dict[str, Any]) -> Any:
            out = keywords["out"] if takes_out else None
            return call_plainly(function, (args, _own_keywords(keywords)), out)

        doubts = doubts_about([found[0] for found in inputs])
        return *entry, make_check(job, self._options, plain, doubts)

    def _inline(self, fixed: None, args: Any, keywords: Any, out: Any) -> Any:
        if out is not None and "out" in keywords_of(self.__wrapped__):
            result = self.__wrapped__(*args, **keywords)
            return (
                out if result is None or result is out else store("a fused function", result, out)
            )
        return store("a fused function", self.__wrapped__(*args, **_own_keywords(keywords)), out)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        # A decorated function's name is now ours, so it can only be pickled by way of us.
        name = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is self:
            return name
        return _restore, (self.__wrapped__, vars(self._options))

    def __repr__(self) -> str:
        return f"<fused {self.__wrapped__!r}>"


def _restore(function: Callable[..., Any], options: dict[str, Any]) -> Fused:
    return fuse(function, **options)


@overload
def fuse(
    function: Callable[..., Any],
    /,
    *,
    backend: str = "cpu",
    threads: int | None = None,
    device: int | None = None,
) -> Fused: ...
@overload
def fuse(
    *, backend: str = "cpu", threads: int | None = None, device: int | None = None
) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None,
    /,
    *,
    backend: str = "cpu",
    threads: int | None = None,
    device: int | None = None,
) -> Any:
    """Makes a function of plain NumPy code run as one pass over memory.

    >>> @restride.fuse
    ... def preprocess(x):
    ...     return np.transpose(x[:, :, ::-1].astype(np.float32) / 255, (0, 3, 1, 2))

    The function is traced once for each set of shapes, types and strides, and of the values of its
    other arguments. **Closures, globals, attributes of objects and random draws are read only
    then.** What cannot be traced raises UnsupportedError, except a branch on `type(x)`. With
    RESTRIDE_CHECK=1 in the environment, each call is compared with the plain function. Results are
    new arrays in C order, or those of `out=`.
    """
    options = Options(backend, threads, device)
    return (
        functools.partial(Fused, options=options) if function is None else Fused(function, options)
    )
