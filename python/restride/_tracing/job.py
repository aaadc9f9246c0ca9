"""A job: from calling a function with tracers to the entry of a cache."""

import dataclasses
import enum
import functools
import pathlib
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .._arrays import TORCH, Traced, find_array
from .._cache import Entry
from .._classes import ArrayClass, class_of
from .._containers import is_dataclass, map_leaves
from .._dtypes import numpy_dtype, torch_dtype
from .._dynamo import uncompiled
from .._errors import Mode, refuse
from .._options import Options
from .expression import ExpressionText
from .sizes import Size, number_of, pin, position_in
from .trace import Memory, Symbol, Trace, Value, symbol_of

if TYPE_CHECKING:
    from .._core import Layout

# An array among the arguments: the object or a StandIn, its kind, and its layout.
Found: TypeAlias = "tuple[object, int, Layout]"

# What a function may return beside arrays. Anything else could hide a tracer.
_INERT = (
    *(types.NoneType, int, float, complex, str, bytes, type, range, enum.Enum, pathlib.PurePath),
    *(np.generic, np.dtype),
)


@dataclasses.dataclass(frozen=True, eq=False)
class StandIn:
    """For an input of a plan, which keeps no array."""

    array_class: ArrayClass


class _Slot:
    """A part of what a function returns that is made from those of a run."""

    def __init__(self, fill: Callable[[list[Any]], Any], is_output: bool = False) -> None:
        self.fill, self.is_output = fill, is_output

    @classmethod
    def of_output(cls, number: int) -> "_Slot":
        return cls(lambda parts: parts[number], is_output=True)


@uncompiled
def _fill(form: Any, parts: list[Any]) -> Any:
    return map_leaves(lambda x: x.fill(parts) if type(x) is _Slot else x, form, is_dataclass)


def _is_integer(leaf: Any) -> bool:
    """As core/call.c tells them."""
    return type(leaf) is np.int64 or (type(leaf) is int and -(1 << 63) <= leaf < 1 << 63)


def _with_tracers(trace: Trace, arguments: Any, inputs: list[Found]) -> Any:
    arguments = map_leaves(lambda x: trace.integer(x) if _is_integer(x) else x, arguments)
    waiting = inputs[::-1]

    def take_input(leaf: Any) -> Any:
        if not waiting or leaf is not waiting[-1][0]:
            return leaf
        layout = waiting.pop()[2]
        array_class = leaf.array_class if type(leaf) is StandIn else class_of(leaf)
        symbol = Symbol(trace, trace.input(None, *layout[:2]), array_class, Memory(is_callers=True))
        if array_class.is_torch and Mode.STRIDES in trace.modes:
            from .._torch import twin_of

            symbol.twin = twin_of(layout)
        return trace.wrap(symbol)

    return map_leaves(take_input, arguments)


