"""`make bench ARGS=--shaders`: counts that are known by reasoning."""

import numpy as np
import pytest

import shader_counts
from shaders import ShaderError, interpreter
from shaders.memory import Binding, Buffer, Dispatch

HEAD = """#version 310 es
precision highp int;
uniform uvec4 args[2];
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer A { uint dst[]; };
layout(std430, binding = 0) buffer B { uvec4 dst4[]; };
layout(std430, binding = 1) buffer C { uint src[]; };
layout(std430, binding = 1) buffer D { uvec4 src4[]; };
shared uint tile[64 * 33];
shared uvec4 tile4[64 * 9];
uint early(uint x) { if (x > 9u) return src[x]; return 0u; }
void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x;
"""


def totals(body, groups=4, sample=4, dst=None):
    bindings = {0: Binding(dst or Buffer(1 << 24), 0, 1 << 24), 1: Binding(Buffer(0), 0, 1 << 24)}
    uniforms = {"args": np.arange(8, dtype=np.uint32)}
    return interpreter.run(
        [Dispatch(HEAD + body + "}", (groups, 1, 1), bindings, uniforms)], sample
    )


def through(array, output, stride):
    return f"{array}[lane * {stride}u] = {output.replace('dst', 'src')}[i]; barrier();" + (
        f"{output}[i] = {array}[(63u - lane) * {stride}u];"
    )


COPY = "dst[i] = src[i];"
FOUR_COPIES = "for (uint k = 0u; k < {}; k++) dst[i + k * 256u] = src[i + k * 256u];"


@pytest.mark.parametrize(
    ("body", "bytes_each", "expected"),
    [
        ("dst4[i] = src4[i];", 16, {"memory": 2, "branches": 0, "other": 0, "traffic": 1}),
        (COPY, 4, {"memory": 8, "shared": 0, "loads": 1, "stores": 1}),
        ("dst4[i] = (src4[i] ^ 5u).wzyx;", 16, {"other": 4}),
        ("dst[i] = src[i * 8u];", 4, {"loads": 1 / 8, "stores": 1, "traffic": 4.5}),
        ("dst[i + 1u] = src[i];", 4, {"loads": 1, "stores": 4 / 5, "traffic": 17 / 16}),
        ("dst[i] = src[2u * i] + src[2u * i + 1u];", 4, {"loads": 0.5, "traffic": 1.5}),
        ("dst[i] = src[lane];", 4, {"traffic": 1}),  # no work group profits from another's loads
        (through("tile", "dst", 32), 4, {"shared": 8, "conflicts": 32}),
        (through("tile", "dst", 33), 4, {"conflicts": 1}),
        (through("tile", "dst", 0), 4, {"conflicts": 1}),
        (through("tile4", "dst4", 8), 16, {"shared": 2, "conflicts": 8}),
        (through("tile4", "dst4", 9), 16, {"conflicts": 1}),
        (f"if (i % 2u == 0u) {COPY} else dst[i] = 0u;", 4, {"memory": 12, "stores": 0.5}),
        (f"if (lane < 32u) {COPY} else dst[i] = 0u;", 4, {"memory": 6, "branches": 4}),
        (f"if (lane >= 32u) return; {COPY}", 2, {"memory": 8, "branches": 8}),
        (f"if (lane % 2u == 0u) tile[lane] = 1u; {COPY}", 4, {"memory": 8}),  # they meet again
        ("dst[i] = early(lane);", 4, {"branches": 4}),
        (FOUR_COPIES.format("4u"), 16, {"memory": 8, "branches": 0}),
        (FOUR_COPIES.format("args[1].x"), 16, {"memory": 8, "branches": 5}),
        (FOUR_COPIES.format("lane % 8u"), 16, {"memory": 14, "branches": 8}),
    ],
)
def test_counts(body, bytes_each, expected):
    row = shader_counts.summarise(totals(body), 256 * bytes_each, 2 * 256 * bytes_each)
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_a_sample_gives_edge_tiles_their_weight():
    found = totals(f"if (gl_WorkGroupID.x % 16u == 15u) {COPY}", groups=4096, sample=256)
    assert found["memory"] == pytest.approx(2 * 64 * 4096 / 16, rel=0.1)


def test_control_flow_and_indexing():
    dst = Buffer(1024, np.zeros(256, np.uint32))
    totals(
        """uint sum = 0u, local[3] = uint[](10u, 20u, 30u);
        for (uint k = 0u; ; k++) { if (k == i % 5u) break; if (k == 1u) continue; sum += k + 1u; }
        switch (i % 4u) { case 0u: sum += 100u; case 1u: sum += 200u; break; default: sum *= 2u; }
        local[i % 3u] += args[i % 2u][i % 4u];
        uvec4 v = args[1];
        v[i % 4u] = 0u;
        dst[i] = bitfieldInsert(sum + local[i % 2u] + v.y, bitfieldExtract(i, 2, 3), 16, 2);""",
        dst=dst,
    )
    for i, got in enumerate(dst.contents):
        total = sum(k + 1 for k in range(i % 5) if k != 1)
        total = (total + 300, total + 200, 2 * total, 2 * total)[i % 4]
        local = [10, 20, 30]
        local[i % 3] += i % 2 * 4 + i % 4
        assert got == total + local[i % 2] + 5 * (i % 4 != 1) | (i >> 2 & 3) << 16


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("dst[i] = floatBitsToUint(sin(float(i)));", "instruction Sin"),
        ("dst[i] = src[i - 1u];", "beyond .* binding 1"),
        ("dst[i] = tile[i * 33u];", "beyond .* tile"),
        ("dst[i / 2u] = i;", "two invocations write word 0"),
        ("if (i == 1u) atomicOr(dst[0], 1u); else dst[i] = i;", "two invocations write word 0"),
        ("dst[i] = missing;", "undeclared"),
    ],
)
def test_errors(body, message):
    dst = Buffer(1 << 24)
    dst.as_bytes()
    with pytest.raises(ShaderError, match=message):
        totals(body, dst=dst)


def test_a_job_that_reads_half_of_each_sector(native):
    case = {"expr": "x[:, :4]", "inputs": {"x": {"dtype": "float32", "shape": [1 << 20, 8]}}}
    row = shader_counts.count(native, case, sample=32, seed=0)
    assert row["traffic"] == pytest.approx(1.5, rel=0.05)
