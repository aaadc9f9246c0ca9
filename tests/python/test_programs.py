"""Random functions, plain against fused. Each must give the same result, or raise."""

import collections
import copy
import enum
import random
import textwrap

import numpy as np
import pytest
import torch

import restride
from oracle import scaled_range, with_plain_nans
from templates import Filler


class Labelled(np.ndarray):
    """It only adds to its base."""

    gain = 3

    def __array_finalize__(self, source):
        self.offset = getattr(source, "offset", 2)

    def permute(self, *axes):
        return self[::-1]


class Contrary(np.ndarray):
    def __getitem__(self, index):
        return super().__getitem__(-1 - index if type(index) is int else index)

    def __add__(self, other):
        return np.subtract(self, other)

    def transpose(self, *axes):
        return self


class Saturating(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, out=None, **keywords):
        result = getattr(ufunc, method)(*map(np.asarray, inputs), **keywords)
        return np.asarray(np.minimum(result, 9)).view(Saturating)


class Doubling(torch.Tensor):
    def __mul__(self, other):
        return self + self


class Level(enum.IntEnum):
    HIGH = 3


NAMES = {"np": np, "copy": copy, "torch": torch, "Level": Level, "Labelled": Labelled}

NUMBERS = ["0", "2", "3", "0.0", "-0.0", "0.1", "-1", "70000", "True", "1e-8", "Level.HIGH"]
NUMPY = {
    "c": [
        *NUMBERS,
        *("np.float32(0)", "np.float16(-0.0)", "np.int8(2)", "np.float64(0.5)", "np.array(2)"),
        *("[0.0, -0.0]", "np.float32([0, 3])", "np.matrix([[0, 1], [1, 0]])"),
    ],
    "t": ["'f2'", "'f4'", "'f8'", "'>f4'", "'c8'", "None", "{v}.dtype", "float"],
    "i": [
        "0",
        "-1",
        "::-1",
        "..., 0",
        "None",
        "0, 0",
        "...",
        "()",
        "[1, 0]",
        ":, :1",
        "0, ...",
        *("[0, 1], [1, 0]", "[[0], [1]], [1, 0]", "[0], None, [1]", "[0], ..., 1", "..., [1, 1]"),
        *("[True, False]", "..., [False, True]", "x > 2", "..., x[0] > 0", "range(2)", "[]"),
        *("(x > 2).astype(int)", "0, (x > 2).astype('u1')", "(x > 2) * 1, (x < 5) * -1"),
    ],
    "a": [
        *("permute", "contiguous", "numpy", "read", "trace", "sum", "flags", "strides", "real"),
        *("base", "offset", "gain", "A", "astype", "__array_interface__", "__dlpack__", "shape"),
        *("__len__", "is_integer", "filename", "device", "to", "dim", "__dict__", "value"),
    ],
    "k": ["np.ndarray", "np.generic", "np.matrix", "torch.Tensor", "float", "Labelled"],
    "expression": [
        *("{v} + {c}", "{c} - {v}", "{v} * {c}", "{c} * {v}", "{v} / {c}", "{c} / {v}", "-{v}"),
        *("+{v}", "np.maximum({c}, {v})", "np.maximum({v}, {c})", "np.minimum({c}, {v})"),
        *("np.minimum({v}, {c})", "{v}.clip({c}, 5)", "np.clip({v}, None, {c})", "{v}.round()"),
        *("{v}[{i}]", "{v}[{i}]", "{v}.T", "{v}.transpose()", "{v}.copy()", "{v}.ravel()"),
        *("{v}.flatten()", "{v}.reshape(-1, 2)", "{v}.squeeze()", "{v}.astype({t})", "{v}.real"),
        *("{v}.astype({t}, copy=False)", "np.asarray({v})", "np.asanyarray({v}, {t})", "{v}.imag"),
        *("np.array({v}, copy=None)", "np.array([{v}, {v}], {t})", "np.array([{v}, {c}])"),
        *("np.ascontiguousarray({v})", "np.copy({v})", "np.flip({v})", "np.roll({v}, 1)"),
        *("np.pad({v}, 1)", "np.stack([{v}, {v}])", "np.append({v}, {c})", "np.ravel({v})"),
        *("np.full_like({v}, {c})", "np.zeros_like({v}, {t})", "np.atleast_2d({v})"),
        *("np.take({v}, 1)", "np.tile({v}, 1)", "{v}.repeat(2)", "{v}.diagonal()", "{v}.view()"),
        *("{v}.view(np.matrix)", "{v}.permute(1, 0)", "np.add({v}, {c}, dtype='f8')"),
        *("{v} * getattr({v}, 'gain', 1)", "{v} + getattr({v}, 'offset', 0)"),
        *(
            "np.arange(9.0)[(x > 2) * 3]",
            "np.take([5, 6], ({v} > 1) * 1)",
            "{v} ** 2",
            "{v} ** 2.0",
        ),
        *("np.einsum('ij->ji', {v})", "np.einsum('j...i', {v})", "np.block([[{v}], [{v}]])"),
        *("np.array([[{v}], [{v}]], {t})", "np.column_stack([{v}, {v}])", "np.delete({v}, 0, -1)"),
        *(
            "np.nan_to_num({v})",
            "np.tril({v})",
            "np.triu({v}, 1)",
            "np.isnan({v})",
            "np.square({v})",
        ),
        *("np.isfinite({v})", "np.isinf({v})", "np.logical_and({v}, {c})", "np.logical_not({v})"),
        *("np.logical_xor({c}, {v})", "np.logical_or({v}, {v})", "{v}.take(range(1, 2), -1)"),
        *(
            "np.moveaxis({v}, 0, -1)",
            "np.expand_dims({v}, 0)",
            "np.fliplr({v})",
            "np.array({v}, ndmin=3)",
            "np.insert({v}, 1, {c}, -1)",
            "np.diff({v})",
            "np.trunc({v})",
            "copy.copy({v})",
            "copy.deepcopy({v})",
            "np.broadcast_arrays({v}, x)[0]",
            "({v} > 1).astype(np.result_type({v}, {c}))",
        ),
        *("np.concatenate([{v}, {v}], axis=None)", "np.stack(list(reversed({v})))"),
    ],
    "statement": [
        *("{v} += {c}", "{v} *= {c}", "{v} /= {c}", "{v}[{i}] += 1", "{v}[{i}] = {v}"),
        *(
            "{v}[{i}] = {c}",
            "{v}[...] = x > 1",
            "np.copyto({v}, {v})",
            "np.negative({v}, out={v})",
            "{v}.fill(1)",
        ),
        *("{v}.clip(0, 4, out={v})", "{v}.imag = 1", "{v}.flat = 7", "{v}.shape = -1,"),
        *("{v}.flat[0] = 7", "{v}.real *= 2", "{v}.sort()", "{v}.byteswap(True)"),
    ],
    "condition": [
        *("hasattr({v}, '{a}')", "getattr({v}, '{a}', None) is None", "'{a}' in dir({v})"),
        *("isinstance({v}, {k})", "np.isscalar({v})", "np.iterable({v})", "{v}.ndim > 1"),
        *("{v}.dtype == np.float32", "callable({v}.size)", "{v}.size > 2"),
    ],
    "attempt": ["float({v}.ravel()[0])", "{v}.sum()", "{v}.permute", "{v}.reshape(3)", "hash({v})"],
}
TORCH = NUMPY | {
    "c": [*NUMBERS, "torch.tensor([0.5, 3])"],
    "t": ["torch.float16", "torch.bfloat16", "torch.float32", "torch.float64"],
    "i": ["0", "-1", "1:", "..., 0", "None", "0, 0", "...", "[1, 0]", "[[0, 1], [1, 0]]"],
    "a": [*NUMPY["a"], "grad", "is_cuda", "requires_grad", "unsqueeze", "copy"],
    "expression": [
        *("{v} + {c}", "{c} - {v}", "{v} * {c}", "{c} * {v}", "{v} / {c}", "{c} / {v}", "-{v}"),
        *("{v}.clamp({c}, 5)", "{v}.clamp(max={c})", "{v}.round()", "{v}[{i}]", "{v}.clone()"),
        *("{v}.flatten()", "{v}.ravel()", "{v}.reshape(-1, 2)", "{v}.squeeze()", "{v}.to({t})"),
        *("{v}.half()", "{v}.float()", "{v}.detach()", "{v}.contiguous()", "{v}.flip(0)"),
        *(
            "{v}.permute(1, 0)",
            "{v}.unsqueeze(0)",
            "torch.cat([{v}, {v}])",
            "torch.as_tensor(reversed({v}))",
        ),
        *("torch.stack([{v}, {v}], -1)", "torch.as_tensor({v})", "{v}.mT", "{v}.diagonal()"),
        *("np.roll({v}, 1)", "np.pad({v}, 1)", "np.asarray({v})", "np.reshape({v}, (-1,))"),
    ],
    "statement": [
        *("{v} += {c}", "{v} *= {c}", "{v} /= {c}", "{v}[...] = x", "{v}.copy_(x)"),
        *("{v}.mul_(2)", "{v}.data = {v} * 2", "{v}.zero_()", "{v}.data.mul_(2)"),
    ],
    "condition": [*NUMPY["condition"][:7], "torch.is_tensor({v})", "{v}.device.type == 'cpu'"],
}


