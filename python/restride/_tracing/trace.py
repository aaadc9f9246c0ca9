"""A graph that grows by one small expression for each call. So NumPy's signatures, and every
rule for shapes and types, are those of the C library's parser."""

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core
from .._classes import ArrayClass
from .._errors import AliasError, Mode, SizedError, UnwrittenError, refuse
from .recipe import Recorder, Spot
from .sizes import Size

if TYPE_CHECKING:
    from .._core import Layout

UNWRITTEN = -1  # the place of what `out` holds before a function writes it
_LARGE_CONSTANT = 16 << 10


class Value(NamedTuple):
    place: int
    code: int
    shape: tuple[int, ...]  # an extent may be a Size


class Settings(NamedTuple):
    """How a function is to be traced."""

    modes: frozenset[Mode | str] = frozenset()  # a name is that of an attribute to borrow
    free: Collection[Spot] = ()  # these extents and integers are Sizes
    pool: list[bytes] | None = None  # large constants to reuse; with None, the graph holds them
    sized_calls: Collection[int] = ()  # as Trace.sized_calls of a trace that this is to match


class Shared(NamedTuple):
    """A large constant. It is an input of the graph, so that plans need no copies of it."""

    value: Value
    layout: "Layout"
    data: bytes


class Trace:
    def __init__(
        self,
        wrap: "Callable[[Symbol], Any]",
        settings: Settings = Settings(),  # noqa: B008
        size_class: type[Size] = Size,
    ) -> None:
        self.graph = _core.Graph()
        self.recorder = Recorder(settings.free)
        self.wrap = wrap  # makes a tracer
        self.modes, self._pool, self._size_class = settings.modes, settings.pool, size_class
        self.shared: list[Shared] = []
        self.is_torch = False  # any input is
        self.converts = False  # between NumPy and PyTorch, so each result has a class of its own
        self.has_written_out = False  # of a function that takes `out`
        self.sums: dict[int, tuple[object, int]] = {}  # by place: something, plus a constant
        self.doubts: list[str] = []  # why the graph may not do what the function does
        self.warnings: list[str] = []  # about what later calls will not do as the function does
        self.sized_calls = {*settings.sized_calls}  # which of those that make constants had Sizes
        self.afterwards: list[Callable[[], None]] = []  # checks for when the function has returned
        self._calls = 0

    def traces_constant(self, has_sizes: bool) -> bool:
        """For each call such as np.zeros: whether it is to give a tracer, and not pin its Sizes."""
        self._calls += 1
        if has_sizes and Mode.SIZED not in self.modes:
            raise SizedError
        if has_sizes:
            self.sized_calls.add(self._calls)
        return self._calls in self.sized_calls

    def _record(
        self, place: int, code: int, shape: tuple[int, ...], is_free: bool = False
    ) -> Value:
        positions = self.recorder.value(place, code, shape, is_free)
        return Value(place, code, tuple(map(self._size, positions, shape)))

    def _size(self, position: int | None, number: Any) -> Any:
        return number if position is None else self._size_class(self.recorder, position, number)

    def integer(self, number: Any) -> Any:
        """All of a call's integers come before its inputs."""
        return self._size(self.recorder.integer(number), number)

    def input(self, name: str | None, code: int, shape: tuple[int, ...]) -> Value:
        self.recorder.input()
        return self._record(*self.graph.input(name, code, shape))

    def constant(self, carrier: object, may_share: bool = True) -> Value:
        code, shape, _ = _core.layout_of(carrier)
        data = _core.contents(carrier)
        if self._pool is None or not may_share or len(data) < _LARGE_CONSTANT:
            self.recorder.constant(code, shape, data, is_shared=False)
            return Value(*self.graph.constant(carrier))
        for known in self.shared:
            if known.layout[:2] == (code, shape) and known.data == data:
                return known.value
        data = next((known for known in self._pool if known == data), data)
        self.recorder.constant(code, shape, data, is_shared=True)
        value = Value(*self.graph.input(None, code, shape))
        self.shared.append(Shared(value, (code, shape, dense_strides(shape, code >> 32)), data))
        return value

    def parse(self, text: str, places: list[int]) -> tuple[list[Value], bool]:
        """The text names the values at these places _0, _1, and so on."""
        filled = self.recorder.fill_in(text)
        values, is_sequence = self.graph.parse(filled, places)
        self.recorder.parse(text, filled, places, len(values))
        return [self._record(*value, Mode.SIZED in self.modes) for value in values], is_sequence


class Memory:
    """Shared by the arrays that may be views of one another."""

    def __init__(self, is_callers: bool) -> None:
        self.is_callers = is_callers
        self.has_doubles = False  # two of its tracers may stand for one object
        self.version = 0


class View(NamedTuple):
    """How an array that is certainly a view follows from its base."""

    base: Any
    redo: Callable[[Any], Any]  # from the base to the view
    undo: Callable[[Any, Any], Any] | None  # from the base and new elements to the new base


class Symbol:
    """What a tracer stands for. It is kept apart, so that the tracer has no attributes of ours."""

    def __init__(
        self,
        trace: Trace,
        value: Value,
        array_class: ArrayClass,
        memory: Memory,
        view: View | None = None,
    ) -> None:
        self.trace, self.value, self.array_class, self.memory = trace, value, array_class, memory
        self.version = memory.version
        self.view = view
        self.twin: Any = None  # a torch tensor with its strides and no elements, if they are known

    def is_known(self) -> bool:
        """Whether its elements are, after all the writes to its memory."""
        symbol = self
        while symbol.version != self.memory.version and symbol.view:
            symbol = symbol_of(symbol.view.base)
        return symbol.version == self.memory.version

    def read(self) -> Value:
        if self.value.place == UNWRITTEN:
            raise UnwrittenError("reading out, or writing a part of it, cannot be traced")
        if self.memory.is_callers and self.trace.has_written_out:
            self.trace.doubts.append("the function reads an argument after it has written out")
        if self.version != self.memory.version:
            if not self.view:
                refuse(
                    "an array whose memory may have been changed in place through another",
                    "write into the array itself, a slice or a transpose, and reshape afterwards",
                    AliasError,
                )
            self.value = symbol_of(self.view.redo(self.view.base)).value
            self.version = self.memory.version
        return self.value


def dense_strides(shape: tuple[int, ...], size: int = 1) -> tuple[int, ...]:
    """In C order, for elements of this size."""
    return tuple(math.prod(shape[axis + 1 :], start=size) for axis in range(len(shape)))


def symbol_of(tracer: Any) -> Symbol:
    symbol: Symbol = object.__getattribute__(tracer, "_symbol")
    return symbol
