// The package as a caller sees it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { plan, RestrideError, run, version } from 'restride';
import { ARRAYS, bytesOf, DTYPES, Random, range } from './chains.js';

const x = { data: Float32Array.of(0, 1, 2, 3, 4, 5), shape: [2, 3] };
const transposed = Float32Array.of(0, 3, 1, 4, 2, 5);

function refuses(call, status, message) {
  assert.throws(call, error => {
    assert.ok(error instanceof RestrideError, error.stack);
    assert.match(error.message, message);
    assert.equal(error.status, status);
    return true;
  });
}

test('the version is that of the C library and of the package', () => {
  assert.equal(
    version,
    JSON.parse(readFileSync(new URL('../package.json', import.meta.url))).version,
  );
});

test('an expression gives a tensor, and a list gives an array', () => {
  assert.deepEqual(run('x.T', { x }), { data: transposed, shape: [3, 2], dtype: 'float32' });
  assert.deepEqual(
    run('unstack(x)', { x }).map(({ data }) => [...data]),
    [
      [0, 1, 2],
      [3, 4, 5],
    ],
  );
  assert.equal(run('[x]', { x }).length, 1);
  assert.deepEqual(run('x[1, 2]', { x }), {
    data: Float32Array.of(5),
    shape: [],
    dtype: 'float32',
  });
  assert.deepEqual(run('x[:0]', { x }), {
    data: new Float32Array(),
    shape: [0, 3],
    dtype: 'float32',
  });
  assert.deepEqual(run('arange(2)', {}).data, BigInt64Array.of(0n, 1n));
});

test('several inputs, and indices that arrive with the run', () => {
  const i = { data: Int32Array.of(2, -3) };
  const { data, dtype } = run('concatenate([x[0, i], i])', { x, i });
  assert.deepEqual([dtype, data], ['float64', Float64Array.of(2, 0, 2, -3)]);
});

test('real numbers in the text are rounded as Python rounds them', () => {
  const texts = [
    '0.1',
    '1e23',
    '5e-324',
    '2.2250738585072011e-308',
    '1e999',
    '9007199254740993.0',
    '.5e-9999',
  ];
  assert.deepEqual(run(`array([${texts}])`, {}).data, Float64Array.from(texts, Number));
});

test('every type moves bit for bit, in its own kind of array', () => {
  for (const dtype of DTYPES) {
    const given = new Random(1).tensor(dtype, [5, 7]);
    const { data, shape, dtype: got } = run('x.T', { x: given });
    assert.deepEqual([data.constructor, shape, got], [ARRAYS[dtype], [7, 5], dtype]);
    const size = data.byteLength / 35;
    const element = (array, i) => bytesOf(array).subarray(i * size, (i + 1) * size);
    for (const i of range(35)) {
      assert.deepEqual(element(data, i), element(given.data, (i % 5) * 7 + Math.floor(i / 5)));
    }
  }
});

test('any view of any buffer is an input', () => {
  const shared = new Uint8Array(new SharedArrayBuffer(5), 1, 3);
  shared.set([1, 2, 3]);
  for (const data of [
    Uint8Array.of(9, 1, 2, 3, 9).subarray(1, 4),
    Uint8ClampedArray.of(1, 2, 3),
    Buffer.from([1, 2, 3]),
    shared,
    runInNewContext('Uint8Array.of(1, 2, 3)'),
  ]) {
    assert.deepEqual(run('flip(x)', { x: { data } }).data, Uint8Array.of(3, 2, 1));
  }
});

test('a plan needs only layouts, and runs many times', () => {
  const planned = plan('x.T', { x: { dtype: 'float32', shape: [2, 3] } });
  assert.deepEqual(planned.inputs, { x: { dtype: 'float32', shape: [2, 3] } });
  assert.deepEqual(planned.outputs, [{ dtype: 'float32', shape: [3, 2] }]);
  assert.match(planned.explain(), /^x: float32 \(2, 3\)\n.*1 pass/s);
  const first = planned.run({ x });
  assert.deepEqual(
    planned.run({ x: { data: transposed } }).data,
    Float32Array.of(0, 4, 3, 2, 1, 5),
  );
  assert.deepEqual(first.data, transposed);
  planned.free();
  planned.free();
  refuses(() => planned.run({ x }), 'value', /has been freed/);
  refuses(() => planned.explain(), 'value', /has been freed/);
});

test('out is written and no byte beside it, even where it is the input', () => {
  const room = new Float32Array(8).fill(9);
  const data = room.subarray(1, 7);
  assert.equal(run('x.T', { x }, { out: { data } }).data, data);
  assert.deepEqual([...room], [9, ...transposed, 9]);
  run('x.T', { x: { data, shape: [3, 2] } }, { out: { data } });
  assert.deepEqual(data, x.data);

  const out = [{ data: room.subarray(4, 7) }, { data: room.subarray(1, 4) }];
  run('unstack(x)', { x }, { out });
  assert.deepEqual([...room], [9, 3, 4, 5, 0, 1, 2, 9]);
  refuses(
    () => run('unstack(x)', { x }, { out: [out[0], { data: room.subarray(2, 5) }] }),
    'value',
    /out\[1\] and out\[0\] overlap/,
  );
});