class ProgramWriter(Filler):
    bias = 2

    def function(self, has_out):
        lines = []
        for number in range(self.rng.randint(1, 4)):
            template = self.rng.choices(
                [
                    "@ = {expression}",
                    "@ = ({expression}) * 2\n{statement}",
                    "@ = {expression}\n{statement}",
                    "@ = {v} * 2 if {condition} else {v}",
                    "try:\n    {attempt}\n    @ = {v}\nexcept Exception:\n    @ = {v} * 3",
                ],
                [6, 1, 2, 2, 0.3],
            )[0]
            first = template.removesuffix("\n{statement}")
            lines.append(first.format_map(self).replace("@", f"v{number}"))
            self.variables.append(f"v{number}")
            lines += [self["statement"]] * (first != template)
        ending = self.rng.choice(OUT_ENDINGS) if has_out else "return {v}, {v}"
        body = "\n".join([*lines, ending.replace("@", self["v"]).format_map(self)])
        return f"def f(x{', out=None' * has_out}):\n" + textwrap.indent(body, "    ")


OUT_ENDINGS = [
    f"if out is None:\n    return @\n{line}\nreturn out"
    for line in ("out[...] = @", "out += @", "out[0] = @[0]", "out[...] = @\nout *= 2", "out = @")
]


def random_array(rng, kind):
    dtype = rng.choice(["f4", "f4", "f8", "f2", "u1", "i2"])
    shape = (2, 2) if kind is np.matrix else rng.choice([(2, 2), (2, 2), (2,), (3, 1, 2)])
    values = [0, 1, 3, 7, 100] + [-0.0, 0.3, -2.5, np.nan, 30000] * (dtype[0] == "f")
    array = np.array(rng.choices(values, k=np.prod(shape)), dtype).reshape(shape)
    if issubclass(kind, torch.Tensor):
        return torch.from_numpy(array).as_subclass(kind)
    return array.view(kind)


