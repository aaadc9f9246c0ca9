// Steps between tensors, on integers, on complex numbers and on 8-bit floats.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as restride from 'restride';
import { compare, Random, randomJob, range } from './chains.js';

const { plan, run } = restride;
const SCALE = Number(process.env.TEST_SCALE ?? 1);
const random = new Random(0);

test('a mean and a scale that are inputs', () => {
  const x = random.tensor('uint8', [90, 3]);
  const [mean, scale] = [Float32Array.of(123.7, 116.3, 103.5), Float32Array.of(58.4, 57.1, 57.4)];
  const inputs = { x, mean: { data: mean }, scale: { data: scale } };
  const wanted = Float32Array.from(range(270), i => {
    const channel = Math.floor(i / 90);
    return Math.fround(x.data[(i % 90) * 3 + channel] - mean[channel]) / scale[channel];
  });
  assert.deepEqual(run('((x - mean) / scale).T', inputs).data, wanted);
});

test('integers never trap', () => {
  const inputs = {
    a: { data: Int32Array.of(7, -7, -(2 ** 31), 5) },
    b: { data: Int32Array.of(0, 2, -1, 40) },
  };
  assert.deepEqual(
    run('a // b, a % b, a << b, a >> b', inputs).map(({ data }) => [...data]),
    [
      [0, -4, -(2 ** 31), 0],
      [0, 1, 0, 5],
      [7, -28, 0, 0],
      [7, -2, -1, 0],
    ],
  );
});

test('a conjugate transpose, 8-bit floats, and writing into a part', () => {
  const z = { data: Float32Array.of(1, 2, 3, 4, 5, 6, 7, 8), dtype: 'complex64', shape: [2, 2] };
  assert.deepEqual([...run('conj(z).T * 2', { z }).data], [2, -4, 10, -12, 6, -8, 14, -16]);
  const w = { data: Uint8Array.of(0x38, 0xc4, 0x7e, 0x01), dtype: 'float8_e4m3fn' };
  assert.deepEqual([...run("w.astype('float32')", { w }).data], [1, -3, 448, 2 ** -9]);
  assert.deepEqual([...run("w.astype('float8_e5m2')", { w }).data], [0x3c, 0xc2, 0x5f, 0x18]);
  const x = { data: Uint8Array.of(1, 2) };
  assert.deepEqual(
    [...run("assign(full(5, 9, 'uint8'), s_[1::2], x)", { x }).data],
    [9, 1, 9, 2, 9],
  );
});

test('shapes that do not broadcast are both named', () => {
  const x = { dtype: 'uint8', shape: [2, 3] };
  assert.throws(() => plan('x + x.T', { x }), /shapes \(2, 3\) and \(3, 2\) do not broadcast/);
});

/** Each gives the text of a step between two integer tensors. None makes a NaN. */
const STEPS = [
  (r, a, b) => `${a} ${r.pick(['+', '-', '*', '&', '|', '^', '<<', '>>', '//', '%'])} ${b}`,
  (r, a, b) => `${a} ${r.pick(['==', '!=', '<', '<=', '>', '>='])} ${b}`,
  (r, a, b) => `${r.pick(['minimum', 'maximum'])}(${a}, abs(${b}))`,
  (r, a, b) => `where(${b} > 9, ${a}, ~${b})`,
  (r, a, b) => `${a}.astype('float32') * 0.3 ${r.pick([...'+-*'])} ${b}.astype('float32') * 7`,
  (r, a, b) => `(floor(${a}.astype('float32') / 3) / (${b} | 1)).astype('float16')`,
  (r, a, b) => `unpackbits(packbits(${a} < ${b}, -1), -1, bitorder='little')`,
];

test('random chains that are combined with another tensor', () => {
  const integers = ['uint8', 'int8', 'uint16', 'int16', 'int32'];
  for (const seed of range(400 * SCALE)) {
    const r = new Random(seed);
    const job = randomJob(restride, seed, 3000);
    const moved = [run(job.expression, job.inputs)].flat()[0];
    if (!moved.data.length) continue;
    const shape = moved.shape.map(extent => r.pick([extent, extent, 1]));
    const turns = r.word() % 2;
    const inputs = {
      x: r.tensor(r.pick(integers), job.inputs.x.shape),
      y: r.tensor(r.pick(integers), turns ? shape.reverse() : shape),
    };
    const x = job.expression + (job.expression.startsWith('array_split') ? '[0]' : '');
    const operands = r.shuffled([`${x}.astype('${inputs.x.dtype}')`, turns ? 'y.T' : 'y']);
    compare(restride, { expression: r.pick(STEPS)(r, ...operands), inputs });
  }
});
