// Growth, leaks, and the top half of the address space.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import * as restride from 'restride';
import { Scope } from '../dist/scope.js';
import { compare, Random, randomJob, range } from './chains.js';

const { memoryUsage, plan, run } = restride;
const x = { data: Int32Array.of(0, 1, 2, 3, 4, 5), shape: [2, 3] };
const transposed = Int32Array.of(0, 3, 1, 4, 2, 5);
run('x.T', { x }); // the first run keeps a copy of the environment

test('plans and results outlast growth', () => {
  const planned = plan('x.T', { x });
  const result = planned.run({ x });
  for (const count of [1 << 20, 1 << 22, 1 << 24]) {
    const { reserved } = memoryUsage();
    const data = new Int32Array(count).map((_, i) => i);
    assert.ok(run('flip(x)', { x: { data } }).data.every((value, i) => value === count - 1 - i));
    assert.ok(memoryUsage().reserved > reserved);
  }
  assert.deepEqual([result.data, planned.run({ x }).data], [transposed, transposed]);
  planned.free();
});

test('every call gives back what it took, also when it fails', () => {
  const { used } = memoryUsage();
  const planned = plan('x.T', { x });
  assert.ok(memoryUsage().used > used);
  planned.explain();
  planned.free();
  for (const seed of range(100)) compare(restride, randomJob(restride, seed, 500));
  for (const expression of ['x.', 'flip(x, 9)', "x.astype('>i4')", 'x[x]', 'x\0']) {
    assert.throws(() => run(expression, { x }), restride.RestrideError);
  }
  assert.throws(() => run('x', { x }, { backend: 'gles-fragment' }), restride.RestrideError);
  assert.equal(memoryUsage().used, used);
});

test('a plan that is forgotten is freed with the garbage', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const { used } = memoryUsage();
  range(50).forEach(() => plan('x.T', { x }));
  assert.ok(memoryUsage().used > used);
  for (let tries = 0; tries < 100 && memoryUsage().used > used; tries++) {
    collect();
    await setTimeout(10);
  }
  assert.equal(memoryUsage().used, used);
});

// The blocks that these two hold are never touched, so they cost only addresses.

test('tensors above 2 GiB, and on both sides of it', () => {
  Scope.run(scope => {
    const floor = scope.buffer(2 ** 31 - 2 ** 21);
    const inputs = Object.fromEntries(
      range(20).map(i => [`x${i}`, new Random(i).tensor('int32', [40_000])]),
    );
    assert.ok(floor < 2 ** 21);
    assert.ok(compare(restride, { expression: `stack([${Object.keys(inputs)}], -1)`, inputs }));

    while (scope.buffer(4096) < 2 ** 31);
    for (const seed of range(200)) compare(restride, randomJob(restride, seed, 5000));
    assert.throws(() => run('x.', { x }), { status: 'syntax', column: 3 });
  });
});

test('running out of memory is an error that leaves the module usable', () => {
  const { used } = memoryUsage();
  const huge = 'broadcast_to(x, (2**26, 2, 3))';
  assert.throws(() => run(`${huge}, ${huge}, ${huge}`, { x }), {
    status: 'memory',
    message: /4 GiB/,
  });
  assert.equal(memoryUsage().used, used);
  assert.deepEqual(run('x.T', { x }).data, transposed);
});
