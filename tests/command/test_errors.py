"""Wrong expressions and wrong calls: exit status 2, and a message that names the values."""

import subprocess

import numpy as np
import pytest

BIG = 2**62

# The expression, the text that the caret is under, and the message.
EXPRESSIONS = [
    ("transpose(x, (0, 0))", "transpose", "transpose: axis 0 is repeated in (0, 0)"),
    ("flip(x, (1, -1))", "flip", "flip: axis 1 is repeated in (1, -1)"),
    ("flip(x, axis=2)", "2)", "flip: axis 2 is out of range for rank 2"),
    ("x.transpose(0)", "transpose", "axes (0,) do not match shape (4, 6)"),
    ("split(x, 4, 1)", "split", "extent 6, which does not divide into 4 equal parts"),
    ("split(x, 0)", "split", "needs at least one part, not 0"),
    ("split(x[:0], 65537)", "split", "65537 parts are above the limit of 65536"),
    (
        "split_sizes(x, [1, 2])",
        "split_sizes",
        "sizes (1, 2) add up to 3 but axis 0 of shape (4, 6)",
    ),
    ("split_sizes(x, [-1, -1])", "split_sizes", "only one may be -1"),
    (f"split_sizes(x, [{BIG}, {BIG}])", "split_sizes", "overflows"),
    ("x.reshape(-1, -1)", "reshape", "shape (-1, -1) leaves two extents open"),
    ("x.reshape(5, 5)", "reshape", "shape (4, 6), with 24 elements, cannot become (5, 5)"),
    (f"x.reshape({BIG}, 4)", "reshape", "overflows"),
    (f"x.reshape({BIG * 4})", str(BIG * 4), "overflows"),
    (f"x[{BIG} * 2]", "* 2", "overflows"),
    ("x.reshape((1,) * 63 + (4, 6))", "reshape", "65"),
    (
        "concatenate([x, x, x[:, 1:]])",
        "concatenate",
        "concat: input 2 has shape (4, 5) but input 0 has (4, 6); only axis 0 may differ",
    ),
    ("concatenate(3)", "3", "needs a list such as [a, b], not an integer"),
    ("x[None, None].transpose(1, 2)", "transpose", "or exchange two with swapaxes"),
    ("x.view(6, 4)", "6", "for a shape, use reshape"),
    ("x[:, :5].view('f8')", "view", "last axis of float32 (4, 5) does not divide into float64"),
    ("x + x.T", "+", "shapes (4, 6) and (6, 4) do not broadcast together"),
    ("x ** 2", "**", "** is not supported on arrays"),
    ("x - [1, 2]", "-", "shapes (4, 6) and (2,) do not broadcast"),
    ("x - [[1], [1, 2]]", "[1, 2]", "lists differ in length"),
    ("x.astype('u1') + 300", "+", "the integer 300 is out of range for uint8"),
    ("x.astype('flaot32')", "'fl", "unknown type 'flaot32'; did you mean 'float32'?"),
    ("x.astype('c8') > 2", ">", "an operand of type complex64 is not supported"),
    ("x[[0], [1]]", "[1]", "write x[rows][:, columns]"),
    ("x[[True] * 4]", "[True", "a mask of bools is not supported"),
    (
        "take(x, [0, 9], 1)",
        "take",
        "index 9, at position 1, is out of range for axis 1 of extent 6",
    ),
    ("take(x, [0], 0, mode='fill')", "'fill'", "this mode is not supported"),
    ("pad(x, 1, 'mean')", "'mean'", "not supported; it must be 'constant', 'edge'"),
    ("pad(x, (1, 2, 3))", "(1,", "shape (3,) does not broadcast to (2, 2)"),
    ("pad(x.astype('i1'), 1, constant_values=(200, 1))", "pad", "200 is out of range for int8"),
    ("stack([x], dtype='i4')", "stack", "would change its kind, from float32 to int32"),
    ("concat([x.astype('u1'), x.astype(bfloat16), x.astype('f2')])", "concat", "no type holds"),
    ("x.unsqueeze(0)", "uns", "did you mean 'expand_dims'?"),
    ("x * 1.1**2", "**", "this power is not supported"),
    ("pad(x, -1)", "pad", "the width -1 on axis 0 is negative"),
    ("rearrange(x, 'a b -> a c')", "rearrange", "'b' stands on one side only"),
    ("rearrange(x, '(a b) c -> a b c')", "rearrange", "two parts of unknown size"),
    ("rearrange(x, '(a b) c -> a b c', a=3)", "rearrange", "is not a multiple of 3"),
    ("x + full((9999, 9999, 1, 1), 2.)", "+", "passes the limit of 33554432"),
    ("x[4]", "4", "4 is out of range for axis 0 of shape (4, 6)"),
    ("x[0, 1, 2]", "2", "too many indices for shape (4, 6)"),
    ("x[::0]", "0", "step of a slice is 0"),
    ("x[1.5]", "1.5", "a float is not supported"),
    ("x[: 4 / 2]", "4 /", "a slice needs integers or None, not a float"),
    ("x[1 // 0]", "//", "divides by zero"),
    ("x[007]", "007", "007 is not a number in Python"),
    ("flip(y)", "y", "unknown name 'y'; did you mean 'x'?"),
    ("np.flop(x)", "flop", "'flop' is unknown or not supported; did you mean 'flip'?"),
    ("tranpsoze(x)", "tran", "did you mean 'transpose'?"),
    ("flip(image)", "image", "unknown name 'image'; the inputs have names such as 'x'"),
    ("cat([x, x])", "cat", "did you mean 'concat'?"),
    ("x.flip(0)", "flip", "flip is a function, not a method"),
    ("flip(x, axes=0)", "axes", "'axes' is unknown or not supported; it takes m, axis"),
    ("flip(x, 0, axis=0)", "axis", "axis is given twice"),
    ("flip(x, 0, 1)", "1", "takes at most 2 arguments, not 3"),
    ("split(x)", "split", "indices_or_sections is missing"),
    ("flip(x, 'a')", "'a'", "axis needs an integer, not a string"),
    ("flip(x, \u22121)", "\u2212", "unexpected character U+2212"),
    ("flip(x 0)", "0", "expected ',' or ')', not '0'"),
    ("flip(x", "", "the expression ends here"),
    ("x.shape", "x.shape", "needs an array, not an integer"),
    ("", "", "expected a value"),
]


