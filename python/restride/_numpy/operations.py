"""What the attributes of tracers, and NumPy's and PyTorch's functions, are built from."""

import functools
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Traced
from .._classes import BARE, NDARRAY, ArrayClass, plain_tensor
from .._dtypes import name_of, numpy_dtype
from .._errors import refuse
from .._tracing.expression import ExpressionText, Operand, Subscripts, Type
from .._tracing.trace import Memory, Symbol, Trace, View, symbol_of

# NumPy's ufuncs that the expression language has under the same names.
UFUNCS = {
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "maximum", "minimum"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift", "invert"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("absolute", "negative", "conjugate", "rint", "floor", "ceil"),
}

# What NumPy gives in new memory, so that changing it in place changes no other array.
_COPYING = {
    *("array", "assign", "astype", "byteswap", "clip", "concatenate", "copy", "dstack", "flatten"),
    *("full", "hstack", "packbits", "pad", "repeat", "roll", "stack", "take", "take_along_axis"),
    *("tile", "unpackbits", "vstack", "where", "zeros", *UFUNCS),
}

# What it gives as a view through which one can write, whatever the strides.
_PERMUTING = {"matrix_transpose", "moveaxis", "permute", "swapaxes", "transpose"}
_FLIPPING = {"flip", "fliplr", "flipud"}
_RESHAPING = {"expand_dims", "squeeze"}

# What NumPy gives as a scalar, if it has no axis.
_DECAYING = {"clip", "flip", "take", *UFUNCS}

# What NumPy gives as a plain ndarray, for a subclass that does not claim priority.
_PLAIN = {"broadcast_to", "concatenate", "dstack", "hstack", "pad", "stack", "vstack", "where"}
_COMPUTED = {"clip", *UFUNCS}


def _result_class(expression_text: ExpressionText) -> ArrayClass:
    classes = [symbol.array_class for symbol in expression_text.symbols]
    if any(found.is_bare or found.is_torch for found in classes):
        return BARE
    first = classes[0] if classes else NDARRAY
    priority = getattr(first.cls, "__array_priority__", 0)
    priority = priority if isinstance(priority, int | float) else 0
    is_dropped = (expression_text.who in _PLAIN and priority <= 0) or (
        first.cls is np.memmap and expression_text.who in _COMPUTED
    )
    return NDARRAY if first.is_scalar or is_dropped else first


def tensor_class(tracers: list[Any]) -> ArrayClass:
    """That of the tensors which an operation on these gives."""
    classes = (ArrayClass(symbol_of(tracer).array_class.cls) for tracer in tracers)
    return next((c for c in classes if c.is_torch and not c.is_usual), plain_tensor())


def say(
    expression_text: ExpressionText, text: str, shared: Memory | None = None, decays: bool = False
) -> Any:
    """The result of an expression: a tracer, or a list of them."""
    trace, usual = expression_text.trace, _result_class(expression_text)
    values, is_sequence = trace.parse(text, expression_text.places)
    if (
        expression_text.symbols and expression_text.symbols[0].array_class.is_scalar
    ):  # which has no views
        shared = None
    results = []
    for value in values:
        is_scalar = decays and not value.shape and not usual.is_bare
        found = ArrayClass(numpy_dtype(value.code).type) if is_scalar else usual
        memory = shared if shared and not is_scalar else Memory(is_callers=False)
        results.append(trace.wrap(Symbol(trace, value, found, memory)))
    return results if is_sequence else results[0]


def link(result: Any, view: View) -> Any:
    """Says that the result is a view, unless it has decayed to a scalar."""
    if symbol_of(result).memory is symbol_of(view.base).memory:
        symbol_of(result).view = view
    return result


def reshape_back(base: Any, part: Any) -> Any:
    return call_method(part, "reshape", symbol_of(base).value.shape)


def _permute_back(text: str, base: Any, part: Any) -> Any:
    """An array whose extents are the numbers of its axes gets the permutation as its shape."""
    graph, symbol = _core.Graph(), symbol_of(base)
    probe = graph.input(None, symbol.value.code, tuple(range(len(symbol.value.shape))))
    (_, _, axes), *_ = graph.parse(symbol.trace.recorder.pin_text(text), [probe[0]])[0]
    return call_method(part, "transpose", [axes.index(axis) for axis in range(len(axes))])


