"""Fused functions."""

import functools
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, overload

from ._cache import Cached, Entry
from ._classes import has_own_arithmetic
from ._containers import leaves_of
from ._dynamo import uncompiled
from ._errors import MismatchError, Mode, UnsupportedError, add_line, trace_events, warn
from ._numpy.writes import store
from ._options import Options
from ._out import call_instead, call_plainly, may_take_out, own_keywords, trace_call
from ._tracing.check import make_check
from ._tracing.draws import Generators
from ._tracing.effects import Attributes
from ._tracing.families import Families, Family
from ._tracing.function import doubts_about, keywords_of
from ._tracing.job import Found, Job, check_out
from ._tracing.trace import Settings

_HINT = "if the plain function works, restride.fuse(function, fallback=True) runs that instead"
_MAX_FAILURES = 8


class Fused(Cached):
    """A function that `fuse` has wrapped. It takes the same arguments, and `out`."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        if not callable(function):
            raise TypeError(f"fuse needs a function, not {function!r:.80}")
        functools.update_wrapper(self, function, updated=())
        self._options = options
        self._traces = 0

    def _accept(self, job: Job, inputs: list[Found]) -> list[str]:
        """Gives the doubts about the job."""
        for message in job.trace.warnings[:1]:
            warn(message)
        return doubts_about([found[0] for found in inputs]) + job.trace.doubts

    def _make_entry(
        self, family: Family, arguments: Any, out: Any, inputs: list[Found], outputs: list[Found]
    ) -> Entry:
        function, options, families = self.__wrapped__, self._options, Families(self._families())
        pool = None if options.is_gpu else families.constants()  # a shader reads one tensor
        job, takes_out = trace_call(function, arguments, inputs, out, Settings(pool=pool))
        doubts = self._accept(job, inputs)
        entry = job.prepare(options, out, inputs, outputs)

        def trace_again(settings: Settings) -> Job:
            settings = settings._replace(pool=None if pool is None else [*entry.shared])
            return trace_call(function, arguments, inputs, None, settings)[0]

        def plain(args: Any, keywords: dict[str, Any]) -> Any:
            out = keywords["out"] if takes_out else None
            return call_plainly(function, (args, own_keywords(keywords)), out)

        is_for_any_strides = Mode.STRIDES not in job.trace.modes
        if is_for_any_strides and not job.trace.warnings and not may_take_out(function, out):
            job = family.generalise(job, trace_again, self.cache_info().misses - self._traces)
        self._traces += 1
        check = make_check(job, options, inputs, plain, doubts)
        if is_for_any_strides:
            families.add(family, job.recipe(options, inputs, out is None, check))
        return entry._replace(check=check)

    @uncompiled
    def _prepare(
        self,
        fixed: None,
        args: Any,
        keywords: Any,
        out: Any,
        inputs: list[Found],
        outputs: list[Found],
        family_key: object,
    ) -> Entry:
        if not inputs:
            raise TypeError(
                "a fused function needs an array among its arguments, or within their containers"
            )
        if out is not None:
            check_out(out, outputs)
        family = Families(self._families()).find(family_key)
        return self._try(family, (args, own_keywords(keywords)), out, inputs, outputs)

    def _try(self, family: Family, arguments: Any, *request: Any) -> Entry:
        try:
            return self._make_entry(family, arguments, *request)
        except Exception as error:
            add_line(error, _HINT)
            raise

    def _inline(self, fixed: None, args: Any, keywords: Any, out: Any) -> Any:
        if out is not None and "out" in keywords_of(self.__wrapped__):
            result = self.__wrapped__(*args, **keywords)
            return (
                out if result is None or result is out else store("a fused function", result, out)
            )
        return store("a fused function", self.__wrapped__(*args, **own_keywords(keywords)), out)

    def cache_clear(self) -> None:
        """Drops the plans and the counts. The function then reads its globals again."""
        super().cache_clear()
        self._traces = 0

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
        fallback = {"fallback": True} if isinstance(self, _WithFallback) else {}
        return _restore, (self.__wrapped__, vars(self._options) | fallback)

    def __repr__(self) -> str:
        return f"<fused {self.__wrapped__!r}>"


class _Untraced(Exception):
    """A call is to be left to the plain function."""

    def __init__(self, family: Family, reason: str) -> None:
        self.family, self.reason = family, reason


def _reason(error: Exception) -> str:
    lines = [*str(error).splitlines(), *getattr(error, "__notes__", ())]
    kind = "" if isinstance(error, UnsupportedError) else f"{type(error).__name__}: "
    return kind + "\n  ".join(line.strip() for line in lines if line.strip())


class _WithFallback(Fused):
    """It runs the plain function wherever another would raise, or warn of a doubt."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        super().__init__(function, options)
        self._warning = threading.Lock()  # whichever thread gives it keeps this
        self._failures = 0

    def _accept(self, job: Job, inputs: list[Found]) -> list[str]:
        arrays = [found[0] for found in inputs]
        reasons = [
            *(message.partition(", and ")[0] for message in job.trace.warnings),
            *(f"an argument is a {type(a).__name__}" for a in arrays if has_own_arithmetic(a)),
        ]
        if reasons := reasons or super()._accept(job, inputs):
            raise UnsupportedError(reasons[0])
        return []

    def _try(self, family: Family, arguments: Any, *request: Any) -> Entry:
        if family.failure or self._failures > _MAX_FAILURES + self._traces:
            raise _Untraced(family, family.failure or "it has failed for many other arguments")
        leaves = leaves_of(arguments)
        if any(isinstance(leaf, Iterator) for leaf in leaves):
            raise _Untraced(family, "a trace would use up an argument that is an iterator")
        generators = Generators(self.__wrapped__, leaves)
        attributes = Attributes(self.__wrapped__, leaves)
        try:
            entry = self._make_entry(family, arguments, *request)
            if not attributes.remove_tracers():
                return entry
            family.clear()
            reason = "it keeps a result in an attribute"
        except Exception as error:
            attributes.remove_tracers()
            reason = _reason(error)
        generators.restore()  # so that the plain function draws the same numbers
        raise _Untraced(family, reason)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        family = None
        try:
            return super().__call__(*args, **keywords)
        except _Untraced as untraced:
            family, reason = untraced.family, untraced.reason
        except Exception as error:  # an argument, or an index in a run
            if isinstance(error, MismatchError) or trace_events.get():  # within another's trace
                raise
            reason = _reason(error)
        # If this raises, the call was wrong, and nothing is remembered.
        result = call_instead(self.__wrapped__, args, keywords)
        if family is not None and not family.failure:
            family.failure = reason
            self._failures += 1
        if self._warning.acquire(blocking=False):
            warn(f"{getattr(self, '__name__', 'a function')} runs without fusing, because {reason}")
        return result

    def cache_clear(self) -> None:
        super().cache_clear()
        self._warning, self._failures = threading.Lock(), 0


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
    fallback: bool = False,
) -> Fused: ...
@overload
def fuse(
    *,
    backend: str = "cpu",
    threads: int | None = None,
    device: int | None = None,
    fallback: bool = False,
) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None,
    /,
    *,
    backend: str = "cpu",
    threads: int | None = None,
    device: int | None = None,
    fallback: bool = False,
) -> Any:
    """Makes a function of plain NumPy or PyTorch code run as one pass over memory.

    >>> @restride.fuse
    ... def preprocess(x):
    ...     return np.transpose(x[:, :, ::-1].astype(np.float32) / 255, (0, 3, 1, 2))

    The function is traced at its first call, and again for other types, other values of its other
    arguments, or shapes that no trace covers. **Closures, globals, attributes of objects and random
    draws are read only then.** What cannot be traced raises UnsupportedError, except a branch on
    `type(x)`; with `fallback=True`, the plain function runs instead, after one warning. With
    RESTRIDE_CHECK=1 in the environment, each call is compared with the plain function. Results are
    new arrays in C order, or those of `out=`.
    """
    wrap = functools.partial(
        _WithFallback if fallback else Fused, options=Options(backend, threads, device)
    )
    return wrap if function is None else wrap(function)
