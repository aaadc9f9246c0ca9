"""What the attributes of tracers, and NumPy's and PyTorch's functions, are built from."""

from typing import Any

import numpy as np

from ._arrays import Traced
from ._classes import NDARRAY, ArrayClass, plain_tensor
from ._dtypes import code_of, name_of, numpy_dtype
from ._errors import ReadError, refuse
from ._trace import Memory, Operand, Sentence, Subscripts, Symbol, Trace, Type, Value, symbol_of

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

# What NumPy gives as a scalar, if it has no axis.
_DECAYING = {"clip", "flip", "take", *UFUNCS}

# What NumPy gives as a plain ndarray, for a subclass that does not claim priority.
_PLAIN = {"broadcast_to", "concatenate", "dstack", "hstack", "pad", "stack", "vstack", "where"}
_COMPUTED = {"clip", *UFUNCS}

_INTEGERS = np.zeros(1, np.int8)
_ROUNDING_INTEGERS_COPIES = _INTEGERS.round() is not _INTEGERS  # from NumPy 2.4 on


def _result_class(sentence: Sentence) -> ArrayClass:
    classes = [symbol.array_class for symbol in sentence.symbols]
    if not classes:
        return plain_tensor() if sentence.trace.is_torch else NDARRAY
    first = next((found for found in classes if found.is_torch), classes[0])
    if first.is_torch:
        return first.base() if first.is_usual else first
    priority = getattr(first.cls, "__array_priority__", 0)
    priority = priority if isinstance(priority, int | float) else 0
    is_dropped = (sentence.who in _PLAIN and priority <= 0) or (
        first.cls is np.memmap and sentence.who in _COMPUTED
    )
    return NDARRAY if first.is_scalar or is_dropped else first


def say(sentence: Sentence, text: str, shared: Memory | None = None, decays: bool = False) -> Any:
    """The result of an expression: a tracer, or a list of them."""
    trace, usual = sentence.trace, _result_class(sentence)
    values, is_sequence = trace.parse(text, sentence.places)
    results = []
    for value in values:
        is_scalar = decays and not value.shape and not usual.is_torch
        found = ArrayClass(numpy_dtype(value.code).type) if is_scalar else usual
        memory = shared if shared and not is_scalar else Memory(is_callers=False)
        results.append(trace.wrap(Symbol(trace, value, found, memory)))
    return results if is_sequence else results[0]


def call(trace: Trace, name: str, /, *args: Any, **keywords: Any) -> Any:
    """A function of the expression language."""
    sentence = Sentence(trace, name)
    viewed = [thing for thing in (*args, *keywords.values()) if isinstance(thing, Traced)]
    memory = symbol_of(viewed[0]).memory if viewed else Memory(is_callers=True)
    text = f"{name}({sentence.spell_arguments(args, keywords)})"
    return say(sentence, text, None if name in _COPYING else memory, name in _DECAYING)


def call_method(x: Any, name: str, /, *args: Any, **keywords: Any) -> Any:
    symbol = symbol_of(x)
    sentence = Sentence(symbol.trace, name)
    text = f"{sentence.spell(x)}.{name}({sentence.spell_arguments(args, keywords)})"
    decays = name in _DECAYING or symbol.array_class.is_scalar
    return say(sentence, text, None if name in _COPYING else symbol.memory, decays)


def subscript(x: Any, items: tuple[Any, ...]) -> Any:
    sentence = Sentence(symbol_of(x).trace, "index")
    text = sentence.spell(x) + sentence.spell_subscripts(items)
    arrays = list if symbol_of(x).array_class.is_torch else list | np.ndarray
    copies = any(isinstance(item, arrays) or getattr(item, "ndim", 0) for item in items)
    decays = not any(item is ... for item in items)
    result = say(sentence, text, None if copies else symbol_of(x).memory, decays)
    is_view = symbol_of(result).memory is symbol_of(x).memory
    if is_view and not any(isinstance(item, Traced) for item in items):
        symbol_of(result).whole = x, items
    return result


def recast(x: Any, array_class: ArrayClass, memory: Memory | None = None) -> Any:
    """The same value, as an array of another class or in other memory."""
    symbol = symbol_of(x)
    return symbol.trace.wrap(
        Symbol(symbol.trace, symbol.read(), array_class, memory or symbol.memory)
    )


def as_torch_rounds(thing: Any, code: int) -> Any:
    """For something that is to be cast. PyTorch rounds float64 to float32 on its way to float16."""
    if name_of(code) == "float8_e8m0fnu":
        refuse("a torch tensor's cast to float8_e8m0fnu", "PyTorch gives other bits than ml_dtypes")
    if name_of(code) != "float16":
        return thing
    if isinstance(thing, Traced):
        is_wide = name_of(symbol_of(thing).value.code) == "float64"
        return call_method(thing, "astype", "float32") if is_wide else thing
    if isinstance(thing, float):
        with np.errstate(over="ignore"):
            return float(np.float32(thing))
    return thing.float() if str(getattr(thing, "dtype", "")) == "torch.float64" else thing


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
    source = as_torch_rounds(x, code_of(dtype)) if symbol.array_class.is_torch else x
    result = call_method(source, "astype", Type(dtype), order)
    may_share = not copy and symbol_of(result).value.code == code
    return recast(result, symbol.array_class, symbol.memory) if may_share else result