def duplicate(x):
    return x.clone() if isinstance(x, torch.Tensor) else x.copy()


def bits(x):
    name = None
    if isinstance(x, torch.Tensor):
        name, x = str(x.dtype)[6:], x.as_subclass(torch.Tensor)
        x = x.float() if x.dtype == torch.bfloat16 else x
    x = np.asarray(x)
    return name or x.dtype.name, x.shape, with_plain_nans(x).astype(x.dtype.name).tobytes()


def outcome(function, x, out):
    try:
        result = function(duplicate(x), **{} if out is None else {"out": duplicate(out)})
    except Exception:
        return None
    return list(map(bits, result if isinstance(result, tuple) else [result]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", [np.ndarray, np.matrix, Labelled, Contrary, Saturating, torch.Tensor, Doubling]
)
def test_random_functions(kind):
    counts, wrong = collections.Counter(), []
    is_plain = kind in (np.ndarray, torch.Tensor)
    for seed in scaled_range(4000 if is_plain else 800):
        rng = random.Random(seed)
        has_out = rng.random() < 0.15
        source = ProgramWriter(rng, TORCH if issubclass(kind, torch.Tensor) else NUMPY).function(
            has_out
        )
        exec(source, names := dict(NAMES))
        x, out = random_array(rng, kind), None
        if has_out and outcome(names["f"], x, None):
            out = names["f"](duplicate(x))
            out = torch.ones_like(out) if torch.is_tensor(out) else np.ones_like(out, subok=False)
        plain = outcome(names["f"], x, out)
        fused = plain and outcome(restride.fuse(names["f"]), x, out)
        counts["invalid" if not plain else "refused" if not fused else "traced"] += 1
        if fused and fused != plain:
            wrong.append(f"{source}\n# {x!r}, seed {seed}")
    assert not wrong, f"{len(wrong)} differ:\n" + "\n\n".join(sorted(wrong, key=len)[:12])
    assert counts["traced"] > counts["refused"] * (0.9 if is_plain else 0.5), counts