@pytest.mark.parametrize(("text", "place", "message"), EXPRESSIONS)
def test_wrong_expression(restride, text, place, message):
    first, shown, caret = restride.refusal("explain", text, "float32:4,6").splitlines()
    column = text.index(place) + 1 if place else len(text) + 1
    assert first.startswith(f"restride: column {column}: ")
    assert message in first
    assert (shown, caret) == ("  " + text, " " * (column + 1) + "^")


def test_no_other_function_is_suggested_for_a_name_of_numpys(restride):
    calls = [f"{name}(x)" for name in dir(np)] + [f"x.{name}()" for name in dir(np.ndarray)]
    calls += [f"x.astype('{name}')" for name in ("float128", "float8", "int4", "complex32")]
    for text in (text for text in calls if "__" not in text):
        done = subprocess.run([restride.path, "explain", text, "int8:4"], capture_output=True)
        assert b"did you mean" not in done.stderr, done.stderr


def test_a_long_line_is_shown_around_the_error(restride, tmp_path):
    (tmp_path / "job.txt").write_text("# a job\n(" + "x, " * 100 + "y" + ", x" * 100 + ")\n")
    first, shown, caret = restride.refusal("explain", "@job.txt", "bool:1").splitlines()
    assert "line 2, column 302" in first
    assert shown[caret.index("^")] == "y"
    assert len(shown) < 110


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Usage:"),
        ("rum", "unknown command 'rum'"),
        ("run x a.npy", "needs -o FILE"),
        ("run x -o b.npy", "unknown name 'x'"),
        ("run -o b.npy", "an expression and its inputs are needed"),
        ("run x a.npy -o", "-o needs a value"),
        ("run x x=a.npy a.npy -o b.npy", "two inputs are named 'x'"),
        ("run y y=a.npy y=a.npy -o b.npy", "two inputs are named 'y'"),
        ("run x x= -o b.npy", "names no file"),
        ("run x x=int8:4 -o b.npy", "run needs a file"),
        ("run split(x,2) a.npy -o b.npy", "gives 2 outputs, but -o names 1"),
        ("run x,x a.npy -o b.npy -o ./b.npy", "are the same file"),
        ("run x a.npy -o b.npy --threads 0", "--threads is '0'"),
        ("run x a.npy -o b.npy --threads=two", "--threads is 'two'"),
        ("run x a.npy -o b.npy --backend tpu", "no back end 'tpu'"),
        ("run x a.npy -o b.npy --fast", "run has no option --fast"),
        ("explain x a.npy -o b.npy", "explain has no option -o"),
        ("explain x x=float33:4", "unknown type 'float33'"),
        ("explain x x=float32:4x4", "a shape is written like"),
        (f"explain x x=float32:{BIG},2", "overflows"),
        (f"explain x x=float32:{BIG * 4}", "overflows"),
        ("explain concatenate([a,b]) a=bfloat16:1 b=float16:1", "no type holds both"),
        ("run a,b a=- b=- -o b.npy -o c.npy", "only one input can be the standard input"),
        ("run x[x+1] a.npy -o b.npy", "index 4, at position 3, is out of range"),
        ("info", "info needs a file"),
        ("devices all", "takes no arguments"),
    ],
)
def test_wrong_call(restride, line, message):
    np.save("a.npy", np.arange(4))
    assert message in restride.refusal(*line.split())


def test_many_operations_of_high_rank_are_refused(restride):
    text = "[" + "unstack(x)[0], " * 20 + "]"
    assert "add up to at most 8388608" in restride.refusal(
        "explain", text, "int8:60000" + ",1" * 63
    )


def test_an_output_too_large_for_memory(restride):
    message = restride.refusal("bench", "x", f"x=uint8:{2**55}", status=1)
    assert f"out of memory: could not allocate {2**55} bytes" in message
