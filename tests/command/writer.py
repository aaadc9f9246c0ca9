"""Random expressions."""

import math
import random

import numpy as np

from oracle import NUMBERS, evaluate, sample


class Writer:
    """Writes a random expression. Now and then an argument is wrong."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = np.dtype(self.random.choice(NUMBERS))
        self.inputs = {}

    def chance(self, odds):
        return self.random.randrange(odds) == 0

    def input(self, shape, dtype=None):
        name = f"x{len(self.inputs)}"
        dtype = np.dtype(dtype or (self.number() if self.chance(6) else self.dtype))
        array = sample(shape, dtype, self.random.getrandbits(32))
        array = array.astype(dtype.newbyteorder()) if shape and self.chance(8) else array
        self.inputs[name] = array.copy("F") if self.chance(4) else array
        return name

    def axis(self, rank):
        if self.chance(40) or not rank:
            return self.random.choice([rank, -rank - 1])
        return self.random.randrange(-rank, rank)

    def axes(self, rank, count):
        axes = [axis - rank * self.chance(3) for axis in self.random.sample(range(rank), count)]
        return self.random.choice([list, tuple])(axes + [0] * self.chance(40))

    def call(self, name, x, keyword, value):
        prefix = self.random.choice(["", "np."] if hasattr(np, name) else [""])
        return f"{prefix}{name}({x}, {self.random.choice(['', keyword + '='])}{value})"

    def transpose(self, x, shape):
        axes = self.axes(len(shape), len(shape))
        forms = [f"{x}.T", f"transpose({x})", f"{x}.transpose({axes})", f"{x}.transpose(*{axes})"]
        return self.random.choice(forms + 3 * [self.call("transpose", x, "axes", axes)])

    def flip(self, x, shape):
        if not shape:
            return x
        axes = self.axes(len(shape), self.random.randint(0, len(shape)))
        return self.call("flip", x, "axis", self.random.choice([None, axes, self.axis(len(shape))]))

    def subscript(self, extent):
        def bound():
            return self.random.choice(["", "", self.random.randint(-extent - 2, extent + 2)])

        if self.chance(5):
            return str(self.random.randint(-extent - self.chance(10), max(extent - 1, 0)))
        step = self.random.choice(["", ":", ":1", ":2", ":3", ":-1", ":-2", f":{10**20}"])
        return f"{bound()}:{bound()}{step}" if self.chance(2) else f":{step}"

    def index(self, x, shape):
        items = [self.subscript(extent) for extent in shape]
        if items and self.chance(3):
            axis = self.random.randrange(len(items))
            items[axis] = self.indices(shape[axis])
        start = self.random.randint(0, len(items))
        items[start : self.random.randint(start, len(items))] = ["..."]
        if self.chance(4):
            items.insert(self.random.randint(0, len(items)), "None")
        return f"{x}[{', '.join(items)}]"

    def reshape(self, x, shape):
        extents, left = [1] * self.random.randint(1, 4), int(np.prod(shape))
        for factor in range(2, 100):
            while left > 1 and left % factor == 0:
                extents[self.random.randrange(len(extents))] *= factor
                left //= factor
        extents[0] *= left + self.chance(40)
        if self.chance(2):
            extents[self.random.randrange(len(extents))] = -1
        order = self.random.choice(["", "", "", ", order='F'"])
        forms = [f"{x}.reshape({str(extents)[1:-1]}{order})", f"reshape({x}, {extents}{order})"]
        return self.random.choice(forms)

    def concatenate(self, x, shape):
        axis, parts = self.axis(len(shape)), [x]
        for _ in range(self.random.randint(0, 3)):
            other = list(shape)
            if -len(shape) <= axis < len(shape):
                other[0 if self.chance(30) else axis] = self.random.randint(0, 5)
            parts.insert(self.random.randint(0, len(parts)), self.input(other))
        name = self.random.choice(["concatenate", "concat"])
        return self.call(name, f"[{', '.join(parts)}]", "axis", None if self.chance(10) else axis)

    def split(self, x, shape):
        axis = self.axis(len(shape))
        extent = shape[axis] if -len(shape) <= axis < len(shape) else 1
        cuts = [self.random.randint(-extent, extent + 1) for _ in range(self.random.randint(0, 3))]
        count = self.random.choice([n for n in range(1, 6) if extent % n == 0 or self.chance(30)])
        first = self.random.randint(0, extent)
        sizes = self.random.sample([first, self.random.choice([-1, -1, extent - first, 1])], 2)
        ways = [("split", cuts), ("split", count), ("split_sizes", sizes), ("array_split", 3)]
        name, how = self.random.choice(ways)
        if self.chance(6) and extent:
            return f"unstack({x}, axis={axis})"
        return self.call(name, f"{x}, {how}", "axis", axis)

    def pick(self, *choices):
        return self.random.choice(choices)

    def integers(self, low, high, count):
        return [self.random.randint(low, high) for _ in range(count)]

    def number(self):
        return self.random.choice(NUMBERS[:-2])

    def indices(self, extent):
        shape = self.pick((3,), (12,), (2, 3), (1,))
        values = self.integers(-extent, max(extent - 1, 0) + self.chance(40), math.prod(shape))
        array = np.array(values, self.pick("int64", "int32", ">i4")).reshape(shape)
        if self.chance(2):
            return str(array.tolist())
        self.inputs[name := f"x{len(self.inputs)}"] = array
        return name

    def take(self, x, shape):
        axis = self.axis(len(shape))
        if not math.prod(shape) or not -len(shape) <= axis < len(shape):
            return f"take({x}, [], None)"
        return self.call("take", f"{x}, {self.indices(shape[axis])}", "axis", axis)

    def move_axes(self, x, shape):
        a, b, count = (
            self.axis(len(shape)),
            self.axis(len(shape)),
            self.random.randint(0, len(shape)),
        )
        return self.pick(
            f"swapaxes({x}, {a}, {b})",
            f"moveaxis({x}, {self.axes(len(shape), count)}, {self.axes(len(shape), count)})",
            f"rot90({x}, {self.random.randint(-5, 5)}, ({a}, {b}))",
            f"{x}.diagonal({self.random.randint(-3, 3)}, {a}, {b})",
            f"expand_dims({x}, {self.axis(len(shape) + 1)})",
            self.pick(f"fliplr({x})", f"flipud({x})", f"{x}.mT", f"{x}.ravel()"),
            self.pick(f"{x}.squeeze()", f"squeeze({x}, {a})", f"{x}.flatten('F')"),
        )

    def repeat(self, x, shape):
        axis = self.axis(len(shape))
        extent = shape[axis] if -len(shape) <= axis < len(shape) else 1
        wider = [self.pick(1, 2), *(self.pick(1, 3) if n == 1 else n for n in shape)]
        return self.pick(
            f"tile({x}, {self.integers(1 - self.chance(10), 2, self.random.randint(0, 3))})",
            f"repeat({x}, {self.pick(2, 3, self.integers(0, 2, extent) or 1)}, axis={axis})",
            f"{x}.repeat(2)",
            f"broadcast_to({x}, {wider})",
            f"sliding_window_view({x}, {self.random.randint(1, 3)}, {axis})",
            f"roll({x}, {self.random.randint(-40, 40)}, {self.pick(None, axis)})",
            f"roll({x}, {self.integers(-9, 9, 2)}, ({axis}, {self.axis(len(shape))}))",
        )

    def stack(self, x, shape):
        parts = f"({x}, {self.input(shape)})"
        return self.pick(
            f"stack({parts}, {self.axis(len(shape) + 1)})", f"{self.pick(*'hvd')}stack({parts})"
        )

    def pad(self, x, shape):
        widest = 12 if len(shape) < 3 else 2
        widths = self.pick(1, (2, 0), [self.integers(0, widest, 2) for _ in shape] or 1)
        values = self.pick(7, (1, 2.5), [self.integers(0, 99, 2) for _ in shape] or 0)
        modes = "'edge'", "'reflect'", "mode='symmetric'", "'wrap'", "'constant'"
        return f"pad({x}, {widths}, {self.pick(*modes, f'constant_values={values}')})"

    def rearrange(self, x, shape):
        if len(shape) < 2 or not math.prod(shape):
            return x
        part = self.pick(*(n for n in range(1, 5) if shape[-1] % n == 0 or self.chance(30)))
        names = self.random.sample(["a", "b", "c", "...", "1"], 5)
        cut = self.random.randint(0, 4)
        right = f"{' '.join(names[:cut])} ({' '.join(names[cut:])})"
        return f"rearrange({x}, 'a ... (b c) -> {right}', c={part})"

    def constant(self, shape):
        if self.chance(2):
            return self.pick(0, 1, 3, 100, 255, -2, 0.5, -0.0, 1e-3, 1e5, True, "2**8", "(1 / 3)")
        tail = [self.pick(n, 1) for n in shape[self.random.randint(0, len(shape)) :]]
        values = np.reshape(self.integers(1, 99, math.prod(tail)), tail)
        if not 0 < values.size < 200:
            return f"np.{self.number()}(3)"
        numbers = (values / self.pick(1, 1, 7)).tolist()
        return f"array({numbers}, {self.pick(None, repr(self.number()))})"

    def arithmetic(self, x, shape):
        c, symbol = self.constant(shape), self.pick(*"+-*/")
        low, high = self.pick(None, 0, 1, -300, c), self.pick(6, 300, 2.5, self.constant(shape))
        forms = f"({x} {symbol} {c})", f"({c} {symbol} {x})", f"(-{x})"
        bound, extremum = (
            self.pick(0, -0.0, 3, 2.5, "array([0.0])"),
            self.pick("maximum", "minimum"),
        )
        bounded = f"{extremum}({self.pick(f'{x}, {bound}', f'{bound}, {x}')})"
        return self.pick(*forms, *forms[:2], f"clip({x}, {low}, {high})", f"np.rint({x})", bounded)

    def partner(self, x, shape):
        """A new input that broadcasts, x itself, or a constant."""
        tail = [self.pick(n, n, 1) for n in shape[self.pick(0, 0, 1) :]]
        tail = [n + 2 * self.chance(60) for n in tail]
        if self.chance(3):
            return self.constant(shape)
        if len(x) < 200 and self.chance(3):
            return self.pick(x, f"flip({x})") if shape else x
        dtype = self.number() if self.chance(3) or self.dtype.kind == "c" else self.dtype
        return f"{self.input(tail[::-1], dtype)}.T" if self.chance(3) else self.input(tail, dtype)

    def between(self, x, shape):
        a, b = self.random.sample([x, self.partner(x, shape)], 2)
        comparison = self.pick("==", "!=", "<", "<=", ">", ">=")
        return self.pick(
            *[f"({a} {self.pick(*'+-*/')} {b})"] * 3,
            f"({a} {comparison} {b})",
            f"where({self.input(shape, 'int8')} {comparison} 9, {x}, "
            f"{self.pick(1, self.input(shape))})",
            self.pick(f"abs({x})", f"floor({x})", f"np.ceil({x})", f"{x}.real", f"conj({x})"),
        )

    def on_integers(self, x, shape):
        other = self.pick(
            0, 1, 3, 8, 70, -1, self.input(shape, self.pick("int8", "uint8", "int32"))
        )
        a, b = self.pick((x, other), (x, other), (other, x))
        axis, order = self.pick(None, self.axis(len(shape))), self.pick("big", "little")
        packing = self.pick("packbits", "unpackbits")
        return self.pick(
            *[f"({a} {self.pick('&', '|', '^', '<<', '>>', '//', '%')} {b})"] * 4,
            f"(~{x})",
            f"{packing}({x}, {axis}, bitorder='{order}')" if math.prod(shape) and shape else x,
        )

    def assign(self, x, shape):
        items = ", ".join(self.subscript(n) for n in shape[: self.random.randint(1, 3)]) or "..."
        part = evaluate(f"{x}[{items}]", self.inputs)
        values = self.input(part[0].shape[self.chance(3) :], part[0].dtype) if part else 1
        return f"assign({x}, s_[{items}], {self.pick(values, values, 7)})"

    def take_otherwise(self, x, shape):
        if not shape or not math.prod(shape):
            return x
        axis = self.random.randrange(len(shape))
        if self.chance(2):
            indices = self.pick(self.input([7], "int8"), self.integers(-99, 99, 9))
            return f"take({x}, {indices}, {axis}, mode='{self.pick('clip', 'wrap')}')"
        wanted = [5 if i == axis else self.pick(n, n, 1) for i, n in enumerate(shape)]
        return f"take_along_axis({x}, {self.input(wanted, 'int32')} % {shape[axis]}, {axis})"

    def cast(self, x, shape):
        dtype = self.number()
        code = np.dtype(dtype).newbyteorder("S" if shape else "=").str
        spelling = self.pick(f"np.{dtype}", f'"{dtype}"', repr(code))
        return f"{x}.astype({spelling})"

    def view(self, x, _shape):
        dtype = self.pick("uint8", "int16", "uint32", "int64")
        return self.pick(f"ascontiguousarray({x}).view('{dtype}')", f"{x}.byteswap()")

    def expression(self):
        extents = [1, 2, 3, 3, 4, 5, 6, 8, 17, 33] * 5 + [0]
        text = self.input(self.random.choices(extents, k=self.pick(0, 1, 2, 2, 3, 3, 4)))
        steps = [self.transpose, self.flip, self.index, self.reshape, self.concatenate, self.split]
        steps += [self.take, self.move_axes, self.repeat, self.stack, self.pad, self.rearrange]
        steps += [self.arithmetic, self.arithmetic, self.cast, self.cast, self.view]
        steps += [self.between, self.between, self.on_integers, self.assign, self.take_otherwise]
        computed = False
        for left in reversed(range(self.random.randint(1, 8))):
            arrays = evaluate(text, self.inputs)
            if not arrays or arrays[0].size > 20000:
                break
            x, step = arrays[0], self.random.choice(steps)
            if x.dtype.kind == "c" and step in (self.arithmetic, self.cast, self.between):
                continue
            if step == self.on_integers and x.dtype.kind not in "biu":
                continue
            if step == self.view and computed:  # it would show the payloads of NaNs
                continue
            longer = step(text, x.shape) + ("[-1]" if left and step == self.split else "")
            if step == self.cast and not is_defined(x, evaluate(longer, self.inputs)):
                continue
            if forgets_byte_order(x, evaluate(longer, self.inputs)):
                continue
            text = longer
            computed |= step in (
                self.arithmetic,
                self.between,
                self.cast,
                self.concatenate,
                self.stack,
            )
        return text


def forgets_byte_order(x, results):
    """NumPy's scalars do, and a result of rank 0 may be one."""
    swapped = not x.dtype.isnative
    return bool(results) and results[0].ndim == 0 and swapped


def is_defined(x, cast):
    """Whether NumPy defines this cast of x."""
    if not cast or x.dtype.kind != "f" or cast[0].dtype.kind not in "iu":
        return True
    with np.errstate(all="ignore"):
        limits, wide = np.iinfo(cast[0].dtype), x.astype("float64")
        return bool(np.all((wide > limits.min) & (wide < limits.max) | (wide == 0)))