class _Results:
    """Takes the arrays and the Sizes out of what a function returns."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.outputs: list[Value] = []
        self.are_torch: list[bool] = []
        self.sizes: list[Size] = []

    def add_output(self, value: Value, is_torch: bool) -> _Slot:
        self.outputs.append(value)
        self.are_torch.append(is_torch)
        return _Slot.of_output(len(self.outputs) - 1)

    def add_size(self, size: Size) -> Any:
        if position_in(self.trace.recorder, size) is None:
            return pin(size)
        self.sizes.insert(0, size)  # they come last, so each is found from the end
        at, kind = -len(self.sizes), type(number_of(size))
        return _Slot(lambda parts: kind(parts[at]))

    def add(self, leaf: Any) -> Any:
        torch: Any = sys.modules.get("torch")
        if isinstance(leaf, Traced):
            ExpressionText(self.trace, "return").spell(leaf)
            return self.add_output(symbol_of(leaf).read(), symbol_of(leaf).array_class.is_torch)
        if isinstance(leaf, Size):
            return self.add_size(leaf)
        if torch and type(leaf) is torch.Size:
            extents = [self.add(extent) for extent in leaf]
            return _Slot(lambda parts: torch.Size(_fill(extents, parts)))
        if type(leaf) is slice:
            bounds = [self.add(bound) for bound in (leaf.start, leaf.stop, leaf.step)]
            return _Slot(lambda parts: slice(*_fill(bounds, parts)))
        if found := find_array(leaf):
            return self.add_output(self.trace.constant(found[1]), found[0] == TORCH)
        if isinstance(leaf, _INERT) or (torch and isinstance(leaf, torch.dtype | torch.device)):
            return leaf
        hint = "return tuples, lists, dicts or dataclasses"
        return refuse(f"a result in a {type(leaf).__name__}", hint)


class Job(NamedTuple):
    """Some values of a graph, and the form in which they are returned."""

    trace: Trace
    outputs: list[Value]
    form: Any
    are_torch: list[bool] | None = None  # None: all outputs are tensors if any input is
    sizes: tuple[Size, ...] = ()

    @classmethod
    def of_values(cls, trace: Trace, values: list[Value], is_sequence: bool) -> "Job":
        slots = tuple(map(_Slot.of_output, range(len(values))))
        return cls(trace, values, slots if is_sequence else slots[0])

    @classmethod
    def of_function(
        cls, trace: Trace, function: Callable[[Any], Any], arguments: Any, inputs: list[Found]
    ) -> "Job":
        """Calls `function` with `arguments`, in which tracers stand for the inputs."""
        trace.is_torch = any(kind == TORCH for _, kind, _ in inputs)
        results = _Results(trace)
        try:
            returned = function(_with_tracers(trace, arguments, inputs))
            form = map_leaves(results.add, returned, is_dataclass)
        finally:
            trace.recorder.is_open = False
        if not results.outputs:
            raise TypeError(
                "the result must be arrays, alone or in tuples, lists and dicts, "
                f"not {returned!r:.80}"
            )
        are_torch = results.are_torch if trace.converts else None
        return cls(trace, results.outputs, form, are_torch, tuple(results.sizes))

    def is_same(self, other: "Job") -> bool:
        """Whether the two give the same results for the call that both were traced in."""

        def story(job: Job) -> object:
            parts = [*(value.place for value in job.outputs), *map(number_of, job.sizes)]
            return job.trace.recorder.story, job.are_torch, repr(_fill(job.form, parts))

        return story(self) == story(other)

    def plan(
        self, inputs: "list[Layout]", outputs: "list[Layout] | None", options: Options
    ) -> object:
        places = [value.place for value in self.outputs]
        inputs = inputs + [constant.layout for constant in self.trace.shared]
        return self.trace.graph.plan(places, inputs, outputs, *options.resolve())

    def prepare(
        self, options: Options, out: Any, inputs: list[Found], outputs: list[Found]
    ) -> Entry:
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
        return self._entry(options, inputs, out is None)._replace(plan=plan)

    def recipe(
        self, options: Options, inputs: list[Found], makes_outputs: bool, check: Any = None
    ) -> tuple[Any, ...]:
        """As core/recipe.h describes it."""
        recorder = self.trace.recorder
        positions = [position_in(recorder, size) or 0 for size in self.sizes]
        entry = self._entry(options, inputs, makes_outputs)._replace(check=check)
        code = recorder.finish([value.place for value in self.outputs], positions)
        return *code, *options.resolve(), entry

    def _entry(self, options: Options, inputs: list[Found], makes_outputs: bool) -> Entry:
        has_tensor = any(kind == TORCH for _, kind, _ in inputs)
        are_torch = self.are_torch or [has_tensor] * len(self.outputs)
        makers = tuple(map(_maker, self.outputs, are_torch)) if makes_outputs else ()
        shared = tuple(constant.data for constant in self.trace.shared)
        return Entry(None, (), shared, makers, self._finish(), options.is_gpu)

    def _finish(self) -> Callable[[list[Any]], Any] | None:
        if type(self.form) is _Slot:
            return None
        is_flat = type(self.form) in (tuple, list) and all(
            type(leaf) is _Slot and leaf.is_output for leaf in self.form
        )
        return type(self.form) if is_flat else functools.partial(_fill, self.form)


def check_out(out: Any, outputs: list[Found]) -> None:
    given = out if isinstance(out, tuple | list) else (out,)
    if len(given) != len(outputs) or any(
        a is not found[0] for a, found in zip(given, outputs, strict=True)
    ):
        raise TypeError(f"out must be an array or a tuple of arrays, not {out!r:.80}")


def _maker(value: Value, is_torch: bool) -> object:
    if not is_torch:
        return numpy_dtype(value.code)
    torch = sys.modules["torch"]
    return functools.partial(_make_tensor, torch, torch_dtype(value.code), torch.device("cpu"))


@uncompiled
def _make_tensor(torch: Any, dtype: Any, device: Any, shape: tuple[int, ...]) -> tuple[Any, object]:
    tensor = torch.empty(*shape or [()], dtype=dtype, device=device)
    return tensor, torch._C._to_dlpack(tensor)