def view(x: Any, *args: Any, **keywords: Any) -> Any:
    given = (*args, *keywords.values())
    if any(isinstance(thing, type) and issubclass(thing, np.ndarray) for thing in given):
        refuse("a view as a class of arrays", "use np.asarray")
    types = (thing if isinstance(thing, int | tuple) else Type(thing) for thing in args)
    return call_method(x, "view", *types, **{key: Type(thing) for key, thing in keywords.items()})


def copy(x: Any, order: str = "C") -> Any:
    return call_method(x, "copy")


def clip(x: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    return store("clip", call_method(x, "clip", Operand(min), Operand(max)), out)


def round_to_even(a: Any, decimals: int = 0, out: Any = None) -> Any:
    symbol = symbol_of(a)
    if decimals:
        refuse("round to decimals other than 0")
    if "int" not in name_of(symbol.value.code):
        return store("round", call(symbol.trace, "rint", a), out)
    copies = _ROUNDING_INTEGERS_COPIES or symbol.array_class.is_torch
    return store("round", copy(a) if copies else a, out)


def _write(target: Symbol, value: Value) -> None:
    """Also to the arrays of which the target is a part, unless they are out of date anyway."""
    changes = [(target, value)]
    while target.whole and symbol_of(target.whole[0]).version == target.memory.version:
        whole, items = target.whole
        part = target.trace.wrap(Symbol(target.trace, value, NDARRAY, Memory(is_callers=False)))
        value = symbol_of(call(target.trace, "assign", whole, Subscripts(items), part)).value
        changes.append((target := symbol_of(whole), value))
    for symbol, value in changes:
        symbol.write(value)
    for symbol, _ in changes:
        symbol.version = symbol.memory.version


def store(who: str, result: Any, out: Any, casting: Any = "same_kind") -> Any:
    """For `out=y` and `y += c`. Returns `out`, or the result if that is None."""
    if out is None:
        return result
    if not isinstance(out, Traced) or not isinstance(result, Traced):
        refuse(
            f"{who} with out=, or in place, into an array that is not the function's own",
            "give out= to the fused function, or make that array with np.zeros within it",
            ReadError,
        )
    target, value = symbol_of(out), symbol_of(result).read()
    if target.memory.is_callers or target.array_class.is_scalar:
        refuse(
            f"{who} into what may be a view of an argument, or a scalar,",
            "write y = y + c for y += c, or return the result",
        )
    if value.shape != target.value.shape:
        raise ValueError(
            f"{who}: the result has shape {value.shape} but must have {target.value.shape}"
        )
    if value.code != target.value.code:
        ours, theirs = numpy_dtype(value.code), numpy_dtype(target.value.code)
        if not np.can_cast(ours, theirs, casting):
            raise TypeError(f"{who}: the result would change its kind, from {ours} to {theirs}")
        value = symbol_of(astype(result, theirs)).read()
    _write(target, value)
    return out


def assign(who: str, target: Any, source: Any, casting: Any = "unsafe") -> None:
    """For `y[...] = x`."""
    if not isinstance(target, Traced) or not isinstance(source, Traced):
        hint = "write y[...] = x, where y is made with np.zeros within the function"
        refuse(f"{who} to or from a constant", hint, ReadError)
    symbol = symbol_of(target)
    while len(shape := symbol_of(source).value.shape) > len(symbol.value.shape) and shape[0] == 1:
        source = subscript(source, (0, ...))
    if symbol.array_class.is_torch:
        source = as_torch_rounds(source, symbol.value.code)
    store(who, call(symbol.trace, "broadcast_to", source, symbol.value.shape), target, casting)


def assign_part(target: Any, items: tuple[Any, ...], source: Any) -> None:
    """For `y[a:b] = x`, and `y[mask] = c`."""
    trace, (mask, *others) = symbol_of(target).trace, items or (...,)
    if symbol_of(target).array_class.is_torch:
        source = as_torch_rounds(source, symbol_of(target).value.code)
    if others or not str(getattr(mask, "dtype", "")).endswith("bool") or not mask.shape:
        result = call(trace, "assign", target, Subscripts(items), Operand(source))
    elif np.ndim(source) or mask.shape != target.shape[: mask.ndim]:
        refuse("assignment through a mask", "it takes one value, and a mask of the first axes")
    else:
        filled = call(trace, "assign", target, Subscripts((...,)), Operand(source))
        mask = mask[(..., *[None] * (target.ndim - mask.ndim))]
        result = astype(call(trace, "where", Operand(mask), filled, target), target.dtype)
    store("assignment", result, target)