test('a run that fails writes nothing', () => {
  const out = { data: Float32Array.of(7, 7) };
  refuses(() => run('x[0, i]', { x, i: { data: Int32Array.of(0, 3) } }, { out }), 'index', /\b3\b/);
  assert.deepEqual([...out.data], [7, 7]);
});

test('an error in the text has its place', () => {
  assert.throws(() => run('flip(\n  trnspose(x))', { x }), {
    name: 'RestrideError',
    status: 'syntax',
    line: 2,
    column: 3,
    message: /trnspose.*transpose/,
  });
  assert.throws(() => run('x', { x: 1 }), { line: 0, column: 0 });
});

test('bad calls are refused with the cause and the values', () => {
  const { data } = x;
  const detached = new Float32Array(6);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  const planned = plan('x.T', { x });
  for (const [call, status, message] of [
    [() => run('flip(x, 2)', { x }), 'axis', /axis 2 .* rank 2/],
    [() => run(7, { x }), 'type', /must be a string, not 7/],
    [() => run('x\0.T', { x }), 'value', /NUL/],
    [() => run('x'), 'type', /inputs must be an object .* not undefined/],
    [() => run('x', [x]), 'type', /inputs must be an object/],
    [() => run('x', { x: data }), 'type', /input 'x' must be an object .* not a Float32Array/],
    [() => run('x', { x: { data: [1, 2] } }), 'type', /data is \[1, 2\] but must be a typed array/],
    [() => run('x', { x: { data: data.buffer } }), 'type', /an ArrayBuffer/],
    [() => run('x', { x: { data, dtype: 'float' } }), 'type', /'float' but must be one of/],
    [() => run('x', { x: { data, dtype: 'int32' } }), 'type', /Float32Array but int32/],
    [() => run('x', { x: { data, shape: [2, 4] } }), 'value', /length 6 .* \[2, 4\] needs 8/],
    [() => run('x', { x: { data, shape: [-1, 3] } }), 'value', /shape is \[-1, 3\]/],
    [() => run('x', { x: { data, shape: [1.5, 4] } }), 'value', /shape is \[1.5, 4\]/],
    [() => run('x', { x: { data: detached, shape: [6] } }), 'value', /length 0/],
    [() => run('x', { x: { data, shape: [6, ...range(64).fill(1)] } }), 'limit', /64/],
    [() => run("x.astype('>f4')", { x }), 'type', /byte order/],
    [() => run('x', { x }, { backnd: 'cpu' }), 'value', /no option 'backnd'/],
    [() => run('x', { x }, { backend: 'gles' }), 'unsupported', /cpu, reference, gles-fragment$/],
    [() => run('x', { x }, { backend: 'gles-fragment' }), 'system', /no WebGL 2/],
    [() => run('x', { x }, { packed: 0 }), 'type', /packed is 0 but must be a boolean/],
    [() => run('x.T', { x }, { out: x }), 'value', /out has shape \[2, 3\] but must have \[3, 2\]/],
    [() => run('unstack(x)', { x }, { out: x }), 'value', /array of 2/],
    [() => planned.run({ y: x }), 'value', /inputs are \['y'\] but must be \['x'\]/],
    [() => planned.run({ x: { data: new Int32Array(6) } }), 'type', /Int32Array but float32/],
    [() => plan('x', { x: { dtype: 'uint8', shape: [2 ** 31] } }), 'limit', /2147483648/],
    [() => run('broadcast_to(x, (2**32, 2, 3))', { x }), 'limit', /4294967296/],
    [() => run(`${'('.repeat(201)}x${')'.repeat(201)}`, { x }), 'limit', /200/],
  ])
    refuses(call, status, message);
  assert.deepEqual(planned.run({ x }).data, transposed);
});

test('the limits of the C library fit the stack', () => {
  assert.deepEqual(run(`${'flip('.repeat(200)}x${')'.repeat(200)}`, { x }).data, x.data);
  const parts = run('unstack(x, axis=1)', {
    x: { data: Int32Array.from(range(20_000)), shape: [2, 10_000] },
  });
  assert.deepEqual([parts.length, parts[9999].data], [10_000, Int32Array.of(9999, 19_999)]);
});

test('extents past 32 bits are right where no tensor has them', () => {
  assert.deepEqual(
    run('broadcast_to(x, (2**40, 2, 3))[::2**39].T[:, :, 1]', { x }).data,
    transposed,
  );
  assert.deepEqual(run('x.T', { x: { data: new Int8Array(), shape: [2 ** 33, 0] } }).shape, [
    0,
    2 ** 33,
  ]);
});
