"""Plans: one job, for fixed shapes and types."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import ARRAY, TORCH, find_array
from ._cache import Cached, Entry
from ._classes import NDARRAY, ArrayClass, class_of, plain_tensor
from ._dtypes import code_of, name_of, numpy_dtype
from ._dynamo import uncompiled
from ._errors import Mode, point_at, refuse, warn
from ._options import Options
from ._out import call_plainly, trace_call
from ._tracing.check import make_check
from ._tracing.function import doubts_about, keywords_of, parameters_of
from ._tracing.job import Found, Job, StandIn
from ._tracing.trace import Settings, Trace, Value
from ._tracing.tracer import make_tracer

if TYPE_CHECKING:
    from ._core import Layout


class Plan(Cached):
    """A job that `plan` has made ready.

    `plan(a, b)` runs it on inputs in the order of its dict, and returns new arrays. `out=y`, or
    `out=(y0, y1)` for several, writes into arrays that exist, and returns them. Arrays with other
    strides work too: each set of strides is planned once.
    """

    def __init__(
        self,
        source: str | Callable[..., Any],
        inputs: "dict[str, tuple[int, Layout]]",
        options: Options,
        classes: list[ArrayClass] | None = None,
    ) -> None:
        self._source, self._inputs, self._options = source, inputs, options
        self._classes = classes or [
            plain_tensor() if kind == TORCH else NDARRAY for kind, _ in inputs.values()
        ]
        self._job = (
            self._parse(source)
            if isinstance(source, str)
            else self._trace(source, self._classes, [*inputs.values()])[0]
        )
        self._first = self._plan_examples()  # which fails early, and holds a GPU's programs

    def _parse(self, text: str) -> Job:
        trace = Trace(make_tracer)
        for name, (_, layout) in self._inputs.items():
            trace.input(name, *layout[:2])
        try:
            values, is_sequence = trace.graph.parse(text)
        except Exception as error:
            point_at(error, text)
            raise
        return Job.of_values(trace, [Value(*value) for value in values], is_sequence)

    def _arguments(self, function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        if self._inputs.keys() <= keywords_of(function):
            return (), dict(zip(self._inputs, arrays, strict=True))
        return list(arrays), {}

    def _trace(
        self,
        function: Callable[..., Any],
        classes: list[ArrayClass],
        examples: "list[tuple[int, Layout]]",
        out: Any = None,
    ) -> tuple[Job, bool]:
        stand_ins = list(map(StandIn, classes))
        inputs: list[Found] = [
            (s, *example) for s, example in zip(stand_ins, examples, strict=True)
        ]
        arguments = self._arguments(function, stand_ins)
        job, takes_out = trace_call(function, arguments, inputs, out, Settings())
        for message in job.trace.warnings[:1]:
            warn(message)
        return job, takes_out

    def _has_out(self, function: Callable[..., Any]) -> bool:
        """Whether the function has a parameter `out` that no input goes to."""
        names = [parameter.name for parameter in parameters_of(function)]
        is_by_name = bool(self._arguments(function, list(self._inputs))[1])
        return "out" in names and "out" not in (
            self._inputs if is_by_name else names[: len(self._inputs)]
        )

    def _job_for(
        self, function: Callable[..., Any], inputs: list[Found], out: Any
    ) -> tuple[Job, bool]:
        """The function is traced again for arrays of other classes, to be given `out`, or if it
        depends on the strides."""
        classes = [class_of(found[0]) for found in inputs]
        out = out if out is not None and self._has_out(function) else None
        examples = [*self._inputs.values()]
        if Mode.STRIDES in self._job.trace.modes:
            pairs = zip(examples, inputs, strict=True)
            examples = [(kind, (*layout[:2], found[2][2])) for (kind, layout), found in pairs]
        elif out is None and all(map(ArrayClass.is_like, classes, self._classes)):
            return self._job, False
        return self._trace(function, classes, examples, out)

    def _make_check(self, job: Job, inputs: list[Found], takes_out: bool, doubts: list[str]) -> Any:
        function: Any = self._source

        def plain(args: Any, keywords: Any) -> Any:
            out = keywords["out"] if takes_out else None
            return call_plainly(function, self._arguments(function, args), out)

        return make_check(job, self._options, inputs, plain, doubts + job.trace.doubts)

    def _plan_examples(self) -> object:
        return self._job.plan([layout for _, layout in self._inputs.values()], None, self._options)

    @uncompiled
    def _prepare(
        self,
        output: int | None,
        args: Any,
        keywords: Any,
        out: Any,
        inputs: list[Found],
        outputs: list[Found],
        family_key: object,
    ) -> Entry:
        if keywords and keywords.keys() - {"out"}:
            raise TypeError("a plan takes its inputs in order, and no keyword but out")
        if len(args) != len(self._inputs):
            raise TypeError(
                f"the plan takes {len(self._inputs)} inputs ({', '.join(self._inputs):.80}), "
                f"not {len(args)}"
            )
        for name, thing in zip(self._inputs, args, strict=True):
            _example(name, thing)
        job, check = self._job, None
        if callable(self._source):
            if not job.trace.is_torch and any(kind == TORCH for _, kind, _ in inputs):
                raise TypeError(
                    "the function was traced on NumPy's arrays; plan it for torch tensors"
                )
            job, takes_out = self._job_for(self._source, inputs, out if output is None else None)
            check = self._make_check(job, inputs, takes_out, doubts_about(list(args)))
        if output is not None:
            job = Job.of_values(job.trace, [job.outputs[output]], False)
        return job.prepare(self._options, out, inputs, outputs)._replace(check=check)

    def _inline(self, *request: Any) -> Any:
        refuse("a plan", "call a fused or a plain function instead")

    def run_window(
        self, *inputs: Any, out: Any, window: slice | tuple[slice, ...], output: int = 0
    ) -> Any:
        """Writes `out[window]` and no other byte, and returns `out`.

        `out` is the whole of output number `output`. `window` has a slice of step 1 for each of its
        first axes. Windows may run in any order, from any threads.
        """
        if not 0 <= output < len(self._job.outputs):
            raise IndexError(f"there is no output {output}; the plan has {len(self._job.outputs)}")
        if out is None:
            raise TypeError("out must be an array, not None")
        shape = self._job.outputs[output].shape
        slices = window if isinstance(window, tuple) else (window,)
        if len(slices) > len(shape):
            raise IndexError(f"the window has {len(slices)} axes, but the output has shape {shape}")
        if not all(isinstance(item, slice) and item.step in (None, 1) for item in slices):
            raise ValueError(f"the window must be slices of step 1, not {window!r:.80}")
        slices += (slice(None),) * (len(shape) - len(slices))
        ranges = [range(extent)[item] for extent, item in zip(shape, slices, strict=True)]
        start, stop = tuple(r.start for r in ranges), tuple(r.start + len(r) for r in ranges)
        return self._run(output, inputs, out, start, stop)

    def explain(self) -> str:
        """The passes, kernels or shaders, and bytes moved, for the arrays that it was made from."""
        return _core.explain(self._plan_examples())

    def __reduce__(self) -> Any:
        # The codes of opaque types hold only in this process.
        inputs = {
            name: (
                kind == TORCH,
                name_of(code) if kind == TORCH else numpy_dtype(code),
                shape,
                strides,
            )
            for name, (kind, (code, shape, strides)) in self._inputs.items()
        }
        return _restore, (self._source, inputs, vars(self._options))

    def __repr__(self) -> str:
        inputs = (
            f"{name}: {name_of(layout[0])} {layout[1]}"
            for name, (_, layout) in self._inputs.items()
        )
        return f"<plan of {self._source!r:.80} for {', '.join(inputs):.200}>"


def _restore(
    source: Any, inputs: dict[str, tuple[bool, Any, Any, Any]], options: dict[str, Any]
) -> Plan:
    layouts = {}
    for name, (is_torch, dtype, shape, strides) in inputs.items():
        code = code_of(getattr(__import__("torch"), dtype) if is_torch else dtype)
        layouts[name] = TORCH if is_torch else ARRAY, (code, shape, strides)
    return Plan(source, layouts, Options(**options))


def _example(name: str, thing: Any) -> "tuple[int, Layout]":
    found = find_array(thing)
    if not found:
        hint = "; use np.asarray" if isinstance(thing, np.generic | list | int | float) else ""
        raise TypeError(f"the input {name} must be an array, not a {type(thing).__name__}{hint}")
    return found[0], _core.layout_of(found[1])


def check_request(who: str, expression: object, inputs: object) -> None:
    if not isinstance(expression, str) and not callable(expression):
        raise TypeError(f"{who} needs text or a function, not {expression!r:.80}")
    if not isinstance(inputs, Mapping):
        raise TypeError(
            f"inputs must be a dict such as {{'x': array}}, not a {type(inputs).__name__}"
        )


def plan(
    expression: str | Callable[..., Any],
    inputs: Mapping[str, Any],
    *,
    backend: str = "cpu",
    threads: int | None = None,
    device: int | None = None,
) -> Plan:
    """Plans a NumPy expression, or a function of the inputs, for arrays like these.

    >>> plan = restride.plan("transpose(x, (0, 3, 1, 2))", {"x": images})
    >>> planes = plan(images)

    The arrays are neither read nor kept. `backend` is "cpu", "reference", "gles" or
    "gles-fragment", and `device` is a GPU's number from `devices()`. `threads` is the most that a
    run uses: by default the CPUs available, or 1 in a worker process.
    """
    check_request("plan", expression, inputs)
    examples = {name: _example(name, thing) for name, thing in inputs.items()}
    classes = [class_of(thing) for thing in inputs.values()]
    return Plan(expression, examples, Options(backend, threads, device), classes)
