"""Random programs of PyTorch code, plain against fused. Each runs on several shapes and strides,
so that recipes serve some of the calls."""

import collections
import contextlib
import random
import textwrap

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

import restride
from oracle import scaled_range
from restride._torch import dispatch
from templates import Filler

pytestmark = pytest.mark.filterwarnings("ignore")

FLOATS = ["torch.float16", "torch.bfloat16", "torch.float32", "torch.float32", "torch.float64"]
INTEGERS = ["torch.uint8", "torch.int8", "torch.int16", "torch.int32", "torch.int64"]

WORDS = {
    "d": ["0", "1", "-1", "-1", "-2", "2"],
    "n": ["1", "2", "2", "3"],
    "t": [*FLOATS, *INTEGERS, "torch.bool"],
    "f": [*FLOATS, "torch.float8_e4m3fn", "torch.float8_e5m2", "torch.complex64"],
    "c": [
        *("0", "1", "2", "3", "-1", "255", "300", "2049", "65536", "16777217", "True", "0.0"),
        *("-0.0", "0.1", "0.18215", "127.5", "1e-8", "-2.5", "1.00048828218", "float('inf')"),
        *("np.float64(0.3)", "np.int64(7)"),
    ],
    "o": [
        *("{c}", "{c}", "{v}", "{v}", "y", "y.to({f})", "torch.tensor({c})", "z", "z[None]"),
        *("torch.tensor([{c}])", "torch.tensor({c}, dtype={t})", "{v}[..., :1]", "{v}.flip(-1)"),
    ],
    "m": ["({v} > {c})", "(y <= z)", "(torch.arange({v}.shape[-1]) % 3 == 0)", "(x != x)"],
    "k": ["i", "i[:2]", "torch.tensor([1, 0, 1])", "torch.tensor([0])", "(i - 1)", "i.int()"],
    "i": [
        *("0", "-1", "1:", ":-1", "::2", "..., 0", "..., 1::2", "None", ":, None", "0, ..., :2"),
        *("...", "[1, 0]", "..., [1, 0]", ":, [0, 1], [1, 0]", "0, :, [1, 0]", "{k}", "..., {k}"),
        *("{k}, :, {k}", "{k}[:, None], {k}", "i[0]", ":, i[1]", "True"),
        *(": x.shape[0] // 2", "..., x.shape[-1] - 2 :", "..., {m}", "{m}", "np.array([1, 1])"),
    ],
    "step": [
        *("{v} + {o}", "{o} + {v}", "{v} - {o}", "{o} - {v}", "{v} * {o}", "{o} * {v}", "-{v}"),
        *("{v} / {o}", "{o} / {v}", "{v} // {n}", "{v} % -{n}", "{v} ** 2", "abs({v})", "~{v}"),
        *("{v} & {o}", "{v} | {o}", "{v} ^ {o}", "{v} << {o}", "{v} >> {o}", "{c} >> {v}"),
        *("{v} == {o}", "{v} != {o}", "{v} < {o}", "{v} <= {o}", "{o} > {v}", "{v} >= {o}"),
        *("torch.mul({c}, {v})", "torch.div({c}, {v})", "{v}.add({o}, alpha={n})", "{v}.square()"),
        *("{v}.div(-{n}, rounding_mode='trunc')", "{v}.div({n}, rounding_mode='floor')"),
        *("{v}.bitwise_left_shift({o})", "{v}.bitwise_right_shift({o})", "{v}.reciprocal()"),
        *("{v}.clamp({c}, {c})", "{v}.clamp(min={c})", "{v}.clamp_max({c})", "{v}.clamp_min({c})"),
        *("{v}.clamp(y, z) + 0", "torch.maximum({v}, y) + 0", "torch.min({v}, z) + 0"),
        *("{v}.round()", "{v}.floor()", "{v}.ceil()", "{v}.trunc()", "F.relu({v})", "F.relu6({v})"),
        *("torch.where({m}, {o}, {o})", "{v}.masked_fill({m}, {c})", "{v}.nan_to_num()"),
        *("{v}.nan_to_num({c}, {c})", "{v}.isnan()", "{v}.isinf()", "{v}.isfinite()"),
        *("{v}.logical_and(y)", "{v}.logical_or(z)", "{v}.logical_xor(y)", "{v}.logical_not()"),
        *("{v}.tril({d})", "{v}.triu({d})", "{v}.to({f})", "{v}.to({f}).float()", "{v}.bool()"),
        *("{v}.nan_to_num().clamp(-1000, 1000).to({t})", "{v}.float().type_as(y.half())"),
        *("{v}.to(torch.complex64).conj().imag", "{v}.to(torch.complex64).conj_physical()"),
    ],
    "view": [
        *("{v}[{i}]", "{v}[{i}]", "{v}[{i}]", "{v}.transpose({d}, {d})", "{v}.mT", "{v}[0].t()"),
        *("{v}.permute(2, 0, 1)", "{v}.movedim({d}, {d})", "{v}.reshape(-1, {v}.size(-1))"),
        *("{v}.view(-1)", "{v}.flatten({d})", "{v}.ravel()", "{v}.unflatten(-1, (-1, {n}))"),
        *("{v}.unsqueeze({d})", "{v}.squeeze()", "{v}[:1].squeeze({d})", "{v}.narrow({d}, 1, {n})"),
        *(
            "{v}.contiguous()",
            "{v}.detach()",
            "{v}.data",
            "{v}.bool(memory_format=torch.contiguous_format)",
            "{v}.expand({n}, *{v}.shape)",
        ),
        *("{v}[:1].expand_as({v})", "{v}.chunk({n}, {d})[-1]", "{v}.split({n}, {d})[0]"),
        *("{v}.split([1, {v}.shape[-1] - 1], -1)[1]", "{v}.unbind({d})[1]", "{v}.diagonal({d})"),
        *("{v}.tensor_split({n}, {d})[0]", "{v}.unfold({d}, {n}, {n})", "{v}.unsafe_chunk(2)[0]"),
        *("torch.einsum('abc->cab', {v})", "{v}.to(memory_format=torch.contiguous_format)"),
        *("{v}[None].contiguous(memory_format=torch.channels_last)", "{v}.to('cpu', copy=True)"),
        *("torch.from_numpy({v}.numpy())", "torch.from_numpy({v}.numpy().T)", "torch.tensor({v})"),
        *("torch.view_as_real(torch.view_as_complex({v}[..., :2].float().contiguous()))",),
        *(
            "x.view(torch.uint8)",
            "x[:, i[0] : i[0] + 2]",
            "({v} if {v}.is_contiguous() else {v}[0])",
        ),
    ],
    "move": [
        *(
            "{v}.clone()",
            "pad_sequence([{v}[1:], {v}], {d} > 0, 2.0)",
            "torch.cat([{v}, y], {d})",
            "torch.stack([{v}, {v}], {d})",
        ),
        *("torch.cat([{v}, torch.zeros({v}.shape)])", "torch.cat([torch.tensor([]), {v}])"),
        *("{v}.flip({d})", "{v}.roll({n})", "{v}.roll((1, -2), (0, -1))", "{v}.rot90({n}, (1, 2))"),
        *("{v}.repeat({n}, 1, 1, 2)", "{v}.tile({n})", "{v}.repeat_interleave({n}, {d})"),
        *("F.pad({v}, ({d}, {n}))", "F.pad({v}, (1, 0, {d}, {d}), value={c})"),
        *("F.pad({v}, (0, -{v}.shape[-1] % 8))", "F.pad({v}, (1, 1), '{mode}')"),
        *("F.pad({v}, (1, 0, 1, 1), '{mode}')", "F.pad({v}[None], (1,) * 6, '{mode}')"),
        *("F.pixel_shuffle({v}.repeat(4, 1, 1), 2)", "F.pixel_unshuffle({v}[:, :2, :4], 2)"),
        *("F.channel_shuffle({v}.repeat(1, 2, 1), 2)", "F.unfold({v}, (2, {n}), {n}, 1, {n})"),
        *("F.interpolate({v}{batch}, scale_factor={scale}, mode='{nearest}')",) * 2,
        *("F.interpolate({v}{batch}, size={size}, mode='{nearest}')",) * 2,
        *("{v}.index_select({d}, {k})", "{v}.gather({d}, {k}.long().expand(2, 2, -1))"),
        *("F.embedding({k}, {v}[0])", "{v}.take({k})", "F.one_hot({k}, 3)", "TABLE[{k}]"),
        *("{v}.index_fill({d}, torch.tensor([1]), {c})", "TABLE[:, : x.shape[-1]] * {v}"),
        *("{v}.index_copy(0, torch.tensor([1, 0]), {v}[:2])", "{v}.new_full((2,), {c})"),
        *("torch.zeros_like({v})", "torch.ones_like({v}, dtype={t})", "torch.full_like({v}, {c})"),
        *("{v}.new_zeros({v}.shape)", "{v}.new_ones(2)", "torch.empty_like({v}).copy_(y > 1)"),
        *("{v}.new_empty({v}.shape).fill_({c})", "torch.zeros(x.shape, dtype={f}).copy_({v})"),
    ],
    "mode": ["reflect", "replicate", "circular"],
    "nearest": ["nearest", "nearest-exact"],
    "batch": ["", "[None]", "[None, None]"],
    "scale": ["2", "3", "0.5", "1.7", "2.01"],
    "size": ["1", "7", "41", "82"],
    "statement": [
        *("{v} += {o}", "{v} -= {o}", "{v} *= {o}", "{v} /= {o}", "{v} >>= 1", "{v} &= {o}"),
        *(
            "{v}[{i}] = {c}",
            "{v}[{i}] = z.bool()",
            "{v}[{i}] *= 2",
            "{v}[{i}] = x.to({v}.dtype)[0, 0]",
        ),
        *("{v}.zero_()", "{v}.clamp_({c}, {c})", "{v}.masked_fill_({m}, {c})", "{v}.neg_()"),
        *(
            "{v}.unsqueeze_({d})",
            "{v}.transpose_(0, -1)",
            "torch.mul(y, 2, out={v}) if {v}.shape == y.shape else 0",
        ),
    ],
}
TABLE = torch.arange(5 * 2000.0).reshape(5, 2000)
NAMES = {"np": np, "torch": torch, "F": F, "pad_sequence": pad_sequence, "TABLE": TABLE}