def _link_by_name(result: Any, base: Any, expression_text: ExpressionText, text: str) -> Any:
    name = expression_text.who
    if len(expression_text.places) != 1 or name not in _PERMUTING | _FLIPPING | _RESHAPING:
        return result

    def redo(x: Any) -> Any:
        again = ExpressionText(expression_text.trace, name)
        again.spell(x)
        return say(again, text)

    if name in _FLIPPING:
        return link(result, View(base, redo, lambda _, part: redo(part)))
    undo = functools.partial(_permute_back, text) if name in _PERMUTING else reshape_back
    return link(result, View(base, redo, undo))


def call(trace: Trace, name: str, /, *args: Any, **keywords: Any) -> Any:
    """A function of the expression language."""
    expression_text = ExpressionText(trace, name)
    viewed = [thing for thing in (*args, *keywords.values()) if isinstance(thing, Traced)]
    memory = symbol_of(viewed[0]).memory if viewed else Memory(is_callers=True)
    text = f"{name}({expression_text.spell_arguments(args, keywords)})"
    result = say(expression_text, text, None if name in _COPYING else memory, name in _DECAYING)
    return _link_by_name(result, viewed[0], expression_text, text) if viewed else result


def call_on(x: Any, name: str, /, *args: Any, **keywords: Any) -> Any:
    """The same, with a tracer for its first argument."""
    return call(symbol_of(x).trace, name, x, *args, **keywords)


def call_method(x: Any, name: str, /, *args: Any, **keywords: Any) -> Any:
    symbol = symbol_of(x)
    expression_text = ExpressionText(symbol.trace, name)
    text = f"{expression_text.spell(x)}.{name}({expression_text.spell_arguments(args, keywords)})"
    decays = name in _DECAYING or symbol.array_class.is_scalar
    result = say(expression_text, text, None if name in _COPYING else symbol.memory, decays)
    return _link_by_name(result, x, expression_text, text)


def subscript(x: Any, items: tuple[Any, ...]) -> Any:
    """With what the expression language takes: at most one array."""
    symbol = symbol_of(x)
    expression_text = ExpressionText(symbol.trace, "index")
    text = expression_text.spell(x) + expression_text.spell_subscripts(items)
    copies = any(map(is_array, items))
    decays = not any(item is ... for item in items)
    result = say(expression_text, text, None if copies else symbol.memory, decays)
    if any(isinstance(item, Traced) for item in items):
        return result

    def undo(base: Any, part: Any) -> Any:
        return call_on(base, "assign", Subscripts(items), part)

    return link(result, View(x, lambda base: subscript(base, items), undo))


def is_array(item: Any) -> bool:
    return not isinstance(item, int | np.generic) and hasattr(item, "ndim")


def as_tracer(trace: Trace, thing: Any) -> Any:
    return thing if isinstance(thing, Traced) else call(trace, "asarray", Operand(thing))


class _Handle(Traced):
    """Keeps to one symbol, where `unsqueeze_` would give a tensor another."""

    def __init__(self, symbol: Symbol) -> None:
        self._symbol = symbol


def alias(x: Any, array_class: ArrayClass, twin: Any = None) -> Any:
    """The very same elements, as an array of another class. They are not read yet."""
    base = symbol_of(x)
    view = View(_Handle(base), lambda base: recast(base, BARE), lambda _, part: part)
    symbol = Symbol(base.trace, base.value, array_class, base.memory, view)
    symbol.version, symbol.twin = base.version, twin
    return base.trace.wrap(symbol)


def recast(x: Any, array_class: ArrayClass, memory: Memory | None = None) -> Any:
    """The same value, as an array that may or may not share this memory, or else that of `x`."""
    symbol = symbol_of(x)
    return symbol.trace.wrap(
        Symbol(symbol.trace, symbol.read(), array_class, memory or symbol.memory)
    )


def astype(
    x: Any,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    symbol = symbol_of(x)
    code = symbol.value.code
    if casting != "unsafe" and not np.can_cast(numpy_dtype(code), dtype, casting):
        raise TypeError(f"astype: {name_of(code)} to {np.dtype(dtype)} is not a {casting} cast")
    result = call_method(x, "astype", Type(dtype), order)
    if copy or symbol_of(result).value.code != code:
        return result
    return x if order == "K" else recast(result, symbol.array_class, symbol.memory)


def view(x: Any, *args: Any, **keywords: Any) -> Any:
    given = (*args, *keywords.values())
    if any(isinstance(thing, type) and issubclass(thing, np.ndarray) for thing in given):
        refuse("a view as a class of arrays", "use np.asarray")
    types = (thing if isinstance(thing, int | tuple) else Type(thing) for thing in args)
    return call_method(x, "view", *types, **{key: Type(thing) for key, thing in keywords.items()})


def copy(x: Any, order: str = "C") -> Any:
    return call_method(x, "copy")
