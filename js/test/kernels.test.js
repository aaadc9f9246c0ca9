// The vector kernels against the reference back end, bit for bit.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as restride from 'restride';
import { compare, Random, randomJob, range, REALS } from './chains.js';

const { plan, run, RestrideError } = restride;
const SCALE = Number(process.env.TEST_SCALE ?? 1);
const SIZED = ['uint8', 'uint16', 'uint32', 'uint64', 'complex128'];
const random = new Random(0);

function check(expression, dtype, shape) {
  assert.ok(compare(restride, { expression, inputs: { x: random.tensor(dtype, shape) } }));
}

test('the kernels are the vector ones', () => {
  assert.match(plan('x.T', { x: { dtype: 'uint8', shape: [2, 2] } }).explain(), /simd128 kernels/);
});

test('transposes of every element size, with every kind of edge', () => {
  const sides = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 64, 70];
  for (const size of [1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 40]) {
    for (const rows of sides) {
      for (const columns of sides) check('x.transpose(1, 0, 2)', 'uint8', [rows, columns, size]);
    }
  }
});

test('reversals', () => {
  for (const size of [1, 2, 3, 4, 6, 8, 12, 16]) {
    for (const count of range(70)) check('flip(x, 1)', 'uint8', [2, count + 1, size]);
  }
});

test('planes, in both directions and mirrored', () => {
  for (const dtype of SIZED) {
    for (const planes of [2, 3, 4, 5, 6, 7, 8, 9]) {
      for (const count of [1, 15, 16, 17, 131]) {
        for (const expression of ['x.T', 'x[::-1].T', 'unstack(x, axis=1)']) {
          check(expression, dtype, [count, planes]);
        }
        for (const expression of ['x.T', 'x[:, ::-1].T']) check(expression, dtype, [planes, count]);
      }
    }
  }
});

test('transposes beyond the cache', () => {
  check('x.T', 'float32', [1500, 1419]);
  check('x.T', 'complex128', [1024, 520]);
  check('x.transpose(0, 2, 1)', 'uint64', [3, 700, 512]);
  check('rot90(x)', 'uint32', [900, 801, 3]);
});

test('every float16 is widened, and every rounding to one is right', () => {
  const halves = { data: Uint16Array.from(range(65536)), dtype: 'float16' };
  const expression = "x.astype('float32')";
  assert.ok(compare(restride, { expression, inputs: { x: halves } }));

  // Each lies on, just below or just above a float16 or the midpoint of two.
  const exact = new Uint32Array(run(expression, { x: halves }).data.buffer);
  const tiny = Float32Array.from(range(4096), i => i * 2 ** -25);
  for (const bits of [exact, exact.map(x => x + 0x1000), new Uint32Array(tiny.buffer)]) {
    for (const nudge of [-1, 0, 1]) {
      const x = { data: new Float32Array(bits.map(word => word + nudge).buffer) };
      compare(restride, { expression: "x.astype('float16')", inputs: { x } });
    }
  }
  check("x.astype('float16')", 'float32', [100_000]);
});

test('casts between all real types, and bounds, on any bits', () => {
  for (const from of REALS) {
    // A NaN that is cast to another float may get any payload.
    const tensor = random.tensor(from, [500]);
    const x = from.includes('float')
      ? run('x[keep]', { x: tensor, keep: numbersIn(tensor) })
      : tensor;
    for (const to of REALS) {
      compare(restride, {
        expression: `x.astype('${to}')`,
        inputs: { x: to.includes('float') ? x : tensor },
      });
    }
  }
  for (const step of ['clip(x, -0.0, 7.5)', 'clip(x, -3, 0)', 'rint(x)'])
    check(step, 'float32', [5000]);
});

function numbersIn(x) {
  const { data } = run("x.astype('float64')", { x }, { backend: 'reference' });
  return { data: Int32Array.from(range(data.length).filter(i => !Number.isNaN(data[i]))) };
}

test('random chains', () => {
  for (const [count, elements] of [
    [1000, 60],
    [500, 3000],
    [15, 150_000],
  ]) {
    for (const seed of range(count * SCALE)) compare(restride, randomJob(restride, seed, elements));
  }
});

test('the cases that broke other libraries', () => {
  const cases = JSON.parse(
    readFileSync(new URL('../../tests/cases.json', import.meta.url), 'utf8'),
  );
  let checked = 0;
  for (const { name, expr: expression, inputs: layouts, expect } of cases) {
    const entries = Object.entries(layouts);
    if (expect === 'error' && entries.every(([, { values }]) => !values)) {
      assert.throws(() => plan(expression, layouts), RestrideError, name);
    } else if (
      expect === 'numpy' &&
      entries.every(([, { dtype, values }]) => REALS.includes(dtype) && !values)
    ) {
      const inputs = entries.map(([key, { dtype, shape }]) => [key, random.tensor(dtype, shape)]);
      compare(restride, { expression, inputs: Object.fromEntries(inputs) });
      checked++;
    }
  }
  assert.ok(checked > 15);
});