class TorchProgramWriter(Filler):
    bias = 3

    def function(self, kinds):
        lines = []
        for kind in kinds:
            if kind == "statement":  # on a variable, and with no operand that it overlaps
                target, others = self.rng.choice(self.variables[1:]), self.variables
                self.variables = ["x"]
                lines.append(self.rng.choice(WORDS[kind]).replace("{v}", target).format_map(self))
                self.variables = others
            else:
                lines.append(f"v{len(self.variables)} = {self[kind]}")
                self.variables.append(f"v{len(self.variables)}")
        body = "\n".join([*lines, f"return {', '.join(self.variables[1:])},"])
        return "def f(x, y, z, i):\n" + textwrap.indent(body, "    ")


def random_tensor(rng, dtype, shape):
    """Long enough for PyTorch's vector loops and their remainders."""
    generator = np.random.default_rng(rng.getrandbits(32))
    values = generator.normal(size=shape) * 10.0 ** generator.integers(-2, 5, shape)
    special = [0, 1, 2, 7, 32768] + [-0.0, 0.5, 2.5, np.nan, -np.inf] * dtype.is_floating_point
    values = np.where(generator.random(shape) < 0.2, generator.choice(special, shape), values)
    x = torch.from_numpy(np.asarray(values))
    x = x.to(dtype) if dtype.is_floating_point else x.long().to(dtype)
    return x.mT.contiguous().mT if shape and rng.random() < 0.3 else x


