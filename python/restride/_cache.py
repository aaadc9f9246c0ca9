"""What a call does when no plan is cached for it: trace, plan, and say how to give the result."""

import collections
import dataclasses
import functools
import math
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._arrays import TORCH, Traced, adapt, find_array, is_named_tuple
from ._classes import ArrayClass, class_of
from ._dtypes import codes, numpy_dtype, torch_dtype
from ._errors import make_error, refuse
from ._options import Options
from ._trace import Memory, Sentence, Symbol, Trace, Value, symbol_of
from ._tracer import make_tracer

if TYPE_CHECKING:
    from ._core import Layout

# An array among the arguments: the object or a StandIn, its kind, and its layout.
Found: TypeAlias = "tuple[object, int, Layout]"

# Below this many bytes, a run is over sooner than another thread could take the GIL.
_LONG_RUN = 64 << 10

_NUMPY_CORE = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
_core.configure(
    sys.modules[_NUMPY_CORE + "._multiarray_umath"]._ARRAY_API,
    np.ndarray,
    np.dtype,
    codes,
    adapt,
    make_error,
)


class CacheInfo(NamedTuple):
    """As that of functools.lru_cache. Each miss made a plan."""

    hits: int
    misses: int
    maxsize: int
    currsize: int


@dataclasses.dataclass
class StandIn:
    """For an input of a plan, which keeps no array."""

    array_class: ArrayClass


@dataclasses.dataclass
class _Slot:
    """The place of an output in what a function returns."""

    number: int


# What a function may return beside arrays. Anything else could hide a tracer.
_INERT = types.NoneType, int, float, complex, str, bytes, type, slice, range, np.generic, np.dtype


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Through the same containers, and in the same order, as core/call.c goes."""
    if type(tree) in (tuple, list) or is_named_tuple(tree):
        return getattr(tree, "_make", type(tree))([map_leaves(function, item) for item in tree])
    if type(tree) in (dict, collections.OrderedDict):
        return type(tree)((key, map_leaves(function, item)) for key, item in tree.items())
    return function(tree)


def leaves_of(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    map_leaves(leaves.append, tree)
    return leaves


def _fill(form: Any, outputs: list[Any]) -> Any:
    return map_leaves(lambda leaf: outputs[leaf.number] if type(leaf) is _Slot else leaf, form)


class Job(NamedTuple):
    """Some values of a graph, and the form in which they are returned."""

    trace: Trace
    outputs: list[Value]
    form: Any

    @classmethod
    def of_values(cls, trace: Trace, values: list[Value], is_sequence: bool) -> "Job":
        slots = tuple(map(_Slot, range(len(values))))
        return cls(trace, values, slots if is_sequence else slots[0])

    @classmethod
    def of_function(
        cls, function: Callable[[Trace, Any], Any], arguments: Any, inputs: list[Found]
    ) -> "Job":
        """Calls `function` with a trace, and `arguments` with tracers for the inputs."""
        trace = Trace(make_tracer, is_torch=any(kind == TORCH for _, kind, _ in inputs))
        waiting = inputs[::-1]
        outputs: list[Value] = []

        def take_input(leaf: Any) -> Any:
            if not waiting or leaf is not waiting[-1][0]:
                return leaf
            value = trace.input(None, *waiting.pop()[2][:2])
            array_class = leaf.array_class if type(leaf) is StandIn else class_of(leaf)
            return make_tracer(Symbol(trace, value, array_class, Memory(is_callers=True)))

        def give_output(leaf: Any) -> Any:
            if isinstance(leaf, Traced):
                Sentence(trace, "return").spell(leaf)
                outputs.append(symbol_of(leaf).read())
            elif found := find_array(leaf):
                outputs.append(trace.constant(found[1]))
            elif isinstance(leaf, (*_INERT, getattr(sys.modules.get("torch"), "Size", range))):
                return leaf
            else:
                refuse(f"a result in a {type(leaf).__name__}", "return tuples, lists or dicts")
            return _Slot(len(outputs) - 1)

        try:
            form = map_leaves(give_output, function(trace, map_leaves(take_input, arguments)))
        finally:
            trace.is_open = False
        if not outputs:
            raise TypeError(
                f"the result must be arrays, alone or in tuples, lists and dicts, not {form!r:.80}"
            )
        return cls(trace, outputs, form)

    def plan(
        self, inputs: "list[Layout]", outputs: "list[Layout] | None", options: Options
    ) -> object:
        return self.trace.graph.plan(
            [value.place for value in self.outputs], inputs, outputs, *options.resolve()
        )

    def prepare(
        self, options: Options, out: Any, inputs: list[Found], outputs: list[Found]
    ) -> tuple[Any, ...]:
        """An entry of the cache in core/cache.c, but for its check."""
        if out is not None:
            check_out(out, outputs)
            if len(outputs) != len(self.outputs):
                raise ValueError(
                    f"there are {len(self.outputs)} outputs, but out has {len(outputs)}"
                )
        plan = self.plan(
            [found[2] for found in inputs],
            None if out is None else [found[2] for found in outputs],
            options,
        )
        is_torch = any(kind == TORCH for _, kind, _ in inputs)
        makers = () if out is not None else tuple(_maker(value, is_torch) for value in self.outputs)
        sizes = (math.prod(value.shape) * (value.code >> 32) for value in self.outputs)
        return plan, makers, self._finish(), options.is_gpu or sum(sizes) >= _LONG_RUN

    def _finish(self) -> Callable[[list[Any]], Any] | None:
        if type(self.form) is _Slot:
            return None
        is_flat = type(self.form) in (tuple, list) and all(
            type(leaf) is _Slot for leaf in self.form
        )
        return type(self.form) if is_flat else functools.partial(_fill, self.form)


def check_out(out: Any, outputs: list[Found]) -> None:
    given = out if isinstance(out, tuple | list) else (out,)
    if len(given) != len(outputs) or any(
        a is not found[0] for a, found in zip(given, outputs, strict=True)
    ):
        raise TypeError(f"out must be an array or a tuple of arrays, not {out!r:.80}")


def _maker(value: Value, is_torch: bool) -> object:
    if is_torch:
        empty = sys.modules["torch"].empty
        return functools.partial(empty, value.shape, dtype=torch_dtype(value.code), device="cpu")
    return numpy_dtype(value.code)


class Cached(_core.Cache):
    """A callable with a bounded cache of plans."""

    def cache_info(self) -> CacheInfo:
        """How many calls found their plan, and how many had to make one."""
        return CacheInfo(*self._counts())

    def cache_clear(self) -> None:
        """Drops the plans and the counts. A fused function then reads its globals again."""
        self._clear()