def bits(x):
    wide = torch.view_as_real(x.resolve_conj()) if x.is_complex() else x.resolve_neg()
    if wide.is_floating_point():
        wide = wide.double()
        wide = torch.where(wide.isnan(), np.nan, wide)
    return type(x), x.dtype, x.shape, wide.numpy().tobytes()


def outcome(function, arguments):
    copies = [x.clone() for x in arguments]
    try:
        results = [bits(x) for x in function(*copies)]
    except Exception as error:
        return error
    return results if [*map(bits, copies)] == [*map(bits, arguments)] else "changes its arguments"


def check(seed, kinds, counts):
    """Gives a program that differs, or None."""
    rng = random.Random(seed)
    exec(source := TorchProgramWriter(rng, WORDS).function(kinds), names := dict(NAMES))
    dtypes = [eval(rng.choice(WORDS["t"])) for _ in range(3)]
    fused, shape = restride.fuse(names["f"]), [2, 4, 18]
    for _ in range(4):
        arguments = [*map(random_tensor, [rng] * 3, dtypes, [shape, shape, []])]
        arguments.append(torch.tensor([rng.randrange(2) for _ in range(3)]))
        with torch.inference_mode() if seed % 8 == 0 else contextlib.nullcontext():
            plain = outcome(names["f"], arguments)
            got = outcome(fused, arguments) if type(plain) is list else None
        if got is None or isinstance(got, restride.UnsupportedError):
            counts["refused"] += got is not None
            break
        counts["traced"] += 1
        if got != plain:
            error = "" if type(got) is list else got
            return f"{source}\n# seed {seed}, {dtypes}, {shape}: {error}"
        shape[rng.choice([0, 2, 2, 2])] += rng.choice([1, 2, 6])
    counts["by recipe"] += fused.cache_info().misses - fused._traces
    return None


PROGRAMS = {
    "one step": (["step"], 1500),
    "one view": (["view"], 300),
    "one move": (["move"], 700),
    "chains": (["view", "step", "move", "view"], 400),
    "writes": (["step", "view", "view", "statement", "view", "statement"], 800),
}


def test_random_programs(monkeypatch):
    used, counts, wrong = set(), collections.Counter(), []
    for name, translate in dispatch.OPERATORS.items():

        def noting(*args, _name=name, _translate=translate, **keywords):
            result = _translate(*args, **keywords)
            used.add(_name)
            return result

        monkeypatch.setitem(dispatch.OPERATORS, name, noting)
    for kinds, count in PROGRAMS.values():
        seeds = scaled_range(count)
        wrong += filter(None, (check(seed, kinds, counts) for seed in seeds))
    assert not wrong, f"{len(wrong)} differ:\n" + "\n\n".join(sorted(wrong, key=len)[:12])
    assert not (unused := dispatch.OPERATORS.keys() - used), unused
    assert counts["traced"] > 10 * counts["refused"], counts
    assert counts["by recipe"] > counts["traced"] / 5, counts
